//! The forms that arguments share: `NAME=VALUE`, lists of numbers, sizes.

use std::str::FromStr;

use shadelane::Color;

/// `NAME=VALUE`.
#[derive(Clone)]
pub struct Named<T> {
    pub name: String,
    pub value: T,
}

impl<T: FromStr<Err: ToString>> FromStr for Named<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
        Ok(Self {
            name: name.to_owned(),
            value: value.parse().map_err(|error: T::Err| error.to_string())?,
        })
    }
}

/// Numbers with commas between them. `true` and `false` are 1 and 0.
#[derive(Clone)]
pub struct Numbers(pub Vec<f64>);

impl FromStr for Numbers {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |word: &str| match word.trim() {
            "true" => Ok(1.0),
            "false" => Ok(0.0),
            word => word
                .parse()
                .map_err(|_| format!("`{word}` is not a number")),
        };
        text.split(',')
            .map(number)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// What `-u` gives a uniform.
#[derive(Clone)]
pub enum Setting {
    Numbers(Vec<f64>),
    Color(Color),
}

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.starts_with('#') {
            true => text
                .parse()
                .map(Self::Color)
                .map_err(|error| error.to_string()),
            false => text.parse().map(|Numbers(numbers)| Self::Numbers(numbers)),
        }
    }
}

fn whole_numbers(text: &str, separator: char) -> Option<Vec<u32>> {
    let words = text.split(separator);
    words.map(|word| word.trim().parse().ok()).collect()
}

/// `WxH`.
pub fn size(text: &str) -> Result<[u32; 2], &'static str> {
    match whole_numbers(text, 'x').as_deref() {
        Some(&[width, height]) if width.min(height) > 0 => Ok([width, height]),
        _ => Err("expected a width and height above 0, such as 1920x1080"),
    }
}

/// `WxH`, or `WxHxLAYERS`.
pub fn extent(text: &str) -> Result<[u32; 3], &'static str> {
    match whole_numbers(text, 'x').as_deref() {
        Some(&[width, height]) => Ok([width, height, 1]),
        Some(&[width, height, layers]) => Ok([width, height, layers]),
        _ => Err("expected a size such as 640x480, or 64x64x64"),
    }
}

/// `X,Y`.
pub fn pixel(text: &str) -> Result<[u32; 2], &'static str> {
    let numbers = whole_numbers(text, ',').and_then(|numbers| numbers.try_into().ok());
    numbers.ok_or("expected a column and a row, such as 120,45")
}

/// `X`, `X,Y` or `X,Y,Z`, with zeros for those left out.
pub fn invocation(text: &str) -> Result<[u32; 3], &'static str> {
    let numbers = whole_numbers(text, ',').filter(|numbers| numbers.len() <= 3);
    let numbers = numbers.ok_or("expected up to three whole numbers, such as 70,3,0")?;
    Ok([0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(0)))
}

/// `X`, `X,Y` or `X,Y,Z`.
pub fn groups(text: &str) -> Result<[u32; 3], &'static str> {
    match whole_numbers(text, ',').as_deref() {
        Some(&[x]) => Ok([x, 1, 1]),
        Some(&[x, y]) => Ok([x, y, 1]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("expected up to three counts, such as 16,16,1"),
    }
}

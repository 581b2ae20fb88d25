//! Colours as people write them.

use std::str::FromStr;

use crate::Error;

/// Red, green, blue and alpha from 0 to 1. It parses from `#RGB`, `#RRGGBB` or `#RRGGBBAA`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Color(pub [f32; 4]);

impl FromStr for Color {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digits = text
            .strip_prefix('#')
            .map(|rest| rest.chars().map(|own| own.to_digit(16)));
        let digits: Option<Vec<u32>> = digits.and_then(Iterator::collect);
        let mut levels = match digits.as_deref() {
            Some(short @ ([_, _, _] | [_, _, _, _])) => {
                Vec::from_iter(short.iter().map(|digit| digit * 17))
            }
            Some(long) if matches!(long.len(), 6 | 8) => {
                long.chunks(2).map(|pair| pair[0] * 16 + pair[1]).collect()
            }
            _ => {
                return Err(Error::Input(format!(
                    "`{text}` is not a colour such as #ff8800"
                )));
            }
        };
        levels.resize(4, 255);
        Ok(Self(std::array::from_fn(|channel| {
            levels[channel] as f32 / 255.0
        })))
    }
}

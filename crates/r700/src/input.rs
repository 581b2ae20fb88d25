//! Finds the programs in a file: raw bytes, or the hex words of a Mesa log.
//!
//! A listing's line is a word address and up to three words, after whatever quoting a mail
//! client or a bug tracker has put before it. The text after the words is not read.

use crate::isa::{MAX_WORDS, Program, decode};
use crate::{Error, Place};

/// A program, with what its listing's header says about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Shader {
    pub program: Program,
    pub header: Header,
}

/// What a log knows and the bytes do not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// Such as `#94 OPT`.
    pub title: Option<String>,
    pub words: Option<u32>,
    pub registers: Option<u32>,
    pub stack: Option<u32>,
}

impl From<Program> for Shader {
    fn from(program: Program) -> Self {
        let header = Header::default();
        Self { program, header }
    }
}

/// Reads a raw binary, or every listing of a log. There is at least one.
pub fn read(bytes: &[u8]) -> Result<Vec<Shader>, Error> {
    if bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]) {
        let message = "the file is UTF-16 text; save it as UTF-8";
        return Err(Error::new(Place::Program, message));
    }
    // Every program has a zero in the address of its first instruction, and no text has one.
    if bytes.is_empty() || bytes.contains(&0) {
        return Ok(vec![Program::from_bytes(bytes)?.into()]);
    }
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}');
    if let Some(words) = bare_words(text) {
        return Ok(vec![decode(&words)?.into()]);
    }
    let shaders = read_log(text)?;
    if shaders.is_empty() {
        let message = "this is text, but no line has a word address and hex words as in a Mesa \
                       listing: `0000  00000000 89800000 CALL_FS @0`";
        return Err(Error::new(Place::Program, message));
    }
    Ok(shaders)
}

fn hex_word(token: &str) -> Option<u32> {
    let digits = token.strip_prefix("0x").unwrap_or(token);
    let is_word = digits.len() == 8 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    u32::from_str_radix(digits, 16).ok().filter(|_| is_word)
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let tokens = text.split(|c: char| c.is_whitespace() || matches!(c, '>' | ',' | '|'));
    tokens.filter(|token| !token.is_empty())
}

/// Text that is nothing but words, as in a C array.
fn bare_words(text: &str) -> Option<Vec<Option<u32>>> {
    let words = tokens(text).map(|token| hex_word(token).map(Some));
    let words: Vec<_> = words.take(MAX_WORDS + 1).collect::<Option<_>>()?;
    (!words.is_empty()).then_some(words)
}

/// The address and the words of a listing's line.
fn listed_words(tokens: &[&str]) -> Option<(usize, Vec<u32>)> {
    let is_address = |token: &str| {
        (4..8).contains(&token.len()) && token.bytes().all(|byte| byte.is_ascii_digit())
    };
    let mut pairs = tokens.windows(2);
    let first = pairs.position(|pair| is_address(pair[0]) && hex_word(pair[1]).is_some())?;
    let words = tokens[first + 1..]
        .iter()
        .map_while(|token| hex_word(token));
    Some((tokens[first].parse().ok()?, words.take(4).collect()))
}

impl Header {
    fn read_line(&mut self, tokens: &[&str]) {
        let before = |names: &[&str]| {
            let pair = tokens.windows(2).find(|pair| names.contains(&pair[1]))?;
            pair[0].parse().ok()
        };
        if let (Some(words), Some(registers)) = (before(&["dw"]), before(&["gprs"])) {
            self.words = Some(words);
            self.registers = Some(registers);
            self.stack = before(&["stack", "nstack"]);
        } else if let Some(at) = tokens.iter().position(|&token| token == "SHADER") {
            let title = tokens[at + 1..].iter().take_while(|t| !t.starts_with('='));
            self.title = Some(title.copied().collect::<Vec<_>>().join(" "));
        }
    }
}

/// The words of one listing, as far as they have been read.
struct Listing {
    header: Header,
    first_line: usize,
    /// Each word with its address and line.
    words: Vec<(usize, u32, usize)>,
}

impl Listing {
    fn finish(self) -> Result<Shader, Error> {
        let length = self.words.iter().map(|&(at, ..)| at + 1).max().unwrap_or(0);
        // A listing leaves out only padding, so one that is mostly gaps has lost its middle.
        let mut words = vec![None; length.min(2 * self.words.len() + 1024)];
        for &(at, word, line) in &self.words {
            if let Some(slot) = words.get_mut(at)
                && slot.replace(word).is_some_and(|earlier| earlier != word)
            {
                let message = format!("word {at:04} was listed before, with other bits");
                return Err(Error::new(Place::Line(line), message));
            }
        }
        let program = decode(&words).map_err(|error| {
            let mut listed = self.words.iter();
            let line = listed.find(|&&(at, ..)| Place::Word(at) == error.place);
            let line = line.map_or(self.first_line, |&(.., line)| line);
            Error::new(Place::Line(line), error.to_string())
        })?;
        let header = self.header;
        Ok(Shader { program, header })
    }
}

fn read_log(text: &str) -> Result<Vec<Shader>, Error> {
    let (mut listings, mut header) = (Vec::<Listing>::new(), Header::default());
    for (text, line) in text.lines().zip(1..) {
        let tokens: Vec<&str> = tokens(text).collect();
        let Some((address, words)) = listed_words(&tokens) else {
            header.read_line(&tokens);
            continue;
        };
        if address == 0 {
            listings.push(Listing {
                header: std::mem::take(&mut header),
                first_line: line,
                words: Vec::new(),
            });
        }
        let Some(listing) = listings.last_mut() else {
            let message = format!("the listing starts at word {address:04}, not at word 0000");
            return Err(Error::new(Place::Line(line), message));
        };
        let placed = words.into_iter().zip(address..);
        listing
            .words
            .extend(placed.map(|(word, at)| (at, word, line)));
    }
    listings.into_iter().map(Listing::finish).collect()
}

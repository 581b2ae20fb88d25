//! Reads a program from its words.

use std::ops::Range;

use super::bits::Bits;
use super::layout::{self, Codec, Parse};
use super::{Alu, Control, ControlKind, ControlOp, Group, MAX_WORDS, Program};
use crate::Error;

/// Unpacks the fields of one instruction, and notes which bits they cover.
#[derive(Default)]
struct Reader {
    words: [u32; 4],
    covered: [u32; 4],
    current: usize,
    unknown: Option<(usize, String)>,
}

fn mask(bits: &Range<u32>) -> u32 {
    u32::MAX >> (32 - bits.len()) << bits.start
}

impl Reader {
    fn take(&mut self, bits: Range<u32>) -> u32 {
        self.covered[self.current] |= mask(&bits);
        self.peek(bits, 0)
    }
}

impl Codec for Reader {
    fn word(&mut self, index: usize) {
        self.current = index;
    }

    fn field<T: Bits>(&mut self, bits: Range<u32>, value: &mut T) {
        *value = T::from_bits(self.take(bits)).unwrap_or(*value);
    }

    fn choice<T>(&mut self, bits: Range<u32>, name: &str, _: u32, parse: Parse<T>) -> Option<T> {
        let code = self.take(bits);
        let parsed = parse(code);
        if parsed.is_none() {
            let message = format!("{code:#04x} is not an R700 {name}");
            self.unknown.get_or_insert((self.current, message));
        }
        parsed
    }

    fn peek(&self, bits: Range<u32>, _: u32) -> u32 {
        (self.words[self.current] & mask(&bits)) >> bits.start
    }
}

/// The words of a program. A log may leave some out.
struct Words<'a>(&'a [Option<u32>]);

impl Words<'_> {
    fn get(&self, at: usize, what: &str) -> Result<u32, Error> {
        let message = match self.0.get(at) {
            Some(Some(word)) => return Ok(*word),
            Some(None) => format!("this word of {what} is missing from the log"),
            None => format!(
                "the program is cut short: {what} lies here, but there are only {} words",
                self.0.len()
            ),
        };
        Err(Error::at_word(at, message))
    }

    /// A word that the chip ignores, and that logs leave out.
    fn padding(&self, at: usize) -> u32 {
        self.0.get(at).copied().flatten().unwrap_or(0)
    }

    fn instruction<T: Default>(
        &self,
        words: Range<usize>,
        what: &str,
        layout: fn(&mut Reader, &mut T),
    ) -> Result<T, Error> {
        let mut reader = Reader::default();
        for (word, at) in reader.words.iter_mut().zip(words.clone()) {
            *word = self.get(at, what)?;
        }
        let mut instruction = T::default();
        layout(&mut reader, &mut instruction);
        if let Some((index, message)) = reader.unknown {
            return Err(Error::at_word(words.start + index, message));
        }
        for (index, at) in words.enumerate() {
            let reserved = reader.words[index] & !reader.covered[index];
            if reserved != 0 {
                let message = format!("the reserved bits {reserved:#010x} of {what} are set");
                return Err(Error::at_word(at, message));
            }
        }
        Ok(instruction)
    }

    fn groups(&self, words: Range<usize>) -> Result<Vec<Group>, Error> {
        let (mut groups, mut at) = (Vec::new(), words.start);
        while at < words.end {
            let (mut group, start) = (Group::default(), at);
            while group.instructions.last().is_none_or(|alu| !alu.last) {
                if group.instructions.len() == 5 {
                    return Err(Error::at_word(start, "a group has over five instructions"));
                }
                if at == words.end {
                    return Err(Error::at_word(start, "the clause ends inside this group"));
                }
                let alu: Alu = self.instruction(at..at + 2, "an ALU instruction", layout::alu)?;
                group.instructions.push(alu);
                at += 2;
            }
            for _ in 0..group.literals_read() {
                group.literals.push(self.get(at, "a literal")?);
                at += 1;
            }
            if at % 2 == 1 {
                group.literals.push(self.padding(at));
                at += 1;
            }
            if at > words.end {
                let message = "the literals of this group lie past the end of its clause";
                return Err(Error::at_word(start, message));
            }
            groups.push(group);
        }
        Ok(groups)
    }

    /// Reads the clause that `control` starts, and gives the words that it takes.
    fn clause(&self, control: &mut Control) -> Result<Range<usize>, Error> {
        let start = (control.address as usize).saturating_mul(2);
        let count = usize::from(control.count) + 1;
        match control.op.kind() {
            ControlKind::Alu => {
                control.groups = self.groups(start..start + 2 * count)?;
                Ok(start..start + 2 * count)
            }
            ControlKind::Fetch => {
                self.get(start, "a fetch")?;
                for at in (start..).step_by(4).take(count) {
                    let mut fetch = self.instruction(at..at + 3, "a fetch", layout::fetch)?;
                    fetch.padding = self.padding(at + 3);
                    control.fetches.push(fetch);
                }
                Ok(start..start + 4 * count)
            }
            _ => Ok(0..0),
        }
    }
}

/// Reads control-flow instructions up to the end of the program, and then their clauses.
pub(crate) fn decode(words: &[Option<u32>]) -> Result<Program, Error> {
    if words.len() > MAX_WORDS {
        let message = format!("the program is longer than the limit of {MAX_WORDS} words");
        return Err(Error::at_word(MAX_WORDS, message));
    }
    let (mut length, words) = (words.len(), Words(words));
    let mut controls: Vec<Control> = Vec::new();
    let (mut first_clause, mut last_call) = (usize::MAX, 0);
    loop {
        let (index, what) = (controls.len(), "a control-flow instruction");
        if index >= first_clause {
            let message = "a clause starts here, before any instruction has ended the program";
            return Err(Error::at_word(2 * first_clause, message));
        }
        let control: Control =
            words.instruction(2 * index..2 * index + 2, what, layout::control)?;
        match control.op.kind() {
            ControlKind::Alu | ControlKind::Fetch => {
                first_clause = first_clause.min(control.address as usize);
            }
            _ if control.op == ControlOp::Call => last_call = last_call.max(control.address),
            _ => {}
        }
        // Subroutines follow the end of the program, and a fetch shader is nothing but one.
        let ends = control.end_of_program || control.op == ControlOp::Return;
        controls.push(control);
        if ends && index >= last_call as usize && index < first_clause {
            break;
        }
    }
    let mut total = 0;
    for (index, control) in controls.iter_mut().enumerate() {
        let clause = words.clause(control)?;
        length = length.max(clause.end);
        total += clause.len();
        if total > MAX_WORDS {
            let message = format!("the clauses add up to over the limit of {MAX_WORDS} words");
            return Err(Error::at_word(2 * index, message));
        }
    }
    let words = length as u32;
    Ok(Program { controls, words })
}

impl Program {
    /// Decodes little-endian bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (words, rest) = bytes.as_chunks::<4>();
        if !rest.is_empty() {
            let message = format!("the file ends {} bytes into this word", rest.len());
            return Err(Error::at_word(words.len(), message));
        }
        let words = words.iter().take(MAX_WORDS + 1);
        let words: Vec<_> = words.map(|&word| Some(u32::from_le_bytes(word))).collect();
        let program = decode(&words)?;
        if program.words as usize > words.len() {
            let message = "the program is cut short: its last clause lacks a word of padding";
            return Err(Error::at_word(words.len(), message));
        }
        Ok(program)
    }
}

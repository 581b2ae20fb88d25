//! Reads the instruction table: `fma.txt`, `add.txt`, and the fields that they share.
//!
//! A row is one *form* of an instruction. Its columns are the mnemonic, the fixed bits in
//! hexadecimal, the sources, and any number of fields.
//!
//! Sources take three bits each, from bit 0. A letter says which [`Source`](super::Source)s one
//! may name (see [`SOURCE_KINDS`]); `_` skips three bits, and `-` stands for no sources.
//!
//! | Field | Meaning |
//! | --- | --- |
//! | `round@13` | the field `round` of `fields.txt`, from bit 13 |
//! | `ne\|eq@3` | the same, with the values spelled out |
//! | `sat@8` | one bit, which turns `sat` on |
//! | `rtna` | the form always has this modifier |
//! | `1.neg@8` | any of those, for source 1 rather than the mnemonic |
//! | `index:5@3` | a number of 5 bits, from bit 3 |
//! | `>`, `<=` | the form applies only if the codes of sources 0 and 1 compare so |
//!
//! Modifiers are printed in the order of their fields. Two fields may share bits.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::words::Word;
use super::{Flag, Mark, Opcode, Unit};

/// For each letter, a bit for each source code that it allows.
const SOURCE_KINDS: [(char, u8); 7] = [
    ('a', 0b1111_1111), // any
    ('b', 0b1111_1011), // not port 2
    ('n', 0b1111_0111), // neither zero nor `t`
    ('m', 0b1111_0011), // both of those limits
    ('d', 0b0011_0011), // ports 0 and 1, or FAU
    ('p', 0b0000_0111), // a port
    ('z', 0b0000_1000), // zero
];

/// What one value of a [`Field`] means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    Reserved,
    Default,
    Flag(Flag),
    /// A mark on the source of that number.
    Mark(usize, Mark),
}

/// Some bits of an instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bits {
    pub start: u32,
    pub width: u32,
}

impl Bits {
    pub fn mask(self) -> u32 {
        ((1 << self.width) - 1) << self.start
    }

    pub fn read(self, word: u32) -> u32 {
        (word & self.mask()) >> self.start
    }
}

/// Bits that choose a modifier.
#[derive(Debug, PartialEq)]
pub struct Field {
    pub bits: Bits,
    pub choices: Vec<(Choice, &'static str)>,
}

/// One row of the table.
#[derive(Debug, PartialEq)]
pub struct Form {
    /// The mnemonic without its type.
    pub name: &'static str,
    pub opcode: Opcode,
    pub fixed: u32,
    /// The bits that sources, fields and immediates take.
    pub variable: u32,
    /// Where each source lies, and which codes it allows.
    pub sources: Vec<(Bits, u8)>,
    /// Whether the code of source 0 must be above that of source 1, or must not be.
    pub descending: Option<bool>,
    /// The type comes first, as a field of no bits.
    pub fields: Vec<Field>,
    pub immediates: Vec<(&'static str, Bits)>,
}

/// The forms of one unit.
pub struct Table {
    /// Where two overlap, the earlier is meant.
    pub forms: Vec<Form>,
    by_opcode: Vec<Vec<usize>>,
}

static TABLES: LazyLock<[Table; 2]> = LazyLock::new(|| {
    let fields = rows(include_str!("fields.txt")).map(|row| (row[0], row[1..].to_vec()));
    let reader = Reader {
        opcodes: spellings(),
        flags: spellings(),
        marks: spellings(),
        fields: fields.collect(),
    };
    [include_str!("fma.txt"), include_str!("add.txt")].map(|text| reader.table(text))
});

impl Table {
    pub fn of(unit: Unit) -> &'static Table {
        &TABLES[unit as usize]
    }

    pub fn forms_of(&self, opcode: Opcode) -> impl Iterator<Item = &Form> {
        let indices = self.by_opcode[opcode as usize].iter();
        indices.map(|&index| &self.forms[index])
    }
}

fn rows(text: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let rows = lines.map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter(|row| !row.is_empty())
}

fn plain(word: &str) -> String {
    word.replace('_', "").to_ascii_lowercase()
}

fn spellings<W: Word>() -> FxHashMap<String, W> {
    let words = W::ALL.iter();
    words.map(|&(word, name)| (plain(name), word)).collect()
}

/// The text is part of the program, so a mistake in it panics, and any test finds that.
struct Reader {
    opcodes: FxHashMap<String, Opcode>,
    flags: FxHashMap<String, Flag>,
    marks: FxHashMap<String, Mark>,
    fields: FxHashMap<&'static str, Vec<&'static str>>,
}

fn number(text: &str) -> u32 {
    text.parse().expect("a number")
}

impl Reader {
    fn table(&self, text: &'static str) -> Table {
        let mut forms: Vec<Form> = rows(text).map(|row| self.form(&row)).collect();
        forms.sort_by_key(|form| form.variable);
        let mut by_opcode = vec![Vec::new(); Opcode::ALL.len()];
        for (index, form) in forms.iter().enumerate() {
            by_opcode[form.opcode as usize].push(index);
        }
        Table { forms, by_opcode }
    }

    fn form(&self, row: &[&'static str]) -> Form {
        let mut mnemonic = row[0].split('.');
        let name = mnemonic.next().expect("a mnemonic");
        let sources = row[2].chars().zip(0..).filter_map(|(letter, place)| {
            let &(_, allowed) = SOURCE_KINDS.iter().find(|kind| kind.0 == letter)?;
            let (start, width) = (3 * place, 3);
            Some((Bits { start, width }, allowed))
        });
        let mut form = Form {
            name,
            opcode: self.opcodes[&plain(name)],
            fixed: u32::from_str_radix(row[1], 16).expect("the fixed bits"),
            variable: 0,
            sources: sources.collect(),
            descending: None,
            fields: Vec::new(),
            immediates: Vec::new(),
        };
        for column in mnemonic.chain(row[3..].iter().copied()) {
            if let Some((name, place)) = column.split_once(':') {
                let (width, start) = place.split_once('@').expect("an immediate's place");
                let (width, start) = (number(width), number(start));
                form.immediates.push((name, Bits { start, width }));
            } else if matches!(column, ">" | "<=") {
                form.descending = Some(column == ">");
            } else {
                form.fields.push(self.field(column));
            }
        }
        let all_bits = form
            .sources
            .iter()
            .map(|source| source.0)
            .chain(form.fields.iter().map(|field| field.bits))
            .chain(form.immediates.iter().map(|immediate| immediate.1));
        form.variable = all_bits.fold(0, |mask, bits| mask | bits.mask());
        form
    }

    fn field(&self, column: &'static str) -> Field {
        let (source, column) = match column.split_once('.') {
            Some((source, rest)) => (Some(number(source) as usize), rest),
            None => (None, column),
        };
        let (words, start) = match column.split_once('@') {
            None => (vec![column], 0),
            Some((name, start)) => match self.fields.get(name) {
                Some(words) => (words.clone(), number(start)),
                None if name.contains('|') => (name.split('|').collect(), number(start)),
                None => (vec!["-", name], number(start)),
            },
        };
        let choice = |word: &str| match (word, source) {
            ("?", _) => Choice::Reserved,
            ("-", _) => Choice::Default,
            (_, Some(source)) => Choice::Mark(source, self.marks[&plain(word)]),
            (_, None) => Choice::Flag(self.flags[&plain(word)]),
        };
        let width = words.len().next_power_of_two().ilog2();
        Field {
            bits: Bits { start, width },
            choices: words.iter().map(|&word| (choice(word), word)).collect(),
        }
    }
}

//! Single instructions: what they are, and their bits, both from one table.

mod properties;
mod table;
mod words;

pub use properties::Message;
pub use table::Form;
pub use words::{Flag, Flags, Mark, Marks, Opcode};

use table::{Choice, Field, Table};

/// The two halves of a tuple, in the order that they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Fma,
    Add,
}

impl Unit {
    pub const BOTH: [Unit; 2] = [Unit::Fma, Unit::Add];

    pub fn sigil(self) -> char {
        ['*', '+'][self as usize]
    }
}

/// Where an instruction takes an operand from. Its code is its place here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    #[default]
    Port0,
    Port1,
    Port2,
    /// Zero on the FMA unit, and this tuple's FMA result on the ADD unit.
    Stage,
    FauLow,
    FauHigh,
    PreviousFma,
    PreviousAdd,
}

impl Source {
    pub const ALL: [Source; 8] = {
        use Source::*;
        [
            Port0,
            Port1,
            Port2,
            Stage,
            FauLow,
            FauHigh,
            PreviousFma,
            PreviousAdd,
        ]
    };
}

/// All of an instruction but where its operands come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    pub opcode: Opcode,
    pub flags: Flags,
    /// For each source.
    pub marks: [Marks; 4],
    /// In the order that they are printed.
    pub immediates: [u8; 2],
}

impl Operation {
    pub fn new(opcode: Opcode, flags: &[Flag]) -> Self {
        Self {
            opcode,
            flags: Flags::of(flags),
            marks: Default::default(),
            immediates: [0; 2],
        }
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.flags.has(flag)
    }

    /// A form that can encode it on `unit`, given the right sources.
    pub fn form(&self, unit: Unit) -> Option<&'static Form> {
        let mut forms = Table::of(unit).forms_of(self.opcode);
        forms.find(|form| form.encode(self).is_some())
    }

    /// Applies a choice, and says whether it is a legal one.
    fn choose(&mut self, choice: Choice) -> bool {
        match choice {
            Choice::Reserved => return false,
            Choice::Default => {}
            Choice::Flag(flag) => self.flags = self.flags.with(flag),
            Choice::Mark(source, mark) => self.marks[source] = self.marks[source].with(mark),
        }
        true
    }

    fn allows(&self, choice: Choice) -> bool {
        match choice {
            Choice::Reserved => false,
            Choice::Default => true,
            Choice::Flag(flag) => self.flags.has(flag),
            Choice::Mark(source, mark) => self.marks[source].has(mark),
        }
    }
}

impl Opcode {
    /// Its mnemonic.
    pub fn name(self) -> &'static str {
        let mut forms = Unit::BOTH
            .iter()
            .flat_map(|&unit| Table::of(unit).forms_of(self));
        forms.next().map_or("", |form| form.name)
    }
}

impl Field {
    fn choice(&self, word: u32) -> (Choice, &'static str) {
        let choice = self.choices.get(self.bits.read(word) as usize);
        choice.copied().unwrap_or((Choice::Reserved, "?"))
    }
}

impl Form {
    /// Whether source number `index` may come from `source`.
    pub fn allows(&self, index: usize, source: Source) -> bool {
        self.sources[index].1 >> source as u8 & 1 != 0
    }

    fn decode(&'static self, word: u32) -> Option<Instruction> {
        if word & !self.variable != self.fixed {
            return None;
        }
        let mut sources = [Source::default(); 4];
        for (source, (bits, _)) in sources.iter_mut().zip(&self.sources) {
            *source = Source::ALL[bits.read(word) as usize];
        }
        let mut operation = Operation::new(self.opcode, &[]);
        for (value, (_, bits)) in operation.immediates.iter_mut().zip(&self.immediates) {
            *value = bits.read(word) as u8;
        }
        let is_legal = self
            .fields
            .iter()
            .all(|field| operation.choose(field.choice(word).0));
        let is_ordered = self
            .descending
            .is_none_or(|want| want == (sources[0] > sources[1]));
        (is_legal && is_ordered).then_some(Instruction {
            operation,
            sources,
            form: self,
        })
    }

    /// The bits of `operation`, with those of the sources left zero.
    fn encode(&self, operation: &Operation) -> Option<u32> {
        let mut word = self.fixed;
        let mut chosen = Operation::new(self.opcode, &[]);
        for (index, (_, bits)) in self.immediates.iter().enumerate() {
            word |= u32::from(operation.immediates[index]) << bits.start & bits.mask();
            chosen.immediates[index] = bits.read(word) as u8;
        }
        search(&self.fields, operation, chosen, word, 0)
    }
}

/// Finds values for `fields` that turn `chosen` into `goal`. The bits in `settled` are taken.
fn search(
    fields: &[Field],
    goal: &Operation,
    chosen: Operation,
    word: u32,
    settled: u32,
) -> Option<u32> {
    let Some((field, rest)) = fields.split_first() else {
        return (chosen == *goal).then_some(word);
    };
    let mask = field.bits.mask();
    // A default fits any goal, so it comes last, or the search would try it first in vain.
    let values = || (0u32..).zip(&field.choices);
    let is_default = |(_, choice): &(u32, &(Choice, _))| choice.0 == Choice::Default;
    let mut values = values()
        .filter(|v| !is_default(v))
        .chain(values().filter(is_default));
    values.find_map(|(value, &(choice, _))| {
        let bits = value << field.bits.start;
        if !goal.allows(choice) || (word ^ bits) & settled & mask != 0 {
            return None;
        }
        let mut chosen = chosen;
        chosen.choose(choice);
        search(rest, goal, chosen, word | bits, settled | mask)
    })
}

/// An operation that a unit can encode, and its sources.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instruction {
    pub operation: Operation,
    sources: [Source; 4],
    pub form: &'static Form,
}

impl Instruction {
    /// Reads the 23 bits of an FMA instruction, or the 20 of an ADD instruction.
    pub fn decode(unit: Unit, word: u32) -> Option<Self> {
        let mut forms = Table::of(unit).forms.iter();
        forms.find_map(|form| form.decode(word))
    }

    /// `None` if the unit has no encoding for this operation with these sources.
    pub fn new(unit: Unit, operation: Operation, sources: &[Source]) -> Option<Self> {
        Table::of(unit).forms_of(operation.opcode).find_map(|form| {
            let mut wanted = Self {
                operation,
                sources: Default::default(),
                form,
            };
            wanted.sources[..sources.len()].copy_from_slice(sources);
            let is_complete = form.sources.len() == sources.len();
            // Some bits that a form could hold belong to another instruction.
            let read = Self::decode(unit, wanted.try_encode().filter(|_| is_complete)?)?;
            (read.operation == operation && read.sources == wanted.sources).then_some(read)
        })
    }

    pub fn nop(unit: Unit) -> Self {
        Self::new(unit, Operation::new(Opcode::Nop, &[]), &[]).expect("both units have a NOP")
    }

    pub fn opcode(&self) -> Opcode {
        self.operation.opcode
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources[..self.form.sources.len()]
    }

    fn try_encode(&self) -> Option<u32> {
        let sources = self.sources.iter().zip(&self.form.sources);
        let place = |word, (&source, (bits, _)): (&Source, &(table::Bits, u8))| {
            word | (source as u32) << bits.start
        };
        Some(sources.fold(self.form.encode(&self.operation)?, place))
    }

    pub fn encode(&self) -> u32 {
        self.try_encode().expect("it was made from its form")
    }

    /// The suffixes of a source, or with `None` of the mnemonic, in the order that they print.
    pub fn suffixes(&self, source: Option<usize>) -> impl Iterator<Item = &'static str> {
        let word = self.encode();
        let choices = self.form.fields.iter().map(move |field| field.choice(word));
        choices.filter_map(move |(choice, text)| match choice {
            Choice::Flag(_) => source.is_none().then_some(text),
            Choice::Mark(index, _) => (source == Some(index)).then_some(text),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_reachable_and_encodes_back() {
        for unit in Unit::BOTH {
            for form in &Table::of(unit).forms {
                let mut reached = false;
                for attempt in 0..200u32 {
                    let noise = attempt.wrapping_mul(0x9e37_79b9) >> 9;
                    let word = form.fixed | noise & form.variable;
                    let Some(read) = Instruction::decode(unit, word) else {
                        continue;
                    };
                    reached |= std::ptr::eq(read.form, form);
                    assert_eq!(read.encode(), word, "{}", read.form.name);
                }
                assert!(reached, "{} {:06x}", form.name, form.fixed);
            }
        }
    }

    #[test]
    fn the_order_of_sources_can_carry_a_modifier() {
        let mut add = Operation::new(Opcode::Fadd, &[Flag::V2f16]);
        let (low, high) = (Source::Port0, Source::PreviousFma);
        assert!(Instruction::new(Unit::Fma, add, &[high, low]).is_none());
        let plain = Instruction::new(Unit::Fma, add, &[low, high]).unwrap();
        assert_eq!(plain.encode(), 0x6c1430);
        add.marks[0] = Marks::of(&[Mark::Abs]);
        let absolute = Instruction::new(Unit::Fma, add, &[high, low]).unwrap();
        assert_eq!(absolute.encode(), 0x6c1406);
    }
}

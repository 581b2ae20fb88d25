//! The names and decorations of ids, and of the members of structs.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Decoration, Op};

use crate::binary::{Instruction, Result};

/// An id, or a member of the struct that has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Subject(pub u32, pub Option<u32>);

impl From<u32> for Subject {
    fn from(id: u32) -> Self {
        Self(id, None)
    }
}

/// A name is only for people, and is copied into each part of its variable.
const LONGEST_NAME: usize = 256;
/// A valid module gives each decoration once.
const MOST_DECORATIONS: usize = 64;

#[derive(Default)]
pub struct Annotations {
    names: FxHashMap<Subject, String>,
    /// Each decoration with its first operand, or 0.
    decorations: FxHashMap<Subject, SmallVec<[(u32, u32); 3]>>,
}

impl Annotations {
    /// Notes what an instruction says, if it is a name or a decoration.
    pub fn read(&mut self, instruction: &Instruction) -> Result<bool> {
        let (subject, rest) = match instruction.op {
            Op::Name | Op::Decorate | Op::DecorateId | Op::DecorateString => {
                (Subject(instruction.take::<1>()?[0], None), 1)
            }
            Op::MemberName | Op::MemberDecorate | Op::MemberDecorateString => {
                let [id, member] = instruction.take()?;
                (Subject(id, Some(member)), 2)
            }
            Op::DecorationGroup => return Ok(true),
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                return self.read_group(instruction).map(|()| true);
            }
            _ => return Ok(false),
        };
        match (instruction.op, instruction.from(rest)) {
            (Op::Name | Op::MemberName, _) => {
                let mut name = instruction.string(rest).0;
                name.truncate(name.floor_char_boundary(LONGEST_NAME));
                self.names.insert(subject, name);
            }
            (_, [decoration, operands @ ..]) => self.add(
                subject,
                (*decoration, operands.first().copied().unwrap_or(0)),
            ),
            _ => return Err("it names no decoration".to_owned()),
        }
        Ok(true)
    }

    fn read_group(&mut self, instruction: &Instruction) -> Result {
        let [group] = instruction.take()?;
        let shared = self
            .decorations
            .get(&group.into())
            .cloned()
            .unwrap_or_default();
        let each = if instruction.op == Op::GroupDecorate {
            1
        } else {
            2
        };
        for target in instruction.from(1).chunks_exact(each) {
            let subject = Subject(target[0], target.get(1).copied());
            shared
                .iter()
                .for_each(|&decoration| self.add(subject, decoration));
        }
        Ok(())
    }

    fn add(&mut self, subject: Subject, decoration: (u32, u32)) {
        let own = self.decorations.entry(subject).or_default();
        own.extend((own.len() < MOST_DECORATIONS).then_some(decoration));
    }

    pub fn name(&self, subject: impl Into<Subject>) -> Option<&str> {
        let name = self.names.get(&subject.into())?;
        (!name.is_empty()).then_some(name)
    }

    /// The operand of a decoration, if the subject has that.
    #[inline]
    pub fn get(&self, subject: impl Into<Subject>, decoration: Decoration) -> Option<u32> {
        let mut own = self.decorations.get(&subject.into())?.iter();
        own.find(|own| own.0 == decoration as u32).map(|own| own.1)
    }

    #[inline]
    pub fn has(&self, subject: impl Into<Subject>, decoration: Decoration) -> bool {
        self.get(subject, decoration).is_some()
    }
}

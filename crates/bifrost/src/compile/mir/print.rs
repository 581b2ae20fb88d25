//! Machine IR as text, for `--dump-passes`.

use std::fmt;

use super::{Action, Arg, Code, Exit, Inst, Uniform, Vector, Word};

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            if self.is_physical() { 'r' } else { '%' },
            self.0
        )
    }
}

impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.len {
            0 | 1 => write!(f, "@{}", self.first),
            len => write!(f, "@{}..{}", self.first, self.word(len - 1)),
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operation = &self.operation;
        if let Some(dest) = self.dest {
            write!(f, "{dest} = ")?;
        }
        write!(f, "{}{:?}", operation.opcode.name(), operation.flags)?;
        for (index, (arg, marks)) in self.args.iter().zip(operation.marks).enumerate() {
            f.write_str(if index == 0 { " " } else { ", " })?;
            match *arg {
                Arg::Word(word) => write!(f, "{word}"),
                Arg::Constant(bits) => write!(f, "#{bits:#x}"),
                Arg::Uniform(Uniform { ubo, offset }) => write!(f, "ubo{ubo}[{offset}]"),
                Arg::Special { index, high } => write!(f, "fau{index}.w{}", u8::from(high)),
                Arg::Target => f.write_str("target"),
                Arg::Partner => f.write_str("t"),
            }?;
            write!(f, "{marks:?}")?;
        }
        match operation.immediates {
            [0, 0] => Ok(()),
            immediates => write!(f, " {immediates:?}"),
        }
    }
}

impl fmt::Display for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(partner) = &self.partner {
            write!(f, "{partner} with ")?;
        }
        if self.results.len > 0 {
            write!(f, "{} = ", self.results)?;
        }
        write!(f, "{}", self.action)?;
        if self.staged.len > 0 {
            write!(f, ", {}", self.staged)?;
        }
        Ok(())
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Exit::End => f.write_str("end"),
            Exit::Goto(next) => write!(f, "block{next}"),
            Exit::Branch { taken, other } => write!(f, "block{taken} if taken, else block{other}"),
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, block) in self.blocks.iter().enumerate() {
            writeln!(f, "block{index} {{")?;
            block
                .insts
                .iter()
                .try_for_each(|inst| writeln!(f, "    {inst}"))?;
            writeln!(f, "}} -> {}", block.exit)?;
        }
        Ok(())
    }
}

//! Machine code as text, for `--dump-passes`.

use std::fmt;

use super::{Code, End, Inst, Kind, Origin, Src};
use crate::isa::Alu;
use crate::isa::swizzle::letter;

impl fmt::Display for Src {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bar = if self.absolute { "|" } else { "" };
        write!(f, "{}{bar}", if self.negate { "-" } else { "" })?;
        match self.origin {
            Origin::Reg(reg) => write!(f, "v{reg}"),
            Origin::Constant { buffer, word } => {
                write!(f, "CB{buffer}[{}].{}", word / 4, letter(word as u8 % 4))
            }
            Origin::Bits(bits) => match f32::from_bits(bits) {
                value if value.is_normal() => write!(f, "{value:?}"),
                _ => write!(f, "{}", bits as i32),
            },
        }?;
        f.write_str(bar)
    }
}

impl fmt::Display for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(last) = self.results.iter().rposition(Option::is_some) {
            let names = self
                .results
                .map(|reg| reg.map_or("_".into(), |reg| format!("v{reg}")));
            write!(f, "{} = ", names[..=last].join(", "))?;
        }
        match &self.kind {
            Kind::Alu {
                op,
                clamp,
                output_modifier,
            } => write!(f, "{}{}", op.name(), Alu::suffix(*output_modifier, *clamp)),
            Kind::Load(element) => write!(f, "LOAD a{}[{}]", element.array, element.offset),
            Kind::Store(element) => write!(f, "STORE a{}[{}]", element.array, element.offset),
            Kind::Fetch(steps) => steps
                .last()
                .into_iter()
                .try_for_each(|fetch| write!(f, "{} RID:{}", fetch.op.name(), fetch.resource)),
            Kind::Export { kind, index, .. } => write!(f, "EXPORT {} {index}", kind.name()),
        }?;
        let sources: Vec<String> = self.sources.iter().map(Src::to_string).collect();
        write!(f, "  {}", sources.join(", "))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut read = vec![false; self.pins.len()];
        for reg in self.insts().flat_map(Inst::reads) {
            read[reg] = true;
        }
        for (reg, pin) in self.pins.iter().enumerate().filter(|&(reg, _)| read[reg]) {
            if let Some((register, channel)) = pin.register.zip(pin.channel) {
                writeln!(f, "v{reg} = R{register}.{}", letter(channel))?;
            }
        }
        let mut indent = 0;
        for block in &self.blocks {
            for inst in &block.insts {
                writeln!(f, "{:indent$}{inst}", "")?;
            }
            let (text, closes, opens) = match block.end {
                End::If => ("if {", 0, 4),
                End::Else => ("} else {", 4, 4),
                End::Loop => ("loop {", 0, 4),
                End::Break => ("break", 0, 0),
                End::Join | End::Repeat => ("}", 4, 0),
                End::Program => continue,
            };
            indent -= closes;
            writeln!(f, "{:indent$}{text}", "")?;
            indent += opens;
        }
        Ok(())
    }
}

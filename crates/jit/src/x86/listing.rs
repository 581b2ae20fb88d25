//! Prints machine code, through a disassembler that is not ours.

use std::fmt::Write;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, Register};

use super::assembler::CONSTANT_BIAS;
use crate::emit::Assembly;

pub(crate) fn listing(assembly: &Assembly) -> String {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_branch_leading_zeros(false);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    let mut text = String::new();
    for instruction in Decoder::new(64, &assembly.code, DecoderOptions::NONE) {
        let mut line = format!("{:6x}  ", instruction.ip());
        formatter.format(&instruction, &mut line);
        if instruction.memory_base() == Register::RBP {
            let offset = instruction.memory_displacement32() as i32 + CONSTANT_BIAS;
            let bits = assembly.constants[offset as usize / 4];
            line = format!("{line:72}; {bits:#x} = {:?}", f32::from_bits(bits));
        }
        writeln!(text, "{line}").expect("writing to a string cannot fail");
    }
    text
}

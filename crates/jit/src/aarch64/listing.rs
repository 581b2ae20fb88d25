//! Prints machine code, through a disassembler that is not ours.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

use crate::emit::Assembly;

pub(crate) fn listing(assembly: &Assembly) -> String {
    let line = |(index, word)| {
        let text = match InstDecoder::default().decode(&mut U8Reader::new(word)) {
            Ok(instruction) => instruction.to_string(),
            Err(_) => "(bad)".to_owned(),
        };
        format!("{:6x}  {text}\n", 4 * index)
    };
    assembly.code.chunks(4).enumerate().map(line).collect()
}

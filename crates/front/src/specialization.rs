//! The values that a caller gives to specialisation constants.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{Op, TRUE, Value};
use smallvec::{SmallVec, smallvec};

use crate::scalar::{Math, normalize};
use crate::types::Scalar;

/// The words of a constant of this type. A `float16_t` takes the bits of either width.
pub fn words(scalar: Scalar, bits: u32, high: Option<u32>) -> SmallVec<[u32; 2]> {
    let m = &mut Math::Constants;
    match scalar {
        Scalar::Bool => smallvec![if bits == 0 { 0 } else { TRUE }],
        Scalar::Float16 if bits <= 0xffff => smallvec![m.op(Op::HalfToF, &[Value(bits)]).0],
        Scalar::Int64 | Scalar::Uint64 => {
            let is_negative = scalar.kind() == ScalarKind::Int && bits.cast_signed() < 0;
            smallvec![bits, high.unwrap_or(if is_negative { u32::MAX } else { 0 })]
        }
        _ => smallvec![normalize(m, scalar, Value(bits)).0],
    }
}

/// The same for a number, which is given by the constant's name.
pub fn words_of_number(scalar: Scalar, number: f64) -> SmallVec<[u32; 2]> {
    match scalar.kind() {
        ScalarKind::Float => words(scalar, (number as f32).to_bits(), None),
        _ => words(
            scalar,
            number as i64 as u32,
            Some((number as i64 >> 32) as u32),
        ),
    }
}

/// The message for a name that no constant has.
pub fn unknown(name: &str) -> String {
    format!("there is no specialisation constant or override `{name}`")
}

//! Keeps a logarithm's special cases off the hot path, on a machine with no exponent ops.
//!
//! Splitting any float into mantissa and exponent takes 22 instructions. For zero and for the
//! positive normal numbers it takes 7, so a test sends the rest to the general code.

use shadelane_ir::math::{self, Arithmetic};
use shadelane_ir::{Op, Value};

use crate::writer::Writer;

const MANTISSA_BITS: u32 = 23;
/// The least mantissa that a logarithm's polynomial takes.
const LEAST: u32 = 0.75f32.to_bits();
/// Adding it puts the bits of the positive normal floats, and no others, below [`PAST_NORMAL`].
const TO_LOWEST: u32 = (i32::MIN as u32) - f32::MIN_POSITIVE.to_bits();
const PAST_NORMAL: u32 = f32::INFINITY.to_bits() + TO_LOWEST;

impl Arithmetic for Writer<'_> {
    type Value = Value;

    fn word(&mut self, bits: u32) -> Value {
        (**self).word(bits)
    }

    fn op(&mut self, op: Op, args: &[Value]) -> Value {
        (**self).op(op, args)
    }

    fn known(&self, value: Value) -> Option<u32> {
        (**self).known(value)
    }

    fn split_for_log(&mut self, x: Value) -> Option<[Value; 2]> {
        // What follows a branch stays in its loop.
        if !self.shape.is_native() || self.is_scalar(x) || self.is_loop_invariant(x) {
            return None;
        }
        let is_zero = self.by(Op::FEq, x, 0);
        let (moved, last) = (self.by(Op::IAdd, x, TO_LOWEST), self.word(PAST_NORMAL - 1));
        let is_abnormal = self.op(Op::SLt, &[last, moved]);
        let is_special = self.op(Op::BXor, &[is_abnormal, is_zero]);
        let is_special = self.op(Op::Any, &[is_special]);

        self.flush_stores();
        self.begin_rare_if(is_special);
        let general = math::split_for_log(&mut **self, x);
        self.begin_else(&general);
        let above = self.by(Op::ISub, x, LEAST);
        let fraction = self.by(Op::And, above, (1 << MANTISSA_BITS) - 1);
        let mantissa = self.by(Op::IAdd, fraction, LEAST);
        let exponent = self.by(Op::SShr, above, MANTISSA_BITS);
        let (exponent, lowest) = (
            self.op(Op::SToF, &[exponent]),
            self.float(f32::NEG_INFINITY),
        );
        let exponent = self.select(is_zero, lowest, exponent);
        self.end_if(&[mantissa, exponent]).try_into().ok()
    }
}

//! Float rules. They are few, because `x * 0`, `x + 0` and any reordering change bits.

use shadelane_ir::{Inst, Op, Value};

use crate::Emitter;

const ONE: u32 = 1f32.to_bits();
const TWO: u32 = 2f32.to_bits();
const MINUS_ONE: u32 = (-1f32).to_bits();
const MINUS_ZERO: u32 = (-0f32).to_bits();

impl Emitter<'_> {
    pub(super) fn fold_float(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, c, _] = inst.operands;
        Some(match (inst.op, self.known(b)) {
            (Op::FAdd, Some(MINUS_ZERO)) | (Op::FSub, Some(0)) | (Op::FMul, Some(ONE)) => a,
            (Op::FMul, Some(MINUS_ONE)) => self.op(Op::FNeg, &[a]),
            (Op::FMin | Op::FMax, _) if a == b => a,
            (Op::FAdd, _) => match (self.negated(a), self.negated(b)) {
                (_, Some(b)) => self.op(Op::FSub, &[a, b]),
                (Some(a), _) => self.op(Op::FSub, &[b, a]),
                _ => return None,
            },
            (Op::FSub, _) => match self.negated(b) {
                Some(b) => self.op(Op::FAdd, &[a, b]),
                None => {
                    let (whole, step) = self.exact_multiple(b)?;
                    let step = self.float(-step);
                    self.op(Op::Fma, &[whole, step, a])
                }
            },
            (Op::FMul, _) => {
                let (a, b) = self.without_signs(a, b)?;
                self.op(Op::FMul, &[a, b])
            }
            (Op::FDiv, Some(bits)) => {
                let divisor = f32::from_bits(bits);
                let is_exact = bits << 9 == 0 && divisor.is_normal() && divisor.recip().is_normal();
                is_exact.then(|| self.op_constant(Op::FMul, a, divisor.recip().to_bits()))?
            }
            (Op::Fma, Some(ONE)) => self.op(Op::FAdd, &[a, c]),
            (Op::Fma, Some(MINUS_ONE)) => self.op(Op::FSub, &[c, a]),
            (Op::Fma, _) if self.known(c) == Some(MINUS_ZERO) => self.op(Op::FMul, &[a, b]),
            (Op::Fma, _) => match self.exact_product(a, b) {
                Some(product) => self.op_constant(Op::FAdd, c, product.to_bits()),
                None => {
                    let (a, b) = self.without_signs(a, b)?;
                    self.op(Op::Fma, &[a, b, c])
                }
            },
            (Op::Pow, Some(ONE)) => a,
            (Op::Pow, Some(TWO)) => self.op(Op::FMul, &[a, a]),
            (Op::RoundHalf, _) if self.definition(a).op == Op::RoundHalf => a,
            (Op::FNeg, _) => self.negated(a)?,
            (Op::FAbs, _) => {
                let inner = self.negated(a).or(self.operand_of(a, Op::FAbs))?;
                self.op(Op::FAbs, &[inner])
            }
            (Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven, _) => {
                use Op::{Ceil, Floor, RoundEven, SToF, Trunc, UToF};
                let source = self.definition(a).op;
                matches!(source, Floor | Ceil | Trunc | RoundEven | SToF | UToF).then_some(a)?
            }
            (Op::UToF, _) if self.is_natural(a) => self.op(Op::SToF, &[a]),
            (Op::FToS | Op::FToU | Op::FToSInRange, _) => {
                let integer = self.operand_of(a, Op::SToF)?;
                (self.bound(integer) <= 1 << f32::MANTISSA_DIGITS).then_some(integer)?
            }
            _ => return None,
        })
    }

    fn negated(&self, value: Value) -> Option<Value> {
        self.operand_of(value, Op::FNeg)
    }

    /// Two factors with the same product and fewer sign operations.
    fn without_signs(&mut self, a: Value, b: Value) -> Option<(Value, Value)> {
        if let Some(inner) = self.operand_of(a, Op::FAbs).filter(|_| a == b) {
            return Some((inner, inner));
        }
        let a = self.negated(a)?;
        let is_free = self.negated(b).is_some() || self.known(b).is_some();
        is_free.then(|| (a, self.op(Op::FNeg, &[b])))
    }

    /// The factors of `floor(x / 2^k) * 2^k`, a product that is never rounded. `mod` makes it.
    fn exact_multiple(&self, value: Value) -> Option<(Value, f32)> {
        let [whole, step, ..] = self.operands_of(value, Op::FMul)?;
        let [_, inverse, ..] = self.operands_of(self.operand_of(whole, Op::Floor)?, Op::FMul)?;
        let step = f32::from_bits(self.known(step)?);
        let is_exact = step.to_bits() << 9 == 0 && (2.0..1e9).contains(&step);
        (is_exact && self.known(inverse)? == step.recip().to_bits()).then_some((whole, step))
    }

    /// The product of two constants, if it needs no rounding.
    fn exact_product(&self, a: Value, b: Value) -> Option<f32> {
        let (a, b) = (
            f32::from_bits(self.known(a)?),
            f32::from_bits(self.known(b)?),
        );
        (f64::from(a) * f64::from(b) == f64::from(a * b)).then_some(a * b)
    }
}

//! Writes what the chip lacks in what it has, early enough for the optimiser to share and hoist it.

use shadelane_gpu::signed_division;
use shadelane_ir::interface::{Dimension, Texture};
use shadelane_ir::{
    Callee, Inst, Level, Op, Precision, Table, TextureAction, TextureId, TextureOp, Value, math,
};
use shadelane_opt::{Emitter, Lowering};

/// More than the rounding errors of an estimated quotient together, with two units in the last
/// place allowed for `FRCP`. So an estimate is never too high.
const UNDERESTIMATE: f32 = 1.0 - 1.0 / (1 << 20) as f32;

/// The texture and axis whose size an [`Op::Native1`] stands for. It is the only native op here.
pub fn size_query(inst: &Inst) -> (TextureId, u32) {
    (TextureId(inst.imm / 4), inst.imm % 4)
}

pub struct Native {
    pub textures: Table<TextureId, Texture>,
}

impl Lowering for Native {
    fn inst(&mut self, emitter: &mut Emitter<'_>, inst: &Inst) -> Option<Value> {
        // The estimates in a division must stay as they are.
        emitter.set_origin(inst.span, Precision::Precise);
        Integers(emitter).lower(inst.op, inst.args())
    }

    fn call(
        &mut self,
        emitter: &mut Emitter<'_>,
        callee: Callee,
        args: &[Value],
    ) -> Option<Vec<Value>> {
        let Callee::Texture(op) = callee else {
            return None;
        };
        let texture = &self.textures[op.texture];
        let mut sampler = Sampler {
            emitter,
            op,
            texture,
        };
        match op.action {
            TextureAction::Size => Some(sampler.sizes(args.first().copied())),
            TextureAction::Sample | TextureAction::Gather(_) => sampler.sample(args),
            _ => None,
        }
    }
}

struct Integers<'a, 'e>(&'a mut Emitter<'e>);

impl math::Arithmetic for Integers<'_, '_> {
    type Value = Value;

    fn word(&mut self, bits: u32) -> Value {
        self.0.word(bits)
    }

    fn op(&mut self, op: Op, args: &[Value]) -> Value {
        self.lower(op, args).unwrap_or_else(|| self.0.op(op, args))
    }

    fn known(&self, value: Value) -> Option<u32> {
        self.0.known(value)
    }
}

impl Integers<'_, '_> {
    fn lower(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        let [a, b] = [*args.first()?, *args.last()?];
        Some(match op {
            Op::FloatBits => a,
            Op::UDiv => self.divide(a, b)[0],
            Op::URem => self.divide(a, b)[1],
            Op::SDiv | Op::SRem => {
                signed_division(self, op, [a, b], |this, [a, b]| this.divide(a, b))
            }
            Op::UMulHigh => self.high_product(a, b),
            Op::SMulHigh => math::expand(self, op, args)?,
            _ => return None,
        })
    }

    /// The quotient and the remainder, from two estimates by the reciprocal.
    ///
    /// The first is short by at most 2^-19 of itself, so what it leaves has a quotient below 2^13,
    /// and the second is short by at most 1. A small dividend needs only the second.
    fn divide(&mut self, dividend: Value, divisor: Value) -> [Value; 2] {
        let e = &mut *self.0;
        if e.known(divisor).is_some_and(u32::is_power_of_two) {
            return [Op::UDiv, Op::URem].map(|op| e.op(op, &[dividend, divisor]));
        }
        let (one, size) = (e.float(1.0), e.op(Op::UToF, &[divisor]));
        let reciprocal = e.op(Op::FDiv, &[one, size]);
        let reciprocal = e.op_constant(Op::FMul, reciprocal, UNDERESTIMATE.to_bits());
        let (mut quotient, mut rest) = (e.word(0), dividend);
        for _ in 0..if e.bound(dividend) < 1 << 18 { 1 } else { 2 } {
            let size = e.op(Op::UToF, &[rest]);
            let estimate = e.op(Op::FMul, &[size, reciprocal]);
            let estimate = e.op(Op::FToU, &[estimate]);
            let taken = e.op(Op::IMul, &[estimate, divisor]);
            quotient = e.op(Op::IAdd, &[quotient, estimate]);
            rest = e.op(Op::ISub, &[rest, taken]);
        }
        let is_short = e.op(Op::ULe, &[divisor, rest]);
        let (yes, no) = (e.word(1), e.word(0));
        let correction = e.op(Op::Select, &[is_short, yes, no]);
        // Taking the divisor off a smaller rest wraps round to something larger.
        let less = e.op(Op::ISub, &[rest, divisor]);
        [
            e.op(Op::IAdd, &[quotient, correction]),
            e.op(Op::UMin, &[rest, less]),
        ]
    }

    /// Long multiplication in digits of 16 bits. No partial sum overflows.
    fn high_product(&mut self, a: Value, b: Value) -> Value {
        let e = &mut *self.0;
        let digits = |e: &mut Emitter, x| {
            [
                e.op_constant(Op::And, x, 0xffff),
                e.op_constant(Op::UShr, x, 16),
            ]
        };
        let ([a0, a1], [b0, b1]) = (digits(e, a), digits(e, b));
        let add_product = |e: &mut Emitter, x, y, carry| {
            let product = e.op(Op::IMul, &[x, y]);
            e.op(Op::IAdd, &[product, carry])
        };
        let lowest = e.op(Op::IMul, &[a0, b0]);
        let carry = digits(e, lowest)[1];
        let first = add_product(e, a1, b0, carry);
        let [middle, first_carry] = digits(e, first);
        let second = add_product(e, a0, b1, middle);
        let second_carry = digits(e, second)[1];
        let high = add_product(e, a1, b1, first_carry);
        e.op(Op::IAdd, &[high, second_carry])
    }
}

struct Sampler<'a, 'e> {
    emitter: &'a mut Emitter<'e>,
    op: TextureOp,
    texture: &'a Texture,
}

impl Sampler<'_, '_> {
    fn size(&mut self, axis: usize) -> Value {
        let nothing = self.emitter.word(0);
        self.emitter
            .op_with(Op::Native1, self.op.texture.0 * 4 + axis as u32, &[nothing])
    }

    fn sizes(&mut self, level: Option<Value>) -> Vec<Value> {
        let axes = self.texture.size_axes();
        let count = axes + usize::from(self.texture.is_array);
        let size = |axis| {
            let base = self.size(axis);
            match level.filter(|&level| axis < axes && self.emitter.known(level) != Some(0)) {
                Some(level) => {
                    let halved = self.emitter.op(Op::UShr, &[base, level]);
                    self.emitter.op_constant(Op::UMax, halved, 1)
                }
                None => base,
            }
        };
        (0..count).map(size).collect()
    }

    /// Scales coordinates in texels, and turns gradients into a level.
    fn sample(&mut self, args: &[Value]) -> Option<Vec<Value>> {
        let (mut op, mut args) = (self.op, args.to_vec());
        let dimension = self.texture.dimension;
        let axes = dimension.coordinates();
        let (span, precision) = self.emitter.origin();
        self.emitter.set_origin(span, Precision::Full);
        if op.level == Level::Gradients {
            let start = axes + usize::from(self.texture.is_array) + usize::from(op.compares);
            let gradients: Vec<Value> = args.drain(start..start + 2 * axes).collect();
            args.insert(start, self.level(&args[..axes], &gradients));
            op.level = Level::Explicit;
        }
        if dimension == Dimension::Rect {
            for (axis, coordinate) in args.iter_mut().enumerate().take(axes) {
                let size = self.size(axis);
                let size = self.emitter.op(Op::SToF, &[size]);
                *coordinate = self.emitter.op(Op::FDiv, &[*coordinate, size]);
            }
        }
        self.emitter.set_origin(span, precision);
        let count = if op.compares && op.action == TextureAction::Sample {
            1
        } else {
            4
        };
        let results = vec![shadelane_ir::Type::Word; count];
        Some(self.emitter.call(Callee::Texture(op), &args, &results))
    }

    /// The logarithm of the longer of the two gradients, in texels.
    fn level(&mut self, coordinates: &[Value], gradients: &[Value]) -> Value {
        let dimension = self.texture.dimension;
        let scale = |axis| {
            let size = self.size(if dimension == Dimension::Cube {
                0
            } else {
                axis
            });
            let e = &mut *self.emitter;
            let size = e.op(Op::SToF, &[size]);
            match dimension {
                Dimension::Rect => e.float(1.0),
                // A face spans twice the major component.
                Dimension::Cube => {
                    let sizes = coordinates
                        .iter()
                        .map(|&c| e.op(Op::FAbs, &[c]))
                        .collect::<Vec<_>>();
                    let major = sizes.iter().fold(sizes[0], |a, &b| e.op(Op::FMax, &[a, b]));
                    let width = e.op(Op::FAdd, &[major, major]);
                    e.op(Op::FDiv, &[size, width])
                }
                _ => size,
            }
        };
        let scales: Vec<Value> = (0..coordinates.len()).map(scale).collect();
        let e = &mut *self.emitter;
        let squares = [0, 1].map(|direction| {
            let zero = e.float(0.0);
            let steps = gradients[direction * scales.len()..].iter().zip(&scales);
            steps.fold(zero, |sum, (&step, &scale)| {
                let texels = e.op(Op::FMul, &[step, scale]);
                e.op(Op::Fma, &[texels, texels, sum])
            })
        });
        let longer = e.op(Op::FMax, &squares);
        let twice = e.op(Op::Log2, &[longer]);
        e.op_constant(Op::FMul, twice, 0.5f32.to_bits())
    }
}

//! Arithmetic: operands with their modifiers, fused multiplies, dot products and clamps.

use shadelane_ir::{self as ir, Op, TRUE, Value};

use super::Selector;
use crate::isa::ports::CONSTANT_PORTS;
use crate::isa::{Alu, AluOp, BUFFER_VECTORS, Domain, Meaning, ONE, Operand, SIGN, Slots};
use crate::machine::{Inst, Kind, Origin, Src};
use crate::native::{ADD, MUL, Native};

const LITERALS: usize = 4;

fn reads_floats(op: AluOp) -> bool {
    matches!(
        op.meaning(),
        Meaning::Real(_) | Meaning::Shared(Op::FToS | Op::FToU)
    )
}

/// Whether the output modifiers apply to what it computes.
fn gives_float(op: AluOp) -> bool {
    use Meaning::*;
    match op.meaning() {
        Real(_) | Move | MulAdd(..) | Dot(_) | Set(_) | Shared(Op::SToF | Op::UToF) => true,
        Choose(test) => test.1 == Domain::Float,
        _ => false,
    }
}

fn distinct_halves(sources: &[Src]) -> usize {
    let halves = || sources.iter().filter_map(|source| source.half());
    let is_new = |&(index, half): &(usize, _)| !halves().take(index).any(|seen| seen == half);
    halves().enumerate().filter(is_new).count()
}

impl Selector<'_> {
    pub(super) fn definition(&self, value: Value) -> &ir::Inst {
        &self.function.insts[value]
    }

    /// An operand for an op that takes no modifiers.
    pub(super) fn plain(&self, value: Value) -> Src {
        let inst = self.definition(value);
        let index = self.function.constant(inst.operands[0]);
        match (inst.op, Native::of(inst), index) {
            (Op::Const, ..) => Src::bits(inst.imm),
            (_, Some(Native::Constant { buffer, channel }), Some(vector @ 0..BUFFER_VECTORS)) => {
                let word = vector as u16 * 4 + u16::from(channel);
                Origin::Constant { buffer, word }.into()
            }
            _ => Src::of(self.regs[value]),
        }
    }

    /// An operand for an op that takes both modifiers.
    pub(super) fn modified(&self, value: Value) -> Src {
        let inst = self.definition(value);
        match inst.op {
            Op::FNeg => self.modified(inst.operands[0]).negated(),
            Op::FAbs => Src {
                negate: false,
                absolute: true,
                ..self.modified(inst.operands[0])
            },
            _ => self.plain(value),
        }
    }

    /// An operand for an op of three sources, which has no `abs`.
    pub(super) fn signed(&self, value: Value) -> Src {
        let inst = self.definition(value);
        match inst.op {
            Op::FNeg => self.signed(inst.operands[0]).negated(),
            _ => self.plain(value),
        }
    }

    pub(super) fn copied(&mut self, source: Src) -> Src {
        let reg = self.code.new_reg(None);
        self.push(Inst::copy(reg, source));
        Src::of(reg)
    }

    /// Makes an ALU instruction's constants fit a group, by moving some to registers.
    pub(super) fn fit_constants(&mut self, inst: &mut Inst) {
        let takes_sign = inst.op().is_some_and(|op| {
            reads_floats(op) || matches!(op.meaning(), Meaning::MulAdd(..) | Meaning::Dot(_))
        });
        let (mut halves, mut literals) = (Vec::new(), Vec::new());
        for source in &mut inst.sources {
            // A negated literal can share its word with a positive one, or be inline.
            if let Origin::Bits(bits) = source.origin
                && takes_sign
                && bits & SIGN != 0
                && source.is_plain()
            {
                (source.origin, source.negate) = (Origin::Bits(bits ^ SIGN), true);
            }
            let fits = match (source.half(), source.origin) {
                (Some(half), _) => admit(&mut halves, half, CONSTANT_PORTS),
                (_, Origin::Bits(bits)) if Operand::inline_index(bits).is_none() => {
                    admit(&mut literals, bits, LITERALS)
                }
                _ => true,
            };
            if !fits {
                source.origin = self.copied(source.origin.into()).origin;
            }
        }
    }

    pub(super) fn inst(&mut self, value: Value) {
        let inst = *self.definition(value);
        self.span = inst.span;
        let selected = match (inst.op, Native::of(&inst)) {
            (Op::Load | Op::Store, _) => self.access(value, &inst),
            (Op::Discard, _) => return self.kill_all(),
            (Op::Ddx | Op::Ddy, _) => return self.gradient(value, &inst),
            (_, Some(Native::Cube(result))) => return self.cube(value, &inst, result),
            (_, Some(Native::Constant { buffer, channel })) => {
                self.constant(value, &inst, buffer, channel)
            }
            _ => Some(Inst {
                results: [Some(value.index()), None, None, None],
                ..self.computation(value, &inst)
            }),
        };
        if let Some(mut selected) = selected {
            self.fit_constants(&mut selected);
            let at = self.push(selected);
            self.run.defined_at.insert(value, at);
        }
    }

    /// The instruction for a pure value, without its destination.
    fn computation(&mut self, value: Value, inst: &ir::Inst) -> Inst {
        let [a, b, ..] = inst.operands;
        let absorbing = match (inst.op, Native::of(inst)) {
            (Op::FNeg, _) => self.negated_product(a),
            (_, Some(Native::Saturate)) => Some(self.clamped(a)),
            (_, Some(Native::Sum(op))) => Some(self.dot_product(op, inst.operands)),
            (_, Some(ADD)) => self.fused(a, b),
            (_, Some(MUL)) => self.scaled(a, b),
            _ => self.logic(value, inst),
        };
        if let Some(selected) = absorbing {
            return selected;
        }
        let op = match (inst.op, Native::of(inst)) {
            (Op::FNeg | Op::FAbs, _) => {
                return Inst::alu(AluOp::Mov, &[self.modified(value)], None);
            }
            (_, Some(Native::Alu(op))) => op,
            (shared, _) => AluOp::meaning_is(|m| matches!(m, Meaning::Shared(op) if op == shared))
                .unwrap_or_else(|| unreachable!("{shared:?} was not lowered")),
        };
        let operand = |&arg: &Value| match reads_floats(op) {
            true => self.modified(arg),
            false => self.plain(arg),
        };
        let sources: Vec<Src> = inst.args().iter().map(operand).collect();
        match (op, sources[sources.len() - 1]) {
            (AluOp::XorInt, last) if last == Src::bits(TRUE) => {
                Inst::alu(AluOp::NotInt, &sources[..1], None)
            }
            _ => Inst::alu(op, &sources, None),
        }
    }

    /// The instruction of this run that computes `value` as a float.
    fn producer(&self, value: Value) -> Option<Inst> {
        let inst = &self.run.insts[*self.run.defined_at.get(&value)?];
        let Kind::Alu { op, clamp, .. } = inst.kind else {
            return None;
        };
        let is_cheap = self.uses[value] == 1 || op.slots() == Slots::Any;
        (gives_float(op) && !clamp && is_cheap).then(|| inst.clone())
    }

    fn clamped(&self, value: Value) -> Inst {
        let producer = self.producer(value);
        let mut inst =
            producer.unwrap_or_else(|| Inst::alu(AluOp::Mov, &[self.modified(value)], None));
        if let Kind::Alu { clamp, .. } = &mut inst.kind {
            *clamp = true;
        }
        inst
    }

    /// A product by 2, 4 or a half, as the output modifier of the other factor.
    fn scaled(&self, value: Value, factor: Value) -> Option<Inst> {
        let factor = f32::from_bits(self.function.constant(factor)?);
        let modifier = (1..4).find(|&index| Alu::SCALES[usize::from(index)] == factor)?;
        let mut inst = self.producer(value)?;
        match &mut inst.kind {
            Kind::Alu {
                op,
                output_modifier: unused @ 0,
                ..
            } if op.sources() < 3 => *unused = modifier,
            _ => return None,
        }
        Some(inst)
    }

    /// The product that `value` is or negates, which multiply that is, and whether it is negated.
    ///
    /// A legacy product that is zero may be +0 whatever its factors' signs, so its own sign
    /// cannot move to them, unless `ignores_zero_sign`.
    fn product(&self, value: Value, ignores_zero_sign: bool) -> Option<(Value, AluOp, bool)> {
        let inst = self.definition(value);
        let negated = inst.op == Op::FNeg;
        let product = if negated { inst.operands[0] } else { value };
        match Native::of(self.definition(product))? {
            Native::Alu(op @ AluOp::MulIeee) => Some((product, op, negated)),
            Native::Alu(op @ AluOp::Mul) if !negated || ignores_zero_sign => {
                Some((product, op, negated))
            }
            _ => None,
        }
    }

    fn factors(&self, product: Value, negated: bool) -> [Src; 2] {
        let [a, b, ..] = self.definition(product).operands;
        let first = self.modified(a);
        [
            if negated { first.negated() } else { first },
            self.modified(b),
        ]
    }

    fn negated_product(&self, value: Value) -> Option<Inst> {
        let (product, op, false) = self.product(value, false)? else {
            return None;
        };
        let is_here = self.run.defined_at.contains_key(&product);
        (op == AluOp::MulIeee && is_here).then(|| Inst::alu(op, &self.factors(product, true), None))
    }

    /// `MULADD` rounds its product, so fusing changes no bit.
    fn fused(&self, a: Value, b: Value) -> Option<Inst> {
        let candidates = [(a, b), (b, a)].into_iter().filter_map(|(term, addend)| {
            let is_nonzero = self
                .function
                .constant(addend)
                .is_some_and(|bits| bits != SIGN);
            let (product, op, negated) = self.product(term, is_nonzero)?;
            let [a, b] = self.factors(product, negated);
            let sources = [a, b, self.modified(addend)];
            let goes_away =
                self.sums[term] == self.uses[term] && (!negated || self.uses[product] == 1);
            let fits = self.run.defined_at.contains_key(&product)
                && sources.iter().all(|source| !source.absolute)
                && distinct_halves(&sources) <= CONSTANT_PORTS;
            let op = if op == AluOp::Mul {
                AluOp::Muladd
            } else {
                AluOp::MuladdIeee
            };
            let rank = (goes_away, self.uses[term] == 1, self.depths[product]);
            (fits && (goes_away || self.repeats_products)).then_some((rank, op, sources))
        });
        let (_, op, sources) = candidates.max_by_key(|candidate| candidate.0)?;
        Some(Inst::alu(op, &sources, None))
    }

    fn dot_product(&self, dot: AluOp, terms: [Value; 4]) -> Inst {
        let is_its_multiply = |op| matches!(dot.meaning(), Meaning::Dot(own) if own == op);
        let lanes = terms.map(|term| match self.product(term, false) {
            Some((product, op, negated)) if is_its_multiply(op) => self.factors(product, negated),
            _ if self.function.constant(term) == Some(0) => [Src::bits(0); 2],
            _ => [self.modified(term), Src::bits(ONE)],
        });
        Inst::alu(dot, lanes.as_flattened(), None)
    }
}

/// Says whether `item` is among the first `limit` distinct ones.
fn admit<T: PartialEq>(seen: &mut Vec<T>, item: T, limit: usize) -> bool {
    let (is_new, has_room) = (!seen.contains(&item), seen.len() < limit);
    if is_new && has_room {
        seen.push(item);
    }
    !is_new || has_room
}

//! Integers, bits, comparisons and selects. `true` is all ones, as in the IR.

use shadelane_ir::{Op, TRUE, Value};

use super::Selector;
use super::emit::{Operand, action};
use crate::compile::mir::Arg;
use crate::isa::{Flag, Mark, Opcode};

/// A compare is folded into this many selects at most. More share one and take either unit.
const MAX_FOLDED_SELECTS: u32 = 2;

/// A comparison in the forms that all the instructions have: `Eq`, `Ne`, `Gt` and `Ge`.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub ty: Flag,
    pub test: Flag,
    pub operands: [Value; 2],
}

/// A byte or a half of a word, which several instructions can pick for free.
#[derive(Clone, Copy)]
pub struct Field {
    pub of: Value,
    pub bits: u32,
    pub index: u32,
    pub is_signed: bool,
}

impl Field {
    fn mark(self) -> Mark {
        match self.bits {
            8 => [Mark::B0, Mark::B1, Mark::B2, Mark::B3][self.index as usize],
            _ => [Mark::H0, Mark::H1][self.index as usize],
        }
    }

    /// The one of four opcodes for its kind: unsigned and signed bytes, then halves.
    fn pick(self, opcodes: [Opcode; 4]) -> Opcode {
        opcodes[usize::from(self.bits == 16) * 2 + usize::from(self.is_signed)]
    }
}

impl Selector<'_> {
    pub(super) fn add(&mut self, a: Operand, b: Operand) -> Operand {
        match (a.arg, b.arg) {
            (Arg::Constant(a), Arg::Constant(b)) => a.wrapping_add(b).into(),
            (Arg::Constant(0), _) => b,
            (_, Arg::Constant(0)) => a,
            _ => self.out.pure(Opcode::Iadd, &[Flag::S32], &[a, b]),
        }
    }

    pub(super) fn times(&mut self, a: Operand, factor: u32) -> Operand {
        match factor {
            1 => a,
            _ if factor.is_power_of_two() => self.shift(Opcode::LshiftOr, a, factor.ilog2().into()),
            _ => self
                .out
                .pure(Opcode::Imul, &[Flag::I32], &[a, factor.into()]),
        }
    }

    pub(super) fn shift(&mut self, opcode: Opcode, a: Operand, count: Operand) -> Operand {
        match (opcode, count.arg) {
            (Opcode::LshiftOr, Arg::Constant(16)) => {
                self.out.pure(Opcode::Mkvec, &[Flag::V2i16], &[0.into(), a])
            }
            _ => self.out.pure(opcode, &[Flag::I32], &[a, 0.into(), count]),
        }
    }

    pub(super) fn field(&self, value: Value) -> Option<Field> {
        let inst = &self.function.insts[value];
        let (inner, constant) = self
            .with_constant(value, inst.op)
            .filter(|_| inst.op.arity() == 2)?;
        let (of, bits, start) = match (inst.op, constant) {
            (Op::And, 0xff | 0xffff) => {
                let bits = constant.count_ones();
                let shifts = [Op::UShr, Op::SShr]
                    .into_iter()
                    .filter_map(|op| self.with_constant(inner, op));
                let mut aligned = shifts.filter(|(_, count)| count % bits == 0 && *count < 32);
                let (of, start) = aligned.next().unwrap_or((inner, 0));
                (of, bits, start)
            }
            (Op::UShr | Op::SShr, 16 | 24) => {
                let bits = 32 - constant;
                let raised = self
                    .with_constant(inner, Op::Shl)
                    .filter(|(_, count)| count % bits == 0 && *count < 32);
                let (of, count) = raised.unwrap_or((inner, 0));
                (of, bits, constant - count)
            }
            _ => return None,
        };
        let (index, is_signed) = (start / bits, inst.op == Op::SShr);
        Some(Field {
            of,
            bits,
            index,
            is_signed,
        })
    }

    /// The source of an instruction that reads the lowest field unless it is told otherwise.
    fn picked(&mut self, field: Field) -> Operand {
        let word = self.word(field.of);
        if field.index == 0 {
            word
        } else {
            word.marked(field.mark())
        }
    }

    pub(super) fn comparison(&self, value: Value) -> Option<Comparison> {
        let inst = &self.function.insts[value];
        let (ty, test) = match inst.op {
            Op::FEq => (Flag::F32, Flag::Eq),
            Op::FNe => (Flag::F32, Flag::Ne),
            Op::FLt => (Flag::F32, Flag::Gt),
            Op::FLe => (Flag::F32, Flag::Ge),
            Op::IEq => (Flag::I32, Flag::Eq),
            Op::INe => (Flag::I32, Flag::Ne),
            Op::SLt => (Flag::S32, Flag::Gt),
            Op::SLe => (Flag::S32, Flag::Ge),
            Op::ULt => (Flag::U32, Flag::Gt),
            Op::ULe => (Flag::U32, Flag::Ge),
            _ => return None,
        };
        let operands = [inst.operands[1], inst.operands[0]];
        Some(Comparison { ty, test, operands })
    }

    /// `truth` is the flag for what `true` comes out as; with none it is 1.
    fn compare(&mut self, comparison: Comparison, truth: Option<Flag>) -> Operand {
        let Comparison { ty, test, operands } = comparison;
        let flags = Vec::from_iter([ty, test].into_iter().chain(truth));
        let (opcode, operands) = match ty {
            Flag::F32 => (Opcode::Fcmp, operands.map(|value| self.float(value))),
            _ => (Opcode::Icmp, operands.map(|value| self.word(value))),
        };
        self.out.pure(opcode, &flags, &operands)
    }

    /// A word, and the type and test of its comparison with zero that is true when `condition` is.
    pub(super) fn zero_test(&mut self, condition: Value) -> (Operand, [Flag; 2]) {
        use Flag::*;
        if let Some([opposite, ..]) = self.operands(condition, Op::BNot) {
            return (self.word(opposite), [I32, Eq]);
        }
        let direct = self
            .comparison(condition)
            .and_then(|Comparison { ty, test, operands }| {
                let zero = operands
                    .iter()
                    .position(|&value| self.constant(value) == Some(0))?;
                let flags = match (ty, test, zero) {
                    (I32, ..) | (S32, _, 1) => [ty, test],
                    (S32, Gt, _) => [S32, Lt],
                    (S32, ..) => [S32, Le],
                    (U32, Gt, 1) => [I32, Ne],
                    (U32, Ge, 0) => [I32, Eq],
                    _ => return None,
                };
                Some((operands[1 - zero], flags))
            });
        let (tested, flags) = direct.unwrap_or((condition, [I32, Ne]));
        (self.word(tested), flags)
    }

    fn choose(&mut self, condition: Value, [yes, no]: [Operand; 2]) -> Operand {
        if let Some([opposite, ..]) = self.operands(condition, Op::BNot) {
            return self.choose(opposite, [no, yes]);
        }
        let comparison = self.comparison(condition);
        let truth = match (comparison.map(|comparison| comparison.ty), yes.arg, no.arg) {
            (Some(_), Arg::Constant(1), Arg::Constant(0)) => Some(None),
            (Some(Flag::F32), _, Arg::Constant(0)) if yes == 1f32.into() => Some(Some(Flag::F1)),
            _ => None,
        };
        if let Some((comparison, truth)) = comparison.zip(truth) {
            return self.compare(comparison, truth);
        }
        let (tested, [_, test]) = self.zero_test(condition);
        let needs_compare = self.places[condition] == Some(tested);
        let mux = match test {
            Flag::Eq => Some((&[Flag::I32][..], [yes, no, tested])),
            Flag::Ne => Some((&[Flag::I32][..], [no, yes, tested])),
            Flag::Lt => Some((&[Flag::I32, Flag::Neg][..], [yes, no, tested])),
            Flag::Ge => Some((&[Flag::I32, Flag::Neg][..], [no, yes, tested])),
            _ => None,
        };
        let foldable = comparison.filter(|_| {
            (needs_compare || mux.is_none()) && self.uses[condition] <= MAX_FOLDED_SELECTS
        });
        if let Some(Comparison { ty, test, operands }) = foldable {
            let [a, b] = operands.map(|value| self.float(value));
            let select = match test {
                Flag::Ne => action(Opcode::Csel, &[ty, Flag::Eq], &[a, b, no, yes]),
                _ => action(Opcode::Csel, &[ty, test], &[a, b, yes, no]),
            };
            if self.out.is_legal(&select) {
                return self.out.compute(select);
            }
        }
        let (flags, operands) =
            mux.unwrap_or_else(|| (&[Flag::I32], [no, yes, self.word(condition)]));
        self.out.pure(Opcode::Mux, flags, &operands)
    }

    fn select(&mut self, condition: Value, arms: [Value; 2]) -> Operand {
        // Halves in the same place are chosen as they are, and so both of a word at once.
        let [yes, no] = arms.map(|arm| self.float(arm));
        if yes.lane().is_some() && yes.marks == no.marks {
            let chosen = self.choose(condition, [yes.arg.into(), no.arg.into()]);
            return Operand {
                arg: chosen.arg,
                ..yes
            };
        }
        let arms = [yes, no].map(|arm| self.out.plain(arm));
        self.choose(condition, arms)
    }

    /// `AND`, `OR` and `XOR` shift their first source, and the first two can invert their second.
    fn bitwise(&mut self, op: Op, [a, b]: [Value; 2]) -> Operand {
        let [left, right] = match op {
            Op::And => [Opcode::LshiftAnd, Opcode::RshiftAnd],
            Op::Or => [Opcode::LshiftOr, Opcode::RshiftOr],
            _ => [Opcode::LshiftXor, Opcode::RshiftXor],
        };
        let shifted = |(a, b)| {
            let mut shifts = [(Op::Shl, left), (Op::UShr, right)].into_iter();
            shifts.find_map(|(shift, opcode)| {
                self.foldable(a, shift)
                    .map(|[x, count, ..]| (opcode, x, b, Some(count)))
            })
        };
        let inverted = |value| {
            self.with_constant(value, Op::Xor)
                .filter(|&(_, bits)| bits == TRUE && op != Op::Xor)
        };
        let (a, b) = if inverted(a).is_some() {
            (b, a)
        } else {
            (a, b)
        };
        let (opcode, a, b, count) = shifted((a, b))
            .or_else(|| shifted((b, a)))
            .unwrap_or((left, a, b, None));
        let b = match inverted(b) {
            Some((b, _)) => self.word(b).marked(Mark::Not),
            None => self.word(b),
        };
        let (a, count) = (
            self.word(a),
            count.map_or(0.into(), |count| self.word(count)),
        );
        self.out.pure(opcode, &[Flag::I32], &[a, b, count])
    }

    /// The bit patterns that one instruction other than a shift does.
    fn shuffle(&mut self, op: Op, [a, b]: [Value; 2]) -> Option<Operand> {
        [(a, b), (b, a)].into_iter().find_map(|(a, b)| {
            if op == Op::Or {
                let (low, high) = (self.field(a)?, self.with_constant(b, Op::Shl)?);
                let fits = low.bits == 16 && !low.is_signed && high.1 == 16;
                let halves = fits.then(|| [self.picked(low), self.word(high.0)])?;
                return Some(self.out.pure(Opcode::Mkvec, &[Flag::V2i16], &halves));
            }
            // `a ^ ((a ^ new) & mask)`
            let [changes, mask, ..] = self.foldable(b, Op::And).filter(|_| op == Op::Xor)?;
            let [x, y, ..] = self.foldable(changes, Op::Xor)?;
            let new = [(x, y), (y, x)].into_iter().find(|&(old, _)| old == a)?.1;
            let operands = [new, a, mask].map(|value| self.word(value));
            Some(
                self.out
                    .pure(Opcode::Mux, &[Flag::I32, Flag::Bit], &operands),
            )
        })
    }

    pub(super) fn integer_op(&mut self, value: Value) -> Option<Operand> {
        use Op::*;
        let inst = &self.function.insts[value];
        let [a, b, c, _] = inst.operands;
        if let Some(comparison) = self.comparison(value) {
            return Some(self.compare(comparison, Some(Flag::M1)));
        }
        if let Some(field) = self.field(value) {
            let opcode = field.pick([
                Opcode::U8ToU32,
                Opcode::S8ToS32,
                Opcode::U16ToU32,
                Opcode::S16ToS32,
            ]);
            let source = self.picked(field);
            return Some(self.out.pure(opcode, &[], &[source]));
        }
        let (opcode, flags): (Opcode, &[Flag]) = match inst.op {
            Select => return Some(self.select(a, [b, c])),
            BNot => return Some(self.choose(a, [0.into(), TRUE.into()])),
            BAnd | BOr => {
                // The side that is chosen by may be a comparison that folds in.
                let (a, b) = if self.comparison(a).is_some() && self.uses[a] == 1 {
                    (a, b)
                } else {
                    (b, a)
                };
                let other = self.word(b);
                let arms = if inst.op == BAnd {
                    [other, 0.into()]
                } else {
                    [TRUE.into(), other]
                };
                return Some(self.choose(a, arms));
            }
            And | Or | Xor | BXor => {
                return Some(
                    self.shuffle(inst.op, [a, b])
                        .unwrap_or_else(|| self.bitwise(inst.op, [a, b])),
                );
            }
            Shl | UShr | SShr => {
                let opcodes = [
                    (Shl, Opcode::LshiftOr),
                    (UShr, Opcode::RshiftOr),
                    (SShr, Opcode::Arshift),
                ];
                let opcode = opcodes.iter().find(|(op, _)| *op == inst.op)?.1;
                let (a, count) = (self.word(a), self.word(b));
                return Some(self.shift(opcode, a, count));
            }
            SMin | SMax | UMin | UMax => {
                let ty = if matches!(inst.op, SMin | SMax) {
                    Flag::S32
                } else {
                    Flag::U32
                };
                let [a, b] = [a, b].map(|value| self.word(value));
                let [high, low] = if matches!(inst.op, SMax | UMax) {
                    [a, b]
                } else {
                    [b, a]
                };
                return Some(
                    self.out
                        .pure(Opcode::Csel, &[ty, Flag::Gt], &[a, b, high, low]),
                );
            }
            IAdd | IMul if self.field(a).or(self.field(b)).is_some() => {
                let (whole, field) = self
                    .field(b)
                    .map(|field| (a, field))
                    .or(self.field(a).map(|field| (b, field)))?;
                let operands = [self.word(whole), self.word(field.of).marked(field.mark())];
                return Some(match (inst.op, field.is_signed) {
                    (IAdd, true) => self.out.pure(Opcode::Iadd, &[Flag::S32], &operands),
                    (IAdd, false) => self.out.pure(Opcode::Iadd, &[Flag::U32], &operands),
                    (_, true) => self
                        .out
                        .pure(Opcode::Imul, &[Flag::I32, Flag::Sext], &operands),
                    (_, false) => self
                        .out
                        .pure(Opcode::Imul, &[Flag::I32, Flag::Zext], &operands),
                });
            }
            SToF | UToF
                if self
                    .field(a)
                    .is_some_and(|field| inst.op == SToF || !field.is_signed) =>
            {
                let field = self.field(a)?;
                let opcode = field.pick([
                    Opcode::U8ToF32,
                    Opcode::S8ToF32,
                    Opcode::U16ToF32,
                    Opcode::S16ToF32,
                ]);
                let source = self.picked(field);
                return Some(self.out.pure(opcode, &[], &[source]));
            }
            IAdd => (Opcode::Iadd, &[Flag::S32]),
            ISub => (Opcode::Isub, &[Flag::S32]),
            IMul => (Opcode::Imul, &[Flag::I32]),
            IAbs => (Opcode::Iabs, &[Flag::S32]),
            SToF => (Opcode::S32ToF32, &[]),
            UToF => (Opcode::U32ToF32, &[]),
            CountOnes => (Opcode::Popcount, &[Flag::I32]),
            LeadingZeros => (Opcode::Clz, &[Flag::U32]),
            ReverseBits => (Opcode::Bitrev, &[Flag::I32]),
            _ => return None,
        };
        let operands: Vec<Operand> = inst.args().iter().map(|&arg| self.word(arg)).collect();
        Some(self.out.pure(opcode, flags, &operands))
    }
}

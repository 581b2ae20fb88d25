//! The rewrites that GLSL allows a GPU, and that the shared optimiser forgoes because they change
//! bits: `x * 0` is 0, a division is a product with a reciprocal, and sums may be regrouped.
//!
//! No rule touches what is `precise`, though a function that no GPU has is approximated even there.

mod functions;
mod remainders;
mod sums;

use shadelane_ir::{Inst, Module, Op, Precision, Value};
use shadelane_opt::{Emitter, Lowering, Options, Passes, remove_dead_code, rewrite};

/// A chain of matrices takes one round for each.
const MAX_ROUNDS: usize = 4;

/// Relaxes an optimised module.
///
/// Afterwards its only float functions are `Sqrt`, `InverseSqrt`, `Exp2`, `Log2`, `Sin`, `Cos` and
/// `Fract`, and its only float division is the reciprocal `FDiv(1, x)`.
pub fn relax(module: &mut Module, options: &Options, passes: &mut Passes) {
    passes.run("inexact algebra", module, |module| {
        remainders::protect(&mut module.functions[module.entry]);
        for round in 1.. {
            rewrite(module, &options.rolled(), &mut Rules);
            let entry = &mut module.functions[module.entry];
            remove_dead_code(entry);
            if round > MAX_ROUNDS || !sums::regroup(entry) {
                break;
            }
        }
    });
}

/// The rules that pay however often the operands are used.
struct Rules;

impl Lowering for Rules {
    fn inst(&mut self, emitter: &mut Emitter<'_>, inst: &Inst) -> Option<Value> {
        Floats { emitter, inst }.rewrite(inst.op, inst.args())
    }
}

/// Emits what replaces one instruction, with the rules applied to that too.
struct Floats<'a, 'e> {
    emitter: &'a mut Emitter<'e>,
    inst: &'a Inst,
}

impl Floats<'_, '_> {
    fn op(&mut self, op: Op, args: &[Value]) -> Value {
        let rewritten = self.rewrite(op, args);
        self.emitter.set_origin(self.inst.span, self.inst.precision);
        rewritten.unwrap_or_else(|| self.emitter.op(op, args))
    }

    fn with(&mut self, op: Op, a: Value, b: f32) -> Value {
        let b = self.emitter.float(b);
        self.op(op, &[a, b])
    }

    fn reciprocal(&mut self, x: Value) -> Value {
        let one = self.emitter.float(1.0);
        self.op(Op::FDiv, &[one, x])
    }

    fn known(&self, value: Value) -> Option<f32> {
        self.emitter.known(value).map(f32::from_bits)
    }

    /// The operands of `value`, if `op` defines it and may be rearranged.
    fn loose(&self, value: Value, op: Op) -> Option<[Value; 4]> {
        let is_loose = self.emitter.definition(value).precision != Precision::Precise;
        self.emitter.operands_of(value, op).filter(|_| is_loose)
    }

    fn rewrite(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        if args.iter().all(|&arg| self.known(arg).is_some()) {
            return None;
        }
        let is_loose = self.inst.precision != Precision::Precise;
        self.function(op, args)
            .or_else(|| is_loose.then(|| self.identity(op, args))?)
    }

    fn identity(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        let [mut a, mut b, c] = [0, 1, 2].map(|index| args[index.min(args.len() - 1)]);
        if op.commutes() && self.known(a).is_some() {
            (a, b) = (b, a);
        }
        Some(match (op, self.known(b)) {
            (Op::FAdd | Op::FSub, Some(0.0)) => a,
            (Op::FSub, _) if self.known(a) == Some(0.0) => self.op(Op::FNeg, &[b]),
            (Op::FMul, Some(0.0)) => self.emitter.float(0.0),
            (Op::Fma, Some(0.0)) => c,
            (Op::Fma, _) if self.known(c) == Some(0.0) => self.op(Op::FMul, &[a, b]),
            (Op::Fma, _) if self.mixed_from(a, b, c).is_some() => {
                let (weight, from, to) = self.mixed_from(a, b, c)?;
                let distance = self.op(Op::FSub, &[to, from]);
                self.op(Op::Fma, &[weight, distance, from])
            }
            (Op::Fma, Some(factor)) if self.known(a).is_some() => {
                self.with(Op::FAdd, c, self.known(a)? * factor)
            }
            (Op::FMul | Op::Fma, Some(factor)) => {
                let [x, first, ..] = self.loose(a, Op::FMul)?;
                let both = Some(self.known(first)? * factor).filter(|both| both.is_normal())?;
                let both = self.emitter.float(both);
                self.op(op, &[x, both, c][..op.arity()])
            }
            (Op::FDiv, _) => match self.loose(b, Op::Sqrt) {
                Some([x, ..]) => self.op(Op::InverseSqrt, &[x]),
                None => self.loose(b, Op::FDiv)?[1],
            },
            _ => return None,
        })
    }

    /// Takes `t * to + (from - t * from)` apart into `t`, `from` and `to`.
    fn mixed_from(&self, a: Value, b: Value, share: Value) -> Option<(Value, Value, Value)> {
        let [x, y, from, _] = self.loose(share, Op::Fma)?;
        let are_opposite = |x: Value, y: Value| {
            let negates = |x, y| {
                self.emitter
                    .operands_of(x, Op::FNeg)
                    .is_some_and(|n| n[0] == y)
            };
            let constants = self.known(x).zip(self.known(y));
            negates(x, y) || negates(y, x) || constants.is_some_and(|(x, y)| x == -y)
        };
        let takes_away = |t: Value| {
            let orders = [(x, y), (y, x)];
            orders
                .into_iter()
                .any(|(x, y)| are_opposite(x, t) && y == from || x == t && are_opposite(y, from))
        };
        let found = [(a, b), (b, a)].into_iter().find(|&(t, _)| takes_away(t));
        found.map(|(t, to)| (t, from, to))
    }
}

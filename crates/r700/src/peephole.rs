//! Rewrites of the chip's ops that keep every bit, NaN payloads aside.
//!
//! They run inside the shared rewriter, which numbers values and folds the IR's own ops. What
//! concerns encodings, such as folding a comparison into its select, is left to selection.

use shadelane_ir::{Inst, Op, TRUE, Type, Value};
use shadelane_opt::{Emitter, Lowering};

use crate::isa::{AluOp, ONE, SIGN};
use crate::native::{ADD, MUL, Native};

pub(crate) struct Peepholes;

impl Lowering for Peepholes {
    fn inst(&mut self, emitter: &mut Emitter<'_>, inst: &Inst) -> Option<Value> {
        match Native::of(inst) {
            Some(op) => Some(native(emitter, op, inst.args())),
            None => of_constant_choice(emitter, inst).or_else(|| integer(emitter, inst)),
        }
    }
}

/// Emits a native op, or something simpler with the same value.
pub(crate) fn native(e: &mut Emitter, op: Native, args: &[Value]) -> Value {
    let ty = op.op().result_type().unwrap_or(Type::Word);
    let mut inst = Inst::new(op.op(), ty, op.imm(), args);
    let [a, b, ..] = inst.operands;
    if op.commutes() && (e.known(a).is_some(), a) > (e.known(b).is_some(), b) {
        inst.operands.swap(0, 1);
    }
    if let Some(bits) = evaluate(&inst, |arg| e.known(arg)) {
        return e.constant(ty, bits);
    }
    let simpler = of_constant_choice(e, &inst).or_else(|| float(e, op, inst.operands));
    simpler.unwrap_or_else(|| e.op_with(inst.op, inst.imm, inst.args()))
}

fn evaluate(inst: &Inst, known: impl Fn(Value) -> Option<u32>) -> Option<u32> {
    let mut args = [0; 4];
    for (bits, &arg) in args.iter_mut().zip(inst.args()) {
        *bits = known(arg)?;
    }
    result_of(inst, args)
}

/// The result of a native op or of one of the IR's, from the bits of its operands.
pub(crate) fn result_of(inst: &Inst, args: [u32; 4]) -> Option<u32> {
    match Native::of(inst) {
        Some(native) => native.evaluate(args),
        None => inst.op.evaluate(args),
    }
}

/// The condition and the two constants that a value chooses between.
fn constant_choice(e: &Emitter, value: Value) -> Option<(Value, [u32; 2])> {
    let [condition, yes, no, _] = e.operands_of(value, Op::Select)?;
    Some((condition, [e.known(yes)?, e.known(no)?]))
}

/// An op of constants and one choice between constants is itself such a choice. Bytecode holds
/// its booleans that way.
fn of_constant_choice(e: &mut Emitter, inst: &Inst) -> Option<Value> {
    let mut unknown = inst.args().iter().filter(|&&arg| e.known(arg).is_none());
    let (&chosen, None) = (unknown.next()?, unknown.next()) else {
        return None;
    };
    let (condition, choices) = constant_choice(e, chosen).filter(|_| inst.op.is_pure())?;
    let [yes, no] = choices.map(|bits| evaluate(inst, |arg| e.known(arg).or(Some(bits))));
    let [yes, no] = [yes?, no?].map(|bits| e.constant(inst.ty, bits));
    Some(e.op(Op::Select, &[condition, yes, no]))
}

/// The boolean that a word of all ones or 0 stands for.
fn mask(e: &mut Emitter, value: Value) -> Option<Value> {
    match constant_choice(e, value)? {
        (condition, [TRUE, 0]) => Some(condition),
        (condition, [0, TRUE]) => Some(e.op(Op::BNot, &[condition])),
        _ => None,
    }
}

fn integer(e: &mut Emitter, inst: &Inst) -> Option<Value> {
    let [a, b, c, _] = inst.operands;
    let logical = match inst.op {
        Op::And => Op::BAnd,
        Op::Or => Op::BOr,
        Op::Xor => Op::BXor,
        Op::Select if inst.ty == Type::Word => return select_of_masks(e, a, [b, c]),
        Op::IMul | Op::IAdd => return constants_outwards(e, inst.op, a, b),
        _ => return None,
    };
    let (ones, zero) = (e.word(TRUE), e.word(0));
    let choice = match (mask(e, a), mask(e, b), inst.op) {
        (Some(a), Some(b), _) => [e.op(logical, &[a, b]), ones, zero],
        (Some(condition), None, Op::And) => [condition, b, zero],
        (None, Some(condition), Op::And) => [condition, a, zero],
        _ => return None,
    };
    Some(e.op(Op::Select, &choice))
}

/// A choice between two masks, of which one is constant, is boolean logic.
fn select_of_masks(e: &mut Emitter, condition: Value, choices: [Value; 2]) -> Option<Value> {
    let constants = choices.map(|choice| e.known(choice));
    if constants[0].is_some() == constants[1].is_some() {
        return None;
    }
    let [yes, no] = choices.map(|choice| match e.known(choice) {
        Some(bits @ (0 | TRUE)) => Some(e.constant(Type::Bool, bits)),
        _ => mask(e, choice),
    });
    let chosen = e.op(Op::Select, &[condition, yes?, no?]);
    let (ones, zero) = (e.word(TRUE), e.word(0));
    Some(e.op(Op::Select, &[chosen, ones, zero]))
}

/// Moves an added constant past a multiply and the sums after it. The neighbours of a lattice
/// point then share its multiplies, which only slot t can do.
fn constants_outwards(e: &mut Emitter, op: Op, a: Value, b: Value) -> Option<Value> {
    let offset = |e: &Emitter, value| {
        let [base, constant, ..] = e.operands_of(value, Op::IAdd)?;
        Some((base, e.known(constant)?))
    };
    if op == Op::IMul {
        let mut orders = [(a, b), (b, a)].into_iter();
        let ((base, added), factor) = orders.find_map(|(a, b)| offset(e, a).zip(e.known(b)))?;
        let product = e.op_constant(Op::IMul, base, factor);
        return Some(e.op_constant(Op::IAdd, product, added.wrapping_mul(factor)));
    }
    let is_derived =
        |&(base, _): &(Value, u32)| matches!(e.definition(base).op, Op::IMul | Op::IAdd);
    let [(x, i), (y, j)] = [a, b].map(|v| offset(e, v).filter(is_derived).unwrap_or((v, 0)));
    if (x, y) == (a, b) || e.known(a).is_some() || e.known(b).is_some() {
        return None;
    }
    let sum = e.op(Op::IAdd, &[x, y]);
    Some(e.op_constant(Op::IAdd, sum, i.wrapping_add(j)))
}

/// Whether a value is a float that the chip has computed, and so is no denormal.
fn is_flushed(e: &Emitter, value: Value) -> bool {
    let inst = e.definition(value);
    match inst.op {
        Op::SToF | Op::UToF => true,
        Op::FNeg | Op::FAbs => is_flushed(e, inst.operands[0]),
        _ => Native::of(inst).is_some_and(Native::is_arithmetic),
    }
}

/// The operands of `value`, if `op` defines it.
pub(crate) fn native_operands(e: &Emitter, value: Value, op: Native) -> Option<[Value; 4]> {
    let inst = e.definition(value);
    (Native::of(inst) == Some(op)).then_some(inst.operands)
}

fn float(e: &mut Emitter, op: Native, [a, b, ..]: [Value; 4]) -> Option<Value> {
    const LEGACY_MUL: Native = Native::Alu(AluOp::Mul);
    let negation = |e: &Emitter, value| e.operands_of(value, Op::FNeg).map(|operands| operands[0]);
    match (op, e.known(b)) {
        (MUL, Some(ONE)) | (ADD, Some(SIGN)) if is_flushed(e, a) => Some(a),
        (MUL, Some(bits)) if bits == ONE | SIGN && is_flushed(e, a) => Some(e.op(Op::FNeg, &[a])),
        (MUL | LEGACY_MUL, known) => {
            let a = negation(e, a)?;
            let b = negation(e, b).or_else(|| known.map(|bits| e.word(bits ^ SIGN)))?;
            Some(native(e, op, &[a, b]))
        }
        // The add flushes too. A legacy multiply turns -0 to 0, which only adding -0 would show.
        (ADD, known) => [(a, b), (b, a)].into_iter().find_map(|(term, other)| {
            let hides_zero_sign = known.is_some_and(|bits| bits != SIGN);
            let legacy = native_operands(e, term, LEGACY_MUL).filter(|_| hides_zero_sign);
            let [factor, unit, ..] = native_operands(e, term, MUL).or(legacy)?;
            (e.known(unit) == Some(ONE)).then(|| native(e, ADD, &[factor, other]))
        }),
        (Native::Saturate, _) => native_operands(e, a, Native::Saturate).map(|_| a),
        _ => None,
    }
}

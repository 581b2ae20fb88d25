//! Gives each `min` and `max` the cheapest form that keeps every bit of the program's results.
//!
//! x86's instruction gives its second operand for a NaN, and for two zeros of either sign. Mending
//! both takes four more. But the sign of a zero seldom matters, or else one operand is never -0.
//!
//! In `t += min(box, sphere)`, where `t` starts at 0 and is only compared, added to and multiplied
//! into colours, no result depends on it. In `1.0 / min(a, b)` one does, and the `min` stays.

use shadelane_ir::{Function, Inst, Node, Op, Table, Value};

use crate::Inflows;
use crate::float_classes::Classes;

/// Rewrites `FMin` and `FMax` as `FMinNsz` and `FMaxNsz`, or as `PseudoMin` and `PseudoMax`.
pub fn relax_extrema(function: &mut Function) {
    let mut extrema = Vec::new();
    function.walk_insts(|value, inst| {
        extrema.extend(matches!(inst.op, Op::FMin | Op::FMax).then_some(value));
    });
    if extrema.is_empty() {
        return;
    }
    let inflows = Inflows::new(function);
    let classes = Classes::of_each(function, &inflows);
    let sign_matters = demanded_signs(function, &inflows, &classes);
    for value in extrema {
        let inst = function.insts[value];
        let [a, b, ..] = inst.operands;
        let may_tie = ![a, b].iter().any(|&x| is_nonzero_constant(function, x));
        let ties_well = |&[first, second]: &[Value; 2]| {
            let must_not_be_negative_zero = if inst.op == Op::FMin { first } else { second };
            !(may_tie && sign_matters[value] && classes[must_not_be_negative_zero].negative_zero)
        };
        // A constant or the older operand is likelier to be in memory, as only the second may be.
        let orders = match function.constant(b).is_some() || b < a {
            true => [[a, b], [b, a]],
            false => [[b, a], [a, b]],
        };
        let orders = orders.into_iter().filter(ties_well);
        let Some(order) = orders.min_by_key(|order| classes[order[1]].nan) else {
            continue;
        };
        let relaxed = &mut function.insts[value];
        relaxed.operands[..2].copy_from_slice(&order);
        relaxed.op = match (inst.op, classes[order[1]].nan) {
            (Op::FMin, true) => Op::FMinNsz,
            (Op::FMin, false) => Op::PseudoMin,
            (_, true) => Op::FMaxNsz,
            (_, false) => Op::PseudoMax,
        };
    }
}

fn is_nonzero_constant(function: &Function, value: Value) -> bool {
    function.constant(value).is_some_and(|bits| bits << 1 != 0)
}

/// What an instruction does with the sign of an operand that is zero.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Ignored,
    /// It can decide the sign of a result that is zero, and nothing more.
    Passed,
    Observed,
}

/// Marks the values for which some result of the program could tell -0 from +0.
fn demanded_signs(
    function: &Function,
    inflows: &Inflows,
    classes: &Table<Value, Classes>,
) -> Table<Value, bool> {
    let operands_with = |wanted: Sign, inst: &Inst| {
        let [a, b, c] = signs(function, inst, classes);
        let signs = inst.operands.into_iter().zip([a, b, c, Sign::Observed]);
        let signs = signs.take(inst.op.arity());
        signs.filter_map(move |(operand, sign)| (sign == wanted).then_some(operand))
    };
    let mut pending = function.body.exit.args().to_vec();
    function.body.walk(&mut |node| match node {
        Node::Inst(value) => pending.extend(operands_with(Sign::Observed, &function.insts[*value])),
        Node::Call(call) => pending.extend(&call.args),
        _ => {}
    });
    let mut is_demanded = Table::filled(false, function.insts.len());
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_demanded[value], true) {
            pending.extend(operands_with(Sign::Passed, &function.insts[value]));
            pending.extend(inflows.of(value));
        }
    }
    is_demanded
}

/// Where one operand hides the sign of another, its own is passed, so that its classes stay true.
fn signs(function: &Function, inst: &Inst, classes: &Table<Value, Classes>) -> [Sign; 3] {
    use Op::*;
    use Sign::{Ignored, Observed, Passed};
    let [a, b, c, _] = inst.operands;
    let hides = |value: Value| !classes[value].negative_zero;
    let constant = function.constant(b).map(f32::from_bits);
    match inst.op {
        FEq | FNe | FLt | FLe | FToS | FToU | FToSInRange => [Ignored; 3],
        FAbs | Fract | Cos | Acos | Exp | Exp2 | Log | Log2 => [Ignored; 3],
        FMul | Fma if a == b => [Ignored; 3],
        FSub if is_nonzero_constant(function, b) => [Ignored; 3],
        FMax if constant.is_some_and(|floor| floor.is_sign_positive() && !floor.is_nan()) => {
            [Ignored; 3]
        }
        FAdd if hides(b) => [Ignored, Passed, Ignored],
        FAdd | FSub if hides(a) => [Passed, Ignored, Ignored],
        Fma if hides(c) => [Ignored, Ignored, Passed],
        FDiv => [Passed, Observed, Ignored],
        Pow if constant.is_some_and(|power| power > 0.0) => [Passed; 3],
        Pow => [Observed, Ignored, Ignored],
        Select | FAdd | FSub | FMul | Fma | FNeg | FMin | FMax | Sqrt => [Passed; 3],
        Floor | Ceil | Trunc | RoundEven | Sin | Tan | Asin | Atan | Tanh | Ddx | Ddy => {
            [Passed; 3]
        }
        _ => [Observed; 3],
    }
}

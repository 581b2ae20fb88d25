//! The ways in which each unit can do an action.
//!
//! Few instructions exist on both units, but many have a twin on the other: an `AND` is a `MUX`,
//! a `MUX` is a `CSEL`, a product by two is a sum. The scheduler takes whichever fills a tuple.

use smallvec::SmallVec;

use super::fau::{Fau, Pairing};
use super::mir::{Action, Arg};
use crate::isa::{Flag, Form, Mark, Marks, Opcode, Operation, Source, Unit};

const ZERO: Arg = Arg::Constant(0);
const TESTS: [Flag; 6] = [Flag::Eq, Flag::Ne, Flag::Gt, Flag::Lt, Flag::Ge, Flag::Le];

/// An action that one unit can encode.
#[derive(Clone, Debug)]
pub struct Choice {
    pub action: Action,
    pub form: &'static Form,
    pub fau: Fau,
}

impl Choice {
    /// `None` if the unit lacks the action as it stands, or it needs too much of FAU or the ports.
    pub fn new(action: &Action, unit: Unit, pairing: Pairing) -> Option<Self> {
        let form = action.operation.form(unit)?;
        let mut fau = Fau::default();
        for (index, &arg) in action.args.iter().enumerate() {
            if !reads_own_zero(form, unit, index, arg) {
                let is_source = index < form.sources.len() && !matches!(arg, Arg::Word(_));
                let may_read = |source| {
                    action
                        .operation
                        .may_read(form, unit == Unit::Fma, index, source)
                };
                fau = fau
                    .with(arg, pairing)
                    .filter(|_| !is_source || may_read(Source::FauLow))?;
            }
        }
        let mut words: SmallVec<[_; 4]> = action.words().collect();
        words.sort_unstable();
        words.dedup();
        (words.len() <= 3).then(|| Self {
            action: action.clone(),
            form,
            fau,
        })
    }

    /// The first way in which `unit` can do `action`.
    pub fn find(action: &Action, unit: Unit, pairing: Pairing) -> Option<Self> {
        spellings(action).find_map(|action| Self::new(&action, unit, pairing))
    }
}

/// Whether a source is the zero that the FMA unit has without FAU.
pub fn reads_own_zero(form: &Form, unit: Unit, index: usize, arg: Arg) -> bool {
    arg == ZERO && unit == Unit::Fma && form.allows(index, Source::Stage)
}

/// Whether some unit has the action's modifiers, wherever its operands come from.
pub fn has_encoding(action: &Action) -> bool {
    // Two absolute values are encoded by the order of the sources, which may turn out equal.
    let are_both_absolute = action.operation.marks[..2].iter().all(|m| m.has(Mark::Abs));
    let encodes = |action: Action| {
        let mut forms = Unit::BOTH
            .iter()
            .filter_map(|&unit| action.operation.form(unit));
        forms.any(|form| form.descending.is_none() || !are_both_absolute)
    };
    spellings(action).any(encodes)
}

fn spellings(action: &Action) -> impl Iterator<Item = Action> {
    let twins = std::iter::once_with(|| twin(action)).flatten();
    let both_orders = |action: Action| {
        let other = swapped(&action);
        [Some(action), other].into_iter().flatten()
    };
    std::iter::once(action.clone())
        .chain(twins)
        .flat_map(both_orders)
        .map(with_product_sign)
}

/// A product has one sign bit, which is written on its second factor.
fn with_product_sign(mut action: Action) -> Action {
    let Operation { opcode, marks, .. } = &mut action.operation;
    if matches!(opcode, Opcode::Fma | Opcode::FmaRscale) && marks[0].has(Mark::Neg) {
        marks[0] = marks[0].without(Mark::Neg);
        marks[1] = marks[1].toggled(Mark::Neg);
    }
    action
}

/// The same action with its first two operands the other way round.
pub fn swapped(action: &Action) -> Option<Action> {
    use Opcode::*;
    let mut operation = action.operation;
    match operation.opcode {
        Fadd | Fma | FmaRscale | Fmin | Fmax => {}
        Fcmp | Discard => {
            if let Some(at) = TESTS
                .iter()
                .position(|&test| operation.has(test))
                .filter(|&at| at >= 2)
            {
                operation.flags = operation.flags.without(TESTS[at]).with(TESTS[at ^ 1]);
            }
        }
        _ => return None,
    }
    operation.marks.swap(0, 1);
    let mut action = Action {
        operation,
        ..action.clone()
    };
    action.args.swap(0, 1);
    Some(action)
}

/// The same result from another instruction.
fn twin(action: &Action) -> Option<Action> {
    use Opcode::*;
    let operation = &action.operation;
    let make = |opcode, flags: &[Flag], args: &[Arg]| {
        Some(Action::new(
            Operation::new(opcode, flags),
            args,
            action.dest,
        ))
    };
    if operation.opcode == Fma && operation.has(Flag::F32) {
        return scaling_as_sum(action);
    }
    if operation.marks.iter().any(|marks| !marks.is_empty()) {
        return None;
    }
    let is = |flags: &[Flag]| operation.flags == crate::isa::Flags::of(flags);
    let bitwise = [Flag::I32, Flag::Bit];
    match (operation.opcode, &action.args[..]) {
        (Iadd, &[a, b]) => make(Iaddc, &[Flag::I32], &[a, b, ZERO]),
        (LshiftAnd, &[a, b, ZERO]) if is(&[Flag::I32]) => make(Mux, &bitwise, &[a, ZERO, b]),
        (LshiftOr, &[a, b, ZERO]) if is(&[Flag::I32]) => make(Mux, &bitwise, &[a, b, a]),
        (LshiftOr, &[a, ZERO, Arg::Constant(1)]) if is(&[Flag::I32]) => {
            make(Iadd, &[Flag::S32], &[a, a])
        }
        (Mux, &[a, b, c]) if is(&[Flag::I32]) => {
            make(Csel, &[Flag::I32, Flag::Eq], &[c, ZERO, a, b])
        }
        (Mux, &[a, b, c]) if is(&[Flag::I32, Flag::Neg]) => {
            make(Csel, &[Flag::S32, Flag::Gt], &[ZERO, c, a, b])
        }
        (Icmp, &[a, b]) => {
            let truth = Arg::Constant(if operation.has(Flag::M1) { u32::MAX } else { 1 });
            let ty = operation.flags.find(&[Flag::I32, Flag::S32, Flag::U32])?;
            match operation.flags.find(&TESTS)? {
                Flag::Ne => make(Csel, &[ty, Flag::Eq], &[a, b, ZERO, truth]),
                test => make(Csel, &[ty, test], &[a, b, truth, ZERO]),
            }
        }
        (Fmin | Fmax, &[a, b]) if action.ignores_nan && is(&[Flag::F32]) => {
            // A NaN gives the second, so a bound still catches it, as people expect.
            let (a, b) = if matches!(a, Arg::Word(_)) {
                (a, b)
            } else {
                (b, a)
            };
            let (high, low) = if operation.opcode == Fmax {
                (a, b)
            } else {
                (b, a)
            };
            make(Csel, &[Flag::F32, Flag::Gt], &[high, low, a, b])
        }
        _ => None,
    }
}

/// A product with a power of two, as the ADD unit can do it.
fn scaling_as_sum(action: &Action) -> Option<Action> {
    let mut operation = action.operation;
    let [x, Arg::Constant(bits), ZERO] = action.args[..] else {
        return None;
    };
    let minus = Marks::of(&[Mark::Neg]);
    let [mut marks, factor_marks, addend_marks, _] = operation.marks;
    let is_power = bits << 9 == 0 && f32::from_bits(bits).is_normal();
    if !is_power || addend_marks != minus || !factor_marks.without(Mark::Neg).is_empty() {
        return None;
    }
    if (bits >> 31 != 0) != factor_marks.has(Mark::Neg) {
        marks = marks.toggled(Mark::Neg);
    }
    let exponent = (bits >> 23 & 255).wrapping_sub(127);
    let (opcode, second, args) = match exponent {
        1 => (Opcode::Fadd, marks, &[x, x][..]),
        _ => (
            Opcode::FaddRscale,
            minus,
            &[x, ZERO, Arg::Constant(exponent)][..],
        ),
    };
    operation.opcode = opcode;
    operation.marks = [marks, second, Marks::default(), Marks::default()];
    Some(Action::new(operation, args, action.dest))
}

//! Which coordinates of a picture each value follows, since that decides how often it is computed.
//!
//! In `sin(p.x) * cos(p.y)` the sine is computed once a column, the cosine once a row, and only
//! the product once a pixel.

use std::ops::BitOr;

use rustc_hash::FxHashMap;
use shadelane_ir::{Function, Input, Inst, Loop, Module, Node, Op, Table, Value};

use crate::{Uniformity, op_cost};

/// What a value changes with, a bit each.
#[derive(Clone, Copy, PartialEq)]
pub struct Axes(u8);

impl BitOr for Axes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Axes {
    pub(crate) const NEITHER: Self = Self(0);
    const X: Self = Self(1);
    const Y: Self = Self(2);
    /// Both coordinates, or anything else that differs between invocations.
    pub(crate) const BOTH: Self = Self(3);
    /// Something uniform that cannot be known before the step, such as a loop's counter.
    const FLOW: Self = Self(4);

    /// Those of an input that is a coordinate.
    pub(crate) fn of_input(input: Input) -> Option<Self> {
        match input {
            Input::GlobalId(0) => Some(Self::X),
            Input::GlobalId(1) => Some(Self::Y),
            _ => None,
        }
    }

    /// Those of an instruction that follows from its operands alone.
    #[inline]
    pub(crate) fn of_operands(inst: &Inst, of: impl Fn(Value) -> Self) -> Self {
        inst.args()
            .iter()
            .fold(Self::NEITHER, |all, &arg| all | of(arg))
    }

    pub fn of_each(kernel: &Module, uniformity: &Uniformity) -> Table<Value, Self> {
        let function = kernel.entry();
        let unknown = |(value, inst): (Value, &Inst)| match inst.op {
            Op::Const => Self::NEITHER,
            _ if uniformity.is_uniform(value) => Self::FLOW,
            _ => Self::BOTH,
        };
        let mut all: Table<Value, Self> = function.insts.entries().map(unknown).collect();
        for (&param, &input) in function.params.iter().zip(&kernel.inputs) {
            all[param] = Self::of_input(input).unwrap_or(all[param]);
        }
        function.walk_insts(|value, inst| {
            let is_fixed = uniformity.is_uniform(value) && inst.is_movable(&kernel.memories);
            if inst.op.is_pure() || is_fixed {
                all[value] = Self::of_operands(inst, |arg| all[arg]);
            }
        });
        all
    }

    /// Whether it leaves the loop over the rows.
    pub fn is_per_column(self) -> bool {
        self == Self::X
    }

    /// Whether it is uniform in a step that is one row high.
    pub fn is_per_row(self) -> bool {
        self | Self::FLOW == Self::Y | Self::FLOW
    }
}

/// The cost of the work in one iteration that follows from the loop's counters and at most one
/// coordinate. The taps of a blur are such work, which can leave the pixel loop once unrolled.
///
/// `outer` answers for what is outside the loop, and for the first values of its parameters.
pub(crate) fn separable_cost(
    function: &Function,
    node: &Loop,
    outer: impl Fn(Value) -> Axes,
    is_movable: impl Fn(&Inst) -> bool,
) -> u32 {
    let mut params: Vec<Axes> = node.params.iter().map(|&param| outer(param)).collect();
    loop {
        let mut axes: FxHashMap<Value, Axes> =
            node.params.iter().copied().zip(params.clone()).collect();
        let mut separable = 0;
        node.body.walk(&mut |node| match *node {
            Node::Inst(value) if is_movable(&function.insts[value]) => {
                let inst = &function.insts[value];
                let of = |arg| axes.get(&arg).copied().unwrap_or_else(|| outer(arg));
                let all = Axes::of_operands(inst, of);
                // What is uniform is already shared by the vectors of a step.
                separable += match all {
                    Axes::BOTH => 0,
                    Axes::NEITHER => op_cost(inst.op),
                    _ => 4 * op_cost(inst.op),
                };
                axes.insert(value, all);
            }
            _ => axes.extend(node.results().iter().map(|&result| (result, Axes::BOTH))),
        });
        let before = params.clone();
        for (param, next) in params.iter_mut().zip(node.body.exit.args()) {
            *param = *param | axes.get(next).copied().unwrap_or_else(|| outer(*next));
        }
        if params == before {
            return separable / 4;
        }
    }
}

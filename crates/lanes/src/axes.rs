//! Which coordinates of a picture each value follows, since that decides how often it is computed.

use shadelane_ir::{Input, Inst, Module, Op, Table, Value};
use shadelane_opt::Uniformity;

/// What a value changes with, a bit each.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Axes(u8);

const X: u8 = 1;
const Y: u8 = 2;
/// Something uniform that cannot be known before the step, such as a loop's counter.
const FLOW: u8 = 4;

impl Axes {
    pub(crate) fn of_each(kernel: &Module, uniformity: &Uniformity) -> Table<Value, Self> {
        let function = kernel.entry();
        let unknown = |(value, inst): (Value, &Inst)| match inst.op {
            Op::Const => Axes(0),
            _ if uniformity.is_uniform(value) => Axes(FLOW),
            _ => Axes(X | Y),
        };
        let mut all: Table<Value, Self> = function.insts.entries().map(unknown).collect();
        for (&param, input) in function.params.iter().zip(&kernel.inputs) {
            if let Input::GlobalId(axis @ 0..2) = *input {
                all[param] = Axes(1 << axis);
            }
        }
        function.walk_insts(|value, inst| {
            let is_fixed = uniformity.is_uniform(value) && inst.is_movable(&kernel.memories);
            if inst.op.is_pure() || is_fixed {
                all[value] = Axes(inst.args().iter().fold(0, |bits, &arg| bits | all[arg].0));
            }
        });
        all
    }

    /// Whether it leaves the loop over the rows.
    pub(crate) fn is_per_column(self) -> bool {
        self.0 == X
    }

    /// Whether it is uniform in a step that is one row high.
    pub(crate) fn is_per_row(self) -> bool {
        self.0 & !FLOW == Y
    }
}

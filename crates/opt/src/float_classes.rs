//! Which special floats each value can be: a NaN, anything negative, or the negative zero.

use shadelane_ir::{Function, Inst, Op, Table, Value};

use crate::Inflows;

/// Loops carry facts one step further in each sweep. After this many, the analysis gives up on them.
const MAX_SWEEPS: u32 = 4;
/// A sum with a constant this large is 0 or far from underflow, so it never rounds to -0.
const SUBSTANTIAL: f32 = 1e-15;

/// What a value, read as a float, may be.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Classes {
    pub nan: bool,
    /// Below zero, or the negative zero.
    pub negative: bool,
    pub negative_zero: bool,
}

const ANYTHING: Classes = Classes {
    nan: true,
    negative: true,
    negative_zero: true,
};

impl Classes {
    pub(crate) fn of_each(function: &Function, inflows: &Inflows) -> Table<Value, Self> {
        let mut all = Table::filled(Self::default(), function.insts.len());
        for sweep in 0..=MAX_SWEEPS {
            let mut is_settled = true;
            for (value, inst) in function.insts.entries() {
                let classes = match inst.op {
                    Op::Param if sweep == MAX_SWEEPS => ANYTHING,
                    Op::Param => {
                        let sources = inflows.of(value).map(|source| all[source]);
                        sources.reduce(Self::or).unwrap_or(ANYTHING)
                    }
                    _ => Self::of(function, inst, &all),
                };
                is_settled &= std::mem::replace(&mut all[value], classes) == classes;
            }
            if is_settled {
                break;
            }
        }
        all
    }

    fn or(self, other: Self) -> Self {
        Self {
            nan: self.nan || other.nan,
            negative: self.negative || other.negative,
            negative_zero: self.negative_zero || other.negative_zero,
        }
    }

    fn new(nan: bool, negative: bool, negative_zero: bool) -> Self {
        Self {
            nan,
            negative,
            negative_zero: negative && negative_zero,
        }
    }

    fn of(function: &Function, inst: &Inst, all: &Table<Value, Self>) -> Self {
        use Op::*;
        let [a, b, c, _] = inst.operands.map(|operand| all[operand]);
        let is_substantial = |index: usize| {
            let constant = function.constant(inst.operands[index]);
            constant.is_some_and(|bits| f32::from_bits(bits).abs() >= SUBSTANTIAL)
        };
        let either = a.or(b);
        let negative_product = either.negative && inst.operands[0] != inst.operands[1];
        match inst.op {
            Const => {
                let float = f32::from_bits(inst.imm);
                Self::new(float.is_nan(), float.is_sign_negative(), float == 0.0)
            }
            Select => b.or(c),
            FAbs => Self::new(a.nan, false, false),
            FNeg => Self::new(a.nan, true, true),
            Floor => a,
            SToF => Self::new(false, true, false),
            UToF => Self::new(false, false, false),
            Fract | Exp | Exp2 => Self::new(true, false, false),
            Sqrt => Self::new(true, a.negative_zero, true),
            FAdd => Self::new(true, either.negative, a.negative_zero && b.negative_zero),
            FSub => Self::new(true, true, a.negative_zero && !is_substantial(1)),
            FMul => Self::new(true, negative_product, true),
            FDiv => Self::new(true, either.negative, true),
            Fma => Self::new(true, negative_product || c.negative, !is_substantial(2)),
            Pow => Self::new(true, a.negative, true),
            FMin => Self::new(a.nan && b.nan, either.negative, either.negative_zero),
            FMax => {
                let gives_way = |x: Self| x.negative || x.nan;
                let negative = either.negative && gives_way(a) && gives_way(b);
                Self::new(a.nan && b.nan, negative, either.negative_zero)
            }
            _ => ANYTHING,
        }
    }
}

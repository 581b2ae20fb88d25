//! What counts as a fault at each kind of site.

use std::fmt;

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{Builder, Op, Site, SiteKind, Value};

use super::editor::Shorthand;

/// These give NaN or an infinity only if they are given one, or are asked to.
const HARMLESS: &[&str] = &[
    "abs",
    "ceil",
    "floor",
    "intBitsToFloat",
    "max",
    "min",
    "saturate",
    "sign",
    "step",
    "uintBitsToFloat",
];

/// An error shows if it is more than this, and more than this share of the term that it hits.
const VISIBLE_SHARE: f32 = 1.0 / 16.0;

/// Past so many periods, a 16-bit float has at most 32 values in each.
const MOST_PERIODS: f32 = 64.0;

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// The result has a NaN, and no operand had one.
    MadeNan,
    /// The result has an infinity, and every operand was finite.
    MadeInfinity,
    /// `pow` of a negative number.
    NegativeBase,
    /// `pow` of 0, to a power of 0 or less.
    ZeroToNoPower,
    /// `normalize` of zero.
    ZeroVector,
    /// `atan(0, 0)`.
    NoAngle,
    /// `clamp` with its lower bound above its upper.
    ReversedBounds,
    /// `smoothstep` with equal edges, or in GLSL reversed ones.
    BadEdges,
    /// An integer `/` or `%` by zero.
    IntegerDivisionByZero,
    /// A shift by 32 or more, or by a negative count.
    ShiftOutOfRange,
    /// A float that its integer type cannot hold.
    ConversionOutOfRange,
    /// An index outside an array, vector, matrix or buffer.
    IndexOutOfRange,
    /// An `out` parameter or a stage's output, of which some part was never written.
    Unwritten,
    /// A read of a variable, or of a part of one, that nothing has set.
    Unset,
    /// A 16-bit sum that loses much of its smaller term.
    TermLost,
    /// A periodic function of a 16-bit number so large that its steps show.
    PhaseLost,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Problem::MadeNan => "made a NaN",
            Problem::MadeInfinity => "made an infinity",
            Problem::NegativeBase => "is undefined for a negative base",
            Problem::ZeroToNoPower => "is undefined for a base of 0 and an exponent of 0 or less",
            Problem::ZeroVector => "made a NaN from a zero vector",
            Problem::NoAngle => "is undefined when both operands are 0",
            Problem::ReversedBounds => "is undefined when the lower bound is above the upper",
            Problem::BadEdges => "is undefined unless the first edge is below the second",
            Problem::IntegerDivisionByZero => "divided an integer by zero",
            Problem::ShiftOutOfRange => "shifted by a count out of range",
            Problem::ConversionOutOfRange => "converted a float that is out of range",
            Problem::IndexOutOfRange => "has an index out of range",
            Problem::Unset => {
                "is read before it is set: it is 0 here, and may be anything on a GPU"
            }
            Problem::TermLost => {
                "loses precision: 16 bits cannot hold the smaller term beside the larger"
            }
            Problem::PhaseLost => {
                "loses precision: at this size, 16 bits have only a few values in each period"
            }
            Problem::Unwritten => "is an output that was never written, in whole or in part",
        })
    }
}

/// The problems that a site can have. Where several hold, the first is reported.
pub(super) fn problems(site: &Site) -> Vec<Problem> {
    let is_float = site.result.is_some_and(|ty| ty.kind == ScalarKind::Float);
    let undefined: &[Problem] = match site.kind {
        SiteKind::OutputBegins(_) => &[],
        SiteKind::OutputEnds(_) => &[Problem::Unwritten],
        SiteKind::Read { .. } => &[Problem::Unset],
        SiteKind::Rounded("+" | "-") if is_float => return vec![Problem::TermLost],
        SiteKind::Rounded("sin" | "cos" | "tan" | "fract" | "mod") => {
            return vec![Problem::PhaseLost];
        }
        SiteKind::Rounded(_) => return Vec::new(),
        SiteKind::Index => &[Problem::IndexOutOfRange],
        SiteKind::Conversion if is_float => return vec![Problem::MadeInfinity],
        SiteKind::Conversion => &[Problem::ConversionOutOfRange],
        SiteKind::Operation(name) => match name {
            "pow" => &[Problem::NegativeBase, Problem::ZeroToNoPower],
            "normalize" => &[Problem::ZeroVector],
            "atan" if site.operands.len() == 2 => &[Problem::NoAngle],
            "clamp" => return vec![Problem::ReversedBounds],
            "smoothstep" => &[Problem::BadEdges],
            "/" | "%" if !is_float => &[Problem::IntegerDivisionByZero],
            "<<" | ">>" => &[Problem::ShiftOutOfRange],
            _ if HARMLESS.contains(&name) => return Vec::new(),
            _ => &[],
        },
    };
    let made = [Problem::MadeNan, Problem::MadeInfinity];
    [undefined, if is_float { &made } else { &[] }].concat()
}

/// Writes the tests for one site.
pub(super) struct Tester<'a> {
    code: &'a mut Builder,
    site: &'a Site,
    operands: Vec<&'a [Value]>,
    result: &'a [Value],
    is_glsl: bool,
}

impl<'a> Tester<'a> {
    /// `values` are the scalars of the operands and the result. An output has one: its parts that
    /// are still unwritten.
    pub fn new(code: &'a mut Builder, site: &'a Site, values: &'a [Value], is_glsl: bool) -> Self {
        let mut result = values;
        let operands = site.operands.iter();
        let operands = operands.filter_map(|ty| result.split_off(..ty.scalars()));
        Self {
            code,
            site,
            operands: operands.collect(),
            result,
            is_glsl,
        }
    }

    pub fn has(&mut self, problem: Problem) -> Value {
        let (floats, result) = (self.float_operands(), self.result);
        let is_nan = |code: &mut Builder, a| code.op(Op::FNe, &[a, a]);
        match problem {
            Problem::MadeNan => {
                let (made, given) = (self.any(result, is_nan), self.any(&floats, is_nan));
                self.but_not(made, given)
            }
            Problem::MadeInfinity => {
                let (made, given) = (self.any(result, is_wild), self.any(&floats, is_wild));
                self.but_not(made, given)
            }
            Problem::NegativeBase => self.any(self.operands[0], |code, a| code.with(Op::FLt, a, 0)),
            Problem::ZeroToNoPower => self.any_pair([0, 1], |code, base, exponent| {
                let tests = [code.with(Op::FEq, base, 0), code.with(Op::FLe, exponent, 0)];
                code.op(Op::BAnd, &tests)
            }),
            Problem::ZeroVector => {
                let has_length = self.any(&floats, |code, a| code.with(Op::FNe, a, 0));
                self.code.op(Op::BNot, &[has_length])
            }
            Problem::NoAngle => self.any_pair([0, 1], |code, y, x| {
                let tests = [y, x].map(|a| code.with(Op::FEq, a, 0));
                code.op(Op::BAnd, &tests)
            }),
            Problem::ReversedBounds => self.any_holds(
                [2, 1],
                match self.site.operands[1].kind {
                    ScalarKind::Float => Op::FLt,
                    ScalarKind::Int => Op::SLt,
                    ScalarKind::Uint | ScalarKind::Bool => Op::ULt,
                },
            ),
            // Skia takes reversed edges, and many effects rely on that.
            Problem::BadEdges => {
                self.any_holds([1, 0], if self.is_glsl { Op::FLe } else { Op::FEq })
            }
            Problem::IntegerDivisionByZero => {
                self.any(self.operands[1], |code, a| code.with(Op::IEq, a, 0))
            }
            Problem::ShiftOutOfRange => self.any(self.operands[1], |code, count| {
                let excess = code.with(Op::UShr, count, u32::BITS.ilog2());
                code.with(Op::INe, excess, 0)
            }),
            Problem::ConversionOutOfRange => {
                let bounds = match self.site.result.map(|ty| ty.kind) {
                    Some(ScalarKind::Uint) => [-1.0, u32::MAX as f32],
                    _ => [(i32::MIN as f32).next_down(), i32::MAX as f32],
                };
                // An infinity was reported where it was made.
                self.any(&floats, |code, a| {
                    let [low, high] = bounds.map(|bound| code.float(bound));
                    let sides = [[a, low], [high, a]].map(|pair| code.op(Op::FLe, &pair));
                    let tests = [code.op(Op::BOr, &sides), is_finite(code, a)];
                    code.op(Op::BAnd, &tests)
                })
            }
            Problem::IndexOutOfRange => self.any_holds([1, 0], Op::ULe),
            Problem::TermLost => {
                let op = if self.site.kind == SiteKind::Rounded("+") {
                    Op::FAdd
                } else {
                    Op::FSub
                };
                self.any_pair([0, 1], |code, a, b| {
                    let exact = code.op(op, &[a, b]);
                    let rounded = code.op(Op::RoundHalf, &[exact]);
                    let error = code.op(Op::FSub, &[exact, rounded]);
                    let [error, a, b] = [error, a, b].map(|own| code.op(Op::FAbs, &[own]));
                    let smaller = code.op(Op::FMin, &[a, b]);
                    let share = code.with(Op::FMul, smaller, VISIBLE_SHARE.to_bits());
                    let least = code.with(Op::FMax, share, VISIBLE_SHARE.to_bits());
                    let tests = [code.op(Op::FLt, &[least, error]), is_finite(code, rounded)];
                    code.op(Op::BAnd, &tests)
                })
            }
            Problem::PhaseLost => {
                let usual = if self.site.kind == SiteKind::Rounded("fract") {
                    1.0
                } else {
                    std::f32::consts::TAU
                };
                let last = self.operands.len() - 1;
                self.any_pair([0, last], |code, x, divisor| {
                    let period = if last > 0 {
                        code.op(Op::FAbs, &[divisor])
                    } else {
                        code.float(usual)
                    };
                    let (size, limit) = (
                        code.op(Op::FAbs, &[x]),
                        code.with(Op::FMul, period, MOST_PERIODS.to_bits()),
                    );
                    let tests = [code.op(Op::FLt, &[limit, size]), is_finite(code, x)];
                    code.op(Op::BAnd, &tests)
                })
            }
            Problem::Unwritten | Problem::Unset => {
                self.any(result, |code, parts| code.with(Op::INe, parts, 0))
            }
        }
    }

    fn float_operands(&self) -> Vec<Value> {
        let typed = self.site.operands.iter().zip(&self.operands);
        let floats = typed.filter(|(ty, _)| ty.kind == ScalarKind::Float);
        floats.flat_map(|(_, values)| *values).copied().collect()
    }

    fn but_not(&mut self, a: Value, b: Value) -> Value {
        let not_b = self.code.op(Op::BNot, &[b]);
        self.code.op(Op::BAnd, &[a, not_b])
    }

    fn any<T: Copy>(&mut self, items: &[T], test: impl Fn(&mut Builder, T) -> Value) -> Value {
        items.iter().fold(self.code.bool(false), |any, &item| {
            let holds = test(self.code, item);
            self.code.op(Op::BOr, &[any, holds])
        })
    }

    /// Tests two operands component by component. Either may be a scalar.
    fn any_pair(
        &mut self,
        operands: [usize; 2],
        test: impl Fn(&mut Builder, Value, Value) -> Value,
    ) -> Value {
        let [a, b] = operands.map(|index| self.operands[index]);
        let pairs = a.iter().cycle().zip(b.iter().cycle());
        let pairs: Vec<_> = pairs.take(a.len().max(b.len())).collect();
        self.any(&pairs, |code, (&a, &b)| test(code, a, b))
    }

    fn any_holds(&mut self, operands: [usize; 2], comparison: Op) -> Value {
        self.any_pair(operands, |code, a, b| code.op(comparison, &[a, b]))
    }
}

fn is_finite(code: &mut Builder, value: Value) -> Value {
    let size = code.op(Op::FAbs, &[value]);
    code.with(Op::FLt, size, f32::INFINITY.to_bits())
}

fn is_wild(code: &mut Builder, value: Value) -> Value {
    let is_finite = is_finite(code, value);
    code.op(Op::BNot, &[is_finite])
}

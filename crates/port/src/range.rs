//! Interval arithmetic: the least and the most that the scalars of a value can be.

use shadelane_front::tree::BinaryOp;
use shadelane_front::types::Scalar;

/// Both ends are included, and either may be infinite. A bool is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

impl Range {
    pub const ANY: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);
    pub const NOT_NEGATIVE: Self = Self::new(0.0, f64::INFINITY);
    pub const UNIT: Self = Self::new(0.0, 1.0);

    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub const fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    pub fn of_constant(scalar: Scalar, words: &[u32]) -> Self {
        let value = |&word: &u32| match scalar {
            Scalar::Bool => f64::from(word != 0),
            Scalar::Int => word.cast_signed().into(),
            Scalar::Uint => word.into(),
            _ => f32::from_bits(word).into(),
        };
        Self::around(words.iter().map(value))
    }

    fn around(values: impl IntoIterator<Item = f64>) -> Self {
        let each = |value: f64| match value.is_nan() {
            true => Self::ANY,
            false => Self::point(value),
        };
        (values.into_iter().map(each).reduce(Self::join)).unwrap_or(Self::ANY)
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn join(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn min(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.min(other.high))
    }

    pub fn max(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.max(other.high))
    }

    pub fn negated(self) -> Self {
        Self::new(-self.high, -self.low)
    }

    /// Through a function that never falls.
    fn rising(self, function: impl Fn(f64) -> f64) -> Self {
        Self::around([function(self.low), function(self.high)])
    }

    /// Room for a device to round otherwise, or to approximate.
    fn loosened(self, share: f64) -> Self {
        let is_whole = |end: f64| end.is_infinite() || end.fract() == 0.0;
        let slack = |end: f64| {
            if is_whole(end) {
                0.0
            } else {
                end.abs() * share
            }
        };
        Self::new(self.low - slack(self.low), self.high + slack(self.high))
    }

    /// What is left once the value is stored as this kind of scalar.
    pub fn stored_as(self, scalar: Scalar) -> Self {
        let whole = self.rising(f64::trunc);
        let is_within = |least: f64, most: f64| {
            let fits = |end: f64| end.is_infinite() || (least..=most).contains(&end);
            fits(whole.low) && fits(whole.high)
        };
        match scalar {
            Scalar::Bool if self.low > 0.0 || self.high < 0.0 => Self::point(1.0),
            Scalar::Bool if self == Self::point(0.0) => self,
            Scalar::Bool => Self::UNIT,
            Scalar::Int if is_within(i32::MIN.into(), i32::MAX.into()) => whole,
            Scalar::Int => Self::ANY,
            Scalar::Uint if whole.low >= 0.0 && is_within(0.0, u32::MAX.into()) => whole,
            Scalar::Uint => Self::NOT_NEGATIVE,
            _ => self.rising(|end| (end as f32).into()),
        }
    }

    /// The result of an operator that works on each component.
    pub fn binary(self, op: BinaryOp, other: Self, scalar: Scalar) -> Self {
        const ROUNDING: f64 = 1e-7;
        let corners = |function: fn(f64, f64) -> f64| {
            let with = |a| [function(a, other.low), function(a, other.high)];
            Self::around([self.low, self.high].into_iter().flat_map(with))
        };
        let product = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
        let exact = match op {
            BinaryOp::Add => Self::around([self.low + other.low, self.high + other.high]),
            BinaryOp::Subtract => Self::around([self.low - other.high, self.high - other.low]),
            BinaryOp::Multiply => corners(product).loosened(ROUNDING),
            BinaryOp::Divide if other.low > 0.0 || other.high < 0.0 => {
                corners(|a, b| a / b).loosened(ROUNDING)
            }
            BinaryOp::Remainder if other.low > 0.0 => {
                let most = other.high - 1.0;
                Self::new(self.low.clamp(-most, 0.0), self.high.clamp(0.0, most))
            }
            BinaryOp::BitAnd if other.low >= 0.0 => Self::new(0.0, other.high),
            BinaryOp::ShiftLeft if other.low >= 0.0 && other.high < 32.0 => {
                corners(|a, b| a * b.exp2())
            }
            BinaryOp::ShiftRight if other.low >= 0.0 && other.high < 32.0 => {
                let bounded = match scalar {
                    Scalar::Uint => Self::new(0.0, u32::MAX.into()),
                    _ => Self::new(i32::MIN.into(), i32::MAX.into()),
                };
                let [low, high] = [self.low.max(bounded.low), self.high.min(bounded.high)];
                let shifted = |a: f64| [other.low, other.high].map(|b| (a / b.exp2()).floor());
                Self::around([low, high].into_iter().flat_map(shifted))
            }
            _ => Self::ANY,
        };
        exact.stored_as(scalar)
    }

    /// The result of a built-in function.
    pub fn builtin(name: &str, arguments: &[Self]) -> Self {
        const APPROXIMATION: f64 = 1e-3;
        match (name, arguments) {
            ("min", &[a, b]) => a.min(b),
            ("max", &[a, b]) => a.max(b),
            ("clamp", &[a, low, high]) => a.max(low).min(high),
            ("abs", &[a]) => a.max(a.negated()).max(Self::point(0.0)),
            ("floor", &[a]) => a.rising(f64::floor),
            ("ceil", &[a]) => a.rising(f64::ceil),
            ("trunc", &[a]) => a.rising(f64::trunc),
            ("round" | "roundEven", &[a]) => a.rising(f64::round_ties_even),
            ("sqrt", &[a]) => a.max(Self::point(0.0)).rising(f64::sqrt).loosened(1e-7),
            ("exp", &[a]) => a.rising(f64::exp).loosened(APPROXIMATION),
            ("exp2", &[a]) => a.rising(f64::exp2).loosened(APPROXIMATION),
            ("mod", &[_, by]) if by.low > 0.0 => Self::new(0.0, by.high),
            ("mix", &[a, b, t]) if t.join(Self::UNIT) == Self::UNIT => a.join(b),
            ("sin" | "cos" | "sign" | "tanh" | "normalize", _) => Self::new(-1.0, 1.0),
            ("fract" | "step" | "smoothstep", _) => Self::UNIT,
            ("length" | "distance", _) => Self::NOT_NEGATIVE,
            _ => Self::ANY,
        }
    }

    /// What is left of a scalar if a comparison with `other` holds. `None` if it cannot.
    pub fn given(self, op: BinaryOp, other: Self, is_integer: bool) -> Option<Self> {
        let gap = f64::from(is_integer);
        let (low, high) = match op {
            BinaryOp::Less if self.low >= other.high => return None,
            BinaryOp::Greater if self.high <= other.low => return None,
            BinaryOp::NotEqual if self.low == self.high && self == other => return None,
            BinaryOp::Less => (self.low, other.high - gap),
            BinaryOp::LessEqual => (self.low, other.high),
            BinaryOp::Greater => (other.low + gap, self.high),
            BinaryOp::GreaterEqual => (other.low, self.high),
            BinaryOp::Equal => (other.low, other.high),
            _ => return Some(self),
        };
        let left = Self::new(self.low.max(low), self.high.min(high));
        (left.low <= left.high).then_some(left)
    }
}

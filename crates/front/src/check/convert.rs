//! Implicit conversions.

use shadelane_ir::interface::ScalarKind;

use super::Checker;
use crate::tree::{BinaryOp, ExprId, ExprKind, UnaryOp};
use crate::types::{Scalar, Type};
use crate::{Diagnostic, features};

/// How far a conversion is from none at all. Any narrowing is worse than all widening.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    narrowing: u32,
    widening: u32,
}

impl Cost {
    pub const FREE: Cost = Cost::widening(0);

    const fn widening(widening: u32) -> Cost {
        let narrowing = 0;
        Cost {
            narrowing,
            widening,
        }
    }

    pub fn plus(self, other: Cost) -> Cost {
        Cost {
            narrowing: self.narrowing + other.narrowing,
            widening: self.widening + other.widening,
        }
    }
}

impl Checker<'_> {
    /// Whether it is made of SkSL's literals alone, and so takes the type that its place needs.
    pub(super) fn is_untyped(&self, id: ExprId) -> bool {
        self.is_sksl()
            && self.ty(id) != Type::BOOL
            && match self.tree[id].kind {
                ExprKind::Literal => true,
                ExprKind::Unary(UnaryOp::Plus | UnaryOp::Negate, a)
                | ExprKind::Convert(a)
                | ExprKind::Sequence(_, a) => self.is_untyped(a),
                ExprKind::Binary(_, a, b) | ExprKind::Select(_, a, b) => {
                    self.is_untyped(b) && self.is_untyped(a)
                }
                _ => false,
            }
    }

    /// What it costs to use an expression as a `to`, if that is allowed.
    pub(super) fn cost(&self, id: ExprId, to: Type) -> Option<Cost> {
        let from = self.ty(id);
        match (from, to) {
            (Type::Basic(from), Type::Basic(to)) if from.has_shape_of(to) => {
                self.scalar_cost(id, to.scalar)
            }
            _ => self.type_cost(from, to),
        }
    }

    /// What it costs to convert the scalars of an expression of a basic type.
    pub(super) fn scalar_cost(&self, id: ExprId, to: Scalar) -> Option<Cost> {
        let from = self.ty(id).scalar()?;
        match (from, to) {
            _ if !self.is_untyped(id) => self.cost_between(from, to),
            (Scalar::Int, _) => (to != Scalar::Bool).then_some(Cost::FREE),
            (_, Scalar::Half) => Some(Cost::widening(1)),
            (_, Scalar::Float) => Some(Cost::widening(2)),
            _ => None,
        }
    }

    pub(super) fn type_cost(&self, from: Type, to: Type) -> Option<Cost> {
        match (from, to) {
            _ if from == to => Some(Cost::FREE),
            (Type::Basic(from), Type::Basic(to)) if from.has_shape_of(to) => {
                self.cost_between(from.scalar, to.scalar)
            }
            (Type::Array(from), Type::Array(to)) if self.is_sksl() => {
                let (from, to) = (self.tree[from], self.tree[to]);
                self.type_cost(from.element, to.element)
                    .filter(|_| from.length == to.length)
            }
            _ => None,
        }
    }

    fn cost_between(&self, from: Scalar, to: Scalar) -> Option<Cost> {
        let step = Cost::widening(1);
        match (from.kind(), to.kind()) {
            _ if from == to => Some(Cost::FREE),
            _ if from.bits() != 32 || to.bits() != 32 => sized_cost(from, to),
            (from_kind, to_kind) if from_kind == to_kind && from.is_narrow() => Some(step),
            (from_kind, to_kind) if from_kind == to_kind => Some(Cost {
                narrowing: 1,
                widening: 0,
            }),
            (ScalarKind::Int | ScalarKind::Uint, ScalarKind::Float) => {
                self.has(features::INT_TO_FLOAT).then_some(step)
            }
            (ScalarKind::Int, ScalarKind::Uint) => self.has(features::INT_TO_UINT).then_some(step),
            _ => None,
        }
    }

    /// The expression as a `to`, or poison if it cannot be one.
    pub(super) fn coerce(&mut self, id: ExprId, to: Type) -> ExprId {
        if self.is_poison(id) || to == Type::Error {
            self.poison(self.span(id))
        } else if self.cost(id, to).is_some() {
            self.convert(id, to)
        } else {
            self.mismatch(id, to)
        }
    }

    pub(super) fn mismatch(&mut self, id: ExprId, to: Type) -> ExprId {
        self.report_mismatch(id, to);
        self.poison(self.span(id))
    }

    #[cold]
    pub(super) fn report_mismatch(&mut self, id: ExprId, to: Type) -> &mut Diagnostic {
        let (wanted, found) = (self.spell(to), self.spell_type_of(id));
        let help = self.help_to_convert(id, to);
        let message = format!("expected `{wanted}`, found `{found}`");
        let error = self.error(self.span(id), message);
        error.help = help;
        error
    }

    pub(super) fn help_to_convert(&self, id: ExprId, to: Type) -> Option<String> {
        let (from, wanted) = (self.ty(id).basic()?, to.basic()?);
        Some(match (self.tree[id].kind, self.integer(id)) {
            (ExprKind::Literal, Some(value)) if to == Type::FLOAT => format!("write `{value}.0`"),
            (ExprKind::Literal, Some(value)) if to == Type::UINT => format!("write `{value}u`"),
            (ExprKind::Assign(None, ..), _) if to == Type::BOOL => {
                "write `==` to compare".to_owned()
            }
            _ if from.is_scalar() && to == Type::BOOL => "compare it with zero".to_owned(),
            _ if from.is_scalar() || from.has_shape_of(wanted) => {
                format!("convert it with `{}(...)`", self.spell(to))
            }
            _ if from.is_vector() && wanted.rows < from.rows && !wanted.is_matrix() => {
                format!(
                    "take the components with `.{}`",
                    &"xyz"[..wanted.rows.into()]
                )
            }
            _ if from.is_vector() && wanted.is_vector() => {
                let missing = ", 1.0".repeat((wanted.rows - from.rows).into());
                format!(
                    "add what is missing, as in `{}(value{missing})`",
                    self.spell(to)
                )
            }
            _ => return None,
        })
    }

    /// Makes a conversion that is known to be allowed.
    pub(super) fn convert(&mut self, id: ExprId, to: Type) -> ExprId {
        let Some(scalar) = to.scalar() else {
            return id;
        };
        if !self.check_range(id, scalar) {
            return self.poison(self.span(id));
        }
        if self.ty(id) == to {
            return id;
        }
        let converted = self.add(ExprKind::Convert(id), to, self.span(id));
        if let Some(value) = self
            .integer(id)
            .filter(|_| scalar.is_float() && self.is_sksl())
        {
            let words = self.tree.words.add([(value as f32).to_bits()]);
            self.tree.exprs[converted].value = Some(words);
        }
        converted
    }

    /// Converts the scalars of a basic value, and keeps its shape.
    pub(super) fn convert_scalars(&mut self, id: ExprId, to: Scalar) -> ExprId {
        match self.ty(id).basic() {
            Some(basic) => self.convert(id, basic.of(to)),
            None => id,
        }
    }

    fn may_have_wrapped(&self, id: ExprId) -> bool {
        let is_small = |id| {
            self.integer(id)
                .is_some_and(|value| i16::try_from(value).is_ok())
        };
        match self.tree[id].kind {
            ExprKind::Binary(BinaryOp::ShiftLeft, ..) => true,
            ExprKind::Binary(_, left, right) => !(is_small(left) && is_small(right)),
            _ => false,
        }
    }

    /// Skia refuses a constant that does not fit the integer type that it is given.
    pub(super) fn check_range(&mut self, id: ExprId, to: Scalar) -> bool {
        let (lowest, highest): (f64, f64) = match to {
            _ if !self.is_sksl() => return true,
            _ if self.ty(id).scalar() == Some(to) && !self.is_untyped(id) => return true,
            Scalar::Int => (i32::MIN.into(), i32::MAX.into()),
            Scalar::Short => (i16::MIN.into(), i16::MAX.into()),
            Scalar::Ushort => (0.0, u16::MAX.into()),
            // Skia does not fold what passes the range of an `int`, and these may have.
            Scalar::Uint if self.may_have_wrapped(id) => return true,
            Scalar::Uint => (0.0, u32::MAX.into()),
            _ => return true,
        };
        let outside = (0..)
            .map_while(|index| self.number(id, index))
            .find(|value| !(lowest..=highest).contains(&value.trunc()));
        if let Some(value) = outside {
            let message = format!("{value} is out of range for `{}`", to.name());
            self.error(self.span(id), message);
        }
        outside.is_none()
    }
}

/// A number of another width converts only to a type that has room for all its bits.
fn sized_cost(from: Scalar, to: Scalar) -> Option<Cost> {
    let is_allowed = match (from.kind(), to.kind()) {
        (ScalarKind::Bool, _) | (_, ScalarKind::Bool) => false,
        (ScalarKind::Float, ScalarKind::Int | ScalarKind::Uint) => false,
        (ScalarKind::Uint, ScalarKind::Int) => from.bits() < to.bits(),
        _ => from.bits() <= to.bits(),
    };
    let change = match to.kind() {
        kind if kind == from.kind() => 0,
        ScalarKind::Float => 2,
        _ => 1,
    };
    is_allowed.then(|| Cost::widening(1 + 2 * change + u32::from(to.bits() != 32)))
}

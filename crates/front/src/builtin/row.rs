//! The vocabulary in which the tables are written.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{AtomicOp, Op, Value};

use super::Mode;
use super::texture::Form;
use crate::dialect::Since;
use crate::scalar::{Math, Operand, Scalars};
use crate::types::Scalar;
use crate::{Dialect, Stage};

/// A function, for each of `scalars` and each size that its patterns allow.
pub(super) struct Row {
    pub name: &'static str,
    pub result: Pattern,
    pub parameters: &'static [Pattern],
    /// What the patterns that name no scalar may stand for.
    pub scalars: &'static [Scalar],
    pub since: Since,
    /// What it asks of a dialect besides `since`.
    pub condition: fn(&Dialect) -> bool,
    pub reads_neighbours: bool,
    /// Whether it depends on the other invocations of a subgroup.
    pub is_collective: bool,
    pub is_never_constant: bool,
    pub body: Body,
}

/// What a built-in function does.
#[derive(Clone, Copy)]
pub(crate) enum Body {
    /// One op on each component.
    Op(Op),
    /// Works on each component, given the first argument's kind. Scalars are repeated.
    Each(fn(&mut Math, ScalarKind, [Value; 4]) -> Value),
    /// As `Each`, with two results, of which at least the second goes to an `out` argument.
    Pair(fn(&mut Math, ScalarKind, [Value; 4]) -> [Value; 2]),
    Whole(fn(&mut Math, &[Operand]) -> Scalars),
    /// On the first argument. An unsigned one takes the unsigned form of the op.
    Atomic(AtomicOp),
    Counter(CounterOp),
    /// Gives the bits of its argument as another type.
    Reinterpret,
    /// An op with no operands and no result.
    Effect(Op),
    Texture(Form),
}

/// What is done to an atomic counter. Only a decrement gives the new value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CounterOp {
    Read,
    Increment,
    Decrement,
    Subtract,
    Apply(AtomicOp),
}

/// A family of types.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    /// `None` stands for one of the row's.
    pub scalar: Option<Scalar>,
    pub size: Size,
    pub mode: Mode,
}

/// The shape of a [`Pattern`]. The first parameter whose shape can vary settles it for the rest.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Size {
    Void,
    Counter,
    Fixed(u8),
    /// A scalar or vector.
    Any,
    /// As `Any`, or a scalar. All such parameters choose alike.
    AnyOrScalar,
    Vector,
    /// A vector of a size of its own.
    OtherVector,
    Matrix,
    Square,
    Transposed,
    /// A matrix with the rows of `Vector` and the columns of `OtherVector`.
    Outer,
}

impl Pattern {
    pub const fn new(size: Size) -> Self {
        let (scalar, mode) = (None, Mode::In);
        Self { scalar, size, mode }
    }

    pub const fn of(self, scalar: Scalar) -> Self {
        let scalar = Some(scalar);
        Self { scalar, ..self }
    }

    pub const fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }
}

/// A function of floats that every stage has.
pub(super) const fn row(
    name: &'static str,
    result: Pattern,
    parameters: &'static [Pattern],
    since: Since,
    body: Body,
) -> Row {
    Row {
        name,
        result,
        parameters,
        scalars: &[Scalar::Float],
        since,
        condition: |_| true,
        reads_neighbours: false,
        is_collective: false,
        is_never_constant: false,
        body,
    }
}

impl Row {
    pub const fn of(self, scalars: &'static [Scalar]) -> Self {
        Self { scalars, ..self }
    }

    pub const fn only(self, condition: fn(&Dialect) -> bool) -> Self {
        Self { condition, ..self }
    }

    pub const fn never_constant(mut self) -> Self {
        self.is_never_constant = true;
        self
    }

    pub const fn collective(mut self) -> Self {
        self.is_collective = true;
        self
    }

    /// It takes derivatives, so it needs pixels.
    pub const fn in_quads(mut self) -> Self {
        self.reads_neighbours = true;
        self.only(|dialect| !matches!(dialect.stage, Stage::Vertex | Stage::Compute))
    }

    pub fn is_available(&self, dialect: &Dialect) -> bool {
        dialect.has(self.since) && (self.condition)(dialect)
    }
}

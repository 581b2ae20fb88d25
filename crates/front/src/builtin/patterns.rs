//! The families of types that the tables name.

use super::Mode;
use super::row::{Pattern, Size};
use crate::types::Scalar::{self, Bool, Float, Int, Int64, Uint, Uint64};
use crate::{Dialect, Stage};

pub const VOID: Pattern = Pattern::new(Size::Void);
pub const T: Pattern = Pattern::new(Size::Any);
pub const T_OR_1: Pattern = Pattern::new(Size::AnyOrScalar);
pub const T1: Pattern = Pattern::new(Size::Fixed(1));
pub const T2: Pattern = Pattern::new(Size::Fixed(2));
pub const T3: Pattern = Pattern::new(Size::Fixed(3));
pub const T4: Pattern = Pattern::new(Size::Fixed(4));
pub const VECTOR: Pattern = Pattern::new(Size::Vector);
pub const OTHER_VECTOR: Pattern = Pattern::new(Size::OtherVector);
pub const MATRIX: Pattern = Pattern::new(Size::Matrix);
pub const SQUARE: Pattern = Pattern::new(Size::Square);
pub const TRANSPOSED: Pattern = Pattern::new(Size::Transposed);
pub const OUTER: Pattern = Pattern::new(Size::Outer);
pub const COUNTER: Pattern = Pattern::new(Size::Counter);
pub const BOOLS: Pattern = T.of(Bool);
pub const INTS: Pattern = T.of(Int);
pub const UINTS: Pattern = T.of(Uint);
pub const INT: Pattern = T1.of(Int);
pub const UINT: Pattern = T1.of(Uint);
pub const OUT: Pattern = T.mode(Mode::Out);
pub const MEMORY: Pattern = T1.mode(Mode::Memory);

pub const INTEGERS: &[Scalar] = &[Int, Uint];
pub const NUMBERS: &[Scalar] = &[Float, Int, Uint, Int64, Uint64];
pub const ANY_KIND: &[Scalar] = &[Float, Int, Uint, Bool, Int64, Uint64];

pub fn in_compute(dialect: &Dialect) -> bool {
    dialect.stage == Stage::Compute
}

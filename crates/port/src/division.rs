//! Division of floats by a constant. Skia refuses a zero, and multiplies by the inverse of any
//! other number, so that `floor(x / 41.0)` is 0 where `x` is 41.

use rustc_hash::FxHashSet;
use shadelane_front::tree::{BinaryOp, ExprId, ExprKind, Tree};
use shadelane_front::types::Scalar;

use crate::porter::Porter;

/// How many multiples of a divisor are tried.
const MULTIPLES: u16 = 256;

/// The divisors of the quotients that are rounded to a whole number at once.
pub fn rounded_divisors(tree: &Tree) -> FxHashSet<ExprId> {
    let rounds = |&id: &ExprId| match tree[id].kind {
        ExprKind::Builtin(builtin, _) => {
            matches!(builtin.name(), "floor" | "ceil" | "fract" | "trunc")
        }
        ExprKind::Construct(_) => tree[id].ty.scalar().is_some_and(Scalar::is_integer),
        _ => false,
    };
    let roundings = (0..tree.exprs.len()).map(ExprId::from).filter(rounds);
    let rounded = roundings.flat_map(|id| tree.operands(id));
    let divisor = |id: ExprId| match tree[id].kind {
        ExprKind::Binary(BinaryOp::Divide, _, divisor) => Some(divisor),
        _ => None,
    };
    rounded.filter_map(divisor).collect()
}

/// Whether the inverse of a whole number fails to take its multiples back to whole numbers.
fn inverse_misses(divisor: f32) -> bool {
    let misses = |count: f32| count * divisor * divisor.recip() != count;
    divisor.fract() == 0.0 && (1..=MULTIPLES).map(f32::from).any(misses)
}

impl Porter<'_> {
    /// Whether a division must go through a helper, where Skia cannot see the divisor.
    pub fn needs_true_division(&self, dividend: ExprId, divisor: ExprId) -> bool {
        let is_matrix = |id: ExprId| self.tree[id].ty.basic().is_some_and(|ty| ty.is_matrix());
        if self.tree[dividend].value.is_some() || is_matrix(dividend) || is_matrix(divisor) {
            return false;
        }
        let is_rounded = self.rounded_divisors.contains(&divisor);
        let mut numbers = self.floats(divisor).into_iter().flatten();
        numbers.any(|number| number == 0.0 || is_rounded && inverse_misses(number))
    }
}

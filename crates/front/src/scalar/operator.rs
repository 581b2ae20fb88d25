//! The operators on scalars, vectors and matrices.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{Op, Value};
use smallvec::smallvec;

use super::{Math, Operand, Scalars, by_kind, normalize, wide};
use crate::operators::{BinaryOp, UnaryOp};

/// For `++` and `--`, this is the value to store.
pub fn unary(m: &mut Math, op: UnaryOp, operand: &Operand) -> Scalars {
    if operand.ty.scalar.is_wide() {
        let (op, constant) = match op {
            UnaryOp::Negate => (BinaryOp::Multiply, u64::MAX),
            UnaryOp::Complement => (BinaryOp::BitXor, u64::MAX),
            UnaryOp::PreIncrement | UnaryOp::PostIncrement => (BinaryOp::Add, 1),
            UnaryOp::PreDecrement | UnaryOp::PostDecrement => (BinaryOp::Subtract, 1),
            UnaryOp::Plus | UnaryOp::Not => return operand.values.clone(),
        };
        let constant = m.wide(constant);
        return wide::each([operand], |[x]| {
            wide::binary(m, op, operand.kind(), x, constant)
        });
    }
    let is_float = operand.kind() == ScalarKind::Float;
    let component = |&x: &Value| match op {
        UnaryOp::Plus => x,
        UnaryOp::Negate if is_float => m.neg(x),
        UnaryOp::Negate => {
            let zero = m.word(0);
            m.op(Op::ISub, &[zero, x])
        }
        UnaryOp::Not => m.op(Op::BNot, &[x]),
        UnaryOp::Complement => m.with_word(Op::Xor, x, u32::MAX),
        UnaryOp::PreIncrement | UnaryOp::PostIncrement if is_float => {
            m.with_float(Op::FAdd, x, 1.0)
        }
        UnaryOp::PreDecrement | UnaryOp::PostDecrement if is_float => {
            m.with_float(Op::FSub, x, 1.0)
        }
        UnaryOp::PreIncrement | UnaryOp::PostIncrement => m.with_word(Op::IAdd, x, 1),
        UnaryOp::PreDecrement | UnaryOp::PostDecrement => m.with_word(Op::ISub, x, 1),
    };
    let values = operand.values.iter().map(component).collect();
    normalized(m, operand, values)
}

/// `values` in the range of the type of `like`.
fn normalized(m: &mut Math, like: &Operand, mut values: Scalars) -> Scalars {
    values
        .iter_mut()
        .for_each(|value| *value = normalize(m, like.ty.scalar, *value));
    values
}

/// A comparison of each component.
pub fn compare_each(m: &mut Math, op: BinaryOp, left: &Operand, right: &Operand) -> Scalars {
    let compare = |index| match left.ty.scalar.is_wide() {
        true => wide::comparison(
            m,
            op,
            left.kind(),
            left.wide_at(index),
            right.wide_at(index),
        ),
        false => comparison(m, op, left.kind(), left.at(index), right.at(index)),
    };
    (0..left.ty.count() as usize).map(compare).collect()
}

pub fn binary(m: &mut Math, op: BinaryOp, left: &Operand, right: &Operand) -> Scalars {
    let kind = left.kind();
    let has_matrix = left.ty.is_matrix() || right.ty.is_matrix();
    let has_scalar = left.ty.is_scalar() || right.ty.is_scalar();
    let op = match op {
        BinaryOp::Multiply if has_matrix && !has_scalar => {
            let values = product(m, left, right);
            return normalized(m, left, values);
        }
        BinaryOp::Equal | BinaryOp::NotEqual => {
            let kinds = std::iter::repeat(kind);
            return smallvec![equal(m, op, kinds, &left.values, &right.values)];
        }
        BinaryOp::Less | BinaryOp::LessEqual | BinaryOp::Greater | BinaryOp::GreaterEqual => {
            return compare_each(m, op, left, right);
        }
        _ if left.ty.scalar.is_wide() => {
            return wide::each([left, right], |[a, b]| wide::binary(m, op, kind, a, b));
        }
        BinaryOp::Add => by_kind(kind, [Op::FAdd, Op::IAdd, Op::IAdd]),
        BinaryOp::Subtract => by_kind(kind, [Op::FSub, Op::ISub, Op::ISub]),
        BinaryOp::Multiply => by_kind(kind, [Op::FMul, Op::IMul, Op::IMul]),
        BinaryOp::Divide => by_kind(kind, [Op::FDiv, Op::SDiv, Op::UDiv]),
        BinaryOp::Remainder if kind == ScalarKind::Int => Op::SRem,
        BinaryOp::Remainder => Op::URem,
        BinaryOp::ShiftLeft => Op::Shl,
        BinaryOp::ShiftRight if kind == ScalarKind::Int => Op::SShr,
        BinaryOp::ShiftRight => Op::UShr,
        BinaryOp::BitAnd => Op::And,
        BinaryOp::BitXor => Op::Xor,
        BinaryOp::BitOr => Op::Or,
        BinaryOp::And => Op::BAnd,
        BinaryOp::Xor => Op::BXor,
        BinaryOp::Or => Op::BOr,
    };
    let values = (0..left.ty.count().max(right.ty.count()) as usize)
        .map(|index| m.op(op, &[left.at(index), right.wide_at(index)[0]]))
        .collect();
    normalized(m, left, values)
}

/// One of the six comparisons, on two scalars.
pub fn comparison(m: &mut Math, op: BinaryOp, kind: ScalarKind, a: Value, b: Value) -> Value {
    const LESS: [Op; 3] = [Op::FLt, Op::SLt, Op::ULt];
    const AT_MOST: [Op; 3] = [Op::FLe, Op::SLe, Op::ULe];
    let (ops, args) = match op {
        BinaryOp::Less => (LESS, [a, b]),
        BinaryOp::Greater => (LESS, [b, a]),
        BinaryOp::LessEqual => (AT_MOST, [a, b]),
        BinaryOp::GreaterEqual => (AT_MOST, [b, a]),
        BinaryOp::Equal if kind == ScalarKind::Bool => ([Op::BXor; 3], [a, m.op(Op::BNot, &[b])]),
        BinaryOp::Equal => ([Op::FEq, Op::IEq, Op::IEq], [a, b]),
        _ if kind == ScalarKind::Bool => ([Op::BXor; 3], [a, b]),
        _ => ([Op::FNe, Op::INe, Op::INe], [a, b]),
    };
    m.op(by_kind(kind, ops), &args)
}

/// `==` or `!=` on whole values, whose scalars are of these kinds.
pub fn equal(
    m: &mut Math,
    op: BinaryOp,
    kinds: impl IntoIterator<Item = ScalarKind>,
    left: &[Value],
    right: &[Value],
) -> Value {
    let pairs = kinds.into_iter().zip(left.iter().zip(right));
    let each: Scalars = pairs
        .map(|(kind, (&a, &b))| comparison(m, op, kind, a, b))
        .collect();
    match op {
        BinaryOp::Equal => m.reduce(Op::BAnd, &each),
        _ => m.reduce(Op::BOr, &each),
    }
}

/// The product of linear algebra. A vector on the left is a row.
fn product(m: &mut Math, left: &Operand, right: &Operand) -> Scalars {
    let rows = if left.ty.is_matrix() { left.rows() } else { 1 };
    let element = |index: usize| {
        let (column, row) = (index / rows, index % rows);
        let pair = |k| [left.values[k * rows + row], right.element(column, k)];
        m.sum_of_products(right.rows(), pair)
    };
    (0..right.columns() * rows).map(element).collect()
}

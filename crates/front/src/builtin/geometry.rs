//! The bodies of the functions on whole vectors and matrices.

use shadelane_ir::{Op, Value};
use smallvec::smallvec;

use crate::scalar::{Math, Operand, Scalars};

pub(super) fn length(m: &mut Math, v: &[Value]) -> Value {
    if let [scalar] = v {
        return m.op(Op::FAbs, &[*scalar]);
    }
    let square = m.dot(v, v);
    m.op(Op::Sqrt, &[square])
}

pub(super) fn distance(m: &mut Math, args: &[Operand]) -> Scalars {
    let pairs = args[0].values.iter().zip(&args[1].values);
    let difference: Scalars = pairs.map(|(&a, &b)| m.sub(a, b)).collect();
    smallvec![length(m, &difference)]
}

pub(super) fn normalize(m: &mut Math, args: &[Operand]) -> Scalars {
    let v = &args[0].values;
    if let [scalar] = v[..] {
        let size = length(m, v);
        return smallvec![m.op(Op::FDiv, &[scalar, size])];
    }
    let square = m.dot(v, v);
    let scale = m.op(Op::InverseSqrt, &[square]);
    v.iter().map(|&value| m.mul(value, scale)).collect()
}

/// `a * b - c * d`. Both products are rounded, so that equal ones cancel exactly.
fn difference_of_products(m: &mut Math, [a, b, c, d]: [Value; 4]) -> Value {
    let (first, second) = (m.unfused_product(a, b), m.unfused_product(c, d));
    m.sub(first, second)
}

pub(super) fn cross(m: &mut Math, args: &[Operand]) -> Scalars {
    let (a, b) = (&args[0].values, &args[1].values);
    let component = |(i, j): (usize, usize)| difference_of_products(m, [a[i], b[j], a[j], b[i]]);
    [(1, 2), (2, 0), (0, 1)]
        .into_iter()
        .map(component)
        .collect()
}

pub(super) fn faceforward(m: &mut Math, args: &[Operand]) -> Scalars {
    let facing = m.dot(&args[2].values, &args[1].values);
    let keeps = m.with_float(Op::FLt, facing, 0.0);
    let component = |&normal: &Value| {
        let flipped = m.neg(normal);
        m.select(keeps, normal, flipped)
    };
    args[0].values.iter().map(component).collect()
}

pub(super) fn reflect(m: &mut Math, args: &[Operand]) -> Scalars {
    let (incident, normal) = (&args[0].values, &args[1].values);
    let along = m.dot(normal, incident);
    let scale = m.with_float(Op::FMul, along, -2.0);
    let pairs = incident.iter().zip(normal);
    pairs.map(|(&i, &n)| m.fma(scale, n, i)).collect()
}

pub(super) fn refract(m: &mut Math, args: &[Operand]) -> Scalars {
    let (incident, normal, eta) = (&args[0].values, &args[1].values, args[2].at(0));
    let (zero, one) = (m.float(0.0), m.float(1.0));
    let cosine = m.dot(normal, incident);
    let sine_squared = m.subtract_product(one, cosine, cosine);
    let eta_squared = m.mul(eta, eta);
    let k = m.subtract_product(one, eta_squared, sine_squared);
    let is_reflected = m.op(Op::FLt, &[k, zero]);
    let root = m.op(Op::Sqrt, &[k]);
    let bend = m.fma(eta, cosine, root);
    let component = |(&i, &n): (&Value, &Value)| {
        let scaled = m.mul(eta, i);
        let refracted = m.subtract_product(scaled, bend, n);
        m.select(is_reflected, zero, refracted)
    };
    incident.iter().zip(normal).map(component).collect()
}

pub(super) fn unpremultiply(m: &mut Math, args: &[Operand]) -> Scalars {
    let mut color = args[0].values.clone();
    let alpha = m.with_float(Op::FMax, color[3], 0.0001);
    for channel in &mut color[..3] {
        *channel = m.op(Op::FDiv, &[*channel, alpha]);
    }
    color
}

pub(super) fn outer_product(m: &mut Math, args: &[Operand]) -> Scalars {
    let (column, row) = (&args[0].values, &args[1].values);
    let pairs = row
        .iter()
        .flat_map(|&r| column.iter().map(move |&c| (c, r)));
    pairs.map(|(c, r)| m.mul(c, r)).collect()
}

pub(super) fn transpose(_: &mut Math, args: &[Operand]) -> Scalars {
    let matrix = &args[0];
    let row = |row| (0..matrix.columns()).map(move |column| matrix.element(column, row));
    (0..matrix.rows()).flat_map(row).collect()
}

/// The determinants of a square matrix's parts, each worked out once. Sets are bit masks.
struct Minors<'a> {
    matrix: &'a Operand,
    known: [[Option<Value>; 16]; 16],
}

impl<'a> Minors<'a> {
    fn new(matrix: &'a Operand) -> Self {
        let known = [[None; 16]; 16];
        Self { matrix, known }
    }

    fn all(&self) -> usize {
        (1 << self.matrix.rows()) - 1
    }

    /// Expands along the first of `columns`.
    fn determinant(&mut self, m: &mut Math, columns: usize, rows: usize) -> Value {
        let column = columns.trailing_zeros() as usize;
        let others = columns & (columns - 1);
        if others == 0 {
            return self.matrix.element(column, rows.trailing_zeros() as usize);
        }
        if let Some(value) = self.known[columns][rows] {
            return value;
        }
        let (mut factors, mut minors) = (Scalars::new(), Scalars::new());
        for row in (0..4).filter(|row| rows >> row & 1 == 1) {
            let element = self.matrix.element(column, row);
            let is_negated = factors.len() % 2 == 1;
            factors.push(if is_negated { m.neg(element) } else { element });
            minors.push(self.determinant(m, others, rows & !(1 << row)));
        }
        let value = m.dot(&factors, &minors);
        self.known[columns][rows] = Some(value);
        value
    }
}

pub(super) fn determinant(m: &mut Math, args: &[Operand]) -> Scalars {
    let mut minors = Minors::new(&args[0]);
    smallvec![minors.determinant(m, minors.all(), minors.all())]
}

pub(super) fn inverse(m: &mut Math, args: &[Operand]) -> Scalars {
    let mut minors = Minors::new(&args[0]);
    let (all, size) = (minors.all(), args[0].rows());
    let determinant = minors.determinant(m, all, all);
    let scale = m.reciprocal(determinant);
    let scales = [scale, m.neg(scale)];
    let element = |index: usize| {
        let (column, row) = (index / size, index % size);
        let minor = minors.determinant(m, all & !(1 << row), all & !(1 << column));
        m.mul(minor, scales[(column + row) % 2])
    };
    (0..size * size).map(element).collect()
}

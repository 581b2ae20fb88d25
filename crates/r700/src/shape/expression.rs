//! An expression as a sum of terms, each a constant times some factors.

use shadelane_ir::{Inst, Op, Table, Value};

use super::{Shaper, unsigned};
use crate::native::{ADD, Native};

/// A product is taken apart only this far, and a sum is factored only up to this length.
const MAX_FACTORS: usize = 8;
const MAX_FACTORED_TERMS: usize = 32;

/// Something that products can have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Factor {
    Value(Value),
    /// The bits of a positive constant.
    Constant(u32),
}

/// `coefficient * values * sums`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Term {
    pub coefficient: f32,
    pub values: Vec<Value>,
    pub sums: Vec<Vec<Term>>,
}

impl Term {
    fn constant(coefficient: f32) -> Self {
        Self {
            coefficient,
            values: Vec::new(),
            sums: Vec::new(),
        }
    }

    fn variables(&self) -> usize {
        self.values.len() + self.sums.len()
    }

    fn is_scaled(&self) -> bool {
        self.coefficient.abs() != 1.0
    }

    /// How many operands its product has.
    fn width(&self) -> usize {
        (self.variables() + usize::from(self.is_scaled())).max(1)
    }

    /// All but the sums, and without the sign.
    pub fn plain_factors(&self) -> Vec<Factor> {
        let is_needed = self.is_scaled() || self.variables() == 0;
        let constant = is_needed.then(|| Factor::Constant(self.coefficient.abs().to_bits()));
        self.values
            .iter()
            .copied()
            .map(Factor::Value)
            .chain(constant)
            .collect()
    }

    fn without(&self, factor: Factor) -> Option<Term> {
        let mut rest = self.clone();
        match factor {
            Factor::Value(value) => drop(
                rest.values
                    .remove(self.values.iter().position(|&v| v == value)?),
            ),
            Factor::Constant(bits) if self.coefficient.abs().to_bits() == bits => {
                rest.coefficient = self.coefficient.signum();
            }
            Factor::Constant(_) => return None,
        }
        Some(rest)
    }
}

/// The slots that a sum takes as a chain of `MULADD`s.
fn slots(terms: &[Term]) -> usize {
    let own = |term: &Term| (term.width() - 1).max(1);
    let inner = |term: &Term| term.sums.iter().map(|sum| slots(sum)).sum::<usize>();
    let has_start = terms.iter().any(|term| term.width() == 1);
    terms
        .iter()
        .map(|term| own(term) + inner(term))
        .sum::<usize>()
        - usize::from(has_start)
}

/// The product of two coefficients, unless it overflows or vanishes.
fn times(a: f32, b: f32) -> Option<f32> {
    Some(a * b).filter(|product| product.is_normal())
}

impl Shaper {
    /// The terms of `sign * value`.
    pub(super) fn terms(
        &self,
        insts: &Table<Value, Inst>,
        value: Value,
        sign: f32,
        is_root: bool,
    ) -> Vec<Term> {
        let (value, own_sign) = unsigned(insts, value);
        let (inst, sign) = (&insts[value], sign * own_sign);
        if (is_root || self.is_part[value]) && Native::of(inst) == Some(ADD) {
            let sides = inst
                .args()
                .iter()
                .map(|&arg| self.terms(insts, arg, sign, false));
            return combined(sides.flatten());
        }
        let mut term = Term::constant(sign);
        self.multiply(insts, &mut term, value, is_root);
        term.values.sort_unstable();
        distributed(&term).unwrap_or_else(|| vec![term])
    }

    fn multiply(&self, insts: &Table<Value, Inst>, term: &mut Term, value: Value, is_root: bool) {
        let (value, sign) = unsigned(insts, value);
        let inst = &insts[value];
        term.coefficient *= sign;
        let constant = (inst.op == Op::Const).then(|| f32::from_bits(inst.imm));
        if let Some(product) = constant.and_then(|constant| times(term.coefficient, constant)) {
            term.coefficient = product;
        } else if !(is_root || self.is_part[value]) || term.variables() >= MAX_FACTORS {
            term.values.push(value);
        } else if Native::of(inst) == Some(ADD) {
            term.sums.push(self.terms(insts, value, 1.0, false));
        } else {
            for &arg in inst.args().iter() {
                self.multiply(insts, term, arg, false);
            }
        }
    }
}

/// Adds up the terms that differ only in their coefficients.
fn combined(terms: impl Iterator<Item = Term>) -> Vec<Term> {
    let mut all: Vec<Term> = Vec::new();
    for term in terms {
        let mut recent = all.iter_mut().rev().take(MAX_FACTORED_TERMS);
        let is_like = |other: &&mut Term| {
            (&other.values, &other.sums) == (&term.values, &term.sums)
                && (other.coefficient + term.coefficient).is_normal()
        };
        match recent.find(is_like) {
            Some(like) => like.coefficient += term.coefficient,
            None => all.push(term),
        }
    }
    all
}

/// A constant times a sum, multiplied out, if that adds no multiply. A difference of two variables
/// is left alone, since it is exact where they are close.
fn distributed(term: &Term) -> Option<Vec<Term>> {
    let ([], [inner]) = (&term.values[..], &term.sums[..]) else {
        return None;
    };
    let unscaled = inner
        .iter()
        .filter(|term| term.variables() > 0 && !term.is_scaled());
    let is_free = matches!(unscaled.map(Term::variables).sum::<usize>(), 0 | 1);
    let scaled = inner.iter().map(|part| {
        let coefficient = times(part.coefficient, term.coefficient)?;
        Some(Term {
            coefficient,
            ..part.clone()
        })
    });
    scaled
        .collect::<Option<_>>()
        .filter(|_| is_free || !term.is_scaled())
}

/// Takes common factors out, wherever that saves slots.
pub(super) fn factored(mut terms: Vec<Term>) -> Vec<Term> {
    for sum in terms.iter_mut().flat_map(|term| &mut term.sums) {
        *sum = factored(std::mem::take(sum));
    }
    while terms.len() <= MAX_FACTORED_TERMS {
        let mut factors: Vec<Factor> = terms.iter().flat_map(Term::plain_factors).collect();
        factors.sort_unstable();
        let repeated = factors.chunk_by(|a, b| a == b).filter(|run| run.len() > 1);
        let options = repeated.filter_map(|run| with_factor_out(&terms, run[0]));
        match options.min_by_key(|option| slots(option)) {
            Some(mut better) if slots(&better) < slots(&terms) => {
                let sum = &mut better.last_mut().expect("it has the new term").sums[0];
                *sum = factored(std::mem::take(sum));
                terms = better;
            }
            _ => break,
        }
    }
    terms
}

fn with_factor_out(terms: &[Term], factor: Factor) -> Option<Vec<Term>> {
    let (mut inside, mut outside) = (Vec::new(), Vec::new());
    for term in terms {
        match term.without(factor) {
            Some(rest) => inside.push(rest),
            None => outside.push(term.clone()),
        }
    }
    let mut common = Term::constant(1.0);
    match factor {
        Factor::Value(value) => common.values.push(value),
        Factor::Constant(bits) => common.coefficient = f32::from_bits(bits),
    }
    common
        .sums
        .push(Some(inside).filter(|inside| inside.len() > 1)?);
    outside.push(common);
    Some(outside)
}

//! Builds a sum of products from its terms, in the shape that suits when they are ready.

use std::cmp::Reverse;

use shadelane_ir::{Op, Value};

use super::expression::{Factor, Term};
use super::{Shaper, unsigned};
use crate::edit::Editor;
use crate::isa::ports::CONSTANT_PORTS;
use crate::isa::{Alu, AluOp};
use crate::native::{ADD, MUL, Native};

/// What a group of latency is worth, in slots, where nothing waits: just enough to break a tie.
const LEISURE: f32 = 0.1;
/// A `DOT4` leaves only slot t to others, so it costs a little more than its slots.
const DOT_SLOTS: f32 = 4.3;
/// Only the first terms of a long sum are tried as a `DOT4`.
const MAX_DOT_TERMS: usize = 12;

/// A value, or a product that its add can still take in.
#[derive(Clone, Copy)]
struct Addend {
    value: Value,
    factor: Option<Value>,
    time: u32,
}

/// A sum that is being built in one shape.
#[derive(Clone)]
struct Partial {
    /// The earliest first.
    addends: Vec<Addend>,
    slots: f32,
}

impl Partial {
    fn insert(&mut self, addend: Addend, slots: f32) {
        let at = self
            .addends
            .partition_point(|other| other.time < addend.time);
        self.addends.insert(at, addend);
        self.slots += slots;
    }
}

impl Shaper {
    /// Builds each shape, and gives the best. The others are dead code.
    pub(super) fn sum(&mut self, editor: &mut Editor, terms: &[Term], is_urgent: bool) -> Value {
        let addends = terms
            .iter()
            .map(|term| self.product(editor, term, is_urgent, terms.len() == 1));
        let mut addends: Vec<Addend> = addends.collect();
        addends.sort_by_key(|addend| (addend.time, addend.factor.is_some()));
        let (count, start) = (
            addends.len(),
            Partial {
                addends,
                slots: 0.0,
            },
        );

        let mut shapes = vec![self.chain(editor, start.clone())];
        if count > 2 || (count == 2 && is_urgent) {
            shapes.push(self.tree(editor, start.clone(), 1));
        }
        if (2..=MAX_DOT_TERMS).contains(&count) {
            let four = self.tree(editor, start.clone(), 4);
            shapes.extend(self.dot(editor, four, count.min(4)));
            for width in (2..count.min(5)).rev().take(2) {
                let dotted = self.dot(editor, start.clone(), width);
                shapes.extend(dotted.map(|rest| self.tree(editor, rest, 1)));
            }
        }
        let haste = if is_urgent { self.style.haste } else { LEISURE };
        let cost = |shape: &Partial| shape.slots + haste * shape.addends[0].time as f32;
        let best = shapes.iter().min_by(|a, b| cost(a).total_cmp(&cost(b)));
        best.expect("the chain is always there").addends[0].value
    }

    fn plain(&self, value: Value) -> Addend {
        Addend {
            value,
            factor: None,
            time: self.time(value),
        }
    }

    fn multiplied(&mut self, editor: &mut Editor, addend: Addend) -> Value {
        match addend.factor {
            Some(factor) => self.emit(editor, MUL, &[addend.value, factor]),
            None => addend.value,
        }
    }

    /// One `ADD` or `MULADD`.
    fn add(&mut self, editor: &mut Editor, total: Addend, next: Addend) -> Addend {
        let term = self.multiplied(editor, next);
        let sum = editor.native(ADD, &[total.value, term]);
        self.set_time(sum, total.time.max(next.time) + 1);
        self.plain(sum)
    }

    /// Starts from a term that is no product, if there is one, so that every product is fused.
    fn chain(&mut self, editor: &mut Editor, mut sum: Partial) -> Partial {
        let start = sum
            .addends
            .iter()
            .position(|addend| addend.factor.is_none());
        let first = sum.addends.remove(start.unwrap_or(0));
        let total = self.multiplied(editor, first);
        let slots = (sum.addends.len() + usize::from(start.is_none())) as f32;
        let add = |total, next| self.add(editor, total, next);
        let first = Addend {
            value: total,
            factor: None,
            time: first.time + u32::from(start.is_none()),
        };
        Partial {
            addends: vec![sum.addends.into_iter().fold(first, add)],
            slots,
        }
    }

    /// Joins the two earliest until `count` are left.
    fn tree(&mut self, editor: &mut Editor, mut sum: Partial, count: usize) -> Partial {
        while sum.addends.len() > count {
            let first = sum.addends.remove(0);
            let is_partner = |other: &Addend| other.factor.is_none() && other.time <= first.time;
            let joined = match (first.factor, sum.addends.iter().position(is_partner)) {
                (None, _) => self.add(editor, first, sum.addends.remove(0)),
                (Some(_), Some(at)) => self.add(editor, sum.addends.remove(at), first),
                (Some(_), None) if sum.addends[0].factor.is_none() => {
                    self.add(editor, sum.addends.remove(0), first)
                }
                (Some(_), None) => {
                    let product = self.multiplied(editor, first);
                    sum.slots += 1.0;
                    self.add(editor, self.plain(product), sum.addends.remove(0))
                }
            };
            sum.insert(joined, 1.0);
        }
        sum
    }

    /// Joins the `width` earliest in a `DOT4`, if the constant ports allow.
    fn dot(&mut self, editor: &mut Editor, mut sum: Partial, width: usize) -> Option<Partial> {
        let lanes: Vec<Addend> = sum.addends.drain(..width).collect();
        let operands = lanes
            .iter()
            .flat_map(|lane| [Some(lane.value), lane.factor])
            .flatten();
        let mut halves: Vec<_> = operands.filter_map(|value| half(editor, value)).collect();
        halves.sort_unstable();
        halves.dedup();
        if halves.len() > CONSTANT_PORTS {
            return None;
        }
        let mut products = [editor.word(0); 4];
        for (product, &lane) in products.iter_mut().zip(&lanes) {
            *product = self.multiplied(editor, lane);
        }
        let total = editor.native(Native::Sum(AluOp::Dot4Ieee), &products);
        self.set_time(total, lanes[width - 1].time + 1);
        sum.insert(self.plain(total), DOT_SLOTS);
        Some(sum)
    }

    /// Multiplies a term's factors until two are left. Pairs that other products have go first, so
    /// that they are shared; then the earliest.
    fn product(
        &mut self,
        editor: &mut Editor,
        term: &Term,
        is_urgent: bool,
        is_alone: bool,
    ) -> Addend {
        let mut factors: Vec<(Value, Option<Factor>)> = Vec::new();
        for factor in term.plain_factors() {
            factors.push(match factor {
                Factor::Value(value) => (value, Some(factor)),
                Factor::Constant(bits) => (editor.word(bits), Some(factor)),
            });
        }
        for sum in &term.sums {
            factors.push((self.sum(editor, sum, is_urgent), None));
        }
        // An output modifier is free, if it comes last.
        let is_free = factors.len() > 2 && Alu::SCALES[1..].contains(&term.coefficient.abs());
        let last = (is_alone && is_free).then(|| factors.remove(term.values.len()));
        let shares = !is_urgent || self.style.always_shares;
        while factors.len() + usize::from(last.is_some()) > 2 {
            let pairs = (0..factors.len()).flat_map(|j| (0..j).map(move |i| (i, j)));
            let rank = |&(i, j): &(usize, usize)| {
                let ((a, x), (b, y)) = (factors[i], factors[j]);
                let count = x
                    .zip(y)
                    .and_then(|(x, y)| self.pairs.get(&[x.min(y), x.max(y)]));
                let count = count.copied().unwrap_or(1);
                (
                    Reverse(if shares { count } else { 1 }),
                    self.latest(&[a, b]),
                    Reverse(count),
                )
            };
            let (i, j) = pairs.min_by_key(rank).expect("there are two factors");
            let pair = [factors[i].0, factors.remove(j).0];
            let product = self.emit(editor, MUL, &pair);
            factors[i] = (product, None);
        }
        let (mut value, factor) = (factors[0].0, factors.get(1).or(last.as_ref()).map(|f| f.0));
        if term.coefficient < 0.0 {
            value = self.negate(editor, value);
        }
        let time = self
            .time(value)
            .max(factor.map_or(0, |factor| self.time(factor)));
        Addend {
            value,
            factor,
            time,
        }
    }
}

/// The half of a cached constant that an operand reads.
fn half(editor: &Editor, operand: Value) -> Option<(u8, u32, u8)> {
    let mut inst = &editor.insts[unsigned(&editor.insts, operand).0];
    if inst.op == Op::FAbs {
        inst = &editor.insts[inst.operands[0]];
    }
    let Native::Constant { buffer, channel } = Native::of(inst)? else {
        return None;
    };
    Some((buffer, editor.known(inst.operands[0])?, channel / 2))
}

//! Indices as sums of multiples, which shows how they step through a memory.

use shadelane_ir::{Inst, Op, Table, Value};

use crate::edit::Editor;

/// `constant + Σ step * value`, with wrapping arithmetic.
#[derive(Clone, Debug, Default)]
pub(super) struct Address {
    pub constant: i32,
    pub terms: Vec<(i32, Value)>,
}

const MAX_DEPTH: u32 = 8;

fn constant(insts: &Table<Value, Inst>, value: Value) -> Option<i32> {
    (insts[value].op == Op::Const).then_some(insts[value].imm as i32)
}

impl Address {
    /// Takes an index apart as far as it goes.
    pub fn of(insts: &Table<Value, Inst>, index: Value) -> Self {
        let mut address = Self::default();
        address.add(insts, index, 1, MAX_DEPTH);
        address
    }

    fn add(&mut self, insts: &Table<Value, Inst>, value: Value, step: i32, depth: u32) {
        let Inst {
            op,
            imm,
            operands: [a, b, ..],
            ..
        } = insts[value];
        match (op, constant(insts, b), depth.checked_sub(1)) {
            (Op::Const, ..) => {
                self.constant = self.constant.wrapping_add(step.wrapping_mul(imm as i32));
            }
            (Op::IAdd, _, Some(depth)) => {
                self.add(insts, a, step, depth);
                self.add(insts, b, step, depth);
            }
            (Op::IMul, Some(factor), Some(depth)) => {
                self.add(insts, a, step.wrapping_mul(factor), depth);
            }
            (Op::Shl, Some(count), Some(depth)) => {
                self.add(insts, a, step.wrapping_shl(count as u32), depth);
            }
            _ => self.terms.push((step, value)),
        }
    }

    /// Takes apart only what the front end put together: the variable's place in its memory, and
    /// a stride for each subscript. `is_place` says whether a constant can be that place.
    pub fn as_written(
        insts: &Table<Value, Inst>,
        index: Value,
        is_place: impl Fn(i32) -> bool,
    ) -> Self {
        if let Some(constant) = constant(insts, index) {
            let terms = Vec::new();
            return Self { constant, terms };
        }
        let [rest, last, ..] = insts[index].operands;
        let place = constant(insts, last).filter(|&at| insts[index].op == Op::IAdd && is_place(at));
        let mut address = Self {
            constant: place.unwrap_or(0),
            terms: Vec::new(),
        };
        let mut pending = vec![if place.is_some() { rest } else { index }];
        while let Some(value) = pending.pop() {
            let [a, b, ..] = insts[value].operands;
            let is_dynamic = |operand| constant(insts, operand).is_none();
            let has_room = address.terms.len() + pending.len() < 4 * MAX_DEPTH as usize;
            match (insts[value].op, constant(insts, b)) {
                (Op::IAdd, None) if is_dynamic(a) && has_room => pending.extend([a, b]),
                (Op::IMul, Some(stride @ 1..)) => address.terms.push((stride, a)),
                _ => address.terms.push((1, value)),
            }
        }
        address
    }

    /// The greatest number that divides `stride` and every step.
    pub fn common_stride(&self, stride: u32) -> u32 {
        fn gcd(a: u32, b: u32) -> u32 {
            if b == 0 { a } else { gcd(b, a % b) }
        }
        self.terms
            .iter()
            .fold(stride, |stride, term| gcd(stride, term.0.unsigned_abs()))
    }

    /// The row and the column, in rows of `stride` words. That must divide every step.
    pub fn split(&self, stride: u32) -> (Address, u32) {
        let stride = stride as i32;
        let row = Address {
            constant: self.constant.div_euclid(stride),
            terms: self
                .terms
                .iter()
                .map(|&(step, value)| (step / stride, value))
                .collect(),
        };
        (row, self.constant.rem_euclid(stride) as u32)
    }

    /// The constant comes last, so that neighbours share the rest.
    pub fn emit(&self, editor: &mut Editor) -> Value {
        let mut sum = editor.word(0);
        for &(step, value) in &self.terms {
            let term = editor.op_constant(Op::IMul, value, step as u32);
            sum = editor.op(Op::IAdd, &[sum, term]);
        }
        editor.op_constant(Op::IAdd, sum, self.constant as u32)
    }
}

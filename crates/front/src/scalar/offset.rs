//! Indices that are partly known.

use shadelane_ir::{Op, Value};

use super::Math;

/// A constant plus a value. Keeping them apart keeps addresses affine, and most of them constant.
#[derive(Clone, Copy, Default)]
pub struct Offset {
    pub constant: u32,
    pub dynamic: Option<Value>,
}

impl Offset {
    pub fn new(constant: u32) -> Self {
        Self {
            constant,
            dynamic: None,
        }
    }

    pub fn of(value: Value) -> Self {
        Self {
            constant: 0,
            dynamic: Some(value),
        }
    }

    pub fn plus(self, more: u32) -> Self {
        Self {
            constant: self.constant.wrapping_add(more),
            ..self
        }
    }
}

impl Math<'_> {
    /// `a * factor + b`.
    pub fn scaled_sum(&mut self, a: Offset, factor: u32, b: Offset) -> Offset {
        let scaled = a.dynamic.map(|value| match factor {
            1 => value,
            _ => self.with_word(Op::IMul, value, factor),
        });
        Offset {
            constant: a.constant.wrapping_mul(factor).wrapping_add(b.constant),
            dynamic: match (scaled, b.dynamic) {
                (Some(a), Some(b)) => Some(self.op(Op::IAdd, &[a, b])),
                (a, b) => a.or(b),
            },
        }
    }

    pub fn value_of(&mut self, offset: Offset) -> Value {
        match offset.dynamic {
            None => self.word(offset.constant),
            Some(value) if offset.constant == 0 => value,
            Some(value) => self.with_word(Op::IAdd, value, offset.constant),
        }
    }
}

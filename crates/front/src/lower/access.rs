//! Reads and writes the scalars of a [`Place`].

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{self as ir, AtomicOp, MemoryId, Op, Space, Value};
use smallvec::smallvec;

use super::place::{Home, Place, Words};
use super::{Lowering, ir_type};
use crate::resources::Fallible;
use crate::scalar::{self, Offset, Scalars, SubWord};
use crate::types::{Basic, Scalar, Type};

/// An opaque value is held as one unsigned word.
pub(super) const HANDLE: Basic = Basic {
    scalar: Scalar::Uint,
    columns: 1,
    rows: 1,
};

/// One word of one of several memories.
#[derive(Clone, Copy)]
struct Cell {
    first: MemoryId,
    count: u32,
    which: Offset,
    index: Value,
    /// The lowest bit of a scalar that shares its word.
    shift: Option<Value>,
}

impl Cell {
    fn sub_word(self) -> Option<SubWord> {
        self.shift.map(|shift| SubWord {
            word: self.index,
            shift,
        })
    }
}

impl Lowering<'_> {
    pub(super) fn read(&mut self, place: &Place) -> Scalars {
        let mut values = Scalars::new();
        self.each_part(place, &mut |this, part| this.read_part(part, &mut values));
        values
    }

    pub(super) fn write(&mut self, place: &Place, mut values: &[Value]) {
        if place.is_precise {
            self.body.precise.extend_from_slice(values);
        }
        self.each_part(place, &mut |this, part| {
            let (now, later) = values.split_at(this.scalar_count(part.ty));
            this.write_part(part, now);
            values = later;
        });
    }

    /// Large arrays are cleared by loops.
    pub(super) fn clear(&mut self, place: &Place) -> Fallible {
        const MOST_UNROLLED: usize = 256;
        match place.ty {
            Type::Array(_) if !self.is_checked => {}
            Type::Array(id) if self.scalar_count(place.ty) > MOST_UNROLLED => {
                let start = self.builder.word(0);
                let (label, counter) = self.builder.begin_loop(&[start]);
                let length = self.tree[id].length.unwrap_or(1);
                let is_done = self.math().with_word(Op::IEq, counter[0], length);
                self.builder.break_if(is_done, label, &[]);
                let element = self.element(place, Offset::of(counter[0]));
                self.clear(&element)?;
                let next = self.math().with_word(Op::IAdd, counter[0], 1);
                self.builder.end_loop(&[next], &[]);
            }
            Type::Struct(id) => {
                for index in 0..self.tree[id].members.len() as u32 {
                    let member = self.member(place, index);
                    self.clear(&member)?;
                }
            }
            ty => {
                self.afford(ty, self.builder.span)?;
                let zeros = self.zeros(ty);
                self.write(place, &zeros);
            }
        }
        Ok(())
    }

    /// `operands` are the value and the expected value. The place is an integer in memory.
    pub(super) fn atomic(&mut self, op: AtomicOp, place: &Place, operands: [Value; 2]) -> Value {
        let apply = |this: &mut Self, whole, component: u8| {
            let cell = this.cell(place.home, whole, component.into());
            this.with_memory(cell, 1, |this, memory| {
                this.note_store(memory);
                let args = [cell.index, operands[0], operands[1]];
                smallvec![this.builder.atomic(op, memory, args)]
            })
        };
        let Some(selection) = &place.selection else {
            return apply(self, HANDLE, 0)[0];
        };
        let cases = selection
            .choices
            .iter()
            .map(|choice| (choice.condition, choice.components[0]));
        self.choose(cases.collect(), 1, |this, component| {
            apply(this, selection.whole, component)
        })[0]
    }

    /// Runs the one case whose condition holds, which gives `results` words. A case with no
    /// condition must be the only one.
    ///
    /// The cases stand side by side, so that their number does not deepen the code.
    pub(super) fn choose<T>(
        &mut self,
        cases: Vec<(Option<Value>, T)>,
        results: usize,
        mut run: impl FnMut(&mut Self, T) -> Scalars,
    ) -> Scalars {
        let mut chosen: Scalars = smallvec![self.builder.word(0); results];
        for (condition, case) in cases {
            let Some(condition) = condition else {
                return run(self, case);
            };
            self.builder.begin_if(condition);
            let values = run(self, case);
            self.builder.begin_else(&values);
            chosen = self.builder.end_if(&chosen).into();
        }
        chosen
    }

    /// How many parts an index can pick from.
    pub(super) fn length_of(&mut self, array: &Place) -> Value {
        let fixed = self.fixed_length(array.ty);
        let (None, Type::Array(id), Home::Words(words)) = (fixed, array.ty, array.home) else {
            return self.builder.word(fixed.unwrap_or(1));
        };
        let stride = self
            .resources
            .layouts
            .stride(self.tree[id].element, words.rules);
        let (cell, start) = (
            self.word_cell(words, 0, Scalar::Uint),
            self.math().value_of(words.offset),
        );
        let total = self.with_memory(cell, 1, |this, memory| {
            smallvec![this.builder.op_with(Op::Length, memory.0, &[])]
        })[0];
        let m = &mut self.math();
        let total = match words.rules.in_bytes {
            true => m.with_word(Op::Shl, total, 2),
            false => total,
        };
        let end = m.op(Op::UMax, &[total, start]);
        let size = m.op(Op::ISub, &[end, start]);
        m.with_word(Op::UDiv, size, stride)
    }

    /// Visits the scalars, vectors, matrices and opaque values of a place, in order.
    fn each_part(&mut self, place: &Place, visit: &mut dyn FnMut(&mut Self, &Place)) {
        match place.ty {
            Type::Array(id) => {
                for index in 0..self.tree[id].length.unwrap_or(1) {
                    let element = self.element(place, Offset::new(index));
                    self.each_part(&element, visit);
                }
            }
            Type::Struct(id) => {
                for index in 0..self.tree[id].members.len() as u32 {
                    let member = self.member(place, index);
                    self.each_part(&member, visit);
                }
            }
            Type::Void => {}
            _ => visit(self, place),
        }
    }

    fn read_part(&mut self, part: &Place, out: &mut Scalars) {
        if let (true, Home::Words(words)) = (part.ty.is_opaque(), part.home) {
            return out.push(self.math().value_of(words.offset.plus(words.to_handle)));
        }
        let basic = part.ty.basic().unwrap_or(HANDLE);
        let Some(selection) = &part.selection else {
            return out.extend((0..basic.words()).map(|at| self.load(part.home, basic, at)));
        };
        for word in 0..basic.words() {
            let mut chosen = None;
            for choice in &selection.choices {
                let value = self.load(part.home, selection.whole, choice.word(basic.scalar, word));
                chosen = Some(match (choice.condition, chosen) {
                    (Some(condition), Some(other)) => self.math().select(condition, value, other),
                    _ => value,
                });
            }
            out.extend(chosen);
        }
    }

    fn write_part(&mut self, part: &Place, values: &[Value]) {
        let Some(selection) = &part.selection else {
            let basic = part.ty.basic().unwrap_or(HANDLE);
            for (at, &value) in (0..).zip(values) {
                self.store(part.home, basic, at, value);
                self.trace_write(part.slot, at, value);
            }
            return;
        };
        // Writing back what was there could undo another invocation's store.
        let is_own = matches!(part.home, Home::Variable { first, .. }
            if self.resources.memories[first].is_variable());
        for choice in &selection.choices {
            for (word, &value) in (0..).zip(values) {
                let at = choice.word(selection.whole.scalar, word);
                let store =
                    |this: &mut Self, value| this.store(part.home, selection.whole, at, value);
                match choice.condition {
                    None => store(self, value),
                    Some(condition) if is_own => {
                        let old = self.load(part.home, selection.whole, at);
                        let new = self.math().select(condition, value, old);
                        store(self, new);
                    }
                    Some(_) => self.only_if(choice.condition, |this| store(this, value)),
                }
                if part.slot.is_some() {
                    self.only_if(choice.condition, |this| {
                        this.trace_write(part.slot, at, value)
                    });
                }
            }
        }
    }

    fn only_if(&mut self, condition: Option<Value>, run: impl FnOnce(&mut Self)) {
        let Some(condition) = condition else {
            return run(self);
        };
        self.builder.begin_if(condition);
        run(self);
        self.builder.end_if(&[]);
    }

    fn load(&mut self, home: Home, whole: Basic, at: u32) -> Value {
        let kind = whole.scalar.kind();
        let cell = match home {
            Home::Values(start) => return self.values[(start + at) as usize],
            Home::Constant(words, start) => {
                let bits = self.tree[words][(start + at) as usize];
                return self.builder.constant(ir_type(kind), bits);
            }
            _ => self.cell(home, whole, at),
        };
        let ty = self.resources.memories[cell.first].ty;
        let load = |this: &mut Self, memory| {
            smallvec![match cell.sub_word() {
                Some(place) => place.load(&mut this.builder, memory, whole.scalar),
                None => this.builder.load(ty, memory, cell.index),
            }]
        };
        let mut value = self.with_memory(cell, 1, load)[0];
        if self.resources.memories[cell.first].space == Space::Uniform {
            value = scalar::normalize(&mut self.math(), whole.scalar, value);
        }
        self.of_kind(value, kind)
    }

    fn store(&mut self, home: Home, whole: Basic, at: u32, mut value: Value) {
        let cell = self.cell(home, whole, at);
        if self.resources.memories[cell.first].ty == ir::Type::Word {
            value = self.as_word(value);
        }
        self.with_memory(cell, 0, |this, memory| {
            this.note_store(memory);
            match cell.sub_word() {
                Some(place) => place.store(&mut this.builder, memory, whole.scalar, value),
                None => this.builder.store(memory, cell.index, value),
            }
            Scalars::new()
        });
    }

    /// Makes a bool of a word that stands for one.
    pub(super) fn of_kind(&mut self, value: Value, kind: ScalarKind) -> Value {
        match self.builder.ty(value) == ir_type(kind) {
            true => value,
            false => scalar::convert(&mut self.math(), value, ScalarKind::Uint, kind),
        }
    }

    pub(super) fn as_word(&mut self, value: Value) -> Value {
        match self.builder.ty(value) {
            ir::Type::Bool => self.math().select_words(value, 1, 0),
            _ => value,
        }
    }

    fn note_store(&mut self, memory: MemoryId) {
        if let Space::Buffer { writable } = &mut self.resources.memories[memory].space {
            *writable = true;
        }
    }

    fn cell(&mut self, home: Home, whole: Basic, at: u32) -> Cell {
        match home {
            Home::Variable { first, element } => self.word_cell(
                Words::tight(MemoryId(first.0 + at), element),
                0,
                Scalar::Uint,
            ),
            Home::Words(words) => {
                let (column_stride, row_stride) = words.rules.strides(whole);
                let rows = u32::from(whole.rows);
                let (at, word) = (at / whole.scalar.words(), at % whole.scalar.words());
                let distance = at / rows * column_stride + at % rows * row_stride;
                self.word_cell(words, distance + word * words.rules.word(), whole.scalar)
            }
            _ => unreachable!("a variable that is written has a memory"),
        }
    }

    fn word_cell(&mut self, words: Words, distance: u32, scalar: Scalar) -> Cell {
        let offset = self.math().value_of(words.offset.plus(distance));
        let bytes = words
            .rules
            .in_bytes
            .then(|| SubWord::at_byte(&mut self.math(), offset));
        Cell {
            first: words.first,
            count: words.count,
            which: words.which,
            index: bytes.map_or(offset, |place| place.word),
            shift: bytes
                .filter(|_| scalar.bits() < 32)
                .map(|place| place.shift),
        }
    }

    fn with_memory(
        &mut self,
        cell: Cell,
        results: usize,
        mut run: impl FnMut(&mut Self, MemoryId) -> Scalars,
    ) -> Scalars {
        if cell.which.dynamic.is_none() {
            return run(self, MemoryId(cell.first.0 + cell.which.constant));
        }
        // The next check of the limit refuses the program, so there is no need to finish this.
        if self.is_too_large() {
            return run(self, cell.first);
        }
        let which = self.math().value_of(cell.which);
        let m = &mut self.math();
        let case = |at| {
            (
                Some(m.with_word(Op::IEq, which, at)),
                MemoryId(cell.first.0 + at),
            )
        };
        let cases = (0..cell.count).map(case).collect();
        self.choose(cases, results, run)
    }
}

//! Fills each [`IterationTable`] of the prologue, and reads it in its loop.

use shadelane_ir::{Loop, Op, Value};
use shadelane_opt::Divergence;

use super::Masker;
use crate::prologue::IterationTable;

impl Masker<'_, '_> {
    pub(super) fn fill(&mut self, table: &IterationTable) {
        let (node, width) = (table.node, table.columns.len() as u32);
        let counters = |all: &[Value]| Vec::from_iter(table.counters.iter().map(|&i| all[i]));
        let mut initial = vec![self.out.word(0)];
        initial.extend(self.map(&counters(&node.initial)));
        let (label, params) = self.out.begin_loop(&initial);
        let start = params[0];
        self.out.narrow(start, Divergence::Uniform);
        self.bind(&counters(&node.params), &params[1..]);
        let is_full = self.out.by(Op::IEq, start, table.rows * width);
        self.out.break_if(is_full, label, &[]);

        for &step in &table.steps {
            self.values[step] = self.plain_inst(step);
        }
        let is_first = self.out.by(Op::IEq, self.out.lane, 0);
        for (&value, column) in table.columns.iter().zip(0..) {
            let index = self.out.by(Op::IAdd, start, column);
            let args = [index, self.values[value], is_first];
            self.out.op_with(Op::StoreRow, table.memory.0, &args);
        }
        for &(test, outcome) in &table.tests {
            let leaves = match outcome {
                true => self.values[test],
                false => self.out.op(Op::BNot, &[self.values[test]]),
            };
            self.out.break_if(leaves, label, &[]);
        }
        let mut next = vec![self.out.by(Op::IAdd, start, width)];
        next.extend(self.map(&counters(node.body.exit.args())));
        self.out.end_loop(&next, &[]);
    }

    /// The index of a loop's table, if it has one.
    pub(super) fn table_of(&self, node: &Loop) -> Option<usize> {
        let mut tables = self.prologue.tables.iter();
        tables.position(|table| table.node.label == node.label)
    }

    /// Starts an iteration whose row is at `start`, and gives where the next is.
    ///
    /// No iteration of a counted loop is past the last row. Another loop may be, and then computes the
    /// columns after all.
    pub(super) fn begin_iteration(&mut self, index: usize, start: Value) -> Value {
        let table = &self.prologue.tables[index];
        let width = table.columns.len() as u32;
        let last = (table.rows - 1) * width;
        self.out.narrow(start, Divergence::Uniform);
        let next = self.out.by(Op::IAdd, start, width);
        if !table.is_partial {
            self.row_starts[index] = Some(start);
            return self.out.by(Op::UMin, next, last);
        }
        let is_stored = self.out.by(Op::ULe, start, last);
        self.out.begin_if(is_stored);
        let stored = (0..width).map(|column| self.read_table(index, start, column));
        let stored: Vec<Value> = stored.collect();
        self.out.begin_else(&stored);
        for &step in &table.steps {
            self.values[step] = self.plain_inst(step);
        }
        let computed = self.map(&table.columns);
        let columns = self.out.end_if(&computed);
        self.bind(&table.columns, &columns);
        self.out.by(Op::UMin, next, last + width)
    }

    /// A column's value in this iteration.
    pub(super) fn column(&mut self, value: Value, table: usize, column: u32) -> Value {
        match self.row_starts[table] {
            Some(start) => self.read_table(table, start, column),
            None => self.values[value],
        }
    }

    fn read_table(&mut self, table: usize, start: Value, column: u32) -> Value {
        let index = self.out.by(Op::IAdd, start, column);
        let args = [index, self.out.word(u32::MAX)];
        let memory = self.prologue.tables[table].memory;
        self.out.op_with(Op::LoadOne, memory.0, &args)
    }
}

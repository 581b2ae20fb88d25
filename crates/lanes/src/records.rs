//! Float texels and other `vec4`s, at an index that is not plainly a step from lane to lane.
//!
//! Such records are too far apart for a window, but mostly do turn out to be consecutive, as when
//! a pass reads the pixel beside its own. All the members then share one test and a few loads.

use shadelane_ir::{Function, MemoryId, Node, Op, Value};

use crate::address::Affine;
use crate::writer::Writer;

/// The words in a record.
const RECORD: usize = 4;
/// How far ahead to look for the other members.
const REACH: usize = 48;

/// For each word of a record, the load that reads it, if any does.
pub(crate) type Members = [Option<Value>; RECORD];

/// The load `first`, and those of the next words that follow it in `nodes` before any store.
pub(crate) fn members(function: &Function, first: Value, nodes: &[Node]) -> Members {
    let place = |load: Value| {
        let (memory, index) = (function.insts[load].imm, function.insts[load].operands[0]);
        let [base, offset, ..] = function.insts[index].operands;
        match (function.insts[index].op, function.constant(offset)) {
            (Op::IAdd, Some(offset)) => ((memory, base), offset),
            _ => ((memory, index), 0),
        }
    };
    let run = nodes.iter().take(REACH).map_while(|node| match *node {
        Node::Inst(value) => Some((value, function.insts[value].op)),
        _ => None,
    });
    let run = run.take_while(|&(_, op)| op.is_pure() || op == Op::Load);
    let loads = run.filter_map(|(value, op)| (op == Op::Load).then_some(value));
    let (array, start) = place(first);
    let mut members = [Some(first), None, None, None];
    for load in loads.filter(|&load| place(load).0 == array) {
        if let Some(member) = members.get_mut(place(load).1.wrapping_sub(start) as usize) {
            member.get_or_insert(load);
        }
    }
    members
}

impl Writer<'_> {
    /// Gives a value for each of `members` that there is, if they are best loaded together.
    pub(crate) fn load_members(
        &mut self,
        memory: MemoryId,
        index: Value,
        members: &Members,
        active: Value,
    ) -> Option<Vec<Value>> {
        if !self.shape.is_native() || self.is_scalar(index) {
            return None;
        }
        let words = (0..RECORD as u32).filter(|&word| members[word as usize].is_some());
        let words: Vec<u32> = words.collect();
        if self.memories()[memory].is_bound() && self.may_have_records(index) {
            return Some(self.load_records(memory, index, &words, active));
        }
        let affine = self.affine(index).map(|(affine, _)| affine);
        if words.len() == 1 || affine.is_some_and(|affine| self.is_regular(&affine)) {
            return None;
        }
        self.flush_stores();
        Some(self.load_irregular(memory, index, affine, &words, active))
    }

    /// Whether the lanes could have a record each at this index, though it does not show.
    fn may_have_records(&mut self, index: Value) -> bool {
        let is_a_row = self.shape.rows() == 1;
        is_a_row && self.is_record_start(index, 4) && self.affine(index).is_none()
    }

    /// Whether a sum has a varying term that counts records.
    fn is_record_start(&mut self, index: Value, depth: u32) -> bool {
        let inst = *self.definition(index);
        let [a, b, ..] = inst.operands;
        match inst.op {
            _ if self.is_scalar(index) || depth == 0 => false,
            Op::IAdd => self.is_record_start(a, depth - 1) || self.is_record_start(b, depth - 1),
            op => op == Op::Shl && self.known(b) == Some(RECORD.ilog2()),
        }
    }

    fn load_records(
        &mut self,
        memory: MemoryId,
        index: Value,
        words: &[u32],
        active: Value,
    ) -> Vec<Value> {
        self.flush_stores();
        let first = self.op(Op::FirstLane, &[index]);
        let steps = self.by(Op::IMul, self.lane, RECORD as u32);
        let expected = self.add(first, steps);
        let is_astray = self.op(Op::INe, &[index, expected]);
        let is_astray = self.and(active, is_astray);
        let must_gather = self.op(Op::Any, &[is_astray]);

        self.begin_rare_if(must_gather);
        let gathered = self.load_scattered(memory, index, words, active);
        self.begin_else(&gathered);
        let pick = |&word: &u32| {
            let member = Affine {
                base: first,
                constant: word,
                per_column: RECORD as u32,
                per_row: self.word(0),
            };
            self.load_strided(memory, &member)
        };
        let picked: Vec<Value> = words.iter().map(pick).collect();
        self.end_if(&picked)
    }
}

//! Follows which parts of each `out` parameter, stage output and uninitialised variable have been written.

use std::collections::BTreeMap;

use shadelane_ir::{DebugInfo, Inst, MemoryId, Module, Node, Op, SiteKind, Type, Value};

use super::editor;
use crate::variable::extent;

/// An output whose writes are followed.
#[derive(Clone, Copy)]
pub(super) struct Output {
    /// It has a bit for each scalar that is still unwritten.
    unwritten: MemoryId,
    len: u32,
    /// An array or a large struct has one bit, which any write clears: code often fills a part.
    is_one_part: bool,
}

/// The outputs, by their first slots.
pub(super) fn outputs(module: &mut Module, info: &DebugInfo) -> BTreeMap<u32, Output> {
    let mut outputs = BTreeMap::new();
    for site in &info.sites {
        if let SiteKind::OutputBegins(first) | SiteKind::OutputEnds(first) = site.kind {
            outputs.entry(first).or_insert_with(|| {
                let slots = &info.slots[extent(&info.slots, first as usize)];
                let has_array = slots.iter().any(|slot| slot.name.contains('['));
                Output {
                    unwritten: editor::add_variable(module, "unwritten", 1),
                    len: slots.len() as u32,
                    is_one_part: has_array || slots.len() > u32::BITS as usize,
                }
            });
        }
    }
    outputs
}

/// Writes the code that follows which parts of an output are unwritten.
pub(super) struct Flags<'a> {
    pub insts: &'a mut editor::Insts,
    pub out: &'a mut Vec<Node>,
}

impl Flags<'_> {
    fn push(&mut self, op: Op, imm: u32, args: &[Value]) -> Value {
        let ty = op.result_type().unwrap_or(Type::Word);
        let value = self.insts.push(Inst::new(op, ty, imm, args));
        self.out.push(Node::Inst(value));
        value
    }

    fn word(&mut self, bits: u32) -> Value {
        editor::constant(self.insts, Type::Word, bits)
    }

    pub fn load(&mut self, output: Output) -> Value {
        let zero = self.word(0);
        self.push(Op::Load, output.unwritten.0, &[zero])
    }

    fn store(&mut self, output: Output, parts: Value) {
        let zero = self.word(0);
        self.push(Op::Store, output.unwritten.0, &[zero, parts]);
    }

    /// Not zero if a read of these scalars meets one that is unwritten, or if `needs_all`, only such.
    pub fn unset_among(&mut self, output: Option<Output>, scalars: u32, needs_all: bool) -> Value {
        let Some(output) = output else {
            return self.word(0);
        };
        let (parts, zero) = (self.load(output), self.word(0));
        if output.is_one_part {
            return parts;
        }
        let scalars = self.word(scalars & u32::MAX >> (u32::BITS - output.len));
        let unset = self.push(Op::And, 0, &[parts, scalars]);
        if !needs_all {
            return unset;
        }
        let is_all = self.push(Op::IEq, 0, &[unset, scalars]);
        self.push(Op::Select, 0, &[is_all, unset, zero])
    }

    pub fn begin(&mut self, output: Output) {
        let parts = if output.is_one_part { 1 } else { output.len };
        let all = self.word(u32::MAX >> (u32::BITS - parts));
        self.store(output, all);
    }

    /// Does nothing if `place` is past the output, and so in another variable.
    pub fn written(&mut self, output: Output, place: u32) {
        if place < output.len {
            let part = if output.is_one_part { 0 } else { place };
            let args = [self.load(output), self.word(!(1 << part))];
            let rest = self.push(Op::And, 0, &args);
            self.store(output, rest);
        }
    }
}

//! Makes bindings that overlap one memory, since every later pass takes memories to be disjoint.
//!
//! A launch gets more words: the *union* of each set of bindings that overlap, and for a binding
//! that is only part of it, the words *before* that part. Their length is the part's offset, so a
//! new offset compiles nothing.
//!
//! ```text
//! a       [..........]           a[i]  is  i < length(a) ? union[i] : 0
//! b             [..........]     b[i]  is  i < length(b) ? union[length(before) + i] : 0
//! union   [................]
//! before  [....]
//! ```

use rustc_hash::FxHashMap;
use shadelane_ir::launch::Words;
use shadelane_ir::{
    Call, Callee, Function, FunctionId, Inst, MemoryId, Module, Node, Op, Space, Type,
};
use smallvec::SmallVec;

use super::code::Code;
use super::link::Linker;
use super::{Launch, Shape};
use crate::buffer::union;

impl Launch<'_> {
    /// Adds the shapes and words for the bindings that overlap, where the kernel writes one of them.
    pub fn describe_overlaps(&mut self) {
        if self.written.is_empty() {
            return;
        }
        let mut writable = SmallVec::<[_; 32]>::new();
        for (slot, words) in (0..).zip(&self.words) {
            if let Words::Writable(words @ [_, ..]) = *words {
                writable.push((MemoryId(slot), words));
            }
        }
        writable.sort_unstable_by_key(|(_, words)| words.as_ptr());
        let mut rest = &mut writable[..];
        while let Some(&(_, mut all)) = rest.first() {
            let mut count = 1;
            while let Some(wider) = rest.get(count).and_then(|next| union(all, next.1)) {
                (all, count) = (wider, count + 1);
            }
            let parts;
            (parts, rest) = rest.split_at_mut(count);
            if count == 1
                || !parts
                    .iter()
                    .any(|part| self.written.contains(&part.0.index()))
            {
                continue;
            }
            self.shapes.push(Shape::Union);
            self.words.push(Words::Writable(all));
            parts.sort_unstable_by_key(|(memory, _)| memory.0);
            for &mut (memory, words) in parts {
                let is_whole = words.len() == all.len();
                self.shapes.push(Shape::Part { memory, is_whole });
                if !is_whole {
                    let offset = (words.as_ptr().addr() - all.as_ptr().addr()) / 4;
                    self.words.push(Words::Writable(&all[..offset]));
                }
            }
        }
    }
}

/// Where a binding's words are.
#[derive(Clone, Copy)]
struct Part {
    union: MemoryId,
    /// `None` if it is the whole union.
    before: Option<MemoryId>,
}

/// The bindings of a launch that overlap.
pub(super) struct Overlaps(FxHashMap<MemoryId, Part>);

impl Overlaps {
    /// Takes the launch's last shapes.
    pub fn declare(linker: &mut Linker) -> Self {
        let (mut parts, mut union) = (FxHashMap::default(), MemoryId(0));
        let space = |writable| Space::Buffer { writable };
        while linker.has_shapes() {
            match linker.next_shape() {
                Shape::Part { memory, is_whole } => {
                    let before = (!is_whole).then(|| linker.bind("before", space(false), 0));
                    parts.insert(memory, Part { union, before });
                }
                _ => union = linker.bind("union", space(true), 0),
            }
        }
        Self(parts)
    }

    /// Points each access at its union.
    pub fn redirect(self, kernel: &mut Module) {
        if self.0.is_empty() {
            return;
        }
        let first = kernel.functions.len();
        let (mut accessors, mut ids) = (Vec::new(), FxHashMap::default());
        for Function { body, insts, .. } in kernel.functions.iter_mut() {
            body.walk_mut(&mut |node| {
                let Node::Inst(value) = *node else { return };
                let inst = insts[value];
                let is_access = inst.op.names_memory() && inst.op != Op::Length;
                let Some(&part) = self.0.get(&inst.memory()).filter(|_| is_access) else {
                    return;
                };
                let Some(before) = part.before else {
                    insts[value].imm = part.union.0;
                    return;
                };
                let id = ids.entry((inst.op, inst.atomic, inst.imm));
                let id = *id.or_insert_with(|| {
                    accessors.push(accessor(inst, part.union, before));
                    FunctionId::from(first + accessors.len() - 1)
                });
                let results = Vec::from_iter((inst.ty != Type::Void).then_some(value));
                insts[value] = Inst::new(Op::Param, Type::Word, 0, &[]);
                *node = Node::Call(Box::new(Call {
                    callee: Callee::Function(id),
                    args: inst.args().to_vec(),
                    results,
                    span: inst.span,
                }));
            });
        }
        for accessor in accessors {
            kernel.functions.push(accessor);
        }
    }
}

/// A function that does what `access` does, within its part of the union.
fn accessor(access: Inst, union: MemoryId, before: MemoryId) -> Function {
    let c = Code::new("aliased");
    let mut args = c.params(access.op.arity());
    let [len, offset] = [access.memory(), before].map(|memory| c.length(memory));
    let is_inside = c.ult(args[0], len);
    args[0] = c.iadd(args[0], offset);
    let inside = || match access.op {
        Op::Load => vec![c.load(union, args[0])],
        Op::Atomic => {
            let args = [args[0], args[1], args[2]];
            vec![c.builder().atomic(access.atomic, union, args)]
        }
        _ => {
            c.store(union, args[0], args[1]);
            Vec::new()
        }
    };
    let outside = || Vec::from_iter((access.ty != Type::Void).then(|| c.constant(0)));
    let results = c.choose(is_inside, inside, outside);
    c.finish(&results)
}

//! Loads and stores. The IR has one for each word, and a message moves up to four, so
//! neighbours are joined: a load looks ahead for them, and stores wait for theirs.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use shadelane_ir::{Inst, Node, Op, Region, Span, Value};

use super::Selector;
use super::emit::{Operand, action};
use crate::compile::layout::Segment;
use crate::compile::mir::{self, Action, Effect, MAX_VECTOR, Uniform, access};
use crate::interface::SystemValue;
use crate::isa::{Flag, Opcode, Operation};

/// How many nodes a load looks ahead.
const LOOKAHEAD: usize = 96;

/// The addresses `index * scale + offset` in a segment, for all constant offsets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Row {
    pub segment: Segment,
    index: Option<Value>,
    scale: u32,
}

/// The index and offset of each address, and whether it is its second count.
type Addresses = BTreeSet<(Option<Value>, i32, bool)>;

struct WaitingStores {
    row: Row,
    words: BTreeMap<i32, Operand>,
    span: Span,
}

#[derive(Default)]
pub struct Accesses {
    /// For each kind of memory, at most one row.
    stores: Vec<WaitingStores>,
    /// For each buffer that is used often, the high word of its address plus one.
    next_high: FxHashMap<u32, Operand>,
    /// Whether a fence orders different kinds of memory, with no barrier to do so.
    is_fenced: bool,
}

impl Selector<'_> {
    /// The row and the offset in bytes that an access goes to.
    pub(super) fn locate(&self, inst: &Inst) -> (Row, i32) {
        let home = self.request.layout.homes[inst.memory()].expect("a memory in use has a home");
        let (mut index, mut scale, mut offset) = (inst.operands[0], home.stride, home.start);
        let index = loop {
            if let Some(constant) = self.constant(index) {
                offset = offset.wrapping_add(constant.wrapping_mul(std::mem::take(&mut scale)));
                break None;
            } else if let Some((inner, constant)) = self.with_constant(index, Op::IAdd) {
                (index, offset) = (inner, offset.wrapping_add(constant.wrapping_mul(scale)));
            } else if let Some((inner, count)) = self.with_constant(index, Op::Shl) {
                (index, scale) = (inner, scale.wrapping_shl(count));
            } else if let Some((inner, factor)) = self.with_constant(index, Op::IMul) {
                (index, scale) = (inner, scale.wrapping_mul(factor));
            } else {
                break Some(index);
            }
        };
        let segment = home.segment;
        (
            Row {
                segment,
                index,
                scale,
            },
            offset as i32,
        )
    }

    /// The kinds of [`Effect`] that a segment belongs to. What nothing writes belongs to none.
    pub(super) fn kind(&self, segment: Segment) -> u8 {
        match segment {
            Segment::Ubo(_) => 0,
            Segment::Buffer(binding) if !self.request.layout.written.contains(&binding) => 0,
            Segment::Local => Effect::ARRAYS,
            _ if self.accesses.is_fenced => Effect::BUFFERS | Effect::SHARED,
            Segment::Buffer(_) => Effect::BUFFERS,
            Segment::Shared => Effect::SHARED,
        }
    }

    fn buffer_word(&self, binding: u32, word: u32) -> Operand {
        self.request
            .layout
            .system_word((SystemValue::Ssbo, binding), word)
            .into()
    }

    /// Looks over the program's accesses, at its start.
    pub(super) fn prepare_buffers(&mut self) {
        let mut messages = BTreeMap::new();
        self.survey(&self.function.body, false, &mut messages);
        for (binding, _) in messages.into_iter().filter(|(_, places)| places.len() > 1) {
            let next = self.add(self.buffer_word(binding, 1), 1.into());
            self.accesses.next_high.insert(binding, next);
        }
    }

    /// Notes about how many addresses are computed in each buffer. One in a loop counts twice.
    fn survey(
        &mut self,
        region: &Region,
        is_in_loop: bool,
        messages: &mut BTreeMap<u32, Addresses>,
    ) {
        let op_at = |at: usize| match region.nodes.get(at) {
            Some(Node::Inst(value)) => Some(self.function.insts[*value].op),
            _ => None,
        };
        let is_lone_fence = |at| {
            op_at(at) == Some(Op::Fence) && !matches!(op_at(at + 1), Some(Op::Fence | Op::Barrier))
        };
        self.accesses.is_fenced |= (0..region.nodes.len()).any(is_lone_fence);
        for node in &region.nodes {
            if let Node::Inst(value) = node
                && let inst = &self.function.insts[*value]
                && matches!(inst.op, Op::Load | Op::Store | Op::Atomic)
                && let (
                    Row {
                        segment: Segment::Buffer(binding),
                        index,
                        ..
                    },
                    offset,
                ) = self.locate(inst)
            {
                let place = if inst.op == Op::Atomic {
                    offset
                } else {
                    offset & !15
                };
                messages
                    .entry(binding)
                    .or_default()
                    .extend([(index, place, false), (index, place, is_in_loop)]);
            }
            let is_in_loop = is_in_loop || matches!(node, Node::Loop(_));
            for inner in node.regions() {
                self.survey(inner, is_in_loop, messages);
            }
        }
    }

    /// The two sources that name an address, and the flag for its segment.
    pub(super) fn address(&mut self, row: Row, offset: i32) -> ([Operand; 2], Option<Flag>) {
        let scaled = row.index.map_or(0.into(), |index| {
            let index = self.word(index);
            self.times(index, row.scale)
        });
        let bytes = self.add(scaled, (offset as u32).into());
        let binding = match row.segment {
            Segment::Ubo(ubo) => return ([bytes, ubo.into()], Some(Flag::Ubo)),
            Segment::Shared => return ([bytes, 0.into()], Some(Flag::Wls)),
            Segment::Local => return ([bytes, 0.into()], Some(Flag::Tl)),
            Segment::Buffer(binding) => binding,
        };
        let [start, high] = [0, 1].map(|word| self.buffer_word(binding, word));
        let low = self.add(start, bytes);
        // The sum has carried if it is below the start.
        let high = match self.accesses.next_high.get(&binding) {
            _ if low == start => high,
            Some(&next) => self.out.pure(
                Opcode::Csel,
                &[Flag::U32, Flag::Gt],
                &[start, low, next, high],
            ),
            None => {
                let carry = self
                    .out
                    .pure(Opcode::Icmp, &[Flag::U32, Flag::Gt], &[start, low]);
                self.add(carry, high)
            }
        };
        ([low, high], None)
    }

    pub(super) fn message(
        &mut self,
        operation: Operation,
        address: [Operand; 2],
        effect: Effect,
    ) -> mir::Inst {
        let inst = self
            .out
            .inst(Action::new(operation, &address.map(|part| part.arg), None));
        mir::Inst { effect, ..inst }
    }

    /// `later` are the nodes after `value` in its region.
    pub(super) fn access(&mut self, value: Value, later: &[Node]) -> Option<Operand> {
        let inst = &self.function.insts[value];
        match inst.op {
            Op::Load => return Some(self.load(value, later)),
            Op::Atomic => return Some(self.atomic(inst)),
            Op::Store => self.store(inst),
            Op::Length => {
                let home = self.request.layout.homes[inst.memory()]?;
                let Segment::Buffer(binding) = home.segment else {
                    return Some(self.request.module.memories[inst.memory()].len.into());
                };
                return Some(self.shift(Opcode::RshiftOr, self.buffer_word(binding, 2), 2.into()));
            }
            Op::Barrier => {
                self.flush_stores(u8::MAX);
                let mut barrier = self.out.inst(action(Opcode::Barrier, &[], &[]));
                barrier.effect = Effect::writing(Effect::BUFFERS | Effect::SHARED);
                self.out.push(barrier);
            }
            _ => self.flush_stores(u8::MAX),
        }
        None
    }

    /// Where a load reads, to the word, and which half of that holds a 16-bit uniform.
    fn locate_load(&self, inst: &Inst) -> (Row, i32, Option<u32>) {
        let (row, offset) = self.locate(inst);
        let half = match (row.segment, row.index) {
            (Segment::Ubo(ubo), None) => self.request.layout.half_at(ubo, offset as u32),
            _ => None,
        };
        half.map_or((row, offset, None), |byte| {
            (row, byte as i32 & !3, Some(byte / 2 % 2))
        })
    }

    fn load(&mut self, value: Value, later: &[Node]) -> Operand {
        let (row, offset, lane) = self.locate_load(&self.function.insts[value]);
        let placed =
            |word: Operand, lane: Option<u32>| lane.map_or(word, |lane| word.in_half(lane));
        let pushed = |offset: i32| match (row.segment, row.index) {
            (Segment::Ubo(ubo), None) => Some(Uniform {
                ubo,
                offset: offset as u32,
            })
            .filter(|&u| self.request.layout.is_pushed(u)),
            _ => None,
        };
        if let Some(uniform) = pushed(offset) {
            return placed(uniform.into(), lane);
        }
        let kind = self.kind(row.segment);
        let is_ordered = self.accesses.is_fenced && kind & Effect::BUFFERS != 0;

        let mut wanted = vec![(offset, value, lane)];
        for node in later.iter().take(if is_ordered { 0 } else { LOOKAHEAD }) {
            let Node::Inst(other) = node else { break };
            let inst = &self.function.insts[*other];
            if inst.op == Op::Load && self.places[*other].is_none() {
                let (other_row, at, lane) = self.locate_load(inst);
                let is_near = other_row == row
                    && at.abs_diff(offset) < 4 * MAX_VECTOR
                    && pushed(at).is_none();
                wanted.extend(is_near.then_some((at, *other, lane)));
            } else if inst.op.has_effect() {
                let is_elsewhere =
                    inst.op.names_memory() && self.kind(self.locate(inst).0.segment) & kind == 0;
                if !is_elsewhere && kind != 0 {
                    break;
                }
            }
        }
        let start = wanted.iter().map(|&(at, ..)| at).min().unwrap_or(offset);
        wanted.retain(|&(at, ..)| at.abs_diff(start) < 4 * MAX_VECTOR);
        let words = wanted
            .iter()
            .map(|&(at, ..)| at.abs_diff(start) / 4 + 1)
            .max()
            .unwrap_or(1);

        self.flush_stores(kind);
        let (address, segment) = self.address(row, start);
        let effect = if is_ordered {
            Effect::writing(kind)
        } else {
            Effect::reading(kind)
        };
        let mut inst = self.message(access(Opcode::Load, words, segment), address, effect);
        inst.results = self.out.code.new_vector(words);
        for (at, value, lane) in wanted {
            self.places[value] = Some(placed(
                inst.results.word(at.abs_diff(start) / 4).into(),
                lane,
            ));
        }
        self.out.push(inst);
        self.float(value)
    }

    fn store(&mut self, inst: &Inst) {
        let (row, offset) = self.locate(inst);
        let word = self.word(inst.operands[1]);
        if !self
            .accesses
            .stores
            .iter()
            .any(|waiting| waiting.row == row)
        {
            self.flush_stores(self.kind(row.segment));
            let (words, span) = (BTreeMap::new(), inst.span);
            self.accesses
                .stores
                .push(WaitingStores { row, words, span });
        }
        for waiting in self
            .accesses
            .stores
            .iter_mut()
            .filter(|waiting| waiting.row == row)
        {
            waiting.words.insert(offset, word);
        }
        // Values that wait take registers, so a full vector goes at once.
        let is_full = |waiting: &WaitingStores| {
            let run = (0..MAX_VECTOR as i32).map(|back| offset.wrapping_sub(4 * back));
            waiting.row == row
                && waiting.words.len().is_multiple_of(4)
                && run.into_iter().all(|at| waiting.words.contains_key(&at))
        };
        if self.accesses.stores.iter().any(is_full) {
            self.flush_stores(self.kind(row.segment));
        }
    }

    /// Emits the waiting stores to these kinds of memory.
    pub(super) fn flush_stores(&mut self, kinds: u8) {
        let outer = self.out.span;
        for waiting in std::mem::take(&mut self.accesses.stores) {
            let kind = self.kind(waiting.row.segment);
            if kind & kinds == 0 {
                self.accesses.stores.push(waiting);
                continue;
            }
            self.out.span = waiting.span;
            let words: Vec<(i32, Operand)> = waiting.words.into_iter().collect();
            let runs = words.chunk_by(|a, b| a.0.abs_diff(b.0) == 4);
            for run in runs.flat_map(|run| run.chunks(MAX_VECTOR as usize)) {
                let (address, segment) = self.address(waiting.row, run[0].0);
                let mut inst = self.message(
                    access(Opcode::Store, run.len() as u32, segment),
                    address,
                    Effect::writing(kind),
                );
                inst.staged = self
                    .out
                    .gather(&Vec::from_iter(run.iter().map(|&(_, word)| word)), 0);
                self.out.push(inst);
            }
        }
        self.out.span = outer;
    }
}

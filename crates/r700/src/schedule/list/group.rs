//! Fills one ALU group from the instructions that are ready.

use super::{OpenClause, Placed, Scheduler};
use crate::isa::ports::Read;
use crate::isa::{AluOp, CLAUSE_SLOTS, Slots, TRANS};
use crate::machine::Kind;
use crate::schedule::bundle::{Entry, Item, Refusal};
use crate::schedule::graph::{Node, Role};

/// How many ready instructions a group is offered, which keeps a huge block linear.
const CANDIDATES: usize = 48;

/// What the group that is being filled has so far.
#[derive(Default)]
struct Filling {
    results: i32,
    uses_address: bool,
    loads_address: bool,
    ends_clause: bool,
}

impl Scheduler<'_> {
    /// Places a group, unless nothing that is ready fits the clause.
    pub(super) fn group(&mut self) -> bool {
        if self
            .clause
            .is_some_and(|open| open.size > self.plan.clause_size)
        {
            self.close_clause();
        }
        let clause = *self.clause.get_or_insert(OpenClause {
            first_placed: self.out.placed.len(),
            start: self.tick,
            size: 0,
            address: None,
        });
        self.bundle.clear();
        let mut filling = Filling::default();
        if self.fill(clause, &mut filling).is_err() {
            return false;
        }
        self.add_enders(clause, &mut filling);
        if self.bundle.entries.is_empty() {
            return false;
        }
        self.commit(clause);
        if filling.ends_clause {
            self.close_clause();
        }
        true
    }

    /// Offers the ready instructions in turn. It fails if the first needs a new clause.
    fn fill(&mut self, clause: OpenClause, filling: &mut Filling) -> Result<(), Refusal> {
        let (graph, plan) = (self.graph, self.plan);
        let most_urgent = self.ready_alu.first().map_or(0, |&id| plan.priorities[id]);
        let mut at = 0;
        while at < self.ready_alu.len().min(CANDIDATES) && !self.bundle.is_full() {
            let (id, is_first) = (self.ready_alu[at], self.bundle.entries.is_empty());
            let node = &graph.nodes[id];
            let growth = self.growth(node);
            let is_premature = plan.priorities[id] < most_urgent - plan.window;
            let is_crowded = self.pressure() + filling.results + growth > plan.live_limit;
            if !is_first && growth > 0 && (is_premature || is_crowded) {
                at += 1;
                continue;
            }
            match self.offer(id, clause, filling) {
                Ok(()) => {
                    self.ready_alu.remove(at);
                    self.release(&node.no_earlier);
                    if plan.shares_constants && !node.halves.is_empty() {
                        self.add_sharers(at, clause, filling);
                    }
                    at = if node.no_earlier.is_empty() { at } else { 0 };
                }
                Err(Refusal::Clause) if is_first && !plan.is_patient => {
                    return Err(Refusal::Clause);
                }
                Err(_) => at += 1,
            }
        }
        Ok(())
    }

    /// Adds those that read only constants that the group has ports open for already.
    fn add_sharers(&mut self, mut at: usize, clause: OpenClause, filling: &mut Filling) {
        while at < self.ready_alu.len().min(CANDIDATES) && !self.bundle.is_full() {
            let (id, graph) = (self.ready_alu[at], self.graph);
            let node = &graph.nodes[id];
            let shares = !node.halves.is_empty() && self.bundle.reads_all(&node.halves);
            if shares && node.no_earlier.is_empty() && self.offer(id, clause, filling).is_ok() {
                self.ready_alu.remove(at);
            } else {
                at += 1;
            }
        }
    }

    fn add_enders(&mut self, clause: OpenClause, filling: &mut Filling) {
        let mut at = 0;
        while let Some(&id) = self.ready_enders.get(at) {
            let node = &self.graph.nodes[id];
            let is_due = match node.role {
                Role::Kill if filling.ends_clause || self.plain_left == 0 => true,
                Role::Kill => self.ready_alu.is_empty() && self.bundle.entries.is_empty(),
                _ => self.left == 1 && !filling.ends_clause,
            };
            if is_due && self.offer(id, clause, filling).is_ok() {
                self.ready_enders.remove(at);
                self.release(&node.no_earlier);
                filling.ends_clause = true;
            } else {
                at += 1;
            }
        }
    }

    fn register_read(&self, value: usize, clause: OpenClause) -> Read {
        match self.out.lives[value].forwarded(self.tick, clause.start) {
            Some(_) => Read::Forwarded,
            None => Read::Register {
                register: self.graph.values[value].reg as u32,
                channel: self.channel(value),
            },
        }
    }

    fn entry(&self, id: usize, clause: OpenClause) -> Entry {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        let mut reads = [[Read::Nothing; 3]; 4];
        let per_slot = if node.slots == Slots::Four { 2 } else { 3 };
        for (index, operand) in node.operands.iter().enumerate() {
            reads[index / per_slot][index % per_slot] =
                operand.map_or(Read::Constant, |value| self.register_read(value, clause));
        }
        let result = node.written().next();
        let mut channels = result.map_or(15, |value| self.allowed_channels(value));
        match node.inst.kind {
            Kind::Load(element) => {
                // No other read shares this port, as the register is not known here.
                let register = (graph.code.pins.len() + id) as u32;
                let channel = graph.code.arrays[element.array].channel;
                reads[0][0] = Read::Register { register, channel };
            }
            Kind::Store(element) => channels = 1 << graph.code.arrays[element.array].channel,
            _ => {}
        }
        Entry {
            item: Item::Node(id),
            slots: node.slots,
            channels,
            class: result.map(|value| graph.class_of[graph.values[value].reg]),
            reads,
        }
    }

    /// Tries to add a node. One that needs another value in AR gets its `MOVA_INT` instead.
    fn offer(
        &mut self,
        id: usize,
        clause: OpenClause,
        filling: &mut Filling,
    ) -> Result<(), Refusal> {
        let (node, room) = (&self.graph.nodes[id], CLAUSE_SLOTS - clause.size);
        if let Some(index) = node.index {
            if filling.loads_address {
                return Err(Refusal::Group);
            }
            if clause.address != node.index {
                return self
                    .load_address(index, clause, filling)
                    .and(Err(Refusal::Group));
            }
        }
        if !self.bundle.may_take(node.slots, &node.halves) {
            return Err(Refusal::Group);
        }
        let entry = self.entry(id, clause);
        self.bundle.add(entry, &node.halves, &node.literals, room)?;
        filling.uses_address |= node.index.is_some();
        filling.results += node.written().count() as i32;
        self.retire(node);
        Ok(())
    }

    fn load_address(
        &mut self,
        value: usize,
        clause: OpenClause,
        filling: &mut Filling,
    ) -> Result<(), Refusal> {
        let mut ready = self.ready_alu.iter().take(CANDIDATES);
        let is_in_use = clause.address.is_some()
            && ready.any(|&id| self.graph.nodes[id].index == clause.address);
        if filling.uses_address || is_in_use {
            return Err(Refusal::Group);
        }
        let mut reads = [[Read::Nothing; 3]; 4];
        reads[0][0] = self.register_read(value, clause);
        let entry = Entry {
            item: Item::Address(value),
            slots: Slots::Vector,
            // Each slot loads its own element of AR, and indexed operands read x.
            channels: 1,
            class: None,
            reads,
        };
        self.bundle
            .add(entry, &[], &[], CLAUSE_SLOTS - clause.size)?;
        filling.loads_address = true;
        Ok(())
    }

    fn commit(&mut self, mut clause: OpenClause) {
        let (graph, entries) = (self.graph, self.bundle.entries.clone());
        let mut preferences = [[0, 1, 2, 3]; 5];
        for (entry, preference) in entries.iter().zip(&mut preferences) {
            match entry.item {
                Item::Address(value) => {
                    self.read(value);
                    clause.address = Some(value);
                }
                Item::Node(id) => {
                    let node = &graph.nodes[id];
                    for &value in node.operands.iter().flatten() {
                        self.read(value);
                    }
                    if let Some(value) = node.written().next() {
                        *preference = self.preferences(value);
                    }
                }
            }
        }
        let channels = self.bundle.channels(self.bundle.trans, &preferences);
        let channels = channels.expect("the bundle took each entry because they all fit");
        let mut swizzles = self.bundle.swizzles.into_iter();
        for (index, (entry, channel)) in entries.iter().zip(channels).enumerate() {
            let mut placed = Placed {
                item: entry.item,
                tick: self.tick,
                is_trans: self.bundle.trans == Some(index),
                channel,
                swizzles: [0; 4],
            };
            let width = if entry.slots == Slots::Four { 4 } else { 1 };
            placed.swizzles[..width].fill_with(|| swizzles.next().unwrap_or(0));
            self.out.placed.push(placed);
            if let Item::Node(id) = entry.item {
                self.write_results(&graph.nodes[id], placed);
                self.release(&graph.nodes[id].later);
            }
        }
        clause.size += self.bundle.size();
        let stores_by_index = entries
            .iter()
            .any(|entry| matches!(entry.item, Item::Node(id) if graph.nodes[id].stores_by_index()));
        // A NOP follows such a store, unless the clause ends there.
        let groups = 1 + u32::from(stores_by_index);
        clause.size = CLAUSE_SLOTS.min(clause.size + usize::from(stores_by_index));
        self.clause = Some(clause);
        self.out.block_groups[self.block] += groups;
        self.tick += groups;
    }

    fn write_results(&mut self, node: &Node, placed: Placed) {
        let op = node.inst.op().unwrap_or_default();
        for (value, result) in node.results.into_iter().zip(0..) {
            let Some(value) = value else { continue };
            let (channel, slot) = match node.slots {
                Slots::Four if op == AluOp::CubeFace => (result, result),
                Slots::Four => (placed.channel, 0),
                _ if placed.is_trans => (placed.channel, TRANS as u8),
                _ => (placed.channel, placed.channel),
            };
            self.write(value, channel, Some(slot));
            // An op of three sources has no write mask.
            self.out.lives[value].held_until += u32::from(op.sources() == 3);
        }
    }
}

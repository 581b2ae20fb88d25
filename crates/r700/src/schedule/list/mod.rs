//! Makes one schedule from a [`Plan`]: top down, group by group, choosing channels on the way.
//!
//! Going top down, each operand's channel and whether PV or PS holds it are known when an
//! instruction is placed, so the read ports are checked exactly. Registers are numbered later.

mod group;

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;

use super::bundle::{Bundle, Item, Lines};
use super::graph::{Graph, Node, Role};
use super::plan::Plan;
use crate::isa::CLAUSE_FETCHES;
use crate::machine::Reg;

/// The channel of a register that has none yet.
const UNSET: u8 = 4;

/// An instruction in its place.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub item: Item,
    /// Each group, fetch and export has its own, and so does each edge of a block.
    pub tick: u32,
    pub is_trans: bool,
    pub channel: u8,
    pub swizzles: [u8; 4],
}

#[derive(Clone)]
pub(super) struct Clause {
    pub block: usize,
    pub role: Role,
    pub placed: Range<usize>,
    pub lines: Lines,
}

/// When a value is written and read.
#[derive(Clone, Copy, Default)]
pub(super) struct Life {
    pub written: u32,
    /// The last tick at which a register must hold it. It is `written` if none must.
    pub held_until: u32,
    /// Where the next group finds it, if that is in the same clause.
    pub forwarded_in: Option<u8>,
    /// Whether it is needed outside the clause that writes it.
    pub outlives_clause: bool,
}

#[derive(Clone, Default)]
pub(super) struct Schedule {
    pub placed: Vec<Placed>,
    pub clauses: Vec<Clause>,
    /// For each virtual register.
    pub channels: Vec<u8>,
    pub lives: Vec<Life>,
    pub block_ticks: Vec<Range<u32>>,
    pub block_groups: Vec<u32>,
    /// The most values that were live at once.
    pub peak: u32,
}

impl Life {
    /// The slot that forwards it to the group at `tick`, of a clause that began at `clause_start`.
    pub fn forwarded(&self, tick: u32, clause_start: u32) -> Option<u8> {
        self.forwarded_in
            .filter(|_| self.written + 1 == tick && self.written >= clause_start)
    }
}

/// A four-slot node whose operands lie in channels that the ports cannot serve.
pub(super) struct Stuck(pub usize);

struct Scheduler<'a> {
    graph: &'a Graph<'a>,
    plan: &'a Plan,
    out: Schedule,
    /// The tick that is being filled.
    tick: u32,
    block: usize,
    /// The nodes of the block that are left, exports aside; and those of them that end no clause.
    left: usize,
    plain_left: usize,
    waits: Vec<u32>,
    readers: Vec<u32>,
    /// A bit for each channel that a class has given out.
    class_channels: Vec<u8>,
    live: [i32; 4],
    /// Each with the most urgent first.
    ready_alu: Vec<usize>,
    ready_fetches: Vec<usize>,
    ready_enders: Vec<usize>,
    clause: Option<OpenClause>,
    bundle: Bundle,
}

#[derive(Clone, Copy)]
struct OpenClause {
    first_placed: usize,
    start: u32,
    size: usize,
    /// The value in AR.
    address: Option<usize>,
}

pub(super) fn schedule(graph: &Graph, plan: &Plan) -> Result<Schedule, Stuck> {
    let pins = graph.code.pins.iter();
    let channels: Vec<u8> = pins.map(|pin| pin.channel.unwrap_or(UNSET)).collect();
    let pinned = |class: &[Reg]| class.iter().fold(0, |mask, &reg| mask | 1 << channels[reg]);
    let mut scheduler = Scheduler {
        graph,
        plan,
        tick: 0,
        block: 0,
        left: 0,
        plain_left: 0,
        waits: graph.nodes.iter().map(|node| node.waits).collect(),
        readers: graph.values.iter().map(|value| value.readers).collect(),
        class_channels: graph.classes.iter().map(|class| pinned(class)).collect(),
        live: [0; 4],
        ready_alu: Vec::new(),
        ready_fetches: Vec::new(),
        ready_enders: Vec::new(),
        clause: None,
        bundle: Bundle::default(),
        out: Schedule {
            placed: Vec::with_capacity(graph.nodes.len()),
            channels,
            lives: vec![Life::default(); graph.values.len()],
            block_groups: vec![0; graph.blocks.len()],
            ..Schedule::default()
        },
    };
    for block in 0..graph.blocks.len() {
        scheduler.block = block;
        scheduler.schedule_block()?;
    }
    Ok(scheduler.out)
}

impl Scheduler<'_> {
    fn schedule_block(&mut self) -> Result<(), Stuck> {
        let (graph, start) = (self.graph, self.tick);
        let block = &graph.blocks[self.block];
        self.live = [0; 4];
        for value in block.live_in.clone() {
            self.write(value, self.best_channel(value), None);
            self.out.lives[value].outlives_clause = true;
        }
        self.tick += 1;
        let with_role = |roles: &'static [Role]| {
            block
                .nodes
                .clone()
                .filter(move |&id| roles.contains(&graph.nodes[id].role))
        };
        self.plain_left = with_role(&[Role::Alu, Role::Fetch]).count();
        self.left = self.plain_left + with_role(&[Role::Kill, Role::Predicate]).count();
        for id in block.nodes.clone().filter(|&id| graph.nodes[id].waits == 0) {
            self.make_ready(id);
        }
        while self.left > 0 {
            let urgency = |ready: &[usize]| ready.first().map(|&id| self.plan.priorities[id]);
            let fetches_first = urgency(&self.ready_fetches) > urgency(&self.ready_alu);
            let had_clause = self.clause.is_some();
            if fetches_first {
                self.fetch_clause();
            } else if !self.group() {
                self.close_clause();
                if let Some(&stuck) = self.ready_alu.first().filter(|_| !had_clause) {
                    return Err(Stuck(stuck));
                }
            }
        }
        self.close_clause();
        for id in with_role(&[Role::Export]) {
            let first = self.out.placed.len();
            self.place_alone(id);
            self.add_clause(Role::Export, first);
        }
        for value in block
            .values
            .clone()
            .filter(|&v| graph.values[v].is_live_out)
        {
            let life = &mut self.out.lives[value];
            (life.held_until, life.outlives_clause) = (self.tick, true);
        }
        self.out.block_ticks.push(start..self.tick + 1);
        Ok(())
    }

    fn make_ready(&mut self, id: usize) {
        let ready = match self.graph.nodes[id].role {
            Role::Alu => &mut self.ready_alu,
            Role::Fetch => &mut self.ready_fetches,
            Role::Kill | Role::Predicate => &mut self.ready_enders,
            Role::Export => return,
        };
        let key = |id: usize| (Reverse(self.plan.priorities[id]), id);
        ready.insert(ready.partition_point(|&other| key(other) < key(id)), id);
    }

    fn release(&mut self, nodes: &[usize]) {
        for &id in nodes {
            self.waits[id] -= 1;
            if self.waits[id] == 0 {
                self.make_ready(id);
            }
        }
    }

    fn pressure(&self) -> i32 {
        self.live.iter().sum()
    }

    fn dies_at_next_read(&self, value: usize) -> bool {
        self.readers[value] == 1 && !self.graph.values[value].is_live_out
    }

    /// How many more values are live after a node than before.
    fn growth(&self, node: &Node) -> i32 {
        let freed = node.reads.iter().filter(|&&v| self.dies_at_next_read(v));
        node.written().count() as i32 - freed.count() as i32
    }

    /// Counts a node as done with its operands, which frees those that overwrite them.
    fn retire(&mut self, node: &Node) {
        for &value in &node.reads {
            if self.dies_at_next_read(value) {
                self.live[usize::from(self.channel(value))] -= 1;
            }
            self.readers[value] -= 1;
        }
        if node.role != Role::Export {
            self.left -= 1;
        }
        self.plain_left -= usize::from(matches!(node.role, Role::Alu | Role::Fetch));
    }

    fn channel(&self, value: usize) -> u8 {
        self.out.channels[self.graph.values[value].reg]
    }

    fn allowed_channels(&self, value: usize) -> u8 {
        let reg = self.graph.values[value].reg;
        match self.out.channels[reg] {
            UNSET => !self.class_channels[self.graph.class_of[reg]] & 15,
            channel => 1 << channel,
        }
    }

    /// The channels from the best for a value to the worst: those with the fewest live values,
    /// and not one that already has three operands of a dot product that reads it.
    fn preferences(&self, value: usize) -> [u8; 4] {
        let (graph, reg) = (self.graph, self.graph.values[value].reg);
        let mut costs = self.live;
        if let Some(favourite) = costs.get_mut(usize::from(self.plan.channels[reg])) {
            *favourite -= 500;
        }
        for &reader in &graph.wide_readers[reg] {
            let mut counts = [0; 5];
            for &operand in &graph.nodes[reader].reads {
                counts[usize::from(self.channel(operand))] += 1;
            }
            for (cost, count) in costs.iter_mut().zip(counts) {
                *cost += [0, 0, 1, 1000][count.min(3)];
            }
        }
        let mut order = [0, 1, 2, 3];
        order.sort_by_key(|&channel| costs[usize::from(channel)]);
        order
    }

    fn best_channel(&self, value: usize) -> u8 {
        let allowed = self.allowed_channels(value);
        if allowed.is_power_of_two() {
            return allowed.ilog2() as u8;
        }
        let mut preferences = self.preferences(value).into_iter();
        preferences
            .find(|channel| allowed >> channel & 1 == 1)
            .expect("a class has room")
    }

    fn write(&mut self, value: usize, channel: u8, forwarded_in: Option<u8>) {
        let held = &self.graph.values[value];
        self.out.channels[held.reg] = channel;
        self.class_channels[self.graph.class_of[held.reg]] |= 1 << channel;
        self.live[usize::from(channel)] += i32::from(held.readers > 0 || held.is_live_out);
        self.out.peak = self.out.peak.max(self.pressure() as u32);
        self.out.lives[value] = Life {
            written: self.tick,
            held_until: self.tick,
            forwarded_in,
            outlives_clause: false,
        };
    }

    fn read(&mut self, value: usize) {
        let start = self.clause.map_or(self.tick, |clause| clause.start);
        let life = &mut self.out.lives[value];
        if life.forwarded(self.tick, start).is_none() {
            life.held_until = self.tick;
            life.outlives_clause |= life.written < start;
        }
    }

    fn add_clause(&mut self, role: Role, first_placed: usize) {
        self.out.clauses.push(Clause {
            block: self.block,
            role,
            placed: first_placed..self.out.placed.len(),
            lines: std::mem::take(&mut self.bundle.lines),
        });
    }

    fn close_clause(&mut self) {
        if let Some(clause) = self.clause.take().filter(|clause| clause.size > 0) {
            self.add_clause(Role::Alu, clause.first_placed);
        }
    }

    /// Places a fetch or an export.
    fn place_alone(&mut self, id: usize) {
        let node = &self.graph.nodes[id];
        node.reads.iter().for_each(|&value| self.read(value));
        self.retire(node);
        for value in node.written() {
            self.write(value, self.best_channel(value), None);
            let life = &mut self.out.lives[value];
            (life.held_until, life.outlives_clause) = (self.tick + 1, true);
        }
        self.out.placed.push(Placed {
            item: Item::Node(id),
            tick: self.tick,
            is_trans: false,
            channel: 0,
            swizzles: [0; 4],
        });
        self.tick += 1;
    }

    fn fetch_clause(&mut self) {
        self.close_clause();
        let (graph, first) = (self.graph, self.out.placed.len());
        let (mut taken, mut count) = (SmallVec::<[usize; 16]>::new(), 0);
        // Buffers are read in VTX clauses, and textures in TEX clauses.
        let reads_buffer = |id: usize| graph.nodes[id].inst.reads_buffer();
        let kind = self.ready_fetches.first().map(|&id| reads_buffer(id));
        let is_of_kind = |&id: &usize| Some(reads_buffer(id)) == kind;
        while let Some(at) = self.ready_fetches.iter().position(is_of_kind) {
            let id = self.ready_fetches[at];
            let node = &graph.nodes[id];
            count += node.inst.sources.len() / 4;
            let is_crowded = self.pressure() + self.growth(node) > self.plan.fetch_limit;
            if !taken.is_empty() && (count > CLAUSE_FETCHES || is_crowded) {
                break;
            }
            taken.push(self.ready_fetches.remove(at));
            self.place_alone(id);
        }
        self.add_clause(Role::Fetch, first);
        for id in taken {
            self.release(&graph.nodes[id].no_earlier);
            self.release(&graph.nodes[id].later);
        }
    }
}

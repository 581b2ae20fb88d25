//! The choices that steer the list scheduler, and how the search makes and varies them.

use shadelane_gpu::Random;

use super::bundle::Item;
use super::graph::{Graph, Node, Role};
use super::list::Schedule;
use crate::isa::{CLAUSE_SLOTS, Slots};

/// The priority of one group of latency.
const STEP: i32 = 16;
const NO_LIMIT: i32 = 1 << 28;
const NO_FAVOURITE: u8 = 4;

#[derive(Clone)]
pub(super) struct Plan {
    /// Of the nodes that are ready, the highest goes first.
    pub priorities: Vec<i32>,
    /// The channel that each virtual register would like, if any.
    pub channels: Vec<u8>,
    /// A node that adds a live value waits if it is this much less urgent than the first.
    pub window: i32,
    /// It also waits if this many are live.
    pub live_limit: i32,
    /// A fetch clause ends once this many are live.
    pub fetch_limit: i32,
    /// An ALU clause ends once it is longer than this.
    pub clause_size: usize,
    /// Whether a group that opens a constant port first takes all who can share it.
    pub shares_constants: bool,
    /// Whether a clause goes on when its most urgent node needs other constants locked.
    pub is_patient: bool,
}

/// Makes plans for one graph.
pub(super) struct Planner<'a> {
    graph: &'a Graph<'a>,
    ranks: Vec<i32>,
    random: Random,
}

impl<'a> Planner<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        Self {
            graph,
            ranks: graph.depth_first_ranks(),
            random: Random(0),
        }
    }

    fn unlimited(&self, priorities: Vec<i32>) -> Plan {
        Plan {
            priorities,
            channels: vec![NO_FAVOURITE; self.graph.code.pins.len()],
            window: NO_LIMIT,
            live_limit: NO_LIMIT,
            fetch_limit: NO_LIMIT,
            clause_size: CLAUSE_SLOTS - 4,
            shares_constants: true,
            is_patient: true,
        }
    }

    /// The longest chain goes first.
    pub fn critical_path(&self) -> Plan {
        self.unlimited(self.graph.heights(|node| match node.role {
            Role::Fetch => 4 * STEP,
            _ => STEP,
        }))
    }

    /// Close to the order of the source, or of a depth-first walk. These need few registers.
    pub fn frugal(&self, is_depth_first: bool) -> Plan {
        let ranks = self.ranks.iter().zip(0..);
        let ranks = ranks.map(|(&rank, id)| if is_depth_first { rank } else { id });
        Plan {
            window: 8 * STEP,
            fetch_limit: 64,
            ..self.unlimited(ranks.map(|rank| -rank * STEP / 4).collect())
        }
    }

    /// A random mix of those. `peak` is the most values that a plain schedule has live.
    pub fn random(&mut self, peak: u32) -> Plan {
        let random = &mut self.random;
        let [trans, constant, wide] = [(); 3].map(|()| random.pick(&[0, 0, 4, 8, 16]));
        let fetch = random.pick(&[0, STEP, 4 * STEP]);
        let mut priorities = self.graph.heights(|node: &Node| match node.role {
            Role::Fetch => fetch,
            _ => {
                STEP + trans * i32::from(node.slots == Slots::Trans)
                    + wide * i32::from(node.slots == Slots::Four)
                    + constant * node.halves.len() as i32
            }
        });
        let (order, noise) = (
            random.pick(&[0, 0, 1, 2, 4, 8, 16]),
            random.pick(&[0, 4, 8, 24]),
        );
        let is_depth_first = random.one_in(2);
        for (id, priority) in priorities.iter_mut().enumerate() {
            let rank = if is_depth_first {
                self.ranks[id]
            } else {
                id as i32
            };
            *priority += random.between(0, noise) - rank * order / 2;
        }
        let mut plan = self.unlimited(priorities);
        for limit in 0..6 {
            if self.random.one_in(2) {
                self.vary_limit(&mut plan, limit, peak);
            }
        }
        plan
    }

    fn vary_limit(&mut self, plan: &mut Plan, which: usize, peak: u32) {
        let (random, peak) = (&mut self.random, peak as i32);
        match which {
            0 => plan.window = random.between(1, 12) * random.between(1, 3) * STEP,
            1 => plan.live_limit = random.between(peak / 2, peak + 4),
            2 => plan.fetch_limit = random.between(peak / 3, peak + 8),
            3 => plan.clause_size = random.between(80, CLAUSE_SLOTS as i32) as usize,
            4 => plan.shares_constants ^= true,
            _ => plan.is_patient ^= true,
        }
    }

    /// A small change to a plan, which gave `schedule`.
    pub fn vary(&mut self, plan: &Plan, schedule: &Schedule) -> Plan {
        let (graph, mut plan) = (self.graph, plan.clone());
        let id = self.random.below(graph.nodes.len());
        let shift = self.random.between(-4 * STEP, 4 * STEP);
        match self.random.below(20) {
            0 | 1 => {
                let which = self.random.below(6);
                self.vary_limit(&mut plan, which, schedule.peak);
            }
            2 => self.justify(&mut plan, schedule),
            3..8 => {
                for value in graph.nodes[id]
                    .written()
                    .chain(graph.nodes[id].reads.clone())
                {
                    plan.channels[graph.values[value].reg] = self.random.below(5) as u8;
                }
            }
            8..13 => self.shift_with_operands(&mut plan, id, shift, 3),
            _ => {
                for _ in 0..=self.random.below(4) {
                    let id = self.random.below(graph.nodes.len());
                    plan.priorities[id] += self.random.between(-3 * STEP, 3 * STEP);
                }
            }
        }
        plan
    }

    fn shift_with_operands(&self, plan: &mut Plan, id: usize, shift: i32, depth: u32) {
        plan.priorities[id] += shift;
        for &value in self.graph.nodes[id].reads.iter().filter(|_| depth > 0) {
            if let Some(writer) = self.graph.values[value].writer {
                self.shift_with_operands(plan, writer, shift, depth - 1);
            }
        }
    }

    /// Packs a schedule against its end, by slots and constant ports alone, and takes the times
    /// that this gives as deadlines. Unlike the longest chain, they allow for the crowding ahead.
    pub fn justify(&mut self, plan: &mut Plan, schedule: &Schedule) {
        #[derive(Clone, Default)]
        struct Load {
            width: usize,
            has_trans: bool,
            halves: smallvec::SmallVec<[(u8, u16); 2]>,
        }
        let mut times = vec![0usize; self.graph.nodes.len()];
        let (mut loads, mut block) = (Vec::<Load>::new(), usize::MAX);
        let mut first_open = 0;
        for clause in schedule.clauses.iter().rev() {
            if std::mem::replace(&mut block, clause.block) != block {
                (loads, first_open) = (Vec::new(), 0);
            }
            for placed in schedule.placed[clause.placed.clone()].iter().rev() {
                let Item::Node(id) = placed.item else {
                    continue;
                };
                let node = &self.graph.nodes[id];
                let later = node.later.iter().map(|&next| times[next] + 1);
                let no_earlier = node.no_earlier.iter().map(|&next| times[next]);
                times[id] = later.chain(no_earlier).max().unwrap_or(0);
                if matches!(node.role, Role::Fetch | Role::Export) {
                    times[id] = times[id].max(if node.role == Role::Fetch {
                        first_open
                    } else {
                        0
                    });
                    continue;
                }
                let width = if node.slots == Slots::Four { 4 } else { 1 };
                let is_trans = node.slots == Slots::Trans;
                let new_halves = |load: &Load| {
                    let halves = node.halves.iter().copied();
                    halves
                        .filter(|half| !load.halves.contains(half))
                        .collect::<Vec<_>>()
                };
                let fits = |load: &Load| {
                    load.width + width <= 5
                        && !(is_trans && load.has_trans)
                        && load.halves.len() + new_halves(load).len() <= 2
                };
                let mut time = times[id].max(first_open);
                while loads.get(time).is_some_and(|load| !fits(load)) {
                    time += 1;
                }
                loads.resize(loads.len().max(time + 1), Load::default());
                let added = new_halves(&loads[time]);
                let load = &mut loads[time];
                load.halves.extend(added);
                (load.width, load.has_trans) = (load.width + width, load.has_trans || is_trans);
                first_open = first_open.max(loads.len().saturating_sub(64));
                times[id] = time;
            }
        }
        for (priority, time) in plan.priorities.iter_mut().zip(times) {
            *priority = time as i32 * STEP + self.random.between(0, STEP / 2);
        }
    }
}

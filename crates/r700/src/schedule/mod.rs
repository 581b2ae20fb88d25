//! Packs instructions into groups and clauses, and gives them registers.
//!
//! Slots, read ports, constant ports and registers pull against each other, and no one heuristic
//! suits every shader. A list schedule takes microseconds, so this searches: it schedules from
//! many plans, allocates each in full, and climbs from the best. Seeds and budgets are fixed, so
//! the result does not depend on the machine.

mod allocate;
mod bundle;
mod emit;
mod flow;
mod graph;
mod list;
mod plan;

use smallvec::smallvec;

use crate::isa::{GENERAL_REGISTERS, Program};
use crate::machine::{Class, Code};
use allocate::{Allocation, allocate};
use graph::{Graph, Role};
use list::{Schedule, Stuck};
use plan::{Plan, Planner};

/// What a register and the clauses cost, in ALU groups.
const REGISTER: f32 = 1.0;
const ALU_CLAUSE: f32 = 0.2;
const FETCH_CLAUSE: f32 = 0.8;
/// What a register past the limit costs.
const EXCESS_REGISTER: f32 = 1e4;

/// A form of the program, with its operands tied.
pub(crate) struct Form {
    pub code: Code,
    classes: Vec<Class>,
}

impl Form {
    /// Copies the operands of any four-slot op that the first plan cannot place.
    pub fn new(mut code: Code, mut classes: Vec<Class>) -> Self {
        const ONE_AT_A_TIME: usize = 8;
        for round in 0.. {
            let graph = Graph::new(&code, &classes);
            let Err(Stuck(node)) = list::schedule(&graph, &Planner::new(&graph).critical_path())
            else {
                break;
            };
            drop(graph);
            assert!(round <= ONE_AT_A_TIME, "spread operands always fit");
            let first_copy = code.pins.len();
            code.spread_operands(|number| number == node || round == ONE_AT_A_TIME);
            classes.extend((first_copy..code.pins.len()).map(|reg| smallvec![reg]));
        }
        Self { code, classes }
    }
}

/// A plan and what came of it.
#[derive(Clone)]
struct Attempt {
    plan: Plan,
    schedule: Schedule,
    allocation: Option<Allocation>,
    cost: f32,
    /// Less than a clause. It leads across a plateau, to where the cost may fall.
    strain: f32,
}

impl Attempt {
    fn new(graph: &Graph, plan: Plan, register_limit: u32) -> Option<Self> {
        let schedule = list::schedule(graph, &plan).ok()?;
        let allocation = allocate(graph, &schedule);
        let (registers, top_use) = match &allocation {
            Some(allocation) => (allocation.registers, allocation.top_use),
            None => (GENERAL_REGISTERS as u32 + 1 + schedule.peak / 4, 0),
        };
        let clauses = schedule.clauses.iter().map(|clause| match clause.role {
            Role::Fetch => FETCH_CLAUSE * graph.code.blocks[clause.block].frequency,
            Role::Alu => ALU_CLAUSE * graph.code.blocks[clause.block].frequency,
            _ => 0.0,
        });
        let cost = weighted(graph, &schedule.block_groups)
            + clauses.sum::<f32>()
            + REGISTER * registers as f32
            + EXCESS_REGISTER * registers.saturating_sub(register_limit) as f32;
        let ticks = schedule.block_ticks.last().map_or(1, |ticks| ticks.end);
        Some(Self {
            strain: 0.1 * top_use as f32 / (4 * ticks) as f32,
            plan,
            schedule,
            allocation,
            cost,
        })
    }

    fn score(&self) -> f32 {
        self.cost + self.strain
    }
}

fn weighted(graph: &Graph, groups: &[u32]) -> f32 {
    let blocks = graph.code.blocks.iter().zip(groups);
    blocks
        .map(|(block, &groups)| block.frequency * groups as f32)
        .sum()
}

/// The search for one form's best schedule.
struct Search<'a> {
    graph: &'a Graph<'a>,
    planner: Planner<'a>,
    register_limit: u32,
    /// No schedule costs less.
    floor: f32,
    /// The most values that the first schedule had live.
    peak: u32,
    best: Attempt,
}

impl<'a> Search<'a> {
    fn new(graph: &'a Graph<'a>, register_limit: u32) -> Self {
        let planner = Planner::new(graph);
        let first = Attempt::new(graph, planner.critical_path(), register_limit);
        let best = first.expect("the form was made to fit this plan");
        let fewest = graph.fewest_groups();
        let inputs = graph
            .values
            .iter()
            .filter_map(|v| graph.code.pins[v.reg].register);
        let clauses: Vec<u32> = fewest.iter().map(|&groups| groups.min(1)).collect();
        let floor = weighted(graph, &fewest)
            + ALU_CLAUSE * weighted(graph, &clauses)
            + REGISTER * f32::from(inputs.max().unwrap_or(0) + 1);
        let mut search = Self {
            graph,
            planner,
            register_limit,
            floor,
            peak: best.schedule.peak,
            best,
        };
        for is_depth_first in [false, true] {
            search.consider(search.planner.frugal(is_depth_first));
        }
        search
    }

    fn consider(&mut self, plan: Plan) {
        let attempt = Attempt::new(self.graph, plan, self.register_limit);
        if let Some(attempt) = attempt.filter(|attempt| attempt.score() <= self.best.score()) {
            self.best = attempt;
        }
    }

    /// How many schedules `work` pays for.
    fn attempts(&self, work: usize) -> usize {
        let size = self.graph.nodes.len() + self.graph.values.len() / 4;
        work / size.max(32)
    }

    fn is_over(&self, bar: f32) -> bool {
        self.best.cost.min(bar) <= self.floor + 0.01
    }

    /// Tries plans made afresh.
    fn explore(&mut self, work: usize, bar: f32) {
        for _ in 0..self.attempts(work) / 2 {
            if self.is_over(bar) {
                return;
            }
            let plan = self.planner.random(self.peak);
            if let Some(attempt) = Attempt::new(self.graph, plan, self.register_limit) {
                let mut plan = attempt.plan.clone();
                self.planner.justify(&mut plan, &attempt.schedule);
                if attempt.score() < self.best.score() {
                    self.best = attempt;
                }
                self.consider(plan);
            }
        }
    }

    /// Tries small changes to the best plan, and keeps each that is no worse.
    fn climb(&mut self, work: usize, bar: f32) {
        for _ in 0..self.attempts(work) {
            if self.is_over(bar) {
                return;
            }
            let plan = self.planner.vary(&self.best.plan, &self.best.schedule);
            self.consider(plan);
        }
    }
}

/// The best program among the forms, and which form it is. It is `None` if none fits the chip's
/// registers. `work` is how many instructions may be placed in all, over all attempts.
pub(crate) fn schedule(
    forms: &[Form],
    register_limit: u32,
    work: usize,
) -> Option<(usize, Program)> {
    let graphs: Vec<Graph> = forms
        .iter()
        .map(|f| Graph::new(&f.code, &f.classes))
        .collect();
    let searches = graphs
        .iter()
        .map(|graph| Search::new(graph, register_limit));
    let mut searches: Vec<(usize, Search)> = searches.enumerate().collect();
    // Each round shares a part of the work among the forms that are left, and halves those.
    const ROUNDS: usize = 4;
    for round in 0..ROUNDS {
        let share = work / ROUNDS / searches.len();
        for index in 0..searches.len() {
            let costs = searches.iter().map(|(_, search)| search.best.cost);
            let bar = costs.fold(f32::INFINITY, f32::min);
            let explored = if round == 0 { share * 2 / 3 } else { share / 8 };
            searches[index].1.explore(explored, bar);
            searches[index].1.climb(share - explored, bar);
        }
        searches.sort_by(|a, b| a.1.best.score().total_cmp(&b.1.best.score()));
        searches.truncate(searches.len().div_ceil(2));
    }
    let (form, Search { graph, best, .. }) = searches.first()?;
    Some((
        *form,
        emit::emit(graph, &best.schedule, best.allocation.as_ref()?),
    ))
}

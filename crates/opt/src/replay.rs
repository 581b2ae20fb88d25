//! Takes out of a long loop the work that only its last iteration is asked for.
//!
//! A ray marcher works out a material at every step, and keeps the last. So a lean copy of the loop
//! runs first, with only what steers it, and gives the state from which the last iteration started.
//! The whole loop then *replays* from there, and leaves as it always would have.
//!
//! ```text
//! loop (t = 0) {                        start = loop (t = 0) {
//!     d, material = scene(t)                d = distance(t)
//!     if d < 0.01: break material           if d < 0.01: break t
//!     yield t + d                           yield t + d
//! }                                     }
//!                                       loop (t = start) { ...as on the left }
//! ```
//!
//! Where the material is a parameter, which the next iteration may leave with, the replay starts
//! one iteration sooner. The loop must have no effects, so running some of it twice changes nothing.

use rustc_hash::{FxHashMap, FxHashSet};
use shadelane_ir::{
    Exit, Function, Inst, Label, Loop, Memory, MemoryId, Node, Op, Region, Table, Value,
};

use crate::rename::Renamer;
use crate::{Inflows, op_cost, remove_dead_code, trip_count};

/// Loops deeper than this are left alone, so that the analysis stays linear.
const MAX_DEPTH: u32 = 4;
/// No replay makes a function longer than this, so none takes a shader past a limit.
const MAX_SIZE: usize = 50_000;
/// The iterations that a loop is taken to make, at most.
const USUAL_TRIPS: u32 = 14;
/// Code on the way out of a loop is taken to run in one of this many iterations.
const EXIT_RARITY: u32 = 4;

/// Gives replays to the loops that gain by them, and says whether any did.
pub fn replay_last_iterations(function: &mut Function, memories: &Table<MemoryId, Memory>) -> bool {
    let labels = function.label_count;
    let inflows = Inflows::new(function);
    let mut body = std::mem::take(&mut function.body);
    let mut search = Search {
        facts: Table::filled(Facts::default(), function.insts.len()),
        function,
        memories,
        inflows,
    };
    search.visit(&mut body, 0);
    function.body = body;
    let has_changed = function.label_count > labels;
    if has_changed {
        remove_dead_code(function);
    }
    has_changed
}

/// What the latest analysis of a loop found out about one of its values.
#[derive(Clone, Copy, Default)]
struct Facts {
    owner: Option<Label>,
    /// The condition of the `if` that gives it.
    condition: Option<Value>,
    need: Need,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Need {
    #[default]
    Nothing,
    /// A parameter's next value rests on it.
    Next,
    /// The lean loop computes it.
    Always,
}

struct Search<'a> {
    function: &'a mut Function,
    memories: &'a Table<MemoryId, Memory>,
    inflows: Inflows,
    facts: Table<Value, Facts>,
}

impl Search<'_> {
    fn visit(&mut self, region: &mut Region, depth: u32) {
        let mut lean_loops = Vec::new();
        for (at, node) in region.nodes.iter_mut().enumerate() {
            let depth = depth + u32::from(matches!(node, Node::Loop(_)));
            if let Node::Loop(whole) = node
                && let Some(plan) = self.plan(whole)
            {
                lean_loops.push((at, plan.lean_loop(self.function, whole)));
            } else if depth < MAX_DEPTH {
                (node.regions_mut()).for_each(|inner| self.visit(inner, depth));
            }
        }
        for (at, lean) in lean_loops.into_iter().rev() {
            region.nodes.insert(at, lean);
        }
    }

    fn plan(&mut self, node: &Loop) -> Option<Plan> {
        let Exit::Yield(next) = &node.body.exit else {
            return None;
        };
        if !self.survey(node) {
            return None;
        }
        let mut steering = Vec::new();
        find_steering(&node.body, &mut steering);
        self.mark(node, steering, Need::Always);
        // A parameter must be carried if a next value reads it, as a running sum's does.
        self.mark(node, next.clone(), Need::Next);
        let mut sums = node.params.clone();
        sums.retain(|&param| self.facts[param].need == Need::Next);
        self.mark(node, sums, Need::Always);

        let carried = (0..next.len()).filter(|&at| !self.is_spared(node, next[at]));
        let carried = Vec::from_iter(carried);
        let plan = Plan {
            starts_sooner: carried.len() < next.len(),
            carried,
        };
        self.pays(node, &plan).then_some(plan)
    }

    /// Claims a loop's values. Says whether a second run would give the same, whichever lanes are
    /// active beside it.
    fn survey(&mut self, node: &Loop) -> bool {
        let fresh = Facts {
            owner: Some(node.label),
            ..Facts::default()
        };
        (node.params.iter()).for_each(|&param| self.facts[param] = fresh);
        let (mut repeats, mut size) = (true, self.function.insts.len());
        node.body.walk(&mut |inner| {
            let mut facts = fresh;
            match inner {
                Node::Inst(value) => {
                    let inst = &self.function.insts[*value];
                    repeats &= inst.is_movable(self.memories)
                        || (inst.op == Op::Load && self.memories[inst.memory()].is_variable());
                }
                Node::If(branch) => facts.condition = Some(branch.condition),
                Node::Call(_) => repeats = false,
                Node::Block(_) | Node::Loop(_) => {}
            }
            for value in inner.defined() {
                self.facts[value] = facts;
                size += 1;
            }
        });
        repeats && size <= MAX_SIZE
    }

    /// Marks all that some values rest on. Only `Always` follows them into earlier iterations.
    fn mark(&mut self, node: &Loop, mut pending: Vec<Value>, need: Need) {
        while let Some(value) = pending.pop() {
            let facts = &mut self.facts[value];
            if facts.owner != Some(node.label) || facts.need >= need {
                continue;
            }
            facts.need = need;
            let inst = &self.function.insts[value];
            pending.extend(inst.args());
            if inst.op == Op::Param && (need == Need::Always || !node.params.contains(&value)) {
                pending.extend(self.inflows.of(value).chain(facts.condition));
            }
        }
    }

    fn is_spared(&self, node: &Loop, value: Value) -> bool {
        self.facts[value].owner == Some(node.label) && self.facts[value].need < Need::Always
    }

    /// What one run of a region costs, and what the lean loop usually saves of that.
    fn costs(&self, node: &Loop, region: &Region) -> [u32; 2] {
        let [mut whole, mut spared] = [0, 0];
        for inner in &region.nodes {
            for &value in inner.results() {
                // A merge mostly takes a load and a store too.
                let cost = match self.function.insts[value].op {
                    Op::Select | Op::Param => 2,
                    op => op_cost(op),
                };
                whole += cost;
                spared += cost * u32::from(self.is_spared(node, value));
            }
            for arm in inner.regions() {
                let costs = self.costs(node, arm);
                whole += costs[0];
                spared += costs[1] / if arm.exit.yields() { 1 } else { EXIT_RARITY };
            }
        }
        [whole, spared]
    }

    fn pays(&self, node: &Loop, plan: &Plan) -> bool {
        let [whole, spared] = self.costs(node, &node.body);
        let replays = 1 + u32::from(plan.starts_sooner);
        let saving = spared.saturating_sub(plan.carried.len() as u32 * replays);
        let trips_to_pay = (whole * replays).checked_div(saving).unwrap_or(u32::MAX);
        // A loop that may leave early is taken to go half of the way.
        let initial = (node.initial.iter()).map(|&value| self.function.constant(value));
        trips_to_pay < USUAL_TRIPS
            && trip_count(
                self.function,
                node,
                initial.collect(),
                2 * (trips_to_pay + 1),
            )
            .is_none()
    }
}

struct Plan {
    /// The places of the parameters that the lean loop carries.
    carried: Vec<usize>,
    /// Whether the others take an iteration to be worked out again.
    starts_sooner: bool,
}

impl Plan {
    /// Writes the lean loop, and makes `whole` start where that ends.
    fn lean_loop(&self, function: &mut Function, whole: &mut Loop) -> Node {
        let mut node = Node::Loop(Box::new(whole.clone()));
        Renamer::new(function, FxHashMap::default()).node(&mut node);
        let Node::Loop(lean) = &mut node else {
            unreachable!("it is a copy of a loop");
        };
        let mut new_param = |like: Value| {
            let ty = function.insts[like].ty;
            function.insts.push(Inst::new(Op::Param, ty, 0, &[]))
        };
        let mut start = Vec::new();
        lean.results.clear();
        for &at in &self.carried {
            let mut saved = lean.params[at];
            if self.starts_sooner
                && let Exit::Yield(next) = &mut lean.body.exit
            {
                next.push(saved);
                saved = new_param(saved);
                lean.params.push(saved);
                lean.initial.push(lean.initial[at]);
            }
            start.push(saved);
            whole.initial[at] = new_param(saved);
            lean.results.push(whole.initial[at]);
        }
        let (label, inner_labels) = (lean.label, labels_in(&lean.body));
        lean.body.walk_mut(&mut |inner| {
            for region in inner.regions_mut() {
                if matches!(&region.exit, Exit::Break(to, _) if !inner_labels.contains(to)) {
                    region.exit = Exit::Break(label, start.clone());
                }
            }
        });
        node
    }
}

/// Lists the conditions that decide a break. Says whether the region has one.
fn find_steering(region: &Region, conditions: &mut Vec<Value>) -> bool {
    let mut breaks = !region.exit.yields();
    for node in &region.nodes {
        let inner = node.regions().filter(|arm| find_steering(arm, conditions));
        if inner.count() > 0 {
            breaks = true;
            if let Node::If(node) = node {
                conditions.push(node.condition);
            }
        }
    }
    breaks
}

fn labels_in(region: &Region) -> FxHashSet<Label> {
    let mut labels = FxHashSet::default();
    region.walk(&mut |node| match node {
        Node::Block(node) => _ = labels.insert(node.label),
        Node::Loop(node) => _ = labels.insert(node.label),
        _ => {}
    });
    labels
}

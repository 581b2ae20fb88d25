//! A beam search for the cheapest schedule of a block, a tuple at a time from its end.
//!
//! A greedy choice does badly here, because whether a tuple is even legal can depend on the next
//! one chosen. So several partial schedules are kept, ranked by their cost so far plus an estimate
//! of the rest.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::CLAUSE_COST;
use super::graph::{Graph, NodeId};
use super::state::{Outcome, Pick, State};
use crate::binary::MAX_TUPLES;
use crate::isa::Unit;

/// How many instructions are tried on each unit, besides those that can pass through.
const CANDIDATES: usize = 5;
/// The pressure starts to count against a schedule this far below the limit.
const PRESSURE_MARGIN: u16 = 4;

/// How to search.
#[derive(Clone, Copy)]
pub struct Strategy {
    /// How many partial schedules are kept.
    pub width: usize,
    /// Whether the block's own order ranks instructions, and not the length of their chains.
    pub follows_order: bool,
    /// How far an instruction may sink past those that were after it.
    pub window: u16,
    /// How many registers it should take at most.
    pub limit: u16,
}

/// A whole block, from its first tuple to its last.
pub struct Found {
    /// Each tuple, and whether each unit's result goes to a register.
    pub tuples: Vec<(Pick, [bool; 2])>,
    pub cost: f32,
    pub peak: u16,
}

/// The figures of a partial schedule that its rank comes from.
#[derive(Clone, Copy)]
struct Tally {
    /// What is left of [`super::graph::Node::demand`].
    demand: [u16; 3],
    messages: u16,
    priorities: f32,
    cost: f32,
    peak: u16,
    /// Of the set of scheduled instructions.
    hash: u64,
}

struct Partial {
    state: State,
    tally: Tally,
    /// Its topmost tuple in the search's trail.
    trail: Option<usize>,
}

struct Child {
    rank: f32,
    parent: usize,
    pick: Pick,
    outcome: Outcome,
    tally: Tally,
}

struct Search<'a> {
    graph: &'a Graph,
    strategy: Strategy,
    /// From 0 to 1. The higher, the sooner an instruction is scheduled, and so the later it runs.
    priorities: Vec<f32>,
    /// Each tuple that was kept, and the one below it.
    trail: Vec<(Pick, [bool; 2], Option<usize>)>,
}

pub fn search(graph: &Graph, strategy: Strategy) -> Found {
    let depth = |(at, node): (usize, &super::graph::Node)| match strategy.follows_order {
        true => at as f32,
        false => f32::from(node.tuples_above) + 4.0 * f32::from(node.messages_above),
    };
    let depths: Vec<f32> = graph.nodes.iter().enumerate().map(depth).collect();
    let deepest = depths.iter().fold(1.0, |most, &depth| depth.max(most));
    let mut search = Search {
        graph,
        strategy,
        priorities: depths.iter().map(|depth| depth / deepest).collect(),
        trail: Vec::new(),
    };
    let demand = |kind: usize| graph.nodes.iter().map(|node| node.demand()[kind]).sum();
    let mut beam = vec![Partial {
        state: State::new(graph),
        tally: Tally {
            demand: [0, 1, 2].map(demand),
            messages: graph.nodes.iter().filter(|node| node.is_message).count() as u16,
            priorities: 0.0,
            cost: 0.0,
            peak: graph.live_out,
            hash: 0,
        },
        trail: None,
    }];
    let merit =
        |tally: &Tally| tally.cost + 4.0 * f32::from(tally.peak.saturating_sub(strategy.limit));
    let mut best: Option<(Tally, Option<usize>)> = None;
    while !beam.is_empty() {
        for done in beam.extract_if(.., |partial| partial.state.ready.is_empty()) {
            let is_better = best.is_none_or(|(best, _)| merit(&done.tally) < merit(&best));
            if is_better && !done.state.is_in_debt() {
                best = Some((done.tally, done.trail));
            }
        }
        beam.retain(|partial| {
            best.is_none_or(|(best, _)| merit(&partial.tally) + 1.0 < merit(&best))
        });
        beam = search.advance(&beam);
    }
    let (tally, mut next) = best.expect("a schedule that is not in debt can always go on");
    let mut tuples = Vec::new();
    while let Some((pick, writes, below)) = next.map(|at| search.trail[at]) {
        tuples.push((pick, writes));
        next = below;
    }
    Found {
        tuples,
        cost: tally.cost,
        peak: tally.peak,
    }
}

impl Search<'_> {
    /// Adds a tuple to each partial schedule in every promising way, and keeps the best results.
    fn advance(&mut self, beam: &[Partial]) -> Vec<Partial> {
        let mut children = Vec::new();
        for (index, partial) in beam.iter().enumerate() {
            self.expand(index, partial, &mut children);
        }
        let mut ranked: Vec<&Child> = children.iter().collect();
        ranked.sort_by(|a, b| a.rank.total_cmp(&b.rank));
        let mut seen = FxHashSet::default();
        let (mut next, mut in_debt) = (Vec::new(), 0);
        for child in ranked {
            let parent = &beam[child.parent];
            let below = if child.pick.ends_clause {
                0
            } else {
                parent.state.clause.tuples
            };
            // A debt may prove unpayable, so not all can have one.
            let is_in_debt = child.outcome.is_in_debt();
            if is_in_debt && 2 * (in_debt + 1) > self.strategy.width
                || !seen.insert((child.tally.hash, below, is_in_debt))
            {
                continue;
            }
            in_debt += usize::from(is_in_debt);
            let mut state = parent.state.clone();
            state.apply(self.graph, child.pick, &child.outcome);
            self.trail
                .push((child.pick, child.outcome.writes, parent.trail));
            next.push(Partial {
                state,
                tally: child.tally,
                trail: Some(self.trail.len() - 1),
            });
            if next.len() == self.strategy.width {
                break;
            }
        }
        next
    }

    /// The most promising of `ready` that `unit` can do.
    fn candidates(&self, state: &State, ready: &[NodeId], unit: Unit) -> SmallVec<[NodeId; 12]> {
        let fits = |&id: &NodeId| {
            let node = self.graph.node(id);
            node.ways[unit as usize].is_some() && !(node.is_pair && unit == Unit::Fma)
        };
        let fitting = || ready.iter().copied().filter(fits);
        let is_message = |&id: &NodeId| self.graph.node(id).is_message;
        let is_confined = |&id: &NodeId| self.graph.node(id).demand()[unit as usize] != 0;
        let mut chosen: SmallVec<[NodeId; 12]> = fitting()
            .filter(|id| !is_message(id))
            .take(CANDIDATES)
            .collect();
        let extras = fitting()
            .filter(is_message)
            .take(2)
            .chain(
                fitting()
                    .filter(|id| !is_message(id))
                    .filter(is_confined)
                    .take(2),
            )
            .chain(state.feeders().filter(|id| ready.contains(id) && fits(id)));
        for id in extras {
            if !chosen.contains(&id) {
                chosen.push(id);
            }
        }
        chosen
    }

    fn expand(&self, parent: usize, partial: &Partial, children: &mut Vec<Child>) {
        let (graph, state) = (self.graph, &partial.state);
        let latest = state.ready.iter().copied().max().unwrap_or(0);
        let is_near = |&id: &NodeId| latest - id <= self.strategy.window;
        let mut ready: Vec<NodeId> = state.ready.iter().copied().filter(is_near).collect();
        let priority = |id: &NodeId| self.priorities[*id as usize];
        ready.sort_by(|a, b| priority(b).total_cmp(&priority(a)).then(b.cmp(a)));

        let mut pairs: Vec<[Option<NodeId>; 2]> = Vec::new();
        let fmas = self.candidates(state, &ready, Unit::Fma);
        pairs.extend(fmas.iter().map(|&fma| [Some(fma), None]));
        for add in self.candidates(state, &ready, Unit::Add) {
            if graph.node(add).is_pair {
                pairs.push([Some(add); 2]);
                continue;
            }
            let freed = graph.node(add).before.iter().copied().filter(|&id| {
                let node = graph.node(id);
                state.followers_left[id as usize] == 1 && node.ways[0].is_some() && !node.is_pair
            });
            let partners = fmas
                .iter()
                .copied()
                .filter(|&fma| fma != add)
                .chain(freed.take(CANDIDATES));
            pairs.extend(partners.map(Some).chain([None]).map(|fma| [fma, Some(add)]));
        }

        let chains = Chains::new(graph, &state.ready);
        for ends_clause in [false, true] {
            let is_possible = match ends_clause {
                true => !state.is_in_debt(),
                false => (1..MAX_TUPLES).contains(&state.clause.tuples),
            };
            let mut try_pick = |nodes| {
                let pick = Pick { nodes, ends_clause };
                let outcome = is_possible.then(|| state.try_pick(graph, pick))??;
                children.push(self.child(parent, partial, pick, outcome, &chains));
                Some(())
            };
            // An empty tuple makes room for two writes, or for a value that cannot pass through.
            let was_empty = partial
                .trail
                .is_some_and(|at| self.trail[at].0.nodes == [None; 2]);
            if pairs.iter().filter_map(|&nodes| try_pick(nodes)).count() == 0 && !was_empty {
                try_pick([None; 2]);
            }
        }
    }

    fn child(
        &self,
        parent: usize,
        partial: &Partial,
        pick: Pick,
        outcome: Outcome,
        chains: &Chains,
    ) -> Child {
        let clause = &partial.state.clause;
        let mut tally = partial.tally;
        let mut has_message = clause.has_message && !pick.ends_clause;
        for id in pick.distinct() {
            let node = self.graph.node(id);
            for (left, own) in tally.demand.iter_mut().zip(node.demand()) {
                *left -= own;
            }
            tally.messages -= u16::from(node.is_message);
            tally.priorities += self.priorities[id as usize];
            tally.hash ^= (u64::from(id) + 1)
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                .rotate_left(u32::from(id) % 61);
            has_message |= node.is_message;
        }
        tally.cost += if pick.ends_clause {
            1.0 + CLAUSE_COST
        } else {
            1.0
        };
        tally.peak = tally.peak.max(outcome.taken);

        let [fma, add, either] = tally.demand.map(f32::from);
        let [chain, message_chain] = chains.after(self.graph, pick);
        let work = (fma + add + either) / 2.0;
        let tuples = fma.max(add).max(work).max(chain) + 0.3 * work + 0.1 * chain;
        let room = MAX_TUPLES - 1 - if pick.ends_clause { 0 } else { clause.tuples };
        let by_tuples = (tuples - room as f32).max(0.0) / MAX_TUPLES as f32;
        let by_messages = f32::from(tally.messages.saturating_sub((!has_message).into()));
        let clauses =
            by_tuples.max(by_messages) + 0.4 * by_tuples.min(by_messages) + 0.2 * message_chain;

        let limit = self.strategy.limit;
        let crowding = 0.4 * f32::from((outcome.live + PRESSURE_MARGIN).saturating_sub(limit))
            + 2.0 * f32::from(tally.peak.saturating_sub(limit))
            + 0.01 * f32::from(outcome.live);
        Child {
            rank: tally.cost + tuples + CLAUSE_COST * clauses + crowding - 0.3 * tally.priorities,
            parent,
            pick,
            outcome,
            tally,
        }
    }
}

/// The ready instructions at the ends of the longest chains, of tuples and of messages.
struct Chains([[(u16, Option<NodeId>); 3]; 2]);

fn lengths(graph: &Graph, id: NodeId) -> [u16; 2] {
    [graph.node(id).tuples_above, graph.node(id).messages_above]
}

impl Chains {
    fn new(graph: &Graph, ready: &[NodeId]) -> Self {
        let mut longest = [[(0, None); 3]; 2];
        for &id in ready {
            for (longest, length) in longest.iter_mut().zip(lengths(graph, id)) {
                if let Some(place) = longest.iter().position(|&(other, _)| length > other) {
                    longest[place..].rotate_right(1);
                    longest[place] = (length, Some(id));
                }
            }
        }
        Self(longest)
    }

    /// The lengths that are left once `pick` is scheduled.
    fn after(&self, graph: &Graph, pick: Pick) -> [f32; 2] {
        let stays = |id: Option<NodeId>| id.is_none() || !pick.nodes.contains(&id);
        [0, 1].map(|kind| {
            let others = self.0[kind]
                .iter()
                .filter(|(_, id)| stays(*id))
                .map(|&(length, _)| length);
            let above = pick
                .distinct()
                .flat_map(|id| graph.node(id).before.iter().take(4));
            let above = above
                .filter(|&&id| stays(Some(id)))
                .map(|&id| lengths(graph, id)[kind]);
            f32::from(others.chain(above).max().unwrap_or(0))
        })
    }
}

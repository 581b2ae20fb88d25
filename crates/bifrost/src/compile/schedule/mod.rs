//! Puts instructions into tuples and clauses, before registers are chosen.
//!
//! Mesa allocates first, and its scheduler then has to keep the order that the reuse of registers
//! implies. Here only true dependencies bind, and a value that passes through needs no register.

mod graph;
mod print;
mod search;
mod state;

use shadelane_ir::Span;

use super::choices::Choice;
use super::fau::{Fau, Pairing};
use super::liveness::{Liveness, Step};
use super::mir::{Code, Effect, Inst, Vector, Word};
use crate::isa::Unit;
use graph::Graph;
use search::{Found, Strategy, search};

/// What starting a clause is taken to cost, in tuples.
pub const CLAUSE_COST: f32 = 2.0;
/// The search is narrowed for a large program, so that its width times the size stays below this.
const EFFORT: usize = 8192;
const WIDTHS: std::ops::RangeInclusive<usize> = 2..=12;

/// What one unit does in a [`Tuple`].
#[derive(Clone)]
pub struct Slot {
    pub choice: Choice,
    /// Whether the result goes to a register.
    pub writes: bool,
    pub span: Span,
}

#[derive(Clone, Default)]
pub struct Tuple {
    /// By unit.
    pub slots: [Option<Slot>; 2],
    pub fau: Fau,
}

impl Tuple {
    /// The unit whose result is `word`.
    pub fn unit_writing(&self, word: Word) -> Option<Unit> {
        let dest = |unit: Unit| self.slots[unit as usize].as_ref()?.choice.action.dest;
        Unit::BOTH
            .into_iter()
            .find(|&unit| dest(unit) == Some(word))
    }

    /// The words that a unit reads through the ports.
    pub fn port_reads(&self, unit: Unit, previous: Option<&Tuple>) -> impl Iterator<Item = Word> {
        let words = self.slots[unit as usize]
            .iter()
            .flat_map(|slot| slot.choice.action.words());
        words.filter(move |&word| {
            let is_this_fma = unit == Unit::Add && self.unit_writing(word) == Some(Unit::Fma);
            !is_this_fma && previous.is_none_or(|tuple| tuple.unit_writing(word).is_none())
        })
    }
}

/// What a clause's message touches.
#[derive(Clone, Copy, Default)]
pub struct Message {
    pub tuple: usize,
    pub staged: Vector,
    pub results: Vector,
    pub clobbers: Vector,
    pub effect: Effect,
}

#[derive(Clone, Default)]
pub struct Clause {
    pub tuples: Vec<Tuple>,
    pub message: Option<Message>,
}

/// The clauses of each block of some [`Code`].
#[derive(Clone)]
pub struct Schedule(pub Vec<Vec<Clause>>);

impl Schedule {
    /// Tries to keep the registers in use to `limit`.
    pub fn new(code: &Code, limit: u16, pairing: Pairing) -> Self {
        let liveness = Liveness::of(code);
        let width = (EFFORT / liveness.points()).clamp(*WIDTHS.start(), *WIDTHS.end());
        let blocks = code
            .blocks
            .iter()
            .zip(&liveness.live_out)
            .map(|(block, live_out)| {
                let graph = Graph::new(&block.insts, live_out, pairing);
                clauses(&graph, &block.insts, &best_schedule(&graph, width, limit))
            });
        Self(blocks.collect())
    }

    pub fn tuples(&self) -> impl Iterator<Item = &Tuple> {
        self.0.iter().flatten().flat_map(|clause| &clause.tuples)
    }

    /// Where each word is in a register. Staging registers are taken until their clause ends.
    pub fn liveness(&self, code: &Code) -> Liveness {
        let steps = |clause: &Clause| {
            let mut steps: Vec<Step> = Vec::new();
            for (index, tuple) in clause.tuples.iter().enumerate() {
                let previous = index.checked_sub(1).map(|index| &clause.tuples[index]);
                let written = tuple.slots.iter().flatten().filter(|slot| slot.writes);
                steps.push(Step {
                    uses: Unit::BOTH
                        .iter()
                        .flat_map(|&unit| tuple.port_reads(unit, previous))
                        .collect(),
                    defs: written.filter_map(|slot| slot.choice.action.dest).collect(),
                });
            }
            if let Some(message) = &clause.message {
                steps[message.tuple].uses.extend(message.staged.words());
                steps[message.tuple].defs.extend(message.clobbers.words());
                let uses = message
                    .staged
                    .words()
                    .chain(message.results.words())
                    .collect();
                steps.push(Step {
                    uses,
                    ..Step::default()
                });
            }
            steps
        };
        let blocks = self
            .0
            .iter()
            .map(|clauses| clauses.iter().flat_map(steps).collect());
        Liveness::new(code, &blocks.collect::<Vec<_>>())
    }
}

/// Searches freely first, and then ever closer to the block's own order until the pressure fits.
fn best_schedule(graph: &Graph, width: usize, limit: u16) -> Found {
    let find = |follows_order, window| {
        search(
            graph,
            Strategy {
                width,
                follows_order,
                window,
                limit,
            },
        )
    };
    let better = |a: Found, b: Found| {
        let merit = |found: &Found| (found.peak.max(limit), found.cost);
        if merit(&b) < merit(&a) { b } else { a }
    };
    let mut best = better(find(false, u16::MAX), find(true, u16::MAX));
    for window in [32, 12, 4, 0] {
        if best.peak > limit {
            best = better(best, find(true, window));
        }
    }
    best
}

fn clauses(graph: &Graph, insts: &[Inst], found: &Found) -> Vec<Clause> {
    let (mut clauses, mut clause) = (Vec::new(), Clause::default());
    for &(pick, writes) in &found.tuples {
        let slots = [0, 1].map(|unit| {
            let id = pick.nodes[unit]?;
            Some(Slot {
                choice: graph.node(id).ways[unit].as_ref()?.choice.clone(),
                writes: writes[unit],
                span: insts[id as usize].span,
            })
        });
        let [fma, add] = slots
            .each_ref()
            .map(|slot| slot.as_ref().map_or(Fau::default(), |slot| slot.choice.fau));
        if let Some(id) = pick.distinct().find(|&id| graph.node(id).is_message) {
            let inst = &insts[id as usize];
            clause.message = Some(Message {
                tuple: clause.tuples.len(),
                staged: inst.staged,
                results: inst.results,
                clobbers: inst.clobbers(),
                effect: inst.effect,
            });
        }
        let fau = fma
            .merged(add, graph.pairing)
            .expect("the search checked it");
        clause.tuples.push(Tuple { slots, fau });
        if pick.ends_clause {
            clauses.push(std::mem::take(&mut clause));
        }
    }
    clauses
}

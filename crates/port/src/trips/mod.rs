//! The most iterations that each loop can take, whatever its form.
//!
//! This runs the program on ranges in place of numbers. A loop runs until no state can go round
//! again. In `while (dot(z, z) < 4.0 && n < 32.0) n++;` nothing is known of `z`, but `n` goes from 0
//! to 32, where the test must fail. A parameter's range joins those of all its arguments.

mod expression;
mod state;

use rustc_hash::FxHashMap;
use shadelane_front::tree::{FunctionId, StmtId, StmtKind, Storage, Tree, VariableId};

use crate::loops::{Loop, MOST_PASSES};
use crate::range::Range;
use crate::walk;
use state::{Flow, State, join};

/// The steps that all of a program's loops may take. Those that come later stay unknown.
const FUEL: usize = 1 << 23;

/// What is known of a loop that is sure to end.
#[derive(Clone, Copy, Debug)]
pub struct Trips {
    /// The most times that its body starts.
    pub most: u32,
    /// Whether nothing but a counter ends it. Otherwise `most` is a cap that few pixels reach.
    pub is_counted: bool,
}

pub fn count(tree: &Tree, main: FunctionId) -> FxHashMap<StmtId, Trips> {
    let mut counter = Counter {
        tree,
        trips: FxHashMap::default(),
        settled: FxHashMap::default(),
        jumps: Jumps::default(),
        is_trying: false,
        fuel: FUEL,
    };
    for &id in &tree.units[0].globals {
        let variable = &tree[id];
        if let (Storage::Global, false, Some(value)) = (
            variable.qualifiers.storage,
            variable.is_written,
            variable.initializer,
        ) {
            let range = counter.value(value, &mut State::default());
            counter.settled.insert(id, range);
        }
    }
    for function in callers_first(tree, main) {
        let mut state = State::default();
        for &id in &tree[tree[function].parameters] {
            state.set(id, counter.settled.remove(&id).unwrap_or(Range::ANY));
        }
        if let Some(body) = tree[function].body {
            counter.statement(body, Some(state));
        }
    }
    counter.trips
}

/// The functions that `main` reaches, each after all that call it.
fn callers_first(tree: &Tree, main: FunctionId) -> Vec<FunctionId> {
    let callees = |id: FunctionId| tree[id].calls.iter().map(|&(callee, _)| callee);
    let (mut waiting, mut pending) = (FxHashMap::<_, u32>::default(), vec![main]);
    while let Some(caller) = pending.pop() {
        for callee in callees(caller) {
            let calls = waiting.entry(callee).or_default();
            *calls += 1;
            pending.extend((*calls == 1).then_some(callee));
        }
    }
    let (mut order, mut ready) = (Vec::new(), vec![main]);
    while let Some(caller) = ready.pop() {
        order.push(caller);
        for callee in callees(caller) {
            let calls = waiting.entry(callee).or_default();
            *calls -= 1;
            ready.extend((*calls == 0).then_some(callee));
        }
    }
    order
}

/// The states that have left the code in hand by a jump.
#[derive(Default)]
struct Jumps {
    broken: Flow,
    continued: Flow,
    has_returned: bool,
}

struct Counter<'a> {
    tree: &'a Tree,
    trips: FxHashMap<StmtId, Trips>,
    /// The globals that nothing writes, and the arguments seen so far for each parameter.
    settled: FxHashMap<VariableId, Range>,
    jumps: Jumps,
    /// Whether the code in hand is one iteration of many, so that what is seen holds only for that.
    is_trying: bool,
    fuel: usize,
}

impl Counter<'_> {
    fn statement(&mut self, id: StmtId, flow: Flow) -> Flow {
        let (tree, mut state) = (self.tree, flow?);
        if let Some(parts) = Loop::at(tree, id) {
            return self.repeat(id, &parts, state);
        }
        match tree[id].kind {
            StmtKind::Block(body) => {
                let mut state = self.statements(&tree[body], Some(state))?;
                let locals = tree[body].iter().flat_map(|&id| tree.declared(id));
                locals.for_each(|&id| state.set(id, Range::ANY));
                return Some(state);
            }
            StmtKind::Expr(only) => _ = self.value(only, &mut state),
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                let [holds, fails] = self.branch(condition, state);
                let holds = self.statement(then, holds);
                return join(holds, self.statements(otherwise.as_slice(), fails));
            }
            StmtKind::Switch(selector, cases) => {
                self.value(selector, &mut state);
                let (outer, mut flow) = (self.jumps.broken.take(), None);
                for case in &tree[cases] {
                    flow = self.statements(&tree[case.body], join(flow, Some(state.clone())));
                }
                let broken = std::mem::replace(&mut self.jumps.broken, outer);
                return join(join(flow, broken), Some(state));
            }
            StmtKind::Break => {
                self.jumps.broken = join(self.jumps.broken.take(), Some(state));
                return None;
            }
            StmtKind::Continue => {
                self.jumps.continued = join(self.jumps.continued.take(), Some(state));
                return None;
            }
            StmtKind::Return(value) => {
                value.map(|value| self.value(value, &mut state));
                self.jumps.has_returned = true;
                return None;
            }
            _ => {
                for &variable in tree.declared(id) {
                    let value = tree[variable].initializer;
                    let range = value.map_or(Range::point(0.0), |id| self.value(id, &mut state));
                    state.set(variable, range);
                }
            }
        }
        Some(state)
    }

    fn statements(&mut self, ids: &[StmtId], flow: Flow) -> Flow {
        ids.iter().fold(flow, |flow, &id| self.statement(id, flow))
    }

    fn repeat(&mut self, id: StmtId, parts: &Loop, state: State) -> Flow {
        let tree = self.tree;
        let start = self.statements(parts.start.as_slice(), Some(state))?;
        let counted = match self.is_trying {
            true => None,
            false => self.try_out(parts, start.clone()),
        };
        let at_top = match counted {
            Some((trips, at_top)) => {
                self.trips.insert(id, trips);
                at_top
            }
            None => {
                let mut state = start;
                let all = walk::expressions(tree, id).inspect(|_| self.spend(1));
                walk::written(tree, all).for_each(|variable| state.set(variable, Range::ANY));
                state
            }
        };
        self.iteration(parts, at_top).left
    }

    /// Runs a loop to its end. Gives its count, and all the states that an iteration starts in.
    fn try_out(&mut self, parts: &Loop, mut state: State) -> Option<(Trips, State)> {
        let (tree, mut at_top, mut found) = (self.tree, state.clone(), None);
        let tested = walk::within(tree, parts.condition).filter_map(|id| tree.variable(id));
        let tested: Vec<_> = tested.collect();
        let (mut is_exact, mut is_steady) = (true, parts.has_one_exit(tree));
        let has_returned = self.jumps.has_returned;
        self.is_trying = true;
        for done in 0..MOST_PASSES {
            self.jumps.has_returned = false;
            let iteration = self.iteration(parts, state.clone());
            let Some(next) = iteration.next else {
                let most = done + u32::from(iteration.has_entered);
                let is_counted = is_exact || is_steady;
                found = Some((Trips { most, is_counted }, at_top));
                break;
            };
            if next == state || self.fuel == 0 {
                break;
            }
            is_exact &= iteration.left.is_none() && !self.jumps.has_returned;
            is_steady &= (tested.iter()).all(|&id| next.get(id).width() <= state.get(id).width());
            at_top.join(&next);
            state = next;
        }
        (self.is_trying, self.jumps.has_returned) = (false, has_returned);
        found
    }

    fn iteration(&mut self, parts: &Loop, state: State) -> Iteration {
        let outer = (self.jumps.broken.take(), self.jumps.continued.take());
        let (mut flow, mut left) = (Some(state), None);
        let mut test = |this: &mut Self, flow: Flow| match (parts.condition, flow) {
            (Some(condition), Some(state)) => {
                let holds;
                [holds, left] = this.branch(condition, state);
                holds
            }
            (_, flow) => flow,
        };
        if parts.tests_first {
            flow = test(self, flow);
        }
        let has_entered = flow.is_some();
        flow = self.statement(parts.body, flow);
        flow = join(flow, self.jumps.continued.take());
        if let (Some(step), Some(state)) = (parts.step, &mut flow) {
            self.value(step, state);
        }
        if !parts.tests_first {
            flow = test(self, flow);
        }
        let left = join(left, self.jumps.broken.take());
        (self.jumps.broken, self.jumps.continued) = outer;
        Iteration {
            next: flow,
            left,
            has_entered,
        }
    }

    fn spend(&mut self, steps: usize) {
        self.fuel = self.fuel.saturating_sub(steps);
    }
}

struct Iteration {
    /// The state that goes round again, and the one that goes on after the loop.
    next: Flow,
    left: Flow,
    has_entered: bool,
}

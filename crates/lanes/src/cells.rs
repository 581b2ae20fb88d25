//! Finds the work that depends only on which cell of a lattice an invocation is in.
//!
//! Noise, Voronoi and tiled patterns round a position, and then hash the result. The pixels of a
//! step nearly always lie in a few cells, so one vector can do that work for a block of cells, a
//! lane each, and every pixel can look its own up. The ops are the same, and so are the bits.

use shadelane_ir::{Function, Module, Node, Op, Region, Table, Value};
use shadelane_opt::{Axes, Uniformity, op_cost};

/// The most coordinates that a cell may have.
const MAX_KEYS: usize = 3;
/// The most results that are looked up together, since all of them are then live in every vector.
const MAX_RESULTS: usize = 8;
/// A result whose longest chain of ops costs less is as quickly computed as looked up.
const MIN_CHAIN_COST: u32 = 4;
/// A lookup must replace this many times its own cost, since it also costs that when it misses.
const MIN_GAIN: u32 = 3;
/// The searches may visit this many times the function's instructions, so that time stays linear.
const SEARCH_FACTOR: usize = 6;

/// Some results that follow from the same cell, all wanted within one straight run of code.
pub(crate) struct Lookup {
    /// The cell's coordinates. Each is a rounding of a value that is not itself given by a cell.
    pub keys: Vec<Value>,
    pub results: Vec<Value>,
    /// What leads from the keys to the results, in order. Some may be from outer regions.
    pub steps: Vec<Value>,
    /// The steps that are in the results' own region.
    pub own_steps: Vec<Value>,
    /// The uniform values that the steps read.
    pub uniforms: Vec<Value>,
    /// What the own steps cost a vector.
    pub cost: u32,
}

/// What to do on reaching an instruction.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Plain,
    /// Write the lookup with this index, whose first result this is.
    Starts(usize),
    /// Nothing: a lookup gives it, or is all that needs it.
    Covered,
}

#[derive(Default)]
pub(crate) struct Cells {
    pub lookups: Vec<Lookup>,
    /// Empty if there are no lookups.
    roles: Table<Value, Role>,
}

impl Cells {
    /// A table has `width` entries, and needs at least two along each key.
    pub(crate) fn find(
        kernel: &Module,
        uniformity: &Uniformity,
        axes: &[Axes],
        width: u32,
    ) -> Self {
        let function = kernel.entry();
        let mut search = Search {
            kernel,
            function,
            uniformity,
            axes,
            facts: Table::filled(Facts::default(), function.insts.len()),
            position: 0,
            candidates: Vec::new(),
            visits_left: SEARCH_FACTOR * function.insts.len(),
        };
        search.survey(&function.body);
        let mut lookups = search.lookups();
        lookups.retain(|lookup| 1 << lookup.keys.len() <= width);
        match lookups.is_empty() {
            true => Self::default(),
            false => Self {
                roles: roles(function, &lookups),
                lookups,
            },
        }
    }

    pub(crate) fn role(&self, value: Value) -> Role {
        self.roles.get(value.index()).map_or(Role::Plain, |&r| r)
    }
}

/// A few keys, in the order that they were added.
#[derive(Clone, Copy, Default)]
struct Keys {
    items: [Value; MAX_KEYS],
    len: usize,
}

impl Keys {
    fn as_slice(&self) -> &[Value] {
        &self.items[..self.len]
    }

    fn with(mut self, more: &[Value]) -> Option<Self> {
        for key in more {
            if !self.as_slice().contains(key) {
                *self.items.get_mut(self.len)? = *key;
                self.len += 1;
            }
        }
        Some(self)
    }
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// The keys that, with uniform values, decide it. There are none if no cell does.
    keys: Keys,
    is_key: bool,
    chain_cost: u32,
    /// Whether it is read by anything but a step in its own run.
    is_wanted: bool,
    /// Its place in the function, and that of the start of its run.
    position: u32,
    run: u32,
    /// One more than the index of the latest lookup whose search reached it.
    mark: u32,
}

struct Search<'a> {
    kernel: &'a Module,
    function: &'a Function,
    uniformity: &'a Uniformity,
    axes: &'a [Axes],
    facts: Table<Value, Facts>,
    position: u32,
    /// The values that cells decide at some cost, in order.
    candidates: Vec<Value>,
    visits_left: usize,
}

impl Search<'_> {
    fn want(&mut self, values: &[Value]) {
        values.iter().for_each(|&v| self.facts[v].is_wanted = true);
    }

    fn survey(&mut self, region: &Region) {
        let mut run = self.position + 1;
        for node in &region.nodes {
            self.position += 1;
            let ends_run = match *node {
                Node::Inst(value) => self.survey_inst(value, run),
                _ => {
                    self.want(node.args(&self.function.insts));
                    node.regions().for_each(|inner| self.survey(inner));
                    true
                }
            };
            if ends_run {
                run = self.position + 1;
            }
        }
        self.want(region.exit.args());
    }

    /// Says whether it ends its run, as a uniform value does if it cannot be had any earlier.
    fn survey_inst(&mut self, value: Value, run: u32) -> bool {
        let inst = &self.function.insts[value];
        let mut facts = Facts {
            position: self.position,
            run,
            ..Facts::default()
        };
        if self.uniformity.is_uniform(value) {
            self.facts[value] = facts;
            return !inst.is_movable(&self.kernel.memories);
        }

        let mut keys = inst.op.is_pure().then(Keys::default);
        let varying = (inst.args().iter()).filter(|&&arg| !self.uniformity.is_uniform(arg));
        for arg in varying.map(|&arg| &self.facts[arg]) {
            keys = keys.filter(|_| arg.keys.len > 0);
            keys = keys.and_then(|keys| keys.with(arg.keys.as_slice()));
            facts.chain_cost = facts.chain_cost.max(arg.chain_cost + op_cost(inst.op));
        }
        for &arg in inst.args() {
            self.facts[arg].is_wanted |= keys.is_none() || self.facts[arg].run != run;
        }
        match keys {
            Some(keys) => facts.keys = keys,
            None => {
                facts.is_key = matches!(inst.op, Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven);
                facts.keys.items[0] = value;
                facts.keys.len = usize::from(facts.is_key);
                facts.chain_cost = 0;
            }
        }
        if facts.chain_cost >= MIN_CHAIN_COST {
            self.candidates.push(value);
        }
        self.facts[value] = facts;
        false
    }

    /// Sorts the wanted candidates by run and cell, and keeps the sets that are worth a lookup.
    fn lookups(&mut self) -> Vec<Lookup> {
        /// How many of the latest sets a result may join.
        const REACH: usize = 8;
        let mut sets: Vec<(Keys, Vec<Value>)> = Vec::new();
        for &value in self.candidates.iter().filter(|&&v| self.facts[v].is_wanted) {
            let facts = &self.facts[value];
            let joined = sets.iter_mut().rev().take(REACH).find_map(|set| {
                let first = &self.facts[set.1[0]];
                let keys = set.0.with(facts.keys.as_slice())?;
                let is_related = keys.len < set.0.len + facts.keys.len;
                let is_ready = |key: &Value| self.facts[*key].position < first.position;
                let fits = first.run == facts.run && set.1.len() < MAX_RESULTS;
                (fits && is_related && keys.as_slice().iter().all(is_ready)).then_some((set, keys))
            });
            match joined {
                Some((set, keys)) => {
                    set.0 = keys;
                    set.1.push(value);
                }
                None => sets.push((facts.keys, vec![value])),
            }
        }
        let numbered = sets.into_iter().zip(1..);
        let lookups =
            numbered.filter_map(|((keys, results), mark)| self.trace(keys, results, mark));
        lookups.collect()
    }

    /// Follows some results back to their keys.
    fn trace(&mut self, keys: Keys, results: Vec<Value>, mark: u32) -> Option<Lookup> {
        let Facts { position, run, .. } = self.facts[results[0]];
        let (mut steps, mut uniforms, mut pending) = (Vec::new(), Vec::new(), results.clone());
        while let Some(value) = pending.pop() {
            let facts = &mut self.facts[value];
            if std::mem::replace(&mut facts.mark, mark) == mark || facts.is_key {
                continue;
            }
            self.visits_left = self.visits_left.checked_sub(1)?;
            if facts.keys.len == 0 && facts.position < position {
                uniforms.push(value);
            } else {
                steps.push(value);
                pending.extend(self.function.insts[value].args());
            }
        }
        steps.sort_unstable_by_key(|&step| self.facts[step].position);
        let own_steps = steps.iter().filter(|&&step| self.facts[step].run == run);
        let own_steps: Vec<Value> = own_steps.copied().collect();
        let cost = |&step: &Value| match self.axes[step.index()] {
            _ if self.uniformity.is_uniform(step) => 0,
            axes if axes.is_per_column() || axes.is_per_row() => 0,
            _ => op_cost(self.function.insts[step].op),
        };
        let lookup = Lookup {
            keys: keys.as_slice().to_vec(),
            cost: own_steps.iter().map(cost).sum(),
            results,
            steps,
            own_steps,
            uniforms,
        };
        (lookup.cost >= MIN_GAIN * lookup.overhead()).then_some(lookup)
    }
}

impl Lookup {
    /// What it costs a vector to find its lanes' cells, check them and look the results up.
    fn overhead(&self) -> u32 {
        (3 * self.keys.len() + self.results.len() + 2) as u32
    }
}

/// A step is covered unless something reads it that is not a step of its own run's lookups.
fn roles(function: &Function, lookups: &[Lookup]) -> Table<Value, Role> {
    let mut roles = Table::filled(Role::Plain, function.insts.len());
    let mut is_result = Table::filled(false, function.insts.len());
    for lookup in lookups {
        (lookup.own_steps.iter()).for_each(|&step| roles[step] = Role::Covered);
    }
    for (index, lookup) in lookups.iter().enumerate() {
        (lookup.results.iter()).for_each(|&result| is_result[result] = true);
        roles[lookup.results[0]] = Role::Starts(index);
    }
    let mut pending = Vec::new();
    function.body.walk(&mut |node| {
        if !matches!(node, Node::Inst(value) if roles[*value] != Role::Plain) {
            pending.extend(node.args(&function.insts));
        }
        pending.extend(node.regions().flat_map(|region| region.exit.args()));
    });
    for lookup in lookups {
        let outer_steps = lookup.steps.len() - lookup.own_steps.len();
        pending.extend(lookup.steps[..outer_steps].iter().chain(&lookup.uniforms));
    }
    while let Some(value) = pending.pop() {
        if roles[value] == Role::Covered && !is_result[value] {
            roles[value] = Role::Plain;
            pending.extend(function.insts[value].args());
        }
    }
    roles
}

//! The interpreter that every other back end is held to.
//!
//! It is plain on purpose. A batch of invocations steps together, each op runs through its
//! evaluator for the invocations that are active, and nothing else is touched. A batch is a whole
//! work group where that matters, so a barrier has nothing left to do.

use crate::launch::{Job, Kernel, Stopped, Watch, Words};
use crate::subgroup::{self, Combination};
use crate::{
    Callee, Exit, Function, FunctionId, Input, Inst, Label, MemoryId, Module, Node, Op, Region,
    Space, Table, Value,
};

/// The width of a batch, which is two invocations high.
const BATCH_WIDTH: u32 = 16;
/// The work between two looks at the watch, in nodes run or words cleared for one invocation.
const FUEL: usize = 1 << 16;

/// Runs a [kernel](crate::launch) by interpreting it.
pub struct Reference {
    module: Module,
    quads: bool,
    groups: bool,
}

impl Reference {
    pub fn new(kernel: Module) -> Self {
        Self {
            quads: kernel.needs_quads(),
            groups: kernel.needs_groups(),
            module: kernel,
        }
    }

    /// The words of values and variables that each thread needs.
    pub fn scratch_words(&self) -> u64 {
        let values = self.module.functions.iter().map(|f| f.insts.len() as u64);
        let variables = self.module.memories.iter().filter(|m| m.is_variable());
        let each: u64 = values.chain(variables.map(|m| m.len.into())).sum();
        each * u64::from(self.batch_size().iter().product::<u32>())
    }

    /// Runs the invocations of one batch, whose lowest corner is `origin`.
    fn run_batch(&self, machine: &mut Machine, job: &Job, origin: [u32; 3]) -> Result<(), Stopped> {
        let size = self.batch_size();
        let ids: Vec<[u32; 3]> = (0..size.iter().product())
            .map(|lane: u32| match self.groups {
                true => [
                    lane % size[0],
                    lane / size[0] % size[1],
                    lane / size[0] / size[1],
                ],
                false => [lane / 4 * 2 + lane % 2, lane / 2 % 2, 0],
            })
            .map(|offset| std::array::from_fn(|axis| origin[axis] + offset[axis]))
            .collect();
        let inside = |id: &[u32; 3]| job.x.contains(&id[0]) && job.y.contains(&id[1]);
        let runs = |&lane: &usize| match self.quads {
            true => ids[lane & !3..][..4].iter().any(inside),
            false => inside(&ids[lane]),
        };
        let active = (0..ids.len()).filter(runs).collect();
        machine.reset();
        machine.is_helper = ids.iter().map(|id| !inside(id)).collect();

        let local_size = self.module.local_size();
        let input = |lane: usize, input: usize| match self.module.inputs[input] {
            Input::GlobalId(axis) => ids[lane][axis as usize],
            Input::LocalId(axis) => ids[lane][axis as usize] % local_size[axis as usize],
            Input::GroupId(axis) => ids[lane][axis as usize] / local_size[axis as usize],
            other => panic!("a kernel cannot take {other:?}"),
        };
        machine.call(self.module.entry, active, input).map(drop)
    }

    fn batch_size(&self) -> [u32; 3] {
        match self.groups {
            true => self.module.local_size(),
            false => [BATCH_WIDTH, 2, 1],
        }
    }
}

impl Kernel for Reference {
    fn run(&self, job: &Job, bindings: &[Words<'_>], watch: &Watch<'_>) -> Result<(), Stopped> {
        let size = self.batch_size();
        let lanes = size.iter().product::<u32>() as usize;
        let mut machine = Machine::new(&self.module, lanes, bindings, watch);
        let steps = |range: &std::ops::Range<u32>, step: u32| {
            (range.start - range.start % step..range.end).step_by(step as usize)
        };
        for z in steps(&job.z, size[2]) {
            for y in steps(&job.y, size[1]) {
                for x in steps(&job.x, size[0]) {
                    self.run_batch(&mut machine, job, [x, y, z])?;
                }
            }
        }
        Ok(())
    }

    fn grain(&self) -> [u32; 2] {
        let [width, height, _] = self.batch_size();
        [width, height]
    }
}

/// Runs the entry point of a module of any stage once for each list of inputs, all together.
///
/// Each four invocations are a quad, by rows. A discarded one gives `None`. The module must
/// not call textures or children.
pub fn invoke(
    module: &Module,
    inputs: &[Vec<u32>],
    bindings: &[Words<'_>],
    watch: &Watch<'_>,
) -> Result<Vec<Option<Vec<u32>>>, Stopped> {
    let lanes = inputs.len().next_multiple_of(4);
    let mut machine = Machine::new(module, lanes, bindings, watch);
    machine.is_helper[inputs.len()..].fill(true);
    let active = (0..inputs.len()).collect();
    machine.call(module.entry, active, |lane, input| inputs[lane][input])?;
    let frame = &machine.frames[module.entry];
    let results = module.entry().body.exit.args();
    let outputs = |lane| results.iter().map(|&r| frame.get(r, lane)).collect();
    let kept = (0..inputs.len()).map(|lane| (!machine.is_helper[lane]).then(|| outputs(lane)));
    Ok(kept.collect())
}

/// The invocations that are active, in order.
type Lanes = Vec<usize>;

/// Every value of one function, for each invocation. There is no recursion, so one is enough.
#[derive(Default)]
struct Frame {
    lanes: usize,
    words: Vec<u32>,
}

impl Frame {
    fn new(function: &Function, lanes: usize) -> Self {
        let row = |inst: &Inst| std::iter::repeat_n(inst.imm, lanes);
        let words = function.insts.iter().flat_map(row).collect();
        Self { lanes, words }
    }

    #[inline]
    fn get(&self, value: Value, lane: usize) -> u32 {
        self.words[value.index() * self.lanes + lane]
    }

    #[inline]
    fn set(&mut self, value: Value, lane: usize, word: u32) {
        self.words[value.index() * self.lanes + lane] = word;
    }

    /// Reads all of `from` before it writes any of `to`.
    fn copy(&mut self, from: &[Value], to: &[Value], active: &[usize]) {
        let mut words = Vec::new();
        for &lane in active {
            words.extend(from.iter().map(|&value| self.get(value, lane)));
            for (&value, word) in to.iter().zip(words.drain(..)) {
                self.set(value, lane, word);
            }
        }
    }
}

/// A block or loop that is running, and the invocations that have left it.
struct Target<'a> {
    label: Label,
    results: &'a [Value],
    arrived: Lanes,
}

/// One call in progress.
struct Activation<'a> {
    function: &'a Function,
    frame: Frame,
    targets: Vec<Target<'a>>,
}

struct Machine<'a> {
    module: &'a Module,
    lanes: usize,
    bindings: &'a [Words<'a>],
    watch: &'a Watch<'a>,
    frames: Table<FunctionId, Frame>,
    /// Shared memory, and each invocation's variables.
    owned: Table<MemoryId, Vec<u32>>,
    is_helper: Vec<bool>,
    fuel: usize,
}

impl<'a> Machine<'a> {
    fn new(module: &'a Module, lanes: usize, bindings: &'a [Words], watch: &'a Watch) -> Self {
        let owned = module.memories.iter().map(|memory| match &memory.space {
            Space::Local | Space::Private => vec![0; memory.len as usize * lanes],
            Space::Shared => vec![0; memory.len as usize],
            Space::Constant(words) => words.clone(),
            Space::Uniform | Space::Buffer { .. } => Vec::new(),
        });
        Self {
            module,
            lanes,
            bindings,
            watch,
            frames: module.functions.iter().map(|_| Frame::default()).collect(),
            owned: owned.collect(),
            is_helper: vec![false; lanes],
            fuel: 0,
        }
    }

    fn reset(&mut self) {
        for (id, memory) in self.module.memories.entries() {
            if matches!(memory.space, Space::Private | Space::Shared) {
                self.owned[id].fill(0);
                self.fuel = self.fuel.saturating_sub(self.owned[id].len());
            }
        }
    }

    /// Runs a function, and gives the invocations that return. Its results stay in its frame.
    fn call(
        &mut self,
        id: FunctionId,
        active: Lanes,
        argument: impl Fn(usize, usize) -> u32,
    ) -> Result<Lanes, Stopped> {
        let function = &self.module.functions[id];
        let mut frame = std::mem::take(&mut self.frames[id]);
        if frame.words.is_empty() {
            frame = Frame::new(function, self.lanes);
        }
        for (index, &param) in function.params.iter().enumerate() {
            for &lane in &active {
                frame.set(param, lane, argument(lane, index));
            }
        }
        let mut activation = Activation {
            function,
            frame,
            targets: Vec::new(),
        };
        let returned = self.region(&mut activation, &function.body, active, &[]);
        self.frames[id] = activation.frame;
        returned
    }

    /// Runs a region, and gives the invocations that yield, whose values go to `yield_to`.
    fn region(
        &mut self,
        call: &mut Activation<'a>,
        region: &'a Region,
        mut active: Lanes,
        yield_to: &[Value],
    ) -> Result<Lanes, Stopped> {
        let work = (region.nodes.len() + 1).saturating_mul(self.lanes);
        self.fuel = self.fuel.saturating_sub(work);
        if self.fuel == 0 {
            self.watch.check()?;
            self.fuel = FUEL;
        }
        for node in &region.nodes {
            if active.is_empty() {
                break;
            }
            match node {
                Node::Inst(value) => {
                    let inst = &call.function.insts[*value];
                    self.inst(&mut call.frame, *value, inst, &mut active);
                }
                _ => active = self.construct(call, node, active)?,
            }
        }
        match &region.exit {
            Exit::Yield(args) => call.frame.copy(args, yield_to, &active),
            Exit::Break(label, args) => {
                let target = call.targets.iter_mut().rfind(|t| t.label == *label);
                let target = target.expect("a verified break has a target");
                call.frame.copy(args, target.results, &active);
                target.arrived.append(&mut active);
            }
            Exit::Unreachable => {}
        }
        Ok(active)
    }

    fn construct(
        &mut self,
        call: &mut Activation<'a>,
        node: &'a Node,
        mut active: Lanes,
    ) -> Result<Lanes, Stopped> {
        let results = node.results();
        let target = |label| Target {
            label,
            results,
            arrived: Vec::new(),
        };
        match node {
            Node::Inst(_) => unreachable!("an instruction is not a construct"),
            Node::Call(node) => {
                let Callee::Function(id) = node.callee else {
                    panic!("{:?} must be expanded before it can run", node.callee);
                };
                let frame = &mut call.frame;
                active = self.call(id, active, |lane, i| frame.get(node.args[i], lane))?;
                let returned = self.module.functions[id].body.exit.args();
                for (&from, &to) in returned.iter().zip(results) {
                    for &lane in &active {
                        frame.set(to, lane, self.frames[id].get(from, lane));
                    }
                }
            }
            Node::If(node) => {
                let holds = |&lane: &usize| call.frame.get(node.condition, lane) != 0;
                let (taken, others) = active.into_iter().partition(holds);
                active = self.region(call, &node.then, taken, results)?;
                active.extend(self.region(call, &node.otherwise, others, results)?);
            }
            Node::Block(node) => {
                call.targets.push(target(node.label));
                active = self.region(call, &node.body, active, results)?;
                active.extend(call.targets.pop().into_iter().flat_map(|t| t.arrived));
            }
            Node::Loop(node) => {
                call.targets.push(target(node.label));
                call.frame.copy(&node.initial, &node.params, &active);
                while !active.is_empty() {
                    active = self.region(call, &node.body, active, &node.params)?;
                    active.retain(|&lane| !self.quad_has_stopped(lane));
                }
                active.extend(call.targets.pop().into_iter().flat_map(|t| t.arrived));
            }
        }
        active.sort_unstable();
        Ok(active)
    }

    fn quad_has_stopped(&self, lane: usize) -> bool {
        let mut quad = self.is_helper[lane & !3..].iter().take(4);
        quad.all(|&is_helper| is_helper)
    }

    fn inst(&mut self, frame: &mut Frame, value: Value, inst: &Inst, active: &mut Lanes) {
        match inst.op {
            Op::Barrier | Op::Fence => {}
            op if op.is_trace() => {}
            Op::Discard => {
                active.iter().for_each(|&lane| self.is_helper[lane] = true);
                active.retain(|&lane| !self.quad_has_stopped(lane));
            }
            Op::Ddx | Op::Ddy => {
                let step = if inst.op == Op::Ddx { 1 } else { 2 };
                let operand = |frame: &Frame, lane| f32::from_bits(frame.get(inst.args()[0], lane));
                for &lane in active.iter() {
                    let slope = match active.binary_search(&(lane ^ step)) {
                        Ok(_) => operand(frame, lane | step) - operand(frame, lane & !step),
                        Err(_) => 0.0,
                    };
                    frame.set(value, lane, slope.to_bits());
                }
            }
            op if op.is_subgroup_op() => across_subgroups(frame, value, inst, active),
            op => {
                for &lane in active.iter() {
                    let args = inst.operands.map(|arg| frame.get(arg, lane));
                    let result = match op.names_memory() {
                        true => Some(self.access(inst, lane, args)),
                        false => op.evaluate(args),
                    };
                    let result = result.unwrap_or_else(|| panic!("{op:?} has no meaning here"));
                    frame.set(value, lane, result);
                }
            }
        }
    }

    fn access(&mut self, inst: &Inst, lane: usize, [index, value, expected, _]: [u32; 4]) -> u32 {
        let memory = &self.module.memories[inst.memory()];
        if let (Op::Length, Some(len)) = (inst.op, memory.fixed_len()) {
            return len;
        }
        let is_inside = memory.fixed_len().is_none_or(|len| index < len);
        let is_muted = inst.op.has_effect() && self.is_helper[lane] && !memory.is_variable();
        if !is_inside || is_muted {
            return 0;
        }
        if memory.is_bound() {
            let words = self.bindings[inst.memory().index()];
            return match inst.op {
                Op::Length => words.len() as u32,
                Op::Load => words.load(index),
                Op::Atomic => words.atomic(inst.atomic, index, value, expected),
                _ => {
                    words.store(index, value);
                    0
                }
            };
        }
        let start = usize::from(memory.is_variable()) * lane * memory.len as usize;
        let word = &mut self.owned[inst.memory()][start + index as usize];
        match inst.op {
            Op::Load => *word,
            Op::Atomic => std::mem::replace(word, inst.atomic.apply(*word, value, expected)),
            _ => std::mem::replace(word, value),
        }
    }
}

fn across_subgroups(frame: &mut Frame, value: Value, inst: &Inst, active: &[usize]) {
    const SIZE: usize = subgroup::SIZE as usize;
    let size = if inst.imm & subgroup::IN_QUADS == 0 {
        SIZE
    } else {
        4
    };
    for members in active.chunk_by(|a, b| a / size == b / size) {
        let mut values = [None; SIZE];
        for &lane in members {
            values[lane % size] = Some(frame.get(inst.operands[0], lane));
        }
        let combined = Combination::decode(inst.imm).evaluate(values);
        for &lane in members {
            let source = frame.get(inst.operands[1], lane) as usize % SIZE;
            let result = match inst.op {
                Op::SubgroupLane => (lane % size) as u32,
                Op::Shuffle => values[source].unwrap_or(0),
                _ => combined[lane % size],
            };
            frame.set(value, lane, result);
        }
    }
}

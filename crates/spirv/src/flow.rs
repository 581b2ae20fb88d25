//! Turns a function's blocks into a tree of `if`s, loops and scopes, by their merge instructions.
//!
//! Every branch to a merge block, a continue target or a loop's header first becomes a way out of a
//! scope. A way out that is the scope's last step is then dropped, and so is a scope that has none left.

use std::ops::Range;

use rustc_hash::FxHashMap;
use shadelane_front::limits;
use spirv::Op;

use crate::binary::{Instruction, Result, require};

/// A block, by its place in its function.
pub type BlockId = usize;

pub struct Block {
    pub label: u32,
    /// The indices of its instructions, less the label, any merge instruction and the last.
    pub body: Range<usize>,
    merge: Option<usize>,
    /// The index of its last instruction.
    pub end: usize,
}

pub enum Step {
    Block(BlockId),
    /// Control passes from one block to another, whose phis get their values.
    Edge(BlockId, BlockId),
    /// The first arm runs where the condition has the value given.
    If(Test, Vec<Step>, Vec<Step>),
    /// On the selector of the instruction with this index. No case lets control past the last.
    Switch(usize, Vec<Case>),
    /// Leaving it goes on to this block.
    Scope(BlockId, Vec<Step>),
    Loop(BlockId, Vec<Step>),
    Leave(BlockId),
    /// The index of the instruction, if it gives a value.
    Return(Option<usize>),
    /// The pixel becomes a helper, and goes on.
    Kill,
}

#[derive(Clone, Copy)]
pub struct Test {
    /// The index of the branch instruction.
    pub branch: usize,
    pub holds: bool,
}

pub struct Case {
    pub values: Vec<u64>,
    pub is_default: bool,
    /// What happens only when the switch itself goes here.
    pub entry: Vec<Step>,
    pub body: Vec<Step>,
}

/// Why a branch to a block leaves the current construct.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    Merge,
    /// A loop's header, its continue target, or another case.
    Other,
}

pub struct Structurer<'a, 'b> {
    instructions: &'a [Instruction<'a>],
    pub blocks: Vec<Block>,
    numbers: FxHashMap<u32, BlockId>,
    /// How many words the literals have that a selector is compared with.
    literal_words: &'b dyn Fn(u32) -> usize,
    targets: Vec<Option<Target>>,
    /// The merge blocks of the open constructs.
    merges: Vec<BlockId>,
    leaves: Vec<u32>,
    is_visited: Vec<bool>,
    /// The index of the instruction at hand.
    pub current: usize,
}

impl<'a, 'b> Structurer<'a, 'b> {
    pub fn new(
        instructions: &'a [Instruction<'a>],
        literal_words: &'b dyn Fn(u32) -> usize,
    ) -> Self {
        Self {
            instructions,
            blocks: Vec::new(),
            numbers: FxHashMap::default(),
            literal_words,
            targets: Vec::new(),
            merges: Vec::new(),
            leaves: Vec::new(),
            is_visited: Vec::new(),
            current: 0,
        }
    }

    /// `body` runs from a function's first label to just before its end.
    pub fn structure(&mut self, body: Range<usize>) -> Result<Vec<Step>> {
        self.current = body.start - 1;
        let mut open = None;
        for instruction in &self.instructions[body] {
            let index = instruction.index;
            self.current = index;
            match (instruction.op, &mut open) {
                (Op::Label, None) => {
                    let [label] = instruction.take()?;
                    self.numbers.insert(label, self.blocks.len());
                    open = Some(Block {
                        label,
                        body: index + 1..index + 1,
                        merge: None,
                        end: index,
                    });
                }
                (Op::Line | Op::NoLine | Op::ExtInst, None) => {}
                (Op::Label, Some(_)) => return Err("the block before has no end".to_owned()),
                (_, None) => return Err("it is outside any block".to_owned()),
                (Op::SelectionMerge | Op::LoopMerge, Some(block)) => block.merge = Some(index),
                (op, Some(block)) if ends_block(op) => {
                    (block.body.end, block.end) = (block.merge.unwrap_or(index), index);
                    self.blocks.extend(open.take());
                }
                _ => {}
            }
        }
        require!(
            open.is_none() && !self.blocks.is_empty(),
            "the function has no whole block here"
        );
        let count = self.blocks.len();
        (self.targets, self.leaves, self.is_visited) =
            (vec![None; count], vec![0; count], vec![false; count]);
        let mut steps = Vec::new();
        self.follow(0, &mut steps)?;
        Ok(steps)
    }

    fn block(&self, label: u32) -> Result<BlockId> {
        let found = self.numbers.get(&label).copied();
        found.ok_or_else(|| format!("%{label} is not a block of this function"))
    }

    fn leave(&mut self, target: BlockId) -> Step {
        self.leaves[target] += 1;
        Step::Leave(target)
    }

    /// Goes from block to block until control leaves the construct.
    fn follow(&mut self, mut block: BlockId, steps: &mut Vec<Step>) -> Result {
        let limit = limits::NESTING as usize;
        require!(
            self.merges.len() <= limit,
            "constructs are nested more than {limit} deep"
        );
        while self.targets[block].is_none() {
            let merge = self.blocks[block]
                .merge
                .map(|index| self.instructions[index]);
            let next = match merge.filter(|merge| merge.op == Op::LoopMerge) {
                Some(merge) => Some(self.repeat(block, merge, steps)?),
                None => self.one_block(block, merge, steps)?,
            };
            let Some(next) = next else { return Ok(()) };
            block = next;
        }
        steps.push(self.leave(block));
        Ok(())
    }

    /// The steps from a branch on, until control leaves the construct.
    fn arm(&mut self, from: BlockId, to: BlockId) -> Result<Vec<Step>> {
        let mut steps = vec![Step::Edge(from, to)];
        self.follow(to, &mut steps).map(|()| steps)
    }

    /// Gives the steps that `build` makes while branches to `block` leave them.
    fn with_target(
        &mut self,
        block: BlockId,
        kind: Target,
        build: impl FnOnce(&mut Self) -> Result<Vec<Step>>,
    ) -> Result<(Vec<Step>, u32)> {
        let outer = (
            self.targets[block].replace(kind),
            std::mem::take(&mut self.leaves[block]),
        );
        self.merges.extend((kind == Target::Merge).then_some(block));
        let steps = build(self)?;
        self.merges.pop_if(|_| kind == Target::Merge);
        self.targets[block] = outer.0;
        Ok((steps, std::mem::replace(&mut self.leaves[block], outer.1)))
    }

    /// As `with_target`, with a scope around the steps that need one.
    fn scope(
        &mut self,
        block: BlockId,
        kind: Target,
        build: impl FnOnce(&mut Self) -> Result<Vec<Step>>,
    ) -> Result<Vec<Step>> {
        let (steps, leaves) = self.with_target(block, kind, build)?;
        Ok(enclose(steps, block, leaves))
    }

    /// Adds a loop, and gives its merge block.
    fn repeat(
        &mut self,
        header: BlockId,
        merge: Instruction,
        steps: &mut Vec<Step>,
    ) -> Result<BlockId> {
        self.current = merge.index;
        let [end, latch] = merge.take()?;
        let (end, latch) = (self.block(end)?, self.block(latch)?);
        require!(
            end != header && end != latch,
            "a loop's merge block must be a block of its own"
        );
        let from_header = |this: &mut Self| {
            let mut steps = Vec::new();
            if let Some(next) = this.one_block(header, None, &mut steps)? {
                this.follow(next, &mut steps)?;
            }
            Ok(steps)
        };
        let iteration = |this: &mut Self| {
            if latch == header {
                return from_header(this);
            }
            let mut steps = this.scope(latch, Target::Other, from_header)?;
            this.follow(latch, &mut steps).map(|()| steps)
        };
        let (body, _) = self.with_target(end, Target::Merge, |this| {
            this.scope(header, Target::Other, iteration)
        })?;
        steps.push(Step::Loop(end, body));
        Ok(end)
    }

    /// Adds a block and the construct that it heads. Gives the block after those, if control goes on.
    fn one_block(
        &mut self,
        block: BlockId,
        merge: Option<Instruction>,
        steps: &mut Vec<Step>,
    ) -> Result<Option<BlockId>> {
        let is_repeated = std::mem::replace(&mut self.is_visited[block], true);
        require!(
            !is_repeated,
            "control flow is not structured: it reaches %{} again",
            self.blocks[block].label
        );
        steps.push(Step::Block(block));
        let last = self.instructions[self.blocks[block].end];
        self.current = last.index;
        let merge = merge
            .map(|merge| self.block(merge.take::<1>()?[0]))
            .transpose()?;
        match (last.op, merge) {
            (Op::Branch, _) => {
                let next = self.block(last.take::<1>()?[0])?;
                steps.push(Step::Edge(block, next));
                return Ok(Some(next));
            }
            (Op::BranchConditional, None) => {
                return self.conditional_exit(block, last, steps).map(Some);
            }
            (Op::BranchConditional | Op::Switch, Some(merge)) => {
                steps.extend(self.scope(merge, Target::Merge, |this| match last.op {
                    Op::Switch => this.switch(block, last),
                    _ => this.branch(block, last),
                })?);
                return Ok(Some(merge));
            }
            (Op::Switch, None) => return Err("it has no OpSelectionMerge".to_owned()),
            (Op::Kill | Op::TerminateInvocation, _) => {
                let next = self.merges.last().copied();
                steps.extend([
                    Step::Kill,
                    next.map_or(Step::Return(None), |merge| self.leave(merge)),
                ]);
            }
            (op, _) => steps.push(Step::Return((op == Op::ReturnValue).then_some(last.index))),
        }
        Ok(None)
    }

    fn branch(&mut self, block: BlockId, last: Instruction) -> Result<Vec<Step>> {
        let [_, then, otherwise] = last.take()?;
        let (then, otherwise) = (self.block(then)?, self.block(otherwise)?);
        if then == otherwise {
            return self.arm(block, then);
        }
        let test = Test {
            branch: last.index,
            holds: true,
        };
        Ok(vec![Step::If(
            test,
            self.arm(block, then)?,
            self.arm(block, otherwise)?,
        )])
    }

    /// A branch with no merge, of which one way or both leave a construct. Gives the other way.
    fn conditional_exit(
        &mut self,
        block: BlockId,
        last: Instruction,
        steps: &mut Vec<Step>,
    ) -> Result<BlockId> {
        let [_, then, otherwise] = last.take()?;
        let (then, otherwise) = (self.block(then)?, self.block(otherwise)?);
        let (holds, out, next) = match (self.targets[then], self.targets[otherwise]) {
            (None | Some(Target::Other), Some(_)) => (false, otherwise, then),
            (Some(_), _) => (true, then, otherwise),
            _ => {
                require!(
                    then == otherwise,
                    "control flow is not structured: it has no OpSelectionMerge"
                );
                steps.push(Step::Edge(block, then));
                return Ok(then);
            }
        };
        let test = Test {
            branch: last.index,
            holds,
        };
        steps.extend([
            Step::If(test, self.arm(block, out)?, Vec::new()),
            Step::Edge(block, next),
        ]);
        Ok(next)
    }

    fn switch(&mut self, block: BlockId, last: Instruction) -> Result<Vec<Step>> {
        let [selector, default] = last.take()?;
        let default = self.block(default)?;
        let (mut starts, mut values) =
            (vec![default], FxHashMap::from_iter([(default, Vec::new())]));
        for pair in last.from(2).chunks((self.literal_words)(selector) + 1) {
            let (&label, literal) = pair.split_last().expect("a chunk is not empty");
            let start = self.block(label)?;
            let own: &mut Vec<u64> = values.entry(start).or_insert_with(|| {
                starts.push(start);
                Vec::new()
            });
            own.push(
                literal
                    .iter()
                    .rev()
                    .fold(0, |value, &word| value << 32 | u64::from(word)),
            );
        }
        if starts.len() == 1 {
            return self.arm(block, default);
        }
        starts.rotate_left(1);
        let cases = self.cases(&starts)?.into_iter().map(|(start, body)| Case {
            values: values.remove(&start).unwrap_or_default(),
            is_default: start == default,
            entry: vec![Step::Edge(block, start)],
            body,
        });
        Ok(vec![Step::Switch(last.index, cases.collect())])
    }

    /// The steps of each case, in an order that puts a case after the one that falls into it.
    fn cases(&mut self, starts: &[BlockId]) -> Result<Vec<(BlockId, Vec<Step>)>> {
        let own: Vec<BlockId> = starts
            .iter()
            .copied()
            .filter(|&start| self.targets[start].is_none())
            .collect();
        let mut is_own = FxHashMap::default();
        for &start in &own {
            self.targets[start] = Some(Target::Other);
            is_own.insert(start, false);
        }
        let (current, mut bodies) = (self.current, FxHashMap::default());
        for &start in starts {
            let (mut steps, target) = (Vec::new(), self.targets[start]);
            self.targets[start] = target.filter(|_| !is_own.contains_key(&start));
            self.follow(start, &mut steps)?;
            self.targets[start] = target;
            let next = find_leave(&steps, &|target| is_own.contains_key(&target));
            if let Some(next) = next {
                steps = enclose(steps, next, std::mem::take(&mut self.leaves[next]));
                is_own.insert(next, true);
            }
            bodies.insert(start, (steps, next));
        }
        own.iter().for_each(|&start| self.targets[start] = None);

        self.current = current;
        let mut ordered = Vec::new();
        for &first in starts
            .iter()
            .filter(|start| is_own.get(start) != Some(&true))
        {
            let mut next = Some(first);
            while let Some(start) = next {
                let (steps, after) = bodies.remove(&start).ok_or("two cases fall into one")?;
                ordered.push((start, steps));
                next = after;
            }
        }
        require!(bodies.is_empty(), "cases fall into each other in a ring");
        Ok(ordered)
    }
}

fn ends_block(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Branch
            | BranchConditional
            | Switch
            | Return
            | ReturnValue
            | Kill
            | TerminateInvocation
            | Unreachable
    )
}

impl Step {
    /// The lists of steps directly inside.
    pub fn inner(&self) -> Vec<&[Step]> {
        match self {
            Step::If(_, then, otherwise) => vec![then, otherwise],
            Step::Switch(_, cases) => cases.iter().map(|case| &case.body[..]).collect(),
            Step::Scope(_, body) | Step::Loop(_, body) => vec![body],
            _ => Vec::new(),
        }
    }
}

fn find_leave(steps: &[Step], is_wanted: &dyn Fn(BlockId) -> bool) -> Option<BlockId> {
    steps.iter().find_map(|step| match *step {
        Step::Leave(target) => Some(target).filter(|&target| is_wanted(target)),
        _ => step
            .inner()
            .into_iter()
            .find_map(|inner| find_leave(inner, is_wanted)),
    })
}

/// Puts a scope around those of the steps that need one to get to `target`, which they do `leaves` times.
///
/// It opens late, so that a loop's own test stays where the optimiser can count the iterations.
fn enclose(mut steps: Vec<Step>, target: BlockId, leaves: u32) -> Vec<Step> {
    if drop_last_leaves(&mut steps, target) < leaves {
        let needs_scope =
            |step: &Step| find_leave(std::slice::from_ref(step), &|own| own == target).is_some();
        let inside = steps.split_off(steps.iter().position(needs_scope).unwrap_or(0));
        steps.push(Step::Scope(target, inside));
    }
    steps
}

/// Gives how many there were.
fn drop_last_leaves(steps: &mut Vec<Step>, target: BlockId) -> u32 {
    match steps.last_mut() {
        Some(Step::Leave(own)) if *own == target => {
            steps.pop();
            1
        }
        Some(Step::If(_, then, otherwise)) => {
            drop_last_leaves(then, target) + drop_last_leaves(otherwise, target)
        }
        Some(Step::Scope(_, body)) => drop_last_leaves(body, target),
        _ => 0,
    }
}

//! What must come before what in each block. It is built once, and scheduled many times.

use std::ops::Range;

use smallvec::SmallVec;

use crate::isa::{Operand, Slots};
use crate::machine::{Class, Code, End, Inst, Kind, Liveness, Origin, Reg};

/// How the scheduler treats a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Alu,
    /// It ends its clause, so it waits until there is little else to do.
    Kill,
    /// It must be in the last group of the block.
    Predicate,
    Fetch,
    Export,
}

/// An instruction with its dependences.
pub(super) struct Node<'a> {
    pub inst: &'a Inst,
    pub role: Role,
    pub slots: Slots,
    /// The value that each source reads, if it reads a register.
    pub operands: SmallVec<[Option<usize>; 4]>,
    /// The same values, once each.
    pub reads: SmallVec<[usize; 4]>,
    pub results: [Option<usize>; 4],
    /// The value that AR must hold.
    pub index: Option<usize>,
    pub halves: SmallVec<[(u8, u16); 2]>,
    pub literals: SmallVec<[u32; 4]>,
    /// The nodes that must come in a later group.
    pub later: SmallVec<[usize; 4]>,
    /// The nodes that overwrite what it reads, which may share its group.
    pub no_earlier: SmallVec<[usize; 2]>,
    /// How many edges of both kinds lead to it.
    pub waits: u32,
}

/// What a virtual register holds in one block, from one write to the next.
pub(super) struct Held {
    pub reg: Reg,
    /// The node that writes it, unless it comes from an earlier block.
    pub writer: Option<usize>,
    pub readers: u32,
    pub is_live_out: bool,
}

pub(super) struct BlockGraph {
    pub nodes: Range<usize>,
    pub live_in: Range<usize>,
    pub values: Range<usize>,
    /// The blocks of the outermost loop that it is in, or else just itself.
    pub repeats_with: Range<usize>,
}

/// The nodes and values of all blocks. An edge always leads to a higher index.
pub(super) struct Graph<'a> {
    pub code: &'a Code,
    pub classes: &'a [Class],
    pub class_of: Vec<usize>,
    pub nodes: Vec<Node<'a>>,
    pub values: Vec<Held>,
    pub values_of: Vec<SmallVec<[usize; 2]>>,
    pub blocks: Vec<BlockGraph>,
    /// For each register, the four-slot nodes that read it.
    pub wide_readers: Vec<SmallVec<[usize; 2]>>,
}

/// The accesses to a register or an array since the block last wrote it.
#[derive(Clone, Default)]
struct History {
    writer: Option<usize>,
    readers: SmallVec<[usize; 4]>,
}

fn distinct<T: PartialEq, C: Default + Extend<T> + AsRef<[T]>>(all: impl Iterator<Item = T>) -> C {
    let mut seen = C::default();
    for item in all {
        if !seen.as_ref().contains(&item) {
            seen.extend([item]);
        }
    }
    seen
}

impl<'a> Node<'a> {
    fn new(inst: &'a Inst, current: &[usize]) -> Self {
        let role = match (&inst.kind, inst.op()) {
            (Kind::Export { .. }, _) => Role::Export,
            (_, None) => Role::Fetch,
            (_, Some(op)) if op.is_kill() => Role::Kill,
            (_, Some(op)) if op.is_predicate() => Role::Predicate,
            _ => Role::Alu,
        };
        let operands = inst
            .sources
            .iter()
            .map(|source| Some(current[source.reg()?]));
        let mut operands: SmallVec<[_; 4]> = operands.collect();
        let reads = distinct(operands.iter().flatten().copied());
        let index = match (&inst.kind, operands.len()) {
            (Kind::Load(_), 1) | (Kind::Store(_), 2) => operands.pop().flatten(),
            _ => None,
        };
        let literals = inst
            .sources
            .iter()
            .filter_map(|source| match source.origin {
                Origin::Bits(bits) if Operand::inline_index(bits).is_none() => Some(bits),
                _ => None,
            });
        Self {
            inst,
            role,
            slots: inst.op().map_or(Slots::Any, |op| op.slots()),
            operands,
            reads,
            results: [None; 4],
            index,
            halves: distinct(inst.sources.iter().filter_map(|source| source.half())),
            literals: distinct(literals),
            later: SmallVec::new(),
            no_earlier: SmallVec::new(),
            waits: 0,
        }
    }

    pub fn written(&self) -> impl Iterator<Item = usize> + use<> {
        self.results.into_iter().flatten()
    }
}

impl<'a> Graph<'a> {
    pub fn new(code: &'a Code, classes: &'a [Class]) -> Self {
        let regs = code.pins.len();
        let mut graph = Self {
            code,
            classes,
            class_of: vec![0; regs],
            nodes: Vec::new(),
            values: Vec::new(),
            values_of: vec![SmallVec::new(); regs],
            blocks: Vec::new(),
            wide_readers: vec![SmallVec::new(); regs],
        };
        for (index, class) in classes.iter().enumerate() {
            class.iter().for_each(|&reg| graph.class_of[reg] = index);
        }
        let liveness = Liveness::new(code);
        let mut current = vec![0; regs];
        // The arrays come after the registers.
        let mut histories = vec![History::default(); regs + code.arrays.len()];
        for (index, block) in code.blocks.iter().enumerate() {
            let (first_node, first_value) = (graph.nodes.len(), graph.values.len());
            for &reg in &liveness.live_in[index] {
                current[reg] = graph.hold(reg, None);
            }
            let live_in = first_value..graph.values.len();
            for inst in &block.insts {
                graph.add(inst, &mut current, &mut histories, first_node);
            }
            for &reg in &liveness.live_out[index] {
                graph.values[current[reg]].is_live_out = true;
            }
            graph.blocks.push(BlockGraph {
                nodes: first_node..graph.nodes.len(),
                live_in,
                values: first_value..graph.values.len(),
                repeats_with: index..index + 1,
            });
        }
        graph.find_outer_loops();
        graph
    }

    fn hold(&mut self, reg: Reg, writer: Option<usize>) -> usize {
        self.values_of[reg].push(self.values.len());
        self.values.push(Held {
            reg,
            writer,
            readers: 0,
            is_live_out: false,
        });
        self.values.len() - 1
    }

    fn add(&mut self, inst: &'a Inst, current: &mut [usize], all: &mut [History], first: usize) {
        let (id, mut node) = (self.nodes.len(), Node::new(inst, current));
        for &value in &node.reads {
            self.values[value].readers += 1;
            if node.slots == Slots::Four {
                self.wide_readers[self.values[value].reg].push(id);
            }
        }
        let array = inst.element().map(|element| current.len() + element.array);
        let stores = matches!(inst.kind, Kind::Store(_));
        let mut after: SmallVec<[usize; 4]> = SmallVec::new();
        for read in inst.reads().chain(array.filter(|_| !stores)) {
            after.extend(all[read].writer);
            all[read].readers.push(id);
        }
        for written in inst.writes().chain(array.filter(|_| stores)) {
            let history = std::mem::take(&mut all[written]);
            all[written].writer = Some(id);
            after.extend(history.writer);
            for reader in history
                .readers
                .into_iter()
                .filter(|r| (first..id).contains(r))
            {
                self.nodes[reader].no_earlier.push(id);
                node.waits += 1;
            }
        }
        for before in after
            .into_iter()
            .filter(|before| (first..id).contains(before))
        {
            if self.nodes[before].later.last() != Some(&id) {
                self.nodes[before].later.push(id);
                node.waits += 1;
            }
        }
        node.results = inst.results.map(|reg| {
            current[reg?] = self.hold(reg?, Some(id));
            Some(current[reg?])
        });
        self.nodes.push(node);
    }

    fn find_outer_loops(&mut self) {
        let mut starts = Vec::new();
        for (index, block) in self.code.blocks.iter().enumerate() {
            match block.end {
                End::Loop => starts.push(index + 1),
                End::Repeat => {
                    if let Some(start) = starts.pop().filter(|_| starts.is_empty()) {
                        for inside in &mut self.blocks[start..=index] {
                            inside.repeats_with = start..index + 1;
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// The longest path from each node to the end of its block, by each node's `weight`.
    pub fn heights(&self, weight: impl Fn(&Node) -> i32) -> Vec<i32> {
        let mut heights = vec![0; self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate().rev() {
            let highest = |nodes: &[usize]| nodes.iter().map(|&next| heights[next]).max();
            let own = highest(&node.later).unwrap_or(0) + weight(node);
            heights[id] = own.max(highest(&node.no_earlier).unwrap_or(0));
        }
        heights
    }

    /// Each node's place in a depth-first walk from the results, which keeps few values alive.
    pub fn depth_first_ranks(&self) -> Vec<i32> {
        let mut ranks = vec![-1; self.nodes.len()];
        let mut next = 0..;
        for root in (0..self.nodes.len()).filter(|&id| self.nodes[id].later.is_empty()) {
            let mut path = vec![root];
            while let Some(&id) = path.last() {
                let reads = self.nodes[id].reads.iter();
                let writers = reads.filter_map(|&value| self.values[value].writer);
                match writers.filter(|&writer| ranks[writer] < 0).min() {
                    Some(writer) => path.push(writer),
                    None => {
                        ranks[id] = next.next().unwrap_or(0);
                        path.pop();
                    }
                }
            }
        }
        ranks
    }

    /// How many groups a block needs at least, by its longest chain and by each resource.
    pub fn fewest_groups(&self) -> Vec<u32> {
        let is_alu = |node: &Node| !matches!(node.role, Role::Fetch | Role::Export);
        let heights = self.heights(|node| is_alu(node).into());
        let of_block = |block: &BlockGraph| {
            let nodes = || {
                self.nodes[block.nodes.clone()]
                    .iter()
                    .filter(|node| is_alu(node))
            };
            let count = |slots| nodes().filter(|node| node.slots == slots).count() as u32;
            let mut halves: Vec<_> = nodes().flat_map(|node| &node.halves).collect();
            halves.sort_unstable();
            halves.dedup();
            let slots = nodes().count() as u32 + 3 * count(Slots::Four);
            let chain = heights[block.nodes.clone()].iter().max();
            chain
                .map_or(0, |&height| height as u32)
                .max(slots.div_ceil(5))
                .max(count(Slots::Trans))
                .max(count(Slots::Four))
                .max(halves.len().div_ceil(2) as u32)
        };
        self.blocks.iter().map(of_block).collect()
    }
}

impl Node<'_> {
    /// On the RV770, the next group would read the register's old value.
    pub fn stores_by_index(&self) -> bool {
        self.index.is_some() && matches!(self.inst.kind, Kind::Store(_))
    }
}

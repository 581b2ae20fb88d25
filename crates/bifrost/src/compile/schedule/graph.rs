//! A block as the scheduler sees it: small numbers for its instructions and words.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::compile::choices::Choice;
use crate::compile::dependencies::dependencies;
use crate::compile::fau::Pairing;
use crate::compile::mir::{Arg, Inst, Word};
use crate::isa::{Source, Unit};

/// An instruction, by its place in the block.
pub type NodeId = u16;
/// A word, numbered within the block.
pub type Local = u16;

#[derive(Clone, Copy)]
pub struct Read {
    pub word: Local,
    /// Whether it may come from the FMA instruction of the same tuple.
    pub may_be_this_fma: bool,
    /// Whether it may come from the tuple before.
    pub may_be_previous: bool,
    /// The instruction that writes it, if that is in the block and has a passthrough.
    pub writer: Option<NodeId>,
}

/// One unit's way to do an instruction.
pub struct Way {
    pub choice: Choice,
    pub reads: SmallVec<[Read; 4]>,
    pub dest: Option<Local>,
}

pub struct Node {
    /// By unit.
    pub ways: [Option<Way>; 2],
    /// Whether it takes both ways at once.
    pub is_pair: bool,
    pub is_message: bool,
    pub must_be_last: bool,
    pub staged: SmallVec<[Local; 4]>,
    pub clobbers: SmallVec<[Local; 4]>,
    pub before: SmallVec<[NodeId; 6]>,
    /// The fewest tuples, and messages, from the start of the block up to and with it.
    pub tuples_above: u16,
    pub messages_above: u16,
}

impl Node {
    /// Its share of the instructions that need the FMA unit, that need the ADD unit, and that can
    /// take either.
    pub fn demand(&self) -> [u16; 3] {
        match (self.ways[0].is_some(), self.ways[1].is_some()) {
            (true, true) if !self.is_pair => [0, 0, 1],
            (fma, add) => [fma.into(), add.into(), 0],
        }
    }
}

pub struct Graph {
    pub nodes: Vec<Node>,
    /// For each of the block's words, whether it is live at the end.
    pub is_live_out: Vec<bool>,
    /// How many words are live at the end, the block's or not.
    pub live_out: u16,
    pub pairing: Pairing,
}

impl Graph {
    pub fn new(insts: &[Inst], live_out: &[Word], pairing: Pairing) -> Self {
        let mut locals: FxHashMap<Word, Local> = FxHashMap::default();
        for word in insts.iter().flat_map(|inst| inst.uses().chain(inst.defs())) {
            let next = locals.len() as Local;
            locals.entry(word).or_insert(next);
        }
        let mut writers: Vec<Option<NodeId>> = vec![None; locals.len()];
        let mut nodes: Vec<Node> = Vec::with_capacity(insts.len());
        for (inst, before) in insts.iter().zip(dependencies(insts)) {
            let way = |unit: Unit| {
                let action = inst.partner.as_ref().filter(|_| unit == Unit::Fma);
                let choice = Choice::find(action.unwrap_or(&inst.action), unit, pairing)?;
                let Choice { action, form, .. } = &choice;
                let reads = action.args.iter().enumerate().filter_map(|(index, arg)| {
                    let Arg::Word(word) = arg else { return None };
                    let may_read = |source| action.operation.may_read(form, false, index, source);
                    Some(Read {
                        word: locals[word],
                        may_be_this_fma: may_read(Source::Stage),
                        may_be_previous: may_read(Source::PreviousFma),
                        writer: writers[locals[word] as usize],
                    })
                });
                Some(Way {
                    reads: reads.collect(),
                    dest: action.dest.map(|word| locals[&word]),
                    choice,
                })
            };
            let ways = Unit::BOTH.map(way);
            let is_message = inst.action.operation.counts_as_message();
            let earlier = || before.iter().map(|&at| &nodes[at]);
            // An FMA instruction and the ADD instruction that reads it can be one tuple.
            let tuples_after = |node: &Node| {
                let can_share = node.ways[0].is_some() && !node.is_pair && ways[1].is_some();
                node.tuples_above
                    + u16::from(!can_share || node.ways[1].is_some() && ways[0].is_some())
            };
            let node = Node {
                is_pair: inst.partner.is_some(),
                is_message,
                must_be_last: inst.opcode().must_be_last(),
                staged: inst.staged.words().map(|word| locals[&word]).collect(),
                clobbers: inst.clobbers().words().map(|word| locals[&word]).collect(),
                before: before.iter().map(|&at| at as NodeId).collect(),
                tuples_above: earlier().map(tuples_after).max().unwrap_or(1),
                messages_above: earlier().map(|node| node.messages_above).max().unwrap_or(0)
                    + u16::from(is_message),
                ways,
            };
            for word in inst.defs() {
                writers[locals[&word] as usize] = (!is_message).then_some(nodes.len() as NodeId);
            }
            nodes.push(node);
        }
        let mut is_live_out = vec![false; locals.len()];
        for &local in live_out.iter().filter_map(|word| locals.get(word)) {
            is_live_out[local as usize] = true;
        }
        Self {
            nodes,
            is_live_out,
            live_out: live_out.len().min(u16::MAX as usize / 2) as u16,
            pairing,
        }
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }
}

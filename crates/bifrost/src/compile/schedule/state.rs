//! A block that is scheduled from its end up to some tuple, and the rules for the tuple above that.
//!
//! Going upwards, it is known whether a result is needed later than the next tuple. One that is not
//! passes straight through, and takes neither a register nor a write port.

use smallvec::SmallVec;

use super::graph::{Graph, Local, NodeId, Read, Way};
use crate::binary::MAX_TUPLES;
use crate::compile::fau::{Fau, Pool};
use crate::isa::Unit;

const READ_PORTS: usize = 3;
/// A tuple's reads share the ports with the writes of the tuple before.
const PORTS: usize = 4;

/// The instructions of one tuple, by unit. A pair is named twice.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pick {
    pub nodes: [Option<NodeId>; 2],
    /// Whether it is the last tuple of its clause.
    pub ends_clause: bool,
}

impl Pick {
    /// Each of its instructions once.
    pub fn distinct(self) -> impl Iterator<Item = NodeId> {
        let [fma, add] = self.nodes;
        add.into_iter().chain(fma.filter(|_| fma != add))
    }
}

/// A word that the topmost tuple so far reads.
#[derive(Clone, Copy)]
struct Wanted {
    read: Read,
    /// Whether nothing later, and no message, needs it.
    is_only_use: bool,
}

/// The topmost clause so far.
#[derive(Clone, Default)]
pub struct OpenClause {
    pub tuples: usize,
    pub has_message: bool,
    constants: Pool,
    touched: SmallVec<[Local; 32]>,
    wanted: SmallVec<[Wanted; 6]>,
}

/// What a legal [`Pick`] comes to.
pub struct Outcome {
    /// By unit: whether the result goes to a register.
    pub writes: [bool; 2],
    pub fau: Fau,
    reads: SmallVec<[Read; 6]>,
    /// How many words are live above the tuple, and how many registers are taken below it.
    pub live: u16,
    pub taken: u16,
}

impl Outcome {
    /// Whether it reads more than the ports can, so that the tuple above must pass some through.
    pub fn is_in_debt(&self) -> bool {
        self.reads.len() > READ_PORTS
    }
}

#[derive(Clone)]
pub struct State {
    pub clause: OpenClause,
    /// The instructions whose followers are all scheduled.
    pub ready: Vec<NodeId>,
    /// For each instruction, how many of its followers are not.
    pub followers_left: Vec<u16>,
    is_live: Vec<bool>,
    live: u16,
}

impl State {
    pub fn new(graph: &Graph) -> Self {
        let mut followers_left = vec![0; graph.nodes.len()];
        for &at in graph.nodes.iter().flat_map(|node| &node.before) {
            followers_left[at as usize] += 1;
        }
        let all = 0..graph.nodes.len() as NodeId;
        Self {
            clause: OpenClause::default(),
            ready: all.filter(|&at| followers_left[at as usize] == 0).collect(),
            followers_left,
            is_live: graph.is_live_out.clone(),
            live: graph.live_out,
        }
    }

    pub fn is_in_debt(&self) -> bool {
        self.clause.wanted.len() > READ_PORTS
    }

    /// The instructions whose results the topmost tuple could take by passthrough.
    pub fn feeders(&self) -> impl Iterator<Item = NodeId> {
        self.clause
            .wanted
            .iter()
            .filter_map(|wanted| wanted.read.writer)
    }

    /// `None` if the tuple would break a rule. The FMA instruction must be ready once the ADD
    /// instruction is scheduled.
    pub fn try_pick(&self, graph: &Graph, pick: Pick) -> Option<Outcome> {
        let fresh = OpenClause::default();
        let clause = if pick.ends_clause {
            &fresh
        } else {
            &self.clause
        };
        let way = |unit: Unit| graph.node(pick.nodes[unit as usize]?).ways[unit as usize].as_ref();
        let ways = Unit::BOTH.map(way);
        let [fma, add] = ways;
        let dests = ways.map(|way| way?.dest);
        let add_node = pick.nodes[Unit::Add as usize].map(|id| graph.node(id));
        let (staged, clobbers) =
            add_node.map_or((&[][..], &[][..]), |node| (&node.staged, &node.clobbers));

        let [fma_fau, add_fau] = ways.map(|way| way.map_or(Fau::default(), |way| way.choice.fau));
        let fau = fma_fau.merged(add_fau, graph.pairing)?;
        let is_misplaced = add_node.is_some_and(|node| {
            let is_in_the_way =
                |word: &Local| clause.touched.contains(word) || dests[0] == Some(*word);
            node.must_be_last && clause.tuples > 0
                || node.is_message
                    && (clause.has_message || staged.iter().chain(clobbers).any(is_in_the_way))
        });
        if is_misplaced || clause.tuples == MAX_TUPLES || dests[0].is_some() && dests[0] == dests[1]
        {
            return None;
        }
        if !clause.constants.has_room(fau, clause.tuples + 1) {
            return None;
        }

        let mut writes = dests.map(|dest| dest.is_some_and(|word| self.is_live[word as usize]));
        let (mut port_reads, mut elided) = (clause.wanted.len(), 0);
        for wanted in &clause.wanted {
            if let Some(unit) = dests
                .iter()
                .position(|&dest| dest == Some(wanted.read.word))
            {
                wanted.read.may_be_previous.then_some(())?;
                port_reads -= 1;
                writes[unit] = !wanted.is_only_use;
                elided += u16::from(wanted.is_only_use);
            }
        }
        // `ATEST` and `BLEND` write their registers by convention, needed or not.
        writes[1] |= dests[1].is_some() && add_node.is_some_and(|node| node.is_message);
        let write_count = writes.iter().filter(|&&writes| writes).count();
        let write_room = if clause.tuples == 0 {
            1
        } else {
            PORTS.saturating_sub(port_reads)
        };
        if port_reads > READ_PORTS || write_count > write_room {
            return None;
        }

        let reads = own_reads(fma, add)?;
        if reads.len() > READ_PORTS && !self.can_pass_through(graph, pick, &reads, clause.tuples) {
            return None;
        }
        let is_live = |word: &&Local| self.is_live[**word as usize];
        let defs = || {
            dests
                .iter()
                .flatten()
                .filter(|word| !clobbers.contains(word))
                .chain(clobbers)
        };
        let is_new = |word: &&Local| !is_live(word) || defs().any(|def| def == *word);
        let uses = reads
            .iter()
            .map(|read| &read.word)
            .filter(|word| !staged.contains(word));
        let born = uses.chain(staged).filter(is_new).count() as u16;
        let unused_results = clobbers.iter().filter(|word| !is_live(word)).count() as u16;
        Some(Outcome {
            writes,
            fau,
            live: self.live + born - defs().filter(is_live).count() as u16,
            taken: self.live - elided + unused_results,
            reads,
        })
    }

    /// Whether the tuple above could compute enough of `reads` that the ports can do the rest.
    fn can_pass_through(
        &self,
        graph: &Graph,
        pick: Pick,
        reads: &[Read],
        tuples_below: usize,
    ) -> bool {
        let becomes_ready = |writer: NodeId| {
            let followers = pick
                .distinct()
                .filter(|&id| graph.node(id).before.contains(&writer));
            followers.count() as u16 == self.followers_left[writer as usize]
        };
        let passable = reads
            .iter()
            .filter(|read| read.may_be_previous && read.writer.is_some_and(becomes_ready));
        tuples_below + 1 < MAX_TUPLES && passable.count().min(2) + READ_PORTS >= reads.len()
    }

    pub fn apply(&mut self, graph: &Graph, pick: Pick, outcome: &Outcome) {
        if pick.ends_clause {
            self.clause = OpenClause::default();
        }
        let clause = &mut self.clause;
        for (unit, id) in pick.nodes.iter().enumerate() {
            let way = id.and_then(|id| graph.node(id).ways[unit].as_ref());
            if let Some(dest) = way.and_then(|way| way.dest) {
                self.is_live[dest as usize] = false;
                clause.touched.push(dest);
            }
        }
        for id in pick.distinct() {
            let node = graph.node(id);
            for &word in &node.clobbers {
                self.is_live[word as usize] = false;
            }
            for &word in &node.staged {
                self.is_live[word as usize] = true;
            }
            clause.has_message |= node.is_message;
            self.ready.retain(|&other| other != id);
            for &earlier in &node.before {
                self.followers_left[earlier as usize] -= 1;
                if self.followers_left[earlier as usize] == 0 {
                    self.ready.push(earlier);
                }
            }
        }
        clause.wanted.clear();
        for &read in &outcome.reads {
            let is_only_use = !std::mem::replace(&mut self.is_live[read.word as usize], true);
            clause.wanted.push(Wanted { read, is_only_use });
            clause.touched.push(read.word);
        }
        clause.constants.add(outcome.fau);
        clause.tuples += 1;
        self.live = outcome.live;
    }
}

/// The words that a tuple needs from above it, each once.
fn own_reads(fma: Option<&Way>, add: Option<&Way>) -> Option<SmallVec<[Read; 6]>> {
    let mut reads: SmallVec<[Read; 6]> = SmallVec::new();
    let mut note = |read: &Read| match reads.iter_mut().find(|other| other.word == read.word) {
        Some(other) => other.may_be_previous &= read.may_be_previous,
        None => reads.push(*read),
    };
    fma.iter().flat_map(|way| &way.reads).for_each(&mut note);
    for read in add.iter().flat_map(|way| &way.reads) {
        match fma.is_some_and(|way| way.dest == Some(read.word)) {
            true => read.may_be_this_fma.then_some(())?,
            false => note(read),
        }
    }
    Some(reads)
}

//! Where each virtual register is next used, and how many are live at each instruction.

use crate::live_ranges::LiveRanges;
use crate::machine::{Action, Code, MAX_OPERANDS, Place, Var};

pub(super) const NEVER: u32 = u32::MAX;

pub(super) struct Uses {
    /// The first use of each. The allocator moves this on as it passes each use.
    pub next: Vec<u32>,
    /// For each instruction, the use of each operand that comes after.
    pub following: Vec<[u32; MAX_OPERANDS]>,
    /// The same for each edge's arguments.
    pub following_edge: Vec<Vec<u32>>,
    /// The loop parameter that each flows into, whose register it had better take.
    pub hints: Vec<Var>,
    /// The register pressure of each class after each instruction, leaving out constants.
    pub pressure: Vec<[i32; 3]>,
}

impl Uses {
    pub(super) fn new(code: &Code, ranges: &LiveRanges) -> Self {
        let (vars, len) = (code.vars.len(), code.instructions.len());
        let mut uses = Self {
            next: vec![NEVER; vars],
            following: vec![[NEVER; MAX_OPERANDS]; len],
            following_edge: vec![Vec::new(); code.edges.len()],
            hints: vec![Var::NONE; vars],
            pressure: vec![[0; 3]; len + 1],
        };
        uses.link(code);
        for (var, info) in code.vars.iter().enumerate() {
            if matches!(info.fixed, None | Some(Place::Gang(_))) {
                uses.pressure[ranges.start[var] as usize][info.class as usize] += 1;
                uses.pressure[ranges.end[var] as usize][info.class as usize] -= 1;
            }
        }
        let mut live = [0; 3];
        for change in &mut uses.pressure {
            live = std::array::from_fn(|class| live[class] + change[class]);
            *change = live;
        }
        uses
    }

    fn link(&mut self, code: &Code) {
        for (position, instruction) in code.instructions.iter().enumerate().rev() {
            let mut args: &[Var] = &[];
            if let Some(edge) = code.edge_of(instruction) {
                args = &edge.args;
                self.following_edge[instruction.imm as usize] =
                    args.iter().map(|arg| self.next[arg.index()]).collect();
                let goes_back = code.labels[edge.label as usize].position < edge.position;
                for (arg, param) in code.flows(edge) {
                    if goes_back {
                        self.hints[arg.index()] = param;
                    } else if self.hints[arg.index()] == Var::NONE {
                        self.hints[arg.index()] = self.hints[param.index()];
                    }
                }
            }
            let operands = instruction.operands();
            for (following, var) in self.following[position].iter_mut().zip(operands) {
                *following = self.next[var.index()];
            }
            for var in operands.iter().chain(args) {
                self.next[var.index()] = position as u32;
            }
            // A two-address instruction passes its hint on to the operand that it overwrites.
            if let Some(&hint) = self.hints.get(instruction.result.index())
                && let Action::Fma { .. } = instruction.action
            {
                for (var, following) in operands.iter().zip(self.following[position]) {
                    if following == NEVER && self.hints[var.index()] == Var::NONE {
                        self.hints[var.index()] = hint;
                    }
                }
            }
        }
    }
}

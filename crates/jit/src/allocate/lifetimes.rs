//! When each virtual register is live, and where it is next read.

use crate::machine::{Action, Code, MAX_OPERANDS, Var};

pub(super) const NEVER: u32 = u32::MAX;

pub(super) struct Lifetimes {
    /// Where each is defined.
    pub start: Vec<u32>,
    /// Its last read, or the end of the outermost loop that reads it and does not define it.
    pub end: Vec<u32>,
    /// Its first read. The allocator moves this on as it passes each.
    pub next: Vec<u32>,
    /// For each instruction, the read of each operand that comes after.
    pub following: Vec<[u32; MAX_OPERANDS]>,
    /// The same for each edge's arguments.
    pub following_edge: Vec<Vec<u32>>,
    /// The loop parameter that each flows into, whose register it had better take.
    pub partner: Vec<Var>,
    /// How many of each class are live after each instruction, leaving out fixed ones.
    pub pressure: Vec<[i32; 3]>,
}

impl Lifetimes {
    pub(super) fn new(code: &Code) -> Self {
        let (vars, len) = (code.vars.len(), code.instructions.len());
        let mut lifetimes = Self {
            start: vec![0; vars],
            end: vec![0; vars],
            next: vec![NEVER; vars],
            following: vec![[NEVER; MAX_OPERANDS]; len],
            following_edge: vec![Vec::new(); code.edges.len()],
            partner: vec![Var::NONE; vars],
            pressure: vec![[0; 3]; len + 1],
        };
        lifetimes.find_extents(code);
        lifetimes.link_reads(code);
        for (var, info) in code
            .vars
            .iter()
            .enumerate()
            .filter(|(_, v)| v.fixed.is_none())
        {
            lifetimes.pressure[lifetimes.start[var] as usize][info.class as usize] += 1;
            lifetimes.pressure[lifetimes.end[var] as usize][info.class as usize] -= 1;
        }
        let mut live = [0; 3];
        for change in &mut lifetimes.pressure {
            live = std::array::from_fn(|class| live[class] + change[class]);
            *change = live;
        }
        lifetimes
    }

    fn find_extents(&mut self, code: &Code) {
        // The start and end of each open loop, outermost first.
        let mut loops: Vec<(u32, u32)> = Vec::new();
        for (position, instruction) in (0..).zip(&code.instructions) {
            while loops.pop_if(|(_, end)| *end < position).is_some() {}
            let mut read = |var: &Var| {
                let start = self.start[var.index()];
                let entered = loops.iter().rev().take_while(|(header, _)| *header > start);
                let end = entered.last().map_or(position, |&(_, end)| end + 1);
                self.end[var.index()] = self.end[var.index()].max(end);
            };
            instruction.operands().iter().for_each(&mut read);
            let mut defined = std::slice::from_ref(&instruction.result);
            match instruction.action {
                Action::Jump | Action::Branch(_) => {
                    code.edges[instruction.imm as usize]
                        .args
                        .iter()
                        .for_each(read);
                }
                Action::Label => {
                    let label = &code.labels[instruction.imm as usize];
                    loops.extend(label.loop_end.map(|end| (position, end)));
                    defined = &label.params;
                }
                _ => {}
            }
            for var in defined.iter().filter(|&&var| var != Var::NONE) {
                (self.start[var.index()], self.end[var.index()]) = (position, position);
            }
        }
    }

    fn link_reads(&mut self, code: &Code) {
        for (position, instruction) in code.instructions.iter().enumerate().rev() {
            let mut args: &[Var] = &[];
            if let Action::Jump | Action::Branch(_) = instruction.action {
                let edge = &code.edges[instruction.imm as usize];
                let label = &code.labels[edge.label as usize];
                args = &edge.args;
                self.following_edge[instruction.imm as usize] =
                    args.iter().map(|arg| self.next[arg.index()]).collect();
                for (arg, &param) in args.iter().zip(&label.params) {
                    if label.position < edge.position {
                        self.partner[arg.index()] = param;
                    } else if self.partner[arg.index()] == Var::NONE {
                        self.partner[arg.index()] = self.partner[param.index()];
                    }
                }
            }
            for (following, var) in self.following[position]
                .iter_mut()
                .zip(instruction.operands())
            {
                *following = self.next[var.index()];
            }
            for var in instruction.operands().iter().chain(args) {
                self.next[var.index()] = position as u32;
            }
        }
    }
}

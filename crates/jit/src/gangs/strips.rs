//! Decides where each strip ends.
//!
//! A CPU runs ahead only as far as its schedulers have room for the instructions that wait. So a
//! strip ends once its chains of dependent instructions get deep, which lets the next gang's turn
//! start in time. It ends at the point that leaves the fewest values to save for its length.

use shadelane_ir::Op;

use super::divergence::Divergence;
use crate::frame::Frame;
use crate::live_ranges::LiveRanges;
use crate::machine::{Action, Code, Instruction, Place, Var};
use crate::tuning::Tuning;

/// About how many vector instructions a CPU starts in a cycle.
const ISSUE_WIDTH: u32 = 3;
/// What a strip's loop costs, in saved values.
const LOOP_COST: u32 = 2;
/// Fewer instructions than this are not worth a loop of their own.
const SHORTEST: usize = 14;
/// The most uniform instructions of a small construct, which every gang then repeats.
const MAX_REPEATED: u32 = 12;

/// A target's [`Tuning`], for gangs of some number of vectors.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    wait: u32,
    len: u32,
    small_construct: u32,
}

impl Limits {
    pub(super) fn new(tuning: &Tuning, vectors: u32) -> Self {
        Self {
            wait: tuning.strip_wait,
            len: tuning.strip_len * vectors,
            small_construct: tuning.small_construct * vectors,
        }
    }
}

/// What becomes of an instruction.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It runs once, ahead of this strip.
    Hoisted(u32),
    /// It runs for each gang, in this strip. So does all of a small `if`, branches included.
    InStrip(u32),
    /// It runs once, after this strip. A branch's test and a jump's copies may be the strip's last
    /// instructions.
    After(u32),
}

impl Role {
    pub(super) fn strip(self) -> u32 {
        let (Role::Hoisted(strip) | Role::InStrip(strip) | Role::After(strip)) = self;
        strip
    }
}

pub(super) fn cut(
    code: &Code,
    divergence: &Divergence,
    ranges: &LiveRanges,
    limits: Limits,
    frame: &Frame,
) -> Vec<Role> {
    let mut cutter = Cutter {
        code,
        divergence,
        ranges,
        limits,
        frame,
        roles: vec![Role::Hoisted(0); code.instructions.len()],
        ready: vec![0; code.vars.len()],
        ends: Vec::new(),
    };
    let (mut start, mut strip) = (0, 0);
    while start < code.instructions.len() {
        start = cutter.strip(start, strip);
        strip += 1;
    }
    cutter.roles
}

/// A place where a strip could end.
struct End {
    position: usize,
    len: u32,
    /// The values that it would have to save.
    saves: u32,
}

struct Cutter<'a> {
    code: &'a Code,
    divergence: &'a Divergence,
    ranges: &'a LiveRanges,
    limits: Limits,
    frame: &'a Frame,
    roles: Vec<Role>,
    /// The cycle in which each value of the current strip is ready.
    ready: Vec<u32>,
    ends: Vec<End>,
}

impl Cutter<'_> {
    /// Gives roles to one strip's instructions, and says where the next starts.
    fn strip(&mut self, start: usize, strip: u32) -> usize {
        let (mut position, mut len, mut saves, mut waiting) = (start, 0, 0, 0);
        let mut is_cold = false;
        self.ends.clear();
        while let Some(instruction) = self.code.instructions.get(position) {
            let end = match self.small_construct(position) {
                Some(end) => end,
                None if instruction.action == Action::OneLane => {
                    if self.is_local(instruction.operands[0], start) {
                        return position;
                    }
                    self.roles[position] = Role::Hoisted(strip);
                    position += 1;
                    continue;
                }
                None if self.ends_strip(position) => {
                    self.roles[position] = Role::After(strip);
                    return position + 1;
                }
                None if self.divergence.instructions[position] => position + 1,
                None => {
                    self.roles[position] = Role::Hoisted(strip);
                    position += 1;
                    continue;
                }
            };
            // What is left before the next branch may be too little for a loop of its own.
            let is_full = waiting > self.limits.wait || len > self.limits.len;
            if is_full && !self.ends_soon(position) {
                return self.best_end(len);
            }
            for position in position..end {
                self.roles[position] = Role::InStrip(strip);
                let instruction = &self.code.instructions[position];
                saves = self.count_live(position, start, saves);
                if instruction.action == Action::Label {
                    is_cold = self.code.labels[instruction.imm as usize].is_cold;
                }
                if !is_cold {
                    let issued = len / ISSUE_WIDTH;
                    waiting = waiting.max(self.schedule(instruction, start, issued) - issued);
                    len += 1;
                }
            }
            position = end;
            self.ends.push(End {
                position,
                len,
                saves,
            });
        }
        position
    }

    fn is_local(&self, var: Var, start: usize) -> bool {
        self.ranges.start[var.index()] as usize >= start && self.divergence.varies(var)
    }

    /// Gives the cycle in which an instruction starts.
    fn schedule(&mut self, instruction: &Instruction, start: usize, issued: u32) -> u32 {
        let local = (instruction.operands().iter()).filter(|&&var| self.is_local(var, start));
        let starts = local.fold(issued, |latest, var| latest.max(self.ready[var.index()]));
        if let Some(edge) = self.code.edge_of(instruction) {
            for (arg, param) in self.code.flows(edge) {
                let is_local = self.is_local(arg, start);
                self.ready[param.index()] = if is_local { self.ready[arg.index()] } else { 0 };
            }
        } else if let Some(ready) = self.ready.get_mut(instruction.result.index()) {
            *ready = starts + latency(instruction.action);
        }
        starts
    }

    /// How many of the strip's own values are live after an instruction, if `live` were before it.
    fn count_live(&self, position: usize, start: usize, mut live: u32) -> u32 {
        let instruction = &self.code.instructions[position];
        let is_last_use = |var: Var| self.ranges.end[var.index()] as usize == position;
        let args = self.code.edge_of(instruction).map(|edge| &edge.args[..]);
        for used in [instruction.operands(), args.unwrap_or_default()] {
            for (index, &var) in used.iter().enumerate() {
                if is_last_use(var) && self.is_local(var, start) && !used[..index].contains(&var) {
                    live = live.saturating_sub(1);
                }
            }
        }
        let defined = self.code.definitions(instruction).iter();
        live + (defined.filter(|&&var| self.divergence.varies(var) && !is_last_use(var))).count()
            as u32
    }

    fn best_end(&self, len: u32) -> usize {
        let ends = self.ends.iter().filter(|end| end.len >= len / 2);
        let cost = |end: &&End| (end.saves + LOOP_COST) * 1024 / end.len.max(1);
        let best = ends.rev().min_by_key(cost);
        best.expect("a full strip has an instruction").position
    }

    fn ends_soon(&self, position: usize) -> bool {
        let ahead = position..self.code.instructions.len().min(position + SHORTEST);
        let mut stops = ahead.filter(|&position| self.ends_strip(position));
        (stops.next()).is_some_and(|stop| self.small_construct(stop).is_none())
    }

    /// Whether it is control flow, or a uniform access that must follow every gang's earlier ones.
    fn ends_strip(&self, position: usize) -> bool {
        let instruction = &self.code.instructions[position];
        match instruction.action {
            Action::Label | Action::Jump | Action::Branch(_) | Action::Barrier => true,
            Action::Fence => true,
            Action::Prefetch => false,
            _ if self.divergence.instructions[position] => false,
            action => {
                let pointer = |var: Var| self.code.vars[var.index()].fixed;
                action.takes_pointer()
                    && matches!(pointer(instruction.operands[0]), Some(Place::Frame(entry)) if self.frame.is_writable(entry))
            }
        }
    }

    /// The end of the construct that starts here, if each gang had best run it alone.
    ///
    /// It must have one way in, one way out and no loop, and too little work to pay for its strips.
    fn small_construct(&self, start: usize) -> Option<usize> {
        let (code, most) = (self.code, self.limits.small_construct);
        code.edge_of(&code.instructions[start])?;
        let (mut end, mut is_cold) = (start, false);
        let (mut len, mut uniform) = (0, 0);
        for (position, instruction) in code.instructions.iter().enumerate().skip(start) {
            if let Some(edge) = code.edge_of(instruction) {
                let label = &code.labels[edge.label as usize];
                end = end.max(label.position as usize);
                if label.loop_end.is_some() || end > start + 4 * most as usize + 8 {
                    return None;
                }
            } else if instruction.action == Action::Label {
                let label = &code.labels[instruction.imm as usize];
                is_cold = label.is_cold;
                if (self.divergence.opens_at[instruction.imm as usize] as usize) < start {
                    return None;
                } else if position == end {
                    let varies = |&param: &Var| self.divergence.varies(param);
                    let has_work = len > uniform || !label.params.is_empty() || end == start + 1;
                    return (has_work && label.params.iter().all(varies)).then_some(end + 1);
                }
            } else if self.ends_strip(position) || instruction.action == Action::OneLane {
                return None;
            } else if !is_cold {
                len += 1;
                uniform += u32::from(!self.divergence.instructions[position]);
                if len > most || uniform > MAX_REPEATED {
                    return None;
                }
            }
        }
        None
    }
}

/// About how many cycles an instruction's result takes.
fn latency(action: Action) -> u32 {
    match action {
        Action::Gather | Action::LoadPairs => 20,
        Action::Vector(Op::Sqrt) => 15,
        Action::Vector(Op::FDiv) => 11,
        Action::Vector(Op::FMin | Op::FMax | Op::FToS | Op::FToU | Op::UToF | Op::UMulHigh) => 6,
        Action::Vector(Op::FMul | Op::IMul | Op::Permute) | Action::Fma { .. } => 4,
        action if action.takes_pointer() => 8,
        _ => 2,
    }
}

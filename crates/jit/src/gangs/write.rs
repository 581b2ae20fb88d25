//! Writes each strip's loop, and the branches that part the gangs and bring them together.
//!
//! A set of gangs is a word with a bit for each. The active set, and the set that waits at each
//! divergent label, are in the frame.

use std::collections::BTreeMap;

use shadelane_ir::Op;

use super::divergence::Divergence;
use super::strips::Role;
use crate::frame::Frame;
use crate::machine::{Action, Class, Code, Edge, Instruction, LabelInfo, Place, Test, Var};

const IS_EQUAL: Test = Test::Compare {
    op: Op::IEq,
    negated: false,
};

pub(super) fn write(
    mut code: Code,
    divergence: &Divergence,
    roles: &[Role],
    slots: &[Option<u32>],
    frame: &mut Frame,
) -> Code {
    let instructions = std::mem::take(&mut code.instructions);
    code.instructions.reserve(2 * instructions.len());
    let mut writer = Writer {
        renamed: vec![(u32::MAX, Var::NONE); code.vars.len()],
        zero: code.new_fixed(Class::Scalar, Place::Constant(0)),
        active: frame.add_slot(8),
        waiting: vec![0; code.labels.len()],
        open: BTreeMap::new(),
        strip: Strip::default(),
        code,
        divergence,
        slots,
        gangs: frame.gangs,
        stride: frame.gang_size,
    };
    let everyone = writer.constant(u32::MAX >> (32 - frame.gangs));
    writer.store(writer.active, everyone);
    let mut unopened = Vec::new();
    for (index, label) in writer.code.labels.iter().enumerate() {
        if divergence.labels[index] && matches!(roles[label.position as usize], Role::After(_)) {
            unopened.push((divergence.opens_at[index], label.position, index as u32));
        }
    }
    for &(.., label) in &unopened {
        writer.waiting[label as usize] = frame.add_slot(8);
        writer.store(writer.waiting[label as usize], writer.zero);
    }
    unopened.sort_unstable_by(|a, b| b.cmp(a));

    let mut current = 0;
    for (position, (instruction, &role)) in (0..).zip(instructions.into_iter().zip(roles)) {
        while let Some((_, end, label)) = unopened.pop_if(|next| next.0 <= position) {
            writer.open.insert(end, label);
        }
        writer.open.remove(&position);
        if role.strip() != current {
            writer.close_strip();
            current = role.strip();
        }
        match role {
            Role::Hoisted(_) => writer.hoisted(instruction),
            Role::InStrip(_) => writer.in_strip(instruction),
            Role::After(_) => writer.after_strip(instruction),
        }
    }
    writer.close_strip();
    for label in &mut writer.code.labels {
        if label.position != u32::MAX && matches!(roles[label.position as usize], Role::After(_)) {
            label.params.retain(|&param| !divergence.varies(param));
        }
    }
    writer.code.renumber();
    writer.code
}

/// The strip being written.
#[derive(Default)]
struct Strip {
    number: u32,
    body: Vec<Instruction>,
    /// The gang's index, once something reads it.
    gang: Option<Var>,
    /// A flag that each gang raises to join the set that the loop gives.
    vote: Option<Var>,
}

struct Writer<'a> {
    code: Code,
    divergence: &'a Divergence,
    slots: &'a [Option<u32>],
    gangs: u32,
    stride: u32,
    zero: Var,
    /// Where the active set is, and each label's.
    active: u32,
    waiting: Vec<u32>,
    /// The labels at which gangs may be waiting now, by position.
    open: BTreeMap<u32, u32>,
    strip: Strip,
    /// What stands for each value, and the number of the strip in which it does.
    renamed: Vec<(u32, Var)>,
}

/// Straight code that runs once.
impl Writer<'_> {
    fn push(&mut self, action: Action, result: Var, operands: &[Var], imm: u32) {
        (self.code.instructions).push(Instruction::new(action, result, operands, imm));
    }

    fn constant(&mut self, bits: u32) -> Var {
        self.code.new_fixed(Class::Scalar, Place::Constant(bits))
    }

    fn scalar(&mut self, action: Action, operands: &[Var]) -> Var {
        let result = self.code.new_var(Class::Scalar);
        self.push(action, result, operands, 0);
        result
    }

    fn load(&mut self, offset: u32) -> Var {
        let result = self.code.new_var(Class::Scalar);
        self.push(Action::LoadFrame, result, &[], offset);
        result
    }

    fn store(&mut self, offset: u32, set: Var) {
        self.push(Action::StoreFrame, Var::NONE, &[set], offset);
    }

    fn new_label(&mut self, params: Vec<Var>) -> u32 {
        self.code.labels.push(LabelInfo {
            params,
            position: u32::MAX,
            ..LabelInfo::default()
        });
        self.code.labels.len() as u32 - 1
    }

    fn transfer(&mut self, action: Action, operands: &[Var], label: u32, args: Vec<Var>) -> u32 {
        let edge = self.code.edges.len() as u32;
        self.code.edges.push(Edge {
            label,
            args,
            position: 0,
        });
        self.push(action, Var::NONE, operands, edge);
        edge
    }

    fn branch_if_equal(&mut self, a: Var, b: Var, label: u32, args: Vec<Var>) -> u32 {
        self.transfer(Action::Branch(IS_EQUAL), &[a, b], label, args)
    }

    /// Runs on into a label.
    fn enter(&mut self, label: u32, args: Vec<Var>) -> u32 {
        let edge = self.transfer(Action::Jump, &[], label, args);
        self.push(Action::Label, Var::NONE, &[], label);
        edge
    }

    fn hoisted(&mut self, mut instruction: Instruction) {
        match instruction.action {
            Action::Poll => instruction.imm = instruction.imm.saturating_mul(self.gangs),
            Action::OneLane => {
                let source = &mut instruction.operands[0];
                if self.divergence.varies(*source) {
                    self.enter_nearest(instruction.imm);
                    *source = self.in_slot(*source);
                }
            }
            _ => {}
        }
        self.code.instructions.push(instruction);
    }

    /// Points at the first active gang from `wanted` on, or else at the first of all.
    fn enter_nearest(&mut self, wanted: u32) {
        let (active, later) = (self.load(self.active), self.constant(u32::MAX << wanted));
        let later = self.scalar(Action::Scalar(Op::And), &[active, later]);
        let set = self.scalar(Action::Scalar(Op::Select), &[later, later, active]);
        let gang = self.code.new_var(Class::Scalar);
        self.push(Action::EnterGang, gang, &[set], self.stride);
    }
}

/// Strips.
impl Writer<'_> {
    fn in_slot(&mut self, var: Var) -> Var {
        let slot = self.slots[var.index()].expect("it outlives its strip");
        self.code.new_fixed(self.code.class(var), Place::Gang(slot))
    }

    fn read(&mut self, var: Var) -> Var {
        if !self.divergence.varies(var) {
            return var;
        }
        if self.renamed[var.index()].0 != self.strip.number {
            self.renamed[var.index()] = (self.strip.number, self.in_slot(var));
        }
        self.renamed[var.index()].1
    }

    fn read_operands(&mut self, instruction: &mut Instruction) {
        for index in 0..instruction.count as usize {
            instruction.operands[index] = self.read(instruction.operands[index]);
        }
    }

    /// Puts `value` in the slot of `var`, if that has one.
    fn save(&mut self, var: Var, value: Var) {
        let store = |slot| Instruction::new(Action::StoreGang, Var::NONE, &[value], slot);
        self.strip.body.extend(self.slots[var.index()].map(store));
    }

    fn gang(&mut self) -> Var {
        *(self.strip.gang).get_or_insert_with(|| self.code.new_var(Class::Scalar))
    }

    fn in_strip(&mut self, mut instruction: Instruction) {
        let imm = instruction.imm as usize;
        match instruction.action {
            Action::GangIndex => {
                let gang = self.gang();
                self.renamed[instruction.result.index()] = (self.strip.number, gang);
                return self.save(instruction.result, gang);
            }
            Action::Jump | Action::Branch(_) => {
                let mut args = std::mem::take(&mut self.code.edges[imm].args);
                args.iter_mut().for_each(|arg| *arg = self.read(*arg));
                self.code.edges[imm].args = args;
            }
            _ => {}
        }
        self.read_operands(&mut instruction);
        self.strip.body.push(instruction);
        for index in 0..self.code.definitions(&instruction).len() {
            let var = self.code.definitions(&instruction)[index];
            self.renamed[var.index()] = (self.strip.number, var);
            // An edge's moves must not write a slot, since another of them may read it.
            match instruction.action {
                Action::Label => self.save(var, var),
                _ => self.code.vars[var.index()].kept_in = self.slots[var.index()].map(Place::Gang),
            }
        }
    }

    /// Writes the loop over the active gangs. Gives the set that voted, if any were asked to.
    fn close_strip(&mut self) -> Option<Var> {
        if self.strip.body.is_empty() {
            self.strip.gang = None;
            return None;
        }
        let active = self.load(self.active);
        self.close_strip_over(active)
    }

    fn close_strip_over(&mut self, set: Var) -> Option<Var> {
        let (gang, vote) = (self.gang(), self.strip.vote.take());
        let remaining = self.code.new_var(Class::Scalar);
        let voted = vote.map(|_| self.code.new_var(Class::Scalar));
        let header = self.new_label([remaining].into_iter().chain(voted).collect());
        let initial = [set].into_iter().chain(vote.map(|_| self.zero)).collect();
        self.code.labels[header as usize].is_strip = true;
        self.enter(header, initial);
        self.push(Action::EnterGang, gang, &[remaining], self.stride);
        self.code.instructions.append(&mut self.strip.body);
        let voted = vote.zip(voted).map(|(flag, earlier)| {
            let bit = self.scalar(Action::Scalar(Op::Shl), &[flag, gang]);
            self.scalar(Action::Scalar(Op::Or), &[earlier, bit])
        });
        let rest = self.scalar(Action::ClearLowestBit, &[remaining]);
        let next = [rest].into_iter().chain(voted).collect();
        self.transfer(
            Action::Branch(IS_EQUAL.negated()),
            &[rest, self.zero],
            header,
            next,
        );
        self.strip.number += 1;
        self.strip.gang = None;
        voted
    }

    /// Takes what differs between gangs off an edge. Gives the flows whose slots are not the same.
    fn take_copies(&mut self, edge: usize) -> Vec<(Var, Var)> {
        let flows = self.code.flows(&self.code.edges[edge]);
        let (mut copies, uniform): (Vec<_>, Vec<_>) =
            flows.partition(|flow| self.divergence.varies(flow.1));
        self.code.edges[edge].args = uniform.into_iter().map(|flow| flow.0).collect();
        copies.retain(|(arg, param)| self.slots[arg.index()] != self.slots[param.index()]);
        copies
    }

    /// Adds copies to the strip. They must seem to happen at once.
    fn copy(&mut self, copies: &[(Var, Var)]) {
        let mut written: Vec<_> = copies.iter().map(|to| self.slots[to.1.index()]).collect();
        written.sort_unstable();
        let mut sources = Vec::with_capacity(copies.len());
        for &(arg, _) in copies {
            let mut source = self.read(arg);
            if written.binary_search(&self.slots[arg.index()]).is_ok() {
                let early = self.code.new_var(self.code.class(arg));
                (self.strip.body).push(Instruction::new(Action::Copy, early, &[source], 0));
                source = early;
            }
            sources.push(source);
        }
        for (&(_, param), source) in copies.iter().zip(sources) {
            self.save(param, source);
        }
    }
}

/// Control flow.
impl Writer<'_> {
    fn after_strip(&mut self, instruction: Instruction) {
        match instruction.action {
            Action::Label => self.label(instruction),
            Action::Jump => {
                let copies = self.take_copies(instruction.imm as usize);
                self.copy(&copies);
                self.close_strip();
                self.jump(instruction.imm);
            }
            Action::Branch(test) if self.varies(&instruction) => {
                self.divergent_branch(test, instruction);
            }
            Action::Branch(test) => self.uniform_branch(test, instruction),
            _ => {
                self.close_strip();
                self.code.instructions.push(instruction);
            }
        }
    }

    fn varies(&self, instruction: &Instruction) -> bool {
        (instruction.operands().iter()).any(|&var| self.divergence.varies(var))
    }

    /// The next label at which gangs may be waiting.
    fn next_open(&self) -> Option<u32> {
        self.open.values().next().copied()
    }

    fn label(&mut self, instruction: Instruction) {
        let index = instruction.imm as usize;
        self.close_strip();
        self.code.instructions.push(instruction);
        self.code.labels[index].is_cold = false;
        if !self.divergence.labels[index] {
            return;
        }
        self.code.labels[index].main_edge = None;
        let arrived = self.load(self.waiting[index]);
        if let Some(next) = self.next_open() {
            self.branch_if_equal(arrived, self.zero, next, Vec::new());
        }
        self.store(self.waiting[index], self.zero);
        self.store(self.active, arrived);
    }

    fn add_waiting(&mut self, label: u32, set: Var) {
        let earlier = self.load(self.waiting[label as usize]);
        let all = self.scalar(Action::Scalar(Op::Or), &[earlier, set]);
        self.store(self.waiting[label as usize], all);
    }

    /// Sends all the active gangs along an edge whose copies are made.
    fn jump(&mut self, edge: u32) {
        let label = self.code.edges[edge as usize].label;
        if self.divergence.labels[label as usize] {
            let active = self.load(self.active);
            self.add_waiting(label, active);
            self.code.edges[edge as usize].label = self.next_open().unwrap_or(label);
        }
        self.push(Action::Jump, Var::NONE, &[], edge);
    }

    fn uniform_branch(&mut self, test: Test, instruction: Instruction) {
        let edge = instruction.imm as usize;
        self.close_strip();
        let copies = self.take_copies(edge);
        if copies.is_empty() && !self.divergence.labels[self.code.edges[edge].label as usize] {
            return self.code.instructions.push(instruction);
        }
        let untaken = self.new_label(Vec::new());
        let skip = Action::Branch(test.negated());
        self.transfer(skip, instruction.operands(), untaken, Vec::new());
        self.copy(&copies);
        self.close_strip();
        self.jump(instruction.imm);
        self.push(Action::Label, Var::NONE, &[], untaken);
    }

    /// Mostly no gang takes a branch, or all do. Those cases have real branches, which the CPU
    /// predicts, so that the next strip need not wait for the votes.
    fn divergent_branch(&mut self, test: Test, mut instruction: Instruction) {
        let edge = instruction.imm as usize;
        let label = self.code.edges[edge].label;
        self.read_operands(&mut instruction);
        let flag = self.code.new_var(Class::Scalar);
        let vote = Instruction::new(Action::Flag(test), flag, instruction.operands(), 0);
        self.strip.body.push(vote);
        self.strip.vote = Some(flag);
        let voted = self.close_strip().expect("the gangs voted");

        let taking = self.code.new_var(Class::Scalar);
        let (untaken, taken) = (self.new_label(Vec::new()), self.new_label(vec![taking]));
        let skip = self.branch_if_equal(voted, self.zero, untaken, Vec::new());
        self.code.labels[untaken as usize].main_edge = Some(skip);
        let active = self.load(self.active);
        self.branch_if_equal(voted, active, taken, vec![active]);
        self.enter(taken, vec![voted]);
        let copies = self.take_copies(edge);
        if !copies.is_empty() {
            self.copy(&copies);
            self.close_strip_over(taking);
        }
        self.add_waiting(label, taking);
        let staying = self.scalar(Action::Scalar(Op::Xor), &[active, taking]);
        self.store(self.active, staying);
        let next = self.next_open().unwrap_or(label);
        self.branch_if_equal(staying, self.zero, next, Vec::new());
        self.enter(untaken, Vec::new());
    }
}

//! Puts the operands of each fetch and export in one register.
//!
//! Both swizzle freely, so only the register is tied, and each value may take any channel of it.

use rustc_hash::FxHashMap;
use shadelane_ir::Span;
use smallvec::{SmallVec, smallvec};

use super::{Code, Inst, Kind, Pin, Reg, Src};
use crate::isa::Slots;

/// Virtual registers that take different channels of one register.
pub(crate) type Class = SmallVec<[Reg; 4]>;

struct Ties<'a> {
    code: &'a mut Code,
    /// Each class is kept at the index of one of its members.
    classes: Vec<Class>,
    class_of: Vec<usize>,
    /// Whether each register is written in more than one place.
    changes: Vec<bool>,
    /// The block so far, where it defines each register, and the copies made in it.
    insts: Vec<Inst>,
    defined_at: FxHashMap<Reg, usize>,
    copies: FxHashMap<Src, Vec<Reg>>,
}

/// Gives the classes, which hold every register in use. It adds copies where ties would clash.
pub(crate) fn tie(code: &mut Code) -> Vec<Class> {
    let regs = code.pins.len();
    let inputs = code
        .pins
        .iter()
        .map(|pin| u32::from(pin.register.is_some()));
    let (mut writes, mut used) = (inputs.collect::<Vec<_>>(), vec![false; regs]);
    for inst in code.insts() {
        inst.writes().for_each(|reg| writes[reg] += 1);
        for reg in inst.reads().chain(inst.writes()) {
            used[reg] = true;
        }
    }
    let mut blocks = std::mem::take(&mut code.blocks);
    let mut ties = Ties {
        code,
        classes: (0..regs)
            .map(|reg| used[reg].then_some(reg).into_iter().collect())
            .collect(),
        class_of: (0..regs).collect(),
        changes: writes.into_iter().map(|count| count > 1).collect(),
        insts: Vec::new(),
        defined_at: FxHashMap::default(),
        copies: FxHashMap::default(),
    };
    let mut first_input = FxHashMap::default();
    for reg in (0..regs).filter(|&reg| used[reg]) {
        if let Some(register) = ties.code.pins[reg].register {
            ties.merge(*first_input.entry(register).or_insert(reg), reg);
        }
    }
    for block in &mut blocks {
        for inst in std::mem::take(&mut block.insts) {
            ties.add(inst);
        }
        block.insts = std::mem::take(&mut ties.insts);
        ties.defined_at.clear();
        ties.copies.clear();
    }
    ties.code.blocks = blocks;
    ties.classes.retain(|class| !class.is_empty());
    ties.classes
}

impl Ties<'_> {
    fn class(&self, reg: Reg) -> &Class {
        &self.classes[self.class_of[reg]]
    }

    fn merge(&mut self, kept: Reg, other: Reg) {
        let kept = self.class_of[kept];
        for reg in std::mem::take(&mut self.classes[self.class_of[other]]) {
            self.class_of[reg] = kept;
            self.classes[kept].push(reg);
        }
    }

    /// Whether `members` and `more` others can share a register.
    fn fits(&self, members: &[Reg], more: usize) -> bool {
        let clash = |a: Pin, b: Pin| {
            (a.channel.is_some() && a.channel == b.channel)
                || a.register.zip(b.register).is_some_and(|(a, b)| a != b)
        };
        let pin = |index: usize| self.code.pins[members[index]];
        members.len() + more <= 4
            && (0..members.len()).all(|i| (0..i).all(|j| !clash(pin(i), pin(j))))
    }

    fn new_reg(&mut self) -> Reg {
        let reg = self.code.new_reg(None);
        self.classes.push(smallvec![reg]);
        self.class_of.push(reg);
        self.changes.push(false);
        reg
    }

    fn push(&mut self, inst: Inst) {
        for reg in inst.writes() {
            self.defined_at.insert(reg, self.insts.len());
        }
        self.insts.push(inst);
    }

    fn add(&mut self, mut inst: Inst) {
        if inst.op().is_some() {
            return self.push(inst);
        }
        // A buffer fetch's index has no selector for 0 or 1.
        let reads_buffer = matches!(&inst.kind, Kind::Fetch(steps) if steps[0].op.reads_buffer());
        if reads_buffer && inst.sources[0].free_selector().is_some() {
            inst.sources[0] = Src::of(self.copy(inst.sources[0], inst.span));
        }
        for vector in inst.sources.chunks_mut(4) {
            self.tie_operands(vector, inst.span);
        }
        let (mut first, mut copies) = (None, Vec::new());
        for result in inst.results.iter_mut().flatten() {
            // A register that also holds other values may be tied elsewhere.
            if self.class(*result).len() > 1 || self.code.pins[*result] != Pin::default() {
                let fresh = self.new_reg();
                copies.push(Inst::copy(std::mem::replace(result, fresh), Src::of(fresh)));
            }
            self.merge(*first.get_or_insert(*result), *result);
        }
        self.push(inst);
        copies.into_iter().for_each(|copy| self.push(copy));
    }

    /// The registers that already hold an operand.
    fn holders(&self, operand: Src) -> impl Iterator<Item = Reg> {
        const RECENT: usize = 4;
        let copies = self.copies.get(&operand).into_iter().flatten();
        operand
            .plain_reg()
            .into_iter()
            .chain(copies.rev().take(RECENT).copied())
    }

    /// Starting from the class of `seed`, the holder that serves each operand without a copy.
    fn plan(&self, operands: &[Src], seed: Reg) -> Vec<Option<Reg>> {
        let mut members: Vec<Reg> = Vec::new();
        let held = |members: &[Reg], operand| self.holders(operand).find(|r| members.contains(r));
        let others = operands.iter().flat_map(|&operand| self.holders(operand));
        for reg in [seed].into_iter().chain(others) {
            let missing = |members: &[Reg]| {
                let missing = operands.iter().filter(|&&o| held(members, o).is_none());
                missing.count()
            };
            let joined = [&members[..], self.class(reg)].concat();
            let helps = !members.contains(&reg) && missing(&joined) < missing(&members);
            if helps && self.fits(&joined, missing(&joined)) {
                members = joined;
            }
        }
        operands.iter().map(|&o| held(&members, o)).collect()
    }

    fn tie_operands(&mut self, vector: &mut [Src], span: Span) {
        let mut operands: Vec<Src> = Vec::new();
        for &source in vector
            .iter()
            .filter(|source| source.free_selector().is_none())
        {
            if !operands.contains(&source) {
                operands.push(source);
            }
        }
        let seeds = operands.iter().flat_map(|&operand| self.holders(operand));
        let plans = seeds.map(|seed| self.plan(&operands, seed));
        let plan = plans.min_by_key(|plan| plan.iter().filter(|holder| holder.is_none()).count());
        let plan = plan.unwrap_or_else(|| vec![None; operands.len()]);

        let mut first = None;
        for (operand, holder) in operands.into_iter().zip(plan) {
            let holder = holder.unwrap_or_else(|| self.copy(operand, span));
            self.merge(*first.get_or_insert(holder), holder);
            for source in vector.iter_mut().filter(|source| **source == operand) {
                *source = Src::of(holder);
            }
        }
    }

    /// A new register with the operand's value. Computing it twice is a group sooner than a move.
    fn copy(&mut self, operand: Src, span: Span) -> Reg {
        let reg = self.new_reg();
        let is_fixed = |reg: Reg| !self.changes[reg];
        let at = operand
            .plain_reg()
            .and_then(|reg| self.defined_at.get(&reg));
        let repeated = at.map(|&at| &self.insts[at]).filter(|inst| {
            matches!(inst.kind, Kind::Alu { op, .. } if op.slots() == Slots::Any)
                && inst.reads().all(is_fixed)
        });
        let inst = match repeated {
            Some(inst) => Inst {
                results: [Some(reg), None, None, None],
                ..inst.clone()
            },
            None => Inst {
                span,
                ..Inst::copy(reg, operand)
            },
        };
        if operand.reg().is_none_or(is_fixed) {
            self.copies.entry(operand).or_default().push(reg);
        }
        self.push(inst);
        reg
    }
}

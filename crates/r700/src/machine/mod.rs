//! The chip's instructions on virtual registers, in blocks, before they are scheduled.

mod coalesce;
mod liveness;
mod print;
mod tie;

use shadelane_ir::Span;
use smallvec::SmallVec;

use crate::isa::{AluOp, ExportKind, Fetch, ONE, SIGN, Slots, swizzle};

pub(crate) use coalesce::coalesce;
pub(crate) use liveness::Liveness;
pub(crate) use tie::{Class, tie};

/// A virtual register: one channel of a register.
pub(crate) type Reg = usize;

/// Where an operand comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Reg(Reg),
    Constant {
        buffer: u8,
        word: u16,
    },
    /// A literal, or an inline constant.
    Bits(u32),
}

/// An operand with its modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Src {
    pub origin: Origin,
    pub negate: bool,
    pub absolute: bool,
}

impl From<Origin> for Src {
    fn from(origin: Origin) -> Self {
        Self {
            origin,
            negate: false,
            absolute: false,
        }
    }
}

impl Src {
    pub fn of(reg: Reg) -> Self {
        Origin::Reg(reg).into()
    }

    pub fn bits(bits: u32) -> Self {
        Origin::Bits(bits).into()
    }

    pub fn reg(self) -> Option<Reg> {
        match self.origin {
            Origin::Reg(reg) => Some(reg),
            _ => None,
        }
    }

    pub fn is_plain(self) -> bool {
        !self.negate && !self.absolute
    }

    pub fn plain_reg(self) -> Option<Reg> {
        self.reg().filter(|_| self.is_plain())
    }

    pub fn negated(self) -> Self {
        match self.origin {
            Origin::Bits(bits) => Src::bits(bits ^ SIGN),
            _ => Self {
                negate: !self.negate,
                ..self
            },
        }
    }

    /// The half of a constant vector that it reads, which takes a port.
    pub fn half(self) -> Option<(u8, u16)> {
        match self.origin {
            Origin::Constant { buffer, word } => Some((buffer, word / 2)),
            _ => None,
        }
    }

    /// The selector with which a fetch or export gets it for nothing.
    pub fn free_selector(self) -> Option<u8> {
        let choices = [(0, swizzle::ZERO), (ONE, swizzle::ONE)];
        let choice = choices.iter().find(|choice| self == Src::bits(choice.0));
        choice.map(|choice| choice.1)
    }
}

/// An element of an array of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    pub array: usize,
    pub offset: u8,
}

/// What an [`Inst`] is.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// An op that takes four slots has two sources for each. Only `CUBE` has four results.
    Alu {
        op: AluOp,
        clamp: bool,
        output_modifier: u8,
    },
    /// Its one source, if it has one, is added to the element's offset.
    Load(Element),
    /// The sources are the value, and perhaps an index.
    Store(Element),
    /// Four sources for each step. The results are the last step's.
    Fetch(Vec<Fetch>),
    Export {
        kind: ExportKind,
        index: u32,
        written: [bool; 4],
    },
}

impl Kind {
    /// An ALU op with no modifiers.
    pub fn plain(op: AluOp) -> Self {
        Kind::Alu {
            op,
            clamp: false,
            output_modifier: 0,
        }
    }
}

/// An instruction.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Inst {
    pub kind: Kind,
    pub sources: SmallVec<[Src; 4]>,
    pub results: [Option<Reg>; 4],
    pub span: Span,
}

impl Inst {
    pub fn new(kind: Kind, sources: &[Src], result: Option<Reg>) -> Self {
        Self {
            kind,
            sources: sources.into(),
            results: [result, None, None, None],
            span: Span::default(),
        }
    }

    pub fn alu(op: AluOp, sources: &[Src], result: Option<Reg>) -> Self {
        Self::new(Kind::plain(op), sources, result)
    }

    pub fn copy(to: Reg, from: Src) -> Self {
        Self::alu(AluOp::Mov, &[from], Some(to))
    }

    /// The ALU op that it becomes, if it runs in an ALU clause.
    pub fn op(&self) -> Option<AluOp> {
        match self.kind {
            Kind::Alu { op, .. } => Some(op),
            Kind::Load(_) | Kind::Store(_) => Some(AluOp::Mov),
            Kind::Fetch(_) | Kind::Export { .. } => None,
        }
    }

    pub fn takes_four_slots(&self) -> bool {
        self.op().is_some_and(|op| op.slots() == Slots::Four)
    }

    /// Its destination and source, if it only copies a register.
    pub fn as_copy(&self) -> Option<(Reg, Reg)> {
        let (to, from) = (self.results[0]?, self.sources.first()?.plain_reg()?);
        (self.kind == Kind::plain(AluOp::Mov)).then_some((to, from))
    }

    pub fn has_effect(&self) -> bool {
        match self.kind {
            Kind::Alu { op, .. } => op.is_kill() || op.is_predicate(),
            Kind::Store(_) | Kind::Export { .. } => true,
            Kind::Load(_) | Kind::Fetch(_) => false,
        }
    }

    pub fn reads_buffer(&self) -> bool {
        matches!(&self.kind, Kind::Fetch(steps) if steps[0].op.reads_buffer())
    }

    pub fn element(&self) -> Option<Element> {
        match self.kind {
            Kind::Load(element) | Kind::Store(element) => Some(element),
            _ => None,
        }
    }

    pub fn reads(&self) -> impl Iterator<Item = Reg> {
        self.sources.iter().filter_map(|source| source.reg())
    }

    pub fn writes(&self) -> impl Iterator<Item = Reg> + use<> {
        self.results.into_iter().flatten()
    }
}

/// What follows a [`Block`]. Together these bracket the blocks as the stack will.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    /// The block's last instruction is the test.
    If,
    Else,
    /// The arms of an `if` meet.
    Join,
    Loop,
    Break,
    /// Back to the top of the loop.
    Repeat,
    /// The block ends with the exports.
    Program,
}

/// Instructions that run for the same threads.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Block {
    pub insts: Vec<Inst>,
    pub end: End,
    /// About how often it runs.
    pub frequency: f32,
    /// The loop of the IR that it runs as often as.
    pub within: Option<shadelane_ir::Label>,
}

/// What is settled about a virtual register from the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pin {
    /// Set for an input alone.
    pub register: Option<u8>,
    pub channel: Option<u8>,
}

/// One channel of consecutive registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Array {
    pub len: u8,
    pub channel: u8,
}

/// A whole program.
#[derive(Clone, Debug, Default)]
pub(crate) struct Code {
    pub blocks: Vec<Block>,
    /// One for each virtual register.
    pub pins: Vec<Pin>,
    pub arrays: Vec<Array>,
    pub calls_fetch_shader: bool,
}

impl Code {
    pub fn new_reg(&mut self, channel: Option<u8>) -> Reg {
        let register = None;
        self.pins.push(Pin { register, channel });
        self.pins.len() - 1
    }

    pub fn insts(&self) -> impl DoubleEndedIterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    /// Removes the instructions and results that selection folded away.
    pub fn remove_unused(&mut self) {
        let mut writers = vec![SmallVec::<[&Inst; 1]>::new(); self.pins.len()];
        for inst in self.insts() {
            inst.writes().for_each(|reg| writers[reg].push(inst));
        }
        let mut used = vec![false; self.pins.len()];
        let mut pending: Vec<&Inst> = self.insts().filter(|inst| inst.has_effect()).collect();
        while let Some(inst) = pending.pop() {
            for reg in inst.reads() {
                used[reg] = true;
                pending.extend(std::mem::take(&mut writers[reg]));
            }
        }
        drop(writers);
        for block in &mut self.blocks {
            block.insts.retain_mut(|inst| {
                inst.results = inst.results.map(|reg| reg.filter(|&reg| used[reg]));
                inst.has_effect() || inst.writes().next().is_some()
            });
        }
    }

    /// Gives the chosen four-slot ops copies of their operands in their own slots' channels,
    /// where the read ports always suffice. Instructions are numbered across the blocks.
    pub fn spread_operands(&mut self, is_chosen: impl Fn(usize) -> bool) {
        let (mut blocks, mut numbers) = (std::mem::take(&mut self.blocks), 0..);
        for block in &mut blocks {
            for (mut inst, number) in std::mem::take(&mut block.insts)
                .into_iter()
                .zip(&mut numbers)
            {
                if inst.takes_four_slots() && is_chosen(number) {
                    for (source, index) in inst.sources.iter_mut().zip(0..) {
                        if let Some(reg) = source.reg() {
                            let copy = self.new_reg(Some(index / 2));
                            block.insts.push(Inst::copy(copy, Src::of(reg)));
                            source.origin = Origin::Reg(copy);
                        }
                    }
                }
                block.insts.push(inst);
            }
        }
        self.blocks = blocks;
    }
}

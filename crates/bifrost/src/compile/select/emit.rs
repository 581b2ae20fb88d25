//! Adds instructions to machine IR, made legal and shared with equal ones on the way.

use half::f16;
use rustc_hash::FxHashMap;
use shadelane_ir::Span;

use crate::compile::choices::{Choice, has_encoding};
use crate::compile::fau::Pairing;
use crate::compile::mir::{Action, Arg, Block, Code, Exit, Inst, Uniform, Vector, Word};
use crate::isa::{Flag, Mark, Marks, Opcode, Operation, Unit};

const SIGN: u32 = 0x8000_0000;

/// A source with the marks that it still needs. On a float, `H0` or `H1` says that it has 16 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand {
    pub arg: Arg,
    pub marks: Marks,
}

impl From<Arg> for Operand {
    fn from(arg: Arg) -> Self {
        let marks = Marks::default();
        Self { arg, marks }
    }
}

impl From<Word> for Operand {
    fn from(word: Word) -> Self {
        Arg::Word(word).into()
    }
}

impl From<Uniform> for Operand {
    fn from(uniform: Uniform) -> Self {
        Arg::Uniform(uniform).into()
    }
}

impl From<u32> for Operand {
    fn from(bits: u32) -> Self {
        Arg::Constant(bits).into()
    }
}

impl From<f32> for Operand {
    fn from(value: f32) -> Self {
        value.to_bits().into()
    }
}

impl Operand {
    /// Adding it changes nothing, and it needs no constant.
    pub fn minus_zero() -> Self {
        Self::from(0).marked(Mark::Neg)
    }

    pub fn marked(self, mark: Mark) -> Self {
        let marks = self.marks.with(mark);
        Self { marks, ..self }
    }

    pub fn negated(self) -> Self {
        let marks = self.marks.toggled(Mark::Neg);
        Self { marks, ..self }
    }

    pub fn absolute(self) -> Self {
        let marks = self.marks.without(Mark::Neg).with(Mark::Abs);
        Self { marks, ..self }
    }

    pub fn in_half(self, lane: u32) -> Self {
        self.marked([Mark::H0, Mark::H1][lane as usize % 2])
    }

    /// Which half holds it, if it is a 16-bit float.
    pub fn lane(self) -> Option<usize> {
        [Mark::H0, Mark::H1]
            .iter()
            .position(|&mark| self.marks.has(mark))
    }

    pub fn without_lane(self) -> Self {
        let marks = self.marks.without(Mark::H0).without(Mark::H1);
        Self { marks, ..self }
    }

    /// Its value, if it is a constant 32-bit float.
    pub fn known(self) -> Option<f32> {
        let Arg::Constant(bits) = self.arg else {
            return None;
        };
        let sign = |mark| u32::from(self.marks.has(mark)) * SIGN;
        let value = f32::from_bits(bits & !sign(Mark::Abs) ^ sign(Mark::Neg));
        self.lane().is_none().then_some(value)
    }
}

/// Two floats as the halves of a word.
pub fn half_constant(values: [f32; 2]) -> Operand {
    let [low, high] = values.map(|value| u32::from(f16::from_f32(value).to_bits()));
    (low | high << 16).into()
}

pub fn action(opcode: Opcode, flags: &[Flag], operands: &[Operand]) -> Action {
    let mut operation = Operation::new(opcode, flags);
    for (marks, operand) in operation.marks.iter_mut().zip(operands) {
        *marks = operand.marks;
    }
    Action {
        args: operands.iter().map(|operand| operand.arg).collect(),
        ..Action::new(operation, &[], None)
    }
}

pub struct Emitter {
    pub code: Code,
    /// Given to each new instruction.
    pub span: Span,
    /// The blocks in the order in which they were begun.
    pub order: Vec<usize>,
    pub loop_depth: u32,
    /// The loop that the next block runs as often as.
    pub within: Option<shadelane_ir::Label>,
    pairing: Pairing,
    /// The result of each action so far, and the scope that it was in.
    numbered: FxHashMap<Action, (Word, usize)>,
    is_scope_open: Vec<bool>,
    scope: usize,
    /// The copies that this block has of what lies in FAU.
    copies: FxHashMap<Arg, Word>,
    /// The place in this block of the instruction that gives each word.
    places: FxHashMap<Word, usize>,
}

impl Emitter {
    pub fn new(pairing: Pairing) -> Self {
        let mut code = Code::default();
        code.blocks.push(Block::default());
        Self {
            code,
            span: Span::default(),
            order: vec![0],
            loop_depth: 0,
            within: None,
            pairing,
            numbered: FxHashMap::default(),
            is_scope_open: vec![true],
            scope: 0,
            copies: FxHashMap::default(),
            places: FxHashMap::default(),
        }
    }

    fn block(&mut self) -> &mut Block {
        &mut self.code.blocks[self.order[self.order.len() - 1]]
    }

    pub fn new_block(&mut self) -> usize {
        self.code.blocks.push(Block::default());
        self.code.blocks.len() - 1
    }

    pub fn begin_block(&mut self, block: usize) {
        self.order.push(block);
        self.code.blocks[block].depth = self.loop_depth;
        self.code.blocks[block].within = self.within;
        self.copies.clear();
        self.places.clear();
    }

    pub fn end_block(&mut self, exit: Exit) {
        self.block().exit = exit;
    }

    /// What is computed from here to [`Emitter::close_scope`] is not shared with what comes after.
    pub fn open_scope(&mut self) -> usize {
        self.is_scope_open.push(true);
        std::mem::replace(&mut self.scope, self.is_scope_open.len() - 1)
    }

    pub fn close_scope(&mut self, outer: usize) {
        self.is_scope_open[std::mem::replace(&mut self.scope, outer)] = false;
    }

    /// Adds an instruction as it is.
    pub fn push(&mut self, inst: Inst) {
        let place = self.block().insts.len();
        self.places
            .extend(inst.action.dest.map(|word| (word, place)));
        self.block().insts.push(inst);
    }

    /// An instruction that does `action`, or its equal if that is not legal as it stands.
    pub fn inst(&mut self, action: Action) -> Inst {
        Inst::new(self.legal(action), self.span)
    }

    pub fn pure(&mut self, opcode: Opcode, flags: &[Flag], operands: &[Operand]) -> Operand {
        self.compute(action(opcode, flags, operands))
    }

    /// The result of an action that has no effect.
    pub fn compute(&mut self, action: Action) -> Operand {
        if let Some(&(word, _)) = self
            .numbered
            .get(&action)
            .filter(|(_, scope)| self.is_scope_open[*scope])
        {
            return word.into();
        }
        let word = self.code.new_word();
        let mut inst = self.inst(action.clone());
        inst.action.dest = Some(word);
        self.push(inst);
        self.numbered.insert(action, (word, self.scope));
        word.into()
    }

    /// The action that gave `word`, if it is in this block and needs no partner.
    pub fn definition(&mut self, word: Word) -> Option<Action> {
        let place = *self.places.get(&word)?;
        let inst = &self.block().insts[place];
        inst.partner.is_none().then(|| Action {
            dest: None,
            ..inst.action.clone()
        })
    }

    pub fn copy(&mut self, dest: Word, source: Operand) {
        let source = self.plain(source).arg;
        self.push(Inst::mov(dest, source, self.span));
    }

    /// A new vector of at least `len` words, which starts with `parts`.
    pub fn gather(&mut self, parts: &[Operand], len: u32) -> Vector {
        let vector = self.code.new_vector(len.max(parts.len() as u32));
        for (word, &part) in vector.words().zip(parts) {
            self.copy(word, part);
        }
        Vector::new(vector.first, parts.len() as u32)
    }

    /// The same 32-bit value with no marks left to apply.
    pub fn plain(&mut self, operand: Operand) -> Operand {
        match operand.known() {
            _ if operand.marks.is_empty() => operand,
            Some(value) => value.into(),
            None if operand.without_lane().marks.is_empty() => {
                let marks = operand.marks.without(Mark::H0);
                self.pure(Opcode::F16ToF32, &[], &[Operand { marks, ..operand }])
            }
            None => self.pure(
                Opcode::Fadd,
                &[Flag::F32],
                &[operand, Operand::minus_zero()],
            ),
        }
    }

    /// The same, in a register.
    pub fn register(&mut self, operand: Operand) -> Word {
        let arg = self.plain(operand).arg;
        if let Arg::Word(word) = arg {
            return word;
        }
        self.copies.get(&arg).copied().unwrap_or_else(|| {
            let word = self.code.new_word();
            self.push(Inst::mov(word, arg, self.span));
            self.copies.insert(arg, word);
            word
        })
    }

    pub fn is_legal(&self, action: &Action) -> bool {
        let fits = |&unit: &Unit| Choice::find(action, unit, self.pairing).is_some();
        Unit::BOTH.iter().any(fits)
    }

    /// Applies the marks that no unit has, and copies to registers what FAU has no room for.
    fn legal(&mut self, mut action: Action) -> Action {
        while !has_encoding(&action) {
            let unmarked = |index: usize| {
                let mut action = action.clone();
                action.operation.marks[index] = Marks::default();
                action
            };
            let marked =
                (0..action.args.len()).filter(|&at| !action.operation.marks[at].is_empty());
            let index = marked.min_by_key(|&at| !has_encoding(&unmarked(at)));
            let index = index.unwrap_or_else(|| unreachable!("no unit has `{action}`"));
            let operand = Operand {
                arg: action.args[index],
                marks: action.operation.marks[index],
            };
            action = unmarked(index);
            action.args[index] = match action.operation.has(Flag::V2f16) {
                true => {
                    self.pure(
                        Opcode::Fadd,
                        &[Flag::V2f16],
                        &[operand, Operand::minus_zero()],
                    )
                    .arg
                }
                false => self.plain(operand).arg,
            };
        }
        while !self.is_legal(&action) {
            let replaced = |old: Arg, word: Word| {
                let mut action = action.clone();
                for arg in action.args.iter_mut().filter(|arg| **arg == old) {
                    *arg = Arg::Word(word);
                }
                action
            };
            let drawback = |&arg: &Arg| {
                let is_enough = self.is_legal(&replaced(arg, Word(u32::MAX)));
                (
                    matches!(arg, Arg::Special { .. }),
                    !is_enough,
                    !self.copies.contains_key(&arg),
                )
            };
            let movable = action
                .args
                .iter()
                .copied()
                .filter(|arg| !matches!(arg, Arg::Word(_) | Arg::Target));
            let arg = movable.min_by_key(drawback);
            let arg =
                arg.unwrap_or_else(|| unreachable!("no unit can read the sources of `{action}`"));
            action = replaced(arg, self.register(arg.into()));
        }
        action
    }
}

//! Gives each value its virtual registers, and writes the chosen instructions in terms of them.

use rustc_hash::FxHashMap;
use shadelane_ir::{MemoryId, Op, Table, Type, Value};
use shadelane_opt::Divergence;

use super::patterns::{Choices, Form, Operand, Pattern};
use crate::frame::{self, Frame};
use crate::machine::{Action, Class, Code, Instruction, MAX_OPERANDS, Place, Test, Var, VarInfo};

pub(super) struct Writer<'a> {
    pub code: Code,
    pub vectors: u32,
    choices: &'a Choices<'a>,
    frame: &'a mut Frame,
    /// For each form of a value, the first vector's register. The others' follow it.
    vars: Table<Value, [Var; 3]>,
    fixed: FxHashMap<(Class, Place), Var>,
    entries: FxHashMap<MemoryId, u32>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(choices: &'a Choices<'a>, vectors: u32, frame: &'a mut Frame) -> Self {
        let len = choices.function.insts.len();
        let mut code = Code::default();
        code.instructions.reserve(len * vectors as usize);
        code.vars.reserve(len * vectors as usize);
        Self {
            code,
            vectors,
            choices,
            frame,
            vars: Table::filled([Var::NONE; 3], len),
            fixed: FxHashMap::default(),
            entries: FxHashMap::default(),
        }
    }

    /// How many registers a value needs.
    #[inline]
    pub(super) fn copies(&self, value: Value) -> u32 {
        if self.choices.is_shared[value] {
            1
        } else {
            self.vectors
        }
    }

    fn mask_class(&self) -> Class {
        if self.choices.target.has_mask_registers {
            Class::Mask
        } else {
            Class::Vector
        }
    }

    fn class(&self, Operand(value, form): Operand) -> Class {
        match (form, self.choices.function.insts[value].ty) {
            (Form::Scalar, _) => Class::Scalar,
            (_, Type::Bool) => self.mask_class(),
            _ => Class::Vector,
        }
    }

    fn new_var(&mut self, class: Class, is_splat: bool, fixed: Option<Place>) -> Var {
        self.code.vars.push(VarInfo {
            class,
            is_splat: is_splat && class == Class::Vector,
            fixed,
            kept_in: None,
        });
        Var(self.code.vars.len() as u32 - 1)
    }

    fn fixed(&mut self, class: Class, place: Place) -> Var {
        if let Some(&var) = self.fixed.get(&(class, place)) {
            return var;
        }
        let var = self.new_var(class, matches!(place, Place::Constant(_)), Some(place));
        self.fixed.insert((class, place), var);
        var
    }

    fn entry(&mut self, memory: MemoryId) -> u32 {
        *(self.entries.entry(memory)).or_insert_with(|| self.frame.add_memory(memory))
    }

    /// The register that holds an operand for one vector.
    #[inline]
    pub(super) fn read(&mut self, operand: Operand, copy: u32) -> Var {
        let Operand(value, form) = operand;
        let first = self.vars[value][form as usize];
        if first != Var::NONE {
            return Var(first.0 + copy.min(self.copies(value) - 1));
        }
        if !self.choices.known.has(value) {
            return Var(self.first_var(operand).0 + copy.min(self.copies(value) - 1));
        }
        let bits = self.choices.known.bits(value, copy);
        let bits = match (form, self.choices.function.insts[value].ty) {
            (Form::Scalar, Type::Bool) => bits & 1,
            (Form::Quiet, _) if f32::from_bits(bits).is_nan() => f32::NAN.to_bits(),
            _ => bits,
        };
        let var = self.fixed(self.class(operand), Place::Constant(bits));
        if self.copies(value) == 1 {
            self.vars[value][form as usize] = var;
        }
        var
    }

    fn first_var(&mut self, operand: Operand) -> Var {
        let (Operand(value, form), first) = (operand, Var(self.code.vars.len() as u32));
        let is_splat = self.choices.uniformity.divergence(value) < Divergence::Varying;
        for _ in 0..self.copies(value) {
            self.new_var(self.class(operand), is_splat, None);
        }
        self.vars[value][form as usize] = first;
        first
    }

    /// The register that computes a value for one vector.
    pub(super) fn define(&mut self, value: Value, copy: u32) -> Var {
        self.read(Operand(value, self.choices.native(value)), copy)
    }

    #[inline]
    pub(super) fn push(&mut self, action: Action, result: Var, operands: &[Var], imm: u32) {
        (self.code.instructions).push(Instruction::new(action, result, operands, imm));
    }

    fn temporary(&mut self, class: Class, action: Action, operands: &[Var]) -> Var {
        let result = self.new_var(class, false, None);
        self.push(action, result, operands, 0);
        result
    }

    /// Sets up a value that no instruction computes.
    pub(super) fn provide(&mut self, value: Value) {
        let inst = &self.choices.function.insts[value];
        let (form, class, offset) = match inst.op {
            Op::Length => (Form::Scalar, Class::Scalar, self.entry(inst.memory()) + 8),
            Op::LaneIndex => (Form::Wide, Class::Vector, frame::LANE_INDICES),
            _ => return,
        };
        self.vars[value][form as usize] = self.fixed(class, Place::Frame(offset));
        self.convert(value, 0);
    }

    /// Writes a value's instruction for one vector.
    pub(super) fn instruction(&mut self, value: Value, copy: u32) {
        let inst = &self.choices.function.insts[value];
        let Some(pattern) = &self.choices.patterns[value] else {
            return;
        };
        let result = match inst.ty {
            Type::Void => Var::NONE,
            _ if matches!(pattern.action, Action::ScatterUpdate(_)) => Var::NONE,
            _ => self.define(value, copy),
        };
        if let Action::Flag(Test::Any { negated }) = pattern.action {
            let (test, operands) = self.any(pattern.operands[0], negated);
            self.push(Action::Flag(test), result, &operands, 0);
            return self.convert(value, copy);
        }
        let (mut operands, mut count) = ([Var::NONE; MAX_OPERANDS], 0);
        let mut imm = pattern
            .imm
            .map_or(0, |imm| self.choices.known.bits(imm, copy));
        match pattern.action {
            Action::Atomic(_) | Action::Poll | Action::Unzip => imm = inst.imm,
            Action::OneLane => imm = inst.imm / self.vectors,
            _ if inst.op.names_memory() => {
                let pointer = Place::Frame(self.entry(inst.memory()));
                (operands[0], count) = (self.fixed(Class::Scalar, pointer), 1);
            }
            _ => {}
        }
        let source = match inst.op {
            Op::OneLane => inst.imm % self.vectors,
            Op::OtherVector => copy ^ inst.imm,
            _ => copy,
        };
        for &operand in pattern.operands() {
            operands[count] = self.read(operand, source);
            count += 1;
        }
        let action = match pattern.action {
            Action::Scalar(Op::BNot) => {
                (operands[1], count) = (self.fixed(Class::Scalar, Place::Constant(1)), 2);
                Action::Scalar(Op::BXor)
            }
            action => action,
        };
        self.push(action, result, &operands[..count], imm);
        self.convert(value, copy);
    }

    /// Makes the other forms in which a value that was just defined will be read.
    #[inline]
    pub(super) fn convert(&mut self, value: Value, copy: u32) {
        let [wide, scalar, quiet] = self.choices.readers[value].map(|count| count > 0);
        let is_bool = self.choices.function.insts[value].ty == Type::Bool;
        let is_scalar = self.choices.is_scalar[value];
        let mut derive = |action, from, to, extra: Option<Place>| {
            let source = self.read(Operand(value, from), copy);
            let result = self.read(Operand(value, to), copy);
            match extra.map(|place| self.fixed(Class::Vector, place)) {
                Some(extra) => self.push(action, result, &[source, extra], 0),
                None => self.push(action, result, &[source], 0),
            }
        };
        if is_scalar && (wide || quiet) {
            let action = if is_bool {
                Action::FlagToMask
            } else {
                Action::Broadcast
            };
            derive(action, Form::Scalar, Form::Wide, None);
        } else if !is_scalar && scalar {
            let any = Action::Flag(Test::Any { negated: false });
            derive(
                if is_bool { any } else { Action::FirstLane },
                Form::Wide,
                Form::Scalar,
                None,
            );
        }
        if quiet {
            let one = Place::Constant(1f32.to_bits());
            derive(Action::Vector(Op::FMul), Form::Wide, Form::Quiet, Some(one));
        }
    }

    /// A test of whether a bool holds in any lane of any vector.
    fn any(&mut self, operand: Operand, negated: bool) -> (Test, Vec<Var>) {
        let class = self.class(operand);
        let (action, most) = match class {
            Class::Scalar => (Action::Scalar(Op::BOr), 1),
            _ => (Action::Logic(Op::BOr), 2),
        };
        let copies = 0..self.copies(operand.0);
        let mut parts: Vec<Var> = copies.map(|copy| self.read(operand, copy)).collect();
        while parts.len() > most {
            let pairs = parts.chunks(2);
            parts = pairs
                .map(|pair| self.temporary(class, action, pair))
                .collect();
        }
        if class != Class::Scalar {
            return (Test::Any { negated }, parts);
        }
        parts.push(self.fixed(Class::Scalar, Place::Constant(0)));
        (
            Test::Compare {
                op: Op::INe,
                negated,
            },
            parts,
        )
    }

    /// The branches that a test becomes: one, or a comparison for each vector.
    pub(super) fn tests(&mut self, test: &Pattern) -> Vec<(Action, Vec<Var>)> {
        if let Action::Branch(Test::Any { negated }) = test.action {
            let (test, operands) = self.any(test.operands[0], negated);
            return vec![(Action::Branch(test), operands)];
        }
        let copies = test
            .operands()
            .iter()
            .map(|operand| self.copies(operand.0))
            .max();
        let branch = |copy| {
            let operands = test
                .operands()
                .iter()
                .map(|&operand| self.read(operand, copy));
            (test.action, operands.collect())
        };
        (0..copies.unwrap_or(1)).map(branch).collect()
    }
}

//! Lifts bytecode to the IR.
//!
//! Each channel of each register becomes a variable, which the shared passes turn into SSA
//! values. Branches and loops are read off the pushes and pops; the jumps only skip work.

mod alu;
mod arrays;
mod bounds;
mod fetch;

use shadelane_ir::{
    Builder, Input, Label, Memory, MemoryId, Module, Op, Output, Space, Stage, Table, Type, Value,
};

use crate::Error;
use crate::isa::{Control, ControlKind, ControlOp, Export, Program, REGISTERS, swizzle};
use crate::native::Native;
use crate::sim::UNDEFINED;
use crate::unit::{Fetches, Home, Target, Unit};
use crate::validate::depths;
use arrays::{Column, Survey};

/// The variables that hold the registers outside arrays, and the predicate.
const FILE: MemoryId = MemoryId(0);
const PREDICATE: MemoryId = MemoryId(1);

/// An entry of the stack.
enum Frame {
    /// How many tests have narrowed the mask since the push, and whether `ELSE` has come.
    Branch { tests: usize, is_in_else: bool },
    /// The loop, and the block of one pass.
    Loop(Label, Label),
}

struct Lifter<'a> {
    builder: Builder,
    columns: &'a [Column],
    survey: Survey,
    /// The value of each channel of each register, where it is known without a load.
    known: Vec<Option<Value>>,
    frames: Vec<Frame>,
    fetches: Fetches,
    exports: Vec<Target>,
    results: Vec<Value>,
}

/// Says what in a valid program the optimiser does not follow.
fn declined(word: u32, what: &str) -> Error {
    Error::at_word(word, format!("the optimiser does not handle {what}"))
}

impl Home {
    fn index(self) -> usize {
        usize::from(self.register) * 4 + usize::from(self.channel)
    }
}

/// Lifts a valid program. The registers from `inputs` up start as [`UNDEFINED`].
pub(crate) fn lift(program: &Program, inputs: u32) -> Result<Unit, Error> {
    check_jumps(program)?;
    // The first pass finds the registers that are indexed.
    let (unit, survey) = lift_with(program, inputs, &[], &Survey::default())?;
    match survey.columns() {
        columns if columns.is_empty() => Ok(unit),
        columns => Ok(lift_with(program, inputs, &columns, &survey)?.0),
    }
}

/// Checks that each jump passes only over code that no thread would run.
fn check_jumps(program: &Program) -> Result<(), Error> {
    let depths = depths(program)?;
    for (index, control) in program.controls.iter().enumerate() {
        if !matches!(control.op, ControlOp::Jump | ControlOp::Else) {
            continue;
        }
        let entries = depths[index].entries;
        let mut skipped = index + 1..control.address as usize;
        let is_idle = skipped.all(|at| match program.controls[at].op {
            ControlOp::Pop => true,
            ControlOp::Else | ControlOp::AluElseAfter => depths[at].entries > entries,
            _ => depths[at].entries >= entries,
        });
        if !is_idle {
            return Err(declined(
                2 * index as u32,
                "a jump past the end of its branch",
            ));
        }
    }
    Ok(())
}

fn lift_with(
    program: &Program,
    input_count: u32,
    columns: &[Column],
    earlier: &Survey,
) -> Result<(Unit, Survey), Error> {
    let mut lifter = Lifter {
        builder: Builder::new("main"),
        columns,
        survey: Survey::default(),
        known: vec![None; REGISTERS * 4],
        frames: Vec::new(),
        fetches: Fetches::default(),
        exports: Vec::new(),
        results: Vec::new(),
    };
    let homes = (0..program.registers() as u8)
        .flat_map(|register| (0..4).map(move |channel| Home { register, channel }));
    let inputs: Vec<Home> = homes.collect();
    for &home in &inputs {
        let mut input = lifter.builder.param(Type::Word);
        if u32::from(home.register) >= input_count {
            input = lifter.builder.word(UNDEFINED);
        }
        if lifter.column(home).is_none() || earlier.reads_unwritten(home) {
            lifter.store(home, input);
        }
    }
    let unset = lifter.builder.bool(false);
    lifter.set_predicate(unset);
    for (control, index) in program.controls.iter().zip(0..) {
        lifter.control(control, 2 * index)?;
    }

    let predicate = Memory {
        ty: Type::Bool,
        ..Memory::new("predicate", Space::Local, 1)
    };
    let file = Memory::new("registers", Space::Local, REGISTERS as u32 * 4);
    let memories = [file, predicate]
        .into_iter()
        .chain(columns.iter().map(Column::memory));
    let is_vertex = program.is_vertex_shader();
    let module = Module {
        stage: if is_vertex {
            Stage::Vertex
        } else {
            Stage::Fragment
        },
        inputs: (0..inputs.len() as u32).map(Input::Varying).collect(),
        outputs: (0..lifter.results.len() as u32)
            .map(Output::Varying)
            .collect(),
        functions: Table::from(vec![lifter.builder.finish(&lifter.results)]),
        memories: memories.collect(),
        ..Module::default()
    };
    let unit = Unit {
        module,
        inputs,
        exports: lifter.exports,
        fetches: lifter.fetches,
        calls_fetch_shader: program.controls[0].op == ControlOp::CallFs,
        is_exact: true,
        dumps: None,
    };
    Ok((unit, lifter.survey))
}

impl Lifter<'_> {
    fn native(&mut self, native: Native, args: &[Value]) -> Value {
        self.builder.op_with(native.op(), native.imm(), args)
    }

    fn set_predicate(&mut self, value: Value) {
        let index = self.builder.word(0);
        self.builder.store(PREDICATE, index, value);
    }

    /// Forgets the registers' values where paths join.
    fn join(&mut self) {
        self.known.fill(None);
    }

    fn control(&mut self, control: &Control, word: u32) -> Result<(), Error> {
        use ControlOp::*;
        if control.condition != 0 {
            return Err(declined(word, "conditions on boolean constants"));
        }
        if control.whole_quad_mode || control.alternate_constants {
            return Err(declined(word, "whole-quad mode or alternate constants"));
        }
        if control.pushes() {
            self.frames.push(Frame::Branch {
                tests: 0,
                is_in_else: false,
            });
        }
        match (control.op.kind(), control.op) {
            (ControlKind::Alu, op) => {
                if let Some(passes) = self.alu_clause(control)? {
                    self.narrow(passes, op, word)?;
                }
            }
            (ControlKind::Fetch, _) => self.fetch_clause(control)?,
            (ControlKind::Export, _) => self.export(&control.export, word)?,
            (_, Nop | CallFs | Jump | Push | Pop | Else) => {}
            (_, LoopStartDx10) => {
                self.join();
                let (whole, _) = self.builder.begin_loop(&[]);
                self.frames
                    .push(Frame::Loop(whole, self.builder.begin_block()));
            }
            (_, LoopEnd) => {
                self.frames.pop();
                self.builder.end_block(&[]);
                self.builder.end_loop(&[], &[]);
                self.join();
            }
            (_, LoopBreak | LoopContinue) => self.leave(control.op == LoopBreak),
            (_, op) => return Err(declined(word, op.name())),
        }
        if matches!(control.op, Else | AluElseAfter) {
            self.otherwise(word)?;
        }
        for _ in 0..control.pops() {
            if let Some(Frame::Branch { tests, .. }) = self.frames.pop() {
                (0..tests).for_each(|_| drop(self.builder.end_if(&[])));
                self.join();
            }
        }
        Ok(())
    }

    /// Goes on with the threads that passed the test of a clause.
    fn narrow(&mut self, passes: Value, op: ControlOp, word: u32) -> Result<(), Error> {
        if matches!(op, ControlOp::AluBreak | ControlOp::AluContinue) {
            let fails = self.builder.op(Op::BNot, &[passes]);
            self.builder.begin_if(fails);
            self.leave(op == ControlOp::AluBreak);
            self.builder.end_if(&[]);
            return Ok(());
        }
        let Some(Frame::Branch { tests, .. }) = self.frames.last_mut() else {
            return Err(declined(
                word,
                "a change of the mask with no push before it",
            ));
        };
        *tests += 1;
        self.builder.begin_if(passes);
        match self.builder.depth() < shadelane_opt::MAX_NESTING as usize {
            true => Ok(()),
            false => Err(declined(word, "branches nested this deep")),
        }
    }

    fn otherwise(&mut self, word: u32) -> Result<(), Error> {
        match self.frames.last_mut() {
            Some(Frame::Branch {
                tests: 1,
                is_in_else: is_in_else @ false,
            }) => *is_in_else = true,
            _ => return Err(declined(word, "an ELSE that does not follow one test")),
        }
        self.builder.begin_else(&[]);
        self.join();
        Ok(())
    }

    fn leave(&mut self, for_good: bool) {
        let label = self.frames.iter().rev().find_map(|frame| match *frame {
            Frame::Loop(whole, pass) => Some(if for_good { whole } else { pass }),
            Frame::Branch { .. } => None,
        });
        self.builder
            .break_to(label.expect("the validator found a loop"), &[]);
    }

    /// What a selector takes from a register.
    fn selected(&mut self, register: u8, selector: u8) -> Option<Value> {
        match selector {
            0..4 => Some(self.load(Home {
                register,
                channel: selector,
            })),
            _ => self.constant_selected(selector),
        }
    }

    fn constant_selected(&mut self, selector: u8) -> Option<Value> {
        match selector {
            swizzle::ZERO => Some(self.builder.float(0.0)),
            swizzle::ONE => Some(self.builder.float(1.0)),
            _ => None,
        }
    }

    fn export(&mut self, export: &Export, word: u32) -> Result<(), Error> {
        if !self.frames.is_empty() || export.relative {
            return Err(declined(
                word,
                "an export that is indexed or under control flow",
            ));
        }
        for step in 0..=export.burst {
            let results = export.swizzle.map(|selector| {
                let value = self.selected(export.register + step, selector)?;
                self.results.push(value);
                Some(self.results.len() - 1)
            });
            self.exports.push(Target {
                kind: export.kind,
                index: export.target + u32::from(step),
                results,
            });
        }
        Ok(())
    }
}

//! Runs eight threads through a program, a clause at a time.
//!
//! Each thread has its own place in the program. Those that are least far on run first, so that
//! threads which diverged meet again.

use shadelane_gpu::cube_coordinates;

use super::alu::{self, Function};
use super::operand::{self, Modifier};
use super::scoreboard::Scoreboard;
use super::world::{SHARED_BASE, World};
use super::{GARBAGE, LaneSet, Lanes, WARP, lanes_of};
use crate::Error;
use crate::binary::{
    Clause, FAU_LANE_ID, Flow, Operand, Part, Program, Staging, Target, Tuple, Write,
};
use crate::isa::{Flag, Opcode, Operation, Unit};

/// The places after the registers in a warp's file: the passthroughs.
const THIS_FMA: usize = 64;
const PREVIOUS: usize = 65;

enum Fetch {
    File(usize),
    Fixed(Lanes),
}

/// One instruction, made ready to run.
struct Step {
    operation: Operation,
    sources: Vec<(Fetch, Option<Modifier>)>,
    /// `None` for an instruction that is more than a function of its own sources.
    function: Option<Function>,
}

struct ReadyClause {
    tuples: Vec<[Step; 2]>,
    staging: Staging,
    reads: u64,
    writes: u64,
    target: Option<Target>,
}

/// A program, made ready to run with one workload's uniforms.
pub struct Code<'a> {
    program: &'a Program,
    clauses: Vec<ReadyClause>,
}

impl Step {
    fn new(clause: &Clause, tuple: &Tuple, unit: Unit, world: &World) -> Self {
        let operation = tuple.instruction(unit).operation;
        let fetch = |operand| match operand {
            Operand::Register(register) => Fetch::File(register as usize),
            Operand::ThisFma => Fetch::File(THIS_FMA),
            Operand::Previous(unit) => Fetch::File(PREVIOUS + unit as usize),
            Operand::Uniform(word) => Fetch::Fixed([world.pushed(word); WARP]),
            Operand::Constant(word) => Fetch::Fixed([word; WARP]),
            Operand::Zero | Operand::Special { index: 0, .. } => Fetch::Fixed([0; WARP]),
            Operand::Special {
                index: FAU_LANE_ID,
                high: false,
            } => Fetch::Fixed(std::array::from_fn(|lane| lane as u32)),
            _ => Fetch::Fixed([GARBAGE; WARP]),
        };
        let sources = clause
            .operands(tuple, unit)
            .enumerate()
            .map(|(index, operand)| {
                let reading = alu::reading(&operation, index);
                (
                    fetch(operand),
                    operand::modifier(&operation, index, reading),
                )
            });
        Self {
            operation,
            sources: sources.collect(),
            function: alu::function(&operation),
        }
    }
}

impl<'a> Code<'a> {
    pub fn new(program: &'a Program, world: &World) -> Result<Self, Error> {
        let ready = |(index, clause): (usize, &Clause)| {
            let place = program.place(index);
            if clause.header.float_mode != 0 {
                return Err(place.error("only the default floating-point mode is simulated"));
            }
            let blend_words = Clause::blend_target(clause.last_tuple())
                .map_or(0, |target| world.target_bits(target) / 8);
            let staging = clause.staging(blend_words).map_err(|m| place.error(m))?;
            let tuples = || clause.tuples.iter();
            let steps = |tuple| Unit::BOTH.map(|unit| Step::new(clause, tuple, unit, world));
            Ok(ReadyClause {
                tuples: tuples().map(steps).collect(),
                staging,
                reads: tuples().fold(staging.reads, |set, t| set | t.read_set()),
                writes: tuples().fold(staging.writes, |set, t| set | t.write_set()),
                target: program.target(index)?,
            })
        };
        let clauses = program.clauses().iter().enumerate().map(ready);
        let clauses = clauses.collect::<Result<_, _>>()?;
        Ok(Self { program, clauses })
    }
}

pub struct Warp {
    /// The registers, then the passthroughs.
    pub file: [Lanes; PREVIOUS + 2],
    /// The invocation that the first thread is.
    pub first: usize,
    pub discarded: LaneSet,
    /// The threads that have done their `ATEST`.
    pub tested: LaneSet,
    pub at_barrier: LaneSet,
    pub scoreboard: Scoreboard,
    /// Each thread's own memory, one after the other.
    pub thread_local: Vec<u32>,
    alive: LaneSet,
    next_clause: [usize; WARP],
}

/// The tuple that is running, as its ADD instruction needs to know it.
pub struct Issue<'a> {
    pub clause: &'a Clause,
    pub tuple: &'a Tuple,
    pub staging: Staging,
    pub lanes: LaneSet,
    /// By unit.
    pub sources: &'a [[Lanes; 4]; 2],
}

impl Warp {
    pub fn new(first: usize, threads: usize, world: &World) -> Self {
        Self {
            file: [[GARBAGE; WARP]; PREVIOUS + 2],
            first,
            discarded: 0,
            tested: 0,
            at_barrier: 0,
            scoreboard: Scoreboard::default(),
            thread_local: vec![GARBAGE; world.thread_local_words() * WARP],
            alive: u8::MAX >> (WARP - threads.min(WARP)),
            next_clause: [0; WARP],
        }
    }

    /// Runs until every thread has ended or is at a barrier.
    pub fn run(&mut self, code: &Code, world: &mut World) -> Result<(), Error> {
        loop {
            let runnable = lanes_of(self.alive & !self.at_barrier);
            let Some(index) = runnable.clone().map(|lane| self.next_clause[lane]).min() else {
                return Ok(());
            };
            let here = runnable.filter(|&lane| self.next_clause[lane] == index);
            let lanes = here.fold(0, |set, lane| set | 1 << lane);
            world.count_clause(code.clauses[index].tuples.len())?;
            self.run_clause(code, index, lanes, world)?;
        }
    }

    fn run_clause(
        &mut self,
        code: &Code,
        index: usize,
        lanes: LaneSet,
        world: &mut World,
    ) -> Result<(), Error> {
        let (clause, ready) = (&code.program.clauses()[index], &code.clauses[index]);
        let place = code.program.place(index);
        let hazard = self.scoreboard.check(lanes, ready.reads, ready.writes);
        hazard.map_err(|message| place.error(message))?;

        let mut sources = [[[0; WARP]; 4]; 2];
        let mut results = [[0; WARP]; 2];
        for (number, (tuple, steps)) in clause.tuples.iter().zip(&ready.tuples).enumerate() {
            for (unit, step) in steps.iter().enumerate() {
                if step.operation.opcode == Opcode::Nop {
                    continue;
                }
                self.fetch(step, &mut sources[unit]);
                results[unit] = match &step.function {
                    Some(function) => function(&sources[unit]),
                    None => {
                        let issue = Issue {
                            clause,
                            tuple,
                            staging: ready.staging,
                            lanes,
                            sources: &sources,
                        };
                        let result = self.special(Unit::BOTH[unit], &issue, world);
                        result.map_err(|message| place.in_tuple(number).error(message))?
                    }
                };
                self.file[THIS_FMA] = results[0];
            }
            // The hardware writes a tuple later, but valid code cannot tell.
            for (unit, result) in results.iter().enumerate() {
                self.file[PREVIOUS + unit] = *result;
                if let Some(write) = tuple.writes[unit] {
                    self.write(write, lanes, result);
                }
            }
        }

        let header = &clause.header;
        if header.staging_barrier {
            self.scoreboard.finish_reading(u8::MAX, lanes);
        }
        if header.waits != 0 {
            self.scoreboard.wait(header.waits, lanes, &mut self.file);
        }
        for lane in lanes_of(lanes) {
            let is_taken = results[Unit::Add as usize][lane] != 0;
            match ready.target.filter(|_| is_taken) {
                Some(Target::Clause(target)) => self.next_clause[lane] = target,
                None if header.flow != Flow::End => self.next_clause[lane] = index + 1,
                _ => self.alive &= !(1 << lane),
            }
        }
        if header.terminates_discarded {
            self.alive &= !(self.discarded & lanes);
        }
        for quad in [0x0f, 0xf0] {
            if self.discarded & quad == quad {
                self.alive &= !quad;
            }
        }
        Ok(())
    }

    fn fetch(&self, step: &Step, sources: &mut [Lanes; 4]) {
        for (source, (fetch, modifier)) in sources.iter_mut().zip(&step.sources) {
            *source = match fetch {
                Fetch::File(place) => self.file[*place],
                Fetch::Fixed(words) => *words,
            };
            if let Some(modifier) = modifier {
                *source = source.map(modifier);
            }
        }
    }

    fn write(&mut self, write: Write, lanes: LaneSet, result: &Lanes) {
        let register = &mut self.file[write.register as usize];
        let mask = match write.part {
            Part::Whole if lanes == u8::MAX => return *register = *result,
            Part::Whole => u32::MAX,
            Part::Low => 0xffff,
            Part::High => 0xffff_0000,
        };
        for lane in lanes_of(lanes) {
            register[lane] = register[lane] & !mask | result[lane] & mask;
        }
    }

    /// Runs an instruction that looks past its own thread or unit. A branch gives 1 if taken.
    fn special(&mut self, unit: Unit, issue: &Issue, world: &mut World) -> Result<Lanes, String> {
        use Opcode::*;
        let instruction = issue.tuple.instruction(unit);
        let operation = &instruction.operation;
        let [a, b, ..] = &issue.sources[unit as usize];
        let fma = &issue.sources[Unit::Fma as usize];
        let each = |f: &dyn Fn(usize) -> u32| std::array::from_fn(f);
        let test = alu::comparison(operation);
        Ok(match operation.opcode {
            Jump => [1; WARP],
            Branchz => each(&|lane| test(a[lane], 0).into()),
            Branch => each(&|lane| test(a[lane], b[lane]).into()),
            Discard => {
                let lanes = lanes_of(issue.lanes).filter(|&lane| test(a[lane], b[lane]));
                self.discarded = lanes.fold(self.discarded, |set, lane| set | 1 << lane);
                [GARBAGE; WARP]
            }
            Clper if operation.has(Flag::Subgroup4) && operation.has(Flag::Zero) => {
                if operation
                    .flags
                    .find(&[Flag::Accumulate, Flag::Shift])
                    .is_some()
                {
                    return Err("this lane operation is not simulated".into());
                }
                let own = if operation.has(Flag::Xor) {
                    usize::MAX
                } else {
                    !3
                };
                each(&|lane| match lane & own ^ b[lane] as usize & 3 {
                    other if issue.lanes >> other & 1 != 0 => a[other],
                    _ => 0,
                })
            }
            Cubeface2 => each(&|lane| {
                let direction = [0, 1, 2].map(|axis| f32::from_bits(fma[axis][lane]));
                cube_coordinates(direction).face << 29
            }),
            SegAdd if operation.has(Flag::Wls) => {
                let base = (SHARED_BASE >> (32 * unit as u32)) as u32;
                a.map(|word| word.wrapping_add(base))
            }
            // Threads' atomics are not combined here, so the first word is the old value itself.
            AtomPost => *a,
            opcode if opcode.starts_atomic() => [GARBAGE; WARP],
            _ if operation.message().is_some() => self.send(issue, world)?,
            _ => {
                let suffixes = instruction
                    .suffixes(None)
                    .map(|suffix| format!(".{suffix}"));
                let suffixes: String = suffixes.collect();
                return Err(format!(
                    "{}{suffixes} is not simulated",
                    instruction.form.name
                ));
            }
        })
    }
}

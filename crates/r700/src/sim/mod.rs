//! Runs a wavefront through a program, with the threads in step as on the chip.
//!
//! Threads that diverge share one program counter and one stack, so a wrong jump or pop count
//! gives wrong values here too.

mod alu;
mod fetch;
mod flow;

use std::collections::BTreeMap;

use crate::isa::{
    CONSTANT_BUFFERS, ExportKind, GENERAL_REGISTERS, Program, REGISTERS, WAVEFRONT, swizzle,
};
use crate::{Error, Place};

pub use fetch::{NoTextures, Request, Textures};

/// Four channels.
pub type Vector = [u32; 4];

/// What a register holds before anything writes it: a NaN that is easy to spot.
pub const UNDEFINED: u32 = 0x7fc0_dead;

/// What a program runs on.
pub struct Launch<'a> {
    /// The first registers of each thread. Each four threads are a quad, row by row.
    pub threads: Vec<Vec<Vector>>,
    /// Each is both a bank of the constant cache and a fetch resource. Past its end is 0.
    pub buffers: [Vec<Vector>; CONSTANT_BUFFERS],
    pub textures: &'a dyn Textures,
    /// How many ALU groups and control-flow instructions may run.
    pub step_limit: u64,
}

impl Default for Launch<'_> {
    fn default() -> Self {
        Self {
            threads: Vec::new(),
            buffers: Default::default(),
            textures: &NoTextures,
            step_limit: 10_000_000,
        }
    }
}

/// What a wavefront did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub threads: Vec<Outputs>,
    pub groups_executed: u64,
    /// Whether it came to the end within the step limit.
    pub finished: bool,
}

/// What a thread left behind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outputs {
    /// The channels written to each target.
    pub exports: BTreeMap<(ExportKind, u32), [Option<u32>; 4]>,
    pub killed: bool,
    /// Whether it indexed outside the program's registers, or read a temporary, PV or PS whose
    /// write its predicate had skipped.
    pub strayed: bool,
}

struct Thread {
    registers: [Vector; REGISTERS],
    /// PV and PS.
    forwarded: [u32; 5],
    /// Which of those, and of this clause's temporaries, have been written.
    is_forwarded: [bool; 5],
    is_written: [[bool; 4]; REGISTERS - GENERAL_REGISTERS],
    /// AR, which has an element for each vector slot.
    address: [i32; 4],
    predicate: bool,
    gradients: [Vector; 2],
    outputs: Outputs,
}

/// A bit for each thread.
type Mask = u32;

struct Wavefront<'a> {
    launch: &'a Launch<'a>,
    /// How many general registers the program has.
    register_count: u32,
    threads: Vec<Thread>,
    active: Mask,
    groups_executed: u64,
}

impl Wavefront<'_> {
    fn active_threads(&self) -> impl Iterator<Item = usize> + use<> {
        let active = self.active;
        (0..self.threads.len()).filter(move |thread| active >> thread & 1 == 1)
    }
}

impl Launch<'_> {
    fn constant(&self, buffer: u8, index: u32) -> Vector {
        let buffer = self.buffers.get(usize::from(buffer));
        let vector = buffer.and_then(|buffer| buffer.get(index as usize));
        vector.copied().unwrap_or_default()
    }
}

/// What an export's or a fetch's selector takes from `vector`.
fn select(vector: Vector, selector: u8) -> Option<u32> {
    match selector {
        swizzle::ZERO => Some(0),
        swizzle::ONE => Some(1f32.to_bits()),
        channel => vector.get(usize::from(channel)).copied(),
    }
}

fn unmodelled(word: u32, what: &str) -> Error {
    Error::at_word(word, format!("the simulator does not run {what}"))
}

/// A program that has passed the validator, ready to run.
pub struct Simulator {
    program: Program,
    register_count: u32,
}

impl Simulator {
    pub fn new(bytes: &[u8]) -> Result<Self, Error> {
        let program = Program::from_bytes(bytes)?;
        program.validate()?;
        Ok(Self {
            register_count: program.registers(),
            program,
        })
    }

    pub fn run(&self, launch: &Launch) -> Result<Run, Error> {
        if !(1..=WAVEFRONT).contains(&launch.threads.len()) {
            let message = format!("a wavefront has 1 to {WAVEFRONT} threads");
            return Err(Error::new(Place::Program, message));
        }
        let thread = |inputs: &Vec<Vector>| Thread {
            registers: std::array::from_fn(|i| inputs.get(i).copied().unwrap_or([UNDEFINED; 4])),
            forwarded: [UNDEFINED; 5],
            is_forwarded: Default::default(),
            is_written: Default::default(),
            address: [0; 4],
            predicate: false,
            gradients: Default::default(),
            outputs: Outputs::default(),
        };
        let mut wavefront = Wavefront {
            launch,
            register_count: self.register_count,
            threads: launch.threads.iter().map(thread).collect(),
            active: Mask::MAX >> (WAVEFRONT - launch.threads.len()),
            groups_executed: 0,
        };
        let finished = wavefront.run(&self.program.controls)?;
        let threads = wavefront.threads.into_iter();
        Ok(Run {
            threads: threads.map(|thread| thread.outputs).collect(),
            groups_executed: wavefront.groups_executed,
            finished,
        })
    }
}

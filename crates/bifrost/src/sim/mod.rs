//! Runs a binary from its bytes, as warps of eight threads.
//!
//! It is strict where a GPU would only sometimes go wrong. A message's result is withheld until the
//! wait for its slot, and touching it sooner is an error. So is an access to memory that could
//! overtake one it depends on, or that falls outside its buffer. Registers and memory that nothing
//! has written hold garbage.

mod alu;
mod message;
mod operand;
mod scoreboard;
mod texture;
mod warp;
mod world;

use shadelane_gpu::{Results, Workload};
use shadelane_ir::launch::Watch;

use crate::Error;
use crate::binary::Binary;
use crate::interface::{Interface, PreloadedMessage, preload};
use crate::validate::validate_with;
use warp::{Code, Warp};
use world::{POSITION_REGION, World};

const WARP: usize = 8;
/// The most invocations of a work group.
const MAX_GROUP: u64 = 1024;
const GARBAGE: u32 = 0x7fde_ad01;

/// A word for each thread of a warp.
type Lanes = [u32; WARP];
/// A bit for each thread of a warp.
type LaneSet = u8;

fn lanes_of(set: LaneSet) -> impl Iterator<Item = usize> + Clone {
    (0..WARP).filter(move |lane| set >> lane & 1 != 0)
}

/// What a simulation gave, and how much it ran.
#[derive(Clone, Debug)]
pub struct Run {
    pub results: Results,
    /// Issued, by all warps together. A warp that diverged issues each side in turn.
    pub tuples: u64,
}

/// Validates a binary and runs it. The interface tells the stage: a vertex shader has `outputs`,
/// and a fragment shader `targets`.
pub fn simulate(
    bytes: &[u8],
    interface: &Interface,
    workload: &Workload,
    watch: &Watch<'_>,
) -> Result<Run, Error> {
    let binary = Binary::decode(bytes)?;
    validate_with(&binary, interface)?;
    let mut world = World::new(&binary, interface, workload, watch)?;
    let second = interface
        .varying_program
        .iter()
        .map(|p| (p.offset, &p.preloaded));
    for (offset, preloaded) in [(0, &interface.preloaded)].into_iter().chain(second) {
        let program = binary.programs.iter().find(|p| p.offset == offset);
        let missing = || Error::Run(format!("no program starts at byte {offset}"));
        let launch = Launch {
            code: Code::new(program.ok_or_else(missing)?, &world)?,
            interface,
            workload,
            preloaded,
        };
        match (&interface.outputs, &interface.targets) {
            (None, None) => launch.dispatch(&mut world)?,
            _ => launch.draw(&mut world)?,
        }
    }
    Ok(world.finish())
}

/// One program over a whole workload.
struct Launch<'a> {
    code: Code<'a>,
    interface: &'a Interface,
    workload: &'a Workload,
    preloaded: &'a [u8],
}

impl Launch<'_> {
    /// A warp for the invocations from `first` up to `end`. `value` gives one's registers.
    fn warp(
        &self,
        [first, end]: [usize; 2],
        world: &World,
        value: impl Fn(usize, u8) -> Option<u32>,
    ) -> Warp {
        let mut warp = Warp::new(first, end - first, world);
        for &register in self.preloaded.iter().filter(|&&register| register < 64) {
            let word = |lane| value(first + lane, register).unwrap_or(GARBAGE);
            warp.file[register as usize] = std::array::from_fn(word);
        }
        warp
    }

    fn draw(&self, world: &mut World) -> Result<(), Error> {
        let is_vertex = self.interface.outputs.is_some();
        let value = |invocation: usize, register: u8| {
            let [x, y] = Workload::pixel(invocation);
            Some(match (is_vertex, register) {
                (true, preload::VERTEX_ID | preload::POSITION_ADDRESS) => invocation as u32,
                (true, r) if r == preload::POSITION_ADDRESS + 1 => POSITION_REGION,
                (true, preload::INSTANCE_ID) | (false, preload::BACK_FACING) => 0,
                (false, preload::PIXEL) => x | y << 16,
                (false, preload::COVERAGE | preload::SAMPLE) => 1,
                _ => return None,
            })
        };
        let count = self.workload.invocations;
        for first in (0..count).step_by(WARP) {
            let mut warp = self.warp([first, count], world, value);
            for message in self.interface.preloaded_messages.iter().flatten() {
                preload_message(&mut warp, message, world).map_err(Error::Run)?;
            }
            warp.run(&self.code, world)?;
        }
        Ok(())
    }

    fn dispatch(&self, world: &mut World) -> Result<(), Error> {
        let (size, groups) = (self.workload.local_size, self.workload.groups);
        let threads = size.iter().fold(1u64, |n, &s| n.saturating_mul(s.into()));
        if !(1..=MAX_GROUP).contains(&threads) {
            let message = format!("a work group must have from 1 to {MAX_GROUP} invocations");
            return Err(Error::Run(message));
        }
        for z in 0..groups[2] {
            for y in 0..groups[1] {
                for x in 0..groups[0] {
                    self.work_group([x, y, z], threads as usize, world)?;
                }
            }
        }
        Ok(())
    }

    fn work_group(&self, group: [u32; 3], threads: usize, world: &mut World) -> Result<(), Error> {
        let size = self.workload.local_size;
        let value = |thread: usize, register: u8| {
            let thread = thread as u32;
            let local = [
                thread % size[0],
                thread / size[0] % size[1],
                thread / size[0] / size[1],
            ];
            let global = [0, 1, 2].map(|i| group[i].wrapping_mul(size[i]).wrapping_add(local[i]));
            let ids = [&[local[0] | local[1] << 16, local[2]][..], &group, &global].concat();
            ids.get(register.checked_sub(preload::LOCAL_ID)? as usize)
                .copied()
        };
        world.start_group();
        let firsts = (0..threads).step_by(WARP);
        let mut warps: Vec<Warp> = firsts
            .map(|f| self.warp([f, threads], world, value))
            .collect();
        loop {
            for warp in &mut warps {
                warp.run(&self.code, world)?;
            }
            if warps.iter().all(|warp| warp.at_barrier == 0) {
                return Ok(());
            }
            warps.iter_mut().for_each(|warp| warp.at_barrier = 0);
        }
    }
}

fn preload_message(
    warp: &mut Warp,
    message: &PreloadedMessage,
    world: &World,
) -> Result<(), String> {
    for lane in 0..WARP {
        let invocation = warp.first + lane;
        let words = match message.texture {
            Some(texture) => {
                texture::at_varying(world, [message.varying, texture], invocation, message.fp16)?
            }
            None => {
                let words = world.input(message.varying, invocation)?;
                let words = &words[..message.components.unwrap_or(4).min(4) as usize];
                if message.fp16 {
                    operand::pack_halves(words)
                } else {
                    words.to_vec()
                }
            }
        };
        let registers = warp.file.iter_mut().skip(message.register.into());
        for (register, word) in registers.zip(words) {
            register[lane] = word;
        }
    }
    Ok(())
}

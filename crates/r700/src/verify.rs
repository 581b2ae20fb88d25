//! Runs two programs on the same random values, and compares every bit that they export.

use std::fmt;

use shadelane_gpu::Random;

use crate::isa::{BUFFER_VECTORS, CONSTANT_BUFFERS, LINE_VECTORS, Program, WAVEFRONT, swizzle};
use crate::sim::{Launch, Outputs, Request, Simulator, Textures, UNDEFINED, Vector};
use crate::{Error, Place};

/// The most wavefronts that are tried.
const TRIES: u64 = 1500;
/// A loop's bound is random too, so a wavefront that runs long is dropped. Until one finishes,
/// the limit doubles each time that some have been dropped: many at first, and later few.
const FIRST_STEP_LIMIT: u64 = 500;
const LAST_STEP_LIMIT: u64 = 64_000;
const FIRST_PATIENCE: u32 = 48;
const LAST_PATIENCE: u32 = 4;

/// Two programs agreed on everything that was tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Agreement {
    pub threads: u32,
    /// The threads for which the first program is undefined: see [`Outputs::strayed`].
    pub undefined: u32,
    /// The wavefronts that the first program did not finish.
    pub unfinished: u32,
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the same results on {} random threads", self.threads)?;
        if self.undefined > 0 {
            write!(
                f,
                "; left out {} where the input reads what is undefined",
                self.undefined
            )?;
        }
        if self.unfinished > 0 {
            write!(
                f,
                "; left out {} wavefronts where the input runs long",
                self.unfinished
            )?;
        }
        Ok(())
    }
}

/// How the words of one wavefront are drawn. The bytes do not say which are integers, so each
/// mix has its own share of them.
#[derive(Clone, Copy)]
struct Mix {
    /// Out of 16.
    integers: usize,
    oddities: usize,
    is_positive: bool,
}

impl Mix {
    fn new(random: &mut Random) -> Self {
        Self {
            integers: random.pick(&[0, 1, 2, 4, 8]),
            oddities: random.pick(&[0, 0, 0, 1, 4]),
            is_positive: random.one_in(2),
        }
    }

    fn word(self, random: &mut Random) -> u32 {
        const ODDITIES: [f32; 9] = [
            0.0,
            1.0,
            0.5,
            f32::NAN,
            f32::INFINITY,
            f32::MAX,
            f32::MIN_POSITIVE,
            1e-41,
            1e20,
        ];
        let sign = u32::from(!self.is_positive && random.one_in(2)) << 31;
        match random.below(16) {
            share if share < self.integers => random.below(8) as u32,
            share if share < self.integers + self.oddities && random.one_in(8) => random.word(),
            share if share < self.integers + self.oddities => {
                random.pick(&ODDITIES).to_bits() | sign
            }
            _ => {
                let scale = if self.is_positive { 1.0 } else { 4.0 };
                (random.word() as f32 / u32::MAX as f32 * scale).to_bits() | sign
            }
        }
    }

    fn vectors(self, random: &mut Random, count: usize) -> Vec<Vector> {
        let vector = |_| [(); 4].map(|()| self.word(random));
        (0..count).map(vector).collect()
    }
}

fn without_payload(bits: u32) -> u32 {
    if f32::from_bits(bits).is_nan() {
        f32::NAN.to_bits()
    } else {
        bits
    }
}

/// Textures whose texels are a hash of everything that the fetch says.
struct Noise {
    seed: u64,
    mix: Mix,
}

impl Textures for Noise {
    fn read(&self, request: &Request) -> Option<Vector> {
        let (fetch, mut random) = (request.fetch, Random(self.seed));
        let [x, y, z] = fetch.offsets;
        let fields = [
            [
                fetch.op as u8,
                fetch.resource,
                fetch.sampler,
                fetch.level_bias,
            ],
            [x, y, z, fetch.format.data],
            fetch.normalized.map(u8::from),
        ];
        let operands = request
            .coordinates
            .iter()
            .chain(request.gradients.as_flattened());
        let operands = operands.map(|&bits| without_payload(bits));
        for word in fields.map(u32::from_le_bytes).into_iter().chain(operands) {
            random = Random(u64::from(random.word()) << 32 | u64::from(word));
        }
        Some([(); 4].map(|()| self.mix.word(&mut random)))
    }
}

/// How many vectors of each constant buffer to fill.
fn buffer_lengths(program: &Program) -> [usize; CONSTANT_BUFFERS] {
    let mut lengths = [0; CONSTANT_BUFFERS];
    for control in &program.controls {
        let locked = control.locks.iter().filter(|lock| lock.mode != 0);
        let locked = locked.map(|lock| (lock.buffer, (u32::from(lock.line) + 2) * LINE_VECTORS));
        let fetched = control
            .fetches
            .iter()
            .filter(|fetch| fetch.reads_constants());
        for (buffer, length) in locked.chain(fetched.map(|f| (f.resource, BUFFER_VECTORS / 8))) {
            let known = &mut lengths[usize::from(buffer)];
            *known = (*known).max(length as usize);
        }
    }
    lengths
}

/// A computed NaN has no fixed bits, and what was never written need not be exported.
fn is_same(a: Option<u32>, b: Option<u32>) -> bool {
    let is_computed_nan =
        |bits: Option<u32>| bits.is_some_and(|b| b << 1 == f32::NAN.to_bits() << 1);
    let is_nan = |bits: Option<u32>| bits.is_some_and(|bits| f32::from_bits(bits).is_nan());
    a == b
        || a == Some(UNDEFINED)
        || (is_computed_nan(a) && is_nan(b))
        || (is_nan(a) && is_computed_nan(b))
}

fn difference(before: &Outputs, after: &Outputs) -> Option<String> {
    if before.killed || after.killed {
        return (before.killed != after.killed).then(|| "only one of them kills the pixel".into());
    }
    let text = |bits: Option<u32>| match bits {
        Some(bits) => format!("{bits:#010x} ({:?})", f32::from_bits(bits)),
        None => "nothing".to_owned(),
    };
    for key @ (kind, target) in before.exports.keys().chain(after.exports.keys()) {
        let [old, new] = [before, after].map(|o| o.exports.get(key).copied().unwrap_or_default());
        if let Some(channel) = (0..4).find(|&channel| !is_same(old[channel], new[channel])) {
            return Some(format!(
                "{} {target}.{} is {} in the input and {} in the output",
                kind.name(),
                swizzle::letter(channel as u8),
                text(old[channel]),
                text(new[channel]),
            ));
        }
    }
    None
}

/// Compares what two programs export, from their bytes. The first `inputs` registers, the constants
/// and the texels are random, with NaN, infinities, signed zeros and denormals among them.
///
/// It stops once it has compared `threads` threads. The error is the first difference, or why the
/// programs could not be compared.
pub fn verify(
    input: &Program,
    output: &Program,
    inputs: u32,
    threads: u32,
) -> Result<Agreement, Error> {
    let (before, after) = (
        Simulator::new(&input.to_bytes())?,
        Simulator::new(&output.to_bytes())?,
    );
    let (lengths, stats) = (buffer_lengths(input), input.stats());
    let registers = inputs.min(stats.registers) as usize;
    let (mut agreement, mut loop_steps) = (Agreement::default(), FIRST_STEP_LIMIT);
    let (mut patience, mut next_doubling) = (FIRST_PATIENCE, FIRST_PATIENCE);
    for seed in 0..TRIES {
        let step_limit = loop_steps + 4 * u64::from(stats.groups + stats.control);
        let random = &mut Random(seed);
        let mix = Mix::new(random);
        let mut launch = Launch {
            threads: (0..WAVEFRONT)
                .map(|_| mix.vectors(random, registers))
                .collect(),
            buffers: lengths.map(|length| mix.vectors(random, length)),
            textures: &Noise { seed, mix },
            step_limit,
        };
        let expected = before.run(&launch)?;
        if !expected.finished {
            agreement.unfinished += 1;
            if agreement.threads == 0 && agreement.unfinished == next_doubling {
                patience = (patience / 2).max(LAST_PATIENCE);
                (loop_steps, next_doubling) = (2 * loop_steps, next_doubling + patience);
            }
            if loop_steps > LAST_STEP_LIMIT {
                break;
            }
            continue;
        }
        // A thread that strays may spoil its quad's gradients, or run on for ever.
        let quads = expected.threads.chunks(4).zip(launch.threads.chunks(4));
        let defined = quads.filter(|(quad, _)| quad.iter().all(|thread| !thread.strayed));
        let (expected, kept): (Vec<&[Outputs]>, Vec<_>) = defined.unzip();
        (launch.threads, launch.step_limit) = (kept.concat(), 16 * step_limit);
        agreement.undefined += (WAVEFRONT - launch.threads.len()) as u32;
        if launch.threads.is_empty() {
            continue;
        }
        let found = after.run(&launch)?;
        let mut pairs = expected
            .into_iter()
            .flatten()
            .zip(&found.threads)
            .enumerate();
        let fault = match found.finished {
            true => pairs.find_map(|(thread, (old, new))| Some((thread, difference(old, new)?))),
            false => Some((0, "the output does not finish".to_owned())),
        };
        if let Some((thread, fault)) = fault {
            let message = format!("the programs differ in trial {seed}, thread {thread}: {fault}");
            return Err(Error::new(Place::Program, message));
        }
        agreement.threads += found.threads.len() as u32;
        if agreement.threads >= threads {
            break;
        }
    }
    if agreement.threads == 0 {
        let message = "nothing was compared: on all the random values tried, the input runs long \
                       or reads what is undefined";
        return Err(Error::new(Place::Program, message));
    }
    Ok(agreement)
}

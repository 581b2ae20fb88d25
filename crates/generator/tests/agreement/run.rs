//! Compiles a generated shader, and runs it on inputs that a seed decides.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use fastrand::Rng;
use shadelane_front::{Language, Source};
use shadelane_generator::{LEAD, MAX_WIDTH};
use shadelane_ir::{Module, Stage};
use shadelane_runtime::{
    Backend, Batch, Buffer, Error, Filter, Format, Instance, Layout, Program, RunOptions, Sampler,
    Target, Texture, Wrap,
};

const EDGE_WORDS: [u32; 10] = [
    0,
    1,
    0x007F_FFFF,
    0x7F7F_FFFF,
    0x7F80_0000,
    0x7FA0_0000,
    0x7FFF_FFFF,
    0x8000_0000,
    0xFF80_0000,
    0xFFFF_FFFF,
];

/// The settled module, or the front end's complaints.
pub fn compile(text: &str) -> Result<Module, String> {
    let options = shadelane_front::Options {
        language: Language::Glsl,
        ..Default::default()
    };
    let outcome = shadelane_front::compile(&[Source::new("random", text)], &options);
    let complaints = || format!("{:?}", outcome.diagnostics);
    let mut module = outcome.value.ok_or_else(complaints)?;
    shadelane_opt::settle(&mut module);
    Ok(module)
}

struct Inputs(Rng);

impl Inputs {
    fn list(&mut self, len: u32, usual: impl Fn(&mut Rng) -> u32) -> Vec<u32> {
        let word = |_| match self.0.u32(..16) {
            0 => EDGE_WORDS[self.0.u32(..EDGE_WORDS.len() as u32) as usize],
            _ => usual(&mut self.0),
        };
        (0..len).map(word).collect()
    }

    fn floats(&mut self, len: u32) -> Vec<u32> {
        self.list(len, |random| (random.i32(..) as f32 / 4e8).to_bits())
    }

    fn integers(&mut self, len: u32) -> Vec<u32> {
        self.list(len, |random| {
            (random.i32(..) >> random.u32(8..48).min(28)) as u32
        })
    }

    fn bind(&mut self, instance: &mut Instance) -> Result<(), Error> {
        instance.set_uniform_bits("scales", &self.floats(4))?;
        instance.set_uniform_bits("table", &self.floats(6))?;
        instance.set_uniform_bits("counts", &self.integers(4))?;
        instance.set_uniform_bits("keys", &self.integers(2))?;
        if !instance.interface().blocks.is_empty() {
            let lens = [(); 3].map(|()| self.0.u32(..400));
            instance.set_buffer(0, Buffer::owned(self.integers(lens[0])))?;
            instance.set_buffer(1, Buffer::owned(self.floats(lens[1])))?;
            instance.set_buffer(2, Buffer::owned(self.floats(lens[2] * 3)))?;
        }
        if !instance.interface().textures.is_empty() {
            instance.set_texture("picture", self.texture()?)?;
        }
        Ok(())
    }

    fn texture(&mut self) -> Result<Texture<'static>, Error> {
        let formats = [
            Format::Rgba8,
            Format::Rgba8,
            Format::Rgba16Float,
            Format::Rgba32,
        ];
        // `choice` would draw differently where `usize` has 32 bits.
        let format = formats[self.0.u64(..formats.len() as u64) as usize];
        let layout = Layout::new(format, self.0.u32(1..40), self.0.u32(1..6));
        let texels = Buffer::owned(self.floats(layout.words()? as u32));
        let filter = if self.0.bool() {
            Filter::Linear
        } else {
            Filter::Nearest
        };
        let wrap = if self.0.bool() {
            Wrap::Repeat
        } else {
            Wrap::Clamp
        };
        Ok(Texture::from_buffer(texels, layout)?.with_sampler(Sampler::new(filter, wrap)))
    }
}

/// Every word that a run writes. A module's inputs depend only on the seed and its declarations.
/// `shape` counts through a JIT's shapes, from the likeliest.
pub fn run(
    module: &Module,
    groups: [u32; 3],
    seed: u64,
    backend: Backend,
    shape: usize,
) -> Result<Vec<u32>, Error> {
    let mut inputs = Inputs(Rng::with_seed(seed));
    let lens = [inputs.0.u32(200..2000), inputs.0.u32(20..200)];
    let [owned, mut tallies] = lens.map(|len| inputs.integers(len));
    let lead = (0..LEAD).filter(|_| module.interface.blocks.iter().any(|b| b.binding == Some(5)));
    let wider: Vec<_> = lead.chain(owned).map(AtomicU32::new).collect();
    let owned = &wider[wider.len() - lens[0] as usize..];
    let program = Program::new(module.clone()).starting_in_shape(shape);
    let mut instance = Instance::new(Arc::new(program));
    inputs.bind(&mut instance)?;
    if !module.interface.blocks.is_empty() {
        instance.set_buffer(3, Buffer::shared(owned))?;
        instance.set_buffer(4, Buffer::writable(&mut tallies)?)?;
    }
    // Bound only where it is used, it leaves the other shaders' aliases whole.
    if instance.unbound().contains(&"Wider") {
        instance.set_buffer(5, Buffer::shared(&wider))?;
    }
    let options = RunOptions {
        backend,
        threads: 1,
        ..RunOptions::default()
    };
    let outputs = match module.stage {
        Stage::Compute { .. } => instance.dispatch(groups, &options).map(|()| Vec::new())?,
        Stage::Vertex => {
            let count = inputs.0.u32(1..70);
            let (place, code) = (inputs.floats(4 * count), inputs.integers(4 * count));
            let batch = Batch::new(count).with_input("place", &place);
            let outputs = instance.run_batch(&batch.with_input("code", &code), &options)?;
            outputs.get::<u32>("result")?.to_vec()
        }
        _ => {
            let (width, height) = (inputs.0.u32(3..=MAX_WIDTH), inputs.0.u32(2..7));
            let layout = Layout::new(Format::Rgba32, width, height);
            let mut pixels = vec![u32::MAX; layout.words()?];
            instance.render(&Target::new(&mut pixels, layout)?, &options)?;
            pixels
        }
    };
    drop(instance);
    let owned = wider.into_iter().map(AtomicU32::into_inner).collect();
    Ok([outputs, owned, tallies].concat())
}

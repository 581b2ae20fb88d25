//! Runs whatever a fuzzer got to compile.

use std::time::{Duration, Instant};

use shadelane::{
    Backend, Batch, Buffer, Diagnostics, Error, Format, Instance, Layout, RunOptions, Shader,
    Stage, Target, Texture,
};
use shadelane_ir::launch::Watch;

const TIME_LIMIT: Duration = Duration::from_millis(20);
const TEXELS: [u32; 4] = [0xff00_00ff, 0x8000_ff00, 0x00ff_0000, 0xffff_ffff];

/// Options that end an endless loop soon.
pub fn briefly(backend: Backend) -> RunOptions<'static> {
    RunOptions {
        backend,
        threads: 1,
        time_limit: TIME_LIMIT,
        cancelled: None,
    }
}

/// The same, for the interpreter and the simulators.
pub fn watch() -> Watch<'static> {
    Watch {
        deadline: Some(Instant::now() + TIME_LIMIT),
        cancelled: None,
    }
}

/// Shows the errors, or runs the shader on one fast back end, which `pick` chooses. A picture must
/// be the one that the reference gives.
pub fn exercise(compiled: Result<Shader, Diagnostics>, pick: usize) {
    let shader = match compiled {
        Ok(shader) => shader,
        Err(errors) => return assert!(!errors.render(false).is_empty()),
    };
    shader.warnings().render(false);
    let is_fast = |backend: &Backend| {
        backend.is_available() && !matches!(backend, Backend::Auto | Backend::Reference)
    };
    let fast: Vec<_> = Backend::all().filter(is_fast).collect();
    let Ok(got) = run(&shader, fast[pick % fast.len()]) else {
        return;
    };
    let interface = shader.interface();
    let may_race = !interface.blocks.is_empty() || interface.textures.iter().any(|t| t.is_image);
    if let (Ok(wanted), false) = (run(&shader, Backend::Reference), may_race) {
        assert_eq!(got, wanted, "the back ends differ");
    }
}

/// The pixels of a small picture, if the shader draws one.
fn run(shader: &Shader, backend: Backend) -> Result<[u32; 15], Error> {
    let mut buffers = vec![[1u32; 37]; shader.interface().blocks.len()];
    let mut instance = shader.instance();
    bind(shader, &mut instance, &mut buffers)?;
    let (mut pixels, options) = ([0; 15], briefly(backend));
    match shader.stage() {
        Stage::Compute { .. } => instance.dispatch([2, 1, 1], &options)?,
        Stage::Vertex => drop(instance.run_batch(&Batch::new(3), &options)?),
        _ => {
            let target = Target::new(&mut pixels, Layout::new(Format::Rgba8, 5, 3))?;
            instance.render(&target, &options)?;
        }
    }
    Ok(pixels)
}

/// An input that does not fit its declaration is left unbound.
fn bind<'a>(
    shader: &Shader,
    instance: &mut Instance<'a>,
    buffers: &'a mut [[u32; 37]],
) -> Result<(), Error> {
    let interface = shader.interface();
    let texture = Texture::new(&TEXELS, Layout::new(Format::Rgba8, 2, 2))?;
    for uniform in &interface.uniforms {
        let values = Vec::from_iter(1..=uniform.field.scalar_count());
        _ = instance.set_uniform(&uniform.field.name, &values);
    }
    for sampler in interface.textures.iter() {
        _ = instance.set_texture(&sampler.name, texture.clone());
    }
    for child in interface.children.iter() {
        _ = instance.set_child(&child.name, texture.clone());
    }
    for (block, words) in interface.blocks.iter().zip(buffers) {
        _ = instance.set_buffer(block.name.as_str(), Buffer::writable(words)?);
    }
    Ok(())
}

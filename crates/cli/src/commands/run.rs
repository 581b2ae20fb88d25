use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashSet;
use shadelane::gpu;
use shadelane::media::{FileType, Identity};

use crate::console::Usage;
use crate::engine::EngineArguments;
use crate::faults::{FaultArguments, Subject};
use crate::inputs::InputArguments;
use crate::numbers::{self, Named};
use crate::output;
use crate::source::SourceArguments;

/// Run a compute shader on buffers and images
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane run double.comp --groups 64 -b 0=numbers.npy --save 0=numbers.npy
  shadelane run edges.comp --groups 40,30 --image 0=in.png --image 1=zeros:640x480 \\
      --save-image 1=edges.png")]
pub struct Arguments {
    file: PathBuf,

    /// How many work groups to run
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::groups)]
    groups: [u32; 3],

    /// Write a buffer afterwards: as an array if OUT ends in .npy, else as raw bytes
    #[arg(long, value_name = "BINDING=OUT")]
    save: Vec<Named<PathBuf>>,

    /// Write an image afterwards: .png, .jpg, .exr or .npy
    #[arg(long, value_name = "BINDING=OUT")]
    save_image: Vec<Named<PathBuf>>,

    #[command(flatten)]
    faults: FaultArguments,

    #[command(flatten)]
    inputs: InputArguments,

    #[command(flatten)]
    source: SourceArguments,

    #[command(flatten)]
    engine: EngineArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let is_simulated = arguments.engine.simulates_bifrost() && !arguments.faults.find_nan;
    let options = (!is_simulated)
        .then(|| arguments.engine.start())
        .transpose()?;
    let (shader, mut inputs) = arguments.inputs.load(&arguments.file, &arguments.source)?;

    // A mistake in what to save should not wait for the run to end.
    let declarations = shader.instance();
    let (mut buffers, mut images) = (Vec::new(), Vec::new());
    for Named { name, value: path } in &arguments.save {
        buffers.push((inputs.storage.find_buffer(&declarations, name)?, path));
    }
    for Named { name, value: path } in &arguments.save_image {
        FileType::of(path)?;
        images.push((inputs.storage.find_image(&declarations, name)?, path));
    }
    let mut saved = FxHashSet::default();
    for (_, path) in buffers.iter().chain(&images) {
        let is_stream = path.exists() && !path.is_file();
        ensure!(
            is_stream || saved.insert(Identity::of(path)),
            Usage(format!("two outputs would both be {}", path.display()))
        );
    }

    let instance = inputs.bind_and_warn(&shader, inputs.default_size())?;
    match options {
        None => {
            let file = arguments.source.read(&arguments.file)?;
            let compiled = file.with_options(false, |units, options| {
                gpu::compile(
                    units,
                    options,
                    gpu::Target::Bifrost,
                    &gpu::Options::default(),
                )
            })?;
            let limit = arguments.engine.time_limit();
            gpu::simulate_dispatch(&compiled, &instance, arguments.groups, limit)
                .with_context(|| arguments.file.display().to_string())?;
        }
        Some(options) if arguments.faults.find_nan => {
            let debugger = arguments.source.read(&arguments.file)?.debugger()?;
            let report = debugger.dispatch_finding_faults(&instance, arguments.groups, &options)?;
            arguments.faults.print(&report, Subject::Invocation)?;
        }
        Some(options) => instance.dispatch(arguments.groups, &options)?,
    }

    let storage = &inputs.storage;
    let all = buffers.iter().map(|own| (own, false));
    let all = all.chain(images.iter().map(|own| (own, true)));
    output::write_all(all.map(|(&(index, path), is_image)| {
        move || match is_image {
            true => storage.stage_image(index, path),
            false => storage.stage_buffer(index, path),
        }
    }))
}

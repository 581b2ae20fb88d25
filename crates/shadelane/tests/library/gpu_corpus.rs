//! The GPU corpus's shaders must give their expected values on the CPU too.

use shadelane::interface::{BlockKind, Varying};
use shadelane::{
    Backend, Batch, Buffer, CompileOptions, Filter, Format, Instance, Kind, Language, Layout,
    RowOrder, Sampler, Shader, Source, Stage, Texture, Wrap,
};
use shadelane_gpu::testing::corpus::{Case, Corpus};
use shadelane_gpu::{self as gpu, Port, Results, Workload};

use crate::on;

fn compile(corpus: &Corpus, case: &Case) -> Shader {
    let options = CompileOptions {
        language: Language::Glsl,
        stage: Some(match case.stage.as_str() {
            "vertex" => Kind::Vertex,
            "fragment" => Kind::Fragment,
            _ => Kind::Compute,
        }),
        ..CompileOptions::default()
    };
    let text = corpus.text(&case.source);
    Shader::compile(&[Source::new(&case.source, &text)], &options).unwrap()
}

fn texture(stored: &gpu::Texture) -> Texture<'_> {
    let filter = match stored.filter {
        gpu::Filter::Nearest => Filter::Nearest,
        gpu::Filter::Linear => Filter::Linear,
    };
    let wrap = match stored.wrap {
        gpu::Wrap::Repeat => Wrap::Repeat,
        gpu::Wrap::Clamp => Wrap::Clamp,
    };
    let layout = Layout::new(Format::Rgba32, stored.width, stored.height);
    let layout = layout
        .with_layers(stored.layers())
        .with_rows(RowOrder::Coordinate);
    let texture = Texture::new(&stored.texels, layout).unwrap();
    texture.with_sampler(Sampler::new(filter, wrap))
}

fn run(shader: &Shader, workload: &Workload, backend: Backend) -> Results {
    let mut instance = shader.instance();
    for (name, value) in workload.uniforms.iter().filter(|u| !u.0.starts_with("gl_")) {
        instance.set_uniform_bits(name, &value.words).unwrap();
    }
    for (name, stored) in &workload.textures {
        instance.set_texture(name, texture(stored)).unwrap();
    }
    let block = |kind, binding| {
        let mut blocks = shader.interface().blocks.iter();
        let block = blocks.find(|block| block.kind == kind && block.binding == Some(binding));
        block.unwrap().name.as_str()
    };
    for (&binding, words) in &workload.blocks {
        let name = block(BlockKind::Uniform, binding);
        instance.set_buffer(name, Buffer::new(words)).unwrap();
    }
    let Stage::Compute { .. } = shader.stage() else {
        return run_batch(&instance, workload, backend);
    };
    let mut buffers = workload.buffers.clone();
    for (&binding, words) in &mut buffers {
        let (name, words) = (block(BlockKind::Storage, binding), Buffer::writable(words));
        instance.set_buffer(name, words.unwrap()).unwrap();
    }
    instance.dispatch(workload.groups, &on(backend)).unwrap();
    Results {
        buffers,
        ..Results::default()
    }
}

/// The location of each of a variable's columns.
fn locations(variable: &Varying) -> std::ops::Range<u32> {
    let first = variable.location.unwrap_or(0);
    first..first + variable.field.scalar_count() / variable.field.rows
}

fn run_batch(instance: &Instance, workload: &Workload, backend: Backend) -> Results {
    let (interface, invocations) = (instance.interface(), 0..workload.invocations);
    let array = |input: &Varying| {
        let mut words = Vec::new();
        for invocation in invocations.clone() {
            for location in locations(input) {
                words.extend(&workload.input(location, invocation)[..input.field.rows as usize]);
            }
        }
        words
    };
    let arrays: Vec<Vec<u32>> = interface.inputs.iter().map(array).collect();
    let coordinates: Vec<_> = invocations.clone().map(Workload::frag_coord).collect();
    let mut batch = Batch::new(workload.invocations as u32);
    for (input, words) in interface.inputs.iter().zip(&arrays) {
        batch = batch.with_input(&input.field.name, words);
    }
    if instance.stage() == Stage::Fragment {
        batch = batch.with_input("gl_FragCoord", &coordinates);
    }
    let outputs = instance.run_batch(&batch, &on(backend)).unwrap();

    let mut results = Results::default();
    for name in outputs.names() {
        let ports: Vec<_> = match interface.outputs.iter().find(|o| o.field.name == name) {
            Some(output) => locations(output).map(Port::Location).collect(),
            None => vec![name.parse().unwrap()],
        };
        let words: &[u32] = outputs.get(name).unwrap();
        let rows = words.len() / workload.invocations / ports.len();
        for (index, column) in words.chunks(rows).enumerate() {
            let (invocation, port) = (index / ports.len(), ports[index % ports.len()]);
            if !outputs.is_discarded(invocation) {
                let column = std::array::from_fn(|row| column.get(row).copied().unwrap_or(0));
                results.set(workload, port, invocation, column);
            }
        }
    }
    results
}

#[test]
fn every_case_gives_its_expected_values() {
    let Some(corpus) = Corpus::find() else { return };
    let mut failures = Vec::new();
    for case in &corpus.cases {
        let shader = compile(&corpus, case);
        for set in corpus.sets(case) {
            for backend in [Backend::Auto, Backend::Reference] {
                if let Err(why) = set.check(&run(&shader, &set.workload, backend)) {
                    failures.push(format!("{} on {backend}: {why}", case.name));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_peak_kernels_give_a_real_malis_checksums() {
    let Some(corpus) = Corpus::find() else { return };
    for case in &corpus.cases {
        let (Some(hardware), Some(workload)) = (&case.hardware, case.hardware_workload()) else {
            continue;
        };
        let results = run(&compile(&corpus, case), &workload, Backend::Auto);
        let checksum = crc32fast::hash(bytemuck::cast_slice(&results.buffers[&0]));
        assert_eq!(checksum, hardware.crc32(), "{}", case.name);
    }
}

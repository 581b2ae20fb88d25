//! Makes up a workload for any module, and asks the reference interpreter what it gives.

use std::sync::atomic::AtomicU32;

use shadelane_ir::interface::{BlockKind, BufferBlock, ScalarKind};
use shadelane_ir::launch::{Job, Kernel, Watch, Words};
use shadelane_ir::reference::{self, Reference};
use shadelane_ir::{Input, Module, Output, Stage, TRUE};

use super::{Expected, TestSet};
use crate::{Port, Random, Slot, UniformValue, Workload, slots};

/// The words of a block's last array, if its length is left open.
const OPEN_ARRAY_WORDS: u32 = 1024;

impl Random {
    /// A small number, so that loops that it bounds are short. Floats have all their bits.
    fn scalar(&mut self, kind: ScalarKind) -> u32 {
        let bits = self.word();
        match kind {
            ScalarKind::Float => (bits as i32 as f32 / (1 << 29) as f32).to_bits(),
            ScalarKind::Int => (bits as i32 >> 27) as u32,
            ScalarKind::Uint => bits >> 27,
            ScalarKind::Bool => (bits >> 31) * TRUE,
        }
    }

    fn scalars(&mut self, kind: ScalarKind, count: usize) -> Vec<u32> {
        (0..count).map(|_| self.scalar(kind)).collect()
    }
}

/// What a block's words are taken for: those of its last field.
fn block_kind(block: &BufferBlock) -> ScalarKind {
    block.fields.last().map_or(ScalarKind::Uint, |f| f.kind)
}

/// Random uniforms, blocks and inputs for 16 invocations, or two work groups. It has no textures.
pub fn random_workload(module: &Module, seed: u64) -> Workload {
    let mut random = Random(seed);
    let mut workload = Workload {
        invocations: 16,
        groups: [2, 1, 1],
        local_size: module.local_size(),
        ..Workload::default()
    };
    for field in module.interface.uniforms.iter().map(|u| &u.field) {
        let value = UniformValue {
            words: random.scalars(field.kind, field.scalar_count() as usize),
            rows: field.rows as usize,
        };
        workload.uniforms.insert(field.name.clone(), value);
    }
    for block in &module.interface.blocks {
        let is_open = block.fields.iter().any(|field| field.array == Some(0));
        let len = block.len + u32::from(is_open) * OPEN_ARRAY_WORDS;
        let mut words = random.scalars(block_kind(block), len as usize);
        for field in &block.fields {
            for word in field.words() {
                words[word as usize] = random.scalar(field.kind);
            }
        }
        let family = match block.kind {
            BlockKind::Uniform => &mut workload.blocks,
            _ => &mut workload.buffers,
        };
        family.insert(block.binding.unwrap_or(0), words);
    }
    for slot in slots(&module.interface.inputs) {
        let values = (0..workload.invocations).map(|_| random.scalars(slot.kind, slot.words.len()));
        workload.inputs.insert(slot.location, values.collect());
    }
    workload
}

/// What a settled module gives in the reference interpreter, to the bit but for the sign of zero.
///
/// The module must use no textures, children or `gl_NumWorkGroups`. An SkSL colour filter or
/// blender reads its source from location 0 and its destination from location 1.
pub fn expect(module: &Module, workload: Workload) -> TestSet {
    let interface = &module.interface;
    let mut memories: Vec<Vec<u32>> = vec![Vec::new(); module.memories.len()];
    if let Some(memory) = interface.uniform_memory {
        let words = &mut memories[memory.index()];
        words.resize(module.memories[memory].len as usize, 0);
        for field in interface.uniforms.iter().map(|uniform| &uniform.field) {
            for (at, &word) in field.words().zip(&workload.uniforms[&field.name].words) {
                words[at as usize] = word;
            }
        }
    }
    for block in &interface.blocks {
        let family = match block.kind {
            BlockKind::Uniform => &workload.blocks,
            _ => &workload.buffers,
        };
        memories[block.memory.index()] = family[&block.binding.unwrap_or(0)].clone();
    }
    let atomic = |words: &Vec<u32>| words.iter().map(|&word| AtomicU32::new(word)).collect();
    let memories: Vec<Vec<AtomicU32>> = memories.iter().map(atomic).collect();
    let bindings: Vec<Words> = memories.iter().map(|m| Words::Writable(m)).collect();

    let mut set = TestSet::default();
    if let Stage::Compute { local_size } = module.stage {
        let [x, y, z] = [0, 1, 2].map(|axis| 0..local_size[axis] * workload.groups[axis]);
        let kernel = Reference::new(module.clone());
        let run = kernel.run(&Job { x, y, z }, &bindings, &Watch::default());
        run.expect("nothing stops the run");
    } else {
        draw(module, &workload, &bindings, &mut set);
    }
    for block in &interface.blocks {
        let words = bindings[block.memory.index()];
        let expected = Expected {
            is_float: block.fields.iter().all(|f| f.kind == ScalarKind::Float),
            words: (0..words.len() as u32).map(|at| words.load(at)).collect(),
        };
        if block.kind != BlockKind::Uniform {
            set.buffers.insert(block.binding.unwrap_or(0), expected);
        }
    }
    TestSet { workload, ..set }
}

/// The slot and component that hold a word.
fn holder(slots: &[Slot], word: u32) -> Option<(&Slot, usize)> {
    let component = |slot: &Slot| slot.words.iter().position(|&held| held == word);
    slots.iter().find_map(|slot| Some((slot, component(slot)?)))
}

fn draw(module: &Module, workload: &Workload, bindings: &[Words], set: &mut TestSet) {
    let inputs = slots(&module.interface.inputs);
    let input = |invocation: usize, input: Input| match input {
        Input::Varying(word) => holder(&inputs, word).map_or(0, |(slot, component)| {
            workload.input(slot.location, invocation)[component]
        }),
        Input::FragCoord(axis) => Workload::frag_coord(invocation)[axis as usize].to_bits(),
        Input::Source(channel) => workload.input(0, invocation)[channel as usize],
        Input::Destination(channel) => workload.input(1, invocation)[channel as usize],
        Input::VertexId => invocation as u32,
        Input::FrontFacing => 1,
        _ => 0,
    };
    let arguments: Vec<Vec<u32>> = (0..workload.invocations)
        .map(|invocation| {
            module
                .inputs
                .iter()
                .map(|&i| input(invocation, i))
                .collect()
        })
        .collect();
    let results = reference::invoke(module, &arguments, bindings, &Watch::default());
    let results = results.expect("nothing stops the run");

    let outputs = slots(&module.interface.outputs);
    let is_float = |word| holder(&outputs, word).is_none_or(|(s, _)| s.kind == ScalarKind::Float);
    for (index, &output) in module.outputs.iter().enumerate() {
        let (port, component, is_float) = match output {
            Output::Position(axis) => (Port::Position, axis as usize, true),
            Output::PointSize => (Port::PointSize, 0, true),
            Output::Depth => (Port::Depth, 0, true),
            Output::SampleMask => continue,
            Output::Color(word) => (Port::Location(word / 4), word as usize % 4, is_float(word)),
            Output::Varying(word) => {
                let (slot, component) = holder(&outputs, word).expect("a declared output");
                (Port::Location(slot.location), component, is_float(word))
            }
        };
        let expected = set.outputs.entry(port).or_insert_with(|| Expected {
            is_float,
            words: results.iter().map(|r| r.as_ref().map(|_| vec![])).collect(),
        });
        for (words, result) in expected.words.iter_mut().zip(&results) {
            if let (Some(words), Some(result)) = (words, result) {
                words.resize(words.len().max(component + 1), 0);
                words[component] = result[index];
            }
        }
    }
}

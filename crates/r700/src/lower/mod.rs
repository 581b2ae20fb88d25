//! Takes a module from the front end to a [`Unit`], or says what in it the chip cannot do.

mod address;
mod arithmetic;
mod divide;
mod memory;
mod ports;
mod texture;
mod uniforms;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use shadelane_gpu::{Defaults, check_locations, effect_as_fragment, relax};
use shadelane_ir::interface::Texture;
use shadelane_ir::{Callee, Input, Inst, Module, Node, Op, Span, Stage, Table, TextureId, Value};
use shadelane_opt::{Emitter, Lowering, Options, optimize, remove_dead_code, rewrite};

use crate::unit::{Dumps, Fetches, Unit, with_passes};
use crate::{Error, Interface, Place};
use arithmetic::Chip;
use texture::Sampling;

const SAMPLERS: u32 = 16;
/// About as many as the longest program can hold.
const MAX_OPERATIONS: usize = 100_000;

fn lacks(span: Span, what: &str) -> Error {
    Error::at_source(span, format!("R700 has no {what}"))
}

/// Optimises a settled module with `options`, and lowers it.
pub(crate) fn lower(
    mut module: Module,
    options: &Options,
    mut dumps: Option<Dumps>,
) -> Result<(Unit, Interface), Error> {
    if let Some((span, feature)) = module.cpu_only_feature() {
        return Err(lacks(span, feature));
    }
    effect_as_fragment(&mut module).map_err(|(span, message)| Error::at_source(span, message))?;
    if let Stage::Compute { .. } = module.stage {
        return Err(lacks(Span::default(), "compute shaders"));
    }
    if module.inputs.contains(&Input::IsHelper) {
        return Err(lacks(Span::default(), "gl_HelperInvocation"));
    }
    check_locations(&module.interface).map_err(|message| Error::new(Place::Program, message))?;
    let mut interface = Interface {
        defaults: Defaults::of(&module.interface),
        ..Interface::default()
    };
    with_passes(&mut dumps, |passes| {
        passes.record("the front end", &module);
        interface.uniforms = passes.run("inputs and uniforms", &mut module, |module| {
            ports::adapt_inputs(module);
            uniforms::pad_uniforms(module)
        })?;
        optimize(&mut module, options, passes)?;
        if module.entry().body.size() > MAX_OPERATIONS {
            let message = format!(
                "once its calls are inlined it has more than {MAX_OPERATIONS} operations, which is \
                 the limit for R700"
            );
            return Err(Error::new(Place::Program, message));
        }
        relax(&mut module, options, passes);
        passes.run("memories", &mut module, |module| {
            memory::lower_memories(module, &mut interface)
        })
    })?;

    let textures = module.interface.textures.clone();
    let mut lowerer = Lowerer {
        samplers: place_samplers(&module, &mut interface)?,
        spans: call_spans(&module),
        textures: &textures,
        has_quads: module.stage == Stage::Fragment,
        fetches: Fetches::default(),
        error: None,
    };
    with_passes(&mut dumps, |passes| {
        passes.run("lower", &mut module, |module| {
            rewrite(module, &options.rolled(), &mut lowerer);
            remove_dead_code(&mut module.functions[module.entry]);
        });
    });
    if let Some(error) = lowerer.error {
        return Err(error);
    }
    let unit = Unit {
        inputs: ports::place_inputs(&module, &mut interface)?,
        exports: ports::place_outputs(&module, &mut interface)?,
        fetches: lowerer.fetches,
        calls_fetch_shader: module.stage == Stage::Vertex,
        is_exact: false,
        dumps,
        module,
    };
    Ok((unit, interface))
}

/// Where each kind of call first stands.
fn call_spans(module: &Module) -> FxHashMap<Callee, Span> {
    let mut spans = FxHashMap::default();
    module.entry().body.walk(&mut |node| {
        if let Node::Call(call) = node {
            spans.entry(call.callee).or_insert(call.span);
        }
    });
    spans
}

/// A sampler that is used gets its binding as its number if it can, and else the first free one.
fn place_samplers(
    module: &Module,
    interface: &mut Interface,
) -> Result<BTreeMap<TextureId, u8>, Error> {
    let mut used = BTreeMap::new();
    module.entry().body.walk(&mut |node| {
        if let Node::Call(call) = node
            && let Callee::Texture(op) = call.callee
        {
            used.entry(op.texture).or_insert(call.span);
        }
    });
    let textures = &module.interface.textures;
    let mut free: BTreeSet<u32> = (0..SAMPLERS).collect();
    let bound = used.keys().map(|&id| free.take(&textures[id].binding?));
    let bound: Vec<Option<u32>> = bound.collect();
    let samplers = used.into_iter().zip(bound).map(|((id, span), bound)| {
        let sampler = bound.or_else(|| free.pop_first());
        let sampler = sampler.ok_or_else(|| lacks(span, "room for more than 16 samplers"))? as u8;
        interface
            .samplers
            .insert(textures[id].name.clone(), sampler);
        Ok((id, sampler))
    });
    samplers.collect()
}

struct Lowerer<'a> {
    textures: &'a Table<TextureId, Texture>,
    samplers: BTreeMap<TextureId, u8>,
    spans: FxHashMap<Callee, Span>,
    has_quads: bool,
    fetches: Fetches,
    error: Option<Error>,
}

impl Lowering for Lowerer<'_> {
    fn inst(&mut self, emitter: &mut Emitter<'_>, inst: &Inst) -> Option<Value> {
        let mut chip = Chip::new(emitter, inst);
        match inst.op {
            Op::Barrier | Op::Fence => Some(chip.emitter.word(0)),
            op if op.is_trace() => Some(chip.emitter.word(0)),
            op if op.names_memory() => None,
            op if inst.imm != 0 => Some(chip.emitter.op_with(op, inst.imm, inst.args())),
            op => Some(chip.op(op, inst.args())),
        }
    }

    fn call(
        &mut self,
        emitter: &mut Emitter<'_>,
        callee: Callee,
        args: &[Value],
    ) -> Option<Vec<Value>> {
        let Callee::Texture(op) = callee else {
            return None;
        };
        let mut sampling = Sampling {
            texture: &self.textures[op.texture],
            op,
            sampler: self.samplers[&op.texture],
            has_quads: self.has_quads,
            fetches: &mut self.fetches,
        };
        let is_loose = true;
        let lowered = sampling.lower(&mut Chip { emitter, is_loose }, args);
        if let Err(what) = lowered {
            self.error.get_or_insert(lacks(self.spans[&callee], what));
        }
        lowered.ok()
    }
}

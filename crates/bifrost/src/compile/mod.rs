//! The compiler: from a settled module to a binary and its interface.
//!
//! Some choices pay for one shader and cost for the next, such as 16-bit arithmetic with its
//! conversions. The shader is compiled each way, and the cheapest result is kept.

mod allocate;
mod assemble;
mod choices;
mod coalesce;
mod dependencies;
mod fau;
mod flow;
mod layout;
mod liveness;
mod mir;
mod order;
mod pack;
mod prepare;
mod schedule;
mod select;
mod spill;
mod waits;

use shadelane_gpu::report::Charge;
use shadelane_gpu::{Loops, MAX_LIVE_VALUES, too_many_live_values};
use shadelane_ir::{Module, Precision};
use shadelane_opt::Passes;

use crate::binary::Binary;
use crate::interface::{Interface, MAX_PUSHED_WORDS};
use crate::{Error, Stats};
use allocate::allocate;
use assemble::{Built, assemble};
use fau::{Pairing, PushTable};
use layout::Layout;
use liveness::Liveness;
use mir::Word;
use select::{Request, select};

/// The most instructions in one program, which keeps compiling to seconds.
const MAX_INSTRUCTIONS: usize = 100_000;

/// A shader for the GPU, with all that is known of its cost.
#[derive(Clone, Debug)]
pub struct Compiled {
    pub binary: Binary,
    pub bytes: Vec<u8>,
    pub interface: Interface,
    /// For each program, named `main` and `varying`.
    pub stats: Vec<(&'static str, Stats)>,
    pub charges: Vec<Charge>,
}

/// One way to compile a shader.
#[derive(Clone, Copy)]
struct Variant {
    hoists: bool,
    packs_halves: bool,
}

/// A variant, and what came of it.
struct Attempt {
    variant: Variant,
    compiled: Compiled,
    /// About how long it runs, in tuples.
    cost: f64,
}

impl Attempt {
    fn or_cheaper(self, module: &Module, variant: Variant) -> Self {
        let other = compile_variant(module, variant, &mut Passes::default());
        other
            .ok()
            .filter(|other| other.cost < self.cost)
            .unwrap_or(self)
    }
}

/// Compiles a settled module. The result has passed the validator.
pub fn compile(module: &Module, passes: &mut Passes) -> Result<Compiled, Error> {
    let mut module = module.clone();
    prepare::undo_perspective(&mut module);
    prepare::clamp_point_size(&mut module);
    let module = &module;
    let plain = Variant {
        hoists: true,
        packs_halves: false,
    };
    let mut best = compile_variant(module, plain, &mut Passes::default())?;
    if module.has_inst(|inst| inst.precision == Precision::Half) {
        let packed = Variant {
            packs_halves: true,
            ..plain
        };
        best = best.or_cheaper(module, packed);
    }
    // What is hoisted out of a loop holds a register all through it.
    let is_crowded = |(_, stats): &(_, Stats)| stats.threads() == 1 && stats.loops > 0;
    if best.compiled.stats.iter().any(is_crowded) {
        let unhoisted = Variant {
            hoists: false,
            ..best.variant
        };
        best = best.or_cheaper(module, unhoisted);
    }
    if passes.is_recording() {
        compile_variant(module, best.variant, passes)?;
    }
    Ok(best.compiled)
}

fn compile_variant(
    source: &Module,
    variant: Variant,
    passes: &mut Passes,
) -> Result<Attempt, Error> {
    let module = prepare::prepare(source, variant.hoists, passes)?;
    if module.entry().body.size() > MAX_INSTRUCTIONS {
        let message = format!("the shader has more than {MAX_INSTRUCTIONS} instructions");
        return Err(Error::unsupported(message));
    }
    let layout = Layout::new(&module, variant.packs_halves)?;
    let entry = source.entry();
    let is_half = |&param| entry.insts[param].precision == Precision::Half;
    let half_inputs: Vec<bool> = entry.params.iter().map(is_half).collect();
    let mut parts = prepare::parts(&module);
    for (_, part) in parts.iter_mut() {
        prepare::finish(part, variant.hoists, passes);
    }
    let build_all = |pairing, passes: &mut Passes| {
        let built = parts.iter().map(|(part, module)| {
            let request = Request {
                module,
                layout: &layout,
                part: *part,
                pairing,
                half_inputs: variant.packs_halves.then_some(&half_inputs),
            };
            build(&request, passes)
        });
        let built = built.collect::<Result<Vec<Built>, Error>>()?;
        let tuples = built
            .iter()
            .flat_map(|built| built.program.schedule.tuples());
        Ok((PushTable::new(tuples.map(|tuple| tuple.fau)), built))
    };
    // The layout leaves room for the last of these, however the code turns out.
    let mut pairing = Pairing::Any;
    let (mut pushed, mut built) = build_all(pairing, &mut Passes::default())?;
    for stricter in [Pairing::Needed, Pairing::Neighbours] {
        if pushed.words.len() > MAX_PUSHED_WORDS {
            pairing = stricter;
            (pushed, built) = build_all(pairing, &mut Passes::default())?;
        }
    }
    if passes.is_recording() {
        build_all(pairing, passes)?;
    }
    let compiled = assemble(layout.interface, &pushed, &built, module.stage)?;
    passes.record("pack", &compiled.binary);
    let programs = built.iter().zip(&compiled.stats);
    let costs = programs.map(|(built, (_, stats))| built.cost(stats.threads()));
    Ok(Attempt {
        variant,
        cost: costs.sum(),
        compiled,
    })
}

fn build(request: &Request, passes: &mut Passes) -> Result<Built, Error> {
    let selected = select(request)?;
    let mut code = selected.code;
    passes.record("select", &code);
    flow::split_long_blocks(&mut code);
    if !Liveness::is_within(&code, MAX_LIVE_VALUES) {
        return Err(Error::unsupported(too_many_live_values()));
    }
    order::order(&mut code);
    coalesce::coalesce(&mut code);
    flow::simplify(&mut code);
    flow::split_long_blocks(&mut code);
    flow::lay_out(&mut code);
    passes.record("coalesce", &code);
    let local_bytes = request.layout.interface.thread_local_bytes;
    let program = allocate(code, local_bytes, request.pairing)
        .ok_or_else(|| Error::unsupported("the shader's values do not fit in the registers"))?;
    passes.record(
        "schedule",
        &program.schedule.display(&program.code, |word| word),
    );
    let register = |word| {
        program
            .register(word)
            .map_or(word, |register| Word(register.into()))
    };
    passes.record(
        "allocate",
        &program.schedule.display(&program.code, register),
    );
    Ok(Built {
        program,
        loops: Loops::count(request.module.entry(), |inst, args| inst.op.evaluate(args)),
        preloaded_messages: selected.preloaded_messages,
        target_bits: selected.target_bits,
    })
}

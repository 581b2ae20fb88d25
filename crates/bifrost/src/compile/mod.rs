//! The compiler: from a settled module to a binary and its interface.
//!
//! Some choices pay for one shader and cost for the next, such as 16-bit arithmetic with its
//! conversions. The shader is compiled each way, and the cheapest result is kept.

mod allocate;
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
use shadelane_ir::{self as ir, Module, Output, Precision, Span, Stage};
use shadelane_opt::Passes;

use crate::binary::{Binary, Clause, Flow};
use crate::interface::{
    Interface, MAX_PUSHED_WORDS, PreloadedMessage, RenderTarget, VaryingProgram,
};
use crate::{Error, Stats, validate_with};
use allocate::{Allocated, allocate};
use fau::{Pairing, PushTable};
use layout::Layout;
use mir::Word;
use select::{Part, Request, select};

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

/// Compiles a settled module. The result has passed the validator.
pub fn compile(module: &Module, passes: &mut Passes) -> Result<Compiled, Error> {
    let has_halves = module.has_inst(|inst| inst.precision == Precision::Half);
    let quietly = |variant| {
        compile_variant(module, variant, &mut Passes::default())
            .map(|(compiled, cost)| (variant, compiled, cost))
    };
    let plain = Variant {
        hoists: true,
        packs_halves: false,
    };
    let mut best = quietly(plain)?;
    if has_halves {
        best = cheaper(
            best,
            quietly(Variant {
                packs_halves: true,
                ..plain
            }),
        );
    }
    // What is hoisted out of a loop holds a register all through it.
    if best
        .1
        .stats
        .iter()
        .any(|(_, stats)| stats.threads() == 1 && stats.loops > 0)
    {
        let variant = Variant {
            hoists: false,
            ..best.0
        };
        best = cheaper(best, quietly(variant));
    }
    if passes.is_recording() {
        compile_variant(module, best.0, passes)?;
    }
    Ok(best.1)
}

fn cheaper<A, B>(best: (A, B, f64), other: Result<(A, B, f64), Error>) -> (A, B, f64) {
    other.ok().filter(|other| other.2 < best.2).unwrap_or(best)
}

/// A program that is ready to pack.
struct Built {
    program: Allocated,
    preloaded_messages: Vec<PreloadedMessage>,
    target_bits: Vec<u32>,
}

impl Built {
    /// About how long it runs, in tuples. Half the threads hide half the latency.
    fn cost(&self, threads: u32) -> f64 {
        let clause_cost = |clause: &schedule::Clause| {
            clause.tuples.len() as f64 + f64::from(schedule::CLAUSE_COST)
        };
        let blocks = self
            .program
            .code
            .blocks
            .iter()
            .zip(&self.program.schedule.0);
        let cost: f64 = blocks
            .map(|(block, clauses)| block.weight() * clauses.iter().map(clause_cost).sum::<f64>())
            .sum();
        cost * if threads == 1 { 1.25 } else { 1.0 }
    }
}

fn compile_variant(
    source: &Module,
    variant: Variant,
    passes: &mut Passes,
) -> Result<(Compiled, f64), Error> {
    let module = prepare::prepare(source, variant.hoists, passes)?;
    if module.entry().body.size() > MAX_INSTRUCTIONS {
        let message = format!("the shader has more than {MAX_INSTRUCTIONS} instructions");
        return Err(Error::Unsupported(Span::default(), message));
    }
    let layout = Layout::new(&module, variant.packs_halves)?;
    let entry = source.entry();
    let half_inputs: Vec<bool> = (entry
        .params
        .iter()
        .map(|&param| entry.insts[param].precision == Precision::Half))
    .collect();
    let mut parts = parts(&module);
    (parts.iter_mut()).for_each(|(_, part)| prepare::finish(part, variant.hoists, passes));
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
    let mut pairings = [Pairing::Any, Pairing::Needed, Pairing::Neighbours].into_iter();
    let (pushed, built) = loop {
        let pairing = pairings.next().unwrap_or(Pairing::Neighbours);
        let (pushed, built) = build_all(pairing, &mut Passes::default())?;
        if pushed.words.len() <= MAX_PUSHED_WORDS || pairing == Pairing::Neighbours {
            break if passes.is_recording() {
                build_all(pairing, passes)?
            } else {
                (pushed, built)
            };
        }
    };
    let (compiled, cost) = assemble(layout.interface, &pushed, &built, module.stage)?;
    passes.record("pack", &compiled.binary);
    Ok((compiled, cost))
}

/// Splits a vertex shader in two where the GPU allows that, so that culled vertices cost less.
fn parts(module: &Module) -> Vec<(Part, Module)> {
    let has_effects = module.has_inst(|inst| {
        inst.op.has_effect() && inst.op.names_memory() && module.memories[inst.memory()].is_bound()
    });
    if module.stage != Stage::Vertex || has_effects || module.outputs.contains(&Output::PointSize) {
        return vec![(Part::Whole, module.clone())];
    }
    let part = |part: Part| {
        let mut module = module.clone();
        let is_kept = module
            .outputs
            .iter()
            .map(|output| matches!(output, Output::Position(_)) == (part == Part::Position));
        let is_kept: Vec<bool> = is_kept.collect();
        fn keep<T>(items: &mut Vec<T>, is_kept: &[bool]) {
            let mut is_kept = is_kept.iter();
            items.retain(|_| is_kept.next() == Some(&true));
        }
        keep(&mut module.outputs, &is_kept);
        let entry = &mut module.functions[module.entry];
        keep(&mut entry.results, &is_kept);
        if let ir::Exit::Yield(results) = &mut entry.body.exit {
            keep(results, &is_kept);
        }

        (part, module)
    };
    let mut parts = vec![part(Part::Position), part(Part::Varyings)];
    parts.retain(|(part, module)| *part == Part::Position || !module.outputs.is_empty());
    parts
}

fn build(request: &Request, passes: &mut Passes) -> Result<Built, Error> {
    let selected = select(request)?;
    let mut code = selected.code;
    passes.record("select", &code);
    flow::split_long_blocks(&mut code);
    order::order(&mut code);
    coalesce::coalesce(&mut code);
    flow::simplify(&mut code);
    flow::split_long_blocks(&mut code);
    flow::lay_out(&mut code);
    passes.record("coalesce", &code);
    let program = allocate(
        code,
        request.layout.interface.thread_local_bytes,
        request.pairing,
    );
    let no_room = || {
        Error::Unsupported(
            Span::default(),
            "the shader's values do not fit in the registers".into(),
        )
    };
    let program = program.ok_or_else(no_room)?;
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
        preloaded_messages: selected.preloaded_messages,
        target_bits: selected.target_bits,
    })
}

fn assemble(
    mut interface: Interface,
    pushed: &PushTable,
    built: &[Built],
    stage: Stage,
) -> Result<(Compiled, f64), Error> {
    interface.push = pushed
        .words
        .iter()
        .map(|word| (word.ubo, word.offset))
        .collect();
    let (mut binary, mut all_stats, mut all_charges, mut cost) =
        (Binary::default(), Vec::new(), Vec::new(), 0.0);
    for (built, name) in built.iter().zip(["main", "varying"]) {
        let Allocated {
            spills, preloaded, ..
        } = &built.program;
        let (clauses, charges) = pack::pack(&built.program, pushed, stage == Stage::Fragment);
        binary.push(clauses);
        let program = &binary.programs[binary.programs.len() - 1];
        let stats = Stats {
            spills: spills.stores,
            fills: spills.loads,
            ..Stats::of(program, &built.preloaded_messages)
        };
        let (offset, registers, preloaded) =
            (program.offset, 64 / stats.threads(), preloaded.clone());
        match offset {
            0 => (interface.registers, interface.preloaded) = (registers, preloaded),
            _ => {
                interface.varying_program = Some(VaryingProgram {
                    offset,
                    registers,
                    preloaded,
                })
            }
        }
        interface.thread_local_bytes = interface.thread_local_bytes.max(spills.bytes);
        if stage == Stage::Fragment {
            let blends = program
                .clauses()
                .iter()
                .enumerate()
                .filter(|(_, clause)| Clause::blend_target(clause.last_tuple()).is_some());
            let targets = blends
                .zip(&built.target_bits)
                .map(|((index, clause), &bits)| RenderTarget {
                    bits,
                    return_offset: match clause.header.flow {
                        Flow::End => 0,
                        _ => 16 * program.place(index + 1).clause as u32,
                    },
                });
            interface.targets = Some(targets.collect());
            interface.preloaded_messages = Some(built.preloaded_messages.clone());
        }
        cost += built.cost(stats.threads());
        all_stats.push((name, stats));
        all_charges.extend(charges);
    }
    validate_with(&binary, &interface)?;
    let compiled = Compiled {
        bytes: binary.encode()?,
        binary,
        interface,
        stats: all_stats,
        charges: all_charges,
    };
    Ok((compiled, cost))
}

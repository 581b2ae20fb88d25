//! Random shaders give the unoptimised reference's bits on every other back end of this machine.
//!
//! `SHADELANE_SEEDS=FIRST..END` chooses the shaders, and `SHADELANE_BACKENDS=avx2,neon` the back
//! ends. A shader that differs is shrunk and printed.

mod run;

use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use shadelane_generator::{Options, Shader, Stage};
use shadelane_ir::{Inst, Module, Op, Type};
use shadelane_runtime::Backend;

use run::{compile, run};

const QUICK_SEEDS: Range<u64> = 0..100;
/// The digest of these seeds' results is commit 60514fe's.
const PINNED_SEEDS: Range<u64> = 0..300;
const PINNED_DIGEST: u64 = 0xC638_CD6E_3AE2_BEE6;
const MAX_REPORTS: usize = 3;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SHADELANE_SEEDS") else {
        return QUICK_SEEDS;
    };
    let parse = |(first, end): (&str, &str)| Some(first.parse().ok()?..end.parse().ok()?);
    let range = text.split_once("..").and_then(parse);
    range.expect("SHADELANE_SEEDS should be like 0..1000")
}

/// With `is_extended`, a shader may use what the first release lacked.
fn generate(seed: u64, is_extended: bool) -> Shader {
    let stage = match seed % 8 {
        ..4 => Stage::Compute,
        4..7 => Stage::Fragment,
        _ => Stage::Vertex,
    };
    let options = Options {
        aliases: is_extended && seed.is_multiple_of(3),
        sized_types: is_extended && seed % 5 == 1,
        subgroups: is_extended && seed % 5 > 2,
        ..Options::full(stage)
    };
    Shader::generate(seed, &options)
}

fn optimising_back_ends() -> Vec<Backend> {
    if let Ok(names) = std::env::var("SHADELANE_BACKENDS") {
        return names.split(',').map(|name| name.parse().unwrap()).collect();
    }
    let is_tested = |backend: &Backend| !matches!(backend, Backend::Auto | Backend::Reference);
    let available = Backend::all().filter(|backend| backend.is_available());
    available.filter(is_tested).collect()
}

/// A comparison of back ends with the reference, on one seed's shader.
struct Trial<'a> {
    seed: u64,
    is_extended: bool,
    backends: &'a [Backend],
    /// A pass that the reference does not get.
    extra_pass: &'a dyn Fn(&mut Module),
    /// A hash of all that the reference gives, to compare between machines.
    digest: &'a Cell<u64>,
}

impl Trial<'_> {
    /// The first back end that differs or panics.
    fn culprit(&self, mut module: Module, groups: [u32; 3]) -> Option<Backend> {
        let expected = run(&module, groups, self.seed, Backend::Reference, 0).expect("it runs");
        let mix = |hash: u64, &word: &u32| (hash ^ u64::from(word)).wrapping_mul(0x0100_0000_01B3);
        self.digest.update(|hash| expected.iter().fold(hash, mix));
        (self.extra_pass)(&mut module);
        let differs = |backend, shape| {
            let attempt = AssertUnwindSafe(|| run(&module, groups, self.seed, backend, shape));
            !matches!(catch_unwind(attempt), Ok(Ok(words)) if words == expected)
        };
        // Besides the likeliest shape, the seeds take turns at the others.
        let other_shape = 1 + (self.seed / 8 % 11) as usize;
        self.backends.iter().copied().find(|&backend| {
            differs(backend, 0) || (backend != Backend::Pipeline && differs(backend, other_shape))
        })
    }

    /// The back end at fault and the shrunk shader, if there is a fault.
    fn fault(&self) -> Option<(Backend, String)> {
        let shader = generate(self.seed, self.is_extended);
        let (text, groups) = (shader.text(), shader.groups());
        let module = compile(&text).unwrap_or_else(|why| panic!("{why} in\n{text}"));
        let culprit = self.culprit(module, groups)?;
        let narrowed = Trial {
            backends: &[culprit],
            ..*self
        };
        let fails = |module| narrowed.culprit(module, groups).is_some();
        let shrunk = shader.shrink(|text| compile(text).is_ok_and(fails));
        Some((culprit, shrunk.text()))
    }
}

#[test]
fn back_ends_agree() {
    let (backends, digest) = (optimising_back_ends(), Cell::default());
    let faults = seeds().filter_map(|seed| {
        let trial = Trial {
            seed,
            is_extended: true,
            backends: &backends,
            extra_pass: &|_| {},
            digest: &digest,
        };
        let (backend, text) = trial.fault()?;
        println!("seed {seed} differs on {backend}:\n{text}");
        Some(seed)
    });
    let faults: Vec<u64> = faults.take(MAX_REPORTS).collect();
    assert!(faults.is_empty(), "these seeds differ: {faults:?}");
    let (seeds, digest) = (seeds(), digest.get());
    println!("seeds {seeds:?} agree on {backends:?}; digest {digest:016x}");
}

/// People keep golden pictures, so no release may change this, on any machine.
#[test]
fn results_are_those_of_the_first_release() {
    let digest = Cell::default();
    for seed in PINNED_SEEDS {
        let trial = Trial {
            seed,
            is_extended: false,
            backends: &[],
            extra_pass: &|_| {},
            digest: &digest,
        };
        trial.fault();
    }
    assert_eq!(digest.get(), PINNED_DIGEST, "{:#018x}", digest.get());
}

/// Checks that the quick seeds catch a pass that rewrites instructions in this wrong way, and that
/// the shader that shows it shrinks to a few statements.
fn assert_caught(rewrite: impl Fn(&Inst) -> Option<Inst>) {
    let broken_pass = |module: &mut Module| {
        for inst in module.functions.iter_mut().flat_map(|f| f.insts.iter_mut()) {
            *inst = rewrite(inst).unwrap_or(*inst);
        }
    };
    let fault = QUICK_SEEDS.into_iter().find_map(|seed| {
        let trial = Trial {
            seed,
            is_extended: false,
            backends: &[Backend::Auto],
            extra_pass: &broken_pass,
            digest: &Cell::default(),
        };
        trial.fault()
    });
    let (_, text) = fault.expect("a shader should show the fault");
    let main = &text[text.find("void main").expect("it has a main")..];
    assert!(main.lines().count() < 30, "it did not shrink:\n{text}");
}

#[test]
fn a_pass_that_forgets_the_sign_in_a_shift_is_caught() {
    assert_caught(|inst| {
        (inst.op == Op::SShr).then(|| Inst::new(Op::UShr, Type::Word, 0, inst.args()))
    });
}

#[test]
fn a_pass_that_makes_a_comparison_strict_is_caught() {
    assert_caught(|inst| {
        (inst.op == Op::FLe).then(|| Inst::new(Op::FLt, Type::Bool, 0, inst.args()))
    });
}

#[test]
fn exact_shaders_are_valid() {
    for seed in 0..60 {
        let stage = [Stage::Vertex, Stage::Fragment, Stage::Compute][seed as usize % 3];
        let text = Shader::generate(seed, &Options::exact(stage)).text();
        compile(&text).unwrap_or_else(|why| panic!("{why} in\n{text}"));
    }
}

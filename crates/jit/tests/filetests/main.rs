//! Text tests: each fast path fires on a small kernel, and keeps the reference's values.
//!
//! The `.case` files beside this one have the format that [`case`] describes. The texts are checked
//! for every target on any host, and the kernels run on each instruction set that this CPU has.

mod case;
mod run;

use std::fs;
use std::path::Path;

use shadelane_jit::{Isa, Program, compile_in_shape};
use shadelane_lanes::Optimized;
use shadelane_opt::Passes;

use case::{Case, Expectation};

/// The program, and its text after the pass that is expected of.
fn compile(case: &Case, expectation: &Expectation, isa: Isa) -> (Program, String) {
    let passes = &mut Passes::recording();
    let kernel = Optimized::new(case.kernel.clone(), isa.machine(), passes).unwrap();
    let shape = match expectation.shape {
        Some((layout, gangs, vectors)) => kernel.shape(layout, gangs, vectors),
        None => kernel.shapes()[0],
    };
    let program = compile_in_shape(&kernel, shape, isa, passes).unwrap();
    passes.record("assembly", &program.listing());
    let mut dumps = passes.dumps().iter();
    let dump = dumps.rfind(|(pass, _)| *pass == expectation.pass);
    let (_, text) = dump.unwrap_or_else(|| panic!("`{}` lacks a pass that it names", case.name));
    (program, text.clone())
}

fn faults(case: &Case) -> Vec<String> {
    let (mut faults, mut programs) = (Vec::new(), Vec::new());
    for expectation in &case.expectations {
        for &isa in &expectation.isas {
            let (program, text) = compile(case, expectation, isa);
            if let Some(check) = expectation.first_unmet(&text) {
                let (pass, isa) = (&expectation.pass, isa.name());
                faults.push(format!("after {pass} on {isa}, not `{check}`:\n{text}"));
            }
            programs.extend(isa.is_available().then_some(program));
        }
    }
    for isa in Isa::ALL.into_iter().filter(|isa| isa.is_available()) {
        let passes = &mut Passes::default();
        let kernel = Optimized::new(case.kernel.clone(), isa.machine(), passes).unwrap();
        let compile = |shape| compile_in_shape(&kernel, shape, isa, passes).unwrap();
        programs.extend(kernel.shapes().into_iter().map(compile));
    }
    faults.extend(run::first_difference(case, programs));
    faults
}

fn check_folder(name: &str) {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/filetests");
    let (mut count, mut report) = (0, String::new());
    for entry in fs::read_dir(tests.join(name)).unwrap() {
        let path = entry.unwrap().path();
        for case in Case::all(&fs::read_to_string(&path).unwrap()) {
            count += 1;
            if let Some(fault) = faults(&case).first() {
                report += &format!("\n=== {}: {}\n{fault}", path.display(), case.name);
            }
        }
    }
    assert!(count > 0, "there are no cases");
    assert!(report.is_empty(), "{report}");
}

#[test]
fn opt() {
    check_folder("opt");
}

#[test]
fn lanes() {
    check_folder("lanes");
}

#[test]
fn select() {
    check_folder("select");
}

#[test]
fn a_check_that_is_not_met_is_reported() {
    for check in ["has fmul", "lacks fadd", "count 2 fadd"] {
        let text = format!("=== a sum\n%r = fadd %a, %b\n--- optimised\n{check}");
        let case = Case::all(&text).next().unwrap();
        assert!(faults(&case)[0].contains(check), "{check}");
    }
}

//! Runs a kernel that is written as IR text on each instruction set that this CPU has.

use std::sync::atomic::AtomicU32;

use shadelane_ir::launch::{Job, Kernel, Watch, Words};
use shadelane_ir::reference::Reference;
use shadelane_ir::{Module, text};
use shadelane_jit::{Isa, Program, compile};
use shadelane_opt::Passes;

/// A kernel that takes `%id`, reads the buffer `m0` and writes the buffer `m1`.
pub fn kernel(body: &str) -> Module {
    let source = format!(
        "stage compute 1 1 1
         entry f0
         inputs global_id.0
         memory m0 \"in\" readonly word 0
         memory m1 \"out\" writable word 0
         function f0 \"main\" (%id) -> () {{
             {body}
         }}"
    );
    text::parse(&source).unwrap_or_else(|error| panic!("{error} in\n{source}"))
}

pub fn program(kernel: &Module, isa: Isa) -> Program {
    compile(kernel.clone(), isa, &mut Passes::default()).expect("a small kernel")
}

/// The kernel compiled for each instruction set that runs here.
pub fn executables(kernel: &Module) -> impl Iterator<Item = (Isa, impl Kernel)> {
    let isas = Isa::ALL.into_iter().filter(|isa| isa.is_available());
    isas.map(|isa| (isa, program(kernel, isa).load().expect("executable memory")))
}

pub fn job(invocations: usize) -> Job {
    Job {
        x: 0..invocations as u32,
        y: 0..1,
        z: 0..1,
    }
}

/// The `output_len` words of `m1` after a run. They start as 0xAAAA_AAAA.
pub fn run(kernel: &impl Kernel, invocations: usize, input: &[u32], output_len: usize) -> Vec<u32> {
    let output: Vec<_> = (0..output_len)
        .map(|_| AtomicU32::new(0xAAAA_AAAA))
        .collect();
    let bindings = [Words::ReadOnly(input), Words::Writable(&output)];
    let outcome = kernel.run(&job(invocations), &bindings, &Watch::default());
    outcome.expect("nothing stops it");
    output.into_iter().map(AtomicU32::into_inner).collect()
}

/// Checks that each instruction set writes what the reference does.
#[track_caller]
pub fn assert_like_reference(body: &str, invocations: usize, input: &[u32], output_len: usize) {
    let kernel = kernel(body);
    let expected = run(
        &Reference::new(kernel.clone()),
        invocations,
        input,
        output_len,
    );
    for (isa, executable) in executables(&kernel) {
        let found = run(&executable, invocations, input, output_len);
        assert_eq!(found, expected, "on {isa:?}, for {invocations}:\n{body}");
    }
}

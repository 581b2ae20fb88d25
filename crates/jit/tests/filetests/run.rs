//! Runs a case beside the reference, on inputs that take both the usual and the rare paths.

use std::sync::atomic::AtomicU32;

use shadelane_ir::launch::{Job, Kernel, Watch, Words};
use shadelane_ir::reference::Reference;
use shadelane_jit::Program;

use crate::case::{Case, ROW_LEN};

const WORDS: u32 = 36 * ROW_LEN;
const UNWRITTEN: u32 = 7;

#[rustfmt::skip]
const EDGES: [f32; 13] = [
    0.0, -0.0, 1.0, -1.0, 2.5, -7.25, 1e-40, -1e-40, 3e9, -3e38, f32::INFINITY, f32::NEG_INFINITY,
    f32::NAN,
];

fn hash(n: u32) -> u32 {
    let mixed = n.wrapping_add(1).wrapping_mul(2_654_435_761);
    (mixed ^ mixed >> 15).wrapping_mul(2_246_822_519)
}

/// Each gives the word at a place in a buffer. The second buffer continues the first.
type Fill = fn(u32) -> u32;
const FILLS: [(&str, Fill); 5] = [
    ("a slow ramp", |n| (n as f32 / 97.0 - 1.5).to_bits()),
    ("counting", |n| n % WORDS),
    ("small integers", |n| hash(n) >> 24),
    ("edge floats", |n| {
        EDGES[(hash(n) >> 8) as usize % EDGES.len()].to_bits()
    }),
    ("any bits", hash),
];

/// No step of any shape divides it, so there are whole steps and partial ones.
fn job(case: &Case) -> Job {
    let (x, y) = match (case.kernel.local_size(), case.is_planar) {
        ([1, 1, 1], false) => (3..1100, 0..1),
        ([1, 1, 1], true) => (2..290, 0..35),
        ([width, height, _], _) => (0..3 * width, 0..height),
    };
    Job { x, y, z: 0..1 }
}

/// The words of `m2`, with every NaN alike.
fn run(kernel: &dyn Kernel, job: &Job, inputs: &[u32]) -> Vec<u32> {
    let (first, second) = inputs.split_at(WORDS as usize);
    let output: Vec<_> = (0..WORDS).map(|_| AtomicU32::new(UNWRITTEN)).collect();
    let bindings = [
        Words::ReadOnly(first),
        Words::ReadOnly(second),
        Words::Writable(&output),
        Words::ReadOnly(&first[5..]),
    ];
    kernel.run(job, &bindings, &Watch::default()).unwrap();
    let alike = |word: AtomicU32| match word.into_inner() {
        bits if f32::from_bits(bits).is_nan() => u32::MAX,
        bits => bits,
    };
    output.into_iter().map(alike).collect()
}

pub fn first_difference(case: &Case, programs: Vec<Program>) -> Option<String> {
    let (job, reference) = (job(case), Reference::new(case.kernel.clone()));
    let load = |program: Program| (program.listing(), program.load().unwrap());
    let executables: Vec<_> = programs.into_iter().map(load).collect();
    let mut has_written = false;
    for (fill_name, fill) in FILLS {
        let inputs: Vec<u32> = (0..2 * WORDS).map(fill).collect();
        let expected = run(&reference, &job, &inputs);
        has_written |= expected.iter().any(|&word| word != UNWRITTEN);
        for (listing, executable) in &executables {
            let found = run(executable, &job, &inputs);
            if let Some(at) = (0..found.len()).find(|&at| found[at] != expected[at]) {
                let (found, expected) = (found[at], expected[at]);
                return Some(format!(
                    "on {fill_name}, word {at} is {found:#x} and not {expected:#x}:\n{listing}"
                ));
            }
        }
    }
    (!has_written).then(|| "it writes nothing".to_owned())
}

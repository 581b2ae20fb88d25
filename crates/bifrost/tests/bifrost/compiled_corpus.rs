//! Our code for the corpus must give the expected values, and cost less than Mesa's.

use std::collections::BTreeMap;

use shadelane_bifrost::{Interface, simulate};
use shadelane_gpu::testing::Totals;
use shadelane_gpu::testing::corpus::{Case, Corpus, Status};
use shadelane_ir::launch::Watch;

use crate::support;

const OURS: &str = "compile";
const MESA: &str = "bifrost.22";
const COLUMNS: [&str; 7] = [
    "tuples",
    "clauses",
    "cycles",
    "at 1 thread",
    "spills",
    "fills",
    "executed",
];

/// The figures of one program of a binary.
type Figures = BTreeMap<String, f64>;

/// Checks the values that a binary gives, and says how many tuples it issued.
fn run(corpus: &Corpus, case: &Case, bytes: &[u8], interface: &Interface) -> Result<u64, String> {
    let mut executed = 0;
    for set in corpus.sets(case) {
        let run = simulate(bytes, interface, &set.workload, &Watch::default());
        let run = run.map_err(|error| error.to_string())?;
        set.check(&run.results)?;
        executed += run.tuples;
    }
    Ok(executed)
}

fn figure(name: &str, programs: &[Figures], executed: u64) -> f64 {
    let programs = programs.iter();
    match name {
        "executed" => executed as f64,
        "at 1 thread" => programs.filter(|figures| figures["threads"] == 1.0).count() as f64,
        _ => programs.map(|figures| figures[name]).sum(),
    }
}

/// Checks our code for a case. It counts towards the totals if Mesa has code for it too.
fn measure(corpus: &Corpus, case: &Case, totals: &mut Totals) -> Result<(), String> {
    let compiled = support::compile(&case.source, &corpus.text(&case.source))?;
    let executed = run(corpus, case, &compiled.bytes, &compiled.interface)?;
    let Some(mesa) = case.binary(MESA).filter(|mesa| mesa.status == Status::Runs) else {
        return Ok(());
    };
    let ours = compiled.stats.iter().map(|(_, stats)| {
        let figures = stats.report().stats.into_iter();
        figures
            .map(|(name, figure)| (name.to_owned(), figure.value))
            .collect()
    });
    let ours: Vec<Figures> = ours.collect();
    let mut theirs = vec![mesa.stats.clone()];
    theirs.extend(mesa.varying.iter().map(|second| second.stats.clone()));
    let interface = serde_json::from_value(mesa.interface.clone()).unwrap();
    let by_mesa = run(corpus, case, &corpus.bytes(&mesa.file), &interface)?;
    totals.add(&case.name, OURS, |name| figure(name, &ours, executed));
    totals.add(&case.name, MESA, |name| figure(name, &theirs, by_mesa));
    Ok(())
}

#[test]
fn gpu_corpus_bifrost_compiles() {
    let Some(corpus) = Corpus::find() else { return };
    let (mut totals, mut failures) = (Totals::new(&COLUMNS), Vec::new());
    for case in &corpus.cases {
        if let Err(error) = measure(&corpus, case, &mut totals) {
            failures.push(format!("{}: {error}", case.name));
        }
    }
    totals.print("Bifrost");
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    for column in COLUMNS.into_iter().filter(|_| corpus.has_goals) {
        let (ours, theirs) = (totals.get(OURS, column), totals.get(MESA, column));
        let limit = match column {
            "tuples" => 5500.0,
            "clauses" => 1150.0,
            "executed" => 0.9 * theirs,
            _ => theirs,
        };
        assert!(ours <= limit, "{column}: {ours} is above {limit}");
    }
}

#[test]
#[cfg_attr(
    debug_assertions,
    ignore = "it runs 65536 threads a kernel, so it needs --release"
)]
fn gpu_corpus_bifrost_gives_the_checksums_of_a_real_gpu() {
    let Some(corpus) = Corpus::find() else { return };
    for case in &corpus.cases {
        let (Some(hardware), Some(workload)) = (&case.hardware, case.hardware_workload()) else {
            continue;
        };
        let compiled = support::compile(&case.source, &corpus.text(&case.source)).unwrap();
        let run = simulate(
            &compiled.bytes,
            &compiled.interface,
            &workload,
            &Watch::default(),
        );
        let words = &run.unwrap().results.buffers[&0];
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        assert_eq!(crc32fast::hash(&bytes), hardware.crc32(), "{}", case.name);
        println!("{}: {:08x}, as on the GPU", case.name, hardware.crc32());
    }
}

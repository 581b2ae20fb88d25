//! Our code for the corpus must give the expected values, and cost less than Mesa's.

use crate::support;

use shadelane_bifrost::{Interface, simulate};
use shadelane_gpu::testing::corpus::{Case, Corpus};
use shadelane_ir::launch::Watch;

/// What some programs cost together.
#[derive(Clone, Copy, Default)]
struct Totals {
    tuples: f64,
    clauses: f64,
    cycles: f64,
    at_one_thread: f64,
    spills: f64,
    fills: f64,
    /// Tuples that the simulator issued.
    executed: f64,
}

impl Totals {
    fn add_program(&mut self, figure: impl Fn(&str) -> f64) {
        self.tuples += figure("tuples");
        self.clauses += figure("clauses");
        self.cycles += figure("cycles");
        self.at_one_thread += f64::from(figure("threads") == 1.0);
        self.spills += figure("spills");
        self.fills += figure("fills");
    }

    fn add_runs(
        &mut self,
        corpus: &Corpus,
        case: &Case,
        bytes: &[u8],
        interface: &Interface,
    ) -> Result<(), String> {
        for set in corpus.sets(case) {
            let run = simulate(bytes, interface, &set.workload, &Watch::default());
            let run = run.map_err(|error| error.to_string())?;
            set.check(&run.results)?;
            self.executed += run.tuples as f64;
        }
        Ok(())
    }

    fn figures(&self) -> [f64; 7] {
        [
            self.tuples,
            self.clauses,
            self.cycles,
            self.at_one_thread,
            self.spills,
            self.fills,
            self.executed,
        ]
    }
}

/// Ours, then Mesa's if the corpus has that.
fn measure(corpus: &Corpus, case: &Case) -> Result<[Totals; 2], String> {
    let [mut ours, mut theirs] = [Totals::default(); 2];
    let compiled = support::compile(&case.source, &corpus.text(&case.source))?;
    for (_, stats) in &compiled.stats {
        let report = stats.report();
        ours.add_program(|name| report.stats[name].value);
    }
    ours.add_runs(corpus, case, &compiled.bytes, &compiled.interface)?;
    if let Some(mesa) = case.binary("bifrost.22") {
        for stats in [&mesa.stats]
            .into_iter()
            .chain(mesa.varying.as_ref().map(|v| &v.stats))
        {
            theirs.add_program(|name| stats[name]);
        }
        let interface = serde_json::from_value(mesa.interface.clone()).unwrap();
        theirs.add_runs(corpus, case, &corpus.bytes(&mesa.file), &interface)?;
    }
    Ok([ours, theirs])
}

fn print_row(name: &str, [ours, theirs]: [[f64; 7]; 2]) {
    let cells = ours
        .iter()
        .zip(theirs)
        .map(|(ours, theirs)| format!("{:>16}", format!("{ours:.0}/{theirs:.0}")));
    println!("{name:<22}{}", cells.collect::<String>());
}

#[test]
fn gpu_corpus_bifrost_compiles() {
    let Some(corpus) = Corpus::find() else { return };
    let titles = [
        "tuples",
        "clauses",
        "cycles",
        "at 1 thread",
        "spills",
        "fills",
        "executed",
    ];
    println!(
        "{:<22}{}",
        "Bifrost, ours/Mesa's",
        titles.map(|title| format!("{title:>16}")).concat()
    );
    let (mut totals, mut failures, mut ratios) = ([[0.0; 7]; 2], Vec::new(), Vec::new());
    for case in &corpus.cases {
        match measure(&corpus, case) {
            Ok([ours, theirs]) if theirs.executed > 0.0 => {
                let figures = [ours.figures(), theirs.figures()];
                print_row(&case.name, figures);
                let sums = totals.as_flattened_mut().iter_mut();
                sums.zip(figures.as_flattened())
                    .for_each(|(sum, figure)| *sum += figure);
                ratios.push((ours.executed / theirs.executed).ln());
            }
            Ok(_) => {}
            Err(error) => failures.push(format!("{}: {error}", case.name)),
        }
    }
    print_row("total", totals);
    let mean = (ratios.iter().sum::<f64>() / ratios.len() as f64).exp();
    println!("tuples executed, geometric mean over the cases: {mean:.3} of Mesa's");
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    // The goals were set for the corpus of 64 cases, so another is only measured.
    if corpus.cases.len() == 64 && totals[1][0] == 6420.0 {
        let [ours, theirs] = totals;
        let limits = [
            5500.0,
            1150.0,
            theirs[2],
            theirs[3],
            theirs[4],
            theirs[5],
            0.9 * theirs[6],
        ];
        for ((title, ours), limit) in titles.iter().zip(ours).zip(limits) {
            assert!(ours <= limit, "{title}: {ours} is above {limit}");
        }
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

//! Mesa's binaries prove the decoder, validator and simulator, which then judge our own code.

use std::collections::BTreeMap;
use std::io::Write;

use shadelane_gpu::testing::corpus::{Binary, Case, Corpus};
use shadelane_r700::isa::Program;
use shadelane_r700::{Interface, Options, Shader, compile, read};

use crate::support::{check, module, optimized, options};

fn binaries(case: &Case) -> impl Iterator<Item = &Binary> {
    let binaries = case.binaries.iter();
    binaries.filter(|binary| binary.id.starts_with("r700."))
}

fn program(corpus: &Corpus, binary: &Binary) -> Program {
    let program = Program::from_bytes(&corpus.bytes(&binary.file));
    program.unwrap_or_else(|error| panic!("{}: {error}", binary.file))
}

fn interface(binary: &Binary) -> Interface {
    serde_json::from_value(binary.interface.clone()).unwrap()
}

/// Checks the values that a program gives, and says how many groups it executed.
fn run(corpus: &Corpus, case: &Case, what: &str, program: &Program, interface: &Interface) -> u64 {
    let executed = corpus.sets(case).into_iter().map(|set| {
        let checked = check(program, interface, &set);
        checked.unwrap_or_else(|error| panic!("{}, {what}: {error}", case.name))
    });
    executed.sum()
}

/// The lines of a listing that show words.
fn word_lines(listing: &str) -> Vec<&str> {
    let lines = listing.lines().map(str::trim_end);
    lines.filter(|line| !line.starts_with('=')).collect()
}

#[test]
fn mesa_binaries_decode_encode_validate_and_run() {
    let Some(corpus) = Corpus::find() else { return };
    for case in &corpus.cases {
        for binary in binaries(case) {
            let (name, program) = (&binary.file, program(&corpus, binary));
            assert_eq!(program.to_bytes(), corpus.bytes(name), "{name}");
            run(&corpus, case, &binary.id, &program, &interface(binary));

            let listing = corpus.text(&binary.listing);
            let logged = read(listing.as_bytes()).unwrap().remove(0);
            assert_eq!(logged.program, program, "{name}");
            assert_eq!(logged.faults(), [], "{name}");
            for (figure, _, value) in logged.stats().figures() {
                assert_eq!(f64::from(value), binary.stats[figure], "{name}: {figure}");
            }
            // Older and newer versions of Mesa print a few fields differently.
            if matches!(binary.id.as_str(), "r700.in" | "r700.sb") {
                let ours = Shader::from(program).to_string();
                assert_eq!(word_lines(&ours), word_lines(&listing), "{name}");
            }
        }
    }
}

const FIGURES: [&str; 6] = [
    "dw",
    "gpr",
    "alu_groups",
    "alu_clauses",
    "alu",
    "fetch_clauses",
];

/// Sums over the cases for which Mesa has all three of its binaries.
#[derive(Default)]
struct Totals {
    cases: u32,
    /// The figures, and then the groups executed.
    rows: BTreeMap<&'static str, [u64; 7]>,
}

impl Totals {
    /// Adds our program for a case, and Mesa's, if the case is one that counts.
    fn add(&mut self, corpus: &Corpus, case: &Case, row: &'static str, ours: &Program, ran: u64) {
        let stats = ours.stats();
        let of_mesa =
            |b: &Binary| format!(", {} {}/{}", b.id, b.stats["alu_groups"], b.stats["gpr"]);
        let of_mesa: String = binaries(case).map(of_mesa).collect();
        println!(
            "{:>16}: {row} {}/{}{of_mesa}",
            case.name, stats.groups, stats.registers
        );

        let mesa = ["r700.in", "r700.sb", "r700.sfn"].map(|id| Some((id, case.binary(id)?)));
        if mesa.iter().any(Option::is_none) {
            return;
        }
        self.cases += 1;
        let figure = |name| stats.figures().into_iter().find(|f| f.0 == name).unwrap().2;
        self.add_row(row, FIGURES.map(|name| figure(name).into()), ran);
        for (id, binary) in mesa.into_iter().flatten() {
            let ran = run(
                corpus,
                case,
                id,
                &program(corpus, binary),
                &interface(binary),
            );
            self.add_row(id, FIGURES.map(|name| binary.stats[name] as u64), ran);
        }
    }

    fn add_row(&mut self, row: &'static str, figures: [u64; 6], executed: u64) {
        let sums = self.rows.entry(row).or_default().iter_mut();
        for (sum, figure) in sums.zip(figures.into_iter().chain([executed])) {
            *sum += figure;
        }
    }

    /// The registers, the groups and the groups executed.
    fn of(&self, row: &str) -> [u64; 3] {
        let [_, registers, groups, .., executed] = self.rows[row];
        [registers, groups, executed]
    }

    /// Writes past the harness's capture, so that a plain `cargo test` shows it.
    fn print(&self) {
        let names = FIGURES.iter().chain(&["executed"]);
        let mut text = format!("\nR700, {:>3} cases", self.cases);
        text.extend(names.map(|name| format!("{name:>14}")));
        for (row, sums) in &self.rows {
            text += &format!("\n{row:15}");
            text.extend(sums.map(|sum| format!("{sum:>14}")));
        }
        writeln!(std::io::stderr(), "{text}").unwrap();
    }

    /// The targets are set for the standard corpus and the default effort.
    fn has_targets(&self) -> bool {
        !cfg!(debug_assertions) && std::env::var_os("SHADELANE_GPU_CORPUS").is_none()
    }
}

#[test]
fn opt_keeps_the_values_and_beats_sb() {
    let Some(corpus) = Corpus::find() else { return };
    let mut totals = Totals::default();
    for case in &corpus.cases {
        // A debug build leaves out the code that Mesa has optimised already.
        let is_wanted = |binary: &&Binary| !cfg!(debug_assertions) || binary.id.ends_with("in");
        for binary in binaries(case).filter(is_wanted) {
            let is_the_log = binary.id == "r700.seed_in";
            let options = if is_the_log {
                Options::default()
            } else {
                options(2)
            };
            let output = optimized(&program(&corpus, binary), &options);
            let what = format!("opt of {}", binary.id);
            let executed = run(&corpus, case, &what, &output, &interface(binary));
            if binary.id == "r700.in" {
                totals.add(&corpus, case, "opt", &output, executed);
            }
            let stats = output.stats();
            assert!(
                !is_the_log || (stats.groups <= 30 && stats.registers <= 3),
                "{stats}"
            );
        }
    }
    totals.print();
    if totals.has_targets() {
        let ([registers, groups, executed], sb) = (totals.of("opt"), totals.of("r700.sb"));
        assert!(registers <= sb[0] && groups * 10 <= sb[1] * 9 && executed < sb[2]);
    }
}

#[test]
fn compile_gives_the_values_and_beats_mesa() {
    let Some(corpus) = Corpus::find() else { return };
    let mut totals = Totals::default();
    for case in corpus
        .cases
        .iter()
        .filter(|case| binaries(case).next().is_some())
    {
        let compiled = compile(&module(&corpus.text(&case.source)), &options(2));
        let compiled = compiled.unwrap_or_else(|error| panic!("{}: {error}", case.name));
        // Through JSON, as a driver would get it.
        let json = serde_json::to_value(&compiled.interface).unwrap();
        let interface = serde_json::from_value(json).unwrap();
        let executed = run(&corpus, case, "compile", &compiled.program, &interface);
        totals.add(&corpus, case, "compile", &compiled.program, executed);
    }
    totals.print();
    if totals.has_targets() {
        let [registers, groups, executed] = totals.of("compile");
        assert!(groups <= 700 && registers <= 170);
        assert!(executed < totals.of("r700.sb")[2].min(totals.of("r700.sfn")[2]));
    }
}

//! Mesa's binaries prove the decoder, validator and simulator, which then judge our own code.

use shadelane_front::Language;
use shadelane_gpu::testing::Totals;
use shadelane_gpu::testing::corpus::{Binary, Case, Corpus, Status};
use shadelane_r700::isa::Program;
use shadelane_r700::{Interface, Options, Shader, Stats, compile, read};

use crate::support::{check, options, try_module, try_optimized};

/// Mesa's code before its optimiser, after it, and from the back end that replaced both.
const MESA: [&str; 3] = [BEFORE_SB, AFTER_SB, "r700.sfn"];
const BEFORE_SB: &str = "r700.in";
const AFTER_SB: &str = "r700.sb";
const COLUMNS: [&str; 7] = [
    "dw",
    "gpr",
    "alu_groups",
    "alu_clauses",
    "alu",
    "fetch_clauses",
    "executed",
];

fn program(corpus: &Corpus, binary: &Binary) -> Program {
    let program = Program::from_bytes(&corpus.bytes(&binary.file));
    program.unwrap_or_else(|error| panic!("{}: {error}", binary.file))
}

fn interface(binary: &Binary) -> Interface {
    serde_json::from_value(binary.interface.clone()).unwrap()
}

/// Checks the values that a program gives, and says how many groups it executed.
fn run(
    corpus: &Corpus,
    case: &Case,
    program: &Program,
    interface: &Interface,
) -> Result<u64, String> {
    let sets = corpus.sets(case);
    sets.iter().map(|set| check(program, interface, set)).sum()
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
        for binary in case.binaries_for("r700") {
            let (name, program) = (&binary.file, program(&corpus, binary));
            assert_eq!(program.to_bytes(), corpus.bytes(name), "{name}");
            if binary.status != Status::DecodeOnly {
                let verdict = run(&corpus, case, &program, &interface(binary));
                let should_pass = binary.status == Status::Runs;
                assert_eq!(verdict.is_ok(), should_pass, "{name}: {verdict:?}");
            }

            let listing = corpus.text(&binary.listing);
            let logged = read(listing.as_bytes()).unwrap().remove(0);
            assert_eq!(logged.program, program, "{name}");
            assert_eq!(logged.faults(), [], "{name}");
            for (figure, _, value) in logged.stats().figures() {
                assert_eq!(f64::from(value), binary.stats[figure], "{name}: {figure}");
            }
            // Older and newer versions of Mesa print a few fields differently.
            if matches!(binary.id.as_str(), BEFORE_SB | AFTER_SB) {
                let ours = Shader::from(program).to_string();
                assert_eq!(word_lines(&ours), word_lines(&listing), "{name}");
            }
        }
    }
}

/// One case. It counts towards the totals if Mesa has all three of its binaries for it.
struct Trial<'a> {
    corpus: &'a Corpus,
    case: &'a Case,
    totals: Option<&'a mut Totals>,
}

impl Trial<'_> {
    /// Checks the values that a program gives, and adds its figures to a row of the totals.
    fn measure(
        &mut self,
        row: &'static str,
        program: &Program,
        stats: Stats,
        interface: &Interface,
    ) -> Result<(), String> {
        let executed = run(self.corpus, self.case, program, interface);
        let executed = executed.map_err(|error| format!("{row}: {error}"))?;
        let figures = stats.report().stats;
        if let Some(totals) = &mut self.totals {
            totals.add(&self.case.name, row, |name| match name {
                "executed" => executed as f64,
                _ => figures[name].value,
            });
        }
        Ok(())
    }

    fn measure_mesa(&mut self) -> Result<(), String> {
        for id in MESA {
            if let Some(binary) = runnable(self.case, id) {
                let program = program(self.corpus, binary);
                let stats = Stats {
                    registers: binary.stats["gpr"] as u32,
                    ..program.stats()
                };
                self.measure(id, &program, stats, &interface(binary))?;
            }
        }
        Ok(())
    }

    fn optimize(&mut self) -> Result<(), String> {
        // A debug build leaves out the code that Mesa has optimised already.
        let is_wanted = |binary: &&Binary| {
            binary.status == Status::Runs && (!cfg!(debug_assertions) || binary.id.ends_with("in"))
        };
        for binary in self.case.binaries_for("r700").filter(is_wanted) {
            let (input, interface) = (program(self.corpus, binary), interface(binary));
            if binary.id != BEFORE_SB {
                let output = try_optimized(&input, &options(2))?;
                run(self.corpus, self.case, &output, &interface)?;
                continue;
            }
            // sb is told which registers are inputs.
            let count = interface.inputs.values().max().map_or(1, |last| last + 1);
            for (row, inputs) in [("opt", None), ("opt --inputs", Some(count.into()))] {
                let output = try_optimized(
                    &input,
                    &Options {
                        inputs,
                        ..options(2)
                    },
                )?;
                self.measure(row, &output, output.stats(), &interface)?;
            }
        }
        Ok(())
    }

    fn compile(&mut self) -> Result<(), String> {
        let module = try_module(Language::Glsl, &self.corpus.text(&self.case.source), true)?;
        let compiled = compile(&module, &options(2)).map_err(|error| error.to_string())?;
        // Through JSON, as a driver would get it.
        let json = serde_json::to_value(&compiled.interface).unwrap();
        let (program, interface) = (compiled.program, serde_json::from_value(json).unwrap());
        self.measure("compile", &program, program.stats(), &interface)
    }
}

fn runnable<'a>(case: &'a Case, id: &str) -> Option<&'a Binary> {
    case.binary(id)
        .filter(|binary| binary.status == Status::Runs)
}

#[test]
fn opt_and_compile_give_the_values_and_beat_mesa() {
    let Some(corpus) = Corpus::find() else { return };
    let (mut totals, mut failures) = (Totals::new(&COLUMNS), Vec::new());
    let is_for_r700 = |case: &&Case| case.binaries_for("r700").next().is_some();
    for case in corpus.cases.iter().filter(is_for_r700) {
        let counts = MESA.iter().all(|id| runnable(case, id).is_some());
        let mut trial = Trial {
            corpus: &corpus,
            case,
            totals: counts.then_some(&mut totals),
        };
        let outcomes = [trial.measure_mesa(), trial.optimize(), trial.compile()];
        let errors = outcomes.into_iter().filter_map(Result::err);
        failures.extend(errors.map(|error| format!("{}: {error}", case.name)));
    }
    totals.print("R700");
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    // The goals are for the default effort.
    if corpus.has_goals && !cfg!(debug_assertions) {
        let of = |row| ["gpr", "alu_groups", "executed"].map(|column| totals.get(row, column));
        let ([registers, groups, executed], sb) = (of("opt"), of(AFTER_SB));
        assert!(registers <= sb[0] && groups <= 0.9 * sb[1] && executed < sb[2]);
        let [registers, groups, executed] = of("compile");
        assert!(groups <= 700.0 && registers <= 170.0);
        assert!(MESA.into_iter().all(|row| executed < of(row)[2]));
    }
}

#[test]
fn the_shader_of_the_bug_report_takes_30_groups_and_3_registers() {
    let Some(corpus) = Corpus::find().filter(|corpus| corpus.has_goals) else {
        return;
    };
    let mut cases = corpus.cases.iter();
    let binary = cases.find_map(|case| case.binary("r700.seed_in")).unwrap();
    let output = try_optimized(&program(&corpus, binary), &Options::default());
    let stats = output.unwrap().stats();
    assert!(stats.groups <= 30 && stats.registers <= 3, "{stats}");
}

//! Mesa's own code proves the decoder, the validator and the simulator.

use shadelane_bifrost::{Binary, Interface, Stats, simulate, validate};
use shadelane_gpu::testing::corpus::{self, Case, Corpus, Status};
use shadelane_ir::launch::Watch;

fn binaries(corpus: &Corpus) -> impl Iterator<Item = (&Case, &corpus::Binary)> {
    let all = corpus.cases.iter();
    all.flat_map(|case| {
        case.binaries_for("bifrost")
            .map(move |binary| (case, binary))
    })
}

#[test]
fn gpu_corpus_bifrost_binaries_read_as_in_mesa() {
    let Some(corpus) = Corpus::find() else { return };
    for (_, mesa) in binaries(&corpus) {
        let (name, bytes) = (&mesa.file, corpus.bytes(&mesa.file));
        let binary = Binary::decode(&bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(
            binary.encode().unwrap() == bytes,
            "{name} encodes to other bytes"
        );
        validate(&binary).unwrap_or_else(|error| panic!("{name}: {error}"));

        let second = mesa
            .varying
            .iter()
            .map(|v| (v.offset, &v.listing, &v.stats));
        let programs: Vec<_> = [(0, &mesa.listing, &mesa.stats)]
            .into_iter()
            .chain(second)
            .collect();
        assert_eq!(binary.programs.len(), programs.len(), "{name}");
        for (program, (offset, listing, figures)) in binary.programs.iter().zip(programs) {
            assert_eq!(program.offset, offset, "{name}");
            let (ours, theirs) = (program.to_string(), corpus.text(listing));
            for (ours, theirs) in ours.lines().zip(theirs.lines()) {
                assert_eq!(ours, theirs, "{listing}");
            }
            assert_eq!(ours.len(), theirs.len(), "{listing}");

            let ours = Stats::of(program, &[]).report().stats;
            for figure in [
                "inst",
                "tuples",
                "clauses",
                "cycles",
                "arith",
                "texture",
                "vary",
                "ldst",
                "quadwords",
                "threads",
            ] {
                let (ours, theirs) = (ours[figure].value, figures[figure]);
                assert!(
                    (ours - theirs).abs() < 1e-4,
                    "{listing}: {figure} is {ours}, not {theirs}"
                );
            }
        }
    }
    println!(
        "{} Bifrost binaries read as in Mesa",
        binaries(&corpus).count()
    );
}

#[test]
fn gpu_corpus_bifrost_binaries_give_their_values() {
    let Some(corpus) = Corpus::find() else { return };
    let runnable = binaries(&corpus).filter(|(_, mesa)| mesa.status != Status::DecodeOnly);
    for (case, mesa) in runnable {
        let (name, bytes) = (&mesa.file, corpus.bytes(&mesa.file));
        let interface: Interface = serde_json::from_value(mesa.interface.clone()).unwrap();
        assert_eq!(serde_json::to_value(&interface).unwrap(), mesa.interface);
        let verdict = corpus.sets(case).iter().try_for_each(|set| {
            let run = simulate(&bytes, &interface, &set.workload, &Watch::default());
            set.check(
                &run.unwrap_or_else(|error| panic!("{name}: {error}"))
                    .results,
            )
        });
        match mesa.status {
            Status::Wrong => assert!(verdict.is_err(), "{name} is miscompiled, but passes"),
            _ => assert_eq!(verdict, Ok(()), "{name}"),
        }
    }
}

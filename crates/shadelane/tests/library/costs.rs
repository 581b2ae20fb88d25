//! A cost report weighs each loop by how often it runs, and the gate goes by that.

use shadelane::gpu::baseline::Baseline;
use shadelane::gpu::report::Report;
use shadelane::gpu::{self, Target};
use shadelane::{CompileOptions, Language, Source};

const TARGETS: [Target; 2] = [Target::R700, Target::Bifrost];
const TAP: &str = "sum += textureLod(picture, uv + sum.xy, 0.0);";

fn report(file: &str, target: Target, body: &str) -> Report {
    let text = format!(
        "#version 330
        uniform sampler2D picture; uniform int count; in vec2 uv; out vec4 sum;
        void main() {{ sum = vec4(0);
        {}
        }}",
        body.replace("TAP", TAP)
    );
    let source = CompileOptions {
        language: Language::Glsl,
        ..CompileOptions::default()
    };
    let options = gpu::Options {
        effort: Some(0),
        ..Default::default()
    };
    let compiled = gpu::compile(&[Source::new(file, &text)], &source, target, &options);
    compiled.unwrap().report
}

fn taps(file: &str, target: Target, count: u32) -> Report {
    report(
        file,
        target,
        &format!("for (int i = 0; i < {count}; i++) TAP"),
    )
}

fn stored(report: &Report) -> Baseline {
    Baseline::parse(&serde_json::to_string(report).unwrap()).unwrap()
}

#[test]
fn loops_of_every_form_are_counted() {
    for (body, counts) in [
        ("for (int i = 0; i < 300; i++) TAP", &[Some(300.0)][..]),
        (
            "for (float x = 8.0; x > 0.0; x -= 1.0 / 64.0) TAP",
            &[Some(512.0)],
        ),
        (
            "for (int i = 0; i < 300 && sum.x < 9.0; i++) TAP",
            &[Some(300.0)],
        ),
        ("int i = 0; do { TAP } while (++i < 300);", &[Some(300.0)]),
        (
            "for (int i = 0; i < 300; i++) { if (uv.x > sum.y) continue; TAP }",
            &[Some(300.0)],
        ),
        (
            "for (int i = 0; i < 300; i++) { TAP if (sum.x > 9.0) break; }",
            &[Some(300.0)],
        ),
        ("for (int i = 0; i < count; i++) TAP", &[None]),
        (
            "for (int i = 1; i < 300; i++) for (int j = 0; j < i; j++) TAP",
            &[Some(299.0), Some(150.0)],
        ),
    ] {
        for target in TARGETS {
            let loops = report("a.frag", target, body).loops;
            let found = Vec::from_iter(loops.iter().map(|own| own.iterations));
            assert_eq!(found, counts, "{target:?}: {body}");
            assert!(loops.iter().all(|own| own.place.line == 4));
        }
    }
}

#[test]
fn more_taps_fail_the_gate_and_fewer_pass_it() {
    for target in TARGETS {
        let [few, many, more] = [16, 256, 300].map(|count| taps("a.frag", target, count));
        let passes = |old, new: &Report| stored(old).compare(std::slice::from_ref(new)).passes();
        assert!(!passes(&few, &many) && !passes(&many, &more), "{target:?}");
        assert!(passes(&many, &few) && passes(&more, &many), "{target:?}");
    }
}

#[test]
fn a_loop_of_unknown_count_is_named_and_a_new_one_fails() {
    for target in TARGETS {
        let unknown = report("a.frag", target, "for (int i = 0; i < count; i++) TAP");
        let comparison = stored(&taps("a.frag", target, 256)).compare(&[unknown]);
        assert!(!comparison.passes());
        assert!(
            comparison
                .to_string()
                .contains("a.frag:4: a loop whose count is unknown")
        );
    }
}

#[test]
fn a_path_is_matched_however_it_is_spelled_and_no_match_fails() {
    let baseline = stored(&taps("shaders/a.frag", Target::Bifrost, 2));
    for (file, compared) in [
        ("./shaders/a.frag", 1),
        ("shaders/../shaders//a.frag", 1),
        ("/checkout/shaders/a.frag", 1),
        ("shaders\\a.frag", 1),
        ("shaders/b.frag", 0),
    ] {
        let comparison = baseline.compare(&[taps(file, Target::Bifrost, 2)]);
        assert_eq!(
            (comparison.compared, comparison.passes()),
            (compared, compared == 1)
        );
    }
}

#[test]
fn a_baseline_of_the_first_release_still_gates() {
    let baseline = Baseline::parse(include_str!("costs/first-release.json")).unwrap();
    for target in TARGETS {
        assert!(baseline.compare(&[taps("a.frag", target, 4)]).passes());
        for count in [5, 256] {
            let comparison = baseline.compare(&[taps("a.frag", target, count)]);
            assert!(comparison.regressions() > 0, "{target:?}: {count}");
        }
    }
}

#[test]
fn a_report_ranks_lines_bounds_paths_and_names_what_delays_depth() {
    let body = "if (uv.y > 2.0) discard;
        if (uv.x > 0.5)
            for (int i = 0; i < 300; i++) TAP
        else
            for (int i = 0; i < 100; i++) sum = sin(sum + uv.x);";
    for target in TARGETS {
        let report = report("a.frag", target, body);
        let shares = Vec::from_iter(report.lines.iter().map(|own| own.percent));
        assert!(
            shares.is_sorted_by(|a, b| a >= b) && (shares.iter().sum::<f64>() - 100.0).abs() < 0.1
        );
        assert!([6, 8].contains(&report.lines[0].place.line));
        assert!(report.functions[0].name == "main" && report.functions[0].percent > 90.0);
        let causes = Vec::from_iter(report.late_depth.iter().map(|own| own.place.line));
        assert_eq!(causes, [4]);
    }
}

#[test]
fn the_paths_are_those_of_the_cheaper_and_the_costlier_arm() {
    let arm = |count| format!("for (int i = 0; i < {count}; i++) sum = sin(sum + uv.x);");
    for (target, unit) in TARGETS.into_iter().zip(["alu_groups", "cycles"]) {
        let paths = |body: &str| {
            let report = report("a.frag", target, body);
            ["shortest", "longest"]
                .map(|end| report.programs["main"].stats[&*format!("{end}_path_{unit}")].value)
        };
        let both = paths(&format!("if (uv.x > 0.5) {} else {}", arm(900), arm(300)));
        for (found, alone) in both
            .into_iter()
            .zip([300, 900].map(|count| paths(&arm(count))))
        {
            assert!(
                alone.iter().all(|own| (found / own - 1.0).abs() < 0.05),
                "{both:?}, {alone:?}"
            );
        }
    }
}

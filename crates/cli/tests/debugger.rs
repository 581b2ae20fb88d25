//! The debugging commands and listings, run on files.

mod common;

use std::fs;
use std::process::Command;

use common::Folder;

const LENS: &str = include_str!("../../../examples/debugging/lens.sksl");

#[test]
fn a_nan_is_found_traced_and_shown() {
    let folder = Folder::with(&[("lens.sksl", LENS)]);
    let [report, _] = folder.run("render lens.sksl --size 64x64 --find-nan", 0);
    assert!(report.starts_with("lens.sksl:3:15: `sqrt(1 - dot(p, p))` made a NaN\n"));
    assert!(report.contains("868 pixels; debug one with --pixel 0,0"));
    let [log, _] = folder.run("trace lens.sksl --size 64x64 --pixel 0,0", 0);
    assert!(log.contains("p = (-0.984375, -0.984375)") && log.contains("z = NaN"));
    folder.run("trace lens.sksl --size 64x64 --pixel 64,0", 1);
    folder.run("trace lens.sksl", 2);
    folder.run("render lens.sksl --size 64x64 --show 3:z -o z.png", 0);
    assert_eq!(folder.picture("z.png").to_rgba8()[(32, 32)].0, [255; 4]);
}

#[test]
fn a_nan_is_found_in_the_child_effects_that_are_evaluated() {
    let outer = "uniform shader image; uniform colorFilter tone;
        half4 main(float2 xy) { return xy.x < 3 ? tone.eval(image.eval(xy + 70)) : half4(1); }";
    let copy = "uniform shader image; half4 main(float2 xy) { return image.eval(xy); }";
    let tone = "half4 main(half4 color) { return log(-color.aaaa); }";
    let folder = Folder::with(&[
        ("outer.sksl", outer),
        ("copy.sksl", copy),
        ("lens.sksl", LENS),
        ("tone.sksl", tone),
    ]);
    let inputs = "-i image=copy.sksl -i image.image=lens.sksl -i tone=tone.sksl --size 8x2";
    let [report, _] = folder.run(
        &format!("render outer.sksl {inputs} --find-nan -o a.png"),
        0,
    );
    let places: Vec<_> = report
        .lines()
        .filter(|line| !line.contains("    operands") && !line.contains("    result"))
        .collect();
    let expected = [
        "lens.sksl:3:15: `sqrt(1 - dot(p, p))` made a NaN",
        "    6 evaluations of `image.image`; one is at 70,70",
        "tone.sksl:1:34: `log(-color.aaaa)` made a NaN",
        "    6 evaluations of `tone`; one is at 0,0",
    ];
    assert_eq!(places, expected);
    folder.run(&format!("render outer.sksl {inputs} --expect a.png"), 0);
}

#[test]
fn the_debugger_follows_a_script_through_a_saved_trace() {
    let script = "break 4\ncontinue\nvars\nback\nprint p\nstack\n";
    let folder = Folder::with(&[("lens.sksl", LENS), ("script", script), ("bad.json", "{")]);
    folder.run("trace lens.sksl --pixel 0,0 -o trace.json", 0);
    let mut debug = Command::new(env!("CARGO_BIN_EXE_shadelane"));
    debug.arg("debug").arg(folder.path("trace.json"));
    let done = debug
        .stdin(fs::File::open(folder.path("script")).unwrap())
        .output();
    let expected = [
        "breakpoints: 4",
        "line 4: return half4(p, z, 1);",
        "* z = NaN",
        "* p = (-0.984375, -0.984375)",
        "* xy = (0.5, 0.5)",
        "line 3: float z = sqrt(1 - dot(p, p));  // A NaN outside the circle.",
        "p = (-0.984375, -0.984375)",
        "#0 half4 main(float2 xy), line 3\n",
    ];
    assert_eq!(done.unwrap().stdout, expected.join("\n").as_bytes());
    assert!(folder.run("debug bad.json", 1)[1].contains("the trace is damaged"));
}

#[test]
fn a_listing_renders_as_its_source_does() {
    let folder = Folder::with(&[("lens.sksl", LENS)]);
    folder.run(
        "compile lens.sksl --target skrp --trace 1,2 -o lens.skrp",
        0,
    );
    folder.run(
        "render lens.skrp --size 64x64 --backend pipeline -o a.png",
        0,
    );
    folder.run("render lens.sksl --size 64x64 -o b.png", 0);
    assert_eq!(folder.picture("a.png"), folder.picture("b.png"));
}

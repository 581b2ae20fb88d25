//! The commands for Mali Bifrost.

#[allow(dead_code, reason = "other tests use the rest")]
mod common;

use std::fs;

use common::Folder;

const KERNEL: &str = "#version 450
layout(local_size_x = 4) in;
buffer Numbers { uint numbers[]; };
uniform uint step;
void main() {
    uint i = gl_GlobalInvocationID.x;
    numbers[i] = i * step;
}
";

#[test]
fn a_kernel_is_compiled_listed_compared_and_simulated() {
    let folder = Folder::with(&[("a.comp", KERNEL)]);
    let [listing, _] = folder.run("compile a.comp --target bifrost", 0);
    let [json, _] = folder.run("compile a.comp --target bifrost -o a.bin --json", 0);
    assert_eq!(folder.run("disasm a.bin --target bifrost", 0)[0], listing);
    let bytes = fs::read(folder.path("a.bin")).unwrap();
    fs::write(folder.path("cut.bin"), &bytes[..20]).unwrap();
    assert!(folder.run("disasm cut.bin --target bifrost", 1)[1].contains("(byte 16)"));
    assert!(folder.run("disasm a.comp --target bifrost", 1)[1].contains("is text"));
    assert!(
        folder.run("compile a.comp --target bifrost --stats", 0)[0]
            .contains("7  numbers[i] = i * step;")
    );
    let [passes, _] = folder.run("compile a.comp --target bifrost --dump-passes", 0);
    assert!(
        ["select", "schedule", "allocate", "pack"]
            .iter()
            .all(|pass| passes.contains(pass))
    );

    folder.run(
        "run a.comp --backend bifrost --groups 2 -u step=3 -b Numbers=zeros:32 --save Numbers=out",
        0,
    );
    let expected: Vec<u8> = (0..8u32).flat_map(|i| (3 * i).to_le_bytes()).collect();
    assert_eq!(fs::read(folder.path("out")).unwrap(), expected);

    fs::write(folder.path("old.json"), json).unwrap();
    folder.run("compile a.comp --target bifrost --baseline old.json", 0);
    fs::write(
        folder.path("a.comp"),
        KERNEL.replace("i * step", "i / step"),
    )
    .unwrap();
    assert!(
        folder.run("compile a.comp --target bifrost --baseline old.json", 1)[0].contains("worse")
    );
}

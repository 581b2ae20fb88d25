//! Code that is broken on purpose must be refused, with the place and the cause.

use shadelane_bifrost::binary::{Clause, Flow};
use shadelane_bifrost::isa::Message;
use shadelane_bifrost::{Binary, Compiled, validate};
use shadelane_gpu::Workload;

use crate::support::{compile, run};

fn kernel() -> (Compiled, Workload) {
    let text =
        "#version 450\nlayout(local_size_x = 4) in; layout(binding = 0) buffer B { uint b[]; };
        void main() { uint i = gl_GlobalInvocationID.x; b[i] = b[i] * 3u + i; }";
    let workload = Workload {
        buffers: [(0, vec![5; 4])].into(),
        groups: [1; 3],
        local_size: [4, 1, 1],
        ..Workload::default()
    };
    (compile("a.comp", text).unwrap(), workload)
}

/// The error from running the kernel with `change` made to each of its clauses.
fn error_with(change: impl Fn(&mut Clause)) -> String {
    let (mut compiled, workload) = kernel();
    assert_eq!(
        run(&compiled, &workload).unwrap().results.buffers[&0],
        [15, 16, 17, 18]
    );
    let mut clauses = compiled.binary.programs[0].clauses().to_vec();
    clauses.iter_mut().for_each(change);
    let mut binary = Binary::default();
    binary.push(clauses);
    compiled.bytes = binary.encode().unwrap();
    run(&compiled, &workload).unwrap_err().to_string()
}

#[test]
fn broken_rules_are_named() {
    type Change = fn(&mut Clause);
    let cases: [(Change, &str); 7] = [
        (
            |clause| clause.header.waits = 0,
            "is used before the wait for slot",
        ),
        (|clause| clause.header.slot = 6, "must use a slot below 6"),
        (
            |clause| clause.header.flow = Flow::Continue,
            "runs on past its last clause",
        ),
        (
            |clause| clause.header.message = Some(Message::Texture),
            "the wrong type of message",
        ),
        (
            |clause| clause.header.staging_register = 20,
            "r20 is not among the 32 registers",
        ),
        (
            |clause| clause.tuples[0].reads = [None; 3],
            "names a port that is off",
        ),
        (|clause| clause.tuples[0].fau = 0xff, "u127 is not pushed"),
    ];
    for (change, expected) in cases {
        let error = error_with(change);
        assert!(
            error.starts_with("clause_") && error.contains(expected),
            "{error}"
        );
    }
}

#[test]
fn an_access_outside_a_buffer_faults() {
    let (compiled, mut workload) = kernel();
    workload.groups[0] = 2;
    let error = run(&compiled, &workload).unwrap_err().to_string();
    assert!(
        error.contains("byte 16 is outside storage buffer 0"),
        "{error}"
    );
}

#[test]
fn damaged_bytes_are_refused_or_still_run_safely() {
    let (compiled, workload) = kernel();
    assert!((0..compiled.bytes.len()).all(|len| {
        Binary::decode(&compiled.bytes[..len])
            .and_then(|binary| validate(&binary))
            .is_err()
    }));
    let code_bits = compiled.bytes.iter().rposition(|&byte| byte != 0).unwrap() * 8;
    let refused = (0..code_bits).filter(|bit| {
        let mut damaged = compiled.clone();
        damaged.bytes[bit / 8] ^= 1 << (bit % 8);
        let listing = Binary::decode(&damaged.bytes).map(|binary| binary.to_string());
        listing.and_then(|_| run(&damaged, &workload)).is_err()
    });
    assert!(refused.count() > code_bits / 3);
}

#[test]
fn unsupported_features_are_named() {
    let text = "#version 450\nlayout(local_size_x = 1) in; layout(rgba8) uniform image2DMS a;
        void main() { imageStore(a, ivec2(0), 1, vec4(1)); }";
    assert!(
        compile("a.comp", text)
            .unwrap_err()
            .contains("no multisampling")
    );
}

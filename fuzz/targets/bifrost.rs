#![no_main]

use shadelane_bifrost::{Binary, Interface, Stats, simulate};
use shadelane_gpu::Workload;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(binary) = Binary::decode(bytes) else {
        return;
    };
    binary.to_string();
    _ = binary.encode();
    for program in &binary.programs {
        Stats::of(program, &[]);
    }
    let interface = Interface {
        registers: 64,
        preloaded: (0..64).collect(),
        thread_local_bytes: 64,
        shared_bytes: 64,
        targets: bytes.len().is_multiple_of(32).then(Vec::new),
        ..Interface::default()
    };
    let workload = Workload {
        groups: [1; 3],
        local_size: [9, 1, 1],
        invocations: 4,
        ..Workload::default()
    };
    _ = simulate(bytes, &interface, &workload, &shadelane_fuzz::watch());
});

//! The caller's floating-point mode changes no result, and is left as it was.
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#![allow(unsafe_code)]

use std::arch::asm;
use std::hint::black_box;

use shadelane::{Backend, Buffer, RunOptions, Shader};

/// The usual mode, and one that flushes denormals and rounds towards zero.
const MODES: [u32; 2] = match cfg!(target_arch = "x86_64") {
    true => [0x1F80, 0xFFC0],
    false => [0, 0x01C0_0000],
};

fn set_mode(mode: u32) {
    // SAFETY: the test does no arithmetic of its own that rests on the mode, but to observe it.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("ldmxcsr [{}]", in(reg) &raw const mode);
        #[cfg(target_arch = "aarch64")]
        asm!("msr fpcr, {}", in(reg) u64::from(mode));
    }
}

fn flushes_denormals() -> bool {
    black_box(black_box(f32::MIN_POSITIVE) / 2.0).to_bits() == 0
}

fn results(backend: Backend) -> [u32; 6] {
    let shader = Shader::glsl(
        "#version 450
         layout(local_size_x = 1) in;
         layout(std430, binding = 0) buffer Results { float results[]; };
         uniform vec2 given;
         void main() {
             const float folded = 1.0 / 3.0;
             float tiny = 1e-38;
             results[0] = folded;
             results[1] = tiny * 0.3;
             results[2] = given.x;
             results[3] = given.y * 0.5;
             results[4] = 1.0 / (given.y + 3.0);
             results[5] = 0.1;
         }",
    );
    let mut results = [0; 6];
    let mut instance = shader.unwrap().instance();
    instance.set_uniform("given", &[0.1, 1e-40]).unwrap();
    let buffer = Buffer::writable(&mut results).unwrap();
    instance.set_buffer(0, buffer).unwrap();
    let options = RunOptions {
        backend,
        ..RunOptions::default()
    };
    instance.dispatch([1; 3], &options).unwrap();
    results
}

#[test]
fn an_odd_mode_changes_nothing_and_is_kept() {
    let third = 1.0 / 3.0;
    let expected = [third, 1e-38 * 0.3, 0.1, 1e-40 * 0.5, third, 0.1].map(f32::to_bits);
    for backend in Backend::all().filter(|backend| backend.is_available()) {
        set_mode(MODES[1]);
        let (found, is_kept) = (results(backend), flushes_denormals());
        set_mode(MODES[0]);
        assert_eq!(found, expected, "on {backend}");
        assert!(is_kept, "{backend} changed the mode");
    }
}

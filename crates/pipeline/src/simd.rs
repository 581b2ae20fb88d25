//! Compiles each routine once for each family of vector instructions, and picks among those.
#![allow(unsafe_code)]

use crate::stage::{Machine, Stage};

/// The vector instructions that stages use. It names only what this CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    /// What the build's target always has, such as SSE2, NEON or WebAssembly's `simd128`.
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

const BASELINE_HAS_FMA: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

/// The body of a routine. It must be inlined, with all that it calls, to use the wider vectors.
pub(crate) trait Work {
    /// Says whether to jump.
    fn run<const HAS_FMA: bool>(stage: &Stage, machine: &mut Machine) -> bool;
}

/// A stage's code.
#[derive(Clone, Copy)]
pub(crate) struct Routine(unsafe fn(&Stage, &mut Machine) -> bool);

impl Routine {
    #[inline(always)]
    pub fn call(self, stage: &Stage, machine: &mut Machine) -> bool {
        // SAFETY: it needs only the CPU features of the `Simd` that made it, which were detected.
        unsafe { (self.0)(stage, machine) }
    }
}

impl Simd {
    /// All that this CPU has, the widest last.
    pub fn available() -> impl Iterator<Item = Simd> {
        #[cfg(target_arch = "x86_64")]
        let wider = {
            use std::arch::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("fma");
            let avx512 = avx2 && has!("avx512f") && has!("avx512dq") && has!("avx512vl");
            [avx2.then_some(Level::Avx2), avx512.then_some(Level::Avx512)]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let wider = [None];
        let wider = wider.into_iter().flatten();
        [Level::Baseline].into_iter().chain(wider).map(Simd)
    }

    pub fn widest() -> Simd {
        Self::available().last().unwrap_or(Simd(Level::Baseline))
    }

    pub(crate) fn routine<W: Work>(self) -> Routine {
        Routine(match self.0 {
            Level::Baseline => W::run::<BASELINE_HAS_FMA>,
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => with_avx2::<W>,
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => with_avx512::<W>,
        })
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn with_avx2<W: Work>(stage: &Stage, machine: &mut Machine) -> bool {
    W::run::<true>(stage, machine)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,avx512f,avx512dq,avx512vl")]
fn with_avx512<W: Work>(stage: &Stage, machine: &mut Machine) -> bool {
    W::run::<true>(stage, machine)
}

/// `value as i32` where that fits, and otherwise `i32::MIN`. Unlike `as`, it vectorises on x86.
#[inline(always)]
pub(crate) fn truncate(value: f32) -> i32 {
    let least = i32::MIN as f32;
    let fitting = if value.abs() < -least { value } else { least };
    // SAFETY: it is finite and within the range of an `i32`.
    unsafe { fitting.to_int_unchecked() }
}

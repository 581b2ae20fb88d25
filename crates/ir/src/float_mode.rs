//! Shields Rust code from the floating-point mode of the thread that calls it.
//!
//! Audio code, and libraries built with `-ffast-math`, leave denormals flushed or another rounding.
#![allow(unsafe_code)]

/// Runs `work` rounding to nearest and keeping denormals, then puts the thread's mode back.
pub fn with_default_float_mode<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(u32);

    impl Drop for Restore {
        fn drop(&mut self) {
            register::write(self.0);
        }
    }

    /// Keeps the compiler from moving arithmetic across the changes of mode.
    #[inline(never)]
    fn call<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    let _restore = Restore(register::read());
    register::write(register::DEFAULT);
    std::hint::black_box(call(std::hint::black_box(work)))
}

/// Whether this thread has done an invalid operation since [`clear_invalid`]. Only x86 is asked.
pub fn has_raised_invalid() -> bool {
    register::read() & INVALID != 0
}

pub fn clear_invalid() {
    if has_raised_invalid() {
        register::write(register::read() & !INVALID);
    }
}

/// The sticky flag in MXCSR.
const INVALID: u32 = 1;

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub const DEFAULT: u32 = 0x1F80;

    pub fn read() -> u32 {
        let mut mode = 0u32;
        // SAFETY: it writes only `mode`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack)) };
        mode
    }

    pub fn write(mode: u32) {
        // SAFETY: the mode is the one that Rust expects, or the one that the thread came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub const DEFAULT: u32 = 0;

    pub fn read() -> u32 {
        let mode: u64;
        // SAFETY: it only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack)) };
        mode as u32
    }

    pub fn write(mode: u32) {
        // SAFETY: the mode is the one that Rust expects, or the one that the thread came with.
        unsafe { asm!("msr fpcr, {}", in(reg) u64::from(mode), options(nostack)) };
    }
}

/// WebAssembly has no modes, and on other CPUs the mode is left to the caller.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub const DEFAULT: u32 = 0;

    pub fn read() -> u32 {
        DEFAULT
    }

    pub fn write(_: u32) {}
}

//! Memory that holds code. No thread can ever both write it and run it.
#![allow(unsafe_code)]

pub(crate) use system::Mapping;

#[cfg(not(all(target_os = "macos", target_arch = "aarch64")))]
mod system {
    use std::io;

    use memmap2::{Mmap, MmapMut};

    pub(crate) struct Mapping(Mmap);

    impl Mapping {
        pub(crate) fn new(bytes: &[u8]) -> io::Result<Self> {
            let mut memory = MmapMut::map_anon(bytes.len())?;
            memory.copy_from_slice(bytes);
            let memory = memory.make_exec()?;
            super::flush(&memory);
            Ok(Self(memory))
        }

        pub(crate) fn start(&self) -> *const u8 {
            self.0.as_ptr()
        }
    }
}

/// A hardened program may only run code from a `MAP_JIT` region, which each thread sees as either
/// writable or executable.
#[cfg(all(target_os = "macos", target_arch = "aarch64"))]
mod system {
    use std::{io, ptr, slice};

    pub(crate) struct Mapping(&'static [u8]);

    impl Mapping {
        pub(crate) fn new(bytes: &[u8]) -> io::Result<Self> {
            let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
            let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT;
            // SAFETY: the region is new, has the length of `bytes`, and lasts until `drop`.
            let code = unsafe {
                let start = libc::mmap(ptr::null_mut(), bytes.len(), access, flags, -1, 0);
                if start == libc::MAP_FAILED {
                    return Err(io::Error::last_os_error());
                }
                libc::pthread_jit_write_protect_np(0);
                ptr::copy_nonoverlapping(bytes.as_ptr(), start.cast(), bytes.len());
                libc::pthread_jit_write_protect_np(1);
                slice::from_raw_parts(start.cast(), bytes.len())
            };
            super::flush(code);
            Ok(Self(code))
        }

        pub(crate) fn start(&self) -> *const u8 {
            self.0.as_ptr()
        }
    }

    impl Drop for Mapping {
        fn drop(&mut self) {
            // SAFETY: this is the region that `new` mapped, and no reference to it is left.
            unsafe { libc::munmap(self.start().cast_mut().cast(), self.0.len()) };
        }
    }
}

/// Drops what this core has fetched ahead. The thread that wrote the code flushed the caches, but on
/// Arm each other thread must do this before it runs that code, which may lie where old code did.
#[inline]
pub(crate) fn synchronize_fetch() {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a barrier touches no memory, register or flag.
    unsafe {
        std::arch::asm!("isb", options(nostack, preserves_flags));
    }
}

/// Makes instruction fetches see new code, as x86 does unasked.
#[cfg(not(target_arch = "aarch64"))]
fn flush(_: &[u8]) {}

#[cfg(all(target_arch = "aarch64", target_vendor = "apple"))]
fn flush(code: &[u8]) {
    unsafe extern "C" {
        fn sys_icache_invalidate(start: *const u8, len: usize);
    }
    // SAFETY: the range is mapped.
    unsafe { sys_icache_invalidate(code.as_ptr(), code.len()) };
}

#[cfg(all(target_arch = "aarch64", windows))]
fn flush(code: &[u8]) {
    const CURRENT_PROCESS: isize = -1;
    unsafe extern "system" {
        fn FlushInstructionCache(process: isize, start: *const u8, len: usize) -> i32;
    }
    // SAFETY: the range is mapped.
    unsafe { FlushInstructionCache(CURRENT_PROCESS, code.as_ptr(), code.len()) };
}

#[cfg(all(target_arch = "aarch64", not(any(target_vendor = "apple", windows))))]
fn flush(code: &[u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let range = code.as_ptr_range();
    // SAFETY: the range is mapped.
    unsafe { __clear_cache(range.start, range.end) };
}

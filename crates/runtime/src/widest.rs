//! Compiles a hot loop a second time, for the CPUs that have AVX2. Both give the same bits.

/// `work`, and all that it calls, must be inlined to gain anything.
#[inline(always)]
pub fn with_widest_isa<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[expect(unsafe_code, reason = "the compiler cannot see the test")]
        // SAFETY: this CPU has AVX2.
        return unsafe { with_avx2(work) };
    }
    work()
}

//! Makes a C entry point of a Rust function. No panic gets past it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ash::vk;

use super::Outcome;

/// An entry point of any signature.
pub type Function = vk::PFN_vkVoidFunction;

pub trait Answer {
    type Raw;
    const AFTER_PANIC: Self::Raw;
    fn raw(self) -> Self::Raw;
}

impl Answer for Outcome {
    type Raw = vk::Result;
    const AFTER_PANIC: vk::Result = vk::Result::ERROR_UNKNOWN;
    fn raw(self) -> vk::Result {
        self.err().unwrap_or(vk::Result::SUCCESS)
    }
}

macro_rules! plain_answers {
    ($($ty:ty = $after_panic:expr),*) => {$(
        impl Answer for $ty {
            type Raw = Self;
            const AFTER_PANIC: Self = $after_panic;
            fn raw(self) -> Self {
                self
            }
        }
    )*};
}

plain_answers!(() = (), u32 = 0, u64 = 0, Function = None);

/// A function whose parameters have the layout of a Vulkan command's.
pub trait Command<Parameters> {
    fn entry_point(self) -> Function;
}

macro_rules! commands {
    () => {};
    ($first:ident $First:ident $(, $arg:ident $Arg:ident)*) => {
        impl<Body, Result, $First, $($Arg),*> Command<($First, $($Arg),*)> for Body
        where
            Body: Fn($First, $($Arg),*) -> Result + Copy,
            Result: Answer,
        {
            fn entry_point(self) -> Function {
                extern "system" fn call<Body, Result, $First, $($Arg),*>(
                    $first: $First,
                    $($arg: $Arg),*
                ) -> Result::Raw
                where
                    Body: Fn($First, $($Arg),*) -> Result + Copy,
                    Result: Answer,
                {
                    const { assert!(size_of::<Body>() == 0) };
                    // SAFETY: the type has no bytes, is `Copy`, and `entry_point` was given one.
                    let body: Body = unsafe { std::mem::zeroed() };
                    let answer = catch_unwind(AssertUnwindSafe(|| body($first, $($arg),*).raw()));
                    answer.unwrap_or(Result::AFTER_PANIC)
                }
                let address = call::<Body, Result, $First, $($Arg),*> as *const ();
                // SAFETY: the caller casts it back to the command's signature before any call.
                unsafe { std::mem::transmute::<*const (), Function>(address) }
            }
        }
        commands!($($arg $Arg),*);
    };
}

commands!(a A, b B, c C, d D, e E, f F, g G, h H, i I, j J, k K);

//! Runs one gang's code for all the gangs of a step, a strip at a time.
//!
//! A *gang* is the vectors that step together in registers. One gang is mostly a chain of dependent
//! instructions, which leaves the CPU waiting, and a copy of the code for each of many vectors
//! outgrows its caches. So this pass cuts straight code into short *strips*, and wraps each in a
//! loop over the gangs: loop fission. The CPU overlaps the iterations, and decodes each strip once.
//! A value that outlives its strip has a slot in each gang's own frame. A uniform one is computed
//! once, ahead of the loop.
//!
//! Gangs branch by themselves, as the threads of a GPU do. A strip runs for a set of *active*
//! gangs. Those that take a divergent branch wait at its label until the code gets there, so a gang
//! whose lanes have all left a loop costs that loop nothing more.
//!
//! ```text
//! L0(x):                          L0:
//!     k = uniform work                k = uniform work
//!     y = sin(x * k)                  for each active gang:
//!     z = y * y + x                       y = sin(gang.x * k); gang.x = y * y + gang.x
//!     if none(z < 4) goto L1(z)           taken |= none(gang.x < 4) << gang
//!     goto L0(z)                      waiting[L1] |= taken; active ^= taken
//! L1(result):                         if active != 0 goto L0
//!                                 L1: active = waiting[L1]
//! ```
//!
//! Here `x`, `z` and `result` were coalesced into one slot, so no edge copies anything.

mod divergence;
mod slots;
mod strips;
mod write;

use shadelane_lanes::Shape;

use crate::frame::Frame;
use crate::live_ranges::LiveRanges;
use crate::machine::Code;
use crate::target::Target;
use divergence::Divergence;
use strips::Limits;

/// Rewrites the code of one gang to run all of a step's. Gives `frame` their layout.
pub(crate) fn fission(code: Code, shape: &Shape, target: &Target, frame: &mut Frame) -> Code {
    let divergence = Divergence::new(&code);
    let ranges = LiveRanges::new(&code);
    let roles = strips::cut(
        &code,
        &divergence,
        &ranges,
        Limits::new(target.tuning, shape.vectors),
        frame,
    );
    let (slots, size) = slots::assign(&code, &divergence, &ranges, &roles, target);
    frame.add_gangs(shape.gangs, size);
    write::write(code, &divergence, &roles, &slots, frame)
}

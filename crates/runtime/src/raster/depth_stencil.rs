//! The depth and stencil tests, on the four pixels of a quad at once.
//!
//! A depth is never negative, so the bits of its float compare as an integer does.

use bytemuck::cast;
use wide::{f32x4, i32x4};

use super::tile::{Layout, Plane};
use super::{State, Stencil, StencilOp};
use crate::Compare;

/// A comparison holds where the difference of its operands is in some range, which wraps around.
#[derive(Clone, Copy)]
struct Comparison {
    /// What takes the start of the range to the least integer, and where its end then is.
    shift: i32x4,
    end: i32x4,
}

impl Comparison {
    fn new(compare: Compare) -> Self {
        let (start, len) = match compare {
            Compare::Never => (0, 0),
            Compare::Less => (i32::MIN, 1 << 31),
            Compare::Equal => (0, 1),
            Compare::LessOrEqual => (i32::MIN, (1 << 31) + 1),
            Compare::Greater => (1, (1 << 31) - 1),
            Compare::NotEqual => (1, u32::MAX),
            Compare::GreaterOrEqual => (0, 1 << 31),
            Compare::Always => (i32::MIN + 1, u32::MAX),
        };
        Self {
            shift: i32x4::splat(i32::MIN.wrapping_sub(start)),
            end: i32x4::splat(i32::MIN.wrapping_add_unsigned(len)),
        }
    }

    /// Neither operand is negative.
    #[inline(always)]
    fn holds(self, a: i32x4, b: i32x4) -> i32x4 {
        (a - b + self.shift).simd_lt(self.end)
    }
}

/// The bits of `new` where `mask` has ones, and elsewhere those of `old`.
#[inline(always)]
pub fn merge(old: i32x4, new: i32x4, mask: i32x4) -> i32x4 {
    old ^ (old ^ new) & mask
}

#[derive(Clone, Copy)]
struct DepthTest {
    plane: usize,
    comparison: Comparison,
    writes: bool,
    is_unorm: bool,
    range: [f32x4; 2],
}

#[derive(Clone, Copy, Default)]
pub struct Tests {
    depth: Option<DepthTest>,
    /// With its first plane.
    stencil: Option<(usize, [Stencil; 2])>,
}

/// The least and the greatest depth that a draw may write.
pub fn depth_range(state: &State) -> [f32; 2] {
    let [near, far] = state.viewport.depths;
    let range = if state.clamps_depth {
        [near.min(far), near.max(far)]
    } else {
        [0.0, 1.0]
    };
    range.map(|end| if end > 0.0 { end.min(1.0) } else { 0.0 })
}

impl Tests {
    pub fn new(state: &State, layout: &Layout) -> Self {
        let depth = layout
            .depth
            .zip(state.depth_test)
            .map(|(plane, compare)| DepthTest {
                plane,
                comparison: Comparison::new(compare),
                writes: state.writes_depth,
                is_unorm: layout.has_unorm_depth,
                range: depth_range(state).map(f32x4::splat),
            });
        Self {
            depth,
            stencil: layout.stencil.zip(state.stencil),
        }
    }

    pub fn without_writes(self) -> Self {
        Self {
            depth: self.depth.map(|test| DepthTest {
                writes: false,
                ..test
            }),
            stencil: None,
        }
    }

    pub fn has_depth(&self) -> bool {
        self.depth.is_some()
    }

    pub fn has_stencil(&self) -> bool {
        self.stencil.is_some()
    }

    pub fn writes_depth(&self) -> bool {
        self.depth.is_some_and(|test| test.writes)
    }

    pub fn writes_stencil(&self) -> bool {
        self.stencil
            .is_some_and(|(_, faces)| faces.iter().any(|face| face.write_mask != 0))
    }

    /// Tests one sample of each pixel of a quad, and gives those of `live` that pass.
    #[inline(always)]
    pub fn apply<const HAS_STENCIL: bool>(
        &self,
        planes: &mut [Plane],
        [place, sample]: [usize; 2],
        depths: f32x4,
        live: i32x4,
        is_front_facing: bool,
    ) -> i32x4 {
        let stencil = self.stencil.as_ref().filter(|_| HAS_STENCIL);
        let stencil =
            stencil.map(|(plane, faces)| (plane + sample, &faces[usize::from(!is_front_facing)]));
        let passes_stencil = stencil.map_or(live, |(plane, face)| {
            let mask = i32x4::splat(face.compare_mask.into());
            let reference = i32x4::splat(face.reference.into());
            live & Comparison::new(face.compare)
                .holds(reference & mask, planes[plane][place] & mask)
        });
        let mut passes = passes_stencil;
        if let Some(test) = &self.depth {
            let depths = depths.fast_max(test.range[0]).fast_min(test.range[1]);
            let new = match test.is_unorm {
                true => (depths * f32::from(u16::MAX)).fast_round_int(),
                false => cast(depths),
            };
            let stored = &mut planes[test.plane + sample][place];
            passes &= test.comparison.holds(new, *stored);
            if test.writes {
                *stored = merge(*stored, new, passes);
            }
        }
        if let Some((plane, face)) = stencil {
            let old = planes[plane][place];
            let outcomes = [
                (face.fail, live),
                (face.depth_fail, passes_stencil),
                (face.pass, passes),
            ];
            let new = outcomes.into_iter().fold(old, |new, (op, mask)| {
                merge(new, change(op, old, face), mask)
            });
            planes[plane][place] = merge(old, new, i32x4::splat(face.write_mask.into()));
        }
        passes
    }
}

/// Only the low eight bits of the result count.
#[inline(always)]
fn change(op: StencilOp, old: i32x4, face: &Stencil) -> i32x4 {
    match op {
        StencilOp::Keep => old,
        StencilOp::Zero => i32x4::ZERO,
        StencilOp::Replace => i32x4::splat(face.reference.into()),
        StencilOp::IncrementAndClamp => (old + 1).min(i32x4::splat(u8::MAX.into())),
        StencilOp::DecrementAndClamp => (old - 1).max(i32x4::ZERO),
        StencilOp::Invert => !old,
        StencilOp::IncrementAndWrap => old + 1,
        StencilOp::DecrementAndWrap => old - 1,
    }
}

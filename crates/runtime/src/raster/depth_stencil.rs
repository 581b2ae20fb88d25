//! The depth and stencil tests, on the pixels of a [block](super::block) at once.
//!
//! A depth is never negative, so the bits of its float compare as an integer does.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16};

use super::block::{Place, Plane};
use super::tile::Layout;
use super::{State, Stencil, StencilOp};
use crate::Compare;

/// Added to a float from 0 to 2^23, it leaves the nearest integer in the low bits.
const ROUNDER: f32 = 8_388_608.0;

/// A comparison holds where the difference of its operands is in some range, which wraps around.
#[derive(Clone, Copy)]
struct Comparison {
    /// What takes the start of the range to the least integer, and where its end then is.
    shift: i32,
    end: i32,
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
            shift: i32::MIN.wrapping_sub(start),
            end: i32::MIN.wrapping_add_unsigned(len),
        }
    }

    /// Neither operand is negative.
    #[inline(always)]
    fn holds<S: Simd>(self, a: i32x16<S>, b: i32x16<S>) -> mask32x16<S> {
        (a - b + self.shift).simd_lt(self.end)
    }
}

/// The bits of `new` where `mask` has ones, and elsewhere those of `old`.
#[inline(always)]
pub fn merge<S: Simd>(old: i32x16<S>, new: i32x16<S>, mask: i32) -> i32x16<S> {
    old ^ (old ^ new) & mask
}

#[derive(Clone, Copy)]
struct DepthTest {
    plane: usize,
    comparison: Comparison,
    writes: bool,
    is_unorm: bool,
    /// The bits of the least depth and the greatest.
    range: [i32; 2],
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
                range: depth_range(state).map(|end| end.to_bits().cast_signed()),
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

    /// Tests one sample of each pixel of a block, and gives those of `live` that pass.
    #[inline(always)]
    pub fn apply<S: Simd, const HAS_STENCIL: bool>(
        &self,
        planes: &mut [Plane],
        (place, sample): (Place, usize),
        depths: f32x16<S>,
        live: mask32x16<S>,
        is_front_facing: bool,
    ) -> mask32x16<S> {
        let (simd, word) = (depths.simd, place.word());
        let stencil = self.stencil.as_ref().filter(|_| HAS_STENCIL);
        let stencil =
            stencil.map(|(plane, faces)| (plane + sample, &faces[usize::from(!is_front_facing)]));
        let mut passes = live;
        if let Some((plane, face)) = stencil {
            let mask = i32::from(face.compare_mask);
            let reference = i32x16::splat(simd, i32::from(face.reference) & mask);
            passes &= Comparison::new(face.compare)
                .holds(reference, planes[plane].get(simd, word) & mask);
        }
        let passes_stencil = passes;
        if let Some(test) = &self.depth {
            let mut new = depths
                .bitcast::<i32x16<S>>()
                .max(test.range[0])
                .min(test.range[1]);
            if test.is_unorm {
                let level = new.bitcast::<f32x16<S>>() * f32::from(u16::MAX) + ROUNDER;
                new = level.bitcast::<i32x16<S>>() & i32::from(u16::MAX);
            }
            let plane = &mut planes[test.plane + sample];
            let old = plane.get(simd, word);
            passes &= test.comparison.holds(new, old);
            if test.writes {
                plane.set(word, passes.select(new, old));
            }
        }
        if let Some((plane, face)) = stencil {
            let old = planes[plane].get(simd, word);
            let mut new = live.select(change(face.fail, old, face), old);
            new = passes_stencil.select(change(face.depth_fail, old, face), new);
            new = passes.select(change(face.pass, old, face), new);
            planes[plane].set(word, merge(old, new, face.write_mask.into()));
        }
        passes
    }
}

/// Only the low eight bits of the result count.
#[inline(always)]
fn change<S: Simd>(op: StencilOp, old: i32x16<S>, face: &Stencil) -> i32x16<S> {
    match op {
        StencilOp::Keep => old,
        StencilOp::Zero => i32x16::splat(old.simd, 0),
        StencilOp::Replace => i32x16::splat(old.simd, face.reference.into()),
        StencilOp::IncrementAndClamp => (old + 1).min(i32::from(u8::MAX)),
        StencilOp::DecrementAndClamp => (old - 1).max(0),
        StencilOp::Invert => !old,
        StencilOp::IncrementAndWrap => old + 1,
        StencilOp::DecrementAndWrap => old - 1,
    }
}

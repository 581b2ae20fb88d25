//! The depth and stencil tests, on the pixels of a [block](super::block) at once.
//!
//! A depth is never negative, so the bits of its float compare as an integer does.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};

use super::block::{Place, Plane, Rejected};
use super::tile::Layout;
use super::{State, Stencil, StencilOp};
use crate::Compare;

/// Added to a float from 0 to 2^23, it leaves the nearest integer in the low bits.
const ROUNDER: f32 = 8_388_608.0;

/// A comparison fails where `(difference ^ flip) + bias` is negative.
#[derive(Clone, Copy)]
struct Comparison {
    flip: i32,
    bias: i32,
    /// If there is one, the difference is its size under this mask.
    size_mask: Option<i32>,
}

impl Comparison {
    fn new(compare: Compare) -> Self {
        let (flip, bias, size_mask) = match compare {
            Compare::Less => (-1, 0, None),
            Compare::LessOrEqual => (-1, 1, None),
            Compare::Greater => (0, -1, None),
            Compare::GreaterOrEqual => (0, 0, None),
            Compare::Equal => (-1, 1, Some(-1)),
            Compare::NotEqual => (0, -1, Some(-1)),
            Compare::Never => (0, -1, Some(0)),
            Compare::Always => (0, 0, Some(0)),
        };
        Self {
            flip,
            bias,
            size_mask,
        }
    }

    /// Neither operand is negative.
    #[inline(always)]
    fn fails<S: Simd>(self, a: i32x16<S>, b: i32x16<S>) -> i32x16<S> {
        let difference = match self.size_mask {
            Some(mask) => (a - b).abs() & mask,
            None => a - b,
        };
        (difference ^ self.flip) + self.bias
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

    /// Whether it only orders float depths.
    pub fn is_usual(&self) -> bool {
        let is_plain = |test: DepthTest| !test.is_unorm && test.comparison.size_mask.is_none();
        self.stencil.is_none() && self.depth.is_some_and(is_plain)
    }

    /// The same, if it [is usual](Self::is_usual), in a form from which the other cases fold away.
    #[inline(always)]
    pub fn known_usual(self) -> Self {
        let test = self.depth.expect("there is a depth test");
        let comparison = Comparison {
            size_mask: None,
            ..test.comparison
        };
        Self {
            depth: Some(DepthTest {
                is_unorm: false,
                comparison,
                ..test
            }),
            stencil: None,
        }
    }

    /// Tests one sample of each pixel of a block, and adds those that fail.
    #[inline(always)]
    pub fn apply<S: Simd>(
        &self,
        planes: &mut [Plane],
        (place, sample): (Place, usize),
        depths: f32x16<S>,
        before: Rejected<S>,
        is_front_facing: bool,
    ) -> Rejected<S> {
        let (simd, word) = (depths.simd, place.word());
        // With no index, which would keep the whole of `self` in memory.
        let stencil = self.stencil.map(|(plane, [front, back])| {
            (plane + sample, if is_front_facing { front } else { back })
        });
        let mut rejected = before;
        if let Some((plane, face)) = stencil {
            let mask = i32::from(face.compare_mask);
            let reference = i32x16::splat(simd, i32::from(face.reference) & mask);
            rejected.0 |= Comparison::new(face.compare)
                .fails(reference, planes[plane].get(simd, word) & mask);
        }
        let after_stencil = rejected;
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
            rejected.0 |= test.comparison.fails(new, old);
            if test.writes {
                plane.set(word, rejected.keep(old, new));
            }
        }
        if let Some((plane, face)) = stencil {
            let old = planes[plane].get(simd, word);
            let mut new = before.keep(old, change(face.fail, old, face));
            new = after_stencil.keep(new, change(face.depth_fail, old, face));
            new = rejected.keep(new, change(face.pass, old, face));
            planes[plane].set(word, merge(old, new, face.write_mask.into()));
        }
        rejected
    }
}

/// Only the low eight bits of the result count.
#[inline(always)]
fn change<S: Simd>(op: StencilOp, old: i32x16<S>, face: Stencil) -> i32x16<S> {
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

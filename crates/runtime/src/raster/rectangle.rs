//! Finds the triangles that make upright rectangles, as sprites, glyphs and full-screen passes do.
//!
//! ```text
//! a ---- b    Two triangles are one rectangle if they meet on b-c, face the viewer squarely, and
//! |    / |    each varying changes along one side only. The planes through a, b and c then hold
//! |  /   |    for d as well. One triangle is a rectangle if the viewport cuts its long side off.
//! c ---- d
//! ```

use bytemuck::cast_slice;
use wide::i32x4;

use super::clip::{Corner, SUBPIXELS};
use super::link::Link;
use crate::kernel::fragment::Slopes;

/// A vertex's place in its chunk, and in the window.
pub type Vertex = (u16, Corner);

pub struct Rectangle {
    /// A corner, the one beside it, and the one above or below it.
    pub vertices: [Vertex; 3],
    /// As the triangles were given.
    pub is_clockwise: bool,
}

impl Rectangle {
    /// The one that a triangle would be half of.
    #[inline(always)]
    pub fn of([a, b, c]: [Vertex; 3]) -> Option<Self> {
        let is_alike = |p: Vertex, q: Vertex, axis: usize| p.1.exact[axis] == q.1.exact[axis];
        let [a, b, c] = match () {
            () if is_alike(a, b, 0) | is_alike(a, b, 1) => {
                match is_alike(b, c, 0) | is_alike(b, c, 1) {
                    true => [b, c, a],
                    false => [a, b, c],
                }
            }
            () if is_alike(b, c, 0) | is_alike(b, c, 1) => [c, a, b],
            () => return None,
        };
        let is_turned = is_alike(a, b, 0);
        let [b, c] = if is_turned { [c, b] } else { [b, c] };
        let is_level = (a.1.depth == b.1.depth) & (a.1.depth == c.1.depth);
        (is_alike(a, b, 1) & is_alike(a, c, 0) & is_level).then_some(Self {
            vertices: [a, b, c],
            is_clockwise: (b.1.at[0] > a.1.at[0]) ^ (c.1.at[1] < a.1.at[1]) ^ is_turned,
        })
    }

    #[inline(always)]
    pub fn is_other_half_of(&self, other: &Self) -> bool {
        let ([a, b, c], [d, far_c, far_b]) = (self.vertices, other.vertices);
        (b.1.exact == far_b.1.exact)
            & (c.1.exact == far_c.1.exact)
            & (a.1.depth == d.1.depth)
            & (self.is_clockwise == other.is_clockwise)
    }

    /// Whether its triangle has every centre that is both in it and in these bounds.
    pub fn is_whole_within(&self, bounds: [i32; 4]) -> bool {
        let [a, b, c] = self.vertices.map(|vertex| vertex.1.at);
        let [width, height] = [b[0] - a[0], c[1] - a[1]];
        let reach = |axis: usize, side: i32| {
            let last = if side > 0 {
                bounds[axis + 2] - 1
            } else {
                bounds[axis]
            };
            i64::from((last * SUBPIXELS + SUBPIXELS / 2 - a[axis]) * side.signum()).max(0)
        };
        let [x, y] = [reach(0, width), reach(1, height)];
        let [width, height] = [width, height].map(|side| i64::from(side.abs()));
        x * height + y * width < width * height
    }

    /// Which way its vertices' words change, if one plane holds for it and for any `other` half.
    #[inline(always)]
    pub fn slopes<'v>(
        &self,
        other: Option<&Self>,
        link: &Link,
        words: impl Fn(u16) -> &'v [u32],
    ) -> Option<Slopes> {
        let changes = |from: Vertex, to: Vertex| match from.0 == to.0 {
            true => 0,
            false => differences(words(from.0), words(to.0)) & link.used_words(),
        };
        let [a, b, c] = self.vertices;
        let [across, down] = [changes(a, b), changes(a, c)];
        let mut faults = (across | down) & link.level_words;
        if let Some([d, far_c, far_b]) = other.map(|own| own.vertices) {
            faults |= changes(b, far_b) | changes(c, far_c);
            faults |= (down | changes(b, d)) & (across | changes(c, d));
        }
        (faults == 0).then_some([across, down])
    }
}

/// A bit for each word that differs.
#[inline(always)]
fn differences(from: &[u32], to: &[u32]) -> u64 {
    let (from, to): (&[[i32; 4]], &[[i32; 4]]) = (cast_slice(from), cast_slice(to));
    from.iter().zip(to).rev().fold(0, |bits, (&from, &to)| {
        let alike = i32x4::from(from).simd_eq(i32x4::from(to)).to_bitmask();
        bits << 4 | u64::from(alike ^ 15)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::raster::link::VARYINGS;

    /// w, a value that follows x, one that follows y, and padding.
    const WORDS: [[u32; 4]; 4] = [[1, 2, 3, 0], [1, 4, 3, 7], [1, 2, 5, 8], [1, 4, 5, 9]];

    fn half(places: [u16; 3]) -> Option<Rectangle> {
        Rectangle::of(places.map(|place| {
            let at = [i32::from(place % 2) * 30, i32::from(place / 2) * 20];
            (place, Corner::default().moved(at.map(|side| side as f32)))
        }))
    }

    #[test]
    fn a_sprite_is_found_unless_a_flat_word_changes() {
        let (first, second) = (half([1, 2, 0]).unwrap(), half([2, 1, 3]).unwrap());
        assert!(second.is_other_half_of(&first) && !first.is_other_half_of(&first));
        let slopes = |level_words| {
            let link = Link {
                rows: VARYINGS + 2,
                level_words,
                ..Link::default()
            };
            first.slopes(Some(&second), &link, |place| &WORDS[usize::from(place)])
        };
        assert_eq!(slopes(0b001), Some([0b010, 0b100]));
        assert_eq!(slopes(0b011), None);
    }

    #[test]
    fn a_triangle_over_a_whole_viewport_is_found() {
        let own = half([0, 1, 2]).unwrap();
        assert!(own.is_whole_within([0, 0, 15, 10]));
        assert!(!own.is_whole_within([0, 0, 17, 10]));
    }
}

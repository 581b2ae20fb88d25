//! The sizes of mipmap levels, and the making of them.

use std::array;

use rayon::prelude::*;
use shadelane_ir::float_mode::with_default_float_mode;

use super::Texture;
use crate::{Buffer, Error, Format, Layout};

/// Below this many words, a level is made on the calling thread.
const WORDS_PER_TASK: usize = 1 << 14;

/// How many levels a full chain has. Only a volume's layers shrink with it.
pub(super) fn level_count(layout: &Layout, is_volume: bool) -> u32 {
    let depth = if is_volume { layout.layers } else { 1 };
    layout.width.max(layout.height).max(depth).ilog2() + 1
}

/// The layout of a level in a chain with no gaps.
pub(super) fn level_layout(base: &Layout, level: u32, is_volume: bool) -> Layout {
    let [width, height, depth] = base.size().map(|side| (side >> level).max(1));
    Layout {
        width,
        height,
        layers: if is_volume { depth } else { base.layers },
        stride: width,
        ..*base
    }
}

/// A copy of `texture` with a full chain, each level filtered from the one before.
pub(super) fn generate<'a>(texture: &Texture<'a>, is_volume: bool) -> Result<Texture<'a>, Error> {
    let levels = level_count(&texture.layout, is_volume);
    let layouts: Vec<_> = (0..levels)
        .map(|level| level_layout(&texture.layout, level, is_volume))
        .collect();
    let sizes: Result<Vec<_>, _> = layouts.iter().map(Layout::words).collect();
    let sizes = sizes?;
    let mut chain = vec![0; sizes.iter().sum()];

    let (mut larger, mut rest) = chain.split_at_mut(sizes[0]);
    for_each_row(larger, &layouts[0], |row, y, layer| {
        row.copy_from_slice(&texture.row(y, layer));
    });
    for (pair, &size) in layouts.windows(2).zip(&sizes[1..]) {
        let smaller;
        (smaller, rest) = rest.split_at_mut(size);
        shrink(larger, &pair[0], smaller, &pair[1]);
        larger = smaller;
    }
    Ok(Texture {
        texels: Buffer::owned(chain),
        layout: layouts[0],
        levels,
        ..texture.clone()
    })
}

/// Visits each row of a picture that has no gaps, with its y and layer.
pub(super) fn for_each_row(
    words: &mut [u32],
    layout: &Layout,
    visit: impl Fn(&mut [u32], u32, u32) + Sync,
) {
    let row_words = layout.row_words() as usize;
    let rows = words.par_chunks_mut(row_words).enumerate();
    rows.with_min_len(WORDS_PER_TASK.div_ceil(row_words))
        .for_each(|(index, row)| {
            let index = index as u32;
            with_default_float_mode(|| visit(row, index % layout.height, index / layout.height));
        });
}

/// Fills a level with linear samples of the one before, taken at its texels' centres.
fn shrink(larger: &[u32], from: &Layout, smaller: &mut [u32], to: &Layout) {
    let columns: Vec<_> = (0..to.width)
        .map(|x| taps(x, from.width, to.width))
        .collect();
    for_each_row(smaller, to, |row, y, layer| {
        let mut sources = Vec::with_capacity(4);
        for (layer, layer_weight) in taps(layer, from.layers, to.layers) {
            for (y, row_weight) in taps(y, from.height, to.height) {
                let words = &larger[from.index(0, y, layer) as usize..];
                sources.push((words, row_weight * layer_weight));
            }
        }
        sources.retain(|&(_, weight)| weight > 0.0);
        match from.format {
            Format::Rgba8 => blend_bytes(row, &sources, &columns),
            format => blend_floats(row, &sources, &columns, format),
        }
    });
}

/// Rows of the larger level, each with its weight.
type Sources<'a> = [(&'a [u32], f32)];
/// Two texels along one axis, each with its weight.
type Taps = [(u32, f32); 2];

fn blend_floats(row: &mut [u32], sources: &Sources, columns: &[Taps], format: Format) {
    for (texel, taps) in row.chunks_exact_mut(format.words()).zip(columns) {
        let mut sum = [0.0; 4];
        for &(words, row_weight) in sources {
            for &(x, weight) in taps {
                let words = &words[x as usize * format.words()..];
                let color = format.decode(|word| words[word as usize]);
                sum = array::from_fn(|i| sum[i] + color[i] * (weight * row_weight));
            }
        }
        texel.copy_from_slice(&format.encode(sum)[..format.words()]);
    }
}

/// Nearly all pictures are of bytes, which blend several times faster in fixed point.
fn blend_bytes(row: &mut [u32], sources: &Sources, columns: &[Taps]) {
    const WEIGHT_BITS: u32 = 12;
    const HALF: u32 = 1 << (2 * WEIGHT_BITS - 1);
    let fixed = |weight: f32| (weight * (1 << WEIGHT_BITS) as f32 + 0.5) as u32;
    let width = columns[columns.len() - 1][1].0 as usize + 1;
    let mut sums = vec![[0u32; 4]; width];
    for &(words, weight) in sources {
        let weight = fixed(weight) as u16;
        let bytes: &[u8] = bytemuck::cast_slice(&words[..width]);
        for (sum, &byte) in sums.as_flattened_mut().iter_mut().zip(bytes) {
            *sum += u32::from(byte) * u32::from(weight);
        }
    }
    for (texel, &[(left, _), (right, weight)]) in row.iter_mut().zip(columns) {
        let (left, right, weight) = (sums[left as usize], sums[right as usize], fixed(weight));
        let blend = |i: usize| left[i] * (fixed(1.0) - weight) + right[i] * weight;
        let rounded = |sum: u32| ((sum + HALF) >> (2 * WEIGHT_BITS)) as u8;
        *texel = u32::from_ne_bytes(array::from_fn(|i| rounded(blend(i))));
    }
}

/// The two texels of a side of length `from` around texel `index` of one of length `to`.
fn taps(index: u32, from: u32, to: u32) -> Taps {
    let place = (f64::from(index) + 0.5) * f64::from(from) / f64::from(to) - 0.5;
    let (first, weight) = (place as u32, place.fract() as f32);
    [(first, 1.0 - weight), ((first + 1).min(from - 1), weight)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_blend_to_the_nearest_level() {
        let noise = |seed: u32| (0..37u32).map(move |x| (x * x + seed).wrapping_mul(0x9e37_79b9));
        let rows: [Vec<_>; 3] = [noise(1).collect(), noise(2).collect(), vec![u32::MAX; 37]];
        let columns: Vec<_> = (0..18).map(|x| taps(x, 37, 18)).collect();
        for [upper, lower] in [[0, 1], [2, 2]] {
            let sources = [(&rows[upper][..], 0.3), (&rows[lower][..], 0.7)];
            let mut blended = [0; 18];
            blend_bytes(&mut blended, &sources, &columns);
            for (texel, taps) in blended.iter().zip(&columns) {
                for channel in 0..4 {
                    let level = |texel: u32| f32::from(texel.to_le_bytes()[channel]);
                    let across =
                        |row: &[u32]| taps.map(|(x, weight)| level(row[x as usize]) * weight);
                    let parts =
                        sources.map(|(row, weight)| across(row).iter().sum::<f32>() * weight);
                    assert!((level(*texel) - parts[0] - parts[1]).abs() < 0.57);
                }
            }
        }
    }
}

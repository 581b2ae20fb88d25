//! The sizes of mipmap levels, and the making of them.

use rayon::prelude::*;
use shadelane_ir::launch::Words;
use shadelane_jit::with_default_float_mode;

use super::Texture;
use crate::{Buffer, Error, Layout};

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
    let source = texture.texels.words();
    for_each_row(larger, &layouts[0], |row, y, layer| {
        let start = texture.layout.index(0, y, layer);
        for (word, index) in row.iter_mut().zip(start..) {
            *word = source.load(index);
        }
    });
    for (pair, &size) in layouts.windows(2).zip(&sizes[1..]) {
        let smaller;
        (smaller, rest) = rest.split_at_mut(size);
        shrink(Words::ReadOnly(larger), &pair[0], smaller, &pair[1]);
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
fn shrink(source: Words, from: &Layout, smaller: &mut [u32], to: &Layout) {
    let format = from.format;
    let columns: Vec<_> = (0..to.width)
        .map(|x| taps(x, from.width, to.width))
        .collect();
    for_each_row(smaller, to, |row, y, layer| {
        let mut sums = vec![[0.0; 4]; columns.len()];
        for (layer, layer_weight) in taps(layer, from.layers, to.layers) {
            for (y, row_weight) in taps(y, from.height, to.height) {
                if layer_weight * row_weight == 0.0 {
                    continue;
                }
                for (sum, column) in sums.iter_mut().zip(&columns) {
                    for &(x, weight) in column {
                        let start = from.index(x, y, layer);
                        let color = format.decode(|word| source.load(start + word));
                        let weight = weight * row_weight * layer_weight;
                        *sum = std::array::from_fn(|i| sum[i] + color[i] * weight);
                    }
                }
            }
        }
        for (texel, sum) in row.chunks_exact_mut(format.words()).zip(sums) {
            let encoded = format.encode(sum);
            texel.iter_mut().zip(encoded).for_each(|(to, w)| *to = w);
        }
    });
}

/// The two texels of a side of length `from` around texel `index` of one of length `to`.
fn taps(index: u32, from: u32, to: u32) -> [(u32, f32); 2] {
    let place = (f64::from(index) + 0.5) * f64::from(from) / f64::from(to) - 0.5;
    let (first, weight) = (place as u32, place.fract() as f32);
    [(first, 1.0 - weight), ((first + 1).min(from - 1), weight)]
}

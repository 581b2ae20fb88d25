//! Brings a picture down to 256 colours.

use rustc_hash::FxHashMap;

const COLORS: usize = 256;
const GREEN: usize = 1;
/// How many pixels a palette is learnt from.
const SAMPLES: usize = 1 << 14;
/// An ordered dither holds still from frame to frame, where diffused error would crawl.
const DITHER: [[i8; 4]; 4] = [
    [-4, 0, -3, 1],
    [2, -2, 3, -1],
    [-3, 1, -4, 0],
    [3, -1, 2, -2],
];
/// The bits of each channel that choose a pixel's colour.
const CELL_BITS: usize = 6;
/// What every pixel that is less than half opaque becomes.
const CLEAR: u32 = 0;

pub struct Indexed {
    /// Red, green and blue for each index.
    pub palette: Vec<u8>,
    pub indices: Vec<u8>,
    pub transparent: Option<u8>,
}

/// A pixel as GIF can show it: opaque, or clear.
fn shown(pixel: u32) -> u32 {
    match pixel.to_le_bytes() {
        [r, g, b, 128..=255] => u32::from_le_bytes([r, g, b, 255]),
        _ => CLEAR,
    }
}

impl Indexed {
    /// A picture of few enough colours keeps them exactly.
    pub fn new(pixels: &[u32], width: usize) -> Self {
        Self::exact(pixels).unwrap_or_else(|| Self::dithered(pixels, width))
    }

    fn exact(pixels: &[u32]) -> Option<Self> {
        let (mut known, mut palette) = (FxHashMap::default(), Vec::new());
        let mut indices = Vec::with_capacity(pixels.len());
        for run in pixels.chunk_by(|a, b| a == b) {
            let (color, next) = (shown(run[0]), known.len());
            let index = *known.entry(color).or_insert_with(|| {
                palette.extend(&color.to_le_bytes()[..3]);
                next
            });
            indices.resize(indices.len() + run.len(), u8::try_from(index).ok()?);
        }
        Some(Self {
            palette,
            indices,
            transparent: known.get(&CLEAR).map(|&index| index as u8),
        })
    }

    fn dithered(pixels: &[u32], width: usize) -> Self {
        let opaque = || pixels.iter().map(|&p| shown(p)).filter(|&p| p != CLEAR);
        let count = opaque().count();
        // An odd step seldom falls in line with the picture's columns.
        let step = (count / SAMPLES) | 1;
        let mut samples: Vec<_> = opaque().step_by(step).map(u32::to_le_bytes).collect();
        let transparent = (count < pixels.len()).then_some((COLORS - 1) as u8);
        let colors = choose_colors(&mut samples, COLORS - usize::from(transparent.is_some()));
        let mut palette = colors.concat();
        palette.resize(COLORS * 3, 0);

        // Searching the palette is slow, so it is done once for each small cube of colours.
        let mut nearest = vec![None; 1 << (3 * CELL_BITS)];
        let mut index_of = |pixel: u32, dither: i8| {
            let [r, g, b, 128..=255] = pixel.to_le_bytes() else {
                return transparent.unwrap_or(0);
            };
            let cell = [r, g, b].map(|c| c.saturating_add_signed(dither) >> (8 - CELL_BITS));
            let key = (cell.iter()).fold(0, |key, &c| key << CELL_BITS | usize::from(c));
            *nearest[key].get_or_insert_with(|| {
                let centre = cell.map(|c| c << (8 - CELL_BITS) | 1 << (7 - CELL_BITS));
                nearest_of(&colors, centre)
            })
        };
        let mut indices = Vec::with_capacity(pixels.len());
        for (row, dither) in pixels.chunks(width).zip(DITHER.iter().cycle()) {
            let row = row.iter().enumerate();
            indices.extend(row.map(|(x, &pixel)| index_of(pixel, dither[x % 4])));
        }
        Self {
            palette,
            indices,
            transparent,
        }
    }
}

/// Starts with one group of all the samples, and keeps splitting the most varied at its mean.
fn choose_colors(samples: &mut [[u8; 4]], most: usize) -> Vec<[u8; 3]> {
    let mut groups = vec![Group::new(samples)];
    while groups.len() < most {
        let widest = (0..groups.len()).max_by_key(|&index| groups[index].spread);
        let Some(widest) = widest.filter(|&index| groups[index].spread > 0) else {
            break;
        };
        let halves = groups.swap_remove(widest).split();
        groups.extend(halves);
    }
    let means = groups
        .iter()
        .map(|group| group.mean.map(|level| (level + 0.5) as u8));
    let mut colors: Vec<_> = means.collect();
    colors.sort_by_key(|color| color[GREEN]);
    colors
}

/// The colours are in order of green, so the search goes each way until that alone is too far off.
fn nearest_of(colors: &[[u8; 3]], wanted: [u8; 3]) -> u8 {
    let apart = |index: usize, channel: usize| {
        u32::from(colors[index][channel].abs_diff(wanted[channel])).pow(2)
    };
    let (mut least, mut nearest) = (u32::MAX, 0);
    let mut search = |indices: &mut dyn Iterator<Item = usize>| {
        for index in indices {
            if apart(index, GREEN) >= least {
                break;
            }
            let distance = apart(index, 0) + apart(index, 1) + apart(index, 2);
            if distance < least {
                (least, nearest) = (distance, index);
            }
        }
    };
    let start = colors.partition_point(|color| color[GREEN] < wanted[GREEN]);
    search(&mut (start..colors.len()));
    search(&mut (0..start).rev());
    nearest as u8
}

/// Samples that are to share a colour.
struct Group<'a> {
    samples: &'a mut [[u8; 4]],
    mean: [f32; 3],
    /// The channel that varies most, and its squared distances from the mean.
    channel: usize,
    spread: u64,
}

impl<'a> Group<'a> {
    fn new(samples: &'a mut [[u8; 4]]) -> Self {
        let count = samples.len().max(1) as u64;
        let levels = |channel: usize| samples.iter().map(move |own| u64::from(own[channel]));
        let sums = [0, 1, 2].map(|channel| levels(channel).sum::<u64>());
        let spreads = [0, 1, 2].map(|channel| {
            let squares: u64 = levels(channel).map(|level| level * level).sum();
            (squares - sums[channel].pow(2) / count, channel)
        });
        let (spread, channel) = spreads[0].max(spreads[1]).max(spreads[2]);
        Self {
            mean: sums.map(|sum| sum as f32 / count as f32),
            samples,
            channel,
            spread,
        }
    }

    fn split(self) -> [Self; 2] {
        let mut lower = 0;
        for index in 0..self.samples.len() {
            let is_lower = f32::from(self.samples[index][self.channel]) < self.mean[self.channel];
            self.samples.swap(lower, index);
            lower += usize::from(is_lower);
        }
        <[_; 2]>::from(self.samples.split_at_mut(lower)).map(Self::new)
    }
}

//! Brings a picture down to 256 colours.

use color_quant::NeuQuant;
use rustc_hash::FxHashMap;

const COLORS: usize = 256;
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
        // A small picture is shown to the learner several times.
        let samples = opaque()
            .step_by(step)
            .cycle()
            .take(SAMPLES.max(count / step));
        let bytes: Vec<_> = samples.flat_map(u32::to_le_bytes).collect();
        let transparent = (count < pixels.len()).then_some((COLORS - 1) as u8);
        let colors = NeuQuant::new(1, COLORS - usize::from(transparent.is_some()), &bytes);
        let mut palette = colors.color_map_rgb();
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
                let [r, g, b] = cell.map(|c| c << (8 - CELL_BITS) | 1 << (7 - CELL_BITS));
                colors.index_of(&[r, g, b, 255]) as u8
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

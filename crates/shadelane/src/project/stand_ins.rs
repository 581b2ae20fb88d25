//! Makes up pictures to stand in for the site's, with their sizes and the properties that shaders use.

use std::array;

use super::channel::Medium;
use super::site_media::{Entry, Look};
use crate::{Format, Layout, RowOrder};

/// In the site's noise, red and blue are green and alpha from this far on. So one sample gives two
/// slices of a volume.
const SLICE_OFFSET: [u32; 2] = [37, 17];

/// The width of a glyph's cell, and of one of its dots.
const CELL: u32 = 64;
const DOT: f32 = 4.0;

/// Texels with no gaps. A cube or a volume is a column of squares.
pub(super) fn make(entry: Entry) -> (Vec<u32>, Layout) {
    if entry.kind == Medium::Sound {
        let texels = (0..2).flat_map(|row| (0..512).map(move |x| [sound(x, row), 0.0, 0.0, 1.0]));
        return (
            texels.map(pack).collect(),
            Layout::new(Format::Rgba8, 512, 2).with_rows(RowOrder::Coordinate),
        );
    }
    let [width, side] = entry.size;
    let height = match entry.kind {
        Medium::Cube => 6 * side,
        Medium::Volume => width * side,
        _ => side,
    };
    let texel = |x: u32, y: u32| match entry.look {
        Look::Photograph(tint) if entry.kind == Medium::Cube => {
            surroundings(tint, [x, y % side], y / side, side)
        }
        Look::Photograph(tint) => tinted(tint, |octave| {
            let cells = 8 << octave;
            let at = [x as f32 / width as f32, y as f32 / height as f32, 0.0];
            value_noise(at.map(|own| own * cells as f32), cells, tint + octave)
        }),
        Look::GreyNoise => [white([x, y, 0], 0), 0.0, 0.0, 1.0],
        Look::ColorNoise => {
            let next = [
                (x + SLICE_OFFSET[0]) % width,
                (y + SLICE_OFFSET[1]) % height,
                0,
            ];
            [
                white(next, 1),
                white([x, y, 0], 1),
                white(next, 2),
                white([x, y, 0], 2),
            ]
        }
        Look::BlueNoise => array::from_fn(|channel| even_noise(x, y, channel as u32)),
        Look::Bayer => {
            let bits =
                (0..3).map(|bit| (((x ^ y) >> bit & 1) << 1 | y >> bit & 1) << (4 - 2 * bit));
            [bits.sum::<u32>() as f32 / 64.0, 0.0, 0.0, 1.0]
        }
        Look::Font => glyph(x, y),
    };
    let texels = (0..height).flat_map(|y| (0..width).map(move |x| pack(texel(x, y))));
    (texels.collect(), Layout::new(Format::Rgba8, width, height))
}

fn pack(color: [f32; 4]) -> u32 {
    u32::from_le_bytes(color.map(|channel| (channel * 255.0 + 0.5) as u8))
}

fn white(point: [u32; 3], seed: u32) -> f32 {
    let mix = |hash: u32, part: u32| {
        let hash = (hash ^ part).wrapping_mul(0x9e37_79b1);
        (hash ^ hash >> 15)
            .wrapping_mul(0x85eb_ca6b)
            .rotate_left(13)
    };
    (mix(point.into_iter().fold(mix(seed, 0x51ed), mix), 0) >> 8) as f32 / (1 << 24) as f32
}

/// Neighbours differ as much as they can, by the plastic number's sequence.
fn even_noise(x: u32, y: u32, channel: u32) -> f32 {
    const STEPS: [u32; 2] = [0xc13f_a9a9, 0x91e1_0da5];
    let [x, y] = [[x, y], [y, x], [!x, y], [y, !x]][channel as usize];
    let level = x
        .wrapping_mul(STEPS[0])
        .wrapping_add(y.wrapping_mul(STEPS[1]));
    (level >> 8) as f32 / (1 << 24) as f32
}

/// Smooth noise that repeats after `period`.
fn value_noise(point: [f32; 3], period: u32, seed: u32) -> f32 {
    let cell = point.map(|own| own as u32);
    let along = array::from_fn::<_, 3, _>(|axis| point[axis] - cell[axis] as f32)
        .map(|t| t * t * (3.0 - 2.0 * t));
    let corner = |corner: u32| {
        let steps = [0, 1, 2].map(|axis| corner >> axis & 1);
        let weights = [0, 1, 2].map(|axis| {
            if steps[axis] == 1 {
                along[axis]
            } else {
                1.0 - along[axis]
            }
        });
        weights.iter().product::<f32>()
            * white(
                array::from_fn(|axis| (cell[axis] + steps[axis]) & (period - 1)),
                seed,
            )
    };
    (0..if along[2] == 0.0 { 4 } else { 8 }).map(corner).sum()
}

fn tinted(tint: u32, octave: impl Fn(u32) -> f32) -> [f32; 4] {
    const WEIGHTS: [f32; 5] = [0.8, 0.6, 0.45, 0.35, 0.3];
    let light = 1.0
        + (0..)
            .zip(WEIGHTS)
            .map(|(number, weight)| (octave(number) - 0.5) * weight)
            .sum::<f32>();
    let [_, red, green, blue] = tint
        .to_be_bytes()
        .map(|level| f32::from(level) / 255.0 * light);
    [red, green, blue, 1.0]
}

/// Uneven ground and walls under a bright sky, with no seams.
fn surroundings(tint: u32, texel: [u32; 2], face: u32, side: u32) -> [f32; 4] {
    const SKY: [f32; 4] = [0.8, 0.88, 1.0, 1.0];
    let [s, t] = texel.map(|own| (own as f32 + 0.5) / side as f32 * 2.0 - 1.0);
    let ways = [
        [1.0, -t, -s],
        [-1.0, -t, s],
        [s, 1.0, t],
        [s, -1.0, -t],
        [s, -t, 1.0],
        [-s, -t, -1.0],
    ];
    let way = ways[face as usize].map(|own: f32| own / (1.0 + s * s + t * t).sqrt());
    let noise = |octave: u32| match side >> octave {
        ..32 => 0.5,
        _ => value_noise(
            way.map(|own| (own + 1.0) * (3 << octave) as f32),
            256,
            tint + octave,
        ),
    };
    let (ground, sky) = (
        tinted(tint, noise),
        ((way[1] + 0.6 * noise(0) - 0.6) * 4.0).clamp(0.0, 1.0),
    );
    array::from_fn(|channel| ground[channel] + (SKY[channel] - ground[channel]) * sky)
}

/// Sixteen rows of sixteen letters: coverage, then the slope of the distance, then the distance.
fn glyph(x: u32, y: u32) -> [f32; 4] {
    let code = (y / CELL * 16 + x / CELL) as usize;
    let rows = match code {
        ..128 => font8x8::legacy::BASIC_LEGACY[code],
        160.. => font8x8::legacy::LATIN_LEGACY[code - 160],
        _ => [0; 8],
    };
    let at = [x, y].map(|own| ((own % CELL) as f32 + 0.5 - CELL as f32 / 2.0) / DOT + 4.0);
    let is_inked = |[x, y]: [i32; 2]| {
        (0..8).contains(&x) && (0..8).contains(&y) && rows[y as usize] >> x & 1 == 1
    };
    let is_inside = is_inked(at.map(|own| own.floor() as i32));
    let (mut nearest, mut away) = (64.0, [0.0; 2]);
    let dots = (-1..9).flat_map(|y| (-1..9).map(move |x| [x, y]));
    for dot in dots.filter(|&dot| is_inked(dot) != is_inside) {
        let gap =
            [0, 1].map(|axis| at[axis] - at[axis].clamp(dot[axis] as f32, dot[axis] as f32 + 1.0));
        let square = gap[0] * gap[0] + gap[1] * gap[1];
        if square < nearest {
            (nearest, away) = (square, gap);
        }
    }
    let (length, sign) = (f32::sqrt(nearest), if is_inside { -1.0 } else { 1.0 });
    let slope = away.map(|own| 0.5 + 0.5 * sign * own / length);
    [
        f32::from(is_inside),
        slope[0],
        slope[1],
        0.5 + sign * length * DOT / CELL as f32,
    ]
}

/// A spectrum that falls away, and a wave.
fn sound(x: u32, row: u32) -> f32 {
    let wobble = |cells: f32| value_noise([x as f32 / 512.0 * cells, 0.0, 0.0], 256, row) - 0.5;
    match row {
        0 => 0.25 + 0.65 / (1.0 + x as f32 / 64.0) + 0.3 * wobble(96.0),
        _ => 0.5 + 0.4 * wobble(12.0) + 0.1 * wobble(80.0),
    }
}

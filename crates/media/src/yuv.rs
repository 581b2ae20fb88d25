//! Converts between RGB and the 8-bit planes of a video.
//!
//! It is all in integers, so every CPU gives the same bits. Each pixel takes the nearest chroma, and
//! chroma is the mean of its pixels, so colours that a shader leaves alone come back as they were.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Level, dispatch};

const FRACTION_BITS: u32 = 14;
const HALF: i32 = 1 << (FRACTION_BITS - 1);

/// What a video's numbers mean, by ffmpeg's names. `None` is untagged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Colors {
    pub matrix: Option<String>,
    pub primaries: Option<String>,
    pub transfer: Option<String>,
    pub is_full_range: bool,
}

/// The weights of one direction, in fixed point.
#[derive(Clone, Copy)]
pub struct Weights {
    rows: [[i32; 3]; 3],
    black: i32,
}

impl Colors {
    /// What players all take, for a shader's own colours.
    pub fn srgb() -> Self {
        let [matrix, primaries, transfer] =
            ["bt709", "bt709", "iec61966-2-1"].map(|own| Some(own.to_owned()));
        Self {
            matrix,
            primaries,
            transfer,
            is_full_range: false,
        }
    }

    /// The shares of red, green and blue in luma. An untagged video is BT.601, as ffmpeg has it.
    fn luma(&self) -> [f64; 3] {
        let [red, blue] = match self.matrix.as_deref() {
            Some("bt709") => [0.2126, 0.0722],
            Some("bt2020nc" | "bt2020c") => [0.2627, 0.0593],
            Some("smpte240m") => [0.212, 0.087],
            _ => [0.299, 0.114],
        };
        [red, 1.0 - red - blue, blue]
    }

    /// How much of a byte's range luma has, and chroma.
    fn spans(&self) -> [f64; 2] {
        if self.is_full_range {
            [1.0; 2]
        } else {
            [219.0 / 255.0, 224.0 / 255.0]
        }
    }

    fn weights(&self, rows: [[f64; 3]; 3]) -> Weights {
        let fixed = |weight: f64| (weight * f64::from(1 << FRACTION_BITS)).round() as i32;
        Weights {
            rows: rows.map(|row| row.map(fixed)),
            black: if self.is_full_range { 0 } else { 16 },
        }
    }

    pub fn decoding(&self) -> Weights {
        let ([red, green, blue], [luma, chroma]) = (self.luma(), self.spans());
        let (y, u, v) = (
            1.0 / luma,
            2.0 * (1.0 - blue) / chroma,
            2.0 * (1.0 - red) / chroma,
        );
        self.weights([
            [y, 0.0, v],
            [y, -u * blue / green, -v * red / green],
            [y, u, 0.0],
        ])
    }

    pub fn encoding(&self) -> Weights {
        let (shares @ [red, green, blue], [luma, chroma]) = (self.luma(), self.spans());
        self.weights([
            shares.map(|share| share * luma),
            [-red, -green, 1.0 - blue].map(|own| own * chroma / (2.0 * (1.0 - blue))),
            [1.0 - red, -green, -blue].map(|own| own * chroma / (2.0 * (1.0 - red))),
        ])
    }
}

impl Weights {
    /// Fills rows of opaque pixels. `shifts` is 1 along each axis that has half as much chroma.
    pub fn decode(
        self,
        [luma, blue, red]: [&[u8]; 3],
        shifts: [usize; 2],
        width: usize,
        pixels: &mut [u32],
    ) {
        let chroma_width = width.div_ceil(1 << shifts[0]);
        let mut wide = [(); 2].map(|()| vec![0x8080u16; width.div_ceil(2)]);
        dispatch!(Level::new(), _ => {
            let rows = pixels.chunks_exact_mut(width).zip(luma.chunks_exact(width));
            for (y, (pixels, luma)) in rows.enumerate() {
                let starts_pair = y.is_multiple_of(1 << shifts[1]);
                for (wide, plane) in wide
                    .iter_mut()
                    .zip([blue, red])
                    .filter(|own| starts_pair && !own.1.is_empty())
                {
                    let row = &plane[(y >> shifts[1]) * chroma_width..][..chroma_width];
                    match shifts[0] {
                        0 => cast_slice_mut(wide)[..width].copy_from_slice(row),
                        _ => wide
                            .iter_mut()
                            .zip(row)
                            .for_each(|(pair, &own)| *pair = u16::from(own) * 0x0101),
                    }
                }
                let chroma = cast_slice::<_, u8>(&wide[0])
                    .iter()
                    .zip(cast_slice::<_, u8>(&wide[1]));
                for ((pixel, &y), (&u, &v)) in pixels.iter_mut().zip(luma).zip(chroma) {
                    *pixel = self.pixel(y, u, v);
                }
            }
        });
    }

    #[inline(always)]
    fn pixel(&self, y: u8, u: u8, v: u8) -> u32 {
        let [red, green, blue] = self.rows;
        let (grey, u, v) = (
            (i32::from(y) - self.black) * red[0] + HALF,
            i32::from(u) - 128,
            i32::from(v) - 128,
        );
        let level = |color: i32| ((grey + color) >> FRACTION_BITS).clamp(0, 255) as u32;
        level(v * red[2])
            | level(u * green[1] + v * green[2]) << 8
            | level(u * blue[1]) << 16
            | 255 << 24
    }

    /// The planes of a 4:2:0 picture, one after another. An odd side gains a black line.
    pub fn encode(self, pixels: &[u32], width: usize, planes: &mut Vec<u8>) {
        let (even_width, pairs) = (
            width.next_multiple_of(2),
            (pixels.len() / width).div_ceil(2),
        );
        planes.resize(even_width * pairs * 3, 0);
        let (luma, chroma) = planes.split_at_mut(even_width * pairs * 2);
        let (blue, red) = chroma.split_at_mut(chroma.len() / 2);
        let chroma = blue
            .chunks_exact_mut(even_width / 2)
            .zip(red.chunks_exact_mut(even_width / 2));
        let mut padded = Vec::new();
        dispatch!(Level::new(), _ => {
            let rows = pixels
                .chunks(2 * width)
                .zip(luma.chunks_exact_mut(2 * even_width));
            for ((mut pair, luma), (blue, red)) in rows.zip(chroma) {
                if pair.len() != luma.len() {
                    padded.clear();
                    padded.resize(luma.len(), 0);
                    for (to, from) in padded.chunks_mut(even_width).zip(pair.chunks(width)) {
                        to[..width].copy_from_slice(from);
                    }
                    pair = &padded;
                }
                for (luma, &pixel) in luma.iter_mut().zip(pair) {
                    let channels = [pixel & 255, pixel >> 8 & 255, pixel >> 16 & 255];
                    *luma = level(self.rows[0], channels, self.black, FRACTION_BITS);
                }
                let (upper, lower) = pair.split_at(even_width);
                let blocks = upper.as_chunks().0.iter().zip(lower.as_chunks().0);
                for ((blue, red), (&[a, b], &[c, d])) in blue.iter_mut().zip(red).zip(blocks) {
                    let sum = |mask: u32| (a & mask) + (b & mask) + (c & mask) + (d & mask);
                    let (ends, middle) = (sum(0xff_00ff), sum(0xff00));
                    let sums = [ends & 0xffff, middle >> 8, ends >> 16];
                    *blue = level(self.rows[1], sums, 128, FRACTION_BITS + 2);
                    *red = level(self.rows[2], sums, 128, FRACTION_BITS + 2);
                }
            }
        });
    }
}

#[inline(always)]
fn level(weights: [i32; 3], [r, g, b]: [u32; 3], zero: i32, shift: u32) -> u8 {
    let sum = weights[0] * r as i32 + weights[1] * g as i32 + weights[2] * b as i32;
    ((sum + (zero << shift) + (1 << (shift - 1))) >> shift).min(255) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn primaries_have_the_standards_levels_and_come_back() {
        let red_in = |colors: Colors| {
            let (mut planes, mut back) = (Vec::new(), [0; 4]);
            colors.encoding().encode(&[0xff; 4], 2, &mut planes);
            colors.decoding().decode(
                [&planes[..4], &planes[4..5], &planes[5..]],
                [1, 1],
                2,
                &mut back,
            );
            assert!(matches!(
                back[3].to_le_bytes(),
                [254 | 255, 0 | 1, 0 | 1, 255]
            ));
            [planes[0], planes[4], planes[5]]
        };
        assert_eq!(red_in(Colors::srgb()), [63, 102, 240]);
        assert_eq!(red_in(Colors::default()), [81, 90, 240]);
        assert_eq!(
            red_in(Colors {
                is_full_range: true,
                ..Colors::default()
            }),
            [76, 85, 255]
        );
    }
}

//! Writes a JPEG on all cores, and tells when one is cut short.
//!
//! A JPEG's coding may restart after any row of blocks. So bands of rows are encoded side by side,
//! as files of their own, and their data is joined under the first one's header.

use std::io::Write;

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use rayon::prelude::*;

use crate::Result;
use crate::error::bail;

const QUALITY: u8 = 92;
const BAND_PIXELS: usize = 1 << 17;
const BLOCK_SIDE: usize = 8;

const START_OF_FRAME: u8 = 0xc0;
const START_OF_SCAN: u8 = 0xda;
/// The first of eight, which take turns.
const RESTART: u8 = 0xd0;
const END: [u8; 2] = [0xff, 0xd9];
/// Where the picture's height is in the frame's segment.
const HEIGHT_OFFSET: usize = 5;

/// Writes RGBA pixels, less their alpha.
pub fn write(
    pixels: &[u8],
    size: [u32; 2],
    profile: Option<&[u8]>,
    quality: Option<u8>,
    out: &mut impl Write,
) -> Result<()> {
    let [width, height] = size.map(|side| u16::try_from(side).ok());
    let Some((width @ 1.., height @ 1..)) = width.zip(height) else {
        bail!("a JPEG has from 1 to 65535 pixels a side");
    };
    let columns = usize::from(width);
    let band_rows = (BAND_PIXELS / columns).next_multiple_of(BLOCK_SIDE);
    let band_blocks = columns.div_ceil(BLOCK_SIDE) * band_rows / BLOCK_SIDE;
    let bands = pixels
        .par_chunks(4 * columns * band_rows)
        .enumerate()
        .map(|(index, band)| {
            let (mut file, rows) = (Vec::new(), band.len() / (4 * columns));
            let mut encoder = Encoder::new(&mut file, quality.unwrap_or(QUALITY));
            encoder.set_sampling_factor(SamplingFactor::R_4_4_4);
            encoder.set_restart_interval(band_blocks as u16);
            if let (0, Some(profile)) = (index, profile) {
                encoder.add_icc_profile(profile)?;
            }
            encoder.encode(band, width, rows as u16, ColorType::Rgba)?;
            Ok(file)
        });
    let mut bands: Vec<_> = bands.collect::<Result<_>>()?;

    let frame = find_segment(&bands[0], START_OF_FRAME);
    bands[0][frame + HEIGHT_OFFSET..][..2].copy_from_slice(&height.to_be_bytes());
    for (index, band) in bands.iter().enumerate() {
        let mut start = 0;
        if let Some(earlier) = index.checked_sub(1) {
            let scan = find_segment(band, START_OF_SCAN);
            start = scan + segment_len(&band[scan..]).expect("it was just written");
            out.write_all(&[0xff, RESTART + (earlier % 8) as u8])?;
        }
        out.write_all(&band[start..band.len() - END.len()])?;
    }
    Ok(out.write_all(&END)?)
}

/// Whether a file lacks its end, where the decoder would make up the missing rows.
pub fn is_cut_short(file: &[u8]) -> bool {
    // A thumbnail in the header has an end of its own.
    let data = file
        .get(find_segment(file, START_OF_SCAN)..)
        .unwrap_or_default();
    !data.windows(END.len()).rev().any(|bytes| bytes == END)
}

/// Where the header's segment with this marker starts, or else where its segments give out.
fn find_segment(file: &[u8], marker: u8) -> usize {
    let mut start = 2;
    while let Some(len) = file.get(start..).and_then(segment_len)
        && file[start + 1] != marker
    {
        start += len;
    }
    start
}

fn segment_len(segment: &[u8]) -> Option<usize> {
    match *segment {
        [0xff, 0..=0xfe, high, low, ..] => Some(2 + usize::from(u16::from_be_bytes([high, low]))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_bands_give_the_pixels_of_one_whole() {
        // The second has two bands, and neither side is of whole blocks.
        for size @ [width, height] in [[1, 1], [401, 333]] {
            let noise = |index: u32| (index.wrapping_mul(index) >> 15) as u8 & 63;
            let pixels: Vec<_> = (0..4 * width * height).map(noise).collect();
            let (mut joined, mut whole) = (Vec::new(), Vec::new());
            write(&pixels, size, Some(&[7; 99]), None, &mut joined).unwrap();
            let encoder = Encoder::new(&mut whole, QUALITY);
            encoder
                .encode(&pixels, width as u16, height as u16, ColorType::Rgba)
                .unwrap();

            let decode = |file| image::load_from_memory(file).unwrap();
            assert!(decode(&joined) == decode(&whole));
            assert!(!is_cut_short(&joined));
            assert!(is_cut_short(&joined[..joined.len() - 3]));
        }
    }
}

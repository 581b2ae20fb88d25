//! Reads a PNG on two cores.
//!
//! A picture's rows are one deflate stream, and each row is filtered against the one above, so
//! neither step can be split. They take about as long as each other, so they run side by side.

use std::io::{BufRead, Seek};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use png::{BitDepth, ColorType, Decoded, StreamingDecoder, UnfilterRegion};
use wide::{i16x8, u8x16};

use crate::Result;
use crate::error::{bail, ensure};

/// About how many bytes go from one thread to the other at a time, and how many such bands may wait.
const BAND_BYTES: usize = 1 << 16;
const WAITING_BANDS: usize = 16;
/// Room for the bytes that deflate may refer back to, and for what one step of it adds.
const SPARE_BYTES: usize = 1 << 17;

type Pixel = [u8; 4];
/// A pixel, in the first four lanes.
type Channels = i16x8;

/// A PNG of the usual kind: RGB or RGBA, of 8 bits, and not interlaced.
pub struct Reader<R> {
    file: R,
    width: usize,
    has_alpha: bool,
}

impl<R: BufRead + Seek> Reader<R> {
    /// `None` for any other file.
    pub fn new(mut file: R) -> Option<Self> {
        let header = png::Decoder::new(&mut file).read_info().ok()?;
        let info = header.info();
        let is_usual = info.bit_depth == BitDepth::Eight
            && matches!(info.color_type, ColorType::Rgb | ColorType::Rgba)
            && !info.interlaced
            && info.trns.is_none();
        let (width, has_alpha) = (info.width as usize, info.color_type == ColorType::Rgba);
        drop(header);
        file.rewind().ok()?;
        is_usual.then_some(Self {
            file,
            width,
            has_alpha,
        })
    }

    /// Fills `pixels`, which must have the picture's size.
    pub fn read(self, pixels: &mut [Pixel]) -> Result<()> {
        let (width, has_alpha) = (self.width, self.has_alpha);
        let row_bytes = 1 + width * if has_alpha { 4 } else { 3 };
        let (sender, bands) = mpsc::sync_channel(WAITING_BANDS);
        thread::scope(|scope| {
            let unfilter = move || match has_alpha {
                true => unfilter_rows::<4>(bands, width, pixels),
                false => unfilter_rows::<3>(bands, width, pixels),
            };
            let unfiltering = thread::Builder::new().spawn_scoped(scope, unfilter)?;
            inflate_rows(self.file, row_bytes, sender)?;
            unfiltering.join().expect("unfiltering does not panic")
        })
    }
}

/// Sends bands of whole rows, each with its filter byte.
fn inflate_rows(
    mut file: impl BufRead,
    row_bytes: usize,
    bands: SyncSender<Vec<u8>>,
) -> Result<()> {
    let mut decoder = StreamingDecoder::new();
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let band_bytes = BAND_BYTES.next_multiple_of(row_bytes);
    let mut window = vec![0; band_bytes + SPARE_BYTES];
    let (mut region, mut sent) = (UnfilterRegion::default(), 0);
    loop {
        let input = file.fill_buf()?;
        ensure!(!input.is_empty(), "unexpected end of file");
        let (used, event) = decoder.update(input, Some(&mut region.as_buf(&mut window)))?;
        file.consume(used);
        let is_done = matches!(event, Decoded::ImageDataFlushed);
        if is_done || region.filled - sent >= band_bytes {
            let end = region.filled - (region.filled - sent) % row_bytes;
            // The other thread leaves once it has all its rows, or has an error to report.
            _ = bands.send(window[sent..end].to_vec());
            let unneeded = end.min(region.available);
            window.copy_within(unneeded..region.filled, 0);
            region.available -= unneeded;
            region.filled -= unneeded;
            sent = end - unneeded;
        }
        if is_done {
            return Ok(());
        }
    }
}

fn unfilter_rows<const CHANNELS: usize>(
    bands: Receiver<Vec<u8>>,
    width: usize,
    pixels: &mut [Pixel],
) -> Result<()> {
    let (mut rows, zeros) = (pixels.chunks_mut(width), vec![[0; 4]; width]);
    let mut above = &zeros[..];
    for band in bands {
        for (filtered, row) in band.chunks(1 + width * CHANNELS).zip(&mut rows) {
            let differences = filtered[1..].as_chunks::<CHANNELS>().0;
            match filtered[0] {
                0 => unfilter(differences, above, row, |_, _, _| Channels::ZERO),
                1 => unfilter(differences, above, row, |left, _, _| left),
                2 => unfilter(differences, above, row, |_, up, _| up),
                3 => unfilter(differences, above, row, |left, up, _| (left + up) >> 1),
                4 => unfilter(differences, above, row, paeth),
                other => bail!("a row has the unknown filter {other}"),
            }
            above = row;
        }
    }
    ensure!(rows.len() == 0, "it has too few rows");
    Ok(())
}

/// Adds to each difference what `predict` makes of the pixels to its left, above, and above left.
fn unfilter<const CHANNELS: usize>(
    differences: &[[u8; CHANNELS]],
    above: &[Pixel],
    row: &mut [Pixel],
    predict: impl Fn(Channels, Channels, Channels) -> Channels,
) {
    let opaque = if CHANNELS == 3 { 0xff00_0000 } else { 0 };
    let (mut left, mut corner) = (Channels::ZERO, Channels::ZERO);
    for ((pixel, difference), up) in row.iter_mut().zip(differences).zip(above) {
        let up = widen(up);
        left = (widen(difference) + predict(left, up, corner)) & Channels::splat(255);
        corner = up;
        let [word, ..]: [u32; 4] = bytemuck::cast(u8x16::narrow_i16x8(left, left));
        *pixel = (u32::from_le(word) | opaque).to_le_bytes();
    }
}

#[inline]
fn widen<const CHANNELS: usize>(channels: &[u8; CHANNELS]) -> Channels {
    let mut word = [0; 4];
    word[..CHANNELS].copy_from_slice(channels);
    Channels::from_u8x16_low(bytemuck::cast([u32::from_ne_bytes(word), 0, 0, 0]))
}

/// For each channel, whichever neighbour is nearest to `left + up - corner`.
#[inline]
fn paeth(left: Channels, up: Channels, corner: Channels) -> Channels {
    let (rise, run) = (up - corner, left - corner);
    let (from_left, from_up, from_corner) = (rise.abs(), run.abs(), (rise + run).abs());
    let other = from_up.simd_gt(from_corner).select(corner, up);
    from_left
        .simd_gt(from_up.min(from_corner))
        .select(other, left)
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use png::Filter;

    use super::*;

    fn encode(
        [width, height]: [u32; 2],
        color: ColorType,
        filter: Filter,
    ) -> (Vec<u8>, Vec<Pixel>) {
        let noise = |index: u32| (index.wrapping_mul(index) >> 5) as u8 & (index >> 7) as u8;
        let bytes: Vec<_> = (0..width * height * color.samples() as u32)
            .map(noise)
            .collect();
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(color);
        encoder.set_filter(filter);
        let mut writer = encoder.write_header().unwrap();
        writer.write_image_data(&bytes).unwrap();
        drop(writer);
        let pixel = |own: &[u8]| [own[0], own[1], own[2], own.get(3).copied().unwrap_or(255)];
        (file, bytes.chunks(color.samples()).map(pixel).collect())
    }

    fn decode(file: &[u8], pixels: usize) -> Result<Vec<Pixel>> {
        let mut pixels = vec![[0; 4]; pixels];
        Reader::new(Cursor::new(file)).unwrap().read(&mut pixels)?;
        Ok(pixels)
    }

    #[test]
    fn each_filter_reads_back() {
        use Filter::{Avg, NoFilter, Paeth, Sub, Up};
        let small = [NoFilter, Sub, Up, Avg, Paeth].map(|filter| ([31, 40], filter));
        // Several bands, and rows that are longer than a band.
        let large = [[1, 1], [301, 230], [23_000, 3]].map(|size| (size, Paeth));
        for (size, filter) in small.into_iter().chain(large) {
            for color in [ColorType::Rgb, ColorType::Rgba] {
                let (file, pixels) = encode(size, color, filter);
                let decoded = decode(&file, pixels.len()).unwrap();
                assert!(decoded == pixels, "{size:?} {color:?} {filter:?}");
            }
        }
    }

    #[test]
    fn a_damaged_file_is_an_error() {
        let (mut file, pixels) = encode([31, 40], ColorType::Rgb, Filter::Up);
        let middle = file.len() / 2;
        assert!(decode(&file[..middle], pixels.len()).is_err());
        assert!(decode(&file, pixels.len() + 31).is_err());
        file[middle] ^= 1;
        assert!(decode(&file, pixels.len()).is_err());
    }
}

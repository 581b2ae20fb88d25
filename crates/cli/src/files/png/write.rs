//! Writes a PNG on all cores.
//!
//! Compressing a picture takes longer than most shaders take to draw it. So bands of rows are
//! deflated side by side, and their streams are joined into the one that the format wants.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use rayon::iter::{ParallelBridge, ParallelIterator};

const BAND_BYTES: usize = 1 << 16;
/// The filter type that subtracts the row above.
const UP: u8 = 2;
const PLAYS_FOREVER: u32 = 0;
const ADLER_MODULUS: u64 = 65_521;

/// Writes RGBA pixels of 8 bits a channel, or of 16 in this machine's byte order.
pub fn write(pixels: &[u8], size: [u32; 2], out: impl Write + Send) -> Result<()> {
    let is_deep = pixels.len() / size[1] as usize == 8 * size[0] as usize;
    let mut stream = Stream::new(size, is_deep, None, out)?;
    stream.add_rows(pixels)?;
    stream.finish()
}

/// What makes a PNG an animation, which loops.
#[derive(Clone, Copy)]
pub struct Animation {
    pub frames: u32,
    /// The seconds that a frame lasts, as a numerator and a denominator.
    pub delay: [u16; 2],
}

/// A PNG that is given its rows a few at a time.
pub struct Stream<W: Write> {
    joiner: Joiner<W>,
    size: [u32; 2],
    is_deep: bool,
    animation: Option<Animation>,
    /// How many rows of this frame have been added, and the last of them.
    rows: usize,
    above: Vec<u8>,
}

impl<W: Write + Send> Stream<W> {
    pub fn new(
        size: [u32; 2],
        is_deep: bool,
        animation: Option<Animation>,
        out: W,
    ) -> Result<Self> {
        let mut encoder = png::Encoder::new(out, size[0], size[1]);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_depth(match is_deep {
            true => png::BitDepth::Sixteen,
            false => png::BitDepth::Eight,
        });
        let mut writer = encoder.write_header()?;
        if let Some(Animation { frames, .. }) = animation {
            let words = [frames, PLAYS_FOREVER].map(u32::to_be_bytes);
            writer.write_chunk(png::chunk::acTL, words.as_flattened())?;
        }
        Ok(Self {
            joiner: Joiner {
                writer,
                waiting: BTreeMap::new(),
                next_row: 0,
                height: size[1] as usize,
                checksum: 1,
                sequence: 0,
            },
            size,
            is_deep,
            animation,
            rows: 0,
            above: vec![0; size[0] as usize * if is_deep { 8 } else { 4 }],
        })
    }

    /// Adds whole rows of one frame.
    pub fn add_rows(&mut self, pixels: &[u8]) -> Result<()> {
        if let (0, Some(animation)) = (self.rows, self.animation) {
            self.joiner.start_frame(self.size, animation.delay)?;
        }
        let row_bytes = self.above.len();
        let band_bytes = BAND_BYTES.next_multiple_of(row_bytes);
        let joiner = Mutex::new(&mut self.joiner);
        let bands = pixels.chunks(band_bytes).enumerate().par_bridge();
        bands.try_for_each(|(index, rows)| {
            let mut earlier = pixels[..index * band_bytes].rchunks(row_bytes);
            let first_row = self.rows + earlier.len();
            let band = Band::new(rows, earlier.next().unwrap_or(&self.above), self.is_deep)?;
            let mut joiner = joiner.lock().unwrap_or_else(PoisonError::into_inner);
            joiner.add(first_row, band)
        })?;
        self.rows += pixels.len() / row_bytes;
        self.above
            .copy_from_slice(&pixels[pixels.len() - row_bytes..]);
        if self.rows == self.joiner.height {
            (self.rows, self.joiner.next_row, self.joiner.checksum) = (0, 0, 1);
            self.above.fill(0);
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.joiner.writer.finish()?)
    }
}

/// Some rows, as a zlib stream of their own.
struct Band {
    stream: Vec<u8>,
    /// How many bytes it inflates to.
    len: usize,
    rows: usize,
}

impl Band {
    fn new<'a>(rows: &'a [u8], mut above: &'a [u8], is_deep: bool) -> Result<Self> {
        let mut compressor = fdeflate::Compressor::new(Vec::with_capacity(rows.len()))?;
        let (mut line, mut len) = (vec![UP; above.len() + 1], 0);
        for row in rows.chunks(above.len()) {
            for (filtered, (byte, above)) in line[1..].iter_mut().zip(row.iter().zip(above)) {
                *filtered = byte.wrapping_sub(*above);
            }
            if is_deep {
                for channel in line[1..].as_chunks_mut().0 {
                    *channel = u16::from_ne_bytes(*channel).to_be_bytes();
                }
            }
            compressor.write_data(&line)?;
            (above, len) = (row, len + line.len());
        }
        let stream = compressor.finish()?;
        let rows = len / line.len();
        Ok(Self { stream, len, rows })
    }
}

/// Writes bands in order, whatever order they are finished in.
struct Joiner<W: Write> {
    writer: png::Writer<W>,
    /// By their first row.
    waiting: BTreeMap<usize, Band>,
    next_row: usize,
    height: usize,
    /// The Adler-32 of the bands so far.
    checksum: u32,
    /// How many of an animation's own chunks have been written.
    sequence: u32,
}

impl<W: Write> Joiner<W> {
    /// Starts a frame that replaces the whole picture.
    fn start_frame(&mut self, [width, height]: [u32; 2], delay: [u16; 2]) -> Result<()> {
        let place = [width, height, 0, 0].map(u32::to_be_bytes);
        let (delay, dispose_and_blend) = (delay.map(u16::to_be_bytes), [0, 0]);
        let control = [
            place.as_flattened(),
            delay.as_flattened(),
            &dispose_and_blend,
        ];
        self.write_numbered(png::chunk::fcTL, &control.concat())
    }

    fn write_numbered(&mut self, name: png::chunk::ChunkType, data: &[u8]) -> Result<()> {
        let numbered = [&self.sequence.to_be_bytes(), data].concat();
        self.sequence += 1;
        Ok(self.writer.write_chunk(name, &numbered)?)
    }

    fn add(&mut self, first_row: usize, band: Band) -> Result<()> {
        self.waiting.insert(first_row, band);
        while let Some(band) = self.waiting.remove(&self.next_row) {
            let Band {
                mut stream,
                len,
                rows,
            } = band;
            let own = *stream.last_chunk().expect("a stream ends in a checksum");
            stream.truncate(stream.len() - own.len());
            self.checksum = join_checksums(self.checksum, u32::from_be_bytes(own), len);
            let header = if self.next_row == 0 { 0 } else { 2 };
            self.next_row += rows;
            match self.next_row == self.height {
                true => stream.extend(self.checksum.to_be_bytes()),
                false => leave_open(&mut stream),
            }
            // An animation's first frame is also the picture that other readers show.
            match self.sequence {
                0 | 1 => self
                    .writer
                    .write_chunk(png::chunk::IDAT, &stream[header..])?,
                _ => self.write_numbered(png::chunk::fdAT, &stream[header..])?,
            }
        }
        Ok(())
    }
}

/// Lets more blocks follow a stream, by ending it with an empty stored block, which aligns to a byte.
///
/// `fdeflate` writes one block, whose last bit is a 1. Its version is pinned for that reason.
fn leave_open(stream: &mut Vec<u8>) {
    const IS_FINAL: u8 = 1;
    const STORED_HEADER_BITS: u32 = 3;
    stream[2] &= !IS_FINAL;
    if stream[stream.len() - 1].leading_zeros() < STORED_HEADER_BITS {
        stream.push(0);
    }
    stream.extend([0, 0, 0xff, 0xff]);
}

/// The Adler-32 of two runs of bytes, from that of each and the length of the second.
fn join_checksums(first: u32, second: u32, len: usize) -> u32 {
    let halves = |checksum: u32| [checksum & 0xffff, checksum >> 16].map(u64::from);
    let ([sum, total], [own_sum, own_total]) = (halves(first), halves(second));
    let carried = sum + ADLER_MODULUS - 1;
    let total = (total + own_total + carried * len as u64) % ADLER_MODULUS;
    ((total << 16) | ((carried + own_sum) % ADLER_MODULUS)) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_bands_read_back_with_their_checksums() {
        // Enough bands of varied content that they end at every bit of a byte.
        for (size @ [width, height], pixel_bytes) in [([1, 1], 4), ([611, 900], 4), ([9001, 3], 8)]
        {
            let noise = |index: u32| (index.wrapping_mul(index) >> 9) as u8 & (index >> 11) as u8;
            let pixels: Vec<_> = (0..width * height * pixel_bytes).map(noise).collect();
            let mut file = Vec::new();
            write(&pixels, size, &mut file).unwrap();

            let mut options = png::DecodeOptions::default();
            options.set_ignore_adler32(false);
            let decoder = png::Decoder::new_with_options(std::io::Cursor::new(&file), options);
            let mut reader = decoder.read_info().unwrap();
            reader.next_frame(&mut pixels.clone()).unwrap();
            reader.finish().unwrap();
            assert!(image::load_from_memory(&file).unwrap().as_bytes() == pixels);
        }
    }
}

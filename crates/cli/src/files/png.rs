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
const ADLER_MODULUS: u64 = 65_521;

/// Writes RGBA pixels of 8 bits a channel, or of 16 in this machine's byte order.
pub fn write(pixels: &[u8], [width, height]: [u32; 2], out: impl Write + Send) -> Result<()> {
    let row_bytes = pixels.len() / height as usize;
    let is_deep = row_bytes == 8 * width as usize;
    let mut encoder = png::Encoder::new(out, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_depth(match is_deep {
        true => png::BitDepth::Sixteen,
        false => png::BitDepth::Eight,
    });

    let band_bytes = BAND_BYTES.next_multiple_of(row_bytes);
    let joiner = Mutex::new(Joiner {
        writer: encoder.write_header()?,
        waiting: BTreeMap::new(),
        next: 0,
        count: pixels.len().div_ceil(band_bytes),
        checksum: 1,
    });
    let zeros = vec![0; row_bytes];
    let bands = pixels.chunks(band_bytes).enumerate().par_bridge();
    bands.try_for_each(|(index, rows)| {
        let mut earlier = pixels[..index * band_bytes].rchunks(row_bytes);
        let band = Band::new(rows, earlier.next().unwrap_or(&zeros), is_deep)?;
        let mut joiner = joiner.lock().unwrap_or_else(PoisonError::into_inner);
        joiner.add(index, band)
    })?;
    let joiner = joiner.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(joiner.writer.finish()?)
}

/// Some rows, as a zlib stream of their own.
struct Band {
    stream: Vec<u8>,
    /// How many bytes it inflates to.
    len: usize,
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
        Ok(Self { stream, len })
    }
}

/// Writes bands in order, whatever order they are finished in.
struct Joiner<W: Write> {
    writer: png::Writer<W>,
    waiting: BTreeMap<usize, Band>,
    next: usize,
    count: usize,
    /// The Adler-32 of the bands so far.
    checksum: u32,
}

impl<W: Write> Joiner<W> {
    fn add(&mut self, index: usize, band: Band) -> Result<()> {
        self.waiting.insert(index, band);
        while let Some(Band { mut stream, len }) = self.waiting.remove(&self.next) {
            let own = *stream.last_chunk().expect("a stream ends in a checksum");
            stream.truncate(stream.len() - own.len());
            self.checksum = join_checksums(self.checksum, u32::from_be_bytes(own), len);
            let header = if self.next == 0 { 0 } else { 2 };
            self.next += 1;
            match self.next == self.count {
                true => stream.extend(self.checksum.to_be_bytes()),
                false => leave_open(&mut stream),
            }
            self.writer
                .write_chunk(png::chunk::IDAT, &stream[header..])?;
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

//! The contents of blocks, in `.npy` files or as raw little-endian bytes.

pub(crate) mod npy;
mod padding;

use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::path::Path;

use npyz::NpyHeader;
use shadelane_ir::interface::{BufferBlock, ScalarKind};

use crate::error::ensure;
use crate::extension;
use crate::{Memory, Result, Staged, output};
use npy::Conversion;
pub use npy::Number;
pub use padding::Padding;

/// A kernel indexes words with 31 bits.
const MAX_BYTES: u64 = 4 * i32::MAX as u64;

/// The words of a block, which are saved in the shape that they came in.
pub struct Array {
    /// Laid out as the block is.
    pub words: Memory,
    bytes: usize,
    /// The type that a new `.npy` file gets.
    number: Number,
    origin: Origin,
}

/// Where a buffer came from, so that it is saved as an array of the same shape.
enum Origin {
    Bytes,
    /// An `.npy` file with this header.
    Array(Vec<u8>),
    ConvertedArray(Conversion),
}

pub(crate) fn is_npy(path: &Path) -> bool {
    extension(path) == "npy"
}

impl Array {
    /// So many bytes of zero.
    pub fn zeroed(bytes: u64, block: &BufferBlock) -> Result<Self> {
        ensure!(
            bytes <= MAX_BYTES,
            "a buffer of {bytes} bytes is past the limit of 8 GiB"
        );
        let bytes = usize::try_from(bytes).map_err(crate::Error::invalid)?;
        Ok(Self {
            words: Memory::zeroed(bytes.div_ceil(4))?,
            bytes,
            number: Number::of_block(block).unwrap_or(Number::word(ScalarKind::Uint)),
            origin: Origin::Bytes,
        })
    }

    /// Reads an `.npy` file, whose numbers are converted and padded to fit, or else raw bytes.
    pub fn open(path: impl AsRef<Path>, block: &BufferBlock) -> Result<Self> {
        let path = path.as_ref();
        let read = || {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            ensure!(metadata.is_file(), "it is not a regular file");
            match is_npy(path) {
                true => Self::read_array(file, metadata.len(), block),
                false => Self::read_bytes(file, metadata.len(), block),
            }
        };
        read().map_err(|error| error.at("read", path))
    }

    fn read_bytes(mut file: File, bytes: u64, block: &BufferBlock) -> Result<Self> {
        let mut buffer = Self::zeroed(bytes, block)?;
        file.read_exact(&mut buffer.words.bytes_mut()[..buffer.bytes])?;
        Ok(buffer)
    }

    fn read_array(mut file: File, file_len: u64, block: &BufferBlock) -> Result<Self> {
        let header = NpyHeader::from_reader(&mut file)?;
        let (start, bytes) = (file.stream_position()?, npy::data_len(&header)?);
        ensure!(bytes <= file_len - start, "it is shorter than its shape");
        if let Some(conversion) = Conversion::choose(&header, block)? {
            let mut buffer = Self::zeroed(conversion.bytes(), block)?;
            conversion.read(BufReader::new(file), buffer.words.bytes_mut())?;
            let origin = Origin::ConvertedArray(conversion);
            return Ok(Self { origin, ..buffer });
        }
        let mut text = vec![0; start as usize];
        file.rewind()?;
        file.read_exact(&mut text)?;
        Ok(Self {
            origin: Origin::Array(text),
            ..Self::read_bytes(file, bytes, block)?
        })
    }

    /// Writes an array if the path ends in `.npy`, and else raw bytes.
    pub fn stage(&self, path: &Path) -> Result<Staged> {
        let bytes = &self.words.bytes()[..self.bytes];
        output::stage(path, |out| match &self.origin {
            _ if !is_npy(path) => Ok(out.write_all(bytes)?),
            Origin::Bytes => self.number.write(self.words.bytes(), None, out),
            Origin::Array(header) => {
                Ok(out.write_all(header).and_then(|()| out.write_all(bytes))?)
            }
            Origin::ConvertedArray(conversion) => conversion.write(&self.words, out),
        })
    }
}

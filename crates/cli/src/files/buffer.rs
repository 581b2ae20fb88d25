//! Buffers in `.npy` files, or as raw little-endian bytes.

use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use npyz::NpyHeader;
use shadelane::interface::{BufferBlock, ScalarKind};

use super::extension;
use super::npy::{self, Conversion};
use super::output::Writer;
use crate::memory::Memory;

/// A kernel indexes words with 31 bits.
const MAX_BYTES: u64 = 4 * i32::MAX as u64;

pub struct BufferFile {
    pub words: Memory,
    bytes: usize,
    origin: Origin,
}

/// Where a buffer came from, so that it is saved as an array of the same shape.
enum Origin {
    Bytes,
    /// An `.npy` file with this header.
    Array(Vec<u8>),
    ConvertedArray(Conversion),
}

pub fn is_npy(path: &Path) -> bool {
    extension(path) == "npy"
}

impl BufferFile {
    pub fn zeroed(bytes: u64) -> Result<Self> {
        ensure!(
            bytes <= MAX_BYTES,
            "a buffer of {bytes} bytes is past the limit of 8 GiB"
        );
        let bytes = usize::try_from(bytes)?;
        Ok(Self {
            words: Memory::zeroed(bytes.div_ceil(4))?,
            bytes,
            origin: Origin::Bytes,
        })
    }

    pub fn read(path: &Path, block: &BufferBlock) -> Result<Self> {
        let read = || {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            ensure!(metadata.is_file(), "it is not a regular file");
            match is_npy(path) {
                true => Self::read_array(file, metadata.len(), block),
                false => Self::read_bytes(file, metadata.len()),
            }
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    fn read_bytes(mut file: File, bytes: u64) -> Result<Self> {
        let mut buffer = Self::zeroed(bytes)?;
        file.read_exact(&mut buffer.words.bytes_mut()[..buffer.bytes])?;
        Ok(buffer)
    }

    fn read_array(mut file: File, file_len: u64, block: &BufferBlock) -> Result<Self> {
        let header = NpyHeader::from_reader(&mut file)?;
        let (start, bytes) = (file.stream_position()?, npy::data_len(&header)?);
        ensure!(bytes <= file_len - start, "it is shorter than its shape");
        if let Some(conversion) = Conversion::choose(&header, block)? {
            let mut buffer = Self::zeroed(conversion.words().saturating_mul(4))?;
            conversion.read(BufReader::new(file), &mut buffer.words)?;
            let origin = Origin::ConvertedArray(conversion);
            return Ok(Self { origin, ..buffer });
        }
        let mut text = vec![0; start as usize];
        file.rewind()?;
        file.read_exact(&mut text)?;
        Ok(Self {
            origin: Origin::Array(text),
            ..Self::read_bytes(file, bytes)?
        })
    }

    /// `kind` is the type that a new `.npy` file gets.
    pub fn write(&self, path: &Path, kind: ScalarKind, out: &mut Writer) -> Result<()> {
        let bytes = &self.words.bytes()[..self.bytes];
        match &self.origin {
            _ if !is_npy(path) => Ok(out.write_all(bytes)?),
            Origin::Bytes => npy::write_words(&self.words, kind, &[self.words.len() as u64], out),
            Origin::Array(header) => {
                Ok(out.write_all(header).and_then(|()| out.write_all(bytes))?)
            }
            Origin::ConvertedArray(conversion) => conversion.write(&self.words, out),
        }
    }
}

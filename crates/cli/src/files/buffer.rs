//! Buffers in `.npy` files, or as raw little-endian bytes.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{AutoSerialize, DType, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};
use shadelane::interface::ScalarKind;

use super::extension;
use super::output::Writer;
use crate::memory::Memory;

/// A kernel indexes words with 31 bits.
const MAX_BYTES: u64 = 4 * i32::MAX as u64;

pub struct BufferFile {
    pub words: Memory,
    bytes: usize,
    /// The header of the `.npy` file that it came from, so that it is saved with the same type and
    /// shape.
    header: Option<Vec<u8>>,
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
            header: None,
        })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let mut file = File::open(path)?;
            let metadata = file.metadata()?;
            ensure!(metadata.is_file(), "it is not a regular file");
            let (header, bytes) = match is_npy(path) {
                true => read_header(&mut file, metadata.len()).map(|(h, len)| (Some(h), len))?,
                false => (None, metadata.len()),
            };
            let mut buffer = Self::zeroed(bytes)?;
            file.read_exact(&mut buffer.words.bytes_mut()[..buffer.bytes])?;
            Ok(Self { header, ..buffer })
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// `kind` is the type that a new `.npy` file gets.
    pub fn write(&self, path: &Path, kind: ScalarKind, out: &mut Writer) -> Result<()> {
        match (is_npy(path), &self.header) {
            (true, None) => return write_npy(&self.words, kind, &[self.words.len() as u64], out),
            (true, Some(header)) => out.write_all(header)?,
            (false, _) => {}
        }
        Ok(out.write_all(&self.words.bytes()[..self.bytes])?)
    }
}

/// The bytes of an `.npy` file's header, and how many bytes of data follow.
fn read_header(file: &mut File, file_len: u64) -> Result<(Vec<u8>, u64)> {
    let header = NpyHeader::from_reader(&mut *file)?;
    let dtype = header.dtype();
    if let DType::Plain(plain) = &dtype {
        ensure!(
            plain.size_field() <= 4,
            "it holds {plain}, and shaders have no 64-bit types: save it as float32 or int32"
        );
        ensure!(
            plain.endianness() != Endianness::Big,
            "it holds {plain}, which is big-endian"
        );
    }
    let long_sides = header.shape().iter().filter(|&&side| side > 1).count();
    if header.order() == Order::Fortran && long_sides > 1 {
        bail!("it is in Fortran order: save it from numpy.ascontiguousarray");
    }
    let each = dtype.num_bytes().context("its items have no fixed size")? as u64;
    let bytes = header
        .shape()
        .iter()
        .fold(each, |n, &s| n.saturating_mul(s));
    let start = file.stream_position()?;
    ensure!(bytes <= file_len - start, "it is shorter than its shape");
    let mut text = vec![0; start as usize];
    file.rewind()?;
    file.read_exact(&mut text)?;
    Ok((text, bytes))
}

pub fn write_npy(words: &[u32], kind: ScalarKind, shape: &[u64], out: &mut Writer) -> Result<()> {
    match kind {
        ScalarKind::Float => write_array::<f32>(bytemuck::cast_slice(words), shape, out),
        ScalarKind::Int => write_array::<i32>(bytemuck::cast_slice(words), shape, out),
        ScalarKind::Uint | ScalarKind::Bool => write_array(words, shape, out),
    }
}

pub fn write_array<T: AutoSerialize + Copy>(
    items: &[T],
    shape: &[u64],
    out: &mut Writer,
) -> Result<()> {
    let options = WriteOptions::new().default_dtype().shape(shape);
    let mut writer = options.writer(out).begin_nd()?;
    writer.extend(items.iter().copied())?;
    Ok(writer.finish()?)
}

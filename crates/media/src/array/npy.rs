//! NumPy's `.npy` files, and how their numbers become a block's.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use shadelane_ir::interface::{BufferBlock, Field, ScalarKind};
use shadelane_runtime::{Format, Layout};

use super::Padding;
use crate::error::{bail, ensure};
use crate::{Error, Picture, Result};

/// How an array's numbers are changed on their way into a block.
pub struct Conversion {
    from: Number,
    to: Number,
    shape: Vec<u64>,
    order: Order,
    padding: Option<Padding>,
}

/// The type of an array's items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    kind: ScalarKind,
    bytes: usize,
    is_big_endian: bool,
}

/// How many bytes follow the header.
pub fn data_len(header: &NpyHeader) -> Result<u64> {
    let each = header.dtype().num_bytes();
    let each = each.ok_or_else(|| Error::invalid("its items have no fixed size"))? as u64;
    Ok(header
        .shape()
        .iter()
        .copied()
        .fold(each, u64::saturating_mul))
}

impl Conversion {
    /// `None` if the array's bytes are the block's as they are.
    pub fn choose(header: &NpyHeader, block: &BufferBlock) -> Result<Option<Self>> {
        let (dtype, shape) = (header.dtype(), header.shape());
        let long_sides = shape.iter().filter(|&&side| side > 1).count();
        let order = if long_sides > 1 {
            header.order()
        } else {
            Order::C
        };
        let Some(from) = Number::of(&dtype)? else {
            ensure!(
                order == Order::C && !dtype.descr().contains("'>"),
                "bytes and structured arrays must be little-endian and in C order"
            );
            return Ok(None);
        };
        let to = from.in_block(block)?;
        let padding = Padding::of(block, shape);
        let is_needed = from != to || order != Order::C || padding.is_some();
        Ok(is_needed.then(|| Self {
            from,
            to,
            shape: shape.to_vec(),
            order,
            padding,
        }))
    }

    fn count(&self) -> u64 {
        self.shape.iter().copied().fold(1, u64::saturating_mul)
    }

    /// How many bytes the array becomes.
    pub fn bytes(&self) -> u64 {
        let count = self.padding.as_ref().map_or(self.count(), Padding::words);
        count.saturating_mul(self.to.bytes as u64)
    }

    pub fn read(&self, mut data: impl Read, bytes: &mut [u8]) -> Result<()> {
        let Number {
            kind, bytes: each, ..
        } = self.to;
        for stored in 0..self.count() as usize {
            let index = self.index_in_c_order(stored);
            let place = self.padding.as_ref().map_or(index, |own| own.word(index));
            let number = self.from.read(&mut data)?;
            let Some(bits) = kind.encode(8 * each as u32, number) else {
                bail!("it holds {number}, which does not fit {}", self.to.name());
            };
            bytes[place * each..][..each].copy_from_slice(&bits.to_le_bytes()[..each]);
        }
        Ok(())
    }

    /// Writes the block's numbers as an array of the shape that they came in.
    pub fn write(&self, words: &[u32], out: &mut impl Write) -> Result<()> {
        let dense = self.padding.as_ref().map(|padding| {
            Vec::from_iter(
                padding
                    .places()
                    .take(self.count() as usize)
                    .map(|word| words[word]),
            )
        });
        self.to.write(
            bytemuck::cast_slice(dense.as_deref().unwrap_or(words)),
            Some(&self.shape),
            out,
        )
    }

    fn index_in_c_order(&self, mut stored: usize) -> usize {
        if self.order == Order::C {
            return stored;
        }
        let mut index = 0;
        for side in self.shape.iter().map(|&side| side as usize) {
            index = index * side + stored % side;
            stored /= side;
        }
        index
    }
}

impl Number {
    /// From NumPy's name for a type, such as `<f8`. `None` for one that is taken as bytes.
    pub fn named(name: &str) -> Result<Option<Self>> {
        Self::of(&DType::Plain(name.parse().map_err(Error::invalid)?))
    }

    /// NumPy's name for it.
    pub fn name(self) -> &'static str {
        let names = match self.kind {
            ScalarKind::Float => ["", "float16", "float32", "float64"],
            ScalarKind::Int => ["int8", "int16", "int32", "int64"],
            _ => ["uint8", "uint16", "uint32", "uint64"],
        };
        names[self.bytes.ilog2() as usize]
    }

    pub(crate) fn word(kind: ScalarKind) -> Self {
        Self {
            kind,
            bytes: 4,
            is_big_endian: false,
        }
    }

    /// A bool is stored as a `uint`.
    fn of_field(field: &Field) -> Self {
        let kind = if field.kind == ScalarKind::Bool {
            ScalarKind::Uint
        } else {
            field.kind
        };
        Self {
            bytes: field.bits as usize / 8,
            ..Self::word(kind)
        }
    }

    /// The type that all of a block's members have, if there is one.
    pub fn of_block(block: &BufferBlock) -> Option<Self> {
        let mut types = block.fields.iter().map(Self::of_field);
        (types.next()).filter(|&first| types.all(|own| own == first))
    }

    /// The type that such numbers become in a block.
    pub fn in_block(self, block: &BufferBlock) -> Result<Self> {
        let (name, is_float) = (&block.name, |own: Self| own.kind == ScalarKind::Float);
        let has_width = block
            .fields
            .iter()
            .any(|field| field.bits as usize == 8 * self.bytes);
        Ok(match Self::of_block(block) {
            Some(own) if is_float(self) && !is_float(own) => {
                bail!("it holds floats, but `{name}` holds integers")
            }
            Some(own) if self.bytes != own.bytes || is_float(self) != is_float(own) => own,
            None if self.bytes != 4 && !has_width => bail!(
                "`{name}` has members of several types, so it takes a structured array, 32-bit \
             numbers or bytes, not numbers of {} bits",
                8 * self.bytes
            ),
            _ => Self {
                is_big_endian: false,
                ..self
            },
        })
    }

    /// Writes bytes as an array of this type. With no shape, it is flat.
    pub(crate) fn write(
        self,
        bytes: &[u8],
        shape: Option<&[u64]>,
        out: &mut impl Write,
    ) -> Result<()> {
        let flat = [(bytes.len() / self.bytes) as u64];
        let shape = shape.unwrap_or(&flat);
        let bytes = &bytes[..shape.iter().product::<u64>() as usize * self.bytes];
        let letter = match self.kind {
            ScalarKind::Float => 'f',
            ScalarKind::Int => 'i',
            _ => 'u',
        };
        // npyz writes item by item, so it is asked for the header alone.
        let order = if self.bytes == 1 { '|' } else { '<' };
        let dtype = DType::Plain(
            format!("{order}{letter}{}", self.bytes)
                .parse()
                .map_err(Error::invalid)?,
        );
        WriteOptions::new_header_only()
            .dtype(dtype)
            .shape(shape)
            .writer(&mut *out)
            .write_header_only()?;
        Ok(out.write_all(bytes)?)
    }

    /// `None` for what is taken as bytes: `uint8`, and structured arrays.
    fn of(dtype: &DType) -> Result<Option<Self>> {
        let DType::Plain(plain) = dtype else {
            return Ok(None);
        };
        let kind = match (plain.type_char(), plain.size_field()) {
            (TypeChar::Uint, 1) | (TypeChar::RawData, _) => return Ok(None),
            (TypeChar::Float, 2 | 4 | 8) => ScalarKind::Float,
            (TypeChar::Int, 1..=8) => ScalarKind::Int,
            (TypeChar::Uint | TypeChar::Bool, 1..=8) => ScalarKind::Uint,
            _ => bail!("it holds {plain}, and a shader has no such numbers"),
        };
        Ok(Some(Self {
            kind,
            bytes: plain.size_field() as usize,
            is_big_endian: plain.endianness() == Endianness::Big,
        }))
    }

    fn read(self, data: &mut impl Read) -> Result<f64> {
        let mut bytes = [0; 8];
        data.read_exact(&mut bytes[..self.bytes])?;
        if self.is_big_endian {
            bytes[..self.bytes].reverse();
        }
        let (bits, unused) = (u64::from_le_bytes(bytes), 64 - 8 * self.bytes);
        Ok(match (self.kind, self.bytes) {
            (ScalarKind::Float, 2) => Format::Rgba16Float.decode(|_| bits as u32)[0].into(),
            (ScalarKind::Float, 4) => f32::from_bits(bits as u32).into(),
            (ScalarKind::Float, _) => f64::from_bits(bits),
            (ScalarKind::Int, _) => ((bits as i64) << unused >> unused) as f64,
            _ => bits as f64,
        })
    }
}

/// Writes rows, columns and channels, with the top row first. Wide channels are of this kind.
pub fn write_picture(picture: &Picture, kind: ScalarKind, out: &mut impl Write) -> Result<()> {
    let layout = picture.layout;
    let sides = [layout.layers, layout.height, layout.width, 4].map(u64::from);
    let shape = &sides[usize::from(sides[0] == 1)..];
    let (kind, bytes, shape) = match layout.format {
        Format::Rgba8 => (ScalarKind::Uint, 1, shape),
        Format::Rgba16 => (ScalarKind::Uint, 2, shape),
        Format::Rgba16Float => (ScalarKind::Float, 2, shape),
        Format::Rgba32 => (kind, 4, shape),
        Format::R32 => (kind, 4, &shape[..shape.len() - 1]),
    };
    Number {
        bytes,
        ..Number::word(kind)
    }
    .write(picture.words.bytes(), Some(shape), out)
}

pub fn read_picture(path: &Path) -> Result<Picture> {
    let mut file = File::open(path)?;
    let header = NpyHeader::from_reader(&mut file)?;
    let format = match header.dtype().descr().as_str() {
        "'|u1'" => Some(Format::Rgba8),
        "'<u2'" => Some(Format::Rgba16),
        "'<f2'" => Some(Format::Rgba16Float),
        "'<f4'" => Some(Format::Rgba32),
        _ => None,
    };
    let side = |&len: &u64| u32::try_from(len).unwrap_or(u32::MAX);
    let layout = match (
        format,
        &Vec::from_iter(header.shape().iter().map(side))[..],
        header.order(),
    ) {
        (Some(format), &[height, width, 4], Order::C) => Layout::new(format, width, height),
        (Some(format), &[layers, height, width, 4], Order::C) => {
            Layout::new(format, width, height).with_layers(layers)
        }
        _ => bail!(
            "a picture's shape is (height, width, 4), in C order, of uint8, uint16, float16 or float32"
        ),
    };
    let rest = file
        .metadata()?
        .len()
        .saturating_sub(file.stream_position()?);
    ensure!(data_len(&header)? <= rest, "it is shorter than its shape");
    let mut picture = Picture::blank(layout)?;
    file.read_exact(picture.words.bytes_mut())?;
    Ok(picture)
}

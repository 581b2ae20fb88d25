//! NumPy's `.npy` files, and how their numbers become a block's.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;

use npyz::{
    AutoSerialize, DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder,
};
use shadelane_ir::interface::{BufferBlock, ScalarKind};
use shadelane_runtime::{Format, Layout};

use super::Padding;
use crate::error::{bail, ensure};
use crate::{Error, Picture, Result};

/// How an array's numbers are changed on their way into a block.
pub struct Conversion {
    from: Number,
    to: ScalarKind,
    shape: Vec<u64>,
    order: Order,
    padding: Option<Padding>,
}

/// The type of an array's items.
#[derive(Clone, Copy, Debug)]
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
        let to = from.kind_in(block)?;
        let padding = Padding::of(block, shape);
        let is_same = (from.kind, from.bytes, from.is_big_endian) == (to, 4, false);
        let is_needed = !is_same || order != Order::C || padding.is_some();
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

    /// How many words the array becomes.
    pub fn words(&self) -> u64 {
        self.padding.as_ref().map_or(self.count(), Padding::words)
    }

    pub fn read(&self, mut data: impl Read, words: &mut [u32]) -> Result<()> {
        for stored in 0..self.count() as usize {
            let index = self.index_in_c_order(stored);
            let word = self.padding.as_ref().map_or(index, |own| own.word(index));
            words[word] = to_word(self.from.read(&mut data)?, self.to)?;
        }
        Ok(())
    }

    /// Writes the block's numbers as an array of the shape that they came in.
    pub fn write(&self, words: &[u32], out: &mut impl Write) -> Result<()> {
        let Some(padding) = &self.padding else {
            return write_words(words, self.to, &self.shape, out);
        };
        let places = padding.places().take(self.count() as usize);
        let dense: Vec<_> = places.map(|word| words[word]).collect();
        write_words(&dense, self.to, &self.shape, out)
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

    /// The type that all of a block's members have, if there is one. A bool is stored as a `uint`.
    pub fn of_block(block: &BufferBlock) -> Option<ScalarKind> {
        let mut kinds = block.fields.iter().map(|field| match field.kind {
            ScalarKind::Bool => ScalarKind::Uint,
            kind => kind,
        });
        (kinds.next()).filter(|&first| kinds.all(|kind| kind == first))
    }

    /// The 32-bit type that such numbers become in a block.
    pub fn kind_in(self, block: &BufferBlock) -> Result<ScalarKind> {
        let (name, is_float) = (&block.name, |kind| kind == ScalarKind::Float);
        Ok(match Self::of_block(block) {
            Some(kind) if is_float(self.kind) && !is_float(kind) => {
                bail!("it holds floats, but `{name}` holds integers")
            }
            Some(kind) if self.bytes != 4 || is_float(self.kind) != is_float(kind) => kind,
            None if self.bytes != 4 => bail!(
                "`{name}` has members of several types, so it takes a structured array, 32-bit \
                 numbers or bytes, not numbers of {} bits",
                8 * self.bytes
            ),
            _ => self.kind,
        })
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

fn to_word(number: f64, kind: ScalarKind) -> Result<u32> {
    Ok(match kind {
        ScalarKind::Float => (number as f32).to_bits(),
        ScalarKind::Int if f64::from(number as i32) == number => number as i32 as u32,
        ScalarKind::Int => bail!("it holds {number}, which does not fit an int"),
        _ if f64::from(number as u32) == number => number as u32,
        _ => bail!("it holds {number}, which does not fit a uint"),
    })
}

pub fn write_words(
    words: &[u32],
    kind: ScalarKind,
    shape: &[u64],
    out: &mut impl Write,
) -> Result<()> {
    match kind {
        ScalarKind::Float => write::<f32>(bytemuck::cast_slice(words), shape, out),
        ScalarKind::Int => write::<i32>(bytemuck::cast_slice(words), shape, out),
        ScalarKind::Uint | ScalarKind::Bool => write(words, shape, out),
    }
}

fn write<T: AutoSerialize + Copy>(items: &[T], shape: &[u64], out: &mut impl Write) -> Result<()> {
    let options = WriteOptions::new().default_dtype().shape(shape);
    let mut writer = options.writer(out).begin_nd()?;
    writer.extend(items.iter().copied())?;
    Ok(writer.finish()?)
}

/// Writes rows, columns and channels, with the top row first. Wide channels are of this kind.
pub fn write_picture(picture: &Picture, kind: ScalarKind, out: &mut impl Write) -> Result<()> {
    let (layout, words) = (picture.layout, &picture.words[..]);
    let sides = [layout.layers, layout.height, layout.width, 4].map(u64::from);
    let shape = &sides[usize::from(sides[0] == 1)..];
    match layout.format {
        Format::Rgba8 => write(picture.words.bytes(), shape, out),
        Format::Rgba16 => write::<u16>(bytemuck::cast_slice(words), shape, out),
        Format::Rgba16Float => {
            let halves = bytemuck::cast_slice(words).iter().copied();
            write(
                &Vec::from_iter(halves.map(npyz::half::f16::from_bits)),
                shape,
                out,
            )
        }
        Format::Rgba32 => write_words(words, kind, shape, out),
        Format::R32 => write_words(words, kind, &shape[..shape.len() - 1], out),
    }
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

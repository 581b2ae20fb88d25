//! Pictures in memory, and in PNG, JPEG and EXR files.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use image::codecs::openexr::OpenExrEncoder;
use image::metadata::Orientation;
use image::{
    ColorType, DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat,
    ImageReader,
};
use rayon::prelude::*;
use shadelane::{Alpha, Format, Layout};

use super::output::Writer;
use super::{extension, jpeg, png};
use crate::console::Usage;
use crate::memory::Memory;

const MAX_SIDE: u32 = 65_535;
const MAX_PIXELS: u64 = 1 << 28;
/// A PNG with fewer pixels is not worth a second thread.
const LARGE_PNG_PIXELS: usize = 1 << 16;
const READ_BYTES: usize = 1 << 16;

pub struct Picture {
    pub words: Memory,
    pub layout: Layout,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FileType {
    Png,
    Jpeg,
    Exr,
}

impl FileType {
    pub fn of(path: &Path) -> Result<Self> {
        Ok(match extension(path).as_str() {
            "png" => Self::Png,
            "jpg" | "jpeg" => Self::Jpeg,
            "exr" => Self::Exr,
            _ => bail!(Usage(format!(
                "{} must end in .png, .jpg or .exr",
                path.display()
            ))),
        })
    }
}

pub fn check_size(size: [u32; 3]) -> Result<()> {
    check_size_within(size, MAX_PIXELS)
}

pub fn check_size_within([width, height, layers]: [u32; 3], most: u64) -> Result<()> {
    let pixels = (u64::from(width) * u64::from(height)).saturating_mul(layers.into());
    ensure!(
        width.max(height) <= MAX_SIDE && pixels <= most,
        "a picture of {width}x{height} is past the limit of {MAX_SIDE} a side and {most} pixels"
    );
    Ok(())
}

impl Picture {
    pub fn blank(layout: Layout) -> Result<Self> {
        check_size([layout.width, layout.height, layout.layers])?;
        let words = Memory::zeroed(layout.words()?)?;
        Ok(Self { words, layout })
    }

    /// Reads a picture upright, with four channels of the file's own depth.
    pub fn read(path: &Path) -> Result<Self> {
        Self::decode(path).with_context(|| format!("cannot read {}", path.display()))
    }

    fn decode(path: &Path) -> Result<Self> {
        let reader = ImageReader::open(path)?.with_guessed_format()?;
        let file_type = match reader.format() {
            Some(ImageFormat::Png) => FileType::Png,
            Some(ImageFormat::Jpeg) => FileType::Jpeg,
            Some(ImageFormat::OpenExr) => FileType::Exr,
            _ => bail!("it is not a PNG, JPEG or EXR picture"),
        };
        let mut decoder = reader.into_decoder()?;
        if file_type == FileType::Jpeg && jpeg::is_cut_short(&fs::read(path)?) {
            bail!("unexpected end of file");
        }
        let (width, height) = decoder.dimensions();
        check_size([width, height, 1])?;
        let (color, orientation) = (decoder.color_type(), decoder.orientation()?);
        // The usual files go straight into place.
        if let (ColorType::Rgba8 | ColorType::Rgb8, Orientation::NoTransforms) =
            (color, orientation)
        {
            let mut picture = Self::blank(Layout::new(Format::Rgba8, width, height))?;
            let is_large = file_type == FileType::Png && picture.words.len() >= LARGE_PNG_PIXELS;
            let open = || File::open(path).map(|file| BufReader::with_capacity(READ_BYTES, file));
            if is_large
                && rayon::current_num_threads() > 1
                && let Some(reader) = png::Reader::new(open()?)
            {
                reader.read(picture.words.bytes_mut().as_chunks_mut().0)?;
            } else if color == ColorType::Rgba8 {
                decoder.read_image(picture.words.bytes_mut())?;
            } else {
                read_opaque(decoder, &mut picture.words)?;
            }
            return Ok(picture);
        }

        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        let layout = |format| Layout::new(format, image.width(), image.height());
        let (layout, image) = match color.bytes_per_pixel() / color.channel_count() {
            1 => (layout(Format::Rgba8), image.into_rgba8().into()),
            2 => (layout(Format::Rgba16), image.into_rgba16().into()),
            _ => (
                layout(Format::Rgba32).with_alpha(Alpha::Premultiplied),
                DynamicImage::from(image.into_rgba32f()),
            ),
        };
        let mut picture = Self::blank(layout)?;
        picture.words.bytes_mut().copy_from_slice(image.as_bytes());
        Ok(picture)
    }

    /// A copy in another format, with `convert` applied to each channel.
    pub fn converted(&self, format: Format, convert: impl Fn(f32) -> f32) -> Result<Self> {
        let from = self.layout.format;
        let mut copy = Self::blank(Layout {
            format,
            ..self.layout
        })?;
        let pixels = copy.words.chunks_exact_mut(format.words());
        for (new, old) in pixels.zip(self.words.chunks_exact(from.words())) {
            let color = from.decode(|word| old[word as usize]).map(&convert);
            new.copy_from_slice(&format.encode(color)[..format.words()]);
        }
        Ok(copy)
    }

    /// Writes the channels as they are. Layers go one under another.
    pub fn write(&self, file_type: FileType, out: &mut Writer) -> Result<()> {
        let format = match (file_type, self.layout.format) {
            (FileType::Exr, _) => Format::Rgba32,
            (FileType::Png, Format::Rgba16) => Format::Rgba16,
            (FileType::Png | FileType::Jpeg, _) => Format::Rgba8,
        };
        if format != self.layout.format {
            return self.converted(format, |c| c)?.write(file_type, out);
        }
        let (width, height) = (self.layout.width, self.layout.height * self.layout.layers);
        let bytes = self.words.bytes();
        match file_type {
            FileType::Png => png::write(bytes, [width, height], out)?,
            FileType::Jpeg => jpeg::write(bytes, [width, height], out)?,
            FileType::Exr => {
                let color = ExtendedColorType::Rgba32F;
                OpenExrEncoder::new(out).write_image(bytes, width, height, color)?;
            }
        }
        Ok(())
    }
}

/// Decodes RGB pixels, and gives each an alpha of 255.
fn read_opaque(decoder: impl ImageDecoder, words: &mut [u32]) -> Result<()> {
    const PIXELS_PER_TASK: usize = 1 << 16;
    let mut packed = Memory::zeroed((3 * words.len()).div_ceil(4))?;
    let rgb = &mut packed.bytes_mut()[..3 * words.len()];
    decoder.read_image(rgb)?;
    let tasks = words.par_chunks_mut(PIXELS_PER_TASK);
    let tasks = tasks.zip(rgb.as_chunks().0.par_chunks(PIXELS_PER_TASK));
    tasks.for_each(|(words, pixels)| {
        for (word, &[r, g, b]) in words.iter_mut().zip(pixels) {
            *word = u32::from_le_bytes([r, g, b, 255]);
        }
    });
    Ok(())
}

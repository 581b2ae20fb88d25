//! Reads picture files.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::Path;

use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use rayon::prelude::*;
use shadelane_runtime::{Alpha, Format, Layout};

use super::{Picture, check_size, jpeg, png_reader};
use crate::array::{is_npy, npy};
use crate::error::{bail, ensure};
use crate::{Memory, Result};

/// A PNG with fewer pixels is not worth a second thread.
const LARGE_PNG_PIXELS: usize = 1 << 16;
const READ_BYTES: usize = 1 << 16;
/// Where an ICC profile names its colour space.
const PROFILE_SPACE: std::ops::Range<usize> = 16..20;

impl Picture {
    /// Reads a PNG, JPEG, EXR, WebP, TIFF, GIF, BMP, TGA, PNM or `.npy` file: upright, with four channels of the
    /// file's own depth. Of an animation it reads the first frame. `-` is standard input.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let picture = match is_npy(path) {
            true => npy::read_picture(path),
            false if crate::is_standard_stream(path) => decode_standard_input(),
            false => decode(path),
        };
        picture.map_err(|error| error.at("read", path))
    }
}

fn decode_standard_input() -> Result<Picture> {
    const MOST_BYTES: u64 = 1 << 32;
    let mut file = tempfile::NamedTempFile::new()?;
    std::io::copy(&mut std::io::stdin().lock().take(MOST_BYTES), &mut file)?;
    decode(file.path())
}

fn decode(path: &Path) -> Result<Picture> {
    let reader = ImageReader::open(path)?.with_guessed_format()?;
    let Some(file_type) = reader.format().filter(ImageFormat::reading_enabled) else {
        bail!("it is not a PNG, JPEG, EXR, WebP, TIFF, GIF, BMP, TGA or PNM picture");
    };
    let mut decoder = match reader.into_decoder() {
        Err(error) if file_type == ImageFormat::OpenExr => {
            return grey_exr(path).ok_or(error.into());
        }
        decoder => decoder?,
    };
    ensure!(
        file_type != ImageFormat::Jpeg || !jpeg::is_cut_short(&fs::read(path)?),
        "unexpected end of file"
    );
    let (width, height) = decoder.dimensions();
    check_size([width, height, 1])?;
    let is_for_rgb = |profile: &Vec<u8>| profile.get(PROFILE_SPACE) == Some(b"RGB ");
    let profile = decoder.icc_profile().ok().flatten().filter(is_for_rgb);
    let (color, orientation) = (decoder.color_type(), decoder.orientation()?);

    // The usual files go straight into place.
    if let (ColorType::Rgba8 | ColorType::Rgb8, Orientation::NoTransforms) = (color, orientation) {
        let mut picture = Picture::blank(Layout::new(Format::Rgba8, width, height))?;
        let is_large = file_type == ImageFormat::Png && picture.words.len() >= LARGE_PNG_PIXELS;
        let open = || File::open(path).map(|file| BufReader::with_capacity(READ_BYTES, file));
        if is_large
            && rayon::current_num_threads() > 1
            && let Some(reader) = png_reader::Reader::new(open()?)
        {
            reader.read(picture.words.bytes_mut().as_chunks_mut().0)?;
        } else if color == ColorType::Rgba8 {
            decoder.read_image(picture.words.bytes_mut())?;
        } else {
            read_opaque(decoder, &mut picture.words)?;
        }
        return Ok(Picture { profile, ..picture });
    }

    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    let (format, image) = match color.bytes_per_pixel() / color.channel_count() {
        1 => (Format::Rgba8, image.into_rgba8().into()),
        2 => (Format::Rgba16, image.into_rgba16().into()),
        _ => (Format::Rgba32, DynamicImage::from(image.into_rgba32f())),
    };
    let layout = Layout::new(format, image.width(), image.height()).with_alpha(match file_type {
        ImageFormat::OpenExr => Alpha::Premultiplied,
        _ => Alpha::Straight,
    });
    let picture = Picture::from_bytes(image.as_bytes(), layout)?;
    Ok(Picture { profile, ..picture })
}

/// Reads an EXR file of luminance, with or without alpha, which `image` does not.
fn grey_exr(path: &Path) -> Option<Picture> {
    use exr::prelude::{ReadChannels, ReadLayers, ReadSpecificChannel, Vec2};
    let blank = |size: Vec2<usize>, _: &_| {
        let [width, height] = [size.0, size.1].map(u32::try_from);
        let layout = Layout::new(Format::Rgba32, width.ok()?, height.ok()?);
        Picture::blank(layout.with_alpha(Alpha::Premultiplied)).ok()
    };
    let set = |picture: &mut Option<Picture>, Vec2(x, y), (grey, alpha): (f32, f32)| {
        if let Some(Picture { words, layout, .. }) = picture {
            words.as_chunks_mut().0[y * layout.width as usize + x] =
                [grey, grey, grey, alpha].map(f32::to_bits);
        }
    };
    let channels = exr::prelude::read()
        .no_deep_data()
        .largest_resolution_level()
        .specific_channels();
    let pixels = channels
        .required("Y")
        .optional("A", 1.0)
        .collect_pixels(blank, set);
    let image = pixels
        .first_valid_layer()
        .all_attributes()
        .from_file(path)
        .ok()?;
    image.layer_data.channel_data.pixels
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

//! The kinds of picture file, and their colour profiles.

mod common;

use std::fs::File;

use exr::prelude::{ChannelDescription, SampleType, SpecificChannels, Vec2, WritableImage};
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageDecoder, ImageEncoder, ImageReader, Rgb, RgbImage};

use common::Folder;

const COPY: &str = "uniform shader image; half4 main(float2 xy) { return image.eval(xy); }";

fn photograph() -> RgbImage {
    RgbImage::from_fn(5, 3, |x, y| Rgb([50 * x as u8, 100 * y as u8, 7]))
}

#[test]
fn each_exact_format_is_read() {
    let folder = Folder::with(&[("copy.sksl", COPY)]);
    for extension in ["webp", "tiff", "gif", "bmp", "tga", "ppm"] {
        photograph()
            .save(folder.path(&format!("in.{extension}")))
            .unwrap();
        folder.run(
            &format!("render copy.sksl -i image=in.{extension} -o out.png"),
            0,
        );
        assert_eq!(
            folder.picture("out.png").to_rgb8(),
            photograph(),
            "{extension}"
        );
    }
}

#[test]
fn each_exact_format_is_written() {
    let folder = Folder::with(&[("copy.sksl", COPY)]);
    photograph().save(folder.path("in.png")).unwrap();
    for name in ["out.webp", "out.tiff", "out.bmp"] {
        folder.run(&format!("render copy.sksl -i image=in.png -o {name}"), 0);
        assert_eq!(folder.picture(name).to_rgb8(), photograph(), "{name}");
    }
}

#[test]
fn a_grey_exr_is_read() {
    let folder = Folder::with(&[("copy.sksl", COPY)]);
    let luminance = (ChannelDescription::named("Y", SampleType::F32),);
    let channels = SpecificChannels::new(luminance, |Vec2(x, _)| (x as f32 + 0.5,));
    let grey = exr::image::Image::from_channels((2, 1), channels);
    grey.write().to_file(folder.path("in.exr")).unwrap();
    folder.run("render copy.sksl -i image=in.exr -o out.exr", 0);
    let wanted = [0.5, 0.5, 0.5, 1.0, 1.5, 1.5, 1.5, 1.0];
    assert_eq!(folder.picture("out.exr").to_rgba32f().into_raw(), wanted);
}

#[test]
fn a_colour_profile_passes_through_a_filter() {
    let folder = Folder::with(&[("copy.sksl", COPY)]);
    let mut profile = Vec::from_iter((0..200).map(|byte| byte as u8));
    profile[16..20].copy_from_slice(b"RGB ");
    let mut encoder = PngEncoder::new(File::create(folder.path("in.png")).unwrap());
    encoder.set_icc_profile(profile.clone()).unwrap();
    encoder
        .write_image(&photograph(), 5, 3, ExtendedColorType::Rgb8)
        .unwrap();

    // A large picture is written in strips or bands.
    for size in ["64x48", "1024x600"] {
        for name in ["out.png", "out.jpg", "out.webp", "out.tiff"] {
            folder.run(
                &format!("render copy.sksl -i image=in.png --size {size} -o {name}"),
                0,
            );
            let mut decoder = ImageReader::open(folder.path(name))
                .unwrap()
                .into_decoder()
                .unwrap();
            assert_eq!(
                decoder.icc_profile().unwrap(),
                Some(profile.clone()),
                "{name} at {size}"
            );
        }
    }
}

//! A storage image holds only what its format can.

use shadelane::{Buffer, Format, Layout, Texture};

use crate::{every_backend, glsl, on};

/// Stores a texel to an image in wide memory, and gives what a load then sees.
fn round_trip(format: &str, prefix: &str, texel: [u32; 4]) -> [u32; 4] {
    let kernel = glsl(&format!(
        "#version 430
        layout(local_size_x = 1) in;
        layout(binding = 0, {format}) uniform {prefix}image2D image;
        layout(binding = 0, std430) buffer Texel {{ {prefix}vec4 texel; }};
        void main() {{
            imageStore(image, ivec2(0), texel);
            texel = imageLoad(image, ivec2(0));
        }}"
    ));
    let run = |backend| {
        let (mut texel, mut memory) = (texel, [0u32; 4]);
        let layout = Layout::new(Format::Rgba32, 1, 1);
        let image = Texture::from_buffer(Buffer::writable(&mut memory).unwrap(), layout);
        let mut instance = kernel.clone();
        instance.set_image(0, image.unwrap()).unwrap();
        (instance.set_buffer(0, Buffer::writable(&mut texel).unwrap())).unwrap();
        instance.dispatch([1; 3], &on(backend)).unwrap();
        drop(instance);
        assert_eq!(memory, texel, "the caller sees another {format} texel");
        texel
    };
    let results = Vec::from_iter(every_backend().map(run));
    assert!(results.iter().all(|own| *own == results[0]), "{results:?}");
    results[0]
}

#[test]
fn floats_are_clamped_and_rounded() {
    const NAN: f32 = f32::NAN;
    for (format, stored, loaded) in [
        ("r8", [2.0, 0.5, 0.5, 0.5], [1.0, 0.0, 0.0, 1.0]),
        (
            "rg8",
            [0.3333, NAN, 1.0, 0.0],
            [85.0 / 255.0, 0.0, 0.0, 1.0],
        ),
        (
            "r16",
            [0.2, 0.0, 0.0, 0.0],
            [13107.0 / 65535.0, 0.0, 0.0, 1.0],
        ),
        (
            "rgba8_snorm",
            [-3.0, 1.0, 0.25, 0.003],
            [-1.0, 1.0, 32.0 / 127.0, 0.0],
        ),
        ("rg16_snorm", [-1.0, 9.0, 1.0, 0.0], [-1.0, 1.0, 0.0, 1.0]),
        (
            "rgb10_a2",
            [0.1, 1.0, -1.0, 0.6],
            [102.0 / 1023.0, 1.0, 0.0, 2.0 / 3.0],
        ),
        (
            "rg16f",
            [2049.5, -0.1, 1.0, 0.0],
            [2050.0, -0.099975586, 0.0, 1.0],
        ),
        (
            "r11f_g11f_b10f",
            [-1.0, 1e9, 33.4, 0.0],
            [0.0, 65024.0, 33.0, 1.0],
        ),
        ("rg32f", [1e-30, -7.5, 1.0, 0.0], [1e-30, -7.5, 0.0, 1.0]),
    ] {
        let found = round_trip(format, "", stored.map(f32::to_bits)).map(f32::from_bits);
        let is_right = |(got, want): (&f32, f32)| match want.fract() {
            0.0 => *got == want,
            _ => (got - want).abs() <= want.abs() * f32::EPSILON,
        };
        assert!(
            found.iter().zip(loaded).all(is_right),
            "{format}: {found:?}"
        );
    }
}

#[test]
fn integers_saturate() {
    for (format, prefix, stored, loaded) in [
        ("r8ui", "u", [300, 1, 2, 3], [255, 0, 0, 1]),
        ("rg16ui", "u", [70_000, 9, 2, 3], [65_535, 9, 0, 1]),
        ("rgb10_a2ui", "u", [1024, 1023, 0, 7], [1023, 1023, 0, 3]),
        ("rg8i", "i", [-300, 300, 2, 3], [-128, 127, 0, 1]),
        (
            "rgba16i",
            "i",
            [-40_000, 40_000, -5, 5],
            [-32_768, 32_767, -5, 5],
        ),
    ] {
        let found = round_trip(format, prefix, stored.map(i32::cast_unsigned));
        assert_eq!(found.map(u32::cast_signed), loaded, "{format}");
    }
}

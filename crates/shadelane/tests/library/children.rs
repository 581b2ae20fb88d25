//! SkSL's children: pictures, colours and other effects.

use shadelane::{Alpha, Filter, Format, Layout, Paint, Sampler, Texture, Wrap};

use crate::{assert_near, render, render_words, sksl};

const SHIFTED: &str = "uniform shader image; uniform float2 shift;
    half4 main(float2 xy) { return image.eval(xy + shift); }";

/// The red of six samples along a row of three texels that hold 1, 2 and 4.
fn row(filter: Filter, wrap: Wrap, shift: f32) -> Vec<f32> {
    let texels = [1.0, 2.0, 4.0f32];
    let texture = Texture::new(&texels, Layout::new(Format::R32, 3, 1)).unwrap();
    let mut instance = sksl(SHIFTED);
    let texture = texture.with_sampler(Sampler::new(filter, wrap));
    instance.set_child("image", texture).unwrap();
    instance.set_uniform("shift", &[shift, 0.0]).unwrap();
    render(&instance, 6, 1).iter().map(|c| c[0]).collect()
}

#[test]
fn nearest_takes_the_lower_texel_on_a_boundary() {
    let row = |wrap| row(Filter::Nearest, wrap, -1.5);
    assert_eq!(row(Wrap::Clamp), [1.0, 1.0, 1.0, 2.0, 4.0, 4.0]);
    assert_eq!(row(Wrap::Repeat), [2.0, 4.0, 1.0, 2.0, 4.0, 1.0]);
    assert_eq!(row(Wrap::Mirror), [2.0, 1.0, 1.0, 2.0, 4.0, 4.0]);
    assert_eq!(row(Wrap::Decal), [0.0, 0.0, 1.0, 2.0, 4.0, 0.0]);
}

#[test]
fn linear_wraps_each_tap() {
    let row = |wrap| row(Filter::Linear, wrap, -1.5);
    assert_eq!(row(Wrap::Clamp), [1.0, 1.0, 1.5, 3.0, 4.0, 4.0]);
    assert_eq!(row(Wrap::Repeat), [3.0, 2.5, 1.5, 3.0, 2.5, 1.5]);
    assert_eq!(row(Wrap::Mirror), [1.5, 1.0, 1.5, 3.0, 4.0, 3.0]);
    assert_eq!(row(Wrap::Decal), [0.0, 0.5, 1.5, 3.0, 2.0, 0.0]);
}

#[test]
fn wild_coordinates_read_the_picture_or_its_border() {
    for wrap in [Wrap::Clamp, Wrap::Repeat, Wrap::Mirror, Wrap::Decal] {
        for filter in [Filter::Nearest, Filter::Linear] {
            for shift in [f32::NAN, f32::INFINITY, -3e38, 5e9] {
                let least = if wrap == Wrap::Decal { 0.0 } else { 1.0 };
                let reds = row(filter, wrap, shift);
                let is_sane = reds.iter().all(|red| (least..=4.0).contains(red));
                assert!(is_sane, "{wrap:?} {filter:?} at {shift}: {reds:?}");
            }
        }
    }
}

#[test]
fn every_level_of_every_channel_survives_a_copy() {
    let levels = (0..256u32).map(|i| [i, i + 85, i + 170, 255 - i].map(|level| level as u8));
    let bytes: Vec<_> = levels.collect();
    let wide: Vec<_> = (bytes.iter().map(|p| p.map(|b| u16::from(b) * 251 + 1530))).collect();
    let pictures = [
        (Format::Rgba8, bytemuck::pod_collect_to_vec(&bytes)),
        (
            Format::Rgba16,
            bytemuck::pod_collect_to_vec::<_, u32>(&wide),
        ),
    ];
    for (format, words) in pictures {
        let layout = Layout::new(format, 32, 8).with_alpha(Alpha::Premultiplied);
        let mut instance = sksl(SHIFTED);
        let texture = Texture::new(&words, layout).unwrap();
        instance.set_child("image", texture).unwrap();
        assert_eq!(render_words(&instance, layout), words);
    }
}

#[test]
fn a_picture_is_premultiplied_before_it_is_filtered() {
    let texels = [
        [255, 0, 0, 255],
        [0, 255, 0, 0],
        [9; 4],
        [0, 0, 255, 51],
        [0u8; 4],
    ];
    let layout = Layout::new(Format::Rgba8, 2, 2).with_stride(3);
    let mut instance = sksl(SHIFTED);
    let texture = Texture::new(&texels, layout).unwrap();
    instance.set_child("image", texture).unwrap();
    instance.set_uniform("shift", &[0.5, 0.5]).unwrap();
    assert_near(&render(&instance, 1, 1)[0], &[0.25, 0.0, 0.05, 0.3]);
}

#[test]
fn unbound_children_have_skias_meanings() {
    let instance = sksl(
        "uniform shader s; uniform colorFilter f; uniform blender b;
        half4 main(float2 xy) {
            return s.eval(xy) + b.eval(f.eval(half4(0.5, 0, 0, 0.5)), half4(0, 1, 0, 1));
        }",
    );
    assert_eq!(render(&instance, 1, 1), [[0.5, 0.5, 0.0, 1.0]]);
    assert_eq!(instance.unbound(), ["s", "f", "b"]);
}

#[test]
fn effects_nest_with_their_own_uniforms_and_fresh_globals() {
    let inner = "uniform float gain; uniform shader base; float calls;
        half4 main(float2 xy) { calls += 1; return base.eval(xy) * gain * calls; }";
    let mut instance = sksl(
        "uniform shader a; uniform shader b; uniform colorFilter swap;
        half4 main(float2 xy) { return swap.eval(a.eval(xy) + a.eval(xy) + b.eval(xy)); }",
    );
    let colors = [("a", [1.0, 0.0, 0.0, 0.5]), ("b", [0.0, 1.0, 0.0, 1.0])];
    for (name, color) in colors {
        let mut effect = sksl(inner);
        effect.set_child("base", Paint::Color(color)).unwrap();
        effect.set_uniform("gain", &[2.0]).unwrap();
        instance.set_child(name, effect).unwrap();
    }
    let swap = sksl("half4 main(half4 color) { return color.bgra; }");
    assert!(instance.set_child("a", swap.clone()).is_err());
    instance.set_child("swap", swap).unwrap();
    assert_eq!(render(&instance, 1, 1), [[0.0, 2.0, 2.0, 4.0]]);

    let child = instance.child_mut("b").unwrap();
    child.set_uniform("gain", &[5.0]).unwrap();
    assert_eq!(render(&instance, 1, 1), [[0.0, 5.0, 2.0, 7.0]]);
}

#[test]
fn a_blender_renders_its_two_operands() {
    let mut blender = sksl("half4 main(half4 src, half4 dst) { return src - dst; }");
    let ramp = sksl("half4 main(float2 xy) { return xy.xy01; }");
    blender.set_source(ramp).unwrap();
    let destination = Paint::Color([1.0, 0.0, 0.5, 0.5]);
    blender.set_destination(destination).unwrap();
    assert_eq!(render(&blender, 2, 1)[1], [1.0, 0.5, -0.25, 0.5]);
}

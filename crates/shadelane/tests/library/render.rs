//! Targets, uniforms, threads and limits.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use shadelane::{Alpha, Backend, Error, Format, Layout, Rect, RowOrder, RunOptions, Target};

use crate::{glsl, on, render, render_words, sksl};

const FLAT: &str = "uniform float4 color; half4 main(float2 xy) { return color; }";
const ENDLESS: &str = "uniform float one;
    void main() { float x = 0.0; while (x < 2.0) x = fract(x + one); gl_FragColor = vec4(x); }";
const SLOPES: &str = "#version 300 es
    precision highp float;
    out vec4 color;
    void main() {
        vec2 square = gl_FragCoord.xy * gl_FragCoord.xy;
        color = vec4(gl_FragCoord.xy, dFdx(square.x), dFdy(square.y));
    }";

fn flat(color: [f32; 4], format: Format, alpha: Alpha) -> Vec<u32> {
    let mut instance = sksl(FLAT);
    instance.set_uniform("color", &color).unwrap();
    render_words(&instance, Layout::new(format, 1, 1).with_alpha(alpha))
}

#[test]
fn integer_formats_clamp_and_round() {
    let color = [f32::NAN, 7.0, 0.5, -1.0];
    let bytes = flat(color, Format::Rgba8, Alpha::Premultiplied)[0].to_le_bytes();
    assert_eq!(bytes, [0, 255, 128, 0]);
    let words = flat(color, Format::Rgba16, Alpha::Premultiplied);
    assert_eq!(words, [0xffff_0000, 0x0000_8000]);
}

#[test]
fn float_formats_keep_any_value() {
    let color = [-2.0, 7.0, 0.5, 1.0];
    let words = flat(color, Format::Rgba32, Alpha::Straight);
    assert_eq!(words, color.map(f32::to_bits));
    let words = flat(color, Format::Rgba16Float, Alpha::Straight);
    assert_eq!(words, [0x4700_c000, 0x3c00_3800]);
}

#[test]
fn straight_alpha_divides_an_effects_colour() {
    let bytes = |color| flat(color, Format::Rgba8, Alpha::Straight)[0].to_le_bytes();
    assert_eq!(bytes([0.25, 0.05, 0.0, 0.25]), [255, 51, 0, 64]);
    assert_eq!(bytes([0.5, 0.5, 0.5, 0.0]), [0; 4]);
}

#[test]
fn pictures_are_upright_in_both_languages() {
    let effect = sksl("half4 main(float2 xy) { return xy.xy01; }");
    assert_eq!(render(&effect, 2, 3)[1], [1.5, 0.5, 0.0, 1.0]);
    // The top row is y = 2, whose quad has the rows 2.5 and 3.5.
    assert_eq!(render(&glsl(SLOPES), 2, 3)[1], [1.5, 2.5, 2.0, 6.0]);

    let layout = Layout::new(Format::Rgba32, 2, 3).with_rows(RowOrder::Coordinate);
    assert_eq!(render_words(&glsl(SLOPES), layout)[1], 0.5f32.to_bits());
}

#[test]
fn a_tile_has_the_bits_of_the_whole_picture() {
    let effect = sksl("half4 main(float2 xy) { return xy.xy01; }");
    for instance in [glsl(SLOPES), effect] {
        let whole = render(&instance, 90, 21);
        let mut tile = [[0f32; 4]; 70 * 6];
        let layout = Layout::new(Format::Rgba32, 70, 6).with_alpha(Alpha::Premultiplied);
        let target = Target::new(&mut tile, layout).unwrap();
        assert!(target.as_tile([30, 3], [90, 21]).is_err());
        let target = target.as_tile([7, 4], [90, 21]).unwrap();
        instance.render(&target, &RunOptions::default()).unwrap();
        for (y, row) in tile.chunks(70).enumerate() {
            assert_eq!(row, &whole[(y + 4) * 90 + 7..][..70]);
        }
    }
}

#[test]
fn a_clip_and_a_stride_leave_other_pixels_alone() {
    let instance = glsl("void main() { gl_FragColor = vec4(fwidth(gl_FragCoord.x)); }");
    let mut pixels = [7u32; 40 * 5];
    let target = Target::new(
        &mut pixels,
        Layout::new(Format::Rgba8, 37, 5).with_stride(40),
    );
    let target = target.unwrap().clipped_to(Rect::new(3, 1, 34, 2)).unwrap();
    instance.render(&target, &RunOptions::default()).unwrap();
    for (index, &pixel) in pixels.iter().enumerate() {
        let is_inside = (3..37).contains(&(index % 40)) && (1..3).contains(&(index / 40));
        assert_eq!(pixel, if is_inside { !0 } else { 7 }, "pixel {index}");
    }
}

#[test]
fn a_discarded_pixel_stays_as_it_was() {
    let text = "void main() { if (gl_FragCoord.x < 1.0) discard; gl_FragColor = vec4(1.0); }";
    let mut pixels = [7u32; 2];
    let target = Target::new(&mut pixels, Layout::new(Format::Rgba8, 2, 1)).unwrap();
    glsl(text).render(&target, &RunOptions::default()).unwrap();
    assert_eq!(pixels, [7, !0]);
}

#[test]
fn bad_targets_are_refused() {
    let mut pixels = [0u32; 15];
    let square = Layout::new(Format::Rgba8, 4, 4);
    let empty = Layout::new(Format::Rgba8, 0, 1);
    let huge = Layout::new(Format::Rgba32, 1 << 20, 1 << 20);
    for layout in [square, square.with_stride(3), empty, huge] {
        assert!(Target::new(&mut pixels, layout).is_err(), "{layout:?}");
    }
    let unaligned = &mut bytemuck::cast_slice_mut::<_, u8>(&mut pixels)[1..5];
    assert!(Target::new(unaligned, Layout::new(Format::Rgba8, 1, 1)).is_err());
}

#[test]
fn uniforms_are_set_by_path_and_checked() {
    let mut instance = glsl(
        "#version 330
        struct Light { vec2 place; bool on; };
        uniform Light lights[2];
        uniform int counts[3];
        uniform float gain = 4.0;
        layout(std140) uniform Scene { float pad; mat2 turn; };
        out vec4 color;
        void main() {
            color = vec4(lights[1].on ? lights[1].place.y : -1.0, counts[2], gain, turn[1][0]);
        }",
    );
    instance.set_uniform("lights[1].place", &[1, 2]).unwrap();
    instance.set_uniform("lights[1].on", &[true]).unwrap();
    instance.set_uniform("counts[1]", &[5, -3]).unwrap();
    instance.set_uniform("turn", &[6, 7, 8, 9]).unwrap();
    assert_eq!(render(&instance, 1, 1), [[2.0, -3.0, 4.0, 8.0]]);
    assert_eq!(
        instance.unset_uniforms(),
        ["lights[0].place", "lights[0].on", "pad"]
    );

    let mut refusal = |name, values: &[f32]| {
        let error = instance.set_uniform(name, values).unwrap_err();
        error.to_string()
    };
    assert!(refusal("gian", &[1.0]).contains("gain (float)"));
    assert!(refusal("gain", &[1.0, 2.0]).contains("takes 1 number"));
    assert!(refusal("counts[2]", &[1.0, 2.0]).contains("past the end"));
    assert!(refusal("counts", &[0.0, 0.0, 0.5]).contains("0.5 is not"));
    assert_eq!(render(&instance, 1, 1), [[2.0, -3.0, 4.0, 8.0]]);
}

#[test]
fn a_shadertoy_follows_the_frame_unless_told_otherwise() {
    let mut instance = glsl(
        "void mainImage(out vec4 color, vec2 xy) { color = vec4(iResolution.y, iTime, iFrame, 0); }",
    );
    instance.set_frame([8, 6], 0.5);
    assert_eq!(render(&instance, 1, 1), [[6.0, 0.5, 30.0, 1.0]]);
    instance.set_uniform("iTime", &[9.0]).unwrap();
    instance.set_frame([8, 7], 1.0);
    assert_eq!(render(&instance, 1, 1), [[7.0, 9.0, 60.0, 1.0]]);
}

#[test]
fn varyings_span_the_picture() {
    let text = "varying vec2 v_texcoord; varying vec4 v_color;
        void main() { gl_FragColor = vec4(v_texcoord, v_color.ba); }";
    assert_eq!(render(&glsl(text), 4, 2)[0], [0.125, 0.75, 1.0, 1.0]);
}

#[test]
fn threads_share_an_instance_and_agree() {
    let instance = sksl("half4 main(float2 xy) { return half4(sin(xy), 0, 1); }");
    let layout = Layout::new(Format::Rgba8, 301, 70);
    let expected = render_words(&instance, layout);
    std::thread::scope(|scope| {
        for threads in [1, 2, 5] {
            let (instance, expected) = (&instance, &expected);
            scope.spawn(move || {
                let mut pixels = vec![0u32; expected.len()];
                let options = RunOptions {
                    threads,
                    ..RunOptions::default()
                };
                let target = Target::new(&mut pixels, layout).unwrap();
                instance.render(&target, &options).unwrap();
                assert!(pixels == *expected, "{threads} threads differ");
            });
        }
    });
}

#[test]
fn an_endless_loop_times_out_or_is_cancelled() {
    let instance = glsl(ENDLESS);
    let mut pixels = vec![0u32; 100 * 100];
    let target = Target::new(&mut pixels, Layout::new(Format::Rgba8, 100, 100)).unwrap();
    for backend in [Backend::Auto, Backend::Reference] {
        let mut options = on(backend);
        options.time_limit = Duration::from_millis(20);
        let timed_out = Error::TimedOut(options.time_limit);
        assert_eq!(instance.render(&target, &options), Err(timed_out));

        let flag = AtomicBool::new(false);
        let options = RunOptions {
            cancelled: Some(&flag),
            ..on(backend)
        };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(20));
                flag.store(true, Ordering::Relaxed);
            });
            assert_eq!(instance.render(&target, &options), Err(Error::Cancelled));
        });
    }
}

#[test]
fn a_small_redraw_allocates_nothing() {
    if Backend::Auto.resolve() == Backend::Reference {
        return eprintln!("skipped: the interpreter allocates as it runs");
    }
    let mut instance = sksl(FLAT);
    let mut pixels = [0u32; 64 * 64];
    let mut redraw = |red: f32| {
        instance
            .set_uniform("color", &[red, 0.0, 0.0, 1.0])
            .unwrap();
        instance.set_frame([64, 64], 1.0);
        let target = Target::new(&mut pixels, Layout::new(Format::Rgba8, 64, 64)).unwrap();
        instance.render(&target, &RunOptions::default()).unwrap();
    };
    redraw(0.0);
    assert_eq!(allocation_counter::measure(|| redraw(1.0)).count_total, 0);
    assert_eq!(pixels[4095].to_le_bytes(), [255, 0, 0, 255]);
}

//! GLSL's samplers.

use shadelane::{Compare, Filter, Format, Isa, Layout, Listing, RowOrder, Sampler, Texture, Wrap};

use crate::{Color, assert_near, glsl, render};

/// An expression of the sampler `t`, at the pixel whose `gl_FragCoord.xy`, `p`, is (0.5, 0.5).
fn evaluate(sampler: &str, texture: &Texture, expression: &str) -> Color {
    let mut instance = glsl(&format!(
        "#version 450
        uniform {sampler} t;
        uniform float one = 1.0;
        out vec4 color;
        void main() {{ vec2 p = gl_FragCoord.xy; color = vec4({expression}); }}"
    ));
    instance.set_texture("t", texture.clone()).unwrap();
    render(&instance, 1, 1)[0]
}

/// Texels that hold 0, 1, 2 and so on, in OpenGL's order.
fn counting([width, height, layers]: [u32; 3]) -> Texture<'static> {
    let texels = (0..width * height * layers).map(|index| (index as f32).to_bits());
    let layout = Layout::new(Format::R32, width, height).with_layers(layers);
    let buffer = shadelane::Buffer::owned(texels.collect());
    Texture::from_buffer(buffer, layout.with_rows(RowOrder::Coordinate)).unwrap()
}

#[test]
fn row_zero_of_an_upright_picture_is_its_last() {
    let texels = [[255, 0, 0, 255], [0, 0, 255, 51u8]];
    let texture = Texture::new(&texels, Layout::new(Format::Rgba8, 1, 2)).unwrap();
    let at = |expression| evaluate("sampler2D", &texture, expression);
    assert_near(&at("texelFetch(t, ivec2(0), 0)"), &[0.0, 0.0, 1.0, 0.2]);
    assert_near(&at("texture(t, vec2(0.5, 0.625))"), &[0.75, 0.0, 0.25, 0.8]);
    assert_eq!(at("texelFetch(t, ivec2(1, 1), 0)"), [0.0; 4]);
    assert_eq!(at("texelFetch(t, ivec2(0), int(one))"), [0.0; 4]);
}

#[test]
fn an_unbound_sampler_is_opaque_black() {
    let instance = glsl("uniform sampler2D t; void main() { gl_FragColor = texture(t, vec2(0)); }");
    assert_eq!(render(&instance, 1, 1), [[0.0, 0.0, 0.0, 1.0]]);
    assert_eq!(instance.unbound(), ["t"]);
}

#[test]
fn offsets_and_gathers_wrap() {
    let texture = counting([4, 2, 1]).with_sampler(Sampler::new(Filter::Linear, Wrap::Repeat));
    let at = |expression| evaluate("sampler2D", &texture, expression);
    assert_eq!(at("textureGather(t, vec2(0.5))"), [5.0, 6.0, 2.0, 1.0]);
    assert_eq!(at("textureGather(t, vec2(0))"), [3.0, 0.0, 4.0, 7.0]);
    let offset = "textureOffset(t, vec2(0.125, 0.25), ivec2(-1, 1))";
    assert_eq!(at(offset), [7.0, 0.0, 0.0, 1.0]);
    assert_eq!(
        at("texelFetchOffset(t, ivec2(1, 0), 0, ivec2(1)).r"),
        [6.0; 4]
    );
}

#[test]
fn levels_follow_derivatives_bias_and_gradients() {
    let chain = [[0.0; 16].as_slice(), &[1.0; 4], &[2.0f32]].concat();
    let texture = Texture::new(&chain, Layout::new(Format::R32, 4, 4)).unwrap();
    let texture = texture.with_levels(3).unwrap();
    let with = |between| {
        let sampler = Sampler::default().with_mipmaps(between);
        texture.clone().with_sampler(sampler)
    };
    let levels = "texture(t, p / 2.0).r, texture(t, p / 4.0, 1.25).r, \
        textureGrad(t, p, vec2(0.1, 0), vec2(0, 4)).r, textureLod(t, p, 0.75 * one).r";
    let linear = evaluate("sampler2D", &with(Filter::Linear), levels);
    assert_near(&linear, &[1.0, 1.25, 2.0, 0.75]);
    let nearest = evaluate("sampler2D", &with(Filter::Nearest), levels);
    assert_eq!(nearest, [1.0, 1.0, 2.0, 1.0]);
    assert_eq!(evaluate("sampler2D", &texture, levels), [0.0; 4]);

    let queries = "textureQueryLod(t, p * 2.0), textureQueryLevels(t), textureSize(t, 1).x";
    let answers = evaluate("sampler2D", &with(Filter::Linear), queries);
    assert_near(&answers, &[2.0, 3.0, 3.0, 2.0]);
}

#[test]
fn missing_levels_are_averages() {
    let texels: Vec<_> = (0..8).map(|index| index as f32).collect();
    let texture = Texture::new(&texels, Layout::new(Format::R32, 2, 4)).unwrap();
    let texture = texture.with_sampler(Sampler::default().with_mipmaps(Filter::Linear));
    let levels = "texelFetch(t, ivec2(0), 1).r, texelFetch(t, ivec2(0, 1), 1).r, \
        textureLod(t, p, 9.0).r, texelFetch(t, ivec2(0), 0).r";
    assert_eq!(
        evaluate("sampler2D", &texture, levels),
        [5.5, 1.5, 3.5, 6.0]
    );
}

#[test]
fn magnifying_and_minifying_have_their_own_filters() {
    let sampler = Sampler {
        minify: Filter::Nearest,
        ..Sampler::default()
    };
    let texture = counting([2, 1, 1]).with_sampler(sampler);
    let both = "textureLod(t, p, -one).rr, textureLod(t, p, one).rr";
    assert_eq!(evaluate("sampler2D", &texture, both), [0.5, 0.5, 1.0, 1.0]);
}

#[test]
fn volumes_blend_slices_and_arrays_pick_one() {
    let texture = counting([2, 2, 2]);
    let volume = "texture(t, vec3(0.5, 0.25, 0.625)).r, textureSize(t, 0)";
    assert_eq!(
        evaluate("sampler3D", &texture, volume),
        [3.5, 2.0, 2.0, 2.0]
    );
    let layers = "texture(t, vec3(p, 0.4)).r, texture(t, vec3(p, 0.6)).r, \
        texture(t, vec3(p, 99)).r, texelFetch(t, ivec3(1), 0).r";
    let array = evaluate("sampler2DArray", &texture, layers);
    assert_eq!(array, [1.5, 5.5, 5.5, 7.0]);

    let mipmapped = texture.with_sampler(Sampler::default().with_mipmaps(Filter::Linear));
    let smallest = "textureLod(t, vec3(1), one).r";
    assert_eq!(evaluate("sampler3D", &mipmapped, smallest)[0], 3.5);
    assert_eq!(evaluate("sampler2DArray", &mipmapped, smallest)[0], 5.5);
}

#[test]
fn rows_rectangles_and_buffers_have_their_own_coordinates() {
    let red = |sampler, size, expression| evaluate(sampler, &counting(size), expression)[0];
    assert_eq!(red("sampler1D", [4, 1, 1], "texture(t, 0.5)"), 1.5);
    assert_eq!(
        red("sampler1DArray", [4, 1, 2], "texture(t, vec2(0.5, 1))"),
        5.5
    );
    assert_eq!(
        red("sampler2DRect", [4, 2, 1], "texture(t, vec2(3, 1.5))"),
        6.5
    );
    assert_eq!(red("samplerBuffer", [9, 1, 1], "texelFetch(t, 7)"), 7.0);
}

#[test]
fn cubes_face_outwards_and_have_no_seams() {
    let nearest = Sampler::new(Filter::Nearest, Wrap::Clamp);
    let texture = counting([2, 2, 6]).with_sampler(nearest);
    // Each direction meets its face where s is high and t is low, which is the face's texel 1.
    let directions = [
        "2, 1, -1",
        "-2, 1, 1",
        "1, 2, -1",
        "1, -2, 1",
        "1, 1, 2",
        "-1, 1, -2",
    ];
    for (face, direction) in directions.iter().enumerate() {
        let sample = format!("texture(t, vec3({direction}))");
        let red = evaluate("samplerCube", &texture, &sample)[0];
        assert_eq!(red, face as f32 * 4.0 + 1.0, "towards {direction}");
    }

    // On the edge between +X and +Z, their texels 0 and 17 weigh the same from either side.
    let edge = "texture(t, vec3(1, 0.5, 0.999999)).rr, texture(t, vec3(0.999999, 0.5, 1)).rr";
    assert_near(
        &evaluate("samplerCube", &counting([2, 2, 6]), edge),
        &[8.5; 4],
    );

    let second = "texture(t, vec4(0, -1, 0, 1)).r, textureSize(t, 0)";
    let array = evaluate("samplerCubeArray", &counting([1, 1, 12]), second);
    assert_eq!(array, [9.0, 1.0, 1.0, 2.0]);
}

#[test]
fn shadow_samplers_compare_before_they_filter() {
    let sample = "texture(t, vec3(0.375, 0.5, 0.9))";
    let texture = counting([2, 1, 1]);
    assert_eq!(evaluate("sampler2DShadow", &texture, sample)[0], 0.25);
    let texture = texture.with_sampler(Sampler {
        compare: Compare::Greater,
        ..Sampler::default()
    });
    assert_eq!(evaluate("sampler2DShadow", &texture, sample)[0], 0.75);
}

#[test]
fn integer_samplers_read_levels_unfiltered() {
    let texels = [[1, 127, 128, 255], [9u8; 4]];
    let texture = Texture::new(&texels, Layout::new(Format::Rgba8, 2, 1)).unwrap();
    let at = |sampler| evaluate(sampler, &texture, "texture(t, vec2(0.4))");
    assert_eq!(at("usampler2D"), [1.0, 127.0, 128.0, 255.0]);
    assert_eq!(at("isampler2D"), [1.0, 127.0, -128.0, -1.0]);
}

#[test]
fn a_texture_of_the_wrong_shape_is_refused() {
    let mut instance = glsl("uniform samplerCube t; void main() {}");
    let error = instance.set_texture("t", counting([2, 2, 1])).unwrap_err();
    assert!(error.to_string().contains("six square faces"));
    let short = counting([2, 2, 6]).with_levels(2).unwrap();
    assert!(instance.set_texture("t", short).is_err());
}

/// The picture goes from magnified to minified and across the seam, so every path below runs.
#[test]
fn a_mipmapped_sample_has_its_fast_paths() {
    let texels: Vec<u32> = (0..1024u32).map(|i| i.wrapping_mul(0x9E37_79B9)).collect();
    let layout = Layout::new(Format::Rgba8, 32, 32);
    let sampler = Sampler::new(Filter::Linear, Wrap::Repeat).with_mipmaps(Filter::Linear);
    let texture = Texture::new(&texels, layout).unwrap().with_sampler(sampler);
    let mut instance = glsl(
        "uniform sampler2D t;
        void main() {
            vec2 p = gl_FragCoord.xy;
            gl_FragColor = texture2D(t, p * exp2(p.x / 32.0 - 9.0) + p.y * 0.001);
        }",
    );
    instance.set_texture("t", texture).unwrap();
    render(&instance, 256, 40);

    for isa in Isa::ALL {
        let listing = Listing::assembly(&instance, &layout, isa, true).unwrap();
        let after = |pass| &listing.passes.iter().find(|dump| dump.0 == pass).unwrap().1;
        let count = |pass, text| after(pass).matches(text).count();
        // They skip the logarithm, all levels but the base, and the second level.
        assert_eq!(count("optimised", "any_nearby %"), 3);
        // Each of the three filters loads its right-hand taps again only at the seam.
        assert_eq!(count("optimised", "any_nearby #1"), 3);
        assert!(count("sink", "load_pairs") >= 12, "{isa:?}");
    }
}

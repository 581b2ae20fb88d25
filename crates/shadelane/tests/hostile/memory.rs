//! Wild accesses to memory that has a guard page beside it.

use std::fmt::Debug;

use shadelane::{
    Backend, Buffer, Filter, Format, Layout, RunOptions, Sampler, Shader, Target, Texture, Wrap,
};

use crate::guarded::{Edge, Guarded};
use crate::{dispatch, every_backend, kernel};

/// Each back end, against each guard, must give what the reference does.
fn agreed<T: PartialEq + Debug>(what: &str, run: impl Fn(&RunOptions, Edge) -> T) -> T {
    let reference = RunOptions {
        backend: Backend::Reference,
        ..RunOptions::default()
    };
    let wanted = run(&reference, Edge::Last);
    for options in every_backend().filter(|options| options.backend != Backend::Reference) {
        for edge in [Edge::First, Edge::Last] {
            let backend = options.backend;
            assert_eq!(run(&options, edge), wanted, "{what} on {backend}, {edge:?}");
        }
    }
    wanted
}

fn counting(len: u32) -> Vec<u32> {
    (1..=len).collect()
}

#[test]
fn wild_indices_touch_nothing_outside_a_buffer() {
    const BASES: [i32; 9] = [
        0,
        30,
        -7,
        -80,
        1 << 30,
        -1 << 30,
        i32::MAX - 9,
        i32::MIN,
        1 << 29,
    ];
    type Index = fn(i32) -> i32;
    let patterns: [(&str, Index); 6] = [
        ("0", |_| 0),
        ("id", |id| id),
        ("-id", |id| -id),
        ("3 * id", |id| 3 * id),
        ("id / 2", |id| id / 2),
        ("id << 28 | id", |id| id << 28 | id),
    ];
    let globals = "uniform int base;
        layout(binding = 1) readonly buffer Source { int source[]; };
        layout(binding = 2) buffer Stored { int stored[]; };
        layout(binding = 3) buffer Counted { int counted[]; };";
    for (pattern, index) in patterns {
        let body = format!(
            "int i = base + ({pattern});
            data[id] = source[i] + source[i + 1] + source[i + 2];
            stored[i] = 7; stored[i + 1] = 7; stored[i + 2] = 7;
            atomicAdd(counted[i], 1);"
        );
        let shader = kernel(40, globals, &body);
        for (base, len) in BASES.iter().flat_map(|&b| [0, 1, 37].map(|len| (b, len))) {
            let what = format!("{base} + ({pattern}) in {len} words");
            let got = agreed(&what, |options, edge| {
                let lens = [40, len, len, len];
                let mut buffers = lens.map(|len| Guarded::new(&counting(len), edge));
                let mut instance = shader.instance();
                instance.set_uniform("base", &[base]).unwrap();
                for (binding, buffer) in (0..).zip(&mut buffers) {
                    let buffer = Buffer::writable(buffer.words()).unwrap();
                    instance.set_buffer(binding, buffer).unwrap();
                }
                instance.dispatch([1, 1, 1], options).unwrap();
                drop(instance);
                buffers.map(|mut buffer| buffer.words().to_vec())
            });
            let mut wanted = [vec![0; 40], counting(len), counting(len), counting(len)];
            for (id, next) in (0..40).flat_map(|id| (0..3).map(move |next| (id, next))) {
                let at = base.wrapping_add(index(id)).wrapping_add(next) as u32;
                if at < len {
                    wanted[0][id as usize] += at + 1;
                    wanted[2][at as usize] = 7;
                    wanted[3][at as usize] += u32::from(next == 0);
                }
            }
            assert_eq!(got, wanted, "{what}");
        }
    }
}

const WILD: [f32; 9] = [
    0.0,
    -1.5,
    0.999_999_94,
    f32::NAN,
    f32::INFINITY,
    f32::NEG_INFINITY,
    2.147_483_6e9,
    -3e38,
    1e-42,
];

/// Draws with each wild value in `wild`, from a texture that is all one colour.
fn sample(shader: &Shader, layout: Layout, sampler: Sampler) -> Vec<Vec<u32>> {
    agreed(&format!("{sampler:?} of {layout:?}"), |options, edge| {
        let mut texels = Guarded::new(&vec![u32::MAX; layout.words().unwrap()], edge);
        let texture = Texture::new(texels.words(), layout).unwrap();
        let texture = texture.with_sampler(sampler);
        let mut instance = shader.instance();
        match shader.interface().children.is_empty() {
            true => instance.set_texture("image", texture).unwrap(),
            false => instance.set_child("image", texture).unwrap(),
        }
        let draw = |&wild: &f32| {
            let mut pixels = Guarded::new(&[0; 19 * 2], edge);
            let target = Target::new(pixels.words(), Layout::new(Format::Rgba8, 19, 2)).unwrap();
            instance.set_uniform("wild", &[wild]).unwrap();
            instance.render(&target, options).unwrap();
            pixels.words().to_vec()
        };
        WILD.iter().map(draw).collect()
    })
}

#[test]
fn wild_coordinates_read_nothing_outside_a_child() {
    let shader = Shader::sksl(
        "uniform shader image; uniform float wild;
        half4 main(float2 xy) { return max(image.eval(xy + wild), image.eval(xy.yx * wild)); }",
    );
    let shader = shader.unwrap();
    for (filter, wrap) in [
        (Filter::Nearest, Wrap::Clamp),
        (Filter::Linear, Wrap::Clamp),
        (Filter::Linear, Wrap::Repeat),
        (Filter::Nearest, Wrap::Mirror),
        (Filter::Linear, Wrap::Decal),
    ] {
        for (width, height) in [(1, 1), (17, 3)] {
            let layout = Layout::new(Format::Rgba8, width, height);
            let layout = layout.with_alpha(shadelane::Alpha::Premultiplied);
            let pictures = sample(&shader, layout, Sampler::new(filter, wrap));
            assert!(
                pictures[0]
                    .iter()
                    .all(|&pixel| pixel != 0 || wrap == Wrap::Decal)
            );
        }
    }
}

#[test]
fn wild_coordinates_read_nothing_outside_a_sampler() {
    for (sampler_type, layers, expression) in [
        ("2D", 1, "texture(image, p.xy, wild)"),
        ("2D", 1, "textureGather(image, p.xy)"),
        ("2D", 1, "texelFetch(image, ivec2(p), int(wild))"),
        ("3D", 2, "textureLod(image, p, wild)"),
        ("2DArray", 2, "textureLod(image, p, 0.0)"),
        ("Cube", 6, "textureLod(image, p + vec3(1, 0, 0), 0.0)"),
    ] {
        let shader = Shader::glsl(&format!(
            "#version 450
            uniform sampler{sampler_type} image; uniform float wild; out vec4 color;
            void main() {{ vec3 p = gl_FragCoord.xyx * wild; color = {expression}; }}"
        ));
        let shader = shader.unwrap();
        for side in [1, 3] {
            let layout = Layout::new(Format::Rgba8, side, side).with_layers(layers);
            let pictures = sample(&shader, layout, Sampler::new(Filter::Linear, Wrap::Repeat));
            assert_eq!(pictures[0], [u32::MAX; 19 * 2], "{expression}");
        }
    }
}

#[test]
fn wild_coordinates_touch_nothing_outside_an_image() {
    let globals = "layout(binding = 1, r32ui) uniform uimage2D image; uniform ivec2 base;";
    let body = "ivec2 at = base + ivec2(id, 0);
        imageStore(image, at, imageLoad(image, at) * 10u);
        imageAtomicAdd(image, at, 1u);";
    let shader = kernel(40, globals, body);
    for base in [
        [-5, 0],
        [3, -1],
        [-3, 1],
        [0, 1 << 30],
        [i32::MAX - 9, 0],
        [i32::MIN; 2],
    ] {
        let got = agreed(&format!("{base:?}"), |options, edge| {
            let mut texels = Guarded::new(&[1; 4], edge);
            let buffer = Buffer::writable(texels.words()).unwrap();
            let image = Texture::from_buffer(buffer, Layout::new(Format::R32, 4, 1)).unwrap();
            let mut instance = shader.instance();
            instance.set_image(1, image).unwrap();
            instance.set_uniform("base", &base).unwrap();
            instance.dispatch([1, 1, 1], options).unwrap();
            texels.words().to_vec()
        });
        assert_eq!(got, [if base == [-5, 0] { 11 } else { 1 }; 4], "{base:?}");
    }
}

#[test]
fn giant_arrays_start_as_zero_and_clamp_their_indices() {
    let body = "int local[30000]; int i = data[id];
        data[id] = local[i] + global[i] + group[i];
        barrier();
        local[i] = 1; global[i] = 2; group[i] = 4;
        barrier();
        data[id] += local[29999] + global[29999] + group[29999];";
    let shader = kernel(4, "int global[30000]; shared int group[30000];", body);
    for options in every_backend() {
        let mut data = [-1, i32::MIN, 30000, 5, i32::MAX, 1 << 30, 29999, 29998];
        dispatch(&shader, &mut data, [2, 1, 1], &options).unwrap();
        assert_eq!(data, [7, 7, 7, 4, 7, 7, 7, 4], "{}", options.backend);
    }
}

#[test]
fn racing_atomics_lose_nothing() {
    const COUNT: i32 = 64 * 64;
    let body = "data[4 + atomicAdd(data[0], 1)] = 1;
        atomicMax(data[1], id);
        data[2] = id;
        int old = data[3], seen;
        while ((seen = atomicCompSwap(data[3], old, old + 2)) != old) old = seen;";
    let shader = kernel(64, "", body);
    for options in every_backend() {
        let mut data = vec![0; 4 + COUNT as usize];
        dispatch(&shader, &mut data, [64, 1, 1], &options).unwrap();
        assert_eq!([data[0], data[1], data[3]], [COUNT, COUNT - 1, 2 * COUNT]);
        assert!((0..COUNT).contains(&data[2]) && data[4..].iter().all(|&mark| mark == 1));
    }
}

//! Our code must give the reference interpreter's values.

use shadelane_bifrost::Compiled;
use shadelane_generator::{Options, Shader, Stage};
use shadelane_gpu::testing::{Tolerance, expect, random_workload, seeds};
use shadelane_gpu::{Filter, Image, Port, Texture, Workload, Wrap, effect_as_fragment};

use crate::support::{compile, run, settled};

/// Floats may differ by `rel`. A position always may a little, since it goes through the viewport.
fn agree(name: &str, text: &str, seed: u64, rel: f32) -> Result<Compiled, String> {
    let mut module = settled(name, text);
    effect_as_fragment(&mut module).unwrap();
    let mut set = expect(&module, random_workload(&module, seed));
    let compiled = compile(name, text)?;
    let results = run(&compiled, &set.workload)
        .map_err(|error| error.to_string())?
        .results;
    let position = set.outputs.remove(&Port::Position);
    set.tolerance = Tolerance { rel, floor: 1.0 };
    set.check(&results)?;
    // The window coordinates of a vertex with w = 0 do not tell its position.
    let is_visible =
        |words: &Option<Vec<u32>>| words.as_ref().is_some_and(|words| words[3] << 1 != 0);
    set.outputs = position
        .filter(|all| all.words.iter().all(is_visible))
        .map(|all| (Port::Position, all))
        .into_iter()
        .collect();
    set.tolerance.rel = rel.max(1e-4);
    set.check(&results).map(|()| compiled)
}

/// `SHADELANE_SEEDS=0..2000` tries more of them.
#[test]
fn random_shaders_give_the_reference_values() {
    let stages = [
        ("a.comp", Stage::Compute),
        ("a.frag", Stage::Fragment),
        ("a.vert", Stage::Vertex),
    ];
    let faults = seeds(6).filter_map(|seed| {
        let (name, stage) = stages[seed as usize % stages.len()];
        let text = Shader::generate(seed, &Options::exact(stage)).text();
        agree(name, &text, seed, 0.0)
            .err()
            .map(|fault| format!("seed {seed}: {fault}"))
    });
    let faults: Vec<String> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn kernel(body: &str) -> String {
    format!(
        "#version 450
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer B {{ uint b[]; }};
        uniform uint n;
        void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"
    )
}

#[test]
fn division_is_exact_at_the_edges() {
    let body = "const uint edge[8] = uint[8](
            1u, 3u, 65537u, 16777217u, 0x7fffffffu, 0x80000001u, 0xfffffffeu, 0xffffffffu);
        uint h = 0u, x = i * 0x9e3779b9u;
        for (uint k = 0u; k < 64u + n; k++) {
            x = x * 1664525u + 1013904223u;
            uint d = k < 64u ? edge[k & 7u] : (x >> i) | 1u;
            uint a = i < 8u ? edge[k / 8u & 7u] - i : x / d * d - (i & 1u);
            uint high, low;
            umulExtended(a, d, high, low);
            h = h * 31u + a / d + 7u * (a % d) + uint(int(a) / int(d | 2u) % 1000);
            h += high + (a & 0xffffu) / d;
        }
        b[i] = h;";
    agree("a.comp", &kernel(body), 1, 0.0).unwrap();
}

#[test]
fn loops_repeat_as_often_wherever_they_count() {
    for head in [
        "for (; k < n + 3u; k++)",
        "while (k++ < n + 3u)",
        "while (++k < n + 3u)",
    ] {
        let body = format!("uint k = 0u, h = i; {head} h = h * 31u + 7u; b[i] = h;");
        agree("a.comp", &kernel(&body), 1, 0.0).unwrap();
    }
}

#[test]
fn too_many_values_are_spilled() {
    let each = |line: &str| {
        (0..80)
            .map(|k| line.replace('#', &k.to_string()))
            .collect::<String>()
    };
    let (start, step, end) = (
        each("uint v# = i + #u;"),
        each("v# = v# * k + i;"),
        each("h = h * 3u + v#;"),
    );
    let body =
        format!("{start} for (uint k = 0u; k <= n; k++) {{ {step} }} uint h = 0u; {end} b[i] = h;");
    let compiled = agree("a.comp", &kernel(&body), 2, 0.0).unwrap();
    assert!(compiled.stats[0].1.spills > 0);
}

#[test]
fn half_arithmetic_is_packed() {
    let text = "uniform half4 a; uniform half3 b;
        half4 main(half4 s, half4 d) {
            return saturate(mix(s * a, d.wzyx * d, b.x) + max(s, d) * b.xyzz - abs(d));
        }";
    let packed = agree("a.sksl", text, 3, 0.1).unwrap();
    let wide = agree("a.sksl", &text.replace("half", "float"), 3, 1e-4).unwrap();
    assert!(packed.binary.to_string().contains("FMA.v2f16"));
    assert!(packed.stats[0].1.tuples < wide.stats[0].1.tuples);
    assert_eq!(packed.interface.targets.unwrap()[0].bits, 16);
}

#[test]
fn fragments_have_derivatives_depth_and_several_targets() {
    let text = "#version 450
        layout(location = 0) in vec4 v; layout(location = 3) flat in int k;
        layout(location = 0) out vec4 a; layout(location = 2) out vec2 b;
        void main() {
            a = vec4(dFdx(v.x), dFdy(v.y), fwidth(v.z), sin(v.w) + exp(v.x) * log(abs(v.y)));
            if (k > 9) discard;
            b = gl_FragCoord.xy * float(k);
            gl_FragDepth = v.z;
        }";
    agree("a.frag", text, 4, 1e-3).unwrap();
}

#[test]
fn uniforms_that_cannot_be_pushed_are_loaded() {
    let products: String = (0..12).map(|k| format!("p = m[{k}] * p * 0.25;")).collect();
    let text = format!(
        "#version 450\nuniform mat4 m[12]; in vec4 v; out vec4 o;
        void main() {{ vec4 p = v; {products} o = p; gl_Position = vec4(v.xyz, 2); }}"
    );
    let compiled = agree("a.vert", &text, 5, 1e-3).unwrap();
    assert!(compiled.binary.to_string().contains("LOAD.i128.ubo"));
}

#[test]
fn a_child_is_sampled_in_pixels() {
    let text =
        "uniform shader image; half4 main(float2 p) { return image.eval(p + float2(1, 0)); }";
    let image = Texture {
        width: 4,
        height: 2,
        filter: Filter::Nearest,
        wrap: Wrap::Clamp,
        texels: (0..8).map(|index| [index as f32; 4]).collect(),
    };
    let workload = Workload {
        textures: [("image".into(), image)].into(),
        invocations: 4,
        ..Workload::default()
    };
    let results = run(&compile("a.sksl", text).unwrap(), &workload)
        .unwrap()
        .results;
    let reds = results.outputs[&Port::Location(0)]
        .iter()
        .map(|color| f32::from_bits(color.unwrap()[0]));
    assert_eq!(Vec::from_iter(reds), [1.0, 2.0, 5.0, 6.0]);
}

#[test]
fn the_interface_has_what_the_source_left_open() {
    let text = "#version 450
        layout(location = 0) in vec4 place; in vec2 uv; out vec2 shifted;
        uniform vec2 shift = vec2(1, 2);
        void main() { gl_Position = place; shifted = uv + shift; }";
    let interface = compile("a.vert", text).unwrap().interface;
    assert_eq!(
        interface.defaults.initial_values["shift"],
        [1f32, 2.0].map(f32::to_bits)
    );
    assert_eq!(
        interface.defaults.input_locations,
        [("uv".to_owned(), 1)].into()
    );
    assert_eq!(
        interface.defaults.output_locations,
        [("shifted".to_owned(), 0)].into()
    );
}

#[test]
fn a_varying_is_read_where_its_qualifier_says() {
    for (qualifier, site) in [
        ("noperspective centroid", ".centroid"),
        ("centroid", ".centroid"),
        ("sample", ".sample"),
    ] {
        let text =
            format!("#version 450\n{qualifier} in vec4 v; out vec4 o; void main() {{ o = v; }}");
        let listing = compile("a.frag", &text).unwrap().binary.to_string();
        assert!(listing.contains(site), "{listing}");
    }
}

#[test]
fn a_point_is_at_least_one_pixel() {
    let text = "#version 450
        void main() { gl_Position = vec4(0, 0, 0, 1); gl_PointSize = float(gl_VertexID) - 1.0; }";
    let workload = Workload {
        invocations: 4,
        ..Workload::default()
    };
    let results = run(&compile("a.vert", text).unwrap(), &workload)
        .unwrap()
        .results;
    let sizes = results.outputs[&Port::PointSize].iter();
    let sizes = sizes.map(|words| f32::from_bits(words.unwrap()[0]));
    assert_eq!(Vec::from_iter(sizes), [1.0, 1.0, 1.0, 2.0]);
}

#[test]
fn images_are_loaded_stored_sized_and_counted_in() {
    let text = "#version 450
        layout(local_size_x = 4, local_size_y = 2) in;
        layout(rgba32f) readonly uniform image2D source;
        layout(rgba32f) writeonly uniform image2DArray layers;
        layout(r32ui) uniform uimage1D counts;
        void main() {
            ivec2 at = ivec2(gl_GlobalInvocationID.xy);
            vec4 texel = imageLoad(source, at + ivec2(1, 0));
            imageStore(layers, ivec3(at, 1), texel + vec4(imageSize(source), 0, 0));
            imageAtomicAdd(counts, at.y, uint(at.x));
        }";
    let image = |size: [u32; 3], is_line, word: fn(u32) -> u32| Image {
        size,
        is_line,
        words: (0..4 * size.iter().product::<u32>()).map(word).collect(),
    };
    let images = [
        (
            "source",
            image([4, 2, 1], false, |at| (at as f32).to_bits()),
        ),
        ("layers", image([4, 2, 2], false, |_| 0)),
        ("counts", image([2, 1, 1], true, |_| 1)),
    ];
    let workload = Workload {
        images: images.map(|(name, own)| (name.to_owned(), own)).into(),
        groups: [1; 3],
        local_size: [4, 2, 1],
        ..Workload::default()
    };
    let compiled = compile("a.comp", text).unwrap();
    let images = run(&compiled, &workload).unwrap().results.images;
    let (first, second) = images["layers"].words.split_at(32);
    assert_eq!(first, [0; 32]);
    for (at, &word) in second.iter().enumerate() {
        let is_outside = at / 4 % 4 == 3;
        let loaded = if is_outside { 0 } else { at + 4 };
        assert_eq!(f32::from_bits(word), (loaded + [4, 2, 0, 0][at % 4]) as f32);
    }
    assert_eq!(images["counts"].words, [7, 1, 1, 1, 7, 1, 1, 1]);
}

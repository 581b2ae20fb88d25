//! What `compile` makes of each part of the languages, run in the simulator.

use shadelane_front::Language;
use shadelane_gpu::testing::random_workload;
use shadelane_gpu::{Filter, Port, Texture, Workload, Wrap};
use shadelane_r700::{Place, compile, draw};

use crate::support::{agree, module, options, try_module};

const HEAD: &str = "#version 450
    layout(location = 0) in vec4 a;
    layout(location = 1) flat in ivec4 n;
    layout(location = 0) out vec4 color;
    layout(location = 1) out ivec4 bits;
";

fn fragment(globals: &str, body: &str) -> String {
    format!("{HEAD}{globals}\nvoid main() {{ color = vec4(0); bits = ivec4(0);\n{body}\n}}")
}

#[track_caller]
fn assert_agrees(globals: &str, body: &str) {
    agree(Language::Glsl, &fragment(globals, body), 1e-3, &options(1)).unwrap();
}

#[test]
fn maths_functions() {
    for body in [
        "color = vec4(sin(a.x * 40.0), cos(a.y), tan(a.z * 0.3), atan(a.x, a.w));",
        "color = vec4(pow(abs(a.x), a.y * 0.5), exp(a.z), log(abs(a.w)), tanh(a.x));",
        "color = vec4(asin(a.x * 0.2), mod(a.y, 1.5), smoothstep(-1.0, 2.0, a.z), sign(a.w));",
        "color = mix(a, a.yzwx * 2.0, step(0.5, a)) + clamp(a, 0.25, 1.0) + min(abs(a), 1.0);",
        "color = vec4(dFdx(a.x * a.y), dFdy(a.z), fwidth(a.xw));",
        "color = vec4(unpackHalf2x16(uint(n.x + 16) * 0x83010011u & 0xbfffbfffu), 0, 0) * 1e6;",
        "bits = ivec4(packHalf2x16(a.xy), bitCount(n.x), findMSB(n.y), bitfieldReverse(n.z));",
    ] {
        assert_agrees("", body);
    }
}

#[test]
fn a_remainder_keeps_its_precision() {
    // As in simplex noise.
    let big = "vec4 x = floor(abs(a) * 140.0); x = (x * 34.0 + 1.0) * x;";
    for remainder in ["mod(x, 289.0)", "(x - floor(x * (1.0 / 289.0)) * 289.0)"] {
        for rest in ["* (1.0 / 41.0)", "+ a.yzwx"] {
            assert_agrees("", &format!("{big} color = {remainder} {rest};"));
        }
    }
}

#[test]
fn division_is_exact() {
    let wide = "ivec4 x = floatBitsToInt(a) * 1234567, y = (x.yzwx >> (n + 16)) | 1;";
    for body in [
        "bits = ivec4(x.xy / y.xy, x.zw % y.zw);",
        "bits = ivec4(uvec2(x) / uvec2(y), uvec2(x.zw) % uvec2(y.zw));",
        "bits = x / ivec4(3, 7, 8, 1000003) ^ x % ivec4(-5, 12, 16, 0x7fffffff);",
        "bits = ivec4(uvec4(x) / uvec4(3, 7, 10, 0xfffffffbu));",
    ] {
        assert_agrees("", &format!("{wide}{body}"));
    }
}

#[test]
fn uniforms_indexed_by_variables() {
    let globals = "struct Light { float power; vec3 place; mat2 turn; };
        uniform float first[5]; uniform Light lights[4]; uniform mat3 frames[2]; uniform bool flag;
        layout(std140, binding = 3) uniform Block { vec2 pairs[4]; mat4 far[20]; };";
    for body in [
        "int i = (n.x & 3) + 1; color = vec4(first[i - 1], first[i], lights[i - 1].place.yz);",
        "color = vec4(lights[n.x & 3].turn[n.y & 1], frames[n.z & 1][n.w & 1][n.x & 1], flag);",
        "color = far[n.x & 15][n.y & 3] + far[0] * far[10] * far[19][1] + pairs[n.z & 3].y;",
    ] {
        assert_agrees(globals, body);
    }
}

#[test]
fn variables_indexed_by_variables() {
    let globals =
        "const float TABLE[20] = float[](1,2,3,5,8,13,21,34,55,89,1,4,9,16,25,36,49,64,81,7);
        const vec2 SHORT[3] = vec2[](vec2(1, 2), vec2(3, 4), vec2(5, 6));";
    for body in [
        "color = vec4(TABLE[(n.x & 15) + 4], SHORT[(n.y & 1) + 1], a[n.z & 3]);",
        "vec3 v[8]; for (int i = 0; i < 8; i++) v[i] = a.xyz * float(i);
         for (int i = 0; i < (n.x & 7); i++) v[(i * n.y) & 7] += v[i].zxy;
         color = vec4(v[n.z & 7], v[2].y);",
        "color = a; color[n.x & 3] = 7.0;",
        // Only an index reaches its last elements, and they must still count as registers.
        "float v[40]; for (int i = 0; i < 40 + min(n.x, 0) * max(n.y - 99, 0); i++) v[i] = a.x * i;
         color = vec4(v[n.x + 20]);",
    ] {
        assert_agrees(globals, body);
    }
}

#[test]
fn threads_leave_loops_and_functions_apart() {
    let globals = "int find(int limit) {
            for (int i = 0; i < limit; i++)
                for (int j = i; j < limit; j++) {
                    if (j == 2) continue;
                    if (i * j == n.y + 16) return i * 100 + j;
                    if (j > n.z + 10) break;
                }
            return -1;
        }";
    for body in [
        "bits.x = find(n.x);",
        "int p = 1, q = 2; for (int i = 0; i < n.x; i++) { int t = p; p = q; q = t + p; }
         bits.xy = ivec2(p, q);",
        "for (int i = 0; i < 20; i++) { bits.x += i; if (i == n.x) break; }",
        "for (int i = 0; ; i++) { if (i == n.x) break; if (i > 20) discard; bits.x += i; }",
        "switch (n.x & 3) {
             case 0: bits.x = find(3);
             case 1: bits.y = 2; break;
             default: if (a.x > 0.0) break; bits.z = 3;
         }",
    ] {
        assert_agrees(globals, body);
    }
}

#[test]
fn dot_products_of_one_channel_fit_the_ports() {
    let text = "#version 450
        layout(location = 0) in float p[8];
        void main() {
            float product = dot(vec4(p[0], p[1], p[2], p[3]), vec4(p[4], p[5], p[6], p[7]));
            gl_Position = vec4(sqrt(abs(product)));
        }";
    agree(Language::Glsl, text, 1e-3, &options(1)).unwrap();
}

#[test]
fn sksl_effects() {
    for text in [
        "uniform float2 size; half4 main(float2 xy) { return half4(xy / size, length(xy), 1); }",
        "uniform half4x4 m; half4 main(half4 c) { return saturate(m * c); }",
        "half4 main(half4 src, half4 dst) { return src + (1 - src.a) * dst; }",
    ] {
        agree(Language::Sksl, text, 1e-3, &options(1)).unwrap();
    }
}

/// The red of the first pixel, where each texel's red is its number.
fn red(language: Language, text: &str, layers: u32) -> f32 {
    let module = try_module(language, text, true).unwrap();
    let texture = Texture {
        width: 4,
        height: 2,
        filter: Filter::Nearest,
        wrap: Wrap::Clamp,
        texels: (0..8 * layers).map(|number| [number as f32; 4]).collect(),
    };
    let workload = Workload {
        textures: [("t".to_owned(), texture)].into(),
        ..random_workload(&module, 0)
    };
    let compiled = compile(&module, &options(0)).unwrap();
    let drawn = draw(&compiled.program.to_bytes(), &compiled.interface, &workload).unwrap();
    f32::from_bits(drawn.results.outputs[&Port::Location(0)][0].unwrap()[0])
}

#[test]
fn textures() {
    for (sampler, layers, value, expected) in [
        ("2D", 1, "texture(t, vec2(0.6, 0.7))", 6.0),
        (
            "2D",
            1,
            "textureLodOffset(t, vec2(0.6, 0.7), 0.0, ivec2(-2, -1))",
            0.0,
        ),
        ("2D", 1, "textureProj(t, vec3(0.6, 0.2, 2.0), 1.0)", 1.0),
        ("2D", 1, "textureGrad(t, vec2(0.9, 0.2), a.xy, a.zw)", 3.0),
        (
            "2D",
            1,
            "texelFetchOffset(t, ivec2(1, 0), 0, ivec2(2, 1))",
            7.0,
        ),
        (
            "2D",
            1,
            "vec4(textureSize(t, 0).x * 10 + textureSize(t, 0).y)",
            42.0,
        ),
        ("2DArray", 3, "texture(t, vec3(0.3, 0.2, 1.7))", 17.0),
        (
            "Cube",
            6,
            "texture(t, vec3(0.4, -2.0, 1.0) * gl_FragCoord.x)",
            26.0,
        ),
    ] {
        let text = fragment(
            &format!("uniform sampler{sampler} t;"),
            &format!("color = {value};"),
        );
        assert_eq!(red(Language::Glsl, &text, layers), expected, "{value}");
    }
    let effect = "uniform shader t; half4 main(float2 xy) { return t.eval(xy + float2(2, 1)); }";
    assert_eq!(red(Language::Sksl, effect, 1), 6.0);
}

#[test]
fn the_interface_says_where_things_are() {
    let text = "#version 450
        layout(location = 3) in vec3 position;
        in float size;
        uniform float scale; uniform mat3 turn; uniform vec2 shifts[2];
        layout(binding = 5) uniform sampler2D heights;
        layout(binding = 2) uniform Frame { vec4 eye; };
        layout(location = 4) out vec2 uv;
        void main() {
            uv = shifts[1] * scale;
            gl_Position = vec4(turn * position, size) + eye + texture(heights, uv);
        }";
    let interface = compile(&module(text), &options(0)).unwrap().interface;
    let expected = serde_json::json!({
        "uniforms": {"scale": 0, "turn": 1, "shifts": 4},
        "samplers": {"heights": 5},
        "blocks": {"2": 1},
        "inputs": {"0": 1, "3": 2},
        "outputs": {"4": 0},
        "input_locations": {"size": 0},
    });
    assert_eq!(serde_json::to_value(interface).unwrap(), expected);
}

#[test]
fn what_the_chip_lacks_is_named_with_its_place() {
    for (globals, body, expected) in [
        ("buffer B { vec4 v; };", "color = v;", "storage buffers"),
        (
            "uniform sampler2D t;",
            "color = textureGather(t, a.xy);",
            "textureGather",
        ),
        (
            "layout(rgba8) uniform image2D i;",
            "imageStore(i, n.xy, a);",
            "storage images",
        ),
        (
            "",
            "float v[200]; v[n.x] = 1.0; color.x = v[n.y];",
            "`v` is indexed by a variable",
        ),
    ] {
        let error = compile(&module(&fragment(globals, body)), &options(0)).unwrap_err();
        assert!(error.message.contains(expected), "{error}");
        assert!(matches!(error.place, Place::Source(_)), "{error}");
    }
}

#[test]
fn inputs_that_the_chip_cannot_give_are_refused() {
    let halves = "layout(location = 2, component = 0) in vec2 p;
        layout(location = 2, component = 2) in vec2 q;";
    for (globals, body, expected) in [
        (
            halves,
            "color = vec4(p, q);",
            "`p` and `q` share location 2",
        ),
        (
            "",
            "color.x = float(gl_HelperInvocation);",
            "gl_HelperInvocation",
        ),
    ] {
        let error = compile(&module(&fragment(globals, body)), &options(0)).unwrap_err();
        assert!(error.message.contains(expected), "{error}");
    }
}

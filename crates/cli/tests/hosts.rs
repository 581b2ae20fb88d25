//! Shaders as their hosts write them, and the site's JSON in every command.

mod common;

use common::Folder;
use serde_json::{Value, json};

fn toy(passes: &[(&str, &str, &str, Value)]) -> String {
    let pass = |(kind, id, code, inputs): &(_, _, _, _)| json!({"type": kind, "outputs": [{"id": id}], "code": code, "inputs": inputs});
    json!({"renderpass": Value::from_iter(passes.iter().map(pass))}).to_string()
}

fn input(channel: u32, kind: &str, id: &str, file: &str) -> Value {
    json!({"channel": channel, "type": kind, "id": id, "filepath": format!("/media/a/{file}")})
}

#[test]
fn all_missing_media_are_listed_at_once_or_made_up() {
    let code = "void mainImage(out vec4 c, vec2 p) {
        ivec2 at = ivec2(p);
        c.r = float(texelFetch(iChannel0, at, 0).r == texelFetch(iChannel0, at + ivec2(37, -17) & 255, 0).g);
        c.g = texture(iChannel1, vec3(0, 1, 0)).b * iChannelResolution[1].x / 64.0;
        c.b = iChannelResolution[2].z / 255.0 + 0.0 * texture(iChannel2, p.xyy).r;
    }";
    let inputs = json!([
        input(0, "texture", "30", "f735bee5.png"),
        input(1, "cubemap", "23", "793a1056.png"),
        input(2, "volume", "40", "aea6b99d.bin")
    ]);
    let folder = Folder::with(&[("toy.json", &toy(&[("image", "37", code, inputs)]))]);
    let [_, message] = folder.run("render toy.json -o o.png", 1);
    for part in [
        "f735bee5.png",
        "256x256",
        "six faces of 64x64",
        "32x32x32",
        "--stand-ins",
    ] {
        assert!(message.contains(part), "{message}");
    }
    folder.run("render toy.json --stand-ins --size 8x8 -o o.png", 0);
    assert_eq!(folder.pixel("o.png", 3, 5), [255, 255, 32, 255]);
}

#[test]
fn a_cube_pass_is_read_in_the_direction_that_it_was_drawn_in() {
    let cube = "void mainCubemap(out vec4 c, vec2 p, vec3 o, vec3 d) { c = vec4(d, 1); }";
    let image = "void mainImage(out vec4 c, vec2 p) {
        vec3 d = normalize(sin(p.x * vec3(1.3, 2.9, 4.7)));
        c = vec4(distance(texture(iChannel0, d).xyz, d) < 0.01);
    }";
    let passes = [
        (
            "image",
            "37",
            image,
            json!([input(0, "cubemap", "41", "cubemap00.png")]),
        ),
        ("cubemap", "41", cube, json!([])),
    ];
    let folder = Folder::with(&[("toy.json", &toy(&passes))]);
    folder.run("render toy.json --size 64x1 -o o.png", 0);
    assert!(
        folder
            .picture("o.png")
            .into_bytes()
            .iter()
            .all(|&level| level == 255)
    );
    assert!(
        folder.run("trace toy.json --pass cube_a:3 --pixel 512,512", 0)[0].contains("-0.99999")
    );
    assert!(folder.run("port toy.json --pass cube_a", 1)[1].contains("cube pass"));
}

#[test]
fn a_nan_in_a_pass_with_feedback_is_found_in_the_frame_that_made_it() {
    let buffer = "void mainImage(out vec4 c, vec2 p) {
        c = texture(iChannel0, p);
        c.x += sqrt(iFrame == 7 ? -1.0 : 1.0);
    }";
    let image = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p); }";
    let reads = json!([input(0, "buffer", "257", "")]);
    let folder = Folder::with(&[(
        "toy.json",
        &toy(&[
            ("buffer", "257", buffer, reads.clone()),
            ("image", "37", image, reads),
        ]),
    )]);
    let [report, _] = folder.run("render toy.json --size 2x2 --time 1 --find-nan --fail", 1);
    assert!(
        report.contains("(buffer_a):3:16") && report.contains("first in frame 7"),
        "{report}"
    );
    let advice = report
        .lines()
        .find_map(|line| line.split_once("debug one with "))
        .unwrap()
        .1;
    let [log, _] = folder.run(
        &format!("trace toy.json --size 2x2 {advice} --variable c"),
        0,
    );
    assert!(
        log.contains("c = (7.0, 0.0, 0.0, 0.0)") && log.contains("c.x = NaN"),
        "{log}"
    );
    folder.run(
        "render toy.json --size 2x2 --time 0.05 --pass buffer_a --show 2:c.x/5.0 -o o.png",
        0,
    );
    assert_eq!(folder.pixel("o.png", 0, 0), [153, 153, 153, 255]);
    for words in [
        "check",
        "port",
        "bench --size 8x8",
        "compile --target bifrost --pass buffer_a",
        "compile --target x86-64",
    ] {
        folder.run(&format!("{words} toy.json"), 0);
    }
    assert!(folder.run("check toy.json --pass buffer_b", 1)[1].contains("it has buffer_a, image"));
}

#[test]
fn flutter_has_y_down_and_premultiplied_colours() {
    let code = "#include <flutter/runtime_effect.glsl>
        uniform vec2 uSize; uniform sampler2D image; out vec4 color;
        void main() { vec2 p = FlutterFragCoord() / uSize; color = texture(image, p) + vec4(0, p.y / 2.0, 0, 0); }";
    let ramp = "half4 main(float2 xy) { return half4(xy.y < 1 ? 0.5 : 0, 0, 0, 0.5); }";
    let folder = Folder::with(&[("a.frag", code), ("top.sksl", ramp)]);
    folder.run("render top.sksl --size 1x2 -o top.png", 0);
    folder.run("render a.frag -i image=top.png -o o.png", 0);
    assert_eq!(
        [0, 1].map(|y| folder.pixel("o.png", 0, y)),
        [[255, 64, 0, 128], [0, 191, 0, 128]]
    );
}

#[test]
fn godots_markers_pick_a_stage() {
    let both = "#[vertex]\n#version 450\nvoid main() { gl_Position = vec4(0); }
        #[fragment]\n#version 450\n#VERSION_DEFINES\nlayout(location = 0) out vec4 c;\nvoid main() { c = vec4(0, 1, 0, 1); }";
    let folder = Folder::with(&[
        ("both.glsl", both),
        ("bad.glsl", "#[compute]\n#version 450\nvoid main() { x; }"),
    ]);
    folder.run("render both.glsl --size 1x1 -o o.png", 0);
    assert_eq!(folder.pixel("o.png", 0, 0), [0, 255, 0, 255]);
    folder.run("check both.glsl --kind vertex", 0);
    assert!(folder.run("check both.glsl --kind compute", 1)[1].contains("no section"));
    assert!(folder.run("check bad.glsl", 1)[1].contains("bad.glsl:3:15"));
}

#[test]
fn hosts_buffers_and_directives_make_passes() {
    let viewer = "uniform sampler2D u_buffer0, u_doubleBuffer0; void main() {
        #if defined(BUFFER_0)
        gl_FragColor = vec4(0.2);
        #elif defined(DOUBLE_BUFFER_0)
        gl_FragColor = texture2D(u_doubleBuffer0, vec2(0)) + texture2D(u_buffer0, vec2(0));
        #else
        gl_FragColor = vec4(texture2D(u_doubleBuffer0, vec2(0)).x, 0, 0, 1);
        #endif
    }";
    let sandbox = "uniform sampler2D backbuffer; void main() { gl_FragColor = vec4(texture2D(backbuffer, vec2(0)).x + 0.2, 0, 0, 1); }";
    let count = "#iChannel0 \"self\"\n#iUniform float pace = 0.2 in { 0.0, 1.0 } step 0.1
        void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p) + pace; }";
    let editor = "#iChannel5 \"file://parts/count.glsl\"\n#iChannel5::WrapMode \"Clamp\"\n#iKeyboard
        #iUniform color3 tint = color3(1, 0, 0)
        void mainImage(out vec4 c, vec2 p) { c.rgb = isKeyDown(Key_A) ? vec3(0) : tint * texture(iChannel5, p).a; }";
    let folder = Folder::with(&[
        ("viewer.frag", viewer),
        ("sandbox.frag", sandbox),
        ("parts/count.glsl", count),
        ("editor.glsl", editor),
    ]);
    for name in ["viewer.frag", "sandbox.frag", "editor.glsl"] {
        folder.run(
            &format!("render {name} --size 2x2 --frames 2..3 -o f%d.png"),
            0,
        );
        assert_eq!(folder.pixel("f2.png", 0, 0), [153, 0, 0, 255], "{name}");
    }
    folder.run(
        "render sandbox.frag -i backbuffer=color:0.6,0,0 --size 1x1 --time 1 -o o.png",
        0,
    );
    assert_eq!(folder.pixel("o.png", 0, 0), [204, 0, 0, 255]);
}

#[test]
fn a_foreign_host_is_named_first() {
    let shaders = [
        (
            "ISF",
            "/*{ \"ISFVSN\": \"2\" }*/ void main() { gl_FragColor = vec4(TIME); }",
        ),
        (
            "mpv",
            "//!HOOK MAIN\nvec4 hook() { return HOOKED_tex(HOOKED_pos); }",
        ),
        ("twigl", "o = vec4(FC.xy / r, t, 1);"),
        (
            "libretro",
            "#if defined(VERTEX)\nvoid main() {}\n#elif defined(FRAGMENT)\nvoid main() { oops; }\n#endif",
        ),
    ];
    for (host, code) in shaders {
        let folder = Folder::with(&[("a.glsl", code)]);
        let [_, message] = folder.run("check a.glsl", 1);
        assert!(message.lines().next().unwrap().contains(host), "{message}");
    }
    let [_, message] = Folder::with(&[("a.glsl", shaders[3].1)]).run("check a.glsl -D FRAGMENT", 1);
    assert!(message.lines().next().unwrap().contains("oops"));
}

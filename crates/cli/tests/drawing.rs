//! Animations, projects, posters and snapshot tests, through the binary.

mod common;

use std::fs::{self, File};
use std::io::BufReader;
use std::process::Command;

use image::{Rgba, RgbaImage};

use common::Folder;

const CLOCK: &str = "void mainImage(out vec4 c, vec2 p) {
    c = vec4(iFrame, iTime * 100.0, iTimeDelta * 100.0, 0) / 255.0;
}";
const FLAT: &str = "uniform float4 color; half4 main(float2 xy) { return color / 255; }";
const RAMP: &str = "void main() { gl_FragColor = vec4(fract(gl_FragCoord.xy / 199.0), 0.5, 1.0); }";

impl Folder {
    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            (entries.map(|e| e.unwrap().file_name().into_string().unwrap())).collect();
        names.sort();
        names
    }

    /// White over mid grey.
    fn add_stripes(&self) {
        let level = |y| if y == 0 { 255 } else { 128 };
        let stripes = RgbaImage::from_fn(1, 2, |_, y| Rgba([0, 0, level(y), 255]));
        stripes.save(self.path("stripes.png")).unwrap();
    }

    fn gif_frames(&self, name: &str) -> Vec<gif::Frame<'static>> {
        let mut options = gif::DecodeOptions::new();
        options.set_color_output(gif::ColorOutput::RGBA);
        let decoder = options
            .read_info(File::open(self.path(name)).unwrap())
            .unwrap();
        decoder.into_iter().map(Result::unwrap).collect()
    }
}

#[test]
fn numbered_frames_have_their_own_times() {
    let folder = Folder::with(&[("clock.glsl", CLOCK)]);
    folder.run(
        "render clock.glsl --size 2x2 --frames 3..6 --fps 10 --time 1 -o out/f%03d.png",
        0,
    );
    assert_eq!(fs::read_dir(folder.path("out")).unwrap().count(), 3);
    assert_eq!(folder.pixel("out/f003.png", 0, 0), [3, 130, 10, 255]);
    assert_eq!(folder.pixel("out/f005.png", 1, 1), [5, 150, 10, 255]);
    folder.run(
        "render clock.glsl --size 2x2 --frames 9..=9 --fps 20 -o ##.png",
        0,
    );
    assert_eq!(folder.pixel("09.png", 0, 0), [9, 45, 5, 255]);
    folder.run("render clock.glsl --frames 3..3 -o a.gif", 2);
    folder.run("render clock.glsl --frames 3 -o a.jpg", 2);
}

#[test]
fn an_animated_png_holds_each_frame_exactly() {
    let folder = Folder::with(&[("clock.glsl", CLOCK)]);
    folder.run(
        "render clock.glsl --size 200x300 --frames 4 --fps 12.5 -o a.apng",
        0,
    );
    let mut decoder = png::Decoder::new(BufReader::new(File::open(folder.path("a.apng")).unwrap()));
    decoder.ignore_checksums(false);
    let mut reader = decoder.read_info().unwrap();
    assert_eq!(reader.info().animation_control.unwrap().num_frames, 4);
    for frame in 0..4 {
        let mut pixels = vec![0; 200 * 300 * 4];
        reader.next_frame(&mut pixels).unwrap();
        assert!(pixels == [frame, 8 * frame, 8, 255].repeat(200 * 300));
        let control = reader.info().frame_control.unwrap();
        assert_eq!((control.delay_num, control.delay_den), (2, 25));
    }
}

#[test]
fn a_gif_keeps_time_and_clears_what_is_discarded() {
    let moving = "uniform int u_frame;
        void main() { if (int(gl_FragCoord.x) != u_frame) discard; gl_FragColor = vec4(0.2, 0, 1, 1); }";
    let folder = Folder::with(&[("moving.frag", moving), ("ramp.frag", RAMP)]);
    folder.run("render moving.frag --size 6x1 --frames 6 -o a.gif", 0);
    let frames = folder.gif_frames("a.gif");
    assert_eq!(frames.iter().map(|frame| frame.delay).sum::<u16>(), 20);
    assert_eq!(
        frames[5].buffer[..],
        [[0; 4].repeat(5), vec![51, 0, 255, 255]].concat()
    );

    folder.run("render ramp.frag --size 199x199 --frames 1 -o a.gif", 0);
    folder.run("render ramp.frag --size 199x199 -o a.png", 0);
    let (frames, exact) = (folder.gif_frames("a.gif"), folder.picture("a.png"));
    let errors = frames[0].buffer.iter().zip(exact.as_bytes());
    let total: usize = errors.map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
    assert!(total < 4 * exact.as_bytes().len(), "{total}");
}

#[test]
fn a_video_holds_its_frames_or_asks_for_ffmpeg() {
    let folder = Folder::with(&[("flat.sksl", FLAT)]);
    let words = "render flat.sksl --size 32x32 --frames 5 -u color=200,100,50,255 -o a.mp4";
    let mut decode = Command::new("ffmpeg");
    if Command::new("ffmpeg").arg("-version").output().is_err() {
        assert!(folder.run(words, 1)[1].contains("needs ffmpeg"));
        return assert_eq!(folder.names(), ["flat.sksl"]);
    }
    folder.run(words, 0);
    decode.args("-i a.mp4 -f rawvideo -pix_fmt rgb24 -".split(' '));
    let pixels = decode.current_dir(&folder.0).output().unwrap().stdout;
    assert_eq!(pixels.len(), 5 * 32 * 32 * 3);
    let mut channels = pixels.iter().zip([200, 100, 50].iter().cycle());
    assert!(channels.all(|(got, want)| got.abs_diff(*want) <= 3));
    let mut probe = Command::new("ffprobe");
    let streams = probe
        .arg("-show_streams")
        .arg(folder.path("a.mp4"))
        .output();
    let streams = String::from_utf8(streams.unwrap().stdout).unwrap();
    for tag in ["space=bt709", "primaries=bt709", "transfer=iec61966-2-1"] {
        assert!(streams.contains(tag), "{streams}");
    }
}

#[test]
fn a_failed_animation_leaves_the_old_file() {
    let hangs = "uniform float u_time;
        void main() { float x = 0.0; while (u_time > 0.1) x += 1.0; gl_FragColor = vec4(x); }";
    let folder = Folder::with(&[("a.apng", "old"), ("a.gif", "old"), ("hangs.frag", hangs)]);
    for out in ["a.apng", "a.gif", "a.mp4"] {
        folder.run(
            &format!("render hangs.frag --size 8x8 --frames 9 --time-limit 0.2 -o {out}"),
            1,
        );
    }
    assert_eq!(folder.names(), ["a.apng", "a.gif", "hangs.frag"]);
    assert_eq!(fs::read(folder.path("a.gif")).unwrap(), b"old");
}

#[test]
fn a_transition_runs_from_one_picture_to_the_other() {
    let folder = Folder::with(&[("iris.glsl", include_str!("../../../examples/iris.glsl"))]);
    let inputs = "-i from=color:1,0,0,1 -i to=color:0,0,1,1 --size 9x9";
    folder.run(
        &format!("render iris.glsl {inputs} --frames 3 -o %d.png"),
        0,
    );
    let (red, blue) = ([255, 0, 0, 255], [0, 0, 255, 255]);
    let seen = ["0.png", "1.png", "2.png"].map(|name| [4, 0].map(|at| folder.pixel(name, at, at)));
    assert_eq!(seen, [[red, red], [blue, red], [blue, blue]]);
}

#[test]
fn a_poster_is_the_picture_that_one_render_gives() {
    let folder = Folder::with(&[("ramp.frag", RAMP)]);
    // The file is written in strips, and the snapshot is drawn whole.
    folder.run("render ramp.frag --size 4099x1025 -o a.png", 0);
    folder.run("render ramp.frag --expect a.png", 0);
    assert_eq!(folder.pixel("a.png", 0, 1024), [1, 1, 128, 255]);
}

#[test]
fn a_stored_project_of_version_1_runs() {
    let common =
        "vec4 here(sampler2D channel, vec2 p) { return texelFetch(channel, ivec2(p), 0); }";
    let image = "void mainImage(out vec4 c, vec2 p) {
        c = vec4(here(iChannel0, p).rg / 255.0, here(iChannel1, p).b, 0) * texture(iChannel3, p.xyx);
    }";
    let project = include_str!("projects/version-1.toml");
    let files = [
        ("p.toml", project),
        ("common.glsl", common),
        ("image.glsl", image),
    ];
    let folder = Folder::with(&files);
    folder.add_stripes();
    let sky = RgbaImage::from_pixel(2, 2, Rgba([255; 4]));
    sky.save(folder.path("sky.png")).unwrap();
    folder.run("render p.toml --size 1x2 --frames 7..10 -o %d.png", 0);
    assert_eq!(folder.pixel("7.png", 0, 0), [8, 4, 55, 255]);
    assert_eq!(folder.pixel("9.png", 0, 1), [10, 5, 255, 255]);
    folder.run(
        "render p.toml --size 1x2 --time 0.5 -u step=2,0 -o a.png",
        0,
    );
    assert_eq!(folder.pixel("a.png", 0, 1), [62, 0, 255, 255]);
}

#[test]
fn the_sites_export_and_its_api_give_the_same_picture() {
    let export = include_str!("projects/export.json");
    let api = format!("\u{feff}{{\"Shader\": {export}}}").replace("filepath", "src");
    let api = api
        .replace("\"4dXGR8\"", "257")
        .replace("\"XsXGR8\"", "258");
    let api = api.replace("0, \"type\"", "0, \"ctype\"");
    let capitals = api
        .replace("Shader", "shader")
        .replace("renderpass", "RenderPass");
    let capitals = capitals.replace("\"inputs", "\"Inputs");
    let folder = Folder::with(&[
        ("export.json", export),
        ("api.json", &api),
        ("capitals.json", &capitals),
    ]);
    let [_, missing] = folder.run("render export.json -o a.png", 1);
    assert!(missing.contains("image.iChannel1") && missing.contains("stripes.png"));
    folder.run(
        "render export.json -i iChannel1=color:0,0,0,1 --size 1x1 -o a.png",
        0,
    );
    folder.add_stripes();
    for file in ["export.json", "api.json", "capitals.json"] {
        let [_, said] = folder.run(
            &format!("render {file} --size 1x2 --frames 4..5 -o %d.png"),
            0,
        );
        assert!(said.contains("keyboard"), "{said}");
        // Buffer B is listed first, so Buffer A reads this frame's.
        assert_eq!(folder.pixel("4.png", 0, 0), [40, 4, 255, 255]);
    }
}

#[test]
fn a_faulty_project_names_the_place() {
    let image = "[image]\ncode = 'void mainImage(out vec4 c, vec2 p) {}'\n";
    for (text, words) in [
        (format!("version = 2\n{image}"), "version 2"),
        (format!("{image}iChanel0 = 'a.png'"), "iChanel0"),
        (format!("{image}iChannel0 = 'buffer_b'"), "no [buffer_b]"),
        (format!("common = 'bad.glsl'\n{image}"), "bad.glsl:2:11"),
        (image.replace("{}", "{ c = x; }"), "p.toml (image):1:42"),
        (String::new(), "no image pass"),
    ] {
        let folder = Folder::with(&[("p.toml", &text), ("bad.glsl", "\nfloat a = b;")]);
        let [_, said] = folder.run("render p.toml -o a.png", 1);
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn a_snapshot_is_exact_unless_given_a_tolerance() {
    let folder = Folder::with(&[("flat.sksl", FLAT)]);
    let run = |red: u32, rest: &str, status| {
        let words = format!("render flat.sksl -u color={red},0,0,255 --expect g.png{rest}");
        let [_, said] = folder.run(&words, status);
        said
    };
    assert!(run(100, " --size 3x2", 1).contains("--update"));
    run(100, " --size 3x2 --update", 0);
    run(100, "", 0);
    assert!(run(102, " --tolerance 1", 1).contains("6 of 6 pixels"));
    assert_eq!(folder.pixel("g.diff.png", 8, 1), [255, 255, 0, 255]);
    run(102, " --tolerance 2 --update", 0);
    assert_eq!(folder.names(), ["flat.sksl", "g.png"]);
    assert_eq!(folder.pixel("g.png", 0, 0), [100, 0, 0, 255]);
    run(102, " --allow-pixels 5", 1);
    run(102, " --allow-pixels 6", 0);
    assert!(run(100, " --size 2x3", 1).contains("3x2"));
    run(102, " -o g.png", 2);
    run(102, " --update", 0);
    assert_eq!(folder.pixel("g.png", 0, 0), [102, 0, 0, 255]);
}

#[test]
fn snapshots_follow_frames_and_depth() {
    let folder = Folder::with(&[("clock.glsl", CLOCK)]);
    for golden in ["g/%d.png", "g/%d.exr"] {
        let words = format!("render clock.glsl --size 2x2 --frames 3 --expect {golden}");
        let depth = if golden.ends_with("png") {
            " --depth 16"
        } else {
            ""
        };
        folder.run(&format!("{words} --update{depth}"), 0);
        folder.run(&words, 0);
        assert!(folder.run(&format!("{words} --fps 30.1"), 1)[1].contains("g/2."));
    }
}

#[test]
fn the_example_project_matches_its_golden_picture() {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
    let words = "render trails/trails.toml --time 1 --expect golden/trails.png";
    let mut command = Command::new(env!("CARGO_BIN_EXE_shadelane"));
    assert!(
        command
            .args(words.split(' '))
            .current_dir(examples)
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn a_translucent_picture_is_shown_over_the_background() {
    let folder = Folder::with(&[
        (
            "a.frag",
            "void main() { gl_FragColor = vec4(1, 1, 0, 0.4); }",
        ),
        (
            "a.sksl",
            "half4 main(float2 p) { return half4(0.4, 0.4, 0, 0.4); }",
        ),
    ]);
    for (words, out, color) in [
        ("-o", "a.jpg", [102, 102, 0, 255]),
        ("-o", "a.png", [255, 255, 0, 102]),
        ("--background white -o", "a.jpg", [255, 255, 153, 255]),
        ("--background #0000ff -o", "a.png", [102, 102, 153, 255]),
        (
            "--background 0,0,1 --depth 16 -o",
            "a.png",
            [102, 102, 153, 255],
        ),
    ] {
        for file in ["a.frag", "a.sksl"] {
            folder.run(&format!("render {file} --size 8x8 {words} {out}"), 0);
            let found = folder.pixel(out, 0, 0);
            let is_near = found.iter().zip(color).all(|(a, b)| a.abs_diff(b) <= 2);
            assert!(is_near, "{file} {words} {out}: {found:?}");
        }
    }
}

#[test]
fn a_mark_within_a_word_numbers_no_frames() {
    let folder = Folder::with(&[("a.glsl", CLOCK)]);
    for out in ["take#2.gif", "take#2.png", "100%done.png"] {
        folder.run(&format!("render a.glsl --size 2x2 --frames 2 -o {out}"), 0);
    }
    assert_eq!(
        folder.names(),
        ["100%done.png", "a.glsl", "take#2.gif", "take#2.png"]
    );
}

#[test]
fn a_clip_with_feedback_plays_at_the_sites_speed() {
    let project = "[buffer_a]
        code = 'void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p) + 1.0; }'
        iChannel0 = 'buffer_a'
        [image]
        code = 'void mainImage(out vec4 c, vec2 p) { c = vec4(texture(iChannel0, p).x, iTime * 60.0, 0, 0) / 255.0; }'
        iChannel0 = 'buffer_a'";
    let folder = Folder::with(&[("p.toml", project)]);
    for out in ["%d.png", "a.gif"] {
        folder.run(
            &format!("render p.toml --size 1x1 --time 1 --frames 7 -o {out}"),
            0,
        );
    }
    assert_eq!(folder.pixel("6.png", 0, 0), [67, 66, 0, 255]);
    let frames = folder.gif_frames("a.gif");
    assert_eq!(frames[3].buffer[..2], [67, 66]);
    assert_eq!(frames[..3].iter().map(|frame| frame.delay).sum::<u16>(), 10);
}

#[test]
fn a_photograph_sizes_a_shadertoy_and_a_noise_texture_does_not() {
    let copy = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p); }";
    let folder = Folder::with(&[("a.glsl", copy)]);
    for (given, drawn) in [([16, 16], 1280), ([30, 20], 30)] {
        let [width, height] = given;
        RgbaImage::new(width, height)
            .save(folder.path("in.png"))
            .unwrap();
        folder.run("render a.glsl -i iChannel0=in.png -o out.png", 0);
        assert_eq!(folder.picture("out.png").width(), drawn);
    }
}

#[test]
fn vflip_on_a_cube_swaps_its_top_and_bottom() {
    let toy = r#"{"renderpass": [{"type": "image", "name": "Image",
        "inputs": [{"id": 1, "channel": 0, "type": "cubemap", "filepath": "/media/a/sky.png",
            "sampler": {"filter": "nearest", "vflip": "VFLIP"}}],
        "code": "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, vec3(0, 1, 0)); }"}]}"#;
    for (vflip, face) in [("false", 2), ("true", 3)] {
        let folder = Folder::with(&[("toy.json", &toy.replace("VFLIP", vflip))]);
        for (face, suffix) in (0..).zip(["", "_1", "_2", "_3", "_4", "_5"]) {
            let picture = RgbaImage::from_pixel(1, 1, Rgba([face, 0, 0, 255]));
            picture
                .save(folder.path(&format!("sky{suffix}.png")))
                .unwrap();
        }
        folder.run("render toy.json --size 1x1 -o a.png", 0);
        assert_eq!(folder.pixel("a.png", 0, 0)[0], face);
    }
}

#[test]
fn the_sites_grey_textures_have_only_red() {
    let toy = r#"{"renderpass": [{"type": "image", "name": "Image",
        "inputs": [{"id": "ID", "channel": 0, "type": "texture", "filepath": "/media/a/grey.png"}],
        "code": "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p); }"}]}"#;
    for (id, color) in [("4sf3Rn", [90, 0, 0, 255]), ("XdX3Rn", [90, 90, 90, 255])] {
        let folder = Folder::with(&[("toy.json", &toy.replace("ID", id))]);
        let grey = RgbaImage::from_pixel(1, 1, Rgba([90, 90, 90, 255]));
        grey.save(folder.path("grey.png")).unwrap();
        folder.run("render toy.json --size 1x1 -o a.png", 0);
        assert_eq!(folder.pixel("a.png", 0, 0), color);
    }
}

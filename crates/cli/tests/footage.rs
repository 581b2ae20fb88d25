//! Videos, sounds, folders and pipes as inputs and outputs. Those that need ffmpeg pass without it.

mod common;

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use common::Folder;
use image::{Rgba, RgbaImage};

const FILES: &[(&str, &str)] = &[
    (
        "invert.sksl",
        "uniform shader image; half4 main(float2 xy) { return half4(1 - image.eval(xy).rgb, 1); }",
    ),
    (
        "copy.sksl",
        "uniform shader image; half4 main(float2 xy) { return image.eval(xy); }",
    ),
    (
        "fade.glsl",
        "vec4 transition(vec2 p) { return mix(getFromColor(p), getToColor(p), progress); }",
    ),
    (
        "toy.glsl",
        "void mainImage(out vec4 c, vec2 p) { c = texelFetch(iChannel0, ivec2(p), 0); c.g = iChannelTime[0]; }",
    ),
    (
        "song.glsl",
        "vec2 mainSound(int n, float t) { return vec2(t / 2.0, float(n % 2) - 0.5); }
                   void mainImage(out vec4 c, vec2 p) { c = vec4(iTime); }",
    ),
];

/// `None` if there is no ffmpeg.
fn ffmpeg(folder: &Folder, words: &str) -> Option<Vec<u8>> {
    let mut command = Command::new("ffmpeg");
    let done = command
        .args(["-v", "error"])
        .args(words.split(' '))
        .current_dir(&folder.0)
        .output()
        .ok()?;
    assert!(
        done.status.success(),
        "{}",
        String::from_utf8_lossy(&done.stderr)
    );
    Some(done.stdout)
}

/// The colour of each frame of a flat video.
fn colors(folder: &Folder, name: &str) -> Vec<[u8; 3]> {
    let words = format!("-i {name} -vf format=rgb24,crop=1:1 -f rawvideo -");
    ffmpeg(folder, &words).unwrap().as_chunks().0.to_vec()
}

#[track_caller]
fn assert_near(actual: &[u8], expected: &[u8]) {
    let is_near = actual
        .iter()
        .zip(expected)
        .all(|(a, b)| a.abs_diff(*b) <= 5);
    assert!(is_near, "{actual:?} is not {expected:?}");
}

fn flat(folder: &Folder, name: &str, [width, height]: [u32; 2], color: [u8; 4]) {
    fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
    RgbaImage::from_pixel(width, height, Rgba(color))
        .save(folder.path(name))
        .unwrap();
}

#[test]
fn a_filtered_video_keeps_its_size_rate_length_and_sound() {
    let folder = Folder::with(FILES);
    let ramp = "color=s=48x32:r=30000/1001:d=5,format=rgb24,geq=r=N:g=200:b=40";
    if ffmpeg(
        &folder,
        &format!("-f lavfi -i {ramp} -f lavfi -i sine=d=5 -pix_fmt yuv420p -qp 0 in.mp4"),
    )
    .is_none()
    {
        return;
    }
    folder.run(
        "render invert.sksl -i image=in.mp4 --quality 100 -o new/out.mp4",
        0,
    );
    let frames = colors(&folder, "new/out.mp4");
    assert_eq!(frames.len(), 150);
    for number in [0, 70, 149] {
        assert_near(&frames[number], &[255 - number as u8, 55, 215]);
    }
    let header = ffmpeg(&folder, "-i new/out.mp4 -frames:v 1 -f yuv4mpegpipe -").unwrap();
    assert!(header.starts_with(b"YUV4MPEG2 W48 H32 F30000:1001"));
    let sound = |name| ffmpeg(&folder, &format!("-i {name} -map 0:a -c copy -f adts -"));
    assert!(sound("in.mp4") == sound("new/out.mp4"));

    // A far frame is found by seeking, and is the same frame.
    folder.run("render copy.sksl -i image=in.mp4 -o all/", 0);
    folder.run(
        "render copy.sksl -i image=in.mp4 --frames 140..142 --expect all/%04d.png",
        0,
    );
    let [_, message] = folder.run("render copy.sksl -i image=copy.sksl.mp4 -o out.mp4", 1);
    assert!(message.contains("cannot read copy.sksl.mp4"));
    fs::write(folder.path("bad.mp4"), "no video").unwrap();
    assert!(folder.run("render copy.sksl -i image=bad.mp4 -o out.mp4", 1)[1].contains("bad.mp4"));
}

#[test]
fn a_transition_takes_two_videos_side_by_side_or_one_after_the_other() {
    let folder = Folder::with(FILES);
    for (color, size) in [("red", "32x32"), ("blue", "64x16")] {
        let words =
            format!("-f lavfi -i color={color}:s={size}:r=10:d=1 -f lavfi -i sine=d=1 {color}.mp4");
        if ffmpeg(&folder, &words).is_none() {
            return;
        }
    }
    let render = "render fade.glsl -i from=red.mp4 -i to=blue.mp4,cover --quality 100 -o out.mp4";
    folder.run(render, 0);
    let frames = colors(&folder, "out.mp4");
    assert_eq!(frames.len(), 10);
    assert_near(
        &[frames[0], frames[3], frames[9]].concat(),
        &[255, 0, 0, 170, 0, 85, 0, 0, 255],
    );
    folder.run(&format!("{render} --overlap 0.3"), 0);
    let frames = colors(&folder, "out.mp4");
    assert_eq!(frames.len(), 17);
    assert_near(
        frames[7..10].as_flattened(),
        &[255, 0, 0, 127, 0, 127, 0, 0, 255],
    );
    let samples = ffmpeg(&folder, "-i out.mp4 -ac 1 -ar 1000 -f u8 -").unwrap();
    assert!((1650..1750).contains(&samples.len()));
}

#[test]
fn a_folder_keeps_its_names_and_sizes_and_numbers_go_in_order() {
    let folder = Folder::with(FILES);
    flat(&folder, "in/p10.png", [3, 5], [10, 0, 0, 255]);
    flat(&folder, "in/p9.png", [4, 2], [9, 0, 0, 255]);
    fs::write(folder.path("in/notes.txt"), "").unwrap();
    folder.run("render invert.sksl -i image=in -o out/", 0);
    assert_eq!(folder.pixel("out/p10.png", 2, 4), [245, 255, 255, 255]);
    assert_eq!(folder.picture("out/p9.png").width(), 4);
    folder.run("render copy.sksl -i image=in/p%d.png -o f%d.png", 0);
    assert_eq!(
        [0, 1].map(|n| folder.pixel(&format!("f{n}.png"), 0, 0)[0]),
        [9, 10]
    );
    assert!(!folder.path("f2.png").exists());
}

#[test]
fn a_picture_of_another_shape_is_fitted_or_covered() {
    let folder = Folder::with(FILES);
    let thirds = RgbaImage::from_fn(90, 30, |x, _| Rgba([x as u8 / 30 * 100, 0, 0, 255]));
    thirds.save(folder.path("wide.png")).unwrap();
    let reds = |how| {
        folder.run(
            &format!("render copy.sksl -i image=wide.png,{how} --size 30x30 -o o.png"),
            0,
        );
        [(2, 15), (15, 2), (27, 15)]
            .map(|(x, y)| folder.pixel("o.png", x, y))
            .map(|[red, .., alpha]| [red, alpha])
    };
    assert_eq!(reds("fit"), [[0, 255], [0, 0], [200, 255]]);
    assert_eq!(reds("cover"), [[100, 255]; 3]);
    assert_eq!(reds("stretch"), [[0, 255], [100, 255], [200, 255]]);
}

#[test]
fn a_pipe_takes_a_picture_or_y4m() {
    let folder = Folder::with(FILES);
    let through = |input: &[u8]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shadelane"));
        command
            .args("render invert.sksl -i image=- -o -".split(' '))
            .current_dir(&folder.0);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap().stdout
    };
    flat(&folder, "in.png", [2, 2], [1, 2, 3, 255]);
    let picture = image::load_from_memory(&through(&fs::read(folder.path("in.png")).unwrap()));
    assert_eq!(
        picture.unwrap().to_rgba8().get_pixel(1, 1).0,
        [254, 253, 252, 255]
    );

    let frame = |luma: u8| [&b"FRAME\n"[..], &[luma; 4], &[128; 2]].concat();
    let video = through(
        &[
            &b"YUV4MPEG2 W2 H2 F25:1 C420\n"[..],
            &frame(16),
            &frame(235),
        ]
        .concat(),
    );
    assert!(video.starts_with(b"YUV4MPEG2 W2 H2 F25:1"));
    assert!(video.ends_with(&[&b"LIMITED C420jpeg\n"[..], &frame(235), &frame(16)].concat()));
}

#[test]
fn a_sound_is_a_spectrum_and_a_wave() {
    let folder = Folder::with(FILES);
    // The middle of bin 100, at 60 dB below full scale once the window has taken its share.
    if ffmpeg(
        &folder,
        "-f lavfi -i aevalsrc=0.004762*sin(2*PI*100*44100/2048*t):d=2 -c:a pcm_f32le tone.wav",
    )
    .is_none()
    {
        return;
    }
    folder.run(
        "render toy.glsl -i iChannel0=tone.wav --size 512x2 --time 1 -o o.png",
        0,
    );
    let spectrum = [50, 100, 150].map(|x| folder.pixel("o.png", x, 1)[0]);
    assert_eq!(spectrum, [0, 145, 0]);
    assert!(matches!(
        folder.pixel("o.png", 7, 0),
        [127 | 128, 255, 0, 255]
    ));
}

#[test]
fn the_sound_pass_is_a_wav_or_a_videos_sound() {
    let folder = Folder::with(FILES);
    folder.run("render song.glsl --time 0.5 --duration 7 -o song.wav", 0);
    let bytes = fs::read(folder.path("song.wav")).unwrap();
    let samples = Vec::from_iter(
        bytes[44..]
            .as_chunks()
            .0
            .iter()
            .map(|&own| i16::from_le_bytes(own)),
    );
    assert_eq!(samples.len(), 2 * 7 * 44_100);
    assert_eq!(samples[..4], [8192, -16384, 8192, 16384]);
    assert_eq!(samples[samples.len() - 2..], [32767, 16384]);
    if ffmpeg(&folder, "-version").is_some() {
        folder.run("render song.glsl --size 16x16 --duration 1 -o song.mp4", 0);
        let heard = ffmpeg(&folder, "-i song.mp4 -af pan=mono|c0=c0 -ar 1000 -f u8 -").unwrap();
        assert_near(&[heard[500]], &[128 + 32]);
    }
    assert!(folder.run("render toy.glsl -o none.wav", 2)[1].contains("mainSound"));
}

#[test]
fn samples_smooth_edges_and_a_shutter_blurs_motion() {
    let edge = "void mainImage(out vec4 c, vec2 p) { c = 9.0 * vec4(p.x < 1.25, p.y < 0.5, iTime > 1.125, 1); }";
    let folder = Folder::with(&[("edge.glsl", edge)]);
    let drawn = |options: &str| {
        folder.run(
            &format!("render edge.glsl --size 2x1 --time 1 --fps 1 {options} -o o.png"),
            0,
        );
        folder.pixel("o.png", 1, 0)
    };
    assert_eq!(drawn("--samples 1"), [0, 0, 0, 255]);
    assert_eq!(drawn("--samples 8"), [64, 128, 0, 255]);
    assert_eq!(drawn("--shutter 0.5"), [0, 0, 191, 255]);
    folder.run("render edge.glsl --samples 0 -o o.png", 2);
    let size = |quality| {
        folder.run(
            &format!("render edge.glsl --size 64x64 --quality {quality} -o o.jpg"),
            0,
        );
        fs::metadata(folder.path("o.jpg")).unwrap().len()
    };
    assert!(size(5) < size(100));
}

#[test]
fn a_failed_snapshot_shows_all_three_and_prints_json() {
    let tint = "uniform half4 tint; uniform half3 more; half4 main(float2 xy) { return tint + more.rgb0; }";
    let folder = Folder::with(&[("tint.sksl", tint)]);
    folder.run(
        "render tint.sksl -u tint=#ff8800 -u more=#001 --size 2x1 -o g.png",
        0,
    );
    let [json, _] = folder.run("render tint.sksl -u tint=#ff8000 --expect g.png --json", 1);
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(
        (json["different"].as_u64(), json["largest"].as_f64()),
        (Some(2), Some(17.0))
    );
    let panels = [0, 2, 4].map(|x| folder.pixel(json["diff"].as_str().unwrap(), x, 0));
    assert_eq!(
        panels,
        [[255, 136, 17, 255], [255, 128, 0, 255], [255, 255, 0, 255]]
    );
}

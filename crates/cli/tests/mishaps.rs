//! Full disks, closed pipes, signals, caps on resources, and files as people save them.
#![cfg(target_os = "linux")]

mod common;

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use common::Folder;

const COPY: &str = "uniform shader image; half4 main(float2 xy) { return image.eval(xy); }";
const NOISE: &str = "half4 main(float2 xy) { return fract(sin(xy.xyx * xy.y) * 999).xyz1; }";
const FILL: &str = "#version 430
    layout(local_size_x = 1) in; buffer B { int b[]; }; void main() { b[0] = 1; }";

/// A shell that runs `script` in the folder, with the binary as `shadelane`.
fn shell(folder: &Folder, script: &str) -> Command {
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_shadelane"));
    let mut command = Command::new("bash");
    let script = format!("PATH=\"$0:$PATH\"; {script}");
    command.args(["-c", &script]).arg(binary.parent().unwrap());
    command.current_dir(&folder.0);
    command
}

#[track_caller]
fn assert_fails(folder: &Folder, script: &str, cause: &str) {
    let done = shell(folder, script).output().unwrap();
    let messages = String::from_utf8_lossy(&done.stderr);
    assert_eq!(done.status.code(), Some(1), "{script}: {messages}");
    assert!(messages.contains(cause), "{script}: {messages}");
}

fn file_count(folder: &Folder) -> usize {
    fs::read_dir(&folder.0).unwrap().count()
}

#[test]
fn a_write_that_fails_leaves_the_old_file() {
    for (out, words) in [
        ("out.png", "render noise.sksl --size 40x40 -o "),
        ("out.jpg", "render noise.sksl --size 40x40 -o "),
        ("out.exr", "render noise.sksl --size 40x40 -o "),
        ("out.gif", "render noise.sksl --size 40x40 --frames 2 -o "),
        (
            "out.npy",
            "run fill.comp --groups 1 -b 0=zeros:4096 --save 0=",
        ),
        ("out.asm", "compile noise.sksl --target x86-64 -o "),
    ] {
        let folder = Folder::with(&[("noise.sksl", NOISE), ("fill.comp", FILL), (out, "old")]);
        let script = format!("trap '' XFSZ; ulimit -f 1; shadelane {words}{out}");
        assert_fails(&folder, &script, &format!("cannot write {out}"));
        assert_eq!(fs::read(folder.path(out)).unwrap(), b"old");
        assert_eq!(file_count(&folder), 3, "{out}");
    }
}

#[test]
fn a_full_output_is_an_error_and_a_closed_one_is_not() {
    let folder = Folder::with(&[("noise.sksl", NOISE)]);
    for words in [
        "check noise.sksl --json",
        "compile noise.sksl --target ir",
        "completions bash",
    ] {
        assert_fails(
            &folder,
            &format!("shadelane {words} > /dev/full"),
            "No space left",
        );
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = shell(&folder, &format!("shadelane {words}"));
        let done = command.stdout(writer).output().unwrap();
        assert!(done.status.success() && done.stderr.is_empty(), "{done:?}");
    }
}

/// Sends two signals, as `timeout` does, to a command that has written one of its two outputs.
fn interrupt_between_outputs(lets_it_go_on: bool) {
    let folder = Folder::with(&[("fill.comp", FILL), ("out.bin", "old")]);
    // The second output is a pipe with no reader yet, which holds the command at that point.
    let script = "mkfifo pipe
        exec shadelane run fill.comp --groups 1 -b 0=zeros:4 --save 0=out.bin --save 0=pipe";
    let mut command = shell(&folder, script);
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    while file_count(&folder) < 4 {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(2));
    }
    let signal = format!("kill -INT {0}; kill -TERM {0}", child.id());
    assert!(shell(&folder, &signal).status().unwrap().success());
    let open = || {
        fs::File::options()
            .read(true)
            .write(true)
            .open(folder.path("pipe"))
    };
    let _reader = lets_it_go_on.then(open);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(fs::read(folder.path("out.bin")).unwrap(), b"old");
    assert_eq!(file_count(&folder), 3);
}

#[test]
fn an_interrupt_between_two_outputs_leaves_neither() {
    interrupt_between_outputs(true);
}

#[test]
fn an_interrupt_ends_a_command_that_is_stuck() {
    interrupt_between_outputs(false);
}

#[test]
fn what_is_too_large_is_refused_under_caps() {
    let draw = "[vertex shader]\n#version 130\nout vec4 v[400]; void main() { gl_Position = v[0]; }
[fragment shader]\nvoid main() {}\n[test]\ndraw arrays GL_TRIANGLES 0 300000";
    let folder = Folder::with(&[
        ("copy.sksl", COPY),
        ("fill.comp", FILL),
        ("draw", draw),
        (
            "buffers",
            &format!("[compute shader]\n{FILL}\n[test]\nssbo 0 800\nssbo 1 1073741800"),
        ),
    ]);
    let file = fs::File::create(folder.path("vast.png")).unwrap();
    let mut vast = png::Encoder::new(file, 60_000, 60_000)
        .write_header()
        .unwrap();
    vast.write_chunk(png::chunk::IDAT, &[]).unwrap();
    drop(vast);
    for (words, cause) in [
        ("check /dev/zero --lang glsl", "16 MiB"),
        ("test /dev/zero", "16 MiB"),
        ("test draw", "no memory"),
        ("test buffers", "1 GiB"),
        ("disasm /dev/zero --target r700", "MiB"),
        ("render copy.sksl --size 60000x60000 -o out.png", "limit"),
        (
            "render copy.sksl --size 16000x16000 -o out.exr",
            "no memory",
        ),
        ("render copy.sksl -i image=vast.png -o out.png", "limit"),
        ("run fill.comp --groups 4000000000", "limit"),
        ("run fill.comp --groups 1 -b 0=zeros:99000000000", "limit"),
        (
            "run fill.comp --groups 1 -b 0=zeros:8000000000",
            "no memory",
        ),
    ] {
        let script =
            format!("ulimit -v 1000000 -t 10 -s 2048; RAYON_NUM_THREADS=2 shadelane {words}");
        assert_fails(&folder, &script, cause);
    }
}

#[test]
fn no_path_or_link_takes_an_include_outside() {
    let folder = Folder::with(&[("own/ok.glsl", ""), ("own-too/secret.glsl", "confidential")]);
    let secret = folder.path("own-too/secret.glsl");
    std::os::unix::fs::symlink(&secret, folder.path("own/link.glsl")).unwrap();
    std::os::unix::fs::symlink(folder.path("own-too"), folder.path("own/linked")).unwrap();
    for lines in [
        format!("#include \"{}\"", secret.display()),
        format!("#line 1 \"{}\"\n#include \"secret.glsl\"", secret.display()),
        "#include \"../own-too/secret.glsl\"".to_owned(),
        "#include \"link.glsl\"".to_owned(),
        "#include <linked/secret.glsl>".to_owned(),
    ] {
        fs::write(folder.path("own/a.frag"), &lines).unwrap();
        let [_, messages] = folder.run("check own/a.frag --library", 1);
        assert!(
            messages.contains("not in the shader's folder"),
            "{messages}"
        );
        assert!(!messages.contains("confidential"), "{messages}");
    }
}

#[test]
fn a_shader_means_the_same_however_it_is_saved() {
    let main = "#version 300 es\n#include \"l\u{e9} vel.glsl\"\nout highp vec4 c; // NOTE\n\
        #define OPAQUE(r) \\\n vec4(r, 0, 0, 1)\nvoid main() { c = OPAQUE(LEVEL); }";
    let included = "/* NOTE */\n#define LEVEL 0.2 // NOTE";
    let sksl = "// NOTE\nhalf4 main(float2 xy) { /* NOTE */\n return half4(0.2, 0, 0, 1); }\n";
    let savers: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.replace("NOTE", "\u{8272} \u{1f3a8} \u{a9}").into(),
        // A comment in Latin-1.
        |text| {
            text.bytes()
                .map(|b| if b == b'N' { 0xe9 } else { b })
                .collect()
        },
    ];
    for save in savers {
        let folder = Folder::with(&[("my work/empty", "")]);
        for (name, text) in [
            ("a.frag", main),
            ("l\u{e9} vel.glsl", included),
            ("a.sksl", sksl),
        ] {
            fs::write(folder.path("my work").join(name), save(text)).unwrap();
        }
        for name in ["a.frag", "a.sksl"] {
            let script = format!("shadelane render 'my work/{name}' --size 1x1 -o 'my out.png'");
            assert!(shell(&folder, &script).status().unwrap().success());
            assert_eq!(folder.picture("my out.png").as_bytes(), [51, 0, 0, 255]);
        }
    }
}

#[test]
fn an_interlaced_palette_picture_has_its_colours() {
    let folder = Folder::with(&[("copy.sksl", COPY)]);
    let mut info = png::Info::with_size(2, 2);
    (info.color_type, info.bit_depth) = (png::ColorType::Indexed, png::BitDepth::Two);
    info.interlaced = true;
    info.palette = Some(vec![0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255].into());
    info.trns = Some(vec![0].into());
    let file = fs::File::create(folder.path("in.png")).unwrap();
    let mut writer = png::Encoder::with_info(file, info)
        .unwrap()
        .write_header()
        .unwrap();
    // The first, sixth and seventh passes, each a filter byte and a row.
    let passes = miniz_oxide::deflate::compress_to_vec_zlib(
        &[0, 0b0100_0000, 0, 0b1000_0000, 0, 0b1100_0000],
        1,
    );
    writer.write_chunk(png::chunk::IDAT, &passes).unwrap();
    drop(writer);
    folder.run("render copy.sksl -i image=in.png -o out.png", 0);
    let wanted = [[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [0; 4]];
    assert_eq!(folder.picture("out.png").as_bytes(), wanted.concat());
}

#[test]
fn each_command_has_an_example_and_completes() {
    let folder = Folder::with(&[]);
    let script = "source <(shadelane completions bash); COMP_WORDS=(shadelane ''); COMP_CWORD=1
        _shadelane shadelane '' shadelane; echo ${COMPREPLY[@]}";
    let words = String::from_utf8(shell(&folder, script).output().unwrap().stdout).unwrap();
    assert!(words.contains(" render "), "{words}");
    for command in words
        .split_whitespace()
        .filter(|w| !w.starts_with('-') && *w != "help")
    {
        let [help, _] = folder.run(&format!("{command} --help"), 0);
        assert!(help.contains(&format!("\n  shadelane {command}")), "{help}");
    }
}

#[track_caller]
fn assert_succeeds(folder: &Folder, script: &str) {
    let done = shell(folder, &format!("set -e; {script}"))
        .output()
        .unwrap();
    assert!(done.status.success(), "{script}: {done:?}");
}

#[test]
fn no_spelling_lets_an_output_replace_a_golden_picture() {
    let folder = Folder::with(&[("noise.sksl", NOISE)]);
    let setup = "shadelane render noise.sksl --size 4x4 --frames 2 -o gd/
        ln -s gd alias; ln gd/0000.png linked.png";
    assert_succeeds(&folder, setup);
    let golden = fs::read(folder.path("gd/0000.png")).unwrap();
    for words in [
        "--frames 2 --expect gd/%04d.png -o gd/",
        "--frames 2 --expect gd/ -o alias/../gd/####.png",
        "--expect gd/0000.png -o ./alias/0000.png",
        "--expect gd/0000.png -o linked.png",
        "--expect gd/0000.png --diff linked.png",
    ] {
        let [_, said] = folder.run(&format!("render noise.sksl --size 8x8 {words}"), 2);
        assert!(said.contains("golden"), "{words}: {said}");
        assert_eq!(fs::read(folder.path("gd/0000.png")).unwrap(), golden);
    }
}

#[test]
fn an_output_keeps_its_links_and_owner_and_a_read_only_one_is_refused() {
    let files = [
        ("noise.sksl", NOISE),
        ("locked.png", "old"),
        ("one.png", "old"),
        ("owned.png", "old"),
    ];
    let folder = Folder::with(&files);
    let draw = "shadelane render noise.sksl --size 4x4 -o";
    assert_fails(
        &folder,
        &format!("chmod 444 locked.png; {draw} locked.png"),
        "read-only",
    );
    assert_eq!(fs::read(folder.path("locked.png")).unwrap(), b"old");
    for script in [
        format!("ln -s new.png link.png; {draw} link.png; test -L link.png -a -s new.png"),
        format!("ln one.png two.png; {draw} one.png; cmp two.png new.png"),
        format!(
            "chown 12:34 owned.png 2>/dev/null || true; chmod 640 owned.png
            before=$(stat -c %u:%g:%a owned.png); {draw} owned.png
            test $(stat -c %u:%g:%a owned.png) = $before; cmp owned.png new.png"
        ),
    ] {
        assert_succeeds(&folder, &script);
    }
}

#[test]
fn a_hang_up_leaves_no_temporary_file() {
    let folder = Folder::with(&[("noise.sksl", NOISE)]);
    let script = "exec env --default-signal=HUP \
        shadelane render noise.sksl --size 8x8 --frames 100000000 -o out.apng";
    let mut child = shell(&folder, script)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while file_count(&folder) < 2 {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(2));
    }
    assert_succeeds(&folder, &format!("kill -HUP {}", child.id()));
    assert!(!child.wait().unwrap().success());
    assert_eq!(file_count(&folder), 1);
}

#[test]
fn a_files_name_tells_its_stage_or_what_is_lacking() {
    let vertex = "void main() { gl_Position = vec4(1); }";
    for (name, status, words) in [
        ("a.vs", 0, ""),
        ("a.VERT", 0, ""),
        ("a.vert.glsl", 0, ""),
        ("a.fsh", 1, "gl_Position"),
        ("a.frag.glsl", 1, "gl_Position"),
        ("a.geom", 1, "geometry shaders are not supported"),
    ] {
        let [_, said] = Folder::with(&[(name, vertex)]).run(&format!("check {name}"), status);
        assert!(said.contains(words), "{name}: {said}");
    }
}

#[test]
fn utf_16_is_named_and_control_bytes_are_shown() {
    let escape = "half4 main(float2 p) { return half4(1); /* \x1b[2J */ }";
    let folder = Folder::with(&[("escape.sksl", escape)]);
    let wide = "\u{feff}void main() {}"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    fs::write(folder.path("wide.frag"), Vec::from_iter(wide)).unwrap();
    assert!(folder.run("check wide.frag", 1)[1].contains("UTF-16"));
    let [trace, _] = folder.run("trace escape.sksl --pixel 0,0", 0);
    assert!(trace.contains("␛[2J") && !trace.contains('\x1b'), "{trace}");
}

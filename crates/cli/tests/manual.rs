//! Runs the commands that the manual shows, at small sizes.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Runs each `sh` block of a page, and each `text` block that starts with a prompt. The lines after
/// a prompt must be how the output starts.
fn run_page(page: &str) {
    let folder = TempDir::new().unwrap();
    for name in ["docs", "examples"] {
        symlink(Path::new(ROOT).join(name), folder.path().join(name)).unwrap();
    }
    let text = fs::read_to_string(Path::new(ROOT).join("docs").join(page)).unwrap();
    let mut count = 0;
    for block in text.split("```").skip(1).step_by(2) {
        let (script, shown) = match (block.strip_prefix("sh\n"), block.strip_prefix("text\n$ ")) {
            (Some(script), _) => (script, ""),
            (_, Some(session)) => session.split_once('\n').unwrap(),
            _ => continue,
        };
        let output = run(&shrunk(script), folder.path());
        assert!(
            output.starts_with(shown.trim_end_matches("...\n")),
            "{output}"
        );
        count += 1;
    }
    assert!(count > 0, "{page} shows no command");
}

fn run(script: &str, folder: &Path) -> String {
    let mut command = Command::new("bash");
    let script = format!("shadelane() {{ \"$0\" \"$@\"; }}\n{script}");
    command.args(["-ec", &script, env!("CARGO_BIN_EXE_shadelane")]);
    let done = command.current_dir(folder).output().unwrap();
    let messages = String::from_utf8_lossy(&done.stderr);
    assert!(done.status.success(), "{script}{messages}");
    String::from_utf8(done.stdout).unwrap()
}

/// The script with two frames for each animation, and no large size. With no ffmpeg, a video is a GIF.
fn shrunk(script: &str) -> String {
    let mut words: Vec<_> = script.split(' ').collect();
    for index in 1..words.len() {
        match words[index - 1] {
            "--frames" => words[index] = "0..2",
            "--size" if words[index] != "64x64" => words[index] = "32x18",
            _ => {}
        }
    }
    match Command::new("ffmpeg").arg("-version").output() {
        Ok(_) => words.join(" "),
        Err(_) => words
            .join(" ")
            .replace(".mp4 -", ".gif --frames 2 -")
            .replace(".mp4", ".gif"),
    }
}

#[test]
fn animation() {
    run_page("animation.md");
}

#[test]
fn command_line() {
    run_page("command-line.md");
}

#[test]
fn debugging() {
    run_page("debugging.md");
}

#[test]
fn multipass() {
    run_page("multipass.md");
}

#[test]
fn snapshot_tests() {
    run_page("snapshot-tests.md");
}

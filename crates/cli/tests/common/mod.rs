//! A folder of files to run the binary in.

use std::fs;
use std::io::{Seek, Write};
use std::process::Command;

use image::DynamicImage;
use tempfile::TempDir;

pub struct Folder(pub TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, text) in files {
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            fs::write(folder.path(name), text).unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    /// Runs a command that must end with `status`, and gives its output and its messages.
    #[track_caller]
    pub fn run(&self, words: &str, status: i32) -> [String; 2] {
        self.run_on("", words, status)
    }

    /// The same, with a text on standard input.
    #[track_caller]
    pub fn run_on(&self, input: &str, words: &str, status: i32) -> [String; 2] {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes())
            .and_then(|()| file.rewind())
            .unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_shadelane"));
        let done = command
            .args(words.split(' '))
            .current_dir(&self.0)
            .stdin(file)
            .output();
        let done = done.unwrap();
        let texts = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(done.status.code(), Some(status), "{words}: {texts:?}");
        texts
    }

    /// The colour of a pixel of a picture file.
    #[allow(dead_code, reason = "not every test reads one")]
    pub fn pixel(&self, name: &str, x: u32, y: u32) -> [u8; 4] {
        self.picture(name).to_rgba8().get_pixel(x, y).0
    }

    pub fn picture(&self, name: &str) -> DynamicImage {
        image::open(self.path(name)).unwrap()
    }
}

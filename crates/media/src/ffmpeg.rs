//! The user's ffmpeg, as a child process.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::thread::{self, JoinHandle};

use crate::error::bail;
use crate::{Error, Result};

/// How many lines of its messages are kept.
const MOST_LINES: usize = 2_000;

/// A command line in the making.
pub struct Arguments(Command);

/// A running ffmpeg. Dropping it stops it.
pub struct Ffmpeg {
    child: Child,
    messages: Option<JoinHandle<Vec<String>>>,
}

impl Arguments {
    pub fn new(log_level: &str) -> Self {
        Self(Command::new("ffmpeg")).words(&format!(
            "-nostdin -hide_banner -nostats -y -loglevel level+{log_level}"
        ))
    }

    pub fn words(mut self, words: &str) -> Self {
        self.0.args(words.split_whitespace());
        self
    }

    /// Without the prefix, ffmpeg could take a name for an option or an address.
    pub fn file(mut self, path: &Path) -> Self {
        let mut name = OsString::from("file:");
        name.push(path);
        self.0.arg(name);
        self
    }

    /// A playlist that poses as a video cannot reach the network.
    pub fn input(self, path: &Path) -> Self {
        self.words("-protocol_whitelist file -i").file(path)
    }

    /// Starts it with all three streams piped.
    pub fn start(mut self) -> Result<(Ffmpeg, ChildStdin, ChildStdout)> {
        let command = self
            .0
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = match command.spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                bail!("a video needs ffmpeg, which is not on the PATH; .gif and .apng do not")
            }
            started => {
                started.map_err(|error| Error::from(error).at("start", "ffmpeg".as_ref()))?
            }
        };
        let pipes = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .zip(child.stderr.take());
        let ((input, output), errors) = pipes.expect("they are piped");
        #[cfg(target_os = "linux")]
        {
            // A frame then takes a few turns between the processes, and not fifty. It is only a hint.
            _ = rustix::pipe::fcntl_setpipe_size(&input, 1 << 20);
            _ = rustix::pipe::fcntl_setpipe_size(&output, 1 << 20);
        }
        let messages = thread::spawn(move || {
            let mut lines = BufReader::new(errors)
                .split(b'\n')
                .map_while(io::Result::ok);
            let kept = lines.by_ref().take(MOST_LINES);
            let kept = kept
                .map(|line| String::from_utf8_lossy(&line).trim_end().to_owned())
                .collect();
            lines.for_each(drop);
            kept
        });
        Ok((
            Ffmpeg {
                child,
                messages: Some(messages),
            },
            input,
            output,
        ))
    }
}

impl Ffmpeg {
    /// Waits for its end, and gives its messages. If it failed, the error has its first complaint.
    pub fn finish(&mut self) -> Result<Vec<String>> {
        let status = self.child.wait()?;
        let messages = self
            .messages
            .take()
            .and_then(|own| own.join().ok())
            .unwrap_or_default();
        if !status.success() {
            let mut complaints = messages
                .iter()
                .filter_map(|line| line.split_once("[error] ").or(line.split_once("[fatal] ")));
            bail!(
                "ffmpeg failed ({status}): {}",
                complaints.next().map_or("it gave no cause", |own| own.1)
            );
        }
        Ok(messages)
    }
}

impl Drop for Ffmpeg {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

//! Tells ffmpeg what sound goes with a video.

use std::io::BufWriter;
use std::path::PathBuf;

use tempfile::NamedTempFile;

use super::Scene;
use super::schedule::OPEN_END;
use crate::ffmpeg::Arguments;
use crate::{Footage, Result};

/// The subject's own sound, or else that of its footage.
pub struct Soundtrack {
    tracks: Vec<Track>,
    /// The part of them that is heard.
    seconds: [f64; 2],
    _own: Option<NamedTempFile>,
}

#[derive(Default)]
struct Track {
    path: PathBuf,
    codecs: Vec<String>,
    start: f64,
    length: f64,
    loops: bool,
}

impl Track {
    fn of(footage: &Footage) -> Option<Self> {
        let (codecs, path) = (
            footage.facts.sound_codecs.clone(),
            footage.path().to_owned(),
        );
        let length = footage.facts.seconds.filter(|_| !codecs.is_empty())?;
        Some(Self {
            path,
            codecs,
            start: footage.start,
            length,
            loops: footage.loops,
        })
    }
}

impl Soundtrack {
    pub fn of(scene: &mut Scene) -> Result<Self> {
        let ([start, end], is_open) = (scene.seconds(), scene.frames.end == OPEN_END);
        if !is_open && scene.has_own_sound()? {
            let file = tempfile::Builder::new().suffix(".wav").tempfile()?;
            scene.write_sound(BufWriter::new(file.as_file()))?;
            let track = Track {
                path: file.path().to_owned(),
                codecs: vec!["pcm".to_owned()],
                ..Track::default()
            };
            return Ok(Self {
                tracks: vec![track],
                seconds: [0.0, end - start],
                _own: Some(file),
            });
        }
        let mut footage = scene.subject.footage();
        footage.sort_by_key(|own| !own.is_sound());
        let mut tracks = Vec::from_iter(footage.iter().filter_map(|own| Track::of(own)));
        let follow_on =
            !footage.iter().any(|own| own.is_sound()) && footage.iter().any(|own| own.start > 0.0);
        tracks.truncate(if follow_on { 2 } else { 1 });
        Ok(Self {
            tracks,
            seconds: [start.max(0.0), end],
            _own: None,
        })
    }

    /// Adds the inputs and the options, after the video's input. Sound is copied if it can be.
    pub fn add_to(&self, mut arguments: Arguments, encoder: &str, copies: &[&str]) -> Arguments {
        let [start, end] = self.seconds;
        if let [only @ Track { start: 0.0, .. }] = &self.tracks[..] {
            if only.loops {
                arguments = arguments.words("-stream_loop -1");
            }
            if start > 0.0 {
                arguments = arguments.words(&format!("-ss {start:.6}"));
            }
            // Sound may outlast its video by a little, and is then kept whole.
            if only.loops || end < only.length - 1e-3 {
                arguments = arguments.words(&format!("-t {:.6}", end - start));
            }
            let is_copied = start == 0.0 && only.codecs.iter().all(|own| copies.contains(&&**own));
            let codec = if is_copied { "-c:a copy" } else { encoder };
            return arguments
                .input(&only.path)
                .words("-map 0:v -map 1:a")
                .words(codec);
        }
        let Some(last) = self.tracks.last() else {
            return arguments;
        };
        let fade = (self.tracks[0].length - last.start).max(1e-3);
        let (mut graph, mut labels) = (String::new(), String::new());
        for (input, track) in (1..).zip(&self.tracks) {
            arguments = arguments.input(&track.path);
            let shape = match (track.start > 0.0, self.tracks.len()) {
                (true, 1) => format!("adelay={:.0}:all=1", track.start * 1e3),
                (true, _) => format!("afade=in:d={fade:.6},adelay={:.0}:all=1", track.start * 1e3),
                (false, _) => format!("afade=out:st={:.6}:d={fade:.6}", last.start),
            };
            graph += &format!("[{input}:a:0]{shape}[{input}s];");
            labels += &format!("[{input}s]");
        }
        let count = self.tracks.len();
        graph += &format!(
            "{labels}amix={count}:normalize=0,atrim={start:.6}:{end:.6},asetpts=PTS-STARTPTS[sound]"
        );
        arguments.words(&format!(
            "-filter_complex {graph} -map 0:v -map [sound] {encoder}"
        ))
    }
}

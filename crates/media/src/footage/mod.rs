//! Inputs that change from frame to frame: videos, sounds, and runs of picture files.

mod feed;
mod probe;
mod reader;
mod spectrum;

use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fmt, fs};

use crate::error::{bail, ensure};
use crate::numbering::Pattern;
use crate::{Error, Picture, Result, extension, is_standard_stream};
pub use feed::Feed;
pub(crate) use probe::Facts;
use reader::Reader;
use spectrum::Analyser;

const VIDEOS: &str = "mp4 m4v mov mkv webm avi ogv mpg mpeg ts mts m2ts wmv flv 3gp mxf nut y4m";
const SOUNDS: &str = "wav mp3 ogg oga opus flac m4a aac aif aiff wma";
const PICTURES: &str = "png jpg jpeg exr webp tif tiff gif bmp tga pnm ppm pgm pbm pam npy";

/// A frame that is further ahead is found by seeking.
const SEEK_FRAMES: u32 = 120;

/// A video, a sound, numbered pictures, a folder of pictures, or Y4M on standard input.
///
/// It is read as it is needed, in constant memory. A video or a sound needs ffmpeg.
pub struct Footage {
    path: PathBuf,
    kind: Kind,
    pub(crate) facts: Facts,
    /// The time at which it begins. Until then it shows its first frame.
    pub start: f64,
    /// Whether it begins again at its end. Otherwise it holds its last frame, or falls silent.
    pub loops: bool,
    /// Only ever reached by `get_mut`: the lock makes it `Sync`.
    decoder: Mutex<Option<Decoder>>,
    /// The number of the frame that the decoder gives next.
    next: u32,
    current: Option<Picture>,
}

#[derive(Clone)]
enum Kind {
    Video,
    Sound,
    Pictures(Arc<[PathBuf]>),
    /// The first of its clones to be read takes the stream.
    Stream(Arc<Mutex<Option<Reader>>>),
}

enum Decoder {
    Frames(Reader),
    Sound(Analyser),
}

fn has_extension_in(list: &str, path: &Path) -> bool {
    list.split(' ').any(|own| own == extension(path))
}

impl Footage {
    /// Whether a path names footage, and not one picture. For `-`, it waits for the first bytes.
    pub fn is_at(path: &Path) -> bool {
        if is_standard_stream(path) {
            return io::stdin()
                .lock()
                .fill_buf()
                .is_ok_and(|start| start.starts_with(b"YUV4"));
        }
        has_extension_in(VIDEOS, path) || has_extension_in(SOUNDS, path) || Self::is_numbered(path)
    }

    /// Whether a path is a folder, or a picture's name with a place for a number.
    pub fn is_numbered(path: &Path) -> bool {
        !path.is_file() && Pattern::parse(path).is_some()
    }

    /// Finds its size, rate and length. Numbered pictures are named as in `in-%04d.png`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (kind, facts) = Self::probe(path).map_err(|error| error.at("read", path))?;
        Ok(Self::unread(path.to_owned(), kind, facts))
    }

    fn unread(path: PathBuf, kind: Kind, facts: Facts) -> Self {
        Self {
            path,
            kind,
            facts,
            start: 0.0,
            loops: false,
            decoder: Mutex::new(None),
            next: 0,
            current: None,
        }
    }

    fn probe(path: &Path) -> Result<(Kind, Facts)> {
        if is_standard_stream(path) {
            let (reader, facts) = Reader::of_standard_input()?;
            return Ok((Kind::Stream(Arc::new(Mutex::new(Some(reader)))), facts));
        }
        if let Some(pattern) = Pattern::parse(path).filter(|_| !path.is_file()) {
            return Ok((
                Kind::Pictures(list(path, &pattern)?.into()),
                Facts::default(),
            ));
        }
        // Our own message for a missing file is clearer than ffmpeg's.
        fs::metadata(path)?;
        Ok(match has_extension_in(SOUNDS, path) {
            true => (Kind::Sound, probe::sound(path)?),
            false => (Kind::Video, probe::video(path)?),
        })
    }

    /// What it was opened from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is a sound, whose picture is 512x2: a row of its spectrum and a row of its wave.
    pub fn is_sound(&self) -> bool {
        matches!(self.kind, Kind::Sound)
    }

    /// Its files, if it is pictures. They have no rate: each is shown for one frame.
    pub fn files(&self) -> Option<&Arc<[PathBuf]>> {
        match &self.kind {
            Kind::Pictures(paths) => Some(paths),
            _ => None,
        }
    }

    /// A video's rate.
    pub fn frames_per_second(&self) -> Option<f64> {
        matches!(self.kind, Kind::Video | Kind::Stream(_)).then(|| self.facts.frames_per_second())
    }

    /// Its length in an animation of this rate. That of standard input is not known.
    pub fn seconds(&self, frames_per_second: f64) -> Option<f64> {
        self.files()
            .map(|paths| paths.len() as f64 / frames_per_second)
            .or(self.facts.seconds)
    }

    /// The size of its first frame, unless it is a sound.
    pub fn size(&mut self) -> Result<Option<[u32; 2]>> {
        Ok(match self.kind {
            Kind::Sound => None,
            Kind::Pictures(_) => Some(self.picture_at(0.0, 1.0)?.size()),
            Kind::Video | Kind::Stream(_) => Some(self.facts.size),
        })
    }

    /// What it shows at a time, in an animation of this rate.
    pub fn picture_at(&mut self, seconds: f64, frames_per_second: f64) -> Result<&Picture> {
        self.go_to(seconds, frames_per_second)?;
        self.current
            .as_ref()
            .ok_or_else(|| Error::invalid("it has no frames").at("read", &self.path))
    }

    /// The picture that was last asked for.
    pub fn picture(&self) -> Option<&Picture> {
        self.current.as_ref()
    }

    /// Reads up to a time, and says whether it lasts so long.
    pub(crate) fn go_to(&mut self, seconds: f64, frames_per_second: f64) -> Result<bool> {
        let mut seconds = (seconds - self.start).max(0.0);
        let length = self.seconds(frames_per_second);
        let rate = self.frames_per_second().unwrap_or(frames_per_second);
        let count = length.map_or(u32::MAX, |length| ((length * rate).round() as u32).max(1));
        // A frame's own time must not round down into the frame before.
        let frame = (seconds * rate + 1e-3) as u32;
        let frame = if self.loops {
            frame % count
        } else {
            frame.min(count - 1)
        };
        let done = match self.kind {
            Kind::Sound => {
                let length = length.unwrap_or_default();
                seconds = if self.loops {
                    seconds % length
                } else {
                    seconds.min(length + 1.0)
                };
                self.listen(seconds).map(|()| true)
            }
            Kind::Pictures(_) => return self.wind(frame),
            _ => self.wind(frame),
        };
        done.map_err(|error| error.at("read", &self.path))
    }

    fn listen(&mut self, seconds: f64) -> Result<()> {
        let decoder = self.decoder.get_mut().expect("it is never locked");
        let mut analyser = match decoder.take() {
            Some(Decoder::Sound(analyser)) if !analyser.has_passed(seconds) => analyser,
            _ => Analyser::new(&self.path)?,
        };
        self.current = Some(analyser.picture_at(seconds)?);
        *decoder = Some(Decoder::Sound(analyser));
        Ok(())
    }

    fn wind(&mut self, frame: u32) -> Result<bool> {
        let reach = match self.kind {
            Kind::Pictures(_) => 0,
            Kind::Video => SEEK_FRAMES,
            _ => u32::MAX,
        };
        let near = self.next.saturating_sub(1)..=self.next.saturating_add(reach);
        let decoder = self.decoder.get_mut().expect("it is never locked");
        let reader = match decoder.take() {
            Some(Decoder::Frames(reader)) if near.contains(&frame) => reader,
            _ => {
                self.next = if frame <= reach { 0 } else { frame };
                match &self.kind {
                    Kind::Pictures(paths) => Reader::of_files(paths.clone(), self.next),
                    Kind::Stream(stream) => match stream.lock().ok().and_then(|mut own| own.take())
                    {
                        Some(reader) => reader,
                        None => bail!("standard input can be played only once, from its start"),
                    },
                    _ => Reader::of_video(&self.path, &self.facts, self.next)?,
                }
            }
        };
        while self.next <= frame && reader.advance(&mut self.current)? {
            self.next += 1;
        }
        *decoder = Some(Decoder::Frames(reader));
        Ok(self.next > frame)
    }
}

/// The pictures of a folder or of a pattern, in the order of their names and numbers.
fn list(path: &Path, pattern: &Pattern) -> Result<Vec<PathBuf>> {
    let (is_folder, mut paths) = (path.is_dir(), Vec::new());
    for entry in fs::read_dir(pattern.folder())? {
        let own = entry?.path();
        let is_hidden = own
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let belongs = match is_folder {
            true => has_extension_in(PICTURES, &own) && !is_hidden,
            false => pattern.frame_of(&own).is_some(),
        };
        paths.extend((belongs && own.is_file()).then_some(own));
    }
    ensure!(!paths.is_empty(), "there are no such pictures");
    alphanumeric_sort::sort_path_slice(&mut paths);
    Ok(paths)
}

/// A clone reads for itself.
impl Clone for Footage {
    fn clone(&self) -> Self {
        let unread = Self::unread(self.path.clone(), self.kind.clone(), self.facts.clone());
        Self {
            start: self.start,
            loops: self.loops,
            ..unread
        }
    }
}

impl fmt::Debug for Footage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Footage").field(&self.path).finish()
    }
}

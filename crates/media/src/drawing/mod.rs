//! Draws a scene to a file: a picture, a poster or an animation.

mod exposure;
mod gif;
mod numbered;
mod overlap;
mod palette;
mod png;
mod scene;
mod schedule;
mod sound;
mod soundtrack;
mod subject;
mod video;

use std::path::{Path, PathBuf};

use crate::error::refuse;
use crate::extension;
use crate::numbering::{Pattern, is_folder};
use crate::{FileType, Result, output};
pub use exposure::Exposure;
pub use scene::{Event, Pixels, Scene};
pub use schedule::Schedule;
pub use subject::{Playback, Sample, Subject};

/// A file to draw to, or a name for each frame's.
pub struct Destination(PathBuf, Kind);

enum Kind {
    Picture(FileType),
    Numbered(Pattern, FileType),
    AnimatedPng,
    Gif,
    Y4m,
    Wav,
    Video(&'static video::Container),
}

impl Destination {
    /// An animation is a `.gif`, `.apng`, `.png`, `.mp4`, `.mov`, `.mkv`, `.webm` or `.y4m`, a folder,
    /// or a picture's name with `%04d` or `####` in it. A `.wav` holds its sound alone. `-` is standard
    /// output, as PNG or Y4M.
    pub fn new(path: &Path, is_animated: bool) -> Result<Self> {
        let (name, extension) = (path.display(), extension(path));
        let animation = match (extension.as_str(), video::Container::of(&extension)) {
            (_, Some(container)) => Some(Kind::Video(container)),
            ("y4m", _) => Some(Kind::Y4m),
            ("wav", _) => Some(Kind::Wav),
            _ if is_animated && crate::is_standard_stream(path) => Some(Kind::Y4m),
            ("gif", _) => Some(Kind::Gif),
            ("apng", _) => Some(Kind::AnimatedPng),
            ("png", _) if is_animated => Some(Kind::AnimatedPng),
            _ => None,
        };
        let kind = match (Pattern::parse(path), animation, is_animated) {
            (Some(pattern), _, true) => {
                let file_type = FileType::of(&pattern.path(0))?;
                Kind::Numbered(pattern, file_type)
            }
            (_, Some(animation), true) => animation,
            (_, None, false) => Kind::Picture(FileType::of(path)?),
            (_, Some(_), false) => {
                refuse!(
                    "{name} is an animation, so it needs frames or a duration; a picture is .png, .jpg or .exr"
                )
            }
            (_, None, true) => refuse!(
                "{name} cannot hold frames: use .gif, .apng, .mp4, .mov, .mkv or .webm, or number \
                 the files, as in frame-%04d.png"
            ),
        };
        Ok(Self(path.to_owned(), kind))
    }

    /// Whether a path is for several frames, or may be. A `.png` is more likely one picture.
    pub fn suggests_frames(path: &Path) -> bool {
        crate::is_standard_stream(path)
            || Pattern::parse(path).is_some()
            || extension(path) == "gif"
            || FileType::of(path).is_err()
    }

    /// Whether it holds sound alone.
    pub fn is_sound(&self) -> bool {
        matches!(self.1, Kind::Wav)
    }

    /// The file that a frame goes to.
    pub fn path(&self, frame: u32) -> PathBuf {
        match &self.1 {
            Kind::Numbered(pattern, _) => pattern.path(frame),
            _ => self.0.clone(),
        }
    }

    /// The highest rate that it plays at.
    pub fn most_frames_per_second(&self) -> f64 {
        match self.1 {
            Kind::Gif => gif::MOST_FRAMES_PER_SECOND,
            _ => f64::INFINITY,
        }
    }

    /// Draws and writes. After an error, an older file of the same name is as it was.
    pub fn write(&self, scene: &mut Scene) -> Result<()> {
        let (path, rate) = (&self.0, scene.frames_per_second.unwrap_or(1.0));
        if scene.frames.is_empty() || rate.is_nan() || rate <= 0.0 {
            refuse!("an animation needs a frame, and a rate above 0");
        }
        scene.follows_sizes &= matches!(self.1, Kind::Numbered(..));
        match &self.1 {
            Kind::Numbered(pattern, file_type) => {
                let is_whole = scene.subject.moment(0).seconds == 0.0;
                match scene.lead().and_then(|lead| lead.files().cloned()) {
                    Some(originals)
                        if is_folder(path)
                            && is_whole
                            && scene.frames.end as usize <= originals.len() =>
                    {
                        numbered::write_namesakes(scene, path, &originals)
                    }
                    _ => numbered::write(scene, pattern, *file_type),
                }
            }
            Kind::Wav if !scene.has_own_sound()? => {
                refuse!("a .wav takes a Shadertoy's `mainSound`, and there is none")
            }
            Kind::Video(container) => container.write(scene, rate, path),
            kind => output::write(path, |out| {
                match *kind {
                    Kind::Picture(FileType::Png) => png::write_in_strips(scene, out)?,
                    Kind::Picture(file_type) => {
                        scene
                            .picture(scene.frames.start, file_type)?
                            .write_at_quality(file_type, scene.pixels.quality, out)?;
                    }
                    Kind::Gif => gif::write(scene, rate, out)?,
                    Kind::Y4m => video::write_y4m(scene, rate, out)?,
                    Kind::Wav => scene.write_sound(out)?,
                    _ => png::write_animation(scene, rate, out)?,
                }
                scene.check()
            }),
        }
    }
}

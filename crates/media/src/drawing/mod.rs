//! Draws a scene to a file: a picture, a poster or an animation.

mod gif;
mod numbered;
mod overlap;
mod palette;
mod png;
mod scene;
mod video;

use std::path::{Path, PathBuf};

use crate::error::refuse;
use crate::extension;
use crate::{FileType, Result, output};
pub(crate) use numbered::Pattern;
pub use scene::{Event, Pixels, Scene, Subject};

/// A file to draw to, or a name for each frame's.
pub struct Destination(PathBuf, Kind);

enum Kind {
    Picture(FileType),
    Numbered(Pattern, FileType),
    AnimatedPng,
    Gif,
    Video(&'static video::Container),
}

impl Destination {
    /// An animation is a `.gif`, `.apng`, `.png`, `.mp4`, `.mov`, `.mkv` or `.webm`, a folder, or a
    /// picture's name with `%04d` or `####` in it.
    pub fn new(path: &Path, is_animated: bool) -> Result<Self> {
        let (name, extension) = (path.display(), extension(path));
        let animation = match (extension.as_str(), video::Container::of(&extension)) {
            (_, Some(container)) => Some(Kind::Video(container)),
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
                    "{name} is an animation, so it needs frames; a picture is .png, .jpg or .exr"
                )
            }
            (_, None, true) => refuse!(
                "{name} cannot hold frames: use .gif, .apng, .mp4, .mov, .mkv or .webm, or number \
                 the files, as in frame-%04d.png"
            ),
        };
        Ok(Self(path.to_owned(), kind))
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
        match &self.1 {
            Kind::Numbered(pattern, file_type) => pattern.write(scene, *file_type),
            Kind::Video(container) => container.write(scene, rate, path),
            kind => output::write(path, |out| {
                match *kind {
                    Kind::Picture(FileType::Png) => png::write_in_strips(scene, out)?,
                    Kind::Picture(file_type) => {
                        scene
                            .picture(scene.frames.start, file_type)?
                            .write(file_type, out)?;
                    }
                    Kind::Gif => gif::write(scene, rate, out)?,
                    _ => png::write_animation(scene, rate, out)?,
                }
                scene.check()
            }),
        }
    }
}

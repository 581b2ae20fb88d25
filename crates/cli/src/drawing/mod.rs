//! What `render` can make: a picture, a poster, an animation, or a verdict on a snapshot.

mod background;
mod gif;
mod numbered;
mod overlap;
mod palette;
mod png;
mod scene;
mod snapshot;
mod timing;
mod video;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use shadelane::{Alpha, Format, Layout};

use crate::console::Usage;
use crate::files::picture::FileType;
use crate::files::{extension, output};
pub use background::Background;
use numbered::Pattern;
pub use scene::Scene;
pub use snapshot::SnapshotArguments;
pub use timing::TimingArguments;

/// How the pixels of a picture file are stored.
#[derive(clap::Args, Clone, Copy)]
pub struct PixelArguments {
    /// Bits a channel in a PNG: 8 or 16
    #[arg(long, value_name = "BITS", value_parser = depth)]
    depth: Option<Format>,

    /// Write an SkSL surface's premultiplied colours to a PNG as they are
    #[arg(long)]
    premultiplied: bool,

    /// Show the picture over black, white, #RRGGBB or R,G,B [default: black in a JPEG or a video]
    #[arg(long, value_name = "COLOR")]
    background: Option<Background>,
}

fn depth(text: &str) -> Result<Format, &'static str> {
    match text {
        "8" => Ok(Format::Rgba8),
        "16" => Ok(Format::Rgba16),
        _ => Err("expected 8 or 16"),
    }
}

impl PixelArguments {
    pub fn layout(self, file_type: FileType, [width, height]: [u32; 2]) -> Result<Layout> {
        let format = match (file_type, self.depth) {
            (FileType::Png, Some(format)) => format,
            (FileType::Png | FileType::Jpeg, None | Some(Format::Rgba8)) => Format::Rgba8,
            (FileType::Exr, None) => Format::Rgba32,
            _ => bail!(Usage("--depth is for PNG files".to_owned())),
        };
        // EXR's colours are premultiplied, and so are those that go over a background.
        let is_straight = file_type == FileType::Png && self.background.is_none();
        let alpha = match is_straight && !self.premultiplied {
            true => Alpha::Straight,
            false => Alpha::Premultiplied,
        };
        Ok(Layout::new(format, width, height).with_alpha(alpha))
    }

    /// What goes under the picture. A file with no alpha always has something.
    pub fn background(self, file_type: FileType) -> Option<Background> {
        let usual = (file_type == FileType::Jpeg).then_some(Background::BLACK);
        self.background.or(usual)
    }
}

/// The value of `-o`.
pub enum Destination {
    Picture(PathBuf, FileType),
    Numbered(Pattern, FileType),
    AnimatedPng(PathBuf),
    Gif(PathBuf),
    Video(PathBuf, &'static video::Container),
}

impl Destination {
    pub fn new(path: &Path, is_animated: bool) -> Result<Self> {
        if let Some(pattern) = Pattern::parse(path).filter(|_| is_animated) {
            let file_type = FileType::of(&pattern.path(0))?;
            return Ok(Self::Numbered(pattern, file_type));
        }
        let (name, extension, owned) = (path.display(), extension(path), path.to_owned());
        let animation = match (extension.as_str(), video::Container::of(&extension)) {
            (_, Some(container)) => Some(Self::Video(owned, container)),
            ("gif", _) => Some(Self::Gif(owned)),
            ("apng", _) => Some(Self::AnimatedPng(owned)),
            ("png", _) if is_animated => Some(Self::AnimatedPng(owned)),
            _ => None,
        };
        match (animation, is_animated) {
            (Some(animation), true) => Ok(animation),
            (None, false) => Ok(Self::Picture(path.to_owned(), FileType::of(path)?)),
            (Some(_), false) => bail!(Usage(format!(
                "{name} is an animation, so it needs --frames; a picture is .png, .jpg or .exr"
            ))),
            (None, true) => bail!(Usage(format!(
                "{name} cannot hold frames: use .gif, .apng, .mp4, .mov, .mkv or .webm, or \
                 number the files, as in frame-%04d.png"
            ))),
        }
    }

    /// The file that a frame goes to.
    pub fn path(&self, frame: u32) -> PathBuf {
        match self {
            Self::Numbered(pattern, _) => pattern.path(frame),
            Self::Picture(path, _)
            | Self::AnimatedPng(path)
            | Self::Gif(path)
            | Self::Video(path, _) => path.clone(),
        }
    }

    pub fn write(&self, scene: &mut Scene, pixels: PixelArguments) -> Result<()> {
        scene.background = pixels.background(self.stores_pixels_as());
        let layout = pixels.layout(self.stores_pixels_as(), scene.size)?;
        match self {
            Self::Picture(path, FileType::Png) if png::is_poster(scene.size) => {
                png::write_poster(scene, layout, path)
            }
            Self::Picture(path, file_type) => {
                let picture = scene.picture(scene.frames.start, layout)?;
                output::write(path, |out| picture.write(*file_type, out))
            }
            Self::Numbered(pattern, file_type) => pattern.write(scene, layout, *file_type),
            Self::AnimatedPng(path) => png::write_animation(scene, layout, path),
            Self::Gif(_) if layout.format != Format::Rgba8 => {
                bail!(Usage("--depth is for PNG files".to_owned()))
            }
            Self::Gif(path) => gif::write(scene, layout, path),
            Self::Video(path, container) => container.write(scene, layout, path),
        }
    }

    /// The kind of picture file whose channels and alpha it shares.
    pub fn stores_pixels_as(&self) -> FileType {
        match self {
            Self::Picture(_, file_type) | Self::Numbered(_, file_type) => *file_type,
            Self::AnimatedPng(_) | Self::Gif(_) => FileType::Png,
            Self::Video(..) => FileType::Jpeg,
        }
    }
}

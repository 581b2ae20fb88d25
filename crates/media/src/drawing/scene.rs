//! What is drawn, at any frame.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::Ordering;

use shadelane_runtime::{
    Alpha, Error as RunError, Format, Instance, Layout, RunOptions, Target, Timeline,
};

use super::{Destination, Exposure, Playback, Subject};
use crate::error::refuse;
use crate::{Background, FileType, Footage, Picture, Result};

/// What a long job has to say as it goes.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// The file is not quite what was asked for.
    Warning(&'a str),
    /// So many frames or strips are done, of so many if that is known.
    Progress(u64, Option<u64>),
}

/// How a render's pixels are stored in a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pixels {
    /// By default 8 bits a channel, and floats in an EXR or `.npy` file.
    pub format: Option<Format>,
    /// Whether an SkSL surface's premultiplied colours are written as they are.
    pub premultiplied: bool,
    /// What the picture is shown over. A JPEG or a video is otherwise over black.
    pub background: Option<Background>,
    /// That of a JPEG or a video, from 1 to 100.
    pub quality: Option<u8>,
}

impl Pixels {
    /// The layout to draw in, for a file of this type.
    pub fn layout(self, file_type: FileType, [width, height]: [u32; 2]) -> Result<Layout> {
        let format = self.format.unwrap_or(file_type.holds(Format::Rgba32));
        if file_type.holds(format) != format {
            refuse!("that depth is for PNG, TIFF and .npy files");
        }
        // EXR's colours are premultiplied, and so are those that go over a background.
        let is_straight = file_type != FileType::Exr && self.background(file_type).is_none();
        Ok(Layout::new(format, width, height).with_alpha(
            match is_straight && !self.premultiplied {
                true => Alpha::Straight,
                false => Alpha::Premultiplied,
            },
        ))
    }

    /// What goes under the picture. A file with no alpha always has something.
    pub fn background(self, file_type: FileType) -> Option<Background> {
        let usual = (file_type == FileType::Jpeg).then_some(Background::BLACK);
        self.background.or(usual)
    }
}

/// A picture or an animation that is ready to draw.
pub struct Scene<'a> {
    /// The width and the height.
    pub size: [u32; 2],
    /// The frames to draw. A lone picture is the first.
    pub frames: Range<u32>,
    /// The rate of an animation; `None` for a lone picture.
    pub frames_per_second: Option<f64>,
    /// How it is stored.
    pub pixels: Pixels,
    /// Its antialiasing and motion blur.
    pub exposure: Exposure,
    /// Whether a file that is drawn from one of a run of pictures takes that one's size.
    pub follows_sizes: bool,
    /// The ICC profile to write with it, such as that of the photograph which it filters.
    pub profile: Option<Vec<u8>>,
    /// The time limit is for each frame, or each strip of a poster.
    pub options: RunOptions<'a>,
    /// Is told of warnings and progress.
    pub listener: &'a dyn Fn(Event),
    pub(super) subject: Box<dyn Subject + 'a>,
}

impl<'a> Scene<'a> {
    /// A lone picture: frame 0 of any subject.
    pub fn new(subject: impl Subject + 'a, size: [u32; 2]) -> Self {
        Self {
            size,
            frames: 0..1,
            frames_per_second: None,
            pixels: Pixels::default(),
            exposure: Exposure::default(),
            follows_sizes: false,
            profile: None,
            options: RunOptions::default(),
            listener: &|_| {},
            subject: Box::new(subject),
        }
    }

    /// A lone picture of an instance as it is.
    pub fn still(instance: Instance<'a>, size: [u32; 2]) -> Self {
        Self::new(Playback::still(instance), size)
    }

    /// An instance at each of some frames.
    pub fn animation(
        instance: Instance<'a>,
        size: [u32; 2],
        frames: Range<u32>,
        timeline: Timeline,
    ) -> Self {
        Self::new(Playback::new(instance, timeline), size).over(frames)
    }

    /// Makes it an animation of these frames, at its subject's rate.
    pub fn over(self, frames: Range<u32>) -> Self {
        let frames_per_second = Some(self.subject.moment(0).frames_per_second);
        Self {
            frames,
            frames_per_second,
            ..self
        }
    }

    /// The footage that its output takes after.
    pub(super) fn lead(&mut self) -> Option<&mut Footage> {
        self.subject
            .footage()
            .into_iter()
            .find(|own| !own.is_sound())
    }

    /// Whether there is such a frame, in an animation that ends when its input does. A frame that is
    /// drawn from one of a run of pictures takes its profile.
    pub fn reaches(&mut self, frame: u32) -> Result<bool> {
        let (moment, is_open) = (
            self.subject.moment(frame),
            self.frames.end == super::schedule::OPEN_END,
        );
        let Some(lead) = self.lead() else {
            return Ok(true);
        };
        let lasts = lead.go_to(moment.seconds, moment.frames_per_second)?;
        if let Some(picture) = lead.picture().filter(|_| lead.files().is_some()) {
            let size = picture.size();
            self.profile = picture.profile.clone();
            self.size = if self.follows_sizes { size } else { self.size };
        }
        Ok(lasts || !is_open)
    }

    /// Draws it to the [`Destination`] that a path names.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<()> {
        Destination::new(path.as_ref(), self.frames_per_second.is_some())?.write(self)
    }

    /// A whole frame, as it would be stored in a file of this type.
    pub fn picture(&mut self, frame: u32, file_type: FileType) -> Result<Picture> {
        let mut picture = self.blank(self.pixels.layout(file_type, self.size)?)?;
        let options = self.options;
        self.draw(frame, file_type, Part::whole(&mut picture, false), &options)?;
        Ok(picture)
    }

    pub(super) fn blank(&self, layout: Layout) -> Result<Picture> {
        let profile = self.profile.clone();
        Picture::blank(layout).map(|blank| Picture { profile, ..blank })
    }

    pub(super) fn draw(
        &mut self,
        frame: u32,
        file_type: FileType,
        part: Part,
        options: &RunOptions,
    ) -> Result<()> {
        let Part {
            picture,
            top,
            is_used,
        } = part;
        // A discarded pixel is not written.
        if is_used && self.subject.may_discard() {
            picture.words.fill(0);
        }
        let target =
            Target::new(&mut picture.words, picture.layout)?.as_tile([0, top], self.size)?;
        self.exposure
            .draw(&mut *self.subject, frame, &target, options)?;
        if let Some(background) = self.pixels.background(file_type) {
            background.put_under_render(picture, self.subject.alpha());
        }
        Ok(())
    }

    /// Fails if the job was cancelled while nothing was being drawn.
    pub(super) fn check(&self) -> Result<()> {
        match self.options.cancelled {
            Some(flag) if flag.load(Ordering::Relaxed) => Err(RunError::Cancelled.into()),
            _ => Ok(()),
        }
    }
}

/// The rows of a frame from `top` on, and whether their picture holds an earlier drawing.
pub(super) struct Part<'a> {
    pub picture: &'a mut Picture,
    pub top: u32,
    pub is_used: bool,
}

impl<'a> Part<'a> {
    pub fn whole(picture: &'a mut Picture, is_used: bool) -> Self {
        Self {
            picture,
            top: 0,
            is_used,
        }
    }
}

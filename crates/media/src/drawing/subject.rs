//! The things that have frames.

use std::ops::Range;

use shadelane_runtime::{Alpha, Instance, Moment, RunOptions, Target, Timeline};

use crate::{Feed, Footage, Result};

/// One of the draws that make a frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    /// The number of the frame.
    pub frame: u32,
    /// How long after the frame's own time it is, in frames.
    pub delay: f64,
    /// Where in each pixel it is, if not at the centre.
    pub point: Option<[f32; 2]>,
}

impl Sample {
    /// Its moment, from that of its frame.
    pub fn moment(&self, frame: Moment) -> Moment {
        Moment {
            seconds: frame.seconds + self.delay / frame.frames_per_second,
            ..frame
        }
    }
}

/// Something with frames, such as a shader or a project of several passes.
pub trait Subject {
    /// What the colours are that it gives.
    fn alpha(&self) -> Alpha;

    /// Whether it may leave pixels as they were.
    fn may_discard(&self) -> bool {
        true
    }

    /// The time of a frame.
    fn moment(&self, frame: u32) -> Moment;

    /// Draws all or part of a picture.
    fn draw(&mut self, sample: Sample, target: &Target, options: &RunOptions) -> Result<()>;

    /// Its videos, sounds and runs of pictures. An output takes after the first.
    fn footage(&mut self) -> Vec<&mut Footage> {
        Vec::new()
    }

    /// The left and right of these samples of its own sound, if it has one.
    fn sound(
        &mut self,
        _samples: Range<u32>,
        _options: &RunOptions,
    ) -> Result<Option<Vec<[f32; 2]>>> {
        Ok(None)
    }
}

/// A shader, with the footage that it reads.
pub struct Playback<'a> {
    /// With every other input bound.
    pub instance: Instance<'a>,
    /// Each is bound anew for each frame.
    pub feeds: Vec<Feed>,
    clock: Clock,
}

enum Clock {
    /// The instance keeps the time that it has.
    Stopped,
    At(Moment),
    Running(Timeline),
}

impl<'a> Playback<'a> {
    /// An instance as it is.
    pub fn still(instance: Instance<'a>) -> Self {
        Self {
            instance,
            feeds: Vec::new(),
            clock: Clock::Stopped,
        }
    }

    /// Every frame is at this moment.
    pub fn at(instance: Instance<'a>, moment: Moment) -> Self {
        Self {
            clock: Clock::At(moment),
            ..Self::still(instance)
        }
    }

    /// An animation.
    pub fn new(instance: Instance<'a>, timeline: Timeline) -> Self {
        Self {
            clock: Clock::Running(timeline),
            ..Self::still(instance)
        }
    }

    /// Gives it these feeds.
    pub fn with_feeds(self, feeds: Vec<Feed>) -> Self {
        Self { feeds, ..self }
    }
}

impl Subject for Playback<'_> {
    fn alpha(&self) -> Alpha {
        self.instance.alpha()
    }

    fn may_discard(&self) -> bool {
        self.instance.may_discard()
    }

    fn moment(&self, frame: u32) -> Moment {
        match &self.clock {
            Clock::Stopped => Moment::at(0.0, Moment::USUAL_RATE),
            Clock::At(moment) => *moment,
            Clock::Running(timeline) => timeline.moment(frame),
        }
    }

    fn draw(&mut self, sample: Sample, target: &Target, options: &RunOptions) -> Result<()> {
        let (moment, size) = (self.moment(sample.frame), target.picture_size());
        let mut instance = self.instance.clone();
        if !matches!(self.clock, Clock::Stopped) || !self.feeds.is_empty() {
            Feed::bind_all(
                &mut self.feeds,
                &mut instance,
                size,
                moment,
                sample.moment(moment),
            )?;
        }
        Ok(instance.render(&target.sampled_at(sample.point), options)?)
    }

    fn footage(&mut self) -> Vec<&mut Footage> {
        self.feeds
            .iter_mut()
            .map(|feed| &mut feed.footage)
            .collect()
    }
}

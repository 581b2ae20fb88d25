//! The times of an animation's frames.

use std::ops::Range;

/// The values of the usual time uniforms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    /// The time.
    pub seconds: f64,
    /// The number of the frame.
    pub frame: f64,
    /// The rate.
    pub frames_per_second: f64,
    /// How far a transition has come, from 0 to 1.
    pub progress: Option<f64>,
}

impl Moment {
    /// The frame rate that a lone picture's frame counters assume.
    pub const USUAL_RATE: f64 = 60.0;

    /// The moment of a lone picture.
    pub fn at(seconds: f64, frames_per_second: f64) -> Self {
        Self {
            seconds,
            frame: (seconds * frames_per_second).round(),
            frames_per_second,
            progress: None,
        }
    }
}

/// When each frame of an animation is.
#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    /// The frame rate.
    pub frames_per_second: f64,
    /// The time of frame 0, in seconds.
    pub start: f64,
    /// The frames over which `progress` goes from 0, in the first, to 1, in the last.
    pub transition: Option<Range<u32>>,
}

impl Timeline {
    /// The frame rate of an animation that names none. GIF cannot hold 60.
    pub const USUAL_RATE: f64 = 30.0;

    /// Frames from time 0, with no `progress`.
    pub fn new(frames_per_second: f64) -> Self {
        Self {
            frames_per_second,
            start: 0.0,
            transition: None,
        }
    }

    /// An animation that starts at about 0, and its frame that falls at a lone picture's moment.
    pub fn through(moment: Moment) -> (Self, u32) {
        let (frame, rate) = (
            (moment.frame as u32).min(u32::MAX - 2),
            moment.frames_per_second,
        );
        (
            Self {
                start: moment.seconds - f64::from(frame) / rate,
                ..Self::new(rate)
            },
            frame,
        )
    }

    /// The time of a frame.
    pub fn moment(&self, frame: u32) -> Moment {
        let progress = self.transition.as_ref().map(|frames| {
            let steps = frames.len().saturating_sub(1).max(1);
            (f64::from(frame.saturating_sub(frames.start)) / steps as f64).min(1.0)
        });
        Moment {
            seconds: self.start + f64::from(frame) / self.frames_per_second,
            frame: frame.into(),
            frames_per_second: self.frames_per_second,
            progress,
        }
    }
}

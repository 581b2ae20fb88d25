//! Settles an animation's rate and length, from what was asked and from its footage.

use std::ops::Range;

use shadelane_runtime::Timeline;

use crate::error::refuse;
use crate::{Footage, Result};

/// The end of the frames that go on for as long as their input does.
pub(super) const OPEN_END: u32 = u32::MAX;

/// What was said of an animation's time. The rest follows from its footage.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// The frames to draw.
    pub frames: Option<Range<u32>>,
    /// Or else how many seconds of them.
    pub duration: Option<f64>,
    /// By default that of the first video, or else 30.
    pub frames_per_second: Option<f64>,
    /// The time of frame 0.
    pub start: f64,
    /// Plays the second video after the first, and for so many seconds beside it. `progress` then
    /// runs only over those.
    pub overlap: Option<f64>,
}

impl Schedule {
    /// The rate that was asked for, or that of the first video.
    pub fn rate(&self, footage: &[&mut Footage]) -> Option<f64> {
        self.frames_per_second
            .or_else(|| footage.iter().find_map(|own| own.frames_per_second()))
    }

    /// The frames that were asked for, at a rate.
    pub fn frames_at(&self, rate: f64) -> Option<Range<u32>> {
        let counted = self
            .duration
            .map(|seconds| 0..((seconds * rate).round() as u32).clamp(1, OPEN_END - 1));
        self.frames.clone().or(counted)
    }

    /// The frames, and their times.
    pub fn plan(&self, footage: &mut [&mut Footage]) -> Result<(Range<u32>, Timeline)> {
        let rate = self.rate(footage).unwrap_or(Timeline::USUAL_RATE);
        let frame_at =
            |seconds: f64| (((seconds - self.start) * rate).round() as u32).min(OPEN_END - 1);
        let mut transition = None;
        footage.sort_by_key(|own| own.is_sound());
        let mut end = footage.first().map(|own| own.seconds(rate));
        if let Some(overlap) = self.overlap {
            let lengths = Vec::from_iter(
                footage
                    .iter()
                    .filter(|own| !own.is_sound())
                    .map(|own| own.seconds(rate)),
            );
            let [Some(first), Some(second)] = lengths[..] else {
                refuse!("an overlap takes two videos, from files");
            };
            if !(0.0..=first.min(second)).contains(&overlap) {
                refuse!(
                    "an overlap is from 0 to the shorter video's {:.3} s",
                    first.min(second)
                );
            }
            footage[1].start = ((first - overlap) * rate).round() / rate;
            transition = Some(frame_at(footage[1].start)..frame_at(first));
            end = Some(Some(footage[1].start + second));
        }
        let frames = match (self.frames_at(rate), end) {
            (Some(frames), _) => frames,
            (_, Some(Some(end))) if frame_at(end) == 0 => {
                refuse!("the input ends at {end:.3} s, before the first frame")
            }
            (_, Some(end)) => 0..end.map_or(OPEN_END, frame_at),
            (_, None) => {
                refuse!("an animation needs frames, a duration, or an input that has a length")
            }
        };
        let known = footage
            .iter()
            .find_map(|own| own.seconds(rate))
            .filter(|_| frames.end == OPEN_END);
        let whole = known.map_or(frames.clone(), |seconds| 0..frame_at(seconds));
        let timeline = Timeline {
            frames_per_second: rate,
            start: self.start,
            transition: transition.or(Some(whole)),
        };
        Ok((frames, timeline))
    }
}

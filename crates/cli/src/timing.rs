//! `--frames` and `--fps`.

use std::ops::Range;

use shadelane::{Moment, Timeline};

#[derive(clap::Args)]
#[command(next_help_heading = "Animation")]
pub struct TimingArguments {
    /// Draw frames A up to, but not including, B. A..=B includes it, and N alone is 0..N
    #[arg(long, value_name = "A..B", value_parser = frames)]
    frames: Option<Range<u32>>,

    /// Frames a second, such as 24 or 30000/1001 [default: 30 with --frames and no feedback, else 60]
    #[arg(long, value_name = "N", value_parser = rate)]
    fps: Option<f64>,
}

fn frames(text: &str) -> Result<Range<u32>, &'static str> {
    let number = |word: &str| word.trim().parse::<u32>().ok();
    let ends = match text.split_once("..").unwrap_or(("0", text)) {
        (first, last) if last.starts_with('=') => {
            number(first).zip(number(&last[1..]).and_then(|last| last.checked_add(1)))
        }
        (first, end) => number(first).zip(number(end)),
    };
    match ends {
        Some((first, end)) if first < end => Ok(first..end),
        Some(_) => Err("that is no frames: the end is not included, so one frame is 0..1"),
        None => Err("expected whole numbers from 0, such as 0..120"),
    }
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let (frames, seconds) = text.split_once('/').unwrap_or((text, "1"));
    let parts = frames.parse::<f64>().ok().zip(seconds.parse::<f64>().ok());
    let rate = parts.map(|(frames, seconds)| frames / seconds);
    let rate = rate.filter(|rate| (0.01..=1000.0).contains(rate));
    rate.ok_or("expected a rate from 0.01 to 1000")
}

impl TimingArguments {
    pub fn is_animated(&self) -> bool {
        self.frames.is_some()
    }

    pub fn has_rate(&self) -> bool {
        self.fps.is_some()
    }

    /// The frames to draw, and their times. An animation starts at `time`. A lone picture is the
    /// frame that falls at `time`, in an animation that starts at about 0.
    pub fn plan(&self, time: f64) -> (Range<u32>, Timeline) {
        let Some(frames) = &self.frames else {
            let rate = self.fps.unwrap_or(Moment::USUAL_RATE);
            let frame = (Moment::at(time, rate).frame as u32).min(u32::MAX - 1);
            let timeline = Timeline {
                start: time - f64::from(frame) / rate,
                ..Timeline::new(rate)
            };
            return (frame..frame + 1, timeline);
        };
        let timeline = Timeline {
            frames_per_second: self.fps.unwrap_or(Timeline::USUAL_RATE),
            start: time,
            transition: Some(frames.clone()),
        };
        (frames.clone(), timeline)
    }

    /// The moment of a lone picture, exactly; `None` in an animation.
    pub fn still(&self, time: f64) -> Option<Moment> {
        let rate = self.fps.unwrap_or(Moment::USUAL_RATE);
        (!self.is_animated()).then(|| Moment::at(time, rate))
    }
}

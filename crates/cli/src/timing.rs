//! `--frames`, `--fps` and the other options of time.

use std::ops::Range;

use shadelane::Moment;
use shadelane::media::Schedule;

#[derive(clap::Args)]
#[command(next_help_heading = "Animation")]
pub struct TimingArguments {
    /// Draw frames A up to, but not including, B. A..=B includes it, and N alone is 0..N
    #[arg(long, value_name = "A..B", value_parser = frames)]
    frames: Option<Range<u32>>,

    /// Draw so many seconds of frames [default: as many as the first video has]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "frames")]
    duration: Option<f64>,

    /// In a transition, play the second video after the first, and for so long beside it
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    overlap: Option<f64>,

    /// Frames a second, such as 24 or 30000/1001 [default: the first video's; else 30 in an animation
    /// with no feedback, and otherwise 60]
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

fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.trim_end_matches('s').parse().ok();
    seconds
        .filter(|own: &f64| *own > 0.0 && own.is_finite())
        .ok_or("expected seconds above 0")
}

pub fn rate(text: &str) -> Result<f64, &'static str> {
    let (frames, seconds) = text.split_once('/').unwrap_or((text, "1"));
    let parts = frames.parse::<f64>().ok().zip(seconds.parse::<f64>().ok());
    let rate = parts.map(|(frames, seconds)| frames / seconds);
    let rate = rate.filter(|rate| (0.01..=1000.0).contains(rate));
    rate.ok_or("expected a rate from 0.01 to 1000")
}

impl TimingArguments {
    /// Whether they ask for an animation.
    pub fn has_length(&self) -> bool {
        self.frames.is_some() || self.duration.is_some() || self.overlap.is_some()
    }

    /// That of an animation that starts at `time`.
    pub fn schedule(&self, time: f64) -> Schedule {
        Schedule {
            frames: self.frames.clone(),
            duration: self.duration,
            frames_per_second: self.fps,
            start: time,
            overlap: self.overlap,
        }
    }

    /// The moment of a lone picture.
    pub fn still(&self, time: f64) -> Moment {
        Moment::at(time, self.fps.unwrap_or(Moment::USUAL_RATE))
    }
}

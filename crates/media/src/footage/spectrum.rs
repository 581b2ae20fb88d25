//! A sound as Shadertoy's texture: a row of its spectrum, and a row of its wave.
//!
//! The site takes both from Web Audio's analyser, 60 times a second, with that standard's defaults.

use std::collections::VecDeque;
use std::f64::consts::TAU;
use std::io::{BufReader, Read};
use std::path::Path;
use std::process::ChildStdout;

use shadelane_runtime::{Format, Layout, RowOrder};

use crate::ffmpeg::{Arguments, Ffmpeg};
use crate::{Picture, Result};

pub const WIDTH: usize = 512;
const RATE: usize = 44_100;
const WINDOW: usize = 2048;
const STEP: usize = RATE / 60;
const SMOOTHING: f32 = 0.8;
const DECIBELS: [f64; 2] = [-100.0, -30.0];

/// Earlier steps have faded below one level, so any moment can be drawn without those before it.
const STEPS: usize = 48;
const HISTORY: usize = WINDOW + (STEPS - 1) * STEP;

pub struct Analyser {
    _ffmpeg: Ffmpeg,
    samples: BufReader<ChildStdout>,
    history: VecDeque<f32>,
    /// How many samples have been read.
    position: u64,
    window: Vec<f32>,
}

fn sample_at(seconds: f64) -> u64 {
    (seconds * RATE as f64).round() as u64
}

impl Analyser {
    pub fn new(path: &Path) -> Result<Self> {
        let arguments = Arguments::new("error").input(path);
        let (ffmpeg, _, samples) = arguments
            .words(&format!(
                "-map 0:a:0 -ac 1 -rematrix_maxval 1 -ar {RATE} -f f32le pipe:1"
            ))
            .start()?;
        let blackman = |at: usize| {
            let angle = TAU * at as f64 / WINDOW as f64;
            ((0.42 - 0.5 * angle.cos() + 0.08 * (2.0 * angle).cos()) / WINDOW as f64) as f32
        };
        Ok(Self {
            _ffmpeg: ffmpeg,
            samples: BufReader::new(samples),
            history: vec![0.0; HISTORY].into(),
            position: 0,
            window: (0..WINDOW).map(blackman).collect(),
        })
    }

    pub fn has_passed(&self, seconds: f64) -> bool {
        self.position > sample_at(seconds)
    }

    /// Silence follows the sound's end.
    pub fn picture_at(&mut self, seconds: f64) -> Result<Picture> {
        while self.position < sample_at(seconds) {
            let mut bytes = [0; 4];
            let sample = self
                .samples
                .read_exact(&mut bytes)
                .map_or(0.0, |()| f32::from_le_bytes(bytes));
            self.history.pop_front();
            self.history.push_back(sample);
            self.position += 1;
        }
        let (history, mut levels) = (self.history.make_contiguous(), [0.0; WIDTH]);
        for heard in history.windows(WINDOW).step_by(STEP) {
            let mut weighted = std::array::from_fn(|at| heard[at] * self.window[at]);
            let bins = microfft::real::rfft_2048(&mut weighted);
            // The highest frequency is packed here.
            bins[0].im = 0.0;
            for (level, bin) in levels.iter_mut().zip(bins) {
                *level = SMOOTHING * *level + (1.0 - SMOOTHING) * bin.norm_sqr().sqrt();
            }
        }
        let [quiet, loud] = DECIBELS;
        let spectrum =
            levels.map(|level| 255.0 * (20.0 * f64::from(level).log10() - quiet) / (loud - quiet));
        let wave = history[HISTORY - WINDOW..]
            .iter()
            .map(|&sample| 128.0 * (1.0 + f64::from(sample)));
        let layout = Layout::new(Format::Rgba8, WIDTH as u32, 2).with_rows(RowOrder::Coordinate);
        let mut picture = Picture::blank(layout)?;
        for (texel, level) in picture
            .words
            .iter_mut()
            .zip(spectrum.into_iter().chain(wave))
        {
            *texel = u32::from_le_bytes([level as u8, 0, 0, 255]);
        }
        Ok(picture)
    }
}

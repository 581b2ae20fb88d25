//! A subject's own sound, as a WAV file.

use std::io::{Seek, Write};

use super::Scene;
use crate::Result;
use crate::error::ensure;

const RATE: u32 = 44_100;

/// So many samples are made at a time.
const BLOCK: u32 = 1 << 18;

/// A WAV file holds 4 GiB.
const MOST_SAMPLES: u32 = (1 << 30) - RATE;

impl Scene<'_> {
    /// When its frames start and end.
    pub(super) fn seconds(&self) -> [f64; 2] {
        [self.frames.start, self.frames.end].map(|frame| self.subject.moment(frame).seconds)
    }

    pub(super) fn has_own_sound(&mut self) -> Result<bool> {
        Ok(self.subject.sound(0..0, &self.options)?.is_some())
    }

    /// Two channels of 16 bits.
    pub(super) fn write_sound(&mut self, out: impl Write + Seek) -> Result<()> {
        let [start, end] = self
            .seconds()
            .map(|seconds| (seconds * f64::from(RATE)).round() as u32);
        ensure!(
            end <= MOST_SAMPLES,
            "a sound ends within {} s",
            MOST_SAMPLES / RATE
        );
        let spec = hound::WavSpec {
            channels: 2,
            sample_rate: RATE,
            bits_per_sample: 16,
            sample_format: hound::SampleFormat::Int,
        };
        let mut writer = hound::WavWriter::new(out, spec)?;
        for first in (start..end).step_by(BLOCK as usize) {
            let samples = self
                .subject
                .sound(first..end.min(first + BLOCK), &self.options)?
                .unwrap_or_default();
            for sample in samples.as_flattened() {
                writer
                    .write_sample((sample.clamp(-1.0, 1.0) * f32::from(i16::MAX)).round() as i16)?;
            }
        }
        Ok(writer.finalize()?)
    }
}

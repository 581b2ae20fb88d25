//! An animation as a GIF, which loops.

use std::path::Path;

use anyhow::Result;
use gif::{DisposalMethod, Encoder, Frame, Repeat};
use shadelane::Layout;

use super::Scene;
use super::overlap::Encoding;
use super::palette::Indexed;
use crate::console;
use crate::files::output;
use crate::files::picture::{self, Picture};

/// GIF counts time in these.
const TICKS_PER_SECOND: f64 = 100.0;
/// Browsers play a shorter frame for a tenth of a second.
const FEWEST_TICKS: f64 = 2.0;

pub fn write(scene: &mut Scene, layout: Layout, path: &Path) -> Result<()> {
    picture::check_size([layout.width, layout.height, 1])?;
    let [width, height] = [layout.width, layout.height].map(|side| side as u16);
    let ticks_per_frame = TICKS_PER_SECOND / scene.frames_per_second;
    if ticks_per_frame < FEWEST_TICKS {
        console::warn("a GIF plays at most 50 frames a second, so this one will run slow");
    }
    // Rounding when each frame starts, and not how long it lasts, keeps a long animation in time.
    let first = scene.frames.start;
    let start = |frame: u32| (f64::from(frame - first) * ticks_per_frame.max(FEWEST_TICKS)).round();
    let encode = |number, picture: &Picture| {
        let indexed = Indexed::new(&picture.words, width.into());
        let mut frame = Frame {
            width,
            height,
            delay: (start(number + 1) - start(number)) as u16,
            dispose: DisposalMethod::Background,
            transparent: indexed.transparent,
            palette: Some(indexed.palette),
            buffer: indexed.indices.into(),
            ..Frame::default()
        };
        frame.make_lzw_pre_encoded();
        Ok(frame)
    };

    output::write(path, |out| {
        let mut encoder = Encoder::new(out, width, height, &[])?;
        encoder.set_repeat(Repeat::Infinite)?;
        let store = |frame: Frame| Ok(encoder.write_lzw_pre_encoded_frame(&frame)?);
        scene.each_frame(layout, Encoding::Parallel, encode, store)?;
        Ok(encoder.into_inner().map(drop)?)
    })
}

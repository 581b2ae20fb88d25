//! An animation as a GIF, which loops.

use gif::{DisposalMethod, Encoder, Frame, Repeat};

use super::overlap::Encoding;
use super::palette::Indexed;
use super::{Event, Scene};
use crate::{FileType, Picture, Result, Writer, picture};

/// GIF counts time in these.
const TICKS_PER_SECOND: f64 = 100.0;
/// Browsers play a shorter frame for a tenth of a second.
pub const MOST_FRAMES_PER_SECOND: f64 = 50.0;

pub fn write(scene: &mut Scene, rate: f64, out: &mut Writer) -> Result<()> {
    picture::check_size([scene.size[0], scene.size[1], 1])?;
    let [width, height] = scene.size.map(|side| side as u16);
    if rate > MOST_FRAMES_PER_SECOND {
        let warning = "a GIF plays at most 50 frames a second, so this one will run slow";
        (scene.listener)(Event::Warning(warning));
    }
    let ticks_per_frame = TICKS_PER_SECOND / rate.min(MOST_FRAMES_PER_SECOND);
    // Rounding when each frame starts, and not how long it lasts, keeps a long animation in time.
    let first = scene.frames.start;
    let start = |frame: u32| (f64::from(frame - first) * ticks_per_frame).round();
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

    let mut encoder = Encoder::new(out, width, height, &[])?;
    encoder.set_repeat(Repeat::Infinite)?;
    let store = |frame: Frame| Ok(encoder.write_lzw_pre_encoded_frame(&frame)?);
    scene.each_frame(FileType::Gif, Encoding::Parallel, encode, store)?;
    Ok(encoder.into_inner().map(drop)?)
}

//! PNG files that are written piece by piece, while the next is drawn: frames, or strips of rows.

use std::io::Write;
use std::sync::Mutex;

use shadelane_runtime::{Allowance, Layout};

use super::Scene;
use super::overlap::{Encoding, Pieces};
use super::scene::Part;
use crate::picture::{self, png_encoder, png_rows};
use crate::{Error, FileType, Picture, Result, Writer};

/// A picture with more pixels is a poster, which has a time limit for each strip.
const POSTER_PIXELS: u64 = 1 << 22;
const MAX_POSTER_PIXELS: u64 = 1 << 30;
const STRIP_PIXELS: u32 = 1 << 18;
/// A strip's height is a multiple of this, so that no lanes idle at its edge.
const STRIP_GRAIN: u32 = 32;
const CHUNK_BYTES: usize = 1 << 16;
const PLAYS_FOREVER: u32 = 0;

pub fn write_animation(scene: &mut Scene, rate: f64, out: &mut Writer) -> Result<()> {
    if scene.frames.end == super::schedule::OPEN_END {
        crate::error::refuse!(
            "an animated PNG starts with its length, so give the frames or the duration"
        );
    }
    let [width, height] = scene.size;
    picture::check_size([width, height, 1])?;
    let (layout, profile) = (
        scene.pixels.layout(FileType::Png, scene.size)?,
        scene.profile.clone(),
    );
    let mut encoder = png_encoder(layout, profile.as_deref(), out)?;
    let [seconds, frames] = fraction(rate);
    encoder.set_animated(scene.frames.len() as u32, PLAYS_FOREVER)?;
    encoder.set_frame_delay(seconds, frames)?;
    let writer = Mutex::new(encoder.write_header()?);
    let encode = |_, picture: &Picture| {
        let mut writer = writer.lock().expect("no holder panics");
        Ok(writer.write_image_data(&png_rows(picture)?)?)
    };
    scene.each_frame(FileType::Png, Encoding::InOrder, encode, Ok)?;
    Ok(writer.into_inner().expect("no holder panics").finish()?)
}

/// The seconds and frames whose ratio is nearest to a rate.
pub(super) fn fraction(rate: f64) -> [u16; 2] {
    let most = (f64::from(u16::MAX) / rate) as u16;
    let frames_in = |seconds: u16| (rate * f64::from(seconds)).round();
    let error = |seconds: u16| (frames_in(seconds) / f64::from(seconds) - rate).abs();
    let best = (1..=most).min_by(|&a, &b| error(a).total_cmp(&error(b)));
    best.map_or([1, u16::MAX], |best| [best, frames_in(best) as u16])
}

pub fn write_in_strips(scene: &mut Scene, out: &mut Writer) -> Result<()> {
    let ([width, height], frame) = (scene.size, scene.frames.start);
    picture::check_size_within([width, height, 1], MAX_POSTER_PIXELS)?;
    let rows = (STRIP_PIXELS / width.max(1)).next_multiple_of(STRIP_GRAIN);
    let is_poster = u64::from(width) * u64::from(height) > POSTER_PIXELS;
    // Each sample of each strip would draw a project's buffers again.
    if rows >= height || scene.exposure.count() > 1 && !is_poster {
        return scene
            .picture(frame, FileType::Png)?
            .write(FileType::Png, out);
    }
    let (layout, profile) = (
        scene.pixels.layout(FileType::Png, scene.size)?,
        scene.profile.clone(),
    );
    let strips = Pieces {
        numbers: 0..height.div_ceil(rows),
        layout: Layout {
            height: rows,
            ..layout
        },
        encoding: Encoding::InOrder,
    };
    let (options, strip_layout) = (scene.options, strips.layout);
    let mut allowance = Allowance::starting_now(&options);
    let draw = |scene: &mut Scene, strip: u32, spare: Option<Picture>| {
        let is_used = spare.is_some();
        let mut picture = spare.map_or_else(|| scene.blank(strip_layout), Ok)?;
        let top = strip * rows;
        picture.layout.height = rows.min(height - top);
        if is_poster {
            allowance = Allowance::starting_now(&options);
        }
        let part = Part {
            picture: &mut picture,
            top,
            is_used,
        };
        Error::within(&allowance, |options| {
            scene.draw(frame, FileType::Png, part, options)
        })?;
        Ok(Some(picture))
    };

    let mut writer = png_encoder(layout, profile.as_deref(), out)?.write_header()?;
    let stream = Mutex::new(writer.stream_writer_with_size(CHUNK_BYTES)?);
    let encode = |_, picture: &Picture| {
        let mut stream = stream.lock().expect("no holder panics");
        Ok(stream.write_all(&png_rows(picture)?)?)
    };
    strips.run(scene, draw, encode, Ok)?;
    stream.into_inner().expect("no holder panics").finish()?;
    Ok(writer.finish()?)
}

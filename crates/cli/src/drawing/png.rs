//! PNG files that are written piece by piece: animations, and posters in strips.

use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use shadelane::{Format, Layout};

use super::Scene;
use super::overlap::{Encoding, Pieces};
use crate::files::output;
use crate::files::picture::{self, Picture};
use crate::files::png::{Animation, Stream};

/// A picture with more pixels is drawn in strips.
const POSTER_PIXELS: u64 = 1 << 22;
const MAX_POSTER_PIXELS: u64 = 1 << 30;
const STRIP_PIXELS: u32 = 1 << 20;
/// A strip's height is a multiple of this, so that no lanes idle at its edge.
const STRIP_GRAIN: u32 = 16;

pub fn write_animation(scene: &mut Scene, layout: Layout, path: &Path) -> Result<()> {
    picture::check_size([layout.width, layout.height, 1])?;
    let animation = Animation {
        frames: scene.frames.len() as u32,
        delay: fraction(scene.frames_per_second),
    };
    write(path, layout, Some(animation), |encode| {
        scene.each_frame(layout, Encoding::InOrder, encode, Ok)
    })
}

type Encode<'a> = &'a (dyn Fn(u32, &Picture) -> Result<()> + Sync);

/// Writes the pictures that `fill` encodes, which must be in order.
fn write(
    path: &Path,
    layout: Layout,
    animation: Option<Animation>,
    fill: impl FnOnce(Encode) -> Result<()>,
) -> Result<()> {
    let (size, is_deep) = (
        [layout.width, layout.height],
        layout.format == Format::Rgba16,
    );
    output::write(path, |out| {
        let stream = Mutex::new(Stream::new(size, is_deep, animation, out)?);
        fill(&|_, picture| {
            let rows = &picture.words.bytes()[..picture.layout.words()? * 4];
            stream.lock().expect("no holder panics").add_rows(rows)
        })?;
        stream.into_inner().expect("no holder panics").finish()
    })
}

/// The seconds and frames whose ratio is nearest to a rate.
fn fraction(rate: f64) -> [u16; 2] {
    let most = (f64::from(u16::MAX) / rate) as u16;
    let frames_in = |seconds: u16| (rate * f64::from(seconds)).round();
    let error = |seconds: u16| (frames_in(seconds) / f64::from(seconds) - rate).abs();
    let best = (1..=most).min_by(|&a, &b| error(a).total_cmp(&error(b)));
    best.map_or([1, u16::MAX], |best| [best, frames_in(best) as u16])
}

pub fn is_poster([width, height]: [u32; 2]) -> bool {
    u64::from(width) * u64::from(height) > POSTER_PIXELS
}

pub fn write_poster(scene: &mut Scene, layout: Layout, path: &Path) -> Result<()> {
    let [width, height] = scene.size;
    picture::check_size_within([width, height, 1], MAX_POSTER_PIXELS)?;
    let rows = (STRIP_PIXELS / width).next_multiple_of(STRIP_GRAIN);
    let strips = Pieces {
        numbers: 0..height.div_ceil(rows),
        name: "strips",
        layout: Layout {
            height: rows,
            ..layout
        },
        encoding: Encoding::InOrder,
    };
    let draw = |strip: u32, picture: &mut Picture, is_used| {
        picture.layout.height = rows.min(height - strip * rows);
        scene.draw(scene.frames.start, strip * rows, picture, is_used)
    };
    write(path, layout, None, |encode| strips.run(draw, encode, Ok))
}

//! Decodes pictures on another thread, a little ahead of their use.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use shadelane_runtime::{Alpha, Format, Layout};
use y4m::Colorspace;

use super::probe::Facts;
use crate::error::bail;
use crate::ffmpeg::Arguments;
use crate::yuv::Colors;
use crate::{Error, Picture, Result};

const PICTURES_AHEAD: usize = 2;

/// Pictures in order. Dropping it ends its thread, and any ffmpeg.
pub struct Reader {
    pictures: Receiver<Result<Picture>>,
    spent: Sender<Picture>,
}

impl Reader {
    /// `next` may be given an earlier picture to fill.
    fn start(
        mut next: impl FnMut(Option<Picture>) -> Result<Option<Picture>> + Send + 'static,
    ) -> Self {
        let ((sender, pictures), (spent, spares)) =
            (mpsc::sync_channel(PICTURES_AHEAD - 1), mpsc::channel());
        thread::spawn(move || {
            while let Some(read) = next(spares.try_recv().ok()).transpose() {
                let has_failed = read.is_err();
                if sender.send(read).is_err() || has_failed {
                    break;
                }
            }
        });
        Self { pictures, spent }
    }

    /// Puts the next picture in place of `current`, and says whether there was one.
    pub fn advance(&self, current: &mut Option<Picture>) -> Result<bool> {
        let Ok(next) = self.pictures.recv() else {
            return Ok(false);
        };
        if let Some(spent) = current.replace(next?) {
            _ = self.spent.send(spent);
        }
        Ok(true)
    }

    pub fn of_files(paths: Arc<[PathBuf]>, first: u32) -> Self {
        let mut places = first as usize..paths.len();
        Self::start(move |_| {
            places
                .next()
                .map(|place| Picture::open(&paths[place]))
                .transpose()
        })
    }

    /// Frames at a steady rate, from `first` on.
    pub fn of_video(path: &Path, facts: &Facts, first: u32) -> Result<Self> {
        let mut arguments = Arguments::new("error");
        if first > 0 {
            // A little early, so that rounding cannot lose the frame.
            let seconds = (f64::from(first) - 0.25) / facts.frames_per_second();
            arguments = arguments.words(&format!("-ss {seconds:.6}"));
        }
        let ([frames, seconds], size) = (facts.rate, facts.size);
        let steady = format!("-map 0:V:0 -vf fps={frames}/{seconds}:start_time=0");
        let colors = facts.colors.clone().filter(|_| facts.is_420);
        let format = match &colors {
            Some(colors) if colors.is_full_range => "-pix_fmt yuvj420p -f yuv4mpegpipe",
            Some(_) => "-pix_fmt yuv420p -f yuv4mpegpipe",
            None => "-pix_fmt rgba -f rawvideo",
        };
        let arguments = arguments.input(path).words(&steady).words(format);
        let (mut ffmpeg, _, mut pipe) = arguments
            .words("-sws_flags bitexact+accurate_rnd pipe:1")
            .start()?;
        let Some(colors) = colors else {
            return Ok(Self::start(move |spare| {
                let mut picture = spare.map_or_else(|| blank(size, Alpha::Straight), Ok)?;
                match pipe.read_exact(picture.words.bytes_mut()) {
                    Ok(()) => Ok(Some(picture)),
                    Err(_) => ffmpeg.finish().map(|_| None),
                }
            }));
        };
        let mut stream = Stream::new(pipe, Some(colors));
        Ok(Self::start(move |spare| {
            match stream.as_mut().map(|own| own.next(spare)) {
                Ok(Ok(Some(picture))) => Ok(Some(picture)),
                Ok(Err(error)) => Err(error),
                _ => ffmpeg.finish().map(|_| None),
            }
        }))
    }

    pub fn of_standard_input() -> Result<(Self, Facts)> {
        let mut stream = Stream::new(io::stdin(), None)?;
        let facts = stream.facts.clone();
        Ok((Self::start(move |spare| stream.next(spare)), facts))
    }
}

fn blank([width, height]: [u32; 2], alpha: Alpha) -> Result<Picture> {
    Picture::blank(Layout::new(Format::Rgba8, width, height).with_alpha(alpha))
}

/// Frames in the Y4M format.
struct Stream<R: Read> {
    decoder: y4m::Decoder<R>,
    facts: Facts,
    shifts: [usize; 2],
}

impl<R: Read> Stream<R> {
    fn new(input: R, colors: Option<Colors>) -> Result<Self> {
        let decoder = y4m::decode(input).map_err(Error::invalid)?;
        let shifts = match decoder.get_colorspace() {
            Colorspace::C420
            | Colorspace::C420jpeg
            | Colorspace::C420mpeg2
            | Colorspace::C420paldv => [1, 1],
            Colorspace::C422 => [1, 0],
            Colorspace::C444 | Colorspace::Cmono => [0, 0],
            _ => bail!("its Y4M has more than 8 bits; give ffmpeg `-pix_fmt yuv420p`"),
        };
        let narrow = |pair: [usize; 2]| pair.map(|own| u32::try_from(own).unwrap_or(0));
        let ratio =
            |own: y4m::Ratio| Some(narrow([own.num, own.den])).filter(|own| !own.contains(&0));
        let size = narrow([decoder.get_width(), decoder.get_height()]);
        let Some(rate) = ratio(decoder.get_framerate()).filter(|_| !size.contains(&0)) else {
            bail!("its Y4M header lacks a size or a rate");
        };
        let mut parameters = decoder.get_raw_params().split(|&byte| byte == b' ');
        let is_full_range = parameters.any(|own| own == b"XCOLORRANGE=FULL");
        let facts = Facts {
            size,
            rate,
            pixel_aspect: ratio(decoder.get_pixel_aspect()).unwrap_or([1, 1]),
            colors: colors.or(Some(Colors {
                is_full_range,
                ..Colors::default()
            })),
            ..Facts::default()
        };
        Ok(Self {
            decoder,
            facts,
            shifts,
        })
    }

    fn next(&mut self, spare: Option<Picture>) -> Result<Option<Picture>> {
        let frame = match self.decoder.read_frame() {
            Err(y4m::Error::EOF) => return Ok(None),
            frame => frame.map_err(Error::invalid)?,
        };
        // It is opaque, and saying so saves SkSL a search for alpha.
        let mut picture = spare.map_or_else(|| blank(self.facts.size, Alpha::Premultiplied), Ok)?;
        let planes = [
            frame.get_y_plane(),
            frame.get_u_plane(),
            frame.get_v_plane(),
        ];
        let weights = self.facts.colors.clone().unwrap_or_default().decoding();
        weights.decode(
            planes,
            self.shifts,
            self.facts.size[0] as usize,
            &mut picture.words,
        );
        Ok(Some(picture))
    }
}

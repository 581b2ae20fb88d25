//! An animation as a video: Y4M, or any other through the user's ffmpeg.

use std::io::Write;
use std::path::Path;
use std::sync::Mutex;

use super::overlap::Encoding;
use super::soundtrack::Soundtrack;
use super::{Event, Scene, png};
use crate::ffmpeg::Arguments;
use crate::yuv::Colors;
use crate::{Error, FileType, Picture, Result, Writer, output, picture};

struct Codecs {
    video: &'static str,
    /// The rate factor at a quality of 0, by default, and at 100.
    rate_factors: [f64; 3],
    sound: &'static str,
}

const H264: Codecs = Codecs {
    video: "-c:v libx264 -preset veryfast",
    rate_factors: [45.0, 18.0, 9.0],
    sound: "-c:a aac -b:a 192k",
};
const VP9: Codecs = Codecs {
    video: "-c:v libvpx-vp9 -b:v 0 -cpu-used 4 -row-mt 1",
    rate_factors: [60.0, 24.0, 12.0],
    sound: "-c:a libopus -b:a 160k",
};

pub struct Container {
    extension: &'static str,
    codecs: Codecs,
    muxer: &'static str,
    /// The kinds of sound that go into it as they are.
    copies: &'static [&'static str],
}

const CONTAINERS: &[Container] = &[
    Container {
        extension: "mp4",
        codecs: H264,
        muxer: "-f mp4 -movflags +faststart",
        copies: &["aac", "mp3", "ac3", "eac3", "alac"],
    },
    Container {
        extension: "mov",
        codecs: H264,
        muxer: "-f mov -movflags +faststart",
        copies: &["aac", "mp3", "ac3", "alac", "pcm_s16le", "pcm_s24le"],
    },
    Container {
        extension: "mkv",
        codecs: H264,
        muxer: "-f matroska",
        copies: &["aac", "mp3", "ac3", "eac3", "opus", "vorbis", "flac"],
    },
    Container {
        extension: "webm",
        codecs: VP9,
        muxer: "-f webm",
        copies: &["opus", "vorbis"],
    },
];

/// What a video keeps of the one that it filters.
struct Look {
    size: [u32; 2],
    colors: Colors,
    pixel_aspect: [u32; 2],
}

impl Look {
    fn of(scene: &mut Scene) -> Result<Self> {
        let size @ [width, height] = scene.size;
        picture::check_size([width, height, 1])?;
        if width % 2 + height % 2 > 0 {
            (scene.listener)(Event::Warning(
                "a video's sides are even, so this one gains a black line",
            ));
        }
        let facts = scene
            .lead()
            .map(|lead| lead.facts.clone())
            .unwrap_or_default();
        Ok(Self {
            size: size.map(|side| side.next_multiple_of(2)),
            colors: facts.colors.unwrap_or_else(Colors::srgb),
            pixel_aspect: if facts.size == size {
                facts.pixel_aspect
            } else {
                [1, 1]
            },
        })
    }

    /// An older ffmpeg takes its tags from the options, and a newer one from the frames.
    fn tags(&self) -> String {
        let Colors {
            matrix,
            primaries,
            transfer,
            is_full_range,
        } = &self.colors;
        let ([across, down], range) = (self.pixel_aspect, if *is_full_range { "pc" } else { "tv" });
        let mut filters = format!("-vf setsar={across}/{down}:max=65535,setparams=range={range}");
        let mut options = format!(" -color_range {range}");
        for (key, tag) in [
            ("colorspace", matrix),
            ("color_primaries", primaries),
            ("color_trc", transfer),
        ] {
            let Some(tag) = tag else { continue };
            filters += &format!(":{key}={tag}");
            options += &match (key, tag.as_str()) {
                ("color_trc", "bt470m") => " -color_trc gamma22".to_owned(),
                ("color_trc", "bt470bg") => " -color_trc gamma28".to_owned(),
                _ => format!(" -{key} {tag}"),
            };
        }
        filters + &options
    }

    /// Gives `write` each frame's planes, on another thread.
    fn each_frame(
        &self,
        scene: &mut Scene,
        write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let (weights, shared) = (self.colors.encoding(), Mutex::new((Vec::new(), write)));
        let encode = |_, picture: &Picture| {
            let (planes, write) = &mut *shared.lock().expect("no holder panics");
            weights.encode(&picture.words, picture.layout.width as usize, planes);
            write(planes)
        };
        scene.each_frame(FileType::Jpeg, Encoding::InOrder, encode, Ok)
    }
}

pub fn write_y4m(scene: &mut Scene, rate: f64, out: &mut Writer) -> Result<()> {
    let mut look = Look::of(scene)?;
    // The format has no tag for the matrix, and its readers assume the oldest.
    look.colors.matrix = None;
    let ratio = |[num, den]: [u32; 2]| y4m::Ratio::new(num as usize, den as usize);
    let ([width, height], [seconds, frames]) =
        (look.size.map(|side| side as usize), png::fraction(rate));
    let range = if look.colors.is_full_range {
        "COLORRANGE=FULL"
    } else {
        "COLORRANGE=LIMITED"
    };
    let fault = |error| match error {
        y4m::Error::IoError(error) => Error::File(error),
        other => Error::invalid(other),
    };
    let mut encoder = y4m::encode(width, height, ratio([frames.into(), seconds.into()]))
        .with_colorspace(y4m::Colorspace::C420jpeg)
        .with_pixel_aspect(ratio(look.pixel_aspect))
        .append_vendor_extension(y4m::VendorExtensionString::new(range.into()).map_err(fault)?)
        .write_header(out)
        .map_err(fault)?;
    look.each_frame(scene, |planes| {
        let (luma, chroma) = planes.split_at(width * height);
        let (blue, red) = chroma.split_at(chroma.len() / 2);
        encoder
            .write_frame(&y4m::Frame::new([luma, blue, red], None))
            .map_err(fault)
    })
}

impl Container {
    pub fn of(extension: &str) -> Option<&'static Self> {
        CONTAINERS.iter().find(|own| own.extension == extension)
    }

    pub fn write(&self, scene: &mut Scene, rate: f64, path: &Path) -> Result<()> {
        let (look, sound) = (Look::of(scene)?, Soundtrack::of(scene)?);
        let staged = output::stage(path, |_| Ok(()))?;
        let ([width, height], [worst, usual, best]) = (look.size, self.codecs.rate_factors);
        let factor = scene
            .pixels
            .quality
            .map_or(usual, |own| worst + (best - worst) * f64::from(own) / 100.0);
        let arguments = Arguments::new("error").words(&format!(
            "-f rawvideo -pixel_format yuv420p -video_size {width}x{height} -framerate {rate} -i pipe:0"
        ));
        let arguments = sound.add_to(arguments, self.codecs.sound, self.copies);
        let options = format!(
            "{} {} -crf {factor:.0} {}",
            look.tags(),
            self.codecs.video,
            self.muxer
        );
        let (mut ffmpeg, mut pipe, _) = arguments
            .words(&options)
            .file(staged.written_at())
            .start()?;
        let mut has_broken = false;
        let fed = look.each_frame(scene, |planes| {
            Ok(pipe.write_all(planes).inspect_err(|_| has_broken = true)?)
        });
        drop(pipe);
        // A broken pipe means that ffmpeg has failed, and it says why.
        if fed.is_err() && !has_broken {
            return fed;
        }
        let finished = ffmpeg.finish();
        // Ctrl-C reaches ffmpeg too, which may be the first to stop.
        scene.check()?;
        finished.and(fed).map_err(|error| error.at("write", path))?;
        staged.commit()
    }
}

//! An animation as a video, through the user's ffmpeg.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use super::overlap::Encoding;
use super::{Event, Scene};
use crate::error::{bail, ensure};
use crate::{Error, FileType, Picture, Result, output, picture};

const H264: &str = "-c:v libx264 -preset veryfast -crf 18";
const VP9: &str = "-c:v libvpx-vp9 -crf 24 -b:v 0 -cpu-used 4 -row-mt 1";
/// What players all take. Untagged, they would guess the colour matrix from the size. An older
/// ffmpeg takes its tags from the options, and a newer one from the frames.
const COLORS: &str = "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709,format=yuv420p,\
    setparams=colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1 \
    -colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1";

pub struct Container {
    extension: &'static str,
    codec: &'static str,
    muxer: &'static str,
}

const fn container(extension: &'static str, codec: &'static str, muxer: &'static str) -> Container {
    Container {
        extension,
        codec,
        muxer,
    }
}

const CONTAINERS: &[Container] = &[
    container("mp4", H264, "-f mp4 -movflags +faststart"),
    container("mov", H264, "-f mov -movflags +faststart"),
    container("mkv", H264, "-f matroska"),
    container("webm", VP9, "-f webm"),
];

impl Container {
    pub fn of(extension: &str) -> Option<&'static Self> {
        CONTAINERS.iter().find(|own| own.extension == extension)
    }

    pub fn write(&self, scene: &mut Scene, rate: f64, path: &Path) -> Result<()> {
        let [width, height] = scene.size;
        picture::check_size([width, height, 1])?;
        if width % 2 + height % 2 > 0 {
            let warning = "a video's sides are even, so this one gains a black line";
            (scene.listener)(Event::Warning(warning));
        }
        let staged = output::stage(path, |_| Ok(()))?;
        // Without the prefix, ffmpeg could take a name for an option or an address.
        let mut file = OsString::from("file:");
        file.push(staged.written_at());
        let input = format!(
            "-y -loglevel error -f rawvideo -pixel_format rgba -video_size {width}x{height} \
             -framerate {rate} -i pipe:0"
        );
        let options = [&input, COLORS, self.codec, self.muxer];
        let mut command = Command::new("ffmpeg");
        command.args(options.into_iter().flat_map(str::split_whitespace));
        let mut ffmpeg = match command.arg(file).stdin(Stdio::piped()).spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                bail!("a video needs ffmpeg, which is not on the PATH; .gif and .apng do not")
            }
            started => {
                started.map_err(|error| Error::from(error).at("start", "ffmpeg".as_ref()))?
            }
        };

        let pipe = ffmpeg.stdin.take().expect("it is piped");
        let feed = |_, picture: &Picture| Ok((&pipe).write_all(picture.words.bytes())?);
        let fed = scene.each_frame(FileType::Jpeg, Encoding::InOrder, feed, Ok);
        drop(pipe);
        // A broken pipe means that ffmpeg has failed, and its status says more.
        if fed
            .as_ref()
            .is_err_and(|error| !matches!(error, Error::File(_)))
        {
            _ = ffmpeg.kill();
            ffmpeg.wait()?;
            return fed;
        }
        let status = ffmpeg.wait()?;
        // Ctrl-C reaches ffmpeg too, which may be the first to stop.
        scene.check()?;
        ensure!(
            status.success(),
            "ffmpeg could not write {} ({status})",
            path.display()
        );
        fed.map_err(|error| error.at("feed", "ffmpeg".as_ref()))?;
        staged.commit()
    }
}

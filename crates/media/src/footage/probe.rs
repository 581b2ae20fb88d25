//! Asks ffmpeg what a file holds. It needs no ffprobe, which is not always installed with it.

use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::Result;
use crate::error::{bail, ensure};
use crate::ffmpeg::Arguments;
use crate::yuv::Colors;

/// The rate of a video that states none that could be meant.
const USUAL_RATE: [u32; 2] = [30, 1];
const MOST_RATE: f64 = 1000.0;

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Once it is turned upright.
    pub size: [u32; 2],
    /// So many frames in so many seconds.
    pub rate: [u32; 2],
    pub seconds: Option<f64>,
    /// The width of a pixel over its height.
    pub pixel_aspect: [u32; 2],
    pub is_420: bool,
    /// `None` if it is stored as RGB.
    pub colors: Option<Colors>,
    pub sound_codecs: Vec<String>,
}

impl Facts {
    pub fn frames_per_second(&self) -> f64 {
        f64::from(self.rate[0]) / f64::from(self.rate[1])
    }
}

fn pair(text: &str, separator: char) -> Option<[u32; 2]> {
    let (first, second) = text.trim().split_once(separator)?;
    Some([first.parse().ok()?, second.parse().ok()?]).filter(|own| !own.contains(&0))
}

/// The word after the first `key`.
fn value<'a>(messages: &'a [String], key: &str) -> Option<&'a str> {
    let mut lines = messages.iter().filter(|line| line.contains("showinfo"));
    lines.find_map(|line| line.split_once(key)?.1.split_whitespace().next())
}

/// Decodes the first frame, and lists the times of all, which is quick.
pub fn video(path: &Path) -> Result<Facts> {
    // With one input for both, an older ffmpeg decodes every frame.
    let arguments = Arguments::new("info").input(path).input(path).words(
        "-map 0:V:0 -c copy -f framecrc pipe:1 -map 1:V:0 -frames:v 1 -vf trim=end_frame=1,showinfo=checksum=0 -f null -",
    );
    let (mut ffmpeg, _, packets) = arguments.start()?;
    let seconds = length(BufReader::new(packets));
    let messages = ffmpeg.finish()?;
    let Some(size) = value(&messages, " s:").and_then(|text| pair(text, 'x')) else {
        bail!("it has no frames");
    };
    crate::picture::check_size([size[0], size[1], 1])?;
    let format = value(&messages, " fmt:").unwrap_or_default();
    let tag = |key| {
        value(&messages, key)
            .filter(|own| !matches!(*own, "unknown" | "reserved"))
            .map(str::to_owned)
    };
    let colors = Colors {
        matrix: tag("color_space:"),
        primaries: tag("color_primaries:"),
        transfer: tag("color_trc:"),
        is_full_range: value(&messages, "color_range:") == Some("pc"),
    };
    let rate = value(&messages, "frame_rate:").and_then(|text| pair(text, '/'));
    let is_likely =
        |&[frames, seconds]: &[u32; 2]| f64::from(frames) < MOST_RATE * f64::from(seconds);
    Ok(Facts {
        size,
        rate: rate.filter(is_likely).unwrap_or(USUAL_RATE),
        seconds: Some(seconds),
        pixel_aspect: value(&messages, " sar:")
            .and_then(|text| pair(text, '/'))
            .unwrap_or([1, 1]),
        is_420: ["yuv420p", "yuvj420p", "nv12"]
            .iter()
            .any(|own| format.starts_with(own)),
        colors: (format.starts_with("yuv") || format.starts_with("nv")).then_some(colors),
        sound_codecs: sound_codecs(&messages),
    })
}

pub fn sound(path: &Path) -> Result<Facts> {
    let arguments = Arguments::new("info")
        .input(path)
        .words("-map 0:a:0 -c copy -f framecrc pipe:1");
    let (mut ffmpeg, _, packets) = arguments.start()?;
    let seconds = length(BufReader::new(packets));
    let sound_codecs = sound_codecs(&ffmpeg.finish()?);
    ensure!(seconds > 0.0, "it has no sound");
    Ok(Facts {
        seconds: Some(seconds),
        sound_codecs,
        ..Facts::default()
    })
}

fn sound_codecs(messages: &[String]) -> Vec<String> {
    let input = messages.iter().take_while(|line| {
        !["Input #1", "Output #", "Stream mapping"]
            .iter()
            .any(|end| line.contains(end))
    });
    let codecs = input.filter_map(|line| {
        line.split_once("Stream #0:")?
            .1
            .split_once(": Audio: ")?
            .1
            .split([' ', ','])
            .next()
    });
    codecs.map(str::to_owned).collect()
}

/// When the last packet ends. Each is a line of its stream, two times and its duration.
fn length(packets: impl BufRead) -> f64 {
    let (mut tick, mut end) = ([0, 1], 0);
    for line in packets.lines().map_while(std::io::Result::ok) {
        if let Some(ratio) = line.strip_prefix("#tb 0:") {
            tick = pair(ratio, '/').unwrap_or(tick);
        }
        let mut fields = line
            .split(',')
            .map(|field| field.trim().parse::<i64>().ok())
            .skip(1);
        if let [Some(decoded), Some(shown), Some(duration)] =
            [(); 3].map(|()| fields.next().flatten())
        {
            end = shown.max(decoded).saturating_add(duration).max(end);
        }
    }
    end as f64 * f64::from(tick[0]) / f64::from(tick[1])
}

//! Holds a picture to a golden one.

mod comparison;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use rustc_hash::FxHashSet;
use shadelane_runtime::{Format, Layout};

use crate::error::refuse;
use crate::numbering::Pattern;
use crate::output::resolved;
use crate::{Destination, FileType, Identity, Picture, Result, Scene};
pub use comparison::Comparison;

/// A snapshot test.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// A `.png`, `.exr` or `.npy`. For an animation, a name with `%04d` in it.
    pub golden: PathBuf,
    /// How far a channel may be off, in levels of which 255 span black to white.
    pub tolerance: f32,
    /// How many pixels may be off by more.
    pub allowed_pixels: u64,
    /// Where a failure's difference picture goes, if not beside the golden one.
    pub diff: Option<PathBuf>,
    /// Whether a golden picture that is missing or does not match is written.
    pub update: bool,
}

/// How a snapshot test came out.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// The picture matches.
    Passed,
    /// The golden picture was written.
    Updated,
    /// It does not match, in this way.
    Failed(Failure),
}

/// Why a picture does not match. It displays as a sentence.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    message: String,
    /// `None` if the golden picture is missing, or of another size or depth.
    pub difference: Option<Difference>,
}

/// The figures of a [`Comparison`], and where its picture is.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// How many pixels differ by more than the tolerance.
    pub pixels: u64,
    /// The largest difference, in levels.
    pub largest: f32,
    /// The first pixel that has it.
    pub worst: [u32; 2],
    /// The expected picture, the actual one and their difference, side by side.
    pub picture: PathBuf,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// A frame's path, from a name with a place for its number.
fn numbered(path: &Path, frame: u32) -> Result<PathBuf> {
    match Pattern::parse(path) {
        Some(pattern) => Ok(pattern.path(frame)),
        None => refuse!(
            "for frames, {} needs a place for the number, as in golden-%04d.png",
            path.display()
        ),
    }
}

impl Snapshot {
    /// An exact test, which updates if the environment has `SHADELANE_UPDATE=1`.
    pub fn new(golden: impl Into<PathBuf>) -> Self {
        Self {
            golden: golden.into(),
            tolerance: 0.0,
            allowed_pixels: 0,
            diff: None,
            update: env::var_os("SHADELANE_UPDATE").is_some_and(|value| value == "1"),
        }
    }

    /// The test of one frame. A lone picture has the paths as they are.
    pub fn of_frame(&self, frame: u32, is_animated: bool) -> Result<Self> {
        let mut own = self.clone();
        if is_animated {
            own.golden = numbered(&self.golden, frame)?;
            own.diff = (self.diff.as_deref().map(|diff| numbered(diff, frame))).transpose()?;
        }
        own.file_type()?;
        own.diff.as_deref().map(FileType::of).transpose()?;
        Ok(own)
    }

    fn file_type(&self) -> Result<FileType> {
        match FileType::of(&self.golden) {
            Ok(exact @ (FileType::Png | FileType::Exr | FileType::Npy)) => Ok(exact),
            _ => refuse!("a golden picture is a .png, an .exr or an .npy"),
        }
    }

    /// Refuses a render whose output or difference pictures would replace a golden picture.
    pub fn protect(
        &self,
        frames: Range<u32>,
        is_animated: bool,
        output: Option<&Destination>,
    ) -> Result<()> {
        if frames.end == u32::MAX {
            refuse!("a snapshot of standard input needs its frames or its duration");
        }
        let golden = |frame| self.of_frame(frame, is_animated).map(|own| own.golden);
        let mut existing = FxHashSet::default();
        for path in frames.clone().map(golden) {
            existing.extend(
                Some(path?)
                    .filter(|path| path.exists())
                    .map(|path| Identity::of(&path)),
            );
        }
        let pattern = Pattern::parse(&self.golden).filter(|_| is_animated);
        for frame in frames {
            let diff = self.of_frame(frame, is_animated)?.diff;
            for path in output.map(|own| own.path(frame)).into_iter().chain(diff) {
                let namesake = pattern
                    .as_ref()
                    .and_then(|own| own.frame_of(&resolved(&path)));
                let written = Identity::of(&path);
                let is_written =
                    |frame| golden(frame).is_ok_and(|own| Identity::of(&own) == written);
                if existing.contains(&written)
                    || namesake.into_iter().chain([frame]).any(is_written)
                {
                    refuse!(
                        "only an update may write the golden picture {}",
                        path.display()
                    );
                }
            }
        }
        Ok(())
    }

    /// The golden picture, if there is one. One that is to be updated need not be readable.
    pub fn read_golden(&self) -> Result<Option<Picture>> {
        match self.golden.exists().then(|| Picture::open(&self.golden)) {
            Some(Err(_)) if self.update => Ok(None),
            golden => golden.transpose(),
        }
    }

    /// Draws a frame, by default at the depth of its golden picture, and holds it to that.
    pub fn check_frame(
        &self,
        scene: &mut Scene,
        frame: u32,
        golden: Option<&Picture>,
    ) -> Result<Verdict> {
        let pixels = scene.pixels;
        scene.pixels.format = pixels.format.or(golden.map(|golden| golden.layout.format));
        let actual = scene.picture(frame, self.file_type()?);
        scene.pixels = pixels;
        self.judge(&actual?, golden)
    }

    /// Holds a picture to the golden one. A failure leaves a difference picture.
    pub fn check(&self, actual: &Picture) -> Result<Verdict> {
        let format = actual.layout.format;
        if self.file_type()?.holds(format) != format {
            refuse!(
                "{} cannot hold such pixels exactly: a .png has integers, an .exr 32-bit floats, \
                 and an .npy any",
                self.golden.display()
            );
        }
        self.judge(actual, self.read_golden()?.as_ref())
    }

    fn judge(&self, actual: &Picture, golden: Option<&Picture>) -> Result<Verdict> {
        let usual_diff = self.golden.with_extension("diff.png");
        let verdict = match self.fault(actual, golden, self.diff.as_ref().unwrap_or(&usual_diff))? {
            None => Verdict::Passed,
            Some(_) if self.update => {
                actual.save(&self.golden)?;
                Verdict::Updated
            }
            Some(fault) => return Ok(Verdict::Failed(fault)),
        };
        // What an earlier failure left would now mislead.
        _ = fs::remove_file(usual_diff);
        Ok(verdict)
    }

    /// Says how a picture fails, and unless the golden is to be updated, draws that at `diff`.
    fn fault(
        &self,
        actual: &Picture,
        golden: Option<&Picture>,
        diff: &Path,
    ) -> Result<Option<Failure>> {
        let unlike = |message| {
            Ok(Some(Failure {
                message,
                difference: None,
            }))
        };
        let Some(golden) = golden else {
            return unlike("there is no such golden picture".to_owned());
        };
        let shapes = [actual, golden].map(|own| {
            let Layout {
                format,
                width,
                height,
                layers,
                ..
            } = own.layout;
            (width, height * layers, format)
        });
        if shapes[0] != shapes[1] {
            let [ours, theirs] = shapes.map(|(width, height, format)| {
                let floats = if format == Format::Rgba16Float {
                    " of floats"
                } else {
                    ""
                };
                format!("{width}x{height} at {} bits{floats}", format.words() * 8)
            });
            return unlike(format!("it is {theirs}, but the render is {ours}"));
        }
        let comparison =
            Comparison::new(&actual.words, &golden.words, actual.layout, self.tolerance)?;
        if comparison.different <= self.allowed_pixels {
            return Ok(None);
        }
        if !self.update {
            side_by_side([golden, actual], &comparison)?.save(diff)?;
        }
        let Comparison {
            different,
            largest,
            worst,
            ..
        } = comparison;
        Ok(Some(Failure {
            message: format!("{comparison}; see {}", diff.display()),
            difference: Some(Difference {
                pixels: different,
                largest,
                worst,
                picture: diff.to_owned(),
            }),
        }))
    }
}

/// Two pictures and their difference, or that alone if three would be too large.
fn side_by_side(pictures: [&Picture; 2], comparison: &Comparison) -> Result<Picture> {
    let Layout {
        format,
        width,
        height,
        layers,
        ..
    } = pictures[0].layout;
    let blank =
        |panels: u32| Picture::blank(Layout::new(Format::Rgba8, panels * width, height * layers));
    let mut sheet = blank(3).or_else(|_| blank(1))?;
    let (width, row) = (width as usize, sheet.layout.width as usize);
    let mut paste = |left: usize, pixels: &mut dyn Iterator<Item = u32>| {
        let places = sheet
            .words
            .chunks_mut(row)
            .flat_map(|row| &mut row[left..][..width]);
        places.zip(pixels).for_each(|(to, from)| *to = from);
    };
    for (left, picture) in (0..row - width).step_by(width).zip(pictures) {
        let colors = picture
            .words
            .chunks_exact(format.words())
            .map(|own| format.decode(|word| own[word as usize]));
        paste(
            left,
            &mut colors.map(|color| Format::Rgba8.encode(color)[0]),
        );
    }
    paste(row - width, &mut comparison.picture());
    Ok(sheet)
}

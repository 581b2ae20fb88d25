//! `--expect`: holds a render to a golden picture.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rustc_hash::FxHashSet;
use shadelane::files::{Identity, resolved};
use shadelane::{Comparison, Format, Layout};

use super::numbered::{Pattern, make_folder_of};
use super::{Destination, PixelArguments, Scene};
use crate::console::{self, Reported, Usage};
use crate::files::picture::{FileType, Picture};
use crate::files::{extension, output};

#[derive(clap::Args)]
#[command(next_help_heading = "Snapshot tests")]
pub struct SnapshotArguments {
    /// Fail unless the picture is the same as this .png or .exr; with --frames, a name with %04d
    #[arg(long, value_name = "GOLDEN")]
    expect: Option<PathBuf>,

    /// Let a channel differ by this many levels of 255 [default: 0]
    #[arg(long, value_name = "LEVELS", requires = "expect", value_parser = levels)]
    tolerance: Option<f32>,

    /// Let this many pixels differ by more than the tolerance [default: 0]
    #[arg(long, value_name = "N", requires = "expect")]
    allow_pixels: Option<u64>,

    /// Where a failure's difference picture goes [default: GOLDEN with .diff.png]
    #[arg(long, value_name = "OUT", requires = "expect")]
    diff: Option<PathBuf>,

    /// Write the golden picture if it is missing or does not match
    #[arg(long, requires = "expect")]
    update: bool,
}

fn levels(text: &str) -> Result<f32, &'static str> {
    let levels = text.parse().ok().filter(|&levels| levels >= 0.0);
    levels.ok_or("expected a number from 0")
}

/// One path, or one for each frame.
enum Paths<'a> {
    One(&'a Path),
    Numbered(Pattern),
}

impl<'a> Paths<'a> {
    fn new(path: &'a Path, is_animated: bool) -> Result<Self> {
        match (is_animated, Pattern::parse(path)) {
            (false, _) => Ok(Self::One(path)),
            (true, Some(pattern)) => Ok(Self::Numbered(pattern)),
            (true, None) => bail!(Usage(format!(
                "with --frames, {} needs a place for the number, as in golden-%04d.png",
                path.display()
            ))),
        }
    }

    fn of(&self, frame: u32) -> PathBuf {
        match self {
            Self::One(path) => path.to_path_buf(),
            Self::Numbered(pattern) => pattern.path(frame),
        }
    }
}

/// A snapshot test whose arguments make sense.
pub struct Snapshot<'a> {
    arguments: &'a SnapshotArguments,
    goldens: Paths<'a>,
    diffs: Option<Paths<'a>>,
    file_type: FileType,
}

impl SnapshotArguments {
    pub fn plan(&self, is_animated: bool) -> Result<Option<Snapshot<'_>>> {
        let Some(golden) = &self.expect else {
            return Ok(None);
        };
        let goldens = Paths::new(golden, is_animated)?;
        let file_type = match extension(&goldens.of(0)).as_str() {
            "png" => FileType::Png,
            "exr" => FileType::Exr,
            _ => bail!(Usage("a golden picture is a .png or an .exr".to_owned())),
        };
        let diffs = (self.diff.as_deref()).map(|path| Paths::new(path, is_animated));
        let diffs = diffs.transpose()?;
        if let Some(diffs) = &diffs {
            FileType::of(&diffs.of(0))?;
        }
        Ok(Some(Snapshot {
            arguments: self,
            goldens,
            diffs,
            file_type,
        }))
    }
}

impl Snapshot<'_> {
    /// Refuses a render whose output or difference pictures would replace a golden picture.
    pub fn protect(&self, frames: Range<u32>, output: Option<&Destination>) -> Result<()> {
        let existing = frames.clone().map(|frame| self.goldens.of(frame));
        let existing = existing.filter(|path| path.exists());
        let existing: FxHashSet<_> = existing.map(|path| Identity::of(&path)).collect();
        for frame in frames {
            let diff = self.diffs.as_ref().map(|diffs| diffs.of(frame));
            for path in output.map(|own| own.path(frame)).into_iter().chain(diff) {
                let namesake = match &self.goldens {
                    Paths::Numbered(pattern) => pattern.frame_of(&resolved(&path)),
                    Paths::One(_) => None,
                };
                let written = Identity::of(&path);
                let is_written = |frame| Identity::of(&self.goldens.of(frame)) == written;
                ensure!(
                    !existing.contains(&written)
                        && !namesake.into_iter().chain([frame]).any(is_written),
                    Usage(format!(
                        "only --update may write the golden picture {}",
                        path.display()
                    ))
                );
            }
        }
        Ok(())
    }

    /// The size of a frame's golden picture, if it has one.
    pub fn size(&self, frame: u32) -> Option<[u32; 2]> {
        let size = image::image_dimensions(self.goldens.of(frame));
        size.ok().map(Into::into)
    }

    pub fn check(&self, scene: &mut Scene, pixels: PixelArguments) -> Result<()> {
        let mut has_failed = false;
        for frame in scene.frames.clone() {
            has_failed |= !self.check_frame(scene, frame, pixels)?;
        }
        if has_failed {
            console::say("help: if the new picture is right, run again with --update");
            bail!(Reported);
        }
        Ok(())
    }

    fn check_frame(&self, scene: &mut Scene, frame: u32, pixels: PixelArguments) -> Result<bool> {
        let path = self.goldens.of(frame);
        let golden = path.exists().then(|| Picture::read(&path)).transpose();
        let golden = match self.arguments.update {
            true => golden.unwrap_or(None),
            false => golden?,
        };
        let mut layout = pixels.layout(self.file_type, scene.size)?;
        if let (None, Some(golden)) = (pixels.depth, &golden) {
            layout.format = golden.layout.format;
        }
        scene.background = pixels.background(self.file_type);
        let actual = scene.picture(frame, layout)?;

        let usual_diff = path.with_extension("diff.png");
        let diff = (self.diffs.as_ref()).map_or(usual_diff.clone(), |diffs| diffs.of(frame));
        let name = path.display();
        match self.fault(&actual, golden.as_ref(), &diff)? {
            None => {}
            Some(_) if self.arguments.update => {
                make_folder_of(&path)?;
                output::write(&path, |out| actual.write(self.file_type, out))?;
                console::say(format_args!("updated {name}"));
            }
            Some(fault) => {
                console::say(format_args!("error: {name}: {fault}"));
                return Ok(false);
            }
        }
        // What an earlier failure left would now mislead.
        _ = fs::remove_file(usual_diff);
        Ok(true)
    }

    /// Says how a picture fails, and unless the golden is to be updated, draws that at `diff`.
    fn fault(
        &self,
        actual: &Picture,
        golden: Option<&Picture>,
        diff: &Path,
    ) -> Result<Option<String>> {
        let Some(golden) = golden else {
            return Ok(Some("there is no such golden picture".to_owned()));
        };
        let [ours, theirs] = [actual, golden].map(|picture| {
            let Layout { width, height, .. } = picture.layout;
            let bits = picture.layout.format.words() * 8;
            format!("{width}x{height} at {bits} bits")
        });
        if ours != theirs {
            return Ok(Some(format!("it is {theirs}, but the render is {ours}")));
        }
        let tolerance = self.arguments.tolerance.unwrap_or(0.0);
        let comparison = Comparison::new(&actual.words, &golden.words, actual.layout, tolerance)?;
        if comparison.different <= self.arguments.allow_pixels.unwrap_or(0) {
            return Ok(None);
        }
        if !self.arguments.update {
            let Layout { width, height, .. } = actual.layout;
            let mut picture = Picture::blank(Layout::new(Format::Rgba8, width, height))?;
            (picture.words.iter_mut().zip(comparison.picture())).for_each(|(to, from)| *to = from);
            make_folder_of(diff)?;
            output::write(diff, |out| picture.write(FileType::of(diff)?, out))?;
        }
        Ok(Some(format!("{comparison}; see {}", diff.display())))
    }
}

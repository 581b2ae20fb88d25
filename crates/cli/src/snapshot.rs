//! `--expect`: holds a render to a golden picture.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use shadelane::media::{Picture, Scene, Snapshot, Verdict};

use crate::console::{self, Reported};

#[derive(clap::Args)]
#[command(next_help_heading = "Snapshot tests")]
pub struct SnapshotArguments {
    /// Fail unless the picture is the same as this .png, .exr or .npy; with --frames, a name with %04d
    #[arg(long, value_name = "GOLDEN", group = "report")]
    expect: Option<PathBuf>,

    /// Let a channel differ by this many levels of 255 [default: 0]
    #[arg(long, value_name = "LEVELS", requires = "expect", value_parser = levels)]
    tolerance: Option<f32>,

    /// Let this many pixels differ by more than the tolerance [default: 0]
    #[arg(long, value_name = "N", requires = "expect")]
    allow_pixels: Option<u64>,

    /// Where a failure's expected, actual and difference pictures go, side by side [default: GOLDEN with .diff.png]
    #[arg(long, value_name = "OUT", requires = "expect")]
    diff: Option<PathBuf>,

    /// Write the golden picture if it is missing or does not match, as SHADELANE_UPDATE=1 does
    #[arg(long, requires = "expect")]
    update: bool,
}

fn levels(text: &str) -> Result<f32, &'static str> {
    let levels = text.parse().ok().filter(|&levels| levels >= 0.0);
    levels.ok_or("expected a number from 0")
}

impl SnapshotArguments {
    pub fn snapshot(&self) -> Option<Snapshot> {
        let usual = Snapshot::new(self.expect.as_ref()?);
        Some(Snapshot {
            tolerance: self.tolerance.unwrap_or(0.0),
            allowed_pixels: self.allow_pixels.unwrap_or(0),
            diff: self.diff.clone(),
            update: self.update || usual.update,
            ..usual
        })
    }
}

/// Checks every frame. `first` is the golden picture of the first, which has been read already.
pub fn check(
    snapshot: &Snapshot,
    scene: &mut Scene,
    first: Option<Picture>,
    as_json: bool,
) -> Result<()> {
    let (mut first, mut has_failed) = (Some(first), false);
    for frame in scene.frames.clone() {
        let own = snapshot.of_frame(frame, scene.frames_per_second.is_some())?;
        let golden = first.take().map_or_else(|| own.read_golden(), Ok)?;
        let name = own.golden.display();
        scene.reaches(frame)?;
        let verdict = own.check_frame(scene, frame, golden.as_ref())?;
        has_failed |= matches!(verdict, Verdict::Failed(_));
        match verdict {
            _ if as_json => console::print(to_json(&own, frame, &verdict))?,
            Verdict::Passed => {}
            Verdict::Updated => console::say(format_args!("updated {name}")),
            Verdict::Failed(fault) => console::say(format_args!("error: {name}: {fault}")),
        }
    }
    if has_failed {
        console::say("help: if the new picture is right, run again with --update");
    }
    ensure!(!has_failed, Reported);
    Ok(())
}

fn to_json(snapshot: &Snapshot, frame: u32, verdict: &Verdict) -> Value {
    let (word, failure) = match verdict {
        Verdict::Passed => ("passed", None),
        Verdict::Updated => ("updated", None),
        Verdict::Failed(failure) => ("failed", Some(failure)),
    };
    let difference = failure.and_then(|own| own.difference.as_ref());
    json!({
        "golden": snapshot.golden.to_string_lossy(),
        "frame": frame,
        "ok": failure.is_none(),
        "verdict": word,
        "message": failure.map(ToString::to_string),
        "different": difference.map(|own| own.pixels),
        "largest": difference.map(|own| own.largest),
        "worst": difference.map(|own| own.worst),
        "diff": difference.map(|own| own.picture.to_string_lossy()),
    })
}

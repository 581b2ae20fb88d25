//! An animation as a file for each frame.

use std::path::{Path, PathBuf};

use super::Scene;
use super::overlap::Encoding;
use crate::numbering::Pattern;
use crate::{FileType, Picture, Result, output};

pub fn write(scene: &mut Scene, pattern: &Pattern, file_type: FileType) -> Result<()> {
    write_each(scene, |frame| Ok((pattern.path(frame), file_type)))
}

/// Writes each frame under the name of the picture that it was drawn from.
pub fn write_namesakes(scene: &mut Scene, folder: &Path, originals: &[PathBuf]) -> Result<()> {
    write_each(scene, |frame| {
        let original = &originals[(frame as usize).min(originals.len() - 1)];
        let mut path = folder.join(original.file_name().unwrap_or_default());
        if FileType::of(&path).is_err() {
            path.add_extension("png");
        }
        FileType::of(&path).map(|file_type| (path, file_type))
    })
}

fn write_each(
    scene: &mut Scene,
    file_of: impl Fn(u32) -> Result<(PathBuf, FileType)> + Sync,
) -> Result<()> {
    let quality = scene.pixels.quality;
    let write = |frame, picture: &Picture| {
        let (path, file_type) = file_of(frame)?;
        output::write(&path, |out| {
            picture.write_at_quality(file_type, quality, out)
        })
    };
    scene.each_frame_as(|frame| Ok(file_of(frame)?.1), Encoding::Parallel, write, Ok)
}

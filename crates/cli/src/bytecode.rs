//! Files of a GPU's machine code.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use shadelane::r700;

/// It leaves room for a long log.
const MAX_BYTES: u64 = 64 << 20;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let (mut bytes, name) = (Vec::new(), path.display());
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    if bytes.len() as u64 > MAX_BYTES {
        bail!("{name} is past the limit of {} MiB", MAX_BYTES >> 20);
    }
    Ok(bytes)
}

/// The programs of a binary or a log, or only the one whose `number` is given, counting from 1.
pub fn read_r700(path: &Path, number: Option<usize>) -> Result<Vec<r700::Shader>> {
    let name = path.display();
    let mut shaders = r700::read(&read(path)?).with_context(|| name.to_string())?;
    match number {
        None => Ok(shaders),
        Some(number) if (1..=shaders.len()).contains(&number) => {
            Ok(vec![shaders.swap_remove(number - 1)])
        }
        Some(number) => bail!("{name} has no program {number}: it holds {}", shaders.len()),
    }
}

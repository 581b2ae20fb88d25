use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use shadelane::interface::{BlockKind, Interface};
use shadelane::{Checked, Stage};

use crate::console::{self, Reported, Usage};
use crate::diagnostics;
use crate::source::SourceArguments;

/// Report a shader's errors and warnings
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane check effect.agsl
  shadelane check --library --std 300es --json noise.glsl")]
pub struct Arguments {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Do not ask for a `main`
    #[arg(long)]
    library: bool,

    /// Print a line of JSON for each file, with its diagnostics and uniforms
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    source: SourceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut all_pass = true;
    for path in &arguments.files {
        let checked = match arguments
            .source
            .read(path)
            .and_then(|file| file.each_pass())
        {
            Err(error) if error.is::<Usage>() => return Err(error),
            passes => passes
                .map(|own| Vec::from_iter(own.iter().map(|pass| pass.check(arguments.library)))),
        };
        all_pass &= checked
            .as_ref()
            .is_ok_and(|own| own.iter().all(|pass| pass.interface.is_some()));
        match &checked {
            _ if arguments.json => console::print(report(path, &checked))?,
            Ok(passes) => passes
                .iter()
                .for_each(|pass| console::show(&pass.diagnostics)),
            Err(error) => console::say(format_args!("error: {error:#}")),
        }
    }
    ensure!(all_pass, Reported);
    Ok(())
}

fn report(path: &Path, checked: &Result<Vec<Checked>>) -> Value {
    let passes = checked.as_deref().unwrap_or_default();
    let diagnostics = match checked {
        Ok(passes) => passes
            .iter()
            .flat_map(|pass| diagnostics::to_json(&pass.diagnostics))
            .collect(),
        Err(error) => diagnostics::placeless(error),
    };
    json!({
    "file": path.to_string_lossy(),
    "ok": checked.is_ok() && passes.iter().all(|pass| pass.interface.is_some()),
    "diagnostics": diagnostics,
    "uniforms": Vec::from_iter(passes.iter().flat_map(|pass| &pass.interface).flat_map(uniforms)),
    })
}

/// All that `-u`, `-i` and `--image` can name.
fn uniforms(interface: &Interface) -> Vec<Value> {
    let loose = interface.uniforms.iter().map(|uniform| &uniform.field);
    let blocks = interface.blocks.iter();
    let members = blocks
        .filter(|b| b.kind == BlockKind::Uniform)
        .flat_map(|b| &b.fields);
    let fields = (loose.chain(members)).map(|f| (f.name.as_str(), f.type_name.as_str()));
    let textures = interface.textures.iter();
    let textures = textures.map(|texture| (bare(&texture.name), texture.type_name.as_str()));
    let children = interface.children.iter().map(|child| {
        let type_name = match child.stage {
            Stage::ColorFilter => "colorFilter",
            Stage::Blender => "blender",
            _ => "shader",
        };
        (child.name.as_str(), type_name)
    });
    let mut all: Vec<_> = fields.chain(textures).chain(children).collect();
    all.dedup();
    let entry = |(name, type_name)| json!({"name": name, "type": type_name});
    all.into_iter().map(entry).collect()
}

/// The name of the array that `name` is an element of, or else `name`.
fn bare(name: &str) -> &str {
    let element = name.rsplit_once('[').filter(|_| name.ends_with(']'));
    element.map_or(name, |(array, _)| bare(array))
}

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use serde_json::{Value, json};
use shadelane::files::{has_extension, read_text};
use shadelane::interface::{BlockKind, Interface};
use shadelane::media::{Identity, is_standard_stream};
use shadelane::{Checked, Dialect, MAX_SOURCE_BYTES, Stage, embedded, project};
use walkdir::{DirEntry, WalkDir};

use crate::console::{self, Reported, Usage};
use crate::diagnostics::{self, Format};
use crate::source::{SourceArguments, SourceFile};

/// Folders that hold what a build made or fetched.
const GENERATED: [&str; 3] = ["node_modules", "target", "build"];

/// Report a shader's errors and warnings
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane check effect.agsl
  shadelane check app/src --format github
  shadelane check --library --std 300es --json noise.glsl")]
pub struct Arguments {
    /// Shaders, projects, Kotlin or TypeScript files with effects in their strings, folders of
    /// those, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Do not ask for a `main`
    #[arg(long)]
    library: bool,

    /// How to print each message
    #[arg(long, default_value = "human", conflicts_with = "json")]
    format: Format,

    /// Print a line of JSON for each file, with its diagnostics and uniforms
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    source: SourceArguments,
}

/// What was found in one file.
#[derive(Default)]
struct Findings {
    /// One for each pass or effect.
    checked: Vec<Checked>,
    /// The lines of the effects that could not be checked.
    unknown_lines: Vec<u32>,
    /// The other files that it is made of.
    parts: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut all_pass = true;
    for named in &arguments.files {
        let results = match named.is_dir() {
            true => check_folder(arguments, named)?,
            false => vec![(named.clone(), check_file(arguments, named, false))],
        };
        for (path, findings) in results {
            let findings = match findings {
                Err(error) if error.is::<Usage>() => return Err(error),
                other => other,
            };
            all_pass &= passes(&findings);
            print(arguments, &path, &findings)?;
        }
    }
    ensure!(all_pass, Reported);
    Ok(())
}

fn passes(findings: &Result<Findings>) -> bool {
    findings
        .as_ref()
        .is_ok_and(|own| own.checked.iter().all(|pass| pass.interface.is_some()))
}

/// A file that another includes, or that a project has, is checked only as a part of that.
fn check_folder(arguments: &Arguments, folder: &Path) -> Result<Vec<(PathBuf, Result<Findings>)>> {
    let is_own = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !GENERATED.contains(&&*name)
    };
    let entries: Vec<_> = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_own)
        .collect::<Result<_, _>>()?;
    let paths = entries
        .into_par_iter()
        .map(DirEntry::into_path)
        .filter(|path| path.is_file() && may_hold_shaders(path));
    let mut results: Vec<_> = paths
        .map(|path| (path.clone(), check_file(arguments, &path, true)))
        .collect();
    let mut parts = HashSet::new();
    for (path, findings) in &results {
        let named = findings
            .iter()
            .flat_map(|own| &own.parts)
            .map(|part| Identity::of(part));
        parts.extend(named.filter(|part| *part != Identity::of(path)));
    }
    results.retain(|(path, _)| !parts.contains(&Identity::of(path)));
    ensure!(
        !results.is_empty(),
        "there are no shaders in {}",
        folder.display()
    );
    Ok(results)
}

fn may_hold_shaders(path: &Path) -> bool {
    let has = |test: &dyn Fn(&str) -> bool| read_text(path).is_ok_and(|text| test(&text));
    match Dialect::of_file(path) {
        Some(_) => true,
        None if embedded::is_host(path) => has(&|text| !embedded::effects(path, text).is_empty()),
        None if has_extension(path, "json") => {
            has(&|text| text.to_ascii_lowercase().contains("\"renderpass\""))
        }
        None => {
            project::is_project(path)
                && has(&|text| {
                    text.contains("[image]") && project::Sources::from_text(text, path).is_ok()
                        || text.contains("iChannel")
                })
        }
    }
}

/// With `may_be_library`, a file is not faulted for having no `main`.
fn check_file(arguments: &Arguments, path: &Path, may_be_library: bool) -> Result<Findings> {
    let (source, mut findings) = (&arguments.source, Findings::default());
    let mut files = Vec::new();
    if source.is_host(path) {
        let effects = embedded::effects(path, &read_text(path)?);
        if effects.is_empty() {
            console::warn(format_args!(
                "{} has no string with an SkSL `main`",
                path.display()
            ));
        }
        for effect in effects {
            match effect.unknown_line {
                Some(line) => findings.unknown_lines.push(line),
                None => files.push(source.with_effect(path, effect)?),
            }
        }
    } else {
        let file = if is_standard_stream(path) {
            source.with_text(path, standard_input()?)?
        } else {
            source.read(path)?
        };
        let sources = file.passes(|_| false)?;
        findings.parts.extend(
            sources
                .iter()
                .flat_map(|own| own.texts())
                .map(|own| own.0.into()),
        );
        files = file.each_pass()?;
    }
    let check = |file: &SourceFile| {
        let checked = file.check(arguments.library);
        let lacks_main = checked
            .diagnostics
            .iter()
            .any(|own| own.message.contains("no `main`"));
        if lacks_main && may_be_library {
            file.check(true)
        } else {
            checked
        }
    };
    findings.checked = files.iter().map(check).collect();
    findings.parts.extend(
        files
            .iter()
            .flat_map(|file| file.included().into_keys())
            .map(PathBuf::from),
    );
    Ok(findings)
}

fn standard_input() -> Result<String> {
    let mut bytes = Vec::new();
    if io::stdin()
        .take(MAX_SOURCE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?
        > MAX_SOURCE_BYTES
    {
        bail!(
            "standard input is past the limit of {} MiB",
            MAX_SOURCE_BYTES >> 20
        );
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn print(arguments: &Arguments, path: &Path, findings: &Result<Findings>) -> Result<()> {
    let checked = findings.as_ref().map_or(&[][..], |own| &own.checked);
    let file = path.to_string_lossy();
    let mut others = findings
        .as_ref()
        .err()
        .map_or(Vec::new(), diagnostics::placeless);
    for line in findings.iter().flat_map(|own| &own.unknown_lines) {
        let message =
            "this effect is not checked, since the code that goes here is not in the file";
        others.push(json!({"severity": "warning", "file": file, "line": line, "column": 1, "message": message}));
    }
    if arguments.format == Format::Human && !arguments.json {
        let mut shown = HashSet::new();
        let distinct = checked
            .iter()
            .filter(|own| shown.insert(own.diagnostics.to_string()));
        distinct.for_each(|own| console::show(&own.diagnostics));
        others
            .iter()
            .for_each(|own| console::say(Format::Human.line(own, &file)));
        return Ok(());
    }
    let mut all = Vec::new();
    for diagnostic in checked
        .iter()
        .flat_map(|own| diagnostics::to_json(&own.diagnostics))
        .chain(others)
    {
        if !all.contains(&diagnostic) {
            all.push(diagnostic);
        }
    }
    if !arguments.json {
        return all
            .iter()
            .try_for_each(|own| console::print(arguments.format.line(own, &file)));
    }
    let uniforms = Vec::from_iter(
        checked
            .iter()
            .flat_map(|own| &own.interface)
            .flat_map(uniforms),
    );
    console::print(
        json!({"file": file, "ok": passes(findings), "diagnostics": all, "uniforms": uniforms}),
    )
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

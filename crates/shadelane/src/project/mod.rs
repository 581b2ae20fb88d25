//! Shadertoys of several passes: Common, Buffers A to D, and Image.
//!
//! A [`Project`] is read from the site's JSON or from a TOML file, and a [`Player`] runs it.
//!
//! ```
//! use shadelane::project::{Player, Project};
//! use shadelane::{Format, Layout, RunOptions, Target, Timeline};
//!
//! let text = r#"
//!     [buffer_a]
//!     code = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p) + 1.0; }"
//!     iChannel0 = "buffer_a"
//!
//!     [image]
//!     code = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p); }"
//!     iChannel0 = "buffer_a"
//! "#;
//! let project = Project::from_toml(text, "count.toml".as_ref())?;
//! let mut player = Player::new(&project, [1, 1], Timeline::new(60.0))?;
//! let (mut pixel, options) = ([0f32; 4], RunOptions::default());
//! let target = Target::new(&mut pixel, Layout::new(Format::Rgba32, 1, 1))?;
//! player.frame(9, &options)?.render(&target, &options)?;
//! assert_eq!(pixel, [10.0, 10.0, 10.0, 1.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod channel;
mod json;
mod player;
#[cfg(feature = "media")]
mod scene;
mod toml;

use std::fmt;
use std::path::Path;

use crate::files::{self, Includes};
use shadelane_front::hosts::CHANNELS;

use crate::files::has_extension;
use crate::{CompileOptions, Diagnostics, Kind, Language, Shader, Source};
use channel::{Channel, Feed};
pub use player::Player;

/// The passes, in their usual order. All but the last draw a buffer.
const PASSES: [&str; 5] = ["buffer_a", "buffer_b", "buffer_c", "buffer_d", "image"];
const IMAGE: usize = PASSES.len() - 1;

/// A compiled multipass Shadertoy.
#[derive(Clone, Debug)]
pub struct Project {
    /// In the order that they run, so the image comes last.
    passes: Vec<Pass>,
    uniforms: Vec<(String, Vec<f64>)>,
    notes: Vec<String>,
}

#[derive(Clone, Debug)]
struct Pass {
    /// Its place in [`PASSES`].
    index: usize,
    shader: Shader,
    channels: [Option<Channel>; 4],
}

/// A project as its file has it.
#[derive(Default)]
struct Draft {
    common: Option<Code>,
    /// Each with its place in [`PASSES`]. The buffers run in this order.
    passes: Vec<(usize, Code, [Option<Channel>; 4])>,
    uniforms: Vec<(String, Vec<f64>)>,
    notes: Vec<String>,
}

struct Code {
    name: String,
    text: String,
}

/// Why a project could not be loaded.
#[derive(Debug)]
pub enum LoadError {
    /// The project file is at fault, or a file that it names cannot be read.
    File(String),
    /// A pass's code is at fault.
    Compile(Diagnostics),
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            LoadError::File(message) => f.write_str(message),
            LoadError::Compile(diagnostics) => diagnostics.fmt(f),
        }
    }
}

impl std::error::Error for LoadError {}

/// Whether a file's extension is that of a project: `.json` or `.toml`.
pub fn is_project(path: &Path) -> bool {
    has_extension(path, "json") || has_extension(path, "toml")
}

impl Project {
    /// Reads and compiles a `.json` or `.toml` file. Of `options`, the language and stage are
    /// ignored, and by default `#include` may read the project's folder.
    pub fn load(path: &Path, options: &CompileOptions) -> Result<Self, LoadError> {
        let text = files::read_text(path).map_err(|error| LoadError::File(error.to_string()))?;
        let read = match has_extension(path, "json") {
            true => json::read,
            false => toml::read,
        };
        Self::compile(read, &text, path, options)
    }

    /// Compiles the site's JSON. Its pictures are looked for beside `path`.
    pub fn from_json(text: &str, path: &Path) -> Result<Self, LoadError> {
        Self::compile(json::read, text, path, &CompileOptions::default())
    }

    /// Compiles a project file. The files that it names are relative to `path`.
    pub fn from_toml(text: &str, path: &Path) -> Result<Self, LoadError> {
        Self::compile(toml::read, text, path, &CompileOptions::default())
    }

    /// The name and shader of each pass, in the order that they run.
    pub fn passes(&self) -> impl Iterator<Item = (&'static str, &Shader)> {
        (self.passes.iter()).map(|pass| (PASSES[pass.index], &pass.shader))
    }

    /// What was left out, such as a sound pass.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    fn compile(
        read: fn(&str, &Path) -> Result<Draft, String>,
        text: &str,
        path: &Path,
        options: &CompileOptions,
    ) -> Result<Self, LoadError> {
        let fault = |why: String| LoadError::File(format!("{}: {why}", path.display()));
        let mut draft = read(text.trim_start_matches('\u{feff}'), path).map_err(fault)?;
        draft.passes.sort_by_key(|pass| pass.0 == IMAGE);
        if draft.passes.last().is_none_or(|pass| pass.0 != IMAGE) {
            return Err(fault("the project has no image pass".to_owned()));
        }
        let includes = Includes {
            shader: Some(path),
            folders: &[],
        };
        let include = |wanted: &str, includer: &str| includes.find(wanted, includer);
        let mut passes = Vec::new();
        for (index, code, channels) in draft.passes {
            let samplers = unusual_samplers(&channels);
            let mut preludes = vec![Source::new("<channels>", &samplers)];
            preludes.extend(draft.common.as_ref().map(Code::source));
            let options = CompileOptions {
                language: Language::Glsl,
                stage: Some(Kind::Fragment),
                include: options.include.or(Some(&include)),
                preludes: &preludes,
                keeps_alpha: index != IMAGE,
                ..*options
            };
            let shader = Shader::compile(&[code.source()], &options).map_err(LoadError::Compile)?;
            passes.push(Pass {
                index,
                shader,
                channels,
            });
        }
        Ok(Self {
            passes,
            uniforms: draft.uniforms,
            notes: draft.notes,
        })
    }
}

/// Declares the channels that are not the usual `sampler2D`.
fn unusual_samplers(channels: &[Option<Channel>; 4]) -> String {
    let declared = channels.iter().zip(CHANNELS).filter_map(|(channel, name)| {
        let sampler_type = channel.as_ref()?.sampler_type;
        (sampler_type != "sampler2D").then(|| format!("uniform highp {sampler_type} {name};\n"))
    });
    declared.collect()
}

impl Code {
    fn source(&self) -> Source<'_> {
        Source::new(&self.name, &self.text)
    }
}

/// The place in [`PASSES`] of a name such as `buffer_a`, `BufferA` or `Buf A`.
fn pass_index(name: &str) -> Option<usize> {
    let plain = |name: &str| {
        let letters = name.to_ascii_lowercase().replace([' ', '_'], "");
        letters.replace("buffer", "buf")
    };
    PASSES.iter().position(|own| plain(own) == plain(name))
}

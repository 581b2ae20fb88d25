//! Shadertoys of several passes: Common, Buffers A to D, Cube A, Image and Sound.
//!
//! A [`Project`] is read from the site's JSON, from a TOML file, or from a lone shader that its host
//! would give buffers or inputs. A [`Player`] runs it.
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
#[cfg(feature = "debug")]
mod faults;
mod files;
mod hosted;
mod json;
mod player;
mod playing;
mod scene;
mod site_media;
mod sources;
mod stand_ins;
mod toml;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use shadelane_front::hosts::CHANNELS;

use crate::files::has_extension;
use crate::{CompileOptions, Diagnostics, Shader};
pub use player::Player;
pub use sources::Sources;
use sources::{PassSource, Role};

/// A compiled shader of several passes.
#[derive(Clone, Debug)]
pub struct Project {
    sources: Arc<Sources>,
    /// Those that draw, in the order that they run.
    passes: Vec<Pass>,
    /// A fault in it need not stop the picture.
    sound: Option<Pass>,
    notes: Vec<String>,
}

#[derive(Clone, Debug)]
struct Pass {
    source: PassSource,
    shader: Shader,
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
    /// Reads and compiles a `.json` or `.toml` file, or a shader. Of `options`, the language and stage
    /// are ignored, and by default `#include` may read the project's folder.
    pub fn load(path: &Path, options: &CompileOptions) -> Result<Self, LoadError> {
        Self::compile(Sources::load(path)?, options)
    }

    /// Compiles the site's JSON. Its pictures are looked for beside `path`.
    pub fn from_json(text: &str, path: &Path) -> Result<Self, LoadError> {
        Self::compile(
            Sources::read(json::read, text, path)?,
            &CompileOptions::default(),
        )
    }

    /// Compiles a project file. The files that it names are relative to `path`.
    pub fn from_toml(text: &str, path: &Path) -> Result<Self, LoadError> {
        Self::compile(
            Sources::read(toml::read, text, path)?,
            &CompileOptions::default(),
        )
    }

    /// Compiles each pass, with `options` as for [`Project::load`].
    pub fn compile(sources: Sources, options: &CompileOptions) -> Result<Self, LoadError> {
        let (mut passes, mut sound, mut notes) = (Vec::new(), None, Vec::new());
        for source in &sources.passes {
            let compiled = sources.with_source(source, options, Shader::compile);
            let pass = compiled.map(|shader| Pass {
                source: source.clone(),
                shader,
            });
            match (source.role, pass) {
                (Role::Sound, Ok(pass)) => sound = Some(pass),
                (Role::Sound, Err(errors)) if sources.passes.len() > 1 => {
                    notes.push(format!(
                        "the sound pass is left out, since it does not compile:\n{errors}"
                    ));
                }
                (_, pass) => passes.push(pass.map_err(LoadError::Compile)?),
            }
        }
        Ok(Self {
            sources: Arc::new(sources),
            passes,
            sound,
            notes,
        })
    }

    /// The name and shader of each pass that draws, in the order that they run.
    pub fn passes(&self) -> impl Iterator<Item = (&str, &Shader)> {
        self.passes
            .iter()
            .map(|pass| (pass.source.name.as_str(), &pass.shader))
    }

    /// What it was compiled from.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// What was left out.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

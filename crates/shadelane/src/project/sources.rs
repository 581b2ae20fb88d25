//! A project as its files have it, before it is compiled.

use std::path::{Path, PathBuf};

use shadelane_front::hosts::table::{CUBE_ENTRY, SOUND_ENTRY};
use shadelane_front::hosts::{CHANNELS, Wiring};

use super::channel::{Channel, Input};
use super::{LoadError, hosted, json, toml};
use crate::files::{self, Includes, has_extension};
use crate::{Color, CompileOptions, Error, Format, Instance, Kind, Language, Source};

pub(super) const BUFFERS: [&str; 4] = ["buffer_a", "buffer_b", "buffer_c", "buffer_d"];
pub(super) const CUBE: &str = "cube_a";
pub(super) const IMAGE: &str = "image";
pub(super) const SOUND: &str = "sound";

/// The code and the channels of each pass of a project.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub(super) path: PathBuf,
    pub(super) common: Option<Code>,
    /// In the order that they run.
    pub(super) passes: Vec<PassSource>,
    pub(super) uniforms: Vec<(String, Setting)>,
}

#[derive(Clone, Debug)]
pub(super) struct PassSource {
    pub name: String,
    pub role: Role,
    pub code: Code,
    /// A macro that makes a shared file draw this pass.
    pub switch: Option<String>,
    /// By the sampler's name.
    pub channels: Vec<(String, Channel)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Buffer(Format),
    Cube,
    Image,
    Sound,
}

#[derive(Clone, Debug)]
pub(super) struct Code {
    pub name: String,
    pub text: String,
}

/// The value of a uniform.
#[derive(Clone, Debug)]
pub(super) enum Setting {
    Numbers(Vec<f64>),
    Color(Color),
}

impl Setting {
    pub fn apply(&self, instance: &mut Instance, name: &str) -> Result<(), Error> {
        match self {
            Self::Numbers(numbers) => instance.set_uniform(name, numbers),
            Self::Color(color) => instance.set_color(name, *color),
        }
    }
}

impl Code {
    pub fn read(path: &Path) -> Result<Self, String> {
        let text = files::read_text(path).map_err(|error| error.to_string())?;
        Ok(Self {
            name: path.to_string_lossy().into_owned(),
            text,
        })
    }

    /// Code that a project file holds.
    pub fn within(path: &Path, pass: &str, text: String) -> Self {
        Self {
            name: format!("{} ({pass})", path.display()),
            text,
        }
    }

    fn source(&self) -> Source<'_> {
        Source::new(&self.name, &self.text)
    }
}

impl PassSource {
    /// Its role is that of the site's pass of this name, or else a buffer's.
    pub fn new(name: &str, code: Code) -> Self {
        let role = match name {
            CUBE => Role::Cube,
            IMAGE => Role::Image,
            SOUND => Role::Sound,
            _ => Role::Buffer(Format::Rgba32),
        };
        Self {
            name: name.to_owned(),
            role,
            code,
            switch: None,
            channels: Vec::new(),
        }
    }

    pub fn channel(&self, name: &str) -> Option<&Channel> {
        self.channels
            .iter()
            .find(|own| own.0 == name)
            .map(|own| &own.1)
    }

    pub fn set_channel(&mut self, name: &str, channel: Channel) {
        self.channels.retain(|own| own.0 != name);
        self.channels.push((name.to_owned(), channel));
    }

    /// The passes that it reads.
    pub fn buffers(&self) -> impl Iterator<Item = &str> {
        self.channels
            .iter()
            .filter_map(|(_, channel)| channel.pass())
    }

    /// Declares the channels that are not the usual `sampler2D`.
    fn unusual_samplers(&self) -> String {
        let usual = self
            .channels
            .iter()
            .filter(|own| CHANNELS.contains(&&*own.0));
        let typed =
            usual.filter_map(|(name, channel)| Some((name, channel.kind.unusual_sampler()?)));
        typed
            .map(|(name, ty)| format!("uniform highp {ty} {name};\n"))
            .collect()
    }
}

/// Whether two names are one pass's, as `buffer_a`, `BufferA` and `Buf A` are.
pub(super) fn is_same_pass(first: &str, second: &str) -> bool {
    let plain = |name: &str| {
        name.to_ascii_lowercase()
            .replace([' ', '_'], "")
            .replace("buffer", "buf")
    };
    plain(first) == plain(second)
}

/// The site's pass that a name stands for.
pub(super) fn site_pass(name: &str) -> Option<&'static str> {
    BUFFERS
        .into_iter()
        .chain([CUBE, IMAGE, SOUND])
        .find(|own| is_same_pass(own, name))
}

impl Sources {
    /// Reads a `.json` or `.toml` file, or a GLSL fragment shader.
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        let text = files::read_text(path).map_err(|error| LoadError::File(error.to_string()))?;
        Self::from_text(&text, path)
    }

    /// As [`Sources::load`], with the file's text.
    pub fn from_text(text: &str, path: &Path) -> Result<Self, LoadError> {
        match (has_extension(path, "json"), has_extension(path, "toml")) {
            (true, _) => Self::read(json::read, text, path),
            (_, true) => Self::read(toml::read, text, path),
            _ => Self::read(hosted::read, text, path),
        }
    }

    /// Whether the host of a lone GLSL file would give it buffers, inputs or a sound. A buffer does
    /// not count if the caller `binds` its sampler.
    pub fn is_wired(text: &str, binds: impl Fn(&str) -> bool) -> bool {
        Wiring::of(text).is_some_and(|wiring| {
            let mut samplers = wiring
                .buffers
                .iter()
                .map(|own| &*own.1)
                .chain(wiring.backbuffer);
            wiring.has_sound || !wiring.channels.is_empty() || samplers.any(|name| !binds(name))
        })
    }

    pub(super) fn read(
        read: fn(&str, &Path) -> Result<Self, String>,
        text: &str,
        path: &Path,
    ) -> Result<Self, LoadError> {
        let fault = |why: String| LoadError::File(format!("{}: {why}", path.display()));
        let sources = read(text.trim_start_matches('\u{feff}'), path).map_err(fault)?;
        match sources
            .passes
            .iter()
            .any(|pass| matches!(pass.role, Role::Image | Role::Sound))
        {
            true => Ok(Self {
                path: path.to_owned(),
                ..sources
            }),
            false => Err(fault("the project has no image pass".to_owned())),
        }
    }

    /// The names of the passes, the sound's too.
    pub fn passes(&self) -> impl Iterator<Item = &str> {
        self.passes.iter().map(|pass| pass.name.as_str())
    }

    /// The name and the text of each piece of code. The name is a path, unless the project file holds it.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self
            .common
            .iter()
            .chain(self.passes.iter().map(|pass| &pass.code));
        all.map(|code| (code.name.as_str(), code.text.as_str()))
    }

    /// Every file that it names, whether or not that exists.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let channels = self.passes.iter().flat_map(|pass| &pass.channels);
        let pictures = channels.flat_map(|(_, channel)| match &channel.input {
            Input::Files(paths) => &paths[..],
            _ => &[],
        });
        self.texts()
            .map(|own| Path::new(own.0))
            .chain(pictures.map(PathBuf::as_path))
    }

    /// The pass of this name, or by default the image. What follows a `:` is a cube's face.
    pub(super) fn find(&self, name: Option<&str>) -> Result<&PassSource, Error> {
        let found = match name.and_then(|name| name.split(':').next()) {
            Some(name) => self
                .passes
                .iter()
                .find(|pass| is_same_pass(&pass.name, name)),
            None => self
                .passes
                .iter()
                .find(|pass| pass.role == Role::Image)
                .or(self.passes.first()),
        };
        found.ok_or_else(|| {
            let known = Vec::from_iter(self.passes()).join(", ");
            Error::Input(format!(
                "the project has no pass `{}`; it has {known}",
                name.unwrap_or(IMAGE)
            ))
        })
    }

    /// Gives `work` the source and the options of one pass, by default the image. It may be
    /// [`check`](crate::check), or anything else that takes a shader.
    pub fn with_pass<T>(
        &self,
        name: Option<&str>,
        options: &CompileOptions,
        work: impl FnOnce(&[Source], &CompileOptions) -> T,
    ) -> Result<T, Error> {
        Ok(self.with_source(self.find(name)?, options, work))
    }

    pub(super) fn with_source<T>(
        &self,
        pass: &PassSource,
        options: &CompileOptions,
        work: impl FnOnce(&[Source], &CompileOptions) -> T,
    ) -> T {
        let includes = Includes {
            shader: Some(&self.path),
            folders: &[],
        };
        let include = |wanted: &str, includer: &str| includes.find(wanted, includer);
        let samplers = pass.unusual_samplers();
        let mut preludes =
            Vec::from_iter((!samplers.is_empty()).then(|| Source::new("<channels>", &samplers)));
        preludes.extend(self.common.as_ref().map(Code::source));
        let switch = pass.switch.as_deref().map(|name| (name, "1"));
        let defines = Vec::from_iter(options.defines.iter().copied().chain(switch));
        let options = CompileOptions {
            language: Language::Glsl,
            stage: Some(Kind::Fragment),
            include: options.include.or(Some(&include)),
            preludes: &preludes,
            defines: &defines,
            keeps_alpha: pass.role != Role::Image,
            entry_point: match pass.role {
                Role::Cube => Some(CUBE_ENTRY),
                Role::Sound => Some(SOUND_ENTRY),
                Role::Buffer(_) | Role::Image => None,
            },
            ..*options
        };
        work(&[pass.code.source()], &options)
    }
}

//! A lone shader as the project that its host makes of it.

use std::path::{Path, PathBuf};

use shadelane_front::hosts::table::FACE_NAMES;
use shadelane_front::hosts::{ChannelDirectives, Wiring};

use super::channel::{Channel, Input, Medium};
use super::sources::{Code, IMAGE, PassSource, Role, SOUND, Sources};
use crate::files::folder_of;
use crate::media::Identity;
use crate::{Dialect, Format, Sampling};

const MOST_PASSES: usize = 32;

/// The pass that keeps the image for the next frame. It comes after the image, which so reads the
/// frame before's.
const KEPT_IMAGE: &str = "backbuffer";

pub(super) fn read(text: &str, path: &Path) -> Result<Sources, String> {
    let code = Code {
        name: path.to_string_lossy().into_owned(),
        text: text.to_owned(),
    };
    let wiring = Wiring::of(text).unwrap_or_default();
    let mut reader = Reader {
        passes: Vec::new(),
        files: vec![(Identity::of(path), KEPT_IMAGE.to_owned())],
    };
    let mut image = PassSource::new(IMAGE, code.clone());
    reader.wire(&mut image, path, &wiring)?;
    let sound = PassSource {
        channels: image.channels.clone(),
        ..PassSource::new(SOUND, code)
    };
    for (switch, sampler) in &wiring.buffers {
        image.set_channel(sampler, Channel::new(Input::Pass(switch.to_lowercase())));
    }
    if let Some(sampler) = wiring.backbuffer {
        let sampling = Sampling::parse("nearest").map_err(|error| error.to_string())?;
        image.set_channel(
            sampler,
            Channel {
                sampling,
                ..Channel::new(Input::Pass(KEPT_IMAGE.to_owned()))
            },
        );
    }
    let like_image = |name: &str, format| PassSource {
        name: name.to_owned(),
        role: Role::Buffer(format),
        ..image.clone()
    };
    let mut passes = reader.passes;
    for (switch, _) in wiring.buffers {
        let pass = like_image(&switch.to_lowercase(), Format::Rgba32);
        passes.push(PassSource {
            switch: Some(switch),
            ..pass
        });
    }
    if !wiring.is_sound_only {
        passes.push(image.clone());
    }
    if passes
        .iter()
        .flat_map(PassSource::buffers)
        .any(|name| name == KEPT_IMAGE)
    {
        // A canvas has 8 bits, and shaders rely on it to clamp.
        passes.push(like_image(
            KEPT_IMAGE,
            wiring.backbuffer.map_or(Format::Rgba32, |_| Format::Rgba8),
        ));
    }
    passes.extend(wiring.has_sound.then_some(sound));
    match passes.len() {
        ..=MOST_PASSES => Ok(Sources {
            passes,
            ..Sources::default()
        }),
        _ => Err(too_many()),
    }
}

fn too_many() -> String {
    format!("it is past the limit of {MOST_PASSES} passes")
}

/// Follows `#iChannel` lines from file to file.
struct Reader {
    /// Each comes after those that it reads, but in a cycle.
    passes: Vec<PassSource>,
    /// The pass that each file draws.
    files: Vec<(Identity, String)>,
}

impl Reader {
    fn wire(&mut self, pass: &mut PassSource, path: &Path, wiring: &Wiring) -> Result<(), String> {
        for (name, directives) in &wiring.channels {
            let channel = self
                .channel(directives, path)
                .map_err(|why| format!("#{name}: {why}"))?;
            pass.set_channel(name, channel);
        }
        Ok(())
    }

    fn channel(&mut self, directives: &ChannelDirectives, owner: &Path) -> Result<Channel, String> {
        let setting = |name: &str| {
            directives
                .settings
                .get(name)
                .map(|value| value.to_lowercase())
        };
        let address = directives.address.as_str();
        let path = match address.split_once("://") {
            _ if address == "self" => owner.to_owned(),
            Some(("file" | "buf" | "glsl", path)) => folder_of(owner).join(path),
            // Nothing is downloaded, so the file is looked for beside the shader.
            Some((_, far)) => folder_of(owner).join(
                far.split('?')
                    .next()
                    .and_then(|own| own.rsplit('/').next())
                    .unwrap_or(far),
            ),
            None => folder_of(owner).join(address),
        };
        let mut channel = Channel::new(if address == "self" || Dialect::of_file(&path).is_some() {
            Input::Pass(self.pass_of(&path)?)
        } else if setting("Type").is_some_and(|kind| kind == "cubemap") {
            Input::Files(faces(&path))
        } else {
            Input::Files(vec![path])
        });
        let filter = match (setting("MinFilter"), setting("MagFilter")) {
            (_, Some(large)) if large == "nearest" => "nearest".to_owned(),
            (Some(small), _) if small.contains("mipmap") => "mipmap".to_owned(),
            (small, _) => small.unwrap_or("linear".to_owned()),
        };
        let usual_wrap = if channel.kind == Medium::Cube {
            "clamp"
        } else {
            "repeat"
        };
        let words = format!(
            "{filter},{}",
            setting("WrapMode").as_deref().unwrap_or(usual_wrap)
        );
        channel.sampling = Sampling::parse(&words).map_err(|error| error.to_string())?;
        Ok(channel)
    }

    fn pass_of(&mut self, path: &Path) -> Result<String, String> {
        let identity = Identity::of(path);
        if let Some((_, name)) = self.files.iter().find(|own| own.0 == identity) {
            return Ok(name.clone());
        }
        if self.files.len() > MOST_PASSES {
            return Err(too_many());
        }
        let mut name = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(['.', ':'], "_");
        while [IMAGE, SOUND].contains(&&*name) || self.files.iter().any(|own| own.1 == name) {
            name += "2";
        }
        self.files.push((identity, name.clone()));
        let code = Code::read(path)?;
        let wiring = Wiring::of(&code.text).unwrap_or_default();
        let mut pass = PassSource {
            role: Role::Buffer(Format::Rgba32),
            ..PassSource::new(&name, code)
        };
        self.wire(&mut pass, path, &wiring)?;
        self.passes.push(pass);
        Ok(name)
    }
}

/// The files that a name with `{}` in it stands for.
fn faces(pattern: &Path) -> Vec<PathBuf> {
    let named = |face: &str| PathBuf::from(pattern.to_string_lossy().replace("{}", face));
    let names = FACE_NAMES.iter().find(|names| named(names[0]).is_file());
    names.unwrap_or(&FACE_NAMES[0]).map(named).into()
}

//! The JSON of Shadertoy's export and of its API, which differ in a few names.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::CHANNELS;
use super::channel::{self, Channel, Medium};
use super::sources::{BUFFERS, CUBE, Code, IMAGE, PassSource, Role, SOUND, Sources, site_pass};
use crate::files::folder_of;

/// What the site calls Buffers A to D and Cube A, in its API and in its export.
const BUFFER_IDS: [[&str; 2]; 5] = [
    ["257", "4dXGR8"],
    ["258", "XsXGR8"],
    ["259", "4sXGR8"],
    ["260", "XdfGR8"],
    ["41", "4dX3Rr"],
];

/// The same for the four grey textures, which its player loads with one channel.
const GREY_IDS: [[&str; 2]; 4] = [
    ["15", "4sf3Rn"],
    ["17", "4dXGzn"],
    ["28", "Xdf3zn"],
    ["47", "4sf3Rr"],
];

#[derive(Deserialize)]
struct RenderPass {
    code: String,
    #[serde(default)]
    name: String,
    #[serde(default, rename = "type")]
    kind: String,
    #[serde(default)]
    inputs: Vec<Input>,
    #[serde(default)]
    outputs: Vec<Output>,
}

#[derive(Deserialize)]
struct Input {
    channel: usize,
    #[serde(default)]
    id: Value,
    #[serde(rename = "type")]
    kind: Option<String>,
    ctype: Option<String>,
    filepath: Option<String>,
    src: Option<String>,
    #[serde(default)]
    sampler: Value,
}

#[derive(Deserialize)]
struct Output {
    #[serde(default)]
    id: Value,
}

pub(super) fn read(text: &str, path: &Path) -> Result<Sources, String> {
    let root: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let root = with_lower_case_keys(root);
    let passes = Vec::<RenderPass>::deserialize(render_passes(&root)?);
    let passes = passes.map_err(|error| format!("in `renderpass`: {error}"))?;

    let mut sources = Sources::default();
    let mut placed: Vec<(&str, &RenderPass)> = Vec::new();
    for pass in &passes {
        let is_free = |name: &&str| placed.iter().all(|(taken, _)| taken != name);
        let name = match pass.kind.as_str() {
            "common" => {
                sources.common = Some(Code::within(path, "common", pass.code.clone()));
                continue;
            }
            "sound" => Some(SOUND),
            "cubemap" => Some(CUBE),
            "image" => Some(IMAGE),
            "" => site_pass(&pass.name).or(Some(IMAGE)),
            "buffer" => (pass.outputs.first())
                .and_then(|output| known_buffer(&output.id))
                .or_else(|| site_pass(&pass.name))
                .filter(|name| BUFFERS.contains(name))
                .or_else(|| BUFFERS.into_iter().find(is_free)),
            other => return Err(format!("a `{other}` pass is not supported")),
        };
        let name = name.filter(is_free);
        placed.push((
            name.ok_or_else(|| format!("the pass `{}` is one too many", pass.name))?,
            pass,
        ));
    }
    let buffer_of = |id: &Value| {
        let draws = |pass: &RenderPass| pass.outputs.iter().any(|output| output.id == *id);
        let drawer = placed
            .iter()
            .find(|(name, pass)| ![IMAGE, SOUND].contains(name) && draws(pass));
        drawer.map(|(name, _)| *name).or_else(|| known_buffer(id))
    };
    for &(name, pass) in &placed {
        let mut source = PassSource::new(name, Code::within(path, name, pass.code.clone()));
        for input in &pass.inputs {
            let fault = |why| format!("channel {} of {name}: {why}", input.channel);
            let slot = CHANNELS
                .get(input.channel)
                .ok_or_else(|| fault("the channels are 0 to 3".to_owned()))?;
            source.set_channel(
                slot,
                channel(input, buffer_of(&input.id), folder_of(path)).map_err(fault)?,
            );
        }
        sources.passes.push(source);
    }
    sources.passes.sort_by_key(|pass| {
        [Role::Cube, Role::Image, Role::Sound]
            .iter()
            .position(|&own| own == pass.role)
    });
    Ok(sources)
}

/// The site, and the tools that save from it, differ in the case of their keys.
fn with_lower_case_keys(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(with_lower_case_keys).collect(),
        Value::Object(members) => (members.into_iter())
            .map(|(key, member)| (key.to_ascii_lowercase(), with_lower_case_keys(member)))
            .collect(),
        other => other,
    }
}

/// Finds the one shader's passes, inside whatever wraps it.
fn render_passes(root: &Value) -> Result<&Value, String> {
    match root.get("shader").or(root.get("shaders")).unwrap_or(root) {
        Value::Array(shaders) => match &shaders[..] {
            [only] => render_passes(only),
            _ => Err(format!("expected one shader, not {}", shaders.len())),
        },
        shader => (shader.get("renderpass")).ok_or_else(|| match shader.get("error") {
            Some(error) => format!("this is no shader, but the site's error {error}"),
            None => "this is not a Shadertoy: it has no `renderpass`".to_owned(),
        }),
    }
}

/// The site writes a value now as a string, and now as a number or a bool.
fn spelled(value: &Value) -> String {
    (value.as_str()).map_or_else(|| value.to_string(), str::to_owned)
}

fn known_buffer(id: &Value) -> Option<&'static str> {
    let id = spelled(id);
    let mut known = BUFFERS.into_iter().chain([CUBE]).zip(BUFFER_IDS);
    known
        .find(|(_, ids)| ids.contains(&&*id))
        .map(|(name, _)| name)
}

fn channel(input: &Input, buffer: Option<&str>, folder: &Path) -> Result<Channel, String> {
    let kind = input.kind.as_ref().or(input.ctype.as_ref());
    let kind = kind.map_or("texture", String::as_str);
    let address = input.filepath.as_ref().or(input.src.as_ref());
    let file = |face| media_file(address.map_or("", String::as_str), face, folder);
    let mut channel = Channel::new(match (kind, buffer) {
        ("buffer", _) | ("cubemap", Some(CUBE)) => {
            channel::Input::Pass(buffer.ok_or("no pass draws that buffer")?.to_owned())
        }
        ("cubemap", _) => channel::Input::Files((0..6).map(file).collect::<Result<_, _>>()?),
        ("texture", _) => channel::Input::Files(vec![file(0)?]),
        ("volume" | "video" | "music", _) if file(0).is_ok() => {
            channel::Input::Files(vec![file(0)?])
        }
        (other, _) => channel::Input::Live(other.to_owned()),
    });
    channel.kind = match kind {
        "volume" => Medium::Volume,
        "video" | "webcam" => Medium::Video,
        "music" | "musicstream" | "mic" => Medium::Sound,
        "keyboard" => Medium::Keyboard,
        _ => channel.kind,
    };
    let setting = |name| input.sampler.get(name).map(spelled);
    for word in ["filter", "wrap"].into_iter().filter_map(setting) {
        let word = if word == "none" { "nearest" } else { &word };
        channel.sampling = (channel.sampling.with(word)).map_err(|error| error.to_string())?;
    }
    channel.flips = setting("vflip")
        .map(|vflip| vflip == "true")
        .filter(|_| !matches!(channel.kind, Medium::Sound | Medium::Keyboard));
    channel.is_red = kind == "texture" && GREY_IDS.as_flattened().contains(&&*spelled(&input.id));
    channel.is_srgb = setting("srgb").is_some_and(|srgb| srgb == "true");
    Ok(channel)
}

/// Where a picture of the site's should be: at its address under `folder`, or else in `folder`.
/// The JSON is a stranger's, so it cannot point anywhere else.
fn media_file(address: &str, face: u32, folder: &Path) -> Result<PathBuf, String> {
    let address = match address.rsplit_once('.') {
        Some((stem, extension)) if face > 0 => format!("{stem}_{face}.{extension}"),
        _ => address.to_owned(),
    };
    let parts = address.split(['/', '\\', ':']);
    let relative: PathBuf = parts.filter(|part| !matches!(*part, "." | "..")).collect();
    let name = relative.file_name().ok_or("the picture has no file name")?;
    let nested = folder.join(&relative);
    Ok(match nested.is_file() {
        true => nested,
        false => folder.join(name),
    })
}

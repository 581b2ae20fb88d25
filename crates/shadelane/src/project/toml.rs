//! Project files. `docs/multipass.md` describes them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Value;

use super::CHANNELS;
use super::channel::{Channel, Input};
use super::sources::{BUFFERS, CUBE, Code, IMAGE, PassSource, SOUND, Setting, Sources, site_pass};
use crate::files::folder_of;

/// A file with no `version` is of the first.
const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Header {
    version: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProjectFile {
    #[serde(rename = "version")]
    _version: Option<u32>,
    common: Option<PathBuf>,
    buffer_a: Option<PassTable>,
    buffer_b: Option<PassTable>,
    buffer_c: Option<PassTable>,
    buffer_d: Option<PassTable>,
    cube_a: Option<PassTable>,
    image: Option<PassTable>,
    sound: Option<PassTable>,
    #[serde(default)]
    uniforms: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct PassTable {
    source: Option<PathBuf>,
    code: Option<String>,
    i_channel0: Option<Value>,
    i_channel1: Option<Value>,
    i_channel2: Option<Value>,
    i_channel3: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct ChannelTable {
    input: Option<String>,
    faces: Option<[PathBuf; 6]>,
    filter: Option<String>,
    wrap: Option<String>,
    vflip: Option<bool>,
    #[serde(default)]
    srgb: bool,
}

pub(super) fn read(text: &str, path: &Path) -> Result<Sources, String> {
    let fault = |error: toml::de::Error| error.to_string().trim_end().to_owned();
    let version = toml::from_str::<Header>(text).map_err(fault)?.version;
    if let Some(other) = version.filter(|&version| version != VERSION) {
        return Err(format!(
            "the project is of version {other}, and this release reads version {VERSION}"
        ));
    }
    let file: ProjectFile = toml::from_str(text).map_err(fault)?;
    let folder = folder_of(path);
    let mut sources = Sources::default();
    if let Some(common) = file.common {
        sources.common = Some(Code::read(&folder.join(common))?);
    }
    for (name, value) in file.uniforms {
        let color = value
            .as_str()
            .and_then(|text| text.parse().ok())
            .map(Setting::Color);
        let setting = color.or_else(|| numbers(&value).map(Setting::Numbers));
        let setting = setting.ok_or_else(|| {
            format!("the uniform `{name}` takes numbers, or a colour such as \"#ff8800\"")
        })?;
        sources.uniforms.push((name, setting));
    }
    let tables = [
        file.buffer_a,
        file.buffer_b,
        file.buffer_c,
        file.buffer_d,
        file.cube_a,
        file.image,
        file.sound,
    ];
    let named = BUFFERS.into_iter().chain([CUBE, IMAGE, SOUND]).zip(tables);
    let (present, tables): (Vec<_>, Vec<_>) = named
        .filter_map(|(name, table)| Some((name, table?)))
        .unzip();
    for (name, table) in present.iter().zip(tables) {
        let code = match (table.source, table.code) {
            (Some(source), None) => Code::read(&folder.join(source))?,
            (None, Some(text)) => Code::within(path, name, text),
            _ => return Err(format!("[{name}] needs either `source` or `code`")),
        };
        let mut pass = PassSource::new(name, code);
        let values = [
            table.i_channel0,
            table.i_channel1,
            table.i_channel2,
            table.i_channel3,
        ];
        for (slot, value) in CHANNELS
            .into_iter()
            .zip(values)
            .filter_map(|(slot, value)| Some((slot, value?)))
        {
            pass.set_channel(
                slot,
                channel(value, folder, &present)
                    .map_err(|why| format!("{slot} of [{name}]: {why}"))?,
            );
        }
        sources.passes.push(pass);
    }
    Ok(sources)
}

fn numbers(value: &Value) -> Option<Vec<f64>> {
    match value {
        Value::Float(number) => Some(vec![*number]),
        Value::Integer(number) => Some(vec![*number as f64]),
        Value::Boolean(truth) => Some(vec![f64::from(*truth)]),
        Value::Array(values) => {
            let parts: Option<Vec<_>> = values.iter().map(numbers).collect();
            Some(parts?.concat())
        }
        _ => None,
    }
}

fn channel(value: Value, folder: &Path, present: &[&str]) -> Result<Channel, String> {
    let table = match value {
        Value::String(input) => ChannelTable {
            input: Some(input),
            ..ChannelTable::default()
        },
        table => (table.try_into::<ChannelTable>()).map_err(|error| error.message().to_owned())?,
    };
    let mut channel = Channel::new(match (table.input, table.faces) {
        (Some(input), None) => match site_pass(&input) {
            Some(pass @ (IMAGE | SOUND)) => return Err(format!("the {pass} pass cannot be read")),
            Some(pass) if present.contains(&pass) => Input::Pass(pass.to_owned()),
            Some(pass) => return Err(format!("the project has no [{pass}]")),
            None => Input::Files(vec![folder.join(input)]),
        },
        (None, Some(faces)) => Input::Files(faces.map(|face| folder.join(face)).into()),
        _ => return Err("it needs either `input` or `faces`".to_owned()),
    });
    for word in [table.filter, table.wrap].into_iter().flatten() {
        channel.sampling = (channel.sampling.with(&word)).map_err(|error| error.to_string())?;
    }
    channel.flips = table.vflip.filter(|&flips| !flips);
    channel.is_srgb = table.srgb;
    Ok(channel)
}

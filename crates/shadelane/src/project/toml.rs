//! Project files. `docs/multipass.md` describes them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Value;

use super::{CHANNELS, Channel, Code, Draft, Feed, IMAGE, PASSES, pass_index};
use crate::files::{self, folder_of};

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
    image: Option<PassTable>,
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

pub(super) fn read(text: &str, path: &Path) -> Result<Draft, String> {
    let fault = |error: toml::de::Error| error.to_string().trim_end().to_owned();
    let version = toml::from_str::<Header>(text).map_err(fault)?.version;
    if let Some(other) = version.filter(|&version| version != VERSION) {
        return Err(format!(
            "the project is of version {other}, and this release reads version {VERSION}"
        ));
    }
    let file: ProjectFile = toml::from_str(text).map_err(fault)?;
    let folder = folder_of(path);
    let mut draft = Draft::default();
    if let Some(common) = file.common {
        draft.common = Some(read_code(&folder.join(common))?);
    }
    for (name, value) in file.uniforms {
        let numbers = numbers(&value);
        let numbers = numbers.ok_or_else(|| format!("the uniform `{name}` takes numbers"))?;
        draft.uniforms.push((name, numbers));
    }

    let tables = [
        file.buffer_a,
        file.buffer_b,
        file.buffer_c,
        file.buffer_d,
        file.image,
    ];
    let exists = tables.each_ref().map(Option::is_some);
    for (index, table) in tables.into_iter().enumerate() {
        let (name, Some(table)) = (PASSES[index], table) else {
            continue;
        };
        let code = match (table.source, table.code) {
            (Some(source), None) => read_code(&folder.join(source))?,
            (None, Some(text)) => Code {
                name: format!("{} ({name})", path.display()),
                text,
            },
            _ => return Err(format!("[{name}] needs either `source` or `code`")),
        };
        let values = [
            table.i_channel0,
            table.i_channel1,
            table.i_channel2,
            table.i_channel3,
        ];
        let mut channels = [const { None }; 4];
        for (slot, value) in values.into_iter().enumerate() {
            let read = value.map(|value| channel(value, folder, &exists));
            channels[slot] = (read.transpose())
                .map_err(|why| format!("{} of [{name}]: {why}", CHANNELS[slot]))?;
        }
        draft.passes.push((index, code, channels));
    }
    Ok(draft)
}

fn read_code(path: &Path) -> Result<Code, String> {
    Ok(Code {
        name: path.to_string_lossy().into_owned(),
        text: files::read_text(path).map_err(|error| error.to_string())?,
    })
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

fn channel(value: Value, folder: &Path, exists: &[bool]) -> Result<Channel, String> {
    let table = match value {
        Value::String(input) => ChannelTable {
            input: Some(input),
            ..ChannelTable::default()
        },
        table => (table.try_into::<ChannelTable>()).map_err(|error| error.message().to_owned())?,
    };
    let mut channel = Channel::new(match (table.input, table.faces) {
        (Some(input), None) => match pass_index(&input) {
            Some(IMAGE) => return Err("the image pass cannot be read".to_owned()),
            Some(buffer) if exists[buffer] => Feed::Buffer(buffer),
            Some(buffer) => return Err(format!("the project has no [{}]", PASSES[buffer])),
            None => Feed::Files(vec![folder.join(input)]),
        },
        (None, Some(faces)) => Feed::Files(faces.map(|face| folder.join(face)).into()),
        _ => return Err("it needs either `input` or `faces`".to_owned()),
    });
    for word in [table.filter, table.wrap].into_iter().flatten() {
        channel.sampling = (channel.sampling.with(&word)).map_err(|error| error.to_string())?;
    }
    channel.flips = table.vflip.filter(|&flips| !flips);
    channel.is_srgb = table.srgb;
    Ok(channel)
}

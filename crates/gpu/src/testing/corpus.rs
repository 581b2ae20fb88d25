//! Reads the GPU corpus: shaders, Mesa's binaries for them, and the values that they must give.
//!
//! A corpus that is there but malformed fails the test that reads it, with a panic.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use super::{Expected, TestSet, Tolerance, announce};
use crate::{Filter, Port, Texture, UniformValue, Workload, Wrap};

/// A folder of cases.
pub struct Corpus {
    root: PathBuf,
    pub cases: Vec<Case>,
    /// Whether it is the usual corpus, for which the goals were set. Any other is only measured.
    pub has_goals: bool,
    textures: BTreeMap<String, StoredTexture>,
}

/// One shader. Paths are relative to the corpus.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Case {
    pub name: String,
    /// `vertex`, `fragment` or `compute`.
    pub stage: String,
    pub source: String,
    vectors: String,
    tolerance: Tolerance,
    uniforms: Vec<Variable>,
    inputs: Vec<Variable>,
    outputs: Vec<Variable>,
    samplers: Vec<Sampler>,
    buffers: Vec<Buffer>,
    dispatch: [u32; 3],
    local_size: [u32; 3],
    pub binaries: Vec<Binary>,
    pub hardware: Option<Hardware>,
}

#[derive(Clone, Debug, Deserialize)]
struct Variable {
    name: String,
    #[serde(rename = "type")]
    ty: String,
    location: Option<u32>,
}

#[derive(Clone, Debug, Deserialize)]
struct Sampler {
    name: String,
    texture: String,
}

#[derive(Clone, Debug, Deserialize)]
struct Buffer {
    binding: u32,
    #[serde(rename = "type")]
    ty: String,
}

/// Mesa's code for a [`Case`].
#[derive(Clone, Debug, Deserialize)]
pub struct Binary {
    /// Such as `r700.sb` or `bifrost.22`.
    pub id: String,
    pub status: Status,
    pub file: String,
    pub listing: String,
    pub stats: BTreeMap<String, f64>,
    /// The second program of a Bifrost vertex shader.
    pub varying: Option<VaryingProgram>,
    /// Each back end reads its own layout from this.
    #[serde(default)]
    pub interface: serde_json::Value,
}

/// What a simulator must make of a [`Binary`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Runs,
    DecodeOnly,
    /// It is miscompiled, and must not give the expected values.
    Wrong,
}

/// See [`Binary::varying`].
#[derive(Clone, Debug, Deserialize)]
pub struct VaryingProgram {
    pub offset: usize,
    pub listing: String,
    pub stats: BTreeMap<String, f64>,
}

/// A run on a real GPU, whose only buffer then had the checksum `crc32`.
#[derive(Clone, Debug, Deserialize)]
pub struct Hardware {
    dispatch: [u32; 3],
    uniforms: BTreeMap<String, Hex>,
    words: usize,
    crc32: Hex,
}

impl Hardware {
    pub fn crc32(&self) -> u32 {
        self.crc32.0[0]
    }
}

/// Words, written in hexadecimal with spaces between them.
#[derive(Clone, Debug)]
struct Hex(Vec<u32>);

impl<'de> Deserialize<'de> for Hex {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let words = text.split_whitespace().map(|w| u32::from_str_radix(w, 16));
        let words: Result<_, _> = words.collect();
        words.map(Hex).map_err(serde::de::Error::custom)
    }
}

#[derive(Deserialize)]
struct StoredTexture {
    width: u32,
    height: u32,
    filter: Filter,
    wrap: Wrap,
    rgba: Hex,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum StoredResult {
    Buffer(Hex),
    Output(Vec<Option<Hex>>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredSet {
    uniforms: BTreeMap<String, Hex>,
    blocks: BTreeMap<u32, Hex>,
    buffers: BTreeMap<u32, Hex>,
    inputs: BTreeMap<String, Vec<Hex>>,
    expected: BTreeMap<String, StoredResult>,
}

impl Variable {
    fn rows(&self) -> usize {
        let last = self.ty.chars().next_back();
        last.and_then(|digit| digit.to_digit(10)).unwrap_or(1) as usize
    }

    fn is_float(&self) -> bool {
        ["float", "vec", "mat"]
            .iter()
            .any(|t| self.ty.starts_with(t))
    }

    /// The port of one of its columns.
    fn port(&self, column: usize) -> Port {
        let built_in = self.name.parse();
        built_in.unwrap_or(Port::Location(self.location.unwrap_or(0) + column as u32))
    }

    fn column(&self, value: &Hex, column: usize) -> Vec<u32> {
        value.0[column * self.rows()..][..self.rows()].to_vec()
    }
}

fn named<'a>(variables: &'a [Variable], name: &str) -> &'a Variable {
    let found = variables.iter().find(|variable| variable.name == name);
    found.unwrap_or_else(|| panic!("the case does not declare `{name}`"))
}

impl Case {
    pub fn binary(&self, id: &str) -> Option<&Binary> {
        self.binaries.iter().find(|binary| binary.id == id)
    }

    /// Mesa's binaries for one target, such as `r700`.
    pub fn binaries_for(&self, target: &str) -> impl Iterator<Item = &Binary> {
        let is_for_target = move |binary: &&Binary| binary.id.split('.').next() == Some(target);
        self.binaries.iter().filter(is_for_target)
    }

    /// The dispatch that ran on a real GPU.
    pub fn hardware_workload(&self) -> Option<Workload> {
        let hardware = self.hardware.as_ref()?;
        Some(Workload {
            uniforms: self.uniform_values(&hardware.uniforms),
            buffers: [(0, vec![0; hardware.words])].into(),
            groups: hardware.dispatch,
            local_size: self.local_size,
            ..Workload::default()
        })
    }

    fn uniform_values(&self, stored: &BTreeMap<String, Hex>) -> BTreeMap<String, UniformValue> {
        let value = |(name, words): (&String, &Hex)| {
            let (words, rows) = (words.0.clone(), named(&self.uniforms, name).rows());
            (name.clone(), UniformValue { words, rows })
        };
        stored.iter().map(value).collect()
    }
}

impl Corpus {
    /// Opens the folder in `SHADELANE_GPU_CORPUS`, or else `shared/corpus/gpu` beside the
    /// project. If that is not there, it says that the test is skipped.
    pub fn find() -> Option<Self> {
        let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let usual = project.join("../shared/corpus/gpu").canonicalize().ok();
        let chosen = std::env::var_os("SHADELANE_GPU_CORPUS").map(|root| project.join(root));
        let Some(root) = chosen.or(usual.clone()) else {
            announce("skipped: no GPU corpus; set SHADELANE_GPU_CORPUS to its folder");
            return None;
        };
        let mut corpus = Self {
            has_goals: root.canonicalize().ok() == usual,
            root,
            cases: Vec::new(),
            textures: BTreeMap::new(),
        };
        corpus.cases = corpus.json("cases.json");
        if corpus.cases.iter().any(|case| !case.samplers.is_empty()) {
            corpus.textures = corpus.json("shaders/textures.json");
        }
        Some(corpus)
    }

    pub fn bytes(&self, path: &str) -> Vec<u8> {
        let path = self.root.join(path);
        std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    pub fn text(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    fn json<T: DeserializeOwned>(&self, path: &str) -> T {
        serde_json::from_slice(&self.bytes(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// The workloads of a case, with their results.
    pub fn sets(&self, case: &Case) -> Vec<TestSet> {
        let stored: Vec<StoredSet> = self.json(&case.vectors);
        stored.iter().map(|set| self.set(case, set)).collect()
    }

    fn set(&self, case: &Case, stored: &StoredSet) -> TestSet {
        let mut set = TestSet {
            workload: self.workload(case, stored),
            tolerance: case.tolerance,
            ..TestSet::default()
        };
        for buffer in &case.buffers {
            let words = match stored.expected.get(&buffer.binding.to_string()) {
                Some(StoredResult::Buffer(words)) => words.0.clone(),
                _ => set.workload.buffers[&buffer.binding].clone(),
            };
            let is_float = buffer.ty == "f32";
            set.buffers
                .insert(buffer.binding, Expected { is_float, words });
        }
        for (name, result) in &stored.expected {
            let StoredResult::Output(values) = result else {
                continue;
            };
            set.workload.invocations = values.len();
            let output = named(&case.outputs, name);
            let kept = values.iter().flatten().next();
            for column in 0..kept.map_or(1, |value| value.0.len() / output.rows()) {
                let words = |value: &Option<Hex>| Some(output.column(value.as_ref()?, column));
                let expected = Expected {
                    is_float: output.is_float(),
                    words: values.iter().map(words).collect(),
                };
                set.outputs.insert(output.port(column), expected);
            }
        }
        set
    }

    fn workload(&self, case: &Case, stored: &StoredSet) -> Workload {
        let plain = |memories: &BTreeMap<u32, Hex>| {
            let memories = memories.iter();
            memories.map(|(&at, words)| (at, words.0.clone())).collect()
        };
        let mut inputs = BTreeMap::new();
        for (name, values) in &stored.inputs {
            let input = named(&case.inputs, name);
            for column in 0..values[0].0.len() / input.rows() {
                let words = values.iter().map(|value| input.column(value, column));
                inputs.insert(input.location.unwrap_or(0) + column as u32, words.collect());
            }
        }
        let texture = |sampler: &Sampler| {
            let stored = &self.textures[&sampler.texture];
            let texels = stored.rgba.0.as_chunks().0.iter();
            let texture = Texture {
                width: stored.width,
                height: stored.height,
                filter: stored.filter,
                wrap: stored.wrap,
                texels: texels.map(|texel| texel.map(f32::from_bits)).collect(),
            };
            (sampler.name.clone(), texture)
        };
        let mut uniforms = case.uniform_values(&stored.uniforms);
        // Mesa flips y by this uniform of its own.
        let words = [1f32, 0.0, -1.0, 2.0].map(f32::to_bits).to_vec();
        uniforms.insert(
            "gl_FbWposYTransform".into(),
            UniformValue { words, rows: 4 },
        );
        Workload {
            uniforms,
            blocks: plain(&stored.blocks),
            buffers: plain(&stored.buffers),
            textures: case.samplers.iter().map(texture).collect(),
            images: Default::default(),
            invocations: 0,
            inputs,
            groups: case.dispatch,
            local_size: case.local_size,
        }
    }
}

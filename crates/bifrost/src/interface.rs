//! What a driver must set up for a binary: where each uniform, input and output lies.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shadelane_gpu::{Defaults, Port};

/// The most words that can be pushed into FAU.
pub const MAX_PUSHED_WORDS: usize = 128;
/// A program that uses no other registers than these runs twice as many threads.
pub const TWO_THREAD_REGISTERS: u64 = 0xffff_0000_0000_ffff;
/// The conversion that stores a position: four 32-bit floats, snapped to the sub-pixel grid.
pub const POSITION_CONVERSION: u32 = 0x0105_e000;

/// The registers that hold something when a program starts.
pub mod preload {
    /// Compute: x and y of the local ID, 16 bits each. z is in the next register.
    pub const LOCAL_ID: u8 = 55;
    /// Compute: three registers.
    pub const GROUP_ID: u8 = 57;
    /// Compute: three registers.
    pub const GLOBAL_ID: u8 = 60;
    /// The position program of a vertex shader: two registers.
    pub const POSITION_ADDRESS: u8 = 58;
    pub const VERTEX_ID: u8 = 61;
    pub const INSTANCE_ID: u8 = 62;
    /// Fragment: zero for a front face.
    pub const BACK_FACING: u8 = 58;
    /// Fragment: x and y, 16 bits each.
    pub const PIXEL: u8 = 59;
    pub const COVERAGE: u8 = 60;
    /// Fragment: the covered samples, and the sample's number.
    pub const SAMPLE: u8 = 61;
}

/// The layout of one compiled shader. UBOs are numbered; UBO 0 holds the loose uniforms.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Interface {
    /// Byte offsets in UBO 0. Columns and array elements follow each other with no padding.
    pub uniforms: BTreeMap<String, u32>,
    /// The index of each texture, which is its sampler's too.
    pub samplers: BTreeMap<String, u32>,
    /// The index of each storage image in the table of attributes, after a vertex shader's own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub images: BTreeMap<String, u32>,
    /// The UBO of each uniform block's binding.
    pub blocks: BTreeMap<u32, u32>,
    /// 32 if the first program keeps to [`TWO_THREAD_REGISTERS`], and otherwise 64.
    pub registers: u32,
    /// The registers that the first program reads as they are at its start.
    pub preloaded: Vec<u8>,
    pub thread_local_bytes: u32,
    pub shared_bytes: u32,
    /// The UBO and byte offset of each FAU word.
    pub push: Vec<(u32, u32)>,
    pub sysval_ubo: u32,
    /// What each 16 bytes of `sysval_ubo` hold, and for which buffer or texture.
    pub sysvals: Vec<(SystemValue, u32)>,
    /// The uniforms that are stored as 16-bit floats, with each column starting on a word.
    pub half_uniforms: Vec<String>,
    /// The attribute or varying index of each location.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<BTreeMap<Port, u32>>,
    /// The attribute index of each output of a vertex shader.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<BTreeMap<Port, u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub varying_program: Option<VaryingProgram>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preloaded_messages: Option<Vec<PreloadedMessage>>,
    /// The render targets that a fragment shader writes, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub targets: Option<Vec<RenderTarget>>,
    /// The shader's own constant arrays, where it indexes any at run time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constants: Option<ConstantData>,
    /// The binding given to each block that names none, or one that is taken.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub assigned_bindings: BTreeMap<String, u32>,
    #[serde(flatten)]
    pub defaults: Defaults,
}

/// A value that the driver works out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SystemValue {
    ViewportScale,
    ViewportOffset,
    /// Its id is the texture's index, plus 128 times its dimensions, plus 512 for an array.
    TextureSize,
    /// The same, with an image's index.
    ImageSize,
    /// A storage buffer's address, low word first, and its size in bytes.
    Ssbo,
    NumWorkGroups,
    LocalGroupSize,
    VertexInstanceOffsets,
}

/// The second program of a vertex shader, which runs only for vertices that are not culled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VaryingProgram {
    pub offset: usize,
    pub registers: u32,
    pub preloaded: Vec<u8>,
}

/// A varying, or a sample at one, that is in the registers when a fragment shader starts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PreloadedMessage {
    pub register: u8,
    pub varying: u32,
    pub fp16: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub components: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub texture: Option<u32>,
}

/// One colour output.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RenderTarget {
    /// Of each channel: 16 or 32.
    pub bits: u32,
    /// The byte at which to go on after a blend shader; 0 if the program ends there.
    pub return_offset: u32,
}

/// Words that the driver puts in a UBO as they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConstantData {
    pub ubo: u32,
    pub words: Vec<u32>,
}

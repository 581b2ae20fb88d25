//! Random valid GLSL shaders, and a way to shrink one that shows a fault.
//!
//! A shader always ends, and has no race, so it has one right result. Much of what it computes is
//! folded into a hash, which is its output.
//!
//! ```
//! use shadelane_generator::{Options, Shader, Stage};
//!
//! let shader = Shader::generate(7, &Options::exact(Stage::Vertex));
//! let small = shader.clone().shrink(|text| text.contains("gl_Position"));
//! assert!(small.text().len() < shader.text().len());
//! ```
//!
//! # Inputs
//!
//! Every input may have any value, but for the limits of [`Options::exact`].
//!
//! | Declaration | When |
//! | --- | --- |
//! | `uniform vec4 scales`, `uniform ivec4 counts`, `uniform uvec2 keys`, `uniform float table[6]` | always |
//! | `in vec4 place`, `in ivec4 code` | in vertex and fragment shaders |
//! | `uniform sampler2D picture` | with [`Options::textures`] |
//! | read-only buffers 0 (`uint`), 1 (`float`) and 2 (`vec4`); written buffers 3 and 4 (`uint`) | with [`Options::buffers`] |
//! | buffer 5, which must be buffer 3 and the [`LEAD`] words before it | with [`Options::aliases`] |

mod control;
mod expression;
mod memory;
mod program;
mod scope;
mod statement;
mod templates;
mod tree;
mod types;

use tree::Node;

/// The widest picture, and the most invocations, that a shader with buffers may run on.
pub const MAX_WIDTH: u32 = 32;
pub const MAX_INVOCATIONS: u32 = 1024;
/// How many words earlier than buffer 3 buffer 5 starts.
pub const LEAD: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Vertex,
    Fragment,
    Compute,
}

/// What a shader may use.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub stage: Stage,
    /// Keeps to what GLSL defines and every GPU computes exactly, however it reorders sums.
    ///
    /// Indices and shift counts are in range, and floats are small multiples of a quarter. Float
    /// inputs must be finite, each buffer needs 1024 words, and at most two work groups may run.
    pub exact: bool,
    /// Storage buffers and atomics. A compute shader always has them, and a vertex shader never.
    pub buffers: bool,
    /// Reaches the written buffers through several blocks.
    pub aliases: bool,
    /// `bitCount`, `findMSB` and the other integer functions of GLSL 4.00.
    pub bit_functions: bool,
    /// Derivatives, in any control flow.
    pub derivatives: bool,
    pub discard: bool,
    pub textures: bool,
    /// Numbers of 8, 16 and 64 bits.
    pub sized_types: bool,
    /// Subgroup operations in a compute shader, in any control flow.
    pub subgroups: bool,
    /// About how many statements the largest shaders have. Most have far fewer.
    pub statements: u32,
}

impl Options {
    /// All of core GLSL that the CPU back ends give a meaning.
    pub fn full(stage: Stage) -> Self {
        Self {
            stage,
            exact: false,
            buffers: true,
            aliases: false,
            bit_functions: true,
            derivatives: true,
            discard: true,
            textures: true,
            sized_types: false,
            subgroups: false,
            statements: 60,
        }
    }

    /// What any GPU with this stage computes exactly.
    pub fn exact(stage: Stage) -> Self {
        Self {
            exact: true,
            buffers: stage == Stage::Compute,
            bit_functions: stage == Stage::Compute,
            derivatives: false,
            textures: false,
            ..Self::full(stage)
        }
    }
}

/// A generated shader.
#[derive(Clone, Debug)]
pub struct Shader {
    root: Node,
    groups: [u32; 3],
}

impl Shader {
    /// The same seed and options give the same shader on every platform.
    pub fn generate(seed: u64, options: &Options) -> Self {
        let mut writer = scope::Writer::new(seed, options);
        Self {
            root: writer.program(),
            groups: writer.groups,
        }
    }

    pub fn text(&self) -> String {
        self.root.indented()
    }

    /// The work groups to dispatch a compute shader on.
    pub fn groups(&self) -> [u32; 3] {
        self.groups
    }

    /// Removes statements and simplifies expressions for as long as `still_fails` holds of the text.
    ///
    /// A candidate may use a name whose declaration is gone, so `still_fails` must be false of
    /// text that does not compile.
    pub fn shrink(mut self, mut still_fails: impl FnMut(&str) -> bool) -> Self {
        self.root.shrink(|root| still_fails(&root.indented()));
        self
    }
}

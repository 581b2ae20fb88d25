//! Rewrites a program of any stage, with its inputs' shapes, into a kernel.
//!
//! The kernel's entry point makes the shader's inputs from the global id, calls the shader, and
//! stores its results. Texture accesses and children become calls of ordinary functions.

mod alias;
pub mod batch;
mod blend;
mod child;
mod code;
mod codec;
mod cube;
mod dispatch;
mod filter;
pub mod fragment;
mod link;
pub mod picture;
mod srgb;
mod texture;
pub mod vertex;

use shadelane_ir::launch::Words;
use shadelane_ir::{Input, Jobs, MemoryId, Module, Space, Stage, Value};
use smallvec::SmallVec;

use crate::texture::{BoundTexture, TextureShape};
use crate::{Program, SamplerState, TexelFormat};
use alias::Overlaps;
use code::Code;
use link::Linker;

/// A fact that decides what code a kernel has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Each pixel of a picture. The flag says whether to divide colours by their alpha.
    Picture(picture::Form),
    /// A list of a draw's vertices. So many attributes and exports follow.
    Vertex {
        attributes: u32,
        exports: u32,
    },
    Attribute(vertex::AttributeShape),
    Export(vertex::Export),
    /// Some of a draw's pixels. Its targets follow.
    Fragment(fragment::FragmentShape, fragment::Form),
    Target(fragment::TargetShape),
    /// The samples of so many pixels.
    Resolve(TexelFormat, u32),
    Dispatch,
    Batch,
    /// A batch's input, with this many words for each invocation.
    Array(u32),
    /// The program with this id. Its textures and children follow.
    Effect(u64),
    Texture(TextureShape),
    Sampler(SamplerState),
    Color,
    Unbound,
    /// Words that several bindings overlap in. Their parts follow.
    Union,
    Part {
        memory: MemoryId,
        is_whole: bool,
    },
}

/// What one run needs: the shapes and programs that make its kernel, and the words of that kernel's
/// bound memories. Each list is in the order of a walk over the inputs, and is kept on the stack.
#[derive(Default)]
pub struct Launch<'a> {
    pub shapes: SmallVec<[Shape; 24]>,
    pub programs: SmallVec<[&'a Program; 8]>,
    pub words: SmallVec<[Words<'a>; 32]>,
    /// The places in `words` of those that the kernel writes.
    written: SmallVec<[usize; 8]>,
}

impl<'a> Launch<'a> {
    pub fn new(entry: Shape, words: &[Words<'a>]) -> Self {
        let mut launch = Self::default();
        launch.shapes.push(entry);
        for &words in words {
            launch.add_words(words, matches!(words, Words::Writable(_)));
        }
        launch
    }

    fn jobs(&self) -> Jobs {
        match self.shapes[0] {
            Shape::Fragment(_, fragment::Form::Batch { .. }) => Jobs::Strips,
            Shape::Fragment(..) => Jobs::Patches,
            _ => Jobs::Any,
        }
    }

    pub fn add_words(&mut self, words: Words<'a>, is_written: bool) {
        self.written.extend(is_written.then_some(self.words.len()));
        self.words.push(words);
    }

    pub fn add_texture(&mut self, texture: &'a BoundTexture, is_written: bool) {
        self.shapes.push(Shape::Texture(texture.shape));
        self.words.push(Words::ReadOnly(&texture.descriptor));
        self.add_words(texture.texels.words(), is_written);
    }
}

/// The kernel of a launch. Its bound memories come first, in the order of the launch's words.
pub fn build(launch: &Launch) -> Module {
    let shader = launch.programs[0].module();
    let mut entry = Entry {
        linker: Linker::new(launch),
        code: Code::new("kernel"),
        inputs: Vec::new(),
        local_size: shader.local_size(),
        shader,
    };
    match entry.linker.next_shape() {
        Shape::Picture(form) => picture::build(&mut entry, form),
        Shape::Vertex {
            attributes,
            exports,
        } => vertex::build(&mut entry, attributes, exports),
        Shape::Fragment(shape, form) => fragment::build(&mut entry, shape, form),
        Shape::Resolve(format, len) => blend::build_resolve(&mut entry, format, len),
        Shape::Dispatch => dispatch::build(&mut entry),
        Shape::Batch => batch::build(&mut entry),
        other => unreachable!("a launch cannot start with {other:?}"),
    }
    let overlaps = Overlaps::declare(&mut entry.linker);
    let mut kernel = entry.linker.finish();
    kernel.entry = kernel.functions.push(entry.code.finish(&[]));
    overlaps.redirect(&mut kernel);
    kernel.inputs = entry.inputs;
    kernel.stage = Stage::Compute {
        local_size: entry.local_size,
    };

    kernel.debug = shader.debug.clone();
    debug_assert_eq!(shadelane_ir::verify(&kernel), Ok(()));
    kernel
}

/// A kernel's entry point, being written.
struct Entry<'a> {
    linker: Linker<'a>,
    code: Code,
    inputs: Vec<Input>,
    local_size: [u32; 3],
    shader: &'a Module,
}

impl Entry<'_> {
    fn input(&mut self, input: Input) -> Value {
        self.inputs.push(input);
        self.code.param()
    }

    fn position(&mut self) -> [Value; 2] {
        [0, 1].map(|axis| self.input(Input::GlobalId(axis)))
    }

    fn parameters(&mut self, len: u32) -> MemoryId {
        self.linker.bind("launch", Space::Uniform, len)
    }

    fn buffer(&mut self, name: &str, writable: bool) -> MemoryId {
        self.linker.bind(name, Space::Buffer { writable }, 0)
    }
}

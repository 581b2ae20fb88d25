//! What a program asks of its caller, by the names in its source. No pass reads or changes it.

use crate::{ChildId, MemoryId, Op, SamplerId, Table, TextureId};

/// The uniforms, buffers, textures, children and varyings of a module.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interface {
    /// The loose uniforms, which lie in `uniform_memory` in order, with no padding.
    pub uniforms: Vec<Uniform>,
    pub uniform_memory: Option<MemoryId>,
    pub blocks: Vec<BufferBlock>,
    pub textures: Table<TextureId, Texture>,
    /// The samplers that are separate from any texture.
    pub samplers: Table<SamplerId, Sampler>,
    pub children: Table<ChildId, Child>,
    /// A vertex shader's attributes, or a fragment shader's interpolated inputs.
    pub inputs: Vec<Varying>,
    /// A vertex shader's varyings, or a fragment shader's colours.
    pub outputs: Vec<Varying>,
    /// The name of the site or program whose conventions the front end followed, if any.
    pub host: Option<String>,
    /// The uniforms that are set for the caller, by their full names.
    pub supplied: Vec<(String, Supplied)>,
    /// Whether a fragment shader wants `FragCoord`'s y to point down.
    pub origin_upper_left: bool,
    /// Whether y points down everywhere, as in Vulkan: in pictures, textures and derivatives.
    pub is_y_down: bool,
    /// Whether a fragment shader reads and gives premultiplied colours, as SkSL does.
    pub is_premultiplied: bool,
    /// Whether a fragment shader asks for the depth and stencil tests to come before it.
    pub early_fragment_tests: bool,
    /// What each `debugPrintfEXT` prints.
    pub prints: Vec<Print>,
}

/// What a uniform is set to for the caller, from the frame and from the pictures that are bound.
#[derive(Clone, Debug, PartialEq)]
pub enum Supplied {
    /// The width and height of the picture, then 1 and 0.
    Size,
    /// The width over the height.
    AspectRatio,
    Seconds,
    Frame,
    SecondsPerFrame,
    FramesPerSecond,
    /// From 0 to 1 over an animation.
    Progress,
    Constant(f64),
    /// The size of the picture of this sampler or child, if it has one.
    PictureSize(String),
    /// An array of those, with zeros for any that has none.
    PictureSizes(Vec<String>),
    /// An array of the time for each sampler that plays, and 0 for the others.
    PictureTimes(Vec<String>),
}

/// What the words of a [`Field`] mean. A bool is 0 or not 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ScalarKind {
    #[default]
    Float,
    Int,
    Uint,
    Bool,
}

impl ScalarKind {
    /// A number as a scalar of this kind and width, unless that is an integer which cannot hold it.
    pub fn encode(self, bits: u32, number: f64) -> Option<u64> {
        let (float, whole) = ((number as f32).to_bits(), number as i128);
        let range = match self {
            ScalarKind::Float if bits == 16 => {
                return Op::FToHalf.evaluate([float, 0, 0, 0]).map(u64::from);
            }
            ScalarKind::Float => return Some(float.into()),
            ScalarKind::Bool => return Some((number != 0.0).into()),
            ScalarKind::Int => -(1 << (bits - 1))..1 << (bits - 1),
            ScalarKind::Uint => 0..1 << bits,
        };
        (whole as f64 == number && range.contains(&whole)).then_some(whole as u64)
    }
}

/// A scalar, vector or matrix, or an array of those, and where its words lie.
///
/// Structs and outer arrays are spelled out, one field for each path such as `s[1].f`.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    /// The type as the source spells it, such as `half4` or `vec3[4]`.
    pub type_name: String,
    pub kind: ScalarKind,
    /// The width of each scalar in memory: 8, 16, 32 or 64.
    pub bits: u32,
    /// 1 unless it is a matrix.
    pub columns: u32,
    /// The components of a vector, or of a matrix's column.
    pub rows: u32,
    /// The length of an array; 0 for one whose buffer decides.
    pub array: Option<u32>,
    /// In words, as are the strides; in bytes if `bits` is below 32.
    pub offset: u32,
    pub array_stride: u32,
    pub column_stride: u32,
    pub row_stride: u32,
}

impl Field {
    /// The word where each scalar starts, by array element, then column, then row.
    pub fn words(&self) -> impl Iterator<Item = u32> + '_ {
        self.places().map(|(word, _)| word)
    }

    /// As [`Field::words`], each with the bit of that word where the scalar starts.
    pub fn places(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        (0..self.scalar_count()).map(|index| {
            let (column, row) = (index / self.rows, index % self.rows);
            let (element, column) = (column / self.columns, column % self.columns);
            let place = self.offset
                + element * self.array_stride
                + column * self.column_stride
                + row * self.row_stride;
            match self.bits {
                ..32 => (place / 4, place % 4 * 8),
                _ => (place, 0),
            }
        })
    }

    pub fn scalar_count(&self) -> u32 {
        self.array.unwrap_or(1) * self.columns * self.rows
    }
}

/// A uniform outside any block.
#[derive(Clone, Debug, PartialEq)]
pub struct Uniform {
    pub field: Field,
    /// The words of its initialiser.
    pub initial: Option<Vec<u32>>,
    /// Whether it is declared `layout(color)`.
    pub is_color: bool,
    /// Whether it comes from a prelude or the language, and not from the user's text.
    pub is_built_in: bool,
}

/// A uniform block, a storage block, or the atomic counters of one binding.
#[derive(Clone, Debug, PartialEq)]
pub struct BufferBlock {
    /// The block's name; an array of blocks is spelled out as `Name[0]`, `Name[1]` and so on.
    pub name: String,
    pub kind: BlockKind,
    pub set: u32,
    pub binding: Option<u32>,
    /// Its place in an array of blocks that share one binding, as in Vulkan.
    pub element: u32,
    pub memory: MemoryId,
    /// The size in words, leaving out a last array of no fixed length.
    pub len: u32,
    pub fields: Vec<Field>,
    pub last_array: Option<LastArray>,
}

/// A block's last member, if that is an array and the block has no scalar of under 32 bits. Both
/// figures are in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastArray {
    pub offset: u32,
    pub stride: u32,
}

/// The families of [`BufferBlock`], each with its own binding numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlockKind {
    Uniform,
    Storage,
    AtomicCounters,
    /// Where [`Print`]s go. The runtime binds it.
    Prints,
}

/// A sampler or storage image. An array of them is spelled out as `name[0]`, `name[1]` and so on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Texture {
    pub name: String,
    pub type_name: String,
    pub dimension: Dimension,
    pub is_array: bool,
    pub is_shadow: bool,
    pub is_multisample: bool,
    /// Whether it is a storage image.
    pub is_image: bool,
    pub kind: ScalarKind,
    /// An image's format qualifier, such as `rgba8`.
    pub format: Option<String>,
    pub set: u32,
    pub binding: Option<u32>,
    /// Its place in an array that shares one binding, as in Vulkan.
    pub element: u32,
    pub is_built_in: bool,
}

/// A sampler with no texture of its own. Its fields are as a [`Texture`]'s.
#[derive(Clone, Debug, PartialEq)]
pub struct Sampler {
    pub name: String,
    pub set: u32,
    pub binding: Option<u32>,
    pub element: u32,
}

/// One place where a shader prints.
///
/// The first word of the block of prints counts the words after it. Those are records: a print's
/// index, the x, y and z of the invocation, and the words of the arguments.
#[derive(Clone, Debug, PartialEq)]
pub struct Print {
    /// In the manner of C's `printf`.
    pub format: String,
    pub arguments: Vec<PrintArgument>,
}

/// A scalar or vector that is printed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PrintArgument {
    pub kind: ScalarKind,
    pub components: u32,
    /// Whether each component is two words, the low one first.
    pub is_wide: bool,
}

/// The shape of a [`Texture`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dimension {
    D1,
    #[default]
    D2,
    D3,
    Cube,
    /// Two dimensions, sampled at coordinates in texels.
    Rect,
    Buffer,
}

impl Dimension {
    /// How many coordinates a sample takes, leaving out the array layer.
    pub fn coordinates(self) -> usize {
        match self {
            Dimension::D1 | Dimension::Buffer => 1,
            Dimension::D2 | Dimension::Rect => 2,
            Dimension::D3 | Dimension::Cube => 3,
        }
    }
}

/// An SkSL child effect.
#[derive(Clone, Debug, PartialEq)]
pub struct Child {
    pub name: String,
    /// A shader, colour filter or blender.
    pub stage: Stage,
}

/// An input or output of a vertex or fragment shader.
#[derive(Clone, Debug, PartialEq)]
pub struct Varying {
    /// Its words are the numbers in `Input::Varying`, `Output::Varying` or `Output::Color`.
    pub field: Field,
    pub location: Option<u32>,
    pub interpolation: Interpolation,
    pub site: InterpolationSite,
}

/// Where in a pixel a [`Varying`] is taken. With one sample a pixel, all are its centre.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum InterpolationSite {
    #[default]
    Center,
    Centroid,
    Sample,
}

/// How a [`Varying`] changes across a triangle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Interpolation {
    #[default]
    Smooth,
    Flat,
    NoPerspective,
}

/// What kind of program a module is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Stage {
    /// An SkSL shader: `FragCoord` 0 and 1 in, with y down.
    #[default]
    Shader,
    /// An SkSL colour filter: `Source` in.
    ColorFilter,
    /// An SkSL blender: `Source` and `Destination` in.
    Blender,
    Vertex,
    Fragment,
    Compute {
        local_size: [u32; 3],
    },
}

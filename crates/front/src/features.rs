//! Which versions have each part of the language.

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::dialect::Extension::*;
use crate::dialect::{Dialect, NEVER, Since};
use crate::source::Span;

const fn glsl(desktop: u16, es: u16) -> Since {
    Since::glsl(desktop, es)
}

/// All that GLSL 1.30 and ES 3.00 brought together, such as `switch`, `in` and `out`.
pub const MODERN: Since = glsl(130, 300);
pub const INTEGER_OPERATORS: Since = MODERN.sksl(300);
pub const UNSIGNED: Since = MODERN.sksl(300);
pub const NON_SQUARE_MATRICES: Since = glsl(120, 300).sksl(300);
pub const FLOAT_SUFFIX: Since = glsl(120, 300);
pub const WHILE_LOOPS: Since = Since::GLSL.sksl(300);
/// Loops and indices of any form.
pub const DYNAMIC_FLOW: Since = Since::GLSL.sksl(300);

/// Constructing, assigning, comparing and returning whole arrays.
pub const ARRAY_VALUES: Since = glsl(120, 300).sksl(300);
/// `float[2] a`.
pub const ARRAY_TYPES: Since = glsl(120, 100).sksl(100);
pub const ARRAYS_OF_ARRAYS: Since = glsl(430, 310).or(&[ArraysOfArrays]);
pub const ARRAY_LENGTH: Since = glsl(120, 300);
pub const IMPLICIT_ARRAY_SIZE: Since = glsl(110, NEVER);
pub const MATRIX_FROM_MATRIX: Since = glsl(120, 100).sksl(100);

pub const INT_TO_FLOAT: Since = glsl(120, NEVER);
/// Also the ranking of overloads that need conversions.
pub const INT_TO_UINT: Since = glsl(400, NEVER).or(&[GpuShader5]);
pub const CONSTANT_CALLS: Since = glsl(120, 100).sksl(100);
pub const UNIFORM_INITIALIZERS: Since = glsl(120, NEVER);
pub const VARYING_GLOBAL_INITIALIZERS: Since = glsl(110, NEVER);
/// Braced initialisers, scalar swizzles, and `const` locals that are not constants.
pub const PACK_420: Since = glsl(420, NEVER).or(&[ShadingLanguage420Pack]);
pub const ANY_QUALIFIER_ORDER: Since = glsl(420, 310).or(&[ShadingLanguage420Pack]);
pub const VECTOR_LENGTH: Since = glsl(420, 310).or(&[ShadingLanguage420Pack]);
pub const PRECISION: Since = glsl(130, 100).sksl(100);
/// `precise`, `fma`, and indices and offsets of textures that are not constants.
pub const GPU_SHADER5: Since = glsl(400, 320).or(&[GpuShader5, EsGpuShader5]);
/// `sample` and the `interpolateAt` functions.
pub const PER_SAMPLE: Since = glsl(400, 320).or(&[GpuShader5]);
/// `[[unroll]]` and its like.
pub const ATTRIBUTES: Since = glsl(NEVER, NEVER).or(&[ControlFlowAttributes]);

pub const IN_AND_OUT: Since = MODERN.or(&[
    ExplicitAttribLocation,
    FragmentCoordConventions,
    SeparateShaderObjects,
]);
pub const UNIFORM_BLOCKS: Since = glsl(140, 300).or(&[UniformBufferObject]);
pub const INSTANCE_NAMES: Since = glsl(150, 300);
pub const STORAGE_BLOCKS: Since = glsl(430, 310).or(&[ShaderStorageBufferObject]);
pub const VARYING_BLOCKS: Since = glsl(150, 320).or(&[EsShaderIoBlocks, OesShaderIoBlocks]);
pub const VARYING_STRUCTS: Since = glsl(150, 300);
pub const ATTRIBUTE_ARRAYS: Since = glsl(150, NEVER);
pub const COMPUTE: Since = glsl(430, 310).or(&[ComputeShader]);
pub const IMAGES: Since = glsl(420, 310).or(&[ShaderImageLoadStore]);
pub const ATOMIC_COUNTERS: Since = glsl(420, 310).or(&[ShaderAtomicCounters]);
pub const MEMORY_QUALIFIERS: Since = IMAGES.or(&[ShaderImageLoadStore, ShaderStorageBufferObject]);

pub const LAYOUT: Since = glsl(140, 300).or(&[
    AmdConservativeDepth,
    ComputeShader,
    ConservativeDepth,
    EsSeparateShaderObjects,
    ExplicitAttribLocation,
    ExplicitUniformLocation,
    FragmentCoordConventions,
    SeparateShaderObjects,
    ShaderAtomicCounters,
    ShaderImageLoadStore,
    ShaderStorageBufferObject,
    ShadingLanguage420Pack,
    UniformBufferObject,
]);
pub const ATTRIBUTE_LOCATIONS: Since = glsl(330, 300).or(&[ExplicitAttribLocation]);
pub const VARYING_LOCATIONS: Since =
    glsl(410, 310).or(&[SeparateShaderObjects, EsSeparateShaderObjects]);
pub const UNIFORM_LOCATIONS: Since = glsl(430, 310).or(&[ExplicitUniformLocation]);
pub const OUTPUT_INDEX: Since = glsl(330, NEVER).or(&[ExplicitAttribLocation]);
pub const BINDINGS: Since = glsl(420, 310).or(&[
    ShadingLanguage420Pack,
    ShaderAtomicCounters,
    ShaderStorageBufferObject,
]);
pub const ENHANCED_LAYOUTS: Since = glsl(440, NEVER).or(&[EnhancedLayouts]);
pub const COORDINATE_CONVENTIONS: Since = glsl(150, NEVER).or(&[FragmentCoordConventions]);
pub const DEPTH_LAYOUTS: Since = glsl(420, NEVER).or(&[ConservativeDepth, AmdConservativeDepth]);
/// `layout(scalar)`, and `std430` on a uniform block.
pub const SCALAR_LAYOUT: Since = glsl(NEVER, NEVER).or(&[ScalarBlockLayout]);
pub const FORMATLESS_IMAGES: Since = glsl(NEVER, NEVER).or(&[ShaderImageLoadFormatted]);
/// Android's `samplerExternalOES`, which is a `sampler2D` here.
pub const EXTERNAL_IMAGES: Since = glsl(NEVER, NEVER).or(&[EsImageExternal, EsImageExternal3]);
/// Descriptor sets, push constants and specialisation constants.
pub const VULKAN: Since = glsl(140, 310);

/// `float16_t`, `u8vec4`, `int64_t` and their like. Any of the extensions brings them all.
pub const SIZED_TYPES: Since = glsl(NEVER, NEVER).or(&[
    SizedTypes,
    Int8,
    Int16,
    Int32,
    Int64,
    Float16,
    Float32,
    Storage8,
    Storage16,
    ArbInt64,
    AmdHalfFloat,
    AmdInt16,
]);
pub const SUBGROUPS: Since = glsl(NEVER, NEVER).or(&[
    SubgroupBasic,
    SubgroupVote,
    SubgroupBallot,
    SubgroupArithmetic,
    SubgroupShuffle,
    SubgroupRelative,
    SubgroupClustered,
    SubgroupQuad,
]);
/// Arrays of samplers and blocks that have no length.
pub const OPEN_RESOURCE_ARRAYS: Since = glsl(NEVER, NEVER).or(&[NonUniform]);
pub const MEMORY_SCOPES: Since = glsl(NEVER, NEVER).or(&[MemoryScopes]);
pub const PRINTING: Since = glsl(NEVER, NEVER).or(&[DebugPrintf]);

/// Whether the dialect has a feature. If not, reports `what`, such as "`switch`", as missing.
pub fn require(
    dialect: &Dialect,
    feature: Since,
    what: &str,
    span: Span,
    diagnostics: &mut Diagnostics,
) -> bool {
    let has_it = dialect.has(feature);
    if !has_it {
        diagnostics.push(missing(dialect, feature, what, span, None));
    }
    has_it
}

/// The error for a feature that a dialect lacks, with what to write `instead` of it.
#[cold]
pub fn missing(
    dialect: &Dialect,
    feature: Since,
    what: &str,
    span: Span,
    instead: Option<&str>,
) -> Diagnostic {
    let mut error = Diagnostic::error(span, format!("{} does not have {what}", dialect.version));
    error.help = match (instead, dialect.how_to_get(feature)) {
        (Some(instead), Some(way)) => Some(format!("{instead}\nas written, {way}")),
        (instead, way) => way.or(instead.map(str::to_owned)),
    };
    error
}

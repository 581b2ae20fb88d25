//! The table of GLSL's built-in variables and constants.

use super::interface::COUNTER_BINDINGS;
use crate::dialect::{Dialect, Extension, NEVER, Since, Stage};
use crate::features::{
    ATOMIC_COUNTERS, COMPUTE, IMAGES, MEMORY_SCOPES, MODERN, STORAGE_BLOCKS, SUBGROUPS, VULKAN,
};
use crate::scalar::Derived::*;
use crate::tree::BinaryOp;
use crate::tree::BuiltinVariable::{self, *};
use crate::tree::Storage::{self, Input, Output, Uniform};
use crate::{limits, scalar};

/// Variables that differ only in name.
pub(super) struct Row {
    pub names: &'static str,
    pub ty: &'static str,
    pub storage: Storage,
    pub meaning: BuiltinVariable,
    stage: Option<Stage>,
    since: Since,
    condition: fn(&Dialect) -> bool,
}

impl Row {
    pub fn is_in(&self, dialect: &Dialect) -> bool {
        self.stage.is_none_or(|stage| stage == dialect.stage)
            && dialect.has(self.since)
            && (self.condition)(dialect)
    }

    const fn since(self, since: Since) -> Row {
        Row { since, ..self }
    }

    const fn only(self, condition: fn(&Dialect) -> bool) -> Row {
        Row { condition, ..self }
    }

    const fn means(self, meaning: BuiltinVariable) -> Row {
        Row { meaning, ..self }
    }

    const fn legacy(self) -> Row {
        self.only(Dialect::has_compatibility)
    }
}

const fn row(stage: Option<Stage>, storage: Storage, ty: &'static str, names: &'static str) -> Row {
    Row {
        names,
        ty,
        storage,
        meaning: Plain,
        stage,
        since: Since::GLSL,
        condition: |_| true,
    }
}

const fn vertex(storage: Storage, ty: &'static str, names: &'static str) -> Row {
    row(Some(Stage::Vertex), storage, ty, names)
}

const fn fragment(storage: Storage, ty: &'static str, names: &'static str) -> Row {
    row(Some(Stage::Fragment), storage, ty, names)
}

const fn compute(ty: &'static str, names: &'static str) -> Row {
    row(Some(Stage::Compute), Input, ty, names)
}

const fn subgroup(ty: &'static str, name: &'static str, value: scalar::Derived) -> Row {
    row(None, Input, ty, name)
        .means(Derived(value))
        .since(SUBGROUPS)
}

/// A uniform of the fixed-function pipeline.
const fn state(ty: &'static str, names: &'static str) -> Row {
    row(None, Uniform, ty, names).legacy()
}

const DESKTOP: Since = Since::glsl(110, NEVER);
const CLIP_DISTANCES: Since = Since::glsl(130, NEVER);
const INSTANCES: Since = Since::glsl(140, 300).or(&[Extension::DrawInstanced]);
const DRAWS: Since = Since::glsl(460, NEVER).or(&[Extension::DrawParameters]);
const NONE: Since = Since::glsl(NEVER, NEVER);

#[rustfmt::skip]
pub(super) const VARIABLES: &[Row] = &[
    fragment(Input, "vec4", "gl_FragCoord").means(FragCoord),
    fragment(Output, "vec4", "gl_FragColor").means(FragColor).only(Dialect::has_legacy_storage),
    fragment(Output, "vec4[8]", "gl_FragData").means(FragData).only(Dialect::has_legacy_storage),
    fragment(Output, "float", "gl_FragDepth").means(FragDepth).since(Since::glsl(110, 300)),
    fragment(Output, "float", "gl_FragDepthEXT")
        .means(FragDepth)
        .since(NONE.or(&[Extension::EsFragDepth])),
    fragment(Input, "bool", "gl_FrontFacing").means(FrontFacing),
    fragment(Input, "vec2", "gl_PointCoord").means(PointCoord).since(Since::glsl(120, 100)),
    fragment(Input, "bool", "gl_HelperInvocation")
        .means(HelperInvocation)
        .since(Since::glsl(450, 310)),
    fragment(Input, "float[]", "gl_ClipDistance").since(CLIP_DISTANCES),
    fragment(Input, "vec4", "gl_Color gl_SecondaryColor").legacy(),
    fragment(Input, "vec4[]", "gl_TexCoord").legacy(),
    fragment(Input, "float", "gl_FogFragCoord").legacy(),
    vertex(Output, "vec4", "gl_Position").means(Position),
    vertex(Output, "float", "gl_PointSize").means(PointSize),
    vertex(Output, "float[]", "gl_ClipDistance").since(CLIP_DISTANCES),
    vertex(Input, "int", "gl_VertexID").means(VertexId).since(MODERN),
    vertex(Input, "int", "gl_VertexIndex").means(VertexId).since(VULKAN),
    vertex(Input, "int", "gl_InstanceID").means(InstanceId).since(INSTANCES),
    vertex(Input, "int", "gl_InstanceIndex").means(InstanceId).since(VULKAN),
    vertex(Input, "int", "gl_InstanceIDARB")
        .means(InstanceId)
        .since(NONE.or(&[Extension::DrawInstanced])),
    vertex(Input, "int", "gl_BaseVertex gl_BaseVertexARB").means(BaseVertex).since(DRAWS),
    vertex(Input, "int", "gl_BaseInstance gl_BaseInstanceARB").means(BaseInstance).since(DRAWS),
    vertex(Input, "int", "gl_DrawID gl_DrawIDARB").means(DrawId).since(DRAWS),
    vertex(Input, "vec4", "gl_Vertex gl_Color gl_SecondaryColor").legacy(),
    vertex(Input, "vec4", "gl_MultiTexCoord0 gl_MultiTexCoord1 gl_MultiTexCoord2").legacy(),
    vertex(Input, "vec4", "gl_MultiTexCoord3 gl_MultiTexCoord4 gl_MultiTexCoord5").legacy(),
    vertex(Input, "vec4", "gl_MultiTexCoord6 gl_MultiTexCoord7").legacy(),
    vertex(Input, "vec3", "gl_Normal").legacy(),
    vertex(Input, "float", "gl_FogCoord").legacy(),
    vertex(Output, "vec4", "gl_FrontColor gl_BackColor gl_ClipVertex").legacy(),
    vertex(Output, "vec4", "gl_FrontSecondaryColor gl_BackSecondaryColor").legacy(),
    vertex(Output, "vec4[]", "gl_TexCoord").legacy(),
    vertex(Output, "float", "gl_FogFragCoord").legacy(),
    compute("uvec3", "gl_GlobalInvocationID").means(GlobalInvocationId),
    compute("uvec3", "gl_LocalInvocationID").means(LocalInvocationId),
    compute("uint", "gl_LocalInvocationIndex").means(Derived(LocalIndex)),
    compute("uint", "gl_SubgroupID").means(Derived(SubgroupId)).since(SUBGROUPS),
    compute("uint", "gl_NumSubgroups").means(Derived(SubgroupCount)).since(SUBGROUPS),
    subgroup("uint", "gl_SubgroupSize", SubgroupSize),
    subgroup("uint", "gl_SubgroupInvocationID", SubgroupLane),
    subgroup("uvec4", "gl_SubgroupEqMask", LaneMask(BinaryOp::Equal)),
    subgroup("uvec4", "gl_SubgroupGeMask", LaneMask(BinaryOp::GreaterEqual)),
    subgroup("uvec4", "gl_SubgroupGtMask", LaneMask(BinaryOp::Greater)),
    subgroup("uvec4", "gl_SubgroupLeMask", LaneMask(BinaryOp::LessEqual)),
    subgroup("uvec4", "gl_SubgroupLtMask", LaneMask(BinaryOp::Less)),
    compute("uvec3", "gl_WorkGroupID").means(WorkGroupId),
    compute("uvec3", "gl_NumWorkGroups").means(NumWorkGroups),
    row(None, Uniform, "gl_DepthRangeParameters", "gl_DepthRange"),
    state("mat4", "gl_ModelViewMatrix gl_ProjectionMatrix gl_ModelViewProjectionMatrix"),
    state("mat4", "gl_ModelViewMatrixInverse gl_ModelViewMatrixTranspose"),
    state("mat4", "gl_ProjectionMatrixInverse gl_ProjectionMatrixTranspose"),
    state("mat4", "gl_ModelViewMatrixInverseTranspose gl_ProjectionMatrixInverseTranspose"),
    state("mat4", "gl_ModelViewProjectionMatrixInverse gl_ModelViewProjectionMatrixTranspose"),
    state("mat4", "gl_ModelViewProjectionMatrixInverseTranspose"),
    state("mat4[8]", "gl_TextureMatrix gl_TextureMatrixInverse gl_TextureMatrixTranspose"),
    state("mat4[8]", "gl_TextureMatrixInverseTranspose"),
    state("mat3", "gl_NormalMatrix"),
    state("float", "gl_NormalScale"),
    state("vec4[8]", "gl_ClipPlane gl_TextureEnvColor"),
    state("vec4[8]", "gl_EyePlaneS gl_EyePlaneT gl_EyePlaneR gl_EyePlaneQ"),
    state("vec4[8]", "gl_ObjectPlaneS gl_ObjectPlaneT gl_ObjectPlaneR gl_ObjectPlaneQ"),
    state("gl_PointParameters", "gl_Point"),
    state("gl_MaterialParameters", "gl_FrontMaterial gl_BackMaterial"),
    state("gl_LightSourceParameters[8]", "gl_LightSource"),
    state("gl_LightModelParameters", "gl_LightModel"),
    state("gl_LightModelProducts", "gl_FrontLightModelProduct gl_BackLightModelProduct"),
    state("gl_LightProducts[8]", "gl_FrontLightProduct gl_BackLightProduct"),
    state("gl_FogParameters", "gl_Fog"),
];

/// Each struct's members, in runs of one type.
pub(super) const STRUCTS: &[(&str, &[(&str, &str)])] = &[
    ("gl_DepthRangeParameters", &[("float", "near far diff")]),
    (
        "gl_PointParameters",
        &[
            (
                "float",
                "size sizeMin sizeMax fadeThresholdSize distanceConstantAttenuation",
            ),
            (
                "float",
                "distanceLinearAttenuation distanceQuadraticAttenuation",
            ),
        ],
    ),
    (
        "gl_MaterialParameters",
        &[
            ("vec4", "emission ambient diffuse specular"),
            ("float", "shininess"),
        ],
    ),
    (
        "gl_LightSourceParameters",
        &[
            ("vec4", "ambient diffuse specular position halfVector"),
            ("vec3", "spotDirection"),
            ("float", "spotExponent spotCutoff spotCosCutoff"),
            (
                "float",
                "constantAttenuation linearAttenuation quadraticAttenuation",
            ),
        ],
    ),
    ("gl_LightModelParameters", &[("vec4", "ambient")]),
    ("gl_LightModelProducts", &[("vec4", "sceneColor")]),
    ("gl_LightProducts", &[("vec4", "ambient diffuse specular")]),
    (
        "gl_FogParameters",
        &[("vec4", "color"), ("float", "density start end scale")],
    ),
];

/// The longest that `gl_TexCoord` and `gl_ClipDistance` may be.
pub(super) const ARRAY_LENGTH: u32 = 8;

const GROUP: i32 = limits::WORK_GROUP as i32;
const VECTORS: Since = Since::glsl(410, 100);

/// Integer constants, less their `gl_`. Each is at least what the specifications ask.
#[rustfmt::skip]
pub(super) const CONSTANTS: &[(Since, &str, &[i32])] = &[
    (Since::GLSL, "MaxVertexAttribs", &[16]),
    (Since::GLSL, "MaxTextureImageUnits MaxVertexTextureImageUnits", &[32]),
    (Since::GLSL, "MaxCombinedTextureImageUnits", &[96]),
    (Since::GLSL, "MaxDrawBuffers", &[8]),
    (DESKTOP, "MaxLights MaxClipPlanes MaxTextureUnits MaxTextureCoords", &[8]),
    (DESKTOP, "MaxVertexUniformComponents MaxFragmentUniformComponents", &[16384]),
    (DESKTOP, "MaxVaryingFloats", &[128]),
    (VECTORS, "MaxVertexUniformVectors MaxFragmentUniformVectors", &[4096]),
    (VECTORS, "MaxVaryingVectors", &[32]),
    (Since::glsl(NEVER, 300), "MaxVertexOutputVectors MaxFragmentInputVectors", &[32]),
    (CLIP_DISTANCES, "MaxClipDistances", &[8]),
    (CLIP_DISTANCES, "MaxVaryingComponents", &[128]),
    (Since::glsl(150, NEVER), "MaxVertexOutputComponents MaxFragmentInputComponents", &[128]),
    (MODERN, "MinProgramTexelOffset", &[-8]),
    (MODERN, "MaxProgramTexelOffset", &[7]),
    (ATOMIC_COUNTERS, "MaxVertexAtomicCounters MaxFragmentAtomicCounters", &[4096]),
    (ATOMIC_COUNTERS, "MaxCombinedAtomicCounters", &[4096]),
    (ATOMIC_COUNTERS, "MaxAtomicCounterBindings", &[COUNTER_BINDINGS as i32]),
    (ATOMIC_COUNTERS, "MaxVertexAtomicCounterBuffers MaxFragmentAtomicCounterBuffers", &[8]),
    (ATOMIC_COUNTERS, "MaxCombinedAtomicCounterBuffers", &[8]),
    (ATOMIC_COUNTERS, "MaxAtomicCounterBufferSize", &[16384]),
    (IMAGES, "MaxImageUnits MaxVertexImageUniforms MaxFragmentImageUniforms", &[32]),
    (IMAGES, "MaxCombinedImageUniforms MaxCombinedImageUnitsAndFragmentOutputs", &[64]),
    (IMAGES, "MaxImageSamples", &[0]),
    (STORAGE_BLOCKS, "MaxCombinedShaderOutputResources", &[64]),
    (MEMORY_SCOPES, "SemanticsRelaxed StorageSemanticsNone", &[0]),
    (MEMORY_SCOPES, "ScopeDevice", &[1]),
    (MEMORY_SCOPES, "ScopeWorkgroup SemanticsAcquire", &[2]),
    (MEMORY_SCOPES, "ScopeSubgroup", &[3]),
    (MEMORY_SCOPES, "ScopeInvocation SemanticsRelease", &[4]),
    (MEMORY_SCOPES, "ScopeQueueFamily", &[5]),
    (MEMORY_SCOPES, "SemanticsAcquireRelease", &[8]),
    (MEMORY_SCOPES, "StorageSemanticsBuffer", &[0x40]),
    (MEMORY_SCOPES, "StorageSemanticsShared", &[0x100]),
    (MEMORY_SCOPES, "StorageSemanticsImage", &[0x800]),
    (MEMORY_SCOPES, "SemanticsMakeAvailable", &[0x2000]),
    (MEMORY_SCOPES, "SemanticsMakeVisible", &[0x4000]),
    (COMPUTE, "MaxComputeWorkGroupCount", &[65535; 3]),
    (COMPUTE, "MaxComputeWorkGroupSize", &[GROUP; 3]),
    (COMPUTE, "MaxComputeUniformComponents", &[16384]),
    (COMPUTE, "MaxComputeTextureImageUnits MaxComputeImageUniforms", &[32]),
    (COMPUTE, "MaxComputeAtomicCounters", &[4096]),
    (COMPUTE, "MaxComputeAtomicCounterBuffers", &[8]),
];

//! The languages, their versions and extensions, as data.

use std::fmt;

/// A family of versions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Language {
    #[default]
    Sksl,
    Glsl,
    /// A binary module, for Vulkan.
    SpirV,
    Wgsl,
}

/// A language with the number that `#version` gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    /// 100 or 300.
    Sksl(u16),
    /// GLSL ES: 100, 300 or 310.
    Es(u16),
    /// Desktop GLSL: 110 to 460.
    Desktop(u16),
}

impl Version {
    pub fn language(self) -> Language {
        match self {
            Version::Sksl(_) => Language::Sksl,
            _ => Language::Glsl,
        }
    }

    /// Whether `other` is this version, or a later one of its family.
    pub fn leads_to(self, other: Version) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
            && self.number() <= other.number()
    }

    pub fn number(self) -> u16 {
        let (Version::Sksl(number) | Version::Es(number) | Version::Desktop(number)) = self;
        number
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Version::Sksl(number) => write!(f, "SkSL version {number}"),
            Version::Es(number) => write!(f, "GLSL ES {}.{:02}", number / 100, number % 100),
            Version::Desktop(number) => write!(f, "GLSL {}.{:02}", number / 100, number % 100),
        }
    }
}

/// What a program is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Shader,
    ColorFilter,
    Blender,
    Vertex,
    Fragment,
    Compute,
}

macro_rules! extensions {
    ($($name:ident $spelling:literal $desktop:tt $es:tt,)*) => {
        /// A GLSL extension that `#extension` can enable.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Extension {
            $($name,)*
        }

        impl Extension {
            pub const ALL: &[Extension] = &[$(Extension::$name,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Extension::$name => $spelling,)*
                }
            }

            pub fn from_name(name: &str) -> Option<Extension> {
                match name {
                    $($spelling => Some(Extension::$name),)*
                    _ => None,
                }
            }

            /// The first version of each family that offers it.
            pub fn first_versions(self) -> impl Iterator<Item = Version> {
                let firsts = match self {
                    $(Extension::$name => [Version::Desktop($desktop), Version::Es($es)],)*
                };
                firsts.into_iter().filter(|first| first.number() != NEVER)
            }

            /// Whether a shader of this version may enable it.
            pub fn is_offered(self, version: Version) -> bool {
                self.first_versions().any(|first| first.leads_to(version))
            }
        }
    };
}

/// The version from which a family that lacks a feature has it.
pub const NEVER: u16 = u16::MAX;

// The name, then the first desktop and the first ES version that offer it.
extensions! {
    ArraysOfArrays "GL_ARB_arrays_of_arrays" 110 NEVER,
    Compatibility "GL_ARB_compatibility" 110 NEVER,
    ComputeShader "GL_ARB_compute_shader" 110 NEVER,
    ConservativeDepth "GL_ARB_conservative_depth" 110 NEVER,
    AmdConservativeDepth "GL_AMD_conservative_depth" 110 NEVER,
    DerivativeControl "GL_ARB_derivative_control" 110 NEVER,
    DrawBuffers "GL_ARB_draw_buffers" 110 NEVER,
    DrawInstanced "GL_ARB_draw_instanced" 110 NEVER,
    EnhancedLayouts "GL_ARB_enhanced_layouts" 110 NEVER,
    ExplicitAttribLocation "GL_ARB_explicit_attrib_location" 110 NEVER,
    ExplicitUniformLocation "GL_ARB_explicit_uniform_location" 110 NEVER,
    FragmentCoordConventions "GL_ARB_fragment_coord_conventions" 110 NEVER,
    GpuShader5 "GL_ARB_gpu_shader5" 110 NEVER,
    SeparateShaderObjects "GL_ARB_separate_shader_objects" 110 NEVER,
    ShaderAtomicCounters "GL_ARB_shader_atomic_counters" 110 NEVER,
    ShaderBitEncoding "GL_ARB_shader_bit_encoding" 110 NEVER,
    ShaderImageLoadStore "GL_ARB_shader_image_load_store" 110 NEVER,
    ShaderImageSize "GL_ARB_shader_image_size" 110 NEVER,
    ShaderPrecision "GL_ARB_shader_precision" 110 NEVER,
    ShaderStorageBufferObject "GL_ARB_shader_storage_buffer_object" 110 NEVER,
    ShaderTextureLod "GL_ARB_shader_texture_lod" 110 NEVER,
    ShadingLanguage420Pack "GL_ARB_shading_language_420pack" 110 NEVER,
    ShadingLanguageInclude "GL_ARB_shading_language_include" 110 NEVER,
    ShadingLanguagePacking "GL_ARB_shading_language_packing" 110 NEVER,
    TextureCubeMapArray "GL_ARB_texture_cube_map_array" 110 NEVER,
    TextureGather "GL_ARB_texture_gather" 110 NEVER,
    TextureQueryLevels "GL_ARB_texture_query_levels" 110 NEVER,
    TextureQueryLod "GL_ARB_texture_query_lod" 110 NEVER,
    TextureRectangle "GL_ARB_texture_rectangle" 110 NEVER,
    UniformBufferObject "GL_ARB_uniform_buffer_object" 110 NEVER,
    TextureArray "GL_EXT_texture_array" 110 NEVER,
    ShaderIntegerMix "GL_EXT_shader_integer_mix" 110 300,
    IncludeDirective "GL_GOOGLE_include_directive" 110 100,
    LineDirective "GL_GOOGLE_cpp_style_line_directive" 110 100,
    VulkanGlsl "GL_KHR_vulkan_glsl" 140 310,
    ControlFlowAttributes "GL_EXT_control_flow_attributes" 110 100,
    ScalarBlockLayout "GL_EXT_scalar_block_layout" 140 310,
    ShaderImageLoadFormatted "GL_EXT_shader_image_load_formatted" 130 NEVER,
    SizedTypes "GL_EXT_shader_explicit_arithmetic_types" 140 310,
    Int8 "GL_EXT_shader_explicit_arithmetic_types_int8" 140 310,
    Int16 "GL_EXT_shader_explicit_arithmetic_types_int16" 140 310,
    Int32 "GL_EXT_shader_explicit_arithmetic_types_int32" 140 310,
    Int64 "GL_EXT_shader_explicit_arithmetic_types_int64" 140 310,
    Float16 "GL_EXT_shader_explicit_arithmetic_types_float16" 140 310,
    Float32 "GL_EXT_shader_explicit_arithmetic_types_float32" 140 310,
    Storage8 "GL_EXT_shader_8bit_storage" 140 310,
    Storage16 "GL_EXT_shader_16bit_storage" 140 310,
    ArbInt64 "GL_ARB_gpu_shader_int64" 400 NEVER,
    AmdHalfFloat "GL_AMD_gpu_shader_half_float" 400 NEVER,
    AmdInt16 "GL_AMD_gpu_shader_int16" 400 NEVER,
    IntegerDotProduct "GL_EXT_integer_dot_product" 140 310,
    SubgroupBasic "GL_KHR_shader_subgroup_basic" 140 310,
    SubgroupVote "GL_KHR_shader_subgroup_vote" 140 310,
    SubgroupBallot "GL_KHR_shader_subgroup_ballot" 140 310,
    SubgroupArithmetic "GL_KHR_shader_subgroup_arithmetic" 140 310,
    SubgroupShuffle "GL_KHR_shader_subgroup_shuffle" 140 310,
    SubgroupRelative "GL_KHR_shader_subgroup_shuffle_relative" 140 310,
    SubgroupClustered "GL_KHR_shader_subgroup_clustered" 140 310,
    SubgroupQuad "GL_KHR_shader_subgroup_quad" 140 310,
    SubgroupInt8 "GL_EXT_shader_subgroup_extended_types_int8" 140 310,
    SubgroupInt16 "GL_EXT_shader_subgroup_extended_types_int16" 140 310,
    SubgroupInt64 "GL_EXT_shader_subgroup_extended_types_int64" 140 310,
    SubgroupFloat16 "GL_EXT_shader_subgroup_extended_types_float16" 140 310,
    GroupVote "GL_ARB_shader_group_vote" 430 NEVER,
    DrawParameters "GL_ARB_shader_draw_parameters" 140 NEVER,
    AtomicCounterOps "GL_ARB_shader_atomic_counter_ops" 420 NEVER,
    DebugPrintf "GL_EXT_debug_printf" 140 310,
    MemoryScopes "GL_KHR_memory_scope_semantics" 420 310,
    GpuShader4 "GL_EXT_gpu_shader4" 110 NEVER,
    NonUniform "GL_EXT_nonuniform_qualifier" 140 310,
    Samplerless "GL_EXT_samplerless_texture_functions" 140 310,
    EsImageExternal "GL_OES_EGL_image_external" NEVER 100,
    EsImageExternal3 "GL_OES_EGL_image_external_essl3" NEVER 300,
    EsDrawBuffers "GL_EXT_draw_buffers" NEVER 100,
    EsFragDepth "GL_EXT_frag_depth" NEVER 100,
    EsGpuShader5 "GL_EXT_gpu_shader5" NEVER 310,
    EsSeparateShaderObjects "GL_EXT_separate_shader_objects" NEVER 100,
    EsShaderImageAtomic "GL_OES_shader_image_atomic" NEVER 310,
    EsShaderIoBlocks "GL_EXT_shader_io_blocks" NEVER 310,
    OesShaderIoBlocks "GL_OES_shader_io_blocks" NEVER 310,
    EsShaderTextureLod "GL_EXT_shader_texture_lod" NEVER 100,
    EsStandardDerivatives "GL_OES_standard_derivatives" NEVER 100,
    EsTexture3D "GL_OES_texture_3D" NEVER 100,
}

/// A set of extensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extensions(u128);

impl Extensions {
    pub const NONE: Extensions = Extensions(0);

    pub const fn of(extensions: &[Extension]) -> Self {
        match extensions {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    pub fn contains(self, extension: Extension) -> bool {
        self.0 & 1 << extension as u32 != 0
    }

    pub fn insert(&mut self, extension: Extension) {
        self.0 |= 1 << extension as u32;
    }

    pub fn remove(&mut self, extension: Extension) {
        self.0 &= !(1 << extension as u32);
    }
}

/// The versions and extensions that have some feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Since {
    pub sksl: u16,
    pub es: u16,
    pub desktop: u16,
    pub extensions: Extensions,
}

impl Since {
    pub const ALWAYS: Since = Since::glsl(110, 100).sksl(100);
    pub const SKSL: Since = Since::glsl(NEVER, NEVER).sksl(100);
    pub const GLSL: Since = Since::glsl(110, 100);

    /// A feature of GLSL alone.
    pub const fn glsl(desktop: u16, es: u16) -> Self {
        Self {
            sksl: NEVER,
            es,
            desktop,
            extensions: Extensions::NONE,
        }
    }

    pub const fn sksl(self, sksl: u16) -> Self {
        Self { sksl, ..self }
    }

    /// Any of these extensions brings it to an earlier version.
    pub const fn or(self, extensions: &[Extension]) -> Self {
        let extensions = Extensions::of(extensions);
        Self { extensions, ..self }
    }

    /// The first version that has it in the family of `version`, or [`NEVER`].
    pub fn first_in(self, version: Version) -> u16 {
        match version {
            Version::Sksl(_) => self.sksl,
            Version::Es(_) => self.es,
            Version::Desktop(_) => self.desktop,
        }
    }
}

/// The rules that one compilation unit is held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub version: Version,
    /// For SkSL, the signature of `main` may yet change it.
    pub stage: Stage,
    pub extensions: Extensions,
    /// Whether `#version` names the compatibility profile.
    pub is_compatibility: bool,
    /// Whether the source names no version, and so may use what any version has.
    pub is_lenient: bool,
    /// Whether it is a Shadertoy that names no version, and so may use what WebGL 1 took.
    pub is_shadertoy: bool,
    /// Whether it is a gl-transition, whose uniforms have initialisers in any version.
    pub has_host_defaults: bool,
    /// Whether it has `#pragma STDGL invariant(all)`.
    pub has_invariant_outputs: bool,
}

impl Dialect {
    pub fn new(version: Version, stage: Stage) -> Self {
        Self {
            version,
            stage,
            extensions: Extensions::NONE,
            is_compatibility: false,
            is_lenient: false,
            is_shadertoy: false,
            has_host_defaults: false,
            has_invariant_outputs: false,
        }
    }

    /// GLSL with no `#version`: the latest desktop version, with all that it has dropped.
    pub fn lenient(stage: Stage) -> Self {
        Self {
            is_compatibility: true,
            is_lenient: true,
            ..Self::new(Version::Desktop(450), stage)
        }
    }

    /// GLSL ES 3.00, with the habits of the shaders from before the site moved to it.
    pub fn shadertoy() -> Self {
        Self {
            extensions: Extensions::of(&[Extension::EsShaderTextureLod]),
            is_shadertoy: true,
            ..Self::new(Version::Es(300), Stage::Fragment)
        }
    }

    pub fn is_sksl(&self) -> bool {
        matches!(self.version, Version::Sksl(_))
    }

    pub fn is_es(&self) -> bool {
        matches!(self.version, Version::Es(_))
    }

    pub fn has(&self, feature: Since) -> bool {
        let brought = self.extensions.0 & feature.extensions.0 != 0;
        let in_any_glsl = feature.es != NEVER || feature.extensions != Extensions::NONE;
        // The extension is most of GLSL 1.30.
        let least = if self.extensions.contains(Extension::GpuShader4) {
            130
        } else {
            0
        };
        self.version.number().max(least) >= feature.first_in(self.version)
            || brought
            || self.is_lenient && in_any_glsl
    }

    /// Whether reserved words, and the qualifiers that late versions added, may be names.
    pub fn frees_late_words(&self) -> bool {
        self.is_lenient || self.is_shadertoy
    }

    /// Whether it has the fixed-function state and the other things that the core profile dropped.
    pub fn has_compatibility(&self) -> bool {
        matches!(self.version, Version::Desktop(..=140))
            || self.is_compatibility
            || self.extensions.contains(Extension::Compatibility)
    }

    /// Whether it has `attribute`, `varying`, `gl_FragColor` and `gl_FragData`.
    pub fn has_legacy_storage(&self) -> bool {
        matches!(self.version, Version::Es(100) | Version::Desktop(..420))
            || self.has_compatibility()
    }

    /// What to write to get a feature that this dialect lacks, if anything will do.
    pub fn how_to_get(&self, feature: Since) -> Option<String> {
        let first = feature.first_in(self.version);
        let suffix = if self.is_es() { " es" } else { "" };
        let version = (first != NEVER).then(|| format!("`#version {first}{suffix}`"));
        let extension = Extension::ALL
            .iter()
            .find(|&&one| feature.extensions.contains(one) && one.is_offered(self.version))
            .map(|extension| format!("`#extension {} : enable`", extension.name()));
        let ways: Vec<_> = version.into_iter().chain(extension).collect();
        (!ways.is_empty()).then(|| format!("this needs {}", ways.join(" or ")))
    }
}

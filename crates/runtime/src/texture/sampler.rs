//! How a texture is filtered, wrapped and compared.

/// How a sample between texels is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Filter {
    /// The texel that the sample lies in.
    Nearest,
    /// A blend of the texels around it.
    #[default]
    Linear,
}

/// What lies outside a texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// The nearest texel.
    #[default]
    Clamp,
    /// The texture again.
    Repeat,
    /// The texture again, reflected at each edge.
    Mirror,
    /// The texture's border colour, which is transparent black unless set.
    Decal,
}

/// When a shadow sampler gives 1: the reference is on the left, and the texel on the right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Compare {
    /// `<`
    Less,
    /// `<=`
    #[default]
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// Whatever the two are, it fails.
    Never,
    /// Whatever the two are, it passes.
    Always,
}

/// How a texture is sampled. The default is linear and clamped, with no mipmaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sampler {
    /// The filter where a texel is larger than a pixel.
    pub magnify: Filter,
    /// The filter where it is smaller.
    pub minify: Filter,
    /// The filter between mipmap levels, or `None` to read the base level alone. Levels that the
    /// texture lacks are made when it is bound, unless the sampler is of integers.
    pub mipmap: Option<Filter>,
    /// For x, y and z.
    pub wrap: [Wrap; 3],
    /// The test of a shadow sampler.
    pub compare: Compare,
}

impl Sampler {
    /// One filter for all scales and one wrap for all axes, with no mipmaps.
    pub fn new(filter: Filter, wrap: Wrap) -> Self {
        Self {
            magnify: filter,
            minify: filter,
            wrap: [wrap; 3],
            ..Self::default()
        }
    }

    /// Turns mipmaps on.
    pub fn with_mipmaps(self, between_levels: Filter) -> Self {
        let mipmap = Some(between_levels);
        Self { mipmap, ..self }
    }
}

/// A sampler with all that Vulkan can say of one. It is compiled into each kernel that uses it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SamplerState {
    /// The filters, the wraps and the comparison.
    pub sampler: Sampler,
    /// The bits of three floats: a bias on the level of detail, and its least and greatest value.
    pub detail: Option<[u32; 3]>,
    /// The bits of the border's channels, in place of the texture's own.
    pub border: Option<[u32; 4]>,
    /// Whether coordinates are in texels.
    pub is_unnormalized: bool,
    /// Whether a linear filter rounds its place to 1/256 of a texel, as GPUs do. A sample that aims at
    /// a texel's centre then hits it, and reads no others.
    pub is_snapped: bool,
}

impl From<Sampler> for SamplerState {
    fn from(sampler: Sampler) -> Self {
        Self {
            sampler,
            ..Self::default()
        }
    }
}

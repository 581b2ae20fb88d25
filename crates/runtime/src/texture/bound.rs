//! A texture made ready for one use: what shapes its code, and the words that the code reads.

use shadelane_ir::interface::{self, Dimension, ScalarKind};

use super::premultiply::premultiplied;
use super::{Texture, mipmap};
use crate::error::require;
use crate::{
    Alpha, Buffer, Encoding, Error, Filter, Format, Layout, MAX_SIDE, RowOrder, SamplerState,
    TexelFormat,
};

/// The words that tell a kernel where a texture's texels are. Strides are signed, in words.
pub(crate) mod descriptor {
    /// Width, height and layers.
    pub const SIZE: u32 = 0;
    /// Or the samples, if it has those.
    pub const LEVELS: u32 = 3;
    pub const ROW_STRIDE: u32 = 4;
    pub const LAYER_STRIDE: u32 = 5;
    /// The row stride of a level that is one texel wide.
    pub const ROW_STRIDE_PER_TEXEL: u32 = 6;
    /// The border colour, as a texel.
    pub const BORDER: u32 = 7;
    /// For each level, the word of the texel at the origin.
    pub const STARTS: u32 = 11;
    /// There is room for more levels than there can be, so that the widest vectors can read them.
    pub const LEN: u32 = STARTS + 33;
}

/// Where one channel of a sample comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Swizzle {
    /// Red is 0 and alpha is 3.
    Channel(u8),
    /// The constant.
    Zero,
    /// The constant.
    One,
}

impl Swizzle {
    /// Each channel in its own place.
    pub const IDENTITY: [Self; 4] = [
        Self::Channel(0),
        Self::Channel(1),
        Self::Channel(2),
        Self::Channel(3),
    ];
}

/// All that a kernel's code knows of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TextureShape {
    pub format: TexelFormat,
    pub swizzle: [Swizzle; 4],
    pub state: SamplerState,
    /// No less than its last level. All but the longest textures with mipmaps have the same.
    pub level_bound: u32,
    /// Whether a fetch from outside gives a texel of zeros, whose missing alpha is 1, and not four zeros.
    pub decodes_outside: bool,
}

impl TextureShape {
    fn new(format: TexelFormat, swizzle: [Swizzle; 4], levels: usize) -> Self {
        let level_bound = match levels {
            ..=1 => 0,
            2..=16 => 15,
            _ => MAX_SIDE.ilog2(),
        };
        Self {
            format,
            swizzle,
            state: SamplerState::default(),
            level_bound,
            decodes_outside: false,
        }
    }

    /// Takes as much of a sampler as the texture can follow.
    pub fn sampled_with(self, mut state: SamplerState) -> Self {
        let sampler = &mut state.sampler;
        if self.format.kind() != ScalarKind::Float {
            (sampler.magnify, sampler.minify) = (Filter::Nearest, Filter::Nearest);
            sampler.mipmap = sampler.mipmap.and(Some(Filter::Nearest));
        }
        sampler.mipmap = sampler.mipmap.filter(|_| self.level_bound > 0);
        Self { state, ..self }
    }
}

/// Where a view's texels lie. Rows and layers have no gaps, and each sample is a layer.
#[derive(Clone, Copy, Debug)]
pub struct ViewLayout<'s> {
    /// How texels are stored.
    pub format: TexelFormat,
    /// What each channel reads.
    pub swizzle: [Swizzle; 4],
    /// The width, the height, and the layers or slices of its first level.
    pub size: [u32; 3],
    /// For each pixel.
    pub samples: u32,
    /// The first word of each level.
    pub starts: &'s [u32],
}

/// A texture as kernels read it.
#[derive(Clone, Debug)]
pub struct BoundTexture<'a> {
    pub(crate) shape: TextureShape,
    pub(crate) descriptor: [u32; descriptor::LEN as usize],
    pub(crate) texels: Buffer<'a>,
}

impl<'a> BoundTexture<'a> {
    /// Any texels of a buffer. Those that it does not hold read as zero.
    pub fn view(texels: Buffer<'a>, layout: &ViewLayout) -> Self {
        let ([width, height, layers], each) = (layout.size, layout.format.words());
        let (levels, row) = (layout.starts.len(), width.wrapping_mul(each));
        let mut words = [0; descriptor::LEN as usize];
        let count = layout.samples.max(levels as u32);
        let head = [
            width,
            height,
            layers,
            count,
            row,
            row.wrapping_mul(height),
            each,
        ];
        words[..descriptor::BORDER as usize].copy_from_slice(&head);
        let starts = words[descriptor::STARTS as usize..].iter_mut();
        starts
            .zip(layout.starts)
            .for_each(|(word, &start)| *word = start);
        Self {
            shape: TextureShape {
                decodes_outside: true,
                ..TextureShape::new(layout.format, layout.swizzle, levels)
            },
            descriptor: words,
            texels,
        }
    }

    /// Gives it a sampler of its own.
    pub fn sampled_with(self, state: SamplerState) -> Self {
        Self {
            shape: self.shape.sampled_with(state),
            ..self
        }
    }

    /// For an SkSL child shader, which filters premultiplied colours at the base level.
    pub(crate) fn for_child(mut texture: Texture<'a>) -> Result<Self, Error> {
        require!(
            texture.layout.layers == 1,
            "a child's picture has one layer"
        );
        texture.levels = 1;
        if texture.layout.alpha == Alpha::Straight {
            texture = premultiplied(texture)?;
        }
        let format = texture.layout.format.texels(ScalarKind::Float);
        Self::new(texture, format, false, false)
    }

    /// For a GLSL sampler or image. Mipmaps are made only if it `is_used`.
    pub(crate) fn for_glsl(
        mut texture: Texture<'a>,
        declared: &interface::Texture,
        is_used: bool,
        owner: &interface::Interface,
    ) -> Result<Self, Error> {
        if owner.is_premultiplied
            && texture.layout.alpha == Alpha::Straight
            && texture.layout.layers == 1
        {
            texture = premultiplied(Texture {
                levels: 1,
                ..texture
            })?;
        }
        check_layers(&texture.layout, declared)?;
        let is_integer = declared.kind != ScalarKind::Float;
        require!(
            !(is_integer && texture.layout.format == Format::Rgba16Float),
            "`{}` is a {}, which cannot read 16-bit floats",
            declared.name,
            declared.type_name
        );
        let is_volume = declared.dimension == Dimension::D3;
        if declared.is_image || matches!(declared.dimension, Dimension::Rect | Dimension::Buffer) {
            texture.levels = 1;
        } else if texture.sampler.mipmap.is_some() && texture.levels == 1 && is_used && !is_integer
        {
            texture = mipmap::generate(&texture, is_volume)?;
        }
        // A cube's faces are upside down in GLSL, so their top rows come first either way.
        let flips = texture.layout.rows == RowOrder::Picture
            && declared.dimension != Dimension::Cube
            && !owner.is_y_down;
        let mut format = texture.layout.format.texels(declared.kind);
        let qualifier = declared
            .format
            .as_deref()
            .and_then(TexelFormat::of_qualifier);
        if format.is_normalized() && qualifier.is_some_and(|own| own.encoding == Encoding::Snorm) {
            format.encoding = Encoding::Snorm;
        }
        Self::new(texture, format, flips, is_volume)
    }

    fn new(
        texture: Texture<'a>,
        format: TexelFormat,
        flips: bool,
        is_volume: bool,
    ) -> Result<Self, Error> {
        let layout = texture.layout;
        let signed = |stride: u32| if flips { stride.wrapping_neg() } else { stride };
        let mut words = [0; descriptor::LEN as usize];
        let mut put = |at: u32, values: &[u32]| {
            words[at as usize..][..values.len()].copy_from_slice(values);
        };
        put(descriptor::SIZE, &layout.size());
        put(descriptor::LEVELS, &[texture.levels]);
        put(descriptor::ROW_STRIDE, &[signed(layout.row_words())]);
        let layer_stride = layout.row_words().wrapping_mul(layout.height);
        put(descriptor::LAYER_STRIDE, &[layer_stride]);
        let texel_words = layout.format.words() as u32;
        put(descriptor::ROW_STRIDE_PER_TEXEL, &[signed(texel_words)]);
        put(descriptor::BORDER, &layout.format.encode(texture.border));

        let mut end = 0;
        for level in 0..texture.levels {
            let sized = match level {
                0 => layout,
                _ => mipmap::level_layout(&layout, level, is_volume),
            };
            let start = end as u32;
            end += sized.words()?;
            layout.check_fits(end, texture.texels.words().len())?;
            let first_row = if flips { sized.height - 1 } else { 0 };
            put(
                descriptor::STARTS + level,
                &[start + sized.index(0, first_row, 0)],
            );
        }

        let shape = TextureShape::new(format, Swizzle::IDENTITY, texture.levels as usize);
        Ok(Self {
            shape: shape.sampled_with(texture.sampler.into()),
            descriptor: words,
            texels: texture.texels,
        })
    }
}

fn check_layers(layout: &Layout, declared: &interface::Texture) -> Result<(), Error> {
    let (name, type_name) = (&declared.name, &declared.type_name);
    let layers = layout.layers;
    let (fits, needs) = match (declared.dimension, declared.is_array) {
        (Dimension::Cube, is_array) => (
            layout.width == layout.height && (layers == 6 || is_array && layers.is_multiple_of(6)),
            "six square faces to a cube",
        ),
        (Dimension::D3, _) | (_, true) => (true, ""),
        (_, false) => (layers == 1, "one layer"),
    };
    require!(
        fits,
        "`{name}` is a {type_name}, which needs {needs}, but the texture is {}x{}x{layers}",
        layout.width,
        layout.height
    );
    Ok(())
}

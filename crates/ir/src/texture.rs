//! Sampling and image access, which stay whole until a back end takes them apart.

use crate::interface::{Dimension, Texture};
use crate::{AtomicOp, SamplerId, TextureId, Value};

/// An access to a sampler or storage image.
///
/// The operands come in this order, each only where it applies: the coordinates (after any
/// projective divide) and the array layer; the depth to compare with; what `level` needs; the
/// texel offset, an integer for each dimension; the values to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureOp {
    pub texture: TextureId,
    /// A separate sampler, which stands in for the texture's own.
    pub sampler: Option<SamplerId>,
    pub action: TextureAction,
    pub level: Level,
    pub compares: bool,
    pub offset: bool,
}

/// What a [`TextureOp`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureAction {
    /// Filters at float coordinates. Gives four channels, or one result if it compares.
    Sample,
    /// Reads at integer coordinates, from a sampler or an image. Gives four channels.
    Fetch,
    /// Gives one channel, or the comparison, of the four texels that a bilinear sample reads.
    Gather(u8),
    /// Takes no coordinates. Gives the size in each dimension (two for a cube), then the layers.
    Size,
    /// Takes no coordinates. Gives the number of mipmap levels, or of samples if it has those.
    Levels,
    /// Takes no layer. Gives the level that a sample would read, and the level before clamping.
    QueryLevel,
    /// Writes four channels at integer coordinates.
    Write,
    /// Takes the value and the expected value, as [`crate::Op::Atomic`] does. Gives the old texel.
    Atomic(AtomicOp),
}

/// How a [`TextureOp`] picks its mipmap level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    /// The base level; no operand.
    Base,
    /// From the derivatives of the coordinates; no operand.
    Implicit,
    /// From the derivatives, plus one operand.
    Bias,
    /// One operand: a float for `Sample`, and an integer for `Fetch` and `Size`. For a
    /// multisampled texture it is the sample.
    Explicit,
    /// The x derivative of each coordinate, then the y derivative of each.
    Gradients,
}

impl TextureAction {
    pub fn has_effect(self) -> bool {
        matches!(self, TextureAction::Write | TextureAction::Atomic(_))
    }
}

/// The operands of a [`TextureOp`], by what they are for. Those that it lacks are empty.
pub struct TextureOperands<'a> {
    pub coordinates: &'a [Value],
    pub layer: Option<Value>,
    /// The depth to compare with.
    pub reference: Option<Value>,
    /// A level, a bias, or two gradients.
    pub level: &'a [Value],
    pub offsets: &'a [Value],
    /// What an image is given.
    pub data: &'a [Value],
}

impl<'a> TextureOperands<'a> {
    pub fn new(texture: &Texture, op: TextureOp, mut args: &'a [Value]) -> Self {
        let mut take = |count: usize| args.split_off(..count).expect("the op has its operands");
        let axes = texture.dimension.coordinates();
        let has_place = !matches!(op.action, TextureAction::Size | TextureAction::Levels);
        // An image counts a cube array's faces and layers as one coordinate.
        let is_cube_image = texture.is_image && texture.dimension == Dimension::Cube;
        let has_layer = texture.is_array && has_place && !is_cube_image;
        let has_layer = has_layer && op.action != TextureAction::QueryLevel;
        Self {
            coordinates: take(if has_place { axes } else { 0 }),
            layer: take(has_layer.into()).first().copied(),
            reference: take(op.compares.into()).first().copied(),
            level: take(match op.level {
                Level::Base | Level::Implicit => 0,
                Level::Bias | Level::Explicit => 1,
                Level::Gradients => 2 * axes,
            }),
            offsets: take(if op.offset { axes } else { 0 }),
            data: args,
        }
    }
}

impl Texture {
    /// How many sizes it has, besides its layers.
    pub fn size_axes(&self) -> usize {
        match self.dimension {
            Dimension::Cube => 2,
            dimension => dimension.coordinates(),
        }
    }
}

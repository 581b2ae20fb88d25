//! The parts of a texture operation in the IR.

use shadelane_ir::interface::{Dimension, Texture};
use shadelane_ir::{Level, TextureAction, TextureOp, Value};

/// The operands of a texture operation, by what they are for. Those that it lacks are empty.
pub struct TextureOperands<'a> {
    pub coordinates: &'a [Value],
    pub layer: Option<Value>,
    /// The depth to compare with.
    pub reference: Option<Value>,
    /// A level, a bias, or two gradients.
    pub level: &'a [Value],
    pub offsets: &'a [Value],
}

impl<'a> TextureOperands<'a> {
    /// `texture` must be a sampler.
    pub fn new(texture: &Texture, op: TextureOp, mut args: &'a [Value]) -> Self {
        use TextureAction::*;
        let mut take = |count: usize| args.split_off(..count).unwrap_or_default();
        let axes = texture.dimension.coordinates();
        let has_place = !matches!(op.action, Size | Levels);
        let has_layer = has_place && texture.is_array && op.action != QueryLevel;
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
        }
    }
}

/// How many sizes a texture has, besides its layers.
pub fn size_axes(texture: &Texture) -> usize {
    match texture.dimension {
        Dimension::Cube => 2,
        dimension => dimension.coordinates(),
    }
}

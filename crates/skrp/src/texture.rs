//! GLSL's texture accesses, which Skia's notation lacks.

use shadelane_ir::interface::{Dimension, Texture};
use shadelane_ir::text::names::{ACTIONS, ATOMICS, LEVELS, read, spell};
use shadelane_ir::{Level, TextureAction, TextureId, TextureOp};

/// Such as `sample bias offset`.
pub(crate) fn describe(op: TextureOp) -> String {
    let action = match op.action {
        TextureAction::Atomic(atomic) => spell(ATOMICS, &atomic, 0),
        TextureAction::Gather(channel) => spell(ACTIONS, &op.action, channel.into()),
        action => spell(ACTIONS, &action, 0),
    };
    let compares = if op.compares { " compares" } else { "" };
    let offset = if op.offset { " offset" } else { "" };
    format!("{action} {}{compares}{offset}", spell(LEVELS, &op.level, 0))
}

pub(crate) fn parse(texture: TextureId, text: &str) -> Option<TextureOp> {
    let mut words = text.split(' ').peekable();
    let action = words.next()?;
    let op = TextureOp {
        sampler: None,
        texture,
        action: read(ACTIONS, action).or(read(ATOMICS, action).map(TextureAction::Atomic))?,
        level: read(LEVELS, words.next()?)?,
        compares: words.next_if_eq(&"compares").is_some(),
        offset: words.next_if_eq(&"offset").is_some(),
    };
    words.next().is_none().then_some(op)
}

/// How many operands and results an access has, if this texture allows it.
pub(crate) fn signature(op: TextureOp, texture: &Texture) -> Option<[usize; 2]> {
    use TextureAction::*;
    let (dimensions, is_cube) = (
        texture.dimension.coordinates(),
        texture.dimension == Dimension::Cube,
    );
    let filters = !texture.is_image && texture.dimension != Dimension::Buffer;
    let is_fixed = matches!(op.level, Level::Base | Level::Explicit) && !op.compares;
    let is_plain = is_fixed && op.level == Level::Base && !op.offset;
    let layer = usize::from(texture.is_array);
    let place = dimensions
        + if texture.is_image && is_cube {
            0
        } else {
            layer
        };
    let (is_allowed, operands, results) = match op.action {
        Sample => (filters, place, if op.compares { 1 } else { 4 }),
        Gather(_) => {
            let is_flat = is_cube || dimensions == 2;
            (
                filters && is_flat && matches!(op.level, Level::Base),
                place,
                4,
            )
        }
        Fetch => (is_fixed && (texture.is_image || !is_cube), place, 4),
        Size => (
            is_fixed && !op.offset,
            0,
            dimensions - usize::from(is_cube) + layer,
        ),
        Levels => (is_plain, 0, 1),
        QueryLevel => (
            filters && op.level == Level::Implicit && !op.offset,
            dimensions,
            2,
        ),
        Write => (texture.is_image, place + 4, 0),
        Atomic(_) => (texture.is_image, place + 2, 1),
    };
    let level = match op.level {
        Level::Base | Level::Implicit => 0,
        Level::Bias | Level::Explicit => 1,
        Level::Gradients => 2 * dimensions,
    };
    let extras = usize::from(op.compares) + level + if op.offset { dimensions } else { 0 };
    let is_impossible = (is_cube && op.offset)
        || (texture.is_array && texture.dimension == Dimension::D3)
        || (texture.is_image && !is_plain);
    (is_allowed && !is_impossible).then_some([operands + extras, results])
}

//! Turns an SkSL effect into the fragment shader that a GPU runs for it.

use shadelane_ir::interface::{Dimension, Field, ScalarKind, Texture, Varying};
use shadelane_ir::{
    Callee, Input, Level, Module, Node, Span, Stage, TextureAction, TextureId, TextureOp,
};

const CHANNELS: u32 = 4;

fn color_input(name: &str, location: u32) -> Varying {
    Varying {
        field: Field {
            name: name.into(),
            type_name: "half4".into(),
            kind: ScalarKind::Float,
            bits: 32,
            columns: 1,
            rows: CHANNELS,
            array: None,
            offset: location * CHANNELS,
            array_stride: CHANNELS,
            column_stride: CHANNELS,
            row_stride: 1,
        },
        location: Some(location),
        interpolation: Default::default(),
        site: Default::default(),
    }
}

/// Makes a fragment shader of an SkSL module, and leaves any other as it is.
///
/// A child shader becomes a texture of the same name, sampled at coordinates in texels
/// ([`Dimension::Rect`]). The source colour is the input at location 0, and a blender's destination
/// that at location 1. The error is the call of a child that no texture can stand for.
pub fn effect_as_fragment(module: &mut Module) -> Result<(), (Span, String)> {
    let colors = match module.stage {
        Stage::Shader => 0,
        Stage::ColorFilter => 1,
        Stage::Blender => 2,
        _ => return Ok(()),
    };
    module.stage = Stage::Fragment;
    for input in &mut module.inputs {
        *input = match *input {
            Input::Source(channel) => Input::Varying(channel),
            Input::Destination(channel) => Input::Varying(CHANNELS + channel),
            other => other,
        };
    }
    let interface = &mut module.interface;
    let names = ["source", "destination"].into_iter().zip(0..colors);
    interface
        .inputs
        .extend(names.map(|(name, location)| color_input(name, location)));

    let children = std::mem::take(&mut interface.children);
    let textures = children.iter().map(|child| {
        (child.stage == Stage::Shader).then(|| {
            interface.textures.push(Texture {
                name: child.name.clone(),
                type_name: "shader".into(),
                dimension: Dimension::Rect,
                ..Texture::default()
            })
        })
    });
    let textures: Vec<Option<TextureId>> = textures.collect();
    let mut outcome = Ok(());
    for function in module.functions.iter_mut() {
        function.body.walk_mut(&mut |node| {
            let Node::Call(call) = node else { return };
            let Callee::Child(child) = call.callee else {
                return;
            };
            let Some(texture) = textures[child.index()] else {
                let name = &children[child].name;
                let message =
                    format!("`{name}` is not a shader, so no texture can stand for it on a GPU");
                return outcome = Err((call.span, message));
            };
            call.callee = Callee::Texture(TextureOp {
                sampler: None,
                texture,
                action: TextureAction::Sample,
                level: Level::Base,
                compares: false,
                offset: false,
            });
        });
    }
    outcome
}

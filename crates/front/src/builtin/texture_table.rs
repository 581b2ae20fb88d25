//! Every built-in function that takes a sampler or an image.

use shadelane_ir::interface::Dimension;
use shadelane_ir::{AtomicOp, Level, TextureAction};

use super::row::{Body, Pattern, Row, Size, row};
use super::texture::{Form, Offsets};
use crate::dialect::Extension::*;
use crate::dialect::{NEVER, Since};
use crate::features::{GPU_SHADER5, IMAGES, MODERN};
use crate::types::Texture;
use crate::{Dialect, Stage};

const SAMPLE: Form = Form::new(TextureAction::Sample, Level::Implicit);
const LOD: Form = Form::new(TextureAction::Sample, Level::Explicit);
const GRAD: Form = Form::new(TextureAction::Sample, Level::Gradients);
const FETCH: Form = Form::new(TextureAction::Fetch, Level::Base);
const GATHER: Form = Form::new(TextureAction::Gather(0), Level::Base);
const SIZE: Form = Form::new(TextureAction::Size, Level::Base);
const LEVELS: Form = Form::new(TextureAction::Levels, Level::Base);
const QUERY: Form = Form::new(TextureAction::QueryLevel, Level::Implicit);

const D1: Texture = Texture::sampler(Dimension::D1);
const D2: Texture = Texture::sampler(Dimension::D2);
const D3: Texture = Texture::sampler(Dimension::D3);
const CUBE: Texture = Texture::sampler(Dimension::Cube);
const RECT: Texture = Texture::sampler(Dimension::Rect);
const D1_SHADOW: Texture = shadow(D1);
const D2_SHADOW: Texture = shadow(D2);
const RECT_SHADOW: Texture = shadow(RECT);

const DESKTOP: Since = Since::glsl(110, NEVER);
const NO_VERSION: Since = Since::glsl(NEVER, NEVER);
const VOLUMES: Since = DESKTOP.or(&[EsTexture3D]);
const ARB_LOD: Since = NO_VERSION.or(&[ShaderTextureLod]);
const EXT_LOD: Since = NO_VERSION.or(&[EsShaderTextureLod]);
const ARRAYS: Since = NO_VERSION.or(&[TextureArray, GpuShader4]);
const SHADER4: Since = NO_VERSION.or(&[GpuShader4]);
const GATHERS: Since = Since::glsl(400, 310).or(&[TextureGather, GpuShader5]);
const IMAGE_ATOMICS: Since = Since::glsl(420, 320).or(&[ShaderImageLoadStore, EsShaderImageAtomic]);

impl Form {
    const fn new(action: TextureAction, level: Level) -> Self {
        Self {
            action,
            level,
            is_image: false,
            projects: false,
            offsets: Offsets::None,
            sampler: None,
        }
    }

    const fn projected(mut self) -> Self {
        self.projects = true;
        self
    }

    const fn offset(mut self) -> Self {
        self.offsets = Offsets::One;
        self
    }
}

const fn shadow(mut texture: Texture) -> Texture {
    texture.is_shadow = true;
    texture
}

const fn array(mut texture: Texture) -> Texture {
    texture.is_array = true;
    texture
}

const fn function(name: &'static str, form: Form, since: Since) -> Row {
    row(
        name,
        Pattern::new(Size::Void),
        &[],
        since,
        Body::Texture(form),
    )
}

const fn image(name: &'static str, action: TextureAction, since: Since) -> Row {
    let mut form = Form::new(action, Level::Base);
    form.is_image = true;
    function(name, form, since)
}

const fn atomic(name: &'static str, op: AtomicOp) -> Row {
    image(name, TextureAction::Atomic(op), IMAGE_ATOMICS)
}

/// A function whose name says which sampler it takes.
const fn legacy(name: &'static str, sampler: Texture, mut form: Form, since: Since) -> Row {
    form.sampler = Some(sampler);
    let is_core_lod = matches!(form.level, Level::Explicit) && since.desktop != NEVER;
    let row = function(name, form, since);
    match is_core_lod {
        true => row.only(|dialect| has_legacy_names(dialect) && has_explicit_levels(dialect)),
        false => row.only(has_legacy_names),
    }
}

fn has_legacy_names(dialect: &Dialect) -> bool {
    dialect.has_legacy_storage() || dialect.is_shadertoy
}

fn has_explicit_levels(dialect: &Dialect) -> bool {
    dialect.stage == Stage::Vertex || dialect.has(MODERN.or(&[ShaderTextureLod]))
}

#[rustfmt::skip]
pub(super) static ROWS: &[Row] = &[
    function("texture", SAMPLE, MODERN),
    function("textureOffset", SAMPLE.offset(), MODERN),
    function("textureProj", SAMPLE.projected(), MODERN),
    function("textureProjOffset", SAMPLE.projected().offset(), MODERN),
    function("textureLod", LOD, MODERN),
    function("textureLodOffset", LOD.offset(), MODERN),
    function("textureProjLod", LOD.projected(), MODERN),
    function("textureProjLodOffset", LOD.projected().offset(), MODERN),
    function("textureGrad", GRAD, MODERN),
    function("textureGradOffset", GRAD.offset(), MODERN),
    function("textureProjGrad", GRAD.projected(), MODERN),
    function("textureProjGradOffset", GRAD.projected().offset(), MODERN),
    function("texelFetch", FETCH, MODERN),
    function("texelFetchOffset", FETCH.offset(), MODERN),
    function("textureGather", GATHER, GATHERS),
    function("textureGatherOffset", GATHER.offset(), GATHERS),
    function("textureGatherOffsets", Form { offsets: Offsets::Four, ..GATHER }, GPU_SHADER5),
    function("textureSize", SIZE, MODERN),
    function("textureQueryLevels", LEVELS, Since::glsl(430, NEVER).or(&[TextureQueryLevels])),
    function("textureQueryLod", QUERY, Since::glsl(400, NEVER).or(&[TextureQueryLod])).in_quads(),
    function("textureQueryLOD", QUERY, NO_VERSION.or(&[TextureQueryLod])).in_quads(),

    image("imageLoad", TextureAction::Fetch, IMAGES),
    image("imageStore", TextureAction::Write, IMAGES),
    image("imageSize", TextureAction::Size, Since::glsl(430, 310).or(&[ShaderImageSize])),
    atomic("imageAtomicAdd", AtomicOp::Add),
    atomic("imageAtomicMin", AtomicOp::SMin),
    atomic("imageAtomicMax", AtomicOp::SMax),
    atomic("imageAtomicAnd", AtomicOp::And),
    atomic("imageAtomicOr", AtomicOp::Or),
    atomic("imageAtomicXor", AtomicOp::Xor),
    atomic("imageAtomicExchange", AtomicOp::Swap),
    atomic("imageAtomicCompSwap", AtomicOp::CompareSwap),

    function("texelFetch1D", FETCH, SHADER4),
    function("texelFetch2D", FETCH, SHADER4),
    function("texelFetch3D", FETCH, SHADER4),
    function("texelFetch2DRect", FETCH, SHADER4),
    function("texelFetch1DArray", FETCH, SHADER4),
    function("texelFetch2DArray", FETCH, SHADER4),
    function("texelFetchBuffer", FETCH, SHADER4),
    function("texelFetch2DOffset", FETCH.offset(), SHADER4),
    function("textureSize1D", SIZE, SHADER4),
    function("textureSize2D", SIZE, SHADER4),
    function("textureSize3D", SIZE, SHADER4),
    function("textureSizeCube", SIZE, SHADER4),
    function("textureSize2DRect", SIZE, SHADER4),
    function("textureSize1DArray", SIZE, SHADER4),
    function("textureSize2DArray", SIZE, SHADER4),
    function("textureSizeBuffer", SIZE, SHADER4),
    function("texture1DGrad", GRAD, SHADER4),
    function("texture2DGrad", GRAD, SHADER4),
    function("texture3DGrad", GRAD, SHADER4),
    function("textureCubeGrad", GRAD, SHADER4),
    function("texture2DProjGrad", GRAD.projected(), SHADER4),
    function("texture2DGradOffset", GRAD.offset(), SHADER4),
    function("texture1DOffset", SAMPLE.offset(), SHADER4),
    function("texture2DOffset", SAMPLE.offset(), SHADER4),
    function("texture3DOffset", SAMPLE.offset(), SHADER4),
    function("texture2DLodOffset", LOD.offset(), SHADER4),
    function("texture2DProjOffset", SAMPLE.projected().offset(), SHADER4),
    legacy("shadow2DOffset", D2_SHADOW, SAMPLE.offset(), SHADER4),
    legacy("shadow2DGrad", D2_SHADOW, GRAD, SHADER4),
    legacy("shadowCube", shadow(CUBE), SAMPLE, SHADER4),

    legacy("texture1D", D1, SAMPLE, DESKTOP),
    legacy("texture1DLod", D1, LOD, DESKTOP),
    legacy("texture1DGradARB", D1, GRAD, ARB_LOD),
    legacy("texture1DProj", D1, SAMPLE.projected(), DESKTOP),
    legacy("texture1DProjLod", D1, LOD.projected(), DESKTOP),
    legacy("texture1DProjGradARB", D1, GRAD.projected(), ARB_LOD),
    legacy("texture2D", D2, SAMPLE, Since::GLSL),
    legacy("texture2DLod", D2, LOD, Since::GLSL),
    legacy("texture2DGradARB", D2, GRAD, ARB_LOD),
    legacy("texture2DLodEXT", D2, LOD, EXT_LOD),
    legacy("texture2DGradEXT", D2, GRAD, EXT_LOD),
    legacy("texture2DProj", D2, SAMPLE.projected(), Since::GLSL),
    legacy("texture2DProjLod", D2, LOD.projected(), Since::GLSL),
    legacy("texture2DProjGradARB", D2, GRAD.projected(), ARB_LOD),
    legacy("texture2DProjLodEXT", D2, LOD.projected(), EXT_LOD),
    legacy("texture2DProjGradEXT", D2, GRAD.projected(), EXT_LOD),
    legacy("texture3D", D3, SAMPLE, VOLUMES),
    legacy("texture3DLod", D3, LOD, VOLUMES),
    legacy("texture3DGradARB", D3, GRAD, ARB_LOD),
    legacy("texture3DProj", D3, SAMPLE.projected(), VOLUMES),
    legacy("texture3DProjLod", D3, LOD.projected(), VOLUMES),
    legacy("texture3DProjGradARB", D3, GRAD.projected(), ARB_LOD),
    legacy("shadow1D", D1_SHADOW, SAMPLE, DESKTOP),
    legacy("shadow1DLod", D1_SHADOW, LOD, DESKTOP),
    legacy("shadow1DGradARB", D1_SHADOW, GRAD, ARB_LOD),
    legacy("shadow1DProj", D1_SHADOW, SAMPLE.projected(), DESKTOP),
    legacy("shadow1DProjLod", D1_SHADOW, LOD.projected(), DESKTOP),
    legacy("shadow1DProjGradARB", D1_SHADOW, GRAD.projected(), ARB_LOD),
    legacy("shadow2D", D2_SHADOW, SAMPLE, DESKTOP),
    legacy("shadow2DLod", D2_SHADOW, LOD, DESKTOP),
    legacy("shadow2DGradARB", D2_SHADOW, GRAD, ARB_LOD),
    legacy("shadow2DProj", D2_SHADOW, SAMPLE.projected(), DESKTOP),
    legacy("shadow2DProjLod", D2_SHADOW, LOD.projected(), DESKTOP),
    legacy("shadow2DProjGradARB", D2_SHADOW, GRAD.projected(), ARB_LOD),
    legacy("textureCube", CUBE, SAMPLE, Since::GLSL),
    legacy("textureCubeLod", CUBE, LOD, Since::GLSL),
    legacy("textureCubeGradARB", CUBE, GRAD, ARB_LOD),
    legacy("textureCubeLodEXT", CUBE, LOD, EXT_LOD),
    legacy("textureCubeGradEXT", CUBE, GRAD, EXT_LOD),
    legacy("texture2DRect", RECT, SAMPLE, DESKTOP),
    legacy("texture2DRectGradARB", RECT, GRAD, ARB_LOD),
    legacy("texture2DRectProj", RECT, SAMPLE.projected(), DESKTOP),
    legacy("texture2DRectProjGradARB", RECT, GRAD.projected(), ARB_LOD),
    legacy("shadow2DRect", RECT_SHADOW, SAMPLE, DESKTOP),
    legacy("shadow2DRectGradARB", RECT_SHADOW, GRAD, ARB_LOD),
    legacy("shadow2DRectProj", RECT_SHADOW, SAMPLE.projected(), DESKTOP),
    legacy("shadow2DRectProjGradARB", RECT_SHADOW, GRAD.projected(), ARB_LOD),
    legacy("texture1DArray", array(D1), SAMPLE, ARRAYS),
    legacy("texture1DArrayLod", array(D1), LOD, ARRAYS),
    legacy("texture2DArray", array(D2), SAMPLE, ARRAYS),
    legacy("texture2DArrayLod", array(D2), LOD, ARRAYS),
    legacy("shadow1DArray", array(D1_SHADOW), SAMPLE, ARRAYS),
    legacy("shadow1DArrayLod", array(D1_SHADOW), LOD, ARRAYS),
    legacy("shadow2DArray", array(D2_SHADOW), SAMPLE, ARRAYS),
];

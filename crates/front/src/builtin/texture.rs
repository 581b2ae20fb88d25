//! The signatures of the texture and image functions, which follow from the texture's type.

use shadelane_ir::interface::{Dimension, ScalarKind};
use shadelane_ir::{AtomicOp, Level, TextureAction};
use smallvec::SmallVec;

use super::{Builtin, Mode, Overload, Parameter};
use crate::features::GPU_SHADER5;
use crate::names::Names;
use crate::types::{Scalar, Texture, Type, Types, has_shape};
use crate::{Dialect, Language, Stage};

/// What the name of a texture function says.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    pub action: TextureAction,
    /// `Implicit`, `Explicit` or `Gradients`. Only a sample has a choice.
    pub level: Level,
    pub is_image: bool,
    pub projects: bool,
    pub offsets: Offsets,
    /// The one type that a name from before GLSL 1.30 takes.
    pub sampler: Option<Texture>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Offsets {
    None,
    One,
    /// One for each texel of a gather.
    Four,
}

/// What an argument after the texture is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// With the layer, the depth and the divisor where they fit.
    Coordinates,
    Depth,
    Bias,
    Level,
    Gradient,
    Offset,
    Channel,
    /// Which sample of a texel. There is only ever one.
    Sample,
    Data,
}

/// The arguments after the texture.
type Roles = SmallVec<[(Role, Type); 5]>;

/// One texture function, for one type of texture.
pub(crate) struct Signature {
    pub result: Type,
    pub roles: Roles,
    /// Whether the last argument may be left out.
    last_is_optional: bool,
}

fn floats(count: usize) -> Type {
    Type::vector(Scalar::Float, count as u8)
}

fn ints(count: usize) -> Type {
    Type::vector(Scalar::Int, count as u8)
}

/// How many coordinates name a point of a texture, with its layer.
pub(crate) fn coordinate_count(texture: Texture) -> usize {
    texture.dimension.coordinates() + usize::from(texture.is_array)
}

fn has_levels(texture: Texture) -> bool {
    let is_flat = matches!(texture.dimension, Dimension::Rect | Dimension::Buffer);
    !(is_flat || texture.is_multisample || texture.is_image)
}

fn texel(texture: Texture, channels: u8) -> Type {
    let scalar = match texture.kind {
        ScalarKind::Int => Scalar::Int,
        ScalarKind::Uint => Scalar::Uint,
        _ => Scalar::Float,
    };
    Type::vector(scalar, channels)
}

impl Form {
    /// The signature for a call whose arguments have these types, if the function has one.
    pub fn signature(&self, arguments: &[Type]) -> Option<Signature> {
        let Some(&Type::Texture(texture)) = arguments.first() else {
            return None;
        };
        let is_cube = texture.dimension == Dimension::Cube;
        let is_filtered = texture.dimension != Dimension::Buffer && !texture.is_multisample;
        let needs_sampler = !matches!(
            self.action,
            TextureAction::Fetch | TextureAction::Size | TextureAction::Levels
        );
        if texture.is_image != self.is_image
            || texture.is_separate && needs_sampler
            || self.sampler.is_some_and(|only| only != texture)
            || self.offsets != Offsets::None && (is_cube || !is_filtered)
        {
            return None;
        }
        let mut signature = Signature {
            result: texel(texture, 4),
            roles: Roles::new(),
            last_is_optional: false,
        };
        let exists = match self.action {
            TextureAction::Sample => {
                let is_homogeneous = arguments.get(1).is_some_and(|&p| has_shape(p, floats(4)));
                self.sample(texture, is_homogeneous, &mut signature) && is_filtered
            }
            TextureAction::Gather(_) => {
                self.gather(texture, &mut signature);
                is_filtered && (is_cube || texture.dimension.coordinates() == 2)
            }
            TextureAction::Size => {
                signature.result = ints(coordinate_count(texture) - usize::from(is_cube));
                signature.add_if(has_levels(texture), Role::Level, Type::INT);
                true
            }
            TextureAction::Levels => {
                signature.result = Type::INT;
                has_levels(texture)
            }
            TextureAction::QueryLevel => {
                signature.result = floats(2);
                signature.add(Role::Coordinates, floats(texture.dimension.coordinates()));
                has_levels(texture)
            }
            _ => self.texel_access(texture, &mut signature),
        };
        exists.then_some(signature)
    }

    fn sample(&self, texture: Texture, is_homogeneous: bool, signature: &mut Signature) -> bool {
        let (count, axes) = (coordinate_count(texture), texture.dimension.coordinates());
        let given = match (self.projects, texture.is_shadow) {
            (true, is_shadow) if is_shadow || is_homogeneous => 4,
            (true, _) => count + 1,
            (false, true) => (count + 1).clamp(3, 4),
            (false, false) => count,
        };
        signature.add(Role::Coordinates, floats(given));
        let has_own_depth = texture.is_shadow && count == 4;
        signature.add_if(has_own_depth, Role::Depth, Type::FLOAT);
        signature.add_if(self.level == Level::Explicit, Role::Level, Type::FLOAT);
        for _ in 0..2 {
            signature.add_if(self.level == Level::Gradients, Role::Gradient, floats(axes));
        }
        signature.add_if(self.offsets == Offsets::One, Role::Offset, ints(axes));
        let is_layered_shadow = texture.is_shadow && texture.is_array && axes > 1;
        if self.level == Level::Implicit && has_levels(texture) && !is_layered_shadow {
            signature.add_optional(Role::Bias, Type::FLOAT);
        }
        if texture.is_shadow && self.sampler.is_none() {
            signature.result = Type::FLOAT;
        }

        let can_project = !texture.is_array && texture.dimension != Dimension::Cube;
        let has_level = match self.level {
            Level::Explicit => has_levels(texture) && !(texture.is_shadow && count > 2),
            Level::Gradients => !has_own_depth,
            _ => true,
        };
        has_level && (can_project || !self.projects)
    }

    fn gather(&self, texture: Texture, signature: &mut Signature) {
        signature.add(Role::Coordinates, floats(coordinate_count(texture)));
        signature.add_if(texture.is_shadow, Role::Depth, Type::FLOAT);
        signature.add_if(self.offsets != Offsets::None, Role::Offset, ints(2));
        if !texture.is_shadow {
            signature.add_optional(Role::Channel, Type::INT);
        }
    }

    /// A fetch, a write or an atomic.
    fn texel_access(&self, texture: Texture, signature: &mut Signature) -> bool {
        signature.add(Role::Coordinates, ints(coordinate_count(texture).min(3)));
        signature.add_if(has_levels(texture), Role::Level, Type::INT);
        signature.add_if(texture.is_multisample, Role::Sample, Type::INT);
        let offset = ints(texture.dimension.coordinates());
        signature.add_if(self.offsets == Offsets::One, Role::Offset, offset);
        match self.action {
            TextureAction::Write => {
                signature.add(Role::Data, texel(texture, 4));
                signature.result = Type::Void;
                true
            }
            TextureAction::Atomic(op) => {
                signature.result = texel(texture, 1);
                signature.add(Role::Data, signature.result);
                signature.add_if(op == AtomicOp::CompareSwap, Role::Data, signature.result);
                texture.kind != ScalarKind::Float || op == AtomicOp::Swap
            }
            _ => texture.is_image || !texture.is_shadow && texture.dimension != Dimension::Cube,
        }
    }

    /// The lists of parameters that a dialect allows.
    fn parameter_lists<'a>(
        &self,
        signature: &'a Signature,
        dialect: &Dialect,
    ) -> impl Iterator<Item = &'a [(Role, Type)]> + use<'a> {
        let roles = &signature.roles[..];
        let has_bias = roles.last().is_some_and(|(role, _)| *role == Role::Bias);
        let whole = (!has_bias || dialect.stage == Stage::Fragment).then_some(roles);
        let short = signature
            .last_is_optional
            .then(|| &roles[..roles.len() - 1]);
        short.into_iter().chain(whole)
    }

    pub(super) fn overload(
        &self,
        builtin: Builtin,
        dialect: &Dialect,
        arguments: &[Type],
    ) -> Option<Overload> {
        let signature = self.signature(arguments)?;
        let mut lists = self.parameter_lists(&signature, dialect);
        let roles = lists.find(|roles| roles.len() + 1 == arguments.len())?;
        let gathers = matches!(self.action, TextureAction::Gather(_));
        let parameter = |(&(role, ty), &argument): (&(Role, Type), &Type)| {
            let (ty, mode) = match role {
                // The table cannot name an array type. Lowering checks that it is `ivec2[4]`.
                Role::Offset if self.offsets == Offsets::Four => {
                    (argument.is_array().then_some(argument)?, Mode::Constant)
                }
                Role::Offset if gathers && dialect.has(GPU_SHADER5) => (ty, Mode::In),
                Role::Offset | Role::Channel => (ty, Mode::Constant),
                _ => (ty, Mode::In),
            };
            has_shape(argument, ty).then_some(Parameter { ty, mode })
        };
        let texture = Some(Parameter {
            ty: arguments[0],
            mode: Mode::In,
        });
        let rest = roles.iter().zip(&arguments[1..]).map(parameter);
        Some(Overload {
            builtin,
            result: signature.result,
            parameters: std::iter::once(texture)
                .chain(rest)
                .collect::<Option<_>>()?,
        })
    }

    /// The forms for the texture that a call passes, or else for the most usual one.
    pub(super) fn describe(&self, name: &str, dialect: &Dialect, given: &[Type]) -> Vec<String> {
        let usual = Type::Texture(self.sampler.unwrap_or(Texture {
            is_image: self.is_image,
            ..Texture::sampler(Dimension::D2)
        }));
        let mut textures = given.first().into_iter().chain([&usual]);
        let Some((ty, signature)) = textures.find_map(|&ty| Some((ty, self.signature(&[ty])?)))
        else {
            return Vec::new();
        };
        let (types, names) = (Types::default(), Names::default());
        let spell = |ty| types.name(ty, &names, Language::Glsl);
        let line = |roles: &[(Role, Type)]| {
            let rest: Vec<_> = roles.iter().map(|&(_, ty)| spell(ty)).collect();
            format!("{name}({})", [vec![spell(ty)], rest].concat().join(", "))
        };
        let lists = self.parameter_lists(&signature, dialect);
        lists.map(line).collect()
    }
}

impl Signature {
    fn add(&mut self, role: Role, ty: Type) {
        self.roles.push((role, ty));
    }

    fn add_if(&mut self, applies: bool, role: Role, ty: Type) {
        self.roles.extend(applies.then_some((role, ty)));
    }

    fn add_optional(&mut self, role: Role, ty: Type) {
        self.add(role, ty);
        self.last_is_optional = true;
    }
}

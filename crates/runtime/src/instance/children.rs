//! SkSL children, and the operands of colour filters and blenders.

use shadelane_ir::launch::Words;
use shadelane_ir::{ChildId, Stage};

use crate::error::require;
use crate::kernel::{Launch, Shape};
use crate::texture::BoundTexture;
use crate::{Error, Instance, Texture};

/// How many effects one render may link together.
const MAX_EFFECTS: usize = 64;

/// What an SkSL child evaluates.
#[derive(Clone, Debug)]
pub enum Paint<'a> {
    /// A flat colour, not premultiplied.
    Color([f32; 4]),
    /// A picture at the origin, at one texel to a pixel.
    Image(Texture<'a>),
    /// Another effect, which is inlined.
    Effect(Instance<'a>),
}

impl<'a> From<Texture<'a>> for Paint<'a> {
    fn from(texture: Texture<'a>) -> Self {
        Paint::Image(texture)
    }
}

impl<'a> From<Instance<'a>> for Paint<'a> {
    fn from(effect: Instance<'a>) -> Self {
        Paint::Effect(effect)
    }
}

#[derive(Clone, Debug)]
pub(super) enum BoundPaint<'a> {
    Unbound,
    /// The bits of a premultiplied colour.
    Color([u32; 4]),
    Image(BoundTexture<'a>),
    Effect(Instance<'a>),
}

impl<'a> BoundPaint<'a> {
    fn new(paint: Paint<'a>, name: &str, wanted: Stage) -> Result<Self, Error> {
        let given = match &paint {
            Paint::Color(_) | Paint::Image(_) => Stage::Shader,
            Paint::Effect(effect) => effect.stage(),
        };
        require!(
            given == wanted,
            "`{name}` must be {}, but was given {}",
            stage_name(wanted),
            stage_name(given)
        );
        Ok(match paint {
            Paint::Color([r, g, b, a]) => Self::Color([r * a, g * a, b * a, a].map(f32::to_bits)),
            Paint::Image(texture) => Self::Image(BoundTexture::for_child(texture)?),
            Paint::Effect(effect) => {
                require!(
                    effect.effect_count() < MAX_EFFECTS,
                    "`{name}` holds more than the limit of {MAX_EFFECTS} effects"
                );
                Self::Effect(effect)
            }
        })
    }

    pub(super) fn describe<'s>(&'s self, launch: &mut Launch<'s>) {
        match self {
            Self::Unbound => launch.shapes.push(Shape::Unbound),
            Self::Color(color) => {
                launch.shapes.push(Shape::Color);
                launch.words.push(Words::ReadOnly(color));
            }
            Self::Image(texture) => launch.add_texture(texture, false),
            Self::Effect(effect) => effect.describe(launch),
        }
    }
}

impl<'a> Instance<'a> {
    /// Binds a `uniform shader`, `colorFilter` or `blender`. Until then they give transparent
    /// black, their input, and source-over.
    pub fn set_child(&mut self, name: &str, paint: impl Into<Paint<'a>>) -> Result<(), Error> {
        let index = self.child_index(name)?;
        let stage = self.interface().children[ChildId::from(index)].stage;
        self.children[index] = BoundPaint::new(paint.into(), name, stage)?;
        Ok(())
    }

    /// The effect that is bound to a child, so that its own inputs can change.
    pub fn child_mut(&mut self, name: &str) -> Result<&mut Instance<'a>, Error> {
        let index = self.child_index(name)?;
        match &mut self.children[index] {
            BoundPaint::Effect(effect) => Ok(effect),
            _ => Err(Error::Input(format!("no effect is bound to `{name}`"))),
        }
    }

    /// Follows the child effects that `path` starts with, and gives the last and the rest of the path.
    pub fn owner_of<'p>(&mut self, path: &'p str) -> (&mut Instance<'a>, &'p str) {
        match path.split_once('.') {
            Some((child, rest)) if self.child_mut(child).is_ok() => self
                .child_mut(child)
                .expect("it was just found")
                .owner_of(rest),
            _ => (self, path),
        }
    }

    /// As [`Instance::set_paint`], by a path such as `image.photo`. Unless the shader declares them,
    /// `src` and `dst` are a colour filter's or blender's own inputs.
    pub fn set_input(&mut self, path: &str, paint: impl Into<Paint<'a>>) -> Result<(), Error> {
        let (owner, name) = self.owner_of(path);
        let is_operand = !owner.operands.is_empty() && owner.child_index(name).is_err();
        match name {
            "src" if is_operand => owner.set_source(paint),
            "dst" if is_operand => owner.set_destination(paint),
            _ => owner.set_paint(name, paint),
        }
    }

    /// Sets what a rendered colour filter filters, or a rendered blender's source.
    pub fn set_source(&mut self, paint: impl Into<Paint<'a>>) -> Result<(), Error> {
        self.set_operand(0, "source", paint.into())
    }

    /// Sets a rendered blender's destination.
    pub fn set_destination(&mut self, paint: impl Into<Paint<'a>>) -> Result<(), Error> {
        self.set_operand(1, "destination", paint.into())
    }

    fn set_operand(&mut self, index: usize, name: &str, paint: Paint<'a>) -> Result<(), Error> {
        require!(
            index < self.operands.len(),
            "{} has no {name}",
            stage_name(self.stage())
        );
        self.operands[index] = BoundPaint::new(paint, name, Stage::Shader)?;
        Ok(())
    }

    fn child_index(&self, name: &str) -> Result<usize, Error> {
        let names = || self.interface().children.iter().map(|child| &child.name);
        let index = names().position(|child| child == name);
        index.ok_or_else(|| Error::unknown("child", name, names()))
    }

    fn effect_count(&self) -> usize {
        let counts = self.children.iter().map(|child| match child {
            BoundPaint::Effect(effect) => effect.effect_count(),
            _ => 0,
        });
        1 + counts.sum::<usize>()
    }
}

/// A stage as messages name it.
pub(crate) fn stage_name(stage: Stage) -> &'static str {
    match stage {
        Stage::Shader => "an SkSL shader",
        Stage::ColorFilter => "a colour filter",
        Stage::Blender => "a blender",
        Stage::Vertex => "a vertex shader",
        Stage::Fragment => "a fragment shader",
        Stage::Compute { .. } => "a compute shader",
    }
}

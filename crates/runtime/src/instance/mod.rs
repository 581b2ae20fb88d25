//! A program together with its inputs.

mod children;
mod descriptors;
mod frame;
mod prints;
mod resources;
mod uniforms;

use std::collections::BTreeMap;
use std::sync::Arc;

use shadelane_ir::interface::{BlockKind, Interface};
use shadelane_ir::launch::Words;
use shadelane_ir::{SamplerId, Stage, Table, TextureId};

use children::BoundPaint;
pub use children::Paint;
pub(crate) use children::stage_name;
pub use descriptors::{Descriptors, Slot};
pub use resources::Binding;

use crate::error::require;
use crate::kernel::{Launch, Shape};
use crate::program::Access;
use crate::texture::BoundTexture;
use crate::{Alpha, Buffer, Error, Program, SamplerState, Texture};

/// A shader with its uniforms, textures, buffers and children, ready to run any number of times.
///
/// Changing a uniform, a size or the contents of a picture compiles nothing. A new sampler, pixel
/// format or child effect compiles once, at the next run.
#[derive(Clone, Debug)]
pub struct Instance<'a> {
    program: Arc<Program>,
    uniforms: Vec<u32>,
    origins: Vec<uniforms::Origin>,
    blocks: Vec<Option<Buffer<'a>>>,
    /// For each uniform block that has a buffer of its own, and not the caller's.
    member_origins: BTreeMap<usize, Vec<uniforms::Origin>>,
    textures: Table<TextureId, Option<BoundTexture<'a>>>,
    samplers: Table<SamplerId, Option<SamplerState>>,
    /// Textures as they were given, while a separate sampler may yet want their mipmaps.
    unsampled: BTreeMap<usize, Texture<'a>>,
    printer: Option<prints::Printer>,
    children: Vec<BoundPaint<'a>>,
    /// The source and destination of a colour filter or blender that is rendered by itself.
    operands: Vec<BoundPaint<'a>>,
}

/// The inputs that have been given nothing. A child effect's are named as in `child.gain`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gaps {
    /// As [`Instance::unset_uniforms`].
    pub uniforms: Vec<String>,
    /// As [`Instance::unbound`].
    pub resources: Vec<String>,
}

impl<'a> Instance<'a> {
    /// Uniforms start with their initialisers or as zero, and nothing is bound.
    pub fn new(program: Arc<Program>) -> Self {
        let interface = program.interface();
        let (uniforms, origins) = uniforms::initial(program.module());
        let operands = match program.stage() {
            Stage::ColorFilter => 1,
            Stage::Blender => 2,
            _ => 0,
        };
        Self {
            uniforms,
            origins,
            blocks: vec![None; interface.blocks.len()],
            member_origins: BTreeMap::new(),
            textures: Table::filled(None, interface.textures.len()),
            samplers: Table::filled(None, interface.samplers.len()),
            unsampled: BTreeMap::new(),
            printer: None,
            children: vec![BoundPaint::Unbound; interface.children.len()],
            operands: vec![BoundPaint::Unbound; operands],
            program,
        }
    }

    /// The same inputs for a variant of the shader, which may declare more blocks at the end.
    pub fn for_variant(&self, variant: Arc<Program>) -> Result<Self, Error> {
        let (own, other) = (self.interface(), variant.interface());
        let names = |interface: &Interface| {
            let blocks = interface.blocks.iter().take(own.blocks.len());
            Vec::from_iter(blocks.map(|block| block.name.clone()))
        };
        require!(
            variant.stage() == self.stage()
                && (&own.uniforms, &own.textures) == (&other.uniforms, &other.textures)
                && own.children == other.children
                && names(own) == names(other),
            "the inputs were made for another shader"
        );
        let mut instance = self.clone();
        instance.blocks.resize(other.blocks.len(), None);
        instance.program = variant;
        Ok(instance)
    }

    /// This variant of a shader, with the inputs of another instance.
    pub fn with_inputs_of<'b>(&self, other: &Instance<'b>) -> Result<Instance<'b>, Error> {
        other.for_variant(Arc::clone(&self.program))
    }

    /// The uniforms, blocks, textures, children and varyings that the shader declares.
    pub fn interface(&self) -> &Interface {
        self.program.interface()
    }

    /// The kind of shader.
    pub fn stage(&self) -> Stage {
        self.program.stage()
    }

    /// Whether the shader has a `discard`.
    pub fn may_discard(&self) -> bool {
        let mut insts = self
            .program
            .module()
            .functions
            .iter()
            .flat_map(|function| function.insts.iter());
        insts.any(|inst| inst.op == shadelane_ir::Op::Discard)
    }

    /// What the colours are that the shader gives.
    pub fn alpha(&self) -> Alpha {
        match self.stage() == Stage::Fragment && !self.interface().is_premultiplied {
            true => Alpha::Straight,
            false => Alpha::Premultiplied,
        }
    }

    /// The loose uniforms, each at the offset of its field.
    pub fn uniform_words(&self) -> &[u32] {
        &self.uniforms
    }

    /// What is bound to each of the interface's blocks.
    pub fn block_words(&self) -> impl Iterator<Item = Option<Words<'_>>> {
        (self.blocks.iter()).map(|buffer| buffer.as_ref().map(Buffer::words))
    }

    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    /// The names of the samplers, images, blocks and children that the shader uses, and that have
    /// nothing bound.
    pub fn unbound(&self) -> Vec<&str> {
        let (interface, usage) = (self.interface(), &self.program.usage);
        let textures = interface.textures.entries().filter_map(|(id, texture)| {
            let is_missing = self.textures[id].is_none() && usage.textures[id] != Access::Unused;
            is_missing.then_some(&texture.name)
        });
        let blocks = interface.blocks.iter().zip(&self.blocks);
        let blocks = blocks.filter_map(|(block, buffer)| {
            let is_missing = buffer.is_none() && usage.memories[block.memory] != Access::Unused;
            (is_missing && block.kind != BlockKind::Prints).then_some(&block.name)
        });
        let children = interface.children.iter().zip(&self.children);
        let children = children.filter_map(|(child, paint)| {
            matches!(paint, BoundPaint::Unbound).then_some(&child.name)
        });
        let names = textures.chain(blocks).chain(children);
        names.map(String::as_str).collect()
    }

    /// What this shader and its child effects have not been given.
    pub fn gaps(&self) -> Gaps {
        let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
        let mut gaps = Gaps {
            uniforms: owned(self.unset_uniforms()),
            resources: owned(self.unbound()),
        };
        for (child, paint) in self.interface().children.iter().zip(&self.children) {
            if let BoundPaint::Effect(effect) = paint {
                let (inner, path) = (effect.gaps(), |name| format!("{}.{name}", child.name));
                gaps.uniforms.extend(inner.uniforms.iter().map(path));
                gaps.resources.extend(inner.resources.iter().map(path));
            }
        }
        gaps
    }

    /// The names of the blocks and images that the shader writes.
    pub fn written(&self) -> Vec<&str> {
        let (interface, usage) = (self.interface(), &self.program.usage);
        let blocks = interface
            .blocks
            .iter()
            .filter(|block| block.kind != BlockKind::Prints);
        let blocks = blocks.map(|block| (&block.name, usage.memories[block.memory]));
        let images = interface.textures.entries();
        let images = images.map(|(id, image)| (&image.name, usage.textures[id]));
        let written = blocks
            .chain(images)
            .filter(|used| used.1 == Access::Written);
        written.map(|(name, _)| name.as_str()).collect()
    }

    /// Adds this instance to a launch, in the order that `kernel::link` takes it out.
    pub(crate) fn describe<'s>(&'s self, launch: &mut Launch<'s>) {
        let usage = &self.program.usage;
        launch.programs.push(&self.program);
        launch.shapes.push(Shape::Effect(self.program.id));
        launch.words.push(Words::ReadOnly(&self.uniforms));
        for (block, buffer) in self.interface().blocks.iter().zip(&self.blocks) {
            let nothing = match block.kind {
                BlockKind::Uniform => Words::ReadOnly(&[]),
                _ => Words::Writable(&[]),
            };
            let words = buffer.as_ref().map_or(nothing, Buffer::words);
            launch.add_words(words, usage.memories[block.memory] == Access::Written);
        }
        for (id, texture) in self.textures.entries() {
            match texture {
                Some(texture) => launch.add_texture(texture, usage.textures[id] == Access::Written),
                None => launch.shapes.push(Shape::Unbound),
            }
        }
        let samplers = self.samplers.iter();
        launch
            .shapes
            .extend(samplers.map(|state| state.map_or(Shape::Unbound, Shape::Sampler)));
        for child in &self.children {
            child.describe(launch);
        }
    }

    pub(crate) fn describe_operands<'s>(&'s self, launch: &mut Launch<'s>) {
        for operand in &self.operands {
            operand.describe(launch);
        }
    }
}

//! Sampling, and access to images.

use shadelane_front::scalar::{Scalars, normalize};
use shadelane_ir::interface::{Dimension, ScalarKind, Texture};
use shadelane_ir::{
    self as ir, AtomicOp, Callee, Input, Level, Stage, TextureAction, TextureId, TextureOp, Type,
    Value,
};
use spirv::{ImageOperands, Op};

use super::pointer::{Home, Pointer};
use super::{Cases, Handle, Item, Reader};
use crate::binary::{Instruction, Result, require};
use crate::types::Ty;

/// The operands of an access, in the groups that [`TextureOp`] orders.
#[derive(Default)]
struct Operands {
    coordinates: Scalars,
    depth: Option<Value>,
    level: Scalars,
    /// One offset, or one for each texel of a gather.
    offsets: Scalars,
    data: Scalars,
}

fn plain(texture: TextureId, action: TextureAction) -> TextureOp {
    TextureOp {
        texture,
        sampler: None,
        action,
        level: Level::Base,
        compares: false,
        offset: false,
    }
}

/// How many coordinates name a point of a texture, with its layer.
fn coordinate_count(texture: &Texture) -> usize {
    let is_cube_image = texture.is_image && texture.dimension == Dimension::Cube;
    texture.dimension.coordinates() + usize::from(texture.is_array && !is_cube_image)
}

impl Reader<'_> {
    fn handles(&self, id: u32) -> Result<Cases<Handle>> {
        match self.item(id)? {
            Item::Handle(handles) => Ok(handles.clone()),
            _ => Err(format!("%{id} is not an image or a sampler")),
        }
    }

    /// The first `count` words of a vector of 32 bits or fewer.
    fn components(&mut self, id: u32, count: usize) -> Result<Scalars> {
        let operand = self.operand(id)?;
        let fits = operand.kind() != ScalarKind::Bool && !operand.ty.scalar.is_wide();
        let first = operand.values.get(..count).filter(|_| fits);
        Ok(first
            .ok_or_else(|| format!("%{id} must be {count} numbers or more"))?
            .into())
    }

    /// Lowers an instruction on an image, if it is one.
    pub(super) fn image(&mut self, instruction: &Instruction) -> Result<bool> {
        use TextureAction::*;
        let action = match instruction.op {
            Op::SampledImage => return self.combine(instruction).map(|()| true),
            Op::ImageTexelPointer => return self.texel_pointer(instruction).map(|()| true),
            Op::Image => {
                let [_, id, combined] = instruction.take()?;
                return self
                    .set(id, Item::Handle(self.handles(combined)?))
                    .map(|()| true);
            }
            Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod => Sample,
            Op::ImageSampleDrefImplicitLod | Op::ImageSampleDrefExplicitLod => Sample,
            Op::ImageSampleProjImplicitLod | Op::ImageSampleProjExplicitLod => Sample,
            Op::ImageSampleProjDrefImplicitLod | Op::ImageSampleProjDrefExplicitLod => Sample,
            Op::ImageFetch | Op::ImageRead => Fetch,
            Op::ImageGather => {
                Gather(self.constant_integer(instruction.take::<5>()?[4])? as u8 % 4)
            }
            Op::ImageDrefGather => Gather(0),
            Op::ImageWrite => Write,
            Op::ImageQuerySize | Op::ImageQuerySizeLod => Size,
            Op::ImageQueryLevels | Op::ImageQuerySamples => Levels,
            Op::ImageQueryLod => QueryLevel,
            _ => return Ok(false),
        };
        let first = if action == Write { 0 } else { 2 };
        let handles = self.handles(instruction.take::<3>()?[first])?;
        let texture = handles[0].1.texture.ok_or("it needs an image")?;
        let (op, operands) = self.operands(
            instruction,
            plain(texture, action),
            instruction.from(first + 1),
        )?;
        if action == Write {
            return self.access(op, handles, &operands, 0).map(|_| true);
        }
        let ty = self.ty(instruction.operands[0])?.basic()?;
        let texture = &self.module.interface.textures[texture];
        let most = match action {
            Sample if op.compares => 1,
            Size => texture.size_axes() + usize::from(texture.is_array),
            Levels => 1,
            QueryLevel => 2,
            _ => 4,
        };
        require!(
            ty.words() as usize <= most,
            "its result has too many components"
        );
        let mut values = self.access(op, handles, &operands, most)?;
        values.truncate(ty.words() as usize);
        values
            .iter_mut()
            .for_each(|value| *value = normalize(&mut self.math(), ty.scalar, *value));
        self.define(instruction, values).map(|()| true)
    }

    fn combine(&mut self, instruction: &Instruction) -> Result {
        let [_, id, images, samplers] = instruction.take()?;
        let (images, samplers, mut handles) =
            (self.handles(images)?, self.handles(samplers)?, Cases::new());
        self.afford(images.len() * samplers.len())?;
        for (first, image) in images {
            for &(second, Handle { sampler, .. }) in &samplers {
                handles.push((self.both(first, second), Handle { sampler, ..image }));
            }
        }
        self.set(id, Item::Handle(handles))
    }

    /// `ids` are the instruction's operands after the image.
    fn operands(
        &mut self,
        instruction: &Instruction,
        mut op: TextureOp,
        ids: &[u32],
    ) -> Result<(TextureOp, Operands)> {
        use TextureAction::*;
        let texture = self.module.interface.textures[op.texture].clone();
        let (is_flat, is_cube) = (
            texture.dimension.coordinates() == 2,
            texture.dimension == Dimension::Cube,
        );
        let is_filtered =
            !texture.is_image && !texture.is_multisample && texture.dimension != Dimension::Buffer;
        let is_possible = match op.action {
            Sample => is_filtered,
            Gather(_) => is_filtered && (is_flat || is_cube),
            QueryLevel => is_filtered && self.module.stage == Stage::Fragment,
            Fetch => texture.is_image || !is_cube,
            Write | Atomic(_) => texture.is_image,
            Size | Levels => true,
        };
        require!(is_possible, "it cannot take a {}", texture.type_name);

        let mut ids = ids.iter().copied();
        let mut next = || ids.next().ok_or("it has too few operands");
        let mut operands = Operands::default();
        let projects = matches!(
            instruction.op,
            Op::ImageSampleProjImplicitLod
                | Op::ImageSampleProjExplicitLod
                | Op::ImageSampleProjDrefImplicitLod
                | Op::ImageSampleProjDrefExplicitLod
        );
        op.compares = matches!(
            instruction.op,
            Op::ImageSampleDrefImplicitLod
                | Op::ImageSampleDrefExplicitLod
                | Op::ImageSampleProjDrefImplicitLod
                | Op::ImageSampleProjDrefExplicitLod
                | Op::ImageDrefGather
        );
        operands.coordinates = match op.action {
            Size | Levels => Scalars::new(),
            QueryLevel => self.components(next()?, texture.dimension.coordinates())?,
            _ if self.subpass_inputs.contains(&op.texture) => next().map(|_| self.own_pixel())?,
            _ => self.components(next()?, coordinate_count(&texture) + usize::from(projects))?,
        };
        match instruction.op {
            _ if op.compares => operands.depth = Some(self.components(next()?, 1)?[0]),
            Op::ImageGather => _ = next()?,
            Op::ImageQuerySizeLod => {
                (op.level, operands.level) = (Level::Explicit, self.components(next()?, 1)?)
            }
            Op::ImageWrite => {
                let texel = next()?;
                let count = self.operand(texel)?.values.len().min(4);
                operands.data = self.components(texel, count)?;
                operands.data.resize(4, self.builder.word(0));
            }
            _ => {}
        }
        if let Some(divisor) = projects.then(|| operands.coordinates.pop()).flatten() {
            for value in operands.coordinates.iter_mut().chain(&mut operands.depth) {
                *value = self.builder.op(ir::Op::FDiv, &[*value, divisor]);
            }
        }
        if matches!(op.action, Sample | QueryLevel) && self.module.stage == Stage::Fragment {
            op.level = Level::Implicit;
        }
        if !matches!(op.action, Size | Levels | QueryLevel) {
            self.optional_operands(&mut op, &mut operands, &texture, &Vec::from_iter(ids))?;
        }
        Ok((op, operands))
    }

    fn optional_operands(
        &mut self,
        op: &mut TextureOp,
        operands: &mut Operands,
        texture: &Texture,
        ids: &[u32],
    ) -> Result {
        let Some((&mask, ids)) = ids.split_first() else {
            return Ok(());
        };
        let (mut ids, axes) = (ids.iter().copied(), texture.dimension.coordinates());
        let (is_sample, is_gather) = (
            op.action == TextureAction::Sample,
            matches!(op.action, TextureAction::Gather(_)),
        );
        let has_offsets = texture.dimension != Dimension::Cube;
        for flag in ImageOperands::from_bits_retain(mask).iter() {
            let mut next = || ids.next().ok_or("it has too few operands");
            match flag {
                ImageOperands::BIAS if op.level == Level::Implicit => {
                    (op.level, operands.level) = (Level::Bias, self.components(next()?, 1)?)
                }
                ImageOperands::LOD if is_sample || op.action == TextureAction::Fetch => {
                    (op.level, operands.level) = (Level::Explicit, self.components(next()?, 1)?)
                }
                ImageOperands::SAMPLE if texture.is_multisample => {
                    (op.level, operands.level) = (Level::Explicit, self.components(next()?, 1)?)
                }
                ImageOperands::GRAD if is_sample => {
                    (op.level, operands.level) =
                        (Level::Gradients, self.components(next()?, axes)?);
                    operands.level.extend(self.components(next()?, axes)?);
                }
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET if has_offsets => {
                    operands.offsets = self.components(next()?, axes)?
                }
                ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS
                    if has_offsets && is_gather =>
                {
                    operands.offsets = self.value(next()?)?.1;
                    require!(
                        self.builder.types(&operands.offsets) == [Type::Word; 8],
                        "it needs four offsets"
                    );
                }
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => {
                    _ = next()?
                }
                ImageOperands::NON_PRIVATE_TEXEL
                | ImageOperands::VOLATILE_TEXEL
                | ImageOperands::NONTEMPORAL => {}
                ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND => {}
                _ => return Err(format!("{flag:?} is not supported here")),
            }
        }
        op.offset = !operands.offsets.is_empty();
        Ok(())
    }

    /// The x, y and layer at which a subpass reads its inputs.
    fn own_pixel(&mut self) -> Scalars {
        let centre = [0, 1].map(|axis| self.input(Input::FragCoord(axis)));
        let [x, y] = centre.map(|place| self.builder.op(ir::Op::FToSInRange, &[place]));
        [x, y, self.input(Input::ViewIndex)][..].into()
    }

    /// Gives `count` words.
    fn access(
        &mut self,
        op: TextureOp,
        handles: Cases<Handle>,
        operands: &Operands,
        count: usize,
    ) -> Result<Scalars> {
        let types = &[Type::Word; 4][..count];
        self.choose(handles, types, |this, Handle { texture, sampler }| {
            let op = TextureOp {
                texture: texture.ok_or("it needs an image")?,
                sampler,
                ..op
            };
            this.module.interface.textures[op.texture].is_shadow |= op.compares;
            let mut call = |offset: &[Value]| {
                let args = [
                    &operands.coordinates,
                    operands.depth.as_slice(),
                    &operands.level,
                    offset,
                    &operands.data,
                ];
                this.builder
                    .call(Callee::Texture(op), &args.concat(), types)
            };
            Ok(match operands.offsets.len() {
                // The last texel of a gather is the one at its own corner.
                8 => operands
                    .offsets
                    .chunks(2)
                    .map(|offset| call(offset)[3])
                    .collect(),
                _ => call(&operands.offsets).into(),
            })
        })
    }

    fn texel_pointer(&mut self, instruction: &Instruction) -> Result {
        let [ty, id, image, coordinates] = instruction.take()?;
        let (Ty::Pointer(_, ty), mut homes) = (self.ty(ty)?, self.pointer(image)?.homes) else {
            return Err("its type must be a pointer".to_owned());
        };
        for (_, home) in &mut homes {
            let Home::Handle(Handle {
                texture: Some(texture),
                ..
            }) = *home
            else {
                return Err("it needs an image".to_owned());
            };
            let declared = &self.module.interface.textures[texture];
            require!(
                declared.is_image && !declared.is_multisample,
                "it cannot take a {}",
                declared.type_name
            );
            let given = self.components(coordinates, coordinate_count(declared))?;
            *home = Home::Texel(
                texture,
                [0, 1, 2].map(|axis| given[axis % given.len()]),
                given.len(),
            );
        }
        self.set(
            id,
            Item::Pointer(Pointer {
                ty: Ty::clone(&ty),
                homes,
                slot: None,
            }),
        )
    }

    pub(super) fn image_atomic(
        &mut self,
        texture: TextureId,
        op: AtomicOp,
        args: &[Value],
    ) -> Scalars {
        let callee = Callee::Texture(plain(texture, TextureAction::Atomic(op)));
        self.builder.call(callee, args, &[Type::Word]).into()
    }
}

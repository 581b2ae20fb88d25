//! Writes the IR's texture operations as fetches.

use shadelane_ir::interface::{Dimension, Texture};
use shadelane_ir::{Level, Op, TextureAction, TextureOp, TextureOperands, Type, Value};

use super::arithmetic::Chip;
use crate::isa::{AluOp, FIRST_TEXTURE, Fetch, FetchOp};
use crate::native::Native;
use crate::unit::Fetches;

/// One texture operation, on the sampler that was chosen for it.
pub(super) struct Sampling<'a> {
    pub texture: &'a Texture,
    pub op: TextureOp,
    pub sampler: u8,
    /// Whether there are quads to take derivatives in.
    pub has_quads: bool,
    pub fetches: &'a mut Fetches,
}

impl Sampling<'_> {
    /// Gives the results, or names what the chip lacks for them.
    pub fn lower(&mut self, chip: &mut Chip, args: &[Value]) -> Result<Vec<Value>, &'static str> {
        let texture = self.texture;
        match texture.dimension {
            _ if texture.is_image => return Err("storage images"),
            Dimension::Buffer => return Err("support here for buffer textures"),
            Dimension::Cube if texture.is_array => return Err("cube map arrays"),
            _ => {}
        }
        let operands = TextureOperands::new(texture, self.op, args);
        let zero = chip.emitter.word(0);
        let level = operands.level.first().copied().unwrap_or(zero);
        Ok(match self.op.action {
            TextureAction::Sample => {
                let results = self.sample(chip, &operands)?;
                results[..if self.op.compares { 1 } else { 4 }].to_vec()
            }
            TextureAction::Fetch => {
                let mut place = padded(operands.coordinates, zero);
                for (axis, &offset) in place.iter_mut().zip(operands.offsets) {
                    *axis = chip.op(Op::IAdd, &[*axis, offset]);
                }
                (place[2], place[3]) = (operands.layer.unwrap_or(place[2]), level);
                self.call(chip, vec![(self.fetch(FetchOp::Ld), place)])
            }
            TextureAction::Size | TextureAction::Levels => {
                let step = (self.fetch(FetchOp::GetResinfo), [level; 4]);
                let sizes = self.call(chip, vec![step]);
                // The layers come straight after the sides, so in y for a `sampler1DArray`.
                let axes = texture.size_axes() + usize::from(texture.is_array);
                match self.op.action {
                    TextureAction::Levels => vec![sizes[3]],
                    _ => sizes[..axes].to_vec(),
                }
            }
            TextureAction::QueryLevel => {
                let step = (self.fetch(FetchOp::GetLod), self.place(chip, &operands));
                let levels = self.call(chip, vec![step]);
                vec![levels[1], levels[0]]
            }
            TextureAction::Gather(_) => return Err("textureGather"),
            TextureAction::Write | TextureAction::Atomic(_) => return Err("storage images"),
        })
    }

    fn fetch(&self, op: FetchOp) -> Fetch {
        let in_texels = self.texture.dimension == Dimension::Rect;
        Fetch {
            op,
            resource: FIRST_TEXTURE + self.sampler,
            sampler: self.sampler,
            normalized: [!in_texels, !in_texels, !self.texture.is_array, true],
            ..Fetch::default()
        }
    }

    fn call(&mut self, chip: &mut Chip, steps: Vec<(Fetch, [Value; 4])>) -> Vec<Value> {
        let (steps, args): (Vec<_>, Vec<_>) = steps.into_iter().unzip();
        chip.emitter.call(
            self.fetches.callee(steps),
            args.as_flattened(),
            &[Type::Word; 4],
        )
    }

    /// The coordinates as the sampler wants them, with a layer or a cube's face in z.
    fn place(&self, chip: &mut Chip, operands: &TextureOperands) -> [Value; 4] {
        let mut place = padded(operands.coordinates, chip.emitter.word(0));
        if let Some(layer) = operands.layer {
            place[2] = chip.alu(AluOp::Rndne, layer);
        }
        if self.texture.dimension == Dimension::Cube {
            let [t, s, major, face] =
                [0, 1, 2, 3].map(|result| chip.native(Native::Cube(result), operands.coordinates));
            let size = chip.op(Op::FAbs, &[major]);
            let (scale, centre) = (chip.alu(AluOp::Recip, size), chip.emitter.float(1.5));
            let [s, t] = [s, t].map(|axis| chip.op(Op::Fma, &[axis, scale, centre]));
            place[..3].copy_from_slice(&[s, t, face]);
        }
        place
    }

    fn sample(
        &mut self,
        chip: &mut Chip,
        operands: &TextureOperands,
    ) -> Result<Vec<Value>, &'static str> {
        let (mut place, zero) = (self.place(chip, operands), chip.emitter.word(0));
        let given = operands.level.first().copied();
        let (ops, level) = match self.op.level {
            Level::Gradients => ([FetchOp::SampleG, FetchOp::SampleCG], None),
            Level::Implicit if self.has_quads => ([FetchOp::Sample, FetchOp::SampleC], None),
            Level::Bias if self.has_quads => ([FetchOp::SampleLb, FetchOp::SampleCLb], given),
            _ => ([FetchOp::SampleL, FetchOp::SampleCL], given.or(Some(zero))),
        };
        // The level takes w. The depth to compare with then goes in z, if that is free.
        let uses_z = operands.layer.is_some() || operands.coordinates.len() == 3;
        let mut op = ops[usize::from(operands.reference.is_some())];
        match (level, operands.reference) {
            (Some(level), Some(reference)) if !uses_z => (place[2], place[3]) = (reference, level),
            (Some(level), Some(reference)) if level == zero && op == FetchOp::SampleCL => {
                (op, place[3]) = (FetchOp::SampleCLz, reference);
            }
            (Some(_), Some(_)) => return Err("a level or bias for this kind of shadow sampler"),
            (last, None) | (None, last) => place[3] = last.unwrap_or(zero),
        }

        let mut fetch = self.fetch(op);
        for (own, &offset) in fetch.offsets.iter_mut().zip(operands.offsets) {
            match chip.emitter.known(offset).map(u32::cast_signed) {
                Some(texels @ -8..=7) => *own = (2 * texels) as u8 & 31,
                _ => return Err("texel offsets that are not constants from -8 to 7"),
            }
        }
        let mut steps = Vec::new();
        if self.op.level == Level::Gradients {
            if self.texture.dimension == Dimension::Cube {
                return Err("explicit gradients for cube maps");
            }
            let setters = [FetchOp::SetGradientsH, FetchOp::SetGradientsV].into_iter();
            let gradients = setters.zip(operands.level.chunks(operands.coordinates.len()));
            steps.extend(gradients.map(|(op, gradient)| (self.fetch(op), padded(gradient, zero))));
        }
        steps.push((fetch, place));
        Ok(self.call(chip, steps))
    }
}

fn padded(values: &[Value], zero: Value) -> [Value; 4] {
    std::array::from_fn(|index| values.get(index).copied().unwrap_or(zero))
}

//! Samples and fetches, by the shortest instruction that can say each.

use shadelane_ir::interface::{Dimension, ScalarKind};
use shadelane_ir::{Call, Callee, Level, TextureAction, TextureOp, TextureOperands, Value};

use super::Selector;
use super::emit::{Operand, action};
use crate::Error;
use crate::binary::TextureDescriptor as Descriptor;
use crate::compile::mir::{Action, Arg, Inst, Vector};
use crate::isa::{Flag, Opcode};

/// A level is a fixed-point number with this many bits of fraction.
const LEVEL_FRACTION_BITS: u32 = 8;
const MAX_LEVEL: f32 = 16.0;
/// The bits of a cube's s coordinate that do not give way to the face.
const CUBE_S_MASK: u32 = (1 << 29) - 1;

impl Selector<'_> {
    pub(super) fn texture(&mut self, call: &Call) -> Result<(), Error> {
        let refuse = |what: &str| {
            Err(Error::Unsupported(
                call.span,
                format!("the Bifrost back end does not support {what}"),
            ))
        };
        let Callee::Texture(mut op) = call.callee else {
            return refuse("this call");
        };
        let texture = &self.request.module.interface.textures[op.texture];
        match op.action {
            _ if texture.is_image => return self.image(call, op),
            TextureAction::Sample | TextureAction::Fetch | TextureAction::Gather(_) => {}
            _ => return refuse("asking for a texture's levels"),
        }
        self.out.span = call.span;
        let mut operands = TextureOperands::new(texture, op, &call.args);
        let are_zero = |values: &[Value]| values.iter().all(|&v| self.constant(v) == Some(0));
        if op.level == Level::Explicit && are_zero(operands.level) {
            (op.level, operands.level) = (Level::Base, &[]);
        }
        if are_zero(operands.offsets) {
            operands.offsets = &[];
        }

        let is_float = texture.kind == ScalarKind::Float;
        let is_half = is_float
            && call
                .results
                .iter()
                .all(|&result| self.halves.is_narrow(result));
        let is_simple = is_float
            && op.action == TextureAction::Sample
            && operands.layer.or(operands.reference).is_none()
            && operands.level.is_empty()
            && operands.offsets.is_empty();
        let words = if is_half { 2 } else { 4 };
        let simple = is_simple
            .then(|| self.simple_sample(op, operands.coordinates, is_half))
            .flatten();
        let mut inst = simple.unwrap_or_else(|| self.described_sample(op, &operands, is_half));
        inst.results = match inst.staged.len {
            0 => self.out.code.new_vector(words),
            _ => Vector::new(inst.staged.first, words),
        };
        for (&result, channel) in call.results.iter().zip(0..) {
            self.places[result] = Some(match is_half {
                true => Operand::from(inst.results.word(channel / 2)).in_half(channel),
                false => inst.results.word(channel).into(),
            });
        }
        self.out.push(inst);
        Ok(())
    }

    fn simple_sample(
        &mut self,
        op: TextureOp,
        coordinates: &[Value],
        is_half: bool,
    ) -> Option<Inst> {
        let (index, ty) = (
            op.texture.0 as u8,
            if is_half { Flag::F16 } else { Flag::F32 },
        );
        let flags = &[ty, Flag::ComputedLod][..1 + usize::from(op.level == Level::Implicit)];
        let (mut sample, first) = match (coordinates, self.ports.varying_at(coordinates)) {
            (_, Some(varying @ 0..8)) if index < 4 => (
                action(
                    Opcode::VarTex,
                    &[flags, &[Flag::Store, Flag::Center]].concat(),
                    &[],
                ),
                varying as u8,
            ),
            (&[s, t], _) if index < 8 => (
                action(Opcode::Texs2d, flags, &[self.word(s), self.word(t)]),
                index,
            ),
            (&[x, y, z], _)
                if index < 4
                    && op.level == Level::Implicit
                    && self.dimension(op) == Dimension::Cube =>
            {
                (
                    action(Opcode::TexsCube, &[ty], &self.cube_coordinates([x, y, z])),
                    index,
                )
            }
            _ => return None,
        };
        sample.operation.immediates = [first, index];
        Some(self.out.inst(sample))
    }

    fn dimension(&self, op: TextureOp) -> Dimension {
        self.request.module.interface.textures[op.texture].dimension
    }

    /// s and t from 0 to 1, and the face in the top bits of a word.
    fn cube_coordinates(&mut self, direction: [Value; 3]) -> [Operand; 3] {
        let [x, y, z] = direction.map(|value| {
            let component = self.word(value);
            Operand::from(self.out.register(component))
        });
        let [major, face] = [(); 2].map(|()| self.out.code.new_word());
        let to = |dest, action| Action {
            dest: Some(dest),
            ..action
        };
        self.out.push(Inst {
            partner: Some(to(major, action(Opcode::Cubeface1, &[], &[x, y, z]))),
            ..Inst::new(
                to(face, action(Opcode::Cubeface2, &[], &[Arg::Partner.into()])),
                self.out.span,
            )
        });
        let scale = self.reciprocal(major.into());
        let scale = self.product(scale, 0.5f32.into());
        let [s, t] = [(Opcode::CubeSsel, z, x), (Opcode::CubeTsel, y, z)].map(|(opcode, a, b)| {
            let along = self.out.pure(opcode, &[], &[a, b, face.into()]);
            self.out.pure(
                Opcode::Fma,
                &[Flag::F32, Flag::Clamp01],
                &[scale, along, 0.5f32.into()],
            )
        });
        [s, t, face.into()]
    }

    fn described_sample(
        &mut self,
        op: TextureOp,
        operands: &TextureOperands,
        is_half: bool,
    ) -> Inst {
        let texture = &self.request.module.interface.textures[op.texture];
        let (action_code, mode) = match (op.action, op.level) {
            (TextureAction::Fetch, _) => (Descriptor::FETCH, Descriptor::FETCH_TEXEL),
            (TextureAction::Gather(channel), _) => (
                Descriptor::FETCH,
                Descriptor::FETCH_GATHER_RED + u32::from(channel),
            ),
            (_, Level::Implicit) => (Descriptor::SAMPLE, Descriptor::LEVEL_COMPUTED),
            (_, Level::Bias) => (Descriptor::SAMPLE, Descriptor::LEVEL_BIAS),
            (_, Level::Explicit) => (Descriptor::SAMPLE, Descriptor::LEVEL_EXPLICIT),
            _ => (Descriptor::SAMPLE, Descriptor::LEVEL_ZERO),
        };
        let is_cube = texture.dimension == Dimension::Cube;
        let descriptor = Descriptor {
            texture: op.texture.0,
            action: action_code,
            has_offset: !operands.offsets.is_empty(),
            compares: op.compares,
            is_array: texture.is_array,
            dimensions: if is_cube {
                0
            } else {
                operands.coordinates.len() as u32
            },
            mode,
            format: match texture.kind {
                ScalarKind::Float if is_half => Descriptor::FORMAT_F16,
                ScalarKind::Float => Descriptor::FORMAT_F32,
                ScalarKind::Int => Descriptor::FORMAT_S32,
                _ => Descriptor::FORMAT_U32,
            },
            channels: 0b1111,
        };
        let mut staged = Vec::new();
        let [s, t] = match *operands.coordinates {
            [x, y, z] if is_cube => {
                let [s, t, face] = self.cube_coordinates([x, y, z]);
                [
                    self.out.pure(
                        Opcode::Mux,
                        &[Flag::I32, Flag::Bit],
                        &[s, face, CUBE_S_MASK.into()],
                    ),
                    t,
                ]
            }
            ref all => {
                staged.extend(all.get(2).map(|&z| self.word(z)));
                [all[0], all[all.len().min(2) - 1]].map(|value| self.word(value))
            }
        };
        match (action_code, operands.level.first().copied()) {
            (Descriptor::FETCH, None) => staged.push(0.into()),
            (Descriptor::FETCH, Some(level)) => {
                let level = self.word(level);
                staged.push(self.times(level, 1 << LEVEL_FRACTION_BITS));
            }
            (_, level) => staged.extend(level.map(|level| self.fixed_point_level(level))),
        }
        staged.extend(operands.reference.map(|depth| self.word(depth)));
        staged.extend(
            operands
                .layer
                .map(|layer| match (op.action, self.word(layer)) {
                    (TextureAction::Fetch, layer) => layer,
                    (_, layer) => self.out.pure(Opcode::F32ToU32, &[], &[layer]),
                }),
        );
        if descriptor.has_offset {
            staged.push(self.packed_offset(operands.offsets));
        }
        // The descriptor must stay a constant, so the coordinates leave it FAU.
        let [s, t] = [s, t].map(|coordinate| self.out.register(coordinate).into());
        let mut inst = self.out.inst(action(
            Opcode::Texc,
            &[],
            &[s, t, descriptor.encode().into()],
        ));
        if !staged.is_empty() {
            inst.staged = self.out.gather(&staged, descriptor.result_words());
        }
        inst
    }

    fn fixed_point_level(&mut self, level: Value) -> Operand {
        let (level, scale) = (self.float(level), (1 << LEVEL_FRACTION_BITS) as f32);
        if let Some(level) = level.known() {
            return ((level.clamp(-MAX_LEVEL, MAX_LEVEL) * scale) as i32 as u32 & 0xffff).into();
        }
        let operands = [level, MAX_LEVEL.recip().into(), Operand::minus_zero()];
        let share = self
            .out
            .pure(Opcode::Fma, &[Flag::F32, Flag::ClampM11], &operands);
        let scaled = self.product(share, (MAX_LEVEL * scale).into());
        let fixed = self.out.pure(Opcode::F32ToS32, &[Flag::Rtz], &[scaled]);
        self.out.pure(Opcode::U16ToU32, &[], &[fixed])
    }

    /// A signed byte for each axis.
    fn packed_offset(&mut self, offset: &[Value]) -> Operand {
        let bytes: [Operand; 4] =
            std::array::from_fn(|axis| offset.get(axis).map_or(0.into(), |&step| self.word(step)));
        match bytes.map(|byte| byte.known().map(|bits| bits.to_bits() as u8)) {
            [Some(x), Some(y), Some(z), _] => u32::from_le_bytes([x, y, z, 0]).into(),
            _ => self.out.pure(Opcode::Mkvec, &[Flag::V4i8], &bytes),
        }
    }
}

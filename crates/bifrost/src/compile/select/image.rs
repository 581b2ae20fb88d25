//! Storage images, which are attributes to the hardware: it finds a texel and converts its format.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{Call, TextureAction, TextureOp, TextureOperands};

use super::Selector;
use super::emit::{Operand, action};
use crate::Error;
use crate::compile::layout::Layout;
use crate::compile::mir::{Action, Arg, Effect, Inst};
use crate::isa::{Flag, Opcode};

impl Selector<'_> {
    pub(super) fn image(&mut self, call: &Call, op: TextureOp) -> Result<(), Error> {
        let module = self.request.module;
        let image = &module.interface.textures[op.texture];
        let operands = TextureOperands::new(image, op, &call.args);
        if !operands.level.is_empty() || op.action == TextureAction::Levels {
            return Err(Error::Unsupported(
                call.span,
                "the Bifrost back end does not support levels of images".to_owned(),
            ));
        }
        self.out.span = call.span;
        let coordinates = Vec::from_iter(operands.coordinates.iter().map(|&own| self.word(own)));
        let layer = operands.layer.map(|own| self.word(own));
        // x and y share a word, unless there is no y.
        let across = match coordinates[..] {
            [x, y, ..] => self.out.pure(Opcode::Mkvec, &[Flag::V2i16], &[x, y]),
            _ => coordinates[0],
        };
        let place = [
            across,
            coordinates.get(2).copied().or(layer).unwrap_or(0.into()),
            Layout::image_index(module, op.texture).into(),
        ];
        let format = match image.kind {
            ScalarKind::Float => Flag::F32,
            ScalarKind::Int => Flag::S32,
            _ => Flag::U32,
        };
        // Buffers and shared memory are what barriers order, so images count as both.
        let kinds = Effect::BUFFERS | Effect::SHARED;
        match op.action {
            TextureAction::Write => {
                let address = self.texel_address(place, format);
                let data = Vec::from_iter(operands.data.iter().map(|&own| self.word(own)));
                let mut store = self.out.inst(action(Opcode::StCvt, &[Flag::V4], &address));
                (store.staged, store.effect) = (self.out.gather(&data, 0), Effect::writing(kinds));
                self.flush_stores(kinds);
                self.out.push(store);
            }
            TextureAction::Atomic(atomic) => {
                let [low, high, _] = self.texel_address(place, Flag::Auto);
                self.flush_stores(kinds);
                self.places[call.results[0]] = Some(self.atomic_at(
                    [low, high],
                    None,
                    atomic,
                    operands.data,
                    Effect::writing(kinds),
                ));
            }
            _ => {
                let mut load =
                    self.out
                        .inst(action(Opcode::LdAttrTex, &[format, Flag::V4], &place));
                (load.results, load.effect) = (self.out.code.new_vector(4), Effect::reading(kinds));
                for (&result, word) in call.results.iter().zip(load.results.words()) {
                    self.places[result] = Some(word.into());
                }
                self.flush_stores(kinds);
                self.out.push(load);
            }
        }
        Ok(())
    }

    /// The two words of an address, and the conversion. The FMA half picks the table that has images.
    fn texel_address(&mut self, place: [Operand; 3], format: Flag) -> [Operand; 3] {
        let [across, deep] = [place[0], place[1]].map(|own| Operand::from(self.out.register(own)));
        let pick = Action {
            dest: Some(self.out.code.new_word()),
            ..action(Opcode::DtselImm, &[Flag::Attribute1], &[across])
        };
        let locate = action(
            Opcode::LeaAttrTex,
            &[format],
            &[Arg::Partner.into(), deep, place[2]],
        );
        let results = self.out.code.new_vector(3);
        self.out.push(Inst {
            partner: Some(pick),
            results,
            ..Inst::new(locate, self.out.span)
        });
        [0, 1, 2].map(|word| results.word(word).into())
    }
}

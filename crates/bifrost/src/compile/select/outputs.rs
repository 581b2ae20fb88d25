//! How vertex and fragment shaders hand on their outputs.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use shadelane_gpu::Port;
use shadelane_ir::{Output, Stage, Value};

use super::Selector;
use super::emit::{Operand, action};
use super::inputs::{ATTRIBUTE_IMMEDIATES, indexed, size_flag};
use crate::binary::{FAU_ALPHA_TEST, FAU_BLEND_DESCRIPTORS};
use crate::compile::mir::{Action, Arg, Effect, Inst, Vector, Word};
use crate::compile::prepare::Part;
use crate::interface::{POSITION_CONVERSION, SystemValue, preload};
use crate::isa::{Flag, Opcode};
use crate::validate::BLEND_RETURN_REGISTER;

impl Selector<'_> {
    /// Gives the bits of a channel of each render target.
    pub(super) fn give_outputs(&mut self, results: &[Value]) -> Vec<u32> {
        let module = self.request.module;
        let values: FxHashMap<Output, Value> = module
            .outputs
            .iter()
            .copied()
            .zip(results.iter().copied())
            .collect();
        match module.stage {
            Stage::Vertex => self.vertex_outputs(&values),
            Stage::Fragment => return self.fragment_outputs(&values),
            _ => {}
        }
        Vec::new()
    }

    fn vertex_outputs(&mut self, values: &FxHashMap<Output, Value>) {
        let (layout, part) = (self.request.layout, self.request.part);
        let mut outputs = Vec::new();
        let mut operand = |output| {
            values
                .get(&output)
                .map_or(0.into(), |&value| self.float(value))
        };
        for slot in layout.outputs.iter().filter(|_| part != Part::Position) {
            let words = slot
                .words
                .iter()
                .map(|&word| operand(Output::Varying(word)));
            outputs.push((Port::Location(slot.location), words.collect()));
        }
        if values.contains_key(&Output::PointSize) {
            outputs.push((Port::PointSize, vec![operand(Output::PointSize)]));
        }
        if part != Part::Varyings {
            let clip = [0, 1, 2, 3].map(|axis| operand(Output::Position(axis)));
            outputs.push((Port::Position, self.in_window(clip).into()));
        }
        for (port, words) in outputs {
            let address: Vec<Operand> = match part {
                Part::Position => [
                    &self.ports.position_address[..],
                    &[POSITION_CONVERSION.into()],
                ]
                .concat(),
                _ => {
                    let index = layout
                        .interface
                        .outputs
                        .as_ref()
                        .map_or(0, |outputs| outputs[&port]);
                    let opcodes = [Opcode::LeaAttrImm, Opcode::LeaAttr];
                    let locate = indexed(
                        opcodes,
                        ATTRIBUTE_IMMEDIATES,
                        &[Flag::Auto],
                        &self.ports.ids,
                        index,
                    );
                    self.receive(locate, 3).words().map(Operand::from).collect()
                }
            };
            let mut store = self.out.inst(action(
                Opcode::StCvt,
                size_flag(words.len()).as_slice(),
                &address,
            ));
            store.staged = self.out.gather(&words, 0);
            store.effect = Effect::writing(Effect::OUTPUTS);
            self.out.push(store);
        }
    }

    /// The perspective divide and the viewport transform, which the shader must do itself.
    fn in_window(&mut self, clip: [Operand; 4]) -> [Operand; 4] {
        let inverse = clip[3]
            .known()
            .map_or_else(|| self.reciprocal(clip[3]), |w| w.recip().into());
        [0, 1, 2, 3].map(|axis: u32| {
            let viewport = |kind| Operand::from(self.request.layout.system_word((kind, 0), axis));
            let (scale, offset) = (
                viewport(SystemValue::ViewportScale),
                viewport(SystemValue::ViewportOffset),
            );
            let coordinate = clip[axis as usize];
            let divided = match (coordinate.known(), inverse.known()) {
                _ if axis == 3 => return inverse,
                (Some(0.0), _) => return offset,
                (_, Some(1.0)) => coordinate,
                _ => self.product(coordinate, inverse),
            };
            self.fma([divided, scale, offset])
        })
    }

    fn fragment_outputs(&mut self, values: &FxHashMap<Output, Value>) -> Vec<u32> {
        let mut targets: BTreeMap<u32, [Operand; 4]> = BTreeMap::new();
        let colors = self
            .request
            .module
            .outputs
            .iter()
            .filter_map(|output| match output {
                Output::Color(word) => Some((*word, *values.get(output)?)),
                _ => None,
            });
        for (word, value) in colors {
            let unwritten = [0.0f32, 0.0, 0.0, 1.0].map(Operand::from);
            targets.entry(word / 4).or_insert(unwritten)[word as usize % 4] = self.float(value);
        }
        let coverage = Word(preload::COVERAGE.into());
        let send = |this: &mut Self, action: Action, dest: Option<Word>| Inst {
            effect: Effect::writing(Effect::PIXEL),
            ..this.out.inst(Action { dest, ..action })
        };
        let results = Vector::new(coverage, 1);
        let special = |index: u8, high| Operand::from(Arg::Special { index, high });

        let alpha = targets.get(&0).map_or(1f32.into(), |color| color[3]);
        let test = action(
            Opcode::Atest,
            &[],
            &[coverage.into(), alpha, special(FAU_ALPHA_TEST, false)],
        );
        let test = send(self, test, Some(coverage));
        self.out.push(Inst { results, ..test });
        if let Some(&depth) = values.get(&Output::Depth) {
            let emit = action(
                Opcode::ZsEmit,
                &[Flag::Z],
                &[self.word(depth), coverage.into(), coverage.into()],
            );
            let emit = send(self, emit, None);
            self.out.push(Inst { results, ..emit });
        }

        let mut bits = Vec::new();
        for (target, color) in targets {
            let loses_nothing = |channel: &Operand| {
                channel.lane().is_some()
                    || channel
                        .known()
                        .is_some_and(|x| half::f16::from_f32(x).to_f32() == x)
            };
            let is_half = color.iter().all(loses_nothing)
                && color.iter().any(|channel| channel.lane().is_some());
            let pack = |&two: &[Operand; 2]| {
                let pair = self.pair(two);
                self.plain_pair(pair)
            };
            let words: Vec<Operand> = if is_half {
                color.as_chunks().0.iter().map(pack).collect()
            } else {
                color.into()
            };
            let staged = Vector::new(Word(0), words.len() as u32);
            for (register, word) in staged.words().zip(words) {
                self.out.copy(register, word);
            }
            let descriptor =
                [false, true].map(|high| special(FAU_BLEND_DESCRIPTORS + target as u8, high));
            let blend = action(
                Opcode::Blend,
                &[],
                &[coverage.into(), descriptor[0], descriptor[1]],
            );
            let blend = send(self, blend, Some(Word(BLEND_RETURN_REGISTER.into())));
            self.out.push(Inst { staged, ..blend });
            bits.push(staged.len * 8);
        }
        bits
    }
}

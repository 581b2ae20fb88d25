//! How each stage gets its inputs and hands on its outputs.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use shadelane_gpu::{Port, Slot};
use shadelane_ir::interface::{Interpolation, ScalarKind};
use shadelane_ir::{Input, Output, Stage, Value};

use super::Selector;
use super::emit::{Operand, action};
use crate::binary::{FAU_ALPHA_TEST, FAU_BLEND_DESCRIPTORS};
use crate::compile::mir::{Action, Arg, Code, Effect, Inst, MAX_VECTOR, Vector, Word};
use crate::interface::{POSITION_CONVERSION, PreloadedMessage, SystemValue, preload};
use crate::isa::{Flag, Mark, Opcode};
use crate::validate::BLEND_RETURN_REGISTER;

/// The indices that the `_IMM` forms can hold.
const ATTRIBUTE_IMMEDIATES: u32 = 16;
const VARYING_IMMEDIATES: u32 = 20;
const PRELOADED_MESSAGES: usize = 2;

/// Which of a shader's outputs a program gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Whole,
    /// The position of a vertex, for which the GPU hands it an address.
    Position,
    /// The rest, which it runs only for vertices that are not culled.
    Varyings,
}

#[derive(Default)]
pub struct Ports {
    /// The varying index and the component of each interpolated input.
    varyings: FxHashMap<Value, (u32, usize)>,
    /// The vertex and the instance.
    ids: Vec<Operand>,
    position_address: Vec<Operand>,
}

impl Ports {
    /// The varying whose first two components these are.
    pub fn varying_at(&self, coordinates: &[Value]) -> Option<u32> {
        let coordinates: [Value; 2] = coordinates.try_into().ok()?;
        match coordinates.map(|value| self.varyings.get(&value)) {
            [Some(&(index, 0)), Some(&(same, 1))] if index == same => Some(index),
            _ => None,
        }
    }
}

fn size_flag(components: usize) -> Option<Flag> {
    [Flag::V2, Flag::V3, Flag::V4]
        .get(components.checked_sub(2)?)
        .copied()
}

/// An `_IMM` instruction if `index` is below `limit`, and otherwise one with a further source.
fn indexed(
    opcodes: [Opcode; 2],
    limit: u32,
    flags: &[Flag],
    sources: &[Operand],
    index: u32,
) -> Action {
    if index >= limit {
        return action(opcodes[1], flags, &[sources, &[index.into()]].concat());
    }
    let mut action = action(opcodes[0], flags, sources);
    action.operation.immediates[0] = index as u8;
    action
}

impl Selector<'_> {
    fn preloaded(&mut self, register: u8) -> Operand {
        let word = self.out.code.new_word();
        self.out.copy(word, Word(register.into()).into());
        word.into()
    }

    /// Sends a message that only gives a result.
    fn receive(&mut self, action: Action, words: u32) -> Vector {
        let results = self.out.code.new_vector(words);
        let inst = self.out.inst(action);
        self.out.push(Inst { results, ..inst });
        results
    }

    pub(super) fn take_inputs(&mut self) {
        let module = self.request.module;
        if module.stage == Stage::Vertex {
            self.ports.ids = [preload::VERTEX_ID, preload::INSTANCE_ID]
                .map(|id| self.preloaded(id))
                .into();
            self.ports.position_address = [0, 1]
                .map(|half| self.preloaded(preload::POSITION_ADDRESS + half))
                .into();
        }
        let mut words = FxHashMap::default();
        for (&param, &input) in self.function.params.iter().zip(&module.inputs) {
            self.places[param] = Some(0.into());
            match input {
                _ if self.uses[param] == 0 => {}
                Input::Varying(word) => words.extend([(word, param)]),
                _ => self.places[param] = Some(self.built_in(input)),
            }
        }
        for (slot, index) in self.request.layout.inputs.iter().zip(0..) {
            let params: Vec<Option<Value>> = slot
                .words
                .iter()
                .map(|word| words.get(word).copied())
                .collect();
            if let Some(last) = params.iter().rposition(Option::is_some) {
                self.load_input(slot, index, &params[..=last]);
            }
        }
    }

    fn load_input(&mut self, slot: &Slot, index: u32, params: &[Option<Value>]) {
        let is_vertex = self.request.module.stage == Stage::Vertex;
        let is_flat = slot.interpolation == Interpolation::Flat || slot.kind != ScalarKind::Float;
        let is_half = !is_flat
            && params
                .iter()
                .flatten()
                .all(|&param| self.halves.is_narrow(param));
        let format = match slot.kind {
            _ if is_half => Flag::F16,
            ScalarKind::Int if is_vertex => Flag::S32,
            _ if is_flat => Flag::U32,
            _ => Flag::F32,
        };
        let mut flags = Vec::from_iter([format].into_iter().chain(size_flag(params.len())));
        let load = if is_vertex {
            indexed(
                [Opcode::LdAttrImm, Opcode::LdAttr],
                ATTRIBUTE_IMMEDIATES,
                &flags,
                &self.ports.ids,
                index,
            )
        } else if is_flat {
            indexed(
                [Opcode::LdVarFlatImm, Opcode::LdVarFlat],
                VARYING_IMMEDIATES,
                &flags,
                &[],
                index,
            )
        } else {
            flags.extend([Flag::Store, Flag::Center]);
            indexed(
                [Opcode::LdVarImm, Opcode::LdVar],
                VARYING_IMMEDIATES,
                &flags,
                &[0.into()],
                index,
            )
        };
        let per_word = 1 + u32::from(is_half);
        let results = self.receive(load, (params.len() as u32).div_ceil(per_word));
        for (component, &param) in params.iter().enumerate() {
            let Some(param) = param else { continue };
            let word = Operand::from(results.word(component as u32 / per_word));
            self.places[param] = Some(if is_half {
                word.in_half(component as u32)
            } else {
                word
            });
            if !is_vertex && !is_flat {
                self.ports.varyings.insert(param, (index, component));
            }
        }
    }

    fn built_in(&mut self, input: Input) -> Operand {
        let layout = self.request.layout;
        let half_of = |word: Operand, lane: u32| {
            if lane == 0 {
                word
            } else {
                word.marked(Mark::H1)
            }
        };
        let special = |name: &[Flag]| {
            let flags = [name, &[Flag::Clobber, Flag::F32, Flag::Center]].concat();
            action(Opcode::LdVarSpecial, &flags, &[0.into()])
        };
        match input {
            Input::GlobalId(axis) => self.preloaded(preload::GLOBAL_ID + axis as u8),
            Input::GroupId(axis) => self.preloaded(preload::GROUP_ID + axis as u8),
            Input::GroupCount(axis) => layout
                .system_word((SystemValue::NumWorkGroups, 0), axis)
                .into(),
            Input::LocalId(axis) => match self.preloaded(preload::LOCAL_ID + axis as u8 / 2) {
                // The half above is y, which is then zero.
                word if axis == 0 && self.request.module.local_size()[1] == 1 => word,
                word => self
                    .out
                    .pure(Opcode::U16ToU32, &[], &[half_of(word, axis % 2)]),
            },
            Input::VertexId => {
                let first = layout.system_word((SystemValue::VertexInstanceOffsets, 0), 0);
                self.add(self.ports.ids[0], first.into())
            }
            Input::InstanceId => self.ports.ids[1],
            Input::FrontFacing => {
                let is_back = self.preloaded(preload::BACK_FACING);
                self.out
                    .pure(Opcode::Icmp, &[Flag::I32, Flag::Eq], &[is_back, 0.into()])
            }
            Input::IsHelper => {
                let samples = self.preloaded(preload::SAMPLE);
                let covered = self.out.pure(Opcode::U16ToU32, &[], &[samples]);
                self.out
                    .pure(Opcode::Icmp, &[Flag::I32, Flag::Eq], &[covered, 0.into()])
            }
            Input::FragCoord(axis @ 0..2) => {
                let pixel = half_of(self.preloaded(preload::PIXEL), axis);
                let corner = self.out.pure(Opcode::U16ToF32, &[], &[pixel]);
                self.sum(corner, 0.5f32.into())
            }
            Input::FragCoord(2) => self.receive(special(&[Flag::FragZ]), 1).first.into(),
            Input::FragCoord(_) => self.receive(special(&[Flag::FragW]), 1).first.into(),
            Input::PointCoord(axis) => self
                .receive(special(&[Flag::Point, Flag::V2]), 2)
                .word(axis)
                .into(),
            Input::Varying(_) | Input::Source(_) | Input::Destination(_) => 0.into(),
        }
    }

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
            (staged.words().zip(words)).for_each(|(register, word)| self.out.copy(register, word));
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

/// Has the GPU do up to two of the first block's messages before the program starts.
pub fn preload_messages(code: &mut Code) -> Vec<PreloadedMessage> {
    let insts = &mut code.blocks[0].insts;
    let mut preloaded = Vec::new();
    let is_sample = |inst: &Inst| {
        inst.opcode() == Opcode::VarTex && inst.action.operation.has(Flag::ComputedLod)
    };
    while preloaded.len() < PRELOADED_MESSAGES
        && let Some(at) = (insts
            .iter()
            .position(|inst| inst.opcode() == Opcode::LdVarImm))
        .or(insts.iter().position(is_sample))
    {
        let inst = insts.remove(at);
        let operation = &inst.action.operation;
        let registers = Vector::new(Word(preloaded.len() as u32 * MAX_VECTOR), inst.results.len);
        preloaded.push(PreloadedMessage {
            register: registers.first.0 as u8,
            varying: operation.immediates[0].into(),
            fp16: operation.has(Flag::F16),
            components: (!is_sample(&inst)).then(|| operation.components()),
            texture: is_sample(&inst).then_some(operation.immediates[1].into()),
        });
        let copies = inst.results.words().zip(registers.words());
        insts.splice(
            0..0,
            copies.map(|(word, register)| Inst::mov(word, Arg::Word(register), inst.span)),
        );
    }
    preloaded
}

//! How each stage gets its inputs.

use rustc_hash::FxHashMap;
use shadelane_gpu::Slot;
use shadelane_ir::interface::{Interpolation, InterpolationSite, ScalarKind};
use shadelane_ir::{Input, Stage, Value};

use super::Selector;
use super::emit::{Operand, action};
use crate::compile::mir::{Action, Arg, Code, Inst, MAX_VECTOR, Vector, Word};
use crate::interface::{PreloadedMessage, SystemValue, preload};
use crate::isa::{Flag, Mark, Opcode};

/// The indices that the `_IMM` forms can hold.
pub const ATTRIBUTE_IMMEDIATES: u32 = 16;
const VARYING_IMMEDIATES: u32 = 20;
const PRELOADED_MESSAGES: usize = 2;

#[derive(Default)]
pub struct Ports {
    /// The varying index and the component of each input that is interpolated at the centre.
    varyings: FxHashMap<Value, (u32, usize)>,
    /// The vertex and the instance.
    pub ids: Vec<Operand>,
    pub position_address: Vec<Operand>,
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

pub fn size_flag(components: usize) -> Option<Flag> {
    [Flag::V2, Flag::V3, Flag::V4]
        .get(components.checked_sub(2)?)
        .copied()
}

/// An `_IMM` instruction if `index` is below `limit`, and otherwise one with a further source.
pub fn indexed(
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
    pub(super) fn receive(&mut self, action: Action, words: u32) -> Vector {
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
            // Anywhere but at the centre, it needs the pixel's coverage and sample.
            let (site, samples) = match slot.site {
                InterpolationSite::Center => (Flag::Center, 0.into()),
                InterpolationSite::Centroid => (Flag::Centroid, self.preloaded(preload::SAMPLE)),
                InterpolationSite::Sample => (Flag::Sample, self.preloaded(preload::SAMPLE)),
            };
            flags.extend([Flag::Store, site]);
            indexed(
                [Opcode::LdVarImm, Opcode::LdVar],
                VARYING_IMMEDIATES,
                &flags,
                &[samples],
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
            if !is_vertex && !is_flat && slot.site == InterpolationSite::Center {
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
            _ => 0.into(),
        }
    }
}

/// Has the GPU do up to two of the first block's messages before the program starts.
pub fn preload_messages(code: &mut Code) -> Vec<PreloadedMessage> {
    let insts = &mut code.blocks[0].insts;
    let mut preloaded = Vec::new();
    let is_at_center =
        |inst: &Inst| inst.opcode() == Opcode::LdVarImm && inst.action.operation.has(Flag::Center);
    let is_sample = |inst: &Inst| {
        inst.opcode() == Opcode::VarTex && inst.action.operation.has(Flag::ComputedLod)
    };
    while preloaded.len() < PRELOADED_MESSAGES
        && let Some(at) = insts
            .iter()
            .position(is_at_center)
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

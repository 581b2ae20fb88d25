//! Makes a listing into a module, by writing out what its stages do to one lane.
//!
//! No lane's result may depend on its neighbours' masks, so one lane is enough: a branch on any or
//! all lanes becomes a branch on this one. The slots and the three masks are plain variables.

mod flow;
mod stage;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use shadelane_ir::interface::{Field, ScalarKind, Uniform};
use shadelane_ir::{
    Builder, Input, Memory, MemoryId, Module, Output, Precision, Space, Stage, Type, Value,
};

use super::ReadError;
use super::declarations::add_uniform;
use super::forms::Kind;
use super::operand::{Operand, TEMPORARY};
use super::parse::Parsed;

/// The most scalars that a uniform may have if it is known only from its uses.
const MAX_INFERRED_SCALARS: u32 = 1 << 12;
/// The state starts with the three masks, and then has the stage that the lane runs next.
const NEXT_STAGE: u32 = 3;

struct Lifter<'a> {
    module: Module,
    code: Builder,
    state: MemoryId,
    /// Where each slot that some stage writes is, in the state.
    slots: FxHashMap<&'a Operand, u32>,
    uniforms: FxHashMap<String, Field>,
    memories: FxHashMap<String, MemoryId>,
    /// The value of each of the module's inputs.
    inputs: Vec<Value>,
    /// Where each of the module's outputs is, in the state.
    outputs: Vec<u32>,
}

pub(super) fn lift(stages: &[Parsed], declared: Option<Module>) -> Result<Module, ReadError> {
    let mut module = declared.unwrap_or_else(|| infer_declarations(stages));
    let mut lifter = Lifter {
        uniforms: (module.interface.uniforms.iter())
            .map(|uniform| (uniform.field.name.clone(), uniform.field.clone()))
            .collect(),
        memories: (module.memories.entries())
            .map(|(id, memory)| (memory.name.clone(), id))
            .collect(),
        state: module
            .memories
            .push(Memory::new("slots", Space::Local, NEXT_STAGE + 1)),
        module,
        code: Builder::new("listing"),
        slots: FxHashMap::default(),
        inputs: Vec::new(),
        outputs: Vec::new(),
    };
    // The listing has already said which products are fused.
    lifter.code.precision = Precision::Precise;
    lifter.begin(stages);
    lifter.flow(stages)?;
    if lifter.module.stage != Stage::Fragment && lifter.outputs.is_empty() {
        return Err(ReadError {
            line: stages.last().map_or(1, |last| last.line),
            message: "the listing ends with no `load_src` to give a colour".to_owned(),
        });
    }
    let places = lifter.outputs.clone();
    let results: Vec<_> = places.into_iter().map(|place| lifter.get(place)).collect();
    let mut module = lifter.module;
    module.entry = module.functions.push(lifter.code.finish(&results));
    Ok(module)
}

/// Skia's listings show their kind by their inputs, and read each uniform with a `copy_constant`.
fn infer_declarations(stages: &[Parsed]) -> Module {
    let has = |kind| stages.iter().any(|stage| stage.kind == kind);
    let mut module = Module::default();
    if has(Kind::StoreDestination) {
        module.stage = Stage::Blender;
    } else if has(Kind::StoreSource) {
        module.stage = Stage::ColorFilter;
    }
    let mut sizes = BTreeMap::<&str, u32>::new();
    let reads_uniform =
        |stage: &&Parsed| matches!(stage.kind, Kind::CopyConstant | Kind::CopyUniform);
    for operand in stages
        .iter()
        .filter(reads_uniform)
        .flat_map(|s| &s.operands[1])
    {
        if let Operand::Slot(name, component @ ..MAX_INFERRED_SCALARS) = operand
            && name != TEMPORARY
        {
            let size = sizes.entry(name).or_default();
            *size = (*size).max(component + 1);
        }
    }
    let mut offset = 0;
    for (name, size) in sizes {
        let (type_name, rows, array) = match size {
            1 => ("float".to_owned(), 1, None),
            2..=4 => (format!("float{size}"), size, None),
            _ => (format!("float[{size}]"), 1, Some(size)),
        };
        let field = Field {
            name: name.to_owned(),
            type_name,
            kind: ScalarKind::Float,
            bits: 32,
            columns: 1,
            rows,
            array,
            offset,
            array_stride: rows,
            column_stride: rows,
            row_stride: 1,
        };
        let uniform = Uniform {
            field,
            initial: None,
            is_color: false,
            is_built_in: false,
        };
        add_uniform(&mut module, uniform);
        offset += size;
    }
    module
}

impl<'a> Lifter<'a> {
    /// Declares an effect's inputs, which are always the same, and makes every slot zero.
    fn begin(&mut self, stages: &'a [Parsed]) {
        let (source, destination) = ((0..4).map(Input::Source), (0..4).map(Input::Destination));
        let inputs: Vec<_> = match self.module.stage {
            Stage::ColorFilter => source.collect(),
            Stage::Blender => source.chain(destination).collect(),
            _ => (0..2).map(Input::FragCoord).collect(),
        };
        for input in inputs {
            self.add_input(input);
        }
        for place in 0..=NEXT_STAGE {
            self.set_word(place, 0);
        }
        let writers = stages.iter().filter(|s| s.kind.writes_first_operand());
        for operand in writers.flat_map(|stage| &stage.operands[0]) {
            let is_slot =
                matches!(operand, Operand::Slot(name, _) if !self.uniforms.contains_key(name));
            if is_slot && !self.slots.contains_key(operand) {
                let place = self.add_state();
                self.set_word(place, 0);
                self.slots.insert(operand, place);
            }
        }
    }

    fn add_state(&mut self) -> u32 {
        self.module.memories[self.state].len += 1;
        self.module.memories[self.state].len - 1
    }

    fn add_input(&mut self, input: Input) -> Value {
        self.module.inputs.push(input);
        self.inputs.push(self.code.param(Type::Word));
        self.inputs[self.inputs.len() - 1]
    }

    fn input(&mut self, input: Input) -> Result<Value, String> {
        let is_varying = matches!(input, Input::FragCoord(_) | Input::FrontFacing)
            || matches!(input, Input::PointCoord(_) | Input::Varying(_));
        match self.module.inputs.iter().position(|&own| own == input) {
            Some(index) => Ok(self.inputs[index]),
            None if is_varying && self.module.stage == Stage::Fragment => Ok(self.add_input(input)),
            None => Err("this kind of program has no such input".to_owned()),
        }
    }

    fn output(&mut self, output: Output, value: Value) {
        let known = self.module.outputs.iter().position(|&own| own == output);
        let index = known.unwrap_or_else(|| {
            let place = self.add_state();
            self.module.outputs.push(output);
            self.outputs.push(place);
            self.outputs.len() - 1
        });
        self.set(self.outputs[index], value);
    }

    fn get(&mut self, place: u32) -> Value {
        let index = self.code.word(place);
        self.code.load(Type::Word, self.state, index)
    }

    fn set(&mut self, place: u32, value: Value) {
        let index = self.code.word(place);
        self.code.store(self.state, index, value);
    }

    fn set_word(&mut self, place: u32, bits: u32) {
        let value = self.code.word(bits);
        self.set(place, value);
    }

    fn read(&mut self, list: &[Operand]) -> Result<Vec<Value>, String> {
        list.iter().map(|operand| self.read_one(operand)).collect()
    }

    fn read_one(&mut self, operand: &Operand) -> Result<Value, String> {
        let (name, component) = match operand {
            Operand::Constant(bits) => return Ok(self.code.word(*bits)),
            Operand::Slot(name, component) => (name, *component),
        };
        if let Some(&place) = self.slots.get(operand) {
            return Ok(self.get(place));
        }
        let field = self.uniforms.get(name);
        let word = field.and_then(|field| field.words().nth(component as usize));
        let (Some(word), Some(memory)) = (word, self.module.interface.uniform_memory) else {
            let name = super::operand::list_text(std::slice::from_ref(operand), None, |_| 1);
            return Err(format!("`{name}` is no uniform, and no stage writes it"));
        };
        let index = self.code.word(word);
        Ok(self.code.load(Type::Word, memory, index))
    }

    fn write(&mut self, list: &[Operand], values: &[Value]) -> Result<(), String> {
        for (operand, &value) in list.iter().zip(values) {
            let place = self.slots.get(operand);
            self.set(
                *place.ok_or("a constant or a uniform cannot be written")?,
                value,
            );
        }
        Ok(())
    }
}

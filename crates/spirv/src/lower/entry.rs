//! The entry point, which joins a stage's inputs and outputs to the module's variables.

use rustc_hash::FxHashMap;
use shadelane_front::scalar::{self, Derived, Scalars, normalize};
use shadelane_front::tree::BinaryOp;
use shadelane_front::types::Basic;
use shadelane_front::{Stage as Kind, limits};
use shadelane_ir::interface::{Field, Interpolation, InterpolationSite, ScalarKind, Varying};
use shadelane_ir::{Builder, Callee, FunctionId, Input, Memory, Output, Space, Stage, Type, Value};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};

use super::fields::field;
use super::{Item, Reader};
use crate::annotations::Subject;
use crate::binary::{Instruction, Result, require};
use crate::types::Ty;

/// The locations of a stage's inputs, and of its outputs.
const MAX_LOCATIONS: u32 = limits::VARYING_SCALARS / 4;

/// The parameters of the entry point.
#[derive(Default)]
struct Inputs {
    order: Vec<Input>,
    params: FxHashMap<Input, Value>,
}

impl Inputs {
    fn get(&mut self, builder: &mut Builder, input: Input) -> Value {
        *self.params.entry(input).or_insert_with(|| {
            self.order.push(input);
            builder.param(Type::Word)
        })
    }
}

/// What one word of an input or output variable is.
#[derive(Clone, Copy)]
enum Port {
    /// Which word of a built-in variable.
    BuiltIn(BuiltIn, u32),
    /// Four times the location, plus the component.
    Located(u32),
}

/// A walk over one input or output variable.
struct Walk {
    is_output: bool,
    /// The next free one.
    location: Option<u32>,
    ports: Vec<(Port, Basic)>,
}

impl Reader<'_> {
    pub(super) fn entry_point(&mut self) -> Result {
        let entry = self.entry;
        let is_own = |own: &&Instruction| {
            own.op == Op::EntryPoint && own.operands.get(1) == Some(&entry.function)
        };
        let declaration = self
            .instructions
            .iter()
            .find(is_own)
            .map_or(0, |own| own.index);
        self.current = declaration;
        self.check_overrides()?;
        self.read_stage()?;
        self.current = declaration;
        let plan = self.plan_of(entry.function)?;
        require!(
            plan.parameters.is_empty() && matches!(plan.result, Ty::Void),
            "an entry point takes and gives nothing"
        );
        // Where no other entry point could own them, even unused resources are listed.
        for index in self.globals.clone().into_iter().filter(|_| entry.is_alone) {
            self.current = index;
            let (variable, class) = (
                &self.instructions[index],
                self.declared(&self.instructions[index])?.0,
            );
            if matches!(
                class,
                StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant
            ) {
                self.pointer(variable.operands[1])?;
            }
        }
        let main = self.request((entry.function, Vec::new()));
        self.lower_requested()?;
        self.wrap(main)?;
        self.module.share_writability();
        Ok(())
    }

    fn read_stage(&mut self) -> Result {
        let kind = self
            .entry
            .stage
            .clone()
            .map_err(|name| format!("{name} shaders are not supported"))?;
        let interface = &mut self.module.interface;
        (interface.is_y_down, interface.origin_upper_left) = (true, kind == Kind::Fragment);
        // A constant that is the built-in size has already set it, and takes precedence.
        let mut size =
            matches!(self.module.stage, Stage::Compute { .. }).then(|| self.module.local_size());
        for instruction in self
            .instructions
            .iter()
            .take_while(|own| own.op != Op::Function)
        {
            let (Op::ExecutionMode | Op::ExecutionModeId, &[function, mode, ..]) =
                (instruction.op, instruction.operands)
            else {
                continue;
            };
            match ExecutionMode::from_u32(mode).filter(|_| function == self.entry.function) {
                Some(mode @ (ExecutionMode::LocalSize | ExecutionMode::LocalSizeId)) => {
                    self.current = instruction.index;
                    let [_, _, mut sides @ ..] = instruction.take::<5>()?;
                    for side in sides
                        .iter_mut()
                        .filter(|_| mode == ExecutionMode::LocalSizeId)
                    {
                        *side = self.constant_integer(*side)?;
                    }
                    size.get_or_insert(sides);
                }
                Some(ExecutionMode::EarlyFragmentTests) => {
                    self.module.interface.early_fragment_tests = true
                }
                Some(ExecutionMode::OriginLowerLeft) => {
                    self.current = instruction.index;
                    return Err("the module is for OpenGL; compile it for Vulkan".to_owned());
                }
                _ => {}
            }
        }
        self.module.stage = match kind {
            Kind::Vertex => Stage::Vertex,
            Kind::Fragment => Stage::Fragment,
            _ => {
                let (local_size, limit) = (
                    size.ok_or("the entry point has no size of work group")?,
                    limits::WORK_GROUP,
                );
                let count = local_size.into_iter().fold(1, u32::saturating_mul);
                require!(
                    (1..=limit).contains(&count),
                    "a work group must have 1 to {limit} invocations, and not {local_size:?}"
                );
                Stage::Compute { local_size }
            }
        };
        Ok(())
    }

    /// An input that an instruction needs, and that no variable of the module may hold.
    pub(super) fn input(&mut self, input: Input) -> Value {
        let known = self
            .inputs
            .iter()
            .find(|own| own.0 == input)
            .map(|own| own.1);
        let memory = known.unwrap_or_else(|| {
            let memory = self
                .module
                .memories
                .push(Memory::new("input", Space::Private, 1));
            self.inputs.push((input, memory));
            memory
        });
        let index = self.builder.word(0);
        self.builder.load(Type::Word, memory, index)
    }

    /// Writes the function that sets the globals, calls `main`, and gives the outputs.
    fn wrap(&mut self, main: FunctionId) -> Result {
        self.begin_function("entry");
        let (mut inputs, mut outputs) = (Inputs::default(), Vec::new());
        let interface: rustc_hash::FxHashSet<_> = self.entry.interface.iter().collect();
        for index in self.globals.clone() {
            let variable = &self.instructions[index];
            self.current = index;
            let ((class, ty), id) = (self.declared(variable)?, variable.operands[1]);
            let pointer = match self.item(id)? {
                Item::Pointer(pointer) => Some(pointer.clone()),
                _ => None,
            };
            let is_port = matches!(class, StorageClass::Input | StorageClass::Output)
                && (pointer.is_some() || interface.contains(&id));
            let ports = is_port
                .then(|| self.ports(id, &ty, class == StorageClass::Output))
                .transpose()?;
            match (class, &pointer, variable.from(3)) {
                (StorageClass::Input, Some(pointer), _) => {
                    let words = ports
                        .iter()
                        .flatten()
                        .map(|&(port, ty)| self.take(port, ty, &mut inputs));
                    let values: Scalars = words.collect::<Result<_>>()?;
                    self.store(pointer, &values)?;
                }
                // Memory starts as zero.
                (_, Some(_), &[value])
                    if self
                        .constant_words(value)
                        .is_some_and(|own| own.1.is_empty()) => {}
                (StorageClass::Private | StorageClass::Output, Some(_), &[value]) => {
                    self.store_instruction(&Instruction {
                        operands: &[id, value],
                        ..*variable
                    })?;
                }
                _ => {}
            }
            outputs.extend(
                ports
                    .filter(|_| class == StorageClass::Output)
                    .map(|ports| (index, pointer, ports)),
            );
        }
        for (input, memory) in self.inputs.clone() {
            let (index, value) = (self.builder.word(0), inputs.get(&mut self.builder, input));
            self.builder.store(memory, index, value);
        }
        if let Some(printer) = self.printer {
            printer.begin(
                &mut self.builder,
                self.module.stage,
                &mut |builder, input| inputs.get(builder, input),
            );
        }
        self.builder.call(Callee::Function(main), &[], &[]);

        let mut results = Vec::new();
        for (index, pointer, ports) in outputs {
            self.current = index;
            let values = pointer.map(|pointer| self.load(&pointer)).transpose()?;
            for (&(port, ty), value) in ports.iter().zip(values.unwrap_or_default()) {
                if let Some(output) = self
                    .output(port)?
                    .filter(|output| !self.module.outputs.contains(output))
                {
                    self.module.outputs.push(output);
                    let kind = ty.scalar.kind();
                    results.push(if kind == ScalarKind::Bool {
                        self.math().select_words(value, 1, 0)
                    } else {
                        value
                    });
                }
            }
        }
        let function = self.end_function(&results);
        self.module.entry = self.module.functions.push(function);
        self.module.inputs = inputs.order;
        Ok(())
    }

    /// Lists a variable in the interface, and gives the port of each of its words.
    fn ports(&mut self, id: u32, ty: &Ty, is_output: bool) -> Result<Vec<(Port, Basic)>> {
        require!(
            ty.words() <= limits::VARYING_SCALARS as usize,
            "it is too large for an input or an output"
        );
        let mut walk = Walk {
            is_output,
            location: None,
            ports: Vec::new(),
        };
        let name = match (self.annotations.name(id), ty) {
            (Some(name), _) => name.to_owned(),
            (None, Ty::Struct(block)) => self
                .annotations
                .name(block.id)
                .unwrap_or_default()
                .to_owned(),
            _ => String::new(),
        };
        self.walk(&mut walk, name, ty, &mut vec![id.into()])?;
        Ok(walk.ports)
    }

    /// `owners` are the variable and the members that hold this part, any of which may decorate it.
    fn walk(
        &mut self,
        walk: &mut Walk,
        name: String,
        ty: &Ty,
        owners: &mut Vec<Subject>,
    ) -> Result {
        let own = *owners.last().expect("a part has its variable");
        if let Some(number) = self.annotations.get(own, Decoration::BuiltIn) {
            let builtin = BuiltIn::from_u32(number).ok_or("its built-in meaning is unknown")?;
            let basic = ty.innermost().basic()?;
            walk.ports
                .extend((0..ty.size().words).map(|word| (Port::BuiltIn(builtin, word), basic)));
            return Ok(());
        }
        walk.location = self
            .annotations
            .get(own, Decoration::Location)
            .or(walk.location);
        match ty {
            Ty::Struct(structure) => {
                for (member, index) in structure.members.iter().zip(0..) {
                    owners.push(Subject(structure.id, Some(index)));
                    self.walk(
                        walk,
                        self.member_name(&name, structure, index),
                        &member.ty,
                        owners,
                    )?;
                    owners.pop();
                }
                Ok(())
            }
            Ty::Array(array) => match (&array.element, array.length.unwrap_or(1)) {
                (&Ty::Basic(basic), length) => {
                    self.add_varying(walk, field(name, basic, Some(length)), basic, owners)
                }
                (element, length) => {
                    // The elements follow each other, so they take no location of the array's.
                    owners.push(Subject(0, None));
                    (0..length).try_for_each(|index| {
                        self.walk(walk, format!("{name}[{index}]"), element, owners)
                    })?;
                    owners.pop();
                    Ok(())
                }
            },
            _ => self.add_varying(walk, field(name, ty.basic()?, None), ty.basic()?, owners),
        }
    }

    fn add_varying(
        &mut self,
        walk: &mut Walk,
        field: Field,
        basic: Basic,
        owners: &[Subject],
    ) -> Result {
        let get = |decoration| {
            owners
                .iter()
                .rev()
                .find_map(|&owner| self.annotations.get(owner, decoration))
        };
        let (location, component) = (
            walk.location.ok_or("it has no Location")?,
            get(Decoration::Component).unwrap_or(0),
        );
        let end = location.saturating_add(field.array.unwrap_or(1) * field.columns);
        require!(
            end <= MAX_LOCATIONS && component < 4 && component + field.rows <= 4,
            "its location is out of range"
        );
        require!(
            field.bits <= 32,
            "inputs and outputs of 64 bits are not supported"
        );
        require!(
            get(Decoration::Index).unwrap_or(0) == 0,
            "dual-source blending is not supported"
        );
        let varying = Varying {
            location: Some(location),
            interpolation: match (get(Decoration::Flat), get(Decoration::NoPerspective)) {
                (Some(_), _) => Interpolation::Flat,
                _ if field.kind != ScalarKind::Float && !walk.is_output => Interpolation::Flat,
                (_, Some(_)) => Interpolation::NoPerspective,
                _ => Interpolation::Smooth,
            },
            site: match (get(Decoration::Sample), get(Decoration::Centroid)) {
                (Some(_), _) => InterpolationSite::Sample,
                (_, Some(_)) => InterpolationSite::Centroid,
                _ => InterpolationSite::Center,
            },
            field: Field {
                name: if field.name.is_empty() {
                    format!("location{location}")
                } else {
                    field.name.clone()
                },
                bits: 32,
                offset: 4 * location + component,
                column_stride: 4,
                array_stride: 4 * field.columns,
                ..field
            },
        };
        walk.location = Some(end);
        walk.ports.extend(
            varying
                .field
                .words()
                .map(|word| (Port::Located(word), basic)),
        );
        let interface = &mut self.module.interface;
        if walk.is_output {
            &mut interface.outputs
        } else {
            &mut interface.inputs
        }
        .push(varying);
        self.afford(16 * basic.words() as usize)
    }

    /// The value of one word of an input variable.
    fn take(&mut self, port: Port, ty: Basic, inputs: &mut Inputs) -> Result<Value> {
        let stage = self.module.stage;
        let word = match port {
            Port::Located(word) if !matches!(stage, Stage::Compute { .. }) => {
                inputs.get(&mut self.builder, Input::Varying(word))
            }
            Port::Located(_) => return Err("a compute shader has only built-in inputs".to_owned()),
            Port::BuiltIn(BuiltIn::DeviceIndex, _) => self.builder.word(0),
            Port::BuiltIn(builtin, word) => {
                // Asking where the sample is makes the shader run for each.
                if builtin == BuiltIn::SamplePosition {
                    inputs.get(&mut self.builder, Input::SampleId);
                }
                let value = match derived(builtin) {
                    Some(derived)
                        if matches!(stage, Stage::Compute { .. })
                            || !matches!(derived, Derived::LocalIndex | Derived::SubgroupId) =>
                    {
                        let values = derived.compute(
                            &mut self.builder,
                            self.module.local_size(),
                            &mut |builder, input| inputs.get(builder, input),
                        );
                        values.get(word as usize).copied()
                    }
                    _ => given(builtin, word, stage)
                        .map(|input| inputs.get(&mut self.builder, input)),
                };
                value.ok_or_else(|| {
                    format!("the built-in input {builtin:?} is not supported here")
                })?
            }
        };
        Ok(match ty.scalar.kind() {
            ScalarKind::Bool => {
                scalar::convert(&mut self.math(), word, ScalarKind::Uint, ScalarKind::Bool)
            }
            _ => normalize(&mut self.math(), ty.scalar, word),
        })
    }

    /// `None` for a word that nothing reads.
    fn output(&self, port: Port) -> Result<Option<Output>> {
        Ok(Some(match (self.module.stage, port) {
            (Stage::Vertex, Port::Located(word)) => Output::Varying(word),
            (Stage::Vertex, Port::BuiltIn(BuiltIn::Position, word @ ..4)) => Output::Position(word),
            (Stage::Vertex, Port::BuiltIn(BuiltIn::PointSize, 0)) => Output::PointSize,
            // glslang declares these two in every `gl_PerVertex`.
            (Stage::Vertex, Port::BuiltIn(BuiltIn::ClipDistance | BuiltIn::CullDistance, _)) => {
                return Ok(None);
            }
            (Stage::Fragment, Port::Located(word)) if word < 4 * limits::RENDER_TARGETS => {
                Output::Color(word)
            }
            (Stage::Fragment, Port::BuiltIn(BuiltIn::FragDepth, 0)) => Output::Depth,
            (Stage::Fragment, Port::BuiltIn(BuiltIn::SampleMask, 0)) => Output::SampleMask,
            (_, Port::BuiltIn(builtin, _)) => {
                return Err(format!(
                    "the built-in output {builtin:?} is not supported here"
                ));
            }
            (_, Port::Located(word)) => {
                return Err(format!("this stage has no output at location {}", word / 4));
            }
        }))
    }
}

fn derived(builtin: BuiltIn) -> Option<Derived> {
    Some(match builtin {
        BuiltIn::LocalInvocationIndex => Derived::LocalIndex,
        BuiltIn::SubgroupSize => Derived::SubgroupSize,
        BuiltIn::SubgroupLocalInvocationId => Derived::SubgroupLane,
        BuiltIn::SubgroupId => Derived::SubgroupId,
        BuiltIn::NumSubgroups => Derived::SubgroupCount,
        BuiltIn::SubgroupEqMask => Derived::LaneMask(BinaryOp::Equal),
        BuiltIn::SubgroupGeMask => Derived::LaneMask(BinaryOp::GreaterEqual),
        BuiltIn::SubgroupGtMask => Derived::LaneMask(BinaryOp::Greater),
        BuiltIn::SubgroupLeMask => Derived::LaneMask(BinaryOp::LessEqual),
        BuiltIn::SubgroupLtMask => Derived::LaneMask(BinaryOp::Less),
        _ => return None,
    })
}

/// The input that is one word of a built-in variable.
fn given(builtin: BuiltIn, word: u32, stage: Stage) -> Option<Input> {
    use Stage::*;
    Some(match (stage, builtin, word) {
        (Vertex, BuiltIn::VertexIndex, 0) => Input::VertexId,
        (Vertex, BuiltIn::InstanceIndex, 0) => Input::InstanceId,
        (Vertex, BuiltIn::BaseVertex, 0) => Input::BaseVertex,
        (Vertex, BuiltIn::BaseInstance, 0) => Input::BaseInstance,
        (Vertex, BuiltIn::DrawIndex, 0) => Input::DrawIndex,
        (Vertex | Fragment, BuiltIn::ViewIndex, 0) => Input::ViewIndex,
        (Fragment, BuiltIn::FragCoord, ..4) => Input::FragCoord(word),
        (Fragment, BuiltIn::FrontFacing, 0) => Input::FrontFacing,
        (Fragment, BuiltIn::HelperInvocation, 0) => Input::IsHelper,
        (Fragment, BuiltIn::PointCoord, ..2) => Input::PointCoord(word),
        (Fragment, BuiltIn::SampleId, 0) => Input::SampleId,
        (Fragment, BuiltIn::SamplePosition, ..2) => Input::SamplePosition(word),
        (Fragment, BuiltIn::SampleMask, 0) => Input::SampleMask,
        (Compute { .. }, BuiltIn::GlobalInvocationId, ..3) => Input::GlobalId(word),
        (Compute { .. }, BuiltIn::LocalInvocationId, ..3) => Input::LocalId(word),
        (Compute { .. }, BuiltIn::WorkgroupId, ..3) => Input::GroupId(word),
        (Compute { .. }, BuiltIn::NumWorkgroups, ..3) => Input::GroupCount(word),
        _ => return None,
    })
}

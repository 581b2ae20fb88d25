//! The entry point, which joins a stage's inputs and outputs to the program's variables.

use rustc_hash::FxHashMap;
use shadelane_ir::{self as ir, Builder, Callee, Input, Op, Output, SiteKind, Value};

use super::Lowering;
use super::call::is_passed_in;
use crate::Stage;
use crate::link::Entry;
use crate::resources::{Binding, Fallible};
use crate::scalar::{self, Scalars};
use crate::source::Span;
use crate::tree::{BuiltinVariable, Flags, FunctionId, Storage, VariableId};
use crate::types::Type;

/// What the entry point takes and gives.
#[derive(Default)]
pub(super) struct Ports {
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    params: FxHashMap<Input, Value>,
    results: Vec<Value>,
}

impl Ports {
    /// Two built-in variables may need one input.
    fn input(&mut self, builder: &mut Builder, input: Input) -> Value {
        *self.params.entry(input).or_insert_with(|| {
            self.inputs.push(input);
            builder.param(ir::Type::Word)
        })
    }
}

impl Lowering<'_> {
    /// Lowers the whole program. The entry point comes last, when the inputs in use are known.
    pub(super) fn entry_point(&mut self, entry: Entry) -> Fallible<Ports> {
        let (Entry::Main(main) | Entry::Function(main)) = entry;
        let callee = Callee::Function(self.request(main, Vec::new()));
        let initializers = self.initializers()?;
        self.lower_requested()?;
        let initializers = initializers.map(|function| self.functions.push(function));

        let mut ports = Ports::default();
        self.begin_function("entry", Span::default());
        let args = self.arguments(entry, main, &mut ports);
        for &id in &self.program.globals {
            if self.tree[id].qualifiers.storage == Storage::Input && self.homes[id].is_some() {
                let values = self.input_variable(id, &mut ports);
                self.initialize(id, Some(&values))?;
            }
        }
        if let Some(printer) = self.printer {
            let stage = self.program.stage().to_ir(self.program.local_size);
            printer.begin(&mut self.builder, stage, &mut |builder, input| {
                ports.input(builder, input)
            });
        }
        if let Some(initializers) = initializers {
            self.builder.call(Callee::Function(initializers), &[], &[]);
        }
        let types = self.result_types(main, self.tree[main].span)?;
        let results = self.builder.call(callee, &args, &types);

        let port = match entry {
            Entry::Main(_) => Output::Color,
            Entry::Function(_) => Output::Varying,
        };
        self.give(&results, port, &mut ports);
        if let Entry::Main(_) = entry {
            for &id in &self.program.globals {
                self.output_variable(id, &mut ports)?;
            }
        }
        let function = self.end_function(&ports.results)?;
        self.functions.push(function);
        Ok(ports)
    }

    /// A function that sets the globals, if any needs it.
    fn initializers(&mut self) -> Fallible<Option<ir::Function>> {
        let tree = self.tree;
        self.begin_function("globals", Span::default());
        let before = self.builder.function().insts.len();
        for &id in &self.program.globals {
            let variable = &tree[id];
            let is_own = variable.qualifiers.storage == Storage::Global;
            let is_loose = matches!(
                self.resources.bindings.get(&id),
                Some(Binding::Uniform { .. })
            );
            match variable.initializer {
                Some(value) if is_own && self.lasting_value(variable).is_none() => {
                    let values = self.expression(value)?;
                    self.initialize(id, Some(&values))?;
                }
                _ if variable.qualifiers.storage == Storage::Output
                    || is_own && variable.initializer.is_none() =>
                {
                    self.trace_contents(id)?;
                    self.trace_output(id, SiteKind::OutputBegins)?;
                }
                _ if is_own || is_loose && variable.is_read => self.trace_contents(id)?,
                _ => {}
            }
        }
        let is_empty = self.builder.function().insts.len() == before;
        let function = self.end_function(&[])?;
        Ok((!is_empty).then_some(function))
    }

    fn arguments(&mut self, entry: Entry, function: FunctionId, ports: &mut Ports) -> Scalars {
        let tree = self.tree;
        let parameters = tree[tree[function].parameters].iter().map(|&id| &tree[id]);
        let mut args = Scalars::new();
        for (index, parameter) in parameters.filter(|&p| is_passed_in(p)).enumerate() {
            let first = args.len() as u32;
            self.set_precision(parameter.precision());
            args.extend(self.take(parameter.ty, ports, |at| {
                match (entry, self.program.stage()) {
                    (Entry::Function(_), _) => Input::Varying(first + at),
                    (_, Stage::Shader) => Input::FragCoord(at),
                    _ if index == 0 => Input::Source(at),
                    _ => Input::Destination(at),
                }
            }));
        }
        args
    }

    /// Takes an input for each scalar of a type.
    fn take(&mut self, ty: Type, ports: &mut Ports, port: impl Fn(u32) -> Input) -> Scalars {
        let kinds = scalar::kinds(&self.tree.types, ty);
        let value = |(kind, at)| {
            let word = ports.input(&mut self.builder, port(at));
            self.of_kind(word, kind)
        };
        kinds.into_iter().zip(0..).map(value).collect()
    }

    fn give(&mut self, values: &[Value], port: impl Fn(u32) -> Output, ports: &mut Ports) {
        ports.outputs.extend((0..values.len() as u32).map(port));
        ports
            .results
            .extend(values.iter().map(|&value| self.as_word(value)));
    }

    fn input_variable(&mut self, id: VariableId, ports: &mut Ports) -> Scalars {
        let variable = &self.tree[id];
        self.set_precision(variable.precision());
        if let Some(&Binding::Varying(first)) = self.resources.bindings.get(&id) {
            return self.take(variable.ty, ports, |at| Input::Varying(first + at));
        }
        let port: fn(u32) -> Input = match variable.builtin {
            Some(BuiltinVariable::VertexId) => |_| Input::VertexId,
            Some(BuiltinVariable::InstanceId) => |_| Input::InstanceId,
            Some(BuiltinVariable::FragCoord) => Input::FragCoord,
            Some(BuiltinVariable::FrontFacing) => |_| Input::FrontFacing,
            Some(BuiltinVariable::HelperInvocation) => |_| Input::IsHelper,
            Some(BuiltinVariable::PointCoord) => Input::PointCoord,
            Some(BuiltinVariable::GlobalInvocationId) => Input::GlobalId,
            Some(BuiltinVariable::WorkGroupId) => Input::GroupId,
            Some(BuiltinVariable::NumWorkGroups) => Input::GroupCount,
            Some(BuiltinVariable::LocalInvocationId) => Input::LocalId,
            Some(BuiltinVariable::BaseVertex) => |_| Input::BaseVertex,
            Some(BuiltinVariable::BaseInstance) => |_| Input::BaseInstance,
            Some(BuiltinVariable::DrawId) => |_| Input::DrawIndex,
            Some(BuiltinVariable::Derived(derived)) => {
                let input = &mut |builder: &mut Builder, input| ports.input(builder, input);
                return derived.compute(&mut self.builder, self.program.local_size, input);
            }
            _ => return self.zeros(variable.ty),
        };
        let mut values = self.take(variable.ty, ports, port);
        if variable.qualifiers.flags.has(Flags::PIXEL_CENTER_INTEGER) {
            for value in values.iter_mut().take(2) {
                *value = self.math().with_float(Op::FSub, *value, 0.5);
            }
        }
        values
    }

    fn output_variable(&mut self, id: VariableId, ports: &mut Ports) -> Fallible {
        let tree = self.tree;
        let variable = &tree[id];
        let is_unused = variable.builtin.is_some() && !variable.is_written;
        if variable.qualifiers.storage != Storage::Output || is_unused {
            return Ok(());
        }
        self.trace_output(id, SiteKind::OutputEnds)?;
        let place = self.variable(id)?;
        self.set_precision(variable.precision());
        let mut values = self.read(&place);
        let is_fixed_color = variable.builtin == Some(BuiltinVariable::Plain)
            && tree[variable.name].ends_with("Color");
        if is_fixed_color {
            values
                .iter_mut()
                .for_each(|value| *value = self.math().clamp(*value, 0.0, 1.0));
        }
        match (self.resources.bindings.get(&id), variable.builtin) {
            (Some(&Binding::Varying(first)), _) if self.program.stage() == Stage::Fragment => {
                let rows = tree.types.scalars(tree.types.innermost(variable.ty));
                self.give(
                    &values,
                    |at| Output::Color(first + at / rows * 4 + at % rows),
                    ports,
                );
            }
            (Some(&Binding::Varying(first)), _) => {
                self.give(&values, |at| Output::Varying(first + at), ports)
            }
            (_, Some(BuiltinVariable::Position)) => self.give(&values, Output::Position, ports),
            (_, Some(BuiltinVariable::PointSize)) => {
                self.give(&values, |_| Output::PointSize, ports)
            }
            (_, Some(BuiltinVariable::FragDepth)) => self.give(&values, |_| Output::Depth, ports),
            _ => {}
        }
        Ok(())
    }
}

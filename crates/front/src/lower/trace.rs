//! The markers from which a debugger rebuilds a run. A prelude's code gets none.

use rustc_hash::FxHashMap;
use shadelane_ir::{DebugInfo, Op, SlotOwner, Value};

use super::Lowering;
use crate::hosts;
use crate::limits;
use crate::resources::{Fallible, refuse};
use crate::scalar::Offset;
use crate::source::Span;
use crate::tree::{FunctionId, VariableId};
use crate::types::Type;

#[derive(Default)]
pub(super) struct Trace {
    pub info: DebugInfo,
    first_slots: FxHashMap<VariableId, u32>,
    /// Each function's number, and the first slot of its result.
    functions: FxHashMap<FunctionId, (u32, u32)>,
}

impl Lowering<'_> {
    pub(super) fn traces(&self, span: Span) -> bool {
        self.trace.is_some() && self.sources.is_users(span)
    }

    pub(super) fn trace_line(&mut self, span: Span) {
        if self.traces(span) {
            self.builder.span = span;
            self.builder
                .op_with(Op::TraceLine, self.sources.line(span), &[]);
        }
    }

    pub(super) fn open_scope(&mut self, span: Span) {
        if self.traces(span) {
            self.body.scopes += 1;
            self.builder.op_with(Op::TraceScope, 1, &[]);
        }
    }

    pub(super) fn close_scope(&mut self, span: Span) {
        if self.traces(span) {
            self.body.scopes -= 1;
            self.leave_scopes(1);
        }
    }

    pub(super) fn leave_scopes(&mut self, count: u32) {
        for _ in 0..count {
            self.builder.op_with(Op::TraceScope, -1i32 as u32, &[]);
        }
    }

    /// Gives the function's number in the trace.
    pub(super) fn trace_enter(&mut self, id: FunctionId) -> Fallible<Option<u32>> {
        let function = &self.tree[id];
        let Some(trace) = self.trace.as_ref().filter(|_| self.traces(function.span)) else {
            return Ok(None);
        };
        let (number, result_slot) = match trace.functions.get(&id) {
            Some(&known) => known,
            None => {
                let name = format!("[{}].result", &self.tree[function.name]);
                let slot = self.add_slots(name, function.result, function.span, true)?;
                let declaration = self.declaration(id);
                let trace = self.trace.get_or_insert_default();
                let numbers = (trace.info.functions.len() as u32, slot);
                trace.info.functions.push(declaration);
                trace.functions.insert(id, numbers);
                numbers
            }
        };
        self.body.result_slot = Some(result_slot);
        self.builder.op_with(Op::TraceEnter, number, &[]);
        Ok(Some(number))
    }

    pub(super) fn trace_exit(&mut self, number: Option<u32>) {
        if let Some(number) = number {
            self.builder.op_with(Op::TraceExit, number, &[]);
        }
    }

    fn declaration(&self, id: FunctionId) -> String {
        let (tree, language) = (self.tree, self.program.language());
        let function = &tree[id];
        let spell = |&id: &VariableId| {
            let mode = tree[id].qualifiers.storage.parameter_prefix();
            let ty = tree.type_name(tree[id].ty, language);
            format!("{mode}{ty} {}", &tree[tree[id].name])
                .trim_end()
                .to_owned()
        };
        let parameters: Vec<_> = tree[function.parameters].iter().map(spell).collect();
        let result = tree.type_name(function.result, language);
        format!(
            "{result} {}({})",
            &tree[function.name],
            parameters.join(", ")
        )
    }

    /// The slots of a variable that the debugger shows.
    pub(super) fn slot_of(&mut self, id: VariableId) -> Fallible<Option<(u32, Offset)>> {
        let Some(trace) = &self.trace else {
            return Ok(None);
        };
        let variable = &self.tree[id];
        let is_global = !variable.qualifiers.storage.is_in_function();
        let name = &self.tree[variable.name];
        let is_shown = match self.sources.is_users(variable.span) {
            true => is_global || !name.is_empty(),
            false => is_global && name != hosts::COLOR_OUTPUT,
        };
        if !is_shown || self.tree.types.innermost(variable.ty).is_opaque() {
            return Ok(None);
        }
        let first = match trace.first_slots.get(&id) {
            Some(&first) => first,
            None => {
                let name = self.tree[variable.name].to_owned();
                let first = self.add_slots(name, variable.ty, variable.span, false)?;
                self.trace
                    .get_or_insert_default()
                    .first_slots
                    .insert(id, first);
                first
            }
        };
        Ok(Some((first, Offset::default())))
    }

    fn add_slots(
        &mut self,
        name: String,
        ty: Type,
        span: Span,
        is_return_value: bool,
    ) -> Fallible<u32> {
        let first = self.trace.get_or_insert_default().info.slots.len();
        if (first + self.scalar_count(ty)) as u64 > limits::VARIABLE_SCALARS {
            let limit = limits::VARIABLE_SCALARS;
            return refuse(
                span,
                format!("the traced variables pass the limit of {limit} scalars"),
            );
        }
        let owner = SlotOwner {
            first: first as u32,
            line: if self.traces(span) {
                self.sources.line(span)
            } else {
                0
            },
            is_return_value,
        };
        self.add_part(name, ty, owner);
        self.afford(Type::Void, span)?;
        Ok(owner.first)
    }

    fn add_part(&mut self, name: String, ty: Type, owner: SlotOwner) {
        // The names count towards the size of the program, which the caller checks.
        self.work_done += name.len() / size_of::<shadelane_ir::Inst>();
        let tree = self.tree;
        let basic = match ty {
            _ if self.is_too_large() => return,
            Type::Void => return,
            Type::Array(id) => {
                for index in 0..tree[id].length.unwrap_or(1) {
                    self.add_part(format!("{name}[{index}]"), tree[id].element, owner);
                }
                return;
            }
            Type::Struct(id) => {
                let dot = if name.is_empty() { "" } else { "." };
                for member in &tree[id].members {
                    self.add_part(
                        format!("{name}{dot}{}", &tree[member.name]),
                        member.ty,
                        owner,
                    );
                }
                return;
            }
            _ => ty.basic().unwrap_or(super::access::HANDLE),
        };
        self.trace
            .get_or_insert_default()
            .info
            .add_slots(&name, basic.traced(), owner);
    }

    pub(super) fn trace_write(&mut self, slot: Option<(u32, Offset)>, at: u32, value: Value) {
        if let Some((first, offset)) = slot {
            let dynamic = offset.dynamic.unwrap_or_else(|| self.builder.word(0));
            self.builder.op_with(
                Op::TraceWrite,
                first + offset.constant + at,
                &[dynamic, value],
            );
        }
    }

    fn trace_writes(&mut self, slot: Option<(u32, Offset)>, values: &[Value]) {
        for (at, &value) in (0..).zip(values) {
            self.trace_write(slot, at, value);
        }
    }

    pub(super) fn trace_variable(&mut self, id: VariableId, values: &[Value]) -> Fallible {
        let slot = self.slot_of(id)?;
        self.trace_writes(slot, values);
        Ok(())
    }

    /// Records what a variable that no code sets holds.
    pub(super) fn trace_contents(&mut self, id: VariableId) -> Fallible {
        if self.slot_of(id)?.is_none() {
            return Ok(());
        }
        let place = self.variable(id)?;
        let values = self.read(&place);
        self.trace_variable(id, &values)
    }

    pub(super) fn trace_result(&mut self, values: &[Value]) {
        let slot = self
            .body
            .result_slot
            .map(|first| (first, Offset::default()));
        self.trace_writes(slot, values);
    }
}

//! Source lines, and the markers from which a debugger rebuilds a run.
//!
//! A module with no line numbers is shown as a listing of its own instructions.

use std::fmt::Write;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use shadelane_front::scalar::{Offset, Operand};
use shadelane_front::source::{FileId, Origin, Span};
use shadelane_front::types::{Basic, Scalar};
use shadelane_front::{SourceMap, limits};
use shadelane_ir::{self as ir, Site, SiteKind, SlotOwner, Value};
use spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};

use super::body::Plan;
use super::pointer::Pointer;
use super::{Item, Reader, Set};
use crate::binary::{Instruction, Result, require};
use crate::types::Ty;

/// The lines that stand in for a file whose text cannot be found.
const MOST_UNKNOWN_LINES: u32 = 1 << 16;

#[derive(Default)]
pub struct Places {
    pub sources: SourceMap,
    pub has_lines: bool,
    /// The file of each `OpString` that names one.
    files: FxHashMap<u32, FileId>,
    listing: Option<FileId>,
    /// The line that the trace has last reached.
    line: Option<(FileId, u32)>,
    first_slots: FxHashMap<u32, u32>,
    /// Each function's number in the trace.
    functions: FxHashMap<u32, u32>,
}

impl Places {
    /// Makes the next line a step of the trace, even if it is the same.
    pub fn forget_line(&mut self) {
        self.line = None;
    }
}

impl Reader<'_> {
    pub(super) fn text(&self, id: u32) -> Result<Rc<str>> {
        match self.item(id)? {
            Item::Text(text) => Ok(text.clone()),
            _ => Err(format!("%{id} is not a string")),
        }
    }

    /// The text of an `OpSource`, with those that continue it.
    pub(super) fn read_source(&mut self, instruction: &Instruction) -> Result {
        let [_, _, file, _, ..] = *instruction.operands else {
            return Ok(());
        };
        let later = self.instructions[instruction.index + 1..]
            .iter()
            .take_while(|own| own.op == Op::SourceContinued);
        let text = later.fold(instruction.string(3).0, |text, own| text + &own.string(0).0);
        let added = self.add_file(&self.text(file)?, &text)?;
        self.source.files.insert(file, added);
        Ok(())
    }

    fn add_file(&mut self, name: &str, text: &str) -> Result<FileId> {
        // For SPIR-V 1.0, glslang puts notes of its own before the text.
        let notes = text
            .split_once("#line 1\n")
            .filter(|_| text.starts_with("// OpModuleProcessed"));
        self.source
            .sources
            .add(name, notes.map_or(text, |(_, rest)| rest), Origin::User)
    }

    /// The operation and the operands of an instruction of the debug information, if it is one.
    fn debug_instruction<'i>(&self, instruction: &Instruction<'i>) -> Option<(Debug, &'i [u32])> {
        let [_, _, set, number] = instruction
            .take()
            .ok()
            .filter(|_| instruction.op == Op::ExtInst)?;
        matches!(self.item(set), Ok(Item::Set(Set::DebugInfo)))
            .then_some((Debug::from_u32(number)?, instruction.from(4)))
    }

    pub(super) fn read_debug_source(&mut self, instruction: &Instruction) -> Result {
        let Some((Debug::DebugSource, &[name, ref text @ ..])) =
            self.debug_instruction(instruction)
        else {
            return Ok(());
        };
        self.source.has_lines = true;
        let later = self.instructions[instruction.index + 1..]
            .iter()
            .map_while(|own| match self.debug_instruction(own)? {
                (Debug::DebugSourceContinued, &[text]) => Some(text),
                _ => None,
            });
        let mut whole = String::new();
        for part in text.iter().copied().take(1).chain(later) {
            whole += &self.text(part)?;
            require!(whole.len() <= limits::SOURCE_BYTES, "its text is too long");
        }
        let item = match whole.is_empty() {
            true => Item::File(self.file(name)?),
            false => Item::File(self.add_file(&self.text(name)?, &whole)?),
        };
        self.set(instruction.operands[1], item)
    }

    /// The file that a string names. Its text is looked for as an include's is, if the module lacks it.
    fn file(&mut self, name: u32) -> Result<FileId> {
        if let Some(&file) = self.source.files.get(&name) {
            return Ok(file);
        }
        let (path, wants_text) = (
            self.text(name)?,
            self.options.trace || self.options.unchecked,
        );
        let found = self
            .options
            .include
            .filter(|_| wants_text)
            .and_then(|include| include(&path, "").ok());
        let lines = self
            .instructions
            .iter()
            .filter(|own| own.op == Op::Line && own.operands.first() == Some(&name));
        let count = lines
            .filter_map(|own| own.operands.get(1).copied())
            .max()
            .unwrap_or(0);
        self.afford(self.instructions.len() / 64)?;
        let text = found.map_or_else(
            || "(no text)\n".repeat(count.min(MOST_UNKNOWN_LINES) as usize),
            |found| found.text,
        );
        let file = self.add_file(&path, &text)?;
        self.source.files.insert(name, file);
        Ok(file)
    }

    pub(super) fn list_if_sourceless(&mut self, name: &str) -> Result {
        if self.source.has_lines || !(self.options.trace || self.options.unchecked) {
            return Ok(());
        }
        let mut text = String::new();
        for instruction in self.instructions {
            _ = write!(text, "Op{:?}", instruction.op);
            instruction
                .operands
                .iter()
                .take(16)
                .for_each(|operand| _ = write!(text, " {operand}"));
            text.push('\n');
        }
        self.source.listing = Some(self.add_file(name, &text)?);
        Ok(())
    }

    pub(super) fn locate_in_listing(&mut self, instruction: &Instruction) {
        if let Some(file) = self.source.listing {
            let line = instruction.index as u32 + 1;
            match instruction.op {
                Op::Store
                | Op::FunctionCall
                | Op::BranchConditional
                | Op::Switch
                | Op::ReturnValue => self.reach(file, line, 0),
                _ => self.builder.span = self.source.sources.line_span(file, line),
            }
        }
    }

    pub(super) fn line(&mut self, instruction: &Instruction) -> Result {
        let [name, line, column] = instruction.take()?;
        let file = self.file(name)?;
        self.reach(file, line, column);
        Ok(())
    }

    pub(super) fn debug_line(&mut self, instruction: &Instruction) -> Result {
        if let Some((Debug::DebugLine, &[source, line, _, column, ..])) =
            self.debug_instruction(instruction)
            && let Item::File(file) = *self.item(source)?
        {
            self.reach(
                file,
                self.constant_integer(line)?,
                self.constant_integer(column)?,
            );
        }
        Ok(())
    }

    /// What follows is at this place, and is taken to run to the end of the line.
    fn reach(&mut self, file: FileId, line: u32, column: u32) {
        let whole = self.source.sources.line_span(file, line);
        let text = self.source.sources.text(whole);
        let rest = text[text.floor_char_boundary(column.saturating_sub(1) as usize)..].trim_start();
        let start = whole.end - rest.len() as u32;
        self.builder.span = Span {
            start,
            end: start + rest.trim_end().trim_end_matches(';').len() as u32,
        };
        if self.options.trace && self.source.line.replace((file, line)) != Some((file, line)) {
            let line = self.source.sources.line(whole);
            self.builder.op_with(ir::Op::TraceLine, line, &[]);
        }
    }

    /// Gives the function's number in the trace.
    pub(super) fn trace_enter(&mut self, plan: &Plan) -> Option<u32> {
        if !self.options.trace {
            return None;
        }
        let names = plan
            .parameters
            .iter()
            .map(|&(id, _)| self.annotations.name(id).unwrap_or("_"));
        let declaration = format!(
            "{}({})",
            self.function_name(plan.id),
            Vec::from_iter(names).join(", ")
        );
        let functions = &mut self.module.debug.functions;
        let number = *self.source.functions.entry(plan.id).or_insert_with(|| {
            functions.push(declaration);
            functions.len() as u32 - 1
        });
        self.builder.op_with(ir::Op::TraceEnter, number, &[]);
        self.source.forget_line();
        Some(number)
    }

    pub(super) fn trace_exit(&mut self, number: Option<u32>) {
        if let Some(number) = number {
            self.builder.op_with(ir::Op::TraceExit, number, &[]);
        }
    }

    /// The slots of a variable or a result that has a name.
    pub(super) fn slots_of(&mut self, id: u32, ty: &Ty) -> Result<Option<(u32, Offset)>> {
        let Some(name) = self
            .options
            .trace
            .then(|| self.annotations.name(id))
            .flatten()
        else {
            return Ok(None);
        };
        if !self.source.first_slots.contains_key(&id) {
            let (first, limit) = (self.module.debug.slots.len(), limits::VARIABLE_SCALARS);
            require!(
                (first + ty.words()) as u64 <= limit,
                "the traced variables pass the limit of {limit} scalars"
            );
            let line = self.source.sources.line(self.builder.span);
            self.add_slots(
                name.to_owned(),
                ty,
                SlotOwner {
                    first: first as u32,
                    line,
                    is_return_value: false,
                },
            )?;
            self.source.first_slots.insert(id, first as u32);
        }
        let first = self.source.first_slots[&id];
        require!(
            first as usize + ty.words() <= self.module.debug.slots.len(),
            "%{id} is defined twice"
        );
        Ok(Some((first, Offset::default())))
    }

    fn add_slots(&mut self, name: String, ty: &Ty, owner: SlotOwner) -> Result {
        self.afford(name.len() / 16)?;
        match ty {
            Ty::Array(array) => (0..array.length.unwrap_or(1)).try_for_each(|index| {
                self.add_slots(format!("{name}[{index}]"), &array.element, owner)
            }),
            Ty::Struct(structure) => {
                let mut members = structure.members.iter().zip(0..);
                members.try_for_each(|(member, index)| {
                    self.add_slots(self.member_name(&name, structure, index), &member.ty, owner)
                })
            }
            Ty::Basic(basic) => {
                self.module.debug.add_slots(&name, basic.traced(), owner);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub(super) fn trace_writes(&mut self, slot: Option<(u32, Offset)>, values: &[Value]) {
        let Some((first, offset)) = slot else { return };
        let dynamic = offset.dynamic.unwrap_or_else(|| self.builder.word(0));
        for (&value, slot) in values.iter().zip(first + offset.constant..) {
            self.builder
                .op_with(ir::Op::TraceWrite, slot, &[dynamic, value]);
        }
    }

    /// Shows a value that has a name, as WGSL's `let` gives it.
    pub(super) fn trace_result(&mut self, id: u32, ty: &Ty, values: &[Value]) -> Result {
        let slot = self.slots_of(id, ty)?;
        self.trace_writes(slot, values);
        Ok(())
    }

    fn traces_sites(&self) -> bool {
        self.options.trace && self.function > 0
    }

    pub(super) fn trace_site(&mut self, kind: SiteKind, operands: &[Operand], result: &Operand) {
        let all = || operands.iter().chain([result]);
        if self.traces_sites() && !all().any(|own| own.ty.scalar.is_wide()) {
            let site = Site {
                span: self.builder.span,
                kind,
                operands: operands.iter().map(|own| own.ty.traced()).collect(),
                result: Some(result.ty.traced()),
            };
            self.module.debug.mark(
                &mut self.builder,
                site,
                all().flat_map(|own| own.values.iter().copied()),
            );
        }
    }

    pub(super) fn trace_index(&mut self, base: &Pointer, index: Value) -> Result {
        let known = self.known(index).zip(base.ty.indexed()?.1);
        if self.traces_sites() && known.is_none_or(|(index, length)| index >= length) {
            let (length, int) = (
                self.length_of(base)?,
                Basic::vector(Scalar::Int, 1).traced(),
            );
            let site = Site {
                span: self.builder.span,
                kind: SiteKind::Index,
                operands: vec![int; 2],
                result: None,
            };
            self.module
                .debug
                .mark(&mut self.builder, site, [index, length]);
        }
        Ok(())
    }
}

//! Memories: uniforms become constants, and variables that are indexed become arrays of registers.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use shadelane_ir::interface::BlockKind;
use shadelane_ir::{Inst, Memory, MemoryId, Module, Node, Op, Space, Span, Type, Value};

use super::address::Address;
use super::lacks;
use crate::edit::{Edit, Editor, edit};
use crate::isa::{BUFFER_VECTORS, CONSTANT_BUFFERS, GENERAL_REGISTERS};
use crate::native::Native;
use crate::{Error, Interface};

/// Selects are cheaper than the address register for a variable this small, or a table this short.
const SELECTED_WORDS: u32 = 8;
const SELECTED_CONSTANTS: u32 = 16;

/// How a memory is reached.
enum Plan {
    Buffer(u8),
    /// Word `i` is row `i / stride` of column `i % stride`. No index steps between columns.
    Columns {
        stride: u32,
        uses_selects: bool,
    },
}

/// The accesses to a memory.
#[derive(Default)]
struct Accesses {
    stride: u32,
    first: Span,
}

struct Lowering<'a> {
    old: &'a [Memory],
    plans: BTreeMap<MemoryId, Plan>,
    /// The new memory for each column of each old one.
    columns: IndexMap<(MemoryId, u32), Memory>,
}

/// Leaves only local memories, each one channel of consecutive registers.
pub(super) fn lower_memories(module: &mut Module, interface: &mut Interface) -> Result<(), Error> {
    let mut accessed: BTreeMap<MemoryId, Accesses> = BTreeMap::new();
    let function = module.entry();
    function.walk_insts(|_, inst| {
        if inst.op.names_memory() {
            let first = inst.span;
            let accesses = accessed
                .entry(inst.memory())
                .or_insert(Accesses { stride: 0, first });
            let stride =
                Address::of(&function.insts, inst.operands[0]).common_stride(accesses.stride);
            if stride != accesses.stride {
                *accesses = Accesses { stride, first };
            }
        }
    });
    let plans = accessed
        .into_iter()
        .map(|(id, accesses)| Ok((id, plan(module, id, &accesses, interface)?)));
    let plans = plans.collect::<Result<_, Error>>()?;

    let old = std::mem::take(&mut module.memories);
    let mut lowering = Lowering {
        old: &old,
        plans,
        columns: IndexMap::new(),
    };
    let function = &mut module.functions[module.entry];
    edit(function, |editor, value| lowering.access(editor, value));
    let mut stores = Vec::new();
    for (column, bits, row) in lowering.first_values() {
        let insts = &mut function.insts;
        let args = [row, bits].map(|word| insts.push(Inst::new(Op::Const, Type::Word, word, &[])));
        stores.push(Node::Inst(insts.push(Inst::new(
            Op::Store,
            Type::Void,
            column,
            &args,
        ))));
    }
    function.body.nodes.splice(..0, stores);
    module.memories = lowering.columns.into_values().collect();
    module.interface.uniform_memory = None;
    module.interface.blocks.clear();
    Ok(())
}

fn plan(
    module: &Module,
    id: MemoryId,
    accesses: &Accesses,
    interface: &mut Interface,
) -> Result<Plan, Error> {
    let (memory, span) = (&module.memories[id], accesses.first);
    let block = module
        .interface
        .blocks
        .iter()
        .find(|block| block.memory == id);
    match (&memory.space, block) {
        (Space::Uniform, None) => Ok(Plan::Buffer(0)),
        (_, Some(block)) if block.kind == BlockKind::Uniform => {
            let buffer = interface.blocks.len() + 1;
            if buffer >= CONSTANT_BUFFERS {
                return Err(lacks(span, "room for more than 15 uniform blocks"));
            }
            if block.len > 4 * BUFFER_VECTORS {
                return Err(lacks(span, "uniform blocks larger than 64 KiB"));
            }
            let binding = block.binding.map(|binding| binding.to_string());
            let binding = binding.filter(|binding| !interface.blocks.contains_key(binding));
            interface
                .blocks
                .insert(binding.unwrap_or_else(|| block.name.clone()), buffer as u8);
            Ok(Plan::Buffer(buffer as u8))
        }
        (Space::Local | Space::Private | Space::Constant(_), _) => {
            let stride = match accesses.stride {
                0 => memory.len,
                stride => stride.min(i32::MAX as u32),
            };
            let rows = memory.len.div_ceil(stride);
            if memory.len as usize > 4 * GENERAL_REGISTERS || rows as usize > GENERAL_REGISTERS {
                let message = format!(
                    "`{}` is indexed by a variable, so it must lie in registers, and its {rows} \
                     elements do not fit the {GENERAL_REGISTERS} that R700 has",
                    memory.name
                );
                return Err(Error::at_source(span, message));
            }
            let is_short_table = memory.is_read_only() && rows <= SELECTED_CONSTANTS;
            let uses_selects = memory.len <= SELECTED_WORDS || is_short_table;
            Ok(Plan::Columns {
                stride,
                uses_selects,
            })
        }
        _ => Err(lacks(span, "storage buffers or atomic counters")),
    }
}

impl Lowering<'_> {
    fn access(&mut self, editor: &mut Editor, value: Value) -> Edit {
        let inst = editor.insts[value];
        if !inst.op.names_memory() {
            return Edit::Keep;
        }
        let (id, old) = (inst.memory(), &self.old[inst.memory().index()]);
        if inst.op == Op::Length {
            return Edit::Replace(editor.word(old.len));
        }
        let address = Address::of(&editor.insts, inst.operands[0]);
        let (stride, uses_selects) = match self.plans[&id] {
            Plan::Buffer(buffer) => return Edit::Replace(constant(editor, buffer, &address)),
            Plan::Columns {
                stride,
                uses_selects,
            } => (stride, uses_selects),
        };
        let (row, column) = address.split(stride);
        let rows = old.len.saturating_sub(column).div_ceil(stride).max(1);
        let entry = self.columns.entry((id, column));
        let memory = entry.index() as u32;
        entry.or_insert_with(|| Memory::new(old.name.clone(), Space::Local, rows));

        let (index, stored) = (row.emit(editor), inst.operands[1]);
        if !uses_selects || row.terms.is_empty() {
            (editor.insts[value].imm, editor.insts[value].operands[0]) = (memory, index);
            return Edit::Keep;
        }
        let elements = (0..rows).map(|row| {
            let row = editor.word(row);
            (row, editor.op_with(Op::Load, memory, &[row]))
        });
        let (rows, elements): (Vec<Value>, Vec<Value>) = elements.unzip();
        if inst.op == Op::Load {
            return Edit::Replace(pick(editor, elements, index));
        }
        for (row, element) in rows.into_iter().zip(elements) {
            let is_hit = editor.op(Op::IEq, &[index, row]);
            let new = editor.op(Op::Select, &[is_hit, stored, element]);
            editor.op_with(Op::Store, memory, &[row, new]);
        }
        Edit::Remove
    }

    /// The column, bits and row of each element that has a value from the start.
    fn first_values(&self) -> Vec<(u32, u32, u32)> {
        let mut values = Vec::new();
        for ((&(id, column), memory), new) in self.columns.iter().zip(0..) {
            let Plan::Columns {
                stride,
                uses_selects,
            } = self.plans[&id]
            else {
                continue;
            };
            let bits = |row: u32| match &self.old[id.index()].space {
                Space::Constant(words) => words.get((row * stride + column) as usize).copied(),
                Space::Local if !uses_selects => None,
                _ => Some(0),
            };
            values.extend((0..memory.len).filter_map(|row| Some((new, bits(row)?, row))));
        }
        values
    }
}

/// The element at `index`, by a tree of selects on its bits.
fn pick(editor: &mut Editor, mut elements: Vec<Value>, index: Value) -> Value {
    for bit in 0..elements.len().next_power_of_two().ilog2() {
        let masked = editor.op_constant(Op::And, index, 1 << bit);
        let is_odd = editor.op_constant(Op::INe, masked, 0);
        let choose =
            |pair: &[Value]| editor.op(Op::Select, &[is_odd, pair[pair.len() - 1], pair[0]]);
        elements = elements.chunks(2).map(choose).collect();
    }
    elements[0]
}

fn constant(editor: &mut Editor, buffer: u8, address: &Address) -> Value {
    let read = |editor: &mut Editor, vector, channel| {
        editor.native(Native::Constant { buffer, channel }, &[vector])
    };
    if address.common_stride(4) == 4 {
        let (vector, channel) = address.split(4);
        let vector = vector.emit(editor);
        return read(editor, vector, channel as u8);
    }
    let word = address.emit(editor);
    let vector = editor.op_constant(Op::UShr, word, 2);
    let channels = (0..4)
        .map(|channel| read(editor, vector, channel))
        .collect();
    pick(editor, channels, word)
}

//! Lays the loose uniforms out in constant buffer 0.

use indexmap::IndexMap;
use shadelane_ir::{Module, Op};

use super::address::Address;
use crate::edit::{Edit, edit};
use crate::isa::BUFFER_VECTORS;
use crate::{Error, Place};

/// Gives each loose uniform, array element and matrix column a vector of its own, and says where
/// each uniform starts. It must see the indices as the front end wrote them.
pub(super) fn pad_uniforms(module: &mut Module) -> Result<IndexMap<String, u32>, Error> {
    let (mut slots, mut next) = (IndexMap::new(), 0);
    let Some(memory) = module.interface.uniform_memory else {
        return Ok(slots);
    };
    let mut padded = vec![0; module.memories[memory].len as usize];
    for field in module
        .interface
        .uniforms
        .iter()
        .map(|uniform| &uniform.field)
    {
        slots.insert(field.name.clone(), next);
        for (word, index) in field.words().zip(0..) {
            padded[word as usize] = ((next + index / field.rows) * 4 + index % field.rows) as i32;
        }
        next += field.scalar_count() / field.rows;
        if next > BUFFER_VECTORS {
            let message = format!(
                "the uniforms up to `{}` take more than the {BUFFER_VECTORS} vectors of an R700 \
                 constant buffer",
                field.name
            );
            return Err(Error::new(Place::Program, message));
        }
    }
    module.memories[memory].len = next * 4;
    let place = |word: i32| padded.get(usize::try_from(word).ok()?).copied();
    for function in module.functions.iter_mut() {
        edit(function, |editor, value| {
            let inst = editor.insts[value];
            if inst.op == Op::Load && inst.memory() == memory {
                let is_place = |word| place(word).is_some();
                let mut address = Address::as_written(&editor.insts, inst.operands[0], is_place);
                let first = address.constant;
                address.constant = place(first).unwrap_or(0);
                for (step, _) in &mut address.terms {
                    let second = place(first.saturating_add(*step));
                    *step = second.map_or(0, |second| second - address.constant);
                }
                editor.insts[value].operands[0] = match address.terms[..] {
                    [] => editor.word(address.constant as u32),
                    _ => address.emit(editor),
                };
            }
            Edit::Keep
        });
    }
    Ok(slots)
}

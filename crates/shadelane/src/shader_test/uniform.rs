//! Sets uniforms by the names that OpenGL gives them.

use shadelane_ir::interface::ScalarKind;

use super::Step;
use super::command::Scalar;
use crate::Instance;

/// Sets a uniform, and says whether this stage has it. A member of an array of blocks is set in
/// element `block_index`.
pub fn set(
    instance: &mut Instance,
    name: &str,
    (scalar, words): (Scalar, &[u32]),
    block_index: usize,
) -> Step<bool> {
    let mut name = member_of_array(instance, name, block_index).unwrap_or(name.to_owned());
    let Some(field) = instance.uniform(&name) else {
        return Ok(false);
    };
    if field.array.is_some() && name.ends_with(&field.name) {
        name += "[0]";
    }
    // A line may name too wide a type, if the values that do not fit are zero.
    let words = match words.split_at_checked((field.columns * field.rows) as usize) {
        Some((own, rest)) if rest.iter().all(|&word| word == 0) => own,
        _ => words,
    };
    let words: Vec<_> = match (field.kind, scalar) {
        (ScalarKind::Bool, Scalar::Float) => {
            let is_true = |&word| u32::from(f32::from_bits(word) != 0.0);
            words.iter().map(is_true).collect()
        }
        (ScalarKind::Float, Scalar::Int | Scalar::Uint)
        | (ScalarKind::Int | ScalarKind::Uint, Scalar::Float) => {
            return Err(format!("`{name}` is declared as {}", field.type_name).into());
        }
        _ => words.to_vec(),
    };
    instance.set_uniform_bits(&name, &words)?;
    Ok(true)
}

/// Turns `Block.member` into `Block[index].member`, if `Block` is an array.
fn member_of_array(instance: &Instance, name: &str, index: usize) -> Option<String> {
    let (array, member) = name.split_once('.')?;
    let blocks = instance.interface().blocks.iter();
    let mut elements = blocks.filter(|b| b.name.split_once('[').is_some_and(|(a, _)| a == array));
    let element = &elements.nth(index)?.name;
    let spellings = [member, name].map(|member| format!("{element}.{member}"));
    spellings
        .into_iter()
        .find(|name| instance.uniform(name).is_some())
}

/// Sets the compatibility matrices for a model-view of identity and this orthographic projection.
pub fn set_projection(instance: &mut Instance, [left, right, bottom, top]: [f32; 4], depth: f32) {
    let scale = [2.0 / (right - left), 2.0 / (top - bottom), depth, 1.0];
    let shift = [
        (left + right) / (left - right),
        (bottom + top) / (bottom - top),
    ];
    let built_in = instance
        .interface()
        .uniforms
        .iter()
        .filter(|u| u.is_built_in);
    let matrices: Vec<_> = (built_in.map(|uniform| uniform.field.clone()))
        .filter(|field| field.columns > 1)
        .collect();
    for field in matrices {
        let is_inverse = field.name.contains("Inverse");
        let entry = |column: u32, row: u32| match (column as usize, row as usize) {
            _ if !field.name.contains("Projection") => f32::from(column == row),
            (3, row @ (0 | 1)) if is_inverse => -shift[row] / scale[row],
            (3, row @ (0 | 1)) => shift[row],
            (column, row) if column != row => 0.0,
            (_, row) if is_inverse => 1.0 / scale[row],
            (_, row) => scale[row],
        };
        let scalar = |index: u32| {
            let (column, row) = (index / field.rows % field.columns, index % field.rows);
            match field.name.ends_with("Transpose") {
                true => entry(row, column),
                false => entry(column, row),
            }
        };
        let values: Vec<_> = (0..field.scalar_count()).map(scalar).collect();
        let set = instance.set_uniform(&field.name, &values);
        set.expect("the values were made to fit");
    }
}

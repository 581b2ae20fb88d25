//! What a driver must know of the loose uniforms, wherever a target puts them.

use shadelane_ir::interface::Interface;

/// The name and the words of each uniform that has an initialiser.
pub fn initial_values(interface: &Interface) -> impl Iterator<Item = (String, Vec<u32>)> {
    let uniforms = interface.uniforms.iter();
    uniforms.filter_map(|uniform| Some((uniform.field.name.clone(), uniform.initial.clone()?)))
}

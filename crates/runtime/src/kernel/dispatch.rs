//! The entry point for a compute shader. Its parameters are the three group counts.

use shadelane_ir::Input;

use super::Entry;

pub(super) fn build(entry: &mut Entry) {
    let counts = entry.parameters(3);
    let main = entry.linker.shader();
    let args: Vec<_> = (entry.shader.inputs.iter())
        .map(|&input| match input {
            Input::GroupCount(axis) => entry.code.load(counts, axis),
            _ => entry.input(input),
        })
        .collect();
    entry.code.call(main, &args, 0);
}

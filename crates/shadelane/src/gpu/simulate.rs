//! Runs a kernel's Bifrost code in the simulator, on the uniforms and buffers of an instance.

use std::time::{Duration, Instant};

use shadelane_bifrost::{Error, Interface, simulate};
use shadelane_gpu::{UniformValue, Workload};
use shadelane_ir::Stage;
use shadelane_ir::interface::{BlockKind, BufferBlock};
use shadelane_ir::launch::Watch;

use super::Compiled;
use crate::Instance;

/// Dispatches `compiled`, which must be the shader of `instance` compiled for Bifrost, and gives
/// how many tuples the warps issued. The buffers change only if the run succeeds.
pub fn simulate_dispatch(
    compiled: &Compiled,
    instance: &Instance,
    groups: [u32; 3],
    time_limit: Duration,
) -> Result<u64, Error> {
    let refuse = |message: &str| Error::Run(message.to_owned());
    let Stage::Compute { local_size } = instance.stage() else {
        return Err(refuse("only a compute shader can be dispatched"));
    };
    let layout = serde_json::from_value::<Interface>(compiled.report.interface.clone());
    let layout = layout.ok().filter(|_| compiled.report.target == "bifrost");
    let layout = layout.ok_or_else(|| refuse("the code is not for Bifrost"))?;
    if !layout.samplers.is_empty() || !layout.images.is_empty() {
        return Err(refuse(
            "the Bifrost simulator cannot be given an instance's textures or images",
        ));
    }
    let source = instance.interface();
    let binding = |block: &BufferBlock| {
        let assigned = layout.assigned_bindings.get(&block.name).copied();
        assigned.or(block.binding).unwrap_or(0)
    };
    let blocks = || {
        let all = source.blocks.iter().zip(instance.block_words());
        all.filter_map(|(block, words)| Some((block, words?)))
    };

    let mut workload = Workload {
        groups,
        local_size,
        ..Workload::default()
    };
    for field in source.uniforms.iter().map(|uniform| &uniform.field) {
        let words = field
            .words()
            .map(|at| instance.uniform_words()[at as usize]);
        let (words, rows) = (words.collect(), field.rows as usize);
        workload
            .uniforms
            .insert(field.name.clone(), UniformValue { words, rows });
    }
    for (block, words) in blocks() {
        let family = match block.kind {
            BlockKind::Uniform => &mut workload.blocks,
            _ => &mut workload.buffers,
        };
        let copy = (0..words.len() as u32).map(|at| words.load(at));
        family.insert(binding(block), copy.collect());
    }

    let watch = Watch {
        deadline: Instant::now().checked_add(time_limit),
        cancelled: None,
    };
    let run = simulate(&compiled.bytes, &layout, &workload, &watch)?;
    for (block, words) in blocks().filter(|(block, _)| block.kind != BlockKind::Uniform) {
        let results = run.results.buffers[&binding(block)].iter();
        (0..)
            .zip(results)
            .for_each(|(at, &word)| words.store(at, word));
    }
    Ok(run.tuples)
}

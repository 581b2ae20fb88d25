//! The functions behind an SkSL child's `eval`.

use shadelane_ir::{Function, FunctionId, Memory, MemoryId, Stage};

use super::code::Code;
use super::filter::{Coordinate, Reader, Source, Tie};

/// A global this long or shorter is cleared without a loop, so that it can live in registers.
const UNROLLED_CLEAR: u32 = 64;

fn argument_count(stage: Stage) -> usize {
    match stage {
        Stage::ColorFilter => 4,
        Stage::Blender => 8,
        _ => 2,
    }
}

/// Transparent black, the colour unchanged, or source-over.
pub fn unbound(name: &str, stage: Stage) -> Function {
    let c = Code::new(name);
    let args = c.params(argument_count(stage));
    let color = match stage {
        Stage::ColorFilter => args,
        Stage::Blender => {
            let uncovered = c.fsub(1.0, args[3]);
            let over = |i: usize| c.fma(args[4 + i], uncovered, args[i]);
            (0..4).map(over).collect()
        }
        _ => vec![c.constant(0.0); 4],
    };
    c.finish(&color)
}

pub fn color(name: &str, memory: MemoryId) -> Function {
    let c = Code::new(name);
    c.params(2);
    let color = [0, 1, 2, 3].map(|channel: u32| c.load(memory, channel));
    c.finish(&color)
}

pub fn image(name: &str, source: Source) -> Function {
    let c = Code::new(name);
    let reader = Reader::new(&c, source);
    let level = reader.base_level();
    let filter = reader.sampler.magnify;
    let axes = [0, 1].map(|axis| {
        let place = Coordinate::Texels(c.param());
        reader.axis(&level, axis, place, filter, Tie::Lower)
    });
    let raw = reader.blend(&axes, None, &|place| reader.texel(&level, place));
    let color = reader.codec.normalize(&raw);
    c.finish(&color)
}

/// Calls an effect's entry point, with its globals zero as at the start of a pixel.
pub fn effect<'m>(
    name: &str,
    stage: Stage,
    entry: FunctionId,
    globals: impl Iterator<Item = (MemoryId, &'m Memory)>,
) -> Function {
    let c = Code::new(name);
    let args = c.params(argument_count(stage));
    for (id, memory) in globals {
        let zero = c.builder().constant(memory.ty, 0);
        if memory.len <= UNROLLED_CLEAR {
            (0..memory.len).for_each(|index| c.store(id, c.constant(index), zero));
            continue;
        }
        let (label, index) = c.builder().begin_loop(&[zero]);
        let is_done = c.ieq(index[0], memory.len);
        c.builder().break_if(is_done, label, &[]);
        c.store(id, index[0], zero);
        let next = c.iadd(index[0], 1);
        c.builder().end_loop(&[next], &[]);
    }
    let color = c.call(entry, &args, 4);
    c.finish(&color)
}

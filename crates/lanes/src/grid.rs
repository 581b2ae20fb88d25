//! The loops that take a kernel over a job, and each lane's ids.
//!
//! In a picture, the inner loop crosses the step's [long side](crate::shape). What follows from one
//! coordinate is then loop-invariant, and what follows from the other is shared by the step.

use shadelane_ir::{Function, Input, Jobs, Memory, MemoryId, Module, Op, Space, Table, Value};
use shadelane_opt::{Emitter, region_cost};

use crate::Shape;
use crate::masks::{self, Plan, Start};
use crate::privatize::Privatized;
use crate::writer::{Step, Writer};

/// One coordinate of a lane's invocation.
#[derive(Clone, Copy)]
struct Axis {
    global: Value,
    local: Value,
    group: Value,
}

pub(crate) fn write_job(
    plan: Plan,
    memories: &Table<MemoryId, Memory>,
    job: MemoryId,
    privatized: Vec<Privatized>,
    shape: &Shape,
) -> Function {
    let entry = plan.kernel.entry();
    let cost = region_cost(entry, &entry.body);
    let cleared = memories.iter().filter(|m| m.space == Space::Shared);
    let cleared: u32 = cleared.map(|memory| memory.len / shape.width).sum();
    let work = cost.saturating_mul(shape.group_vectors / shape.gangs) / 4 + cleared + 8;
    let emitter = Emitter::new(&entry.name, memories, cost as usize + 128, true);
    let mut out = Writer::new(emitter, *shape);
    out.privatized = privatized;
    out.clear_partials();
    let ranges = [0, 2, 4].map(|first| {
        [first, first + 1].map(|index| {
            let args = [out.word(index), out.word(u32::MAX)];
            out.op_with(Op::LoadOne, job.0, &args)
        })
    });
    let [width, height] = shape.grain();
    let depth = shape.group.map_or(1, |size| size[2]);
    let alignment = if shape.quads { !1 } else { u32::MAX };
    let [xs, ys] =
        [0, 1].map(|axis| [out.by(Op::And, ranges[axis][0], alignment), ranges[axis][1]]);
    let goes_down = plan.kernel.jobs == Jobs::Strips || shape.is_planar && !shape.is_column();
    let values = masks::write_prologue(&mut out, plan);
    out.count(ranges[2], depth, |out, z| {
        let mut loops = [(xs, width), (ys, height)];
        if !goes_down {
            loops.reverse();
        }
        out.count(loops[0].0, loops[0].1, |out, outer| {
            out.count(loops[1].0, loops[1].1, |out, inner| {
                let [x, y] = if goes_down {
                    [outer, inner]
                } else {
                    [inner, outer]
                };
                write_step(out, plan, values, [x, y, z], &ranges);
                out.op_with(Op::Poll, work, &[]);
            });
        });
    });
    out.merge_partials();
    out.into_emitter().finish(&[])
}

/// Runs the invocations whose lowest corner is `origin`.
fn write_step(
    out: &mut Writer,
    plan: Plan,
    values: Table<Value, Value>,
    origin: [Value; 3],
    ranges: &[[Value; 2]; 3],
) {
    let kernel = plan.kernel;
    let (axes, start) = match out.shape.group {
        Some(size) => group_ids(out, origin, size),
        None => grid_ids(out, origin, kernel.local_size(), ranges),
    };
    let ids = kernel.inputs.iter().map(|input| match *input {
        Input::GlobalId(axis) => axes[axis as usize].global,
        Input::LocalId(axis) => axes[axis as usize].local,
        Input::GroupId(axis) => axes[axis as usize].group,
        other => panic!("a kernel cannot take {other:?}"),
    });
    let ids: Vec<Value> = ids.collect();
    clear_memories(out, kernel);
    masks::write_body(out, plan, values, &ids, start);
    if out.shape.group.is_some() {
        // The next group must not begin until every vector of this one is done.
        out.op(Op::Barrier, &[]);
    }
}

/// Lays lanes over the job with no regard to work groups, since nothing can tell.
fn grid_ids(
    out: &mut Writer,
    origin: [Value; 3],
    local_size: [u32; 3],
    ranges: &[[Value; 2]; 3],
) -> ([Axis; 3], Start) {
    let shape = out.shape;
    let (vector, zero) = (out.vector, out.word(0));
    let [step_width, step_height] = shape.grain();
    let tiles = [
        out.by(Op::URem, vector, shape.across),
        out.by(Op::UDiv, vector, shape.across),
        zero,
    ];
    let lanes = [out.column, out.row, zero];
    let extents = [
        [step_width, shape.columns],
        [step_height, shape.rows()],
        [1, 1],
    ];
    let mut offsets = [zero; 3];
    let axes = [0, 1, 2].map(|axis| {
        let (size, [step_extent, vector_extent]) = (local_size[axis], extents[axis]);
        let tile = out.by(Op::IMul, tiles[axis], vector_extent);
        let vector_start = out.add(origin[axis], tile);
        offsets[axis] = out.add(tile, lanes[axis]);
        let global = match shape.gangs {
            1 => out.add(vector_start, lanes[axis]),
            _ => out.add(origin[axis], offsets[axis]),
        };
        // The widest set of lanes that cannot straddle two groups decides the group.
        let (anchor, beyond) = if size.is_multiple_of(step_extent) {
            (origin[axis], [tile, lanes[axis]])
        } else if size.is_multiple_of(vector_extent) {
            (vector_start, [zero, lanes[axis]])
        } else {
            (global, [zero, zero])
        };
        let within = out.by(Op::URem, anchor, size);
        Axis {
            global,
            local: beyond
                .into_iter()
                .fold(within, |sum, part| out.add(sum, part)),
            group: out.by(Op::UDiv, anchor, size),
        }
    });

    let mut start = Start::all(out.bool(true));
    let mut is_partial = out.bool(false);
    for axis in (0..2).filter(|&axis| extents[axis][0] > 1) {
        // Within a step, distances are small enough for signed comparisons, which are cheaper.
        let [before, room] = ranges[axis].map(|end| out.op(Op::ISub, &[end, origin[axis]]));
        let mut is_inside = out.op(Op::SLt, &[offsets[axis], room]);
        let mut runs = is_inside;
        let mut is_cut = out.by(Op::SLt, room, extents[axis][0]);
        if shape.quads {
            let corner = out.by(Op::And, offsets[axis], !1);
            runs = out.op(Op::SLt, &[corner, room]);
            let has_begun = out.op(Op::SLe, &[before, offsets[axis]]);
            is_inside = out.and(is_inside, has_begun);
            let starts_late = out.op(Op::SLt, &[zero, before]);
            is_cut = out.or(is_cut, starts_late);
        }
        start.active = out.and(start.active, runs);
        start.live = out.and(start.live, is_inside);
        is_partial = out.or(is_partial, is_cut);
    }
    let whole = out.and(start.active, start.live);
    out.step = Some(Step { whole, is_partial });
    (axes, start)
}

/// Lays lanes over one work group.
fn group_ids(out: &mut Writer, origin: [Value; 3], size: [u32; 3]) -> ([Axis; 3], Start) {
    let (shape, vector, lane, zero) = (out.shape, out.vector, out.lane, out.word(0));
    let first = out.by(Op::IMul, vector, shape.width);
    let index = out.add(first, lane);
    // Where vectors tile the group, the divisions are on the vector's number alone.
    let is_tiled = size[0].is_multiple_of(shape.columns);
    let (number, extent, lanes) = match is_tiled {
        true => (
            vector,
            [shape.columns, shape.rows(), 1],
            [out.column, out.row, zero],
        ),
        false => (index, [1; 3], [zero; 3]),
    };
    let mut rest = number;
    let axes = [0, 1, 2].map(|axis| {
        let count = size[axis] / extent[axis];
        let place = match size[axis + 1..].iter().all(|&later| later == 1) {
            true => std::mem::replace(&mut rest, zero),
            false => out.by(Op::URem, rest, count),
        };
        rest = out.by(Op::UDiv, rest, count);
        let tile = out.by(Op::IMul, place, extent[axis]);
        let vector_start = out.add(origin[axis], tile);
        Axis {
            global: out.add(vector_start, lanes[axis]),
            local: out.add(tile, lanes[axis]),
            group: out.by(Op::UDiv, origin[axis], size[axis]),
        }
    });
    (
        axes,
        Start::all(out.by(Op::ULt, index, size.iter().product())),
    )
}

/// Zeroes shared memory, and the global arrays of each lane.
fn clear_memories(out: &mut Writer, kernel: &Module) {
    let zero = out.word(0);
    for (id, memory) in kernel.memories.entries() {
        let len = out.memories()[id].len;
        if len == 0 || !matches!(memory.space, Space::Private | Space::Shared) {
            continue;
        }
        let end = out.word(len);
        out.for_rows(end, |out, [start, is_inside]| {
            out.op_with(Op::StoreRow, id.0, &[start, zero, is_inside]);
        });
    }
    if out.shape.group.is_some() {
        out.op(Op::Barrier, &[]);
    }
}

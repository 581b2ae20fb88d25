//! Subgroup operations, against their definitions.

use shadelane_ir::subgroup::SIZE;

use crate::{dispatch, glsl};

/// A group that ends in part of a subgroup.
const GROUP: u32 = 2 * SIZE + 5;

/// Checks an expression of `id`, which a third of the invocations skip. `expected` is given the id
/// and the ids of its subgroup that are active.
#[track_caller]
fn check(expression: &str, expected: fn(u32, &[u32]) -> u32) {
    let extensions = ["vote", "ballot", "arithmetic", "shuffle"]
        .map(|kind| format!("#extension GL_KHR_shader_subgroup_{kind} : require\n"));
    let kernel = glsl(&format!(
        "#version 450\n{}
        layout(local_size_x = {GROUP}) in;
        layout(binding = 0, std430) buffer Out {{ uint results[]; }};
        void main() {{
            uint id = gl_LocalInvocationIndex;
            if (id % 3u != 0u) results[gl_GlobalInvocationID.x] = uint({expression});
        }}",
        extensions.concat()
    ));
    let of_group = (0..GROUP).map(|id| {
        let is_peer = |other: &u32| other / SIZE == id / SIZE && !other.is_multiple_of(3);
        let active = Vec::from_iter((0..GROUP).filter(is_peer));
        if active.contains(&id) {
            expected(id, &active)
        } else {
            0
        }
    });
    let expected = Vec::from_iter(of_group).repeat(3);
    assert_eq!(
        dispatch(&kernel, [3, 1, 1], expected.len()),
        expected,
        "{expression}"
    );
}

#[test]
fn sums_and_scans_take_the_active_invocations() {
    check("subgroupAdd(id)", |_, active| active.iter().sum());
    check("subgroupMax(float(id))", |_, active| {
        active[active.len() - 1]
    });
    check("subgroupExclusiveAdd(id)", |id, active| {
        active.iter().filter(|&&o| o < id).sum()
    });
}

#[test]
fn votes_and_ballots() {
    check("subgroupElect()", |id, active| u32::from(id == active[0]));
    check("subgroupAny(id == 4u)", |_, active| {
        u32::from(active.contains(&4))
    });
    check("subgroupBallot(true).x", |_, active| {
        active.iter().map(|id| 1 << (id % SIZE)).sum()
    });
    check("subgroupBroadcastFirst(id)", |_, active| active[0]);
}

#[test]
fn a_shuffle_reads_the_invocation_that_it_names() {
    check(
        "subgroupShuffle(id, subgroupMax(gl_SubgroupInvocationID))",
        |_, active| active[active.len() - 1],
    );
}

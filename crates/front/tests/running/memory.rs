//! Uniforms, blocks, shared variables and atomics.

use std::sync::atomic::{AtomicU32, Ordering};

use shadelane_front::{Language, Source, check};
use shadelane_ir::interface::Interface;
use shadelane_ir::launch::{Job, Kernel, Watch, Words};
use shadelane_ir::reference::Reference;

use crate::support::*;

fn interface(text: &str) -> Interface {
    let text = format!("{text} void main() {{}}");
    accepted(check(&[Source::new("test", &text)], &glsl()))
}

/// Runs one work group, with a buffer for each block in order, and gives the buffers back.
fn dispatch(text: &str, buffers: &[&[u32]]) -> Vec<Vec<u32>> {
    let module = module(text, &glsl());
    let copy = |words: &&[u32]| words.iter().copied().map(AtomicU32::new).collect();
    let buffers: Vec<Vec<_>> = buffers.iter().map(copy).collect();
    let mut bindings = vec![Words::default(); module.memories.len()];
    for (block, words) in module.interface.blocks.iter().zip(&buffers) {
        bindings[block.memory.index()] = Words::Writable(words);
    }
    let [x, y, z] = module.local_size().map(|size| 0..size);
    Reference::new(module)
        .run(&Job { x, y, z }, &bindings, &Watch::default())
        .unwrap();
    let read = |words: &Vec<AtomicU32>| words.iter().map(|w| w.load(Ordering::Relaxed)).collect();
    buffers.iter().map(read).collect()
}

const MEMBERS: &str = "{ float a; vec2 b; vec3 c; float d; float e[2]; mat2 m;
    layout(row_major) mat2x3 r; S s; bool t; layout(offset = 256, align = 64) int z; };";

#[test]
fn blocks_follow_std140_and_std430() {
    let layout = |packing| {
        let text = format!("struct S {{ vec2 v; float f; }}; layout({packing}) buffer B {MEMBERS}");
        let fields = interface(&text).blocks.remove(0).fields;
        let words = |name| Vec::from_iter(fields.iter().find(|f| f.name == name).unwrap().words());
        let offsets = Vec::from_iter(fields.iter().map(|field| field.offset));
        (offsets, words("e"), words("m"), words("r"))
    };
    let std140 = vec![0, 2, 4, 7, 8, 16, 24, 36, 38, 40, 64];
    let rows = vec![24, 28, 32, 25, 29, 33];
    assert_eq!(
        layout("std140"),
        (std140, vec![8, 12], vec![16, 17, 20, 21], rows)
    );
    let std430 = vec![0, 2, 4, 7, 8, 10, 14, 20, 22, 24, 64];
    let rows = vec![14, 16, 18, 15, 17, 19];
    assert_eq!(
        layout("std430"),
        (std430, vec![8, 9], vec![10, 11, 12, 13], rows)
    );
}

#[test]
fn an_offset_must_be_aligned_and_free() {
    let block = |members| format!("layout(std140) uniform B {{ {members} }}; void main() {{}}");
    assert_refused(
        &block("layout(offset = 4) vec2 v;"),
        &glsl(),
        "a multiple of 8",
    );
    assert_refused(
        &block("vec4 v; layout(offset = 8) int i;"),
        &glsl(),
        "below 16",
    );
}

#[test]
fn loose_uniforms_are_packed_and_read_by_index() {
    let text = "struct S { bool on; sampler2D t; vec2 v; }; uniform S s[2]; uniform float f = 2.;
        float test(int i) { return s[i].on ? s[i].v.y * f : -1.; }";
    let module = module(text, &testing(Language::Glsl));
    let uniforms = &module.interface.uniforms;
    let offset = |name| {
        uniforms
            .iter()
            .find(|u| u.field.name == name)
            .unwrap()
            .field
            .offset as usize
    };
    assert_eq!(uniforms[4].initial, Some(bits(&[2.0])));
    let memory = module.interface.uniform_memory.unwrap();
    let mut words = vec![0; module.memories[memory].len as usize];
    words[offset("s[1].on")] = 7;
    words[offset("s[1].v") + 1] = 3f32.to_bits();
    words[offset("f")] = 4f32.to_bits();
    let bindings = vec![Words::ReadOnly(&words); module.memories.len()];
    assert_eq!(invoke(&module, &[1], &bindings), bits(&[12.0]));
    assert_eq!(invoke(&module, &[0], &bindings), bits(&[-1.0]));
}

#[test]
fn push_constants_are_loose_uniforms() {
    let interface = interface("layout(push_constant) uniform P { int n; vec2 v; } push;");
    let names: Vec<_> = interface.uniforms.iter().map(|u| &u.field.name).collect();
    assert_eq!(names, ["push.n", "push.v"]);
}

#[test]
fn a_specialisation_constant_takes_the_callers_value() {
    let text =
        "layout(constant_id = 3) const int N = 2; int test() { int a[N]; return a.length(); }";
    let mut options = testing(Language::Glsl);
    assert_eq!(invoke(&module(text, &options), &[], &[]), [2]);
    options.specialization = &[(3, 5)];
    assert_eq!(invoke(&module(text, &options), &[], &[]), [5]);
}

#[test]
fn an_open_array_ends_where_its_buffer_does() {
    let text = "layout(local_size_x = 1) in;
        layout(std430) buffer B { int count; int minus_one; ivec2 items[]; };
        void main() { count = items.length(); items[minus_one].y = 9; items[count].y = 9;
            items[1].y = items[minus_one].x + 5; }";
    let minus_one = -1i32 as u32;
    let after = dispatch(text, &[&[0, minus_one, 1, 2, 3, 4, 8]]);
    assert_eq!(after, [[2, minus_one, 1, 2, 3, 5, 8]]);
}

#[test]
fn an_array_of_blocks_takes_a_run_time_index() {
    let text = "layout(local_size_x = 2) in; layout(std430) buffer B { uint v[2]; } b[2];
        void main() { uint i = gl_LocalInvocationIndex; b[i].v[1] = b[1u - i].v[0] + 1u; }";
    assert_eq!(dispatch(text, &[&[10, 0], &[20, 0]]), [[10, 21], [20, 11]]);
}

#[test]
fn invocations_write_their_own_components_of_a_shared_vector() {
    let text =
        "layout(local_size_x = 2, local_size_y = 2) in; shared uvec4 s; buffer B { uvec4 v; };
        void main() { uint i = gl_LocalInvocationIndex; s[i] = gl_LocalInvocationID.y + 1u;
            barrier(); atomicAdd(s[3u - i], i * 10u); barrier(); v[i] = s[i]; }";
    assert_eq!(dispatch(text, &[&[0; 4]]), [[31, 21, 12, 2]]);
}

#[test]
fn atomics_know_their_sign_and_their_order_of_operands() {
    let text =
        "layout(local_size_x = 1) in; layout(std430) buffer B { int i; uint u; int c; int old; };
        void main() { atomicMin(i, -1); atomicMax(u, ~0u); old = atomicCompSwap(c, 5, 6); }";
    assert_eq!(
        dispatch(text, &[&[1, 1, 5, 0]]),
        [[u32::MAX, u32::MAX, 6, 5]]
    );
}

#[test]
fn counters_pass_through_functions_and_indices() {
    let text = "layout(local_size_x = 1) in; layout(std430) buffer B { uint r[3]; };
        layout(binding = 0) uniform atomic_uint first; layout(binding = 0, offset = 8) uniform atomic_uint more[2];
        uint bump(atomic_uint c) { return atomicCounterIncrement(c); }
        void main() { r[0] = bump(more[r[0]]); r[1] = atomicCounterDecrement(first); r[2] = atomicCounter(more[0]); }";
    let after = dispatch(text, &[&[1, 0, 0], &[10, 20, 30, 40]]);
    assert_eq!(after, [vec![40, 9, 30], vec![9, 20, 30, 41]]);
}

#[test]
fn a_block_with_no_packing_gets_the_usual_one_for_its_kind() {
    let blocks = interface("uniform U { float u[2]; }; buffer B { float b[2]; };").blocks;
    assert_eq!([blocks[0].len, blocks[1].len], [8, 2]);
}

#[test]
fn a_scalar_block_has_no_padding() {
    let text = "#version 450
        #extension GL_EXT_scalar_block_layout : require
        layout(scalar) buffer Tight { float a; vec3 b[2]; mat3 c; vec2 d; };
        layout(std430) uniform Loose { float e[3]; float f; };
        void main() {}";
    let blocks = accepted(check(&[Source::new("test", text)], &glsl())).blocks;
    let fields = blocks.iter().flat_map(|block| &block.fields);
    let offsets: Vec<_> = fields.map(|field| field.offset).collect();
    assert_eq!(offsets, [0, 1, 7, 16, 0, 3]);
}

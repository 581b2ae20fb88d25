//! Bindings that overlap are one memory.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use shadelane::{Backend, Buffer, Format, Layout, Texture};

use crate::{every_backend, glsl, on};

const BLOCKS: &str = "#version 430
    layout(local_size_x = 16) in;
    layout(binding = 0, std430) buffer A { uint a[]; };
    layout(binding = 1, std430) buffer B { uint b[]; };";

/// Runs one group on a buffer of 0, 1, 2 and so on, of which `a` and `b` each have a part.
#[track_caller]
fn assert_gives(body: &str, parts: [Range<usize>; 2], expected: impl Fn(u32) -> u32) {
    let text = format!("{BLOCKS} void main() {{ uint i = gl_LocalInvocationID.x; {body} }}");
    let kernel = glsl(&text);
    for backend in every_backend() {
        let words = Vec::from_iter((0..32).map(AtomicU32::new));
        let mut instance = kernel.clone();
        for (binding, part) in (0u32..).zip(parts.clone()) {
            (instance.set_buffer(binding, Buffer::shared(&words[part]))).unwrap();
        }
        instance.dispatch([1; 3], &on(backend)).unwrap();
        drop(instance);
        let found = Vec::from_iter(words.into_iter().map(AtomicU32::into_inner));
        assert_eq!(found, Vec::from_iter((0..32).map(&expected)), "{backend}");
    }
}

#[test]
fn a_load_sees_the_store_through_the_other_block() {
    let body = "uint old = a[i]; b[i] = old + 100u; a[i] += old;";
    assert_gives(body, [0..32, 0..32], |at| {
        if at < 16 { 2 * at + 100 } else { at }
    });
    let in_loop = "for (uint k = 0u; k < a[16]; k++) b[i] = a[i] + 1u;";
    assert_gives(
        in_loop,
        [0..32, 0..32],
        |at| if at < 16 { at + 16 } else { at },
    );
}

#[test]
fn an_atomic_keeps_its_turn() {
    let body = "atomicAdd(a[i], 5u); b[i] *= 2u; atomicMax(a[i], 20u);";
    let expected = |at: u32| {
        if at < 16 { (2 * at + 10).max(20) } else { at }
    };
    assert_gives(body, [0..32, 0..32], expected);
}

#[test]
fn a_barrier_shows_what_others_stored() {
    let body = "a[i] = 50u + i; barrier(); uint seen = b[15u - i]; barrier(); a[i] = seen;";
    assert_gives(
        body,
        [0..32, 0..32],
        |at| if at < 16 { 65 - at } else { at },
    );
}

#[test]
fn parts_that_overlap_keep_their_own_offsets_and_lengths() {
    // `b[i]` is `a[i + 8]` as far as `a` goes, and past its own end `b` takes no store.
    let body = "b[i] = 100u; a[i + 8u] += uint(b.length());";
    assert_gives(body, [0..16, 8..20], |at| match at {
        8..16 => 112,
        16..20 => 100,
        _ => at,
    });
}

#[test]
fn a_job_that_meets_a_nan_is_not_run_twice_over_its_own_input() {
    let body = "float x = float(a[i]) + (i == 9u ? uintBitsToFloat(0x7fc00000u) : 0.5);
        b[i] = uint(int(x) + 1);";
    assert_gives(body, [0..32, 0..32], |at| match at {
        9 => 1,
        ..16 => at + 1,
        _ => at,
    });
}

#[test]
fn an_image_and_two_blocks_of_one_binding_share_their_words() {
    let kernel = glsl(
        "#version 430
        layout(local_size_x = 1) in;
        layout(binding = 0, std430) buffer Whole { uint whole[]; };
        layout(binding = 0, std430) buffer Pairs { uvec2 pairs[]; };
        layout(binding = 0, r32ui) uniform uimage2D image;
        void main() {
            whole[1] = 7u;
            imageStore(image, ivec2(0, 1), uvec4(pairs[0].y * 2u));
            pairs[1].y = whole[2] + 1u;
        }",
    );
    for backend in [Backend::Auto, Backend::Reference] {
        let words: [AtomicU32; 4] = Default::default();
        let layout = Layout::new(Format::R32, 2, 2).with_rows(shadelane::RowOrder::Coordinate);
        let image = Texture::from_buffer(Buffer::shared(&words), layout).unwrap();
        let mut instance = kernel.clone();
        instance.set_buffer(0, Buffer::shared(&words)).unwrap();
        instance.set_image(0, image).unwrap();
        instance.dispatch([1; 3], &on(backend)).unwrap();
        drop(instance);
        assert_eq!(words.map(AtomicU32::into_inner), [0, 7, 14, 15]);
    }
}

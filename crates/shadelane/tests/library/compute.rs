//! Dispatches, buffers and storage images.

use shadelane::{Buffer, Format, Instance, Layout, RunOptions, Texture};

use crate::{dispatch, glsl};

fn kernel<'a>(local_size: &str, text: &str) -> Instance<'a> {
    glsl(&format!("#version 430\nlayout({local_size}) in;\n{text}"))
}

#[test]
fn each_invocation_runs_once_with_its_ids() {
    let kernel = kernel(
        "local_size_x = 3, local_size_y = 5, local_size_z = 2",
        "layout(binding = 0, std430) buffer Out { uint seen[]; };
        void main() {
            uvec3 size = gl_NumWorkGroups * gl_WorkGroupSize;
            uvec3 id = gl_WorkGroupID * gl_WorkGroupSize + gl_LocalInvocationID;
            seen[(id.z * size.y + id.y) * size.x + id.x] += id == gl_GlobalInvocationID ? 1u : 9u;
        }",
    );
    for groups in [[1, 1, 1], [37, 3, 2], [1, 1, 50], [4, 0, 1]] {
        let count = 30 * groups.iter().product::<u32>() as usize;
        let seen = dispatch(&kernel, groups, count + 1);
        assert_eq!(seen, [vec![1; count], vec![0]].concat(), "{groups:?}");
    }
    assert!(
        kernel
            .dispatch([1 << 30, 1, 1], &RunOptions::default())
            .is_err()
    );
}

#[test]
fn groups_share_memory_across_barriers() {
    let kernel = kernel(
        "local_size_x = 64",
        "layout(binding = 0, std430) buffer Out { uint total; uint sums[]; };
        shared uint part[64];
        void main() {
            uint me = gl_LocalInvocationID.x;
            part[me] = gl_GlobalInvocationID.x;
            for (uint half_size = 32u; half_size > 0u; half_size /= 2u) {
                barrier();
                if (me < half_size) part[me] += part[me + half_size];
            }
            if (me == 0u) { sums[gl_WorkGroupID.x] = part[0]; atomicAdd(total, part[0]); }
        }",
    );
    assert_eq!(dispatch(&kernel, [3, 1, 1], 4), [18336, 2016, 6112, 10208]);
}

#[test]
fn a_barrier_in_divergent_flow_does_not_hang() {
    let kernel = kernel(
        "local_size_x = 4",
        "layout(binding = 0, std430) buffer Out { uint passes[]; };
        void main() {
            uint me = gl_LocalInvocationID.x;
            for (uint i = 0u; i < me; i++) { barrier(); passes[me]++; }
        }",
    );
    assert_eq!(dispatch(&kernel, [1, 1, 1], 4), [0, 1, 2, 3]);
}

#[test]
fn accesses_outside_a_buffer_do_nothing() {
    let mut kernel = kernel(
        "local_size_x = 4",
        "layout(binding = 0, std430) buffer Out { uint to[]; };
        layout(binding = 1, std430) buffer In { uint from[]; };
        void main() {
            uint me = gl_LocalInvocationID.x;
            to[me] = from[me] + uint(from.length());
            to[me - 100u] = 9u;
        }",
    );
    kernel.set_buffer("In", Buffer::new(&[10u32, 20])).unwrap();
    assert_eq!(dispatch(&kernel, [1, 1, 1], 3), [12, 22, 2]);
}

#[test]
fn wrong_bindings_are_refused() {
    let mut kernel = kernel(
        "local_size_x = 1",
        "layout(binding = 0, std430) buffer Out { float result; };
        layout(binding = 0, std140) uniform Settings { vec4 first; float last; };
        void main() { result = last; }",
    );
    let mut refusal = |binding: shadelane::Binding, floats| {
        let buffer = Buffer::owned(vec![0; floats]);
        kernel.set_buffer(binding, buffer).unwrap_err().to_string()
    };
    assert!(refusal(0.into(), 5).contains("ambiguous"));
    assert!(refusal(1.into(), 5).contains("Settings (binding 0)"));
    assert!(refusal("Out".into(), 5).contains("must be writable"));
    assert!(refusal("Settings".into(), 4).contains("needs 20 bytes"));
}

#[test]
fn images_convert_clip_and_count() {
    let mut kernel = kernel(
        "local_size_x = 3, local_size_y = 2",
        "layout(binding = 0, rgba16f) readonly uniform image2D from;
        layout(binding = 1, rgba8) writeonly uniform image2D to;
        layout(binding = 2, r32ui) uniform uimage2D counter;
        void main() {
            ivec2 at = ivec2(gl_GlobalInvocationID.xy);
            imageStore(to, at, imageLoad(from, at) / float(imageSize(to).x));
            imageAtomicAdd(counter, ivec2(at.x, 0), 5u);
        }",
    );
    let from = Format::Rgba16Float.encode([2.0, 1.0, 8.0, 0.4]);
    let (mut to, mut counter) = ([7u32; 4], [1u32]);
    let image = |buffer, format, side| {
        Texture::from_buffer(buffer, Layout::new(format, side, side)).unwrap()
    };
    let images = [
        image(Buffer::new(&from), Format::Rgba16Float, 1),
        image(Buffer::writable(&mut to).unwrap(), Format::Rgba8, 2),
        image(Buffer::writable(&mut counter).unwrap(), Format::R32, 1),
    ];
    for (image, binding) in images.into_iter().zip(0u32..) {
        kernel.set_image(binding, image).unwrap();
    }
    kernel.dispatch([1, 1, 1], &RunOptions::default()).unwrap();
    assert_eq!(to, [0, 0, u32::from_le_bytes([255, 128, 255, 51]), 0]);
    assert_eq!(counter, [11]);
}

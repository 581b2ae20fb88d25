//! Numbers of 8, 16 and 64 bits, against Rust's own.

use shadelane::Buffer;

use crate::{dispatch, glsl};

const HEADER: &str = "#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_shader_8bit_storage : require
    #extension GL_EXT_shader_16bit_storage : require
    layout(local_size_x = 8) in;";

const OPERANDS: [u64; 8] = [
    0,
    1,
    0x7f,
    0xffff_ff80,
    0x1_0000_8001,
    0x8000_0000_0000_0000,
    0x1234_5678_9abc_def0,
    u64::MAX,
];

/// Checks an expression of `a` and `b` on each pair of operands.
#[track_caller]
fn check(expression: &str, expected: fn(u64, u64) -> u64) {
    let mut kernel = glsl(&format!(
        "{HEADER}
        layout(binding = 0, std430) buffer Out {{ uint64_t results[]; }};
        layout(binding = 1, std430) readonly buffer In {{ uint64_t operands[]; }};
        void main() {{
            uint64_t a = operands[gl_WorkGroupID.x], b = operands[gl_LocalInvocationID.x];
            results[gl_GlobalInvocationID.x] = uint64_t({expression});
        }}"
    ));
    let operands: &[u32] = bytemuck::cast_slice(&OPERANDS);
    kernel.set_buffer(1, Buffer::new(operands)).unwrap();
    let words = dispatch(&kernel, [8, 1, 1], 128);
    let results: Vec<u64> = bytemuck::pod_collect_to_vec(&words);
    let expected = OPERANDS.map(|a| OPERANDS.map(|b| expected(a, b)));
    assert_eq!(results, expected.as_flattened(), "{expression}");
}

#[test]
fn integers_of_64_bits() {
    check("a * b - b", |a, b| a.wrapping_mul(b).wrapping_sub(b));
    check("a / (b | 1ul)", |a, b| a / (b | 1));
    check("int64_t(a) >> (uint(b) & 63u)", |a, b| {
        (a as i64 >> (b & 63)) as u64
    });
    check("int64_t(a) < int64_t(b)", |a, b| {
        u64::from((a as i64) < b as i64)
    });
    check("floatBitsToUint(float(a))", |a, _| {
        (a as f32).to_bits().into()
    });
}

#[test]
fn narrow_integers_wrap() {
    check("uint8_t(a) + uint8_t(b)", |a, b| {
        (a as u8).wrapping_add(b as u8).into()
    });
    check("int8_t(a) * int8_t(b)", |a, b| {
        (a as i8).wrapping_mul(b as i8) as u64
    });
    check("max(int16_t(a), int16_t(b))", |a, b| {
        (a as i16).max(b as i16) as u64
    });
}

#[test]
fn each_operation_on_16_bit_floats_rounds() {
    // 2,049 is the first integer that they lack.
    check(
        "float16_t(2048 + int(a & 1ul)) + 1.0hf - 2040.0hf",
        |_, _| 8,
    );
}

#[test]
fn neighbours_store_bytes_of_one_word() {
    let kernel = glsl(&format!(
        "{HEADER}
        layout(binding = 0, std430) buffer Out {{ uint8_t bytes[]; }};
        void main() {{
            uint id = gl_GlobalInvocationID.x;
            if (id % 3u != 0u) bytes[id] = uint8_t(id);
        }}"
    ));
    let words = dispatch(&kernel, [500, 1, 1], 1000);
    let expected = (0..4000).map(|id| if id % 3 == 0 { 0 } else { id as u8 });
    assert_eq!(
        bytemuck::cast_slice::<_, u8>(&words),
        Vec::from_iter(expected)
    );
}

#[test]
fn what_glslang_takes_of_scopes_and_constants_is_read() {
    let kernel = glsl(&format!(
        "{HEADER}
        #extension GL_KHR_memory_scope_semantics : require
        layout(constant_id = 0) const uint UNSET = 0u;
        layout(binding = 0, std430) workgroupcoherent writeonly buffer Out {{ uint flags[]; }};
        shared uint seen[8], unused[UNSET];
        void main() {{
            uint packed = gl_LocalInvocationID.x;
            seen[packed] = packed;
            controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared,
                gl_SemanticsAcquireRelease);
            flags[packed] |= seen[7u - packed];
        }}"
    ));
    assert_eq!(dispatch(&kernel, [1, 1, 1], 8), [7, 6, 5, 4, 3, 2, 1, 0]);
}

//! Each way that a vector loads and stores, up to and past the ends of its buffer.

use crate::harness::assert_like_reference;

/// Text that defines `%index` from `%id`. No two invocations share an index.
const INDICES: [&str; 8] = [
    "%index = iadd %id, 0",
    "%index = isub %id, 5",
    "%index = iadd %id, 0x7ffffff0",
    "%scaled = imul %id, 3\n%index = iadd %scaled, 1",
    "%index = imul %id, 11",
    "%index = isub 60, %id",
    "%index = xor %id, 5",
    "%index = imul %id, 0x9e3779b1",
];

fn for_each_access(mut check: impl FnMut(&str, usize, &[u32])) {
    for index in INDICES {
        for (invocations, len) in [(1, 0), (7, 3), (70, 61), (131, 200)] {
            let input: Vec<u32> = (1000..1000 + len).collect();
            check(index, invocations, &input);
        }
    }
}

#[test]
fn loads() {
    for_each_access(|index, invocations, input| {
        let body = format!("{index}\n%word = load m0 %index\nstore m1 %id, %word");
        assert_like_reference(&body, invocations, input, invocations + 3);
    });
}

#[test]
fn stores_under_a_mask() {
    for_each_access(|index, invocations, input| {
        let body = format!(
            "{index}
             %bits = and %id, 0x25
             %stores:bool = ine %bits, 0x21
             if %stores {{
                 store m1 %index, %id
             }}"
        );
        assert_like_reference(&body, invocations, input, input.len());
    });
}

#[test]
fn atomics() {
    for_each_access(|index, invocations, input| {
        let body = format!(
            "{index}
             %old = atomic.add m1 %index, %id, 0
             %older = atomic.xor m1 %index, %old, 0"
        );
        assert_like_reference(&body, invocations, input, input.len());
    });
}

#[test]
fn bytes_of_a_word() {
    let input: Vec<u32> = (1..40u32).map(|n| n.wrapping_mul(0x9E37_79B1)).collect();
    for shift in [8, 16, 24] {
        let body = format!(
            "%word = load m0 %id
             %shifted = ushr %word, {shift}
             %byte = and %shifted, 255
             store m1 %id, %byte"
        );
        assert_like_reference(&body, input.len(), &input, input.len());
    }
}

//! `.npy` files as NumPy saves them.

#[allow(dead_code, reason = "no picture is read here")]
mod common;

use std::fs;

use common::Folder;

/// A shader that doubles the first six scalars of a block of this type.
fn doubling(type_name: &str) -> Folder {
    let shader = format!(
        "#version 430
        layout(local_size_x = 6) in;
        layout(std430) buffer B {{ {type_name} b[]; }};
        void main() {{ b[gl_GlobalInvocationID.x] *= 2; }}"
    );
    Folder::with(&[("double.comp", &shader)])
}

/// Runs it on an array of two rows and three columns, and gives its messages.
fn run(folder: &Folder, (dtype, is_fortran): (&str, bool), data: &[u8], status: i32) -> String {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': (2, 3), }}");
    let header = format!("{header:117}\n");
    let file = [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), data].concat();
    fs::write(folder.path("a.npy"), file).unwrap();
    let [_, messages] = folder.run(
        "run double.comp --groups 1 -b 0=a.npy --save 0=a.npy",
        status,
    );
    messages
}

fn saved<T: npyz::Deserialize>(folder: &Folder) -> Vec<T> {
    let array = npyz::NpyFile::new(fs::File::open(folder.path("a.npy")).unwrap()).unwrap();
    assert_eq!(
        (array.shape(), array.order()),
        (&[2, 3][..], npyz::Order::C)
    );
    array.into_vec().unwrap()
}

#[test]
fn numbers_of_any_type_and_order_become_the_blocks() {
    let rows = [1, 2, 3, -4, 5, 6i8];
    let columns = [1, -4, 2, 5, 3, 6i8];
    let halves = [0x3c00, 0x4000, 0x4200, 0xc400, 0x4500, 0x4600u16];
    let floats = [
        (
            ("<f8", false),
            rows.map(|n| f64::from(n).to_le_bytes()).concat(),
        ),
        (
            (">f4", false),
            rows.map(|n| f32::from(n).to_be_bytes()).concat(),
        ),
        (
            ("<f4", true),
            columns.map(|n| f32::from(n).to_le_bytes()).concat(),
        ),
        (("<f2", false), halves.map(u16::to_le_bytes).concat()),
    ];
    let integers = [
        (
            ("<i8", true),
            columns.map(|n| i64::from(n).to_le_bytes()).concat(),
        ),
        (
            ("<i4", false),
            rows.map(|n| i32::from(n).to_le_bytes()).concat(),
        ),
        (
            (">i2", false),
            rows.map(|n| i16::from(n).to_be_bytes()).concat(),
        ),
    ];
    let (of_floats, of_integers) = (doubling("float"), doubling("int"));
    for (form, data) in floats.iter().chain(&integers) {
        run(&of_floats, *form, data, 0);
        assert_eq!(
            saved::<f32>(&of_floats),
            rows.map(|n| f32::from(2 * n)),
            "{form:?}"
        );
    }
    for (form, data) in &integers {
        run(&of_integers, *form, data, 0);
        assert_eq!(
            saved::<i32>(&of_integers),
            rows.map(|n| i32::from(2 * n)),
            "{form:?}"
        );
    }
}

#[test]
fn triples_are_padded_for_a_vec3_array() {
    let folder = doubling("vec3");
    let numbers = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0f32];
    run(&folder, ("<f4", false), bytemuck::bytes_of(&numbers), 0);
    assert_eq!(saved::<f32>(&folder), numbers.map(|n| 2.0 * n));
}

#[test]
fn what_would_change_its_meaning_is_refused() {
    let folder = doubling("int");
    let large = (1i64 << 40).to_le_bytes().repeat(6);
    for (dtype, cause) in [
        ("<f8", "`B` holds integers"),
        ("<i8", "1099511627776, which does not fit int32"),
        ("<c8", "no such numbers"),
        ("<c16", "shorter than its shape"),
    ] {
        let messages = run(&folder, (dtype, false), &large, 1);
        assert!(messages.contains(cause), "{messages}");
    }
}

#[test]
fn floats_for_a_std140_array_each_get_their_own_vector() {
    let folder = doubling("float");
    let text = fs::read_to_string(folder.path("double.comp")).unwrap();
    fs::write(folder.path("double.comp"), text.replace("std430", "std140")).unwrap();
    let floats = [1f32, 2.0, 3.0, 4.0, 5.0, 6.0];
    run(
        &folder,
        ("<f4", false),
        floats.map(f32::to_le_bytes).as_flattened(),
        0,
    );
    assert_eq!(saved::<f32>(&folder), floats.map(|x| 2.0 * x));
}

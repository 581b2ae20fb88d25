import numpy as np
import pytest

import shadelane
from shadelane import InputError, Texture


def compute(declarations, body):
    return shadelane.glsl(f"""#version 430
        layout(local_size_x = 4) in; {declarations}
        void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}""")


DOUBLE = compute("layout(binding = 2, std430) buffer Numbers { float n[]; };", "n[i] *= 2.0;")
ADD = compute(
    "layout(binding = 0, std430) buffer A { int a[]; };"
    "layout(binding = 1, std430) buffer B { int b[]; };",
    "a[i] += b[i];",
)


def test_a_block_goes_by_its_name_its_member_or_its_binding():
    numbers = np.arange(8, dtype=np.float32)
    DOUBLE.run(2, Numbers=numbers)
    DOUBLE.run((2, 1), n=numbers)
    DOUBLE.run(2, {2: numbers})
    assert numbers.tolist() == list(range(0, 64, 8))


def test_a_contiguous_array_is_not_copied():
    shader = compute(
        "layout(binding = 0, std430) coherent buffer A { int a[]; };"
        "layout(binding = 1, std430) coherent buffer B { int b[]; };",
        "atomicAdd(a[i], 1); atomicAdd(b[i], 10);",
    )
    shared = np.zeros(4, np.int32)
    shader.run(1, a=shared, b=shared)
    assert shared.tolist() == [11] * 4


@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", ">f4"])
@pytest.mark.parametrize("part", [np.s_[:], np.s_[::2], np.s_[::-1, 1::2]])
def test_any_layout_is_written_back(dtype, part):
    array = np.arange(16).astype(dtype).reshape(4, 4).T
    expected = array.copy()
    expected[part] *= 2
    DOUBLE.run(4, n=array[part])
    assert np.array_equal(array, expected)


def test_what_is_only_read_may_be_a_list_or_read_only():
    sums, frozen = np.arange(4), np.ones(4, np.int32)
    frozen.flags.writeable = False
    ADD.run(1, a=sums, b=[10, 20, 30, 40])
    ADD.run(1, a=sums, b=frozen)
    assert sums.tolist() == [11, 22, 33, 44]


def test_triples_are_padded_and_structs_are_bytes():
    points = np.arange(12, dtype=np.float32).reshape(4, 3)
    compute("layout(std430) buffer P { vec3 p[]; };", "p[i] = p[i].zyx;").run(1, p=points)
    assert points[3].tolist() == [11, 10, 9]
    items = np.array([(0.5, 3)] * 4, [("mass", "f4"), ("count", "i4")])
    declarations = "struct S { float mass; int count; }; layout(std430) buffer B { S s[]; };"
    compute(declarations, "s[i].mass *= float(s[i].count);").run(1, s=items)
    assert items["mass"].tolist() == [1.5] * 4


def test_images_are_written_in_place():
    shader = compute("layout(r32f) uniform image2D o;", "imageStore(o, ivec2(i, 0), vec4(i));")
    upright, plain = np.zeros((2, 4), np.float32), np.zeros((2, 4))
    shader.run(1, images={0: upright})
    shader.run(1, o=Texture(plain, upright=False))
    assert upright.tolist() == plain[::-1].tolist() == [[0, 0, 0, 0], [0, 1, 2, 3]]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: DOUBLE.run(1, n=[1.0, 2.0]), "writable"),
        (lambda: DOUBLE.run(1, n=np.broadcast_to(np.float32(1), 4)), "writable"),
        (lambda: DOUBLE.run(1, n=np.arange(4)), "writes float32"),
        (lambda: DOUBLE.run(1, {0: np.zeros(4)}), r"Numbers \(binding 2\)"),
        (lambda: ADD.run(1, a=np.arange(4), b=np.ones(4)), "holds floats, but `B` holds integers"),
        (lambda: ADD.run(1, a=np.arange(4), b=[1 << 40]), "do not fit"),
        (lambda: DOUBLE.run(-1), "groups"),
        (lambda: DOUBLE.render(1, 1), "cannot be rendered"),
    ],
)
def test_bad_inputs_are_named(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_arrays_that_overlap_are_one_memory():
    shader = compute(
        "layout(binding = 0, std430) buffer A { int a[]; };"
        "layout(binding = 1, std430) readonly buffer B { int b[]; };",
        "int old = b[i]; a[i + 2u] = 7; a[i + 2u] += b[i] + old;",
    )
    numbers = np.arange(6, dtype=np.int32)
    shader.run(1, a=numbers, b=numbers[2:])
    assert numbers.tolist() == [0, 1, 16, 17, 18, 19]
    with pytest.raises(InputError, match="overlap"):
        shader.run(1, a=numbers, b=numbers[::2])


def test_floats_for_a_std140_array_each_get_their_own_vector():
    shader = compute("layout(binding = 0, std140) buffer A { float a[]; };", "a[i] *= 2.0;")
    numbers = np.arange(4, dtype=np.float32)
    shader.run(1, a=numbers)
    assert numbers.tolist() == [0, 2, 4, 6]

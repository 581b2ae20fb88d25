import pickle

import numpy as np
import pytest

import shadelane

LIBRARY = shadelane.glsl(
    """#version 330
    uniform float gain;
    in vec2 uv;
    struct Hit { float t; vec2 at[2]; };
    float scaled(vec2 p, float k) { return gain * k * length(p); }
    vec2 apply(mat3x2 m, vec3 v) { return m * v; }
    mat2 outer(vec2 a, vec2 b) { return outerProduct(a, b); }
    bool split(int n, out int result, inout uint seen) {
        result = n / 2; seen++; return n % 2 == 0;
    }
    Hit later(Hit hit, bool twice) { hit.t += twice ? 2.0 : 1.0; return hit; }
    float pick(float x) { return 1.0; }
    float pick(vec2 x) { return 2.0; }
    float slope(float x) { return dFdx(x); }""",
    library=True,
)


def test_arguments_broadcast_and_uniforms_are_keywords():
    scaled = LIBRARY.function("scaled")
    assert scaled([3, 4], 2, gain=10) == 100
    grid = scaled([[[3, 4]], [[6, 8]]], k=[1, 2, 3], gain=1)
    assert grid.tolist() == [[5, 10, 15], [10, 20, 30]]
    assert scaled(np.zeros((0, 2)), 1).shape == (0,)


def test_matrices_are_indexed_as_numpy_does():
    matrix = np.arange(6).reshape(2, 3)
    assert np.array_equal(LIBRARY.function("apply")(matrix, [1, 10, 100]), matrix @ [1, 10, 100])
    assert np.array_equal(LIBRARY.function("outer")([1, 2], [3, 5]), np.outer([1, 2], [3, 5]))


def test_out_parameters_follow_the_result():
    is_even, halves, seen = LIBRARY.function("split")([4, 7, 9], 5)
    assert is_even.tolist() == [True, False, False]
    assert (halves.tolist(), seen.tolist(), seen.dtype) == ([2, 3, 4], [6, 6, 6], np.uint32)


def test_a_struct_is_a_dict():
    hit = LIBRARY.function("later")({"t": 1, "at": [[1, 2], [3, 4]]}, [True, False])
    assert hit["t"].tolist() == [3, 2] and hit["at"][1].tolist() == [[1, 2], [3, 4]]


def test_an_overload_is_named_with_its_types():
    assert LIBRARY.function("pick(vec2)")([0, 0]) == 2
    with pytest.raises(shadelane.CompileError, match=r"pick\(float\)"):
        LIBRARY.function("pick")


@pytest.mark.parametrize(
    "shader",
    [
        shadelane.sksl(
            "float f(float x) { return x + 1; } half4 main(float2 p) { return p.xyxy; }"
        ),
        shadelane.glsl("float f(float x) { return x + 1.; } void mainImage(out vec4 c, vec2 p) {}"),
        shadelane.glsl("""#version 430
            layout(local_size_x = 8) in; float f(float x) { return x + 1.0; } void main() {}"""),
    ],
)
def test_a_function_of_any_stage_runs_and_pickles(shader):
    assert pickle.loads(pickle.dumps(shader.function("f")))([1, 2, 3]).tolist() == [2, 3, 4]


def test_mistakes_are_named():
    with pytest.raises(TypeError, match=r"\(p, k\)"):
        LIBRARY.function("scaled")([1, 2])
    with pytest.raises(shadelane.InputError, match="`p` is a vec2"):
        LIBRARY.function("scaled")([1, 2, 3], 1)
    with pytest.raises(shadelane.CompileError, match="derivative"):
        LIBRARY.function("slope")
    with pytest.raises(shadelane.CompileError, match="not defined"):
        LIBRARY.function("absent")

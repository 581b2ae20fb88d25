"""What glslang and spirv-opt make of a shader gives what the GLSL does."""

import subprocess

import numpy as np
import pytest

import shadelane

KERNEL = """#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_KHR_shader_subgroup_arithmetic : require
    layout(local_size_x = 32) in;
    layout(constant_id = 3) const int STEPS = 2;
    layout(push_constant) uniform Settings { mat2 turn; };
    layout(set = 0, binding = 0) buffer Points { vec2 points[]; };
    layout(set = 0, binding = 1) readonly buffer Weights { int8_t weights[]; };
    shared float row[32];
    struct Pair { vec2 point; float sum; };
    void advance(inout Pair pair, int step) {
        switch (step % 3) {
            case 0: pair.point = turn * pair.point;
            case 1: pair.sum += sin(pair.point.x); break;
            default: if (pair.sum > 0.5) return; pair.sum = float(float16_t(pair.sum) * 3.0hf);
        }
    }
    void main() {
        uint id = gl_GlobalInvocationID.x, me = gl_LocalInvocationIndex;
        Pair pair = Pair(points[id], float(weights[id]));
        for (int step = 0; step < STEPS; step++) {
            if (step == int(me)) continue;
            advance(pair, step);
        }
        row[me] = pair.sum;
        barrier();
        points[id] = vec2(row[31u - me], subgroupAdd(pair.point.y));
    }"""

SAMPLING = """#version 450
    layout(binding = 0) uniform texture2D picture;
    layout(binding = 1) uniform sampler how;
    layout(location = 0) out vec4 color;
    void main() { color = texture(sampler2D(picture, how), vec2(gl_FragCoord.x * 0.5, 0.5)); }"""


def translate(folder, text, stage, *options, optimise=False):
    source, module = folder / f"shader.{stage}", folder / "shader.spv"
    source.write_text(text)
    command = ["glslang", "-V", "--target-env", "vulkan1.2", *options, source, "-o", module]
    subprocess.run(command, check=True)
    if optimise:
        subprocess.run(["spirv-opt", "-O", module, "-o", module], check=True)
    return module


@pytest.mark.parametrize("optimise", [False, True])
def test_a_kernel_gives_the_values_of_its_glsl(tmp_path, optimise):
    module = translate(tmp_path, KERNEL, "comp", optimise=optimise)
    results = []
    for shader in (
        shadelane.glsl(KERNEL, constants={3: 7}),
        shadelane.load(module, constants={3: 7}),
    ):
        points = np.linspace(-1, 1, 128, dtype=np.float32).reshape(64, 2)
        weights = np.arange(-32, 32, dtype=np.int8)
        shader.run(2, {0: points, 1: weights}, turn=[0.5, 1, -1, 0.25])
        results.append(points)
    assert len(np.unique(results[0][:, 0])) > 50
    np.testing.assert_allclose(*results, rtol=1e-5 if optimise else 0)


def test_a_separate_sampler_decides_the_wrap(tmp_path):
    shader = shadelane.load(translate(tmp_path, SAMPLING, "frag"))
    picture = np.array([[[0, 0, 0, 255], [255, 0, 0, 255]]], dtype=np.uint8)
    for how, reds in [("nearest,repeat", [0, 255, 0, 255]), ("nearest,clamp", [0, 255, 255, 255])]:
        assert shader.render(4, 1, picture=picture, how=how)[0, :, 0].tolist() == reds


def test_a_nan_is_found_on_its_line(tmp_path):
    text = """#version 450
        layout(location = 0) out vec4 color;
        void main() {
            color = vec4(sqrt(1.0 - gl_FragCoord.x));
        }"""
    shader = shadelane.load(translate(tmp_path, text, "frag", "-g"))
    assert "sqrt(1.0 - gl_FragCoord.x)" in str(shader.find_nan(4, 1))


def test_a_damaged_module_is_refused_or_read(tmp_path):
    words = np.fromfile(translate(tmp_path, KERNEL, "comp"), dtype=np.uint32)
    random, refusals = np.random.default_rng(0), 0
    for _ in range(2000):
        damaged = words.copy()
        damaged[random.integers(5, len(words))] = random.choice(words)
        try:
            shadelane.spirv(damaged.tobytes())
        except shadelane.CompileError:
            refusals += 1
    assert refusals > 500


def test_printing(capfd):
    shadelane.glsl("""#version 450
        #extension GL_EXT_debug_printf : require
        layout(local_size_x = 2) in;
        void main() { debugPrintfEXT("%u: %.1f", gl_LocalInvocationIndex, 1.5); }""").run(1)
    assert capfd.readouterr().err.splitlines() == ["0: 1.5", "1: 1.5"]

"""Python and the command line do the same things, with the same files."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageSequence

import shadelane

RAMP = "half4 main(float2 xy) { return half4(xy / 7, 0.3, 1); }"
COPY = "uniform shader image; half4 main(float2 xy) { return image.eval(xy); }"
ROOT = """void mainImage(out vec4 c, vec2 p) {
    float root = sqrt(p.x - 2.0);
    c = vec4(root, 0, 0, 1);
}"""
DEPTHS = [("png", "u1"), ("png", "u2"), ("exr", "f4"), ("npy", "f4"), ("npy", "f2"), ("npy", "u2")]


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ramp.sksl").write_text(RAMP)
    (tmp_path / "root.glsl").write_text(ROOT)

    def run(words, status=0):
        line = [sys.executable, "-m", "shadelane", *words.split()]
        done = subprocess.run(line, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize(("extension", "dtype"), DEPTHS)
def test_the_command_takes_golden_pictures_from_python(command, extension, dtype):
    picture = shadelane.sksl(RAMP).render(6, 4, dtype=dtype)
    shadelane.expect(picture, f"golden.{extension}", update=True)
    command(f"render ramp.sksl --expect golden.{extension}")
    command(f"render root.glsl --expect golden.{extension}", status=1)


@pytest.mark.parametrize(
    ("words", "dtype"), [("g.png", "u1"), ("g.png --depth 16", "u2"), ("g.exr", "f4")]
)
def test_python_takes_golden_pictures_from_the_command(command, words, dtype):
    command(f"render ramp.sksl --size 6x4 --update --expect {words}")
    picture, golden = shadelane.sksl(RAMP).render(6, 4, dtype=dtype), words.split()[0]
    shadelane.expect(picture, golden)
    with pytest.raises(AssertionError):
        shadelane.expect(picture[::-1], golden)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f2", "f4"])
def test_golden_arrays_that_numpy_saved_pass(command, dtype):
    picture = shadelane.sksl(RAMP).render(6, 4, dtype=dtype)
    np.save("golden.npy", picture)
    shadelane.expect(picture, "golden.npy")
    command("render ramp.sksl --expect golden.npy")


def test_a_deep_picture_keeps_its_bits(command):
    command("render ramp.sksl --size 6x4 --depth 16 -o deep.png")
    copy = shadelane.sksl(COPY).render(image="deep.png", dtype="u2")
    assert np.array_equal(copy, shadelane.sksl(RAMP).render(6, 4, dtype="u2"))


def test_a_colour_profile_passes_through_a_filter(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.new("RGB", (4, 4), "teal").save(tmp_path / "in.jpg", icc_profile=profile)
    shadelane.sksl(COPY).render(image=tmp_path / "in.jpg").save(tmp_path / "out.png")
    assert Image.open(tmp_path / "out.png").info["icc_profile"] == profile


def test_frames_are_saved_as_the_command_saves_them(command, tmp_path):
    (tmp_path / "clock.sksl").write_text(
        "uniform float iTime; half4 main(float2 xy) { return half4(iTime, xy / 8, 1); }"
    )
    shadelane.load("clock.sksl").frames(range(2, 5), 8, 6, fps=10).save("ours.gif")
    command("render clock.sksl --size 8x6 --frames 2..5 --fps 10 -o theirs.gif")
    assert (tmp_path / "ours.gif").read_bytes() == (tmp_path / "theirs.gif").read_bytes()
    frames = ImageSequence.Iterator(Image.open("ours.gif"))
    assert [frame.convert("RGB").getpixel((0, 0))[0] for frame in frames] == [51, 77, 102]


def test_a_nan_is_found_and_traced():
    shader = shadelane.glsl(ROOT)
    [fault] = shader.find_nan(4, 3)
    assert (fault.line, fault.expression, fault.occurrences) == (2, "sqrt(p.x - 2.0)", 6)
    assert np.isnan(shader.trace(fault.example, 4, 3).color[0])
    assert "root = 0.7071" in str(shader.trace((2, 0), 4, 3))


def test_a_port_draws_what_its_original_does():
    shader = shadelane.glsl("void mainImage(out vec4 c, vec2 p) { c = vec4(p / 8.0, 0, 1); }")
    assert np.array_equal(shadelane.sksl(shader.port()).render(8, 4), shader.render(8, 4))


@pytest.mark.parametrize("gpu", ["r700", "bifrost"])
def test_a_cost_report_is_that_of_the_command(command, gpu):
    printed = command(f"compile root.glsl --target {gpu} --json")
    assert shadelane.load("root.glsl").cost(gpu) == json.loads(printed)


def test_a_size_reaches_the_tail():
    shader = shadelane.glsl("""#version 430
        layout(local_size_x = 64) in;
        buffer X { float x[]; };
        void main() { x[gl_GlobalInvocationID.x] += 1.0; }""")
    x = np.zeros(100, np.float32)
    shader.run(size=len(x), x=x)
    assert x.tolist() == [1] * 100

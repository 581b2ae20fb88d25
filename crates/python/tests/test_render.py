import io
import pickle

import numpy as np
import pytest
from PIL import Image

import shadelane
from shadelane import InputError, ShaderWarning, Texture

COPY = shadelane.sksl("uniform shader image; half4 main(float2 xy) { return image.eval(xy); }")
FLAT = shadelane.sksl("uniform float4 color; half4 main(float2 xy) { return color; }")
RAMP = shadelane.glsl("""uniform vec2 u_resolution;
    void main() { gl_FragColor = vec4(gl_FragCoord.xy / u_resolution, 0.0, 1.0); }""")
SAMPLE = shadelane.glsl("""uniform sampler2D image; varying vec2 uv;
    void main() { gl_FragColor = texture2D(image, uv); }""")


def photo(height=6, width=8):
    pixels = np.random.default_rng(1).integers(0, 256, (height, width, 4), np.uint8)
    pixels[..., 3] = 255
    return pixels


@pytest.mark.parametrize(
    ("dtype", "pixel"),
    [
        (np.uint8, [255, 128, 0, 128]),
        (np.uint16, [65535, 32768, 0, 32768]),
        (np.float16, [1, 0.5, 0, 0.5]),
        (np.float32, [1, 0.5, 0, 0.5]),
    ],
)
def test_each_type_holds_the_straight_colour(dtype, pixel):
    picture = FLAT.render(3, 2, dtype=dtype, color=(0.5, 0.25, 0, 0.5))
    assert (picture.shape, picture.dtype) == ((2, 3, 4), dtype)
    assert picture[1, 2].tolist() == pixel


def test_the_size_comes_from_keywords_or_arrays():
    assert RAMP.render(width=3, height=2).shape == RAMP.render(size=(3, 2)).shape == (2, 3, 4)
    assert COPY.render(image=photo()).shape == (6, 8, 4)
    sized = shadelane.sksl("uniform float width; half4 main(float2 xy) { return half4(width); }")
    assert sized.render(1, 1, width=1)[0, 0, 3] == 255


@pytest.mark.parametrize("shader", [COPY, SAMPLE])
@pytest.mark.parametrize(
    "arrange",
    [
        lambda a: a,
        lambda a: a[1:5, 2:7],
        lambda a: a[::-1, ::2],
        lambda a: a.transpose(1, 0, 2),
        np.asfortranarray,
        lambda a: np.broadcast_to(a[:1], a.shape),
        lambda a: np.frombuffer(b"x" + a.tobytes(), np.uint8, offset=1).reshape(a.shape),
    ],
)
def test_any_layout_reads_the_same(shader, arrange):
    pixels = arrange(photo())
    assert np.array_equal(shader.render(image=pixels), pixels)


def test_any_type_of_picture_reads_the_same(tmp_path):
    pixels = photo()
    Image.fromarray(pixels).save(tmp_path / "in.png")
    deep = pixels.astype(np.uint16) * 257
    forms = [
        pixels[..., :3],
        pixels[..., :3].copy(),
        pixels / 255,
        deep,
        deep.astype(">u2"),
    ]
    for form in [*forms, Image.fromarray(pixels), tmp_path / "in.png"]:
        assert np.array_equal(COPY.render(image=form), pixels)
    assert np.array_equal(COPY.render(image=pixels[..., 0])[..., 2], pixels[..., 0])


def test_out_is_drawn_in_place_whatever_its_layout():
    whole, canvas = RAMP.render(4, 3), np.zeros((5, 8, 4), np.uint8)
    assert np.shares_memory(RAMP.render(out=canvas[1:4, 2:6]), canvas)
    assert np.array_equal(canvas[1:4, 2:6], whole) and canvas.sum() == whole.sum()
    for out in [canvas[:3, ::2], np.zeros((3, 4, 3), np.uint8)]:
        RAMP.render(out=out)
        assert np.array_equal(out, whole[..., : out.shape[2]])
    assert RAMP.render(out=np.zeros((1, 1, 4))).tolist() == [[[0.5, 0.5, 0, 1]]]


def test_a_picture_can_be_filtered_onto_itself():
    mirror = shadelane.sksl("""uniform shader image;
        half4 main(float2 xy) { return image.eval(float2(300 - xy.x, 40 - xy.y)); }""")
    pixels = photo(40, 300)
    expected = pixels[::-1, ::-1].copy()
    mirror.render(image=pixels, out=pixels)
    assert np.array_equal(pixels, expected)


def test_a_region_has_the_bits_of_the_whole():
    assert np.array_equal(
        RAMP.render(50, 40, region=(7, 9, 20, 5)), RAMP.render(50, 40)[9:14, 7:27]
    )


def test_samplers_and_row_order():
    shifted = shadelane.sksl("uniform shader p; half4 main(float2 xy) { return p.eval(xy + 2); }")
    drawn = shifted.render(p=Texture(photo(), "nearest", "repeat"))
    assert np.array_equal(drawn, np.roll(photo(), (-2, -2), (0, 1)))
    assert np.array_equal(SAMPLE.render(image=Texture(photo(), upright=False)), photo()[::-1])


def test_children_filters_and_colours():
    assert COPY.render(1, 1, image=FLAT.bind(color=(0, 1, 0, 1))).tolist() == [[[0, 255, 0, 255]]]
    assert SAMPLE.render(1, 1, image=(1, 0, 0)).tolist() == [[[255, 0, 0, 255]]]
    swap = shadelane.sksl("half4 main(half4 c) { return c.bgra; }")
    assert np.array_equal(swap.render(src=photo()), photo()[..., [2, 1, 0, 3]])


def test_matrices_structs_and_arrays_as_uniforms():
    shader = shadelane.glsl("""#version 330
        struct Light { float gain; };
        uniform mat2 m; uniform Light lights[2]; uniform int counts[2]; out vec4 color;
        void main() { color = vec4(m * vec2(1, 10), lights[1].gain, counts[1]); }""")
    shader = shader.bind(lights=[{"gain": 5}, {"gain": 6}], counts=np.array([7, 8]))
    for matrix in [np.array([[1, 2], [3, 4]]), [[1, 2], [3, 4]], (1, 3, 2, 4)]:
        assert shader.render(1, 1, dtype="f4", m=matrix).tolist() == [[[21, 43, 6, 8]]]


def test_frames_have_their_time_and_progress():
    clock = shadelane.glsl("""uniform float u_time, progress; uniform int u_frame;
        void main() { gl_FragColor = vec4(u_time, u_frame, progress, 1); }""")
    frames = [f[0, 0, :3].tolist() for f in clock.frames(range(2, 5), 1, 1, fps=4, dtype="f4")]
    assert frames == [[0.5, 2, 0], [0.75, 3, 0.5], [1, 4, 1]]


def test_a_notebook_gets_a_png_and_sums_are_numbers():
    picture = COPY.render(image=photo())
    assert np.array_equal(Image.open(io.BytesIO(picture._repr_png_())), photo())
    assert picture[0]._repr_png_() is None
    assert isinstance(picture.max(), np.uint8)


def test_a_compile_error_carries_its_diagnostics_through_pickle():
    with pytest.raises(shadelane.CompileError) as raised:
        shadelane.sksl("half4 main(float2 xy) {\n    return red;\n}")
    error = pickle.loads(pickle.dumps(raised.value))
    assert [(d.severity, d.line, d.column) for d in error.diagnostics] == [("error", 2, 12)]
    assert "return red;" in str(error)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: FLAT.render(1, 1, colour=1), r"no input `colour`; it has color \(float4\)"),
        (lambda: FLAT.render(1, 1, color=(1, 2)), "takes 4 numbers"),
        (lambda: FLAT.render(1, 1, color="red"), "takes numbers"),
        (lambda: RAMP.render(0, 1), "above 0"),
        (lambda: RAMP.render(10**6, 10**6), "limit"),
        (lambda: RAMP.render(4, 4, region=(3, 3, 2, 2)), "not inside"),
        (lambda: RAMP.render(4, 4, out=photo()), "4 rows"),
        (lambda: COPY.render(image=np.zeros((2, 2, 4), int)), "not int64"),
        (lambda: COPY.render(image=Texture(photo(), "cubic")), "cubic"),
    ],
)
def test_bad_inputs_are_named(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_a_missing_input_is_warned_of():
    with pytest.warns(ShaderWarning, match="image.color"):
        COPY.render(1, 1, image=FLAT)


def test_every_back_end_gives_the_same_bits():
    pictures = [RAMP.render(9, 5, dtype="f4", backend=name) for name in shadelane.backends()]
    assert len(pictures) > 2 and all(np.array_equal(own, pictures[0]) for own in pictures)


def test_half_rounds_to_16_bits():
    text = "uniform half x; half4 main(float2 xy) { return half4(x + 1); }"
    for half, expected in [(False, 2049), (True, 2048)]:
        picture = shadelane.sksl(text, half=half).render(
            1, 1, x=2048, dtype=np.float32, premultiplied=True
        )
        assert picture[0, 0, 0] == expected


def test_a_mistake_is_named_as_the_caller_wrote_it(tmp_path):
    white = shadelane.sksl("half4 main(float2 xy) { return half4(1); }")
    with pytest.raises(shadelane.InputError, match=r"\(3, 0, 2, 2\) is not inside the 4x4"):
        white.render(4, 4, region=(3, 0, 2, 2))
    (tmp_path / "plain").touch()
    with pytest.raises(OSError, match=r"plain.white\.png"):
        white.render(1, 1, time_limit=None).save(tmp_path / "plain" / "white.png")
    with pytest.raises(TypeError, match=r"shadelane\.load"):
        shadelane.sksl(tmp_path / "white.sksl")

import numpy as np
import pytest

import shadelane

PROJECT = """
[buffer_a]
code = '''uniform float step;
    void mainImage(out vec4 c, vec2 p) {
        c = texture(iChannel0, p) + step * texture(iChannel1, p);
    }'''
iChannel0 = "buffer_a"
iChannel1 = "white.png"

[image]
code = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p); }"
iChannel0 = "buffer_a"
"""


def test_a_project_feeds_back_and_reads_its_pictures(tmp_path):
    (tmp_path / "sum.toml").write_text(PROJECT)
    project = shadelane.Project(tmp_path / "sum.toml")
    with pytest.raises(shadelane.InputError, match=r"white\.png"):
        project.render(1, 1, step=1)
    grey = {"iChannel1": np.full((1, 1), 0.5)}
    assert project.render(1, 1, frame=9, dtype="f4", step=1, buffer_a=grey)[0, 0, 0] == 5
    np.full((1, 1, 4), 255, np.uint8).view(shadelane.Picture).save(tmp_path / "white.png")
    frames = project.frames(range(1, 6, 2), 1, 1, dtype="f4", step=10)
    assert [frame[0, 0, 0] for frame in frames] == [20, 40, 60]


def test_a_comparison_finds_the_worst_pixel():
    expected = np.zeros((2, 3, 4), np.float32)
    expected[0, 0] = np.nan
    actual = expected.copy()
    assert shadelane.compare(actual, expected).different == 0
    actual[1, 2, 1], actual[0, 1, 0] = 1, 0.001
    found = shadelane.compare(actual, expected, tolerance=1)
    assert (found.different, found.largest, found.worst) == (1, 255, (2, 1))


@pytest.mark.parametrize(("name", "dtype"), [("a.png", np.uint8), ("a.npy", np.uint16)])
def test_expect_fails_until_updated(tmp_path, name, dtype):
    picture, golden = np.full((2, 2, 4), 200, dtype), tmp_path / "golden" / name
    with pytest.raises(AssertionError, match="no such golden"):
        shadelane.expect(picture, golden)
    shadelane.expect(picture, golden, update=True)
    picture[1, 0, 2] += 2
    with pytest.raises(AssertionError, match="1 of 4 pixels"):
        shadelane.expect(picture, golden)
    assert shadelane.Picture.read(golden.with_name("a.diff.png"))[1, 4, 0] == 255
    shadelane.expect(picture, golden, tolerance=2)
    assert [file.name for file in golden.parent.iterdir()] == [name]


def test_feedback_plays_at_the_sites_rate_unless_one_is_given(tmp_path):
    clock = PROJECT.replace("c = texture(iChannel0, p); }", "c = vec4(iTime, iFrame, 0, 1); }")
    (tmp_path / "clock.toml").write_text(clock)
    project = shadelane.Project(tmp_path / "clock.toml")
    inputs = {"dtype": np.float32, "step": 1, "iChannel1": np.ones((1, 1, 4), np.float32)}
    for rate, seconds in [({}, 0.5), ({"fps": 30}, 1.0)]:
        (picture,) = project.frames(range(30, 31), 1, 1, **rate, **inputs)
        assert picture[0, 0, :2].tolist() == [seconds, 30]


def test_a_read_only_file_is_not_replaced(tmp_path):
    path = tmp_path / "locked.png"
    path.write_bytes(b"old")
    path.chmod(0o444)
    picture = shadelane.sksl("half4 main(float2 p) { return half4(1); }").render(1, 1)
    with pytest.raises(PermissionError, match="read-only"):
        picture.save(path)
    assert path.read_bytes() == b"old"

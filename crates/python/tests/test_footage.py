"""Videos, folders, sounds and hosts' passes."""

import shutil
import subprocess
import wave

import numpy as np
import pytest

import shadelane

INVERT = "uniform shader image; half4 main(float2 p) { return half4(1 - image.eval(p).rgb, 1); }"
COUNT = """#iChannel0 "self"
void mainImage(out vec4 c, vec2 p) {
    c = texture(iChannel0, p) + sqrt(iFrame == 3 ? -1.0 : 0.04);
}
vec2 mainSound(float t) { return vec2(0.5, -t); }"""


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_a_video_gives_its_frames_and_a_file_like_the_command(tmp_path):
    source = "color=s=32x16:r=12:d=1,format=rgb24,geq=r=N*20:g=0:b=0"
    make = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, "-c:v", "png", "in.mov"]
    subprocess.run(make, cwd=tmp_path, check=True)
    (tmp_path / "a.sksl").write_text(INVERT)
    shader = shadelane.load(tmp_path / "a.sksl")
    frames = list(shader.frames(image=tmp_path / "in.mov"))
    assert [frame[15, 31, 0] for frame in frames] == [255 - 20 * n for n in range(12)]
    assert shader.render(image=tmp_path / "in.mov", time=0.5)[0, 0, 0] == 135
    shader.frames(image=tmp_path / "in.mov", duration=0.5).save(tmp_path / "python.y4m")
    words = "shadelane render a.sksl -i image=in.mov --duration 0.5 -o command.y4m"
    subprocess.run(words.split(), cwd=tmp_path, check=True)
    assert (tmp_path / "python.y4m").read_bytes() == (tmp_path / "command.y4m").read_bytes()


def test_a_folder_is_filtered_under_its_names(tmp_path):
    for name, side in ("a", 2), ("b", 3):
        np.full((side, side, 4), 255, np.uint8).view(shadelane.Picture).save(
            tmp_path / f"in/{name}.png"
        )
    shadelane.sksl(INVERT).frames(image=tmp_path / "in").save(f"{tmp_path}/out/")
    assert shadelane.Picture.read(tmp_path / "out/b.png").tolist() == [[[0, 0, 0, 255]] * 3] * 3


def test_fitting_samples_and_hex_colours():
    wide = shadelane.Texture(np.full((1, 3, 4), 255, np.uint8), fit="fit")
    assert shadelane.sksl(INVERT).render(3, 3, image=wide)[:, 1, 0].tolist() == [255, 0, 255]
    edge = shadelane.sksl(
        "uniform half3 k; half4 main(float2 p) { return (k * step(p.x, 0.25)).rgb1; }"
    )
    assert edge.render(1, 1, k="#ff8800", samples=4)[0, 0].tolist() == [64, 34, 0, 255]


def test_a_hosts_shader_is_a_project(tmp_path):
    (tmp_path / "count.glsl").write_text(COUNT)
    project = shadelane.Project(tmp_path / "count.glsl")
    assert project.render(1, 1, frame=2)[0, 0, 0] == 153
    [fault] = project.find_nan(1, 1, frame=9)
    assert (fault.line, fault.frame, fault.pass_name) == (3, 3, "backbuffer")
    assert project.trace((0, 0), 1, 1, frame=1).color[0] == pytest.approx(0.4)
    project.frames(None, 1, 1, duration=0.5).save(tmp_path / "a.wav")
    with wave.open(str(tmp_path / "a.wav")) as sound:
        samples = np.frombuffer(sound.readframes(1 << 20), "<i2").reshape(-1, 2)
    assert len(samples) == 22050
    assert samples[11025].tolist() == [16384, -8192]
    with pytest.warns(shadelane.ShaderWarning, match="trails/image.glsl:2"):
        ported = shadelane.load("examples/trails/trails.toml", pass_name="image").port()
    assert "half4 main" in ported

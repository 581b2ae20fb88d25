"""Renders, filters and computes. It writes its pictures to the current folder."""

from pathlib import Path

import numpy as np

import shadelane

EXAMPLES = Path(__file__).parent.parent

sky = shadelane.load(EXAMPLES / "aurora.sksl").render(640, 360, time=2)
halftone = shadelane.load(EXAMPLES / "halftone.agsl")
halftone.render(image=sky, pitch=6).save("halftone.png")

saxpy = shadelane.glsl("""#version 430
    layout(local_size_x = 64) in;
    layout(binding = 0) readonly buffer X { float x[]; };
    layout(binding = 1) buffer Y { float y[]; };
    uniform float a;
    void main() { uint i = gl_GlobalInvocationID.x; y[i] += a * x[i]; }
""")
x, y = np.arange(4096, dtype=np.float32), np.ones(4096, np.float32)
saxpy.run(4096 // 64, x=x, y=y, a=2)
assert np.array_equal(y, 2 * x + 1)

trails = shadelane.Project(EXAMPLES / "trails" / "trails.toml")
trails.render(320, 180, frame=90).save("trails.png")
print("wrote halftone.png and trails.png")

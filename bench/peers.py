"""Times a case on Mesa llvmpipe or on Skia's CPU back end. `compare.py` runs this.

It reads `case.pickle`, prints the times as JSON, and saves the result as `theirs.npy`.
"""

import argparse
import json
import pickle
import re
import struct
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from cases import BUFFER_FLOATS, HEIGHT, WIDTH, Case
from numpy.typing import NDArray
from PIL import Image

# One call draws a frame or runs a dispatch, and the other reads the result.
Job = tuple[Callable[[], object], Callable[[], NDArray[Any]]]

WARM_UP_EFFECT = Case("effect", "half4 main(vec2 p) { return p.xyxy; }", ".sksl")
WARM_UP_KERNEL = Case(
    "kernel", "#version 430\nlayout(local_size_x = 1) in; void main() {}", ".comp", groups=[1, 1, 1]
)


def sksl_as_glsl(source: str) -> str:
    """Enough for the effects beside this file, which keep to what both languages share."""
    source = source.replace("half4 main(", "vec4 effect(").replace("half4", "vec4")
    source = source.replace("iImage.eval(", "sampleImage(").replace(
        "uniform shader iImage;",
        "uniform sampler2D iImage;\n"
        "vec4 sampleImage(vec2 p) { return textureLod(iImage, p / iResolution, 0.0); }",
    )
    return f"#version 330\n{source}\nout vec4 o; void main() {{ o = effect(gl_FragCoord.xy); }}"


def vertex_shader_for(fragment: str) -> str:
    version = re.findall(r"#\s*version\s+(\d+)( es)?", fragment) or [("110", "")]
    number, profile = version[0]
    storage = "in" if int(number) >= 130 else "attribute"
    body = "void main() { gl_Position = vec4(corner, 0.0, 1.0); }"
    return f"#version {number}{profile}\n{storage} vec2 corner; {body}"


def pixels(path: Path) -> NDArray[np.uint8]:
    return np.array(Image.open(path).convert("RGBA"))


class Llvmpipe:
    def __init__(self, folder: Path) -> None:
        import moderngl

        backend: dict[str, Any] = {"backend": "egl"}
        self.gl = moderngl.create_context(standalone=True, require=450, **backend)
        self.target = self.gl.framebuffer(self.gl.texture((WIDTH, HEIGHT), 4))
        self.target.use()
        self.corners = self.gl.buffer(np.array([-1, -1, 3, -1, -1, 3], "f4").tobytes())
        self.input = self.gl.buffer(np.load(folder / "input.npy").tobytes())
        self.output = self.gl.buffer(reserve=4 * BUFFER_FLOATS)
        self.input.bind_to_storage_buffer(0)
        self.output.bind_to_storage_buffer(1)

    def bind(self, case: Case) -> None:
        self.output.clear()
        for unit, texture in enumerate(case.textures.values()):
            image = pixels(texture.file)[:: 1 if case.suffix == ".sksl" else -1]
            bound = self.gl.texture((image.shape[1], image.shape[0]), 4, image.tobytes())
            bound.repeat_x = bound.repeat_y = texture.wrap == "repeat"
            if texture.filter == "nearest":
                bound.filter = (self.gl.NEAREST, self.gl.NEAREST)
            if texture.filter == "mipmap":
                bound.build_mipmaps()
            bound.use(unit)

    def compile(self, case: Case) -> Job:
        source = case.peer_source or case.source
        program: Any
        if case.groups:
            program = self.gl.compute_shader(source)
        else:
            source = sksl_as_glsl(source) if case.suffix == ".sksl" else source
            # Full precision, as the corpus's own pictures have, and as Shadelane computes.
            source = re.sub(r"\b(mediump|lowp)\b", "highp", source)
            program = self.gl.program(vertex_shader_for(source), source)
            triangle = self.gl.vertex_array(program, [(self.corners, "2f", "corner")])
        units = {name: [float(unit)] for unit, name in enumerate(case.textures)}
        for name, values in (case.uniforms | units).items():
            if name in program:
                uniform = program[name]
                words = np.array(values, "f4" if uniform.fmt.endswith("f") else "i4")
                # The driver trims an array to the elements that the shader reads.
                uniform.write(words[: uniform.array_length * uniform.dimension].tobytes())

        def run() -> None:
            if case.groups:
                program.run(*case.groups)
            else:
                triangle.render(vertices=3)
            self.gl.finish()

        def read() -> NDArray[Any]:
            if case.groups:
                return np.frombuffer(self.output.read(), np.float32)
            rows = np.frombuffer(self.target.read(components=4), np.uint8)
            return rows.reshape(HEIGHT, WIDTH, 4)[:: 1 if case.suffix == ".sksl" else -1]

        return run, read


class Skia:
    def __init__(self, folder: Path) -> None:
        import skia

        self.skia = skia
        self.format = (skia.kRGBA_8888_ColorType, skia.kPremul_AlphaType)
        self.surface = skia.Surface.MakeRaster(skia.ImageInfo.Make(WIDTH, HEIGHT, *self.format))
        image = skia.Image.fromarray(pixels(folder / "input.png"), *self.format)
        self.child = image.makeShader(skia.SamplingOptions(skia.FilterMode.kLinear))

    def bind(self, case: Case) -> None:
        """Every child is the one input image."""

    def compile(self, case: Case) -> Job:
        skia = self.skia
        effect = skia.RuntimeEffect.MakeForShader(case.source)
        packed = b""
        for uniform in effect.uniforms():
            values = case.uniforms[uniform.name]
            code = "i" if uniform.type.name.startswith("kInt") else "f"
            packed += struct.pack(f"={len(values)}{code}", *values)
        data = skia.Data.MakeWithCopy(packed) if packed else skia.Data.MakeEmpty()
        builder = skia.RuntimeEffectBuilder(effect, data)
        for name in case.textures:
            builder.setChild(name, self.child)
        paint = skia.Paint(Shader=builder.makeShader(), BlendMode=skia.BlendMode.kSrc)
        return (
            lambda: self.surface.getCanvas().drawPaint(paint),
            lambda: self.surface.toarray(colorType=self.format[0], alphaType=self.format[1]),
        )


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - start)


def measure(engine: Llvmpipe | Skia, case: Case, result: Path) -> dict[str, object]:
    engine.bind(case)
    start = time.perf_counter()
    run, read = engine.compile(case)
    run()
    first_ms = 1e3 * (time.perf_counter() - start)
    # Skia's compile time is lost in one of its frames, so one frame will do.
    runs = [first_ms if isinstance(engine, Skia) else milliseconds(run)]
    while sum(runs) < 500:
        runs.append(milliseconds(run))
    np.save(result, read())
    return {"compile_ms": first_ms - min(runs), "run_ms": min(runs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=["llvmpipe", "skia"])
    parser.add_argument("folder", type=Path, help="holds the inputs, and gets the result")
    args = parser.parse_args()

    engine = Llvmpipe(args.folder) if args.engine == "llvmpipe" else Skia(args.folder)
    case: Case = pickle.loads((args.folder / "case.pickle").read_bytes())
    # The engine's own start-up is not compile time.
    engine.compile(WARM_UP_KERNEL if case.groups else WARM_UP_EFFECT)[0]()
    print(json.dumps(measure(engine, case, args.folder / "theirs.npy")))


if __name__ == "__main__":
    main()

"""Times calls from Python. `cargo bench -p shadelane --bench overhead` times the Rust path."""

import timeit
from collections.abc import Callable

import numpy as np

import shadelane

TINT = "uniform half4 tint; half4 main(float2 xy) { return tint; }"
FILTER = "uniform shader photo; half4 main(float2 xy) { return photo.eval(xy).bgra; }"
DOUBLE = """#version 430
    layout(local_size_x = 64) in;
    layout(std430) buffer Numbers { float numbers[]; };
    float twice(float x) { return 2.0 * x; }
    void main() { numbers[gl_GlobalInvocationID.x] = twice(numbers[gl_GlobalInvocationID.x]); }"""


def report(name: str, call: Callable[[], object]) -> None:
    call()
    count = max(1, int(0.01 / timeit.timeit(call, number=1)))
    seconds = min(timeit.repeat(call, number=count, repeat=15)) / count
    print(f"{name:<40}{seconds * 1e6:10.1f} us")


def measure(width: int, height: int) -> None:
    tint, swap, double = shadelane.sksl(TINT), shadelane.sksl(FILTER), shadelane.glsl(DOUBLE)
    twice = double.function("twice")
    photo, out = np.full((2, height, width, 4), 255, np.uint8)
    rgb, numbers = photo[..., :3].copy(), np.zeros(width * height, np.float32)
    size = f"{width}x{height}"
    report(f"render {size}", lambda: tint.render(width, height, tint=(1, 0, 0, 1)))
    report(f"render {size} to out", lambda: tint.render(out=out, tint=(1, 0, 0, 1)))
    report(f"filter {size} RGBA to out", lambda: swap.render(out=out, photo=photo))
    report(f"filter {size} RGB to out", lambda: swap.render(out=out, photo=rgb))
    report(f"run on {numbers.size} floats", lambda: double.run(numbers.size // 64, numbers=numbers))
    report(f"function of {numbers.size} floats", lambda: twice(numbers))


if __name__ == "__main__":
    measure(8, 8)
    measure(1920, 1080)

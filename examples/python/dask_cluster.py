"""Spreads a picture's tiles, and an animation's frames, over a Dask cluster."""

import argparse
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from dask.distributed import Client

import shadelane


def tiled(shader: shadelane.Shader, width: int, height: int, side: int = 512) -> da.Array:
    """A lazy picture, of which each chunk is a task. Dask has a thread for each core already."""

    def tile(x: int, y: int) -> da.Array:
        region = (x, y, min(side, width - x), min(side, height - y))
        task = dask.delayed(shader.render)(width, height, region=region, threads=1)
        return da.from_delayed(task, (region[3], region[2], 4), np.uint8)

    columns, rows = range(0, width, side), range(0, height, side)
    return da.block([[[tile(x, y)] for x in columns] for y in rows])


def brightness(shader: shadelane.Shader, time: float) -> float:
    return float(shader.render(320, 180, time=time, threads=1)[..., :3].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheduler", help="a cluster's address; by default, a local one starts")
    parser.add_argument("--size", default="4096x4096")
    parser.add_argument("--frames", type=int, default=120)
    arguments = parser.parse_args()
    width, height = map(int, arguments.size.split("x"))
    shader = shadelane.load(Path(__file__).parent.parent / "aurora.sksl")

    local = {"n_workers": 2, "dashboard_address": None}
    with Client(arguments.scheduler) if arguments.scheduler else Client(**local) as client:
        picture = tiled(shader, width, height).compute()
        frames = [client.submit(brightness, shader, i / 30) for i in range(arguments.frames)]
        levels = client.gather(frames)

    assert np.array_equal(picture, shader.render(width, height))
    assert levels[-1] == brightness(shader, (arguments.frames - 1) / 30)
    picture.view(shadelane.Picture).save("tiled.png")
    print(f"wrote tiled.png; the brightest of {len(levels)} frames is {np.argmax(levels)}")


if __name__ == "__main__":
    main()

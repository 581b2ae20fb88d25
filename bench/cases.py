"""What to time: shader files, and the cases of a corpus's `cases.json`."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

WIDTH, HEIGHT = (int(side) for side in os.environ.get("BENCH_SIZE", "1920x1080").split("x"))
TIME = 1.5
BUFFER_FLOATS = 1 << 22
NOISE_SIDE = 256

Json = dict[str, Any]


@dataclass
class Texture:
    file: Path
    filter: str = "linear"
    wrap: str = "clamp"


@dataclass
class Case:
    """A kernel reads random floats at binding 0, and writes binding 1."""

    name: str
    source: str
    suffix: str
    uniforms: dict[str, list[float]] = field(default_factory=dict)
    textures: dict[str, Texture] = field(default_factory=dict)
    groups: list[int] | None = None
    # The source with what Shadelane supplies by itself, if the peer needs that.
    peer_source: str = ""
    # Whether the last bits of `sin` and the like decide the picture, so that engines differ.
    is_chaotic: bool = False


def write_inputs(folder: Path) -> None:
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    waves = [np.sin(x / k) * np.cos(y / (1.3 * k)) for k in (11.0, 37.0, 90.0)]
    image = (127.5 + 127.0 * np.dstack([*waves, np.ones_like(x)]) + 0.5).astype(np.uint8)
    Image.fromarray(image).save(folder / "input.png", compress_level=1)
    random = np.random.default_rng(1)
    np.save(folder / "input.npy", random.random(BUFFER_FLOATS, np.float32))
    noise = random.integers(0, 256, (NOISE_SIDE, NOISE_SIDE, 4), np.uint8)
    Image.fromarray(noise).save(folder / "noise.png")


def file_case(path: Path, inputs: Path) -> Case:
    case = Case(path.stem, path.read_text("utf-8"), path.suffix)
    if path.suffix == ".comp":
        case.groups = [int(n) for n in re.findall(r"// groups: (.*)", case.source)[0].split()]
        if "_A" in case.source:
            case.uniforms["_A"] = [4 if "DATATYPE int" in case.source else 1.3]
        return case
    case.uniforms = {"iResolution": [WIDTH, HEIGHT], "iTime": [TIME]}
    if "iImage" in case.source:
        case.textures["iImage"] = Texture(inputs / "input.png")
    return case


def resized(values: list[float], size: list[int]) -> list[float]:
    """A uniform that holds the case's own size follows the picture's."""
    return [WIDTH, HEIGHT, *values[2:]] if values[:2] == size and len(values) <= 3 else values


def glsl_case(row: Json, folder: Path) -> Case:
    source = (folder / row["source"]).read_text("utf-8", errors="replace")
    prelude = (folder / row["prelude"]).read_text("utf-8") + "\n" if "prelude" in row else ""
    is_shadertoy = row["convention"] == "shadertoy"
    return Case(
        name=row["id"],
        source=source if is_shadertoy else prelude + source,
        suffix=".frag",
        uniforms={name: resized(u["value"], row["size"]) for name, u in row["uniforms"].items()},
        textures={
            name: Texture(folder / t["file"], t["filter"], t["wrap"])
            for name, t in row.get("textures", {}).items()
        },
        peer_source=prelude + source,
        is_chaotic=row["compare"]["class"] != "stable",
    )


def sksl_case(row: Json, folder: Path, inputs: Path) -> Case:
    return Case(
        name=row["name"],
        source=(folder / row["source"]).read_text("utf-8"),
        suffix=".sksl",
        uniforms={name: resized(values, row["size"]) for name, values in row["uniforms"].items()},
        textures={name: Texture(inputs / "input.png") for name in row["children"]},
        is_chaotic=bool(row["flags"]),
    )


def corpus_cases(manifest: Path, inputs: Path) -> list[Case]:
    rows = json.loads(manifest.read_text("utf-8"))
    if isinstance(rows, dict):
        fragments = (row for row in rows["cases"] if row["stage"] == "fragment")
        return [glsl_case(row, manifest.parent) for row in fragments]
    return [sksl_case(row, manifest.parent, inputs) for row in rows if row["kind"] == "shader"]


def load(path: Path, inputs: Path, only: str) -> list[Case]:
    cases = corpus_cases(path, inputs) if path.suffix == ".json" else [file_case(path, inputs)]
    return [case for case in cases if re.search(only, case.name)]

"""Times a shadelane binary beside llvmpipe or Skia, and checks that their results agree.

Prints a row a case, worst first, and the geometric means. Exits 1 if a result is wrong.

A folder stands for a random sample of the Shadertoys in it. One is passed over if the peer refuses
it, takes over 20 s, or draws one flat colour, which mostly means that it dropped the work.
"""

import argparse
import os
import pickle
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import geometric_mean, quantiles

import numpy as np
import shadertoy
from cases import Case, Json, load, write_inputs
from ours import CommandError, arguments, json_line
from PIL import Image

HERE = Path(__file__).parent
SAMPLE_TIME_LIMIT = ("timeout", 20)


@dataclass
class Row:
    name: str
    run_ms: float
    compile_ms: float
    run_ratio: float
    compile_ratio: float
    is_textured: bool
    # None where engines may rightly differ.
    agrees: bool | None


def run_peer(args: argparse.Namespace, folder: Path, vector_bits: int, *prefix: object) -> Json:
    environment = os.environ | {
        "EGL_PLATFORM": "surfaceless",
        "GALLIUM_DRIVER": "llvmpipe",
        "MESA_SHADER_CACHE_DISABLE": "true",
        # Real shaders count on variables that start at zero, as they do in a browser.
        "glsl_zero_init": "true",
        "LP_NUM_THREADS": str(args.threads),
        "LP_NATIVE_VECTOR_WIDTH": str(vector_bits),
    }
    if args.mesa:
        environment["LD_LIBRARY_PATH"] = str(args.mesa / "lib")
        environment["__EGL_VENDOR_LIBRARY_DIRS"] = str(args.mesa / "share/glvnd/egl_vendor.d")
    command = [*prefix, sys.executable, HERE / "peers.py", args.peer, folder]
    return json_line(*command, environment=environment)


def time_peer(args: argparse.Namespace, case: Case, folder: Path, *prefix: object) -> Json:
    (folder / "case.pickle").write_bytes(pickle.dumps(case))
    times = run_peer(args, folder, 256, *prefix)
    # llvmpipe gets the better of its two widths, where both work.
    if case.groups and args.backend != "avx2" and "avx512f" in Path("/proc/cpuinfo").read_text():
        times["run_ms"] = min(times["run_ms"], run_peer(args, folder, 512)["run_ms"])
    return times


def agrees(binary: Path, case: Case, words: list[object], folder: Path) -> bool:
    theirs = np.load(folder / "theirs.npy")
    if case.groups:
        saved = folder / "ours.bin"
        json_line(binary, "run", *words, "--save", f"1={saved}")
        error = np.abs(np.fromfile(saved, "<f4") - theirs).max()
        return bool(error <= 1e-4 * np.abs(theirs).max())
    saved = folder / "ours.png"
    premultiplied = ["--premultiplied"] if case.suffix == ".sksl" else []
    json_line(binary, "render", *words, *premultiplied, "-o", saved)
    ours = np.asarray(Image.open(saved).convert("RGBA"), int)
    return bool((np.abs(ours - theirs).max(axis=2) > 3).mean() < 0.01)


def time_ours(args: argparse.Namespace, case: Case, folder: Path, theirs: Json) -> Row:
    words = arguments(args.binary, case, folder)
    words += ["--backend", args.backend, "--threads", args.threads]
    ours = json_line(args.binary, "bench", *words, "--json")
    return Row(
        name=case.name,
        run_ms=ours["run_ms"],
        compile_ms=ours["compile_ms"],
        run_ratio=theirs["run_ms"] / ours["run_ms"],
        compile_ratio=max(theirs["compile_ms"] / ours["compile_ms"], 0.1),
        is_textured=bool(case.textures),
        agrees=None if case.is_chaotic else agrees(args.binary, case, words, folder),
    )


def sampled_rows(args: argparse.Namespace, shaders: Path, folder: Path) -> Iterator[Row]:
    for case in shadertoy.shuffled(shaders, args.seed, folder):
        try:
            theirs = time_peer(args, case, folder, *SAMPLE_TIME_LIMIT)
        except CommandError:
            continue
        if not np.ptp(np.load(folder / "theirs.npy")[..., :3], axis=(0, 1)).any():
            continue
        try:
            yield time_ours(args, case, folder, theirs)
        except CommandError as error:
            print(f"{case.name} is left out, since {error}", file=sys.stderr)


def compare(args: argparse.Namespace, folder: Path) -> list[Row]:
    write_inputs(folder)
    rows: list[Row] = []
    for path in args.paths:
        if path.is_dir():
            rows += islice(sampled_rows(args, path, folder), args.sample)
            continue
        for case in load(path, folder, args.only):
            rows.append(time_ours(args, case, folder, time_peer(args, case, folder)))
    return sorted(rows, key=lambda row: row.run_ratio)


def mean(rows: list[Row]) -> str:
    return f"{geometric_mean(row.run_ratio for row in rows):.2f}x"


def summary(rows: list[Row], peer: str) -> str:
    parts = [f"{len(rows)} cases: mean {mean(rows)} {peer}"]
    if len(rows) >= 30:
        by_peer_time = sorted(rows, key=lambda row: row.run_ms * row.run_ratio, reverse=True)
        parts.append(f"costliest third {mean(by_peer_time[: len(rows) // 3])}")
        if textured := [row for row in rows if row.is_textured]:
            parts.append(f"textured {mean(textured)}")
        parts.append(f"tenth percentile {quantiles([row.run_ratio for row in rows], n=10)[0]:.2f}x")
    parts.append(f"worst {rows[0].run_ratio:.2f}x")
    if peer == "llvmpipe":
        parts.append(f"compile {geometric_mean(row.compile_ratio for row in rows):.0f}x")
    compared = [row.agrees for row in rows if row.agrees is not None]
    return f"{', '.join(parts)}; {compared.count(False)} of the {len(compared)} compared differ"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda name: Path(name).resolve())
    parser.add_argument(
        "paths", nargs="+", type=Path, help="shaders, a corpus's cases.json, or a folder"
    )
    parser.add_argument("--peer", choices=["llvmpipe", "skia"], default="llvmpipe")
    parser.add_argument("--mesa", type=Path, help="the prefix that Mesa is installed in")
    parser.add_argument("--only", default="", help="a pattern that names must match")
    parser.add_argument("--sample", type=int, default=200, help="how many to draw from a folder")
    parser.add_argument("--seed", type=int, default=1, help="which sample to draw")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--threads", type=int, default=2, help="Skia always draws on one")
    args = parser.parse_intermixed_args()

    with tempfile.TemporaryDirectory() as folder:
        try:
            rows = compare(args, Path(folder))
        except CommandError as error:
            sys.exit(str(error))
    if not rows:
        sys.exit("there is nothing to time")
    for row in rows:
        run = f"{row.run_ms:9.2f} ms {row.run_ratio:6.1f}x"
        compiled = f"compile {row.compile_ms:6.2f} ms"
        compiled += f" {row.compile_ratio:5.0f}x" if args.peer == "llvmpipe" else ""
        print(f"{row.name:56.56}{run}   {compiled}{'   DIFFERS' if row.agrees is False else ''}")
    print(summary(rows, args.peer))
    return int(any(row.agrees is False for row in rows))


if __name__ == "__main__":
    sys.exit(main())

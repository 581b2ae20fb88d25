"""Times a shadelane binary beside llvmpipe or Skia, and checks that their results agree.

Prints a row a case, worst first, and the geometric means. Exits 1 if a result is wrong.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from cases import BUFFER_FLOATS, HEIGHT, WIDTH, Case, Json, load, write_inputs
from PIL import Image

HERE = Path(__file__).parent


@dataclass
class Row:
    name: str
    run_ms: float
    compile_ms: float
    run_ratio: float
    compile_ratio: float
    agrees: bool


def json_lines(*command: object, environment: dict[str, str] | None = None) -> list[Json]:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, env=environment, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def time_peer(args: argparse.Namespace, folder: Path, vector_bits: int) -> list[Json]:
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
    command = [sys.executable, HERE / "peers.py", args.peer, folder, args.only, *args.paths]
    return json_lines(*command, environment=environment)


def inputs(binary: Path, case: Case, folder: Path) -> list[object]:
    source = folder / f"case{case.suffix}"
    source.write_text(case.source, "utf-8")
    declared = {u["name"] for u in json_lines(binary, "check", "--json", source)[0]["uniforms"]}
    words: list[object] = [source]
    for name in declared & case.uniforms.keys():
        words += ["-u", f"{name}={','.join(map(str, case.uniforms[name]))}"]
    for name in declared & case.textures.keys():
        texture = case.textures[name]
        words += ["-i", f"{name}={texture.file},{texture.filter},{texture.wrap}"]
    if not case.groups:
        return [*words, "--size", f"{WIDTH}x{HEIGHT}"]
    if "binding = 0" in case.source:
        words += ["-b", f"0={folder / 'input.npy'}"]
    groups = ",".join(map(str, case.groups))
    return [*words, "--groups", groups, "-b", f"1=zeros:{4 * BUFFER_FLOATS}"]


def agrees(binary: Path, case: Case, words: list[object], expected: Path) -> bool:
    theirs = np.load(expected)
    if case.groups:
        saved = expected.with_name("ours.bin")
        json_lines(binary, "run", *words, "--save", f"1={saved}")
        error = np.abs(np.fromfile(saved, "<f4") - theirs).max()
        return bool(error <= 1e-4 * np.abs(theirs).max())
    saved = expected.with_name("ours.png")
    premultiplied = ["--premultiplied"] if case.suffix == ".sksl" else []
    json_lines(binary, "render", *words, *premultiplied, "-o", saved)
    ours = np.asarray(Image.open(saved).convert("RGBA"), int)
    return case.is_chaotic or bool((np.abs(ours - theirs).max(axis=2) > 3).mean() < 0.01)


def compare(args: argparse.Namespace, folder: Path) -> list[Row]:
    write_inputs(folder)
    cases = load(args.paths, folder, args.only)
    runs = [time_peer(args, folder, 256)]
    # llvmpipe gets the better of its two widths, where both work.
    is_wide = args.backend != "avx2" and "avx512f" in Path("/proc/cpuinfo").read_text()
    if is_wide and all(case.groups for case in cases):
        runs.append(time_peer(args, folder, 512))
    rows = []
    for index, case in enumerate(cases):
        words = inputs(args.binary, case, folder)
        words += ["--backend", args.backend, "--threads", args.threads]
        ours = json_lines(args.binary, "bench", *words, "--json")[0]
        rows.append(
            Row(
                name=case.name,
                run_ms=ours["run_ms"],
                compile_ms=ours["compile_ms"],
                run_ratio=min(run[index]["run_ms"] for run in runs) / ours["run_ms"],
                compile_ratio=max(runs[0][index]["compile_ms"] / ours["compile_ms"], 0.1),
                agrees=agrees(args.binary, case, words, folder / f"{index}.npy"),
            )
        )
    return sorted(rows, key=lambda row: row.run_ratio)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("paths", nargs="+", type=Path, help="shaders, or a corpus's cases.json")
    parser.add_argument("--peer", choices=["llvmpipe", "skia"], default="llvmpipe")
    parser.add_argument("--mesa", type=Path, help="the prefix that Mesa is installed in")
    parser.add_argument("--only", default="", help="a pattern that names must match")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--threads", type=int, default=2, help="Skia always draws on one")
    args = parser.parse_intermixed_args()

    with tempfile.TemporaryDirectory() as folder:
        rows = compare(args, Path(folder))
    for row in rows:
        run = f"{row.run_ms:9.2f} ms {row.run_ratio:6.1f}x"
        compiled = f"compile {row.compile_ms:6.2f} ms"
        compiled += f" {row.compile_ratio:5.0f}x" if args.peer == "llvmpipe" else ""
        print(f"{row.name:56.56}{run}   {compiled}{'' if row.agrees else '   DIFFERS'}")
    summary = f"mean {geometric_mean(row.run_ratio for row in rows):.1f}x {args.peer}"
    summary += f", worst {rows[0].run_ratio:.1f}x"
    if args.peer == "llvmpipe":
        summary += f", compile {geometric_mean(row.compile_ratio for row in rows):.0f}x"
    print(f"{summary}; {sum(not row.agrees for row in rows)} of {len(rows)} differ")
    return 0 if all(row.agrees for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Fits one target's table in crates/jit/src/tuning.rs to a random sample of Shadertoys.

It scales one constant at a time, builds, and times the new binary beside the best so far, shader by
shader. A change stays in the file if it gains more than the noise. Run it on a quiet machine of the
target's kind, and take published figures from another seed.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import geometric_mean

import shadertoy
from cases import Case, write_inputs
from ours import CommandError, arguments, json_line

ROOT = Path(__file__).parent.parent
TUNING = ROOT / "crates/jit/src/tuning.rs"
FACTORS = (1.4, 1 / 1.4)
LEAST_GAIN = 1.01
# Only the generated code is timed, so the compiler is built for a quick turn.
QUICK_BUILD = {
    "CARGO_PROFILE_RELEASE_LTO": "off",
    "CARGO_PROFILE_RELEASE_OPT_LEVEL": "1",
    "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "256",
    "CARGO_INCREMENTAL": "1",
}


def constants(text: str, backend: str) -> dict[str, re.Match[str]]:
    """Where each single number of a table stands. The count of registers is a fact."""
    start = text.index(f"static {backend.upper()}:")
    fields = re.compile(r"(\w+): ([\d_]+),").finditer(text, start, text.index("\n};", start))
    return {field[1]: field for field in fields if field[1] != "registers"}


def build(text: str, binary: Path) -> None:
    TUNING.write_text(text, "utf-8")
    command = [
        "cargo",
        "build",
        "-q",
        "--release",
        "-p",
        "shadelane-cli",
        "--target-dir=target/fit",
    ]
    subprocess.run(command, cwd=ROOT, env=os.environ | QUICK_BUILD, check=True)
    shutil.copy(ROOT / "target/fit/release/shadelane", binary)


class Fit:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.backend: str = args.backend
        self.folder = folder
        self.best = TUNING.read_text("utf-8")
        self.champion = folder / "champion"
        write_inputs(folder)
        build(self.best, self.champion)
        cases = shadertoy.shuffled(args.shaders, args.seed, folder)
        self.cases = list(islice(self.runnable(cases), args.sample))

    def milliseconds(self, binary: Path, case: Case) -> float:
        words = [*arguments(binary, case, self.folder), "--backend", self.backend, "--json"]
        return float(json_line(binary, "bench", *words)["run_ms"])

    def runnable(self, cases: Iterator[Case]) -> Iterator[Case]:
        for case in cases:
            try:
                self.milliseconds(self.champion, case)
            except CommandError:
                continue
            yield case

    def try_scaling(self, name: str, factor: float) -> bool:
        field = constants(self.best, self.backend)[name]
        value = max(1, round(int(field[2]) * factor))
        text = f"{self.best[: field.start(2)]}{value:_}{self.best[field.end(2) :]}"
        challenger = self.folder / "challenger"
        build(text, challenger)
        gain = geometric_mean(
            self.milliseconds(self.champion, case) / self.milliseconds(challenger, case)
            for case in self.cases
        )
        print(f"{name} {field[2]} -> {value}: {gain:.3f}x", flush=True)
        if gain >= LEAST_GAIN:
            self.best = text
            challenger.replace(self.champion)
        return gain >= LEAST_GAIN

    def descend(self, name: str) -> None:
        for factor in FACTORS:
            if self.try_scaling(name, factor):
                while self.try_scaling(name, factor):
                    pass
                return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["avx2", "avx512", "neon"])
    parser.add_argument("shaders", type=Path, help="a folder of Shadertoys")
    parser.add_argument("--only", default="", help="a pattern that the constants' names must match")
    parser.add_argument("--sample", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        fit = Fit(args, Path(folder))
        try:
            for name in constants(fit.best, args.backend):
                if re.search(args.only, name):
                    fit.descend(name)
        finally:
            TUNING.write_text(fit.best, "utf-8")


if __name__ == "__main__":
    main()

"""Runs a shadelane binary on a case."""

import json
import subprocess
from pathlib import Path

from cases import BUFFER_FLOATS, HEIGHT, WIDTH, Case, Json


class CommandError(Exception):
    """A command failed."""


def json_line(*command: object, environment: dict[str, str] | None = None) -> Json:
    """The last JSON object that a command prints, if any."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, env=environment, check=False)
    if done.returncode != 0:
        raise CommandError(f"{' '.join(words)} failed:\n{done.stderr}")
    lines = [line for line in done.stdout.splitlines() if line.startswith("{")]
    found: Json = json.loads(lines[-1]) if lines else {}
    return found


def arguments(binary: Path, case: Case, folder: Path) -> list[object]:
    """Saves the source, and gives what `bench`, `render` and `run` need."""
    source = folder / f"case{case.suffix}"
    source.write_text(case.source, "utf-8")
    declared = {u["name"] for u in json_line(binary, "check", "--json", source)["uniforms"]}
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

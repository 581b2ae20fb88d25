"""Draws a random sample of single-pass Shadertoys from a folder."""

import json
import random
import re
from collections.abc import Iterator
from pathlib import Path

from cases import HEIGHT, NOISE_SIDE, TIME, WIDTH, Case, Texture

PRELUDE = """#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;
#define HW_PERFORMANCE 1
uniform vec3 iResolution;
uniform float iTime;
uniform float iTimeDelta;
uniform float iFrameRate;
uniform int iFrame;
uniform vec4 iMouse;
uniform vec4 iDate;
uniform float iSampleRate;
uniform float iChannelTime[4];
uniform vec3 iChannelResolution[4];
uniform sampler2D iChannel0, iChannel1, iChannel2, iChannel3;
"""
ENTRY_POINT = """
out vec4 shadertoy_out;
void main() {
    shadertoy_out = vec4(0.0);
    mainImage(shadertoy_out, gl_FragCoord.xy);
}
"""
UNIFORMS: dict[str, list[float]] = {
    "iResolution": [WIDTH, HEIGHT, 1],
    "iTime": [TIME],
    "iTimeDelta": [1 / 60],
    "iFrameRate": [60],
    "iFrame": [round(60 * TIME)],
    "iChannelResolution": [NOISE_SIDE, NOISE_SIDE, 1] * 4,
}


def image_code(path: Path) -> str | None:
    """A `.glsl` file's text, or an export's, unless it needs buffers, cube maps or media."""
    text = path.read_text("utf-8-sig", errors="replace")
    if path.suffix == ".glsl":
        return text
    export = json.loads(text)
    code = {"common": "", "image": ""}
    for stage in export.get("Shader", export)["renderpass"]:
        if stage["type"] == "sound":
            continue
        kinds = {channel.get("ctype", channel.get("type")) for channel in stage["inputs"]}
        if stage["type"] not in code or kinds - {"texture"}:
            return None
        code[stage["type"]] = stage["code"]
    return "\n".join(code.values()) if code["image"] else None


def shuffled(folder: Path, seed: int, inputs: Path) -> Iterator[Case]:
    """Every channel is the same noise, mipmapped and repeating."""
    paths = sorted(path for path in folder.iterdir() if path.suffix in {".json", ".glsl"})
    random.Random(seed).shuffle(paths)
    noise = Texture(inputs / "noise.png", "mipmap", "repeat")
    for path in paths:
        if code := image_code(path):
            # On the site, the colour starts at zero though it is declared `out`.
            peer_code = re.sub(r"(mainImage\s*\(\s*)out\b", r"\1inout", code)
            yield Case(
                name=path.stem,
                source=code,
                suffix=".glsl",
                uniforms=UNIFORMS,
                textures=dict.fromkeys(sorted(re.findall(r"\biChannel[0-3]\b", code)), noise),
                peer_source=PRELUDE + peer_code + ENTRY_POINT,
                is_chaotic=True,
            )

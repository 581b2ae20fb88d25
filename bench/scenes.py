"""Draws scenes through wgpu, on whichever Vulkan driver the loader gives.

python bench/scenes.py OUR_MANIFEST PEER_MANIFEST [SCENE...]    times both, and compares pictures
python bench/scenes.py --here FOLDER SECONDS [SCENE...]         draws each to FOLDER/SCENE.npz
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import wgpu

SIZE = (1280, 720)
OVER = {"src_factor": "src-alpha", "dst_factor": "one-minus-src-alpha"}
PRELUDE = """
struct Varyings { @builtin(position) clip: vec4f, @location(0) uv: vec2f, @location(1) tint: vec4f }
fn random(seed: u32) -> vec4f {
    var v = vec4(seed) * vec4(0x9E3779B9u, 0x85EBCA6Bu, 0xC2B2AE35u, 0x27D4EB2Fu);
    v = (v ^ (v >> vec4(15u))) * 0x2C1B3C6Du;
    return vec4f(v >> vec4(16u)) / 65536;
}
fn card(corner: u32, number: u32, side: f32) -> Varyings {
    let uv = vec2f(vec2(corner & 1, corner >> 1));
    let place = random(number);
    let xy = place.xy * 2 - 1 + (uv - 0.5) * side / vec2(640, 360);
    return Varyings(vec4(xy, place.z, 1), uv, random(~number));
}
@vertex fn screen(@builtin(vertex_index) i: u32) -> Varyings {
    let uv = vec2f(vec2(i & 1, i >> 1));
    return Varyings(vec4(uv * vec2(2, -2) + vec2(-1, 1), 0, 1), uv, vec4f());
}
"""

# A frame's passes, and its picture.
Frame = tuple[list[Callable[[Any], None]], Any]


@cache
def device() -> Any:
    adapters = wgpu.gpu.enumerate_adapters_sync()
    return next(a for a in adapters if a.info["backend_type"] == "Vulkan").request_device_sync()


def target(format_: str = "rgba8unorm") -> Any:
    usage = "RENDER_ATTACHMENT|TEXTURE_BINDING|COPY_SRC"
    return device().create_texture(size=(*SIZE, 1), format=format_, usage=usage)


def atlas(format_: str = "rgba8unorm-srgb", levels: int = 1, layers: int = 1) -> Any:
    """Smooth waves, 512 texels square."""
    size, usage = (512, 512, layers), "TEXTURE_BINDING|COPY_DST"
    result = device().create_texture(size=size, format=format_, usage=usage, mip_level_count=levels)
    channels = 1 if format_ == "r8unorm" else 4
    for level in range(levels):
        side = 512 >> level
        _, y, x, channel = np.ogrid[:layers, :side, :side, 1 : 1 + channels]
        waves = np.sin((x + 0.5) * channel * 2 * np.pi / side) * np.cos(
            (y + 0.5) * 4 * np.pi / side
        )
        texels = np.repeat(128 + 120 * waves, layers, axis=0).astype("u1")
        layout = {"bytes_per_row": channels * side, "rows_per_image": side}
        place = {"texture": result, "mip_level": level}
        device().queue.write_texture(place, texels, layout, (side, side, layers))
    return result


def sampled(*names: str, kind: str = "texture_2d") -> str:
    """Declares textures, and after them the sampler `linear`."""
    declared = [*(f"{name}: {kind}<f32>" for name in names), "linear: sampler"]
    return "".join(f"@group(0) @binding({i}) var {own};" for i, own in enumerate(declared))


def cards(side: float) -> str:
    return f"""@vertex fn vertex(@builtin(vertex_index) i: u32, @builtin(instance_index) n: u32)
        -> Varyings {{ return card(i, n, {side}); }}"""


def fragment(body: str) -> str:
    return f"@fragment fn fragment(v: Varyings) -> @location(0) vec4f {{ {body} }}"


def draw(
    code: str,
    targets: list[Any],
    calls: list[tuple[int, ...]],
    *,
    topology: str = "triangle-strip",
    blends: bool = False,
    has_depth: bool = False,
    textures: tuple[Any, ...] = (),
) -> Callable[[Any], None]:
    """One pass of one pipeline. Each call is the arguments of a draw."""
    module = device().create_shader_module(code=PRELUDE + code)
    blend = {"color": OVER, "alpha": OVER} if blends else None
    test = {"format": "depth32float", "depth_write_enabled": True, "depth_compare": "less"}
    pipeline = device().create_render_pipeline(
        layout="auto",
        vertex={"module": module, "entry_point": "vertex" if "fn vertex" in code else "screen"},
        primitive={"topology": topology},
        depth_stencil=test if has_depth else None,
        fragment={
            "module": module,
            "targets": [{"format": t.format, "blend": blend} for t in targets],
        },
    )
    group = None
    if textures:
        resources = [t.create_view(dimension="cube" if t.size[2] == 6 else "2d") for t in textures]
        if "linear: sampler" in code:
            filters = dict.fromkeys(("mag_filter", "min_filter", "mipmap_filter"), "linear")
            resources.append(device().create_sampler(**filters, address_mode_u="repeat"))
        entries = [{"binding": i, "resource": own} for i, own in enumerate(resources)]
        layout = pipeline.get_bind_group_layout(0)
        group = device().create_bind_group(layout=layout, entries=entries)
    colors = [{"view": t.create_view(), "load_op": "clear", "store_op": "store"} for t in targets]
    depth = None
    if has_depth:
        depth = {"view": target("depth32float").create_view(), "depth_clear_value": 1}
        depth |= {"depth_load_op": "clear", "depth_store_op": "discard"}

    def encode(encoder: Any) -> None:
        work = encoder.begin_render_pass(color_attachments=colors, depth_stencil_attachment=depth)
        work.set_pipeline(pipeline)
        if group:
            work.set_bind_group(0, group)
        for call in calls:
            work.draw(*call)
        work.end()

    return encode


def sparks() -> Frame:
    """50,000 small blended discs in one draw, on an sRGB target."""
    code = cards(9) + fragment("return vec4(v.tint.rgb, saturate(1 - 2 * length(v.uv - 0.5)));")
    picture = target("rgba8unorm-srgb")
    return [draw(code, [picture], [(4, 50_000)], blends=True)], picture


def smoke() -> Frame:
    """200 large blended cards of one colour each."""
    code, picture = cards(300) + fragment("return v.tint * vec4(1, 1, 1, 0.3);"), target()
    return [draw(code, [picture], [(4, 200)], blends=True)], picture


def foliage() -> Frame:
    """4,000 cards that are cut out with `discard`, under a depth test."""
    body = "if sin(v.uv.x * 9) * sin(v.uv.y * 9) < 0.2 { discard; } return v.tint * v.uv.y;"
    picture = target()
    return [draw(cards(40) + fragment(body), [picture], [(4, 4000)], has_depth=True)], picture


def specks() -> Frame:
    """400,000 triangles of about a pixel each."""
    code, picture = cards(1.5) + fragment("return v.tint;"), target()
    return [draw(code, [picture], [(4, 200_000)], has_depth=True)], picture


def calls() -> Frame:
    """10,000 draws of one small card each."""
    code, picture = cards(12) + fragment("return v.tint;"), target()
    return [draw(code, [picture], [(4, 1, 0, n) for n in range(10_000)], has_depth=True)], picture


def plot() -> Frame:
    """A strip of 100,000 short lines."""
    code = """@vertex fn vertex(@builtin(vertex_index) i: u32) -> Varyings {
        let t = f32(i) / 1000;
        return Varyings(vec4(sin(t * 7.1), sin(t * 9.3), 0, 1.1), vec2f(), vec4(1));
    }"""
    picture, code = target(), code + fragment("return v.tint;")
    return [draw(code, [picture], [(100_000,)], topology="line-strip")], picture


def deferred() -> Frame:
    """Cards drawn to three targets, and then lit by 16 lights."""
    surfaces = """
    struct Out { @location(0) albedo: vec4f, @location(1) normal: vec4f, @location(2) at: vec4f }
    @fragment fn fragment(v: Varyings) -> Out {
        let normal = vec4(normalize(vec3(v.uv - 0.5, 0.5)), 0);
        return Out(v.tint, normal, v.clip / vec4(1280, 720, 4, 1));
    }"""
    names = "albedo", "normal", "place"
    bindings = [f"@group(0) @binding({i}) var {n}: texture_2d<f32>;" for i, n in enumerate(names)]
    lights = fragment("""
        let pixel = vec2i(v.clip.xy);
        var sum = 0.0;
        for (var i = 1u; i <= 16; i++) {
            let way = random(i).xyz - textureLoad(place, pixel, 0).xyz;
            sum += max(dot(textureLoad(normal, pixel, 0).xyz, way), 0) / (1 + 20 * dot(way, way));
        }
        return textureLoad(albedo, pixel, 0) * sum;""")
    buffers, picture = (target(), target("rgba16float"), target("rgba32float")), target()
    return [
        draw(cards(80) + surfaces, list(buffers), [(4, 600)], has_depth=True),
        draw("".join(bindings) + lights, [picture], [(4,)], textures=buffers),
    ], picture


def glyphs() -> Frame:
    """12,000 letters of 8x14 pixels, from a texture of one channel."""
    code = """@vertex fn vertex(@builtin(vertex_index) i: u32, @builtin(instance_index) n: u32)
        -> Varyings {
        let corner = vec2f(vec2(i & 1, i >> 1)) * vec2(8, 14);
        let pixel = vec2f(vec2(n % 200, n / 200)) * vec2(6, 12) + corner;
        let uv = (floor(random(n).xy * 490) + corner) / 512;
        return Varyings(vec4(pixel / vec2(640, -360) + vec2(-1, 1), 0, 1), uv, random(n / 9));
    }"""
    code += sampled("ink") + fragment(
        "return vec4(v.tint.rgb, textureSample(ink, linear, v.uv).r);"
    )
    picture, textures = target("rgba8unorm-srgb"), (atlas("r8unorm"),)
    return [draw(code, [picture], [(4, 12_000)], blends=True, textures=textures)], picture


def sprites() -> Frame:
    """2,000 turned, blended sprites from a mipmapped sRGB texture."""
    code = """@vertex fn vertex(@builtin(vertex_index) i: u32, @builtin(instance_index) n: u32)
        -> Varyings {
        let uv = vec2f(vec2(i & 1, i >> 1));
        let turn = vec2(cos(f32(n)), sin(f32(n))) * 48;
        let xy = random(n).xy * 2 - 1 + mat2x2(turn, turn.yx * vec2(-1, 1)) * uv / vec2(640, 360);
        return Varyings(vec4(xy, 0, 1), uv / 8 + random(~n).xy * 0.8, vec4(1));
    }"""
    code += sampled("image") + fragment("return textureSample(image, linear, v.uv) * v.tint;")
    picture, textures = target("rgba8unorm-srgb"), (atlas(levels=10),)
    return [draw(code, [picture], [(4, 2000)], blends=True, textures=textures)], picture


def terrain() -> Frame:
    """Hills of 32,768 triangles in perspective, with three mipmapped textures and fog."""
    code = """@vertex fn vertex(@builtin(vertex_index) i: u32, @builtin(instance_index) n: u32)
        -> Varyings {
        let p = vec2(f32(i >> 1) - 64, f32(n + (i & 1))) / 4;
        let height = sin(p.x) * cos(p.y * 0.7) * 0.6;
        let w = 1 + p.y;
        let clip = vec4(p.x, (height - 2) * 2 + w * 0.9, w - 1, w);
        return Varyings(clip, p / 16, vec4(height, w, 0, 0));
    }"""
    code += sampled("grass", "rock", "bumps") + fragment("""
        let ground = mix(textureSample(grass, linear, v.uv), textureSample(rock, linear, v.uv * 2),
            smoothstep(-0.2, 0.2, v.tint.x));
        let normal = normalize(textureSample(bumps, linear, v.uv * vec2(5, 0.5)).xyz + 0.1);
        return mix(vec4(0.7), ground * dot(normal, vec3(0.6)), exp(-0.03 * v.tint.y));""")
    picture = target("rgba8unorm-srgb")
    textures = atlas(levels=10), atlas(levels=10), atlas("rgba8unorm", levels=10)
    return [draw(code, [picture], [(258, 128)], has_depth=True, textures=textures)], picture


def sky() -> Frame:
    """A cube map over the whole picture."""
    body = "return textureSample(cube, linear, vec3(v.uv * vec2(3.2, 1.8) - vec2(1.9, 0.7), 1));"
    code, picture = sampled("cube", kind="texture_cube") + fragment(body), target()
    return [draw(code, [picture], [(4,)], textures=(atlas(layers=6),))], picture


def lens() -> Frame:
    """A full-screen pass that bends a picture, and each colour by its own amount."""
    code = sampled("image") + fragment("""
        let bend = (v.uv - 0.5) * dot(v.uv - 0.5, v.uv - 0.5);
        return vec4(textureSample(image, linear, v.uv - 0.3 * bend).r,
            textureSample(image, linear, v.uv - 0.4 * bend).g,
            textureSample(image, linear, v.uv - 0.5 * bend).b, 1);""")
    picture = target()
    return [draw(code, [picture], [(4,)], textures=(atlas("rgba8unorm"),))], picture


def first_draw() -> Frame:
    """A new pipeline in each frame, which draws one small card with six octaves of waves."""
    picture, count = target(), iter(range(1 << 30))

    def encode(encoder: Any) -> None:
        body = f"""
            var sum = v.tint * 0.1;
            for (var i = 1.0; i < 7; i += 1) {{
                sum += pow(abs(sin(v.uv.xyyx * i * 3 + cos(sum))), vec4(2.2)) / (i * 4);
            }}
            return sum + {next(count)}e-9;"""
        draw(cards(60) + fragment(body), [picture], [(4,)])(encoder)

    return [encode], picture


PLAIN = sparks, smoke, foliage, specks, calls, plot, deferred
TEXTURED = glyphs, sprites, terrain, sky, lens
SCENES = {scene.__name__: scene for scene in (*PLAIN, *TEXTURED, first_draw)}


def frame(name: str, passes: list[Callable[[Any], None]]) -> float:
    """The seconds to record, submit and finish, without Python's own calls where it has many."""
    encoder, start = device().create_command_encoder(), time.perf_counter()
    for encode in passes:
        encode(encoder)
    if name != "first_draw":
        start = time.perf_counter()
    device().queue.submit([encoder.finish()])
    device()._poll_wait()
    return time.perf_counter() - start


def draw_here(folder: str, seconds: str, *names: str) -> None:
    for name in names or SCENES:
        passes, picture = SCENES[name]()
        times = [frame(name, passes)]
        while sum(times) < float(seconds):
            times.append(frame(name, passes))
        layout = {"bytes_per_row": 4 * SIZE[0]}
        pixels = device().queue.read_texture({"texture": picture}, layout, picture.size)
        np.savez(Path(folder, name), best=min(times), pixels=np.frombuffer(pixels, "u1"))


def compare(ours: str, peer: str, *names: str) -> None:
    def measure(manifest: str, name: str) -> tuple[float, Any]:
        env = os.environ | {"VK_DRIVER_FILES": manifest, "MESA_SHADER_CACHE_DISABLE": "true"}
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, __file__, "--here", folder, "0.7", name]
            subprocess.run(command, env=env, check=True)
            with np.load(Path(folder, f"{name}.npz")) as saved:
                return 1000 * float(saved["best"]), saved["pixels"].astype(int).reshape(-1, 4)

    print(f"{'':12}{'ours, ms':>10}{'peer, ms':>10}{'ratio':>8}  pixels off by more than 8")
    ratios = {}
    for name in names or SCENES:
        (own, pixels), (other, expected) = measure(ours, name), measure(peer, name)
        ratios[name], wrong = other / own, (abs(pixels - expected).max(axis=1) > 8).mean()
        print(f"{name:12}{own:10.1f}{other:10.1f}{other / own:8.2f}  {wrong:.3%}", flush=True)
    if frames := [ratio for name, ratio in ratios.items() if name != "first_draw"]:
        print(f"geometric mean, without first_draw: {geometric_mean(frames):.2f}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    elif sys.argv[1] == "--here":
        draw_here(*sys.argv[2:])
    else:
        compare(*sys.argv[1:])

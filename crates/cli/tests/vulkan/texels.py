"""A wgpu program that reads a small texture in ways whose results are worked out here."""

import numpy as np
import wgpu

adapters = wgpu.gpu.enumerate_adapters_sync()
(adapter,) = (a for a in adapters if a.info["backend_type"] == "Vulkan")
device = adapter.request_device_sync()

SIDE = 24
TEXELS = np.random.default_rng(1).integers(1, 100, (SIDE, SIDE)).astype("f2")
USAGE = "TEXTURE_BINDING|COPY_DST|COPY_SRC|RENDER_ATTACHMENT"


def draw(color):
    """The picture of an expression of the texture `t`, the sampler `s` and the pixel's `uv`."""
    code = f"""
        @group(0) @binding(0) var t: texture_2d<f32>;
        @group(0) @binding(1) var s: sampler;
        struct Varyings {{ @builtin(position) clip: vec4f, @location(0) uv: vec2f }}
        @vertex fn corner(@builtin(vertex_index) i: u32) -> Varyings {{
            let uv = vec2f(vec2(i & 1, i >> 1)) * 2;
            return Varyings(vec4(uv * vec2(2, -2) + vec2(-1, 1), 0, 1), uv);
        }}
        @fragment fn shade(@location(0) uv: vec2f) -> @location(0) vec4f {{
            _ = s;
            return {color};
        }}"""
    size, module = (SIDE, SIDE, 1), device.create_shader_module(code=code)
    source, target = (
        device.create_texture(size=size, format=name, usage=USAGE)
        for name in ("r16float", "rgba32float")
    )
    device.queue.write_texture({"texture": source}, TEXELS, {"bytes_per_row": 2 * SIDE}, size)
    fragment = {"module": module, "targets": [{"format": target.format}]}
    pipeline = device.create_render_pipeline(
        layout="auto", vertex={"module": module}, fragment=fragment
    )
    sampler = device.create_sampler(mag_filter="linear", min_filter="linear")
    resources = enumerate([source.create_view(), sampler])
    entries = [{"binding": number, "resource": own} for number, own in resources]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    encoder = device.create_command_encoder()
    attachment = {"view": target.create_view(), "load_op": "clear", "store_op": "store"}
    work = encoder.begin_render_pass(color_attachments=[attachment])
    work.set_pipeline(pipeline)
    work.set_bind_group(0, group)
    work.draw(3)
    work.end()
    device.queue.submit([encoder.finish()])
    pixels = device.queue.read_texture({"texture": target}, {"bytes_per_row": 16 * SIDE}, size)
    return np.frombuffer(pixels, "f4").reshape(SIDE, SIDE, 4)


# A sample that aims at a centre gets that texel alone, on each axis by itself.
padded = np.pad(TEXELS.astype("f4"), (0, 1), "edge")
for x, y in [(0, 0), (0.25, 0), (0, 0.5), (0.25, 0.5)]:
    rows = padded[:, :-1] * (1 - x) + padded[:, 1:] * x
    found = draw(f"textureSample(t, s, uv + vec2f({x}, {y}) / {SIDE})")
    np.testing.assert_equal(found[..., 0], rows[:-1] * (1 - y) + rows[1:] * y)

# wgpu clamps the place of a fetch, unless the driver promises these.
found = draw(f"textureLoad(t, vec2i(uv * {SIDE}) + vec2(1, 0), 0)")
np.testing.assert_equal(found[:, :-1, 0], TEXELS[:, 1:])
np.testing.assert_equal(found[:, -1], np.tile([0, 0, 0, 1], (SIDE, 1)))

"""A wgpu program that takes square roots, one of them of -1, on as many threads as it is told."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

# This keeps the source lines of shaders, and the labels of pipelines.
set_instance_extras(flags=["Debug"])
adapters = wgpu.gpu.enumerate_adapters_sync()
(adapter,) = (a for a in adapters if a.info["backend_type"] == "Vulkan")
assert adapter.info["device"] == "Shadelane"
device = adapter.request_device_sync()


def submit(number):
    code = f"""@group(0) @binding(0) var<storage, read_write> values: array<f32>;
        @compute @workgroup_size(4) fn roots(@builtin(global_invocation_id) id: vec3u) {{
            values[id.x] = sqrt(values[id.x]) + {number};
        }}"""
    stage = {"module": device.create_shader_module(code=code)}
    pipeline = device.create_compute_pipeline(label="roots", layout="auto", compute=stage)
    data = np.float32([4, 9, -1, 16])
    buffer = device.create_buffer_with_data(data=data, usage="STORAGE|COPY_SRC")
    entries = [{"binding": 0, "resource": buffer}]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(0, group)
    work.dispatch_workgroups(1)
    work.end()
    device.queue.submit([encoder.finish()])
    return buffer


count = int(sys.argv[1])
for number, buffer in enumerate(list(ThreadPoolExecutor(count).map(submit, range(count)))):
    found = np.frombuffer(device.queue.read_buffer(buffer), "f4")
    np.testing.assert_equal(found, np.float32([2, 3, np.nan, 4]) + number)

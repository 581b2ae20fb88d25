#version 310 es
// Appends a mark to a list for each value that passes a test.
// groups: 8192 1 1
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { uint count; float dst[]; };

void main() {
    if (src[gl_GlobalInvocationID.x] < 0.4) {
        dst[atomicAdd(count, 1u) % 65536u] = 1.0;
    }
}

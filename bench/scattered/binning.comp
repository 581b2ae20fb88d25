#version 310 es
// Stores each value's bin, and counts the bins in the same buffer.
// groups: 8192 1 1
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { uint counts[256]; float dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    uint bin = uint(src[i] * 256.0);
    dst[i] = float(bin);
    atomicAdd(counts[bin], 1u);
}

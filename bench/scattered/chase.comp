#version 310 es
// Follows a chain of sixteen indices through a table of 64 KB.
// groups: 4096 1 1
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { float dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    float value = src[i];
    for (int hop = 0; hop < 16; hop++) {
        value = src[uint(value * 16384.0)];
    }
    dst[i] = value;
}

#version 310 es
// Transforms values, and keeps the largest result of each of sixteen classes.
// groups: 8192 1 1
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { uint largest[16]; float dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    float value = src[i] * src[i] + 0.5;
    dst[i] = value;
    atomicMax(largest[i * 7u % 16u], floatBitsToUint(value));
}

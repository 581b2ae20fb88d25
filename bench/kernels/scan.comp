#version 310 es
// Inclusive prefix sum of each group's 256 values.
// groups: 4096 1 1
layout(local_size_x = 256) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { float dst[]; };
shared float sums[256];

void main() {
    uint l = gl_LocalInvocationID.x;
    sums[l] = src[gl_GlobalInvocationID.x];
    barrier();
    for (uint step = 1u; step < 256u; step *= 2u) {
        float before = l >= step ? sums[l - step] : 0.0;
        barrier();
        sums[l] += before;
        barrier();
    }
    dst[gl_GlobalInvocationID.x] = sums[l];
}

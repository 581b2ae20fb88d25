#version 310 es
// A histogram of each group's 1024 values, with shared atomics.
// groups: 1024 1 1
layout(local_size_x = 256) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { float dst[]; };
shared uint bins[64];

void main() {
    uint l = gl_LocalInvocationID.x;
    if (l < 64u) bins[l] = 0u;
    barrier();
    for (uint i = 0u; i < 4u; i++) {
        atomicAdd(bins[uint(src[gl_WorkGroupID.x * 1024u + i * 256u + l] * 64.0)], 1u);
    }
    barrier();
    if (l < 64u) dst[gl_WorkGroupID.x * 64u + l] = float(bins[l]);
}

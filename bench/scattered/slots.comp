#version 310 es
// Takes a slot in one of 4096 buckets for each value, as a counting sort does.
// groups: 8192 1 1
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { uint counts[4096]; float dst[]; };

void main() {
    uint bucket = uint(src[gl_GlobalInvocationID.x] * 4096.0);
    dst[bucket * 64u + atomicAdd(counts[bucket], 1u) % 64u] = float(bucket);
}

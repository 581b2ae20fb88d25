#version 310 es
// Sparse matrix times vector: rows of uneven length, and scattered reads.
// groups: 2048 1 1
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { float dst[]; };

void main() {
    uint row = gl_GlobalInvocationID.x;
    float sum = 0.0;
    for (uint i = 0u; i < 4u + row % 13u; i++) {
        float entry = src[row * 16u + i];
        sum += entry * src[uint(entry * 65536.0)];
    }
    dst[row] = sum;
}

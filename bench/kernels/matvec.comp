#version 310 es
// 1024 x 1024 matrix times vector, a row to each invocation.
// groups: 16 1 1
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { float dst[]; };

void main() {
    uint row = gl_GlobalInvocationID.x;
    float sum = 0.0;
    for (uint i = 0u; i < 1024u; i++) sum += src[row * 1024u + i] * src[1048576u + i];
    dst[row] = sum;
}

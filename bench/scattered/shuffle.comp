#version 310 es
// Reads vectors at random from 4 MB.
// groups: 4096 1 1
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer In { vec4 src[]; };
layout(std430, binding = 1) buffer Out { vec4 dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    dst[i] = src[i * 2654435761u >> 14];
}

#version 310 es
// Moves particles, and counts them in a grid of 512 x 512 cells.
// groups: 8192 1 1
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer In { vec2 src[]; };
layout(std430, binding = 1) buffer Out { uint cells[262144]; vec2 dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    vec2 place = src[i] * 0.75 + 0.125;
    dst[i] = place;
    uvec2 cell = uvec2(place * 512.0);
    atomicAdd(cells[cell.y * 512u + cell.x], 1u);
}

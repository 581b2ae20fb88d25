#version 310 es
// Transforms each point by two of 1024 matrices, picked at random.
// groups: 4096 1 1
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer In { mat4 bones[1024]; vec4 points[]; };
layout(std430, binding = 1) buffer Out { vec4 dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    vec4 point = points[i];
    uvec2 picks = uvec2(point.xy * 1024.0);
    dst[i] = mix(bones[picks.x] * point, bones[picks.y] * point, point.w);
}

#version 310 es
// Counts the random points in a circle: integer hashing in a loop.
// groups: 1024 1 1
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { float dst[]; };

float random(inout uint state) {
    state = state * 747796405u + 2891336453u;
    uint word = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
    return float(((word >> 22u) ^ word) >> 20u) / 4096.0;
}

void main() {
    uint state = uint(src[gl_GlobalInvocationID.x] * 16777216.0);
    float inside = 0.0;
    for (int i = 0; i < 128; i++) {
        vec2 point = vec2(random(state), random(state));
        if (dot(point, point) < 0.75) inside += 1.0;
    }
    dst[gl_GlobalInvocationID.x] = inside;
}

#version 310 es
// 5 x 5 convolution of a 1024 x 1024 plane, clamped at the edges.
// groups: 128 128 1
layout(local_size_x = 8, local_size_y = 8) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { float dst[]; };

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    float sum = 0.0;
    for (int y = -2; y <= 2; y++) {
        for (int x = -2; x <= 2; x++) {
            ivec2 q = clamp(p + ivec2(x, y), 0, 1023);
            sum += src[q.y * 1024 + q.x] / float(1 + x * x + y * y);
        }
    }
    dst[p.y * 1024 + p.x] = sum;
}

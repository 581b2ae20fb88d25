#version 310 es
// 3 x 3 median by insertion sort: a private array with run-time indices.
// groups: 64 64 1
layout(local_size_x = 8, local_size_y = 8) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { float dst[]; };

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    float window[9];
    for (int i = 0; i < 9; i++) {
        float value = src[(p.y + i / 3) * 520 + p.x + i % 3];
        int place = i;
        for (; place > 0 && window[place - 1] > value; place--) window[place] = window[place - 1];
        window[place] = value;
    }
    dst[p.y * 512 + p.x] = window[4];
}

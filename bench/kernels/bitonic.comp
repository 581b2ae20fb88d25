#version 310 es
// Bitonic sort of each group's 128 values.
// groups: 1024 1 1
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { float dst[]; };
shared float keys[128];

void main() {
    uint l = gl_LocalInvocationID.x;
    keys[l] = src[gl_GlobalInvocationID.x];
    barrier();
    for (uint size = 2u; size <= 128u; size <<= 1) {
        for (uint gap = size >> 1; gap > 0u; gap >>= 1) {
            uint other = l ^ gap;
            if (other > l) {
                float a = keys[l], b = keys[other];
                if ((a > b) == ((l & size) == 0u)) {
                    keys[l] = b;
                    keys[other] = a;
                }
            }
            barrier();
        }
    }
    dst[gl_GlobalInvocationID.x] = keys[l];
}

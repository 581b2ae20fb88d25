#version 430
// Counts a picture's pixels by brightness. Each work group counts in shared memory first.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0, rgba8) readonly uniform image2D picture;
layout(binding = 0, std430) buffer Histogram { uint counts[256]; };

shared uint groupCounts[256];

void main() {
    uint bin = gl_LocalInvocationIndex;
    groupCounts[bin] = 0u;
    barrier();

    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (all(lessThan(pixel, imageSize(picture)))) {
        float brightness = dot(imageLoad(picture, pixel).rgb, vec3(0.2126, 0.7152, 0.0722));
        atomicAdd(groupCounts[uint(brightness * 255.0 + 0.5)], 1u);
    }
    barrier();

    if (groupCounts[bin] > 0u) atomicAdd(counts[bin], groupCounts[bin]);
}

#version 310 es
// Transpose of a 1024 x 1024 matrix through a padded shared tile.
// groups: 64 64 1
layout(local_size_x = 16, local_size_y = 16) in;
layout(std430, binding = 0) readonly buffer In { float src[]; };
layout(std430, binding = 1) buffer Out { float dst[]; };
shared float tile[16][17];

void main() {
    uvec2 l = gl_LocalInvocationID.xy;
    uvec2 corner = gl_WorkGroupID.xy * 16u;
    tile[l.y][l.x] = src[(corner.y + l.y) * 1024u + corner.x + l.x];
    barrier();
    dst[(corner.x + l.y) * 1024u + corner.y + l.x] = tile[l.x][l.y];
}

uvec3 scramble(uvec3 v) {
    v = v * 1664525u + 0xbc6ef35fu;
    v.x += v.y * v.z;
    v ^= v >> 16u;
    v.yz |= v.xx << uvec2(3, 29);
    return ~v;
}

// Any wrong bit changes the whole result.
uint state = 1u;
void add(uint x) { state = scramble(uvec3(state, x, 7)).x + x * 0x9e3779b9u; }
void add(int x) { add(uint(x) + 1u); }

void mainImage(out vec4 color, vec2 p) {
    uvec3 u = scramble(uvec3(p, 9));
    ivec3 s = ivec3(u);
    add(u.x / 77u), add(u.x % 77u), add(u.x / u.y), add(u.y % u.z), add(u.x >> (u.y & 31u));
    add(s.x >> (s.y & 31)), add(s.x & s.y), add(s.z & 255), add(abs(s.x) % 13), add(5);
    add(min(u.x, u.y)), add(clamp(u.z, 9u, 0xf0000000u)), add(max(s.x, s.y) + sign(s.z));
    add(int(u.x < u.y) + 2 * int(u.y >= u.z) + 4 * int(any(greaterThan(u.xy, u.zz))));
    add(uint(float(u.x))), add(floatBitsToUint(float(s.x) * 1e-12)), add(0x80000000u);
    color = vec4(vec2(state, state << 16) / float(0xffffffffu), 0, 1);
    color.b = uintBitsToFloat(state >> 9 | 0x3f800000u) - 1.0;
}

// Signed distances: negative inside, and zero on the surface.

float sphere(vec3 p, float radius) {
    return length(p) - radius;
}

float box(vec3 p, vec3 halfSize) {
    vec3 outside = abs(p) - halfSize;
    return length(max(outside, 0.0)) + min(max(outside.x, max(outside.y, outside.z)), 0.0);
}

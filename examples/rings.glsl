// A Shadertoy: three metal rings around a pearl, ray-marched with a reflection and soft shadows.
#ifndef SAMPLES
#define SAMPLES 1 // 4 gives smooth edges, and is too large a port for Android 13 to 15.
#endif
const vec3 SUN = normalize(vec3(-0.6, 0.8, 0.35));

mat2 turn(float angle) {
    return mat2(cos(angle), sin(angle), -sin(angle), cos(angle));
}

mat2 roll, pitch;

// The distance to the nearest surface, and that surface's number.
vec2 field(vec3 p) {
    vec2 nearest = vec2(p.y + 1.3, 0.0);
    if (length(p) - 0.45 < nearest.x) nearest = vec2(length(p) - 0.45, 1.0);
    for (float ring = 0.0; ring < 3.0; ring++) {
        p.xy *= roll;
        p.yz *= pitch;
        float away = length(vec2(length(p.xz) - 1.15 + 0.24 * ring, p.y)) - 0.085;
        if (away < nearest.x) nearest = vec2(away, 2.0 + ring);
    }
    return nearest;
}

vec3 sky(vec3 ray) {
    vec3 color = mix(vec3(1.0, 0.72, 0.55), vec3(0.1, 0.25, 0.6), sqrt(max(ray.y, 0.0)));
    return color + 6.0 * pow(max(dot(ray, SUN), 0.0), 90.0);
}

float sunlight(vec3 p) {
    float light = 1.0, far = 0.03;
    for (int i = 0; i < 32; i++) {
        float away = field(p + SUN * far).x;
        light = min(light, 12.0 * away / far);
        far += clamp(away, 0.03, 0.2);
    }
    return smoothstep(0.0, 1.0, light);
}

vec3 trace(vec3 p, vec3 ray) {
    vec3 color = vec3(0.0), share = vec3(1.0);
    for (int bounce = 0; bounce < 3; bounce++) {
        float far = 0.02;
        vec2 hit;
        for (int i = 0; i < 140; i++) {
            hit = field(p + ray * far);
            far += hit.x;
            if (hit.x < 0.001 || far > 60.0) break;
        }
        if (hit.x > 0.02) break;
        p += ray * far;
        vec2 e = vec2(0.002, 0.0);
        vec3 normal = vec3(field(p + e.xyy).x, field(p + e.yxy).x, field(p + e.yyx).x);
        normal = normalize(normal - field(p).x);

        vec3 paint = hit.y == 0.0 ? vec3(0.04, 0.1, 0.2) : vec3(0.9, 0.85, 0.8);
        vec3 mirror = vec3(0.08 + 0.9 * pow(1.0 + min(dot(ray, normal), 0.0), 5.0));
        if (hit.y > 1.0) {
            mirror = hit.y == 3.0 ? vec3(0.95, 0.4, 0.25) : vec3(1.0, 0.72, 0.25);
            paint = mirror * 0.5;
        }
        vec3 light = vec3(0.25, 0.3, 0.4) + 1.3 * max(dot(normal, SUN), 0.0) * sunlight(p + 0.02 * normal);
        color += share * (1.0 - 0.6 * mirror) * paint * light;
        share *= mirror;
        ray = reflect(ray, normal);
    }
    return color + share * sky(ray);
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    roll = turn(0.75 + 0.2 * iTime);
    pitch = turn(0.55 + 0.13 * iTime);
    vec3 color = vec3(0.0);
    for (int i = 0; i < SAMPLES; i++) {
        vec2 xy = fragCoord + vec2(i / 2, i % 2) * 0.5 - 0.25;
        vec3 ray = normalize(vec3((xy - 0.5 * iResolution.xy) / iResolution.y, -1.45));
        ray.yz *= turn(0.2);
        color += 1.0 - exp(-1.5 * trace(vec3(0.0, 0.8, 4.8), ray));
    }
    fragColor = vec4(pow(color / float(SAMPLES), vec3(0.55)), 1.0);
}

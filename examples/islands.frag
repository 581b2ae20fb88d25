// A relief map. Derivatives shade the slopes, and keep the contour lines one pixel wide.
uniform vec2 u_resolution;
uniform float u_time;

float hash(vec2 p) {
    vec3 q = fract(p.xyx * vec3(0.1373, 0.1129, 0.0971));
    q += dot(q, q.yzx + 27.31);
    return fract((q.x + q.y) * q.z);
}

float noise(vec2 p) {
    vec2 cell = floor(p), f = fract(p);
    f = f * f * f * (f * (f * 6.0 - 15.0) + 10.0);
    return mix(mix(hash(cell), hash(cell + vec2(1, 0)), f.x),
               mix(hash(cell + vec2(0, 1)), hash(cell + 1.0), f.x), f.y);
}

float terrain(vec2 p) {
    float height = -0.98, size = 1.0;
    for (int octave = 0; octave < 6; octave++) {
        height += size * noise(p);
        p = mat2(1.6, 1.2, -1.2, 1.6) * p + 5.0;
        size *= 0.44;
    }
    return height;
}

float line(float value) {
    return 1.0 - smoothstep(0.0, 1.0, abs(fract(value + 0.5) - 0.5) / fwidth(value));
}

void main() {
    float height = terrain(gl_FragCoord.xy / u_resolution.y * 2.6 + vec2(11.0 + 0.05 * u_time, 4.0));
    float slope = (dFdx(height) - dFdy(height)) * u_resolution.y;

    vec3 sea = mix(vec3(0.45, 0.82, 0.84), vec3(0.03, 0.2, 0.42), sqrt(max(-height * 1.7, 0.0)));
    vec3 land = mix(vec3(0.96, 0.9, 0.68), vec3(0.42, 0.66, 0.38), smoothstep(0.01, 0.08, height));
    land = mix(land, vec3(0.66, 0.5, 0.36), smoothstep(0.14, 0.38, height));
    land = mix(land, vec3(0.98), smoothstep(0.38, 0.55, height));
    land *= (1.0 + 0.03 * slope) * (1.0 - 0.25 * line(height * 12.0));
    sea += 0.1 * line(height * 12.0);

    vec3 color = mix(sea, land, smoothstep(-1.0, 1.0, height / fwidth(height)));
    gl_FragColor = vec4(color, 1.0);
}

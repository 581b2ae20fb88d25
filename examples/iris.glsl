// A gl-transition: the second picture opens from the centre.
uniform float softness; // = 0.08

vec4 transition(vec2 uv) {
    vec2 aspect = vec2(ratio, 1.0);
    float reach = length((uv - 0.5) * aspect) / length(0.5 * aspect);
    float edge = progress * (1.0 + softness);
    return mix(getToColor(uv), getFromColor(uv), smoothstep(edge - softness, edge, reach));
}

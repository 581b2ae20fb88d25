void mainImage(out vec4 color, in vec2 pixel) {
    vec3 light = texelFetch(iChannel0, ivec2(pixel), 0).rgb;
    color = vec4(sqrt(1.0 - exp(-light)), 1.0);
}

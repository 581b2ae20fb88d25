vec4 tap(sampler2D picture, vec2 uv) { return texture(picture, vec2(0.27) + uv); }
vec4 twice(vec2 uv, sampler2D picture) { return tap(picture, uv) + tap(picture, uv.yx); }

void mainImage(out vec4 color, vec2 p) {
    vec2 uv = gl_FragCoord.xy / iResolution.xy;
    color = twice(uv, iChannel0) + tap(iChannel2, -uv).wzyx;
    color += texelFetch(iChannel1, ivec2(p) % textureSize(iChannel1, 0), 0);
    color += textureLodOffset(iChannel1, uv, 0.0, ivec2(1, -1));
    color /= 5.0;
}

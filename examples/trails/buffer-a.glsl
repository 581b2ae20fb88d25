uniform float fade;

void mainImage(out vec4 light, in vec2 pixel) {
    // Reading a little toward the centre makes old light drift outward.
    vec2 uv = pixel / iResolution.xy;
    light = fade * texture(iChannel0, mix(uv, vec2(0.5), 0.003));

    vec2 p = (pixel - 0.5 * iResolution.xy) / iResolution.y;
    for (int spark = 0; spark < SPARKS; spark++) {
        vec2 away = p - sparkAt(spark, iTime);
        light.rgb += sparkColor(spark) * exp(-2500.0 * dot(away, away));
    }
}

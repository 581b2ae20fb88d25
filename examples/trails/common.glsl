const int SPARKS = 5;

vec2 sparkAt(int spark, float time) {
    float phase = float(spark) * 1.2566;
    return vec2(0.7 * sin(1.3 * time + phase), 0.35 * sin(2.1 * time + 2.0 * phase));
}

vec3 sparkColor(int spark) {
    return 0.55 + 0.45 * cos(float(spark) * 1.2566 + vec3(0, 2, 4));
}

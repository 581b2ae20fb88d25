float calls = 0.0;

float edge(float d) { return fwidth(d * d + calls++); }

void mainImage(out vec4 color, vec2 p) {
    color = vec4(dFdx(p * p.yx), dFdy(p.y * p.y), 1) / 12.0;
    for (int i = 0; i < 3; i++) color.r += edge(p.x + float(i) * p.y) / 999.0;
    if (p.x > 3.0) color.g += dFdx(p.x) / 4.0;
}

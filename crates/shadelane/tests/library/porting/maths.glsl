float hash(float n) { return fract(sin(n) * 150.0); }
float saturate(float x) { return clamp(x, 0.0, 0.9); }
float half3(float x) { if (x > -9.0) return x / 3.0; }
const float ROOT = pow(2.0, 0.5), STEEP = tanh(ROOT);

void mainImage(out vec4 color, vec2 p) {
    p = p - vec2(4, 3);
    mat4 m = mat4(p, 1, 2, p.yx, 3, p.x, 2, p, -1, 0, 1, p);
    float whole, sum = pow(p.x, 3.0) + pow(p.y, 2.0) + modf(p.x, whole) + whole * STEEP;
    sum += determinant(m) + determinant(mat3(m)) + determinant(transpose(mat2(m)) + mat2(m));
    sum += transpose(m)[1].w + transpose(mat3(m))[2].x + outerProduct(p, p.yx)[1].x;
    sum += dot(round(p) + trunc(p) + tanh(p) + sinh(p) + cosh(p) + asinh(p), vec2(1, -2));
    sum += atanh(p.x / 9.0) + acosh(9.0 + p.y) + atan(p.y, p.x) - -half3(p.x);
    sum += float(mix(p, p.yx, lessThan(p, vec2(1)))) + float(isnan(p.x) || isinf(p.y));
    vec2 wholes, parts = modf(p, wholes);
    sum += wholes.y * parts.x + tan(p.x) + atan(p.y);
    color = vec4(0.5 + sum / 900.0, 0.5 + 0.5 * sin(sum), saturate(hash(p.x * 7.0)), m[0]);
}

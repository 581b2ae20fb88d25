struct Path {
    vec2 points[2];
    float width;
};

const float WEIGHTS[] = float[](0.1, 0.2, 0.3, 0.4);
float scale = iTime / 3.0;
vec2 corners[2] = vec2[](vec2(scale), vec2(0.25));

float total(float values[3]) { return values[0] + values[1] * values[2]; }
void split(float x, out float parts[3]) { parts[1] = x; }
void bump(inout float x) { x += 0.125; }

void mainImage(out vec4 color, vec2 p) {
    int x = int(p.x) % 3, y = int(p.y) % 2;
    float a[3] = float[](p.x, p.y, WEIGHTS[x]), b[3];
    split(WEIGHTS[3], b);
    a = float[](a[2], a[0], a[1]);
    b[x] += a[y];
    b[y++] *= 2.0, bump(a[x]);
    Path path = Path(corners, 0.5), copy;
    copy = path;
    copy.points[y - 1][x % 2] = 0.75;
    mat3 m = mat3(p.x);
    m[x][y] = 2.0;
    color = vec4(total(a), total(b), total(float[](m[y][x], m[x].y, float(b.length()))), 1) / 50.0;
    color.xy += copy.points[x % 2] * copy.width;
}

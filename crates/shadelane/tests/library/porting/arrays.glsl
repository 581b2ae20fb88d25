#version 330
struct Path {
    vec2 points[2];
    float width;
};

const float WEIGHTS[] = float[](0.1, 0.2, 0.3, 0.4);
float scale = iTime / 3.0;
vec2 corners[2] = vec2[](vec2(scale), vec2(0.25));

float total(float values[3]) { return values[0] + values[1] * values[2]; }
void split(float x, out float parts[3]) { parts[1] = x; }
vec2[2] pair(float x) { return vec2[](vec2(x), corners[1]); }
void bump(inout float x) { x += 0.125; }

void mainImage(out vec4 color, vec2 p) {
    int x = int(p.x) % 3, y = int(p.y) % 2;
    float a[3] = float[](p.x, p.y, WEIGHTS[x]), b[3];
    split(WEIGHTS[3], b);
    a = float[](a[2], a[0], a[1]);
    b[x] += a[y];
    b[y++] *= 2.0, bump(a[x]);
    Path path = Path(pair(p.y / 9.0), pair(0.5)[y - 1].x), copy;
    copy = path;
    copy.points[y - 1][x % 2] = 0.75;
    vec2 pair[2] = pair(0.25);
    a[0] += pair[0].x;
    mat3 m = mat3(p.x);
    m[x][y] = 2.0;
    color = vec4(total(a), total(b), total(float[](m[y][x], m[x].y, float(b.length()))), 1) / 50.0;
    color.xy += copy.points[x % 2] * copy.width;
}

#define ZERO min(iFrame, 0)
int steps = 5;

void mainImage(out vec4 color, vec2 p) {
    int n = int(p.x), i;
    float sum = 0.0;
    for (int a = ZERO; a < steps; a++) sum += float(a);
    for (int a = 0; sum < 20.0 && a < 9; a++) sum += p.y;
    for (uint a = 0u; a < 3u; a += 2u) sum += float(a);
    for (int a = 2; a < n; a++) sum += 1.5;
    for (i = n; i > 0; i--) {
        if (i == 3) continue;
        sum += 0.25;
    }
    float b = 1.0;
    for (float a = p.y, c = 0.0; a < 7.0 + c; a += b) {
        float b = 9.0;
        sum += b * a;
    }
    for (int a = 0; a < 8; a++) a += n, sum++;
    while (i++ < n) sum *= 1.1;
    do {
        if (--i == 4) continue;
        sum += 2.0;
    } while (i > 2);
    for (;;) if ((sum += 3.0) > 60.0) break;
    switch (n) {
    case 1:
        sum += 1.0;
    default:
        sum += 2.0;
    case 2:
        sum += 4.0;
        break;
    case 3:
        sum += 8.0;
    }
    color.r += sum / 500.0;
    color.gb = vec2(fract(sum / 7.3), i) / 4.0;
}

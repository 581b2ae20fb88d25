#version 310 es
// Chains of dependent multiply-adds: WIDTH of them in each invocation, STEPS steps in all.
// The command defines WIDTH, STEPS, IS_FLOAT, SCALAR, and VECTOR for up to four chains.

layout(local_size_x = 256) in;
layout(std430, binding = 0) writeonly buffer Results { SCALAR results[]; };

#if IS_FLOAT
// The quadratic map is chaotic yet bounded for this c, so the result depends on every step's bits.
#define START(chain) (float(chain) / 32.0)
#define STEP(x) x = x * x + c;
#else
// A congruential generator of full period.
#define START(chain) (chain)
#define STEP(x) x = x * m + c;
#endif

#if WIDTH == 1
#define VECTOR_AT(first) START(first)
#define SUM(x) x
#elif WIDTH == 2
#define VECTOR_AT(first) VECTOR(START(first), START(first + 1))
#define SUM(x) (x[0] + x[1])
#else
#define VECTOR_AT(first) VECTOR(START(first), START(first + 1), START(first + 2), START(first + 3))
#define SUM(x) (x[0] + x[1] + x[2] + x[3])
#endif

#if WIDTH == 16
#define EACH(DO) DO(x0) DO(x1) DO(x2) DO(x3)
#elif WIDTH == 8
#define EACH(DO) DO(x0) DO(x1)
#else
#define EACH(DO) DO(x0)
#endif

#define FOUR_STEPS EACH(STEP) EACH(STEP) EACH(STEP) EACH(STEP)
#define ADD_UP(x) total += SUM(x);

void main() {
    int id = int(gl_GlobalInvocationID.x);
#if IS_FLOAT
    float c = -1.9 + float(id % 65536) / 262144.0;
#else
    int m = 8 * id + 5, c = 2 * id + 1;
#endif
    VECTOR x0 = VECTOR_AT(0), x1 = VECTOR_AT(4), x2 = VECTOR_AT(8), x3 = VECTOR_AT(12);
    for (int i = 0; i < STEPS / WIDTH / 16; i++) {
        FOUR_STEPS FOUR_STEPS FOUR_STEPS FOUR_STEPS
    }
    SCALAR total = SCALAR(0);
    EACH(ADD_UP)
    results[id] = total;
}

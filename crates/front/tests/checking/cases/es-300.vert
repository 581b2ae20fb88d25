#version 300 es
struct Pair { float a, b; };
layout(location = 0) in vec4 corner;
flat out uint id;
out Pair pair;
layout(std140, row_major) uniform Camera { mat4 view; } cameras[2];
uniform sampler2D images[2];
attribute vec4 old; //~ write `in` or `out`
in float weights[2]; //~ cannot be an input
out Pair pairs[2]; //~ cannot be an output
out bool truth; //~ cannot be an output
out flat int late; //~ order of qualifiers
layout(location = 1) out vec4 placed; //~ `#version 310 es`
layout(LOCATION = 1) in vec4 loud; //~ not a layout qualifier
uniform sampler3D volume; //~ no default precision
float grid[2][2]; //~ arrays of arrays
const float last = (1.0, 2.0); //~ must be a constant
int sqrt(int x) { return x; } //~ cannot be defined again
int bitCount(int x) { return x; }
float[2] twice(float x) { return float[](x, x); }

void main() {
    float both[] = twice(1.0f);
    int n = both.length() << 1u;
    id = n; //~ cannot assign `int` to `uint`
    cameras[n].view; //~ variable indices
    texture(images[n], vec2(0)); //~ variable indices
    switch (n) { case 1u: break; } //~ expected `int`
    switch (n) { case 1: } //~ needs a statement
    for (int i = 0; i < n; i++) { int i; } //~ declared twice
    discard; //~ only a fragment shader
}

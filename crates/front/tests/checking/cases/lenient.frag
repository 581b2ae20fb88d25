// With no version, what any version takes is taken, and late keywords are names.
uniform sampler2D buffer;
varying vec2 place;
in vec2 modern;
layout(location = 0) out vec4 color;
float sample = 1, filter = 2.0f, half, smooth, layout, input;
const float derived = sample * 2;

mat2 inverse(mat2 m) { return m; }

void main() {
    mediump float shared = smooth + 1 % 2;
    for (int i = 0; i < 2; i++) { float i = shared; }
    color = texture2D(buffer, place) + texture(buffer, modern) * sample;
    int n = 1.5; //~ expected `int`
}

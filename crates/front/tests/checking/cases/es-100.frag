#version 100
float early; //~ put `precision highp float;` before this
precision mediump float;
uniform float scale;
varying vec2 place;
varying int count; //~ cannot be an input
in vec2 modern; //~ write `attribute` or `varying`
attribute vec2 corner; //~ only a vertex shader
uniform float preset = 1.0; //~ initialisers for uniforms
float derived = scale; //~ must be a constant
const float folded = cos(0.0) * 2.0;
float open[]; //~ needs a length
lowp bool truth; //~ takes no precision
invariant gl_FrontFacing; //~ only an output
float uint, layout, smooth;

float round(float x) { return floor(x + 0.5); }
float sin(int x) { return sin(float(x)); }
float cos(float x) { return x; } //~ cannot be defined again

void main() {
    float a[2], b[2];
    float x = 1; //~ write `1.0`
    a = b; //~ assignment of arrays
    int n = 5 % 2; //~ `#version 300 es`
    place.x = 0.0; //~ an input cannot be written
    dFdx(scale); //~ GL_OES_standard_derivatives
    gl_FragColor = vec4(mat2(mat3(1)));
    gl_FragData[0] = vec4(1); //~ cannot write both
}

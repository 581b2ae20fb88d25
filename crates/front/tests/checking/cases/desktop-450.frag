#version 450
const int BASE = 2;
layout(origin_upper_left) in vec4 gl_FragCoord;
in vec4 gl_FragCoord; //~ another layout
layout(location = BASE + 1, component = 2) in vec2 place;
layout(location = 5, component = 2) in vec3 wide; //~ ends within its location
layout(location = 6) in Block { flat int id; layout(location = 9) vec2 uv; } block;
in Partial { layout(location = 10) float a; float b; } partial; //~ all its members
layout(std140, binding = 0) uniform Frame { layout(offset = 16, align = 32) float time; };
layout(std140, align = 3) uniform Odd { float odd; }; //~ power of two
uniform Loose { layout(offset = 0) float loose; }; //~ need a `std140`
uniform Frame { float again; }; //~ two blocks of this name
uniform Holder { sampler2D held; }; //~ cannot hold
float Frame; //~ declared twice
layout(bindng = 1) uniform sampler2D image; //~ did you mean `binding`?
double wide_value; //~ 64-bit floats
varying vec2 old; //~ write `in` or `out`

void pick(float a, int b) {}
void pick(float a, float b) {}
void tie(float a) {}
void tie(uint a) {}
void give(out int a) { a = 1; }
void swap(inout float a) {}
void give(int a) {} //~ other qualifiers
float widened() { return 1; }

void main() {
    precise float x = 1u;
    int n = 0;
    const float later = x;
    mat2 m = {{1, 0}, vec2(0, 1),};
    float table[][2] = {{1, 2}, {3, 4}};
    pick(1, 2); give(x); x.xxx; uint u = n & 1u;
    tie(n); //~ more than one overload
    swap(n); //~ must be a `float` variable
    n += x; //~ `int` and `float`
    vec2 short_of_one = {1}; //~ takes 2 parts
    vec2(1, 2, 3); //~ takes 2 scalars
    float sized[int(later)]; //~ constant integer
    (x > 0 ? x : x) = 1; //~ not a variable
}

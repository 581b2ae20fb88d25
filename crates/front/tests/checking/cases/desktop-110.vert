#version 110
attribute vec4 corner;
varying vec4 gl_TexCoord[2];
uniform float centroid, invariant, flat;
float derived = centroid * 2.0;
struct Outer { struct Inner { float x; } inner; };
uniform mat4 gl_ModelViewMatrix; //~ cannot be declared again
float gl_Mine; //~ are reserved
const float folded = cos(0.0); //~ must be a constant

float twin;
float twin(float x) { return x; }
float exp(float x, float y) { return x + y; }
float silent() {} //~ has no `return`

void main() {
    float grown[];
    grown[2] = twin(twin);
    float grown[3];
    float shrunk[];
    shrunk[2] = 0.0;
    float shrunk[2]; //~ already been used with index 2
    float x = 1; //~ write `1.0`
    exp(1.0); //~ takes 2 arguments
    mat2(mat3(1)); //~ `#version 120`
    gl_TexCoord[2] = corner; //~ out of range
    gl_Vertex.x = 0.0; //~ an input cannot be written
    gl_Position = ftransform() + gl_LightSource[gl_MaxLights - 1].position;
    gl_Postion = corner; //~ did you mean `gl_Position`?
}

#version 310 es
precision highp float;
layout(early_fragment_tests) in;
layout(location = 0) in flat mediump ivec2 cell;
layout(location = 0) out vec4 color;
layout(binding = 1) uniform sampler2D image;
in int count; //~ declare it `flat`
in float grid[2][2]; //~ cannot be an input
out mat2 matrix; //~ cannot be an output
invariant in float steady; //~ only an output
in Block { float member; }; //~ GL_EXT_shader_io_blocks
shared float common_value; //~ only a compute shader
layout(local_size_x = 1) in; //~ in a compute shader
noperspective in float linear; //~ `noperspective` is reserved

void main() {
    color = gl_HelperInvocation ? textureGather(image, vec2(0), 3) : unpackUnorm4x8(1u);
    textureGather(image, vec2(0), cell.x); //~ needs a constant
    gl_FragColor = color; //~ declare an output
}

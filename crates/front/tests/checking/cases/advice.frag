#version 450
out vec4 color;

void main() {
    float3 a = float3(1); //~ write `vec3`
    half4 b; //~ write `vec4`
    float16_t c; //~ GL_EXT_shader_explicit_arithmetic_types
    color.x = subgroupAdd(1.0); //~ subgroups are not supported
    [[unroll]] for (;;) {} //~ `#extension GL_EXT_control_flow_attributes : enable`
}

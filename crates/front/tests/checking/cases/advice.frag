#version 450
out vec4 color;

void main() {
    float3 a = float3(1); //~ write `vec3`
    half4 b; //~ write `vec4`
    float16_t c; //~ 16 and 64 bits are not supported
    color.x = subgroupAdd(1.0); //~ subgroups are not supported
    [[unroll]] for (;;) {} //~ `#extension GL_EXT_control_flow_attributes : enable`
}

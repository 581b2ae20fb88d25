#version 310 es
const uvec3 too_soon = gl_WorkGroupSize; //~ is used before
layout(local_size_x = 8, local_size_y = 4) in;
layout(local_size_x = 8, local_size_y = 4, local_size_z = 1) in;
layout(local_size_x = 8) in; //~ twice, differently
precision highp image2D;
precision highp uimage2D;
shared uint counts[4][8];
shared uint preset = 0u; //~ cannot have an initialiser
in vec4 corner; //~ no inputs or outputs

layout(std430) buffer;
layout(binding = 0) buffer Data { uint total; readonly uint given; float values[][2]; };
layout(binding = 1) writeonly buffer Results { float results[]; };
layout(binding = 2) buffer Many { int item; } many[2];
layout(location = 3) uniform float scale;
buffer Open { float first[]; float second; }; //~ needs a length
buffer Grid { int item; } grid[2][2]; //~ has one dimension
buffer float loose; //~ must be in a block
layout(std430) uniform Packed { float packed_value; }; //~ for storage blocks
readonly uniform float fixed_value; //~ memory qualifiers are for
layout(binding = 1 + 2) buffer Sum { int sum; }; //~ expressions in a layout

layout(binding = 0, rgba8) readonly uniform image2D source;
layout(binding = 1) layout(rgba16f) uniform writeonly image2D target;
layout(binding = 2, r32ui) uniform uimage2D both_ways;
layout(rgba8) uniform image2D unmarked; //~ `readonly` or `writeonly`
writeonly uniform image2D formless; //~ needs a format
layout(rgba8ui) readonly uniform image2D mixed; //~ does not suit
layout(r32i) uniform iimage2D vague; //~ no default precision

layout(binding = 0, offset = 4) uniform atomic_uint hits, misses[2];
uniform atomic_uint unbound; //~ needs a `binding`
layout(binding = 1, offset = 2) uniform atomic_uint odd; //~ multiple of 4
layout(binding = 2) uniform mediump atomic_uint rough; //~ always `highp`

vec4 read(readonly image2D image) { return imageLoad(image, ivec2(0)); }
vec4 read_any(image2D image) { return imageLoad(image, ivec2(0)); }

void main() {
    uint lane = gl_LocalInvocationIndex;
    float table[2][3] = float[][](float[](1.0, 2.0, 3.0), float[](4.0, 5.0, 6.0));
    results[results.length() - 1] = values[lane][1] + table[1][table[0].length() - 1];
    atomicAdd(counts[0][lane], atomicCounterIncrement(misses[1]) + uint(bitCount(given)));
    memoryBarrierShared();
    barrier();
    imageStore(target, ivec2(gl_GlobalInvocationID), read(source) * ldexp(scale, 2));
    read_any(source); //~ lacks a memory qualifier
    imageStore(source, ivec2(0), vec4(0)); //~ that is `readonly`
    imageLoad(target, ivec2(0)); //~ that is `writeonly`
    imageAtomicAdd(both_ways, ivec2(0), 1u); //~ `imageAtomicAdd`
    atomicAdd(lane, 1u); //~ `buffer` or `shared` variable
    given = 1u; //~ `readonly`
    float seen = results[0]; //~ `writeonly`
    many[lane].item = 1; //~ variable indices
    hits = hits; //~ a uniform cannot be written
    float sized[values.length()]; //~ constant integer
    float converted = lane; //~ expected `float`
    vec2 braced = {1.0, 2.0}; //~ initialisers in braces
    gl_WorkGroupID.x = 0u; //~ an input cannot be written
    dFdx(scale); //~ a compute shader
}

#version 310 es
// One step of particles that are stored as structs.
// groups: 4096 1 1
layout(local_size_x = 64) in;
struct Particle { vec4 position; vec4 velocity; };
layout(std430, binding = 0) readonly buffer In { Particle before[]; };
layout(std430, binding = 1) buffer Out { Particle after[]; };

void main() {
    Particle p = before[gl_GlobalInvocationID.x];
    vec3 pull = vec3(0.5) - p.position.xyz;
    p.velocity.xyz += 0.01 * pull / (dot(pull, pull) + 0.1);
    p.position.xyz += 0.1 * p.velocity.xyz;
    if (p.position.y > 1.0) p.velocity.y *= -0.8;
    after[gl_GlobalInvocationID.x] = p;
}

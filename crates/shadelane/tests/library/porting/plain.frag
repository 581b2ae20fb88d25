uniform float amount, unused;
uniform bool isBright;
uniform sampler2D photo;
varying vec2 uv;

void cut() {
    if (gl_FragCoord.x < 2.0) discard;
}

void main() {
    cut();
    struct Tint { vec3 color; } tint = Tint(vec3(isBright ? 1.0 : 0.5));
    gl_FragColor = vec4(texture2D(photo, uv).rgb * tint.color, amount);
}

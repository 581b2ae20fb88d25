#version 100
#extension GL_OES_EGL_image_external : require
precision mediump float;
uniform samplerExternalOES camera;
varying vec2 place;

void main() {
    gl_FragColor = texture2D(camera, place);
    gl_FragColor = textureCube(camera, place.xyy); //~ no overload
}

//! What each host calls things.

use super::Convention;
use crate::Stage;

/// The functions that Shadertoy calls, with their results. A source's first is its entry.
pub(crate) const TOY_ENTRIES: [(&str, &str); 3] = [
    ("void", IMAGE_ENTRY),
    ("vec2", SOUND_ENTRY),
    ("void", CUBE_ENTRY),
];
pub const IMAGE_ENTRY: &str = "mainImage";
pub const SOUND_ENTRY: &str = "mainSound";
pub const CUBE_ENTRY: &str = "mainCubemap";

/// The uniform that says which face a cube pass draws.
pub const FACE_UNIFORM: &str = "shadelane_face";

pub const SAMPLE_RATE: u32 = 44_100;

/// A sound pass is drawn as rows of this many samples. Its time starts afresh every so many rows.
pub const SOUND_SIDE: u32 = 512;

/// A file that a host offers to `#include`.
pub(crate) struct Header {
    pub name: &'static str,
    pub text: &'static str,
    pub convention: Convention,
}

pub(crate) const HEADERS: [Header; 1] = [Header {
    name: "flutter/runtime_effect.glsl",
    text: "highp vec2 FlutterFragCoord() { return gl_FragCoord.xy; }\n",
    convention: Convention::Flutter,
}];

/// What Flutter's programs usually call their size, besides the names that all have.
pub(super) const FLUTTER_SIZES: [&str; 2] = ["uSize", "u_size"];

/// Godot's `#[compute]` and the like. A file that has several is read as the first of these.
pub(crate) const SECTIONS: [(&str, Stage); 3] = [
    ("compute", Stage::Compute),
    ("fragment", Stage::Fragment),
    ("vertex", Stage::Vertex),
];

/// A line that Godot replaces with the macros of a variant.
pub(crate) const VARIANT_DIRECTIVE: &str = "VERSION_DEFINES";

/// The samplers that hold the frame before: in GLSL Sandbox and twigl, Shader Editor and KodeLife.
pub(super) const BACKBUFFERS: [&str; 4] = ["backbuffer", "u_backbuffer", "backBuffer", "prevFrame"];

/// glslViewer draws a file once more for each such macro, into the sampler of the same number.
pub(super) const VIEWER_BUFFERS: [(&str, &str); 2] = [
    ("BUFFER_", "u_buffer"),
    ("DOUBLE_BUFFER_", "u_doubleBuffer"),
];

/// How the channel directives of VS Code's Shader Toy extension start.
pub(crate) const CHANNEL_DIRECTIVE: &str = "iChannel";

/// The types that only its `#iUniform` has, and GLSL's for them.
pub(crate) const UNIFORM_TYPES: [(&str, &str); 1] = [("color3", "vec3")];

/// What its `#iKeyboard` declares, besides the keys. No key is ever down.
pub(crate) const KEYBOARD: &str = "\
bool isKeyPressed(int key) { return false; }
bool isKeyReleased(int key) { return false; }
bool isKeyDown(int key) { return false; }
bool isKeyToggled(int key) { return false; }
const int Key_Backspace = 8, Key_Tab = 9, Key_Enter = 13, Key_Shift = 16, Key_Ctrl = 17,
    Key_Alt = 18, Key_Escape = 27, Key_Space = 32, Key_PageUp = 33, Key_PageDown = 34, Key_End = 35,
    Key_Home = 36, Key_LeftArrow = 37, Key_UpArrow = 38, Key_RightArrow = 39, Key_DownArrow = 40;
";

/// What stands for `{}` in the names of its cube maps' faces: +X, -X, +Y, -Y, +Z, -Z.
pub const FACE_NAMES: [[&str; 6]; 4] = [
    ["e", "w", "u", "d", "n", "s"],
    ["east", "west", "up", "down", "north", "south"],
    ["px", "nx", "py", "ny", "pz", "nz"],
    ["posx", "negx", "posy", "negy", "posz", "negz"],
];

/// A host whose shaders cannot run as they are.
pub(crate) struct Foreign {
    pub kind: &'static str,
    /// Its shaders have one of these,
    pub marks: &'static [&'static str],
    /// and none of these in their text or among the caller's macros.
    pub unless: &'static [&'static str],
    pub way_out: &'static str,
}

pub(super) const FOREIGN: [Foreign; 7] = [
    Foreign {
        kind: "an ISF shader",
        marks: &[
            "\"ISFVSN\"",
            "isf_FragNormCoord",
            "vv_FragNormCoord",
            "IMG_NORM_PIXEL",
            "IMG_THIS_PIXEL",
            "IMG_PIXEL",
            "RENDERSIZE",
        ],
        unless: &["vec2 RENDERSIZE", "define RENDERSIZE"],
        way_out: "declare its INPUTS as uniforms, and write `u_resolution` for RENDERSIZE, `u_time` for TIME, \
                  `v_texcoord` for isf_FragNormCoord and `texture` for IMG_NORM_PIXEL",
    },
    Foreign {
        kind: "an mpv hook",
        marks: &["//!HOOK"],
        unless: &[],
        way_out: "for one pass, rename `hook` to `main`, give its result to `gl_FragColor`, and write \
                  `v_texcoord` for HOOKED_pos and `texture(image, p)` for HOOKED_tex(p)",
    },
    Foreign {
        kind: "a libretro Slang shader",
        marks: &["#pragma stage vertex", "#pragma stage fragment"],
        unless: &[],
        way_out: "delete its vertex stage, from `#pragma stage vertex` to `#pragma stage fragment`",
    },
    Foreign {
        kind: "a libretro shader, with two stages in one file",
        marks: &["defined(FRAGMENT)", "#ifdef FRAGMENT\n"],
        unless: &["define FRAGMENT", "define VERTEX"],
        way_out: "draw its fragment stage alone with `-D FRAGMENT`, and bind `Texture` with `-i`",
    },
    Foreign {
        kind: "a twigl shader in a geek mode",
        marks: &[
            "FC.x",
            "FC.y",
            "FC.r",
            "FC*",
            "FC/",
            "(FC",
            "gl_FragCoord.xy/r",
            "gl_FragCoord.xy*2.-r",
        ],
        unless: &["main"],
        way_out: "put it in `void mainImage(out vec4 o, vec2 p) { vec4 FC = gl_FragCoord; \
                  vec2 r = iResolution.xy, m = iMouse.xy / r; float t = iTime; ... }`, \
                  with any of twigl's functions that it calls",
    },
    Foreign {
        kind: "in Godot's own shading language",
        marks: &["shader_type "],
        unless: &["void main("],
        way_out: "Godot's `.glsl` files, with `#[compute]` and the like, are read as they are",
    },
    Foreign {
        kind: "a Unity shader",
        marks: &["CGPROGRAM", "HLSLPROGRAM"],
        unless: &[],
        way_out: "compile its HLSL to SPIR-V, which is read as it is",
    },
];

/// What a uniform says of the pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointer {
    /// Where it was last dragged to, and where that drag began, with signs for the button.
    Drag,
    /// Where it is, in pixels.
    Hover,
    /// Where it is, from 0 to 1.
    Share,
}

pub const POINTERS: [(&str, Pointer); 4] = [
    ("iMouse", Pointer::Drag),
    ("u_mouse", Pointer::Hover),
    ("uMouse", Pointer::Hover),
    ("mouse", Pointer::Share),
];

/// The year, the month from 0, the day, and the seconds since midnight.
pub const DATES: [&str; 2] = ["iDate", "u_date"];

//! `check` on folders, standard input and other languages' strings.

#[allow(dead_code)]
mod common;

use common::Folder;

const KOTLIN: &str = r#"// """ half4 main(float2 p) { nonsense }
const val TAPS = 4
val NOISE = """float noise(float2 p) { return p.x; }"""
val label = "é"; val GLOW = """half4 main(float2 p) { return wrong; }"""
val BLUR = """
    |$NOISE
    |half4 main(float2 p) {
    |    half4 all[${TAPS}];
    |    return all[3] * noise(p) * ${gain()} * missing;
    |}""".trimMargin()
"#;

const TYPESCRIPT: &str = "const note = 'a ` b';\r\nconst source = Skia.RuntimeEffect.Make(`\r\nvec4 main(vec2 p) {\r\n  return p;\r\n}`);
const other = glsl`${imported}\nvec4 main(vec2 p) { return helper(p); }`;";

#[test]
fn effects_in_strings_are_reported_in_their_hosts_lines() {
    let folder = Folder::with(&[("Fx.kt", KOTLIN), ("fx.tsx", TYPESCRIPT)]);
    let [lines, _] = folder.run("check Fx.kt fx.tsx --format short", 1);
    let places = Vec::from_iter(
        lines
            .lines()
            .map(|line| line.splitn(3, ' ').take(2).collect::<String>()),
    );
    assert_eq!(
        places,
        [
            "Fx.kt:4:62:error:",
            "Fx.kt:9:49:error:",
            "fx.tsx:4:10:error:",
            "fx.tsx:6:1:warning:"
        ],
        "{lines}"
    );
}

#[test]
fn a_folder_is_checked_as_the_programs_that_it_holds() {
    let folder = Folder::with(&[
        (
            "fx/a,b.frag",
            "uniform float k;\n#include \"part.glsl\"\nvoid main() { gl_FragColor = vec4(f()); }",
        ),
        ("fx/part.glsl", "float f() { return k; }"),
        ("fx/lone.glsl", "float g() { return 1.0; }"),
        (
            "fx/toy/toy.toml",
            "common = 'common.glsl'\n[image]\nsource = 'image.glsl'",
        ),
        ("fx/toy/common.glsl", "float h() { return iTime; }"),
        (
            "fx/toy/image.glsl",
            "void mainImage(out vec4 c, vec2 p) { c = vec4(h()); }",
        ),
        ("fx/package.json", "{}"),
        ("fx/node_modules/bad.frag", "?"),
    ]);
    assert_eq!(folder.run("check fx --json", 0)[0].lines().count(), 3);
    std::fs::write(folder.path("fx/part.glsl"), "float f() {\n  return j; }").unwrap();
    std::fs::write(
        folder.path("fx/c,d.sksl"),
        "half4 main(float2 p) { return 5 % ; }",
    )
    .unwrap();
    let [lines, _] = folder.run("check fx --format github", 1);
    assert!(
        lines.starts_with("::error file=fx/part.glsl,line=2,col=10::"),
        "{lines}"
    );
    assert!(
        lines.contains("\n::error file=fx/c%2Cd.sksl,line=1,"),
        "{lines}"
    );
}

#[test]
fn standard_input_is_a_source() {
    let folder = Folder::with(&[]);
    folder.run_on("half4 main(float2 p) { return half4(1); }", "check -", 0);
    let [line, _] = folder.run_on("void main() {\nx; }", "check - --format short", 1);
    assert!(line.starts_with("-:2:1: error:"));
}

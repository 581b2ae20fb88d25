//! The debugger's expressions, and the faults that only a GPU would show.

mod common;

use common::Folder;

const MARCH: &str = "#include \"lib.glsl\"
struct Ray { vec3 at; float far[2]; };
void mainImage(out vec4 c, vec2 p) {
    Ray ray = Ray(vec3(p, 4), float[](7.0, 8.0));
    float t = 0.0;
    for (int i = 0; i < int(p.x) * 10; i++)
        t += twice(
            1.0);
    c = vec4(sqrt(2.0 - p.x));
}";
const FILES: &[(&str, &str)] = &[
    ("a.glsl", MARCH),
    (
        "lib.glsl",
        "#define K 3.0\nfloat twice(float x) {\n    return 2.0 * x;\n}",
    ),
];

#[test]
fn show_takes_an_expression_fits_its_range_and_marks_nans() {
    let folder = Folder::with(FILES);
    let greys = |options: &str| {
        let [_, said] = folder.run(
            &format!("render a.glsl --size 3x1 -o o.png --show {options}"),
            0,
        );
        ([0, 1, 2].map(|x| folder.pixel("o.png", x, 0)[1]), said)
    };
    let (levels, said) = greys("9:t");
    assert_eq!(levels, [0, 128, 255]);
    assert!(said.contains("from 0 (black) to 40"), "{said}");
    assert_eq!(greys("9:t --range -40..40").0, [128, 191, 255]);
    assert_eq!(greys("5:twice(ray.at.x)*K --range 0..15").0, [51, 153, 255]);
    assert_eq!(greys("6:i*2 --range 0..255").0, [0, 18, 38]);
    assert_eq!(greys("7:t+1.0 --range 0..255").0, [0, 21, 41]);
    assert_eq!(greys("lib.glsl:3:x/5.0").0, [0, 51, 51]);
    greys("9:c.x");
    assert_eq!(folder.pixel("o.png", 2, 0), [255, 0, 255, 255]);
    assert!(folder.run("render a.glsl -o o.png --show 5:t+u", 1)[1].contains("`u`"));
}

#[test]
fn the_stepper_has_expressions_conditions_functions_and_watches() {
    let folder = Folder::with(FILES);
    let debug = |script: &str, status| {
        folder
            .run_on(script, "debug a.glsl --size 3x1 --pixel 1,0", status)
            .concat()
    };
    let said = debug(
        "b 7 if i == 6\nc\np t\np ray.at.zx\np length(float2(3, ray.at.z)) + ray.far[i - 5]\np i t",
        0,
    );
    assert!(said.ends_with("t = 12.0\nray.at.zx = (4.0, 1.5)\nlength(float2(3, ray.at.z)) + ray.far[i - 5] = 13.0\ni = 6\nt = 12.0\n"), "{said}");
    assert!(debug("b twice\nc", 0).ends_with("lib.glsl:3: return 2.0 * x;\n"));
    assert!(debug("b lib.glsl:3\nc 3\nout\np t\nrc\nrc\nout\np t", 0).ends_with("t = 2.0\n"));
    let said = debug("watch t > 5\nc\nc\np t", 0);
    assert!(said.ends_with("t > 5 = true\nt = 6.0\n"), "{said}");
    assert!(debug("b 7 if j > 1", 1).contains("no `j`"));
    assert!(debug("b 7 if i + 1\nc", 1).contains("not a bool"));
}

#[test]
fn a_trace_is_held_to_a_function_or_a_variable() {
    let folder = Folder::with(FILES);
    let trace = |options: &str| {
        folder.run(&format!("trace a.glsl --size 3x1 --pixel 1,0 {options}"), 0)[0].clone()
    };
    let log = trace("--function twice");
    assert_eq!(
        (
            log.matches("lib.glsl:3").count(),
            log.matches("line ").count()
        ),
        (10, 0)
    );
    let log = trace("--variable t");
    assert_eq!(
        (log.lines().count(), log.matches("t = 20.0").count()),
        (23, 1),
        "{log}"
    );
    folder.run("trace a.glsl --pixel 1,0 --variable nothing", 1);
}

fn faults(name: &str, code: &str, options: &str) -> Vec<String> {
    let folder = Folder::with(&[(name, code)]);
    let [report, _] = folder.run(
        format!("render {name} --size 4x4 --find-nan {options}").trim(),
        0,
    );
    let headings = report.lines().filter(|line| line.starts_with(name));
    headings
        .map(|line| line.split('`').nth(1).unwrap().to_owned())
        .collect()
}

#[test]
fn reads_of_what_was_never_set_are_listed() {
    let code = "float global; struct S { float a, b; };
        void fill(out float x) { x = 1.0; }
        void mainImage(out vec4 c, vec2 p) {
            float never, sometimes, filled, list[2]; vec3 part; S s;
            if (p.x > 2.0) sometimes = 1.0;
            fill(filled); part.xy = p; s.a = 1.0; S copy = s;
            c += never + sometimes + filled + part.y + part.z + global + list[int(p.x) % 2] + copy.a + s.b;
        }";
    let expected = [
        "c",
        "never",
        "sometimes",
        "part.z",
        "global",
        "list[int(p.x) % 2]",
        "s.b",
    ];
    assert_eq!(faults("a.glsl", code, ""), expected);
}

#[test]
fn half_names_where_precision_is_lost() {
    let code = "uniform half t; half4 main(float2 xy) { half d = length(xy); return half4(sin(d * .2 - t * 6.)); }";
    assert_eq!(
        faults("a.sksl", code, "--half -u t=3000"),
        ["sin(d * .2 - t * 6.)", "d * .2 - t * 6."]
    );
    assert!(faults("a.sksl", code, "--half -u t=3").is_empty());
    assert!(faults("a.sksl", code, "-u t=3000").is_empty());
}

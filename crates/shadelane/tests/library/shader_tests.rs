//! The `.shader_test` runner.

use shadelane::shader_test::{self, Failure};

const GREEN: &str = "[require]
GLSL >= 1.10
SIZE 4 4
[fragment shader]
void main() { gl_FragColor = vec4(0, 1, 0, 1); }
[test]
draw rect -1 -1 2 1
";

fn failure(text: &str) -> Failure {
    shader_test::run("test", text, &Default::default()).unwrap_err()
}

#[test]
fn the_tests_in_the_folder_pass_however_they_are_saved() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shader_tests");
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
            let ran = shader_test::run("test", &text, &Default::default());
            ran.unwrap_or_else(|failure| panic!("{}: {failure}", path.display()));
        }
    }
}

#[test]
fn a_failed_probe_gives_its_place_and_both_colours() {
    let failure = failure(&format!("{GREEN}probe all rgb 0 1 0"));
    let message = "at (0, 2): expected [0.000, 1.000, 0.000], got [0.000, 0.000, 0.000]";
    assert_eq!((failure.line, failure.message.as_str()), (8, message));
}

#[test]
fn wrong_commands_fail_on_their_line() {
    for (command, cause) in [
        ("link error", "should have failed"),
        ("draw teapot", "not supported"),
        ("probe rgb 4 0 0 1 0", "outside"),
        ("probe rgb 0 0 0 1", "ends too soon"),
        ("uniform float nobody 1", "no shader has"),
        ("texture rgbw 0 (0, 99999999)", "a side outside"),
        ("probe ssbo int 0 0 == 0", "not been made"),
        ("compute 1 1 1", "cannot be dispatched"),
    ] {
        let failure = failure(&format!("{GREEN}{command}"));
        assert!(
            failure.line == 8 && failure.message.contains(cause),
            "{failure}"
        );
    }
}

#[test]
fn a_compile_error_is_not_a_link_error() {
    let failure = failure(&format!("{}link error", GREEN.replace("vec4", "vek4")));
    assert!(failure.message.contains("test:5:"), "{failure}");
}

#[test]
fn values_that_a_uniform_line_leaves_out_are_zero() {
    let shader = "uniform vec3 rgb; uniform float a; void main() { gl_FragColor = vec4(rgb, a); }";
    let test = format!("[fragment shader]\n{shader}\n[test]\nuniform vec3 rgb 1 1\n");
    let commands = "uniform vec2 a 0.5\ndraw rect -1 -1 1 1\nprobe rgba 0 0 1 1 0 0.5";
    shader_test::run("test", &format!("{test}{commands}"), &Default::default()).unwrap();
    let too_many = failure(&format!("{test}uniform vec2 a 0.5 1"));
    assert!(too_many.message.contains("takes 1 number"), "{too_many}");
}

#[test]
fn a_probe_of_no_pixels_fails() {
    for probe in [
        "probe rect rgba (0, 0, 0, 2) (1, 0, 0, 1)",
        "relative probe rect rgb (0, 0, 0.1, 0.1) (1, 0, 0)",
    ] {
        assert!(
            failure(&format!("{GREEN}{probe}"))
                .message
                .contains("no pixel")
        );
    }
}

#[test]
fn the_time_limit_is_for_the_whole_test() {
    let options = shadelane::RunOptions {
        time_limit: std::time::Duration::from_millis(50),
        ..Default::default()
    };
    let draws = GREEN.replace("4 4", "256 256") + &"draw rect -1 -1 2 2\n".repeat(200_000);
    let failure = shader_test::run("test", &draws, &options).unwrap_err();
    assert!(failure.message.contains("limit"), "{failure}");
}

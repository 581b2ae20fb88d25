//! The text form, the verifier and the reference interpreter, through each other.

use shadelane_ir::launch::{Stopped, Watch};
use shadelane_ir::reference::invoke;
use shadelane_ir::text::parse;

const HALVINGS: &str = r#"stage vertex
entry f1
inputs vertex_id
outputs varying.0
memory m0 "table" constant 1.5, -2, 0x7fc00000

function f0 "half" (%1) -> (word) {
    %2 = fmul.half %1, 0.5
    yield %2
}

function f1 "main" (%1) -> (word) {
    %2 = load m0 0
    %4 = loop L0 (%5 = 0, %7 = %2) {
        %8:bool = ule %1, %5
        if %8 {
            break L0 %7
        }
        %9 = iadd %5, 1
        %11 = call f0 (%7)
        yield %9, %11
    }
    yield %4
}
"#;

fn error_in(body: &str) -> String {
    let text = format!("memory m0 \"u\" uniform word 1\nfunction f0 \"f\" () -> () {{\n{body}\n}}");
    parse(&text).expect_err("the text is invalid").to_string()
}

#[test]
fn text_prints_as_it_was_read() {
    assert_eq!(parse(HALVINGS).unwrap().to_string(), HALVINGS);
}

#[test]
fn invocations_leave_a_loop_at_their_own_time() {
    let inputs = [vec![0], vec![3], vec![1]];
    let outputs = invoke(&parse(HALVINGS).unwrap(), &inputs, &[], &Watch::default()).unwrap();
    let expected = [1.5f32, 0.1875, 0.75].map(|value| Some(vec![value.to_bits()]));
    assert_eq!(outputs, expected);
}

#[test]
fn a_derivative_is_zero_beside_an_inactive_pixel() {
    let module = parse(
        "inputs varying.0, varying.1\noutputs color.0, color.1
        function f0 \"main\" (%x, %runs) -> (word, word) {
            %on:bool = ine %runs, 0
            %a, %b = if %on {
                %dx = ddx %x
                %dy = ddy %x
                yield %dx, %dy
            } else {
                yield -1.0, -1.0
            }
            yield %a, %b
        }",
    );
    let pixels = [(1f32, 1), (3.0, 1), (8.0, 1), (20.0, 0)];
    let inputs = pixels.map(|(x, runs)| vec![x.to_bits(), runs]);
    let outputs = invoke(&module.unwrap(), &inputs, &[], &Watch::default()).unwrap();
    let expected = [[2f32, 7.0], [2.0, 0.0], [0.0, 7.0], [-1.0, -1.0]];
    assert_eq!(
        outputs,
        expected.map(|pair| Some(pair.map(f32::to_bits).to_vec()))
    );
}

#[test]
fn an_endless_loop_meets_its_deadline() {
    let module = parse("function f0 \"f\" () -> () {\nloop L0 () {\n}\nunreachable\n}").unwrap();
    let watch = Watch {
        deadline: Some(std::time::Instant::now() + std::time::Duration::from_millis(5)),
        cancelled: None,
    };
    assert_eq!(
        invoke(&module, &[vec![]], &[], &watch),
        Err(Stopped::TimedOut)
    );
}

#[test]
fn broken_rules_are_named() {
    for (body, message) in [
        ("%1 = fadd true, 1.0", "is not a Word"),
        ("%1 = flt 1.0, 2.0", "must be a Bool"),
        (
            "if true {\n%1 = fneg 1.0\n}\n%2 = fneg %1",
            "is not in scope",
        ),
        ("block L0 {\n}\nbreak L0", "does not enclose"),
        ("%1 = block L0 {\n}", "0 values stand where 1 are needed"),
        ("store m0 0, 1", "read-only"),
        ("call f0 ()", "calls itself"),
        ("unreachable", "control reaches"),
        ("%1 = fadd 1.0", "line 3: `fadd` takes 2 operands"),
        ("%1 = frobnicate", "line 3: `frobnicate` is not an op"),
    ] {
        let error = error_in(body);
        assert!(error.contains(message), "{body}: {error}");
    }
}

#[test]
fn an_input_must_exist() {
    for (input, param) in [("local_id.5", "%1"), ("global_id.0", "%1:bool")] {
        let text = format!("inputs {input}\nfunction f0 \"main\" ({param}) -> () {{\n}}");
        let error = parse(&text).unwrap_err().to_string();
        assert!(error.contains("no input is"), "{error}");
    }
}

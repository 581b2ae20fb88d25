use shadelane::debug::{Debugger, Problem, Report};
use shadelane::{Buffer, CompileOptions, Shader, Source, Target};

use crate::{BACKENDS, WINDING, bits, debugger, layout, on, options_for, render};

/// The faults of an 8x2 picture, on which every back end must agree.
fn faults_of(debugger: &Debugger) -> Report {
    let instance = debugger.shader().instance();
    let [report, others @ ..] = BACKENDS.map(|backend| {
        let mut colors = [[0f32; 4]; 16];
        let target = Target::new(&mut colors, layout([8, 2])).unwrap();
        let report = debugger.render_finding_faults(&instance, &target, &on(backend));
        assert_eq!(bits(&colors), bits(&render(&instance, [8, 2])));
        report.unwrap()
    });
    assert!(others.iter().all(|other| other.faults == report.faults));
    report
}

fn summary(report: &Report) -> Vec<(&str, Problem, u64)> {
    let faults = report.faults.iter();
    faults
        .map(|f| (&f.expression[..], f.problem, f.count))
        .collect()
}

#[test]
fn only_the_expression_that_made_a_nan_is_named_and_each_pixel_counts_once() {
    let report = faults_of(&debugger(
        "half4 main(float2 xy) {
            float sum = xy.x > 9 ? sqrt(-xy.x) + xy.x * 3e38 : 0;
            for (int i = 0; i < 3; i++) sum += 2 * sqrt(5 - xy.x) + 1;
            return half4(sin(sum));
        }",
    ));
    assert_eq!(summary(&report), [("sqrt(5 - xy.x)", Problem::MadeNan, 6)]);
    let fault = &report.faults[0];
    assert_eq!(
        (fault.line, fault.column, fault.example),
        (3, 52, [5, 0, 0])
    );
    assert_eq!(fault.operands, ["-0.5"]);
    assert_eq!(summary(&faults_of(&debugger(WINDING))), []);
}

#[test]
fn undefined_input_is_found_even_where_the_result_looks_fine() {
    let report = faults_of(&debugger(
        "#version 330
        out vec4 color;
        void fill(float x, out vec2 part) { part.x = x; if (x > 1.0) part.y = x; }
        void main() {
            vec2 p = floor(gl_FragCoord.xy), part;
            float[3] table = float[](1.0, 2.0, 3.0);
            int n = int(p.x);
            fill(p.x, part);
            float sum = pow(p.x - 3.0, 2.0) + table[n] + float(7 / n) + 1.0 / p.y;
            vec2 unit = normalize(p);
            if (n != 7) color = vec4(sum, unit, part.y);
        }",
    ));
    let expected = [
        ("color", Problem::Unwritten, 2),
        ("part", Problem::Unwritten, 4),
        ("pow(p.x - 3.0, 2.0)", Problem::NegativeBase, 6),
        ("table[n]", Problem::IndexOutOfRange, 10),
        ("7 / n", Problem::IntegerDivisionByZero, 2),
        ("1.0 / p.y", Problem::MadeInfinity, 8),
        ("normalize(p)", Problem::ZeroVector, 1),
    ];
    assert_eq!(summary(&report), expected);
    assert_eq!(report.faults[3].operands, ["3", "3"]);
    // GLSL's origin is the picture's last row.
    assert_eq!(report.faults[6].example, [0, 1, 0]);
}

#[test]
fn a_dispatch_reports_reads_past_its_buffer() {
    let debugger = debugger(
        "#version 430
        layout(local_size_x = 4) in;
        layout(binding = 0, std430) buffer Numbers { float numbers[]; };
        void main() { uint i = gl_GlobalInvocationID.x;
            float x = numbers[i];
            if (i < 6u) numbers[i] = log(x); }",
    );
    for backend in BACKENDS {
        let mut numbers = [1.0, 1.0, 0.0, 1.0, 1.0, 1.0f32];
        let mut instance = debugger.shader().instance();
        (instance.set_buffer(0, Buffer::writable(&mut numbers).unwrap())).unwrap();
        let report = debugger.dispatch_finding_faults(&instance, [2, 1, 1], &on(backend));
        let report = report.unwrap();
        let expected = [
            ("numbers[i]", Problem::IndexOutOfRange, 2),
            ("log(x)", Problem::MadeInfinity, 1),
        ];
        assert_eq!(summary(&report), expected);
        assert_eq!(report.faults[0].example, [6, 0, 0]);
        assert_eq!(numbers[1..3], [0.0, f32::NEG_INFINITY]);
    }
}

fn half_options(text: &str) -> CompileOptions<'static> {
    CompileOptions {
        half: true,
        ..options_for(text)
    }
}

#[test]
fn half_arithmetic_is_rounded_only_on_request() {
    let sksl = "half4 main(float2 xy) {
        half big = 2048 + half(xy.x);
        float wide = 2048 + xy.x;
        half narrowed = xy.x / 5;
        return float4(big, wide - 2048, float(narrowed), length(half2(xy) * 600));
    }";
    let glsl = "#version 100
    precision mediump float;
    void main() {
        highp vec2 xy = gl_FragCoord.xy;
        vec2 p = xy;
        float narrowed = xy.x / 5.0;
        highp vec4 all;
        all.x = 2048.0 + p.x; all.y = (2048.0 + xy.x) - 2048.0;
        all.z = narrowed; all.w = length(p * 600.0);
        gl_FragColor = all;
    }";
    for text in [sksl, glsl] {
        let color = |options| {
            let shader = Shader::compile(&[Source::new("test", text)], &options).unwrap();
            render(&shader.instance(), [1, 1])[0]
        };
        assert_eq!(color(options_for(text))[..3], [2048.5, 0.5, 0.1]);
        let rounded = [2048.0, 0.5, 0.099975586, f32::INFINITY];
        assert_eq!(color(half_options(text)), rounded);
    }
    let debugger = Debugger::compile(&[Source::new("test", sksl)], &half_options(sksl));
    let overflow = ("length(half2(xy) * 600)", Problem::MadeInfinity, 16);
    let loss = ("2048 + half(xy.x)", Problem::TermLost, 16);
    assert_eq!(summary(&faults_of(&debugger.unwrap())), [loss, overflow]);
}

use shadelane::debug::{Debugger, Event, MAX_EVENTS, Trace};
use shadelane::{Backend, Buffer, CompileOptions, Included, Language, Shader, Source};

use crate::{BACKENDS, WINDING, bits, debugger, on, render, trace};

fn lines(trace: &Trace) -> Vec<u32> {
    let lines = trace.events().iter().filter_map(|event| match event {
        Event::Line(line) => Some(*line),
        _ => None,
    });
    lines.collect()
}

/// The values that the log shows being written to a variable.
fn writes(trace: &Trace, name: &str) -> Vec<String> {
    let (log, start) = (trace.log().to_string(), format!("{name} = "));
    let values = log.lines().filter_map(|l| l.trim().strip_prefix(&start));
    values.map(str::to_owned).collect()
}

fn assert_balanced(trace: &Trace) {
    let changes = trace.events().iter().map(|event| match *event {
        Event::Scope(change) => change,
        Event::Enter(_) => 1000,
        Event::Exit(_) => -1000,
        _ => 0,
    });
    assert_eq!(changes.sum::<i32>(), 0);
}

#[test]
fn loops_returns_and_calls_give_their_lines_and_values() {
    let near = trace(WINDING, [2, 0]);
    let passes = [13, 14, 15, 12, 13, 13, 12, 13, 14, 15, 12, 13, 14, 14];
    assert_eq!(
        lines(&near),
        [&[11, 12], &passes[..], &[17, 18, 7, 8, 3, 4, 19]].concat()
    );
    assert_eq!(writes(&near, "i"), ["0", "1", "2", "3"]);
    assert_eq!(writes(&near, "sum"), ["0.0", "0.0", "0.2"]);
    assert_eq!(writes(&near, "y"), ["6.0"]);
    assert_balanced(&near);

    let far = trace(WINDING, [6, 1]);
    assert!(lines(&far).ends_with(&[8, 3, 3, 19]));
    assert_eq!(writes(&far, "xy"), ["(6.5, 1.5)"]);
    assert_eq!(writes(&far, "[twice].result"), ["-1.0"]);
    assert_balanced(&far);
}

#[test]
fn a_traced_pixel_has_the_rendered_bits() {
    let (debugger, instance) = (debugger(WINDING), Shader::sksl(WINDING).unwrap().instance());
    let traced = (0..16).map(|at| {
        let traced = debugger.trace_pixel(&instance, [at % 8, at / 8], [8, 2], &on(Backend::Auto));
        traced.unwrap().color.unwrap()
    });
    assert_eq!(
        bits(&Vec::from_iter(traced)),
        bits(&render(&instance, [8, 2]))
    );
}

#[test]
fn a_discard_ends_the_trace_and_its_neighbour_goes_on() {
    let text = "#version 330
        out vec4 color;
        void test(float x) { if (x < 1.0) {
            discard;
        } }
        void main() {
            float n = 0.0;
            while (n < 3.0 * gl_FragCoord.x) n += 1.0;
            test(gl_FragCoord.x);
            color = vec4(dFdx(n), gl_FragCoord.y, 0, 1);
        }";
    let gone = trace(text, [0, 0]);
    assert!(gone.is_discarded() && lines(&gone).ends_with(&[9, 3, 4]));
    assert_eq!(writes(&gone, "n"), ["0.0", "1.0", "2.0"]);
    assert_balanced(&gone);
    // The name of a lone file is not stored.
    assert_eq!(
        Trace::from_json(&gone.to_json()).unwrap(),
        gone.clone().with_files(Vec::new())
    );

    let kept = trace(text, [1, 0]);
    assert!(!kept.is_discarded() && lines(&kept).ends_with(&[9, 3, 10]));
    assert_eq!(writes(&kept, "color")[1], "(3.0, 1.5, 0.0, 1.0)");
}

#[test]
fn an_invocation_is_followed_among_its_divergent_group() {
    let debugger = debugger(
        "#version 430
        layout(local_size_x = 8) in;
        layout(binding = 0, std430) buffer Sums { uint sums[]; };
        shared uint given[8];
        uint sumBelow(uint end) {
            uint sum = 0u;
            for (uint i = 0u; i < 8u; i++) { if (i == end) return sum;
                sum += given[i]; }
            return 99u;
        }
        void main() {
            given[gl_LocalInvocationID.x] = gl_GlobalInvocationID.x;
            barrier();
            sums[gl_GlobalInvocationID.x] = sumBelow(gl_LocalInvocationID.x);
        }",
    );
    for backend in BACKENDS {
        let mut sums = [0u32; 16];
        let mut instance = debugger.shader().instance();
        (instance.set_buffer(0, Buffer::writable(&mut sums).unwrap())).unwrap();
        let trace = debugger.trace_invocation(&instance, [10, 0, 0], [2, 1, 1], &on(backend));
        let trace = trace.unwrap();
        assert_eq!(lines(&trace), [12, 13, 14, 6, 7, 7, 8, 7, 7, 8, 7, 7, 7]);
        assert_eq!(writes(&trace, "sum"), ["0", "8", "17"]);
        assert_eq!(sums[9..12], [8, 17, 27]);
    }
}

#[test]
fn an_endless_loop_is_refused_at_the_limit() {
    let debugger = debugger("void main() { mat4 m; for (;;) { m = mat4(1); m = mat4(2); } }");
    // Unoptimised, as tests are built, the pipeline is the slowest.
    let fast = on(match Backend::Auto.resolve() {
        Backend::Pipeline => Backend::Reference,
        jit => jit,
    });
    let traced = debugger.trace_pixel(&debugger.shader().instance(), [0, 0], [1, 1], &fast);
    assert!(
        traced
            .unwrap_err()
            .to_string()
            .contains(&MAX_EVENTS.to_string())
    );
}

#[test]
fn an_included_file_has_lines_of_its_own() {
    let include = |name: &str, _: &str| {
        let (name, text) = (name.to_owned(), "float one() {\nreturn 1.0;\n}".to_owned());
        Ok(Included { name, text })
    };
    let options = CompileOptions {
        language: Language::Glsl,
        include: Some(&include),
        ..CompileOptions::default()
    };
    let text = "#include \"one.glsl\"\nvoid main() { gl_FragColor = vec4(one()); }";
    let debugger = Debugger::compile(&[Source::new("main", text)], &options).unwrap();
    let traced = debugger.trace_pixel(
        &debugger.shader().instance(),
        [0, 0],
        [1, 1],
        &on(Backend::Auto),
    );
    let trace = traced.unwrap().trace;
    assert_eq!(lines(&trace), [2, 4]);
    assert_eq!(trace.line(4), Some("return 1.0;"));
}

const STORED: &str = include_str!("stored-trace.json");

#[test]
fn a_stored_trace_opens_and_is_written_the_same() {
    let stored = Trace::from_json(STORED).unwrap();
    assert_eq!(writes(&stored, "[main].result"), ["(0.5, 0.5, 1.0, 1.0)"]);
    let fresh = trace(&stored.source().join("\n"), [0, 0]);
    assert_eq!(stored.to_json(), fresh.to_json());
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    assert_eq!(squeezed(&stored.to_json()), squeezed(STORED));
}

#[test]
fn a_damaged_trace_is_refused_with_its_cause() {
    let damages = [
        ("20220209", "20220210", "version"),
        ("[0,2]", "[0,9]", "line 9"),
        ("[1,4,", "[1,40,", "slot 40"),
        ("[2],", "", "not running"),
        ("[2],", "[2,1],", "function 1"),
        ("[4,1]", "[5,1]", "no known kind"),
        ("[4,1]", "[]", "one to three integers"),
        ("\"index\":1", "\"index\":3", "slot 1"),
        ("\"trace\"", "\"events\"", "missing field `trace`"),
    ];
    for (good, bad, cause) in damages {
        let error = Trace::from_json(&STORED.replacen(good, bad, 1)).unwrap_err();
        assert!(error.to_string().contains(cause), "{bad}: {error}");
    }
}

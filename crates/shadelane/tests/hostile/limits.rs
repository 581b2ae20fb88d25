//! Programs on both sides of each limit after the front end's.

use shadelane::{Backend, CompileOptions, Language, RunOptions, Shader, Source, gpu};

use crate::{dispatch, every_backend, kernel, kernel_text};

fn lines(count: i32, line: impl Fn(i32) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

/// Functions `f0` to `f{count}`, in each of which `NEXT` stands for the one before.
fn calls(count: i32, first: &str, others: &str) -> String {
    let others = lines(count, |n| {
        let body = others.replace("NEXT", &format!("f{n}"));
        format!("int f{}(int x) {{ {body} }}", n + 1)
    });
    format!("int f0(int x) {{ {first} }}\n{others}")
}

/// What two invocations make of 1 and 2, or the error.
fn outcome(globals: &str, body: &str, options: &RunOptions) -> Result<[i32; 2], String> {
    let body = format!("int x = data[id]; {body} data[id] = x;");
    let shader = Shader::glsl(&kernel_text(2, globals, &body)).map_err(|e| e.to_string())?;
    let mut data = [1, 2];
    dispatch(&shader, &mut data, [1; 3], options).map_err(|error| error.to_string())?;
    Ok(data)
}

#[test]
fn a_program_that_inlines_to_too_much_is_refused_in_little_memory() {
    let twice = "return NEXT(NEXT(x));";
    let texture = "return int(textureGrad(s, vec3(x), vec3(x), vec3(x)).x);";
    for (first, others, depth, cause) in [
        ("return x;", twice, 60, "operations"),
        (
            "return int(tan(tan(tan(tan(x)))));",
            twice,
            16,
            "operations",
        ),
        (texture, twice, 19, "operations"),
        ("return x;", "return NEXT(x);", 1000, "nested"),
    ] {
        let globals = format!("uniform samplerCube s;\n{}", calls(depth, first, others));
        let used = allocation_counter::measure(|| {
            let error = outcome(&globals, &format!("x = f{depth}(x);"), &Default::default());
            assert!(error.unwrap_err().contains(cause), "{first} {others}");
        });
        assert!(used.bytes_max < 16 << 20, "{first}: {used:?}");
    }
}

#[test]
fn too_much_memory_for_a_work_group_is_refused() {
    let body = "int a[200000]; a[id] = id; barrier(); data[0] = a[data[0]];";
    let shader = kernel(1024, "", body);
    for options in every_backend() {
        let error = dispatch(&shader, &mut [0], [1; 3], &options).unwrap_err();
        assert!(error.to_string().contains("256 MiB"), "{error}");
    }
}

#[test]
fn the_deepest_programs_run_on_a_small_stack() {
    let run = || {
        for (others, depth) in [
            ("return NEXT(x);", 295),
            ("if (x > 0) x = NEXT(x); return x;", 147),
            ("if (x < 0) return 0; return NEXT(x);", 147),
            ("while (x < 10) x = NEXT(x); return x;", 147),
        ] {
            let globals = calls(depth, "return x + 10;", others);
            for options in every_backend() {
                let got = outcome(&globals, &format!("x = f{depth}(x);"), &options);
                assert_eq!(got, Ok([11, 12]), "{others} on {}", options.backend);
            }
        }
    };
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    thread.spawn(run).unwrap().join().unwrap();
}

/// The globals and body of programs with `count` of something, which add 10 to `x`.
fn crowded(count: i32) -> [(String, String); 3] {
    let variables = lines(count, |n| format!("int v{n} = 0;"));
    let sum = lines(count, |n| format!("x += v{n};"));
    let cases = lines(count, |n| format!("case {n}: v{n} = 10; break;"));
    let exits = |exit| {
        lines(count, |n| {
            format!("v{n} = x == {n} ? 10 : 0; if (x == {n}) {exit};")
        })
    };
    [
        (
            String::new(),
            format!("{variables} switch (x) {{ {cases} }} {sum}"),
        ),
        (
            String::new(),
            format!("{variables} for (;;) {{ {} }} {sum}", exits("break")),
        ),
        (
            format!("{variables} void f(int x) {{ {} }}", exits("return")),
            format!("f(x); {sum}"),
        ),
    ]
}

#[test]
fn memory_does_not_grow_with_branches_times_variables() {
    let options = RunOptions {
        backend: Backend::Pipeline,
        ..RunOptions::default()
    };
    for programs in crowded(150).into_iter().zip(crowded(600)) {
        let [small, large] = <[_; 2]>::from(programs).map(|(globals, body)| {
            let run = || assert_eq!(outcome(&globals, &body, &options), Ok([11, 12]));
            allocation_counter::measure(run).bytes_max
        });
        assert!(large < 6 * small, "{small} bytes became {large}");
    }
    for (globals, body) in crowded(150) {
        assert_eq!(outcome(&globals, &body, &Default::default()), Ok([11, 12]));
    }
}

#[test]
fn accesses_count_as_what_they_become() {
    if Backend::Auto.resolve() == Backend::Pipeline {
        return;
    }
    let copies = "data[i] = data[j];".repeat(16) + "return x;";
    let globals = calls(13, &copies, "NEXT(x); return NEXT(x);");
    let text = kernel_text(
        64,
        &format!("uniform int n; int i, j; {globals}"),
        "i = min(id, n) * 8; j = max(id, n) * 8; f13(0);",
    );
    let used = allocation_counter::measure(|| {
        let shader = Shader::glsl(&text).unwrap();
        let ran = dispatch(&shader, &mut [0], [1; 3], &RunOptions::default());
        let error = ran.unwrap_err().to_string();
        assert!(error.contains("limit of 2000000 instructions"), "{error}");
    });
    assert!(used.bytes_max < 800 << 20, "{used:?}");
}

#[test]
fn values_that_a_loop_hands_along_a_long_chain_arrive() {
    let declared = lines(100, |n| format!("int v{n} = 0;"));
    let shifted = lines(99, |n| format!("v{n} = v{};", n + 1));
    for pause in ["", "barrier();"] {
        let body = format!(
            "{declared} for (int k = 0; k < 98 + data.length(); k++) {{ {shifted} v99 = x * 3; {pause} }} x = v0;"
        );
        for options in every_backend() {
            assert_eq!(outcome("", &body, &options), Ok([3, 6]));
        }
    }
}

#[test]
fn a_gpu_takes_memory_in_proportion_to_a_switch() {
    let peak = |cases: i32| {
        let cases = lines(cases, |n| format!("case {n}: x = x * x + {n}; break;"));
        let text = kernel_text(
            2,
            "",
            &format!("int x = data[0]; switch (id) {{ {cases} }} data[id] = x;"),
        );
        let options = CompileOptions {
            language: Language::Glsl,
            ..CompileOptions::default()
        };
        let units = [Source::new("a.comp", &text)];
        let compile = || {
            _ = gpu::compile(&units, &options, gpu::Target::Bifrost, &Default::default()).unwrap()
        };
        allocation_counter::measure(compile).bytes_max
    };
    assert!(peak(2000) < 5 * peak(500));
}

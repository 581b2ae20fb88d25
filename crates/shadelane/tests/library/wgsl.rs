//! WGSL, and with it the reader of SPIR-V.

use shadelane::{Diagnostics, Shader};

use crate::{dispatch, glsl, render};

const RESULTS: &str = "@group(0) @binding(0) var<storage, read_write> results: array<u32>;";

fn kernel(text: &str) -> Result<Shader, Diagnostics> {
    Shader::wgsl(&format!("{RESULTS}\n{text}"))
}

#[test]
fn loops_switches_and_pointers() {
    let kernel = kernel(
        "fn step(n: ptr<function, u32>) {
            switch *n % 2u {
                case 0u: { *n /= 2u; }
                default: { *n = *n * 3u + 1u; }
            }
        }
        @compute @workgroup_size(5) fn main(@builtin(global_invocation_id) id: vec3u) {
            var n = id.x + 1u;
            loop {
                if n == 1u { break; }
                step(&n);
                continuing { results[id.x]++; }
            }
        }",
    );
    let steps = dispatch(&kernel.unwrap().instance(), [2, 1, 1], 10);
    assert_eq!(steps, [0, 1, 7, 2, 5, 8, 16, 3, 19, 6]);
}

#[test]
fn shared_memory_atomics_and_overrides() {
    let kernel = kernel(
        "override scale = 3u;
        var<workgroup> total: atomic<u32>;
        @compute @workgroup_size(40) fn main(@builtin(local_invocation_index) me: u32) {
            atomicAdd(&total, me * scale);
            workgroupBarrier();
            if me == 7u { results[arrayLength(&results) - 1u] = atomicLoad(&total); }
        }",
    );
    assert_eq!(
        dispatch(&kernel.unwrap().instance(), [1, 1, 1], 2),
        [0, 2340]
    );
}

#[test]
fn a_fragment_shader_gives_the_bits_of_the_same_glsl() {
    let wgsl = Shader::wgsl(
        "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            let wave = sin(at.x * 0.3) * pow(at.x, 1.5) + 0.25;
            return vec4f(wave, smoothstep(1.0, 9.0, at.x), dpdx(wave), at.y);
        }",
    );
    let same = glsl(
        "#version 450
        layout(origin_upper_left) in vec4 gl_FragCoord;
        out vec4 color;
        void main() {
            vec4 at = gl_FragCoord;
            float wave = sin(at.x * 0.3) * pow(at.x, 1.5) + 0.25;
            color = vec4(wave, smoothstep(1.0, 9.0, at.x), dFdx(wave), at.y);
        }",
    );
    assert_eq!(
        render(&wgsl.unwrap().instance(), 12, 4),
        render(&same, 12, 4)
    );
}

#[test]
fn an_error_shows_its_line() {
    let errors = kernel("@compute @workgroup_size(1) fn main() {\nresults[0] = nope;\n}");
    let text = errors.unwrap_err().render(false);
    assert!(text.contains(":3:14") && text.contains("nope"), "{text}");
}

#[test]
fn deep_nesting_is_refused() {
    for (open, close) in [("(", ")"), ("-(", ")"), ("1u + ", ""), ("abs(", ")")] {
        let deep = format!("{}results[1]{}", open.repeat(20_000), close.repeat(20_000));
        let text = format!("@compute @workgroup_size(1) fn main() {{ results[0] = {deep}; }}");
        assert!(kernel(&text).is_err(), "{open}");
    }
}

#[test]
fn long_chains_do_not_overflow_the_stack() {
    let sum = "1u + ".repeat(3_000);
    let constants = (0..3_000).map(|n| format!("const c{n} = c{} + 1u;", n + 1));
    let kernel = kernel(&format!(
        "{} const c3000 = 0u;
        @compute @workgroup_size(1) fn main() {{ results[0] = {sum} c0; }}",
        String::from_iter(constants)
    ));
    assert_eq!(dispatch(&kernel.unwrap().instance(), [1, 1, 1], 1), [6_000]);
}

#[test]
fn a_malformed_module_names_its_instruction() {
    let header = [0x0723_0203u32, 0x0001_0000, 0, 9, 0];
    let capability_cut_short = [5 << 16 | 17, 1];
    let words = [&header[..], &capability_cut_short].concat();
    let text = Shader::spirv(bytemuck::cast_slice(&words))
        .unwrap_err()
        .render(false);
    assert!(text.contains("instruction"), "{text}");
    assert!(Shader::spirv(b"void main() {}").is_err());
}

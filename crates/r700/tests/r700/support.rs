//! Compiles shaders, and holds the simulator's results to the reference interpreter's.

use shadelane_front::{Language, Source};
use shadelane_gpu::testing::{TestSet, Tolerance, expect, random_workload};
use shadelane_ir::Module;
use shadelane_r700::isa::Program;
use shadelane_r700::{Compiled, Interface, Options, compile, draw, optimize, verify};

/// How many random threads an optimised program is tried on.
pub const THREADS: u32 = if cfg!(debug_assertions) { 128 } else { 2000 };

/// A debug build is too slow for the default search, and finds faults as well with a short one.
pub fn options(debug_effort: u32) -> Options {
    let default = Options::default();
    let effort = if cfg!(debug_assertions) {
        debug_effort
    } else {
        default.effort
    };
    Options { effort, ..default }
}

pub fn try_module(language: Language, text: &str, unchecked: bool) -> Result<Module, String> {
    let options = shadelane_front::Options {
        language,
        unchecked,
        ..Default::default()
    };
    let outcome = shadelane_front::compile(&[Source::new("test", text)], &options);
    let mut module = outcome
        .value
        .ok_or_else(|| format!("{:?}", outcome.diagnostics))?;
    shadelane_opt::settle(&mut module);
    Ok(module)
}

/// GLSL as the compiler gets it.
pub fn module(text: &str) -> Module {
    try_module(Language::Glsl, text, true).unwrap()
}

/// Checks the values that a program gives, and says how many groups it executed.
pub fn check(program: &Program, interface: &Interface, set: &TestSet) -> Result<u64, String> {
    let drawn = draw(&program.to_bytes(), interface, &set.workload).map_err(|e| e.to_string())?;
    set.check(&drawn.results).map(|()| drawn.groups_executed)
}

/// Compiles a shader, and optimises the result again. Both must give the reference's values.
pub fn agree(
    language: Language,
    text: &str,
    rel: f32,
    options: &Options,
) -> Result<Compiled, String> {
    let reference = try_module(language, text, false)?;
    let compiled =
        compile(&try_module(language, text, true)?, options).map_err(|e| e.to_string())?;
    let again = optimize(&compiled.program, options).map_err(|e| e.to_string())?;
    for seed in 0..3 {
        let set = TestSet {
            tolerance: Tolerance { rel, floor: 1.0 },
            ..expect(&reference, random_workload(&reference, seed))
        };
        for (program, step) in [(&compiled.program, "compile"), (&again.program, "opt")] {
            check(program, &compiled.interface, &set).map_err(|e| format!("after {step}: {e}"))?;
        }
    }
    Ok(compiled)
}

/// Optimises a program, and holds the output to the input on random values.
pub fn try_optimized(input: &Program, options: &Options) -> Result<Program, String> {
    let output = optimize(input, options).map_err(|e| e.to_string())?;
    verify(input, &output.program, output.inputs, THREADS).map_err(|e| e.to_string())?;
    let (before, after) = (input.stats(), output.program.stats());
    assert!(after.groups <= before.groups && after.registers <= before.registers);
    Ok(output.program)
}

pub fn optimized(input: &Program, options: &Options) -> Program {
    try_optimized(input, options).unwrap()
}

/// A fragment shader with a loop, a branch, an array, a fetch, a dot product and literals.
pub const BUSY: &str = "#version 450
    layout(location = 0) in vec4 a;
    layout(location = 1) in vec4 b;
    uniform vec4 u[3];
    uniform int count;
    uniform sampler2D picture;
    out vec4 color;
    void main() {
        float bins[12];
        for (int i = 0; i < 12; i++) bins[i] = 0.25;
        vec4 sum = textureLod(picture, a.xy, 0.0);
        for (int i = 0; i < (count & 7); i++) {
            if (sum.x > b.w * 3.5) break;
            bins[int(abs(sum.y) * 5.0) & 7] += a.z;
            sum = sum.yzwx * u[1] + b;
        }
        if (a.w < -3.0) discard;
        color = sum * inversesqrt(dot(a, b) + 70.0) + bins[count & 3] * u[2];
    }";

/// The program for some GLSL.
pub fn program(text: &str) -> Program {
    compile(&module(text), &options(0)).unwrap().program
}

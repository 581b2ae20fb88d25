//! Compiles and links a test's shaders.

use super::Step;
use super::script::{Script, Unit};
use crate::{CompileOptions, Instance, Kind, Language, Shader, Source, check};

/// What OpenGL does where a program lacks a stage.
const FIXED_VERTEX: &str = "#version 110
void main() {
    gl_Position = ftransform();
    gl_TexCoord[0] = gl_MultiTexCoord0;
    gl_FrontColor = gl_Color;
}";
const FIXED_FRAGMENT: &str = "#version 110
void main() { gl_FragColor = gl_Color; }";

/// One compute shader, or a vertex shader and then a fragment shader.
pub type Stages = Vec<Instance<'static>>;

/// Links the shaders. A unit that does not compile fails the test, whatever it expects of linking.
pub fn link(name: &str, script: &Script) -> Step<Result<Stages, String>> {
    let options = |stage, library| CompileOptions {
        language: Language::Glsl,
        version: script.version,
        stage,
        library,
        ..CompileOptions::default()
    };
    let texts: Vec<_> = script.units.iter().map(placed).collect();
    let units = || script.units.iter().zip(&texts);
    let [vertex, fragment, compute] = [Kind::Vertex, Kind::Fragment, Kind::Compute].map(|kind| {
        let of_kind = units().filter(|(unit, _)| unit.kind == kind);
        let sources = of_kind.map(|(_, text)| Source::new(name, text));
        sources.collect::<Vec<_>>()
    });
    let alone = |kind, units: &[Source], fixed| {
        let fixed = [Source::new("the fixed function", fixed)];
        let units = if units.is_empty() { &fixed } else { units };
        Shader::compile(units, &options(Some(kind), false)).map_err(|errors| errors.to_string())
    };
    let linked = match (&vertex[..], &fragment[..], &compute[..]) {
        ([], [], _) => alone(Kind::Compute, &compute, "").map(|shader| vec![shader]),
        (_, _, [_, ..]) => Err("a compute shader cannot be linked with other stages".to_owned()),
        ([], _, _) | (_, [], _) => Result::from_iter([
            alone(Kind::Vertex, &vertex, FIXED_VERTEX),
            alone(Kind::Fragment, &fragment, FIXED_FRAGMENT),
        ]),
        _ => Shader::link(&vertex, &fragment, &options(None, false))
            .map(Vec::from)
            .map_err(|errors| errors.to_string()),
    };
    if linked.is_err() {
        for (unit, text) in units() {
            let checked = check(&[Source::new(name, text)], &options(Some(unit.kind), true));
            if checked.interface.is_none() {
                return Err(format!("a shader does not compile\n{}", checked.diagnostics).into());
            }
        }
    }
    Ok(linked.map(|shaders| shaders.iter().map(Shader::instance).collect()))
}

/// A unit's text, moved down so that messages give the lines of the test's file. One that reads
/// `__LINE__` is numbered as piglit would, which puts any missing `#version` first.
fn placed(unit: &Unit) -> String {
    let blank_lines = match unit.text.contains("__LINE__") {
        true => usize::from(!unit.text.contains("#version ")),
        false => unit.line as usize,
    };
    "\n".repeat(blank_lines) + &unit.text
}

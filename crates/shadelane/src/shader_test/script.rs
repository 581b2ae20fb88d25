//! The sections of a test file.

use super::command::{Command, Scalar, Words};
use super::{Failure, Step, at_line};
use crate::{Kind, Language, Version};

const PASSTHROUGH: &str = "\
#if __VERSION__ >= 130
in vec4 piglit_vertex;
#else
attribute vec4 piglit_vertex;
#endif
void main() { gl_Position = piglit_vertex; }
";

pub struct Script<'t> {
    /// For a shader with no `#version`.
    pub version: Option<Version>,
    pub size: [u32; 2],
    pub units: Vec<Unit>,
    pub attributes: Vec<Attribute<'t>>,
    pub commands: Vec<(u32, Command<'t>)>,
}

/// The text of one shader section.
pub struct Unit {
    pub kind: Kind,
    /// The line of the section's heading.
    pub line: u32,
    pub text: String,
}

/// A column of `[vertex data]`.
pub struct Attribute<'t> {
    pub name: &'t str,
    scalar: Scalar,
    pub components: usize,
    pub words: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Ignored,
    Require,
    Shader,
    VertexData,
    Test,
}

impl<'t> Script<'t> {
    pub fn parse(text: &'t str) -> Result<Self, Failure> {
        let mut script = Self {
            version: None,
            size: [250, 250],
            units: Vec::new(),
            attributes: Vec::new(),
            commands: Vec::new(),
        };
        let mut section = Section::Ignored;
        for (text, line) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            at_line(line, script.read(&mut section, text, line))?;
        }
        match script.units.is_empty() {
            true => at_line(0, Err("the test has no shader section".into())),
            false => Ok(script),
        }
    }

    fn read(&mut self, section: &mut Section, text: &'t str, line: u32) -> Step {
        let heading = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        if let Some((name, _)) = heading.filter(|(name, _)| name.starts_with(char::is_alphabetic)) {
            // Text before the first section is a comment, whatever it looks like.
            let is_comment = *section == Section::Ignored && self.units.is_empty();
            match self.open(name, line) {
                Ok(opened) => *section = opened,
                Err(_) if is_comment => {}
                Err(error) => return Err(error),
            }
            return Ok(());
        }
        let mut words = Words::new(text);
        match (*section, self.units.last_mut()) {
            (Section::Shader, Some(unit)) => unit.text.extend([text, "\n"]),
            _ if words.is_empty() => {}
            (Section::Require, _) => self.require(&mut words)?,
            (Section::VertexData, _) => self.vertex_row(&mut words)?,
            (Section::Test, _) => self.commands.push((line, Command::parse(&mut words)?)),
            _ => {}
        }
        Ok(())
    }

    fn open(&mut self, name: &str, line: u32) -> Step<Section> {
        let (kind, text, section) = match name {
            "require" => return Ok(Section::Require),
            "vertex data" => return Ok(Section::VertexData),
            "test" => return Ok(Section::Test),
            "vertex shader" => (Kind::Vertex, "", Section::Shader),
            "vertex shader passthrough" => (Kind::Vertex, PASSTHROUGH, Section::Ignored),
            "fragment shader" => (Kind::Fragment, "", Section::Shader),
            "compute shader" => (Kind::Compute, "", Section::Shader),
            _ => return Err(format!("the section [{name}] is not supported").into()),
        };
        let text = text.to_owned();
        self.units.push(Unit { kind, line, text });
        Ok(section)
    }

    /// Any requirement but the version and the size is taken as met.
    fn require(&mut self, words: &mut Words) -> Step {
        if words.skip("SIZE") {
            self.size = words.numbers()?;
        } else if words.skip("GLSL") {
            let suffix = if words.skip("ES") { "es" } else { "" };
            if words.skip(">=") {
                let [number]: [f32; 1] = words.numbers()?;
                let version = match (number * 100.0).round() as u32 {
                    100 => Version::parse(Language::Glsl, "100"),
                    digits => Version::parse(Language::Glsl, &format!("{digits}{suffix}")),
                };
                let unknown = || format!("GLSL {number:.2} is not supported");
                self.version = Some(version.ok_or_else(unknown)?);
            }
        }
        Ok(())
    }

    fn vertex_row(&mut self, words: &mut Words<'t>) -> Step {
        if self.attributes.is_empty() {
            while !words.is_empty() {
                self.attributes.push(Attribute::parse(words.word()?)?);
            }
            return Ok(());
        }
        for attribute in &mut self.attributes {
            for _ in 0..attribute.components {
                attribute.words.push(words.bits(attribute.scalar)?);
            }
        }
        Ok(())
    }
}

impl<'t> Attribute<'t> {
    /// Reads `name/float/2`, or `name/float/vec2`.
    fn parse(heading: &'t str) -> Step<Self> {
        let parsed = || {
            let [name, scalar, shape] = heading.split('/').collect::<Vec<_>>()[..] else {
                return None;
            };
            let components = shape.parse().ok().filter(|count| (1..=4).contains(count));
            Some(Self {
                name,
                scalar: Scalar::of_type(scalar)?.0,
                components: components.or_else(|| Some(Scalar::of_type(shape)?.1))?,
                words: Vec::new(),
            })
        };
        parsed().ok_or_else(|| format!("`{heading}` is not a column like `name/float/2`").into())
    }
}

//! `--show`: draws a value from inside the shader.

use anyhow::Result;
use shadelane::debug::Probe;
use shadelane::{Instance, RunOptions};

use crate::console;
use crate::source::SourceFile;

#[derive(clap::Args)]
pub struct ShowArguments {
    /// Draw an expression, as it is just after this line, in place of the colour
    #[arg(long, value_name = "[FILE:]LINE:EXPRESSION", value_parser = place, conflicts_with = "find_nan")]
    show: Option<Place>,

    /// The values that --show draws as black and white [default: fitted, but in an .exr or .npy]
    #[arg(long, value_name = "LOW..HIGH", value_parser = range, requires = "show", allow_hyphen_values = true)]
    range: Option<[f32; 2]>,
}

#[derive(Clone)]
struct Place {
    file: Option<String>,
    line: u32,
    expression: String,
}

fn place(text: &str) -> Result<Place, &'static str> {
    let starts = [0]
        .into_iter()
        .chain(text.match_indices(':').map(|(at, _)| at + 1));
    let found = starts.into_iter().find_map(|start| {
        let (line, expression) = text[start..].split_once(':')?;
        let file = start.checked_sub(1).map(|end| text[..end].to_owned());
        Some(Place {
            file,
            line: line.parse().ok()?,
            expression: expression.trim().to_owned(),
        })
    });
    found.ok_or("expected a line and an expression, such as 12:uv or '30:length(hit.at)'")
}

fn range(text: &str) -> Result<[f32; 2], &'static str> {
    let ends = text.split_once("..").or(text.split_once(','));
    let ends = ends.and_then(|(low, high)| Some([low.parse().ok()?, high.parse().ok()?]));
    ends.filter(|[low, high]: &[f32; 2]| (high - low).is_normal())
        .ok_or("expected two numbers that differ, such as -1..1")
}

impl ShowArguments {
    pub fn is_asked(&self) -> bool {
        self.show.is_some()
    }

    /// The shader that draws the value. Its range fits what `inputs` give, unless the output `has_floats`.
    pub fn variant(
        &self,
        file: &SourceFile,
        inputs: &Instance,
        size: [u32; 2],
        has_floats: bool,
        options: &RunOptions,
    ) -> Result<Instance<'static>> {
        let Place {
            file: name,
            line,
            expression,
        } = self.show.as_ref().expect("it is asked");
        let probe = file.with_options(false, |units, options| {
            Probe::new(units, options, name.as_deref(), *line, expression)
        })?;
        let mut range = self.range;
        if range.is_none() && !has_floats {
            let fitted @ [low, high] = probe.fitting_range(inputs, size, options)?;
            if fitted != [0.0, 1.0] {
                console::say(format_args!(
                    "`{expression}` runs from {low} (black) to {high} (white); --range sets those"
                ));
            }
            range = Some(fitted);
        }
        Ok(probe.instance(range)?)
    }
}

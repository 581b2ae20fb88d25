//! `--show`: draws a value from inside the shader.

use anyhow::Result;
use shadelane::{Instance, RunOptions};

use crate::source::SourceFile;

#[derive(clap::Args)]
pub struct ShowArguments {
    /// Draw a variable, as it is just after this line, in place of the colour
    #[arg(long, value_name = "LINE:VARIABLE", value_parser = place, conflicts_with = "find_nan")]
    show: Option<(u32, String)>,
}

fn place(text: &str) -> Result<(u32, String), &'static str> {
    let parts = text.split_once(':');
    let parts = parts.and_then(|(line, path)| Some((line.parse().ok()?, path.to_owned())));
    parts.ok_or("expected a line and a variable, such as 12:uv or 30:hit.normal")
}

impl ShowArguments {
    pub fn is_asked(&self) -> bool {
        self.show.is_some()
    }

    pub fn variant(
        &self,
        file: &SourceFile,
        _instance: &Instance,
        _size: [u32; 2],
        _options: &RunOptions,
    ) -> Result<Instance<'static>> {
        let (line, path) = self.show.as_ref().expect("it is asked");
        let debugger = file.debugger()?;
        Ok(debugger.show(&debugger.shader().instance(), *line, path)?)
    }
}

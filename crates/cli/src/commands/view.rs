use std::path::PathBuf;

use anyhow::Result;

use crate::engine::EngineArguments;
use crate::inputs::InputArguments;
use crate::source::SourceArguments;
use crate::view::{Server, Session, Subject};
use crate::{console, numbers};

/// Play a shader in the browser, reload it on each save, and step through any pixel
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane view shadertoy.glsl --size 960x540
  shadelane view effect.sksl -i photo=in.jpg -u amount=0.5 --port 8080")]
pub struct Arguments {
    /// A shader, or a multipass Shadertoy as .json or .toml
    file: PathBuf,

    /// [default: that of the first input picture, else 1280x720]
    #[arg(long, value_name = "WxH", value_parser = numbers::size)]
    size: Option<[u32; 2]>,

    /// The port to listen on, at 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,

    #[command(flatten)]
    inputs: InputArguments,

    #[command(flatten)]
    source: SourceArguments,

    #[command(flatten)]
    engine: EngineArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let subject = Subject {
        path: &arguments.file,
        size: arguments.size,
        inputs: &arguments.inputs,
        source: &arguments.source,
    };
    let session = Session::new(subject, arguments.engine.start()?)?;
    let server = Server::listen(arguments.port.unwrap_or(0))?;
    console::print(server.url())?;
    console::say("Open that address in a browser. Ctrl-C stops the view.");
    server.serve(&session)
}

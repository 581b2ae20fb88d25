use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::console;

/// Print the script that makes a shell complete this command
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane completions bash > ~/.local/share/bash-completion/completions/shadelane
  shadelane completions fish > ~/.config/fish/completions/shadelane.fish
  source <(shadelane completions zsh)")]
pub struct Arguments {
    shell: Shell,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (mut command, mut script) = (crate::Arguments::command(), Vec::new());
    clap_complete::generate(arguments.shell, &mut command, "shadelane", &mut script);
    console::print(String::from_utf8(script)?)
}

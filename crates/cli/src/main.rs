//! The `shadelane` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    shadelane_cli::run(std::env::args_os()).into()
}

//! The `shadelane` command, a thin front on the library.

mod bytecode;
mod commands;
mod console;
mod diagnostics;
mod engine;
mod faults;
mod inputs;
mod interrupt;
mod lsp;
mod numbers;
mod output;
mod show;
mod snapshot;
mod source;
mod timing;
mod view;

use std::ffi::OsString;
use std::io::Write;

use clap::{Parser, Subcommand};

use commands::{
    bench, check, compile, completions, debug, disasm, opt, peak, port, render, run, test, trace,
};

const EXAMPLES: &str = "\
Examples:
  shadelane render effect.sksl -i photo=in.jpg -u amount=0.5 -o out.png
  shadelane render shadertoy.glsl --size 1920x1080 --time 4 -o out.png
  shadelane run scan.comp --groups 64 -b 0=in.npy -b 1=zeros:65536 --save 1=out.npy
  shadelane check shaders/*.frag

Exit status: 0 done; 1 the shader, an input or a test is at fault; 2 wrong usage.";

/// Checks, renders, runs and tests SkSL, AGSL, GLSL, WGSL and SPIR-V shaders, with no GPU.
#[derive(Parser)]
#[command(name = "shadelane", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Arguments),
    Render(render::Arguments),
    Run(run::Arguments),
    Bench(bench::Arguments),
    Test(test::Arguments),
    Compile(compile::Arguments),
    Disasm(disasm::Arguments),
    Opt(opt::Arguments),
    Trace(trace::Arguments),
    Debug(debug::Arguments),
    View(commands::view::Arguments),
    Vulkan(commands::vulkan::Arguments),
    Port(port::Arguments),
    Lsp(lsp::Arguments),
    Peak(peak::Arguments),
    Completions(completions::Arguments),
}

/// Runs a command line, whose first word is the program's name, and gives its exit status. It takes
/// over the process's signals and thread pool, and may exit.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let done = match Arguments::parse_from(words).command {
        Command::Check(arguments) => check::run(&arguments),
        Command::Render(arguments) => render::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Test(arguments) => test::run(&arguments),
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Disasm(arguments) => disasm::run(&arguments),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Trace(arguments) => trace::run(&arguments),
        Command::Debug(arguments) => debug::run(&arguments),
        Command::View(arguments) => commands::view::run(&arguments),
        Command::Vulkan(arguments) => commands::vulkan::run(&arguments),
        Command::Lsp(arguments) => lsp::run(&arguments),
        Command::Port(arguments) => port::run(&arguments),
        Command::Peak(arguments) => peak::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments),
    };
    _ = std::io::stdout().flush();
    done.map_or_else(console::report, |()| 0)
}

//! The `shadelane` command, a thin front on the library.

mod commands;
mod console;
mod diagnostics;
mod drawing;
mod engine;
mod faults;
mod files;
mod inputs;
mod interrupt;
mod memory;
mod numbers;
mod source;
mod view;

use std::process::ExitCode;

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

/// Checks, renders, runs and tests SkSL, AGSL and GLSL shaders, with no GPU.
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
    Port(port::Arguments),
    Peak(peak::Arguments),
    Completions(completions::Arguments),
}

fn main() -> ExitCode {
    let done = match Arguments::parse().command {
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
        Command::Port(arguments) => port::run(&arguments),
        Command::Peak(arguments) => peak::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments),
    };
    done.map_or_else(console::report, |()| ExitCode::SUCCESS)
}

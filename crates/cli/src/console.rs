//! Results on standard output, messages on standard error, and the exit status.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use shadelane::{Diagnostics, media};

use crate::interrupt;

/// A command line that makes no sense, whatever the files hold.
#[derive(Debug)]
pub struct Usage(pub String);

/// A failure whose causes have been printed.
#[derive(Debug)]
pub struct Reported;

impl Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Display for Reported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the failures are above")
    }
}

impl std::error::Error for Usage {}
impl std::error::Error for Reported {}

/// Prints a line of results. A reader that has gone away, as `head` does, is no error.
pub fn print(line: impl Display) -> Result<()> {
    print_exactly(printable(line))
}

/// As [`print`], for text that another program will read.
pub fn print_exactly(line: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Prints the program after each pass.
pub fn print_passes(passes: &[(&str, String)]) -> Result<()> {
    let mut passes = passes.iter();
    passes.try_for_each(|(pass, program)| print(format_args!("; after {pass}\n{program}")))
}

/// Shows the characters that would steer a terminal, as diagnostics do. A source may hold any.
fn printable(text: impl Display) -> String {
    let shown = |letter: char| match letter {
        '\n' | '\t' => letter,
        '\0'..' ' => char::from_u32(0x2400 + u32::from(letter)).unwrap_or(letter),
        '\x7F' => '␡',
        '\u{80}'..='\u{9F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => '�',
        _ => letter,
    };
    text.to_string().chars().map(shown).collect()
}

pub fn say(message: impl Display) {
    say_exactly(printable(message));
}

fn say_exactly(message: impl Display) {
    // With standard error closed, there is nowhere left to complain.
    _ = writeln!(io::stderr(), "{message}");
}

pub fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

pub fn show(diagnostics: &Diagnostics) {
    if !diagnostics.is_empty() {
        let in_color = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        say_exactly(diagnostics.render(in_color));
    }
}

/// A bar that shows only on a terminal, and goes when it is dropped.
pub fn progress(unit: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}, {eta} left");
    let bar = ProgressBar::no_length().with_style(style.expect("a valid template"));
    bar.with_message(unit).with_finish(ProgressFinish::AndClear)
}

/// Prints why a command failed, and gives its exit status.
pub fn report(error: anyhow::Error) -> u8 {
    let error = match error.downcast() {
        Ok(media::Error::Run(stopped)) => stopped.into(),
        Ok(media::Error::Request(message)) => Usage(message).into(),
        Ok(other) => other.into(),
        Err(other) => other,
    };
    if let Some(shadelane::Error::Cancelled) = error.downcast_ref() {
        return interrupt::STATUS;
    }
    if let Some(diagnostics) = error.downcast_ref() {
        show(diagnostics);
    } else if !error.is::<Reported>() {
        say(format_args!("error: {error:#}"));
    }
    if let Some(shadelane::Error::TimedOut(_)) = error.downcast_ref() {
        say("help: --time-limit SECONDS allows more time");
    }
    if error.is::<Usage>() { 2 } else { 1 }
}

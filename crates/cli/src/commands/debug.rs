use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use shadelane::debug::{Event, MAX_JSON_BYTES, Player, Trace, Variable};
use shadelane::files::read_text_within;

use super::trace::SubjectArguments;
use crate::console::{self, Reported};

const COMMANDS: &str = "\
Commands, one on each line of standard input:
  step, s [N]        go to the next line, into calls
  next, n [N]        go to the next line, over calls
  out, finish        go to the end of this function
  back [N]           undo a step
  continue, c        go to the next breakpoint, or to the end
  reverse, rc        go back to the latest breakpoint, or to the start
  restart            go to the start
  break, b [LINE]    set a breakpoint, or list them
  delete, d [LINE]   remove a breakpoint, or all of them
  stack, bt          list the calls in progress
  vars, v [FRAME]    list a call's variables; * marks those just written
  globals, g         list the uniforms and other globals
  print, p NAME      print a variable or a member, such as lights[1].color
  list, l            print the source around this line
  help, quit";

/// How many lines `list` prints on each side of the current one.
const CONTEXT: u32 = 5;

/// Step through one pixel or invocation of a shader, or through a saved trace
#[derive(clap::Args)]
#[command(after_help = format!("\
Examples:
  shadelane debug effect.sksl --pixel 120,45
  printf 'break 12\\ncontinue\\nvars\\n' | shadelane debug trace.json

{COMMANDS}"))]
pub struct Arguments {
    /// A shader, a project, or a trace that ends in .json
    file: PathBuf,

    #[command(flatten)]
    subject: SubjectArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let path = &arguments.file;
    let saved = shadelane::files::has_extension(path, "json").then(|| read_trace(path));
    let trace = match saved {
        Some(saved) if saved.is_ok() || !arguments.subject.has_pixel() => saved?,
        _ => arguments.subject.trace(path)?.0,
    };
    let mut player = Player::new(trace);
    let is_typed = io::stdin().is_terminal();
    let prompt = || is_typed.then(|| eprint!("(shadelane) "));
    if is_typed {
        console::say("at the start; `help` lists the commands");
    }
    prompt();
    let mut has_failed = false;
    for line in io::stdin().lines() {
        let line = line.context("cannot read standard input")?;
        match *Vec::from_iter(line.split_whitespace()) {
            [] => {}
            ["quit" | "q" | "exit"] => break,
            [command, ref operands @ ..] => match obey(&mut player, command, operands) {
                Ok(lines) => lines.iter().try_for_each(console::print)?,
                Err(error) => {
                    console::say(format_args!("error: {error}"));
                    has_failed = true;
                }
            },
        }
        prompt();
    }
    // A script with a mistake in it must not look as if it passed.
    match has_failed && !is_typed {
        true => bail!(Reported),
        false => Ok(()),
    }
}

fn read_trace(path: &Path) -> Result<Trace> {
    let text = read_text_within(path, MAX_JSON_BYTES)?;
    Trace::from_json(&text).with_context(|| format!("cannot open {}", path.display()))
}

/// Does one command, and gives the lines to print.
fn obey(player: &mut Player, command: &str, operands: &[&str]) -> Result<Vec<String>> {
    let number = || match operands {
        [] => Ok(None),
        _ => match operands.join(" ").parse::<u32>() {
            Ok(number) => Ok(Some(number)),
            Err(_) => bail!("`{command}` takes one whole number"),
        },
    };
    let movement: fn(&mut Player) = match command {
        "step" | "s" | "in" => Player::step,
        "next" | "n" | "over" => Player::step_over,
        "out" | "finish" => Player::step_out,
        "back" => Player::step_back,
        "continue" | "c" | "run" => Player::run,
        "reverse" | "rc" => Player::run_back,
        "restart" => Player::restart,
        "break" | "b" => return set_breakpoint(player, number()?),
        "delete" | "d" => {
            let line = number()?;
            (player.breakpoints_mut()).retain(|&own| line.is_some_and(|line| line != own));
            return set_breakpoint(player, None);
        }
        "stack" | "bt" | "backtrace" | "where" => return Ok(stack(player)),
        "vars" | "v" | "locals" => return variables_of(player, number()?),
        "globals" | "g" => return Ok(listed(&player.globals())),
        "print" | "p" => return operands.iter().map(|path| value(player, path)).collect(),
        "list" | "l" => return Ok(source(player)),
        "help" | "h" => return Ok(vec![COMMANDS.to_owned()]),
        _ => bail!("`{command}` is not a command; `help` lists them"),
    };
    for _ in 0..number()?.unwrap_or(1) {
        let before = player.position();
        movement(player);
        if player.position() == before {
            break;
        }
    }
    Ok(position(player))
}

fn position(player: &Player) -> Vec<String> {
    let trace = player.trace();
    let results = player.locals().into_iter().chain(player.globals());
    let results = results.filter(|variable| variable.name.starts_with('['));
    let mut lines: Vec<_> = results.map(|result| assignment(&result)).collect();
    lines.push(match player.line() {
        _ if player.is_finished() && trace.is_discarded() => "finished: discarded".to_owned(),
        _ if player.is_finished() => "finished".to_owned(),
        _ if player.position() == 0 => "at the start".to_owned(),
        Some(line) => {
            let lead = if player.has_returned() {
                "back at "
            } else {
                ""
            };
            let text = trace.line(line).unwrap_or_default().trim();
            format!("{lead}line {line}: {text}")
        }
        None => "between functions".to_owned(),
    });
    lines
}

fn set_breakpoint(player: &mut Player, line: Option<u32>) -> Result<Vec<String>> {
    if let Some(line) = line {
        if player.trace().line(line).is_none() {
            bail!("there are only {} lines", player.trace().source().len());
        }
        if !player.trace().events().contains(&Event::Line(line)) {
            console::warn(format_args!("this run never stops on line {line}"));
        }
        player.breakpoints_mut().insert(line);
    }
    let lines = Vec::from_iter(player.breakpoints().iter().map(u32::to_string));
    Ok(vec![match lines.is_empty() {
        true => "no breakpoints".to_owned(),
        false => format!("breakpoints: {}", lines.join(", ")),
    }])
}

/// The innermost call is frame 0.
fn stack(player: &Player) -> Vec<String> {
    let frames = player.stack().into_iter().rev().enumerate();
    let frames = frames.map(|(number, frame)| match frame.line {
        Some(line) => format!("#{number} {}, line {line}", frame.function),
        None => format!("#{number} {}", frame.function),
    });
    frames.collect()
}

fn variables_of(player: &Player, frame: Option<u32>) -> Result<Vec<String>> {
    let Some(frame) = frame else {
        return Ok(listed(&player.locals()));
    };
    let index = (0..player.stack().len()).nth_back(frame as usize);
    let index = index.with_context(|| format!("there is no frame {frame}"))?;
    Ok(listed(&player.variables(index)))
}

fn assignment(variable: &Variable) -> String {
    format!("{} = {}", variable.name, variable.value)
}

fn listed(variables: &[Variable]) -> Vec<String> {
    let line = |variable: &Variable| {
        let mark = if variable.is_changed { '*' } else { ' ' };
        format!("{mark} {}", assignment(variable))
    };
    variables.iter().map(line).collect()
}

fn value(player: &Player, path: &str) -> Result<String> {
    let variable = player.variable(path);
    let variable = variable.with_context(|| format!("there is no `{path}` here"))?;
    Ok(assignment(&variable))
}

fn source(player: &Player) -> Vec<String> {
    let centre = player.line().unwrap_or(1);
    let numbered = |line| {
        let mark = match line {
            _ if player.line() == Some(line) => '>',
            _ if player.breakpoints().contains(&line) => '*',
            _ => ' ',
        };
        Some(format!("{mark}{line:5}  {}", player.trace().line(line)?))
    };
    let lines = centre.saturating_sub(CONTEXT)..=centre + CONTEXT;
    lines.filter_map(numbered).collect()
}

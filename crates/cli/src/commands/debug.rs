use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail};
use shadelane::debug::{
    Breakpoint, Event, MAX_JSON_BYTES, Move, Player, Spot, Stepper, Trace, Variable,
};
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
  break, b [PLACE [if CONDITION]]
                     stop at a LINE, FILE:LINE or FUNCTION; or list the breakpoints
  delete, d [PLACE]  remove a breakpoint or a watch, or all of them
  watch, w EXPR      print an expression at each stop, and stop when it changes
  stack, bt          list the calls in progress
  vars, v [FRAME]    list a call's variables; * marks those just written
  globals, g         list the uniforms and other globals
  print, p EXPR      print an expression, such as p.xy or length(lights[i].at)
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
    let mut stepper = Stepper::new(Player::new(trace));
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
            [command, ref operands @ ..] => match obey(&mut stepper, command, operands) {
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
fn obey(stepper: &mut Stepper, command: &str, operands: &[&str]) -> Result<Vec<String>> {
    let (text, player) = (operands.join(" "), &stepper.player);
    let number = || match operands {
        [] => Ok(None),
        _ => match text.parse::<u32>() {
            Ok(number) => Ok(Some(number)),
            Err(_) => bail!("`{command}` takes one whole number"),
        },
    };
    let movement = match command {
        "step" | "s" | "in" => Some(Move::Into),
        "next" | "n" | "over" => Some(Move::Over),
        "out" | "finish" => Some(Move::Out),
        "continue" | "c" | "run" => Some(Move::Run),
        "reverse" | "rc" => Some(Move::RunBack),
        "back" | "restart" => None,
        "break" | "b" => return set_breakpoint(stepper, &text),
        "delete" | "d" => return delete(stepper, &text),
        "watch" | "w" if text.is_empty() => return Ok(watched(stepper)),
        "watch" | "w" => {
            stepper.check(&text).map_err(Error::msg)?;
            stepper.watch(&text);
            return Ok(watched(stepper));
        }
        "stack" | "bt" | "backtrace" | "where" => return Ok(stack(player)),
        "vars" | "v" | "locals" => return variables_of(player, number()?),
        "globals" | "g" => return Ok(listed(&player.globals())),
        "print" | "p" => return values(stepper, operands),
        "list" | "l" => return Ok(source(stepper)),
        "help" | "h" => return Ok(vec![COMMANDS.to_owned()]),
        _ => bail!("`{command}` is not a command; `help` lists them"),
    };
    for _ in 0..number()?.unwrap_or(1) {
        let before = stepper.player.position();
        match movement {
            Some(how) => stepper.go(how).map_err(Error::msg)?,
            None if command == "back" => stepper.player.step_back(),
            None => stepper.player.restart(),
        }
        if stepper.player.position() == before {
            break;
        }
    }
    Ok([position(&stepper.player), watched(stepper)].concat())
}

fn watched(stepper: &Stepper) -> Vec<String> {
    let line = |expression: &String| match stepper.evaluate(expression) {
        Ok(value) => format!("{expression} = {value}"),
        Err(why) => format!("{expression}: {why}"),
    };
    stepper
        .watches
        .iter()
        .map(|watch| line(&watch.expression))
        .collect()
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
            format!("{lead}{}: {text}", trace.place(line))
        }
        None => "between functions".to_owned(),
    });
    lines
}

fn spot(trace: &Trace, text: &str) -> Result<Spot> {
    let (file, line) = text.rsplit_once(':').unzip();
    let Ok(line) = line.unwrap_or(text).parse() else {
        let mut functions = 0..trace.functions().len() as u32;
        let is_known = functions.any(|own| trace.function_name(own) == text);
        return is_known
            .then(|| Spot::Function(text.to_owned()))
            .with_context(|| format!("the shader calls no function `{text}`"));
    };
    Ok(Spot::Line(match file {
        Some(file) => trace
            .line_of(file, line)
            .with_context(|| format!("no line {line} of `{file}` is run"))?,
        None => trace
            .line(line)
            .map(|_| line)
            .with_context(|| format!("there are only {} lines", trace.source().len()))?,
    }))
}

fn set_breakpoint(stepper: &mut Stepper, text: &str) -> Result<Vec<String>> {
    let trace = stepper.player.trace();
    if !text.is_empty() {
        let (place, condition) = text.split_once(" if ").unzip();
        let spot = spot(trace, place.unwrap_or(text))?;
        condition
            .map_or(Ok(()), |own| stepper.check(own))
            .map_err(Error::msg)?;
        if let Spot::Line(line) = spot
            && !trace.events().contains(&Event::Line(line))
        {
            console::warn(format_args!(
                "this run never stops on {}",
                trace.place(line)
            ));
        }
        stepper.breakpoints.retain(|own| own.spot != spot);
        stepper.breakpoints.push(Breakpoint {
            spot,
            condition: condition.map(str::to_owned),
        });
    }
    let spelled = |own: &Breakpoint| {
        let place = match &own.spot {
            Spot::Line(line) => trace.place(*line).trim_start_matches("line ").to_owned(),
            Spot::Function(name) => name.clone(),
        };
        own.condition
            .as_ref()
            .map_or(place.clone(), |condition| format!("{place} if {condition}"))
    };
    Ok(vec![
        match Vec::from_iter(stepper.breakpoints.iter().map(spelled)) {
            all if all.is_empty() => "no breakpoints".to_owned(),
            all => format!("breakpoints: {}", all.join(", ")),
        },
    ])
}

fn delete(stepper: &mut Stepper, text: &str) -> Result<Vec<String>> {
    let watches = stepper.watches.len();
    stepper
        .watches
        .retain(|own| !text.is_empty() && own.expression != text);
    if text.is_empty() {
        stepper.breakpoints.clear();
    } else if stepper.watches.len() == watches {
        let spot = spot(stepper.player.trace(), text)?;
        stepper.breakpoints.retain(|own| own.spot != spot);
    }
    set_breakpoint(stepper, "")
}

/// The innermost call is frame 0.
fn stack(player: &Player) -> Vec<String> {
    let frames = player.stack().into_iter().rev().enumerate();
    let frames = frames.map(|(number, frame)| match frame.line {
        Some(line) => format!(
            "#{number} {}, {}",
            frame.function,
            player.trace().place(line)
        ),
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

/// The words are one expression, or else each is one.
fn values(stepper: &Stepper, words: &[&str]) -> Result<Vec<String>> {
    let value = |text: &str| {
        stepper
            .evaluate(text)
            .map(|value| format!("{text} = {value}"))
    };
    let each = |why| {
        words
            .iter()
            .map(|word| value(word))
            .collect::<Result<_, _>>()
            .map_err(|_| why)
    };
    value(&words.join(" "))
        .map(|line| vec![line])
        .or_else(each)
        .map_err(Error::msg)
}

fn source(stepper: &Stepper) -> Vec<String> {
    let (player, trace) = (&stepper.player, stepper.player.trace());
    let centre = player.line().unwrap_or(1);
    let numbered = |line| {
        let mark = match line {
            _ if player.line() == Some(line) => '>',
            _ if stepper
                .breakpoints
                .iter()
                .any(|own| own.spot == Spot::Line(line)) =>
            {
                '*'
            }
            _ => ' ',
        };
        let (file, number) = trace.locate(line);
        Some(format!(
            "{mark}{number:5}  {}",
            trace
                .line(line)
                .filter(|_| file == trace.locate(centre).0)?
        ))
    };
    (centre.saturating_sub(CONTEXT)..=centre + CONTEXT)
        .filter_map(numbered)
        .collect()
}

//! The page's commands to the trace player, and what it shows after each.

use anyhow::{Context, Error, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use shadelane::debug::{Breakpoint, Event, Move, Player, Spot, Stepper, Variable};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Request {
    command: String,
    breakpoints: Vec<Place>,
    watches: Vec<String>,
    position: usize,
    place: Option<Place>,
    frame: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Place {
    file: String,
    line: u32,
    /// Of a breakpoint.
    condition: Option<String>,
    /// Of a place in the trace: how often the line has been reached, with this time.
    visit: usize,
}

pub fn step(stepper: &mut Stepper, request: &Value) -> Result<Value> {
    let request = Request::deserialize(request).context("the command makes no sense")?;
    let trace = stepper.player.trace();
    let breakpoint = |own: Place| {
        Some(Breakpoint {
            spot: Spot::Line(trace.line_of(&own.file, own.line)?),
            condition: own.condition,
        })
    };
    stepper.breakpoints = request
        .breakpoints
        .into_iter()
        .filter_map(breakpoint)
        .collect();
    let mut go = |how| stepper.go(how).map_err(Error::msg);
    match request.command.as_str() {
        "into" => go(Move::Into)?,
        "over" => go(Move::Over)?,
        "out" => go(Move::Out)?,
        "run" => go(Move::Run)?,
        "runBack" => go(Move::RunBack)?,
        "back" => stepper.player.step_back(),
        "seek" => stepper.player.seek(request.position),
        "return" => match request
            .place
            .and_then(|place| position_of(&stepper.player, &place))
        {
            Some(position) => stepper.player.seek(position),
            None => stepper.player.step(),
        },
        "look" => {}
        other => bail!("`{other}` is not a command"),
    }
    let (player, trace) = (&stepper.player, stepper.player.trace());
    let stack = player.stack();
    let innermost = stack.len().saturating_sub(1);
    let frame = request.frame.map_or(innermost, |at| innermost.min(at));
    let calls = stack.iter().map(|call| {
        let (file, line) = call.line.map(|line| trace.locate(line)).unzip();
        json!({"function": call.function, "file": file, "line": line})
    });
    let visits = trace.events()[..player.position()]
        .iter()
        .filter(|&&own| Some(own) == player.line().map(Event::Line));
    let watches = request.watches.iter().map(|name| {
        json!({"name": name, "value": stepper.evaluate_in(frame, name).unwrap_or_else(|why| why)})
    });
    Ok(json!({
        "position": player.position(),
        "isFinished": player.is_finished(),
        "stack": calls.collect::<Value>(),
        "visit": visits.count(),
        "frame": frame,
        "locals": describe(&player.variables(frame)),
        "globals": describe(&player.globals()),
        "watches": watches.collect::<Value>(),
    }))
}

/// That visit of the line, or its last if there are fewer; and failing that, the next line that runs.
fn position_of(player: &Player, place: &Place) -> Option<usize> {
    let (trace, events) = (player.trace(), player.trace().events());
    let wanted = trace.line_of(&place.file, place.line)?;
    let lines = events.iter().filter_map(|event| {
        if let Event::Line(line) = *event {
            Some(line)
        } else {
            None
        }
    });
    let nearest = lines.filter(|&line| line >= wanted).min()?;
    let visits = (1..)
        .zip(events)
        .filter(|own| *own.1 == Event::Line(nearest));
    visits.take(place.visit.max(1)).last().map(|own| own.0)
}

fn describe(variables: &[Variable]) -> Value {
    let one = |v: &Variable| json!({"name": v.name, "value": v.value, "isChanged": v.is_changed});
    variables.iter().map(one).collect()
}

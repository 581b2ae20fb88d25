//! The page's commands to the trace player, and what it shows after each.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use shadelane::debug::{Player, Variable};

pub fn step(player: &mut Player, request: &Value) -> Result<Value> {
    if !request["breakpoints"].is_null() {
        let lines = serde_json::from_value(request["breakpoints"].clone());
        *player.breakpoints_mut() = lines.context("breakpoints are line numbers")?;
    }
    match request["command"].as_str().unwrap_or_default() {
        "into" => player.step(),
        "over" => player.step_over(),
        "out" => player.step_out(),
        "back" => player.step_back(),
        "run" => player.run(),
        "runBack" => player.run_back(),
        "seek" => player.seek(request["position"].as_u64().unwrap_or(0) as usize),
        "look" => {}
        other => bail!("`{other}` is not a command"),
    }
    let stack = player.stack();
    let innermost = stack.len().saturating_sub(1);
    let frame = (request["frame"].as_u64()).map_or(innermost, |at| innermost.min(at as usize));
    let calls = (stack.iter()).map(|call| json!({"function": call.function, "line": call.line}));
    Ok(json!({
        "position": player.position(),
        "isFinished": player.is_finished(),
        "stack": calls.collect::<Value>(),
        "frame": frame,
        "locals": describe(&player.variables(frame)),
        "globals": describe(&player.globals()),
    }))
}

fn describe(variables: &[Variable]) -> Value {
    let one = |v: &Variable| json!({"name": v.name, "value": v.value, "isChanged": v.is_changed});
    variables.iter().map(one).collect()
}

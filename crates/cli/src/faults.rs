//! `--find-nan`, and its report.

use anyhow::{Result, ensure};
use serde_json::json;
use shadelane::debug::{Fault, Occasion, Problem, Report};

use crate::console::{self, Reported};

#[derive(clap::Args)]
pub struct FaultArguments {
    /// List each expression that made a NaN or an infinity, or met undefined input
    #[arg(long, group = "report")]
    pub find_nan: bool,

    /// Exit with status 1 if that list is not empty
    #[arg(long, requires = "find_nan")]
    fail: bool,

    /// Print JSON: a line for each fault, or for each frame of a snapshot test
    #[arg(long, requires = "report")]
    pub json: bool,
}

/// What a run is made of.
#[derive(Clone, Copy)]
pub enum Subject {
    Pixel,
    Invocation,
}

impl Subject {
    fn name(self) -> &'static str {
        match self {
            Subject::Pixel => "pixel",
            Subject::Invocation => "invocation",
        }
    }

    fn example(self, fault: &Fault) -> &[u32] {
        match self {
            Subject::Pixel => &fault.example[..2],
            Subject::Invocation => &fault.example,
        }
    }
}

impl FaultArguments {
    pub fn print(&self, report: &Report, subject: Subject) -> Result<()> {
        if report.faults.is_empty() {
            console::say("no faults found");
        }
        report.faults.iter().try_for_each(|fault| match self.json {
            true => console::print(to_json(fault, subject)),
            false => console::print(to_text(fault, subject)),
        })?;
        ensure!(!self.fail || report.faults.is_empty(), Reported);
        Ok(())
    }
}

pub fn to_json(fault: &Fault, subject: Subject) -> serde_json::Value {
    json!({
        "child": fault.child,
        "pass": fault.occasion.as_ref().map(|own| &own.pass),
        "frame": fault.occasion.as_ref().map(|own| own.frame),
        "time": fault.occasion.as_ref().map(|own| own.seconds),
        "file": fault.file,
        "line": fault.line,
        "column": fault.column,
        "expression": fault.expression,
        "problem": fault.problem.to_string(),
        "operands": fault.operands,
        "result": fault.result,
        "count": fault.count,
        subject.name(): subject.example(fault),
    })
}

fn to_text(fault: &Fault, subject: Subject) -> String {
    let Fault {
        file,
        line,
        column,
        expression,
        problem,
        count,
        ..
    } = fault;
    let example = Vec::from_iter(subject.example(fault).iter().map(u32::to_string)).join(",");
    let (name, plural) = (subject.name(), if *count == 1 { "" } else { "s" });
    let mut lines = vec![
        format!("{file}:{line}:{column}: `{expression}` {problem}"),
        match &fault.child {
            Some(child) => format!("{count} evaluation{plural} of `{child}`; one is at {example}"),
            None => match &fault.occasion {
                Some(Occasion {
                    pass,
                    frame,
                    seconds,
                }) => {
                    let seconds = format!("{seconds:.9}");
                    let (pass, seconds) = (
                        pass.as_deref().unwrap_or("image"),
                        seconds.trim_end_matches('0').trim_end_matches('.'),
                    );
                    format!(
                        "{count} {name}{plural}, first in frame {frame}; debug one with --pass {pass} --time {seconds} --{name} {example}"
                    )
                }
                None => format!("{count} {name}{plural}; debug one with --{name} {example}"),
            },
        },
    ];
    match (problem, &fault.operands[..]) {
        (_, []) => {}
        (Problem::IndexOutOfRange, [index, length]) => {
            lines.push(format!("operands: index {index}, length {length}"));
        }
        (_, operands) => lines.push(format!("operands: {}", operands.join(", "))),
    }
    lines.extend(fault.result.iter().map(|value| format!("result: {value}")));
    lines.join("\n    ")
}

//! The compiler's messages as JSON, for `check --json` and the view's page.

use serde_json::{Value, json};
use shadelane::{Diagnostic, Diagnostics};

pub fn to_json(diagnostics: &Diagnostics) -> Vec<Value> {
    let one = |diagnostic: Diagnostic| {
        json!({
            "severity": diagnostic.severity_name(),
            "file": diagnostic.file,
            "line": diagnostic.line,
            "column": diagnostic.column,
            "message": diagnostic.message,
            "help": diagnostic.help,
        })
    };
    diagnostics.iter().map(one).collect()
}

/// A failure that has no place in a source, in the same form.
pub fn placeless(error: &anyhow::Error) -> Vec<Value> {
    let message = format!("{error:#}");
    vec![json!({"severity": "error", "line": 0, "column": 0, "message": message})]
}

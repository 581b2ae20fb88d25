//! The compiler's messages as JSON, for `check` and the view's page, and as single lines.

use std::path::Path;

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

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Over its source line, on standard error
    Human,
    /// FILE:LINE:COLUMN: SEVERITY: MESSAGE
    #[value(alias = "line", alias = "oneline")]
    Short,
    /// An annotation of GitHub Actions
    Github,
}

impl Format {
    /// A diagnostic in the form above, on one line. One with no place is put down to `checked`.
    pub fn line(self, diagnostic: &Value, checked: &str) -> String {
        let text = |key: &str| diagnostic[key].as_str().filter(|own| !own.is_empty());
        let [line, column] = ["line", "column"].map(|key| diagnostic[key].as_u64().unwrap_or(0));
        let (severity, message) = (
            text("severity").unwrap_or("error"),
            text("message").unwrap_or_default(),
        );
        // An include has its whole path, and GitHub wants one within the checkout.
        let (file, here) = (
            Path::new(text("file").unwrap_or(checked)),
            Path::new(".").canonicalize().unwrap_or_default(),
        );
        let file = file
            .strip_prefix(&here)
            .or(file.strip_prefix("."))
            .unwrap_or(file)
            .to_string_lossy();
        match self {
            Self::Human if line == 0 => format!("{severity}: {message}"),
            Self::Human | Self::Short => {
                let help = text("help").map_or(String::new(), |help| format!(" ({help})"));
                format!(
                    "{file}:{}:{}: {severity}: {message}{help}",
                    line.max(1),
                    column.max(1)
                )
                .replace('\n', " ")
            }
            Self::Github => {
                let escaped = |text: &str| {
                    text.replace('%', "%25")
                        .replace('\r', "%0D")
                        .replace('\n', "%0A")
                };
                let (file, help) = (
                    escaped(&file).replace(':', "%3A").replace(',', "%2C"),
                    text("help").map_or(String::new(), |help| format!("\n{help}")),
                );
                format!(
                    "::{severity} file={file},line={},col={}::{}",
                    line.max(1),
                    column.max(1),
                    escaped(&format!("{message}{help}"))
                )
            }
        }
    }
}

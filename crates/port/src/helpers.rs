//! The functions that a port carries with it. Each is written once, for scalars, in
//! `helpers.sksl`; the forms for vectors are made here.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use shadelane_front::tree::ExprId;
use shadelane_front::types::Type;

use crate::names::HELPER_PREFIX;
use crate::porter::Porter;
use crate::text::{Code, Lines, list};

/// The name and text of each helper. One calls only those before it.
static LIBRARY: LazyLock<Vec<(String, String)>> =
    LazyLock::new(|| named_paragraphs(include_str!("helpers.sksl")));

fn named_paragraphs(text: &str) -> Vec<(String, String)> {
    let named = |lines: &[&str]| {
        let text = lines.join("\n");
        let header = &text[text.find(HELPER_PREFIX)?..];
        Some((header[..header.find('(')?].to_owned(), text))
    };
    let lines: Vec<_> = text.lines().collect();
    lines
        .split(|line| line.is_empty())
        .filter_map(named)
        .collect()
}

/// Some helpers, and all that they call.
fn with_callees(is_wanted: impl Fn(&str) -> bool) -> Vec<&'static str> {
    let mut found: Vec<(&str, &str)> = Vec::new();
    for (name, text) in LIBRARY.iter().rev() {
        let calls_it = |(_, caller): &(_, &str)| caller.contains(&format!("{name}("));
        if is_wanted(name) || found.iter().any(calls_it) {
            found.push((name, text));
        }
    }
    found.into_iter().map(|(name, _)| name).collect()
}

/// The helpers that have been asked for.
#[derive(Default)]
pub struct Helpers {
    called: BTreeSet<String>,
    /// Each one for vectors, after the name of the one for scalars.
    lifted: BTreeSet<(String, String, String)>,
}

impl Helpers {
    pub fn write(self, out: &mut Lines) {
        let called = with_callees(|name| self.called.contains(name));
        for (name, text) in LIBRARY.iter() {
            if called.contains(&name.as_str()) {
                out.blank();
                out.verbatim(text);
            }
            for (_, header, body) in self.lifted.iter().filter(|lifted| lifted.0 == *name) {
                out.blank();
                out.open(header);
                out.line(body);
                out.close();
            }
        }
        out.blank();
    }
}

impl Porter<'_> {
    /// Calls a helper that has a form for these very arguments.
    pub fn call_helper(&mut self, stem: &str, arguments: impl IntoIterator<Item = Code>) -> Code {
        let name = format!("{HELPER_PREFIX}{stem}");
        let call = Code::call(&name, arguments);
        self.helpers.called.insert(name);
        call
    }

    /// As [`Porter::call_on_each`], for arguments that may call the same helper.
    pub fn call_on_operands(&mut self, stem: &str, result: Type, operands: &[ExprId]) -> Code {
        let typed = |&id: &ExprId| (self.expression(id), self.tree[id].ty);
        let arguments: Vec<_> = operands.iter().map(typed).collect();
        let name = format!("{HELPER_PREFIX}{stem}");
        let later = list(arguments.iter().skip(1).map(|(code, _)| code.to_string()));
        let is_reentered = !self.later_calls(operands).is_empty()
            || later.contains(HELPER_PREFIX)
                && with_callees(|inner| later.contains(inner)).contains(&&*name);
        let call = self.call_on_each(stem, result, arguments.clone());
        if !is_reentered {
            return call;
        }
        let parameters: Vec<_> = arguments.iter().map(|&(_, ty)| ("", ty)).collect();
        let relay = self.relay(&name, result, &parameters);
        Code::call(&relay, arguments.into_iter().map(|(code, _)| code))
    }

    /// Calls a helper on each component. A scalar argument goes with every one.
    pub fn call_on_each(&mut self, stem: &str, result: Type, arguments: Vec<(Code, Type)>) -> Code {
        let width = |ty: Type| ty.basic().map_or(1, |basic| usize::from(basic.rows));
        if width(result) > 1 {
            let name = format!("{HELPER_PREFIX}{stem}");
            let parameters = || arguments.iter().map(|argument| argument.1).zip('a'..);
            let declare = |(ty, parameter)| {
                let is_out = (stem, parameter) == ("modf", 'b');
                let qualifier = if is_out { "out " } else { "" };
                format!("{qualifier}{} {parameter}", self.type_name(ty))
            };
            let declared = list(parameters().map(declare));
            let calls = "xyzw".chars().take(width(result)).map(|lane| {
                let part = |(ty, parameter)| match width(ty) {
                    1 => format!("{parameter}"),
                    _ => format!("{parameter}.{lane}"),
                };
                format!("{name}({})", list(parameters().map(part)))
            });
            let result = self.type_name(result);
            let header = format!("{result} {name}({declared})");
            let body = format!("return {result}({});", list(calls));
            self.helpers.lifted.insert((name, header, body));
        }
        self.call_helper(stem, arguments.into_iter().map(|(code, _)| code))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_checkout_with_crlf_has_the_same_helpers() {
        let text = include_str!("helpers.sksl").lines().collect::<Vec<_>>();
        let [unix, windows] = ["\n", "\r\n"].map(|end| super::named_paragraphs(&text.join(end)));
        assert!(unix.len() > 50);
        assert_eq!(unix, windows);
    }
}

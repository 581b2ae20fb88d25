//! The lines that start with `#`.

use super::{Preprocessor, Step, Stopped};
use crate::diagnostic::did_you_mean;
use crate::dialect::Since;
use crate::source::{self, Origin, Span};
use crate::token::{Token, TokenKind};
use crate::{Diagnostic, Severity, Stage};

/// What an include costs in tokens besides its own, so that empty files cannot repeat for ever.
const INCLUDE_COST: usize = 64;

const DIRECTIVES: &str =
    "if ifdef ifndef elif else endif define undef include extension line pragma version error";

/// An `#if` whose `#endif` has not come.
pub(super) struct Conditional {
    span: Span,
    is_active: bool,
    /// Whether no later branch can be taken.
    is_settled: bool,
    has_else: bool,
}

fn span_of(tokens: &[Token]) -> Option<Span> {
    Some(source::join(tokens.first()?.span, tokens.last()?.span))
}

impl Preprocessor<'_, '_> {
    pub(super) fn is_active(&self) -> bool {
        self.conditionals.last().is_none_or(|last| last.is_active)
    }

    /// Runs the directive that `line`, which leaves out the `#`, spells.
    pub(super) fn directive(&mut self, line: &[Token]) -> Step {
        let Some((word, rest)) = line.split_first() else {
            return Ok(());
        };
        let span = word.span;
        match self.spelling(word) {
            "if" => self.begin_conditional(span, |this| this.condition(span, rest))?,
            "ifdef" => self.begin_conditional(span, |this| Ok(this.names_macro(span, rest)))?,
            "ifndef" => self.begin_conditional(span, |this| Ok(!this.names_macro(span, rest)))?,
            "elif" => self.next_branch(span, Some(rest))?,
            "else" => {
                self.next_branch(span, None)?;
                self.expect_end_of_branch(rest);
            }
            "endif" => {
                self.expect_end_of_branch(rest);
                self.take_conditional(span);
            }
            _ if !self.is_active() => {}
            "define" => drop(self.define(span, rest)),
            "undef" => self.undefine(span, rest),
            "include" => self.include(span, rest)?,
            "extension" => self.extension(span, rest),
            "line" => self.line(span, rest)?,
            "pragma" => self.pragma(span, rest),
            "version" => self.error(span, "`#version` must come before all else but comments"),
            "error" => {
                let text = span_of(rest).map_or("", |rest| self.front.sources.text(rest));
                let message = format!("#error {text}");
                self.error(span, message.trim_end());
            }
            _ => {
                if self.host_directive(word, rest)? {
                    return Ok(());
                }
                let other = self.spelling(word);
                let message = format!("there is no directive `#{other}`");
                let help = did_you_mean(other, DIRECTIVES.split(' '));
                self.front.diagnostics.error(span, message).help = help;
            }
        }
        Ok(())
    }

    /// Reports what the specification forbids and many drivers take.
    pub(super) fn object(&mut self, span: Span, message: &str) {
        let severity = match self.dialect.is_lenient {
            true => Severity::Warning,
            false => Severity::Error,
        };
        let error = Diagnostic::error(span, message);
        self.front
            .diagnostics
            .push(Diagnostic { severity, ..error });
    }

    pub(super) fn expect_end(&mut self, rest: &[Token]) {
        if let Some(span) = span_of(rest) {
            self.object(span, "expected the end of the directive");
        }
    }

    fn expect_end_of_branch(&mut self, rest: &[Token]) {
        let outer = self.conditionals.iter().rev().nth(1);
        if outer.is_none_or(|outer| outer.is_active) {
            self.expect_end(rest);
        }
    }

    fn names_macro(&mut self, span: Span, rest: &[Token]) -> bool {
        match rest.split_first() {
            Some((name, rest)) if name.kind == TokenKind::Identifier => {
                self.expect_end(rest);
                self.is_defined(name)
            }
            _ => {
                self.error(span_of(rest).unwrap_or(span), "expected a macro's name");
                false
            }
        }
    }

    fn begin_conditional(
        &mut self,
        span: Span,
        test: impl FnOnce(&mut Self) -> Step<bool>,
    ) -> Step {
        let is_skipped = !self.is_active();
        let is_active = !is_skipped && test(self)?;
        self.conditionals.push(Conditional {
            span,
            is_active,
            is_settled: is_active || is_skipped,
            has_else: false,
        });
        Ok(())
    }

    fn take_conditional(&mut self, span: Span) -> Option<Conditional> {
        if self.conditionals.len() == self.files.last()?.conditionals {
            self.error(span, "no `#if` is open here");
            return None;
        }
        self.conditionals.pop()
    }

    /// An `#elif` with its condition, or an `#else`.
    fn next_branch(&mut self, span: Span, condition: Option<&[Token]>) -> Step {
        let Some(mut open) = self.take_conditional(span) else {
            return Ok(());
        };
        if open.has_else {
            self.error(span, "only `#endif` may follow `#else`");
        }
        open.is_active =
            !open.is_settled && condition.map_or(Ok(true), |line| self.condition(span, line))?;
        open.is_settled |= open.is_active;
        open.has_else |= condition.is_none();
        self.conditionals.push(open);
        Ok(())
    }

    /// Reports the conditionals that a file leaves open.
    pub(super) fn close_conditionals(&mut self, open_before: usize) {
        for open in self.conditionals.split_off(open_before) {
            self.error(open.span, "this has no `#endif`");
        }
    }

    fn file_name(&self, span: Span) -> &str {
        let sources = &self.front.sources;
        sources
            .file_of(span)
            .map_or("", |file| &sources.file(file).name)
    }

    fn include(&mut self, span: Span, rest: &[Token]) -> Step {
        let written = span_of(rest).map_or("", |rest| self.front.sources.text(rest));
        let span = span_of(rest).unwrap_or(span);
        let between = |open, close| written.strip_prefix(open)?.strip_suffix(close);
        let name = between('"', '"').or(between('<', '>')).map(str::to_owned);
        if let Some(name) = &name
            && self.host_header(name)?
        {
            return Ok(());
        }
        let found = match (name.as_deref(), self.front.options.include) {
            (None, _) => Err("expected a file's name in quotes".to_owned()),
            (Some(name), None) => Err(format!(
                "cannot include `{name}`: this source has no folder"
            )),
            (Some(name), Some(find)) => find(name, self.file_name(span))
                .map_err(|why| format!("cannot include `{name}`: {why}")),
        };
        let file = match found {
            Ok(file) => file,
            Err(message) => {
                self.error(span, message);
                return self.front.macro_names.as_ref().map(drop).ok_or(Stopped);
            }
        };
        // The caller has read the file again, whatever we do with it.
        self.charge(INCLUDE_COST + file.text.len() / INCLUDE_COST, span)?;
        if self.read_once.contains(&file.name) {
            return Ok(());
        }
        self.check_depth(self.files.len(), span, "the includes")?;
        let tokens = match self.included.get(&file.name) {
            Some(tokens) => tokens.clone(),
            None => {
                let tokens = self
                    .front
                    .read(&file.name, &file.text, Origin::User)
                    .ok_or(Stopped)?;
                let entry = self.included.entry(file.name);
                entry.or_insert(tokens[..tokens.len() - 1].into()).clone()
            }
        };
        self.charge(tokens.len(), span)?;
        self.open(tokens);
        Ok(())
    }

    /// Sets `__LINE__` and `__FILE__`. Messages keep the lines that an editor shows.
    fn line(&mut self, span: Span, rest: &[Token]) -> Step {
        let last = rest.last().map_or(span, |token| token.span);
        let numbers = match rest.split_last() {
            Some((name, numbers)) if name.kind == TokenKind::Quoted => numbers,
            _ => rest,
        };
        let values = self.values(span, numbers, 2)?;
        let names_next_line = self.dialect.has(Since::glsl(330, 100));
        let here = i64::from(self.front.sources.line(last));
        if values
            .iter()
            .any(|&value| i32::try_from(value).is_err() || value < 0)
        {
            self.error(span, "the numbers of `#line` must be from 0 to 2147483647");
        } else if let (Some(file), Some(line)) = (self.files.last_mut(), values.first()) {
            file.line_shift = line - here - i64::from(names_next_line);
            file.number = values.get(1).copied().unwrap_or(file.number);
        }
        Ok(())
    }

    fn pragma(&mut self, span: Span, rest: &[Token]) {
        let words: Vec<_> = rest.iter().map(|token| self.spelling(token)).collect();
        let forbids_invariance = self.dialect.stage == Stage::Fragment
            && matches!(self.dialect.version, crate::Version::Es(300..));
        match words[..] {
            ["once"] => drop(self.read_once.insert(self.file_name(span).to_owned())),
            ["STDGL", "invariant", "(", "all", ")"] if forbids_invariance => {
                self.error(span, "a fragment shader cannot make its outputs invariant");
            }
            ["STDGL", "invariant", "(", "all", ")"] => self.dialect.has_invariant_outputs = true,
            _ => {}
        }
    }
}

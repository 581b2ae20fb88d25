//! GLSL's preprocessor, from tokens to tokens.
//!
//! Expansion follows C: a stack of replacement lists is read before the file, a macro is off while
//! its own list is on the stack, and its name met there never expands again.

mod condition;
mod define;
mod directive;
mod expand;
mod header;
mod hosted;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::names::Name;
use crate::source::{Origin, Span};
use crate::state::Front;
use crate::token::{Token, TokenKind};
use crate::{Dialect, limits};
use define::Macro;
use directive::Conditional;
use expand::{Item, Replacement};

/// What holds unless the source says otherwise.
pub(crate) struct Defaults {
    pub dialect: Dialect,
    pub defines: &'static [(&'static str, &'static str)],
}

/// A limit has been passed and reported.
struct Stopped;

type Step<T = ()> = Result<T, Stopped>;

/// A file that is being read. Its tokens leave out the end.
struct OpenFile {
    tokens: Rc<[Token]>,
    at: usize,
    /// How many conditionals were open when it began.
    conditionals: usize,
    /// What `#line` has added to the line numbers, and the number that it gave the file.
    line_shift: i64,
    number: i64,
}

struct Preprocessor<'f, 'o> {
    front: &'f mut Front<'o>,
    dialect: Dialect,
    files: Vec<OpenFile>,
    conditionals: Vec<Conditional>,
    /// By name.
    macros: Vec<Option<Rc<Macro>>>,
    replacements: Vec<Replacement>,
    /// A token that was read to see whether it is a `(`.
    put_back: Option<Item>,
    /// The tokens of each included file, by its name.
    included: FxHashMap<String, Rc<[Token]>>,
    /// The files that have `#pragma once`.
    read_once: FxHashSet<String>,
    is_in_condition: bool,
    has_code: bool,
    depth: usize,
    tokens_made: usize,
}

/// Gives the tokens to parse and the rules to parse them by, unless there is an error.
pub(crate) fn preprocess(
    front: &mut Front,
    tokens: &[Token],
    defaults: Defaults,
) -> Option<(Vec<Token>, Dialect)> {
    let (&end, tokens) = tokens.split_last()?;
    let errors = front.diagnostics.error_count();
    let mut preprocessor = Preprocessor {
        front,
        dialect: defaults.dialect,
        files: Vec::new(),
        conditionals: Vec::new(),
        macros: Vec::new(),
        replacements: Vec::new(),
        put_back: None,
        included: FxHashMap::default(),
        read_once: FxHashSet::default(),
        is_in_condition: false,
        has_code: false,
        depth: 0,
        tokens_made: 0,
    };
    let tokens = preprocessor.version(tokens);
    preprocessor.open(tokens.into());
    for (name, replacement) in defaults
        .defines
        .iter()
        .chain(preprocessor.front.options.defines)
    {
        let text = format!("{name} {replacement}");
        let line = preprocessor
            .front
            .read("<definition>", &text, Origin::Prelude)?;
        preprocessor.define(line[0].span, &line[..line.len() - 1]);
    }

    let mut output = Vec::with_capacity(tokens.len() + 1);
    while let Some(item) = preprocessor.next_expanded().ok()? {
        output.push(item.token);
        preprocessor.has_code = true;
    }
    output.push(end);
    // What follows from a wrong directive would only bury it.
    let is_sound = preprocessor.front.diagnostics.error_count() == errors;
    (is_sound || preprocessor.front.macro_names.is_some()).then_some((output, preprocessor.dialect))
}

/// The length of the line that `tokens`, which are not empty, start.
fn line_length(tokens: &[Token]) -> usize {
    1 + tokens[1..]
        .iter()
        .take_while(|token| !token.starts_line)
        .count()
}

impl Preprocessor<'_, '_> {
    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.front.diagnostics.error(span, message);
    }

    fn text(&self, name: Name) -> &str {
        &self.front.tree.names[name]
    }

    fn spelling(&self, token: &Token) -> &str {
        token.spelling(&self.front.tree.names)
    }

    fn open(&mut self, tokens: Rc<[Token]>) {
        self.files.push(OpenFile {
            tokens,
            at: 0,
            conditionals: self.conditionals.len(),
            line_shift: 0,
            number: 0,
        });
    }

    /// The next token of the files that is not skipped, once the directives before it have run.
    fn next_from_file(&mut self) -> Step<Option<Token>> {
        let mut is_active = self.is_active();
        while let Some(file) = self.files.last_mut() {
            let Some(&token) = file.tokens.get(file.at) else {
                let open_before = file.conditionals;
                self.close_conditionals(open_before);
                if self.files.len() == 1 {
                    break;
                }
                self.files.pop();
                is_active = true;
                continue;
            };
            if token.kind == TokenKind::Hash && token.starts_line {
                let (tokens, start) = (file.tokens.clone(), file.at);
                let line = &tokens[start..][..line_length(&tokens[start..])];
                file.at += line.len();
                self.directive(&line[1..])?;
                is_active = self.is_active();
            } else {
                file.at += 1;
                if is_active {
                    return Ok(Some(token));
                }
            }
        }
        Ok(None)
    }

    /// Counts tokens that the source does not spell out.
    fn charge(&mut self, tokens: usize, span: Span) -> Step {
        self.tokens_made += tokens;
        if self.tokens_made > limits::EXPANDED_TOKENS {
            let limit = limits::EXPANDED_TOKENS;
            self.error(
                span,
                format!("macros and includes pass the limit of {limit} tokens"),
            );
            return Err(Stopped);
        }
        Ok(())
    }

    fn check_depth(&mut self, depth: usize, span: Span, what: &str) -> Step {
        if depth >= limits::PREPROCESSOR_NESTING {
            let limit = limits::PREPROCESSOR_NESTING;
            self.error(span, format!("{what} lie more than {limit} deep"));
            return Err(Stopped);
        }
        Ok(())
    }
}

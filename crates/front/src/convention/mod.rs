//! The GLSL that people paste from Shadertoy and gl-transitions, which lacks its declarations and
//! its `main`. Those come from files of their own, so the user's lines keep their numbers.

mod channels;
mod defaults;
mod sections;
mod spellings;
mod text;

use std::borrow::Cow;

use crate::hosts::Convention;
use crate::hosts::table::{CUBE_ENTRY, SOUND_ENTRY, TOY_ENTRIES};
use crate::names::{Name, Names};
use crate::preprocess::{Defaults, preprocess};
use crate::source::Origin;
use crate::state::Front;
use crate::token::{Token, TokenKind};
use crate::{Dialect, Stage};
use text::{Call, Declaration, EARLY_SHADERTOY, IMAGE_FROM_MACRO, SHADERTOY, VIEWER, wrapping};

/// The stage of GLSL whose caller names none, from the built-in names in it.
pub(crate) fn guess_stage(names: &Names) -> Stage {
    let has_any = |spellings: &[&str]| spellings.iter().any(|name| names.find(name).is_some());
    if has_any(&["gl_FragCoord", "gl_FragColor", "mainImage"]) {
        Stage::Fragment
    } else if has_any(&[
        "local_size_x",
        "local_size_y",
        "local_size_z",
        "local_size_x_id",
        "gl_GlobalInvocationID",
    ]) {
        Stage::Compute
    } else if has_any(&["gl_Position"]) {
        Stage::Vertex
    } else {
        Stage::Fragment
    }
}

/// Whether two words come before a `(` anywhere, as in `void main(`.
fn has_header(tokens: &[Token], names: &Names, first: &str, second: &str) -> bool {
    let wanted = names.find(first).zip(names.find(second));
    let is_header = |run: &[Token]| {
        run[2].kind == TokenKind::LeftParen && wanted == Some((run[0].name, run[1].name))
    };
    wanted.is_some() && tokens.windows(3).any(is_header)
}

/// Whether `mainImage` is only a macro, as in golfed Shadertoys.
fn has_image_macro(raw: &[Token], names: &Names) -> bool {
    let has = |first, second| has_header(raw, names, first, second);
    has("define", "mainImage") && !has("void", "mainImage") && !has("void", "main")
}

fn recognize(tokens: &[Token], names: &Names) -> Convention {
    let declares = |result, function| has_header(tokens, names, result, function);
    let convention = if TOY_ENTRIES
        .iter()
        .any(|&(result, name)| declares(result, name))
    {
        Convention::Shadertoy
    } else if declares("vec4", "transition") {
        Convention::Transition
    } else {
        return Convention::Plain;
    };
    if declares("void", "main") {
        Convention::Plain
    } else {
        convention
    }
}

/// How a Shadertoy is called: at `wanted`, or else at the first of the site's entries that it has.
fn toy_call(tokens: &[Token], names: &Names, wanted: Option<&str>, keeps_alpha: bool) -> Call {
    let mut declared = TOY_ENTRIES
        .iter()
        .filter(|own| has_header(tokens, names, own.0, own.1));
    match wanted.or(declared.next().map(|own| own.1)) {
        Some(CUBE_ENTRY) => Call::Cube,
        Some(SOUND_ENTRY) => {
            let name = names.find(SOUND_ENTRY);
            let header = tokens.iter().skip_while(|token| Some(token.name) != name);
            let mut parameters = header.take_while(|token| token.kind != TokenKind::RightParen);
            Call::Sound {
                takes_sample: parameters.any(|token| token.kind == TokenKind::Comma),
            }
        }
        _ => Call::Image { keeps_alpha },
    }
}

/// The names in the `uniform` declarations.
fn uniform_names(tokens: &[Token], names: &Names) -> Vec<Name> {
    let Some(uniform) = names.find("uniform") else {
        return Vec::new();
    };
    let statements = tokens.split(|token| token.kind == TokenKind::Semicolon);
    let declarations = statements.flat_map(|run| run.iter().skip_while(move |t| t.name != uniform));
    declarations.map(|token| token.name).collect()
}

/// Whether a name first appears anywhere but in a declaration.
fn is_undeclared(name: &str, tokens: &[Token], names: &Names) -> bool {
    let first = |name| tokens.iter().position(|token| token.name == name);
    let Some((previous, earlier)) = names
        .find(name)
        .and_then(first)
        .and_then(|at| tokens[..at].split_last())
    else {
        return false;
    };
    let count = |kind| earlier.iter().filter(|token| token.kind == kind).count();
    match previous.kind {
        TokenKind::Identifier => &names[previous.name] == "return",
        TokenKind::Comma => count(TokenKind::LeftParen) > count(TokenKind::RightParen),
        TokenKind::Dot => false,
        _ => true,
    }
}

impl Front<'_> {
    /// Preprocesses a unit of GLSL, and wraps it if it follows a convention.
    pub(crate) fn prepare(
        &mut self,
        raw: &[Token],
        stage: Stage,
        is_alone: bool,
    ) -> Option<(Vec<Token>, Dialect, Convention)> {
        let may_wrap = is_alone && stage == Stage::Fragment;
        let recognize = |tokens: &[Token], names: &Names| match may_wrap {
            true => recognize(tokens, names),
            false => Convention::Plain,
        };
        // The convention decides how to preprocess, and macros can hide it. So we guess first.
        let mut guess = recognize(raw, &self.tree.names);
        let mut raw = Cow::Borrowed(raw);
        if may_wrap && has_image_macro(&raw, &self.tree.names) {
            raw = self.followed_by(raw.into_owned(), IMAGE_FROM_MACRO)?.into();
            guess = Convention::Shadertoy;
        }
        let before = self.diagnostics.clone();
        let mut unit = preprocess(self, &raw, self.defaults(guess, stage));
        let convention = unit
            .as_ref()
            .map_or(guess, |unit| recognize(&unit.0, &self.tree.names));
        if convention != guess {
            self.diagnostics = before;
            unit = preprocess(self, &raw, self.defaults(convention, stage));
        }
        let (mut tokens, mut dialect) = unit?;
        tokens = spellings::respell(tokens, &dialect, &mut self.tree.names);
        if convention == Convention::Transition {
            tokens = self.with_commented_defaults(&tokens);
            dialect.has_host_defaults = true;
        } else if convention == Convention::Shadertoy || may_wrap && dialect.is_lenient {
            tokens = self.with_channel_members(tokens);
        }
        if convention != Convention::Plain {
            tokens = self.wrap(&tokens, convention, &dialect)?;
        }
        let offered = match may_wrap {
            true if dialect.is_lenient => &[VIEWER, SHADERTOY, EARLY_SHADERTOY][..],
            true if dialect.is_shadertoy => &[EARLY_SHADERTOY],
            _ => &[],
        };
        let is_missing = |(name, _): &&Declaration| is_undeclared(name, &tokens, &self.tree.names);
        let missing = offered.iter().copied().flatten().filter(is_missing);
        let missing: String = missing.map(|&(_, text)| text).collect();
        if !missing.is_empty() {
            tokens = self.after_declarations(&missing, &tokens)?;
        }
        Some((tokens, dialect, convention))
    }

    fn defaults(&self, convention: Convention, stage: Stage) -> Defaults {
        let is_shadertoy = convention == Convention::Shadertoy;
        Defaults {
            dialect: match self.trial_version.or(self.options.version) {
                Some(version) => Dialect::new(version, stage),
                None if is_shadertoy => Dialect::shadertoy(),
                None => Dialect::lenient(stage),
            },
            defines: if is_shadertoy {
                &[("HW_PERFORMANCE", "1")]
            } else {
                &[]
            },
        }
    }

    fn wrap(
        &mut self,
        tokens: &[Token],
        convention: Convention,
        dialect: &Dialect,
    ) -> Option<Vec<Token>> {
        let names = &self.tree.names;
        let uniforms = uniform_names(tokens, names);
        let call = match convention {
            Convention::Shadertoy => toy_call(
                tokens,
                names,
                self.options.entry_point,
                self.options.keeps_alpha,
            ),
            _ => Call::Transition,
        };
        let has_uniform = |name: &str| match call {
            // The site gives a sound few of the uniforms, so it may have variables of their names.
            Call::Sound { .. } => !is_undeclared(name, tokens, names),
            _ => names
                .find(name)
                .is_some_and(|name| uniforms.contains(&name)),
        };
        let asserts = is_undeclared("st_assert", tokens, names);
        let [before, after] = wrapping(call, dialect, asserts, has_uniform);
        let all = self.after_declarations(&before, tokens)?;
        self.followed_by(all, &after)
    }

    fn followed_by(&mut self, mut tokens: Vec<Token>, text: &str) -> Option<Vec<Token>> {
        tokens.pop();
        tokens.extend(self.read("<main>", text, Origin::Prelude)?);
        Some(tokens)
    }

    fn after_declarations(&mut self, text: &str, tokens: &[Token]) -> Option<Vec<Token>> {
        let mut all = self.read("<declarations>", text, Origin::Prelude)?;
        all.pop();
        all.extend(tokens);
        Some(all)
    }
}

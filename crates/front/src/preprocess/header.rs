//! `#version` and `#extension`, which settle the dialect.

use super::{Preprocessor, line_length};
use crate::dialect::Extension;
use crate::source::Span;
use crate::token::{Token, TokenKind};
use crate::{Dialect, Language, Version};

impl Preprocessor<'_, '_> {
    /// Reads the `#version` line if a file starts with one, and gives the rest.
    pub(super) fn version<'t>(&mut self, tokens: &'t [Token]) -> &'t [Token] {
        let (line, rest) = match tokens {
            [hash, ..] if hash.kind == TokenKind::Hash => tokens.split_at(line_length(tokens)),
            _ => return tokens,
        };
        let words: Vec<_> = line[1..].iter().map(|token| self.spelling(token)).collect();
        let ["version", words @ ..] = &words[..] else {
            return tokens;
        };
        let (number, profile) = (
            words.first().copied().unwrap_or(""),
            words.get(1..).unwrap_or(&[]),
        );
        let fault = match (Version::parse(Language::Glsl, number), profile) {
            (Some(version @ (Version::Es(100) | Version::Desktop(_))), [])
            | (Some(version @ Version::Es(300..)), ["es"])
            | (Some(version @ Version::Desktop(150..)), ["core" | "compatibility"]) => {
                let version = self.front.trial_version.unwrap_or(version);
                self.dialect = Dialect {
                    is_compatibility: profile == ["compatibility"],
                    ..Dialect::new(version, self.dialect.stage)
                };
                return rest;
            }
            (Some(Version::Es(number @ 300..)), _) => {
                format!("this version is written `#version {number} es`")
            }
            (Some(version), _) => format!("{version} has no profile `{}`", profile.join(" ")),
            (None, _) => {
                "expected a version: 100, 300 es to 320 es, 110 to 150, 330, or 400 to 460"
                    .to_owned()
            }
        };
        self.error(line[line.len() - 1].span, fault);
        rest
    }

    pub(super) fn extension(&mut self, span: Span, rest: &[Token]) {
        let (name, behavior) = match rest {
            [name, colon, behavior]
                if name.kind == TokenKind::Identifier && colon.kind == TokenKind::Colon =>
            {
                (name, behavior)
            }
            _ => return self.error(span, "expected `#extension NAME : BEHAVIOR`"),
        };
        if self.has_code {
            let message = "`#extension` should come before the code, and some drivers insist";
            self.front.diagnostics.warning(span, message);
        }
        let version = self.dialect.version;
        let is_offered = |extension: &Extension| extension.is_offered(version);
        let (text, wish) = (self.text(name.name), self.spelling(behavior));
        let (is_on, is_required) = (wish != "disable", wish == "require");
        let named: Vec<_> = match (text, wish) {
            ("all", "warn" | "disable") => {
                Extension::ALL.iter().copied().filter(is_offered).collect()
            }
            ("all", _) => return self.error(behavior.span, "`all` takes only `warn` or `disable`"),
            (_, "require" | "enable" | "warn" | "disable") => {
                let is_known =
                    |extension: &Extension| is_offered(extension) || self.dialect.is_lenient;
                Vec::from_iter(Extension::from_name(text).filter(is_known))
            }
            _ => {
                return self.error(
                    behavior.span,
                    "expected `require`, `enable`, `warn` or `disable`",
                );
            }
        };
        if named.is_empty() {
            let message = match Extension::from_name(text).map(Extension::first_versions) {
                Some(firsts) => {
                    let firsts =
                        Vec::from_iter(firsts.map(|first| first.to_string())).join(" and ");
                    format!("the extension `{text}` is not for {version}, but for {firsts} onwards")
                }
                None => format!("Shadelane does not have the extension `{text}`"),
            };
            match is_required {
                true => self.front.diagnostics.error(name.span, message),
                false => self.front.diagnostics.warning(name.span, message),
            };
        }
        for extension in named {
            match is_on {
                true => self.dialect.extensions.insert(extension),
                false => self.dialect.extensions.remove(extension),
            }
        }
    }
}

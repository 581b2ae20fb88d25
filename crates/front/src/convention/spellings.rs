//! Words that an extension adds, and that the core language has other words for.

use crate::Dialect;
use crate::dialect::Extension;
use crate::names::Names;
use crate::token::{Token, TokenKind};

/// Each phrase, and the word that stands for it, if any does.
const PHRASES: [(Extension, &[&str], Option<&str>); 4] = [
    (Extension::GpuShader4, &["unsigned", "int"], Some("uint")),
    (Extension::GpuShader4, &["varying", "out"], Some("out")),
    (Extension::GpuShader4, &["truncate"], Some("trunc")),
    // Any index may differ between invocations here.
    (Extension::NonUniform, &["nonuniformEXT"], None),
];

pub(super) fn respell(mut tokens: Vec<Token>, dialect: &Dialect, names: &mut Names) -> Vec<Token> {
    for (_, phrase, word) in PHRASES
        .iter()
        .filter(|own| dialect.extensions.contains(own.0))
    {
        let phrase = Vec::from_iter(
            phrase
                .iter()
                .map(|word| (TokenKind::Identifier, names.intern(word))),
        );
        let (mut rest, mut respelled) = (&tokens[..], Vec::new());
        while let Some(&first) = rest.first() {
            let words = rest.iter().map(|token| (token.kind, token.name));
            if words.take(phrase.len()).eq(phrase.iter().copied()) {
                respelled.extend(word.map(|word| Token {
                    name: names.intern(word),
                    ..first
                }));
                rest = &rest[phrase.len()..];
            } else {
                respelled.push(first);
                rest = &rest[1..];
            }
        }
        tokens = respelled;
    }
    tokens
}

//! Shadertoy's `iCh0` to `iCh3`, whose members are other names for what `iChannel0` and the like
//! give.

use super::is_undeclared;
use crate::state::Front;
use crate::token::{Token, TokenKind};
use crate::{Diagnostics, Language, lexer};

const STRUCTS: [&str; 4] = ["iCh0", "iCh1", "iCh2", "iCh3"];

fn meaning(channel: usize, member: &str) -> Option<String> {
    Some(match member {
        "sampler" => format!("iChannel{channel}"),
        "size" => format!("iChannelResolution[{channel}]"),
        "time" => format!("iChannelTime[{channel}]"),
        "loaded" => format!("int(iChannelResolution[{channel}].x > 0.0)"),
        _ => return None,
    })
}

impl Front<'_> {
    /// Replaces each such member, unless the source has a variable of that name.
    pub(super) fn with_channel_members(&mut self, tokens: Vec<Token>) -> Vec<Token> {
        let names = &mut self.tree.names;
        let structs = STRUCTS.map(|own| {
            names
                .find(own)
                .filter(|_| is_undeclared(own, &tokens, names))
        });
        if structs == [None; 4] {
            return tokens;
        }
        let (mut all, mut rest) = (Vec::with_capacity(tokens.len()), &tokens[..]);
        while let Some((&first, after)) = rest.split_first() {
            rest = after;
            if let Some(channel) = structs.iter().position(|&own| own == Some(first.name))
                && let [dot, member, after @ ..] = after
                && dot.kind == TokenKind::Dot
                && let Some(text) = meaning(channel, &names[member.name])
            {
                let ignored = &mut Diagnostics::default();
                let mut spelled = lexer::lex(&text, 0, Language::Glsl, names, ignored);
                spelled.pop();
                let span = first.span;
                all.extend(spelled.into_iter().map(|token| Token { span, ..token }));
                rest = after;
            } else {
                all.push(first);
            }
        }
        all
    }
}

//! What a lone GLSL file says of its other passes and of its inputs.

use std::collections::{BTreeMap, BTreeSet};

use super::table::{
    BACKBUFFERS, CHANNEL_DIRECTIVE, CUBE_ENTRY, IMAGE_ENTRY, SOUND_ENTRY, VIEWER_BUFFERS,
};
use crate::names::Names;
use crate::token::TokenKind;
use crate::{Diagnostics, Language, lexer};

/// The passes and inputs that a file's host would set up for it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wiring {
    /// The sampler that holds the frame before.
    pub backbuffer: Option<&'static str>,
    /// The macro that draws each buffer and the sampler that reads it, in the order that they run.
    pub buffers: Vec<(String, String)>,
    /// By the sampler's name.
    pub channels: BTreeMap<String, ChannelDirectives>,
    pub has_sound: bool,
    /// Whether it has a sound, and nothing that draws.
    pub is_sound_only: bool,
}

/// What the `#iChannel` lines say of one channel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChannelDirectives {
    pub address: String,
    /// Such as `WrapMode` and `Repeat`.
    pub settings: BTreeMap<String, String>,
}

impl Wiring {
    /// `None` for a file that is one pass, with no inputs of its own.
    pub fn of(text: &str) -> Option<Self> {
        let hints = ["#iChannel", SOUND_ENTRY].into_iter().chain(BACKBUFFERS);
        if !hints
            .chain(VIEWER_BUFFERS.map(|own| own.1))
            .any(|hint| text.contains(hint))
        {
            return None;
        }
        let (mut names, ignored) = (Names::default(), &mut Diagnostics::default());
        let text = text.trim_start_matches('\u{feff}');
        let tokens = lexer::lex(text, 0, Language::Glsl, &mut names, ignored);
        let words = Vec::from_iter(tokens.iter().map(|token| token.spelling(&names)));
        let follows =
            |first: &str, second: &str| words.windows(2).any(|pair| pair == [first, second]);

        let mut wiring = Self {
            backbuffer: BACKBUFFERS
                .into_iter()
                .find(|name| follows("sampler2D", name)),
            has_sound: follows("vec2", SOUND_ENTRY),
            ..Self::default()
        };
        let draws = ["main", IMAGE_ENTRY, CUBE_ENTRY]
            .iter()
            .any(|name| names.find(name).is_some());
        wiring.is_sound_only = wiring.has_sound && !draws;
        for (switch, sampler) in VIEWER_BUFFERS {
            let numbers = words
                .iter()
                .filter_map(|word| word.strip_prefix(switch)?.parse::<u8>().ok());
            let buffers = BTreeSet::from_iter(numbers).into_iter();
            let buffers =
                buffers.map(|number| (format!("{switch}{number}"), format!("{sampler}{number}")));
            wiring
                .buffers
                .extend(buffers.filter(|(_, sampler)| names.find(sampler).is_some()));
        }
        let unquoted = |word: &str| Some(word.strip_prefix('"')?.strip_suffix('"')?.to_owned());
        for (at, _) in tokens
            .iter()
            .enumerate()
            .filter(|(_, own)| own.kind == TokenKind::Hash)
        {
            let [name, rest @ ..] = &words[at + 1..] else {
                continue;
            };
            if !name.starts_with(CHANNEL_DIRECTIVE) {
                continue;
            }
            let channel = wiring.channels.entry((*name).to_owned()).or_default();
            match rest {
                [":", ":", setting, value, ..] => {
                    channel
                        .settings
                        .extend(unquoted(value).map(|value| ((*setting).to_owned(), value)));
                }
                [address, ..] => channel.address = unquoted(address).unwrap_or_default(),
                [] => {}
            }
        }
        wiring
            .channels
            .retain(|_, channel| !channel.address.is_empty());
        (wiring != Self::default()).then_some(wiring)
    }
}

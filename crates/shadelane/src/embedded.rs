//! SkSL in the strings of another language: Kotlin's and Java's `"""`, and TypeScript's templates.
//!
//! Each effect is given with blanks in place of all that comes before it, so a line and a column in
//! it are those of the host's file.

use std::ops::Range;
use std::path::Path;

use crate::files::has_extension;

const TRIPLE_QUOTED: [&str; 3] = ["kt", "kts", "java"];
const TEMPLATED: [&str; 6] = ["ts", "tsx", "js", "jsx", "mjs", "mts"];

/// A string that holds an SkSL `main`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    /// Its code, in its place.
    pub text: String,
    /// The strings of the same file that it has by interpolation, each in its place.
    pub preludes: Vec<String>,
    /// The line of an interpolation that stands for code which is not known. Then it cannot be checked.
    pub unknown_line: Option<u32>,
}

/// Whether a file's language is one that effects are looked for in.
pub fn is_host(path: &Path) -> bool {
    TRIPLE_QUOTED
        .iter()
        .chain(&TEMPLATED)
        .any(|own| has_extension(path, own))
}

/// Whether a text defines an SkSL `main`.
pub fn has_sksl_main(text: &str) -> bool {
    text.match_indices("main").any(|(at, _)| {
        let (before, after) = (text[..at].trim_end(), text[at + 4..].trim_start());
        after.starts_with('(')
            && before.len() < at
            && ["half4", "float4", "vec4"]
                .iter()
                .any(|ty| before.ends_with(ty))
    })
}

/// The effects in the text of a host's file.
pub fn effects(path: &Path, text: &str) -> Vec<Effect> {
    let text = &text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let is_templated = TEMPLATED.iter().any(|own| has_extension(path, own));
    let host = Host {
        text,
        strings: strings(text, if is_templated { "`" } else { "\"\"\"" }),
        has_bare_names: !is_templated,
    };
    let effect = |inside: &Range<usize>| {
        let mut effect = Effect {
            text: String::new(),
            preludes: Vec::new(),
            unknown_line: None,
        };
        effect.text = host.code(inside.clone(), &mut effect, &mut vec![inside.start]);
        effect
    };
    host.strings
        .iter()
        .filter(|&inside| has_sksl_main(&text[inside.clone()]))
        .map(effect)
        .collect()
}

/// The insides of the strings that may run over several lines.
fn strings(text: &str, quote: &str) -> Vec<Range<usize>> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let past = |start: usize, end: &str| {
            rest[start..]
                .find(end)
                .map_or(rest.len(), |own| start + own + end.len())
        };
        at += if let Some(inside) = rest.strip_prefix(quote) {
            let len = string_length(inside, quote);
            found.push(at + quote.len()..at + quote.len() + len);
            (2 * quote.len() + len).min(rest.len())
        } else if rest.starts_with("//") {
            past(2, "\n")
        } else if rest.starts_with("/*") {
            past(2, "*/")
        } else if matches!(first, '"' | '\'') {
            // An apostrophe in markup or in a pattern opens nothing beyond its line.
            let mut is_escaped = false;
            let ends = |own: char| {
                let ends = own == first && !is_escaped || own == '\n';
                is_escaped = own == '\\' && !is_escaped;
                ends
            };
            rest[1..].find(ends).map_or(rest.len(), |end| end + 2)
        } else {
            first.len_utf8()
        };
    }
    found
}

fn string_length(inside: &str, quote: &str) -> usize {
    let (mut depth, mut letters) = (0, inside.char_indices());
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' if quote == "`" => _ = letters.next(),
            '{' if depth > 0 || inside[..at].ends_with('$') => depth += 1,
            '}' if depth > 0 => depth -= 1,
            _ if depth == 0 && inside[at..].starts_with(quote) => return at,
            _ => {}
        }
    }
    inside.len()
}

fn blanks(text: &str) -> impl Iterator<Item = char> {
    text.chars()
        .map(|letter| if letter == '\n' { letter } else { ' ' })
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

struct Host<'a> {
    text: &'a str,
    strings: Vec<Range<usize>>,
    /// Whether `$name` needs no braces.
    has_bare_names: bool,
}

impl Host<'_> {
    /// `seen` has the start of each string that is already part of the effect.
    fn code(&self, inside: Range<usize>, effect: &mut Effect, seen: &mut Vec<usize>) -> String {
        const MOST_STRINGS: usize = 64;
        let before = &self.text[..inside.start];
        let mut code = "\n".repeat(before.matches('\n').count());
        code.extend(blanks(before.rsplit('\n').next().unwrap_or_default()));
        let has_margin = self.text[inside.end..]
            .trim_start_matches('"')
            .trim_start()
            .starts_with(".trimMargin");
        let mut rest = &self.text[inside];
        while let Some(first) = rest.chars().next() {
            let Some((name, len)) = self.interpolation(rest) else {
                let is_margin = has_margin
                    && first == '|'
                    && code.trim_end_matches([' ', '\t']).ends_with('\n');
                code.push(if is_margin { ' ' } else { first });
                rest = &rest[first.len_utf8()..];
                continue;
            };
            let line = code.rsplit('\n').next().unwrap_or_default();
            let is_statement = line.trim_end().is_empty()
                || line.trim_end().ends_with([';', '{', '}'])
                || line.contains("//");
            let mut filler = "";
            match self.definition(name) {
                Some(value) if self.text[value..].starts_with(|own: char| own.is_ascii_digit()) => {
                    let digits = self.text[value..]
                        .split(|own: char| !own.is_ascii_digit() && own != '.')
                        .next();
                    filler = digits.filter(|own| own.len() <= len).unwrap_or("1");
                }
                Some(value)
                    if is_statement
                        && self.string_at(value).is_some()
                        && seen.len() < MOST_STRINGS =>
                {
                    if let Some(string) = self
                        .string_at(value)
                        .filter(|own| !seen.contains(&own.start))
                    {
                        seen.push(string.start);
                        let prelude = self.code(string, effect, seen);
                        effect.preludes.push(prelude);
                    }
                }
                _ if line.contains("//") => {}
                _ if is_statement => {
                    effect.unknown_line = Some(1 + code.matches('\n').count() as u32)
                }
                _ => filler = "1",
            }
            // The value ends where the interpolation does, since `${n}.0` is common.
            let blank = Vec::from_iter(blanks(&rest[..len]));
            code.extend(&blank[..blank.len().saturating_sub(filler.len())]);
            code += filler;
            rest = &rest[len..];
        }
        code
    }

    /// What an interpolation at the start of `text` holds, and its length.
    fn interpolation<'t>(&self, text: &'t str) -> Option<(&'t str, usize)> {
        let after = text.strip_prefix('$')?;
        let Some(braced) = after.strip_prefix('{') else {
            let name = after.split(|own| !is_word(own)).next()?;
            return (self.has_bare_names && !name.is_empty()).then_some((name, 1 + name.len()));
        };
        let mut depth = 1;
        let (inside, _) = braced.split_once(|own| {
            depth += i32::from(own == '{') - i32::from(own == '}');
            depth == 0
        })?;
        Some((inside.trim(), inside.len() + 3))
    }

    /// Where the value of a constant starts.
    fn definition(&self, name: &str) -> Option<usize> {
        let mut places = self.text.match_indices(name).filter(|_| !name.is_empty());
        places.find_map(|(at, _)| {
            let (before, after) = (self.text[..at].trim_end(), &self.text[at + name.len()..]);
            let is_declared = ["val", "const"].iter().any(|word| before.ends_with(word))
                && !after.starts_with(is_word);
            let (_, value) = after.split_once(['=', ';']).filter(|_| is_declared)?;
            Some(self.text.len() - value.trim_start().len())
        })
    }

    /// The string that a value is, perhaps after a tag or a comment on the same line.
    fn string_at(&self, value: usize) -> Option<Range<usize>> {
        let next = self.strings.iter().find(|own| own.start > value)?;
        (!self.text[value..next.start].contains(['\n', '('])).then(|| next.clone())
    }
}

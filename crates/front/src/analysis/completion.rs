//! The words that may come at a place.

use std::collections::BTreeMap;

use super::{Analysis, Kind};
use crate::source::Span;
use crate::token::{Token, TokenKind};
use crate::types::Type;
use crate::{builtin, check, words};

const KEYWORDS: &str = "break case const continue default discard do else false for if in inout layout out \
                        precision return struct switch true uniform while highp mediump lowp";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    pub word: String,
    pub kind: Kind,
    pub detail: String,
}

impl Analysis {
    /// By spelling. The editor picks those that go with what has been typed.
    pub fn completions(&self, offset: u32) -> Vec<Completion> {
        let Some(file) = self.sources.file_of(Span {
            start: offset,
            end: offset,
        }) else {
            return Vec::new();
        };
        let mut tokens = self.tokens(file).to_vec();
        tokens.retain(|own| own.span.start < offset && own.kind != TokenKind::End);
        tokens.pop_if(|last| last.kind == TokenKind::Identifier && last.span.end >= offset);
        let mut all = BTreeMap::new();
        let mut offer =
            |word: &str, kind, detail: String| all.insert(word.to_owned(), (kind, detail));
        match tokens.split_last() {
            Some((dot, before)) if dot.kind == TokenKind::Dot => {
                for (word, detail) in self
                    .type_ending(before)
                    .map_or(Vec::new(), |ty| self.parts(ty))
                {
                    offer(&word, Kind::Member, detail);
                }
            }
            Some((number, _)) if number.kind == TokenKind::Number && number.span.end == offset => {}
            _ => {
                let dialect = self.dialect();
                let keywords = KEYWORDS
                    .split_whitespace()
                    .filter(|word| !words::is_name(word, &dialect));
                keywords.for_each(|word| _ = offer(word, Kind::Keyword, String::new()));
                check::common_types(&dialect)
                    .for_each(|word| _ = offer(word, Kind::Struct, String::new()));
                check::builtin_variables(&dialect)
                    .for_each(|(word, ty)| _ = offer(word, Kind::Variable, format!("{ty} {word}")));
                for word in builtin::names(&dialect) {
                    offer(
                        word,
                        Kind::Function,
                        builtin::signatures(word, &dialect, &[])
                            .into_iter()
                            .next()
                            .unwrap_or_default(),
                    );
                }
                let mut visible = Vec::from_iter(self.symbols.iter().filter(|own| {
                    own.is_visible_at(offset) && !own.name.starts_with("shadelane_")
                }));
                visible.sort_by_key(|own| own.scope.map(|scope| scope.start));
                visible
                    .iter()
                    .for_each(|own| _ = offer(&own.name, own.kind, own.declaration.clone()));
            }
        }
        all.into_iter()
            .map(|(word, (kind, detail))| Completion { word, kind, detail })
            .collect()
    }

    /// The type of the name, member, element or call that the tokens end in.
    fn type_ending(&self, mut tokens: &[Token]) -> Option<Type> {
        use TokenKind::*;
        // From the last to the first: a member's name, or `None` for an index.
        let mut steps = Vec::new();
        let root = loop {
            let (last, before) = tokens.split_last()?;
            tokens = match (last.kind, before) {
                (Identifier, [before @ .., dot]) if dot.kind == Dot => {
                    steps.push(Some(self.sources.text(last.span)));
                    before
                }
                (Identifier, _) => break last.span,
                (RightBracket | RightParen, _) => {
                    steps.extend((last.kind == RightBracket).then_some(None));
                    let mut depth = 0;
                    let opens = |own: &Token| {
                        depth += i32::from(matches!(own.kind, RightBracket | RightParen))
                            - i32::from(matches!(own.kind, LeftBracket | LeftParen));
                        depth == 0
                    };
                    &tokens[..tokens.iter().rposition(opens)?]
                }
                _ => return None,
            };
        };
        let (name, types) = (self.sources.text(root), &self.tree.types);
        let dialect = self.dialect();
        let spelled = check::builtin_variables(&dialect)
            .find(|own| own.0 == name)
            .map_or(name, |own| own.1);
        let own = self.resolver(name)(root, false).map(|symbol| symbol.ty);
        let start = own.or(words::builtin_type(spelled).map(|own| own.0));
        // Most built-in functions that are followed by a dot give a vector.
        let start = start
            .or(builtin::exists(name, &dialect)
                .then(|| Type::vector(crate::types::Scalar::Float, 4)))?;
        steps
            .into_iter()
            .rev()
            .try_fold(start, |ty, step| match (step, types.as_struct(ty)) {
                (None, _) => Some(types.indexed(ty)?.element),
                (Some(name), Some(own)) => Some(
                    own.members
                        .iter()
                        .find(|member| self.tree[member.name] == *name)?
                        .ty,
                ),
                (Some(lanes), None) => Some(Type::vector(ty.scalar()?, lanes.len().min(4) as u8)),
            })
    }

    /// What may follow a dot, each with its declaration.
    fn parts(&self, ty: Type) -> Vec<(String, String)> {
        let typed = |name: &str, ty| (name.to_owned(), format!("{} {name}", self.spell(ty)));
        if let Some(definition) = self.tree.types.as_struct(ty) {
            return definition
                .members
                .iter()
                .map(|own| typed(&self.tree[own.name], own.ty))
                .collect();
        }
        match ty.basic().filter(|basic| basic.is_vector()) {
            Some(basic) => {
                let len = usize::from(basic.rows);
                let runs = ["xyzw", "rgba"].into_iter().flat_map(|set| {
                    (0..len)
                        .flat_map(move |start| (start + 1..=len).map(move |end| &set[start..end]))
                });
                runs.map(|run| typed(run, Type::vector(basic.scalar, run.len() as u8)))
                    .collect()
            }
            None if ty.is_array() => vec![("length".to_owned(), "int length()".to_owned())],
            None if ty.is_opaque() && self.dialect().is_sksl() => {
                vec![("eval".to_owned(), "half4 eval(...)".to_owned())]
            }
            None => Vec::new(),
        }
    }
}

//! What today's Skia takes and that of 2022 and 2023 refuses. Android 13 to 15 have the latter.
//!
//! Each rule was found by running CanvasKit 0.33, 0.38 and 0.39. The program is sound and runs here,
//! so these are warnings, and only [`check`](crate::check) gives them.

mod size;

use rustc_hash::FxHashSet;

pub use size::UnrolledSize;

use crate::source::{FileId, Span, join};
use crate::token::{Token, TokenKind};
use crate::tree::{BinaryOp, ExprId, ExprKind, Tree, Unit};
use crate::{Diagnostic, Diagnostics, Source, SourceMap, Version};

/// Names that some of those releases keep for themselves.
const RESERVED: [&str; 4] = [
    "atomic",
    "readWriteTexture2D",
    "sk_RTAdjust",
    "sk_has_side_effects",
];

pub(crate) fn refusal(span: Span, what: &str, instead: &str) -> Diagnostic {
    let message = format!("an older Skia, such as Android 13's, refuses {what}");
    let mut warning = Diagnostic::warning(span, message);
    warning.help(instead);
    warning
}

pub fn is_reserved(name: &str) -> bool {
    RESERVED.contains(&name)
}

/// Warns of all that an older Skia refuses in a unit with no errors.
pub(crate) fn warn(
    source: &Source,
    tokens: &[Token],
    tree: &Tree,
    sources: &SourceMap,
    diagnostics: &mut Diagnostics,
) {
    let unit = &tree.units[0];
    let file = sources.file(FileId(0)).span;
    let mut found = unit.older_skia_refusals.clone();
    found.extend(in_header(source, tokens, unit, file, sources));
    found.extend(in_tokens(tokens, tree, file, sources));
    found.extend((0..tree.exprs.len()).filter_map(|id| in_expression(tree, id.into())));
    found.extend(UnrolledSize::of(tree).and_then(|size| size.warning()));
    for warning in found {
        diagnostics.push(warning);
    }
}

fn in_header(
    source: &Source,
    tokens: &[Token],
    unit: &Unit,
    file: Span,
    sources: &SourceMap,
) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let mut warn = |span, message: &str, help: &str| {
        let mut warning = Diagnostic::warning(span, message);
        warning.help(help);
        found.push(warning);
    };
    let start = Span {
        end: file.start,
        ..file
    };
    if source.text.starts_with('\u{feff}') {
        let message = "Skia refuses the byte-order mark that this file starts with";
        warn(start, message, "save it as UTF-8 with no mark");
    }
    let directive = match tokens {
        [hash, _, number, ..] if hash.kind == TokenKind::Hash => Some(join(hash.span, number.span)),
        _ => None,
    };
    if source.name.to_ascii_lowercase().ends_with(".agsl") {
        if unit.dialect.version == Version::Sksl(300) {
            let message = "Android takes only version 100, and not `#version 300`";
            let help = "check it as version 100, where each error gives the rewrite";
            warn(directive.unwrap_or(start), message, help);
        } else if let Some(span) = directive {
            warn(span, "Android 13 refuses any `#version`", "delete the line");
        }
    }
    if let Some(span) = directive {
        let rest = Span {
            start: span.end,
            ..file
        };
        let mut lines = sources.text(rest).lines();
        if lines.next().is_some_and(|rest| rest.contains('/')) {
            let message = "Skia refuses a comment on the line of `#version`";
            warn(span, message, "move the comment to the next line");
        }
    }
    found
}

fn in_tokens(tokens: &[Token], tree: &Tree, file: Span, sources: &SourceMap) -> Vec<Diagnostic> {
    let (mut found, mut seen, mut start) = (Vec::new(), FxHashSet::default(), file.start);
    for token in tokens {
        let end = token.span.start;
        found.extend(in_gap(Span { start, end }, sources));
        start = token.span.end;

        let spelling = token.spelling(&tree.names);
        let (what, instead) = match token.kind {
            _ if !seen.insert(spelling) => continue,
            TokenKind::Number if underflows(spelling) => ("a number this small", "write `0.0`"),
            _ if is_reserved(spelling) => ("this name", "use another"),
            _ if is_later_type_name(spelling) => (
                "this name for the type",
                "use SkSL's own, such as `float2x2` or `uint2`",
            ),
            _ => continue,
        };
        found.push(refusal(token.span, what, instead));
    }
    found
}

/// The first fault in the white space and comments between two tokens.
fn in_gap(gap: Span, sources: &SourceMap) -> Option<Diagnostic> {
    let mut rest = sources.text(gap);
    while let Some(at) = rest.find(['/', '\x0b', '\x0c']) {
        rest = &rest[at..];
        let length = comment_length(rest);
        let end = gap.end - (rest.len() - length.unwrap_or(1)) as u32;
        let span = |length: u32| Span {
            start: end - length,
            end,
        };
        let Some(length) = length else {
            return Some(refusal(
                span(1),
                "a form feed or vertical tab",
                "use a space",
            ));
        };
        if is_open_to_skia(&rest[..length]) {
            let message = "Skia does not end a comment here, after an even number of stars";
            let mut warning = Diagnostic::warning(span(3), message);
            warning.help("put a space before the last `*/`");
            return Some(warning);
        }
        rest = &rest[length..];
    }
    None
}

/// The bytes of the comment that a text starts with.
pub fn comment_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'/', b'/', ..] => Some(text.find('\n').unwrap_or(text.len())),
        [b'/', b'*', ..] => text[2..].find("*/").map(|end| end + 4),
        _ => None,
    }
}

/// Whether Skia, old or new, reads on past the end of a comment. It takes stars in pairs.
pub fn is_open_to_skia(comment: &str) -> bool {
    let inside = comment
        .strip_prefix("/*")
        .and_then(|rest| rest.strip_suffix('/'));
    inside.is_some_and(|text| (text.len() - text.trim_end_matches('*').len()).is_multiple_of(2))
}

/// Whether a number that is not zero is less than the least normal float.
fn underflows(number: &str) -> bool {
    let value = number.parse::<f64>();
    value.is_ok_and(|value| value != 0.0 && !(value as f32).is_normal())
}

fn is_later_type_name(name: &str) -> bool {
    matches!(
        name.as_bytes(),
        [b'm', b'a', b't', b'2'..=b'4', b'x', b'2'..=b'4'] | [b'u', b'v', b'e', b'c', b'2'..=b'4']
    )
}

fn in_expression(tree: &Tree, id: ExprId) -> Option<Diagnostic> {
    let is_zero = |words: &[u32]| words.iter().all(|&word| f32::from_bits(word) == 0.0);
    let (what, instead) = match tree[id].kind {
        ExprKind::Unary(op, _) if op.writes() && !tree[id].ty.basic()?.is_scalar() => (
            "`++` and `--` on a vector or matrix",
            "write `+= 1` or `-= 1`",
        ),
        ExprKind::Builtin(builtin, arguments)
            if builtin.name() == "normalize" && is_zero(tree.constant(tree[arguments][0])?) =>
        {
            (
                "`normalize` of a constant zero",
                "write the value it should have",
            )
        }
        _ => return None,
    };
    Some(refusal(tree[id].span, what, instead))
}

/// The warning for a loop's limit or an array's length whose value an older Skia cannot work out.
pub(crate) fn unfolded(tree: &Tree, root: ExprId) -> Option<Diagnostic> {
    let (mut pending, mut seen) = (vec![root], FxHashSet::default());
    while let Some(id) = pending.pop() {
        let what = match tree[id].kind {
            ExprKind::Member(..) => "a struct's member as a constant",
            ExprKind::Binary(BinaryOp::Multiply, a, b) if is_product(tree, a, b) => {
                "a matrix product as a constant"
            }
            ExprKind::Variable(variable) if seen.insert(variable) => {
                pending.extend(tree[variable].initializer);
                continue;
            }
            _ => {
                pending.extend(tree.operands(id));
                continue;
            }
        };
        return Some(refusal(tree[root].span, what, "write its value"));
    }
    None
}

/// Whether a multiplication is that of linear algebra.
fn is_product(tree: &Tree, a: ExprId, b: ExprId) -> bool {
    let sides = tree[a].ty.basic().zip(tree[b].ty.basic());
    sides.is_some_and(|(a, b)| (a.is_matrix() || b.is_matrix()) && !a.is_scalar() && !b.is_scalar())
}

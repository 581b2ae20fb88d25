//! Works out an expression on the variables of a trace.
//!
//! Each variable is replaced by its value, and the front end folds what is left. So the operators
//! and the built-in functions are the language's own.

use shadelane_debug::value_text;
use shadelane_front::tree::{ExprId, StmtKind};
use shadelane_front::{self as front, Outcome, Typed};
use shadelane_ir::SiteType;
use shadelane_ir::interface::ScalarKind;

use super::Variable;
use crate::shader::run_front_end;
use crate::{CompileOptions, Language, Source};

const MOST_BYTES: usize = 4096;

/// The value of an expression.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Value {
    pub text: String,
    /// The bits of a scalar.
    pub scalar: Option<(ScalarKind, u32)>,
}

/// Gives the variable of a name.
pub(super) type Scope<'a> = &'a dyn Fn(&str) -> Option<Variable>;

/// An expression with its variables' values in their places.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Settled {
    Code(String),
    /// A variable or a member by itself, which may be a struct or an array.
    Known(Value),
}

pub(super) fn settle(text: &str, scope: Scope) -> Result<Settled, String> {
    if text.len() > MOST_BYTES {
        return Err(format!("an expression has at most {MOST_BYTES} bytes"));
    }
    let (mut code, mut rest) = (String::new(), text.trim());
    while let Some(first) = rest.chars().next() {
        let end = word_end(rest).max(first.len_utf8());
        let (word, mut after) = rest.split_at(end);
        let is_member = code.trim_end().ends_with('.');
        if first.is_ascii_digit()
            || word_end(word) == 0
            || is_member
            || matches!(word, "true" | "false")
        {
            code += word;
        } else if after.trim_start().starts_with('(') {
            code += &in_glsl(word);
        } else {
            let whole = scope(word).ok_or_else(|| format!("there is no `{word}` here"))?;
            let variable = descend(whole, &mut after, scope)?;
            if code.is_empty() && after.is_empty() {
                let scalar = variable.ty.zip(<[u32; 1]>::try_from(variable.bits).ok());
                return Ok(Settled::Known(Value {
                    text: variable.value,
                    scalar: scalar.map(|(ty, [bits])| (ty.kind, bits)),
                }));
            }
            let ty = variable
                .ty
                .ok_or_else(|| format!("name a part of `{}`", variable.name))?;
            code += &constant(ty, &variable.bits);
        }
        rest = after;
    }
    Ok(Settled::Code(code))
}

impl Settled {
    pub fn value(&self) -> Result<Value, String> {
        let code = match self {
            Self::Known(value) => return Ok(value.clone()),
            Self::Code(code) => code,
        };
        let text = format!("#define saturate(x) clamp(x, 0.0, 1.0)\nvoid main() {{ ({code}\n); }}");
        let options = CompileOptions {
            language: Language::Glsl,
            ..CompileOptions::default()
        };
        let compile =
            || -> Outcome<Typed> { front::typed(Source::new("expression", &text), &options) };
        let (typed, diagnostics) = run_front_end(compile);
        let Some(Typed { tree, .. }) = typed else {
            return Err(diagnostics
                .iter()
                .next()
                .map_or_else(String::new, |own| own.message.to_owned()));
        };
        let expression = tree.stmts.iter().find_map(|own| match own.kind {
            StmtKind::Expr(id) => Some::<ExprId>(id),
            _ => None,
        });
        let folded =
            expression.and_then(|id| Some((tree[id].ty.basic()?.traced(), tree.constant(id)?)));
        let (ty, bits) = folded.ok_or("this cannot be worked out from the variables alone")?;
        Ok(Value {
            text: value_text(ty.kind, ty.rows, bits),
            scalar: (bits.len() == 1).then(|| (ty.kind, bits[0])),
        })
    }
}

fn word_end(text: &str) -> usize {
    text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .unwrap_or(text.len())
}

/// Follows members and elements, as far as a scalar, a vector or a matrix.
fn descend(mut variable: Variable, rest: &mut &str, scope: Scope) -> Result<Variable, String> {
    while variable.ty.is_none() {
        let path = if let Some(after) = rest.strip_prefix('.') {
            let member;
            (member, *rest) = after.split_at(word_end(after));
            format!("{}.{member}", variable.name)
        } else if let Some(after) = rest.strip_prefix('[') {
            let mut depth = 1;
            let closes = |letter: char| {
                depth += i32::from(letter == '[') - i32::from(letter == ']');
                depth == 0
            };
            let index;
            (index, *rest) = after.split_once(closes).ok_or("a `[` has no `]`")?;
            format!("{}[{}]", variable.name, settle(index, scope)?.value()?.text)
        } else {
            break;
        };
        variable = variable
            .find(&path)
            .cloned()
            .ok_or_else(|| format!("there is no `{path}`"))?;
    }
    Ok(variable)
}

fn constant(ty: SiteType, bits: &[u32]) -> String {
    let scalar = |&bits: &u32| match ty.kind {
        ScalarKind::Float => format!("uintBitsToFloat({bits}u)"),
        ScalarKind::Int => format!("int({bits}u)"),
        ScalarKind::Uint => format!("uint({bits}u)"),
        ScalarKind::Bool => format!("bool({bits}u)"),
    };
    let prefix = match ty.kind {
        ScalarKind::Float => "",
        ScalarKind::Int => "i",
        ScalarKind::Uint => "u",
        ScalarKind::Bool => "b",
    };
    let constructor = match (ty.columns, ty.rows) {
        (1, 1) => String::new(),
        (len, 1) => format!("{prefix}vec{len}"),
        (columns, rows) => format!("mat{columns}x{rows}"),
    };
    format!(
        "{constructor}({})",
        Vec::from_iter(bits.iter().map(scalar)).join(", ")
    )
}

/// GLSL's name for one of SkSL's types. Any other word stays.
fn in_glsl(word: &str) -> String {
    let families = [
        ("float", ""),
        ("half", ""),
        ("int", "i"),
        ("uint", "u"),
        ("bool", "b"),
    ];
    let named = families.into_iter().find_map(|(scalar, prefix)| {
        Some(match word.strip_prefix(scalar)?.as_bytes() {
            [] if scalar == "half" => "float".to_owned(),
            [len @ b'2'..=b'4'] => format!("{prefix}vec{}", *len as char),
            [b'2'..=b'4', b'x', b'2'..=b'4'] => format!("mat{}", &word[scalar.len()..]),
            _ => return None,
        })
    });
    named.unwrap_or_else(|| word.to_owned())
}

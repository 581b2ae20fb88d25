//! The GLSL that people paste from Shadertoy and gl-transitions, which lacks its declarations and
//! its `main`. Those come from files of their own, so the user's lines keep their numbers.

use shadelane_ir::interface::Convention;

use crate::compile::Front;
use crate::dialect::Since;
use crate::names::{Name, Names};
use crate::preprocess::{Defaults, preprocess};
use crate::source::{Origin, Span};
use crate::token::{Token, TokenKind};
use crate::{Diagnostics, Dialect, Language, Stage, Version, lexer};

/// A name, and the declaration that a source gets unless it declares that uniform itself.
type Declaration = (&'static str, &'static str);

const SHADERTOY: &[Declaration] = &[
    ("iResolution", "uniform vec3 iResolution;"),
    ("iTime", "uniform float iTime;"),
    ("iTimeDelta", "uniform float iTimeDelta;"),
    ("iFrameRate", "uniform float iFrameRate;"),
    ("iFrame", "uniform int iFrame;"),
    ("iMouse", "uniform vec4 iMouse;"),
    ("iDate", "uniform vec4 iDate;"),
    ("iSampleRate", "uniform float iSampleRate;"),
    ("iChannelTime", "uniform float iChannelTime[4];"),
    ("iChannelResolution", "uniform vec3 iChannelResolution[4];"),
    ("iChannel0", "uniform sampler2D iChannel0;"),
    ("iChannel1", "uniform sampler2D iChannel1;"),
    ("iChannel2", "uniform sampler2D iChannel2;"),
    ("iChannel3", "uniform sampler2D iChannel3;"),
];

const TRANSITION: &[Declaration] = &[
    ("from", "uniform sampler2D from;"),
    ("to", "uniform sampler2D to;"),
    ("progress", "uniform float progress;"),
    ("u_resolution", "uniform vec2 u_resolution;"),
    ("ratio", "float ratio;"),
];

/// What glslViewer and the Book of Shaders' editor give a source that names it.
const VIEWER: &[Declaration] = &[
    ("u_time", "uniform float u_time;"),
    ("u_resolution", "uniform vec2 u_resolution;"),
    ("u_mouse", "uniform vec2 u_mouse;"),
    ("v_texcoord", "in vec2 v_texcoord;"),
];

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

fn recognize(tokens: &[Token], names: &Names) -> Convention {
    let declares = |result: &str, function: &str| {
        let wanted = names.find(result).zip(names.find(function));
        let is_header = |run: &[Token]| {
            run[2].kind == TokenKind::LeftParen && wanted == Some((run[0].name, run[1].name))
        };
        wanted.is_some() && tokens.windows(3).any(is_header)
    };
    let convention = if declares("void", "mainImage") {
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

/// The text that goes before a source, and the text that goes after it.
fn wrapping(
    convention: Convention,
    dialect: &Dialect,
    keeps_alpha: bool,
    has_uniform: impl Fn(&str) -> bool,
) -> [String; 2] {
    let is_modern = dialect.has(Since::glsl(130, 300));
    let (color, sample) = match is_modern {
        true => ("shadelane_color", "texture"),
        false => ("gl_FragColor", "texture2D"),
    };
    let mut before = String::new();
    if dialect.is_es() {
        before += "precision highp float; precision highp int; precision highp sampler2D;\n";
    }
    if is_modern {
        before += "out vec4 shadelane_color;\n";
    }
    let is_shadertoy = convention == Convention::Shadertoy;
    let declarations = if is_shadertoy { SHADERTOY } else { TRANSITION };
    let missing = declarations.iter().filter(|(name, _)| !has_uniform(name));
    before.extend(missing.flat_map(|(_, declaration)| [declaration, "\n"]));
    let body = if is_shadertoy {
        let shown = if keeps_alpha { "c" } else { "vec4(c.rgb, 1.0)" };
        format!("vec4 c = vec4(0.0); mainImage(c, gl_FragCoord.xy); {color} = {shown};")
    } else {
        for (function, sampler) in [("getFromColor", "from"), ("getToColor", "to")] {
            before += &format!("vec4 {function}(vec2 uv) {{ return {sample}({sampler}, uv); }}\n");
        }
        let ratio = if has_uniform("ratio") {
            ""
        } else {
            "ratio = u_resolution.x / u_resolution.y;"
        };
        format!("{ratio} {color} = transition(gl_FragCoord.xy / u_resolution);")
    };
    [before, format!("void main() {{ {body} }}\n")]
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
        let guess = recognize(raw, &self.tree.names);
        let before = self.diagnostics.clone();
        let mut unit = preprocess(self, raw, self.defaults(guess, stage));
        let convention = unit
            .as_ref()
            .map_or(guess, |unit| recognize(&unit.0, &self.tree.names));
        if convention != guess {
            self.diagnostics = before;
            unit = preprocess(self, raw, self.defaults(convention, stage));
        }
        let (mut tokens, dialect) = unit?;
        if convention == Convention::Transition
            && dialect.has(Since::glsl(120, crate::dialect::NEVER))
        {
            tokens = self.with_commented_defaults(&tokens);
        }
        if convention != Convention::Plain {
            tokens = self.wrap(&tokens, convention, &dialect)?;
        }
        if may_wrap && dialect.is_lenient {
            let is_missing =
                |(name, _): &&Declaration| is_undeclared(name, &tokens, &self.tree.names);
            let missing: String = VIEWER
                .iter()
                .filter(is_missing)
                .map(|&(_, text)| text)
                .collect();
            if !missing.is_empty() {
                tokens = self.after_declarations(&missing, &tokens)?;
            }
        }
        Some((tokens, dialect, convention))
    }

    fn defaults(&self, convention: Convention, stage: Stage) -> Defaults {
        let is_shadertoy = convention == Convention::Shadertoy;
        let version = self
            .options
            .version
            .or(is_shadertoy.then_some(Version::Es(300)));
        Defaults {
            dialect: version.map_or(Dialect::lenient(stage), |version| {
                Dialect::new(version, stage)
            }),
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
        let has_uniform = |name: &str| {
            names
                .find(name)
                .is_some_and(|name| uniforms.contains(&name))
        };
        let [before, after] = wrapping(convention, dialect, self.options.keeps_alpha, has_uniform);
        let mut all = self.after_declarations(&before, tokens)?;
        all.pop();
        all.extend(self.read("<main>", &after, Origin::Prelude)?);
        Some(all)
    }

    fn after_declarations(&mut self, text: &str, tokens: &[Token]) -> Option<Vec<Token>> {
        let mut all = self.read("<declarations>", text, Origin::Prelude)?;
        all.pop();
        all.extend(tokens);
        Some(all)
    }

    /// A transition gives a parameter's default in a comment: `uniform float size; // = 0.2`.
    fn with_commented_defaults(&mut self, tokens: &[Token]) -> Vec<Token> {
        let uniform = self.tree.names.find("uniform");
        let mut all = Vec::with_capacity(tokens.len());
        for (index, &token) in tokens.iter().enumerate() {
            if token.kind == TokenKind::Semicolon
                && let Some([first, _, name]) = tokens[..index].last_chunk()
                && Some(first.name) == uniform
            {
                let next = tokens[index + 1];
                let file = self
                    .sources
                    .file_of(token.span)
                    .map(|id| self.sources.file(id));
                let end = match (next.kind, file) {
                    (TokenKind::End, Some(file)) => file.span.end,
                    _ => next.span.start,
                };
                all.extend(self.commented_default(Span {
                    start: name.span.end,
                    end,
                }));
            }
            all.push(token);
        }
        all
    }

    /// The `=` and the number, bool or constructor that the first comment in a span starts with.
    fn commented_default(&mut self, span: Span) -> Vec<Token> {
        let text = self.sources.text(span).lines().next().unwrap_or_default();
        let start = text.find('/').map_or(text.len(), |slash| slash + 2);
        let (comment, base) = (
            text.get(start..).unwrap_or_default(),
            span.start + start as u32,
        );
        let (names, ignored) = (&mut self.tree.names, &mut Diagnostics::default());
        let mut tokens = lexer::lex(comment, base, Language::Glsl, names, ignored);
        let kinds: Vec<_> = tokens.iter().map(|token| token.kind).collect();
        use TokenKind::*;
        tokens.truncate(match kinds[..] {
            [Equal, Number, ..] => 2,
            [Equal, Minus, Number, ..] => 3,
            [Equal, Identifier, LeftParen, ..] => kinds
                .iter()
                .position(|&kind| kind == RightParen)
                .map_or(0, |at| at + 1),
            [Equal, Identifier, ..] if matches!(&names[tokens[1].name], "true" | "false") => 2,
            _ => 0,
        });
        tokens
    }
}

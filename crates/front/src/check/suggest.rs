//! Errors for names that are not known, with what may have been meant.

use super::scope::Symbol;
use super::{Checker, builtin_variable};
use crate::ast::Identifier;
use crate::words::{self, Word};
use crate::{Diagnostic, Dialect, Stage, builtin, features};

/// What an unknown name was used as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Value,
    Function,
    Type,
}

const COMMON_TYPES: &str = "void bool int uint float half vec2 vec3 vec4 ivec2 ivec3 ivec4 uvec2 \
    uvec3 uvec4 bvec2 bvec3 bvec4 mat2 mat3 mat4 float2 float3 float4 half2 half3 half4 int2 int3 \
    int4 float2x2 float3x3 float4x4 shader colorFilter blender sampler2D sampler3D samplerCube \
    image2D";

/// "did you mean ...?", if one of the candidates is within a slip or two of `spelling`.
pub(super) fn did_you_mean<'a>(
    spelling: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    const LONGEST: usize = 64;
    let slips = (spelling.len() <= LONGEST).then_some((spelling.len() / 3).min(3))?;
    let lower_case = spelling.to_ascii_lowercase();
    let (_, best) = candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(spelling.len()) <= slips)
        .map(|one| {
            (
                strsim::osa_distance(&lower_case, &one.to_ascii_lowercase()),
                one,
            )
        })
        .filter(|&(distance, candidate)| distance <= slips && candidate != spelling)
        .min_by_key(|&(distance, _)| distance)?;
    Some(format!("did you mean `{best}`?"))
}

impl Checker<'_> {
    #[cold]
    pub(super) fn unknown(&mut self, Identifier { name, span }: Identifier, role: Role) {
        if self.skipped_names.contains(&name) || self.diagnostics.is_full() {
            return;
        }
        let spelling = &self.tree.names[name];
        let since = match role {
            Role::Function => builtin::since(spelling),
            _ => None,
        };
        let since = since.or_else(|| Some(words::meaning(spelling)?.1));
        let habit = habit(spelling, &self.dialect);
        let error = match since.filter(|&since| self.dialect.how_to_get(since).is_some()) {
            Some(since) if !self.has(since) => {
                features::missing(&self.dialect, since, &format!("`{spelling}`"), span, habit)
            }
            _ => {
                let what = match role {
                    Role::Value => "variable",
                    Role::Function => "function",
                    Role::Type => "type",
                };
                let mut error = Diagnostic::error(span, format!("unknown {what} `{spelling}`"));
                let help = habit
                    .map(str::to_owned)
                    .or_else(|| self.out_of_place(spelling));
                error.help = help.or_else(|| did_you_mean(spelling, self.known(role)));
                error
            }
        };
        self.diagnostics.push(error);
    }

    /// Why a name that the language has cannot be used here.
    fn out_of_place(&self, spelling: &str) -> Option<String> {
        let is_builtin = builtin::since(spelling).is_some_and(|since| self.has(since))
            || builtin_variable::names().any(|name| name == spelling);
        let stage = format!("{:?}", self.dialect.stage).to_lowercase();
        let version = self.dialect.version;
        is_builtin.then(|| format!("a {stage} shader in {version} does not have this built-in"))
    }

    /// The names that would do in a role.
    fn known(&self, role: Role) -> Vec<&str> {
        const NEAREST: usize = 1000;
        let fits = |symbol| match symbol {
            Symbol::Variable(_) | Symbol::Member(..) => role == Role::Value,
            Symbol::Type(_) => role != Role::Value,
            Symbol::Function | Symbol::Block => false,
        };
        let bindings = self.scopes.bindings().iter().rev().take(NEAREST);
        let declared = bindings.filter(|binding| fits(binding.symbol));
        let mut known: Vec<_> = declared.map(|binding| &self.tree[binding.name]).collect();
        if role == Role::Function {
            let functions = self.unit.functions.iter().rev().take(NEAREST);
            known.extend(functions.map(|&id| &self.tree[self.tree[id].name]));
            builtin::names(&self.dialect).for_each(|name| known.push(name));
        }
        if role != Role::Value {
            let is_type =
                |name: &&str| matches!(words::classify(name, &self.dialect), Word::Type(_));
            known.extend(COMMON_TYPES.split(' ').filter(is_type));
        } else if !self.is_sksl() {
            builtin_variable::names().for_each(|name| known.push(name));
        }
        known
    }
}

/// What to write for a name that comes from another shading language or version.
fn habit(spelling: &str, dialect: &Dialect) -> Option<&'static str> {
    Some(match (spelling, dialect.is_sksl()) {
        ("gl_PrimitiveID" | "gl_Layer" | "gl_ViewportIndex" | "gl_CullDistance", false) => {
            "primitives, layers and culling are not supported"
        }
        (
            "gl_SampleID" | "gl_SamplePosition" | "gl_SampleMask" | "gl_SampleMaskIn"
            | "gl_NumSamples",
            false,
        ) => "multisampling is not supported",
        ("lerp", _) => "write `mix`",
        ("frac", _) => "write `fract`",
        ("atan2", _) => "write `atan(y, x)`",
        ("fmod", _) => "write `mod`",
        ("rsqrt", _) => "write `inversesqrt`",
        ("saturate", false) => "write `clamp(x, 0.0, 1.0)`",
        ("texture2D" | "textureCube", false) => "write `texture`",
        ("gl_FragColor" | "gl_FragData", false) if dialect.stage == Stage::Fragment => {
            "declare an output, such as `out vec4 color;`"
        }
        ("texture" | "sample", true) => "call `image.eval(coord)` on a `uniform shader`, in pixels",
        ("sk_FragCoord", true) => "the position is the parameter of `half4 main(float2 coord)`",
        ("round" | "roundEven", _) => "write `floor(x + 0.5)`",
        ("trunc", _) => "write `sign(x) * floor(abs(x))`",
        ("sinh", _) => "write `(exp(x) - exp(-x)) / 2.0`",
        ("cosh", _) => "write `(exp(x) + exp(-x)) / 2.0`",
        ("tanh", _) => "write `1.0 - 2.0 / (exp(2.0 * x) + 1.0)`",
        ("transpose", _) => "`v * m` is `transpose(m) * v`",
        ("dFdx" | "dFdy" | "fwidth", true) => "take the difference from the value one pixel away",
        _ => return None,
    })
}

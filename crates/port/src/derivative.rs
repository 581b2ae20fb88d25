//! `dFdx`, `dFdy` and `fwidth`, which version 100 lacks.
//!
//! The port runs the shader at the two neighbours that a GPU would use, and then at the pixel
//! itself. Each call gets a helper that remembers its arguments from the first two runs.

use shadelane_front::source::Span;
use shadelane_front::tree::{ExprId, Tree};
use shadelane_front::types::Type;

use crate::porter::Porter;
use crate::text::{Code, Lines};
use crate::walk;

/// How often one call may run for one pixel. Each time takes two elements of an array.
const MOST_CALLS: u64 = 256;

#[derive(Clone, Copy)]
pub struct Derivative {
    name: &'static str,
    formula: &'static str,
}

impl Derivative {
    pub fn named(name: &str) -> Option<Self> {
        let all = [
            ("dFdx", "dx"),
            ("dFdy", "dy"),
            ("fwidth", "abs(dx) + abs(dy)"),
        ];
        let (name, formula) = all.into_iter().find(|(stem, _)| name.starts_with(stem))?;
        Some(Self { name, formula })
    }
}

struct Site {
    helper: String,
    derivative: Derivative,
    ty: Type,
    span: Span,
    function: Option<usize>,
    /// The most passes that the loops around it make.
    repeats: u64,
}

pub struct Derivatives {
    /// Whether the shader names any, so that its globals may have to start afresh for each run.
    pub are_named: bool,
    sites: Vec<Site>,
}

impl Derivatives {
    pub fn new(tree: &Tree) -> Self {
        let mut names = (0..tree.exprs.len()).filter_map(|id| walk::builtin_name(tree, id.into()));
        Self {
            are_named: names.any(|name| Derivative::named(name).is_some()),
            sites: Vec::new(),
        }
    }

    pub fn are_used(&self) -> bool {
        !self.sites.is_empty()
    }
}

impl Porter<'_> {
    pub fn derivative(&mut self, span: Span, derivative: Derivative, argument: ExprId) -> Code {
        if !self.derivatives.are_used() {
            self.warn(
                span,
                "SkSL has no derivatives, so the port runs the shader three times for each pixel",
                "a derivative of what depends on another derivative will differ; \
                 a width worked out from the size of a pixel is faster",
            );
        }
        let number = self.derivatives.sites.len() + 1;
        let helper = format!("glsl_{}_{number}", derivative.name);
        self.derivatives.sites.push(Site {
            helper: helper.clone(),
            derivative,
            ty: self.tree[argument].ty,
            span,
            function: self.body.instance,
            repeats: self.body.repeats(),
        });
        Code::call(&helper, [self.expression(argument)])
    }

    pub fn derivative_helpers(&mut self) -> Lines {
        let mut out = Lines::default();
        if self.derivatives.are_used() {
            out.verbatim(include_str!("derivative_state.sksl"));
        }
        let runs = self.functions.most_runs();
        for site in std::mem::take(&mut self.derivatives.sites) {
            let calls = site
                .repeats
                .saturating_mul(site.function.map_or(1, |at| runs[at]));
            if calls == 0 || calls > MOST_CALLS {
                let help = format!("it must be sure to run at most {MOST_CALLS} times for a pixel");
                self.refuse(site.span, "a derivative in a loop this long", &help);
            }
            let helper = include_str!("derivative.sksl")
                .replace("TYPE", &self.type_name(site.ty))
                .replace("COUNT", &calls.to_string())
                .replace("FORMULA", site.derivative.formula)
                .replace("NAME", &site.helper);
            out.origin = site.span;
            out.blank();
            out.verbatim(&helper);
        }
        out
    }
}

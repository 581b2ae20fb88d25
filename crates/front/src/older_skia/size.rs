//! How large a version-100 program is with every loop unrolled and every call inlined.
//!
//! Skia counted one for each expression and for most statements, after folding constants. It also
//! drops a few things that are counted here, such as `x * 1`, so this is often a little high.

use rustc_hash::FxHashMap;

use crate::limits::sksl::UNROLLED_NODES;
use crate::source::Span;
use crate::tree::{ExprId, ExprKind, FunctionId, Lane, StmtId, StmtKind, Tree, VariableId};
use crate::types::Type;
use crate::{Diagnostic, Version};

/// The size of `main`, and what makes it so.
#[derive(Clone, Debug)]
pub struct UnrolledSize {
    pub nodes: u64,
    pub main: Span,
    /// The nest of loops that weighs most, outermost first: each one's index, and its iterations.
    pub heaviest_loops: Vec<(Span, u32)>,
}

impl UnrolledSize {
    /// `None` unless the tree is a version-100 program. It must have no errors.
    pub fn of(tree: &Tree) -> Option<Self> {
        let unit = tree.units.first()?;
        let main = (unit.main).filter(|_| unit.dialect.version == Version::Sksl(100))?;
        let mut meter = Meter {
            tree,
            iterations: unit.loop_iterations.iter().copied().collect(),
            functions: FxHashMap::default(),
        };
        // In this order few calls go to a function not yet measured, so the recursion is shallow.
        let mut functions = unit.functions.clone();
        functions.sort_by_key(|&id| tree[id].span.start);
        functions.into_iter().for_each(|id| _ = meter.function(id));
        let size = meter.function(main);
        Some(Self {
            nodes: size.nodes,
            main: tree[main].span,
            heaviest_loops: size.loops,
        })
    }

    /// Whether it is within the limit by more than the estimate can be off.
    pub fn fits(&self) -> bool {
        self.nodes <= UNROLLED_NODES - UNROLLED_NODES / 200
    }

    /// What is wrong with a size that does not fit.
    pub fn excess(&self) -> String {
        format!(
            "too large for Skia before 2024, as in Android 13 to 15: unrolled and inlined it has \
             about {} nodes, and the limit is {UNROLLED_NODES}",
            self.nodes
        )
    }

    pub(super) fn warning(&self) -> Option<Diagnostic> {
        let mut warning = Diagnostic::warning(self.main, format!("`main` is {}", self.excess()));
        for &(span, iterations) in &self.heaviest_loops {
            warning.note(span, format!("unrolled {iterations} times"));
        }
        warning.help("lower the bound of a loop, or split the effect in two");
        (!self.fits()).then_some(warning)
    }
}

#[derive(Clone, Default)]
struct Size {
    nodes: u64,
    /// The heaviest nest of loops within, and its share of `nodes`.
    loops: Vec<(Span, u32)>,
    looped: u64,
}

impl Size {
    fn of(nodes: u64) -> Self {
        Self {
            nodes,
            ..Self::default()
        }
    }

    fn add(&mut self, other: Size) {
        self.nodes = self.nodes.saturating_add(other.nodes);
        if other.looped > self.looped {
            (self.loops, self.looped) = (other.loops, other.looped);
        }
    }

    fn repeat(&mut self, index: Span, iterations: u32) {
        const MOST_NAMED: usize = 4;
        self.nodes = self.nodes.saturating_mul(iterations.into());
        self.looped = self.nodes;
        self.loops.insert(0, (index, iterations));
        self.loops.truncate(MOST_NAMED);
    }
}

struct Meter<'a> {
    tree: &'a Tree,
    iterations: FxHashMap<VariableId, u32>,
    functions: FxHashMap<FunctionId, Size>,
}

impl Meter<'_> {
    fn function(&mut self, id: FunctionId) -> Size {
        if !self.functions.contains_key(&id) {
            let size = self.statements(self.tree[id].body);
            self.functions.insert(id, size);
        }
        self.functions[&id].clone()
    }

    fn statements(&mut self, ids: impl IntoIterator<Item = StmtId>) -> Size {
        let mut size = Size::default();
        ids.into_iter().for_each(|id| size.add(self.statement(id)));
        size
    }

    fn statement(&mut self, id: StmtId) -> Size {
        let tree = self.tree;
        let mut size = Size::of(1);
        match tree[id].kind {
            StmtKind::Empty => return Size::default(),
            StmtKind::Expr(only) => return self.expressions([only]),
            StmtKind::Declare(variables) | StmtKind::Struct(_, variables) => {
                size.nodes = u64::from(variables.len() > 1);
                let values = tree[variables]
                    .iter()
                    .filter_map(|&id| tree[id].initializer);
                size.add(self.expressions(values));
            }
            StmtKind::Block(body) => size.add(self.statements(tree[body].iter().copied())),
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                // Until 2023 Skia kept the arm that a constant rules out.
                size.add(self.expressions([condition]));
                size.add(self.statements(otherwise.into_iter().chain([then])));
            }
            StmtKind::For {
                start,
                condition,
                step,
                body,
                ..
            } => {
                size = self.expressions(condition.into_iter().chain(step));
                size.add(self.statement(body));
                if let Some(&index) = start.and_then(|start| tree.declared(start).first()) {
                    size.repeat(tree[index].span, self.iterations[&index]);
                }
                size.add(self.statements(start));
            }
            StmtKind::Switch(selector, cases) => {
                size.add(self.expressions([selector]));
                for case in &tree[cases] {
                    size.add(Size::of(2));
                    size.add(self.statements(tree[case.body].iter().copied()));
                }
            }
            StmtKind::Return(value) => size.add(self.expressions(value)),
            _ => {}
        }
        size
    }

    fn expressions(&mut self, roots: impl IntoIterator<Item = ExprId>) -> Size {
        let (tree, mut size) = (self.tree, Size::default());
        let mut pending = Vec::from_iter(roots);
        while let Some(id) = pending.pop() {
            let is_folded = tree[id].value.is_some() && tree[id].ty.basic().is_some();
            size.add(match tree[id].kind {
                ExprKind::Variable(_) => Size::of(1),
                ExprKind::Call(function, _) => self.function(function),
                _ if is_folded => Size::of(constant_nodes(tree, id)),
                _ => Size::of(own_nodes(tree, id)),
            });
            if !is_folded {
                pending.extend(tree.operands(id));
            }
        }
        size
    }
}

/// A constant is a literal, or a constructor of literals.
fn constant_nodes(tree: &Tree, id: ExprId) -> u64 {
    let scalars = u64::from(tree.types.scalars(tree[id].ty));
    match tree[id].kind {
        _ if scalars == 1 => 1,
        ExprKind::Construct(parts) if parts.len() == 1 && is_scalar(tree[tree[parts][0]].ty) => 2,
        ExprKind::Convert(operand) => constant_nodes(tree, operand),
        _ => 1 + scalars,
    }
}

/// The nodes that an expression has beside those of its operands.
fn own_nodes(tree: &Tree, id: ExprId) -> u64 {
    let is_cast = |&&part: &&ExprId| {
        tree[part].value.is_none() && tree[part].ty.scalar() != tree[id].ty.scalar()
    };
    match tree[id].kind {
        ExprKind::Construct(parts) => match tree[parts] {
            [only] if tree[only].ty == tree[id].ty => 0,
            [only] if tree.types.scalars(tree[only].ty) == tree.types.scalars(tree[id].ty) => 1,
            _ if tree[id].ty.basic().is_none() => 1,
            _ => 1 + tree[parts].iter().filter(is_cast).count() as u64,
        },
        // A choice between literals has no type yet, and is cast to one.
        ExprKind::Select(_, a, b) if tree[a].value.is_some() && tree[b].value.is_some() => 2,
        // Skia has this one in SkSL.
        ExprKind::Builtin(builtin, _) if builtin.name() == "unpremul" => 12,
        // Zeros and ones come from a constructor between two swizzles.
        ExprKind::Swizzle(_, swizzle)
            if (swizzle.lanes().iter()).any(|lane| matches!(lane, Lane::Zero | Lane::One)) =>
        {
            5
        }
        _ => 1,
    }
}

fn is_scalar(ty: Type) -> bool {
    ty.basic().is_some_and(|basic| basic.is_scalar())
}

//! Whether a function returns on every path, as Skia judges it.
//!
//! Skia supposes that a loop's body runs at least once, and looks past constant conditions.

use crate::check::Checker;
use crate::tree::{Case, ExprId, StmtId, StmtKind};

/// How a statement can end other than by going on to the next.
#[derive(Clone, Copy, Default, PartialEq)]
struct Exits {
    always_returns: bool,
    may_break: bool,
    may_continue: bool,
}

impl Checker<'_> {
    pub(super) fn always_returns(&self, id: StmtId) -> bool {
        self.exits(id).always_returns
    }

    fn exits(&self, id: StmtId) -> Exits {
        let mut exits = Exits::default();
        match self.tree[id].kind {
            StmtKind::Return(_) => exits.always_returns = true,
            StmtKind::Break => exits.may_break = true,
            StmtKind::Continue => exits.may_continue = true,
            StmtKind::Block(statements) => exits = self.first_exits(self.tree[statements].iter()),
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                let (a, b) = (self.exits(then), self.first_exits(otherwise.iter()));
                exits = match self.truth(condition) {
                    Some(true) => a,
                    Some(false) => b,
                    None => Exits {
                        always_returns: a.always_returns && b.always_returns,
                        may_break: a.may_break || b.may_break,
                        may_continue: a.may_continue || b.may_continue,
                    },
                };
            }
            StmtKind::For { body, .. }
            | StmtKind::While { body, .. }
            | StmtKind::DoWhile { body, .. } => {
                exits.always_returns = self.always_returns(body);
            }
            StmtKind::Switch(selector, cases) => {
                exits.always_returns = self.switch_returns(selector, &self.tree[cases]);
            }
            _ => {}
        }
        exits
    }

    /// The exits of the first statement that has any.
    fn first_exits<'a>(&self, statements: impl Iterator<Item = &'a StmtId>) -> Exits {
        let mut all = statements.map(|&id| self.exits(id));
        all.find(|&exits| exits != Exits::default())
            .unwrap_or_default()
    }

    fn switch_returns(&self, selector: ExprId, cases: &[Case]) -> bool {
        if let Some(value) = self.integer(selector) {
            let skips = |case: &&Case| {
                case.label
                    .is_some_and(|label| self.integer(label) != Some(value))
            };
            let run = cases
                .iter()
                .skip_while(skips)
                .flat_map(|case| &self.tree[case.body]);
            return self.first_exits(run).always_returns;
        }
        let mut last = Exits::default();
        for case in cases {
            last = self.first_exits(self.tree[case.body].iter());
            if last.may_break {
                return false;
            }
        }
        last.always_returns && cases.iter().any(|case| case.label.is_none())
    }
}

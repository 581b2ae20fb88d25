//! `discard`, and the loops that count on it to end.
//!
//! A discarded pixel runs on as a helper, so it would spin for ever in a ray march whose only way
//! out for a miss is `discard`. It therefore leaves a loop that has no test. If the program takes
//! no derivatives, nothing can see a helper, and it leaves a loop that has no step too.

use shadelane_ir::{self as ir, Label, Memory, MemoryId, Op, Space};

use super::Lowering;
use crate::tree::{Expr, ExprId, ExprKind, StmtKind};

/// What a program with both loops and `discard` needs.
#[derive(Clone, Copy)]
pub(super) struct Discards {
    is_discarded: MemoryId,
    has_derivatives: bool,
}

impl Lowering<'_> {
    pub(super) fn prepare_discards(&mut self) {
        let tree = self.tree;
        let mut statements = tree.stmts.iter().map(|statement| statement.kind);
        let is_loop = |kind| {
            matches!(
                kind,
                StmtKind::For { .. } | StmtKind::While { .. } | StmtKind::DoWhile { .. }
            )
        };
        let discards = statements
            .clone()
            .any(|kind| matches!(kind, StmtKind::Discard));
        // On a GPU, `discard` ends the pixel.
        if !(self.is_checked && discards && statements.any(is_loop)) {
            return;
        }
        let takes_derivatives = |expr: &Expr| match expr.kind {
            ExprKind::Builtin(builtin, _) => builtin.takes_derivatives(),
            _ => false,
        };
        let flag = Memory {
            ty: ir::Type::Bool,
            ..Memory::new("discarded", Space::Private, 1)
        };
        self.discards = Some(Discards {
            is_discarded: self.resources.memories.push(flag),
            has_derivatives: tree.exprs.iter().any(takes_derivatives),
        });
    }

    pub(super) fn discard(&mut self) {
        self.builder.op(Op::Discard, &[]);
        if let Some(discards) = self.discards {
            let (index, yes) = (self.builder.word(0), self.builder.bool(true));
            self.builder.store(discards.is_discarded, index, yes);
        }
    }

    /// Ends a pass of the loop `label`.
    pub(super) fn leave_if_discarded(
        &mut self,
        label: Label,
        test: Option<ExprId>,
        has_step: bool,
    ) {
        let has_test = test.is_some_and(|test| self.tree[test].value.is_none());
        if let Some(discards) = self.discards
            && !(has_test && (has_step || discards.has_derivatives))
        {
            let index = self.builder.word(0);
            let is_discarded = self
                .builder
                .load(ir::Type::Bool, discards.is_discarded, index);
            self.builder.break_if(is_discarded, label, &[]);
        }
    }
}

//! `switch`. In SkSL its `default` comes last, and `continue` cannot leave it.

use shadelane_front::tree::{Case, ExprId, StmtId};

use crate::porter::Porter;
use crate::statement::always_leaves;
use crate::text::{emit, open};

impl Porter<'_> {
    pub fn switch(&mut self, id: StmtId, selector: ExprId, cases: &[Case]) {
        if !self.tree.may_continue(id) {
            return self.cases(selector, cases);
        }
        let flag = self.names.fresh("continues");
        emit!(self.out, "bool {flag} = false;");
        let outer = self.body.continue_flag.replace(flag.clone());
        self.cases(selector, cases);
        self.body.continue_flag = outer;
        open!(self.out, "if ({flag})");
        self.next_pass();
        self.out.close();
    }

    /// `continue`, or within a `switch` the first step towards it.
    pub fn next_pass(&mut self) {
        match &self.body.continue_flag {
            Some(flag) => {
                emit!(self.out, "{flag} = true;");
                self.out.line("break;");
            }
            None => self.out.line("continue;"),
        }
    }

    /// A `default` that is not last is copied there, with the cases that it falls into.
    fn cases(&mut self, selector: ExprId, cases: &[Case]) {
        let tree = self.tree;
        let selector = self.whole_expression(selector);
        open!(self.out, "switch ({selector})");
        let default = cases.iter().position(|case| case.label.is_none());
        let early = default.filter(|&at| at + 1 < cases.len());
        let leaves = |case: &Case| always_leaves(tree, &tree[case.body]);
        for (at, case) in cases.iter().enumerate() {
            match case.label {
                Some(label) => {
                    let label = self.whole_expression(label);
                    emit!(self.out, "case {label}:");
                }
                None if early.is_none() => self.out.line("default:"),
                None if at == 0 || leaves(&cases[at - 1]) => continue,
                None => {}
            }
            self.out.indent();
            self.statements(&tree[case.body]);
            if early.is_some() && at + 1 == cases.len() && !leaves(case) {
                self.out.line("break;");
            }
            self.out.outdent();
        }
        if let Some(early) = early {
            self.out.open("default:");
            for case in &cases[early..] {
                self.statements(&tree[case.body]);
                if leaves(case) {
                    break;
                }
            }
            self.out.close();
        }
        self.out.close();
    }
}

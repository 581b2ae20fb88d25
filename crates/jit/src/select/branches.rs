//! Decides how each `if` is laid out, and turns its condition into tests that branch directly.

use shadelane_ir::{Exit, If, Node, Op, Region, Value};

use super::forms::is_integer_comparison;
use super::patterns::{Choices, Form, Operand, Pattern};
use crate::machine::{Action, Test};

/// Which arm the branch leads to. The other follows the branch.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub branches_to_then: bool,
    pub is_cold: bool,
}

impl Layout {
    /// The arm that follows the branch, then the one that it leads to.
    pub(super) fn arms(self, node: &If) -> [&Region; 2] {
        match self.branches_to_then {
            true => [&node.otherwise, &node.then],
            false => [&node.then, &node.otherwise],
        }
    }
}

pub(super) struct Decision {
    pub layout: Layout,
    /// The branch is taken if any of these passes for any vector.
    pub tests: Vec<Pattern>,
}

impl Choices<'_> {
    pub(super) fn decide(&mut self, node: &If) -> Decision {
        let is_bare_break = node.then.nodes.is_empty() && matches!(node.then.exit, Exit::Break(..));
        let is_hint = |node: &Node| matches!(*node, Node::Inst(value) if self.function.insts[value].op == Op::Rare);
        let is_cold = node.then.nodes.iter().any(is_hint);
        let layout = Layout {
            branches_to_then: is_bare_break || is_cold,
            is_cold,
        };
        let mut tests = Vec::new();
        self.tests(node.condition, !layout.branches_to_then, false, &mut tests);
        tests.iter().for_each(|test| self.ask(test.operands()));
        Decision { layout, tests }
    }

    /// `is_per_vector` says that the tests will be repeated for each vector, which suits only "or".
    fn tests(
        &self,
        condition: Value,
        negated: bool,
        is_per_vector: bool,
        tests: &mut Vec<Pattern>,
    ) {
        const MAX_TESTS: usize = 8;
        let inst = self.absorb(condition).filter(|_| tests.len() < MAX_TESTS);
        let (op, [a, b, ..]) = inst.map_or((Op::Param, [condition; 4]), |i| (i.op, i.operands));
        let any = |Operand(mask, form)| {
            Pattern::new(Action::Branch(Test::Any { negated }), form, &[mask])
        };
        let test = match op {
            Op::BNot if !is_per_vector => return self.tests(a, !negated, false, tests),
            Op::BOr | Op::BAnd if negated == (op == Op::BAnd) && self.is_leaf(a) => {
                self.tests(a, negated, is_per_vector, tests);
                return self.tests(b, negated, is_per_vector, tests);
            }
            Op::Any if !negated && self.any_operand(a).1 == Form::Scalar => {
                return self.tests(a, false, true, tests);
            }
            Op::Any => any(self.any_operand(a)),
            op if is_integer_comparison(op) && self.is_scalar[condition] => {
                let action = Action::Branch(Test::Compare { op, negated });
                Pattern::new(action, Form::Scalar, &[a, b])
            }
            _ => any(self.any_operand(condition)),
        };
        tests.push(test);
    }

    /// Keeps a long chain of `&&` from recursing deeply.
    fn is_leaf(&self, value: Value) -> bool {
        !matches!(self.function.insts[value].op, Op::BAnd | Op::BOr | Op::BNot)
    }
}

//! Branches, loops and jumps.

use crate::expression::MAX_WORK;
use crate::scope::{Access, Context, Writer};
use crate::tree::{Node, parts};
use crate::types::{BOOL, FLOAT, INT, UINT};

impl Writer {
    /// The context inside a construct. Only a uniform one keeps a work group together.
    fn inner(&self, is_uniform: bool) -> Context {
        Context {
            depth: self.context.depth + 1,
            is_converged: self.context.is_converged && is_uniform,
            ..self.context
        }
    }

    fn body(&mut self, context: Context) -> Node {
        let count = 1 + self.below(4);
        self.statements(context, count)
    }

    /// A body that may end in a jump.
    fn arm(&mut self, context: Context) -> Node {
        let mut parts = parts![self.body(context)];
        if self.percent(20) {
            parts.push(Node::Statement(self.scoped(context, Self::jump)));
        }
        Node::Group(parts)
    }

    pub(crate) fn branch(&mut self) -> Vec<Node> {
        let is_uniform = self.percent(25);
        let condition = match is_uniform {
            true => self.uniform_expression(BOOL, 2),
            false => self.condition(),
        };
        let context = self.inner(is_uniform);
        let mut parts = parts!["if (", condition, ") {\n", self.arm(context)];
        if self.percent(50) {
            parts.push(Node::Statement(parts!["} else {\n", self.arm(context)]));
        }
        parts.push("}\n".into());
        parts
    }

    pub(crate) fn switch(&mut self) -> Vec<Node> {
        let selector = self.expression(INT, 1);
        let context = Context {
            may_break: true,
            ..self.inner(false)
        };
        let mut parts = parts!["switch (", selector, " & 7) {\n"];
        let (first, cases) = (self.below(8), 1 + self.below(4));
        let default = self.below(cases + 2);
        for case in 0..cases {
            let label = match case == default {
                true => "default: {\n".to_owned(),
                false => format!("case {}: {{\n", (first + 3 * case) % 8),
            };
            let count = 1 + self.below(2);
            let body = self.statements(context, count);
            let end = if self.percent(70) { "break;\n" } else { "" };
            parts.push(Node::Statement(parts![label, body, end, "}\n"]));
        }
        parts.push("}\n".into());
        parts
    }

    /// A loop. Its counter alone bounds it, and nothing else writes that.
    pub(crate) fn repetition(&mut self) -> Vec<Node> {
        let (name, most) = (self.new_name("i"), self.pick(&[2, 3, 4, 7]));
        let repeats = self.context.repeats * most;
        if self.work + 4 * repeats > MAX_WORK {
            return self.branch();
        }
        let style = self.below(8);
        let is_uniform = style < 4;
        let (mut ty, mut end) = (INT, parts!["}\n"]);
        let head = match style {
            0 => parts![format!(
                "for (int {name} = 0; {name} < {most}; {name}++) {{\n"
            )],
            1 => parts![format!(
                "for (int {name} = {most}; {name} > -{most}; {name} -= 2) {{\n"
            )],
            2 => {
                ty = FLOAT;
                parts![format!(
                    "for (float {name} = 0.5; {name} < {most}.0; {name}++) {{\n"
                )]
            }
            3..=5 => {
                ty = UINT;
                let bound = match is_uniform {
                    true => self.uniform_expression(UINT, 1),
                    false => self.expression(UINT, 1),
                };
                let start = format!("for (uint {name} = 0u; {name} < ");
                parts![start, bound, format!(" % {}u; {name}++) {{\n", most + 1)]
            }
            6 => {
                let start = format!("int {name} = 0;\nwhile ({name}++ < {most} && ");
                parts![start, self.condition(), ") {\n"]
            }
            _ => {
                end = parts![
                    format!("}} while (++{name} < {most} && "),
                    self.condition(),
                    ");\n"
                ];
                parts![format!("int {name} = 0;\ndo {{\n")]
            }
        };
        // A loop has either barriers or jumps, which could leave some of a work group behind.
        let waits =
            self.has_barriers && self.context.is_converged && is_uniform && self.percent(60);
        let context = Context {
            repeats,
            may_break: !waits,
            may_continue: !waits,
            ..self.inner(waits)
        };
        let body = self.scoped(context, |this| {
            let access = if is_uniform {
                Access::Uniform
            } else {
                Access::ReadOnly
            };
            this.declare(&name, ty, None, access);
            this.arm(context)
        });
        parts![Node::Group(head), body, Node::Group(end)]
    }

    pub(crate) fn conditional_jump(&mut self) -> Vec<Node> {
        parts![
            "if (",
            self.condition(),
            ") {\n",
            Node::Group(self.jump()),
            "}\n"
        ]
    }

    /// Any jump that is allowed here, or nothing.
    fn jump(&mut self) -> Vec<Node> {
        match (self.below(10), self.context.result) {
            (..4, _) if self.context.may_break => parts!["break;\n"],
            (..7, _) if self.context.may_continue => parts!["continue;\n"],
            (_, _) if self.options.discard && self.percent(30) => parts!["discard;\n"],
            (_, Some(ty)) => parts!["return ", self.value(ty, 1), ";\n"],
            (_, None) if !self.has_barriers && self.percent(40) => parts!["finish();\nreturn;\n"],
            _ => parts!["see(7u);\n"],
        }
    }
}

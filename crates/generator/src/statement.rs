//! Statements that go straight on: declarations, assignments, and what feeds the hash.

use crate::scope::{Access, Context, Variable, Writer};
use crate::tree::{Node, parts};
use crate::types::{COMPONENTS, FLOAT, INT, Kind, Type, UINT};

const MAX_DEPTH: u32 = 4;

impl Writer {
    /// About `count` statements in a scope of their own, with no braces.
    pub(crate) fn statements(&mut self, context: Context, count: u32) -> Node {
        self.scoped(context, |this| {
            let outer = this.variables.len();
            let mut parts = Vec::new();
            while parts.len() < count as usize && (parts.is_empty() || this.statements_left > 0) {
                parts.push(this.statement());
            }
            parts.push(this.observe_from(outer));
            Node::Group(parts)
        })
    }

    fn statement(&mut self) -> Node {
        self.statements_left = self.statements_left.saturating_sub(1);
        self.work += self.context.repeats;
        let may_nest = self.context.depth < MAX_DEPTH && self.statements_left > 0;
        let may_wait = self.has_barriers && self.context.is_converged;
        Node::Statement(match self.below(100) {
            _ if may_wait && self.percent(20) => self.exchange(),
            ..16 if may_nest => self.branch(),
            16..28 if may_nest => self.repetition(),
            28..32 if may_nest => self.switch(),
            32..44 if self.context.depth > 0 => self.conditional_jump(),
            44..54 if self.options.buffers => self.write_to_buffer(),
            54..58 => match self.callable(|_| true) {
                Some(function) => parts![Node::Group(self.call(&function, 1)), ";\n"],
                None => self.assignment(),
            },
            58..62 => self.aggregate(),
            62 if self.context.depth < 2 => self.crowd(),
            63..66 if !self.options.exact => self.lattice(),
            63..76 => self.declaration(),
            76..80 => match self.variable(|_| true) {
                Some(variable) => parts![self.observe(&variable)],
                None => self.declaration(),
            },
            _ => self.assignment(),
        })
    }

    fn declaration(&mut self) -> Vec<Node> {
        let (ty, name, depth) = (self.any_type(), self.new_name("v"), 1 + self.below(3));
        self.wants_uniform = self.percent(10);
        let value = self.value(ty, depth);
        let access = match std::mem::take(&mut self.wants_uniform) {
            true => Access::Uniform,
            false => Access::Writable,
        };
        let is_precise = ty.kind == Kind::Float && !self.options.exact && self.percent(5);
        let qualifier = if is_precise { "precise " } else { "" };
        self.declare(&name, ty, None, access);
        parts![format!("{qualifier}{ty} {name} = "), value, ";\n"]
    }

    /// Declares many variables, which stay live to the end of the scope.
    fn crowd(&mut self) -> Vec<Node> {
        let kind = self.any_type().kind;
        let declarations = (0..6 + self.below(30)).map(|_| {
            let (ty, name) = (kind.times(1), self.new_name("v"));
            let value = self.value(ty, 1);
            self.declare(&name, ty, None, Access::Writable);
            Node::Statement(parts![format!("{ty} {name} = "), value, ";\n"])
        });
        declarations.collect()
    }

    /// Declares a cell that neighbours may share, and a hash of it, as noise functions do.
    fn lattice(&mut self) -> Vec<Node> {
        let ty = Kind::Float.times(1 + self.below(3));
        let rounding = self.pick(&["floor", "floor", "ceil", "trunc", "roundEven"]);
        let scale = self.pick(&["0.0", "1e-3", "0.03", "1.0"]);
        let (place, salt) = (self.value(ty, 1), self.uniform_expression(ty, 1));
        let [cell, hash] = ["v", "v"].map(|prefix| self.new_name(prefix));
        self.declare(&cell, ty, None, Access::Writable);
        self.declare(&hash, ty, None, Access::Writable);
        parts![
            format!("{ty} {cell} = {rounding}({ty}(vec3(id % 8u, id / 32u, id % 3u)) * 0.1 + "),
            place,
            format!(" * {scale});\n{ty} {hash} = sin(cos(dot({cell}, {cell} + "),
            salt,
            format!(")) * 43.0 + {cell}) / {cell};\n"),
        ]
    }

    fn list(&mut self, ty: Type, len: u32) -> Node {
        let mut parts = Vec::new();
        for index in 0..len {
            parts.extend(parts![
                if index == 0 { "" } else { ", " },
                self.value(ty, 0)
            ]);
        }
        Node::Group(parts)
    }

    /// Declares an array, a matrix or a struct.
    fn aggregate(&mut self) -> Vec<Node> {
        let (name, column) = (self.new_name("a"), Kind::Float.times(2));
        let (ty, values) = match self.below(5) {
            0 => {
                let columns = self.list(column, 3);
                self.declare(&name, column, Some(3), Access::Writable);
                ("mat3x2".to_owned(), columns)
            }
            1 => {
                let (weight, tags) = (self.value(FLOAT, 1), self.list(INT, 3));
                self.declare(&format!("{name}.weight"), FLOAT, None, Access::Writable);
                self.declare(&format!("{name}.tags"), INT, Some(3), Access::Writable);
                let members = parts![weight, ", int[3](", tags, ")"];
                ("Record".to_owned(), Node::Group(members))
            }
            _ => {
                let ty = self.any_type();
                let len = self
                    .pick(&[2u32, 3, 5, 8, 12])
                    .div_ceil(ty.width.div_ceil(2));
                let elements = self.list(ty, len);
                self.declare(&name, ty, Some(len), Access::Writable);
                (format!("{ty}[{len}]"), elements)
            }
        };
        parts![format!("{ty} {name} = {ty}("), values, ");\n"]
    }

    fn assignment(&mut self) -> Vec<Node> {
        let Some(variable) = self.variable(|variable| variable.access == Access::Writable) else {
            return self.declaration();
        };
        let mut parts = parts![self.element(&variable, 1)];
        let mut ty = variable.ty;
        if ty.width > 1 && self.percent(40) {
            parts.push(match self.percent(30) {
                true => self.index(ty.width, 1),
                false => format!(".{}", self.pick(&COMPONENTS[..ty.width as usize])).into(),
            });
            ty = ty.scalar();
        }
        let operators: &[&str] = match ty.kind {
            Kind::Float if !self.options.exact => &["=", "+=", "+=", "-=", "*="],
            Kind::Float | Kind::Bool => &["="],
            Kind::Int | Kind::Uint => &["=", "+=", "+=", "-=", "^=", "*="],
        };
        let (operator, depth) = (self.pick(operators), self.below(4));
        parts.extend(parts![
            format!(" {operator} "),
            self.value(ty, depth),
            ";\n"
        ]);
        parts
    }

    /// Feeds most of the variables from number `first` on to the hash.
    pub(crate) fn observe_from(&mut self, first: usize) -> Node {
        let mut variables = self.variables[first..].to_vec();
        variables.retain(|variable| variable.access == Access::Writable && self.percent(85));
        Node::Group(variables.iter().map(|v| self.observe(v)).collect())
    }

    fn observe(&mut self, variable: &Variable) -> Node {
        let Type { kind, width } = variable.ty;
        let element = self.element(variable, 0);
        let mut parts = parts![element];
        if variable.access == Access::Uniform {
            parts = self.tamed(variable.ty, parts);
        }
        let words = UINT.kind.times(width);
        let (before, after) = match kind {
            Kind::Float if self.options.exact => {
                (format!("{words}({}(", INT.kind.times(width)), " * 4.0))")
            }
            Kind::Float => ("floatBitsToUint(".to_owned(), ")"),
            _ => (format!("{words}("), ")"),
        };
        Node::Statement(parts!["see(", before, Node::Group(parts), after, ");\n"])
    }
}

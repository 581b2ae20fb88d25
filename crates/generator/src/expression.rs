//! Expressions. Each is one that a swizzle could follow, so none needs more brackets.

use crate::scope::{Access, Function, Variable, Writer};
use crate::templates::{FAMILIES, Family, Needs, Widths};
use crate::tree::{Node, parts};
use crate::types::{BOOL, COMPONENTS, FLOAT, INT, Kind, Type, UINT};

/// The most statements that one invocation may run, roughly.
pub(crate) const MAX_WORK: u32 = 600;

const EDGE_FLOATS: [&str; 9] = [
    "0.0",
    "(-0.0)",
    "1.0",
    "(-1.0)",
    "2.0",
    "0.5",
    "1e-40",
    "3e38",
    "2147483648.0",
];
const EDGE_WORDS: [u32; 10] = [0, 1, 2, 8, 31, 32, 255, !0, !0 >> 1, 1 << 31];

impl Writer {
    pub(crate) fn expression(&mut self, ty: Type, depth: u32) -> Node {
        if !self.wants_uniform && depth > 0 && self.percent(8) {
            return self.uniform_expression(ty, depth);
        }
        let parts = match self.below(100) {
            _ if depth == 0 => self.leaf(ty, 0),
            ..15 => self.leaf(ty, depth - 1),
            15..25 if !self.wants_uniform => match self.callable(|f| f.result == ty) {
                Some(function) => self.call(&function, depth - 1),
                None => self.operation(ty, depth - 1),
            },
            _ => self.operation(ty, depth - 1),
        };
        Node::Expression(ty, parts)
    }

    /// One that is the same for a whole work group.
    pub(crate) fn uniform_expression(&mut self, ty: Type, depth: u32) -> Node {
        let outer = std::mem::replace(&mut self.wants_uniform, true);
        let expression = self.expression(ty, depth);
        self.wants_uniform = outer;
        expression
    }

    /// An expression to keep in a variable. In exact shaders that has to be small.
    pub(crate) fn value(&mut self, ty: Type, depth: u32) -> Node {
        let expression = self.expression(ty, depth);
        match self.options.exact && ty.kind == Kind::Float && depth > 0 {
            true => Node::Group(parts!["clamp(", expression, ", -256.0, 256.0)"]),
            false => expression,
        }
    }

    pub(crate) fn condition(&mut self) -> Node {
        let depth = 1 + self.below(2);
        self.expression(BOOL, depth)
    }

    /// Makes a float from outside fit an exact shader.
    pub(crate) fn tamed(&self, ty: Type, input: Vec<Node>) -> Vec<Node> {
        match self.options.exact && ty.kind == Kind::Float {
            true => parts![
                "(floor(clamp(",
                Node::Group(input),
                ", -64.0, 64.0) * 4.0) * 0.25)"
            ],
            false => input,
        }
    }

    fn allows(&mut self, family: &Family, ty: Type) -> bool {
        let fits = match family.widths {
            Widths::Any => true,
            Widths::Vectors => ty.width > 1,
            Widths::Only(width) => ty.width == width,
        };
        let is_enabled = match family.needs {
            Needs::Nothing => true,
            Needs::BitFunctions => self.options.bit_functions,
            Needs::Inexact => !self.options.exact,
            Needs::Wild => !self.options.exact && self.percent(20),
            Needs::Derivatives => self.options.derivatives && !self.wants_uniform,
            Needs::SizedTypes => self.options.sized_types,
            Needs::Subgroups => self.options.subgroups && !self.wants_uniform,
            Needs::Textures => self.options.textures && !self.wants_uniform,
        };
        fits && is_enabled && family.kinds.contains(ty.kind.letter())
    }

    fn operation(&mut self, ty: Type, depth: u32) -> Vec<Node> {
        let families = FAMILIES.iter().filter(|family| self.allows(family, ty));
        let templates: Vec<_> = families.flat_map(|f| f.templates.split(';')).collect();
        let template = self.pick(&templates).trim().replace('@', &ty.to_string());
        let mut pieces = template.split('$');
        let mut parts = parts![pieces.next().unwrap_or_default()];
        for piece in pieces {
            let (letter, text) = piece.split_at(1);
            let operand = match letter {
                "T" => ty,
                "S" => ty.scalar(),
                "f" => Kind::Float.times(ty.width),
                "i" => Kind::Int.times(ty.width),
                "u" => Kind::Uint.times(ty.width),
                "b" => Kind::Bool.times(ty.width),
                "F" => FLOAT,
                "I" => INT,
                "U" => UINT,
                "B" => BOOL,
                "w" => Kind::Int.times(3),
                width => Kind::Float.times(width.parse().expect("a width")),
            };
            let depth = depth.saturating_sub(self.below(2));
            parts.extend([self.expression(operand, depth), text.into()]);
        }
        parts
    }

    fn leaf(&mut self, ty: Type, depth: u32) -> Vec<Node> {
        if self.options.buffers && ty.kind != Kind::Bool && self.percent(10) {
            return self.load(ty, depth);
        }
        let wants_uniform = self.wants_uniform;
        let variable = self.variable(|variable| {
            variable.ty.kind == ty.kind && (!wants_uniform || variable.access == Access::Uniform)
        });
        let Some(variable) = variable.filter(|_| self.percent(80)) else {
            return self.literal(ty);
        };
        let element = self.element(&variable, depth);
        let read = match variable.ty.width {
            width if width == ty.width => parts![element],
            1 => parts![format!("{ty}("), element, ")"],
            width if ty.width == 1 && self.percent(10) => parts![element, self.index(width, depth)],
            width => {
                let picks = (0..ty.width).map(|_| self.pick(&COMPONENTS[..width as usize]));
                parts![element, format!(".{}", picks.collect::<String>())]
            }
        };
        match variable.access == Access::Uniform {
            true => self.tamed(ty, read),
            false => read,
        }
    }

    pub(crate) fn literal(&mut self, ty: Type) -> Vec<Node> {
        let scalars: Vec<String> = (0..ty.width).map(|_| self.number(ty.kind)).collect();
        match ty.width {
            1 => parts![scalars.concat()],
            _ => parts![format!("{ty}({})", scalars.join(", "))],
        }
    }

    fn number(&mut self, kind: Kind) -> String {
        let word = match self.below(8) {
            0 => self.word(),
            1..4 => self.pick(&EDGE_WORDS),
            _ => self.below(12),
        };
        match kind {
            Kind::Float if self.options.exact || self.percent(40) => {
                format!("({:?})", self.below(33) as f32 / 4.0 - 4.0)
            }
            Kind::Float if self.percent(50) => self.pick(&EDGE_FLOATS).to_owned(),
            Kind::Float => format!("({:?})", self.word() as i32 as f32 / 5e8),
            Kind::Int if word as i32 >= 0 => format!("({word})"),
            Kind::Int => format!("int({word:#x}u)"),
            Kind::Uint => format!("({word}u)"),
            Kind::Bool => self.percent(50).to_string(),
        }
    }

    /// The variable, or one of its elements.
    pub(crate) fn element(&mut self, variable: &Variable, depth: u32) -> Node {
        let mut parts = parts![variable.name.as_str()];
        parts.extend(variable.len.map(|len| self.index(len, depth)));
        Node::Group(parts)
    }

    /// A subscript, with its brackets, for `len` elements.
    pub(crate) fn index(&mut self, len: u32, depth: u32) -> Node {
        Node::Group(match self.below(10) {
            _ if depth == 0 && self.percent(70) => parts![format!("[{}]", self.below(len))],
            // A constant that is out of range would be an error, so this adds a uniform.
            ..3 if !self.options.exact => {
                let wild = self.expression(INT, depth.min(1));
                parts!["[", wild, " + (counts.x & 1)]"]
            }
            _ => parts![
                "[",
                self.expression(UINT, depth.min(1)),
                format!(" % {len}u]")
            ],
        })
    }

    /// A function that passes `test`, if there is time to call it here.
    pub(crate) fn callable(&mut self, test: impl Fn(&Function) -> bool) -> Option<Function> {
        let count = self.functions.len() as u32;
        let first = self.below(count.max(1)) as usize;
        let functions = self.functions.iter().cycle().skip(first);
        let function = functions.take(count as usize).find(|f| test(f))?;
        let work = self.work + function.work * self.context.repeats;
        self.statements_left = self.statements_left.saturating_sub(1);
        (work <= MAX_WORK).then(|| {
            self.work = work;
            function.clone()
        })
    }

    pub(crate) fn call(&mut self, function: &Function, depth: u32) -> Vec<Node> {
        let mut parts = parts![format!("{}(", function.name)];
        for (index, &(qualifier, ty)) in function.params.iter().enumerate() {
            parts.push(if index == 0 { "" } else { ", " }.into());
            parts.push(match qualifier {
                "in" => self.value(ty, depth),
                _ => self.destination(ty),
            });
        }
        parts.push(")".into());
        parts
    }

    /// Something of this type to write to. There is one: a global has each `out` parameter's type.
    fn destination(&mut self, ty: Type) -> Node {
        let variable = self.variable(|v| v.access == Access::Writable && v.ty == ty);
        self.element(&variable.expect("a global of this type"), 0)
    }
}

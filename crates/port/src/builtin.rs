//! Calls to built-in functions.

use shadelane_front::builtin::{self, Builtin};
use shadelane_front::tree::{BinaryOp, ExprId, ExprKind};
use shadelane_front::types::{Scalar, Type};
use shadelane_front::{Dialect, Stage, Version};

use crate::derivative::Derivative;
use crate::expression::operator_helper;
use crate::porter::Porter;
use crate::text::Code;

/// The functions that Skia's CPU back end approximates so that it shows.
const ROUGH: [&str; 8] = ["sin", "cos", "tan", "atan", "pow", "exp2", "log", "log2"];

/// Whether version 100 has a function of this name, at least for floats.
pub fn is_shared_function(name: &str) -> bool {
    builtin::exists(name, &Dialect::new(Version::Sksl(100), Stage::Shader))
}

fn unsigned_helper(name: &str) -> Option<&'static str> {
    let op = match name {
        "min" => return Some("uint_min"),
        "max" => return Some("uint_max"),
        "clamp" => return Some("uint_clamp"),
        "lessThan" => BinaryOp::Less,
        "lessThanEqual" => BinaryOp::LessEqual,
        "greaterThan" => BinaryOp::Greater,
        "greaterThanEqual" => BinaryOp::GreaterEqual,
        _ => return None,
    };
    operator_helper(op, true)
}

impl Porter<'_> {
    pub fn builtin(&mut self, id: ExprId, builtin: Builtin, arguments: &[ExprId]) -> Code {
        let (tree, name) = (self.tree, builtin.name());
        let (span, result) = (tree[id].span, tree[id].ty);
        let first = arguments.first().map_or(Type::Void, |&id| tree[id].ty);
        if let Type::Texture(texture) = first {
            return self.texture_call(span, name, texture, arguments);
        }
        if let Some(derivative) = Derivative::named(name) {
            return self.derivative(span, derivative, arguments[0]);
        }
        if tree[id].value.is_none() {
            self.has_rough_maths |= ROUGH.contains(&name) && !self.plan.options.accurate_maths;
            if let Some((helper, count)) = self.helper_on_each(name, arguments) {
                return self.call_on_operands(helper, result, &arguments[..count]);
            }
            // Skia gives the second operand when either is NaN, and a GPU gives the other one.
            if let ("min" | "max", &[a, b]) = (name, arguments)
                && tree[a].value.is_some()
                && tree[b].ty == first
            {
                return Code::call(name, [self.expression(b), self.expression(a)]);
            }
        }
        let argument = |(at, &id): (usize, &ExprId)| match builtin.writes(at) {
            true => self.place(id),
            false => self.expression(id),
        };
        let codes: Vec<_> = arguments.iter().enumerate().map(argument).collect();
        let is_square = |ty: Type| {
            ty.basic()
                .is_some_and(|b| b.columns == 1 || b.columns == b.rows)
        };
        match (name, first.basic()) {
            ("transpose" | "determinant" | "outerProduct", Some(basic)) if is_square(result) => {
                self.call_helper(&format!("{name}{}", basic.rows), codes)
            }
            _ if is_shared_function(name) => Code::call(name, codes),
            _ => self.refuse(span, format_args!("`{name}`"), "write it as a function"),
        }
    }

    /// The helper that does a call's work on each component, and how many arguments it takes.
    fn helper_on_each(
        &self,
        name: &'static str,
        arguments: &[ExprId],
    ) -> Option<(&'static str, usize)> {
        let is_accurate = self.plan.options.accurate_maths;
        let has_parity = |power, rest| self.all_floats(power, |y| y > 0.0 && y % 2.0 == rest);
        let helper = match (name, self.scalar(*arguments.first()?)?, arguments) {
            ("floatBitsToInt" | "floatBitsToUint", ..) => "float_bits",
            ("intBitsToFloat" | "uintBitsToFloat", ..) => "float_from_bits",
            (_, Scalar::Uint, _) => unsigned_helper(name)?,
            ("abs" | "sign" | "min" | "max" | "clamp", Scalar::Int, _) => name,
            ("pow", _, &[_, power]) if self.all_floats(power, |y| y == 2.0) => {
                return Some(("square", 1));
            }
            ("pow", _, &[_, power]) if self.all_floats(power, |y| y == 3.0) => {
                return Some(("cube", 1));
            }
            ("pow", _, &[base, power])
                if self.is_never_negative(base) && self.all_floats(power, |y| y > 0.0) =>
            {
                return None;
            }
            ("atan", _, [_, _]) if is_accurate => "atan2",
            _ if is_accurate && ROUGH.contains(&name) => name,
            ("pow", _, &[_, power]) if has_parity(power, 0.0) => "even_power",
            ("pow", _, &[_, power]) if has_parity(power, 1.0) => "odd_power",
            ("mix", Scalar::Float, &[_, _, t]) if self.scalar(t) == Some(Scalar::Bool) => "choose",
            ("round" | "roundEven", ..) => "round",
            ("sinh" | "cosh" | "tanh" | "asinh" | "acosh" | "atanh", ..) => name,
            ("trunc" | "modf" | "fma" | "isnan" | "isinf", ..) => name,
            _ => return None,
        };
        Some((helper, arguments.len()))
    }

    pub fn all_floats(&self, id: ExprId, test: impl FnMut(f32) -> bool) -> bool {
        self.floats(id).is_some_and(|mut floats| floats.all(test))
    }

    fn is_never_negative(&self, id: ExprId) -> bool {
        if self.tree[id].value.is_some() {
            return self.all_floats(id, |x| x >= 0.0);
        }
        let operands = self.tree.operands(id);
        let holds = |&id: &ExprId| self.is_never_negative(id);
        match self.tree[id].kind {
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Multiply, ..) => operands.iter().all(holds),
            ExprKind::Builtin(builtin, _) => match builtin.name() {
                "abs" | "length" | "distance" | "fract" | "exp" | "smoothstep" => true,
                "max" => operands.iter().any(holds),
                "clamp" => operands[1..].iter().all(holds),
                _ => false,
            },
            _ => false,
        }
    }
}

//! Operators, constructors and the parts of values.

use shadelane_front::tree::{BinaryOp, BuiltinVariable, ExprId, ExprKind, Lane, Swizzle, UnaryOp};
use shadelane_front::types::{Scalar, Type};

use crate::porter::Porter;
use crate::text::{Code, binding, emit};

/// The helper for an operator that version 100 lacks, or that differs for unsigned numbers.
pub fn operator_helper(op: BinaryOp, is_unsigned: bool) -> Option<&'static str> {
    Some(match (op, is_unsigned) {
        (BinaryOp::BitAnd, _) => "and",
        (BinaryOp::BitOr, _) => "or",
        (BinaryOp::BitXor, _) => "xor",
        (BinaryOp::ShiftLeft, _) => "shift_left",
        (BinaryOp::ShiftRight, false) => "shift_right",
        (BinaryOp::Remainder, false) => "remainder",
        (BinaryOp::ShiftRight, true) => "uint_shift_right",
        (BinaryOp::Remainder, true) => "uint_remainder",
        (BinaryOp::Divide, true) => "uint_divide",
        (BinaryOp::Less, true) => "uint_less",
        (BinaryOp::LessEqual, true) => "uint_at_most",
        (BinaryOp::Greater, true) => "uint_greater",
        (BinaryOp::GreaterEqual, true) => "uint_at_least",
        _ => return None,
    })
}

impl Porter<'_> {
    /// An expression that is no part of another.
    pub fn whole_expression(&mut self, id: ExprId) -> Code {
        self.as_whole(id, |this| this.expression(id))
    }

    /// The code that `write` gives for an expression that is no part of another.
    pub fn as_whole(&mut self, id: ExprId, write: impl FnOnce(&mut Self) -> Code) -> Code {
        self.body.root = Some(id);
        let code = write(self);
        self.order.keep(self.tree, id, &code);
        code
    }

    pub fn expression(&mut self, id: ExprId) -> Code {
        if let Some(value) = self.folded(id) {
            return value;
        }
        if let Some(copy) = self.body.copies.remove(&id) {
            return Code::atom(copy);
        }
        let (tree, ty) = (self.tree, self.tree[id].ty);
        match tree[id].kind {
            ExprKind::Variable(variable) => self.read_variable(variable, tree[id].span),
            ExprKind::Member(whole, member) => {
                let members = tree.types.as_struct(tree[whole].ty).map(|s| &s.members);
                let name = members.map(|members| self.names.keep(members[member as usize].name));
                (self.expression(whole)).suffix(format_args!(".{}", name.unwrap_or_default()))
            }
            ExprKind::Print(..) => self.refuse(tree[id].span, "`debugPrintfEXT`", "take it out"),
            ExprKind::Index(whole, index) => self.element(whole, index),
            ExprKind::Swizzle(whole, swizzle) => self.swizzle(id, whole, swizzle),
            ExprKind::Unary(op, operand) => self.unary(id, op, operand),
            ExprKind::Binary(op, left, right) => self.binary(op, left, right, ty),
            ExprKind::Assign(op, target, value) => {
                let ahead = self.run_ahead(op, target, value);
                let assignment = self.assignment(op, target, value);
                match ahead {
                    Some(ahead) => Code::sequence(ahead, assignment),
                    None => assignment,
                }
            }
            ExprKind::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|id| self.expression(id));
                let [condition, a] = [condition, a].map(|code| code.within(binding::SELECT + 1));
                let b = b.within(binding::SELECT);
                Code::new(binding::SELECT, format!("{condition} ? {a} : {b}"))
            }
            ExprKind::Sequence(a, b) => Code::sequence(self.expression(a), self.expression(b)),
            ExprKind::Convert(operand) => self.construct(ty, &[operand]),
            ExprKind::Construct(_) | ExprKind::Call(..) if self.holds_array(ty) => {
                self.temporary(id)
            }
            ExprKind::Construct(parts) => self.construct(ty, &tree[parts]),
            ExprKind::Call(function, arguments) => self.call(id, function, &tree[arguments], None),
            ExprKind::Builtin(builtin, arguments) => self.builtin(id, builtin, &tree[arguments]),
            ExprKind::Literal | ExprKind::Length(_) | ExprKind::Eval(..) => {
                let help = "give the array a fixed length";
                self.refuse(tree[id].span, "this length", help)
            }
        }
    }

    /// The opposite of a condition.
    pub fn negation(&mut self, id: ExprId) -> Code {
        use BinaryOp::*;
        let is_int = |id| self.scalar(id) == Some(Scalar::Int);
        let (op, left, right) = match self.tree[id].kind {
            ExprKind::Unary(UnaryOp::Not, operand) => return self.expression(operand),
            // A comparison of floats has no opposite, since both are false for NaN.
            ExprKind::Binary(Less, a, b) if is_int(a) => (GreaterEqual, a, b),
            ExprKind::Binary(LessEqual, a, b) if is_int(a) => (Greater, a, b),
            ExprKind::Binary(Greater, a, b) if is_int(a) => (LessEqual, a, b),
            ExprKind::Binary(GreaterEqual, a, b) if is_int(a) => (Less, a, b),
            ExprKind::Binary(NotEqual, a, b) => (Equal, a, b),
            _ => return Code::prefix("!", self.expression(id)),
        };
        self.binary(op, left, right, Type::BOOL)
    }

    pub fn is_color_array(&self, id: ExprId) -> bool {
        let variable = self.tree.variable(id);
        variable.is_some_and(|id| self.tree[id].builtin == Some(BuiltinVariable::FragData))
    }

    fn swizzle(&mut self, id: ExprId, whole: ExprId, swizzle: Swizzle) -> Code {
        let spell = |letters: [char; 4]| -> String {
            let letter = |lane: &Lane| match *lane {
                Lane::Component(index) => letters[usize::from(index)],
                Lane::Zero => '0',
                Lane::One => '1',
            };
            ['.']
                .into_iter()
                .chain(swizzle.lanes().iter().map(letter))
                .collect()
        };
        let as_color = spell(['r', 'g', 'b', 'a']);
        let suffix = match self.sources.text(self.tree[id].span).ends_with(&as_color) {
            true => as_color,
            false => spell(['x', 'y', 'z', 'w']),
        };
        match (self.tree[whole].kind, self.expression(whole)) {
            (ExprKind::Literal, number) => Code::atom(format!("({number}){suffix}")),
            (_, whole) => whole.suffix(suffix),
        }
    }

    /// `++` or `--` on a vector or matrix, which Skia had no way to say until 2024.
    fn step_all(&mut self, id: ExprId, op: UnaryOp, place: Code) -> Code {
        let is_postfix = matches!(op, UnaryOp::PostIncrement | UnaryOp::PostDecrement);
        let (name, sign) = match op.spelling() {
            "++" => ("glsl_increment", '+'),
            _ => ("glsl_decrement", '-'),
        };
        if !is_postfix || self.body.statement == Some(id) {
            return Code::new(binding::ASSIGN, format!("{place} {sign}= 1"));
        }
        let ty = self.type_name(self.tree[id].ty);
        let header = format!("{ty} {name}(inout {ty} value)");
        let lines = self.capture(self.tree[id].span, |this| {
            this.out.open(&header);
            emit!(this.out, "{ty} before = value;");
            emit!(this.out, "value {sign}= 1;");
            this.out.line("return before;");
            this.out.close();
        });
        self.own_helpers.insert(header, lines);
        Code::call(name, [place])
    }

    fn unary(&mut self, id: ExprId, op: UnaryOp, operand: ExprId) -> Code {
        let operand = match op.writes() {
            true => self.place(operand),
            false => self.expression(operand),
        };
        let is_scalar = self.tree.types.scalars(self.tree[id].ty) == 1;
        match op {
            _ if op.writes() && !is_scalar => self.step_all(id, op, operand),
            UnaryOp::Plus => operand,
            UnaryOp::Complement => Code::binary(BinaryOp::Subtract, Code::atom("-1"), operand),
            UnaryOp::PostIncrement | UnaryOp::PostDecrement => operand.suffix(op.spelling()),
            _ => Code::prefix(op.spelling(), operand),
        }
    }

    pub fn helper_for(&self, op: BinaryOp, left: ExprId, right: ExprId) -> Option<&'static str> {
        let is_low_mask = |&word: &u32| word < 1 << 30 && (word + 1).is_power_of_two();
        match self.tree.constant(right) {
            Some(words) if op == BinaryOp::BitAnd && words.iter().all(is_low_mask) => {
                Some("low_bits")
            }
            _ if op == BinaryOp::Divide && self.needs_true_division(left, right) => Some("divide"),
            _ => operator_helper(op, self.scalar(left) == Some(Scalar::Uint)),
        }
    }

    fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId, ty: Type) -> Code {
        let ahead = self.run_left_side(op, left, right);
        let code = self.operation(op, left, right, ty);
        match ahead {
            Some(ahead) => Code::sequence(ahead, code),
            None => code,
        }
    }

    fn operation(&mut self, op: BinaryOp, left: ExprId, right: ExprId, result: Type) -> Code {
        if let Some(shifted) = self.shift_by_constant(op, left, right) {
            return shifted;
        }
        if let Some(helper) = self.helper_for(op, left, right) {
            return self.call_on_operands(helper, result, &[left, right]);
        }
        Code::binary(op, self.expression(left), self.expression(right))
    }

    /// A product or a quotient, where a shift by any count takes a loop.
    fn shift_by_constant(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Option<Code> {
        let (ty, counts) = (self.tree[left].ty, self.tree.constant(right)?);
        let is_plain = |&count: &u32| count == counts[0] && (2..=30).contains(&count);
        let power = counts
            .iter()
            .all(is_plain)
            .then(|| Code::atom((1 << counts[0]).to_string()))?;
        let helper = match (op, ty.scalar()?) {
            (BinaryOp::ShiftLeft, _) => {
                return Some(Code::binary(
                    BinaryOp::Multiply,
                    self.expression(left),
                    power,
                ));
            }
            (BinaryOp::ShiftRight, Scalar::Uint) => "uint_floor_divide",
            (BinaryOp::ShiftRight, _) => "floor_divide",
            _ => return None,
        };
        let arguments = vec![(self.expression(left), ty), (power, Type::INT)];
        Some(self.call_on_each(helper, ty, arguments))
    }

    fn assignment(&mut self, op: Option<BinaryOp>, target: ExprId, value: ExprId) -> Code {
        let place = self.place(target);
        let (op, value) = match op {
            Some(op) if self.helper_for(op, target, value).is_some() => {
                if self.place_has_effects(target) {
                    let what = format!("`{}=` on a place with side effects", op.spelling());
                    let help = "work out the index in a statement of its own";
                    return self.refuse(self.tree[target].span, what, help);
                }
                ("", self.binary(op, target, value, self.tree[target].ty))
            }
            op => (op.map_or("", BinaryOp::spelling), self.expression(value)),
        };
        let value = value.within(binding::ASSIGN);
        Code::new(binding::ASSIGN, format!("{place} {op}= {value}"))
    }

    /// SkSL's constructors take no more scalars than they need.
    fn construct(&mut self, ty: Type, parts: &[ExprId]) -> Code {
        let mut missing = self.tree.types.scalars(ty);
        let mut arguments = Vec::new();
        for &part in parts {
            let mut code = self.expression(part);
            if let (Some(to), Some(mut from)) = (ty.basic(), self.tree[part].ty.basic()) {
                if from.is_matrix() && !to.is_matrix() && missing <= from.rows.into() {
                    (code, from.columns) = (code.suffix("[0]"), 1);
                }
                if from.is_vector() && from.count() > missing {
                    code = code.suffix(&".xyzw"[..=missing as usize]);
                    from.rows = missing as u8;
                }
                missing = missing.saturating_sub(from.count());
                let helper = match (from.scalar, to.scalar) {
                    (Scalar::Uint, Scalar::Float) => Some("uint_to_float"),
                    (Scalar::Float, Scalar::Uint) => Some("float_to_uint"),
                    _ => None,
                };
                let converted = from.of(to.scalar);
                if let Some(helper) = helper {
                    code = self.call_on_each(helper, converted, vec![(code, Type::Basic(from))]);
                }
                let is_free =
                    from.scalar == to.scalar || from.scalar.is_integer() && to.scalar.is_integer();
                if converted == ty && (is_free || helper.is_some()) {
                    return code;
                }
            }
            arguments.push(code);
        }
        Code::call(&self.type_name(ty), arguments)
    }
}

//! Operators and conversions, in terms of the front end's.
//!
//! In SPIR-V the instruction, and not the type, says whether an integer is signed.

use shadelane_front::builtin;
use shadelane_front::scalar::{self, Operand, Scalars, normalize};
use shadelane_front::tree::{BinaryOp, UnaryOp};
use shadelane_front::types::{Basic, Scalar, Type};
use shadelane_ir::interface::ScalarKind::{self, Bool, Float, Int, Uint};
use shadelane_ir::{self as ir, SiteKind, Stage};
use smallvec::smallvec;
use spirv::Op;

use super::Reader;
use crate::binary::{Instruction, Result, require};

/// How to lower an instruction. Each kind is what its operands are taken as.
enum Form {
    Unary(UnaryOp, ScalarKind),
    Binary(BinaryOp, ScalarKind),
    Comparison(BinaryOp, ScalarKind),
    /// The opposite of a comparison of floats, which makes it true of NaNs.
    Unordered(BinaryOp),
    /// A conversion, from one kind to another.
    Conversion(ScalarKind, ScalarKind),
    Function(&'static str, ScalarKind),
    Derivative(&'static str),
    /// A dot product of integers, and whether a third operand is added.
    IntegerDot([ScalarKind; 2], bool),
}

fn form(op: Op) -> Option<Form> {
    use BinaryOp::*;
    use Form::*;
    Some(match op {
        Op::FNegate => Unary(UnaryOp::Negate, Float),
        Op::SNegate => Unary(UnaryOp::Negate, Int),
        Op::Not => Unary(UnaryOp::Complement, Uint),
        Op::LogicalNot => Unary(UnaryOp::Not, Bool),
        Op::FAdd => Binary(Add, Float),
        Op::FSub => Binary(Subtract, Float),
        Op::FDiv => Binary(Divide, Float),
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => Binary(Multiply, Float),
        Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix => {
            Binary(Multiply, Float)
        }
        Op::IAdd => Binary(Add, Uint),
        Op::ISub => Binary(Subtract, Uint),
        Op::IMul => Binary(Multiply, Uint),
        Op::UDiv => Binary(Divide, Uint),
        Op::SDiv => Binary(Divide, Int),
        Op::UMod => Binary(Remainder, Uint),
        Op::SRem => Binary(Remainder, Int),
        Op::ShiftLeftLogical => Binary(ShiftLeft, Uint),
        Op::ShiftRightLogical => Binary(ShiftRight, Uint),
        Op::ShiftRightArithmetic => Binary(ShiftRight, Int),
        Op::BitwiseAnd => Binary(BitAnd, Uint),
        Op::BitwiseOr => Binary(BitOr, Uint),
        Op::BitwiseXor => Binary(BitXor, Uint),
        Op::LogicalAnd => Binary(And, Bool),
        Op::LogicalOr => Binary(Or, Bool),
        Op::LogicalEqual => Comparison(Equal, Bool),
        Op::LogicalNotEqual => Comparison(NotEqual, Bool),
        Op::IEqual => Comparison(Equal, Uint),
        Op::INotEqual => Comparison(NotEqual, Uint),
        Op::ULessThan => Comparison(Less, Uint),
        Op::ULessThanEqual => Comparison(LessEqual, Uint),
        Op::UGreaterThan => Comparison(Greater, Uint),
        Op::UGreaterThanEqual => Comparison(GreaterEqual, Uint),
        Op::SLessThan => Comparison(Less, Int),
        Op::SLessThanEqual => Comparison(LessEqual, Int),
        Op::SGreaterThan => Comparison(Greater, Int),
        Op::SGreaterThanEqual => Comparison(GreaterEqual, Int),
        Op::FOrdEqual => Comparison(Equal, Float),
        Op::FUnordNotEqual => Comparison(NotEqual, Float),
        Op::FOrdLessThan => Comparison(Less, Float),
        Op::FOrdLessThanEqual => Comparison(LessEqual, Float),
        Op::FOrdGreaterThan => Comparison(Greater, Float),
        Op::FOrdGreaterThanEqual => Comparison(GreaterEqual, Float),
        Op::FUnordLessThan => Unordered(GreaterEqual),
        Op::FUnordLessThanEqual => Unordered(Greater),
        Op::FUnordGreaterThan => Unordered(LessEqual),
        Op::FUnordGreaterThanEqual => Unordered(Less),
        Op::ConvertFToU => Conversion(Float, Uint),
        Op::ConvertFToS => Conversion(Float, Int),
        Op::ConvertUToF => Conversion(Uint, Float),
        Op::ConvertSToF => Conversion(Int, Float),
        Op::UConvert => Conversion(Uint, Uint),
        Op::SConvert => Conversion(Int, Int),
        Op::FConvert => Conversion(Float, Float),
        Op::FMod => Function("mod", Float),
        Op::Dot => Function("dot", Float),
        Op::OuterProduct => Function("outerProduct", Float),
        Op::Transpose => Function("transpose", Float),
        Op::IsNan => Function("isnan", Float),
        Op::IsInf => Function("isinf", Float),
        Op::Any => Function("any", Bool),
        Op::All => Function("all", Bool),
        Op::BitReverse => Function("bitfieldReverse", Uint),
        Op::BitCount => Function("bitCount", Uint),
        Op::IAddCarry => Function("uaddCarry", Uint),
        Op::ISubBorrow => Function("usubBorrow", Uint),
        Op::UMulExtended => Function("umulExtended", Uint),
        Op::SMulExtended => Function("imulExtended", Int),
        Op::BitFieldInsert => Function("bitfieldInsert", Uint),
        Op::BitFieldUExtract => Function("bitfieldExtract", Uint),
        Op::BitFieldSExtract => Function("bitfieldExtract", Int),
        Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => Derivative("dFdx"),
        Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => Derivative("dFdy"),
        Op::Fwidth | Op::FwidthFine | Op::FwidthCoarse => Derivative("fwidth"),
        Op::SDot | Op::SDotAccSat => IntegerDot([Int, Int], op == Op::SDotAccSat),
        Op::UDot | Op::UDotAccSat => IntegerDot([Uint, Uint], op == Op::UDotAccSat),
        Op::SUDot | Op::SUDotAccSat => IntegerDot([Int, Uint], op == Op::SUDotAccSat),
        _ => return None,
    })
}

/// The type of the same width and shape, and of this kind. Only an integer's kind can change.
fn of_kind(ty: Basic, kind: ScalarKind) -> Result<Basic> {
    let scalar = match ty.scalar {
        own if own.kind() == kind => Some(own),
        own if own.is_integer() && matches!(kind, Int | Uint) => Scalar::sized(kind, own.bits()),
        _ => None,
    };
    let scalar =
        scalar.ok_or_else(|| format!("it cannot take a {}", Type::Basic(ty).glsl_name()))?;
    Ok(Basic { scalar, ..ty })
}

impl Reader<'_> {
    pub(super) fn operand_as(&mut self, id: u32, kind: ScalarKind) -> Result<Operand> {
        let operand = self.operand(id)?;
        self.retag(operand, kind)
    }

    fn retag(&mut self, mut operand: Operand, kind: ScalarKind) -> Result<Operand> {
        if operand.kind() != kind {
            operand.ty = of_kind(operand.ty, kind)?;
            let m = &mut self.math();
            (operand.values.iter_mut())
                .for_each(|value| *value = normalize(m, operand.ty.scalar, *value));
        }
        Ok(operand)
    }

    /// An operand as an instruction's result, whose type may have the other sign or another width.
    pub(super) fn result(
        &mut self,
        instruction: &Instruction,
        operand: Operand,
    ) -> Result<Scalars> {
        let wanted = self.ty(instruction.take::<1>()?[0])?.basic()?;
        require!(
            operand.ty.has_shape_of(wanted),
            "its operands do not fit its type"
        );
        let operand = self.retag(operand, wanted.scalar.kind())?;
        Ok(match operand.ty == wanted {
            true => operand.values,
            false => scalar::construct(&mut self.math(), wanted, &[operand]),
        })
    }

    fn pair(&mut self, instruction: &Instruction, kind: ScalarKind) -> Result<[Operand; 2]> {
        let [_, _, a, b] = instruction.take()?;
        let pair = [self.operand_as(a, kind)?, self.operand_as(b, kind)?];
        require!(
            pair[0].ty == pair[1].ty,
            "its operands have different types"
        );
        Ok(pair)
    }

    pub(super) fn arithmetic(&mut self, instruction: &Instruction) -> Result<Option<Scalars>> {
        let Some(form) = form(instruction.op) else {
            return self.other_arithmetic(instruction);
        };
        let [ty, _, first] = instruction.take()?;
        let result = match form {
            Form::Unary(op, kind) => {
                let operand = self.operand_as(first, kind)?;
                Operand {
                    values: scalar::unary(&mut self.math(), op, &operand),
                    ..operand
                }
            }
            Form::Binary(op, kind) => {
                let operands = [
                    self.operand_as(first, kind)?,
                    self.operand_as(instruction.take::<4>()?[3], kind)?,
                ];
                self.operator(op, operands)?
            }
            Form::Comparison(op, kind) => {
                let [a, b] = self.pair(instruction, kind)?;
                return Ok(Some(scalar::compare_each(&mut self.math(), op, &a, &b)));
            }
            Form::Unordered(op) => {
                let [a, b] = self.pair(instruction, Float)?;
                let opposite = scalar::compare_each(&mut self.math(), op, &a, &b);
                return Ok(Some(self.negations(&opposite)));
            }
            Form::Conversion(from, to) => {
                let (operand, ty) = (
                    self.operand_as(first, from)?,
                    of_kind(self.ty(ty)?.basic()?, to)?,
                );
                require!(
                    operand.ty.has_shape_of(ty),
                    "its operand does not fit its type"
                );
                let operands = [operand];
                let converted = Operand {
                    ty,
                    values: scalar::construct(&mut self.math(), ty, &operands),
                };
                if from == Float {
                    self.trace_site(SiteKind::Conversion, &operands, &converted);
                }
                converted
            }
            Form::Function(name, kind) => {
                return self.function_of(instruction, name, kind).map(Some);
            }
            Form::Derivative(name) => {
                require!(
                    self.module.stage == Stage::Fragment,
                    "only a fragment shader has derivatives"
                );
                return self.function_of(instruction, name, Float).map(Some);
            }
            Form::IntegerDot(kinds, adds) => self.integer_dot(instruction, kinds, adds)?,
        };
        self.result(instruction, result).map(Some)
    }

    fn operator(&mut self, op: BinaryOp, operands: [Operand; 2]) -> Result<Operand> {
        let [a, b] = [operands[0].ty, operands[1].ty];
        let is_shift = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
        let ty = match op {
            _ if a.scalar != b.scalar && !is_shift => None,
            BinaryOp::Multiply if b.is_scalar() => Some(a),
            BinaryOp::Multiply if a.is_matrix() => (a.columns == b.rows).then_some(Basic {
                columns: b.columns,
                ..a
            }),
            BinaryOp::Multiply if b.is_matrix() => {
                (a.rows == b.rows).then_some(Basic::vector(a.scalar, b.columns))
            }
            _ => a.has_shape_of(b).then_some(a),
        };
        let ty = ty.ok_or("its operands do not fit each other")?;
        let result = Operand {
            ty,
            values: scalar::binary(&mut self.math(), op, &operands[0], &operands[1]),
        };
        self.trace_site(SiteKind::Operation(op.spelling()), &operands, &result);
        Ok(result)
    }

    /// Calls a built-in function. Gives its result, if it has one, and the words of its `out` parameters.
    pub(super) fn builtin(
        &mut self,
        name: &'static str,
        args: &[Operand],
    ) -> Result<(Option<Operand>, Scalars)> {
        let Some((ty, mut values)) = builtin::call(&mut self.math(), name, args) else {
            let types = Vec::from_iter(args.iter().map(|arg| Type::Basic(arg.ty).glsl_name()));
            return Err(format!("there is no `{name}({})`", types.join(", ")));
        };
        let result = ty.basic().map(|ty| Operand {
            ty,
            values: values.drain(..ty.words() as usize).collect(),
        });
        if let Some(result) = &result {
            self.trace_site(SiteKind::Operation(name), args, result);
        }
        Ok((result, values))
    }

    /// As `builtin`, with the instruction's result: a struct, if there are `out` parameters.
    pub(super) fn builtin_result(
        &mut self,
        instruction: &Instruction,
        name: &'static str,
        args: &[Operand],
    ) -> Result<Scalars> {
        match self.builtin(name, args)? {
            (Some(result), outs) if outs.is_empty() => self.result(instruction, result),
            (Some(result), outs) => Ok(result.values.into_iter().chain(outs).collect()),
            // GLSL's extended products give the high words first.
            (None, mut outs) => {
                outs.rotate_left(args[0].values.len());
                Ok(outs)
            }
        }
    }

    fn function_of(
        &mut self,
        instruction: &Instruction,
        name: &'static str,
        kind: ScalarKind,
    ) -> Result<Scalars> {
        // A bit field's offset and width come last.
        let (ids, mut args) = (instruction.from(2), Vec::new());
        let counts = if name.starts_with("bitfield") && ids.len() > 2 {
            2
        } else {
            0
        };
        for &id in &ids[..ids.len() - counts] {
            args.push(self.operand_as(id, kind)?);
        }
        for &id in &ids[ids.len() - counts..] {
            args.push(self.integer_as(id, Scalar::Int)?);
        }
        self.builtin_result(instruction, name, &args)
    }

    pub(super) fn integer_as(&mut self, id: u32, scalar: Scalar) -> Result<Operand> {
        Ok(Operand {
            ty: Basic::vector(scalar, 1),
            values: smallvec![self.integer(id)?],
        })
    }

    fn integer_dot(
        &mut self,
        instruction: &Instruction,
        kinds: [ScalarKind; 2],
        adds: bool,
    ) -> Result<Operand> {
        let [ty, _, a, b] = instruction.take()?;
        let ty = of_kind(self.ty(ty)?.basic()?, kinds[0])?;
        let mut factors = [self.operand_as(a, kinds[0])?, self.operand_as(b, kinds[1])?];
        for factor in factors
            .iter_mut()
            .filter(|own| own.ty.is_scalar() && own.ty.scalar.bits() == 32)
        {
            *factor = builtin::unpacked(&mut self.math(), factor);
        }
        require!(
            factors[0].ty.has_shape_of(factors[1].ty),
            "its operands do not fit each other"
        );
        let dot = builtin::integer_dot(&mut self.math(), ty.scalar, factors.each_ref());
        if !adds {
            return Ok(dot);
        }
        let addend = self.operand_as(instruction.take::<5>()?[4], kinds[0])?;
        require!(
            addend.ty == dot.ty && !ty.scalar.is_wide(),
            "a saturating sum of that type is not supported"
        );
        Ok(Operand {
            values: builtin::saturating_sum(&mut self.math(), &dot, &addend),
            ..dot
        })
    }

    fn negations(&mut self, values: &[ir::Value]) -> Scalars {
        values
            .iter()
            .map(|&value| self.builder.op(ir::Op::BNot, &[value]))
            .collect()
    }

    /// The instructions that GLSL has no one operator for.
    fn other_arithmetic(&mut self, instruction: &Instruction) -> Result<Option<Scalars>> {
        Ok(Some(match instruction.op {
            Op::Bitcast => {
                let [ty, _, operand] = instruction.take()?;
                let (ty, operand) = (self.ty(ty)?.basic()?, self.operand(operand)?);
                let bits =
                    |ty: Basic| (ty.scalar != Scalar::Bool).then(|| ty.count() * ty.scalar.bits());
                require!(
                    bits(ty).is_some() && bits(ty) == bits(operand.ty),
                    "its operand has another size"
                );
                scalar::reinterpret(&mut self.math(), ty, &operand)
            }
            Op::QuantizeToF16 => {
                let operand = self.operand_as(instruction.take::<3>()?[2], Float)?;
                operand
                    .values
                    .iter()
                    .map(|&value| self.builder.op(ir::Op::RoundHalf, &[value]))
                    .collect()
            }
            Op::FOrdNotEqual | Op::FUnordEqual => {
                let ([a, b], m) = (self.pair(instruction, Float)?, &mut self.math());
                let [less, greater] = [BinaryOp::Less, BinaryOp::Greater]
                    .map(|op| scalar::compare_each(m, op, &a, &b));
                let differ: Scalars = less
                    .into_iter()
                    .zip(greater)
                    .map(|pair| m.op(ir::Op::BOr, &[pair.0, pair.1]))
                    .collect();
                if instruction.op == Op::FOrdNotEqual {
                    differ
                } else {
                    self.negations(&differ)
                }
            }
            Op::FRem => {
                let ([a, b], m) = (self.pair(instruction, Float)?, &mut self.math());
                let remainder = |(&x, &y): (&ir::Value, &ir::Value)| {
                    let quotient = m.op(ir::Op::FDiv, &[x, y]);
                    let whole = m.op(ir::Op::Trunc, &[quotient]);
                    let multiple = m.unfused_product(y, whole);
                    let rest = m.sub(x, multiple);
                    normalize(m, a.ty.scalar, rest)
                };
                a.values.iter().zip(&b.values).map(remainder).collect()
            }
            Op::SMod => {
                let operands = self.pair(instruction, Int)?;
                let (divisor, remainder) = (
                    operands[1].clone(),
                    self.operator(BinaryOp::Remainder, operands)?,
                );
                let modulus = self.with_sign_of(remainder, &divisor);
                self.result(instruction, modulus)?
            }
            _ => return Ok(None),
        }))
    }

    /// Adds the divisor to each remainder that has the other sign.
    fn with_sign_of(&mut self, remainder: Operand, divisor: &Operand) -> Operand {
        let (ty, m) = (remainder.ty, &mut self.math());
        let zero = Operand {
            ty,
            values: smallvec![m.word(0); ty.words() as usize],
        };
        let tests = [
            (BinaryOp::Less, &remainder),
            (BinaryOp::Greater, &remainder),
            (BinaryOp::Less, divisor),
        ];
        let [is_below, is_above, descends] =
            tests.map(|(op, own)| scalar::compare_each(m, op, own, &zero));
        let mut values = scalar::binary(m, BinaryOp::Add, &remainder, divisor);
        for (word, value) in values.iter_mut().enumerate() {
            let at = word / ty.scalar.words() as usize;
            let differs = m.select(descends[at], is_above[at], is_below[at]);
            *value = m.select(differs, *value, remainder.values[word]);
        }
        Operand { ty, values }
    }
}

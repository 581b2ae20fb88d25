//! The extended instructions: `GLSL.std.450`, and printing.

use shadelane_front::printing::Printer;
use shadelane_front::scalar::{Operand, Scalars};
use shadelane_front::types::{Basic, Scalar};
use shadelane_ir::interface::ScalarKind::{self, Float, Int, Uint};
use shadelane_ir::{self as ir, Input, Stage, Value, samples};
use smallvec::smallvec;
use spirv::GlslStd450Op as Glsl;

use super::{Item, Reader, Set};
use crate::binary::{Instruction, Result, require};

/// GLSL's name for a function, and what its first operand is taken as.
fn function(op: Glsl) -> Option<(&'static str, ScalarKind)> {
    use Glsl::*;
    let name = match op {
        Round | RoundEven => "roundEven",
        Trunc => "trunc",
        FAbs | SAbs => "abs",
        FSign | SSign => "sign",
        Floor => "floor",
        Ceil => "ceil",
        Fract => "fract",
        Radians => "radians",
        Degrees => "degrees",
        Sin => "sin",
        Cos => "cos",
        Tan => "tan",
        Asin => "asin",
        Acos => "acos",
        Atan | Atan2 => "atan",
        Sinh => "sinh",
        Cosh => "cosh",
        Tanh => "tanh",
        Asinh => "asinh",
        Acosh => "acosh",
        Atanh => "atanh",
        Pow => "pow",
        Exp => "exp",
        Log => "log",
        Exp2 => "exp2",
        Log2 => "log2",
        Sqrt => "sqrt",
        InverseSqrt => "inversesqrt",
        Determinant => "determinant",
        MatrixInverse => "inverse",
        Modf | ModfStruct => "modf",
        FMin | NMin | UMin | SMin => "min",
        FMax | NMax | UMax | SMax => "max",
        FClamp | NClamp | UClamp | SClamp => "clamp",
        FMix => "mix",
        Step => "step",
        SmoothStep => "smoothstep",
        Fma => "fma",
        Frexp | FrexpStruct => "frexp",
        Ldexp => "ldexp",
        PackSnorm4x8 => "packSnorm4x8",
        PackUnorm4x8 => "packUnorm4x8",
        PackSnorm2x16 => "packSnorm2x16",
        PackUnorm2x16 => "packUnorm2x16",
        PackHalf2x16 => "packHalf2x16",
        UnpackSnorm2x16 => "unpackSnorm2x16",
        UnpackUnorm2x16 => "unpackUnorm2x16",
        UnpackHalf2x16 => "unpackHalf2x16",
        UnpackSnorm4x8 => "unpackSnorm4x8",
        UnpackUnorm4x8 => "unpackUnorm4x8",
        Length => "length",
        Distance => "distance",
        Cross => "cross",
        Normalize => "normalize",
        FaceForward => "faceforward",
        Reflect => "reflect",
        Refract => "refract",
        FindILsb => "findLSB",
        FindSMsb | FindUMsb => "findMSB",
        _ => return None,
    };
    let kind = match op {
        SAbs | SSign | SMin | SMax | SClamp | FindSMsb => Int,
        UMin | UMax | UClamp | FindILsb | FindUMsb => Uint,
        _ if name.starts_with("unpack") => Uint,
        _ => Float,
    };
    Some((name, kind))
}

impl Reader<'_> {
    pub(super) fn extended(&mut self, instruction: &Instruction) -> Result {
        let [_, _, set, number] = instruction.take()?;
        match *self.item(set)? {
            Item::Set(Set::Glsl) => {
                let op = Glsl::from_u32(number)
                    .ok_or_else(|| format!("GLSL.std.450 has no instruction {number}"))?;
                let values = self.glsl_function(instruction, op)?;
                self.define(instruction, values)
            }
            Item::Set(Set::Printing) => self.print(instruction),
            Item::Set(Set::DebugInfo) => self.debug_line(instruction),
            Item::Set(Set::NonSemantic) => Ok(()),
            _ => Err(format!("%{set} is not an instruction set")),
        }
    }

    fn glsl_function(&mut self, instruction: &Instruction, op: Glsl) -> Result<Scalars> {
        let Some((name, kind)) = function(op) else {
            return self.interpolation(instruction, op);
        };
        if matches!(op, Glsl::Modf | Glsl::Frexp) {
            let [.., x, out] = instruction.take::<6>()?;
            let (args, out) = ([self.operand_as(x, Float)?], self.pointer(out)?);
            let (result, second) = self.builtin(name, &args)?;
            self.store(&out, &second)?;
            return Ok(result.map(|result| result.values).unwrap_or_default());
        }
        let mut args: Vec<Operand> = Vec::with_capacity(3);
        for &id in instruction.from(4) {
            let mut arg = self.operand_as(
                id,
                if op == Glsl::Ldexp && !args.is_empty() {
                    Int
                } else {
                    kind
                },
            )?;
            // These two may take an operand of any width.
            match (op, args.len()) {
                (Glsl::Ldexp, 1) if arg.ty.scalar.bits() < 32 => arg.ty.scalar = Scalar::Int,
                (Glsl::Refract, 2) => arg.ty.scalar = args[0].ty.scalar,
                _ => {}
            }
            args.push(arg);
        }
        self.builtin_result(instruction, name, &args)
    }

    /// An input at another place in its pixel, by its slopes.
    fn interpolation(&mut self, instruction: &Instruction, op: Glsl) -> Result<Scalars> {
        let is_known = matches!(
            op,
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset
        );
        require!(
            is_known && self.module.stage == Stage::Fragment,
            "{op:?} is not supported here"
        );
        let pointer = self.pointer(instruction.take::<5>()?[4])?;
        let value = Operand {
            ty: pointer.ty.basic()?,
            values: self.load(&pointer)?,
        };
        let place: [Value; 2] = match op {
            Glsl::InterpolateAtCentroid => return Ok(value.values),
            Glsl::InterpolateAtSample => {
                let (sample, count) = (
                    self.integer(instruction.take::<6>()?[5])?,
                    self.input(Input::SampleCount),
                );
                samples::position(&mut self.builder, count, sample)
            }
            _ => {
                let offset = self.operand_as(instruction.take::<6>()?[5], Float)?;
                [0, 1].map(|axis| self.math().with_float(ir::Op::FAdd, offset.at(axis), 0.5))
            }
        };
        let [x, y] = [0, 1].map(|axis| {
            let own = self.input(Input::SamplePosition(axis as u32));
            self.math().sub(place[axis], own)
        });
        let offset = Operand {
            ty: Basic::vector(value.ty.scalar, 2),
            values: smallvec![x, y],
        };
        if self.is_linear(instruction.operands[4]) {
            return self.builtin_result(instruction, "interpolateAtOffset", &[value, offset]);
        }
        // With perspective, only the value over w is linear, and so is 1 / w.
        let inverse_w = self.input(Input::FragCoord(3));
        let over_w = value
            .values
            .iter()
            .map(|&own| self.builder.op(ir::Op::FMul, &[own, inverse_w]));
        let over_w = Scalars::from_iter(over_w);
        let mut extrapolate = |own: Value| {
            [(ir::Op::Ddx, x), (ir::Op::Ddy, y)]
                .into_iter()
                .fold(own, |sum, (op, step)| {
                    let slope = self.builder.op(op, &[own]);
                    self.builder.op(ir::Op::Fma, &[slope, step, sum])
                })
        };
        let (inverse_w, over_w) = (
            extrapolate(inverse_w),
            Scalars::from_iter(over_w.into_iter().map(extrapolate)),
        );
        let moved = over_w
            .into_iter()
            .map(|own| self.builder.op(ir::Op::FDiv, &[own, inverse_w]))
            .collect();
        Ok(moved)
    }

    /// Whether a pointer leads into an input that is not interpolated with perspective.
    fn is_linear(&self, pointer: u32) -> bool {
        let chains = self.instructions[..self.current]
            .iter()
            .rev()
            .filter(|own| {
                matches!(
                    own.op,
                    spirv::Op::AccessChain | spirv::Op::InBoundsAccessChain
                )
            });
        let variable = chains.fold(pointer, |id, own| match *own.operands {
            [_, result, base, ..] if result == id => base,
            _ => id,
        });
        [spirv::Decoration::NoPerspective, spirv::Decoration::Flat]
            .into_iter()
            .any(|own| self.annotations.has(variable, own))
    }

    fn print(&mut self, instruction: &Instruction) -> Result {
        let format = self.text(instruction.take::<5>()?[4])?.to_string();
        let arguments: Vec<_> = instruction
            .from(5)
            .iter()
            .map(|&id| self.operand(id))
            .collect::<Result<_>>()?;
        self.afford(format.len() / 16)?;
        let module = &mut self.module;
        let printer = self
            .printer
            .get_or_insert_with(|| Printer::new(&mut module.memories, &mut module.interface));
        printer.print(&mut self.builder, &mut module.interface, format, &arguments);
        Ok(())
    }
}

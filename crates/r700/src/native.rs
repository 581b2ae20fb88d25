//! The chip's own operations, as they stand in the IR.
//!
//! Its floats flush denormals and it has two kinds of multiply, so the IR's float ops do not
//! describe it. These ops are opaque to the shared passes, and are folded with the simulator's
//! own arithmetic. Integer ops, selects and sign changes are the IR's.

use std::fmt;

use shadelane_ir::{Inst, Op, TRUE};

use crate::isa::{AluOp, Condition, Domain, Meaning, Test, saturate, swizzle};

/// The meaning of an `Op::Native1` or its kin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Native {
    /// An op of one or two sources, with no modifiers.
    Alu(AluOp),
    Saturate,
    /// The adder of this dot product. Its four operands are the products.
    Sum(AluOp),
    /// One result of `CUBE`, from a direction.
    Cube(u8),
    /// A channel of the vector of a constant buffer that the operand indexes.
    Constant {
        buffer: u8,
        channel: u8,
    },
    /// A comparison of floats.
    Test(Condition),
}

pub(crate) const ADD: Native = Native::Alu(AluOp::Add);
pub(crate) const MUL: Native = Native::Alu(AluOp::MulIeee);

const CONDITIONS: [Condition; 4] = [
    Condition::Equal,
    Condition::NotEqual,
    Condition::Greater,
    Condition::GreaterEqual,
];

impl Native {
    pub fn of(inst: &Inst) -> Option<Self> {
        use Op::*;
        let is_native = matches!(inst.op, Native1 | Native2 | Native3 | Native4 | NativeTest);
        is_native.then(|| Self::from_imm(inst.imm))?
    }

    fn from_imm(imm: u32) -> Option<Self> {
        let [tag, first, second, _] = imm.to_le_bytes();
        let op = || AluOp::ALL.get(usize::from(first)).copied();
        Some(match tag {
            1 => Native::Alu(op()?),
            2 => Native::Saturate,
            3 => Native::Sum(op()?),
            4 => Native::Cube(first),
            5 => Native::Constant {
                buffer: first,
                channel: second,
            },
            6 => Native::Test(*CONDITIONS.get(usize::from(first))?),
            _ => return None,
        })
    }

    pub fn imm(self) -> u32 {
        u32::from_le_bytes(match self {
            Native::Alu(op) => [1, op as u8, 0, 0],
            Native::Saturate => [2, 0, 0, 0],
            Native::Sum(op) => [3, op as u8, 0, 0],
            Native::Cube(result) => [4, result, 0, 0],
            Native::Constant { buffer, channel } => [5, buffer, channel, 0],
            Native::Test(condition) => [6, condition as u8, 0, 0],
        })
    }

    pub fn op(self) -> Op {
        match self {
            Native::Alu(op) if op.sources() == 2 => Op::Native2,
            Native::Alu(_) | Native::Saturate | Native::Constant { .. } => Op::Native1,
            Native::Cube(_) => Op::Native3,
            Native::Sum(_) => Op::Native4,
            Native::Test(_) => Op::NativeTest,
        }
    }

    pub fn commutes(self) -> bool {
        use AluOp::*;
        matches!(
            self,
            Native::Alu(Add | Mul | MulIeee | MaxDx10 | MinDx10)
                | Native::Test(Condition::Equal | Condition::NotEqual)
        )
    }

    /// Whether the result is a float that has been flushed.
    pub fn is_arithmetic(self) -> bool {
        match self {
            Native::Alu(op) => matches!(op.meaning(), Meaning::Real(_)),
            Native::Saturate | Native::Sum(_) | Native::Cube(_) => true,
            Native::Constant { .. } | Native::Test(_) => false,
        }
    }

    pub fn evaluate(self, [a, b, c, d]: [u32; 4]) -> Option<u32> {
        match self {
            Native::Alu(op) => op.evaluate([a, b, 0]),
            Native::Saturate => Some(saturate(a)),
            Native::Sum(_) => {
                let lanes = [a, b, c, d].map(|product| [product, 1f32.to_bits(), 0]);
                Some(AluOp::Dot4Ieee.evaluate_four(lanes)?[0])
            }
            Native::Cube(result) => {
                let lanes = [c, c, a, b].map(|first| [first, 0, 0]);
                Some(AluOp::CubeFace.evaluate_four(lanes)?[usize::from(result)])
            }
            Native::Constant { .. } => None,
            Native::Test(condition) => {
                Some(TRUE * u32::from(Test(condition, Domain::Float).passes(a, b)))
            }
        }
    }
}

impl fmt::Display for Native {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Native::Alu(op) => f.write_str(op.name()),
            Native::Saturate => f.write_str("SATURATE"),
            Native::Sum(op) => write!(f, "{}.sum", op.name()),
            Native::Cube(result) => write!(f, "CUBE.{}", swizzle::letter(result)),
            Native::Constant { buffer, channel } => {
                write!(f, "CB{buffer}.{}", swizzle::letter(channel))
            }
            Native::Test(condition) => {
                write!(f, "TEST_{}", ["E", "NE", "GT", "GE"][condition as usize])
            }
        }
    }
}

/// The IR's text with each native op by its name, not its number.
pub(crate) fn name_natives(text: &str) -> String {
    let named = |line: &str| {
        let (result, op) = line.split_once("= native")?;
        let (imm, operands) = op.split_once('#')?.1.split_once(' ')?;
        let native = Native::from_imm(imm.parse().ok()?)?;
        Some(format!("{result}= {native} {operands}"))
    };
    let lines = text
        .lines()
        .map(|line| named(line).unwrap_or_else(|| line.to_owned()));
    lines.map(|line| line + "\n").collect()
}

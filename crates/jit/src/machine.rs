//! The machine layer: a flat list of instructions on virtual registers, in SSA form.
//!
//! Each instruction works on one vector or one scalar. A label takes parameters, which each edge
//! to it gives. Every loop is one stretch of the list, from its label to the jump back.

use std::fmt;

use shadelane_ir::{AtomicOp, Op};

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Vector,
    /// Only on targets with mask registers.
    Mask,
    /// A word or a pointer. A scalar bool is 0 or 1.
    Scalar,
}

impl Class {
    pub(crate) const ALL: [Class; 3] = [Class::Vector, Class::Mask, Class::Scalar];
}

/// A virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Var(pub u32);

impl Var {
    pub(crate) const NONE: Var = Var(u32::MAX);

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct VarInfo {
    pub class: Class,
    /// Whether it is a vector whose lanes are all equal.
    pub is_splat: bool,
    /// Where it can always be found, if no instruction defines it.
    pub fixed: Option<Place>,
}

/// Where an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// A register of the operand's class, by its hardware number.
    Register(u8),
    /// At this byte of the frame. A scalar takes eight bytes.
    Frame(u32),
    /// One word at this byte of the frame, which stands for every lane.
    Splat(u32),
    /// The same in every lane.
    Constant(u32),
}

impl Place {
    /// The number of an operand that is in a register, as its constraints asked.
    #[inline]
    pub(crate) fn register(self) -> u8 {
        match self {
            Place::Register(register) => register,
            _ => unreachable!("{self:?} should be a register"),
        }
    }
}

/// What an instruction does. Each line lists the operands; one in brackets may be left off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Action {
    /// A simple IR op that gives a vector, with its operands.
    Vector(Op),
    /// `a, b, mask, otherwise`: an IR op where the mask is set. Only with mask registers.
    Merged(Op),
    /// `mask, a`: `a` where the mask is set, and otherwise 0.
    Keep,
    /// `a, b, c, [mask]`. Outside the mask it gives `c`. A mask needs mask registers.
    Fma {
        negates_product: bool,
        negates_addend: bool,
    },
    /// `a, b`: `if a < b { a } else { b }`.
    Lesser,
    /// `a, b`: `if a > b { a } else { b }`.
    Greater,
    /// `a`: a shift by the immediate, which is from 1 to 31.
    Shift(Op),
    /// `a`: the eight bits of each lane from the immediate up, which is 8 or 16.
    Byte,
    /// `a, b, [mask]`: an IR comparison, false outside the mask. A mask needs mask registers.
    Compare {
        op: Op,
        negated: bool,
    },
    /// `BAnd`, `BOr`, `BXor`, `BNot` or `Select` on masks.
    Logic(Op),
    /// `a, b`: `!a & b` on masks.
    AndNot,

    /// An IR op on scalars that is not a comparison or `BNot`, with its operands.
    Scalar(Op),
    /// The test's operands: 1 if it passes, and otherwise 0.
    Flag(Test),
    /// `scalar`: a vector of it.
    Broadcast,
    /// `vector`: its lane 0, as a scalar.
    FirstLane,
    /// `flag`: a mask of all lanes or none.
    FlagToMask,

    /// `pointer, index, [len]`: a scalar or a vector of one word, or of 0 unless `index < len`.
    LoadOne(Class),
    /// `pointer, start, [mask]`. For this and the next three, the immediate is added to `start`.
    LoadRow,
    /// `pointer, start`: a hint, which may be left out.
    Prefetch,
    /// `pointer, start, offsets`.
    LoadWindow,
    /// `pointer, start, value, [mask]`.
    StoreRow,
    /// `pointer, indices, mask`.
    Gather,
    /// `pointer, indices, value, mask`.
    Scatter,
    /// `pointer, indices, value, mask`: adds to words that only this thread can see.
    ScatterAdd,
    /// `indices, value, expected, mask`, on the memory that the immediate names. The host does it.
    Atomic(AtomicOp),
    Fence,
    /// Takes the immediate off the fuel, and calls the host if that runs out.
    Poll,

    /// The label that the immediate names.
    Label,
    /// Takes the edge that the immediate names.
    Jump,
    /// The test's operands: takes the edge that the immediate names if it passes.
    Branch(Test),
}

/// A condition that all lanes share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Test {
    /// `a, b`: an integer comparison of scalars.
    Compare { op: Op, negated: bool },
    /// `mask, [mask]`: whether any lane of either is set.
    Any { negated: bool },
}

pub(crate) const MAX_OPERANDS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub action: Action,
    pub count: u8,
    pub result: Var,
    pub operands: [Var; MAX_OPERANDS],
    pub imm: u32,
}

impl Instruction {
    #[inline]
    pub(crate) fn operands(&self) -> &[Var] {
        &self.operands[..self.count as usize]
    }
}

#[derive(Debug, Default)]
pub(crate) struct LabelInfo {
    pub params: Vec<Var>,
    pub position: u32,
    /// The position of the jump back, if it starts a loop.
    pub loop_end: Option<u32>,
    /// The edge that is most often taken, and so should need no moves.
    pub main_edge: Option<u32>,
    /// Whether the code from here to the next label is rarely run.
    pub is_cold: bool,
}

#[derive(Debug)]
pub(crate) struct Edge {
    pub label: u32,
    pub args: Vec<Var>,
    pub position: u32,
}

/// A kernel's code. It returns by running off the end.
#[derive(Debug, Default)]
pub(crate) struct Code {
    pub instructions: Vec<Instruction>,
    pub vars: Vec<VarInfo>,
    pub labels: Vec<LabelInfo>,
    pub edges: Vec<Edge>,
}

impl Code {
    fn names(&self, vars: &[Var]) -> String {
        let name = |var: &Var| match self.vars[var.index()] {
            VarInfo {
                fixed: Some(Place::Constant(bits)),
                ..
            } => format!("{bits:#x}"),
            VarInfo {
                class: Class::Vector,
                ..
            } => format!("v{}", var.0),
            VarInfo {
                class: Class::Mask, ..
            } => format!("k{}", var.0),
            VarInfo {
                class: Class::Scalar,
                ..
            } => format!("s{}", var.0),
        };
        vars.iter().map(name).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for instruction in &self.instructions {
            let Instruction {
                action,
                result,
                imm,
                ..
            } = *instruction;
            if action == Action::Label {
                writeln!(
                    f,
                    "L{imm}({}):",
                    self.names(&self.labels[imm as usize].params)
                )?;
                continue;
            }
            write!(f, "    ")?;
            if result != Var::NONE {
                write!(f, "{} = ", self.names(&[result]))?;
            }
            write!(f, "{action:?} {}", self.names(instruction.operands()))?;
            if let Action::Jump | Action::Branch(_) = action {
                let edge = &self.edges[imm as usize];
                write!(f, " -> L{}({})", edge.label, self.names(&edge.args))?;
            } else if imm != 0 {
                write!(f, " #{imm}")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

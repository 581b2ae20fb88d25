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
    /// The slot that must hold it from its definition on, for a later strip.
    pub kept_in: Option<Place>,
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
    /// At this byte of the current gang's frame.
    Gang(u32),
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
    PseudoMin,
    /// `a, b`: `if a > b { a } else { b }`.
    PseudoMax,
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
    /// `a, b`: `!a & b` on masks. With no mask registers, `b` may be any vector.
    AndNot,

    /// An IR op on scalars that is not a comparison or `BNot`, with its operands.
    Scalar(Op),
    /// The test's operands: 1 if it passes, and otherwise 0.
    Flag(Test),
    /// `scalar`: a vector of it.
    Broadcast,
    /// `vector`: its lane 0, as a scalar.
    FirstLane,
    /// `vector, lane`: that lane in every lane, from the gang that the immediate names.
    OneLane,
    /// `flag`: a mask of all lanes or none.
    FlagToMask,

    /// `pointer, index, [len]`: a scalar or a vector of one word, or of 0 unless `index < len`.
    LoadOne(Class),
    /// `pointer, start, [mask]`. For this and the next four, the immediate is added to `start`.
    LoadRow,
    /// `pointer, start`: a hint, which may be left out.
    Prefetch,
    /// `pointer, start, offsets`.
    LoadWindow,
    /// `pointer, start, value, [mask]`.
    StoreRow,
    /// `pointer, start, value`: its lower or upper lanes.
    StoreHalf {
        is_upper: bool,
    },
    /// `pointer, indices, mask`.
    Gather,
    /// `pointer, indices`: the half that the immediate names.
    LoadPairs,
    /// `a, b`: the first word of each pair, or with an immediate of 1 the second.
    Unzip,
    /// `pointer, indices, value, mask`.
    Scatter,
    /// `pointer, indices, value, mask`: updates words that only this thread can see.
    ScatterUpdate(AtomicOp),
    /// `indices, value, expected, mask`, on the memory that the immediate names. The host does it.
    Atomic(AtomicOp),
    Fence,
    /// Takes the immediate off the fuel, and calls the host if that runs out.
    Poll,

    /// Every vector finishes what comes before it, and only then starts what comes after.
    Barrier,

    /// The current gang's place in its step. Loop fission replaces it.
    GangIndex,
    /// `set`: makes its first gang the current one, and gives that one's index. The immediate is
    /// the size of a gang's frame.
    EnterGang,
    /// `scalar`: the same, without its lowest set bit.
    ClearLowestBit,
    /// `a`: the same value.
    Copy,
    /// The scalar at the byte of the frame that the immediate names.
    LoadFrame,
    /// `scalar`: puts it there.
    StoreFrame,
    /// `a`: puts it at the byte of the current gang's frame that the immediate names.
    StoreGang,

    /// The label that the immediate names.
    Label,
    /// Takes the edge that the immediate names.
    Jump,
    /// The test's operands: takes the edge that the immediate names if it passes.
    Branch(Test),
}

impl Action {
    /// Whether its first operand is the address of a memory.
    pub(crate) fn takes_pointer(self) -> bool {
        use Action::*;
        matches!(
            self,
            LoadOne(_) | LoadRow | Prefetch | LoadWindow | LoadPairs | Gather
        ) || matches!(
            self,
            StoreRow | StoreHalf { .. } | Scatter | ScatterUpdate(_)
        )
    }
}

/// A condition that all lanes share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Test {
    /// `a, b`: an integer comparison of scalars.
    Compare { op: Op, negated: bool },
    /// `mask, [mask]`: whether any lane of either is set.
    Any { negated: bool },
}

impl Test {
    pub(crate) fn negated(mut self) -> Self {
        let (Test::Compare { negated, .. } | Test::Any { negated }) = &mut self;
        *negated = !*negated;
        self
    }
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
    pub(crate) fn new(action: Action, result: Var, operands: &[Var], imm: u32) -> Self {
        Self {
            action,
            count: operands.len() as u8,
            result,
            operands: std::array::from_fn(|i| operands.get(i).copied().unwrap_or(Var::NONE)),
            imm,
        }
    }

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
    /// Whether it starts a loop over the gangs.
    pub is_strip: bool,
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
    #[inline]
    pub(crate) fn class(&self, var: Var) -> Class {
        self.vars[var.index()].class
    }

    pub(crate) fn new_var(&mut self, class: Class) -> Var {
        self.vars.push(VarInfo {
            class,
            is_splat: false,
            fixed: None,
            kept_in: None,
        });
        Var(self.vars.len() as u32 - 1)
    }

    /// A value that is always found at `place`.
    pub(crate) fn new_fixed(&mut self, class: Class, place: Place) -> Var {
        let var = self.new_var(class);
        self.vars[var.index()].fixed = Some(place);
        var
    }

    /// The edge that a jump or a branch takes.
    #[inline]
    pub(crate) fn edge_of(&self, instruction: &Instruction) -> Option<&Edge> {
        let transfers = matches!(instruction.action, Action::Jump | Action::Branch(_));
        transfers.then(|| &self.edges[instruction.imm as usize])
    }

    /// Each argument of an edge, with the parameter that it gives.
    pub(crate) fn flows<'a>(&'a self, edge: &'a Edge) -> impl Iterator<Item = (Var, Var)> + 'a {
        let params = &self.labels[edge.label as usize].params;
        edge.args.iter().copied().zip(params.iter().copied())
    }

    /// An instruction's result, or a label's parameters.
    #[inline]
    pub(crate) fn definitions<'a>(&'a self, instruction: &'a Instruction) -> &'a [Var] {
        match (instruction.action, &instruction.result) {
            (Action::Label, _) => &self.labels[instruction.imm as usize].params,
            (_, &Var::NONE) => &[],
            (_, result) => std::slice::from_ref(result),
        }
    }

    /// Sets the positions of labels, edges and the ends of loops from the instructions.
    pub(crate) fn renumber(&mut self) {
        for label in &mut self.labels {
            (label.position, label.loop_end) = (u32::MAX, None);
        }
        for (position, instruction) in (0..).zip(&self.instructions) {
            match instruction.action {
                Action::Label => self.labels[instruction.imm as usize].position = position,
                Action::Jump | Action::Branch(_) => {
                    let edge = &mut self.edges[instruction.imm as usize];
                    let label = &mut self.labels[edge.label as usize];
                    edge.position = position;
                    label.loop_end = (label.position < position).then_some(position);
                }
                _ => {}
            }
        }
    }

    fn names(&self, vars: &[Var]) -> String {
        let name = |var: &Var| match self.vars[var.index()] {
            VarInfo {
                fixed: Some(Place::Constant(bits)),
                ..
            } => format!("{bits:#x}"),
            VarInfo {
                fixed: Some(Place::Gang(offset)),
                ..
            } => format!("gang[{offset}]"),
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

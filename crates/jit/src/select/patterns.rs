//! Picks the instruction for each value, once, however many vectors will run it.
//!
//! The function is read backwards. An instruction may absorb the ops that feed it, and those are
//! then never asked for.

use shadelane_ir::{
    AtomicOp, Function, Inst, Memory, MemoryId, Node, Op, Region, Table, Type, Value,
};
use shadelane_lanes::Lowered;
use shadelane_opt::{Divergence, Inflows, Uniformity};

use super::branches::Decision;
use super::forms::{self, Known, Signals, is_integer_comparison, scalar_operands};
use crate::machine::{Action, Class, MAX_OPERANDS, Test};
use crate::target::Target;

/// The shapes in which an instruction can read a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    /// A vector or a mask.
    Wide,
    Scalar,
    /// A vector with no signalling NaN.
    Quiet,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Operand(pub Value, pub Form);

/// An instruction whose operands are still IR values. A memory op's pointer is left out.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pattern {
    pub action: Action,
    pub count: u8,
    pub operands: [Operand; MAX_OPERANDS],
    /// A value that is constant for each vector, and gives the immediate.
    pub imm: Option<Value>,
}

impl Pattern {
    pub(super) fn new(action: Action, form: Form, values: &[Value]) -> Self {
        let operand = |i| Operand(values.get(i).copied().unwrap_or_default(), form);
        Self {
            action,
            count: values.len() as u8,
            operands: std::array::from_fn(operand),
            imm: None,
        }
    }

    fn wide(action: Action, values: &[Value]) -> Self {
        Self::new(action, Form::Wide, values)
    }

    pub(super) fn operands(&self) -> &[Operand] {
        &self.operands[..self.count as usize]
    }
}

/// The choices for a whole function.
pub(super) struct Choices<'a> {
    pub function: &'a Function,
    pub memories: &'a Table<MemoryId, Memory>,
    pub target: &'a Target,
    pub uniformity: Uniformity,
    pub is_scalar: Table<Value, bool>,
    pub known: Known,
    /// Whether all the vectors of a step have the same value, so that one copy serves.
    pub is_shared: Table<Value, bool>,
    pub patterns: Table<Value, Option<Pattern>>,
    /// How many chosen instructions, tests and edges read each value, in each form.
    pub readers: Table<Value, [u32; 3]>,
    /// One for each `if`, last first.
    pub decisions: Vec<Decision>,
    inflows: Inflows,
    signals: Signals,
    uses: Table<Value, u32>,
    /// The region that lists each instruction, and the one being read.
    regions: Table<Value, u32>,
    region: u32,
    region_count: u32,
}

impl<'a> Choices<'a> {
    pub(super) fn new(kernel: &'a Lowered, target: &'a Target) -> Self {
        let (function, memories) = (kernel.module.entry(), &kernel.module.memories);
        let uniformity = Uniformity::new(function, memories, &[]);
        let (len, inflows) = (function.insts.len(), Inflows::new(function));
        let mut choices = Self {
            function,
            memories,
            target,
            is_scalar: forms::scalars(function, &uniformity, &inflows),
            known: Known::new(function, kernel.shape.vectors),
            is_shared: forms::shared(function, &uniformity),
            uniformity,
            patterns: Table::filled(None, len),
            readers: Table::filled([0; 3], len),
            decisions: Vec::new(),
            inflows,
            signals: Signals::new(function),
            uses: function.use_counts(),
            regions: Table::filled(0, len),
            region: 0,
            region_count: 0,
        };
        choices.read_region(&function.body);
        choices
    }

    /// The form in which a value is computed.
    pub(super) fn native(&self, value: Value) -> Form {
        if self.is_scalar[value] {
            Form::Scalar
        } else {
            Form::Wide
        }
    }

    pub(super) fn is_read(&self, value: Value) -> bool {
        self.readers[value] != [0; 3]
    }

    pub(super) fn ask(&mut self, operands: &[Operand]) {
        for &Operand(value, form) in operands {
            self.readers[value][form as usize] += 1;
        }
    }

    /// Asks for all that flows into some results or parameters.
    fn ask_inflows(&mut self, joins: &[Value]) {
        for &join in joins {
            let form = self.native(join) as usize;
            self.inflows
                .of(join)
                .for_each(|value| self.readers[value][form] += 1);
        }
    }

    fn read_region(&mut self, region: &Region) {
        self.region_count += 1;
        let here = self.region_count;
        for node in &region.nodes {
            if let Node::Inst(value) = node {
                self.regions[*value] = here;
            }
        }
        for node in region.nodes.iter().rev() {
            self.region = here;
            if let Node::Inst(value) = *node {
                self.choose(value);
                continue;
            }
            self.ask_inflows(node.results());
            match node {
                Node::If(node) => {
                    let decision = self.decide(node);
                    for arm in decision.layout.arms(node).into_iter().rev() {
                        self.read_region(arm);
                    }
                    self.decisions.push(decision);
                }
                Node::Loop(node) => {
                    self.ask_inflows(&node.params);
                    self.read_region(&node.body);
                }
                _ => node.regions().for_each(|inner| self.read_region(inner)),
            }
        }
    }

    fn choose(&mut self, value: Value) {
        let inst = &self.function.insts[value];
        let is_given = matches!(inst.op, Op::LaneIndex | Op::Length | Op::Rare);
        if is_given || self.known.has(value) || !(inst.op.has_effect() || self.is_read(value)) {
            return;
        }
        let pattern = match inst.op {
            op if op.names_memory() => self.memory(value, inst),
            Op::Fence => Pattern::wide(Action::Fence, &[]),
            Op::Barrier => Pattern::wide(Action::Barrier, &[]),
            Op::GangIndex => Pattern::wide(Action::GangIndex, &[]),
            Op::Poll => Pattern::wide(Action::Poll, &[]),
            _ if self.is_scalar[value] => self.scalar(inst),
            _ if inst.ty == Type::Bool => self.mask(value, inst),
            _ => self.vector(value, inst),
        };
        self.ask(pattern.operands());
        self.patterns[value] = Some(pattern);
    }

    /// The definition of `value`, if nothing else needs it and it runs here anyway.
    pub(super) fn absorb(&self, value: Value) -> Option<&'a Inst> {
        let is_private = self.uses[value] == 1 && self.regions[value] == self.region;
        (is_private && !self.known.has(value)).then(|| &self.function.insts[value])
    }

    /// Like `absorb`, for a vector or mask that must not be computed more often than it was.
    fn absorb_into(&self, user: Value, value: Value) -> Option<&'a Inst> {
        let is_alike = self.is_shared[user] == self.is_shared[value];
        self.absorb(value)
            .filter(|_| is_alike && !self.is_scalar[value])
    }

    /// The operand of `value` if `op` defines it, else `value`; and which of the two.
    fn strip(&self, op: Op, value: Value) -> (Value, bool) {
        let inst = &self.function.insts[value];
        if inst.op == op {
            (inst.operands[0], true)
        } else {
            (value, false)
        }
    }

    /// The form in which `Any` reads its operand.
    pub(super) fn any_operand(&self, mask: Value) -> Operand {
        let is_flag =
            self.is_scalar[mask] && self.uniformity.divergence(mask) < Divergence::Varying;
        Operand(mask, if is_flag { Form::Scalar } else { Form::Wide })
    }

    fn scalar(&self, inst: &Inst) -> Pattern {
        let (negated, a) = (false, inst.operands[0]);
        let action = match inst.op {
            Op::FirstLane => return Pattern::wide(Action::FirstLane, &[a]),
            Op::Any => {
                let form = self.any_operand(a).1;
                return Pattern::new(Action::Flag(Test::Any { negated }), form, &[a]);
            }
            op if is_integer_comparison(op) => Action::Flag(Test::Compare { op, negated }),
            op => Action::Scalar(op),
        };
        Pattern::new(action, Form::Scalar, inst.args())
    }

    /// Whether an atomic op needs neither a lock nor its result, and so no call to the host.
    fn is_plain_update(&self, value: Value, inst: &Inst) -> bool {
        self.target.updates_memory
            && !matches!(
                inst.atomic,
                AtomicOp::Swap | AtomicOp::CompareSwap | AtomicOp::Insert
            )
            && !self.is_read(value)
            && !self.memories[inst.memory()].is_bound()
    }

    fn memory(&self, value: Value, inst: &Inst) -> Pattern {
        let class = if self.is_scalar[value] {
            Class::Scalar
        } else {
            Class::Vector
        };
        let (action, may_drop_last) = match inst.op {
            Op::LoadOne => (Action::LoadOne(class), true),
            Op::LoadRow => (Action::LoadRow, true),
            Op::StoreRow => (Action::StoreRow, true),
            Op::StoreHalf => {
                let is_upper = self.function.constant(inst.operands[2]) == Some(1);
                (Action::StoreHalf { is_upper }, false)
            }
            Op::LoadWindow => (Action::LoadWindow, false),
            Op::Prefetch => (Action::Prefetch, false),
            Op::Gather => (Action::Gather, false),
            Op::LoadPairs => {
                return Pattern {
                    imm: Some(inst.operands[1]),
                    ..Pattern::wide(Action::LoadPairs, &inst.operands[..1])
                };
            }
            Op::Scatter => (Action::Scatter, false),
            Op::AtomicLanes if self.is_plain_update(value, inst) => {
                let [index, operand, _, mask] = inst.operands;
                return Pattern::wide(Action::ScatterUpdate(inst.atomic), &[index, operand, mask]);
            }
            Op::AtomicLanes => (Action::Atomic(inst.atomic), false),
            op => unreachable!("`{}` is not in lane form", op.name()),
        };
        let mut pattern = Pattern::wide(action, inst.args());
        let last = inst
            .args()
            .last()
            .and_then(|&last| self.function.constant(last));
        pattern.count -=
            u8::from((may_drop_last && last == Some(u32::MAX)) || inst.op == Op::StoreHalf);
        for operand in &mut pattern.operands[..scalar_operands(inst.op)] {
            operand.1 = Form::Scalar;
        }
        // A small step forwards cannot wrap, so the address can take it.
        let start = &self.function.insts[inst.operands[0]];
        let is_checked = inst.op == Op::LoadOne && pattern.count == 2;
        if scalar_operands(inst.op) > 0 && start.op == Op::IAdd && !is_checked {
            let [a, b, ..] = start.operands;
            let is_small = |step| self.known.is_below(step, 1 << 20);
            if let Some((base, step)) = [(a, b), (b, a)].into_iter().find(|pair| is_small(pair.1)) {
                (pattern.operands[0].0, pattern.imm) = (base, Some(step));
            }
        }
        pattern
    }

    /// A comparison that `user` can do itself, perhaps negated.
    fn comparison(&self, user: Value, value: Value) -> Option<(Action, [Value; 2])> {
        let mut inst = self.absorb_into(user, value)?;
        let negated = inst.op == Op::BNot;
        if negated {
            inst = self.absorb_into(user, inst.operands[0])?;
        }
        let (op, [a, b, ..]) = (inst.op, inst.operands);
        is_comparison(op).then_some((Action::Compare { op, negated }, [a, b]))
    }

    fn mask(&self, value: Value, inst: &Inst) -> Pattern {
        let (op, [a, b, ..]) = (inst.op, inst.operands);
        match op {
            Op::BNot => match self.comparison(value, a) {
                Some((Action::Compare { op, negated }, args)) => {
                    let negated = !negated;
                    Pattern::wide(Action::Compare { op, negated }, &args)
                }
                _ => Pattern::wide(Action::Logic(op), &[a]),
            },
            Op::BAnd => {
                for (test, mask) in [(b, a), (a, b)] {
                    if let Some((action, [x, y])) = self.comparison(value, test)
                        && self.target.has_mask_registers
                    {
                        return Pattern::wide(action, &[x, y, mask]);
                    }
                }
                match (self.strip(Op::BNot, a), self.strip(Op::BNot, b)) {
                    (_, (inner, true)) => Pattern::wide(Action::AndNot, &[inner, a]),
                    ((inner, true), _) => Pattern::wide(Action::AndNot, &[inner, b]),
                    _ => Pattern::wide(Action::Logic(op), &[a, b]),
                }
            }
            _ if is_comparison(op) => {
                Pattern::wide(Action::Compare { op, negated: false }, &[a, b])
            }
            _ => Pattern::wide(Action::Logic(op), inst.args()),
        }
    }

    fn vector(&mut self, value: Value, inst: &Inst) -> Pattern {
        let (op, [a, b, c, _]) = (inst.op, inst.operands);
        match (op, self.function.constant(b)) {
            (Op::Fma, _) => {
                let [a, b, c] = [a, b, c].map(|arg| self.strip(Op::FNeg, arg));
                let action = Action::Fma {
                    negates_product: a.1 != b.1,
                    negates_addend: c.1,
                };
                Pattern::wide(action, &[a.0, b.0, c.0])
            }
            // The adders are idler than the multipliers.
            (Op::FMul, Some(0x4000_0000)) => Pattern::wide(Action::Vector(Op::FAdd), &[a, a]),
            (Op::FMin | Op::FMax, constant) => self.extremum(op, a, b, constant),
            (Op::PseudoMin, _) => Pattern::wide(Action::PseudoMin, &[a, b]),
            (Op::PseudoMax, _) => Pattern::wide(Action::PseudoMax, &[a, b]),
            (Op::Unzip, _) => Pattern::wide(Action::Unzip, &[a, b]),
            (Op::OneLane, _) => Pattern::wide(Action::OneLane, &[a, b]),
            (Op::OtherVector, _) => Pattern::wide(Action::Vector(Op::Or), &[a, a]),
            (Op::Select, _) => self.selection(value, a, b, c),
            (Op::Shl | Op::SShr | Op::UShr, Some(1..32)) => Pattern {
                imm: Some(b),
                ..Pattern::wide(Action::Shift(op), &[a])
            },
            (Op::And, Some(0xff)) => match self.absorb_into(value, a) {
                Some(&Inst {
                    op: Op::UShr,
                    operands: [word, count, ..],
                    ..
                }) if matches!(self.function.constant(count), Some(8 | 16)) => Pattern {
                    imm: Some(count),
                    ..Pattern::wide(Action::Byte, &[word])
                },
                _ => Pattern::wide(Action::Vector(op), &[a, b]),
            },
            _ => Pattern::wide(Action::Vector(op), inst.args()),
        }
    }

    fn extremum(&mut self, op: Op, a: Value, b: Value, constant: Option<u32>) -> Pattern {
        // A plain comparison falls back on the constant, which is wrong only against the other zero.
        let (plain, wrong_zero) = match op {
            Op::FMin => (Action::PseudoMin, 0),
            _ => (Action::PseudoMax, 1 << 31),
        };
        let is_plain =
            constant.is_some_and(|bits| bits != wrong_zero && !f32::from_bits(bits).is_nan());
        if is_plain
            && (self.target.has_plain_extrema
                || self.signals.may_signal(self.function, &self.inflows, a))
        {
            return Pattern::wide(plain, &[a, b]);
        }
        let mut pattern = Pattern::wide(Action::Vector(op), &[a, b]);
        for operand in &mut pattern.operands[..2] {
            if self.target.needs_quiet_operands
                && self
                    .signals
                    .may_signal(self.function, &self.inflows, operand.0)
            {
                operand.1 = Form::Quiet;
            }
        }
        pattern
    }

    fn selection(&self, value: Value, mask: Value, a: Value, b: Value) -> Pattern {
        let test = &self.function.insts[mask];
        match (test.op, [test.operands[0], test.operands[1]]) {
            (Op::FLt, pair) if pair == [a, b] => return Pattern::wide(Action::PseudoMin, &[a, b]),
            (Op::FLt, pair) if pair == [b, a] => return Pattern::wide(Action::PseudoMax, &[a, b]),
            _ => {}
        }
        if self.function.constant(b) == Some(0) {
            return Pattern::wide(Action::Keep, &[mask, a]);
        }
        if self.function.constant(a) == Some(0) && !self.target.has_mask_registers {
            return Pattern::wide(Action::AndNot, &[mask, b]);
        }
        match self.absorb_into(value, a) {
            Some(fma)
                if fma.op == Op::Fma && fma.operands[2] == b && self.target.has_mask_registers =>
            {
                let [x, y] = [0, 1].map(|factor| self.strip(Op::FNeg, fma.operands[factor]));
                let action = Action::Fma {
                    negates_product: x.1 != y.1,
                    negates_addend: false,
                };
                Pattern::wide(action, &[x.0, y.0, b, mask])
            }
            Some(&Inst {
                op,
                operands: [x, y, ..],
                ..
            }) if self.target.has_mask_registers && is_mergeable(op) => {
                Pattern::wide(Action::Merged(op), &[x, y, mask, b])
            }
            _ => Pattern::wide(Action::Vector(Op::Select), &[mask, a, b]),
        }
    }
}

fn is_comparison(op: Op) -> bool {
    is_integer_comparison(op) || matches!(op, Op::FEq | Op::FNe | Op::FLt | Op::FLe)
}

/// The ops of two operands that are one instruction wherever there are mask registers.
fn is_mergeable(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        FAdd | FSub | FMul | FDiv | IAdd | ISub | And | Or | Xor | Permute
    )
}

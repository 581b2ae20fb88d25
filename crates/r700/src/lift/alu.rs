//! Lifts ALU clauses. Modifiers and fused ops come apart, for selection to put together afresh.

use shadelane_ir::{Op, TRUE, Type, Value};

use super::{Lifter, PREDICATE, declined};
use crate::Error;
use crate::isa::{
    Alu, AluOp, Condition, Control, Domain, GENERAL_REGISTERS, Group, Meaning, ONE, Operand,
    Source, TRANS, Test,
};
use crate::native::{ADD, MUL, Native};
use crate::unit::Home;

/// What lasts only as long as a clause.
#[derive(Default)]
struct Clause {
    forwarded: [Value; 5],
    temporaries: [[Value; 4]; 4],
    /// Each element of AR.
    address: [Value; 4],
    /// The test that decides the mask after the clause.
    passes: Option<Value>,
}

/// The sources of each slot of a group.
type Sources = [[Value; 3]; 5];

fn temporary(register: u8) -> Option<usize> {
    usize::from(register).checked_sub(GENERAL_REGISTERS)
}

/// What an instruction does that cannot be lifted.
fn obstacle(alu: &Alu) -> Option<&'static str> {
    let indexes_other = |source: &Source| {
        source.relative
            && !matches!(source.operand(), Operand::Register(r) if temporary(r).is_none())
    };
    let writes_other = alu.relative && alu.writes && temporary(alu.register).is_some();
    let has_effect = alu.op.is_predicate() || alu.op.loads_address() || alu.relative;
    match alu.op.meaning() {
        Meaning::Unmodelled => Some(alu.op.name()),
        Meaning::Address(_) if alu.op != AluOp::MovaInt => Some(alu.op.name()),
        _ if alu.uses_address() && alu.index_mode > 3 => Some("indexing by anything but AR"),
        _ if writes_other || alu.sources().iter().any(indexes_other) => {
            Some("indexing of anything but general registers")
        }
        _ if alu.predicate != 0 && has_effect => Some("a predicate on this instruction"),
        _ => None,
    }
}

impl Lifter<'_> {
    /// Gives the test that the clause narrows the mask by, if it does.
    pub(super) fn alu_clause(&mut self, control: &Control) -> Result<Option<Value>, Error> {
        let mut clause = Clause::default();
        for (word, group) in control.placed_groups() {
            if control.locks.iter().any(|lock| lock.mode == 3) {
                return Err(declined(word, "constants indexed by the loop counter"));
            }
            for (alu, word) in group.instructions.iter().zip((word..).step_by(2)) {
                obstacle(alu).map_or(Ok(()), |what| Err(declined(word, what)))?;
            }
            if clause.passes.is_some() {
                return Err(declined(word, "a group after the mask has changed"));
            }
            self.group(control, group, &mut clause, word)?;
            if self.survey.is_unbounded {
                return Err(declined(
                    word,
                    "an index of registers that has no upper bound",
                ));
            }
        }
        Ok(clause.passes)
    }

    fn group(
        &mut self,
        control: &Control,
        group: &Group,
        clause: &mut Clause,
        word: u32,
    ) -> Result<(), Error> {
        let mut sources = Sources::default();
        for (slot, alu) in group.slots() {
            for (value, source) in sources[slot].iter_mut().zip(alu.sources()) {
                *value = self.source(source, alu.index_mode, control, group, clause);
            }
        }
        if group.instructions[0].op == AluOp::CubeFace && !is_direction(group) {
            return Err(declined(word, "a CUBE whose sources are not zzxy and yxzz"));
        }
        let is_predicated = group.instructions.iter().any(|alu| alu.predicate != 0);
        let predicate = is_predicated.then(|| {
            let index = self.builder.word(0);
            self.builder.load(Type::Bool, PREDICATE, index)
        });
        for (slot, alu) in group.slots() {
            let runs =
                predicate
                    .filter(|_| alu.predicate != 0)
                    .map(|predicate| match alu.predicate {
                        3 => predicate,
                        _ => self.builder.op(Op::BNot, &[predicate]),
                    });
            let mut result = self.result(alu, slot, &sources, runs, clause);
            result = self.scaled(result, Alu::SCALES[usize::from(alu.output_modifier)]);
            if alu.clamp {
                result = self.native(Native::Saturate, &[result]);
            }
            clause.forwarded[slot] = self.unless_skipped(runs, result, clause.forwarded[slot]);
            if alu.writes {
                self.destination(alu, result, runs, clause);
            }
        }
        Ok(())
    }

    fn unless_skipped(&mut self, runs: Option<Value>, new: Value, old: Value) -> Value {
        runs.map_or(new, |runs| self.builder.op(Op::Select, &[runs, new, old]))
    }

    fn destination(&mut self, alu: &Alu, result: Value, runs: Option<Value>, clause: &mut Clause) {
        let (register, channel) = (alu.register, alu.channel);
        let home = Home { register, channel };
        if let Some(temporary) = temporary(register) {
            let held = &mut clause.temporaries[temporary][usize::from(channel)];
            *held = self.unless_skipped(runs, result, *held);
        } else if alu.relative {
            self.store_indexed(
                home,
                clause.address[usize::from(alu.index_mode) % 4],
                result,
            );
        } else {
            let old = if runs.is_some() {
                self.load(home)
            } else {
                result
            };
            let value = self.unless_skipped(runs, result, old);
            self.write(home, value);
        }
    }

    fn source(
        &mut self,
        source: &Source,
        index_mode: u8,
        control: &Control,
        group: &Group,
        clause: &Clause,
    ) -> Value {
        let channel = source.channel;
        let mut value = match source.operand() {
            Operand::Register(register) => match temporary(register) {
                Some(temporary) => clause.temporaries[temporary][usize::from(channel)],
                None if source.relative => self.load_indexed(
                    Home { register, channel },
                    clause.address[usize::from(index_mode) % 4],
                ),
                None => self.load(Home { register, channel }),
            },
            Operand::Constant { window, offset } => {
                let lock = control.locks[usize::from(window)];
                let vector = self.builder.word(lock.vector(offset).unwrap_or(0));
                let buffer = lock.buffer;
                self.native(Native::Constant { buffer, channel }, &[vector])
            }
            Operand::Inline(bits) => self.builder.word(bits),
            Operand::Literal => self.builder.word(group.literals[usize::from(channel)]),
            Operand::PreviousVector => clause.forwarded[usize::from(channel)],
            Operand::PreviousScalar => clause.forwarded[TRANS],
            Operand::Invalid => unreachable!("the validator refuses it"),
        };
        for (applies, op) in [(source.absolute, Op::FAbs), (source.negate, Op::FNeg)] {
            if applies {
                value = self.builder.op(op, &[value]);
            }
        }
        value
    }

    fn scaled(&mut self, value: Value, scale: f32) -> Value {
        if scale == 1.0 {
            return value;
        }
        let scale = self.builder.float(scale);
        self.native(MUL, &[value, scale])
    }

    fn test(&mut self, Test(condition, domain): Test, a: Value, b: Value) -> Value {
        let op = match (condition, domain) {
            (_, Domain::Float) => return self.native(Native::Test(condition), &[a, b]),
            (Condition::Equal, _) => Op::IEq,
            (Condition::NotEqual, _) => Op::INe,
            (Condition::Greater, Domain::Signed) => Op::SLt,
            (Condition::GreaterEqual, Domain::Signed) => Op::SLe,
            (Condition::Greater, _) => Op::ULt,
            (Condition::GreaterEqual, _) => Op::ULe,
        };
        self.builder.op(op, &[b, a])
    }

    fn either(&mut self, condition: Value, choices: [u32; 2]) -> Value {
        let [yes, no] = choices.map(|bits| self.builder.word(bits));
        self.builder.op(Op::Select, &[condition, yes, no])
    }

    /// What a slot computes, before its output modifiers.
    fn result(
        &mut self,
        alu: &Alu,
        slot: usize,
        sources: &Sources,
        runs: Option<Value>,
        clause: &mut Clause,
    ) -> Value {
        let [a, b, c] = sources[slot];
        let args = &sources[slot][..alu.op.sources()];
        let vector_slots = [0, 1, 2, 3].map(|slot| sources[slot]);
        match alu.op.meaning() {
            Meaning::Bits(_) if alu.op == AluOp::NotInt => {
                let ones = self.builder.word(TRUE);
                self.builder.op(Op::Xor, &[a, ones])
            }
            Meaning::Real(_) | Meaning::Bits(_) => self.native(Native::Alu(alu.op), args),
            Meaning::Shared(op) => self.builder.op(op, args),
            Meaning::Move => a,
            Meaning::MulAdd(multiply, scale) => {
                let product = self.native(Native::Alu(multiply), &[a, b]);
                let sum = self.native(ADD, &[product, c]);
                self.scaled(sum, scale)
            }
            Meaning::Set(test) | Meaning::Mask(test) => {
                let is_set = matches!(alu.op.meaning(), Meaning::Set(_));
                let passes = self.test(test, a, b);
                self.either(passes, [if is_set { ONE } else { TRUE }, 0])
            }
            Meaning::Choose(test) => {
                let zero = self.builder.word(0);
                let passes = self.test(test, a, zero);
                self.builder.op(Op::Select, &[passes, b, c])
            }
            Meaning::Predicate(test) => {
                let passes = self.test(test, a, b);
                clause.passes = alu.updates_mask.then_some(passes);
                if alu.updates_predicate {
                    self.set_predicate(passes);
                }
                self.either(passes, [0, ONE])
            }
            Meaning::Kill(test) => {
                let passes = self.test(test, a, b);
                let kills = runs.map_or(passes, |runs| self.builder.op(Op::BAnd, &[runs, passes]));
                self.builder.begin_if(kills);
                self.builder.op(Op::Discard, &[]);
                self.builder.end_if(&[]);
                self.either(passes, [ONE, 0])
            }
            Meaning::Dot(multiply) => {
                let product = |[a, b, _]: [Value; 3]| self.native(Native::Alu(multiply), &[a, b]);
                let products = vector_slots.map(product);
                self.native(Native::Sum(alu.op), &products)
            }
            Meaning::Max4 => {
                let [first, rest @ ..] = vector_slots.map(|sources| sources[0]);
                let max = |most, next| self.native(Native::Alu(AluOp::Max), &[most, next]);
                rest.into_iter().fold(first, max)
            }
            Meaning::Cube => {
                let direction = [2, 3, 0].map(|slot| sources[slot][0]);
                self.native(Native::Cube(slot as u8), &direction)
            }
            Meaning::Address(_) => {
                clause.address[usize::from(alu.channel)] = a;
                a
            }
            Meaning::Nothing | Meaning::Unmodelled => self.builder.word(0),
        }
    }
}

/// Whether the sources of a `CUBE` are one direction, laid out as the op expects.
fn is_direction(group: &Group) -> bool {
    let sources = |slot: usize| &group.instructions[slot].sources[..2];
    let [x, y, z] = [2, 3, 0].map(|slot| sources(slot)[0]);
    [[z, y], [z, x], [x, z], [y, z]]
        .iter()
        .enumerate()
        .all(|(slot, pair)| sources(slot) == pair)
}

//! Comparisons, and the selects, branches and kills that absorb them.
//!
//! A boolean is all ones or 0.

use shadelane_ir::{self as ir, Op, TRUE, Value};

use super::Selector;
use super::fetch::Key;
use crate::isa::Condition::{Equal, Greater, GreaterEqual, NotEqual};
use crate::isa::Domain::{Float, Signed, Unsigned};
use crate::isa::{AluOp, Meaning, ONE, Test};
use crate::machine::{Inst, Origin, Src};
use crate::native::Native;

/// A test and its operands.
#[derive(Clone, Copy)]
struct Comparison(Test, [Src; 2]);

impl Comparison {
    /// The opposite test. An ordered test of floats has none, because of NaN.
    fn inverse(self) -> Option<Self> {
        let Comparison(Test(condition, domain), [a, b]) = self;
        let (condition, sources) = match condition {
            Equal => (NotEqual, [a, b]),
            NotEqual => (Equal, [a, b]),
            _ if domain == Float => return None,
            Greater => (GreaterEqual, [b, a]),
            GreaterEqual => (Greater, [b, a]),
        };
        Some(Comparison(Test(condition, domain), sources))
    }

    fn inst(self, family: fn(Meaning) -> Option<Test>) -> Inst {
        Inst::alu(op_of(self.0, family), &self.1, None)
    }

    /// As a `CND` test of one operand against 0, and whether that is its opposite.
    fn against_zero(self) -> Option<(Test, Src, bool)> {
        let Comparison(Test(condition, domain), [a, b]) = self;
        let constant = |source: Src| match source.origin {
            Origin::Bits(bits) if domain == Float && bits << 1 == 0 => Some(0),
            Origin::Bits(bits) => Some(bits),
            _ => None,
        };
        let (condition, operand, is_opposite) = match (condition, domain, constant(a), constant(b))
        {
            (Equal | NotEqual, _, _, Some(0)) => (Equal, a, condition == NotEqual),
            (Equal | NotEqual, _, Some(0), _) => (Equal, b, condition == NotEqual),
            (_, Float | Signed, _, Some(0)) => (condition, a, false),
            (_, Float, Some(0), _) => (condition, b.negated(), false),
            (Greater, Signed, Some(0), _) => (GreaterEqual, b, true),
            (GreaterEqual, Signed, Some(0), _) | (Greater, Signed, Some(1), _) => {
                (Greater, b, true)
            }
            (GreaterEqual, Signed, _, Some(1)) => (Greater, a, false),
            (Greater, Unsigned, _, Some(0)) | (GreaterEqual, Unsigned, _, Some(1)) => {
                (Equal, a, true)
            }
            (Greater, Unsigned, Some(1), _) => (Equal, b, false),
            _ => return None,
        };
        let domain = if domain == Float { Float } else { Signed };
        (!operand.absolute).then_some((Test(condition, domain), operand, is_opposite))
    }
}

/// Picks out the test of one family of ops.
macro_rules! family {
    ($family:ident) => {
        |meaning| match meaning {
            Meaning::$family(test) => Some(test),
            _ => None,
        }
    };
}

fn op_of(test: Test, family: fn(Meaning) -> Option<Test>) -> AluOp {
    AluOp::meaning_is(|meaning| family(meaning) == Some(test)).expect("each family has each test")
}

impl Selector<'_> {
    fn comparison(&self, value: Value) -> Option<Comparison> {
        let inst = self.definition(value);
        let [a, b, ..] = inst.operands;
        let test = match (inst.op, Native::of(inst)) {
            (_, Some(Native::Test(condition))) => {
                let sources = [a, b].map(|operand| self.modified(operand));
                return Some(Comparison(Test(condition, Float), sources));
            }
            (Op::IEq, _) => Test(Equal, Signed),
            (Op::INe, _) => Test(NotEqual, Signed),
            (Op::SLt, _) => Test(Greater, Signed),
            (Op::SLe, _) => Test(GreaterEqual, Signed),
            (Op::ULt, _) => Test(Greater, Unsigned),
            (Op::ULe, _) => Test(GreaterEqual, Unsigned),
            _ => return None,
        };
        Some(Comparison(test, [self.plain(b), self.plain(a)]))
    }

    fn negation_of(&self, value: Value) -> Option<Value> {
        let inst = self.definition(value);
        (inst.op == Op::BNot).then_some(inst.operands[0])
    }

    /// A test of a boolean, and whether it passes when that is true.
    fn test_of(&self, condition: Value) -> (Comparison, bool) {
        if let Some(opposite) = self.negation_of(condition) {
            let (test, sense) = self.test_of(opposite);
            return (test, !sense);
        }
        let is_set = Comparison(
            Test(NotEqual, Signed),
            [self.plain(condition), Src::bits(0)],
        );
        (self.comparison(condition).unwrap_or(is_set), true)
    }

    /// The test of a branch, and whether it passes when the condition is true. If the chip allows,
    /// that is as `wanted`.
    pub(super) fn predicate(&self, condition: Value, wanted: bool) -> (Inst, bool) {
        let (test, sense) = self.test_of(condition);
        let inverse = test.inverse().filter(|_| sense != wanted);
        let inst = Inst {
            span: self.span,
            ..inverse.unwrap_or(test).inst(family!(Predicate))
        };
        (inst, sense != inverse.is_some())
    }

    /// Kills the pixels whose condition is `when`.
    pub(super) fn kill(&mut self, condition: Value, when: bool) {
        let inst = *self.definition(condition);
        let splits = inst.op == if when { Op::BOr } else { Op::BAnd };
        let is_simple = |&part: &Value| self.comparison(part).is_some();
        if splits && self.uses[condition] <= 4 && inst.args().iter().all(is_simple) {
            return inst.args().iter().for_each(|&part| self.kill(part, when));
        }
        let (test, sense) = self.test_of(condition);
        let test = if sense == when {
            Some(test)
        } else {
            test.inverse()
        };
        let test = test.unwrap_or_else(|| {
            let mask = self.plain(self.negation_of(condition).unwrap_or(condition));
            Comparison(Test(Equal, Signed), [mask, Src::bits(0)])
        });
        self.kill_if(test);
    }

    pub(super) fn kill_all(&mut self) {
        self.kill_if(Comparison(
            Test(Greater, Float),
            [Src::bits(ONE), Src::bits(0)],
        ));
    }

    fn kill_if(&mut self, test: Comparison) {
        let inst = test.inst(family!(Kill));
        self.share(Key::of(&inst), |_| inst);
    }

    /// The instruction for a comparison, a boolean operator or a select.
    pub(super) fn logic(&self, value: Value, inst: &ir::Inst) -> Option<Inst> {
        if let Some(comparison) = self.comparison(value) {
            return Some(comparison.inst(family!(Mask)));
        }
        let [a, b, c, _] = inst.operands;
        let masks = [self.plain(a), self.plain(b)];
        let (op, settled) = match inst.op {
            Op::Select => return Some(self.select(a, b, c)),
            Op::BNot => return Some(Inst::alu(AluOp::NotInt, &masks[..1], None)),
            Op::BXor => return Some(Inst::alu(AluOp::XorInt, &masks, None)),
            Op::BAnd => (AluOp::AndInt, Src::bits(0)),
            Op::BOr => (AluOp::OrInt, Src::bits(TRUE)),
            _ => return None,
        };
        // As a select, it absorbs a negation or a comparison with zero.
        let is_absorbed = |&(operand, _): &(Value, Src)| {
            let against_zero = self.comparison(operand).and_then(Comparison::against_zero);
            self.negation_of(operand).is_some() || against_zero.is_some()
        };
        Some(
            match [(a, masks[1]), (b, masks[0])].into_iter().find(is_absorbed) {
                Some((condition, other)) if inst.op == Op::BAnd => {
                    self.choose(condition, |_| [other, settled])
                }
                Some((condition, other)) => self.choose(condition, |_| [settled, other]),
                None => Inst::alu(op, &masks, None),
            },
        )
    }

    fn select(&self, condition: Value, yes: Value, no: Value) -> Inst {
        let constants = [yes, no].map(|value| self.function.constant(value));
        let comparison = match constants {
            [Some(_), Some(0)] => self.comparison(condition),
            [Some(0), Some(_)] => self.comparison(condition).and_then(Comparison::inverse),
            _ => None,
        };
        match (comparison, constants[0].max(constants[1])) {
            (Some(comparison), Some(TRUE)) => comparison.inst(family!(Mask)),
            (Some(comparison), Some(ONE)) if comparison.0.1 == Float => {
                comparison.inst(family!(Set))
            }
            _ => self.choose(condition, |takes_signs| match takes_signs {
                true => [self.signed(yes), self.signed(no)],
                false => [self.plain(yes), self.plain(no)],
            }),
        }
    }

    /// A `CND`. A comparison with zero folds into it; `choices` is told whether it takes signs.
    fn choose(&self, condition: Value, choices: impl Fn(bool) -> [Src; 2]) -> Inst {
        let opposite = self.negation_of(condition);
        let condition = opposite.unwrap_or(condition);
        let folded = self
            .comparison(condition)
            .and_then(Comparison::against_zero);
        let (test, operand, is_opposite) = folded.unwrap_or_else(|| {
            // All ones is a NaN, which is not equal to 0.0 either.
            let needs_signs = choices(true).iter().any(|choice| choice.negate);
            let domain = if needs_signs { Float } else { Signed };
            (Test(Equal, domain), self.plain(condition), true)
        });
        let [mut yes, mut no] = choices(test.1 == Float);
        if is_opposite != opposite.is_some() {
            (yes, no) = (no, yes);
        }
        Inst::alu(op_of(test, family!(Choose)), &[operand, yes, no], None)
    }
}

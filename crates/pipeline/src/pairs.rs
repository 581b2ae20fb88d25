//! Stages that do two ops, where only the second reads the first. That saves a store and a load.

use shadelane_ir::math::Arithmetic;
use shadelane_ir::{Inst, Op, Value};
use smallvec::SmallVec;

use crate::arithmetic::{Lane, each_lane};
use crate::simd::{Routine, Simd, Work};
use crate::stage::{Machine, Stage};

/// The stage's operands are the first op's, and then the rest of the second's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pair {
    pub first: Op,
    pub second: Op,
    /// Which operand of the second the first gives.
    pub place: usize,
}

macro_rules! pairs {
    ($($first:ident => $second:ident $place:literal,)*) => {
        impl Pair {
            pub fn routine(self, simd: Simd) -> Option<Routine> {
                match (self.first, self.second, self.place) {
                    $((Op::$first, Op::$second, $place) => Some(
                        simd.routine::<Both<{ Op::$first as u8 }, { Op::$second as u8 }, $place>>()
                    ),)*
                    _ => None,
                }
            }

            fn exists(self) -> bool {
                let key = (self.first, self.second, self.place);
                matches!(key, $((Op::$first, Op::$second, $place))|*)
            }
        }
    };
}

// These are what mixes, lengths, bounds checks and pixel formats are made of.
pairs! {
    FNeg => Fma 0,
    FNeg => Fma 2,
    FSub => Fma 0,
    FMul => Fma 2,
    FMul => FMul 0,
    FMul => FAdd 0,
    FSub => FMul 0,
    FAdd => FMul 0,
    Fma => FMul 0,
    Fma => FAdd 0,
    Fma => Sqrt 0,
    FAbs => FSub 0,
    FLt => Select 0,
    FLt => BAnd 0,
    ULt => BAnd 0,
    BNot => BAnd 0,
    And => SToF 0,
    UShr => SToF 0,
    Shl => Or 0,
}

impl Pair {
    /// The stage for `first`, which defines `value`, and `second`; and its operands.
    pub fn of(first: &Inst, value: Value, second: &Inst) -> Option<(Pair, SmallVec<[Value; 4]>)> {
        let found = second.args().iter().position(|&arg| arg == value)?;
        let pair = Pair {
            first: first.op,
            second: second.op,
            place: if found == 1 && second.op.commutes() {
                0
            } else {
                found
            },
        };
        let others = second.args().iter().filter(|&&arg| arg != value);
        let args = first.args().iter().chain(others).copied();
        let is_clamp = (pair.first, pair.second) == (Op::FMax, Op::FMin);
        (is_clamp || pair.exists()).then(|| (pair, args.collect()))
    }

    pub const fn arity(self) -> usize {
        self.first.arity() + self.second.arity() - 1
    }
}

struct Both<const FIRST: u8, const SECOND: u8, const PLACE: usize>;

impl<const FIRST: u8, const SECOND: u8, const PLACE: usize> Both<FIRST, SECOND, PLACE> {
    const PAIR: Pair = Pair {
        first: Op::ALL[FIRST as usize],
        second: Op::ALL[SECOND as usize],
        place: PLACE,
    };
}

impl<const FIRST: u8, const SECOND: u8, const PLACE: usize> Work for Both<FIRST, SECOND, PLACE> {
    #[inline(always)]
    fn run<const HAS_FMA: bool>(stage: &Stage, machine: &mut Machine) -> bool {
        each_lane(
            stage,
            machine,
            const { Self::PAIR.arity() },
            #[inline(always)]
            |args| {
                let taken = const { Self::PAIR.first.arity() };
                let inner = Lane::<HAS_FMA>.op(Self::PAIR.first, &args[..taken]);
                let (a, b) = (args[taken], args[(taken + 1).min(3)]);
                let outer = if PLACE == 0 {
                    [inner, a, b]
                } else {
                    [a, b, inner]
                };
                Lane::<HAS_FMA>.op(Self::PAIR.second, &outer)
            },
        )
    }
}

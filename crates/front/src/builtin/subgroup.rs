//! The functions on subgroups.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::subgroup::{Combination, SIZE, Scope};
use shadelane_ir::{Op, TRUE, Value};
use smallvec::smallvec;

use super::Mode;
use super::bits;
use super::patterns::*;
use super::row::Body::{Effect, Whole};
use super::row::{Pattern, Row, row};
use crate::dialect::Extension::*;
use crate::dialect::{NEVER, Since};
use crate::features::SUBGROUPS;
use crate::operators::BinaryOp;
use crate::scalar::{self, Math, Operand, Scalars, by_kind, lane_mask, wide};
use crate::types::Scalar::{self, Bool, Int, Int64, Uint, Uint64};

const ALL_LANES: Scope = Scope::Cluster(SIZE);

fn combine(m: &mut Math, op: Op, scope: Scope, word: Value) -> Value {
    m.op_with(Op::Combine, Combination::encode(op, scope), &[word])
}

/// Does `function` to each word of an operand, with a bool as 0 or 1.
fn on_words(
    m: &mut Math,
    operand: &Operand,
    mut function: impl FnMut(&mut Math, Value) -> Value,
) -> Scalars {
    let word = |&value: &Value| match operand.kind() {
        ScalarKind::Bool => {
            let word = m.select_words(value, 1, 0);
            let result = function(m, word);
            let bit = m.with_word(Op::And, result, 1);
            m.with_word(Op::INe, bit, 0)
        }
        _ => function(m, value),
    };
    operand.values.iter().map(word).collect()
}

fn shuffle(m: &mut Math, operand: &Operand, lane: Value) -> Scalars {
    on_words(m, operand, |m, word| m.op(Op::Shuffle, &[word, lane]))
}

/// From the lane that `op` makes of this one and `distance`.
fn shuffle_by(m: &mut Math, operand: &Operand, op: Op, distance: Value) -> Scalars {
    let own = m.op(Op::SubgroupLane, &[]);
    let lane = m.op(op, &[own, distance]);
    shuffle(m, operand, lane)
}

fn quad_swap<const BITS: u32>(m: &mut Math, args: &[Operand]) -> Scalars {
    let bits = m.word(BITS);
    shuffle_by(m, &args[0], Op::Xor, bits)
}

fn quad_broadcast(m: &mut Math, args: &[Operand]) -> Scalars {
    let own = m.op(Op::SubgroupLane, &[]);
    let parts = [
        m.with_word(Op::And, own, !3),
        m.with_word(Op::And, args[1].at(0), 3),
    ];
    let lane = m.op(Op::Or, &parts);
    shuffle(m, &args[0], lane)
}

fn first_lane(m: &mut Math) -> Value {
    let own = m.op(Op::SubgroupLane, &[]);
    combine(m, Op::UMin, ALL_LANES, own)
}

fn broadcast_first(m: &mut Math, args: &[Operand]) -> Scalars {
    let first = first_lane(m);
    shuffle(m, &args[0], first)
}

fn elect(m: &mut Math, _: &[Operand]) -> Scalars {
    let lanes = [m.op(Op::SubgroupLane, &[]), first_lane(m)];
    smallvec![m.op(Op::IEq, &lanes)]
}

fn vote(m: &mut Math, op: Op, holds: Value) -> Scalars {
    let word = m.select_words(holds, TRUE, 0);
    let combined = combine(m, op, ALL_LANES, word);
    smallvec![m.with_word(Op::INe, combined, 0)]
}

fn all_equal(m: &mut Math, args: &[Operand]) -> Scalars {
    let (first, kinds) = (broadcast_first(m, args), std::iter::repeat(args[0].kind()));
    let is_equal = scalar::equal(m, BinaryOp::Equal, kinds, &args[0].values, &first);
    vote(m, Op::And, is_equal)
}

fn ballot_word(m: &mut Math, holds: Value) -> Value {
    let (own, zero) = (lane_mask(m, BinaryOp::Equal), m.word(0));
    let bit = m.select(holds, own, zero);
    combine(m, Op::Or, ALL_LANES, bit)
}

fn ballot(m: &mut Math, args: &[Operand]) -> Scalars {
    let zero = m.word(0);
    smallvec![ballot_word(m, args[0].at(0)), zero, zero, zero]
}

/// The bits of a ballot that stand for lanes: all of them, or those that compare so with this one.
fn lanes_of(m: &mut Math, ballot: &Operand, relation: Option<BinaryOp>) -> Value {
    let mask = match relation {
        Some(op) => lane_mask(m, op),
        None => m.word((1 << SIZE) - 1),
    };
    m.op(Op::And, &[ballot.at(0), mask])
}

fn count(m: &mut Math, ballot: &Operand, relation: Option<BinaryOp>) -> Scalars {
    let lanes = lanes_of(m, ballot, relation);
    smallvec![m.op(Op::CountOnes, &[lanes])]
}

fn has_lane(m: &mut Math, ballot: Value, lane: Value) -> Value {
    let shifted = m.op(Op::UShr, &[ballot, lane]);
    let bit = m.with_word(Op::And, shifted, 1);
    m.with_word(Op::INe, bit, 0)
}

fn inverse_ballot(m: &mut Math, args: &[Operand]) -> Scalars {
    let own = m.op(Op::SubgroupLane, &[]);
    smallvec![has_lane(m, args[0].at(0), own)]
}

fn find_lane<const HIGHEST: bool>(m: &mut Math, args: &[Operand]) -> Scalars {
    let lanes = lanes_of(m, &args[0], None);
    smallvec![match HIGHEST {
        true => bits::highest_bit(m, ScalarKind::Uint, lanes),
        false => bits::lowest_bit(m, lanes),
    }]
}

/// `ops` are for floats, signed and unsigned integers.
fn arithmetic(m: &mut Math, ops: [Op; 3], scope: Scope, operand: &Operand) -> Scalars {
    let op = by_kind(operand.kind(), ops);
    if operand.ty.scalar.is_wide() && !matches!(op, Op::And | Op::Or | Op::Xor) {
        return wide::each([operand], |[value]| wide_arithmetic(m, op, scope, value));
    }
    let bits = operand.ty.scalar.bits();
    on_words(m, operand, |m, word| {
        let combined = combine(m, op, scope, word);
        // What an empty scan gives must be the extreme of the narrower type.
        match (op, bits) {
            (Op::SMin, ..32) => m.with_word(op, combined, (1 << (bits - 1)) - 1),
            (Op::SMax, ..32) => m.with_word(op, combined, u32::MAX << (bits - 1)),
            _ => combined,
        }
    })
}

/// Takes in the lanes one by one.
fn wide_arithmetic(m: &mut Math, op: Op, scope: Scope, value: wide::Wide) -> wide::Wide {
    let kind = if matches!(op, Op::SMin | Op::SMax) {
        ScalarKind::Int
    } else {
        ScalarKind::Uint
    };
    let identity = m.wide(match op {
        Op::IMul => 1,
        Op::SMin => i64::MAX as u64,
        Op::SMax => i64::MIN as u64,
        Op::UMin => u64::MAX,
        _ => 0,
    });
    let own = lane_mask(m, BinaryOp::Equal);
    let lanes = combine(m, Op::Or, scope, own);
    (0..SIZE).fold(identity, |total, lane| {
        let lane = m.word(lane);
        let other = value.map(|word| m.op(Op::Shuffle, &[word, lane]));
        let combined = match op {
            Op::IAdd => wide::binary(m, BinaryOp::Add, kind, total, other),
            Op::IMul => wide::binary(m, BinaryOp::Multiply, kind, total, other),
            _ => wide::extremum(m, kind, matches!(op, Op::SMax | Op::UMax), total, other),
        };
        let counts = has_lane(m, lanes, lane);
        m.select_wide(counts, combined, total)
    })
}

fn clustered(m: &mut Math, ops: [Op; 3], args: &[Operand]) -> Scalars {
    let size = m.known(args[1].at(0)).unwrap_or(SIZE);
    arithmetic(m, ops, Scope::Cluster(size), &args[0])
}

const fn needs(extension: crate::dialect::Extension) -> Since {
    Since::glsl(NEVER, NEVER).or(&[extension])
}

const VOTE: Since = needs(SubgroupVote);
const BALLOT: Since = needs(SubgroupBallot);
const SHUFFLE: Since = needs(SubgroupShuffle);
const RELATIVE: Since = needs(SubgroupRelative);
const QUAD: Since = needs(SubgroupQuad);
const GROUP_VOTE: Since = Since::glsl(460, NEVER);

const BOOL: Pattern = T1.of(Bool);
const LANES: Pattern = T4.of(Uint);
const MASKED: &[Scalar] = &[Int, Uint, Bool, Int64, Uint64];

const fn function(
    name: &'static str,
    result: Pattern,
    parameters: &'static [Pattern],
    since: Since,
    body: fn(&mut Math, &[Operand]) -> Scalars,
) -> Row {
    row(name, result, parameters, since, Whole(body)).collective()
}

/// One that gives what another lane has.
const fn mover(
    name: &'static str,
    parameters: &'static [Pattern],
    since: Since,
    body: fn(&mut Math, &[Operand]) -> Scalars,
) -> Row {
    function(name, T, parameters, since, body).of(ANY_KIND)
}

/// The rows that are written out, and then the four forms of each combination.
macro_rules! rows {
    ([$($row:expr,)*] $($name:literal $scalars:ident $ops:expr;)*) => {
        &[$($row,)* $(
            function(concat!("subgroup", $name), T, &[T], needs(SubgroupArithmetic), |m, a| {
                arithmetic(m, $ops, ALL_LANES, &a[0])
            }).of($scalars),
            function(concat!("subgroupInclusive", $name), T, &[T], needs(SubgroupArithmetic), |m, a| {
                arithmetic(m, $ops, Scope::Inclusive, &a[0])
            }).of($scalars),
            function(concat!("subgroupExclusive", $name), T, &[T], needs(SubgroupArithmetic), |m, a| {
                arithmetic(m, $ops, Scope::Exclusive, &a[0])
            }).of($scalars),
            function(concat!("subgroupClustered", $name), T, CLUSTERED, needs(SubgroupClustered), |m, a| {
                clustered(m, $ops, a)
            }).of($scalars),
        )*]
    };
}

const CLUSTERED: &[Pattern] = &[T, UINT.mode(Mode::Constant)];

#[rustfmt::skip]
pub(super) static ROWS: &[Row] = rows! {
    [
        function("subgroupElect", BOOL, &[], SUBGROUPS, elect),
        row("subgroupBarrier", VOID, &[], SUBGROUPS, Effect(Op::Barrier)).only(in_compute),
        row("subgroupBarrier", VOID, &[], SUBGROUPS, Effect(Op::Fence)).only(|d| !in_compute(d)),
        row("subgroupMemoryBarrier", VOID, &[], SUBGROUPS, Effect(Op::Fence)),
        row("subgroupMemoryBarrierBuffer", VOID, &[], SUBGROUPS, Effect(Op::Fence)),
        row("subgroupMemoryBarrierImage", VOID, &[], SUBGROUPS, Effect(Op::Fence)),
        row("subgroupMemoryBarrierShared", VOID, &[], SUBGROUPS, Effect(Op::Fence)),

        function("subgroupAll", BOOL, &[BOOL], VOTE, |m, a| vote(m, Op::And, a[0].at(0))),
        function("subgroupAny", BOOL, &[BOOL], VOTE, |m, a| vote(m, Op::Or, a[0].at(0))),
        function("subgroupAllEqual", BOOL, &[T], VOTE, all_equal).of(ANY_KIND),
        function("allInvocations", BOOL, &[BOOL], GROUP_VOTE, |m, a| vote(m, Op::And, a[0].at(0))),
        function("anyInvocation", BOOL, &[BOOL], GROUP_VOTE, |m, a| vote(m, Op::Or, a[0].at(0))),
        function("allInvocationsEqual", BOOL, &[BOOL], GROUP_VOTE, all_equal),
        function("allInvocationsARB", BOOL, &[BOOL], needs(GroupVote), |m, a| vote(m, Op::And, a[0].at(0))),
        function("anyInvocationARB", BOOL, &[BOOL], needs(GroupVote), |m, a| vote(m, Op::Or, a[0].at(0))),
        function("allInvocationsEqualARB", BOOL, &[BOOL], needs(GroupVote), all_equal),

        mover("subgroupBroadcast", &[T, UINT], BALLOT, |m, a| shuffle(m, &a[0], a[1].at(0))),
        mover("subgroupBroadcastFirst", &[T], BALLOT, broadcast_first),
        function("subgroupBallot", LANES, &[BOOL], BALLOT, ballot),
        function("subgroupInverseBallot", BOOL, &[LANES], BALLOT, inverse_ballot),
        function("subgroupBallotBitExtract", BOOL, &[LANES, UINT], BALLOT, |m, a| {
            smallvec![has_lane(m, a[0].at(0), a[1].at(0))]
        }),
        function("subgroupBallotBitCount", UINT, &[LANES], BALLOT, |m, a| count(m, &a[0], None)),
        function("subgroupBallotInclusiveBitCount", UINT, &[LANES], BALLOT, |m, a| {
            count(m, &a[0], Some(BinaryOp::LessEqual))
        }),
        function("subgroupBallotExclusiveBitCount", UINT, &[LANES], BALLOT, |m, a| {
            count(m, &a[0], Some(BinaryOp::Less))
        }),
        function("subgroupBallotFindLSB", UINT, &[LANES], BALLOT, find_lane::<false>),
        function("subgroupBallotFindMSB", UINT, &[LANES], BALLOT, find_lane::<true>),

        mover("subgroupShuffle", &[T, UINT], SHUFFLE, |m, a| shuffle(m, &a[0], a[1].at(0))),
        mover("subgroupShuffleXor", &[T, UINT], SHUFFLE, |m, a| shuffle_by(m, &a[0], Op::Xor, a[1].at(0))),
        mover("subgroupShuffleUp", &[T, UINT], RELATIVE, |m, a| shuffle_by(m, &a[0], Op::ISub, a[1].at(0))),
        mover("subgroupShuffleDown", &[T, UINT], RELATIVE, |m, a| shuffle_by(m, &a[0], Op::IAdd, a[1].at(0))),
        mover("subgroupQuadBroadcast", &[T, UINT], QUAD, quad_broadcast),
        mover("subgroupQuadSwapHorizontal", &[T], QUAD, quad_swap::<1>),
        mover("subgroupQuadSwapVertical", &[T], QUAD, quad_swap::<2>),
        mover("subgroupQuadSwapDiagonal", &[T], QUAD, quad_swap::<3>),
    ]
    "Add" NUMBERS [Op::FAdd, Op::IAdd, Op::IAdd];
    "Mul" NUMBERS [Op::FMul, Op::IMul, Op::IMul];
    "Min" NUMBERS [Op::FMin, Op::SMin, Op::UMin];
    "Max" NUMBERS [Op::FMax, Op::SMax, Op::UMax];
    "And" MASKED [Op::And; 3];
    "Or" MASKED [Op::Or; 3];
    "Xor" MASKED [Op::Xor; 3];
};

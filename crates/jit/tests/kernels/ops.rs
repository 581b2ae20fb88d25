//! Each op against its evaluator, on edge values, in each form that selection tells apart.

use std::fmt::Write;

use shadelane_ir::{Op, TRUE, Type};

use crate::harness::{executables, kernel, run};

const FLOATS: [f32; 20] = [
    0.0,
    1e-45,
    1.1754942e-38,
    f32::MIN_POSITIVE,
    0.49999997,
    0.5,
    0.75,
    1.0,
    1.4999999,
    1.5,
    2.0,
    2.5,
    127.5,
    149.0,
    8388607.5,
    2147483500.0,
    2147483600.0,
    4294967296.0,
    f32::MAX,
    f32::INFINITY,
];
/// With their negations, these have quiet and signalling NaNs and the limits of both integers.
const WORDS: [u32; 12] = [
    2,
    8,
    16,
    31,
    32,
    33,
    0xFF,
    0x0100_0001,
    0x4F7F_FFFF,
    0x7F80_0001,
    0x7FC0_0000,
    0x7FFF_FFFF,
];
/// The values that are also tried as constants and in threes.
const FEW: [u32; 12] = [
    0,
    1,
    7,
    32,
    0x3F80_0000,
    0x4000_0000,
    0x7F80_0000,
    0x7FA0_0000,
    0x7FFF_FFFF,
    0x8000_0000,
    0xBFC0_0000,
    0xFFFF_FFFF,
];

fn edge_values() -> Vec<u32> {
    let positive = FLOATS.map(f32::to_bits).into_iter().chain(WORDS);
    positive.flat_map(|bits| [bits, bits | 1 << 31]).collect()
}

/// Whether the op's definition allows these operands.
fn is_defined(op: Op, args: [u32; 4]) -> bool {
    let [a, n, ..] = args.map(f32::from_bits);
    match op {
        Op::FToSInRange => a.abs() < 2147483600.0,
        Op::Scale => {
            let is_whole = n.fract() == 0.0;
            (a.is_nan() || (0.5..=2.0).contains(&a)) && is_whole && (-152.0..=160.0).contains(&n)
        }
        _ => true,
    }
}

fn ops() -> impl Iterator<Item = Op> {
    let has_evaluator = |op: &Op| op.evaluate([0; 4]).is_some();
    // `AnyNearby` may also hold for a neighbour's sake.
    let ops = Op::ALL.iter().copied().filter(|&op| op != Op::AnyNearby);
    ops.filter(has_evaluator)
}

/// Every list of operands for `op`, one after another. A bool is the top bit of its word.
fn operand_lists(op: Op) -> Vec<[u32; 4]> {
    let values = if op.arity() < 3 {
        edge_values()
    } else {
        FEW.to_vec()
    };
    let count = values.len().pow(op.arity() as u32);
    let operand = |list: usize, index: u32| values[list / values.len().pow(index) % values.len()];
    (0..count)
        .map(|list| [0, 1, 2, 3].map(|index| operand(list, index)))
        .collect()
}

/// Where an operand comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    Loaded,
    Constant(u32),
}

/// One way to use an op.
#[derive(Clone, Copy, Debug)]
struct Use {
    sources: [Source; 3],
    /// Whether `bnot` follows a bool, or `fneg` comes before each word.
    is_negated: bool,
}

impl Use {
    const PLAIN: Self = Self {
        sources: [Source::Loaded; 3],
        is_negated: false,
    };

    /// Text that defines `%r{number}`, given the words `%w0` and so on.
    fn text(self, op: Op, number: usize) -> String {
        let (mut text, mut args) = (String::new(), Vec::new());
        let is_test = op.result_type() == Some(Type::Bool);
        for (index, &ty) in op.arg_types().iter().enumerate() {
            let name = format!("%a{number}_{index}");
            let word = match self.sources[index] {
                Source::Loaded => format!("%w{index}"),
                Source::Constant(bits) => format!("{bits:#x}"),
            };
            text += &match ty {
                Some(Type::Bool) => format!("{name}:bool = slt {word}, 0\n"),
                _ if self.is_negated && !is_test => format!("{name} = fneg {word}\n"),
                _ => {
                    args.push(word);
                    continue;
                }
            };
            args.push(name);
        }
        let applied = format!("{} {}", op.name(), args.join(", "));
        text + &match (is_test, self.is_negated) {
            (false, _) => format!("%r{number} = {applied}\n"),
            (true, false) => format!(
                "%t{number}:bool = {applied}
                 %r{number} = select %t{number}, 5, 9\n"
            ),
            (true, true) => format!(
                "%t{number}:bool = {applied}
                 %n{number}:bool = bnot %t{number}
                 %u{number}:bool = bxor %n{number}, %odd
                 %r{number} = select %u{number}, 9, 5\n"
            ),
        }
    }

    /// The word that the text gives, unless the op leaves it open.
    fn expected(self, op: Op, mut args: [u32; 4]) -> Option<u32> {
        let is_test = op.result_type() == Some(Type::Bool);
        for (index, &ty) in op.arg_types().iter().enumerate() {
            if let Source::Constant(bits) = self.sources[index] {
                args[index] = bits;
            }
            match ty {
                Some(Type::Bool) => args[index] = (args[index] >> 31) * TRUE,
                _ if self.is_negated && !is_test => args[index] ^= 1 << 31,
                _ => {}
            }
        }
        let result = op.evaluate(args).filter(|_| is_defined(op, args))?;
        Some(match (is_test, result) {
            (false, _) => result,
            (true, 0) => 9,
            (true, _) => 5,
        })
    }
}

/// Runs each use of `op` on each list of operands, inside the text that `around` writes.
///
/// That text must define `%list`. Results are stored a use after another.
fn check(
    op: Op,
    uses: &[Use],
    invocations: Option<usize>,
    around: impl Fn(String, usize) -> String,
) {
    let lists = operand_lists(op);
    let mut body =
        "%start = shl %list, 2\n%far = load m0 0x7000000\n%odd:bool = ine %far, 0\n".to_owned();
    for index in 0..op.arity() {
        writeln!(
            body,
            "%i{index} = iadd %start, {index}\n%w{index} = load m0 %i{index}"
        )
        .unwrap();
    }
    for (number, usage) in uses.iter().enumerate() {
        body += &usage.text(op, number);
        writeln!(body, "%o{number} = iadd %list, {}", number * lists.len()).unwrap();
        writeln!(body, "store m1 %o{number}, %r{number}").unwrap();
    }
    let is_float = op.is_arithmetic()
        || matches!(
            op,
            Op::FMin | Op::FMax | Op::Pow | Op::HalfToF | Op::RoundHalf
        );
    let is_nan = |bits: u32| is_float && f32::from_bits(bits).is_nan();
    let kernel = kernel(&around(body, lists.len()));
    for (isa, executable) in executables(&kernel) {
        let invocations = invocations.unwrap_or(lists.len());
        let output = run(
            &executable,
            invocations,
            lists.as_flattened(),
            uses.len() * lists.len(),
        );
        for (usage, results) in uses.iter().zip(output.chunks(lists.len())) {
            for (&args, &found) in lists.iter().zip(results) {
                let expected = usage.expected(op, args).unwrap_or(found);
                assert!(
                    found == expected || is_nan(found) && is_nan(expected),
                    "{op:?} of {:x?} on {isa:?} gives {found:#x}, not {expected:#x}: {usage:x?}",
                    &args[..op.arity()],
                );
            }
        }
    }
}

fn check_in_lanes(op: Op, uses: &[Use]) {
    check(op, uses, None, |body, _| body.replace("%list", "%id"));
}

#[test]
fn each_op_on_vectors() {
    ops().for_each(|op| check_in_lanes(op, &[Use::PLAIN]));
}

#[test]
fn each_op_with_a_negation_to_absorb() {
    let negated = Use {
        is_negated: true,
        ..Use::PLAIN
    };
    ops().for_each(|op| check_in_lanes(op, &[negated]));
}

#[test]
fn each_op_with_a_constant_operand() {
    for op in ops().filter(|op| op.arity() > 1) {
        let negations = [false, true].into_iter();
        for is_negated in negations.filter(|&n| !n || op.result_type() == Some(Type::Bool)) {
            let places = (0..op.arity()).flat_map(|index| FEW.map(|bits| (index, bits)));
            let uses = places.map(|(index, bits)| {
                let mut sources = [Source::Loaded; 3];
                sources[index] = Source::Constant(bits);
                Use {
                    sources,
                    is_negated,
                }
            });
            check_in_lanes(op, &uses.collect::<Vec<_>>());
        }
    }
}

/// A value that a uniform branch rests on is computed in a general register where it can be.
#[test]
fn each_op_on_scalars() {
    let with_constant = |bits| Use {
        sources: [Source::Loaded, Source::Constant(bits), Source::Loaded],
        ..Use::PLAIN
    };
    let uses = [Use::PLAIN, with_constant(7), with_constant(0x8001_2345)];
    for op in ops() {
        check(op, &uses, Some(1), |body, count| {
            let branches = (0..uses.len()).map(|number| {
                format!(
                    "%rare{number}:bool = ieq %r{number}, 0x12345678
                     if %rare{number} {{
                         store m1 0x7000000, 0
                     }}\n"
                )
            });
            format!(
                "loop L0 (%list = 0) {{
                     {body}
                     {}
                     %next = iadd %list, 1
                     %done:bool = ieq %next, {count}
                     if %done {{
                         break L0
                     }}
                     yield %next
                 }}",
                branches.collect::<String>()
            )
        });
    }
}

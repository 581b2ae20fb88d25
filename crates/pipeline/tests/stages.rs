//! Each stage has its evaluator's bits, with every family of vector instructions that this CPU has.

use std::sync::atomic::{AtomicBool, AtomicU32};

use shadelane_ir::launch::{Job, Kernel, Stopped, Watch, Words};
use shadelane_ir::{Op, Type, text};
use shadelane_opt::Passes;
use shadelane_pipeline::{Simd, compile};

/// Their negations are tried too.
const EDGES: [f32; 18] = [
    0.0,
    1e-45,
    1e-39,
    2.9802322e-8,
    6.1e-5,
    0.5,
    1.0,
    1.0000001,
    2.0,
    2.5,
    3.0,
    65519.0,
    65520.0,
    2147483648.0,
    4294967296.0,
    f32::MAX,
    f32::INFINITY,
    f32::NAN,
];

/// Runs `body` for each `%i` of the columns, which are `m0` to `m2`. It stores to `m3`.
fn run(
    simd: Simd,
    body: &str,
    columns: &[Vec<u32>; 3],
    watch: &Watch,
) -> Result<Vec<u32>, Stopped> {
    let memories = (0..3).map(|id| format!("memory m{id} \"in\" readonly word 0\n"));
    let text = format!(
        "stage compute 1 1 1\ninputs global_id.0\n{}memory m3 \"out\" writable word 0
        function f0 \"main\" (%i) -> () {{\n{body}\n}}",
        String::from_iter(memories)
    );
    let program = compile(text::parse(&text).unwrap(), simd, &mut Passes::default()).unwrap();
    let results: Vec<_> = columns[0].iter().map(|_| AtomicU32::new(0)).collect();
    let [a, b, c] = columns.each_ref().map(|column| Words::ReadOnly(column));
    let (x, y, z) = (0..results.len() as u32, 0..1, 0..1);
    program.run(
        &Job { x, y, z },
        &[a, b, c, Words::Writable(&results)],
        watch,
    )?;
    Ok(results.into_iter().map(AtomicU32::into_inner).collect())
}

/// Every pair of edge values, and then scattered bits.
fn operands() -> [Vec<u32>; 3] {
    let edges = Vec::from_iter(EDGES.iter().flat_map(|&x| [x, -x]).map(f32::to_bits));
    let (len, pairs) = (edges.len(), edges.len().pow(2));
    let scattered = |i: usize| (i as u32).wrapping_mul(2_654_435_761).rotate_left(i as u32);
    [0, 1, 2].map(|column| {
        let edge = |i: usize| edges[[i / len, i, i / len * 7 + i][column] % len];
        let others = (0..333).map(|i| scattered(3 * i + column));
        (0..pairs).map(edge).chain(others).collect()
    })
}

fn check(op: Op, columns: &[Vec<u32>; 3], expected: impl Fn([u32; 4]) -> u32) {
    let (name, args) = (op.name(), ["%a", "%b", "%c"][..op.arity()].join(", "));
    let compute = match op.result_type() {
        Some(Type::Bool) => format!("%t:bool = {name} {args}\n%r = select %t, 0xffffffff, 0"),
        _ => format!("%r = {name} {args}"),
    };
    let gives_float =
        op.is_arithmetic() || matches!(op, Op::Pow | Op::FMin | Op::FMax | Op::RoundHalf);
    check_code(&compute, gives_float, columns, Simd::available(), expected);
}

/// `compute` makes `%r` from `%a`, `%b` and `%c`.
fn check_code(
    compute: &str,
    gives_float: bool,
    columns: &[Vec<u32>; 3],
    levels: impl IntoIterator<Item = Simd>,
    expected: impl Fn([u32; 4]) -> u32,
) {
    let loads = "%a = load m0 %i\n%b = load m1 %i\n%c = load m2 %i";
    let body = format!("{loads}\n{compute}\nstore m3 %i, %r");
    let is_nan = |bits| f32::from_bits(bits).is_nan();
    for simd in levels {
        let results = run(simd, &body, columns, &Watch::default()).unwrap();
        for (index, got) in results.into_iter().enumerate() {
            let [a, b, c] = columns.each_ref().map(|column| column[index]);
            let want = expected([a, b, c, 0]);
            assert!(
                got == want || (gives_float && is_nan(got) && is_nan(want)),
                "{compute}\nof {a:#x} {b:#x} {c:#x} with {simd:?} gave {got:#x}, not {want:#x}"
            );
        }
    }
}

#[test]
fn every_op_has_its_evaluators_bits() {
    let columns = operands();
    for &op in Op::ALL {
        let takes_words = op.arg_types().iter().all(|&ty| ty == Some(Type::Word));
        let takes_any = !matches!(op, Op::FToSInRange | Op::Scale);
        if takes_words && takes_any && op.evaluate([0; 4]).is_some() {
            check(op, &columns, |args| op.evaluate(args).unwrap());
        }
    }
}

#[test]
fn a_fused_product_is_rounded_once() {
    // Each sum lies just off the middle of two floats, by less than a double can hold.
    let (step, tiny) = (1.0 + 2f32.powi(-12), 2f32.powi(-80));
    let columns = [[step, -step], [step; 2], [tiny, tiny]].map(|c| c.map(f32::to_bits).to_vec());
    check(Op::Fma, &columns, |args| Op::Fma.evaluate(args).unwrap());
}

#[test]
fn rounding_to_half_is_packing_and_unpacking() {
    check(Op::RoundHalf, &operands(), |args| {
        let packed = Op::FToHalf.evaluate(args).unwrap();
        Op::HalfToF.evaluate([packed, 0, 0, 0]).unwrap()
    });
}

#[test]
fn an_endless_loop_stops_when_cancelled() {
    let body = "loop L0 () {\n%c:bool = ine %i, 5\nif %c {\nbreak L0\n}\n}\nstore m3 %i, 1";
    let watch = Watch {
        deadline: None,
        cancelled: Some(&AtomicBool::new(true)),
    };
    let stopped = run(Simd::widest(), body, &operands(), &watch);
    assert_eq!(stopped, Err(Stopped::Cancelled));
}

#[test]
fn two_ops_in_one_stage_keep_their_order() {
    let columns = operands();
    let seconds = [Op::FMin, Op::Fma, Op::FMul, Op::FAdd, Op::FSub, Op::Sqrt];
    for first in [Op::FMax, Op::FNeg, Op::FSub, Op::FMul, Op::Fma, Op::FAbs] {
        let places = seconds
            .iter()
            .flat_map(|&op| (0..op.arity()).map(move |place| (op, place)));
        for (second, place) in places {
            let mut names = ["%c", "%a", "%b"];
            names[place] = "%t";
            let compute = format!(
                "%t = {} {}\n%r = {} {}",
                first.name(),
                ["%a", "%b", "%c"][..first.arity()].join(", "),
                second.name(),
                names[..second.arity()].join(", "),
            );
            check_code(
                &compute,
                true,
                &columns,
                [Simd::widest()],
                |args @ [a, b, c, _]| {
                    let mut outer = [c, a, b, 0];
                    outer[place] = first.evaluate(args).unwrap();
                    second.evaluate(outer).unwrap()
                },
            );
        }
    }
}

#[test]
fn uniform_bounds_follow_the_rules_for_nan_and_zero() {
    let (columns, bounds) = (operands(), [0.0, -0.0, 1.0, f32::NAN].map(f32::to_bits));
    for (low, high) in bounds
        .into_iter()
        .flat_map(|low| bounds.map(|high| (low, high)))
    {
        let compute = format!("%t = fmax %a, {low:#x}\n%r = fmin %t, {high:#x}");
        check_code(&compute, true, &columns, [Simd::widest()], |[a, ..]| {
            let raised = Op::FMax.evaluate([a, low, 0, 0]).unwrap();
            Op::FMin.evaluate([raised, high, 0, 0]).unwrap()
        });
    }
}

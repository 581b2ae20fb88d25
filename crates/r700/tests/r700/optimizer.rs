//! `opt` on bytecode that no compiler wrote, and `verify` on bytecode that differs.

use shadelane_gpu::Random;
use shadelane_gpu::testing::seeds;
use shadelane_r700::isa::{
    Alu, AluOp, Control, ControlOp, Domain, ExportKind, Group, Meaning, Operand, Program, Slots,
    Source,
};
use shadelane_r700::sim::{Launch, Simulator};
use shadelane_r700::{Options, optimize, verify};

use crate::support::{BUSY, THREADS, optimized, options, program};

const STRAIGHT: &str = "#version 450
    layout(location = 0) in vec4 a;
    layout(location = 1) in vec4 b;
    uniform vec4 u;
    layout(location = 0) out vec4 first;
    layout(location = 1) out vec4 second;
    void main() {
        vec4 c = mix(a * b + u, max(a, 1.0) - b.yzwx * 2.0, greaterThan(a, b));
        first = c * c.wxyz + vec4(lessThan(c, u)) * inversesqrt(dot(a, c));
        second = clamp(fract(c) * b - a, 0.0, 1.0) + vec4(ivec4(c) & 3);
    }";

fn instructions(program: &mut Program) -> Vec<&mut Alu> {
    let groups = program
        .controls
        .iter_mut()
        .flat_map(|control| &mut control.groups);
    groups.flat_map(|group| &mut group.instructions).collect()
}

fn replaced(program: &Program, old: AluOp, new: AluOp) -> Program {
    let mut program = program.clone();
    let all = instructions(&mut program).into_iter();
    all.filter(|alu| alu.op == old).for_each(|alu| alu.op = new);
    program
}

/// Swaps float ops for others and flips modifiers, which leaves the program valid.
fn scramble(program: &mut Program, seed: u64) {
    use Meaning::*;
    let mut random = Random(seed);
    let is_float = |op: AluOp| match op.meaning() {
        Real(_) | MulAdd(..) | Set(_) => true,
        Choose(test) => test.1 == Domain::Float,
        _ => false,
    };
    for alu in instructions(program)
        .into_iter()
        .filter(|alu| is_float(alu.op))
    {
        let (source, has_two) = (random.below(alu.op.sources()), alu.op.sources() < 3);
        let is_like = |op: &&AluOp| {
            let is_trans = |op: AluOp| op.slots() == Slots::Trans;
            is_float(**op) && op.sources() == alu.op.sources() && is_trans(**op) == is_trans(alu.op)
        };
        let like: Vec<AluOp> = AluOp::ALL.iter().filter(is_like).copied().collect();
        match random.below(12) {
            0..4 => alu.op = random.pick(&like),
            4 | 5 => alu.sources[source].negate ^= true,
            6 if has_two => alu.sources[source].absolute ^= true,
            7 if has_two => alu.output_modifier = random.below(4) as u8,
            8 => alu.clamp ^= true,
            _ => {}
        }
    }
}

/// Adds groups that do nothing, so that the optimiser's own code is the better.
fn pad(program: Program) -> Program {
    let mut controls = program.controls;
    let nop = Alu {
        last: true,
        writes: true,
        register: 40,
        ..Alu::default()
    };
    let mut idle = Control::new(ControlOp::Alu);
    idle.groups = vec![
        Group {
            instructions: vec![nop],
            literals: Vec::new()
        };
        40
    ];
    controls.insert(
        controls.iter().rposition(|c| !c.groups.is_empty()).unwrap() + 1,
        idle,
    );
    Program::from_controls(controls)
}

#[test]
fn scrambled_programs_keep_every_bit() {
    let originals = [STRAIGHT, BUSY].map(|text| pad(program(text)));
    for seed in seeds(6) {
        let mut input = originals[usize::from(seed % 4 == 3)].clone();
        scramble(&mut input, seed);
        let output = optimize(
            &input,
            &Options {
                effort: 0,
                ..Options::default()
            },
        )
        .unwrap();
        assert_eq!(output.unchanged, None, "seed {seed}");
        let verified = verify(&input, &output.program, output.inputs, THREADS);
        verified.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}

#[test]
fn the_two_multiplies_stay_apart() {
    let ieee = pad(program(STRAIGHT));
    let legacy = replaced(&ieee, AluOp::MuladdIeee, AluOp::Muladd);
    let difference = verify(&ieee, &legacy, 2, 3000).unwrap_err().to_string();
    assert!(difference.contains("the programs differ"), "{difference}");
    let mut output = optimized(&legacy, &options(0));
    assert!(
        instructions(&mut output)
            .iter()
            .any(|alu| alu.op == AluOp::Muladd)
    );
}

#[test]
fn a_comparison_with_zero_folds_into_its_select() {
    let text = "#version 450
        layout(location = 0) in vec4 a;
        out vec4 color;
        void main() { color = vec4(a.x == 0.125 ? a.y : a.z); }";
    let mut input = program(text);
    input.controls[0].groups[0].literals[0] = 0;
    let mut output = optimized(&input, &options(0));
    let ops: Vec<AluOp> = instructions(&mut output).iter().map(|alu| alu.op).collect();
    assert_eq!((input.stats().alu, ops), (2, vec![AluOp::CndE]));
}

#[test]
fn what_cannot_be_lifted_is_left_with_the_reason() {
    let input = replaced(&program(STRAIGHT), AluOp::RecipSqrt, AluOp::RecipInt);
    let output = optimize(&input, &options(0)).unwrap();
    assert_eq!(output.program, input);
    assert!(output.unchanged.unwrap().message.contains("RECIP_INT"));
}

/// `R1 = floor(R0.y); R2.x = R0.y; export R1; export R2`, with R2.yzw as they came.
fn partly_written() -> Program {
    let copy = |op, register, channel| Alu {
        op,
        sources: [Source::new(Operand::Register(0), 1); 3],
        register,
        channel,
        writes: true,
        last: true,
        ..Alu::default()
    };
    let mut copies = vec![copy(AluOp::Mov, 2, 0)];
    copies.extend((0..4).map(|channel| copy(AluOp::Floor, 1, channel)));
    let group = |alu| Group {
        instructions: vec![alu],
        literals: Vec::new(),
    };
    let mut clause = Control::new(ControlOp::Alu);
    clause.groups = copies.into_iter().map(group).collect();
    let mut export = Control::new(ControlOp::ExportDone);
    (export.export.register, export.export.burst) = (1, 1);
    (export.export.swizzle, export.end_of_program) = ([0, 1, 2, 3], true);
    Program::from_controls(vec![clause, export])
}

#[test]
fn unwritten_channels_are_inputs_unless_the_caller_says_otherwise() {
    let input = partly_written();
    let output = optimized(&input, &options(1));
    assert!(output.stats().groups < input.stats().groups);
    let launch = Launch {
        threads: vec![vec![[0, 7, 0, 0], [0; 4], [1, 2, 3, 4]]],
        ..Launch::default()
    };
    let run = Simulator::new(&output.to_bytes())
        .unwrap()
        .run(&launch)
        .unwrap();
    let second = run.threads[0].exports[&(ExportKind::Pixel, 1)];
    assert_eq!(second, [7, 2, 3, 4].map(Some));

    let declared = Options {
        inputs: Some(1),
        ..options(1)
    };
    assert_eq!(optimized(&input, &declared).registers(), 1);
}

/// Stores to each element of an array, and then reads the one at `index`.
fn indexing(index: &str) -> String {
    format!(
        "#version 450
        layout(location = 0) in vec4 a;
        layout(location = 1) flat in ivec4 n;
        out vec4 color;
        void main() {{
            float v[12];
            for (int i = 0; i < 12; i++) v[i] = a.x + float(i);
            color = vec4(v[{index}]);
        }}"
    )
}

#[test]
fn an_index_may_reach_below_the_register_that_is_named() {
    for index in ["clamp(n.x, -5, 5) + 6", "min(n.x, 5) + 6"] {
        let input = pad(program(&indexing(index)));
        let output = optimize(&input, &options(0)).unwrap();
        assert_eq!(output.unchanged, None);
        let launch = Launch {
            threads: vec![vec![[10f32.to_bits(); 4], [(-4i32).cast_unsigned(); 4]]],
            ..Launch::default()
        };
        let simulator = Simulator::new(&output.program.to_bytes()).unwrap();
        let color = simulator.run(&launch).unwrap().threads[0].exports[&(ExportKind::Pixel, 0)];
        assert_eq!(color, [Some(12f32.to_bits()); 4], "{index}");
        verify(&input, &output.program, output.inputs, THREADS).unwrap();
    }
}

#[test]
fn an_array_whose_end_is_not_known_is_left_alone() {
    let output = optimize(&pad(program(&indexing("n.x"))), &options(0)).unwrap();
    assert!(output.unchanged.unwrap().message.contains("no upper bound"));
}

#[test]
fn a_buffer_fetch_reads_its_one_index_from_a_register() {
    let text = "#version 450
        layout(location = 0) flat in ivec4 n;
        uniform vec4 table[8];
        out vec4 color;
        void main() { color = table[(n.x ^ n.y) & n.z] * vec4(n); }";
    for has_constant_index in [false, true] {
        let mut input = program(text);
        // In any other format it cannot become a read through the cache.
        let mut fetches = input.controls.iter_mut().flat_map(|c| &mut c.fetches);
        fetches.next().unwrap().format.data = 33;
        let mut all = instructions(&mut input).into_iter();
        let and = all.find(|alu| alu.op == AluOp::AndInt).unwrap();
        if has_constant_index {
            and.sources = [Source::new(Operand::Inline(0), 0); 3];
        }
        let input = pad(input);
        assert_ne!(optimized(&input, &options(0)), input);
    }
}

#[test]
fn a_temporary_that_a_predicate_left_unwritten_is_not_compared() {
    let mut input = program(STRAIGHT);
    let mut all = instructions(&mut input).into_iter();
    let is_temporary = |alu: &&mut Alu| alu.writes && usize::from(alu.register) >= 124;
    all.find(is_temporary).unwrap().predicate = 3;
    let error = verify(&input, &input, 2, THREADS).unwrap_err().to_string();
    assert!(error.contains("reads what is undefined"), "{error}");
}

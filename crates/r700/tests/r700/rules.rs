//! Each rule of the validator refuses a program that breaks it.

use shadelane_r700::isa::{
    Alu, AluOp, Control, ControlOp, Fetch, FetchOp, Group, Lock, Operand, Program, Source,
};

use crate::support::{BUSY, program};

fn register(register: u8, channel: u8) -> Source {
    Source::new(Operand::Register(register), channel)
}

fn constant(offset: u8, channel: u8) -> Source {
    Source::new(Operand::Constant { window: 0, offset }, channel)
}

/// An instruction that writes a channel of R5.
fn alu(op: AluOp, channel: u8, sources: &[Source]) -> Alu {
    Alu {
        op,
        sources: std::array::from_fn(|index| sources.get(index).copied().unwrap_or_default()),
        register: 5,
        channel,
        writes: true,
        ..Alu::default()
    }
}

/// A pixel shader that has `control` and an export.
fn around(control: Control) -> Program {
    let export = Control {
        end_of_program: true,
        ..Control::new(ControlOp::ExportDone)
    };
    Program::from_controls(vec![control, export])
}

fn clause(groups: &[&[Alu]]) -> Program {
    let group = |instructions: &&[Alu]| {
        let mut instructions = instructions.to_vec();
        instructions.last_mut().unwrap().last = true;
        let literals = Vec::new();
        Group {
            instructions,
            literals,
        }
    };
    let lock = Lock {
        mode: 1,
        ..Lock::default()
    };
    around(Control {
        groups: groups.iter().map(group).collect(),
        locks: [lock, Lock::default()],
        ..Control::new(ControlOp::Alu)
    })
}

#[track_caller]
fn assert_breaks(program: &Program, rule: &str) {
    let faults = program.faults();
    assert!(
        faults.iter().any(|fault| fault.message.contains(rule)),
        "{rule}: {faults:?}"
    );
}

#[test]
fn group_rules() {
    use AluOp::*;
    let (r0, r1) = (register(0, 0), register(1, 0));
    let previous = |channel| Source::new(Operand::PreviousVector, channel);
    let indexed = Source {
        relative: true,
        ..r0
    };
    let half = Source::new(Operand::Inline(0.5f32.to_bits()), 0);
    let in_t = |sources: &[Source]| Alu {
        register: 6,
        ..alu(Muladd, 0, sources)
    };
    let copy = alu(Mov, 0, &[r0]);
    let cases: [(&[Alu], &str); 15] = [
        (
            &[alu(Recip, 0, &[r0]), alu(Sqrt, 1, &[r0])],
            "slot t, which is taken",
        ),
        (&[alu(Mov, 1, &[r0]), copy], "out of slot order"),
        (&[copy, alu(MovaInt, 0, &[r0])], "cannot run in slot t"),
        (
            &[copy, alu(Recip, 0, &[r0])],
            "writes this register channel twice",
        ),
        (&[alu(Dot4, 0, &[r0, r0])], "all four vector slots"),
        (&[copy, alu(Mov, 1, &[r1])], "read port of channel x"),
        (
            &[alu(
                Muladd,
                0,
                &[constant(0, 0), constant(0, 2), constant(1, 0)],
            )],
            "two ports",
        ),
        (&[copy, in_t(&[half, half, half])], "three constants"),
        (
            &[copy, in_t(&[half, half, r0])],
            "a cycle that its constants take",
        ),
        (
            &[alu(Mov, 0, &[constant(16, 0)])],
            "outside what the clause locks",
        ),
        (
            &[alu(Mov, 0, &[Source::new(Operand::Literal, 0)])],
            "no literal x",
        ),
        (&[alu(Mov, 0, &[previous(0)])], "gives PV.x"),
        (&[alu(Mov, 0, &[register(124, 1)])], "T0.y is read before"),
        (&[alu(Mov, 0, &[indexed])], "loads AR"),
        (
            &[alu(PredSetE, 0, &[r0, r0]), alu(KillE, 1, &[r0, r0])],
            "PRED_SET and a KILL",
        ),
    ];
    for (group, rule) in cases {
        assert_breaks(&clause(&[group]), rule);
    }
    assert_breaks(
        &clause(&[&[copy], &[alu(Mov, 0, &[previous(1)])]]),
        "gives PV.y",
    );
    assert_breaks(&clause(&[&[copy][..]; 129]), "1 to 128 slots");
    // The same two reads fit once they are in different cycles.
    let swizzled = Alu {
        bank_swizzle: 2,
        ..alu(Mov, 1, &[r1])
    };
    assert_eq!(
        clause(&[&[copy, swizzled], &[alu(Mov, 0, &[previous(1)])]]).faults(),
        []
    );
}

#[test]
fn fetch_rules() {
    let sample = |source, destination| Fetch {
        op: FetchOp::Sample,
        source,
        destination,
        ..Fetch::default()
    };
    let with_gradients = Fetch {
        op: FetchOp::SampleG,
        ..sample(0, 1)
    };
    for (fetches, rule) in [
        (
            vec![sample(0, 1), sample(1, 2)],
            "result of the same clause",
        ),
        (vec![sample(0, 125)], "clause temporary"),
        (vec![sample(0, 1); 17], "1 to 16 instructions"),
        (vec![with_gradients], "gradients are not set"),
    ] {
        assert_breaks(
            &around(Control {
                fetches,
                ..Control::new(ControlOp::Tex)
            }),
            rule,
        );
    }
}

#[test]
fn stack_and_export_rules() {
    use ControlOp::*;
    type Change = fn(&mut Control);
    let valid = program(BUSY);
    assert_eq!(valid.faults(), []);
    let cases: [(ControlOp, Change, &str); 8] = [
        (Jump, |control| control.pop_count += 1, "stack depth"),
        (
            Pop,
            |control| control.pop_count += 1,
            "pops more than was pushed",
        ),
        (Pop, |control| control.op = Nop, "before the POP"),
        (
            LoopBreak,
            |control| control.address += 1,
            "LOOP_END of its loop",
        ),
        (
            LoopEnd,
            |control| control.address -= 1,
            "after its LOOP_START",
        ),
        (Tex, |control| control.address += 1, "128-bit boundary"),
        (
            ExportDone,
            |control| control.op = Export,
            "must be EXPORT_DONE",
        ),
        (
            ExportDone,
            |control| control.end_of_program = false,
            "ends the program",
        ),
    ];
    for (op, change, rule) in cases {
        let mut program = valid.clone();
        change(
            program
                .controls
                .iter_mut()
                .find(|control| control.op == op)
                .unwrap(),
        );
        assert_breaks(&program, rule);
    }
}

#[test]
fn each_slot_loads_its_own_element_of_the_address_register() {
    let read_by = |index_mode| Alu {
        index_mode,
        ..alu(
            AluOp::Mov,
            0,
            &[Source {
                relative: true,
                ..register(0, 0)
            }],
        )
    };
    let load_y = alu(AluOp::MovaInt, 1, &[register(0, 0)]);
    assert_breaks(&clause(&[&[load_y], &[read_by(0)]]), "loads AR.x");
    assert_eq!(clause(&[&[load_y], &[read_by(1)]]).faults(), []);
}

#[test]
fn a_group_of_nothing_follows_a_write_through_an_index() {
    let busy = program(BUSY);
    let mut writes = 0;
    for groups in busy.controls.iter().map(|control| &control.groups) {
        for (at, group) in groups.iter().enumerate() {
            if group.instructions.iter().any(|alu| alu.relative) {
                writes += 1;
                assert_eq!(groups[at + 1].instructions[0].op, AluOp::Nop);
            }
        }
    }
    assert!(writes > 0);
}

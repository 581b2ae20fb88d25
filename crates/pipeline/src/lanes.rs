//! The stages that look across lanes, copy, or change what runs next.

use shadelane_ir::{Op, TRUE};

use crate::simd::{Routine, Simd, Work};
use crate::stage::{Action, CHUNK_LANES, Chunk, FUEL, MAX_LANES, Machine, Stage};

/// Defines a [`Work`] for each body, and a function that finds its routine.
macro_rules! works {
    ($($action:pat => $name:ident($stage:pat, $machine:pat) $body:block)*) => {
        $(
            struct $name;

            impl Work for $name {
                #[inline(always)]
                fn run<const HAS_FMA: bool>($stage: &Stage, $machine: &mut Machine) -> bool $body
            }
        )*

        pub(crate) fn routine(action: Action, simd: Simd) -> Option<Routine> {
            match action {
                $($action => Some(simd.routine::<$name>()),)*
                _ => None,
            }
        }
    };
}

pub(crate) use works;

works! {
    Action::Jump => Jump(_, _) {
        true
    }

    Action::BranchIf => BranchIf(stage, machine) {
        machine.row(stage.args[0]).scalar() != 0
    }

    Action::BranchUnless => BranchUnless(stage, machine) {
        machine.row(stage.args[0]).scalar() == 0
    }

    Action::Op(Op::Poll) => Poll(stage, machine) {
        machine.fuel = machine.fuel.saturating_sub(stage.imm);
        if machine.fuel == 0 {
            (machine.fuel, machine.outcome) = (FUEL, machine.watch.check());
        }
        machine.outcome.is_err()
    }

    Action::Op(Op::Fence) => Fence(_, _) {
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        false
    }

    Action::Copy => CopySlot(stage, machine) {
        let (source, result) = (machine.row(stage.args[0]), machine.row(stage.result));
        for at in stage.chunks() {
            result.set(at, source.get(at));
        }
        false
    }

    Action::Op(Op::LaneIndex) => LaneIndex(stage, machine) {
        let result = machine.row(stage.result);
        for at in stage.chunks() {
            result.set(at, Chunk::from_fn(|lane| (at + lane) as u32));
        }
        false
    }

    Action::Op(Op::VectorIndex) => VectorIndex(stage, machine) {
        machine.broadcast(stage, 0);
        false
    }

    Action::Op(Op::FirstLane) => FirstLane(stage, machine) {
        machine.broadcast(stage, machine.row(stage.args[0]).scalar());
        false
    }

    Action::Op(Op::Any) => Any(stage, machine) {
        let mask = machine.row(stage.args[0]);
        let word = if stage.chunks().any(|at| mask.get(at).any()) { TRUE } else { 0 };
        machine.row(stage.result).set(0, Chunk::splat(word));
        false
    }

    Action::Op(Op::Permute) => Permute(stage, machine) {
        let ([source, from], result) = (machine.operands(stage), machine.row(stage.result));
        let mut words = [0; MAX_LANES];
        for at in stage.chunks() {
            words[at..at + CHUNK_LANES].copy_from_slice(&source.get(at).0);
        }
        let last = (stage.lanes() - 1) % MAX_LANES;
        for at in stage.chunks() {
            for (cell, lane) in result.cells(at).iter().zip(from.cells(at)) {
                cell.set(words[lane.get() as usize & last]);
            }
        }
        false
    }
}

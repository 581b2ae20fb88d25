//! The stages that look across lanes, copy, or change what runs next.

use shadelane_ir::{Op, TRUE};

use super::simd::{Routine, Simd, Work};
use super::stage::{Action, CHUNK_LANES, Chunk, FUEL, MAX_CHUNKS, Machine, Stage};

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

        pub(super) fn routine(action: Action, simd: Simd) -> Option<Routine> {
            match action {
                $($action => Some(simd.routine::<$name>()),)*
                _ => None,
            }
        }
    };
}

pub(super) use works;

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
        for index in stage.chunks() {
            result.set(index, source.get(index));
        }
        false
    }

    Action::Op(Op::LaneIndex) => LaneIndex(stage, machine) {
        let result = machine.row(stage.result);
        for index in stage.chunks() {
            result.set(index, Chunk::from_fn(|lane| (index * CHUNK_LANES + lane) as u32));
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
        let (mask, mut union) = (machine.row(stage.args[0]), Chunk::splat(0));
        for index in stage.chunks() {
            let next = mask.get(index);
            union = Chunk::from_fn(|lane| union.0[lane] | next.0[lane]);
        }
        let word = if union.any() { TRUE } else { 0 };
        machine.row(stage.result).set(0, Chunk::splat(word));
        false
    }

    Action::Op(Op::Permute) => Permute(stage, machine) {
        let ([source, from], result) = (machine.operands(stage), machine.row(stage.result));
        let mut words = [[0; CHUNK_LANES]; MAX_CHUNKS];
        for index in stage.chunks() {
            words[index] = source.get(index).0;
        }
        let words = words.as_flattened();
        let last = (stage.chunks().end * CHUNK_LANES - 1) % words.len();
        for index in stage.chunks() {
            let from = from.get(index);
            result.set(index, Chunk::from_fn(|lane| words[from.0[lane] as usize & last]));
        }
        false
    }
}

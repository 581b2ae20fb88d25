//! Gives flat code its slots and routines.

use shadelane_ir::{AtomicOp, Function, Op, Table, Value};
use shadelane_lanes::Lowered;
use shadelane_opt::{Divergence, Uniformity};
use smallvec::SmallVec;

use crate::flatten::{Edge, Flat, Step};
use crate::memory::{self, Memories};
use crate::pairs::Pair;
use crate::stage::{Action, CHUNK_LANES, END, Slot, Stage};
use crate::{Program, Simd, arithmetic, lanes, limits};
use shadelane_opt::slots::{Move, sequence};

struct Encoder<'a> {
    function: &'a Function,
    simd: Simd,
    slots: Table<Value, Slot>,
    spare: Slot,
    /// How many chunks a wide slot has.
    width: u8,
    /// Their targets are joins until the end.
    stages: Vec<Stage>,
    /// The stage at each join.
    joins: Vec<u32>,
}

pub(crate) fn encode(kernel: &Lowered, flat: Flat, simd: Simd) -> Program {
    let function = kernel.module.entry();
    let width = kernel.shape.width / CHUNK_LANES as u32;
    let uniformity = Uniformity::new(function, &kernel.module.memories, &[]);
    let is_wide = |value: Value| match function.insts[value].op {
        Op::Gather | Op::Permute => true,
        _ => uniformity.divergence(value) == Divergence::Varying,
    };
    let assignment = flat.timeline.assign(2, |value| is_wide(value).into());

    // The constants come first, then the uniform slots, the wide ones and the spare.
    let constant = |value| function.constant(value).filter(|_| flat.uses[value] > 0);
    let constants: Vec<u32> = function.insts.ids().filter_map(constant).collect();
    let first_uniform = constants.len() as u32;
    let first_wide = first_uniform + assignment.counts[0];
    let spare = first_wide + assignment.counts[1] * width;
    let mut constant_slots = 0..first_uniform;
    let slots = function.insts.ids().map(|value| {
        let (first, is_wide) = match assignment.numbers[value] {
            Some(number) if is_wide(value) => (first_wide + number * width, true),
            Some(number) => (first_uniform + number, false),
            None => {
                let slot = constant(value).and_then(|_| constant_slots.next());
                (slot.unwrap_or(0), false)
            }
        };
        Slot::new(first, is_wide)
    });
    let mut encoder = Encoder {
        function,
        simd,
        slots: slots.collect(),
        spare: Slot::new(spare, true),
        width: width as u8,
        stages: Vec::with_capacity(flat.steps.len()),
        joins: vec![END; flat.joins],
    };
    encoder.steps(&flat.steps);
    Program {
        stages: encoder.stages,
        constants,
        chunks: (spare + width) as usize,
        memories: Memories::new(kernel),
        shape: kernel.shape,
    }
}

impl Encoder<'_> {
    fn steps(&mut self, steps: &[Step]) {
        let mut detours = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            match *step {
                Step::Inst(value) => self.inst(value),
                Step::Pair(pair, value, ref args) => {
                    let args: SmallVec<[Slot; 4]> = args.iter().map(|&a| self.slots[a]).collect();
                    self.compute(Action::Pair(pair), self.slots[value], &args);
                }
                Step::Join(id) => self.joins[id] = self.stages.len() as u32,
                Step::Jump(edge) => {
                    self.copy(self.moves(edge));
                    if !matches!(steps[index + 1], Step::Join(id) if id == edge.to.id) {
                        self.push(Action::Jump, &[]).target = edge.to.id as u32;
                    }
                }
                Step::Branch(condition, truth, edge) => {
                    let (moves, mut target) = (self.moves(edge), edge.to.id);
                    if !moves.is_empty() {
                        detours.push((moves, target));
                        target = self.joins.len() + detours.len() - 1;
                    }
                    let action = [Action::BranchUnless, Action::BranchIf][usize::from(truth)];
                    self.push(action, &[self.slots[condition]]).target = target as u32;
                }
            }
        }
        self.push(Action::Jump, &[]);
        for (moves, target) in detours {
            self.joins.push(self.stages.len() as u32);
            self.copy(moves);
            self.push(Action::Jump, &[]).target = target as u32;
        }
        for stage in self.stages.iter_mut().filter(|stage| stage.target != END) {
            stage.target = self.joins[stage.target as usize];
        }
    }

    fn moves(&self, edge: Edge) -> Vec<Move<Slot>> {
        let pairs = edge.args.iter().zip(edge.to.values);
        let moves = pairs.map(|(&from, &to)| Move {
            to: self.slots[to],
            from: self.slots[from],
        });
        sequence(moves, self.spare)
    }

    fn copy(&mut self, moves: Vec<Move<Slot>>) {
        for Move { to, from } in moves {
            self.compute(Action::Copy, to, &[from]);
        }
    }

    fn compute(&mut self, action: Action, result: Slot, args: &[Slot]) {
        let chunks = self.chunks(result);
        let stage = self.push(action, args);
        (stage.result, stage.chunks) = (result, chunks);
    }

    fn chunks(&self, slot: Slot) -> u8 {
        if slot.is_wide() { self.width } else { 1 }
    }

    fn inst(&mut self, value: Value) {
        let inst = self.function.insts[value];
        let (args, result) = (inst.operands.map(|arg| self.slots[arg]), self.slots[value]);
        let chunks = match inst.op {
            Op::Any => self.chunks(args[0]),
            op if op.has_effect() => self.width,
            _ => self.chunks(result),
        };
        let stage = self.push(Action::Op(inst.op), &args);
        (stage.result, stage.chunks, stage.atomic) = (result, chunks, inst.atomic);
        stage.imm = match inst.op {
            Op::Poll => inst.imm.saturating_mul(chunks.into()),
            _ => inst.imm,
        };
    }

    fn push(&mut self, action: Action, args: &[Slot]) -> &mut Stage {
        let each_lane = match action {
            Action::Op(op) => arithmetic::routine(op, self.simd),
            Action::Pair(pair) => pair.routine(self.simd),
            _ => None,
        };
        let routine = each_lane
            .or_else(|| limits::routine(action, self.simd))
            .or_else(|| lanes::routine(action, self.simd))
            .or_else(|| memory::routine(action, self.simd));
        let mut args: [Slot; 4] = std::array::from_fn(|i| args.get(i).copied().unwrap_or_default());
        // `limits` looks for a uniform bound in second place.
        if let Action::Op(first) | Action::Pair(Pair { first, .. }) = action
            && matches!(first, Op::FMin | Op::FMax)
            && args[1].is_wide()
        {
            args.swap(0, 1);
        }
        self.stages.push(Stage {
            routine: routine.unwrap_or_else(|| panic!("{action:?} is not of lane form")),
            action,
            result: Slot::default(),
            args,
            chunks: 0,
            atomic: AtomicOp::default(),
            imm: 0,
            target: END,
        });
        self.stages.last_mut().expect("it was just pushed")
    }
}

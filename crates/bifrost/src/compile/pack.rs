//! Turns an allocated program into clauses: ports, FAU indices, constants and branch offsets.

use shadelane_gpu::report::Charge;
use shadelane_gpu::{Loops, Runs};
use shadelane_ir::Span;
use smallvec::SmallVec;

use super::allocate::Allocated;
use super::choices::{reads_own_zero, swapped};
use super::fau::{Pool, PushTable};
use super::mir::{Action, Arg, Exit, Word};
use super::schedule;
use super::waits::{Traffic, set_waits};
use crate::binary::{
    Clause, FAU_CONSTANTS, FAU_UNIFORMS, Flow, Header, Part, Program, Relative, Tuple, Write,
};
use crate::isa::{Flag, Instruction, Opcode, Source, Unit};
use crate::stats::{UNITS, cycles};

/// The bits of a branch's offset.
const OFFSET_MASK: u64 = 0x0fff_ffff;

/// Gives the clauses of a program, and what each part of the source costs.
pub fn pack(program: &Allocated, pushed: &PushTable, loops: &Loops, has_helpers: bool) -> Packed {
    let packer = Packer { program, pushed };
    let (mut clauses, mut traffic, mut charges) = (Vec::new(), Vec::new(), Vec::new());
    let (mut firsts, mut branches, mut runs) = (Vec::new(), Vec::new(), Vec::new());
    let nothing = [schedule::Clause {
        tuples: vec![schedule::Tuple::default()],
        message: None,
    }];
    let mut is_fallen_into = true;
    for (block, scheduled) in program.code.blocks.iter().zip(&program.schedule.0) {
        firsts.push(clauses.len());
        // A thread cannot end without a clause to end in.
        let needs_clause = scheduled.is_empty() && block.exit == Exit::End && is_fallen_into;
        for scheduled in if needs_clause {
            &nothing[..]
        } else {
            scheduled
        } {
            let clause = packer.clause(scheduled);
            for (tuple, scheduled) in clause.tuples.iter().zip(&scheduled.tuples) {
                charge(
                    tuple,
                    scheduled,
                    loops.runs(block.within).most,
                    &mut charges,
                );
            }
            runs.push(loops.runs(block.within));
            traffic.push(
                scheduled
                    .message
                    .map_or_else(Traffic::default, |message| Traffic {
                        reads: program.register_set(message.staged),
                        writes: program.register_set(message.results),
                        effect: message.effect,
                    }),
            );
            clauses.push(clause);
        }
        match block.exit {
            Exit::End if firsts.last() < Some(&clauses.len()) => {
                if let Some(last) = clauses.last_mut() {
                    last.header.flow = Flow::End;
                }
            }
            Exit::Goto(target) | Exit::Branch { taken: target, .. } if block.ends_in_branch() => {
                branches.push((clauses.len() - 1, target));
            }
            _ => {}
        }
        is_fallen_into = clauses.last().is_none_or(Clause::falls_through);
    }

    let sized = Program::new(0, clauses.clone());
    for (from, block) in branches {
        let mut constants = clauses[from].constants.iter_mut();
        if let Some(address) = constants.find(|constant| constant.relative == Relative::High) {
            let quadwords =
                sized.place(firsts[block]).clause as i64 - sized.place(from).clause as i64;
            address.bits |= ((quadwords * 16) as u64 & OFFSET_MASK) << 32;
        }
    }
    let linked = Program::new(0, clauses.clone());
    let successors = (0..clauses.len()).map(|at| linked.successors(at).unwrap_or_default());
    let successors: Vec<Vec<usize>> = successors.collect();
    set_waits(&mut clauses, &traffic, &successors);
    link(&mut clauses, &successors);
    if has_helpers {
        end_helpers(&mut clauses, &successors);
    }
    Packed {
        clauses,
        runs,
        charges,
    }
}

pub struct Packed {
    pub clauses: Vec<Clause>,
    /// How often each clause runs.
    pub runs: Vec<Runs>,
    pub charges: Vec<Charge>,
}

fn charge(tuple: &Tuple, scheduled: &schedule::Tuple, runs: f64, charges: &mut Vec<Charge>) {
    let spans = scheduled
        .slots
        .each_ref()
        .map(|slot| slot.as_ref().map(|slot| slot.span));
    let mut owners: SmallVec<[Span; 2]> = spans.iter().flatten().copied().collect();
    let instructions = f64::from(!owners.is_empty());
    owners.resize(owners.len().max(1), Span::default());
    let share = 1.0 / owners.len() as f64;
    let charge = |span, unit, once: f64| Charge {
        span,
        unit,
        amount: once * runs,
    };
    let [arithmetic, messages @ ..] = cycles(tuple);
    for &span in &owners {
        let own = [
            ("inst", instructions),
            ("tuples", share),
            (UNITS[0], arithmetic * share),
        ];
        charges.extend(own.map(|(unit, amount)| charge(span, unit, amount)));
    }
    let span = spans[Unit::Add as usize].unwrap_or(owners[0]);
    let messages = UNITS[1..]
        .iter()
        .zip(messages)
        .filter(|&(_, amount)| amount > 0.0);
    charges.extend(messages.map(|(&unit, amount)| charge(span, unit, amount)));
}

/// Fills in what each header says about the clause after it.
fn link(clauses: &mut [Clause], successors: &[Vec<usize>]) {
    let mut entries = vec![0; clauses.len()];
    for &next in successors.iter().flatten() {
        entries[next] += 1;
    }
    for (index, successors) in successors.iter().enumerate() {
        let next_message = successors
            .first()
            .and_then(|&next| clauses[next].header.message);
        let clause = &mut clauses[index];
        let is_conditional = clause.falls_through() && clause.branch_address().is_some();
        clause.header.prefetches_next = clause.falls_through();
        clause.header.next_message = next_message;
        if is_conditional || successors.iter().any(|&next| entries[next] > 1) {
            clause.header.flow = Flow::Reconverge;
        }
    }
}

/// Ends helper threads and discarded ones as soon as no derivative can follow.
fn end_helpers(clauses: &mut [Clause], successors: &[Vec<usize>]) {
    let looks_at_quad = |clause: &Clause| {
        clause.tuples.iter().any(|tuple| {
            let operation = &tuple.instruction(Unit::Add).operation;
            let always = matches!(
                operation.opcode,
                Opcode::Clper | Opcode::Texc | Opcode::TexsCube
            );
            always || operation.has(Flag::ComputedLod)
        })
    };
    let mut predecessors = vec![Vec::new(); clauses.len()];
    for (index, successors) in successors.iter().enumerate() {
        for &next in successors.iter() {
            predecessors[next].push(index);
        }
    }
    let mut pending: Vec<usize> = (0..clauses.len())
        .filter(|&at| looks_at_quad(&clauses[at]))
        .collect();
    for clause in clauses.iter_mut() {
        clause.header.terminates_discarded = true;
    }
    while let Some(index) = pending.pop() {
        clauses[index].header.terminates_discarded = false;
        pending.append(&mut predecessors[index]);
    }
}

struct Packer<'a> {
    program: &'a Allocated,
    pushed: &'a PushTable,
}

impl Packer<'_> {
    fn register(&self, word: Word) -> u8 {
        self.program
            .register(word)
            .expect("a word that a port or a message uses has a register")
    }

    fn clause(&self, scheduled: &schedule::Clause) -> Clause {
        let mut pool = Pool::default();
        // From the end, as the scheduler counted them.
        for tuple in scheduled.tuples.iter().rev() {
            pool.add(tuple.fau);
        }
        let (words, constants): (Vec<_>, _) =
            pool.arrange(scheduled.tuples.len()).into_iter().unzip();
        let previous = [None].into_iter().chain(scheduled.tuples.iter().map(Some));
        let tuples = scheduled.tuples.iter().zip(previous);
        let tuples: Vec<Tuple> = tuples
            .map(|(tuple, previous)| self.tuple(tuple, previous, &words))
            .collect();
        let mut header = Header::default();
        if let Some(message) = &scheduled.message {
            header.message = tuples[message.tuple]
                .instruction(Unit::Add)
                .operation
                .message();
            let first = message.staged.words().chain(message.results.words()).next();
            header.staging_register = first.map_or(0, |word| self.register(word));
        }
        Clause {
            header,
            tuples,
            constants,
        }
    }

    /// The FAU index of a tuple, and what the high word then holds.
    fn fau_index(&self, tuple: &schedule::Tuple, constants: &[[Arg; 2]]) -> (u8, Option<Arg>) {
        let fau = tuple.fau;
        if let Some(pair) = self.pushed.pair_of(fau) {
            let high = self.pushed.words.get(2 * pair + 1);
            return (
                FAU_UNIFORMS + pair as u8,
                high.map(|&uniform| Arg::Uniform(uniform)),
            );
        }
        let holds =
            |pair: &[Arg; 2]| fau.needs_constant() && fau.args().all(|arg| pair.contains(&arg));
        match (constants.iter().position(holds), fau.0[0]) {
            (Some(number), _) => {
                let [low, high] = constants[number];
                let nibble = if let Arg::Constant(bits) = low {
                    bits as u8 & 15
                } else {
                    0
                };
                (FAU_CONSTANTS[number] << 4 | nibble, Some(high))
            }
            (None, Some(Arg::Special { index, .. })) => {
                (index, Some(Arg::Special { index, high: true }))
            }
            _ => (0, None),
        }
    }

    /// The first two FMA sources cannot use port 2, so theirs are handed out first.
    fn ports(
        &self,
        tuple: &schedule::Tuple,
        previous: Option<&schedule::Tuple>,
    ) -> [Option<u8>; 3] {
        let fma_args = tuple.slots[0]
            .iter()
            .flat_map(|slot| slot.choice.action.args.iter().take(2));
        let is_confined = |word: &Word| fma_args.clone().any(|&arg| arg == Arg::Word(*word));
        let all = Unit::BOTH
            .iter()
            .flat_map(|&unit| tuple.port_reads(unit, previous));
        let mut ports = [None; 3];
        for word in tuple
            .port_reads(Unit::Fma, previous)
            .filter(is_confined)
            .chain(all)
        {
            let register = Some(self.register(word));
            let port = ports
                .iter()
                .position(|&port| port == register || port.is_none());
            ports[port.expect("the scheduler counted the ports")] = register;
        }
        if ports[1].is_some() {
            ports[..2].sort_unstable();
        }
        ports
    }

    fn tuple(
        &self,
        tuple: &schedule::Tuple,
        previous: Option<&schedule::Tuple>,
        constants: &[[Arg; 2]],
    ) -> Tuple {
        let (fau, high_word) = self.fau_index(tuple, constants);
        let reads = self.ports(tuple, previous);
        let word_source = |unit: Unit, word: Word| match previous.and_then(|t| t.unit_writing(word))
        {
            _ if unit == Unit::Add && tuple.unit_writing(word) == Some(Unit::Fma) => Source::Stage,
            Some(Unit::Fma) => Source::PreviousFma,
            Some(Unit::Add) => Source::PreviousAdd,
            None => {
                let port = reads
                    .iter()
                    .position(|&port| port == Some(self.register(word)));
                Source::ALL[port.expect("every read has a port")]
            }
        };
        let instruction = |unit: Unit| {
            let Some(schedule::Slot { choice, .. }) = &tuple.slots[unit as usize] else {
                return Instruction::nop(unit);
            };
            let encode = |action: &Action| {
                let args = action
                    .args
                    .iter()
                    .take(choice.form.sources.len())
                    .enumerate();
                let sources = args.map(|(index, &arg)| match arg {
                    Arg::Word(word) => word_source(unit, word),
                    Arg::Partner => Source::Stage,
                    _ if reads_own_zero(choice.form, unit, index, arg) => Source::Stage,
                    _ if high_word == Some(arg) => Source::FauHigh,
                    _ => Source::FauLow,
                });
                Instruction::new(
                    unit,
                    action.operation,
                    &sources.collect::<SmallVec<[_; 4]>>(),
                )
            };
            // A few forms hold a modifier in the order of their sources.
            let encoded = encode(&choice.action).or_else(|| encode(&swapped(&choice.action)?));
            encoded.expect("the unit has this form")
        };
        let write = |slot: &Option<schedule::Slot>| {
            let dest = slot
                .as_ref()
                .filter(|slot| slot.writes)?
                .choice
                .action
                .dest?;
            Some(Write {
                register: self.register(dest),
                part: Part::Whole,
            })
        };
        Tuple {
            instructions: Unit::BOTH.map(instruction),
            reads,
            writes: tuple.slots.each_ref().map(write),
            fau,
        }
    }
}

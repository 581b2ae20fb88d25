//! ALU clauses.

use super::{Launch, Thread, UNDEFINED, Wavefront, unmodelled};
use crate::Error;
use crate::isa::{
    Alu, Control, GENERAL_REGISTERS, Group, Meaning, Operand, Slots, Source, TRANS, float,
    saturate, word,
};

/// What an instruction reads besides its thread.
struct Context<'a> {
    launch: &'a Launch<'a>,
    control: &'a Control,
    group: &'a Group,
    register_count: u32,
}

impl Wavefront<'_> {
    pub(super) fn run_alu_clause(&mut self, control: &Control) -> Result<(), Error> {
        let mut next_active = self.active;
        for (word, group) in control.placed_groups() {
            check_modelled(control, group, word)?;
            let context = Context {
                launch: self.launch,
                control,
                group,
                register_count: self.register_count,
            };
            self.groups_executed += 1;
            for thread in self.active_threads() {
                if let Some(passes) = self.threads[thread].run_group(&context) {
                    next_active = next_active & !(1 << thread) | u32::from(passes) << thread;
                }
            }
        }
        self.active = next_active;
        for thread in &mut self.threads {
            thread.registers[GENERAL_REGISTERS..].fill([UNDEFINED; 4]);
            thread.is_written = Default::default();
        }
        Ok(())
    }
}

fn check_modelled(control: &Control, group: &Group, word: u32) -> Result<(), Error> {
    for (alu, word) in group.instructions.iter().zip((word..).step_by(2)) {
        if matches!(alu.op.meaning(), Meaning::Unmodelled) {
            return Err(unmodelled(word, alu.op.name()));
        }
        let offset_lock = control.locks.iter().any(|lock| lock.mode == 3);
        if offset_lock || (alu.uses_address() && alu.index_mode > 3) {
            return Err(unmodelled(word, "indexing by anything but AR"));
        }
    }
    Ok(())
}

impl Thread {
    /// Runs a group, and gives the thread's new place in the mask if a test decides that.
    fn run_group(&mut self, context: &Context) -> Option<bool> {
        let group = context.group;
        let mut sources = [[0; 3]; 5];
        for (slot, alu) in group.slots() {
            for (value, source) in sources[slot].iter_mut().zip(alu.sources()) {
                *value = self.read(source, self.index(alu), context);
            }
        }
        let [x, y, z, w, _] = sources;
        let four = group.instructions[0].op.evaluate_four([x, y, z, w]);

        let (mut stays_active, predicate) = (None, self.predicate);
        for (slot, alu) in group.slots() {
            self.is_forwarded[slot] = alu.predicate == 0 || (alu.predicate == 3) == predicate;
            if !self.is_forwarded[slot] {
                continue;
            }
            let [a, b, _] = sources[slot];
            match alu.op.meaning() {
                Meaning::Kill(test) => self.outputs.killed |= test.passes(a, b),
                Meaning::Address(address) => self.address[slot % 4] = address(a),
                Meaning::Predicate(test) => {
                    let passes = test.passes(a, b);
                    stays_active = alu.updates_mask.then_some(passes);
                    self.predicate = if alu.updates_predicate {
                        passes
                    } else {
                        predicate
                    };
                }
                _ => {}
            }
            let result = match alu.op.slots() {
                Slots::Four => four.map(|results| results[slot]),
                _ => alu.op.evaluate(sources[slot]),
            };
            self.write(alu, slot, result.unwrap_or(UNDEFINED), context);
        }
        stays_active
    }

    /// The element of AR that an instruction's relative operands add.
    fn index(&self, alu: &Alu) -> i32 {
        self.address[usize::from(alu.index_mode) % 4]
    }

    /// The register that an operand names, unless its index strays.
    fn register(&mut self, base: u8, index: Option<i32>, context: &Context) -> Option<usize> {
        let Some(index) = index else {
            return Some(base.into());
        };
        let register = i64::from(base) + i64::from(index);
        let exists = (0..i64::from(context.register_count)).contains(&register);
        self.outputs.strayed |= !exists;
        exists.then_some(register as usize)
    }

    fn read(&mut self, source: &Source, index: i32, context: &Context) -> u32 {
        let channel = usize::from(source.channel);
        self.outputs.strayed |= !match source.operand() {
            Operand::Register(register) => (usize::from(register).checked_sub(GENERAL_REGISTERS))
                .is_none_or(|temporary| self.is_written[temporary][channel]),
            Operand::PreviousVector => self.is_forwarded[channel],
            Operand::PreviousScalar => self.is_forwarded[TRANS],
            _ => true,
        };
        let bits = match source.operand() {
            // A read past the shader's registers gives R0.
            Operand::Register(base) => {
                let register = self.register(base, source.relative.then_some(index), context);
                self.registers[register.unwrap_or(0)][channel]
            }
            Operand::Constant { window, offset } => {
                let lock = context.control.locks[usize::from(window)];
                let step = if source.relative { index } else { 0 };
                let offset = u8::try_from(i64::from(offset) + i64::from(step)).ok();
                let index = offset.and_then(|offset| lock.vector(offset));
                index.map_or(UNDEFINED, |i| {
                    context.launch.constant(lock.buffer, i)[channel]
                })
            }
            Operand::Inline(bits) => bits,
            Operand::Literal => context.group.literals[channel],
            Operand::PreviousVector => self.forwarded[channel],
            Operand::PreviousScalar => self.forwarded[TRANS],
            Operand::Invalid => UNDEFINED,
        };
        (bits & !(u32::from(source.absolute) << 31)) ^ u32::from(source.negate) << 31
    }

    fn write(&mut self, alu: &Alu, slot: usize, mut result: u32, context: &Context) {
        if alu.output_modifier != 0 {
            result = word(float(result) * Alu::SCALES[usize::from(alu.output_modifier)]);
        }
        if alu.clamp {
            result = saturate(result);
        }
        self.forwarded[slot] = result;
        if alu.writes
            && let Some(register) = self.register(
                alu.register,
                alu.relative.then_some(self.index(alu)),
                context,
            )
        {
            self.registers[register][usize::from(alu.channel)] = result;
            if let Some(temporary) = register.checked_sub(GENERAL_REGISTERS) {
                self.is_written[temporary][usize::from(alu.channel)] = true;
            }
        }
    }
}

//! What messages do: memory, attributes, varyings, textures and the frame buffer.

use shadelane_gpu::Port;
use shadelane_ir::AtomicOp;

use super::operand::pack_halves;
use super::operand::{extend, half_to_float};
use super::texture;
use super::warp::{Issue, Warp};
use super::world::{NO_TEXEL, SHARED_BASE, TEXEL_CONVERSION, THREAD_LOCAL_BASE, World};
use super::{GARBAGE, Lanes, WARP, lanes_of};
use crate::binary::Clause;
use crate::isa::{Flag, Opcode, Operation, Unit};
use crate::validate::{BLEND_RETURN_REGISTER, BLEND_SCRATCH};

/// Components in the format that an instruction asks for.
fn formatted(operation: &Operation, words: &[u32]) -> Result<Vec<u32>, String> {
    let pack = |pair: &[u32]| pair[0] & 0xffff | pair.get(1).map_or(0, |high| high << 16);
    let formats = [Flag::F16, Flag::S16, Flag::U16, Flag::F64, Flag::I64];
    match operation.flags.find(&formats) {
        None => Ok(words.to_vec()),
        Some(Flag::F16) => Ok(pack_halves(words)),
        Some(Flag::S16 | Flag::U16) => Ok(words.chunks(2).map(pack).collect()),
        Some(_) => Err("64-bit attributes are not simulated".into()),
    }
}

fn atomic_op(operation: &Operation, value: u32) -> (AtomicOp, u32) {
    let ops = [
        (Flag::Ainc, AtomicOp::Add, 1),
        (Flag::Adec, AtomicOp::Add, u32::MAX),
        (Flag::Aumax1, AtomicOp::UMax, 1),
        (Flag::Asmax1, AtomicOp::SMax, 1),
        (Flag::Aor1, AtomicOp::Or, 1),
        (Flag::Asmin, AtomicOp::SMin, value),
        (Flag::Asmax, AtomicOp::SMax, value),
        (Flag::Aumin, AtomicOp::UMin, value),
        (Flag::Aumax, AtomicOp::UMax, value),
        (Flag::Aand, AtomicOp::And, value),
        (Flag::Aor, AtomicOp::Or, value),
        (Flag::Axor, AtomicOp::Xor, value),
    ];
    let op = ops.iter().find(|(flag, ..)| operation.has(*flag));
    op.map_or((AtomicOp::Add, value), |&(_, op, value)| (op, value))
}

/// One thread's part of a message.
struct Request<'a> {
    issue: &'a Issue<'a>,
    operation: &'a Operation,
    lane: usize,
    sources: [u32; 4],
    /// The staging registers that it reads.
    data: Vec<u32>,
}

impl Request<'_> {
    fn address(&self) -> u64 {
        let [low, high, ..] = self.sources.map(u64::from);
        match self.operation.flags.find(&[Flag::Wls, Flag::Tl]) {
            Some(Flag::Wls) => SHARED_BASE + low,
            Some(_) => THREAD_LOCAL_BASE + low,
            None => high << 32 | low,
        }
    }

    /// The address of a load or a store.
    fn aligned_address(&self) -> Result<u64, String> {
        let bytes = u64::from(self.operation.access_bits().min(32) / 8);
        match self.address() {
            address if address.is_multiple_of(bytes.next_power_of_two()) => Ok(address),
            address => Err(format!("the address {address:#x} is not aligned")),
        }
    }
}

impl Warp {
    /// Sends the message of a tuple, and gives what its ADD instruction writes through a port.
    pub(super) fn send(&mut self, issue: &Issue, world: &mut World) -> Result<Lanes, String> {
        let operation = &issue.tuple.instruction(Unit::Add).operation;
        let registers = |set: u64| (0..64u8).filter(move |register| set >> register & 1 != 0);
        let slot = issue.clause.header.slot;
        let second = issue.staging.second_result;
        let written = registers(issue.staging.writes & !second).chain(registers(second));
        let written: Vec<u8> = written.collect();
        let mut results = vec![[GARBAGE; WARP]; written.len()];
        for lane in lanes_of(issue.lanes) {
            let data = registers(issue.staging.reads).map(|r| self.file[r as usize][lane]);
            let request = Request {
                issue,
                operation,
                lane,
                sources: issue.sources[Unit::Add as usize].map(|source| source[lane]),
                data: data.collect(),
            };
            for (result, word) in results.iter_mut().zip(self.serve(&request, world)?) {
                result[lane] = word;
            }
        }
        self.scoreboard
            .start_reading(slot, issue.lanes, issue.staging.reads);
        for (&register, &words) in written.iter().zip(&results) {
            self.scoreboard.withhold(slot, issue.lanes, register, words);
        }
        Ok(results.first().copied().unwrap_or([GARBAGE; WARP]))
    }

    /// Does one thread's part of a message, and gives the words of its result.
    fn serve(&mut self, request: &Request, world: &mut World) -> Result<Vec<u32>, String> {
        use Opcode::*;
        let Request {
            operation, lane, ..
        } = *request;
        let [a, b, c, _] = request.sources;
        let (bit, invocation) = (1 << lane, self.first + lane);
        let immediate = u32::from(operation.immediates[0]);
        let input = |invocation: usize, index: u32| {
            let words = world.input(index, invocation)?;
            formatted(operation, &words[..operation.components() as usize])
        };
        let is_helper = self.discarded & bit != 0;
        match operation.opcode {
            Load => self.load(request, world),
            Store | AtomCx | Axchg | Acmpxchg | StCvt if is_helper => Ok(Vec::new()),
            Store => self.store(request, world),
            AtomCx | Axchg | Acmpxchg => self.atomic(request, world),
            LdAttrImm => input(a as usize, immediate),
            LdAttr => input(a as usize, c),
            LdVarImm | LdVarFlatImm => input(invocation, immediate),
            LdVar => input(invocation, b),
            LdVarFlat => input(invocation, a),
            LdVarSpecial => formatted(operation, &World::special_input(operation, invocation)),
            LeaAttrImm => Ok(World::output_address(a, immediate).to_vec()),
            LeaAttr => Ok(World::output_address(a, c).to_vec()),
            LdAttrTex => match world.texel_address([a, b, c])? {
                Some(address) => {
                    let words = (0..operation.components()).map(|at| {
                        self.word(request, address + u64::from(4 * at), false, world)
                            .copied()
                    });
                    formatted(operation, &words.collect::<Result<Vec<_>, _>>()?)
                }
                None => Ok(vec![0; 4]),
            },
            LeaAttrTex => {
                let fma = &request.issue.tuple.instruction(Unit::Fma).operation;
                if fma.opcode != DtselImm || !fma.has(Flag::Attribute1) {
                    return Err("LEA_ATTR_TEX does not pick the table of images".into());
                }
                let address = world.texel_address([a, b, c])?.unwrap_or(NO_TEXEL);
                Ok(vec![
                    address as u32,
                    (address >> 32) as u32,
                    TEXEL_CONVERSION,
                ])
            }
            StCvt if c == TEXEL_CONVERSION => {
                for (at, &data) in (0..)
                    .zip(&request.data)
                    .filter(|_| request.address() != NO_TEXEL)
                {
                    *self.word(request, request.address() + 4 * at, true, world)? = data;
                }
                Ok(Vec::new())
            }
            StCvt => world
                .store_output([a, b, c], &request.data)
                .map(|()| Vec::new()),
            Texs2d | TexsCube | Texc | VarTex if is_helper && operation.has(Flag::Skip) => {
                Ok(Vec::new())
            }
            Texs2d | TexsCube | Texc | VarTex => {
                texture::sample(operation, request.sources, &request.data, invocation, world)
            }
            Barrier if self.scoreboard.has_accesses(bit) => {
                Err("BARRIER comes before the wait for an access to memory".into())
            }
            Barrier => {
                self.at_barrier |= bit;
                Ok(Vec::new())
            }
            Atest => {
                self.tested |= bit;
                Ok(vec![if is_helper { 0 } else { a }])
            }
            ZsEmit => {
                if c != 0 && operation.has(Flag::Z) {
                    world.set_output(Port::Depth, invocation, [a, 0, 0, 0]);
                }
                Ok(vec![c])
            }
            Blend => self.blend(request, world).map(|()| Vec::new()),
            _ => {
                let name = request.issue.tuple.instruction(Unit::Add).form.name;
                Err(format!("{name} is not simulated"))
            }
        }
    }

    /// The word that holds the byte at `address`.
    fn word<'a>(
        &'a mut self,
        request: &Request,
        address: u64,
        stores: bool,
        world: &'a mut World,
    ) -> Result<&'a mut u32, String> {
        let slot = request.issue.clause.header.slot;
        if !request.operation.has(Flag::Tl) {
            let word = world.word(address)?;
            self.scoreboard
                .access(slot, request.lane, address, stores)?;
            return Ok(word);
        }
        self.scoreboard
            .access(slot, request.lane, address, stores)?;
        let (offset, len) = (
            (address - THREAD_LOCAL_BASE) as usize,
            world.thread_local_words(),
        );
        let own = &mut self.thread_local[request.lane * len..][..len];
        let outside = || format!("byte {offset} is outside the thread's own memory");
        own.get_mut(offset / 4).ok_or_else(outside)
    }

    fn load(&mut self, request: &Request, world: &mut World) -> Result<Vec<u32>, String> {
        let operation = request.operation;
        let [offset, ubo, ..] = request.sources;
        let bits = operation.access_bits();
        let start = request.aligned_address()?;
        let mut words = Vec::new();
        for index in 0..bits.div_ceil(32) {
            let address = start.wrapping_add(4 * u64::from(index));
            words.push(
                match operation.flags.find(&[Flag::Ubo, Flag::Wls, Flag::Tl]) {
                    Some(Flag::Ubo) => world.ubo_word(ubo, (offset / 4).saturating_add(index)),
                    // Mesa reads these ahead of the test that guards them.
                    Some(_) if !world.is_local(address) => GARBAGE,
                    _ => *self.word(request, address, false, world)?,
                },
            );
        }
        if bits < 32 {
            let field = extend(
                words[0] >> (offset % 4 * 8),
                bits,
                operation.has(Flag::Sext),
            );
            let lanes = [
                (Flag::B1, 8),
                (Flag::B2, 16),
                (Flag::B3, 24),
                (Flag::H1, 16),
            ];
            let lane = lanes.iter().find(|(flag, _)| operation.has(*flag));
            words[0] = (field as u32) << lane.map_or(0, |&(_, shift)| shift);
        }
        Ok(words)
    }

    fn store(&mut self, request: &Request, world: &mut World) -> Result<Vec<u32>, String> {
        let (start, bits) = (request.aligned_address()?, request.operation.access_bits());
        let shift = start % 4 * 8;
        for (index, &data) in (0..).zip(&request.data) {
            let mask = u32::MAX >> (32 - (bits - 32 * index).min(32)) << shift;
            let word = self.word(
                request,
                start.wrapping_add(4 * u64::from(index)),
                true,
                world,
            )?;
            *word = *word & !mask | data << shift & mask;
        }
        Ok(Vec::new())
    }

    fn atomic(&mut self, request: &Request, world: &mut World) -> Result<Vec<u32>, String> {
        let fma = &request.issue.tuple.instruction(Unit::Fma).operation;
        let data = &request.data;
        let (op, value, expected) = match request.operation.opcode {
            _ if request.operation.has(Flag::I64) || fma.has(Flag::I64) => {
                return Err("64-bit atomics are not simulated".into());
            }
            Opcode::Axchg => (AtomicOp::Swap, data[0], 0),
            Opcode::Acmpxchg => (AtomicOp::CompareSwap, data[0], data[1]),
            _ => {
                let operand = request.issue.sources[Unit::Fma as usize][2][request.lane];
                if data.first().is_some_and(|&staged| staged != operand) {
                    return Err("the atomic's staging register is not its operand".into());
                }
                let (op, value) = atomic_op(fma, operand);
                (op, value, 0)
            }
        };
        let word = self.word(request, request.address(), true, world)?;
        Ok(vec![std::mem::replace(
            word,
            op.apply(*word, value, expected),
        )])
    }

    fn blend(&mut self, request: &Request, world: &mut World) -> Result<(), String> {
        let Request { lane, ref data, .. } = *request;
        if self.tested >> lane & 1 == 0 {
            return Err("BLEND comes before ATEST".into());
        }
        let target = Clause::blend_target(request.issue.tuple);
        let target = target.ok_or("BLEND names no blend descriptor")?;
        let color = std::array::from_fn(|channel| match data.len() {
            4 => data[channel],
            _ => half_to_float(data[channel / 2] >> (channel % 2 * 16)).to_bits(),
        });
        if request.sources[0] != 0 {
            world.set_output(Port::Location(target.into()), self.first + lane, color);
        }
        for register in (0..BLEND_SCRATCH).chain([BLEND_RETURN_REGISTER]) {
            self.file[usize::from(register)][lane] = GARBAGE;
        }
        Ok(())
    }
}

//! The read ports that the instructions of a group share.

use super::TRANS;

/// The cycle of each source, for each bank swizzle of a vector slot.
const VECTOR_CYCLES: [[u8; 3]; 6] = [
    [0, 1, 2],
    [0, 2, 1],
    [1, 2, 0],
    [1, 0, 2],
    [2, 0, 1],
    [2, 1, 0],
];
const TRANS_CYCLES: [[u8; 3]; 4] = [[2, 1, 0], [1, 2, 2], [2, 1, 2], [2, 2, 1]];

/// How many halves of a constant vector a group can read.
pub(crate) const CONSTANT_PORTS: usize = 2;

/// The bank swizzles of a slot.
pub(crate) fn swizzles(slot: usize) -> &'static [[u8; 3]] {
    if slot == TRANS {
        &TRANS_CYCLES
    } else {
        &VECTOR_CYCLES
    }
}

/// What a source asks of the register ports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Read {
    #[default]
    Nothing,
    /// `register` is any number that tells the registers of a channel apart.
    Register { register: u32, channel: u8 },
    /// From the constant cache, a literal, or inline.
    Constant,
    /// PV or PS.
    Forwarded,
}

/// Why a bank swizzle does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Conflict {
    Port {
        cycle: u8,
        channel: u8,
    },
    ThreeConstants,
    /// The constants of the t slot take its first cycles.
    BeforeConstants {
        source: usize,
    },
}

/// The register that each channel reads in each cycle.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ports([[Option<u32>; 4]; 3]);

impl Ports {
    /// Takes the ports of one instruction, whose sources are read in `cycles`.
    #[inline]
    pub fn take(
        &mut self,
        slot: usize,
        reads: &[Read; 3],
        cycles: [u8; 3],
    ) -> Result<(), Conflict> {
        let constants = match slot {
            TRANS => reads.iter().filter(|&&read| read == Read::Constant).count(),
            _ => 0,
        };
        if constants > 2 {
            return Err(Conflict::ThreeConstants);
        }
        for (source, (&read, cycle)) in reads.iter().zip(cycles).enumerate() {
            if matches!(read, Read::Nothing | Read::Constant) {
                continue;
            }
            if usize::from(cycle) < constants {
                return Err(Conflict::BeforeConstants { source });
            }
            let repeats_first = slot != TRANS && source == 1 && read == reads[0];
            if let Read::Register { register, channel } = read
                && !repeats_first
            {
                let port = &mut self.0[usize::from(cycle)][usize::from(channel)];
                if *port.get_or_insert(register) != register {
                    return Err(Conflict::Port { cycle, channel });
                }
            }
        }
        Ok(())
    }
}

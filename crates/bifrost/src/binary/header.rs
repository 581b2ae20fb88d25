//! The 45 bits at the head of a clause.

use std::fmt;

use crate::isa::Message;

/// What the warp does after a clause. Its code is its place here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    End,
    ReconvergeByAddress,
    Reconverge,
    /// Another warp may run before the next clause.
    #[default]
    Continue,
    BackToBackReconverge,
    BackToBack,
    ElideWriteReconverge,
    ElideWrite,
}

const FLOWS: [(Flow, &str); 8] = [
    (Flow::End, "eos"),
    (Flow::ReconvergeByAddress, "nbb br_pc"),
    (Flow::Reconverge, "nbb r_uncond"),
    (Flow::Continue, "nbb"),
    (Flow::BackToBackReconverge, "bb r_uncond"),
    (Flow::BackToBack, "bb"),
    (Flow::ElideWriteReconverge, "we r_uncond"),
    (Flow::ElideWrite, "we"),
];

impl Flow {
    /// Whether the set of running threads stays the same into the next clause.
    pub fn keeps_threads(self) -> bool {
        matches!(self, Flow::Continue | Flow::BackToBack | Flow::ElideWrite)
    }
}

/// How a clause runs, and what must happen before the next one does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// Six bits: the flush-to-zero mode, no infinities, no NaNs, and the exception mode.
    pub float_mode: u8,
    pub flow: Flow,
    /// Discarded threads and helpers end here.
    pub terminates_discarded: bool,
    pub prefetches_next: bool,
    /// Afterwards, wait until every message has read its staging registers.
    pub staging_barrier: bool,
    pub staging_register: u8,
    /// A bit for each slot to wait for afterwards.
    pub waits: u8,
    /// The scoreboard slot of its message.
    pub slot: u8,
    pub message: Option<Message>,
    pub next_message: Option<Message>,
}

impl Header {
    /// The slot that stands for older pixels' depth tests.
    pub const DEPTH_SLOT: u8 = 6;
    /// The slot that stands for older pixels' colours, and for a barrier.
    pub const COLOR_SLOT: u8 = 7;

    pub(super) fn decode(bits: u64) -> Result<Self, String> {
        let field = |start: u32, width: u32| (bits >> start & ((1 << width) - 1)) as u8;
        let message = |start| match field(start, 5) {
            0 => Ok(None),
            code => Message::from_code(code)
                .map(Some)
                .ok_or_else(|| format!("message type {code} is reserved")),
        };
        if field(0, 5) != 0 || field(14, 1) != 0 {
            return Err("a reserved bit of the header is set".into());
        }
        Ok(Self {
            float_mode: field(5, 6),
            flow: FLOWS[field(11, 3) as usize].0,
            terminates_discarded: field(15, 1) != 0,
            prefetches_next: field(16, 1) != 0,
            staging_barrier: field(17, 1) != 0,
            staging_register: field(18, 6),
            waits: field(24, 8),
            slot: field(32, 3),
            message: message(35)?,
            next_message: message(40)?,
        })
    }

    pub(super) fn encode(&self) -> u64 {
        let code = |message: Option<Message>| message.map_or(0, |message| message as u8);
        let fields = [
            (5, self.float_mode),
            (11, self.flow as u8),
            (15, self.terminates_discarded.into()),
            (16, self.prefetches_next.into()),
            (17, self.staging_barrier.into()),
            (18, self.staging_register),
            (24, self.waits),
            (32, self.slot),
            (35, code(self.message)),
            (40, code(self.next_message)),
        ];
        let placed = fields.map(|(start, value)| u64::from(value) << start);
        placed.iter().sum()
    }
}

/// Each word is followed by a space, as in Mesa's listings.
impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when = |condition: bool, word| if condition { word } else { "" };
        let mode = self.float_mode as usize;
        write!(f, "ds({}) ", self.slot)?;
        let words = [
            when(self.staging_barrier, "osrb"),
            FLOWS[self.flow as usize].1,
            when(mode & 4 != 0, "inf_suppress"),
            when(mode & 8 != 0, "nan_suppress"),
            ["", "ftz_dx11", "ftz_hsa", "ftz_au"][mode & 3],
            ["", "fpe_ts", "fpe_pd", "fpe_psqr"][mode >> 4 & 3],
            self.message.map_or("", Message::name),
            when(self.terminates_discarded, "td"),
            when(self.prefetches_next, "ncph"),
        ];
        for word in words.iter().filter(|word| !word.is_empty()) {
            write!(f, "{word} ")?;
        }
        if let Some(next) = self.next_message {
            write!(f, "next_{} ", next.name())?;
        }
        if self.waits != 0 {
            let slots = (0..8).filter(|slot| self.waits >> slot & 1 != 0);
            let slots: Vec<String> = slots.map(|slot| slot.to_string()).collect();
            write!(f, "dwb({}) ", slots.join(", "))?;
        }
        Ok(())
    }
}

//! A tuple's register block: its own reads, and the writes of the tuple before it.

use crate::isa::Unit;

/// How much of a register a result fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Whole,
    Low,
    High,
}

/// Where a result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    pub register: u8,
    pub part: Part,
}

/// What ports 2 and 3 do. Port 3 takes a lone write, or the ADD unit's if there are two.
#[derive(Clone, Copy, PartialEq)]
struct Mode {
    reads: bool,
    /// By unit.
    writes: [Option<Part>; 2],
}

/// The modes by their code. Those from 16 up have one register in both ports' fields.
const MODES: [Option<Mode>; 28] = {
    const W: Option<Part> = Some(Part::Whole);
    const L: Option<Part> = Some(Part::Low);
    const H: Option<Part> = Some(Part::High);
    const fn read(fma: Option<Part>, add: Option<Part>) -> Option<Mode> {
        let (reads, writes) = (true, [fma, add]);
        Some(Mode { reads, writes })
    }
    const fn write(fma: Option<Part>, add: Option<Part>) -> Option<Mode> {
        let (reads, writes) = (false, [fma, add]);
        Some(Mode { reads, writes })
    }
    [
        None,
        read(L, None),
        read(H, None),
        read(W, None),
        read(None, L),
        read(None, H),
        read(None, W),
        write(L, L),
        write(L, H),
        write(L, W),
        write(H, L),
        write(H, H),
        write(H, W),
        write(W, L),
        write(W, H),
        write(W, W),
        write(None, None),
        write(W, None),
        write(L, None),
        write(H, None),
        read(None, None),
        write(None, W),
        write(None, L),
        write(None, H),
        write(L, H),
        None,
        write(H, L),
        write(None, None),
    ]
};

/// The 35 bits that drive the register file for one tuple.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RegisterBlock {
    pub fau: u8,
    pub reads: [Option<u8>; 3],
    /// Those of the previous tuple; in the first block, those of the last.
    pub writes: [Option<Write>; 2],
}

impl RegisterBlock {
    pub fn decode(bits: u64, is_first: bool) -> Result<Self, String> {
        let field = |start: u32, width: u32| (bits >> start & ((1 << width) - 1)) as u8;
        let (port3, port2) = (field(8, 6), field(14, 6));
        let (port0, port1) = (field(20, 5), field(25, 6));
        let (control, low_ports) = match field(31, 4) {
            0 => {
                let register = (port1 & 2 == 0).then_some(port0 | (port1 & 1) << 5);
                (port1 >> 2, [register, None])
            }
            control if port0 <= port1 => (control, [Some(port0), Some(port1)]),
            control => (control, [Some(63 - port0), Some(63 - port1)]),
        };
        let code = match is_first {
            true => control & 7 | (control & 8) << 1,
            false => control + 16 * u8::from(port2 == port3),
        };
        let mode = MODES.get(code as usize).copied().flatten();
        let mode = mode.ok_or_else(|| format!("register mode {code} is reserved"))?;
        if is_first && code >= 16 && port2 != port3 {
            return Err("ports 2 and 3 must name one register unless both are in use".into());
        }
        let fma_port = [port3, port2][usize::from(mode.writes[1].is_some())];
        let write = |register, part: Option<Part>| part.map(|part| Write { register, part });
        Ok(Self {
            fau: field(0, 8),
            reads: [low_ports[0], low_ports[1], mode.reads.then_some(port2)],
            writes: [
                write(fma_port, mode.writes[0]),
                write(port3, mode.writes[1]),
            ],
        })
    }

    pub fn encode(&self, is_first: bool) -> Result<u64, String> {
        let [fma, add] = Unit::BOTH.map(|unit| self.writes[unit as usize].map(|w| w.register));
        let port3 = add.or(fma);
        let port2 = self.reads[2].or(fma.filter(|_| add.is_some()));
        let (port2, port3) = (port2.or(port3).unwrap_or(0), port3.or(port2).unwrap_or(0));
        let wanted = Some(Mode {
            reads: self.reads[2].is_some(),
            writes: self.writes.map(|write| write.map(|write| write.part)),
        });
        let is_usable = |code: usize| match is_first {
            true => code & 8 == 0,
            false => code != 16 && (code > 16) == (port2 == port3),
        };
        let code = (0..MODES.len()).find(|&code| MODES[code] == wanted && is_usable(code));
        let code = code.ok_or("ports 2 and 3 cannot do these reads and writes")? as u8;
        let control = if is_first {
            code & 7 | code >> 4 << 3
        } else {
            code & 15
        };
        let (port0, port1, control) = match self.reads {
            [Some(low), Some(high), _] if low > high => {
                return Err("port 0 must read the lower register".into());
            }
            [Some(low), Some(high), _] if low > 31 => (63 - low, 63 - high, control),
            [Some(low), Some(high), _] => (low, high, control),
            [Some(only), None, _] => (only & 31, control << 2 | only >> 5, 0),
            [None, None, _] => (0, control << 2 | 2, 0),
            [None, Some(_), _] => return Err("port 1 cannot read unless port 0 does".into()),
        };
        let fields = [
            (0, self.fau),
            (8, port3),
            (14, port2),
            (20, port0),
            (25, port1),
            (31, control),
        ];
        let placed = fields.map(|(start, value)| u64::from(value) << start);
        Ok(placed.iter().sum())
    }
}

//! A program as the chip sees it, with every field of every word.

use shadelane_ir::Span;

use super::{
    AluOp, CONSTANT_BUFFERS, ControlKind, ControlOp, ExportKind, FetchOp, GENERAL_REGISTERS,
    LINE_VECTORS, Slots, TRANS, swizzle,
};

/// Control-flow instructions, each with the clause that it starts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub controls: Vec<Control>,
    /// The length in 32-bit words, padding included.
    pub words: u32,
}

/// A control-flow instruction. The fields that its [`ControlKind`] lacks are zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Control {
    pub op: ControlOp,
    /// Of the clause or of the jump's target, in 64-bit units.
    pub address: u32,
    /// The clause's slots or fetches, less one.
    pub count: u8,
    pub pop_count: u8,
    pub condition: u8,
    pub constant: u8,
    pub call_count: u8,
    pub locks: [Lock; 2],
    pub alternate_constants: bool,
    pub export: Export,
    pub end_of_program: bool,
    pub valid_pixel_mode: bool,
    pub whole_quad_mode: bool,
    pub barrier: bool,
    pub groups: Vec<Group>,
    pub fetches: Vec<Fetch>,
    /// In compiled code, the loop of the IR that it runs as often as. It is not encoded.
    pub within: Option<shadelane_ir::Label>,
}

/// A window of the constant cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lock {
    pub buffer: u8,
    pub line: u8,
    /// The number of lines, or 3 for two lines offset by the loop index.
    pub mode: u8,
}

impl Lock {
    /// The index in the buffer of the window's vector `offset`, if that is locked.
    pub fn vector(self, offset: u8) -> Option<u32> {
        let locked = u32::from(self.mode.min(2)) * LINE_VECTORS;
        let offset = u32::from(offset);
        (offset < locked).then_some(u32::from(self.line) * LINE_VECTORS + offset)
    }
}

/// The fields of an export or a memory write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Export {
    pub kind: ExportKind,
    pub target: u32,
    pub register: u8,
    pub relative: bool,
    pub swizzle: [u8; 4],
    /// How many more registers and targets follow.
    pub burst: u8,
    pub index_register: u8,
    pub element_size: u8,
    pub memory_mode: u8,
    pub memory_size: u16,
    pub memory_mask: u8,
}

/// Instructions that issue together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    pub instructions: Vec<Alu>,
    /// An even number of words.
    pub literals: Vec<u32>,
}

/// An ALU instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Alu {
    pub op: AluOp,
    pub sources: [Source; 3],
    pub register: u8,
    pub channel: u8,
    pub relative: bool,
    pub writes: bool,
    /// 1 doubles the result, 2 quadruples it and 3 halves it.
    pub output_modifier: u8,
    pub clamp: bool,
    pub bank_swizzle: u8,
    /// What a relative operand adds: 0 to 3 are the address register, and 4 the loop index.
    pub index_mode: u8,
    /// 2 runs it where the predicate is false, and 3 where it is true.
    pub predicate: u8,
    pub updates_mask: bool,
    pub updates_predicate: bool,
    pub last: bool,
    /// The source text that it was compiled from. It is not encoded.
    pub span: Span,
}

/// An operand of an ALU instruction, with its modifiers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Source {
    pub select: u16,
    pub channel: u8,
    pub relative: bool,
    pub negate: bool,
    pub absolute: bool,
}

/// What a [`Source`] selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(u8),
    Constant { window: u8, offset: u8 },
    Inline(u32),
    Literal,
    PreviousVector,
    PreviousScalar,
    Invalid,
}

const FIRST_WINDOW: u16 = 128;
const FIRST_INLINE: u16 = 248;
const LITERAL: u16 = 253;
const PREVIOUS_VECTOR: u16 = 254;
const PREVIOUS_SCALAR: u16 = 255;

impl Operand {
    /// The constants that need no literal, with their spelling in a listing.
    pub const INLINE: [(u32, &str); 5] = [
        (0, "0"),
        (1f32.to_bits(), "1.0"),
        (1, "1"),
        (u32::MAX, "-1"),
        (0.5f32.to_bits(), "0.5"),
    ];

    /// The place of `bits` in [`Operand::INLINE`].
    pub fn inline_index(bits: u32) -> Option<usize> {
        Self::INLINE.iter().position(|&(inline, _)| inline == bits)
    }
}

impl Source {
    pub fn new(operand: Operand, channel: u8) -> Self {
        let select = match operand {
            Operand::Register(register) => register.into(),
            Operand::Constant { window, offset } => FIRST_WINDOW + u16::from(window * 32 + offset),
            Operand::Inline(bits) => {
                Operand::inline_index(bits).map_or(FIRST_INLINE - 1, |i| FIRST_INLINE + i as u16)
            }
            Operand::Literal => LITERAL,
            Operand::PreviousVector => PREVIOUS_VECTOR,
            Operand::PreviousScalar => PREVIOUS_SCALAR,
            Operand::Invalid => FIRST_INLINE - 1,
        };
        Self {
            select,
            channel,
            ..Self::default()
        }
    }

    pub fn operand(&self) -> Operand {
        match self.select {
            0..FIRST_WINDOW => Operand::Register(self.select as u8),
            FIRST_WINDOW..192 => Operand::Constant {
                window: (self.select - FIRST_WINDOW) as u8 / 32,
                offset: self.select as u8 % 32,
            },
            FIRST_INLINE..LITERAL => {
                Operand::Inline(Operand::INLINE[usize::from(self.select - FIRST_INLINE)].0)
            }
            LITERAL => Operand::Literal,
            PREVIOUS_VECTOR => Operand::PreviousVector,
            PREVIOUS_SCALAR => Operand::PreviousScalar,
            _ => Operand::Invalid,
        }
    }
}

impl Alu {
    /// The factor of each output modifier.
    pub const SCALES: [f32; 4] = [1.0, 2.0, 4.0, 0.5];

    /// What a listing adds to an op's name for its output modifier and its clamp.
    pub(crate) fn suffix(output_modifier: u8, clamp: bool) -> String {
        let scale = ["", "*2", "*4", "/2"][usize::from(output_modifier)];
        format!("{scale}{}", if clamp { "_sat" } else { "" })
    }

    /// The sources that the op reads.
    pub fn sources(&self) -> &[Source] {
        &self.sources[..self.op.sources()]
    }

    pub fn uses_address(&self) -> bool {
        (self.relative && self.writes) || self.sources().iter().any(|source| source.relative)
    }
}

impl Group {
    /// Each instruction with its slot, which follows from the op and those before it.
    pub fn slots(&self) -> impl Iterator<Item = (usize, &Alu)> {
        let mut taken = [false; 4];
        self.instructions.iter().map(move |alu| {
            let channel = usize::from(alu.channel);
            let moved = alu.op.slots() == Slots::Trans || taken[channel];
            taken[channel] |= !moved;
            (if moved { TRANS } else { channel }, alu)
        })
    }

    /// How many literals the instructions read, before padding.
    pub fn literals_read(&self) -> usize {
        let sources = self.instructions.iter().flat_map(Alu::sources);
        let literals = sources.filter(|source| source.operand() == Operand::Literal);
        let counts = literals.map(|source| usize::from(source.channel) + 1);
        counts.max().unwrap_or(0)
    }

    /// Its length in 64-bit slots.
    pub fn size(&self) -> usize {
        self.instructions.len() + self.literals.len() / 2
    }
}

/// An instruction of a TEX or VTX clause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fetch {
    pub op: FetchOp,
    pub resource: u8,
    pub sampler: u8,
    pub source: u8,
    pub source_relative: bool,
    /// A buffer fetch has only the first.
    pub source_swizzle: [u8; 4],
    pub destination: u8,
    pub destination_relative: bool,
    pub destination_swizzle: [u8; 4],
    /// Which coordinates run from 0 to 1, rather than in texels.
    pub normalized: [bool; 4],
    /// In half texels, as five bits of two's complement.
    pub offsets: [u8; 3],
    pub level_bias: u8,
    pub fraction_mode: bool,
    pub whole_quad: bool,
    pub alternate_constants: bool,
    pub format: VertexFormat,
    /// The fourth word, which the chip ignores.
    pub padding: u32,
    /// The source text that it was compiled from. It is not encoded.
    pub span: Span,
}

/// The fields that only a buffer fetch has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct VertexFormat {
    /// 0 by vertex, 1 by instance, 2 by the index alone.
    pub fetch_type: u8,
    pub mega_fetch_count: u8,
    pub mega_fetch: bool,
    pub from_resource: bool,
    pub data: u8,
    pub number: u8,
    pub signed: bool,
    pub surface_mode: bool,
    /// In bytes.
    pub offset: u16,
    pub endian_swap: u8,
    pub no_stride: bool,
}

impl Fetch {
    /// The data format of four 32-bit floats, whose bits pass unchanged.
    const FOUR_FLOATS: u8 = 35;

    /// Reads the vector of constant buffer `buffer` that its source indexes.
    pub fn of_constants(buffer: u8) -> Self {
        let format = VertexFormat {
            fetch_type: 2,
            mega_fetch_count: 16,
            mega_fetch: true,
            data: Self::FOUR_FLOATS,
            number: 2,
            signed: true,
            ..VertexFormat::default()
        };
        Self {
            op: FetchOp::Vfetch,
            resource: buffer,
            format,
            ..Self::default()
        }
    }

    /// Whether it reads a whole vector of a constant buffer.
    pub fn reads_constants(&self) -> bool {
        self.op == FetchOp::Vfetch
            && usize::from(self.resource) < CONSTANT_BUFFERS
            && self.format.data == Self::FOUR_FLOATS
            && self.format.offset.is_multiple_of(16)
    }

    /// The selectors of the source that the op has.
    pub fn source_swizzle(&self) -> &[u8] {
        &self.source_swizzle[..if self.op.reads_buffer() { 1 } else { 4 }]
    }

    /// Each channel that it writes, with its selector.
    pub fn written(&self) -> impl Iterator<Item = (usize, u8)> + use<> {
        let selectors = self.destination_swizzle.into_iter().enumerate();
        selectors.filter(|&(_, selector)| selector != swizzle::MASKED)
    }

    /// The offsets in half texels.
    pub fn signed_offsets(&self) -> [i8; 3] {
        self.offsets.map(|offset| (offset << 3) as i8 >> 3)
    }
}

impl Control {
    pub fn new(op: ControlOp) -> Self {
        Self {
            op,
            barrier: true,
            ..Self::default()
        }
    }

    /// Each group with the index of its first word.
    pub fn placed_groups(&self) -> impl Iterator<Item = (u32, &Group)> {
        self.groups.iter().scan(self.address, |next, group| {
            let word = *next * 2;
            *next += group.size() as u32;
            Some((word, group))
        })
    }

    /// Each fetch with the index of its first word.
    pub fn placed_fetches(&self) -> impl Iterator<Item = (u32, &Fetch)> {
        let fetches = self.fetches.iter().zip(0..);
        fetches.map(|(fetch, index)| (self.address * 2 + index * 4, fetch))
    }

    /// How many stack entries it pops when control falls through it.
    pub fn pops(&self) -> usize {
        match self.op {
            ControlOp::AluPopAfter => 1,
            ControlOp::AluPop2After => 2,
            ControlOp::Pop => self.pop_count.into(),
            _ => 0,
        }
    }

    pub fn pushes(&self) -> bool {
        matches!(self.op, ControlOp::AluPushBefore | ControlOp::Push)
    }

    /// Visits each register that it names.
    fn visit_registers(&self, visit: &mut impl FnMut(u8)) {
        for alu in self.groups.iter().flat_map(|group| &group.instructions) {
            if alu.writes {
                visit(alu.register);
            }
            for source in alu.sources() {
                if let Operand::Register(register) = source.operand() {
                    visit(register);
                }
            }
        }
        for fetch in &self.fetches {
            visit(fetch.source);
            visit(fetch.destination);
        }
        if matches!(self.op.kind(), ControlKind::Export | ControlKind::Memory) {
            visit(self.export.register + self.export.burst);
        }
    }
}

impl Program {
    /// Places the clauses one after another, and sets their addresses and counts.
    pub fn from_controls(mut controls: Vec<Control>) -> Self {
        let mut next = controls.len() as u32;
        for control in &mut controls {
            let (count, size) = match control.op.kind() {
                ControlKind::Alu => (control.groups.iter().map(Group::size).sum(), 1),
                ControlKind::Fetch => (control.fetches.len(), 2),
                _ => continue,
            };
            control.address = next.next_multiple_of(size);
            control.count = count.wrapping_sub(1) as u8;
            next = control.address + count as u32 * size;
        }
        let words = next * 2;
        Self { controls, words }
    }

    /// One more than the highest general register that it names.
    pub fn registers(&self) -> u32 {
        let mut count = 1;
        for control in &self.controls {
            control.visit_registers(&mut |register| {
                if usize::from(register) < GENERAL_REGISTERS {
                    count = count.max(u32::from(register) + 1);
                }
            });
        }
        count
    }

    /// The stack entries that it needs.
    pub fn stack(&self) -> u32 {
        let (mut loops, mut pushes, mut deepest) = (0u32, 0u32, 0);
        for control in &self.controls {
            loops += u32::from(control.op.starts_loop());
            pushes += u32::from(control.pushes());
            deepest = deepest.max(8 * loops + pushes + if pushes > 0 { 2 } else { 0 });
            loops = loops.saturating_sub(u32::from(control.op == ControlOp::LoopEnd));
            pushes = pushes.saturating_sub(control.pops() as u32);
        }
        let calls = self.controls.iter().any(|c| c.op == ControlOp::CallFs);
        deepest.div_ceil(4).max(calls.into())
    }

    pub fn exports(&self) -> impl Iterator<Item = &Control> {
        let controls = self.controls.iter();
        controls.filter(|control| control.op.kind() == ControlKind::Export)
    }

    pub fn is_vertex_shader(&self) -> bool {
        let mut ops = self.controls.iter().map(|control| control.op);
        ops.any(|op| op == ControlOp::CallFs)
            || self.exports().any(|e| e.export.kind != ExportKind::Pixel)
    }
}

//! The instruction set: its opcodes, its words, and the program that they make up.

mod alu_op;
mod bits;
mod decode;
mod encode;
mod layout;
mod opcodes;
pub(crate) mod ports;
mod program;

pub use alu_op::{AluOp, Condition, Domain, Meaning, Slots, Test};
pub(crate) use alu_op::{ONE, SIGN, float, saturate, word};
pub(crate) use decode::decode;
pub use opcodes::{ControlKind, ControlOp, ExportKind, FetchOp};
pub use program::{
    Alu, Control, Export, Fetch, Group, Lock, Operand, Program, Source, VertexFormat,
};

/// The threads that run together on an RV710.
pub const WAVEFRONT: usize = 32;
/// The registers below the clause temporaries.
pub const GENERAL_REGISTERS: usize = 124;
/// The general registers and the four clause temporaries.
pub const REGISTERS: usize = 128;
/// The index of the slot after x, y, z and w.
pub const TRANS: usize = 4;
/// The most 64-bit slots in an ALU clause, literals included.
pub const CLAUSE_SLOTS: usize = 128;
pub const CLAUSE_FETCHES: usize = 16;
/// The vectors in a line of the constant cache.
pub const LINE_VECTORS: u32 = 16;
/// The vectors in a constant buffer.
pub const BUFFER_VECTORS: u32 = 256 * LINE_VECTORS;
pub const CONSTANT_BUFFERS: usize = 16;
/// The most stack entries that the shader's resource register can ask for.
pub const STACK_ENTRIES: u32 = 255;
/// The resource that goes with sampler 0.
pub const FIRST_TEXTURE: u8 = 18;
/// The export target of the position. The point size follows it.
pub const POSITION: u32 = 60;
/// The pixel export target of the depth.
pub const DEPTH: u32 = 61;
/// The longest program that is read or written, in 32-bit words.
pub const MAX_WORDS: usize = 1 << 18;

/// What a swizzle of an export or fetch may choose besides channels 0 to 3.
pub mod swizzle {
    pub const ZERO: u8 = 4;
    pub const ONE: u8 = 5;
    pub const MASKED: u8 = 7;

    /// The letter of each choice in a listing.
    pub fn letter(choice: u8) -> char {
        b"xyzw01?_"[usize::from(choice & 7)] as char
    }
}

/// The letter of an ALU slot.
pub(crate) fn slot_letter(slot: usize) -> char {
    b"xyzwt"[slot] as char
}

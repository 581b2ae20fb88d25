//! A module's words, cut into instructions.

use shadelane_front::limits;
use spirv::Op;

/// A result, or what is wrong with the module.
pub type Result<T = ()> = std::result::Result<T, String>;

/// Returns the message unless the condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}
pub(crate) use require;

const HEADER_WORDS: usize = 5;
/// The specification's own limit.
const MAX_BOUND: u32 = 0x3F_FFFF;

/// A file's words, in whichever order its bytes are.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let limit = limits::SOURCE_BYTES;
    require!(
        bytes.len() <= limit,
        "it is past the limit of {} MiB",
        limit >> 20
    );
    let (words, rest) = bytes.as_chunks();
    let read: fn([u8; 4]) -> u32 = match words.first() {
        Some(&first) if first == spirv::MAGIC_NUMBER.to_le_bytes() => u32::from_le_bytes,
        Some(&first) if first == spirv::MAGIC_NUMBER.to_be_bytes() => u32::from_be_bytes,
        _ => {
            return Err(
                "it is not SPIR-V, since it does not start with the magic number".to_owned(),
            );
        }
    };
    require!(
        rest.is_empty() && words.len() >= HEADER_WORDS,
        "it is cut short"
    );
    Ok(words.iter().copied().map(read).collect())
}

/// One instruction, whose operands may be too few.
#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub op: Op,
    /// Its place among the module's instructions.
    pub index: usize,
    pub operands: &'a [u32],
}

pub struct Binary<'a> {
    /// All ids are below it.
    pub bound: u32,
    pub instructions: Vec<Instruction<'a>>,
}

impl<'a> Binary<'a> {
    pub fn parse(words: &'a [u32]) -> Result<Self> {
        let ([_, major, minor, _], bound) = (words[1].to_be_bytes(), words[3]);
        require!(
            major == 1 && minor <= 6,
            "SPIR-V {major}.{minor} is not supported; 1.0 to 1.6 are"
        );
        require!(
            bound <= MAX_BOUND,
            "its bound on ids, {bound}, is past the limit of {MAX_BOUND}"
        );
        let (mut rest, mut instructions) =
            (&words[HEADER_WORDS..], Vec::with_capacity(words.len() / 4));
        while let Some(&first) = rest.first() {
            let (index, len, code) = (instructions.len(), first as usize >> 16, first & 0xffff);
            let Some(op) = Op::from_u32(code) else {
                return Err(format!(
                    "instruction {} has the unknown opcode {code}",
                    index + 1
                ));
            };
            let operands = rest.get(1..len);
            let instruction = Instruction {
                op,
                index,
                operands: operands.unwrap_or_default(),
            };
            require!(
                operands.is_some(),
                "{}",
                instruction.blame(&format!("its length of {len} words is wrong"))
            );
            instructions.push(instruction);
            rest = &rest[len..];
        }
        Ok(Self {
            bound,
            instructions,
        })
    }
}

impl<'a> Instruction<'a> {
    /// The first `N` operands.
    #[inline]
    pub fn take<const N: usize>(&self) -> Result<[u32; N]> {
        let first = self.operands.first_chunk().copied();
        first.ok_or_else(|| format!("it needs {N} operands or more"))
    }

    /// The operands from this one on, if there are any.
    #[inline]
    pub fn from(&self, first: usize) -> &'a [u32] {
        self.operands.get(first..).unwrap_or_default()
    }

    /// The string that starts at an operand, and the operands after it.
    pub fn string(&self, first: usize) -> (String, &'a [u32]) {
        let bytes = self.from(first).iter().flat_map(|word| word.to_le_bytes());
        let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        let rest = self.from(first + bytes.len() / 4 + 1);
        (String::from_utf8_lossy(&bytes).into_owned(), rest)
    }

    /// A message about this instruction, which is counted as the lines of `spirv-dis --no-header` are.
    pub fn blame(&self, why: &str) -> String {
        format!("in instruction {} (Op{:?}): {why}", self.index + 1, self.op)
    }
}

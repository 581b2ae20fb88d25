//! How a clause is cut up and laid into quadwords. One description serves both directions.

use super::registers::RegisterBlock;
use super::{Clause, Constant, Header, MAX_TUPLES, Relative, Tuple};
use crate::isa::{Instruction, Unit};
use crate::{Error, Place};

/// Something whose bits are spread over a clause's quadwords.
#[derive(Clone, Copy)]
enum Item {
    /// 78 bits: the register block, the FMA instruction and the ADD instruction.
    Tuple(usize),
    Header,
    /// The top 60 bits of constant 0, where it shares a quadword with tuples.
    Constant,
    /// What that constant is relative to.
    ConstantMode,
    /// Whether no quadword of constants follows.
    Ends,
}

impl Item {
    const COUNT: usize = MAX_TUPLES + 4;

    fn index(self) -> usize {
        match self {
            Item::Tuple(index) => index,
            Item::Header => MAX_TUPLES,
            Item::Constant => MAX_TUPLES + 1,
            Item::ConstantMode => MAX_TUPLES + 2,
            Item::Ends => MAX_TUPLES + 3,
        }
    }
}

/// A run of a quadword's bits.
#[derive(Clone, Copy)]
enum Piece {
    /// A value, and its width.
    Fixed(u128, u32),
    /// Bits of an item: the first, and how many.
    Of(Item, u32, u32),
}

/// The quadwords that hold each number of tuples, each from its lowest bit up.
#[rustfmt::skip]
const LAYOUTS: [&[&[Piece]]; MAX_TUPLES] = {
    use Piece::{Fixed, Of};
    const fn top(tuple: usize) -> Piece { Of(Item::Tuple(tuple), 75, 3) }
    const fn body(tuple: usize) -> Piece { Of(Item::Tuple(tuple), 0, 75) }
    const fn front(tuple: usize) -> Piece { Of(Item::Tuple(tuple), 0, 45) }
    const fn back(tuple: usize) -> Piece { Of(Item::Tuple(tuple), 45, 30) }
    const fn tag(value: u128) -> Piece { Fixed(value, 3) }
    const fn zeros(width: u32) -> Piece { Fixed(0, width) }
    const ENDS: Piece = Of(Item::Ends, 0, 1);
    const HEADER: Piece = Of(Item::Header, 0, 45);
    const CONSTANT: Piece = Of(Item::Constant, 0, 60);
    const MODE: Piece = Of(Item::ConstantMode, 0, 15);
    const CONSTANT_FRONT: Piece = Of(Item::Constant, 0, 15);
    const CONSTANT_BACK: Piece = Of(Item::Constant, 15, 45);

    const FIRST: &[Piece] = &[top(0), tag(5), zeros(2), body(0), HEADER];
    const SECOND: &[Piece] = &[top(1), tag(4), zeros(2), body(1), front(2)];
    const THIRD: &[Piece] = &[tag(1), tag(0), zeros(2), body(3), back(2), zeros(9), top(3), top(2)];
    const FOURTH: &[Piece] = &[top(4), tag(4), Fixed(1, 2), body(4), front(5)];
    [
        &[&[top(0), tag(1), ENDS, zeros(1), body(0), HEADER]],
        &[FIRST, &[tag(3), tag(0), ENDS, zeros(1), body(1), zeros(42), top(1)]],
        &[FIRST, SECOND,
            &[tag(4), tag(0), ENDS, zeros(1), CONSTANT, MODE, back(2), zeros(12), top(2)]],
        &[FIRST, SECOND,
            &[tag(5), tag(0), ENDS, zeros(1), body(3), back(2), zeros(9), top(3), top(2)]],
        &[FIRST, SECOND,
            &[top(2), top(3), Fixed(2, 2), body(3), back(2), CONSTANT_FRONT],
            &[top(4), tag(2), ENDS, zeros(1), body(4), CONSTANT_BACK]],
        &[FIRST, SECOND, THIRD, FOURTH,
            &[tag(6), tag(0), ENDS, zeros(1), CONSTANT, MODE, back(5), zeros(12), top(5)]],
        &[FIRST, SECOND, THIRD, FOURTH,
            &[tag(7), tag(0), ENDS, zeros(1), body(6), back(5), zeros(9), top(6), top(5)]],
        &[FIRST, SECOND, THIRD, FOURTH,
            &[top(5), top(6), Fixed(3, 2), body(6), back(5), CONSTANT_FRONT],
            &[top(7), tag(3), ENDS, zeros(1), body(7), CONSTANT_BACK]],
    ]
};

/// For each number of tuples, the low nibble of the tag of each quadword of two constants.
const CONSTANT_TAGS: [&[u8]; MAX_TUPLES] = [
    &[0],
    &[1],
    &[3],
    &[2, 5],
    &[4, 8],
    &[7, 11, 14],
    &[6, 10, 13],
    &[9, 12],
];
const MORE_CONSTANTS: u8 = 0x30;
const LAST_CONSTANTS: u8 = 0x70;

/// Whether constant 0 shares a quadword with so many tuples.
pub fn constant_is_packed(tuples: usize) -> bool {
    matches!(tuples, 3 | 5 | 6 | 8)
}

/// How many constants the quadwords of a clause of so many tuples can hold, and FAU can name.
pub fn constant_room(tuples: usize) -> usize {
    let room = usize::from(constant_is_packed(tuples)) + 2 * CONSTANT_TAGS[tuples - 1].len();
    room.min(super::FAU_CONSTANTS.len())
}

fn low_bits(value: u128, width: u32) -> u128 {
    value & ((1 << width) - 1)
}

/// Collects the items from the quadwords of a layout. `Err` is how many of them matched.
fn unpack(layout: &[&[Piece]], quadwords: &[u128]) -> Result<[u128; Item::COUNT], usize> {
    let mut items = [0; Item::COUNT];
    for (index, pieces) in layout.iter().enumerate() {
        let mut rest = *quadwords.get(index).ok_or(index)?;
        for &piece in *pieces {
            let (Piece::Fixed(_, width) | Piece::Of(_, _, width)) = piece;
            match piece {
                Piece::Fixed(value, _) if low_bits(rest, width) != value => return Err(index),
                Piece::Fixed(..) => {}
                Piece::Of(item, first, _) => items[item.index()] |= low_bits(rest, width) << first,
            }
            rest >>= width;
        }
    }
    Ok(items)
}

fn pack(pieces: &[Piece], items: &[u128; Item::COUNT]) -> u128 {
    pieces.iter().rev().fold(0, |above, &piece| match piece {
        Piece::Fixed(value, width) => above << width | value,
        Piece::Of(item, first, width) => {
            above << width | low_bits(items[item.index()] >> first, width)
        }
    })
}

/// What a pair of constants is relative to, by its two mode nibbles.
fn relatives(mode: u64, second_mode: u64) -> Option<[Relative; 2]> {
    use Relative::*;
    Some(match (mode & 15, second_mode & 15) {
        (0 | 8.., _) => [Neither, Neither],
        (1 | 6, _) => [Whole, Neither],
        (2, _) => [Whole, Whole],
        (4, _) => [High, Neither],
        (5, _) => [High, High],
        (7, 0) => [Each, Neither],
        (7, 1 | 3) => [Each, High],
        (7, 2) => [Each, Each],
        _ => return None,
    })
}

/// In a quadword of two constants, the modes are differences between nibbles of their words.
fn pair_relatives([first, second]: [u64; 2]) -> Option<[Relative; 2]> {
    let difference = |shift: u32| (first >> shift).wrapping_sub(second >> shift);
    relatives(difference(60), difference(28))
}

impl Clause {
    pub fn quadwords(&self) -> usize {
        let packed = usize::from(constant_is_packed(self.tuples.len()));
        let further = self.constants.len().saturating_sub(packed);
        LAYOUTS[self.tuples.len() - 1].len() + further.div_ceil(2)
    }

    pub(super) fn decode(quadwords: &[u128], place: Place) -> Result<Self, Error> {
        let bad_quadword = |index: usize| match quadwords.get(index) {
            Some(&q) => place.error(format!(
                "its quadword {index}, with the tag {:#04x}, fits no clause format",
                q as u8
            )),
            None => place.error("the file ends inside this clause"),
        };
        let attempts = LAYOUTS.map(|layout| unpack(layout, quadwords));
        let found = (1..).zip(&attempts).find_map(|(n, a)| Some((n, a.ok()?)));
        let matched = attempts.iter().filter_map(|attempt| attempt.err()).max();
        let (count, items) = found.ok_or_else(|| bad_quadword(matched.unwrap_or(0)))?;

        let bad_mode = || place.error("a constant has a reserved mode");
        let mut constants = Vec::new();
        if constant_is_packed(count) {
            let mode = items[Item::ConstantMode.index()] as u64;
            constants.push(Constant {
                bits: (items[Item::Constant.index()] as u64) << 4,
                relative: relatives(mode, mode >> 4).ok_or_else(bad_mode)?[0],
            });
        }
        let mut ends = items[Item::Ends.index()] != 0;
        let mut tags = CONSTANT_TAGS[count - 1].iter();
        let mut next = LAYOUTS[count - 1].len();
        while !ends {
            let quadword = quadwords.get(next).copied().unwrap_or(0);
            ends = match tags.next().map(|tag| quadword as u8 ^ tag) {
                Some(MORE_CONSTANTS) => false,
                Some(LAST_CONSTANTS) => true,
                _ => return Err(bad_quadword(next)),
            };
            let pair = [8, 68].map(|start| ((quadword >> start) as u64) << 4);
            let relatives = pair_relatives(pair).ok_or_else(bad_mode)?;
            let pair = pair.into_iter().zip(relatives);
            constants.extend(pair.map(|(bits, relative)| Constant { bits, relative }));
            next += 1;
        }
        let header = Header::decode(items[Item::Header.index()] as u64);
        Ok(Self {
            header: header.map_err(|message| place.error(message))?,
            tuples: decode_tuples(&items[..count], place)?,
            constants,
        })
    }

    pub(super) fn encode(&self, place: Place) -> Result<Vec<u128>, Error> {
        let count = self.tuples.len();
        let mut items = [0; Item::COUNT];
        for (index, tuple) in self.tuples.iter().enumerate() {
            let block = RegisterBlock {
                fau: tuple.fau,
                reads: tuple.reads,
                writes: self.tuples[(index + count - 1) % count].writes,
            };
            let block = block.encode(index == 0);
            let block = block.map_err(|message| place.in_tuple(index).error(message))?;
            let [fma, add] = tuple.instructions.map(|i| u128::from(i.encode()));
            items[index] = u128::from(block) | fma << 35 | add << 58;
        }
        let bad_constants = || place.error("its constants do not fit its format");
        let packed = usize::from(constant_is_packed(count));
        let (packed, further) = self
            .constants
            .split_at_checked(packed)
            .ok_or_else(bad_constants)?;
        if let [constant] = packed {
            let has_mode = matches!(count, 3 | 6);
            items[Item::Constant.index()] = (constant.bits >> 4).into();
            items[Item::ConstantMode.index()] = match constant.relative {
                Relative::Neither => 0,
                _ if !has_mode => return Err(bad_constants()),
                Relative::Whole => 1,
                Relative::High => 4,
                Relative::Each => 7,
            };
        }
        items[Item::Header.index()] = self.header.encode().into();
        items[Item::Ends.index()] = further.is_empty().into();
        let layout = LAYOUTS[count - 1].iter();
        let mut quadwords: Vec<u128> = layout.map(|pieces| pack(pieces, &items)).collect();

        let (pairs, odd_one) = further.as_chunks::<2>();
        for (index, pair) in pairs.iter().enumerate() {
            let tag = CONSTANT_TAGS[count - 1]
                .get(index)
                .ok_or_else(bad_constants)?;
            let [first, second] = pair.map(|constant| constant.bits);
            if pair_relatives([first, second]) != Some(pair.map(|constant| constant.relative)) {
                return Err(bad_constants());
            }
            let kind = [MORE_CONSTANTS, LAST_CONSTANTS][usize::from(index + 1 == pairs.len())];
            let both = u128::from(first >> 4) | u128::from(second >> 4) << 60;
            quadwords.push(u128::from(tag | kind) | both << 8);
        }
        odd_one
            .is_empty()
            .then_some(quadwords)
            .ok_or_else(bad_constants)
    }
}

fn decode_tuples(items: &[u128], place: Place) -> Result<Vec<Tuple>, Error> {
    let block = |index: usize| {
        let block = RegisterBlock::decode(low_bits(items[index], 35) as u64, index == 0);
        block.map_err(|message| place.in_tuple(index).error(message))
    };
    let tuple = |index: usize| {
        let instruction = |unit: Unit, start: u32, width: u32| {
            let word = low_bits(items[index] >> start, width) as u32;
            Instruction::decode(unit, word).ok_or_else(|| {
                let unit = ["FMA", "ADD"][unit as usize];
                place
                    .in_tuple(index)
                    .error(format!("{word:#x} is no {unit} instruction"))
            })
        };
        let own = block(index)?;
        Ok(Tuple {
            instructions: [
                instruction(Unit::Fma, 35, 23)?,
                instruction(Unit::Add, 58, 20)?,
            ],
            reads: own.reads,
            writes: block((index + 1) % items.len())?.writes,
            fau: own.fau,
        })
    };
    (0..items.len()).map(tuple).collect()
}

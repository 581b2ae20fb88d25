//! Where the parts of a value lie among the words of a memory.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::Diagnostics;
use crate::tree::{MatrixOrder, Packing, Qualifiers, Storage, StructId};
use crate::types::{Basic, Contents, Member, Scalar, Type, Types};

const WORD_BYTES: u32 = 4;

/// How much padding a memory has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Padding {
    None,
    /// None either, but `offset` and `row_major` apply.
    Scalar,
    Std430,
    Std140,
}

/// The rules in force for one part of a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rules {
    padding: Padding,
    is_row_major: bool,
    counts_elements: bool,
    /// Whether offsets count bytes, because some scalars share words. Otherwise they count words.
    pub in_bytes: bool,
}

/// In the units of its rules.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub size: u32,
    align: u32,
}

/// In the units of its rules.
pub(crate) struct StructLayout {
    pub offsets: Vec<u32>,
    extent: Extent,
}

/// Sizes saturate, so that a limit can catch an absurd one afterwards.
fn round_up(size: u32, align: u32) -> u32 {
    size.checked_next_multiple_of(align).unwrap_or(u32::MAX)
}

impl Rules {
    /// Scalar after scalar.
    pub const TIGHT: Rules = Rules {
        padding: Padding::None,
        is_row_major: false,
        counts_elements: true,
        in_bytes: false,
    };

    /// As if each array had one element. This numbers the memories of a variable.
    pub const ONE_ELEMENT: Rules = Rules {
        counts_elements: false,
        ..Rules::TIGHT
    };

    /// `shared` and `packed` leave the choice to us. We make Vulkan's, which callers assume.
    pub fn of_block(qualifiers: &Qualifiers, contents: Contents) -> Rules {
        let padding = match qualifiers.layout.packing {
            Some(Packing::Scalar) => Padding::Scalar,
            Some(Packing::Std430) => Padding::Std430,
            Some(Packing::Std140) => Padding::Std140,
            _ if qualifiers.storage == Storage::Buffer => Padding::Std430,
            _ => Padding::Std140,
        };
        let rules = Rules {
            padding,
            in_bytes: contents.has_small,
            ..Rules::TIGHT
        };
        rules.within(qualifiers)
    }

    /// The rules for a member with these qualifiers.
    pub fn within(mut self, qualifiers: &Qualifiers) -> Rules {
        if let Some(order) = qualifiers.layout.matrix_order {
            self.is_row_major = order == MatrixOrder::RowMajor && self.padding != Padding::None;
        }
        self
    }

    /// How many units a word has.
    pub fn word(self) -> u32 {
        if self.in_bytes { WORD_BYTES } else { 1 }
    }

    /// How many units a scalar takes.
    fn scalar(self, scalar: Scalar) -> u32 {
        if self.in_bytes {
            scalar.bits() / 8
        } else {
            scalar.words()
        }
    }

    fn vector(self, scalar: Scalar, rows: u8) -> Extent {
        let size = u32::from(rows) * self.scalar(scalar);
        let align = match self.padding {
            Padding::None => 1,
            Padding::Scalar => self.scalar(scalar),
            _ => size.next_power_of_two(),
        };
        Extent { size, align }
    }

    /// As an array's element, or a whole struct.
    fn padded(self, extent: Extent) -> Extent {
        let align = match self.padding {
            Padding::Std140 => extent.align.max(4 * self.word()),
            _ => extent.align,
        };
        let size = round_up(extent.size, align);
        Extent { size, align }
    }

    /// The number of a matrix's vectors in memory, and the extent of each.
    fn matrix(self, basic: Basic) -> (u8, Extent) {
        let (count, length) = match self.is_row_major {
            true => (basic.rows, basic.columns),
            false => (basic.columns, basic.rows),
        };
        (count, self.padded(self.vector(basic.scalar, length)))
    }

    /// The distance between columns, and that between rows.
    pub fn strides(self, basic: Basic) -> (u32, u32) {
        let scalar = self.scalar(basic.scalar);
        if !basic.is_matrix() {
            return (u32::from(basic.rows) * scalar, scalar);
        }
        let stride = self.matrix(basic).1.size;
        if self.is_row_major {
            (scalar, stride)
        } else {
            (stride, scalar)
        }
    }
}

/// Measures types, each struct only once.
pub(crate) struct Layouts<'a> {
    types: &'a Types,
    structs: FxHashMap<(StructId, Rules), Rc<StructLayout>>,
}

impl<'a> Layouts<'a> {
    pub fn new(types: &'a Types) -> Self {
        let structs = FxHashMap::default();
        Self { types, structs }
    }

    /// An array of no fixed length has no size.
    pub fn extent(&mut self, ty: Type, rules: Rules) -> Extent {
        let (count, element) = match ty {
            Type::Basic(basic) if basic.is_matrix() => {
                let (count, vector) = rules.matrix(basic);
                (count.into(), vector)
            }
            Type::Basic(basic) => return rules.vector(basic.scalar, basic.rows),
            Type::Array(id) => {
                let array = self.types[id];
                let element = rules.padded(self.extent(array.element, rules));
                match rules.counts_elements {
                    true => (array.length.unwrap_or(0), element),
                    false => return element,
                }
            }
            Type::Struct(id) => return self.of_struct(id, rules).extent,
            _ => return rules.vector(Scalar::Uint, 1),
        };
        let size = element.size.saturating_mul(count);
        Extent { size, ..element }
    }

    /// The distance between the elements of an array.
    pub fn stride(&mut self, element: Type, rules: Rules) -> u32 {
        rules.padded(self.extent(element, rules)).size
    }

    pub fn of_struct(&mut self, id: StructId, rules: Rules) -> Rc<StructLayout> {
        if let Some(known) = self.structs.get(&(id, rules)) {
            return known.clone();
        }
        let layout = Rc::new(self.place_members(id, rules, |_, _| {}));
        self.structs.insert((id, rules), layout.clone());
        layout
    }

    /// Reports each `offset` of a block's members that cannot be met.
    pub fn check_offsets(&mut self, id: StructId, rules: Rules, diagnostics: &mut Diagnostics) {
        self.place_members(id, rules, |member, message| {
            diagnostics.error(member.span, message);
        });
    }

    fn place_members(
        &mut self,
        id: StructId,
        rules: Rules,
        mut report: impl FnMut(&Member, String),
    ) -> StructLayout {
        let definition = &self.types[id];
        let mut whole = Extent { size: 0, align: 1 };
        let mut offsets = Vec::with_capacity(definition.members.len());
        for member in &definition.members {
            let extent = self.extent(member.ty, rules.within(&member.qualifiers));
            let (mut start, mut align) = (whole.size, extent.align);
            if rules.padding != Padding::None {
                let (layout, unit) = (member.qualifiers.layout, WORD_BYTES / rules.word());
                if let Some(bytes) = layout.offset {
                    let (multiple, free) = (align * unit, start.saturating_mul(unit));
                    if !bytes.is_multiple_of(multiple) {
                        report(
                            member,
                            format!("this member's offset must be a multiple of {multiple}"),
                        );
                    } else if bytes < free {
                        report(
                            member,
                            format!("earlier members take all offsets below {free}"),
                        );
                    }
                    start = bytes / unit;
                }
                align = align.max(layout.align.unwrap_or(0) / unit);
            }
            start = round_up(start, align);
            offsets.push(start);
            whole.size = start.saturating_add(extent.size);
            whole.align = whole.align.max(extent.align);
        }
        // Nothing follows a block, so it needs no padding at its end.
        let extent = if definition.is_block {
            whole
        } else {
            rules.padded(whole)
        };
        StructLayout { offsets, extent }
    }
}

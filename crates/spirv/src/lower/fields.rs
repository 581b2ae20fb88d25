//! Spells a block out as the named parts that a caller sees.

use shadelane_front::limits;
use shadelane_front::types::{Basic, Type};
use shadelane_ir::interface::Field;

use super::Reader;
use crate::annotations::Subject;
use crate::binary::{Result, require};
use crate::types::{MatrixLayout, Struct, Ty};

/// A part of a block.
struct Part {
    name: String,
    /// In bytes.
    offset: u64,
    matrices: MatrixLayout,
    /// Whether the first element stands for an array of structs. A buffer may hold millions.
    is_abridged: bool,
}

/// The fields so far, and the byte after them.
#[derive(Default)]
struct Listing {
    fields: Vec<Field>,
    end: u64,
}

/// A scalar, vector or matrix, or an array of them, with no place yet.
pub fn field(name: String, basic: Basic, array: Option<u32>) -> Field {
    let length = array.map(|length| {
        if length == 0 {
            "[]".to_owned()
        } else {
            format!("[{length}]")
        }
    });
    Field {
        name,
        type_name: Type::Basic(basic).glsl_name() + &length.unwrap_or_default(),
        kind: basic.scalar.kind(),
        bits: basic.scalar.bits(),
        columns: basic.columns.into(),
        rows: basic.rows.into(),
        array,
        offset: 0,
        array_stride: 0,
        column_stride: 0,
        row_stride: 1,
    }
}

impl Reader<'_> {
    /// A block's fields, and its size in words without a last array of no length.
    pub(super) fn fields(
        &mut self,
        block: &Struct,
        prefix: &str,
        is_abridged: bool,
    ) -> Result<(Vec<Field>, u32)> {
        let whole = Part {
            name: prefix.to_owned(),
            offset: 0,
            matrices: MatrixLayout::default(),
            is_abridged,
        };
        let mut listing = Listing::default();
        self.list_members(block, &whole, &mut listing)?;
        let (words, limit) = (listing.end.div_ceil(4), limits::BLOCK_WORDS);
        require!(
            words <= limit.into(),
            "the block passes the limit of {} MiB",
            limit >> 18
        );
        Ok((listing.fields, words as u32))
    }

    /// The path to a member. The only one of a struct needs no name of its own.
    pub(super) fn member_name(&self, path: &str, structure: &Struct, index: u32) -> String {
        let dot = if path.is_empty() { "" } else { "." };
        match self.annotations.name(Subject(structure.id, Some(index))) {
            Some(name) => format!("{path}{dot}{name}"),
            None if structure.members.len() == 1 && !path.is_empty() => path.to_owned(),
            None => format!("{path}{dot}_{index}"),
        }
    }

    fn list_members(&mut self, structure: &Struct, whole: &Part, listing: &mut Listing) -> Result {
        for (member, index) in structure.members.iter().zip(0..) {
            let part = Part {
                name: self.member_name(&whole.name, structure, index),
                offset: whole.offset
                    + u64::from(member.offset.ok_or("a member of a block has no Offset")?),
                matrices: member.matrices,
                is_abridged: whole.is_abridged,
            };
            self.list(&member.ty, part, listing)?;
        }
        Ok(())
    }

    fn list(&mut self, ty: &Ty, part: Part, listing: &mut Listing) -> Result {
        let limit = limits::INTERFACE_ENTRIES;
        require!(
            listing.fields.len() < limit,
            "the interface passes the limit of {limit} named parts"
        );
        require!(
            part.offset <= u32::MAX.into(),
            "an offset in the block is too large"
        );
        self.afford(part.name.len() / 16)?;
        let array = match ty {
            Ty::Struct(structure) => return self.list_members(structure, &part, listing),
            Ty::Array(array) => array,
            _ => return list_basic(ty.basic()?, None, part, listing),
        };
        let stride = array
            .stride
            .ok_or("an array in a block has no ArrayStride")?;
        let (length, before) = (array.length.unwrap_or(0), listing.end);
        if let Ty::Basic(element) = array.element {
            return list_basic(element, Some((length, stride)), part, listing);
        }
        require!(
            part.is_abridged || length > 0,
            "only a storage block may have an array of no length"
        );
        for index in 0..if part.is_abridged { 1 } else { length } {
            let element = Part {
                name: format!("{}[{index}]", part.name),
                offset: part.offset + u64::from(index) * u64::from(stride),
                is_abridged: part.is_abridged,
                ..part
            };
            self.list(&array.element, element, listing)?;
        }
        let end = part.offset + u64::from(length) * u64::from(stride);
        listing.end = end.max(if length == 0 { before } else { listing.end });
        Ok(())
    }
}

/// `array` is a length, which may be 0, and a stride.
fn list_basic(
    basic: Basic,
    array: Option<(u32, u32)>,
    part: Part,
    listing: &mut Listing,
) -> Result {
    let scalar = basic.scalar.bits() / 8;
    let [column, row] = match basic.is_matrix() {
        true => part.matrices.strides(basic.scalar),
        false => [scalar * u32::from(basic.rows), scalar],
    };
    let (length, stride) = array.unwrap_or((1, 0));
    let (offset, unit) = (part.offset as u32, if scalar < 4 { 1 } else { 4 });
    let is_aligned = [offset, stride, column, row]
        .iter()
        .all(|bytes| bytes % scalar.min(4) == 0);
    require!(is_aligned, "`{}` is not aligned", part.name);
    require!(
        array.is_none() || stride >= scalar,
        "the elements of `{}` overlap",
        part.name
    );

    let last = |count: u32, stride: u32| u64::from(count.saturating_sub(1)) * u64::from(stride);
    let one = last(basic.columns.into(), column) + last(basic.rows.into(), row) + u64::from(scalar);
    let size = if length == 0 {
        0
    } else {
        (last(length, stride) + one).max(u64::from(length) * u64::from(stride))
    };
    require!(
        one.max(size) <= u32::MAX.into(),
        "`{}` is too large",
        part.name
    );
    listing.end = listing.end.max(part.offset + size);
    listing.fields.push(Field {
        offset: offset / unit,
        array_stride: array.map_or(one as u32, |_| stride) / unit,
        column_stride: column / unit,
        row_stride: row / unit,
        ..field(part.name, basic, array.map(|(length, _)| length))
    });
    Ok(())
}

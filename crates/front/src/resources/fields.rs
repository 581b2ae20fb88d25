//! Spells a variable out as the named parts that a caller sees.

use shadelane_ir::interface::{Field, LastArray, ScalarKind};

use super::{Fallible, Resources};
use crate::layout::Rules;
use crate::source::Span;
use crate::tree::{Qualifiers, Variable};
use crate::types::Type;

/// A long path counts as several entries, so that their limit bounds the names too.
const NAME_BYTES_PER_ENTRY: usize = 256;

/// A part of a variable, by its path.
pub(super) struct Leaf<'q> {
    pub name: String,
    pub ty: Type,
    pub offset: u32,
    pub rules: Rules,
    /// Those of the variable, or of the block's member that holds it.
    pub qualifiers: &'q Qualifiers,
}

/// How far a variable is taken apart.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    /// To single textures, and to scalars, vectors, matrices and arrays of those.
    Whole,
    /// As `Whole`, but only the first element stands for an outermost array. A buffer may hold
    /// millions of structs.
    FirstElements,
    /// To single blocks.
    Blocks,
}

impl<'q> Leaf<'q> {
    pub fn root(name: &str, ty: Type, qualifiers: &'q Qualifiers, rules: Rules) -> Self {
        Self {
            name: name.to_owned(),
            ty,
            offset: 0,
            rules,
            qualifiers,
        }
    }
}

impl<'a> Resources<'a> {
    pub(super) fn leaves<'q>(
        &mut self,
        root: Leaf<'q>,
        depth: Depth,
        span: Span,
    ) -> Fallible<Vec<Leaf<'q>>>
    where
        'a: 'q,
    {
        let mut leaves = Vec::new();
        self.split(root, depth, span, &mut leaves)?;
        Ok(leaves)
    }

    pub(super) fn last_array(&mut self, block: Type, rules: Rules) -> Option<LastArray> {
        let (tree, Type::Struct(id)) = (self.tree, block) else {
            return None;
        };
        let member = tree[id].members.last()?;
        let Type::Array(array) = member.ty else {
            return None;
        };
        let offset = *self.layouts.of_struct(id, rules).offsets.last()?;
        let stride = (self.layouts).stride(tree[array].element, rules.within(&member.qualifiers));
        (!rules.in_bytes).then_some(LastArray { offset, stride })
    }

    fn split<'q>(
        &mut self,
        part: Leaf<'q>,
        depth: Depth,
        span: Span,
        out: &mut Vec<Leaf<'q>>,
    ) -> Fallible
    where
        'a: 'q,
    {
        let tree = self.tree;
        match part.ty {
            Type::Array(id) if tree[id].element.basic().is_none() => {
                let ty = tree[id].element;
                let stride = self.layouts.stride(ty, part.rules);
                let (count, depth) = match depth {
                    Depth::FirstElements => (1, Depth::Whole),
                    _ => (tree[id].length.unwrap_or(1), depth),
                };
                for index in 0..count {
                    let element = Leaf {
                        name: format!("{}[{index}]", part.name),
                        ty,
                        offset: part.offset.saturating_add(index.saturating_mul(stride)),
                        ..part
                    };
                    self.split(element, depth, span, out)?;
                }
            }
            Type::Struct(id) if depth != Depth::Blocks => {
                let layout = self.layouts.of_struct(id, part.rules);
                let dot = if part.name.is_empty() { "" } else { "." };
                for (member, &offset) in tree[id].members.iter().zip(&layout.offsets) {
                    let member = Leaf {
                        name: format!("{}{dot}{}", part.name, &tree[member.name]),
                        ty: member.ty,
                        offset: part.offset.saturating_add(offset),
                        rules: part.rules.within(&member.qualifiers),
                        qualifiers: match tree[id].is_block {
                            true => &member.qualifiers,
                            false => part.qualifiers,
                        },
                    };
                    self.split(member, depth, span, out)?;
                }
            }
            _ => {
                self.count_entries(1 + part.name.len() / NAME_BYTES_PER_ENTRY, span)?;
                out.push(part);
            }
        }
        Ok(())
    }

    /// Describes a leaf that is not opaque.
    pub(super) fn field(&mut self, leaf: Leaf) -> Option<Field> {
        let array = self.tree.types.as_array(leaf.ty);
        let element = array.map_or(leaf.ty, |array| array.element);
        let basic = element.basic()?;
        let (column_stride, row_stride) = leaf.rules.strides(basic);
        // Outside a block, a small scalar has a word to itself.
        let bits = basic
            .scalar
            .bits()
            .max(if leaf.rules.in_bytes { 8 } else { 32 });
        let unit = if bits < 32 { 1 } else { leaf.rules.word() };
        Some(Field {
            bits,
            name: leaf.name,
            type_name: self.type_name(leaf.ty),
            kind: basic.scalar.kind(),
            columns: basic.columns.into(),
            rows: basic.rows.into(),
            array: array.map(|array| array.length.unwrap_or(0)),
            offset: leaf.offset / unit,
            array_stride: self.layouts.stride(element, leaf.rules) / unit,
            column_stride: column_stride / unit,
            row_stride: row_stride / unit,
        })
    }

    /// An array of counters is one field, however many dimensions it has.
    pub(super) fn counter_field(&self, variable: &Variable, offset: u32) -> Field {
        let count = self.tree.types.scalars(variable.ty);
        Field {
            name: self.tree[variable.name].to_owned(),
            type_name: self.type_name(variable.ty),
            kind: ScalarKind::Uint,
            bits: 32,
            columns: 1,
            rows: 1,
            array: variable.ty.is_array().then_some(count),
            offset,
            array_stride: 1,
            column_stride: 1,
            row_stride: 1,
        }
    }
}

/// What a built-in uniform holds in a new OpenGL context, where that is not zero.
pub(super) fn initial_state(field: &Field) -> Option<Vec<u32>> {
    let is_one = matches!(&*field.name, "gl_DepthRange.far" | "gl_DepthRange.diff");
    let identity = (0..field.scalar_count()).map(|index| {
        let (column, row) = (index / field.rows % field.columns, index % field.rows);
        f32::from(column == row).to_bits()
    });
    (is_one || field.columns > 1).then(|| identity.collect())
}

/// A caller knows true as 1.
pub(super) fn with_plain_bools(mut words: Vec<u32>, kind: ScalarKind) -> Vec<u32> {
    if kind == ScalarKind::Bool {
        words.iter_mut().for_each(|word| *word &= 1);
    }
    words
}

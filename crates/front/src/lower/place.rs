//! Where the scalars of an expression lie, and how members, elements and swizzles narrow that.

use shadelane_ir::{Memory, MemoryId, Op, Space, Value};
use smallvec::{SmallVec, smallvec};

use super::Lowering;
use crate::layout::Rules;
use crate::resources::Fallible;
use crate::scalar::Offset;
use crate::tree::{ExprId, ExprKind, Flags, Lane, List};
use crate::types::{Basic, Scalar, Type};

/// Part of a memory that has a layout.
#[derive(Clone, Copy)]
pub(super) struct Words {
    /// The first of `count` memories. There are several only for an array of blocks.
    pub first: MemoryId,
    pub count: u32,
    pub which: Offset,
    pub offset: Offset,
    pub rules: Rules,
    /// What turns the offset of an opaque value into its handle.
    pub to_handle: u32,
}

impl Words {
    pub fn tight(memory: MemoryId, offset: Offset) -> Self {
        Self {
            first: memory,
            count: 1,
            which: Offset::default(),
            offset,
            rules: Rules::TIGHT,
            to_handle: 0,
        }
    }
}

/// What holds the scalars of a [`Place`].
#[derive(Clone, Copy)]
pub(super) enum Home {
    /// From this index of [`Lowering::values`] on.
    Values(u32),
    /// From this index of a constant on.
    Constant(List<u32>, u32),
    /// One element of consecutive memories.
    Variable {
        first: MemoryId,
        element: Offset,
    },
    Words(Words),
}

/// The components that a place names while a condition holds.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub condition: Option<Value>,
    pub components: [u8; 4],
}

impl Choice {
    /// Which word of the whole is this word of the part.
    pub fn word(&self, scalar: Scalar, word: u32) -> u32 {
        let each = scalar.words();
        u32::from(self.components[(word / each) as usize]) * each + word % each
    }
}

/// Part of a scalar, vector or matrix. Exactly one of the choices holds.
#[derive(Clone)]
pub(super) struct Selection {
    pub whole: Basic,
    pub choices: SmallVec<[Choice; 1]>,
}

/// A variable or a part of one, with its indices worked out. Any other value can be one too.
#[derive(Clone)]
pub(super) struct Place {
    pub ty: Type,
    pub home: Home,
    pub selection: Option<Selection>,
    /// The variable's first trace slot, and the distance from it.
    pub slot: Option<(u32, Offset)>,
    pub is_precise: bool,
}

impl Place {
    pub fn new(ty: Type, home: Home) -> Self {
        Self {
            ty,
            home,
            selection: None,
            slot: None,
            is_precise: false,
        }
    }

    fn take_selection(&mut self, basic: Basic) -> Selection {
        self.selection.take().unwrap_or_else(|| Selection {
            whole: basic,
            choices: smallvec![Choice {
                condition: None,
                components: [0, 1, 2, 3],
            }],
        })
    }
}

impl Lowering<'_> {
    pub(super) fn place(&mut self, id: ExprId) -> Fallible<Place> {
        let expr = &self.tree[id];
        if let Some(words) = expr.value {
            return Ok(Place::new(expr.ty, Home::Constant(words, 0)));
        }
        match expr.kind {
            ExprKind::Variable(variable) => self.variable(variable),
            ExprKind::Member(base, member) => {
                let base = self.place(base)?;
                Ok(self.member(&base, member))
            }
            ExprKind::Index(base, index_id) => {
                let base = self.place(base)?;
                let index = self.expression(index_id)?[0];
                self.locate(expr);
                self.trace_index(expr, &base, self.tree[index_id].ty, index);
                self.index(base, index)
            }
            ExprKind::Swizzle(base, swizzle) if swizzle.lanes().iter().all(is_component) => {
                let base = self.place(base)?;
                Ok(swizzled(base, swizzle.lanes(), expr.ty))
            }
            _ => {
                let values = self.expression(id)?;
                Ok(Place::new(expr.ty, self.keep(&values)))
            }
        }
    }

    pub(super) fn keep(&mut self, values: &[Value]) -> Home {
        let start = self.values.len() as u32;
        self.values.extend_from_slice(values);
        Home::Values(start)
    }

    pub(super) fn member(&mut self, base: &Place, index: u32) -> Place {
        let Type::Struct(id) = base.ty else {
            unreachable!("only a struct has members");
        };
        let member = &self.tree[id].members[index as usize];
        let layouts = &mut self.resources.layouts;
        let mut offset_by = |rules| layouts.of_struct(id, rules).offsets[index as usize];
        let slot = base
            .slot
            .map(|(first, at)| (first, at.plus(offset_by(Rules::TIGHT))));
        let home = match base.home {
            Home::Values(start) => Home::Values(start + offset_by(Rules::TIGHT)),
            Home::Constant(words, start) => Home::Constant(words, start + offset_by(Rules::TIGHT)),
            Home::Variable { first, element } => {
                let first = MemoryId(first.0 + offset_by(Rules::ONE_ELEMENT));
                Home::Variable { first, element }
            }
            Home::Words(words) => Home::Words(Words {
                offset: words.offset.plus(offset_by(words.rules)),
                rules: words.rules.within(&member.qualifiers),
                ..words
            }),
        };
        Place {
            slot,
            is_precise: base.is_precise || member.qualifiers.flags.has(Flags::PRECISE),
            ..Place::new(member.ty, home)
        }
    }

    /// How many parts an index can pick from, unless a buffer decides that.
    pub(super) fn fixed_length(&self, ty: Type) -> Option<u32> {
        self.tree.types.indexed(ty)?.length
    }

    fn index(&mut self, base: Place, index: Value) -> Fallible<Place> {
        let length = self.fixed_length(base.ty);
        let index = match (self.known(index), length) {
            (Some(index), Some(length)) => Offset::new(index.min(length - 1)),
            (None, Some(1)) => Offset::new(0),
            (None, _) if !self.is_checked => Offset::of(index),
            (None, Some(length)) => Offset::of(self.math().with_word(Op::UMin, index, length - 1)),
            (_, None) => self.open_index(&base, index),
        };
        match (base.ty, index.dynamic) {
            (Type::Basic(basic), _) => Ok(self.component(base, basic, index)),
            (_, None) => Ok(self.element(&base, index)),
            (_, Some(_)) => {
                let base = self.in_memory(base)?;
                Ok(self.element(&base, index))
            }
        }
    }

    /// An index into an array whose buffer decides its length, where a wild one reads zero.
    ///
    /// A negative index would wrap onto the members before the array, so if there are any it is
    /// held just past the longest buffer.
    fn open_index(&mut self, base: &Place, index: Value) -> Offset {
        let (Home::Words(words), Type::Array(array)) = (base.home, base.ty) else {
            return Offset::new(0);
        };
        let stride = self
            .resources
            .layouts
            .stride(self.tree[array].element, words.rules);
        let outside = (1u32 << 31).div_ceil(stride.max(1));
        match self.known(index) {
            Some(index) => Offset::new(index.min(outside)),
            None if words.offset.constant == 0 => Offset::of(index),
            None => Offset::of(self.math().with_word(Op::UMin, index, outside)),
        }
    }

    /// The same array, where a run-time index can reach it.
    fn in_memory(&mut self, array: Place) -> Fallible<Place> {
        match array.home {
            Home::Values(_) => {
                self.afford(array.ty, self.builder.span)?;
                let values = self.read(&array);
                let home = self.allocate("temporary", array.ty, Space::Local, self.builder.span)?;
                let copy = Place::new(array.ty, home);
                self.write(&copy, &values);
                Ok(copy)
            }
            Home::Constant(words, start) => {
                let memory = *self.tables.entry(words).or_insert_with(|| {
                    let space = Space::Constant(self.tree[words].to_vec());
                    let table = Memory::new("table", space, words.len() as u32);
                    self.resources.memories.push(table)
                });
                let home = Home::Words(Words::tight(memory, Offset::new(start)));
                Ok(Place::new(array.ty, home))
            }
            _ => Ok(array),
        }
    }

    /// An element of an array. The index is in range, and constant unless the array is in memory.
    pub(super) fn element(&mut self, base: &Place, index: Offset) -> Place {
        let Type::Array(id) = base.ty else {
            unreachable!("only an array has elements");
        };
        let (ty, length) = (self.tree[id].element, self.tree[id].length.unwrap_or(1));
        let types = &self.tree.types;
        let scalars = types.scalars(ty);
        let is_block = types
            .as_struct(types.innermost(ty))
            .is_some_and(|s| s.is_block);
        let home = match base.home {
            Home::Values(start) => Home::Values(start + index.constant * scalars),
            Home::Constant(words, start) => Home::Constant(words, start + index.constant * scalars),
            Home::Variable { first, element } => {
                let element = self.math().scaled_sum(element, length, index);
                Home::Variable { first, element }
            }
            Home::Words(words) if is_block => {
                let which = self.math().scaled_sum(words.which, length, index);
                Home::Words(Words { which, ..words })
            }
            Home::Words(words) => {
                let stride = self.resources.layouts.stride(ty, words.rules);
                let offset = self.math().scaled_sum(index, stride, words.offset);
                Home::Words(Words { offset, ..words })
            }
        };
        Place {
            slot: base
                .slot
                .map(|(first, at)| (first, self.math().scaled_sum(index, scalars, at))),
            is_precise: base.is_precise,
            ..Place::new(ty, home)
        }
    }

    /// A column of a matrix or a component of a vector.
    fn component(&mut self, mut base: Place, basic: Basic, index: Offset) -> Place {
        let (count, rows) = match basic.is_matrix() {
            true => (basic.columns, basic.rows),
            false => (basic.rows, 1),
        };
        let Selection { whole, choices } = base.take_selection(basic);
        let candidates = match index.dynamic {
            Some(_) => 0..count,
            None => index.constant as u8..index.constant as u8 + 1,
        };
        let mut narrowed = SmallVec::new();
        for at in candidates {
            let m = &mut self.math();
            let is_chosen = index
                .dynamic
                .map(|index| m.with_word(Op::IEq, index, at.into()));
            narrowed.extend(choices.iter().map(|choice| Choice {
                condition: match (choice.condition, is_chosen) {
                    (Some(outer), Some(inner)) => Some(m.op(Op::BAnd, &[outer, inner])),
                    (outer, inner) => outer.or(inner),
                },
                components: match basic.is_matrix() {
                    true => [0, 1, 2, 3].map(|row| at * rows + row),
                    false => [choice.components[usize::from(at)]; 4],
                },
            }));
        }
        let choices = narrowed;
        base.ty = Type::vector(basic.scalar, rows);
        base.selection = Some(Selection { whole, choices });
        base
    }
}

pub(super) fn is_component(lane: &Lane) -> bool {
    matches!(lane, Lane::Component(_))
}

fn swizzled(mut base: Place, lanes: &[Lane], ty: Type) -> Place {
    let basic = base.ty.basic().expect("only scalars and vectors swizzle");
    let mut selection = base.take_selection(basic);
    for choice in &mut selection.choices {
        let before = choice.components;
        for (component, lane) in choice.components.iter_mut().zip(lanes) {
            if let Lane::Component(at) = *lane {
                *component = before[usize::from(at)];
            }
        }
    }
    let selection = Some(selection);
    Place {
        ty,
        selection,
        ..base
    }
}

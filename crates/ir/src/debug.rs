//! The tables that trace markers point into.

use crate::interface::ScalarKind;
use crate::{Builder, Op, Value};

/// Empty unless the front end was asked for trace markers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DebugInfo {
    pub slots: Vec<TraceSlot>,
    /// Each function's declaration, such as `half4 main(float2 xy)`.
    pub functions: Vec<String>,
    pub sites: Vec<Site>,
}

impl DebugInfo {
    /// Adds a site, with markers for its values.
    pub fn mark(
        &mut self,
        builder: &mut Builder,
        site: Site,
        values: impl IntoIterator<Item = Value>,
    ) {
        for value in values {
            builder.op(Op::TraceValue, &[value]);
        }
        builder.op_with(Op::TraceSite, self.sites.len() as u32, &[]);
        self.sites.push(site);
    }

    /// Adds the slots of one part of the variable whose first slot is `owner.first`.
    pub fn add_slots(&mut self, name: &str, ty: SiteType, owner: SlotOwner) {
        for component in 0..ty.columns * ty.rows {
            self.slots.push(TraceSlot {
                name: name.to_owned(),
                columns: ty.columns,
                rows: ty.rows,
                component,
                place: self.slots.len() as u32 - owner.first,
                kind: ty.kind,
                line: owner.line,
                is_return_value: owner.is_return_value,
            });
        }
    }
}

/// What all the slots of one variable share.
#[derive(Clone, Copy)]
pub struct SlotOwner {
    pub first: u32,
    pub line: u32,
    pub is_return_value: bool,
}

/// One scalar of a source variable. A variable's slots are consecutive.
#[derive(Clone, Debug, PartialEq)]
pub struct TraceSlot {
    /// The path to the scalar, vector or matrix, such as `a[1].f`.
    pub name: String,
    /// A vector has one row.
    pub columns: u8,
    pub rows: u8,
    /// The component within that vector or matrix.
    pub component: u8,
    /// The place within the whole variable.
    pub place: u32,
    pub kind: ScalarKind,
    /// The line of the declaration.
    pub line: u32,
    pub is_return_value: bool,
}

/// A place in the source where something may go wrong at run time.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub span: Span,
    pub kind: SiteKind,
    /// The `TraceValue`s ahead of its marker are the scalars of these, and then of the result.
    pub operands: Vec<SiteType>,
    pub result: Option<SiteType>,
}

/// What happens at a [`Site`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SiteKind {
    /// An operator or a built-in function, as the source spells it.
    Operation(&'static str),
    /// A float becomes an integer, or is rounded to 16 bits.
    Conversion,
    /// The operands are an index, and the length of what it indexes.
    Index,
    /// The output or variable with this first slot begins its life, and nothing has written it.
    OutputBegins(u32),
    /// The output with this first slot is handed over.
    OutputEnds(u32),
    /// The variable with this first slot is read. `scalars` has a bit for each that is. Of a struct or
    /// an array, code often sets only what it needs, so there it is a fault only if none was set.
    Read {
        first: u32,
        scalars: u32,
        is_aggregate: bool,
    },
    /// An operation whose result is rounded to 16 bits.
    Rounded(&'static str),
}

/// A scalar, vector or matrix. A vector has one row, as in a [`TraceSlot`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SiteType {
    pub kind: ScalarKind,
    pub columns: u8,
    pub rows: u8,
}

impl SiteType {
    pub fn scalars(self) -> usize {
        usize::from(self.columns) * usize::from(self.rows)
    }
}

/// A range of bytes in the front end's source map. Generated code has the empty default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

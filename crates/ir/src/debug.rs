//! The tables that trace markers point into.

use crate::interface::ScalarKind;

/// Empty unless the front end was asked for trace markers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DebugInfo {
    pub slots: Vec<TraceSlot>,
    /// Each function's declaration, such as `half4 main(float2 xy)`.
    pub functions: Vec<String>,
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

//! Refuses a program that would be too large once inlined, without inlining it.

use std::fmt;

use shadelane_ir::{Callee, FunctionId, Module, Node, Region, Table};

use crate::op_cost;

/// The most operations that a program may have once every call is inlined. A maths function
/// counts as the simple ones that it becomes.
pub const MAX_INLINED_SIZE: u64 = 2_000_000;
/// The most calls, branches and loops that may be inside one another.
pub const MAX_NESTING: u32 = 300;

/// A program past one of the optimiser's limits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TooLarge {
    Size { function: String },
    Nesting { function: String },
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TooLarge::Size { function } => write!(
                f,
                "`{function}` has more than {MAX_INLINED_SIZE} operations once its calls are inlined"
            ),
            TooLarge::Nesting { function } => write!(
                f,
                "calls, branches and loops are nested more than {MAX_NESTING} deep in `{function}`"
            ),
        }
    }
}

impl std::error::Error for TooLarge {}

/// Checks what the entry point reaches against the limits, in time linear in the module.
pub fn check_size(module: &Module) -> Result<(), TooLarge> {
    let extents = Table::filled(None, module.functions.len());
    let mut measurer = Measurer { module, extents };
    measurer.function(module.entry, 0).map(drop)
}

#[derive(Clone, Copy, Default)]
struct Extent {
    size: u64,
    height: u32,
}

struct Measurer<'a> {
    module: &'a Module,
    extents: Table<FunctionId, Option<Extent>>,
}

impl Measurer<'_> {
    fn function(&mut self, id: FunctionId, depth: u32) -> Result<Extent, TooLarge> {
        if let Some(extent) = self.extents[id] {
            return Ok(extent);
        }
        let extent = self.region(id, &self.module.functions[id].body, depth)?;
        self.extents[id] = Some(extent);
        Ok(extent)
    }

    fn region(&mut self, id: FunctionId, region: &Region, depth: u32) -> Result<Extent, TooLarge> {
        let name = || self.module.functions[id].name.clone();
        if depth > MAX_NESTING {
            return Err(TooLarge::Nesting { function: name() });
        }
        let insts = &self.module.functions[id].insts;
        let sizes = region.nodes.iter().map(|node| match node {
            Node::Inst(value) => u64::from(op_cost(insts[*value].op).max(1)),
            _ => 1,
        });
        let mut whole = Extent {
            size: sizes.sum::<u64>() + region.exit.args().len() as u64,
            height: 0,
        };
        let mut include = |inner: Extent| {
            whole.size += inner.size;
            whole.height = whole.height.max(inner.height + 1);
        };
        for node in &region.nodes {
            if let Node::Call(call) = node
                && let Callee::Function(callee) = call.callee
            {
                let mut inner = self.function(callee, depth + 1)?;
                inner.size += call.args.len() as u64 / 4;
                include(inner);
            }
            for inner in node.regions() {
                include(self.region(id, inner, depth + 1)?);
            }
        }
        if whole.size > MAX_INLINED_SIZE {
            Err(TooLarge::Size { function: name() })
        } else if depth + whole.height > MAX_NESTING {
            Err(TooLarge::Nesting { function: name() })
        } else {
            Ok(whole)
        }
    }
}

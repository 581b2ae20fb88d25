//! A module's entry points, and the choice among them.

use shadelane_front::{Options, Stage};
use spirv::{ExecutionModel, Op};

use crate::binary::{Binary, Result, require};

pub struct EntryPoint<'a> {
    pub name: String,
    /// Or the name of one that is not supported.
    pub stage: std::result::Result<Stage, String>,
    pub function: u32,
    /// Its inputs and outputs, and in late versions all the globals that it uses.
    pub interface: &'a [u32],
    pub is_alone: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    One,
    All,
}

/// More would take too long to check.
const MAX_ENTRY_POINTS: usize = 256;

pub fn list<'a>(binary: &Binary<'a>) -> Result<Vec<EntryPoint<'a>>> {
    let head = binary
        .instructions
        .iter()
        .take_while(|own| own.op != Op::Function);
    let declared: Vec<_> = head.filter(|own| own.op == Op::EntryPoint).collect();
    require!(
        declared.len() <= MAX_ENTRY_POINTS,
        "it has more than {MAX_ENTRY_POINTS} entry points"
    );
    let entries = declared.iter().map(|instruction| {
        let [model, function] = instruction.take().map_err(|why| instruction.blame(&why))?;
        let (name, interface) = instruction.string(2);
        let stage = match ExecutionModel::from_u32(model) {
            Some(ExecutionModel::Vertex) => Ok(Stage::Vertex),
            Some(ExecutionModel::Fragment) => Ok(Stage::Fragment),
            Some(ExecutionModel::GLCompute) => Ok(Stage::Compute),
            Some(other) => Err(format!("{other:?}")),
            None => Err(model.to_string()),
        };
        Ok(EntryPoint {
            name,
            stage,
            function,
            interface,
            is_alone: declared.len() == 1,
        })
    });
    entries.collect()
}

/// The entry points that the options allow, with vertex shaders last. There is at least one.
pub fn choose<'a>(
    mut entries: Vec<EntryPoint<'a>>,
    options: &Options,
    choice: Choice,
) -> Result<Vec<EntryPoint<'a>>> {
    require!(!entries.is_empty(), "it has no entry point");
    let describe = |entry: &EntryPoint| {
        let stage = entry
            .stage
            .as_ref()
            .map_or_else(Clone::clone, |stage| format!("{stage:?}"));
        format!("`{}` ({})", entry.name, stage.to_lowercase())
    };
    let all = Vec::from_iter(entries.iter().map(describe)).join(", ");
    entries.retain(|entry| {
        options.entry_point.is_none_or(|name| name == entry.name)
            && options.stage.is_none_or(|stage| entry.stage == Ok(stage))
    });
    require!(
        !entries.is_empty(),
        "it has no such entry point; it has {all}"
    );
    let is_vertex = |entry: &EntryPoint| entry.stage == Ok(Stage::Vertex);
    entries.sort_by_key(is_vertex);
    if choice == Choice::One {
        let is_clear = entries
            .get(1)
            .is_none_or(|second| is_vertex(second) && !is_vertex(&entries[0]));
        require!(
            is_clear,
            "it has several entry points, so name one of {all}"
        );
        entries.truncate(1);
    }
    Ok(entries)
}

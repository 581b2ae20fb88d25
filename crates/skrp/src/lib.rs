//! Listings in the notation of Skia's `.skrp` files, both ways.
//!
//! The raster pipeline's own stages suit a machine: their masks are ordinary values, and their maths and
//! sampling are spelled out. A listing suits a reader, with Skia's three masks and the source's
//! names. It has no interpreter of its own: [`read`] makes it a module, which any back end runs.

mod declarations;
mod forms;
mod lift;
mod masks;
mod names;
mod operand;
mod parse;
mod print;
mod texture;

use std::fmt;

use shadelane_ir::Module;
use shadelane_opt::{Options, Passes, TooLarge, optimize};

/// A shader's stages, as text.
pub struct Listing {
    pub text: String,
    /// Its length, leaving out labels, as Skia counts.
    pub stages: usize,
    /// The same, with a stage on several slots counted once for each.
    pub scalar_stages: usize,
}

/// What is wrong with a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    /// From 1.
    pub line: u32,
    pub message: String,
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ReadError {}

/// Lists a settled module, whose trace markers give its variables their names. With a pixel to
/// trace, they also become stages.
pub fn write(
    mut module: Module,
    traced: Option<[u32; 2]>,
    passes: &mut Passes,
) -> Result<Listing, TooLarge> {
    let input_tags = names::tag_values(&mut module, traced.is_some());
    let options = Options {
        hoist: false,
        ..Options::default().rolled()
    };
    optimize(&mut module, &options, passes)?;
    let entry = &mut module.functions[module.entry];
    masks::invert_loop_tests(entry);
    for (&param, tag) in entry.params.iter().zip(input_tags) {
        entry.insts[param].span = tag;
    }
    let memories = declarations::memory_names(&module);
    let plan = masks::plan(&module, &memories, traced);
    let mut listing = print::print(&module, &plan);
    listing.text += &declarations::write(&module, &memories);
    Ok(listing)
}

/// The module that a listing describes: one of ours, or one of Skia's numbered ones. It is not yet
/// settled.
pub fn read(text: &str) -> Result<Module, ReadError> {
    let mut lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    let code = lines.by_ref();
    let stages = parse::stages(code.take_while(|(_, line)| line.trim() != declarations::HEADING))?;
    let declared = declarations::read(lines)?;
    lift::lift(&stages, declared)
}

//! Joins what the vertices give to what the fragment shader takes.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use shadelane_ir::interface::{Interpolation, InterpolationSite, ScalarKind};
use shadelane_ir::{Input, Module, Output};

use super::prepare::BoundKernel;
use crate::Outputs;
use crate::kernel::fragment::{varying_words, vertex_words};
use crate::kernel::picture::locate;
use crate::kernel::vertex::Export;

/// The rows that vertices export: the position, the point's size, and the varyings.
pub const W: usize = 3;
pub const POINT_SIZE: usize = 4;
pub const VARYINGS: usize = 5;

/// What fills the rows.
pub enum Source<'d> {
    Shader(Arc<BoundKernel<'d>>),
    /// For each row: the words from the first vertex's on, and the stride.
    Arrays(Box<[(&'d [u32], usize)]>),
}

/// What the draws of one pair of shaders share.
#[derive(Default)]
pub struct Link {
    pub rows: usize,
    pub exports: Vec<Export>,
    /// A bit for each word of a vertex that cannot change over a rectangle: w, and flat varyings.
    pub level_words: u64,
    /// The [slopes](crate::kernel::fragment::Slopes) of all rectangles to be drawn in place.
    pub slopes: [AtomicU64; 2],
    pub asks_for_samples: bool,
    pub reads_coverage: bool,
    pub writes_depth: bool,
    pub writes_sample_mask: bool,
    /// A bit for each location that has a colour.
    pub colors: u32,
}

impl Link {
    pub fn varyings(&self) -> usize {
        self.rows - VARYINGS
    }

    /// What a chunk keeps of a vertex: its w and its varyings, in fours.
    pub fn vertex_words(&self) -> usize {
        vertex_words(self.varyings())
    }

    /// A bit for each of those words that is not padding, if there are no more than 64.
    pub fn used_words(&self) -> u64 {
        u64::MAX >> (63 - self.varyings())
    }

    pub fn new(vertex: Option<&Module>, fragment: Option<&Module>) -> Self {
        let built_in = (0..4).map(Output::Position).chain([Output::PointSize]);
        let mut link = Self {
            exports: built_in
                .map(|own| Export {
                    output: Some(own),
                    is_float: false,
                })
                .collect(),
            rows: VARYINGS,
            level_words: 1,
            ..Self::default()
        };
        let Some(fragment) = fragment else {
            return link;
        };
        let inputs = &fragment.interface.inputs;
        for word in varying_words(fragment) {
            let input = locate(inputs, word).map(|(variable, _)| &inputs[variable]);
            let is_flat = input.is_none_or(|own| own.interpolation == Interpolation::Flat);
            let word_in_vertex = 1 + link.exports.len() - VARYINGS;
            link.level_words |= u64::from(is_flat).unbounded_shl(word_in_vertex as u32);
            link.exports.push(Export {
                output: vertex
                    .and_then(|vertex| feeding_word(vertex, fragment, word))
                    .map(Output::Varying),
                is_float: is_flat && input.is_some_and(|own| own.field.kind == ScalarKind::Float),
            });
        }
        link.rows = link.exports.len();
        link.asks_for_samples = fragment.inputs.contains(&Input::SampleId)
            || inputs
                .iter()
                .any(|input| input.site == InterpolationSite::Sample);
        link.reads_coverage = [Input::IsHelper, Input::SampleMask]
            .iter()
            .any(|own| fragment.inputs.contains(own))
            || inputs
                .iter()
                .any(|input| input.site == InterpolationSite::Centroid);
        for output in &fragment.outputs {
            match output {
                Output::Color(word) => link.colors |= 1u32.checked_shl(word / 4).unwrap_or(0),
                Output::Depth => link.writes_depth = true,
                Output::SampleMask => link.writes_sample_mask = true,
                _ => {}
            }
        }
        link
    }
}

/// The name of the variable that holds a word of a fragment shader's inputs, and which scalar it is.
fn named(fragment: &Module, word: u32) -> Option<(&str, usize)> {
    let (variable, scalar) = locate(&fragment.interface.inputs, word)?;
    Some((
        &fragment.interface.inputs[variable].field.name,
        scalar as usize,
    ))
}

fn feeding_word(vertex: &Module, fragment: &Module, word: u32) -> Option<u32> {
    if vertex.interface.is_y_down && fragment.interface.is_y_down {
        return Some(word);
    }
    let (name, scalar) = named(fragment, word)?;
    let output = vertex
        .interface
        .outputs
        .iter()
        .find(|own| own.field.name == name)?;
    output.field.words().nth(scalar)
}

pub fn arrays<'d>(vertices: &'d Outputs, fragment: Option<&Module>) -> Source<'d> {
    let array = |(name, scalar): (&str, usize)| {
        let words: &[u32] = vertices.get(name).ok()?;
        let stride = words.len().checked_div(vertices.count() as usize)?;
        (scalar < stride).then(|| (&words[scalar..], stride))
    };
    let built_in = (0..4)
        .map(|axis| ("gl_Position", axis))
        .chain([("gl_PointSize", 0)]);
    let varyings = fragment
        .into_iter()
        .flat_map(|own| varying_words(own).map(|word| named(own, word)));
    let rows = built_in.map(Some).chain(varyings);
    Source::Arrays(
        rows.map(|row| row.and_then(array).unwrap_or_default())
            .collect(),
    )
}

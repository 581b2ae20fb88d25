//! The entry point that runs a fragment shader on a *batch*: quads of many triangles, side by side.
//!
//! ```text
//! x      0 1   2 3   4 5   6 7
//! y 0  | a a | a a | b b | c c |    each quad says where it is in its tile, which samples it
//! y 1  | a a | a a | b b | c c |    covers, and which slot holds its triangle's planes
//! slot    0     0     1     2
//! ```
//!
//! Slots only climb, so a vector reads a coefficient with one load and a permute. All else that the
//! kernel reads and writes for itself is in *lines*: arrays of one word for each pixel of the batch.

use shadelane_ir::interface::{Interpolation, InterpolationSite};
use shadelane_ir::{Input, MemoryId, Module, Op, Output, Space, Value, samples};

use super::blend::Colors;
use super::code::Code;
use super::codec::{self, Codec};
use super::picture::locate;
use super::{Entry, Shape};
use crate::TexelFormat;
use crate::raster::Equation;

/// The most quads and triangles in a batch.
pub const QUADS: usize = 1024;
pub const SLOTS: usize = 128;
/// Rows have room for a vector to start at their last word.
pub const QUAD_ROW: usize = QUADS + 16;
pub const SLOT_ROW: usize = SLOTS + 16;
/// The words of one of a line's two rows.
pub const PIXEL_ROW: usize = 2 * QUAD_ROW;
/// A quad's place is its row in the tile times this, plus its column.
pub const QUADS_ACROSS: usize = 64;
/// A quad's first word is its place, with these above it. Its second has a bit for each sample
/// that it covers, four pixels to a sample, and above those the same for the samples that are live.
pub const SLOT_SHIFT: u32 = 16;
pub const SAMPLE_SHIFT: u32 = 30;

/// The parameters: `gl_FragCoord` at the tile's corner and the sign of its y, and the rest.
pub const COORDINATES: usize = 0;
pub const VIEW: usize = 3;
pub const DEPTH_RANGE: usize = 4;
pub const BLEND_CONSTANT: usize = 6;
pub const PARAMETERS: usize = 10;
/// The parameters, the quads, the slots, the destination's lines and the results' lines.
pub const OWN_MEMORIES: usize = 5;

/// The rows of the slots. First is the tile's corner, measured from the triangle's first vertex.
pub const CORNER: usize = 0;
/// The depth, 1 / w, and the second and third vertices' weights over w: at that vertex, then their
/// steps in x, then those in y.
pub const PLANES: usize = 2;
pub const IS_FRONT_FACING: usize = PLANES + 12;
/// For w and then each varying: its value at the first vertex, and how the other two differ.
pub const W: usize = IS_FRONT_FACING + 1;
const VARYINGS: usize = W + 3;

/// The lines of the results. This one has the samples that the shader keeps, and is left as it was
/// where the shader discards.
pub const KEPT: usize = 0;
pub const DEPTH: usize = 1;
/// Each word of each target follows. One that blends has them for each sample, and its destination
/// has the same lines.
pub const COLORS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FragmentShape {
    pub samples: u32,
    /// Whether each quad stands for one sample of its pixels.
    pub shades_samples: bool,
    pub alpha_to_coverage: bool,
    /// Whether the line [`KEPT`] is written.
    pub changes_coverage: bool,
    pub has_side_effects: bool,
    pub targets: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TargetShape {
    pub location: u32,
    pub format: TexelFormat,
    pub blend: Option<[Equation; 2]>,
}

/// The words of a shader's interpolated inputs, in the order of their rows.
pub fn varying_words(shader: &Module) -> impl Iterator<Item = u32> {
    shader.inputs.iter().filter_map(|input| match input {
        Input::Varying(word) => Some(*word),
        _ => None,
    })
}

/// One pixel of a batch.
struct Fragment<'c> {
    code: &'c Code,
    shader: &'c Module,
    shape: FragmentShape,
    parameters: MemoryId,
    slots: MemoryId,
    slot: Value,
    /// Its x and y in the tile, as floats.
    corner: [Value; 2],
    sample: Value,
    /// Bits 0, 4, 8 and 12 are its samples that are covered. From 16 on are those that are live.
    masks: Value,
}

pub(super) fn build(entry: &mut Entry, shape: FragmentShape) {
    let shader = entry.shader;
    let [x, y] = entry.position();
    let parameters = entry.parameters(PARAMETERS as u32);
    let quads = entry
        .linker
        .bind("quads", Space::Uniform, 2 * QUAD_ROW as u32);
    let rows = VARYINGS + 3 * varying_words(shader).count();
    let slots = entry
        .linker
        .bind("slots", Space::Uniform, (rows * SLOT_ROW) as u32);
    let (destination, lines) = (
        entry.buffer("destination", false),
        entry.buffer("results", true),
    );
    let targets: Vec<_> = (0..shape.targets)
        .map(|_| match entry.linker.next_shape() {
            Shape::Target(target) => target,
            other => unreachable!("{other:?} is not a target"),
        })
        .collect();
    let main = entry.linker.shader();
    let needs_helpers = entry.linker.needs_quads();

    let c = &entry.code;
    let quad = c.op(Op::Ascending, &[c.and(c.ushr(x, 1), QUADS as u32 - 1)]);
    let [place, masks] = [0, QUAD_ROW as u32].map(|row| c.load(quads, c.offset(quad, row)));
    let (column, across) = (c.and(x, 1), QUADS_ACROSS as u32);
    let left = c.shl(c.and(place, across - 1), 1);
    let top = c.and(
        c.ushr(place, across.ilog2() - 1),
        (QUADS as u32 / across - 1) << 1,
    );
    let fragment = Fragment {
        code: c,
        shader,
        shape,
        parameters,
        slots,
        slot: c.op(
            Op::Ascending,
            &[c.and(c.ushr(place, SLOT_SHIFT), SLOTS as u32 - 1)],
        ),
        corner: [c.or(left, column), c.or(top, y)].map(|side| c.float_of(side)),
        sample: if shape.shades_samples {
            c.ushr(place, SAMPLE_SHIFT)
        } else {
            c.constant(0)
        },
        masks: c.and(c.ushr(masks, c.or(column, c.shl(y, 1))), 0x1111_1111),
    };
    let pixel = c.iadd(c.imul(y, PIXEL_ROW as u32), x);
    let in_line = |line: usize| c.offset(pixel, (2 * PIXEL_ROW * line) as u32);
    let draw = || {
        let args: Vec<_> = shader
            .inputs
            .iter()
            .map(|&input| fragment.input(input))
            .collect();
        let results = c.call(main, &args, shader.outputs.len());
        let result = |output| Some(results[shader.outputs.iter().position(|&own| own == output)?]);
        let mut line = COLORS;
        for TargetShape {
            location,
            format,
            blend,
        } in targets
        {
            let codec = Codec::new(c, format);
            let lacking = |channel| {
                if channel == 3 {
                    codec::one(c, format.kind())
                } else {
                    c.constant(0)
                }
            };
            let channel =
                |channel| result(Output::Color(4 * location + channel)).unwrap_or(lacking(channel));
            for _ in 0..if blend.is_some() { shape.samples } else { 1 } {
                let mut color = Vec::from_iter((0..4).map(channel));
                if let Some(equations) = blend {
                    let words = (0..format.words() as usize)
                        .map(|word| c.load(destination, in_line(line + word)));
                    let colors = Colors {
                        source: color,
                        destination: codec.decode(&Vec::from_iter(words)),
                        constant: (0..4)
                            .map(|index| fragment.parameter(BLEND_CONSTANT + index))
                            .collect(),
                    };
                    color = colors.blend(c, format, equations);
                }
                for word in codec.pack(&color) {
                    c.store(lines, in_line(line), word);
                    line += 1;
                }
            }
        }
        if let Some(depth) = result(Output::Depth) {
            let [least, most] = [0, 1].map(|end| fragment.parameter(DEPTH_RANGE + end));
            c.store(lines, in_line(DEPTH), c.clamp(depth, least, most));
        }
        if shape.changes_coverage {
            let mut kept = result(Output::SampleMask).unwrap_or(c.constant(u32::MAX));
            if let Some(alpha) = result(Output::Color(3)).filter(|_| shape.alpha_to_coverage) {
                let count = c.int_of(c.fma(c.clamp(alpha, 0.0, 1.0), shape.samples as f32, 0.5));
                kept = c.and(kept, c.isub(c.shl(1, count), 1));
            }
            c.store(lines, in_line(KEPT), kept);
        }
    };
    match (shape.has_side_effects, needs_helpers) {
        (false, _) => draw(),
        (true, false) => c.when(c.not(fragment.is_helper()), draw),
        (true, true) => {
            c.when(fragment.is_helper(), || _ = c.op(Op::Discard, &[]));
            draw();
        }
    }
}

impl Fragment<'_> {
    fn parameter(&self, word: usize) -> Value {
        self.code.load(self.parameters, word as u32)
    }

    fn row(&self, row: usize) -> Value {
        self.code.load(
            self.slots,
            self.code.offset(self.slot, (row * SLOT_ROW) as u32),
        )
    }

    fn is_helper(&self) -> Value {
        self.code.ieq(self.code.ushr(self.masks, 16), 0)
    }

    /// A bit for each sample that it covers.
    fn covered(&self) -> Value {
        let c = self.code;
        // The product has bits 0, 4, 8 and 12 side by side.
        c.and(c.ushr(c.imul(c.and(self.masks, 0x1111), 0x1248), 12), 15)
    }

    /// Where in the pixel a value is taken, from 0 to 1.
    fn offset(&self, site: InterpolationSite) -> [Value; 2] {
        let c = self.code;
        let count = c.constant(self.shape.samples);
        if self.shape.shades_samples {
            return samples::position(&mut c.builder(), count, self.sample);
        } else if site != InterpolationSite::Centroid || self.shape.samples == 1 {
            return [c.constant(0.5); 2];
        }
        let covered = self.covered();
        let earlier =
            |later, sample: u32| c.select(c.ieq(c.and(covered, 1 << sample), 0), later, sample);
        let first = [2, 1, 0].into_iter().fold(c.constant(3), earlier);
        let is_partial = c.ult(c.isub(covered, 1), 14);
        let position = samples::position(&mut c.builder(), count, first);
        position.map(|place| c.select(is_partial, place, 0.5))
    }

    /// The value of one of the four planes.
    fn plane(&self, plane: usize, site: InterpolationSite) -> Value {
        let (c, offset) = (self.code, self.offset(site));
        let [x, y] = [0, 1].map(|axis| {
            c.fadd(
                c.fadd(self.corner[axis], offset[axis]),
                self.row(CORNER + axis),
            )
        });
        let [base, across, down] = [0, 4, 8].map(|part| self.row(PLANES + part + plane));
        match plane {
            // As the depth test has it.
            0 => c.fadd(c.fadd(base, c.fmul(down, y)), c.fmul(across, x)),
            _ => c.fma(across, x, c.fma(down, y, base)),
        }
    }

    /// The weight of the second or third vertex.
    fn weight(&self, index: usize, interpolation: Interpolation, site: InterpolationSite) -> Value {
        let w = match interpolation {
            Interpolation::NoPerspective => self.code.fadd(self.row(W), self.row(W + 1 + index)),
            _ => self.code.fdiv(1.0, self.plane(1, site)),
        };
        self.code.fmul(self.plane(2 + index, site), w)
    }

    fn varying(&self, word: u32) -> Value {
        let (c, inputs) = (self.code, &self.shader.interface.inputs);
        let row = VARYINGS
            + 3 * varying_words(self.shader)
                .take_while(|&own| own != word)
                .count();
        match locate(inputs, word).map(|(variable, _)| &inputs[variable]) {
            Some(own) if own.interpolation != Interpolation::Flat => {
                let add = |sum, index| {
                    c.fma(
                        self.row(row + 1 + index),
                        self.weight(index, own.interpolation, own.site),
                        sum,
                    )
                };
                [1, 0].into_iter().fold(self.row(row), add)
            }
            _ => self.row(row),
        }
    }

    fn input(&self, input: Input) -> Value {
        let (c, centre) = (self.code, InterpolationSite::Center);
        let in_tile = |axis: usize| c.fadd(self.corner[axis], self.offset(centre)[axis]);
        match input {
            Input::Varying(word) => self.varying(word),
            Input::FragCoord(0) => c.fadd(in_tile(0), self.parameter(COORDINATES)),
            Input::FragCoord(1) => c.fma(
                in_tile(1),
                self.parameter(COORDINATES + 2),
                self.parameter(COORDINATES + 1),
            ),
            Input::FragCoord(axis) => self.plane(axis as usize - 2, centre),
            Input::PointCoord(axis) => self.weight(axis as usize, Interpolation::Smooth, centre),
            Input::FrontFacing => self.row(IS_FRONT_FACING),
            Input::IsHelper => c.select(self.is_helper(), 1u32, 0u32),
            Input::ViewIndex => self.parameter(VIEW),
            Input::SampleId => self.sample,
            Input::SamplePosition(axis) => self.offset(centre)[axis as usize],
            Input::SampleMask => self.covered(),
            Input::SampleCount => c.constant(self.shape.samples),
            _ => c.constant(0),
        }
    }
}

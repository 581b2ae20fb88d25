//! The entry points that run a fragment shader for the rasteriser.
//!
//! One takes a *batch*: quads of many triangles, one below another. A work group fills one vector,
//! and has one triangle, so a coefficient is one scalar load from that triangle's *slot*. All else
//! is in *lines*, which have a word for each pixel of the batch.
//!
//! ```text
//! quad    0 1 | 2 3 | 4 5 | 6 7 |    Each pixel says where it is in its tile. A triangle's last
//! holds   a a | a a | b - | c c |    group is padded.
//! slot     0  |  0  |  1  |  2  |
//! ```
//!
//! The other takes one rectangle, and works on the tile itself. A varying that follows x alone or y
//! alone is written so, and what comes of it is then worked out once for a column or a row.

use shadelane_ir::interface::{Interpolation, InterpolationSite};
use shadelane_ir::{Input, MemoryId, Module, Op, Output, Space, Value, samples};

use super::blend::Colors;
use super::code::Code;
use super::codec::{self, Codec};
use super::picture::locate;
use super::{Entry, Shape};
use crate::TexelFormat;
use crate::raster::Equation;

/// The width and height of a tile.
pub const TILE: [u32; 2] = [128, 32];
/// A tile has a *plane* for each word of each sample. A row can be read from any pixel, and one
/// pixel's words do not fight over a set of the cache.
pub const PLANE_WORDS: usize = (TILE[0] * (TILE[1] + 1)) as usize + 16;

/// The most quads and triangles in a batch.
pub const QUADS: usize = 1024;
pub const SLOTS: usize = 128;
/// A line has room before its first quad and after its last.
pub const LINE_LEAD: usize = 16;
pub const LINE_WORDS: usize = LINE_LEAD + 4 * QUADS + 64;

/// The parameters: `gl_FragCoord` at the tile's corner and the sign of its y, and the rest.
pub const COORDINATES: usize = 0;
pub const VIEW: usize = 3;
pub const DEPTH_RANGE: usize = 4;
pub const BLEND_CONSTANT: usize = 6;
pub const SAMPLE: usize = 10;
pub const PARAMETERS: usize = 11;
/// The parameters, the slots, the inputs' lines, and the results' lines or the tile.
pub const OWN_MEMORIES: usize = 4;

/// The words of a slot. First are the depth, 1 / w, and the second and third vertices' weights over
/// w: at the first vertex, then their steps in x, then those in y.
pub const PLANES: usize = 0;
/// The tile's corner, measured from the first vertex.
pub const CORNER: usize = 12;
pub const IS_FRONT_FACING: usize = 14;
/// Four words of the first vertex, then how the other two differ in them; then the next four.
pub const VERTICES: usize = 16;

/// The lines of the inputs. The first is no true line: it has each group's slot, from word 0 on.
const GROUPS: usize = 0;
const POSITIONS: usize = 1;
/// A bit for each sample that is covered, and above those the same for the live ones.
pub const COVERAGE: usize = 2;
pub const LIVE_SHIFT: u32 = 4;

/// The lines of the results. This one has the samples that the shader keeps, and is left as it was
/// where the shader discards.
pub const KEPT: usize = 0;
pub const DEPTH: usize = 1;
/// Each word of each target follows. One that blends has them for each sample, and its destination
/// has the same lines of the inputs.
pub const COLORS: usize = 3;

/// A pixel's word in the line of positions.
pub const fn position([x, y]: [i32; 2]) -> i32 {
    y << 16 | x
}

/// The words of a vertex are its w and its varyings, in fours.
pub fn vertex_words(varyings: usize) -> usize {
    (1 + varyings).next_multiple_of(4)
}

pub fn slot_words(vertex_words: usize) -> usize {
    VERTICES + 3 * vertex_words
}

/// For x and for y, a bit for each word of a vertex that changes that way.
pub type Slopes = [u64; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Batch {
        group_quads: u32,
    },
    /// Its second vertex is beside the first, and its third is above or below. All have one w.
    Rectangle(Slopes),
}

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
    /// Its first in the tile.
    pub plane: u32,
}

/// The words of a shader's interpolated inputs, in the order of their rows.
pub fn varying_words(shader: &Module) -> impl Iterator<Item = u32> {
    shader.inputs.iter().filter_map(|input| match input {
        Input::Varying(word) => Some(*word),
        _ => None,
    })
}

/// The pixel that an invocation shades.
struct Fragment<'c> {
    code: &'c Code,
    shader: &'c Module,
    shape: FragmentShape,
    form: Form,
    parameters: MemoryId,
    slots: MemoryId,
    /// The first word of its slot.
    slot: Value,
    /// Its x and y in the tile, as floats.
    corner: [Value; 2],
    /// Its word in the line [`COVERAGE`].
    coverage: Value,
}

/// The ids of a batch's pixel: its group, and its word in a line.
fn locate_in_batch(entry: &mut Entry, group_quads: u32) -> [Value; 2] {
    entry.local_size = [2, 2 * group_quads, 1];
    let [x, y, group] =
        [Input::LocalId(0), Input::LocalId(1), Input::GroupId(1)].map(|id| entry.input(id));
    let c = &entry.code;
    // The bound lets lines be read with no test.
    let group = c.and(group, QUADS as u32 / group_quads - 1);
    let within = c.iadd(c.scaled(y, 2), x);
    [
        group,
        c.offset(
            c.iadd(c.scaled(group, 4 * group_quads), within),
            LINE_LEAD as u32,
        ),
    ]
}

pub(super) fn build(entry: &mut Entry, shape: FragmentShape, form: Form) {
    let shader = entry.shader;
    let targets: Vec<_> = (0..shape.targets)
        .map(|_| match entry.linker.next_shape() {
            Shape::Target(target) => target,
            other => unreachable!("{other:?} is not a target"),
        })
        .collect();
    let copies = |target: &TargetShape| target.blend.map_or(1, |_| shape.samples);
    let color_lines: u32 = targets
        .iter()
        .map(|own| own.format.words() * copies(own))
        .sum();
    let (ids, slot_count, input_lines) = match form {
        Form::Batch { group_quads } => (
            locate_in_batch(entry, group_quads),
            SLOTS as u32,
            COLORS as u32 + color_lines,
        ),
        Form::Rectangle(_) => (entry.position(), 1, 0),
    };
    let slot_words = slot_words(vertex_words(varying_words(shader).count())) as u32;
    let parameters = entry.parameters(PARAMETERS as u32);
    let slots = entry
        .linker
        .bind("slots", Space::Uniform, slot_count * slot_words);
    let inputs = entry
        .linker
        .bind("inputs", Space::Uniform, input_lines * LINE_WORDS as u32);
    let lines = entry.buffer("results", true);
    let main = entry.linker.shader();
    let needs_helpers = entry.linker.needs_quads();

    let c = &entry.code;
    let is_batch = matches!(form, Form::Batch { .. });
    let in_line = |line: usize| c.offset(ids[1], (line * LINE_WORDS) as u32);
    let (slot, corner, coverage) = if is_batch {
        let slot = c.load(inputs, c.offset(ids[0], (GROUPS * LINE_WORDS) as u32));
        let position = c.load(inputs, in_line(POSITIONS));
        (
            c.scaled(c.and(slot, SLOTS as u32 - 1), slot_words),
            [c.and(position, 0xffff), c.ushr(position, 16)],
            c.load(inputs, in_line(COVERAGE)),
        )
    } else {
        (c.constant(0), ids, c.constant(1 << LIVE_SHIFT | 1))
    };
    let fragment = Fragment {
        code: c,
        shader,
        shape,
        form,
        parameters,
        slots,
        slot,
        corner: corner.map(|side| c.float_of(side)),
        coverage,
    };
    let draw = || {
        let args: Vec<_> = shader
            .inputs
            .iter()
            .map(|&input| fragment.input(input))
            .collect();
        let results = c.call(main, &args, shader.outputs.len());
        let result = |output| Some(results[shader.outputs.iter().position(|&own| own == output)?]);
        let mut line = COLORS;
        for target @ &TargetShape {
            location,
            format,
            blend,
            plane,
        } in &targets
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
            for _ in 0..copies(target) {
                let place = |word: u32| match is_batch {
                    true => in_line(line + word as usize),
                    false => c.offset(
                        c.iadd(c.scaled(ids[1], TILE[0]), ids[0]),
                        (plane + word) * PLANE_WORDS as u32,
                    ),
                };
                let mut color = Vec::from_iter((0..4).map(channel));
                if let Some(equations) = blend {
                    let destination = if is_batch { inputs } else { lines };
                    let words = (0..format.words()).map(|word| c.load(destination, place(word)));
                    let colors = Colors {
                        source: color,
                        destination: codec.decode(&Vec::from_iter(words)),
                        constant: (0..4)
                            .map(|index| fragment.parameter(BLEND_CONSTANT + index))
                            .collect(),
                    };
                    color = colors.blend(c, format, equations);
                }
                for (value, word) in codec.pack(&color).into_iter().zip(0..) {
                    c.store(lines, place(word), value);
                }
                line += format.words() as usize;
            }
        }
        if !is_batch {
            return;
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

    fn coefficient(&self, word: usize) -> Value {
        let index = self.code.offset(self.slot, word as u32);
        self.code.load(self.slots, index)
    }

    /// A word of the first vertex, or how the second or the third differs in it.
    fn of_vertex(&self, word: usize, vertex: usize) -> Value {
        self.coefficient(VERTICES + word / 4 * 12 + vertex * 4 + word % 4)
    }

    fn is_helper(&self) -> Value {
        self.code.ieq(self.code.ushr(self.coverage, LIVE_SHIFT), 0)
    }

    /// A bit for each sample that it covers.
    fn covered(&self) -> Value {
        self.code.and(self.coverage, (1 << LIVE_SHIFT) - 1)
    }

    fn sample(&self) -> Value {
        match self.shape.shades_samples {
            true => self.parameter(SAMPLE),
            false => self.code.constant(0),
        }
    }

    /// Where in the pixel a value is taken, from 0 to 1.
    fn offset(&self, site: InterpolationSite) -> [Value; 2] {
        let c = self.code;
        let count = c.constant(self.shape.samples);
        if self.shape.shades_samples {
            let sample = self.sample();
            return samples::position(&mut c.builder(), count, sample);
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
                self.coefficient(CORNER + axis),
            )
        });
        let [base, across, down] = [0, 4, 8].map(|part| self.coefficient(PLANES + part + plane));
        match (self.form, plane) {
            (Form::Rectangle(_), 0 | 1) => base,
            (Form::Rectangle(_), 2) => c.fma(across, x, base),
            (Form::Rectangle(_), _) => c.fma(down, y, base),
            // As the depth test has it.
            (_, 0) => c.fadd(c.fadd(c.fmul(down, y), c.fmul(across, x)), base),
            _ => c.fma(across, x, c.fma(down, y, base)),
        }
    }

    /// The weight of the second or third vertex.
    fn weight(&self, index: usize, interpolation: Interpolation, site: InterpolationSite) -> Value {
        let w = match interpolation {
            Interpolation::NoPerspective => self
                .code
                .fadd(self.of_vertex(0, 0), self.of_vertex(0, 1 + index)),
            _ => self.code.fdiv(1.0, self.plane(1, site)),
        };
        self.code.fmul(self.plane(2 + index, site), w)
    }

    fn varying(&self, word: u32) -> Value {
        let (c, inputs) = (self.code, &self.shader.interface.inputs);
        let place = 1 + varying_words(self.shader)
            .take_while(|&own| own != word)
            .count();
        match locate(inputs, word).map(|(variable, _)| &inputs[variable]) {
            Some(own) if own.interpolation != Interpolation::Flat => {
                let add = |sum, index| {
                    c.fma(
                        self.of_vertex(place, 1 + index),
                        self.weight(index, own.interpolation, own.site),
                        sum,
                    )
                };
                let has_slope = |&axis: &usize| match self.form {
                    Form::Rectangle(slopes) => slopes[axis] >> place & 1 == 1,
                    Form::Batch { .. } => true,
                };
                [1, 0]
                    .into_iter()
                    .filter(has_slope)
                    .fold(self.of_vertex(place, 0), add)
            }
            _ => self.of_vertex(place, 0),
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
            Input::FrontFacing => self.coefficient(IS_FRONT_FACING),
            Input::IsHelper => c.select(self.is_helper(), 1u32, 0u32),
            Input::ViewIndex => self.parameter(VIEW),
            Input::SampleId => self.sample(),
            Input::SamplePosition(axis) => self.offset(centre)[axis as usize],
            Input::SampleMask => self.covered(),
            Input::SampleCount => c.constant(self.shape.samples),
            _ => c.constant(0),
        }
    }
}

//! Works out once all that a draw's tiles share: its kernels, its tests and what it writes.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use shadelane_ir::Stage;
use shadelane_ir::interface::ScalarKind;
use shadelane_ir::launch::{Job, Words};
use smallvec::SmallVec;

use super::clip::SUBPIXELS;
use super::depth_stencil::Tests;
use super::link::{self, Link, Source};
use super::tile::Layout;
use super::{Attribute, Draw, Pass, State, Vertices};
use crate::budget::Budget;
use crate::error::require;
use crate::kernel::fragment::{self, Form, FragmentShape, TargetShape};
use crate::kernel::vertex::{self, AttributeShape};
use crate::kernel::{Launch, Shape};
use crate::schedule::Compiled;
use crate::{Backend, Compare, Error, Instance};

/// A kernel, with all its words but those that each thread has for itself.
pub struct BoundKernel<'d> {
    kernel: Arc<Compiled>,
    words: Vec<Words<'d>>,
}

impl BoundKernel<'_> {
    pub fn run(&self, own: &[Words], job: &Job, budget: &Budget) -> Result<(), Error> {
        let mut words = SmallVec::<[Words; 24]>::from_slice(&self.words);
        words[..own.len()].copy_from_slice(own);
        self.kernel.run_here(job, &words, budget)
    }
}

/// A colour attachment that a draw writes.
pub struct Target {
    /// Its first plane in a tile, and its first line in a batch.
    pub plane: usize,
    pub line: usize,
    pub words: usize,
    /// The bits of each word that are written.
    pub bits: [u32; 4],
    pub blends: bool,
    shape: TargetShape,
}

pub struct Shading<'d> {
    shader: &'d Instance<'d>,
    pub shape: FragmentShape,
    /// The quads in a vector. Each triangle starts a new one.
    pub group_quads: u32,
    pub targets: SmallVec<[Target; 2]>,
    pub lines: usize,
    pub blends: bool,
}

pub struct Prepared<'d> {
    pub draw: &'d Draw<'d>,
    pub source: Source<'d>,

    /// The first of the draws in a row that have its style, whose quads are shaded together.
    pub leader: usize,
    style: Arc<Style<'d>>,
    /// For batches, and for rectangles in place. A leader gets each when a triangle needs it.
    kernels: [Option<Box<(Form, BoundKernel<'d>)>>; 2],
}

impl<'d> Prepared<'d> {
    pub fn kernel(&self, is_in_place: bool) -> &BoundKernel<'d> {
        let bound = self.kernels[usize::from(is_in_place)].as_ref();
        &bound.expect("its triangles asked for it").1
    }
}

impl<'d> Deref for Prepared<'d> {
    type Target = Style<'d>;
    fn deref(&self) -> &Style<'d> {
        &self.style
    }
}

/// What becomes of a draw's triangles.
pub struct Style<'d> {
    pub link: Arc<Link>,
    /// `None` if nothing needs the fragment shader.
    pub shading: Option<Shading<'d>>,
    /// The subpixels from a pixel's side to its nearest sample.
    pub sample_inset: i32,
    /// The tests before shading, and any that must wait for it.
    pub early: Tests,
    pub late: Option<Tests>,
    /// Whether a sample that passes hides all that was drawn there before.
    pub is_opaque: bool,
    /// Whether it looks for [rectangles](super::rectangle), and whether they can skip the queue.
    pub finds_rectangles: bool,
    pub may_draw_in_place: bool,
    /// A bit for each attachment that may change, in the order of the layout.
    pub written: u32,
    has_unorm_depth: bool,
}

impl Style<'_> {
    /// The least difference that the depth attachment can tell, near this depth.
    pub fn depth_step(&self, depth: f32) -> f32 {
        match self.has_unorm_depth {
            true => 1.0 / f32::from(u16::MAX),
            false => f32::from_bits(depth.to_bits() & f32::INFINITY.to_bits()) * f32::EPSILON,
        }
    }
}

/// Prepares the draws of one pass.
pub struct Preparer<'d> {
    pub pass: &'d Pass<'d>,
    pub layout: &'d Layout<'d>,
    pub backend: Backend,
    pub budget: &'d Budget<'d>,
    /// By the ids of the two programs.
    pub links: FxHashMap<[Option<u64>; 2], Arc<Link>>,
}

impl<'d> Preparer<'d> {
    pub fn prepare(
        &mut self,
        draw: &'d Draw<'d>,
        earlier: &[Prepared<'d>],
    ) -> Result<Prepared<'d>, Error> {
        let (style, leader) = match earlier
            .last()
            .filter(|last| have_one_style(last.draw, draw))
        {
            Some(last) => (Arc::clone(&last.style), last.leader),
            None => (Arc::new(self.style(draw)?), earlier.len()),
        };
        let source = match &draw.vertices {
            Vertices::Shader(shader, attributes) => {
                let kernel = match earlier
                    .last()
                    .map(|last| (&last.draw.vertices, &last.source, &last.link))
                {
                    Some((Vertices::Shader(own, inputs), Source::Shader(kernel), link))
                        if Arc::ptr_eq(own, shader)
                            && Arc::ptr_eq(inputs, attributes)
                            && Arc::ptr_eq(link, &style.link) =>
                    {
                        Arc::clone(kernel)
                    }
                    _ => Arc::new(self.vertex_kernel(shader, attributes, &style.link)?),
                };
                Source::Shader(kernel)
            }
            Vertices::Shaded(outputs) => link::arrays(
                outputs,
                draw.fragment.as_ref().map(|own| own.program().module()),
            ),
        };
        Ok(Prepared {
            draw,
            source,

            leader,
            style,
            kernels: [None, None],
        })
    }

    /// Makes sure that a leader has one of its fragment kernels.
    pub fn bind_fragment(&self, draw: &mut Prepared<'d>, is_in_place: bool) -> Result<(), Error> {
        let Some(shading) = &draw.style.shading else {
            return Ok(());
        };
        let form = match is_in_place {
            true => Form::Rectangle(draw.link.slopes.each_ref().map(|own| own.load(Relaxed))),
            false => Form::Batch {
                group_quads: shading.group_quads,
            },
        };
        let bound = &mut draw.kernels[usize::from(is_in_place)];
        if bound.as_ref().is_none_or(|own| own.0 != form) {
            let entry = Shape::Fragment(shading.shape, form);
            let mut launch = Launch::new(entry, &[Words::default(); fragment::OWN_MEMORIES]);
            let targets = shading.targets.iter();
            launch
                .shapes
                .extend(targets.map(|own| Shape::Target(own.shape)));
            *bound = Some(Box::new((form, self.bind(shading.shader, &mut launch)?)));
        }
        Ok(())
    }

    fn style(&mut self, draw: &'d Draw<'d>) -> Result<Style<'d>, Error> {
        let (state, fragment) = (&draw.state, draw.fragment.as_deref());
        require!(
            fragment.is_none_or(|own| own.stage() == Stage::Fragment),
            "only a fragment shader can draw triangles"
        );
        let programs = [draw.vertex_shader(), fragment].map(|shader| shader.map(Instance::program));
        let modules = programs.map(|program| program.map(|own| own.module()));
        let link = self
            .links
            .entry(programs.map(|program| program.map(|own| own.id)));
        let link = Arc::clone(link.or_insert_with(|| Arc::new(Link::new(modules[0], modules[1]))));
        let shading = fragment.and_then(|shader| self.shading(state, shader, &link));

        let tests = Tests::new(state, self.layout);
        let is_forced_early = fragment.is_some_and(|own| own.interface().early_fragment_tests);
        let shape = shading.as_ref().map(|own| own.shape);
        let changes_coverage = shape.is_some_and(|own| own.changes_coverage);
        let shader_comes_first = link.writes_depth || shape.is_some_and(|own| own.has_side_effects);
        let has_effects =
            tests.writes_depth() || tests.writes_stencil() || draw.samples_passed.is_some();
        let is_late = !is_forced_early && (shader_comes_first || changes_coverage && has_effects);
        // Under these comparisons the depths only get harder to pass, so a failure is final.
        let can_reject = !shader_comes_first
            && state.stencil.is_none()
            && state.depth_test != Some(Compare::NotEqual);
        let (early, late) = match is_late {
            false => (tests, None),
            true if can_reject => (tests.without_writes(), Some(tests)),
            true => (Tests::default(), Some(tests)),
        };

        let targets = shading.iter().flat_map(|own| &own.targets);
        let (mut written, mut replaced) = (0, 0);
        for (number, slot) in self.layout.slots.iter().enumerate() {
            let target = targets.clone().find(|target| target.plane == slot.plane);
            let is_written = target.is_some()
                || self.layout.depth == Some(slot.plane) && tests.writes_depth()
                || self.layout.stencil == Some(slot.plane) && tests.writes_stencil();
            written |= u32::from(is_written) << number;
            replaced +=
                usize::from(target.is_some_and(|own| !own.blends && own.bits == [u32::MAX; 4]));
        }
        let finds_rectangles = self.pass.samples == 1
            && shading.is_some()
            && link.vertex_words() <= u64::BITS as usize;
        // A kernel's own stores can leave out only the pixels that it discards.
        let has_tests = tests.has_depth() || tests.has_stencil() || draw.samples_passed.is_some();
        let has_masks = state.sample_mask & 1 == 0
            || state.alpha_to_coverage
            || link.writes_sample_mask
            || targets.clone().any(|target| target.bits != [u32::MAX; 4]);
        Ok(Style {
            finds_rectangles,
            may_draw_in_place: !(has_tests || has_masks || link.reads_coverage),
            is_opaque: !is_late
                && !changes_coverage
                && replaced == self.pass.colors.iter().flatten().count(),
            sample_inset: if self.pass.samples == 1 {
                SUBPIXELS / 2
            } else {
                SUBPIXELS / 8
            },
            has_unorm_depth: self.layout.has_unorm_depth,
            link,
            shading,
            early,
            late,
            written,
        })
    }

    fn bind(
        &self,
        shader: &'d Instance,
        launch: &mut Launch<'d>,
    ) -> Result<BoundKernel<'d>, Error> {
        shader.describe(launch);
        Ok(BoundKernel {
            kernel: shader.program().kernel(launch, self.backend, self.budget)?,
            words: launch.words.to_vec(),
        })
    }

    fn vertex_kernel(
        &self,
        shader: &'d Instance,
        attributes: &'d [Attribute],
        link: &Link,
    ) -> Result<BoundKernel<'d>, Error> {
        require!(
            shader.stage() == Stage::Vertex,
            "only a vertex shader can make vertices"
        );
        let entry = Shape::Vertex {
            attributes: attributes.len() as u32,
            exports: link.rows as u32,
        };
        let mut launch = Launch::new(entry, &[Words::default(); vertex::OWN_MEMORIES]);
        for attribute in attributes {
            let &Attribute {
                location,
                format,
                is_instanced,
                ..
            } = attribute;
            launch.shapes.push(Shape::Attribute(AttributeShape {
                location,
                format,
                is_instanced,
                is_aligned: is_aligned(attribute),
            }));
            launch.add_words(attribute.buffer.words(), false);
        }
        launch
            .shapes
            .extend(link.exports.iter().copied().map(Shape::Export));
        self.bind(shader, &mut launch)
    }

    fn shading(&self, state: &State, shader: &'d Instance, link: &Link) -> Option<Shading<'d>> {
        let (usage, samples) = (&shader.program().usage, self.pass.samples);

        let (mut targets, mut lines) = (SmallVec::<[Target; 2]>::new(), fragment::COLORS);
        let locations = (0..)
            .zip(&self.pass.colors)
            .filter(|(_, color)| color.is_some());
        for ((location, _), slot) in locations.zip(&self.layout.slots) {
            let (format, write) = (
                slot.attachment.surface.format,
                state.writes[location as usize],
            );
            let bits = format.mask(write.channels);
            if bits == [0; 4] || link.colors >> location & 1 == 0 {
                continue;
            }
            let blend = write.blend.filter(|_| format.kind() == ScalarKind::Float);

            targets.push(Target {
                plane: slot.plane,
                line: lines,
                words: slot.words,
                bits: if bits == format.mask([true; 4]) {
                    [u32::MAX; 4]
                } else {
                    bits
                },
                blends: blend.is_some(),
                shape: TargetShape {
                    location,
                    format,
                    blend,
                    plane: slot.plane as u32,
                },
            });
            lines += slot.words * if blend.is_some() { samples as usize } else { 1 };
        }
        let shape = FragmentShape {
            samples,
            shades_samples: samples > 1 && (state.shades_samples || link.asks_for_samples),
            alpha_to_coverage: state.alpha_to_coverage,
            changes_coverage: usage.discards || link.writes_sample_mask || state.alpha_to_coverage,
            has_side_effects: usage.has_side_effects,
            targets: targets.len() as u32,
        };
        if targets.is_empty()
            && !(shape.changes_coverage || shape.has_side_effects || link.writes_depth)
        {
            return None;
        }
        Some(Shading {
            shader,
            group_quads: match self.backend.resolve() {
                Backend::Jit(isa) => isa.machine().width / 4,
                _ => 4,
            },
            blends: targets.iter().any(|target| target.blends),
            shape,
            targets,
            lines,
        })
    }
}

fn is_aligned(attribute: &Attribute) -> bool {
    (attribute.offset | attribute.stride).is_multiple_of(4)
}

pub fn vertex_parameters(draw: &Draw, view: u32) -> SmallVec<[u32; 24]> {
    let attributes = match &draw.vertices {
        Vertices::Shader(_, attributes) => &attributes[..],
        Vertices::Shaded(_) => &[],
    };
    let mut parameters = SmallVec::from_elem(0, vertex::ATTRIBUTES as usize);
    let base_vertex = draw
        .indices
        .as_ref()
        .map(|own| own.base_vertex.cast_unsigned());
    parameters[vertex::BASE_VERTEX as usize] = base_vertex.unwrap_or(draw.elements[0]);
    parameters[vertex::BASE_INSTANCE as usize] = draw.instances[0];
    parameters[vertex::DRAW_INDEX as usize] = draw.number;
    parameters[vertex::VIEW as usize] = view;
    for own in attributes {
        parameters.extend(
            [own.offset, own.stride].map(|bytes| if is_aligned(own) { bytes / 4 } else { bytes }),
        );
    }
    parameters
}

fn have_one_style(a: &Draw, b: &Draw) -> bool {
    let identity = |draw: &Draw| {
        let counters =
            [&draw.samples_passed, &draw.time_spent].map(|own| own.as_ref().map(Arc::as_ptr));
        (
            draw.vertex_shader().map(|own| own.program().id),
            draw.fragment.as_ref().map(|own| Arc::as_ptr(own).addr()),
            counters,
        )
    };
    identity(a) == identity(b)
        && a.state
            == State {
                scissor: a.state.scissor,
                ..b.state
            }
}

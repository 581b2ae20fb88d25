//! The rasteriser: points, lines and triangles, with depth, stencil, blending and multisampling.
//!
//! A pass has two phases. First, threads take *pieces* of the draws, shade their vertices and set up
//! their triangles. Then one thread takes each *tile* through all its triangles in order, from its
//! clear to its resolve. So the bits do not depend on the threads.

mod assembly;
mod batch;
mod bins;
mod block;
mod chunk;
mod clip;
mod coverage;
mod depth_stencil;
mod link;
mod painter;
mod pass;
mod prepare;
mod rectangle;
mod scene;
mod setup;
mod shaded;
mod state;
mod tile;
mod triangle;

use std::sync::{Mutex, OnceLock, PoisonError};

use shadelane_ir::Module;
use shadelane_ir::float_mode::with_default_float_mode;

pub use clip::SUBPIXEL_BITS;
pub use pass::{Attachment, Attribute, Draw, Indices, MAX_EXTENT, Pass, Surface, Vertices};
pub use state::{
    BlendOp, ColorWrite, DepthBias, Equation, Factor, MAX_TARGETS, MAX_WIDTH, State, Stencil,
    StencilOp, Term, Topology, Viewport,
};

use crate::budget::Budget;
use crate::error::require;
use crate::kernel::fragment::TILE;
use crate::{Error, Instance, Program, Rect, RunOptions};

use bins::{Binned, Bins};
use chunk::Chunk;
use painter::Painter;
use prepare::{Prepared, Preparer};
use scene::{Scene, touch};
use shaded::Shaded;
use tile::{Layout, Wave};

/// A wave ends at this much [work](assembly::Piece::work) or this many chunks, so that memory does
/// not grow with the draws.
const WAVE_WORK: usize = 1 << 20;
const WAVE_CHUNKS: usize = 1 << 13;
/// Less is not worth waking a thread for.
const SHARED_WORK: usize = 4096;
/// Chunks are kept for the next pass unless they have grown past this.
const KEPT_BYTES: usize = 1 << 27;

/// Draws passes. It keeps its memory from one to the next.
pub struct Rasterizer {
    chunks: Vec<Chunk>,
    workers: Vec<Worker>,
    bins: Bins,
    resolver: Program,
}

#[derive(Default)]
struct Worker {
    shaded: Shaded,
    painter: Painter,
    /// Those that touch its tile.
    runs: Vec<Binned>,
}

impl Default for Rasterizer {
    fn default() -> Self {
        Self {
            chunks: Vec::new(),
            workers: Vec::new(),
            bins: Bins::default(),
            resolver: Program::new(Module::default()),
        }
    }
}

impl Rasterizer {
    /// Clears or loads the attachments, draws in order, and stores and resolves.
    pub fn draw(&mut self, pass: &Pass, draws: &[Draw], options: &RunOptions) -> Result<(), Error> {
        require!(
            matches!(pass.samples, 1 | 4),
            "a pixel has 1 sample or 4, and not {}",
            pass.samples
        );
        require!(
            pass.colors.len() <= MAX_TARGETS,
            "a pass has at most {MAX_TARGETS} colour attachments"
        );
        require!(
            pass.area.fits_in([MAX_EXTENT; 2]),
            "{} is past the limit of {MAX_EXTENT} pixels",
            pass.area
        );
        let prints = draws
            .iter()
            .flat_map(Draw::shaders)
            .any(|own| !own.interface().prints.is_empty());
        let mut printing = if prints { draws.to_vec() } else { Vec::new() };
        printing.iter_mut().for_each(Draw::begin_printing);
        let done = with_default_float_mode(|| {
            self.draw_waves(pass, if prints { &printing } else { draws }, options)
        });
        printing
            .iter()
            .flat_map(Draw::shaders)
            .for_each(Instance::end_printing);
        if self.chunks.iter().map(Chunk::bytes).sum::<usize>() > KEPT_BYTES {
            self.chunks.clear();
        }
        done
    }

    fn draw_waves(
        &mut self,
        pass: &Pass,
        draws: &[Draw],
        options: &RunOptions,
    ) -> Result<(), Error> {
        let (budget, backend) = (&options.budget(), options.backend);
        let layout = &Layout::new(pass, &self.resolver, backend, budget)?;
        let mut preparer = Preparer {
            pass,
            layout,
            backend,
            budget,
            links: Default::default(),
        };
        let mut prepared = Vec::with_capacity(draws.len());
        for draw in draws {
            prepared.push(draw.timed(|| preparer.prepare(draw, &prepared))?);
        }
        let most = rayon::current_num_threads();
        let threads = if budget.threads == 0 {
            most
        } else {
            budget.threads.min(most + 1)
        };
        self.workers.resize_with(threads, Worker::default);

        let pieces = draws
            .iter()
            .enumerate()
            .flat_map(|(number, draw)| assembly::pieces(number, draw));
        let (mut pieces, mut is_first) = (pieces.peekable(), true);
        loop {
            let (mut count, mut work) = (0, 0);
            while count < WAVE_CHUNKS && work < WAVE_WORK && pieces.peek().is_some() {
                if count == self.chunks.len() {
                    self.chunks.push(Chunk::default());
                }
                work += self.chunks[count].take_pieces(&mut pieces, &prepared);
                count += 1;
            }
            let helpers = if work < SHARED_WORK { 1 } else { threads };
            let groups = self.chunks[..count].chunks_mut(count / (16 * threads) + 1);
            share(&mut self.workers[..helpers], groups, |worker, chunks| {
                budget.check()?;
                (chunks.iter_mut())
                    .try_for_each(|chunk| chunk.fill(pass, &prepared, &mut worker.shaded, budget))
            })?;
            for &(leader, is_in_place) in self.chunks[..count].iter().flat_map(|own| &own.kernels) {
                let draw = &mut prepared[leader as usize];
                draw.draw
                    .timed(|| preparer.bind_fragment(draw, is_in_place))?;
            }
            let wave = Wave {
                is_first,
                is_last: pieces.peek().is_none(),
            };
            self.bins.fill(&self.chunks[..count], pass.area);
            self.draw_tiles(pass, layout, &prepared, wave, budget)?;
            if wave.is_last {
                return Ok(());
            }
            is_first = false;
        }
    }

    fn draw_tiles(
        &mut self,
        pass: &Pass,
        layout: &Layout,
        draws: &[Prepared],
        wave: Wave,
        budget: &Budget,
    ) -> Result<(), Error> {
        let (area, [width, height]) = (pass.area, TILE);
        let (right, bottom) = (area.x + area.width, area.y + area.height);
        let (columns, rows) = (
            area.x / width..right.div_ceil(width),
            area.y / height..bottom.div_ceil(height),
        );
        let tiles = (0..columns.len() * rows.len()).map(|index| {
            [
                columns.start + (index % columns.len()) as u32,
                rows.start + (index / columns.len()) as u32,
            ]
        });
        share(
            &mut self.workers,
            tiles,
            |Worker { painter, runs, .. }, [column, row]| {
                let (x, y) = ((column * width).max(area.x), (row * height).max(area.y));
                let own = Rect::new(
                    x,
                    y,
                    right.min((column + 1) * width) - x,
                    bottom.min((row + 1) * height) - y,
                );
                let origin = [(column * width) as i32, (row * height) as i32];
                let scene = &Scene {
                    pass,
                    draws,
                    chunks: &self.chunks,
                    budget,
                    level: layout.level,
                    origin,
                };
                let runs = self.bins.of_tile([column, row], runs);

                painter.begin(layout.planes);
                let used = if runs.is_empty() { 0 } else { u32::MAX };
                layout.load(&mut painter.planes, own, wave, used);
                let written = match pass.samples {
                    1 => paint::<1>(painter, scene, runs)?,
                    _ => paint::<4>(painter, scene, runs)?,
                };
                layout.store(&mut painter.planes, own, wave, written, budget)
            },
        )
    }
}

/// Gives a bit for each attachment that may have changed.
fn paint<const SAMPLES: usize>(
    painter: &mut Painter,
    scene: &Scene,
    runs: &[Binned],
) -> Result<u32, Error> {
    let mut written = 0;
    for runs in runs.chunks(64) {
        scene.budget.check()?;
        let chunk = |run: &Binned| &scene.chunks[usize::from(run.chunk)];
        let ends = |run: &Binned| {
            [run.triangles.start, run.triangles.end - 1]
                .map(|index| chunk(run).triangles[usize::from(index)].touched())
        };
        touch(runs.iter().flat_map(ends));
        for run in runs {
            written |= scene.draws[run.leader as usize].written;
            painter.paint::<SAMPLES>(scene, run)?;
        }
    }
    painter.flush::<SAMPLES>(scene)?;
    Ok(written)
}

/// Hands out items to a thread for each worker, this one among them.
fn share<T>(
    workers: &mut [Worker],
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(&mut Worker, T) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    let (count, items, failure) = (items.len(), Mutex::new(items), OnceLock::new());
    let next = || {
        items
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .next()
            .filter(|_| failure.get().is_none())
    };
    let run = |worker: &mut Worker| {
        let all = || std::iter::from_fn(next).try_for_each(|item| work(worker, item));
        if let Err(error) = with_default_float_mode(all) {
            failure.get_or_init(|| error);
        }
    };
    match workers {
        [first, others @ ..] if count > 1 && !others.is_empty() => rayon::in_place_scope(|scope| {
            for worker in others.iter_mut().take(count - 1) {
                scope.spawn(|_| run(worker));
            }
            run(first);
        }),
        _ => run(&mut workers[0]),
    }
    failure.into_inner().map_or(Ok(()), Err)
}

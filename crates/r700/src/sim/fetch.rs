//! Fetch clauses. Buffers and gradients are the chip's business; textures are the caller's.

use super::{Vector, Wavefront, select, unmodelled};
use crate::Error;
use crate::isa::{Control, Fetch, FetchOp, float, word};

/// One thread's read of a texture.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The op, resource, sampler, offsets and coordinate types.
    pub fetch: &'a Fetch,
    /// After the source swizzle.
    pub coordinates: Vector,
    /// Horizontal, then vertical. They are zero for an op that needs none.
    pub gradients: [Vector; 2],
}

/// The textures that are bound.
pub trait Textures {
    /// The four channels, or `None` if the resource is not bound or does not take the op.
    fn read(&self, request: &Request) -> Option<Vector>;
}

/// For a program that reads no texture.
pub struct NoTextures;

impl Textures for NoTextures {
    fn read(&self, _: &Request) -> Option<Vector> {
        None
    }
}

impl Wavefront<'_> {
    pub(super) fn run_fetch_clause(&mut self, control: &Control) -> Result<(), Error> {
        for (at, fetch) in control.placed_fetches() {
            if fetch.source_relative || fetch.destination_relative {
                return Err(unmodelled(at, "indexing by the loop counter"));
            }
            let sources = self.threads.iter().map(|thread| {
                let register = thread.registers[usize::from(fetch.source)];
                let selectors = fetch.source_swizzle();
                let source = |axis: usize| select(register, *selectors.get(axis)?);
                std::array::from_fn(|axis| source(axis).unwrap_or(0))
            });
            let sources: Vec<Vector> = sources.collect();
            for thread in self.active_threads() {
                let result = self.fetch(fetch, &sources, thread, at)?;
                let register = &mut self.threads[thread].registers[usize::from(fetch.destination)];
                for (channel, selector) in fetch.written() {
                    register[channel] = select(result, selector).unwrap_or(0);
                }
            }
        }
        Ok(())
    }

    fn fetch(
        &mut self,
        fetch: &Fetch,
        sources: &[Vector],
        thread: usize,
        at: u32,
    ) -> Result<Vector, Error> {
        let coordinates = sources[thread];
        // An inactive neighbour's register holds anything, so its difference is taken as 0.
        let gradient = |step: usize| {
            let (first, second) = (thread & !step, thread | step);
            if self.active >> first & self.active >> second & 1 == 0 {
                return Vector::default();
            }
            std::array::from_fn(|i| word(float(sources[second][i]) - float(sources[first][i])))
        };
        let gradients = match fetch.op {
            op if op.reads_quad() => [gradient(1), gradient(2)],
            op if op.takes_gradients() => self.threads[thread].gradients,
            _ => Default::default(),
        };
        match fetch.op {
            FetchOp::GetGradientsH => Ok(gradients[0]),
            FetchOp::GetGradientsV => Ok(gradients[1]),
            FetchOp::SetGradientsH | FetchOp::SetGradientsV => {
                let axis = usize::from(fetch.op == FetchOp::SetGradientsV);
                self.threads[thread].gradients[axis] = coordinates;
                Ok(Vector::default())
            }
            FetchOp::Vfetch if fetch.reads_constants() => {
                let index = coordinates[0].saturating_add(u32::from(fetch.format.offset) / 16);
                Ok(self.launch.constant(fetch.resource, index))
            }
            FetchOp::ReadScratch => Err(unmodelled(at, fetch.op.name())),
            op => {
                let request = Request {
                    fetch,
                    coordinates,
                    gradients,
                };
                self.launch.textures.read(&request).ok_or_else(|| {
                    let (name, resource) = (op.name(), fetch.resource);
                    Error::at_word(at, format!("nothing at resource {resource} answers {name}"))
                })
            }
        }
    }
}

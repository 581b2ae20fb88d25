//! Plays the driver: binds a workload as an interface says, and runs it in the simulator.

use shadelane_gpu::{Port, Results, Texture, Workload};

use crate::isa::{DEPTH, ExportKind, FIRST_TEXTURE, FetchOp, POSITION, WAVEFRONT};
use crate::sim::{Launch, Outputs, Request, Simulator, Textures, UNDEFINED, Vector};
use crate::{Error, Interface, Place};

/// What a workload gave, and what it cost.
#[derive(Clone, Debug, Default)]
pub struct Drawn {
    pub results: Results,
    /// Summed over the wavefronts.
    pub groups_executed: u64,
}

/// The texture of each sampler.
struct Bound<'a>(Vec<(u8, &'a Texture)>);

impl Textures for Bound<'_> {
    fn read(&self, request: &Request) -> Option<Vector> {
        let (fetch, [x, y, z, _]) = (request.fetch, request.coordinates);
        let sampler = fetch.resource.checked_sub(FIRST_TEXTURE)?;
        let texture = self.0.iter().find(|bound| bound.0 == sampler)?.1;
        let [across, down, _] = fetch.signed_offsets().map(|halves| i32::from(halves) / 2);
        let is_layered = texture.layers() > 1;
        let texel = match fetch.op {
            FetchOp::GetResinfo => {
                return Some([texture.width, texture.height, texture.layers(), 1]);
            }
            FetchOp::Ld => {
                let at = [x.wrapping_add_signed(across), y.wrapping_add_signed(down)];
                texture.fetch(at.map(u32::cast_signed), if is_layered { z } else { 0 })
            }
            op if (FetchOp::Sample..FetchOp::SampleC).contains(&op) => {
                // The faces of a cube run from 1 to 2.
                let origin = f32::from(texture.layers() == 6);
                let axes = [(x, texture.width, 0), (y, texture.height, 1)];
                let at = axes.map(|(bits, size, axis)| match fetch.normalized[axis] {
                    true => f32::from_bits(bits) - origin,
                    false => f32::from_bits(bits) / size as f32,
                });
                let layer = if is_layered { f32::from_bits(z) } else { 0.0 };
                texture.sample(at, layer as u32, [across, down])
            }
            _ => return None,
        };
        Some(texel.map(f32::to_bits))
    }
}

fn padded(words: &[u32]) -> Vector {
    std::array::from_fn(|index| words.get(index).copied().unwrap_or(0))
}

fn put(vectors: &mut Vec<Vector>, index: usize, vector: Vector) {
    vectors.resize(vectors.len().max(index + 1), [UNDEFINED; 4]);
    vectors[index] = vector;
}

impl Interface {
    fn bind_constants(&self, workload: &Workload, launch: &mut Launch) {
        for (name, value) in &workload.uniforms {
            if let Some(&first) = self.uniforms.get(name) {
                for (column, slot) in value.words.chunks(value.rows).zip(first as usize..) {
                    put(&mut launch.buffers[0], slot, padded(column));
                }
            }
        }
        for (binding, &buffer) in &self.blocks {
            let words = workload.blocks.get(&binding.parse().unwrap_or(0));
            if let Some((words, buffer)) = words.zip(launch.buffers.get_mut(usize::from(buffer))) {
                *buffer = words.chunks(4).map(padded).collect();
            }
        }
    }

    fn first_registers(&self, workload: &Workload, invocation: usize) -> Vec<Vector> {
        let mut registers = Vec::new();
        if self.outputs.is_some() {
            registers.push([invocation as u32, UNDEFINED, UNDEFINED, 0]);
        }
        for (&port, &register) in &self.inputs {
            let vector = match port {
                Port::Location(location) => workload.input(location, invocation),
                Port::FragCoord => Workload::frag_coord(invocation).map(f32::to_bits),
                Port::FrontFacing => padded(&[1f32.to_bits()]),
                _ => Vector::default(),
            };
            put(&mut registers, register.into(), vector);
        }
        registers
    }

    fn port(&self, kind: ExportKind, target: u32) -> Option<Port> {
        match (kind, target) {
            (ExportKind::Pixel, DEPTH) => Some(Port::Depth),
            (ExportKind::Pixel, _) => Some(Port::Location(target)),
            (ExportKind::Position, POSITION) => Some(Port::Position),
            (ExportKind::Position, _) => (target == POSITION + 1).then_some(Port::PointSize),
            (ExportKind::Parameter, _) => {
                let mut outputs = self.outputs.iter().flatten();
                outputs
                    .find(|output| *output.1 == target)
                    .map(|output| *output.0)
            }
        }
    }

    fn collect(&self, outputs: &Outputs) -> impl Iterator<Item = (Port, Vector)> {
        let exports = outputs.exports.iter().filter(|_| !outputs.killed);
        exports.filter_map(|(&(kind, target), channels)| {
            let vector = channels.map(|channel| channel.unwrap_or(UNDEFINED));
            Some((self.port(kind, target)?, vector))
        })
    }
}

/// Runs the bytes of a vertex or pixel shader on a workload. Textures have one level.
pub fn draw(bytes: &[u8], interface: &Interface, workload: &Workload) -> Result<Drawn, Error> {
    let simulator = Simulator::new(bytes)?;
    let samplers = interface.samplers.iter();
    let textures = samplers.filter_map(|(name, &at)| Some((at, workload.textures.get(name)?)));
    let mut launch = Launch {
        textures: &Bound(textures.collect()),
        ..Launch::default()
    };
    interface.bind_constants(workload, &mut launch);

    let mut drawn = Drawn::default();
    for first in (0..workload.invocations).step_by(WAVEFRONT) {
        let invocations = (first..workload.invocations).take(WAVEFRONT);
        let threads = invocations.map(|index| interface.first_registers(workload, index));
        launch.threads = threads.collect();
        let run = simulator.run(&launch)?;
        if !run.finished {
            let message = format!("it was still running after {} steps", launch.step_limit);
            return Err(Error::new(Place::Program, message));
        }
        drawn.groups_executed += run.groups_executed;
        for (outputs, invocation) in run.threads.iter().zip(first..) {
            for (port, vector) in interface.collect(outputs) {
                drawn.results.set(workload, port, invocation, vector);
            }
        }
    }
    Ok(drawn)
}

//! The small part of OpenGL's state that a test's commands change.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use shadelane_ir::interface::{BlockKind, Interface};
use shadelane_runtime::Allowance;

use super::command::{BufferName, Color, Command, Scalar};
use super::draw::Vertices;
use super::fixed_function::FixedFunction;
use super::program::Stages;
use super::script::Script;
use super::surface::Surface;
use super::{Step, uniform};
use crate::{Batch, Buffer, Instance};

/// The most that all of a test's textures and buffers may take.
const MAX_BYTES: u64 = 1 << 30;

pub struct State<'s> {
    script: &'s Script<'s>,
    allowance: Allowance<'s>,
    /// `None` if linking failed. The instances hold the uniforms, and nothing else.
    stages: Option<Stages>,
    /// The window, and then each texture.
    surfaces: Vec<Surface>,
    target: usize,
    /// The surface on each texture unit.
    textures: BTreeMap<u32, usize>,
    /// The surface on each image unit.
    images: BTreeMap<u32, usize>,
    /// The samplers and images whose unit a `uniform` command has set.
    units: BTreeMap<String, u32>,
    buffers: BTreeMap<BufferName, Vec<AtomicU32>>,
    bytes_made: u64,
    block_index: usize,
    fixed_function: FixedFunction,
    clear_color: Color,
    tolerance: Color,
}

impl<'s> State<'s> {
    pub fn new(
        script: &'s Script,
        mut stages: Option<Stages>,
        allowance: Allowance<'s>,
    ) -> Step<Self> {
        for stage in stages.iter_mut().flatten() {
            uniform::set_projection(stage, [-1.0, 1.0, -1.0, 1.0], 1.0);
        }
        Ok(Self {
            script,
            allowance,
            stages,
            surfaces: vec![Surface::new(script.size, [[0.0; 4]; 4])?],
            target: 0,
            textures: BTreeMap::new(),
            images: BTreeMap::new(),
            units: BTreeMap::new(),
            buffers: BTreeMap::new(),
            bytes_made: 0,
            block_index: 0,
            fixed_function: FixedFunction::new(script.size),
            clear_color: [0.0; 4],
            tolerance: [0.01; 4],
        })
    }

    pub fn run(&mut self, command: &Command) -> Step {
        self.allowance.spend(|_| Ok(()))?;
        let [width, height] = self.surfaces[self.target].size.map(|side| side as f32);
        match *command {
            Command::Link(false) if self.stages.is_some() => {
                return Err("linking succeeded, but should have failed".into());
            }
            Command::Link(true) => _ = self.stages()?,
            Command::Link(false) | Command::MemoryBarrier => {}
            Command::ClearColor(color) => self.clear_color = color,
            Command::Clear => {
                self.surfaces[self.target].clear(self.clear_color);
                if self.target == 0 {
                    self.fixed_function.clear();
                }
            }
            Command::ClearDepth(depth) => self.fixed_function.clear_depth = depth,
            Command::Enable(capability, is_on) => self.fixed_function.enable(capability, is_on),
            Command::DepthFunction(compare) => self.fixed_function.compare = compare,
            Command::BlendFunction(factors) => self.fixed_function.factors = factors,
            Command::ProbeDepth(pixel, depth) => self.fixed_function.probe(pixel, depth)?,
            Command::Uniform(name, scalar, ref words) => self.set_uniform(name, scalar, words)?,
            Command::BlockArrayIndex(index) => self.block_index = index,
            Command::Ortho(sides) => {
                for stage in self.stages.iter_mut().flatten() {
                    let sides = sides.unwrap_or([0.0, width, 0.0, height]);
                    uniform::set_projection(stage, sides, -1.0);
                }
            }
            Command::DrawRect {
                mut rect,
                in_pixels,
                texture,
            } => {
                if in_pixels {
                    rect = [0, 1, 2, 3].map(|i| 2.0 * rect[i] / [width, height][i % 2]);
                    rect[..2].iter_mut().for_each(|corner| *corner -= 1.0);
                }
                self.draw(Vertices::rect(self.first_interface()?, rect, texture), 1)?;
            }
            Command::DrawArrays(topology, range, instances) => {
                let (shader, data) = (self.first_interface()?, &self.script.attributes);
                self.draw(Vertices::arrays(shader, data, topology, range)?, instances)?;
            }
            Command::Compute(groups) => {
                let instance = self.bound(&self.stages()?[0])?;
                self.allowance
                    .spend(|options| instance.dispatch(groups, options))?;
            }
            Command::Texture(unit, pattern) => {
                let surface = Surface::with_pattern(pattern)?;
                self.afford(4 * surface.size[0] * surface.size[1])?;
                self.textures.insert(unit, self.surfaces.len());
                self.surfaces.push(surface);
            }
            Command::TextureParameter(parameter) => {
                let last = self.surfaces[1..].last_mut();
                last.ok_or("no texture has been made")?.set(parameter);
            }
            Command::ImageTexture(unit) => _ = self.images.insert(unit, self.texture_on(unit)?),
            Command::TargetTexture(unit) => self.target = self.texture_on(unit)?,
            Command::NewBuffer(name, bytes) => {
                self.afford(bytes)?;
                let words = (0..bytes.div_ceil(4)).map(|_| AtomicU32::new(0));
                self.buffers.insert(name, words.collect());
            }
            Command::SetWord(name, offset, word) => self.word(name, offset)?.store(word, Relaxed),
            Command::ProbeWord(name, offset, scalar, expected) => {
                let got = self.word(name, offset)?.load(Relaxed);
                if got != expected {
                    let [expected, got] = [expected, got].map(|word| scalar.show(word));
                    return Err(format!("at byte {offset}: expected {expected}, got {got}").into());
                }
            }
            Command::Tolerance(tolerance) => self.tolerance = tolerance,
            Command::Probe(area, ref color) => {
                self.surfaces[self.target].probe(area, color, self.tolerance)?;
            }
        }
        Ok(())
    }

    fn afford(&mut self, bytes: u32) -> Step {
        self.bytes_made += u64::from(bytes);
        match self.bytes_made {
            ..MAX_BYTES => Ok(()),
            _ => Err("a test's textures and buffers must come to under 1 GiB".into()),
        }
    }

    fn stages(&self) -> Step<&Stages> {
        Ok(self.stages.as_ref().ok_or("linking failed")?)
    }

    fn first_interface(&self) -> Step<&Interface> {
        Ok(self.stages()?[0].interface())
    }

    fn texture_on(&self, unit: u32) -> Step<usize> {
        let surface = self.textures.get(&unit).copied();
        Ok(surface.ok_or_else(|| format!("there is no texture on unit {unit}"))?)
    }

    fn word(&self, name: BufferName, offset: u32) -> Step<&AtomicU32> {
        let buffer = self
            .buffers
            .get(&name)
            .ok_or("that buffer has not been made")?;
        let word = buffer
            .get(offset as usize / 4)
            .filter(|_| offset.is_multiple_of(4));
        Ok(word.ok_or_else(|| format!("the buffer has no word at byte {offset}"))?)
    }

    fn set_uniform(&mut self, name: &str, scalar: Scalar, words: &[u32]) -> Step {
        let mut exists = false;
        for stage in self.stages.as_mut().ok_or("linking failed")? {
            exists |= uniform::set(stage, name, (scalar, words), self.block_index)?;
            for texture in stage.interface().textures.iter() {
                if texture.name == name || texture.name.strip_suffix("[0]") == Some(name) {
                    self.units.insert(texture.name.clone(), words[0]);
                    exists = true;
                }
            }
        }
        match exists {
            true => Ok(()),
            false => Err(format!("no shader has a uniform `{name}`").into()),
        }
    }

    /// A stage with its uniforms, and with the textures and buffers that are now bound.
    fn bound<'a>(&'a self, stage: &'a Instance) -> Step<Instance<'a>> {
        let mut instance = stage.clone();
        for declared in stage.interface().textures.iter() {
            let name = declared.name.as_str();
            let unit = self.units.get(name).copied().or(declared.binding);
            let units = if declared.is_image {
                &self.images
            } else {
                &self.textures
            };
            let Some(&surface) = units.get(&unit.unwrap_or(0)) else {
                continue;
            };
            let texture = self.surfaces[surface].texture()?;
            match declared.is_image {
                true => instance.set_image(name, texture)?,
                false => instance.set_texture(name, texture)?,
            }
        }
        for block in &stage.interface().blocks {
            let name = match block.kind {
                BlockKind::Prints => continue,
                BlockKind::Storage => BufferName::Storage(block.binding.unwrap_or(0)),
                BlockKind::AtomicCounters => BufferName::Counters(block.binding.unwrap_or(0)),
                BlockKind::Uniform => continue,
            };
            if let Some(words) = self.buffers.get(&name) {
                instance.set_buffer(block.name.as_str(), Buffer::shared(words))?;
            }
        }
        Ok(instance)
    }

    fn draw(&self, vertices: Vertices, instances: u32) -> Step {
        let [vertex, fragment] = &self.stages()?[..] else {
            return Err("a compute shader cannot draw".into());
        };
        let mut batch = Batch::new(vertices.count).with_first_vertex(vertices.first);
        for (name, words) in &vertices.arrays {
            batch = batch.with_input(name, words);
        }
        let vertex = self.bound(vertex)?;
        let (fragment, target) = (self.bound(fragment)?, self.surfaces[self.target].target()?);
        let state = self
            .fixed_function
            .state(vertices.topology, target.picture_size());
        // Only the window has depths.
        let depths = self.fixed_function.depths().filter(|_| self.target == 0);
        for instance in 0..instances {
            let batch = batch.clone().with_instance(instance);
            let outputs = self
                .allowance
                .spend(|options| vertex.run_batch(&batch, options))?;
            self.allowance.spend(|options| {
                fragment.draw_primitives(
                    &outputs,
                    &vertices.indices,
                    &state,
                    depths,
                    &target,
                    options,
                )
            })?;
        }
        Ok(())
    }
}

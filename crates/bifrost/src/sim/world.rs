//! All that lies outside the warps, set up from a workload as a driver would, by the interface.

use std::collections::BTreeMap;

use shadelane_gpu::{Port, Results, Texture, Workload};
use shadelane_ir::launch::{Stopped, Watch};

use super::operand::pack_halves;
use super::{GARBAGE, Run};
use crate::Error;
use crate::binary::{Binary, Clause};
use crate::interface::{Interface, POSITION_CONVERSION, SystemValue};
use crate::isa::{Flag, Operation};

/// Each memory has its own region of addresses, numbered by the bits from here up.
const REGION_SHIFT: u32 = 40;
pub const SHARED_BASE: u64 = 1 << REGION_SHIFT;
pub const THREAD_LOCAL_BASE: u64 = 2 << REGION_SHIFT;
/// The high word of the address of a vertex's position.
pub const POSITION_REGION: u32 = 3 << (REGION_SHIFT - 32);
/// The high word of the address of a vertex's output, less its attribute index.
const OUTPUT_REGION: u32 = 4 << (REGION_SHIFT - 32);
/// Each image has 2^32 bytes of this region.
const IMAGE_REGION: u64 = 5;
/// The address of every texel outside an image. A store there is dropped.
pub const NO_TEXEL: u64 = 6 << REGION_SHIFT;
/// What `LEA_ATTR_TEX` gives for `ST_CVT` to convert by.
pub const TEXEL_CONVERSION: u32 = 0x07e8_e100;
const FIRST_BUFFER_REGION: u64 = 16;
/// Buffers start just below a multiple of 2^32, so that code which drops a carry fails.
const BUFFER_START: u64 = 0xffff_fff0;

/// What `LEA_ATTR` gives for `ST_CVT` to convert by.
const OUTPUT_CONVERSION: u32 = 0x0c0a_7e57;

/// Different in each axis, so that code which mixes them up fails.
const VIEWPORT_SCALE: [f32; 3] = [4.0, -2.0, 0.5];
const VIEWPORT_OFFSET: [f32; 3] = [0.25, 0.125, 0.03125];

/// The most thread-local or shared memory that is simulated, and the most of UBO 0.
const MAX_BYTES: u32 = 1 << 20;
/// How many clauses run between two looks at the watch.
const CLAUSES_PER_CHECK: u64 = 4096;

pub struct World<'a> {
    interface: &'a Interface,
    workload: &'a Workload,
    watch: &'a Watch<'a>,
    ubos: BTreeMap<u32, Vec<u32>>,
    /// The render targets that the code names, in order.
    targets: Vec<u8>,
    shared: Vec<u32>,
    results: Results,
    tuples: u64,
    clauses: u64,
}

impl<'a> World<'a> {
    pub fn new(
        binary: &Binary,
        interface: &'a Interface,
        workload: &'a Workload,
        watch: &'a Watch<'a>,
    ) -> Result<Self, Error> {
        let sizes = [interface.thread_local_bytes, interface.shared_bytes];
        if sizes
            .iter()
            .chain(interface.uniforms.values())
            .any(|&bytes| bytes > MAX_BYTES)
        {
            let message = format!("the simulator has only {MAX_BYTES} bytes of each memory");
            return Err(Error::Run(message));
        }
        let clauses = binary.programs.iter().flat_map(|program| program.clauses());
        let mut targets: Vec<u8> = clauses
            .filter_map(|clause| Clause::blend_target(clause.last_tuple()))
            .collect();
        targets.sort_unstable();
        targets.dedup();
        let mut world = Self {
            interface,
            workload,
            watch,
            ubos: BTreeMap::new(),
            targets,
            shared: vec![GARBAGE; interface.shared_bytes.div_ceil(4) as usize],
            results: Results::default(),
            tuples: 0,
            clauses: 0,
        };
        world.results.buffers = workload.buffers.clone();
        world.results.images = workload.images.clone();
        world.fill_ubos().map_err(Error::Run)?;
        Ok(world)
    }

    fn fill_ubos(&mut self) -> Result<(), String> {
        let (interface, workload) = (self.interface, self.workload);
        let mut loose = Vec::new();
        for (name, &offset) in &interface.uniforms {
            let Some(value) = workload.uniforms.get(name) else {
                continue;
            };
            let words: Vec<u32> = match interface.half_uniforms.contains(name) {
                true => value
                    .words
                    .chunks(value.rows.max(1))
                    .flat_map(pack_halves)
                    .collect(),
                false => value.words.clone(),
            };
            let start = offset as usize / 4;
            loose.resize(loose.len().max(start + words.len()), 0);
            loose[start..][..words.len()].copy_from_slice(&words);
        }
        self.ubos.insert(0, loose);
        for (binding, &ubo) in &interface.blocks {
            let words = workload.blocks.get(binding);
            let words = words.ok_or_else(|| format!("uniform block {binding} is not bound"))?;
            self.ubos.insert(ubo, words.clone());
        }
        if let Some(constants) = &interface.constants {
            self.ubos.insert(constants.ubo, constants.words.clone());
        }
        let mut system = Vec::new();
        for &(value, id) in &interface.sysvals {
            system.extend(self.system_value(value, id)?);
            system.push(0);
        }
        if !system.is_empty() {
            self.ubos.insert(interface.sysval_ubo, system);
        }
        Ok(())
    }

    fn system_value(&self, value: SystemValue, id: u32) -> Result<[u32; 3], String> {
        Ok(match value {
            SystemValue::ViewportScale => VIEWPORT_SCALE.map(f32::to_bits),
            SystemValue::ViewportOffset => VIEWPORT_OFFSET.map(f32::to_bits),
            SystemValue::NumWorkGroups => self.workload.groups,
            SystemValue::LocalGroupSize => self.workload.local_size,
            SystemValue::VertexInstanceOffsets => [0; 3],
            SystemValue::TextureSize => {
                let texture = self.texture(id % 128)?;
                [texture.width, texture.height, texture.layers()]
            }
            SystemValue::ImageSize => self.workload.images[self.image(id % 128)?].size,
            SystemValue::Ssbo => {
                let words = self.workload.buffers.get(&id);
                let words = words.ok_or_else(|| format!("storage buffer {id} is not bound"))?;
                let address = (FIRST_BUFFER_REGION + u64::from(id)) << REGION_SHIFT | BUFFER_START;
                [
                    address as u32,
                    (address >> 32) as u32,
                    (words.len() * 4) as u32,
                ]
            }
        })
    }

    pub fn finish(self) -> Run {
        Run {
            results: self.results,
            tuples: self.tuples,
        }
    }

    pub fn count_clause(&mut self, tuples: usize) -> Result<(), Error> {
        self.tuples += tuples as u64;
        self.clauses += 1;
        if !self.clauses.is_multiple_of(CLAUSES_PER_CHECK) {
            return Ok(());
        }
        self.watch.check().map_err(|stopped| match stopped {
            Stopped::TimedOut => Error::Run("the simulation passed its time limit".into()),
            Stopped::Cancelled => Error::Run("the simulation was cancelled".into()),
        })
    }

    pub fn start_group(&mut self) {
        self.shared.fill(GARBAGE);
    }

    pub fn thread_local_words(&self) -> usize {
        self.interface.thread_local_bytes.div_ceil(4) as usize
    }

    /// Whether an address is inside shared or thread-local memory.
    pub fn is_local(&self, address: u64) -> bool {
        let is_in = |base: u64, bytes: u32| address.wrapping_sub(base) < bytes.into();
        is_in(SHARED_BASE, self.interface.shared_bytes)
            || is_in(THREAD_LOCAL_BASE, self.interface.thread_local_bytes)
    }

    /// The hardware checks the bounds of a UBO, and gives 0 outside them.
    pub fn ubo_word(&self, ubo: u32, index: u32) -> u32 {
        let word = self.ubos.get(&ubo).and_then(|ubo| ubo.get(index as usize));
        word.copied().unwrap_or(0)
    }

    pub fn pushed(&self, word: u8) -> u32 {
        let place = self.interface.push.get(word as usize);
        place.map_or(GARBAGE, |&(ubo, offset)| self.ubo_word(ubo, offset / 4))
    }

    /// The word of shared memory or of a buffer that holds the byte at `address`.
    pub fn word(&mut self, address: u64) -> Result<&mut u32, String> {
        let (region, offset) = (address >> REGION_SHIFT, address % (1 << REGION_SHIFT));
        if region == SHARED_BASE >> REGION_SHIFT {
            let word = self.shared.get_mut(offset as usize / 4);
            return word.ok_or_else(|| format!("byte {offset} is outside shared memory"));
        }
        if region == IMAGE_REGION {
            let name = self.image((offset >> 32) as u32)?;
            let word = self
                .results
                .images
                .get_mut(name)
                .and_then(|own| own.words.get_mut(offset as u32 as usize / 4));
            return word
                .ok_or_else(|| format!("the address {address:#x} is outside the image `{name}`"));
        }
        let binding = region.wrapping_sub(FIRST_BUFFER_REGION) as u32;
        let buffer = self.results.buffers.get_mut(&binding);
        let buffer = buffer.ok_or_else(|| format!("no memory has the address {address:#x}"))?;
        let offset = offset as i64 - BUFFER_START as i64;
        let word = usize::try_from(offset)
            .ok()
            .and_then(|at| buffer.get_mut(at / 4));
        word.ok_or_else(|| format!("byte {offset} is outside storage buffer {binding}"))
    }

    /// The name of an image that is bound.
    fn image(&self, index: u32) -> Result<&'a String, String> {
        let mut images = self.interface.images.iter();
        let found =
            images.find(|(name, at)| **at == index && self.workload.images.contains_key(*name));
        found
            .map(|own| own.0)
            .ok_or_else(|| format!("image {index} is not bound"))
    }

    /// From the sources of `LEA_ATTR_TEX` or `LD_ATTR_TEX`. `None` outside the image.
    pub fn texel_address(&self, [across, deep, index]: [u32; 3]) -> Result<Option<u64>, String> {
        let image = &self.workload.images[self.image(index)?];
        let place @ [x, y, z] = if image.is_line {
            [across, deep, 0]
        } else {
            [across & 0xffff, across >> 16, deep]
        };
        let [width, height, _] = image.size;
        let is_inside = (0..3).all(|axis| place[axis] < image.size[axis]);
        Ok(is_inside.then(|| {
            IMAGE_REGION << REGION_SHIFT
                | u64::from(index) << 32
                | u64::from(16 * ((z * height + y) * width + x))
        }))
    }

    pub fn texture(&self, index: u32) -> Result<&'a Texture, String> {
        let mut samplers = self.interface.samplers.iter();
        let name = samplers.find(|(_, at)| **at == index).map(|(name, _)| name);
        let name = name.ok_or_else(|| format!("the interface has no texture {index}"))?;
        let texture = self.workload.textures.get(name);
        texture.ok_or_else(|| format!("the sampler `{name}` has no texture"))
    }

    /// The attribute or varying of that index.
    pub fn input(&self, index: u32, invocation: usize) -> Result<[u32; 4], String> {
        match port(&self.interface.inputs, index) {
            Some(Port::Location(location)) => Ok(self.workload.input(location, invocation)),
            _ => Err(format!("the interface has no input {index}")),
        }
    }

    /// What `LD_VAR_SPECIAL` gives.
    pub fn special_input(operation: &Operation, invocation: usize) -> Vec<u32> {
        let [_, _, z, w] = Workload::frag_coord(invocation).map(f32::to_bits);
        match operation.flags.find(&[Flag::FragZ, Flag::FragW]) {
            Some(Flag::FragZ) => vec![z],
            Some(_) => vec![w],
            None => vec![0; 2],
        }
    }

    /// What `LEA_ATTR` gives.
    pub fn output_address(vertex: u32, index: u32) -> [u32; 3] {
        [vertex, OUTPUT_REGION.wrapping_add(index), OUTPUT_CONVERSION]
    }

    /// What `ST_CVT` does.
    pub fn store_output(&mut self, address: [u32; 3], data: &[u32]) -> Result<(), String> {
        let [vertex, region, conversion] = address;
        let port = match (region, conversion) {
            (POSITION_REGION, POSITION_CONVERSION) => Some(Port::Position),
            (_, OUTPUT_CONVERSION) => {
                port(&self.interface.outputs, region.wrapping_sub(OUTPUT_REGION))
            }
            _ => None,
        };
        let port = port.ok_or("its address and conversion are not those of an output")?;
        let mut words: [u32; 4] = std::array::from_fn(|i| data.get(i).copied().unwrap_or(GARBAGE));
        if port == Port::Position {
            // Back from the window to clip space.
            let window = words.map(|word| f64::from(f32::from_bits(word)));
            words[3] = (window[3].recip() as f32).to_bits();
            for axis in 0..3 {
                let centred = window[axis] - f64::from(VIEWPORT_OFFSET[axis]);
                let clip = centred / f64::from(VIEWPORT_SCALE[axis]) / window[3];
                words[axis] = (clip as f32).to_bits();
            }
        }
        self.set_output(port, vertex as usize, words);
        Ok(())
    }

    pub fn set_output(&mut self, port: Port, invocation: usize, words: [u32; 4]) {
        self.results.set(self.workload, port, invocation, words);
    }

    /// The bits of each channel of a render target.
    pub fn target_bits(&self, target: u8) -> u32 {
        let rank = self.targets.partition_point(|&other| other < target);
        match self.interface.targets.iter().flatten().nth(rank) {
            Some(target) if target.bits == 16 => 16,
            _ => 32,
        }
    }
}

fn port(indices: &Option<BTreeMap<Port, u32>>, index: u32) -> Option<Port> {
    let mut entries = indices.iter().flatten();
    entries.find(|(_, at)| **at == index).map(|(port, _)| *port)
}

//! Decides where each memory, uniform, input and output lies, which makes most of the interface.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use shadelane_gpu::{Defaults, Port, Slot, check_locations, slots};
use shadelane_ir::interface::{BlockKind, ScalarKind};
use shadelane_ir::{
    Input, Memory, MemoryId, Module, Op, Output, Precision, Space, Stage, Table, TextureId,
};

use super::mir::Uniform;
use super::prepare::size_query;
use crate::Error;
use crate::interface::{ConstantData, Interface, MAX_PUSHED_WORDS, SystemValue};

const MAX_SHARED_BYTES: u64 = 32 << 10;
const MAX_LOCAL_BYTES: u64 = 64 << 10;
/// What a texture descriptor can name.
const MAX_TEXTURES: usize = 128;
/// A load gets this many bytes at once, so uniforms are pushed or left in pieces of this size.
const PIECE: u32 = 16;

/// A space of addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Segment {
    Ubo(u32),
    /// By binding.
    Buffer(u32),
    Shared,
    Local,
}

/// Word `i` of a memory is at byte `start + i * stride` of its segment.
#[derive(Clone, Copy, Debug)]
pub struct Home {
    pub segment: Segment,
    pub start: u32,
    pub stride: u32,
}

pub struct Layout {
    pub interface: Interface,
    /// For each memory that is in use.
    pub homes: Table<MemoryId, Option<Home>>,
    /// The buffers that are written to.
    pub written: BTreeSet<u32>,
    /// The first byte of each piece of a UBO that is pushed.
    pushed: BTreeSet<Uniform>,
    /// The loose uniforms that are 16-bit floats: from the byte of the IR's word to their own.
    halves: FxHashMap<u32, u32>,
    pub inputs: Vec<Slot>,
    pub outputs: Vec<Slot>,
}

/// Whether two memories are components of one array, named such as `a.x` and `a.y`.
fn are_components(a: &Memory, b: &Memory) -> bool {
    let [first, second] = [a, b].map(|memory| memory.name.split(['.', '[']).next());
    first == second && a.len == b.len && a.space == b.space && !a.is_read_only()
}

impl Layout {
    /// `packs_halves` lets uniforms that are only read at half precision be stored so.
    pub fn new(module: &Module, packs_halves: bool) -> Result<Self, Error> {
        let mut layout = Self {
            interface: Interface {
                defaults: Defaults::of(&module.interface),
                ..Interface::default()
            },
            homes: Table::filled(None, module.memories.len()),
            written: BTreeSet::new(),
            pushed: BTreeSet::new(),
            halves: FxHashMap::default(),
            inputs: slots(&module.interface.inputs),
            outputs: slots(&module.interface.outputs),
        };
        let mut is_used = Table::filled(false, module.memories.len());
        module.entry().walk_insts(|_, inst| {
            if inst.op.names_memory() {
                is_used[inst.memory()] = true;
            }
        });
        layout.place_bound(module, &is_used);
        layout.place_own(module, &is_used)?;
        layout.number_ports(module)?;
        if packs_halves {
            layout.pack_half_uniforms(module);
        }
        layout.list_system_values(module);
        layout.choose_pushed(module)?;
        Ok(layout)
    }

    fn place_bound(&mut self, module: &Module, is_used: &Table<MemoryId, bool>) {
        let whole = |segment| {
            Some(Home {
                segment,
                start: 0,
                stride: 4,
            })
        };
        let source = &module.interface;
        if let Some(memory) = source.uniform_memory {
            self.homes[memory] = whole(Segment::Ubo(0));
        }
        for field in source.uniforms.iter().map(|uniform| &uniform.field) {
            self.interface
                .uniforms
                .insert(field.name.clone(), field.offset * 4);
        }
        // Blocks that name a binding get it first.
        let mut blocks: Vec<_> = source.blocks.iter().collect();
        blocks.sort_by_key(|block| {
            (
                block.kind == BlockKind::AtomicCounters,
                block.binding.is_none(),
            )
        });
        let mut taken = BTreeSet::new();
        for block in blocks {
            let is_uniform = block.kind == BlockKind::Uniform;
            let mut wishes = block.binding.into_iter().chain(0..);
            let binding = wishes
                .find(|&binding| taken.insert((is_uniform, binding)))
                .unwrap_or(0);
            if Some(binding) != block.binding {
                self.interface
                    .assigned_bindings
                    .insert(block.name.clone(), binding);
            }
            if is_used[block.memory] && is_uniform {
                let ubo = self.interface.blocks.len() as u32 + 1;
                self.interface.blocks.insert(binding, ubo);
                self.homes[block.memory] = whole(Segment::Ubo(ubo));
            } else if is_used[block.memory] {
                self.homes[block.memory] = whole(Segment::Buffer(binding));
            }
        }
    }

    /// An array of vectors is a memory for each component. Those are woven together here, so that
    /// one message moves a whole element.
    fn place_own(&mut self, module: &Module, is_used: &Table<MemoryId, bool>) -> Result<(), Error> {
        let constants_ubo = self.interface.blocks.len() as u32 + 1;
        let (mut constants, mut shared_bytes, mut local_bytes) = (Vec::new(), 0, 0);
        let own = module
            .memories
            .entries()
            .filter(|&(id, memory)| is_used[id] && !memory.is_bound());
        let own: Vec<_> = own.collect();
        for group in own.chunk_by(|(_, a), (_, b)| are_components(a, b)) {
            let memory = group[0].1;
            let stride = 4 * group.len() as u32;
            let bytes = u64::from(stride) * u64::from(memory.len);
            let take = |end: &mut u64| {
                std::mem::replace(end, (*end + bytes).next_multiple_of(PIECE.into())) as u32
            };
            let (segment, start) = match &memory.space {
                Space::Constant(words) => {
                    constants.extend(words);
                    (
                        Segment::Ubo(constants_ubo),
                        4 * (constants.len() - words.len()) as u32,
                    )
                }
                Space::Shared => (Segment::Shared, take(&mut shared_bytes)),
                _ => (Segment::Local, take(&mut local_bytes)),
            };
            for (&(id, _), lane) in group.iter().zip(0u32..) {
                let start = start.wrapping_add(4 * lane);
                self.homes[id] = Some(Home {
                    segment,
                    start,
                    stride,
                });
            }
        }
        let limits = [
            ("shared variables", shared_bytes, MAX_SHARED_BYTES),
            ("arrays", local_bytes, MAX_LOCAL_BYTES),
        ];
        if let Some((what, bytes, limit)) =
            limits.into_iter().find(|(_, bytes, limit)| bytes > limit)
        {
            return Err(Error::unsupported(format!(
                "the {what} take {bytes} bytes, and the limit is {limit}"
            )));
        }
        let interface = &mut self.interface;
        (interface.shared_bytes, interface.thread_local_bytes) =
            (shared_bytes as u32, local_bytes as u32);
        interface.sysval_ubo = constants_ubo + u32::from(!constants.is_empty());
        interface.constants = (!constants.is_empty()).then_some(ConstantData {
            ubo: constants_ubo,
            words: constants,
        });
        Ok(())
    }

    fn number_ports(&mut self, module: &Module) -> Result<(), Error> {
        let textures = module
            .interface
            .textures
            .entries()
            .filter(|(_, texture)| !texture.is_image);
        self.interface.samplers = textures
            .map(|(id, texture)| (texture.name.clone(), id.0))
            .collect();
        let images = module
            .interface
            .textures
            .entries()
            .filter(|(_, own)| own.is_image);
        self.interface.images = images
            .map(|(id, own)| (own.name.clone(), Self::image_index(module, id)))
            .collect();
        if module.interface.textures.len() > MAX_TEXTURES {
            return Err(Error::unsupported(format!(
                "the shader has more than {MAX_TEXTURES} samplers"
            )));
        }
        check_locations(&module.interface).map_err(Error::unsupported)?;
        let locations =
            |slots: &[Slot]| Vec::from_iter(slots.iter().map(|slot| Port::Location(slot.location)));
        let numbered =
            |ports: Vec<Port>| Some(ports.into_iter().zip(0..).collect::<BTreeMap<_, _>>());
        if matches!(module.stage, Stage::Vertex | Stage::Fragment) {
            self.interface.inputs = numbered(locations(&self.inputs));
        }
        if module.stage == Stage::Vertex {
            let has_size = module.outputs.contains(&Output::PointSize);
            let built_in = [Port::Position]
                .into_iter()
                .chain(has_size.then_some(Port::PointSize));
            self.interface.outputs = numbered(built_in.chain(locations(&self.outputs)).collect());
        }
        Ok(())
    }

    fn pack_half_uniforms(&mut self, module: &Module) {
        let function = module.entry();
        let (mut narrow, mut wide) = (BTreeSet::new(), BTreeSet::new());
        function.walk_insts(|_, inst| {
            if inst.op == Op::Load && Some(inst.memory()) == module.interface.uniform_memory {
                let set = if inst.precision == Precision::Half {
                    &mut narrow
                } else {
                    &mut wide
                };
                set.extend(function.constant(inst.operands[0]));
            }
        });
        for field in module
            .interface
            .uniforms
            .iter()
            .map(|uniform| &uniform.field)
        {
            let is_vector =
                field.kind == ScalarKind::Float && field.array.is_none() && field.columns == 1;
            if is_vector
                && field.words().any(|w| narrow.contains(&w))
                && !field.words().any(|w| wide.contains(&w))
            {
                self.interface.half_uniforms.push(field.name.clone());
                let places = (0..field.rows)
                    .map(|row| (4 * (field.offset + row), 4 * field.offset + 2 * row));
                self.halves.extend(places);
            }
        }
    }

    fn list_system_values(&mut self, module: &Module) {
        let mut list = Vec::new();
        if module.stage == Stage::Vertex {
            list.extend([
                (SystemValue::ViewportScale, 0),
                (SystemValue::ViewportOffset, 0),
            ]);
        }
        for input in &module.inputs {
            match input {
                Input::VertexId => list.push((SystemValue::VertexInstanceOffsets, 0)),
                Input::GroupCount(0) => list.push((SystemValue::NumWorkGroups, 0)),
                _ => {}
            }
        }
        module.entry().walk_insts(|_, inst| {
            let home = inst
                .op
                .names_memory()
                .then(|| self.homes[inst.memory()])
                .flatten();
            let wanted = match home.map(|home| home.segment) {
                Some(Segment::Buffer(binding)) => {
                    self.written.extend(inst.op.has_effect().then_some(binding));
                    (SystemValue::Ssbo, binding)
                }
                _ if inst.op == Op::Native1 => Self::texture_size(module, size_query(inst).0),
                _ => return,
            };
            if !list.contains(&wanted) {
                list.push(wanted);
            }
        });
        self.interface.sysvals = list;
    }

    pub fn image_index(module: &Module, id: TextureId) -> u32 {
        let attributes = if module.stage == Stage::Vertex {
            slots(&module.interface.inputs).len()
        } else {
            0
        };
        let earlier = module
            .interface
            .textures
            .iter()
            .take(id.index())
            .filter(|own| own.is_image);
        (attributes + earlier.count()) as u32
    }

    pub fn texture_size(module: &Module, id: TextureId) -> (SystemValue, u32) {
        let texture = &module.interface.textures[id];
        let axes = texture.size_axes() as u32;
        let (value, index) = match texture.is_image {
            true => (SystemValue::ImageSize, Self::image_index(module, id)),
            false => (SystemValue::TextureSize, id.0),
        };
        (value, index | axes << 7 | u32::from(texture.is_array) << 9)
    }

    /// The system values are all pushed. The rest of the room goes to what is read most.
    fn choose_pushed(&mut self, module: &Module) -> Result<(), Error> {
        let (function, uses) = (module.entry(), module.entry().use_counts());
        // For each piece: how often it is read, and which of its pairs of words.
        let mut pieces: BTreeMap<Uniform, (u32, u8)> = BTreeMap::new();
        function.walk_insts(|value, inst| {
            if inst.op == Op::Load
                && let Some(Home {
                    segment: Segment::Ubo(ubo),
                    start,
                    ..
                }) = self.homes[inst.memory()]
                && let Some(index) = function.constant(inst.operands[0])
            {
                let byte = start.wrapping_add(index.wrapping_mul(4));
                let byte = self.half_at(ubo, byte).unwrap_or(byte);
                let piece = pieces
                    .entry(Uniform {
                        ubo,
                        offset: byte - byte % PIECE,
                    })
                    .or_default();
                *piece = (piece.0 + uses[value], piece.1 | 1 << (byte % PIECE / 8));
            }
        });
        let mut pieces: Vec<_> = pieces.into_iter().collect();
        pieces.sort_by_key(|&(_, (reads, _))| std::cmp::Reverse(reads));
        let room = MAX_PUSHED_WORDS.checked_sub(4 * self.interface.sysvals.len());
        let too_many =
            || Error::unsupported("the shader uses too many buffers and texture sizes together");
        let mut room = room.ok_or_else(too_many)?;
        for (piece, (_, pairs)) in pieces {
            if let Some(left) = room.checked_sub(2 * pairs.count_ones() as usize) {
                self.pushed.insert(piece);
                room = left;
            }
        }
        Ok(())
    }

    pub fn is_pushed(&self, Uniform { ubo, offset }: Uniform) -> bool {
        let offset = offset - offset % PIECE;
        self.pushed.contains(&Uniform { ubo, offset })
    }

    /// Where a uniform that would be at `byte` really is, if it is a 16-bit float.
    pub fn half_at(&self, ubo: u32, byte: u32) -> Option<u32> {
        self.halves.get(&byte).copied().filter(|_| ubo == 0)
    }

    /// A word of a system value that the module needs.
    pub fn system_word(&self, wanted: (SystemValue, u32), word: u32) -> Uniform {
        let index = self
            .interface
            .sysvals
            .iter()
            .position(|&listed| listed == wanted);
        Uniform {
            ubo: self.interface.sysval_ubo,
            offset: 16 * index.expect("it was listed") as u32 + 4 * word,
        }
    }
}

//! The section after the stages, which says what a listing takes from its caller.
//!
//! Skia's listings have none. Ours need it for the types of uniforms, and for children, samplers,
//! blocks and arrays.

use rustc_hash::FxHashMap;
use shadelane_ir::interface::{
    BlockKind, BufferBlock, Child, Dimension, Field, ScalarKind, Texture, Uniform, Varying,
};
use shadelane_ir::text::names::{self, Names, STAGES, spell};
use shadelane_ir::{Memory, MemoryId, Module, Space, Stage, Table};

use crate::ReadError;
use crate::operand::{numbered, parse_bits};

pub(crate) const HEADING: &str = "[declarations]";
pub(crate) const UNIFORMS: &str = "[uniforms]";
/// The most words that all the declarations together may have.
pub(crate) const MAX_WORDS: u64 = 1 << 20;

const KINDS: &Names<ScalarKind> = &[
    ("float", |_| ScalarKind::Float),
    ("int", |_| ScalarKind::Int),
    ("uint", |_| ScalarKind::Uint),
    ("bool", |_| ScalarKind::Bool),
];

const BLOCKS: &Names<BlockKind> = &[
    ("uniform", |_| BlockKind::Uniform),
    ("storage", |_| BlockKind::Storage),
    ("counters", |_| BlockKind::AtomicCounters),
];
const DIMENSIONS: &Names<Dimension> = &[
    ("1d", |_| Dimension::D1),
    ("2d", |_| Dimension::D2),
    ("3d", |_| Dimension::D3),
    ("cube", |_| Dimension::Cube),
    ("rect", |_| Dimension::Rect),
    ("buffer", |_| Dimension::Buffer),
];

/// A different name for each memory that the listing declares, and an empty one for the rest.
pub(crate) fn memory_names(module: &Module) -> Table<MemoryId, String> {
    let mut names = Table::filled(String::new(), module.memories.len());
    let mut taken = FxHashMap::<&str, u32>::default();
    if let Some(id) = module.interface.uniform_memory {
        names[id] = UNIFORMS.to_owned();
    }
    for block in &module.interface.blocks {
        names[block.memory] = block.name.clone();
        taken.insert(&block.name, 1);
    }
    module.entry().walk_insts(|_, inst| {
        if inst.op.names_memory() && names[inst.memory()].is_empty() {
            let name = &module.memories[inst.memory()].name;
            let count = taken.entry(name).or_default();
            names[inst.memory()] = numbered(name, *count);
            *count += 1;
        }
    });
    names
}

fn flags(all: &[(&str, bool)]) -> String {
    let set = all.iter().filter(|(_, is_set)| *is_set);
    set.map(|(name, _)| format!(" {name}")).collect()
}

fn option(name: &str, value: Option<impl std::fmt::Display>) -> String {
    value.map_or_else(String::new, |value| format!(" {name} {value}"))
}

fn words_text(words: &[u32]) -> String {
    Vec::from_iter(words.iter().map(|bits| format!("0x{bits:08X}"))).join(" ")
}

/// The strides of a field with no padding.
fn tight_strides(field: &Field) -> [u32; 3] {
    [field.columns * field.rows, field.rows, 1]
}

fn field_text(field: &Field) -> String {
    let Field {
        name,
        type_name,
        columns,
        rows,
        offset,
        ..
    } = field;
    let strides @ [array, column, row] =
        [field.array_stride, field.column_stride, field.row_stride];
    let counts = [field.array.unwrap_or(1), *columns, *rows];
    let is_tight = (0..3).all(|at| counts[at] == 1 || strides[at] == tight_strides(field)[at]);
    format!(
        "{name} {type_name} {} {columns} {rows} at {offset}{}{}",
        spell(KINDS, &field.kind, 0),
        option("array", field.array),
        option(
            "strides",
            (!is_tight).then(|| format!("{array} {column} {row}"))
        ),
    )
}

pub(crate) fn write(module: &Module, names: &Table<MemoryId, String>) -> String {
    let interface = &module.interface;
    let stage = match module.stage {
        Stage::Compute {
            local_size: [x, y, z],
        } => format!("compute {x} {y} {z}"),
        stage => spell(STAGES, &stage, 0),
    };
    let convention = option("as", interface.host.as_ref());
    let origin = flags(&[("origin_upper_left", interface.origin_upper_left)]);
    let mut lines = vec![format!("\n{HEADING}\nstage {stage}{convention}{origin}")];
    for uniform in &interface.uniforms {
        let flags = flags(&[
            ("color", uniform.is_color),
            ("built_in", uniform.is_built_in),
        ]);
        let initial = option("=", uniform.initial.as_deref().map(words_text));
        lines.push(format!(
            "uniform {}{flags}{initial}",
            field_text(&uniform.field)
        ));
    }
    for Child { name, stage } in interface.children.iter() {
        lines.push(format!("child {name} {}", spell(STAGES, stage, 0)));
    }
    for texture in interface.textures.iter() {
        lines.push(format!(
            "texture {} {} {} {}{}{}{}",
            texture.name,
            texture.type_name,
            spell(KINDS, &texture.kind, 0),
            spell(DIMENSIONS, &texture.dimension, 0),
            flags(&[
                ("array", texture.is_array),
                ("shadow", texture.is_shadow),
                ("image", texture.is_image),
                ("built_in", texture.is_built_in),
            ]),
            option("format", texture.format.as_ref()),
            option("binding", texture.binding),
        ));
    }
    for block in &interface.blocks {
        let (kind, binding) = (
            spell(BLOCKS, &block.kind, 0),
            option("binding", block.binding),
        );
        lines.push(format!(
            "block {} {kind} {} set {}{binding}",
            block.name, block.len, block.set
        ));
        lines.extend((block.fields.iter()).map(|field| format!("member {}", field_text(field))));
    }
    for (word, varyings) in [("input", &interface.inputs), ("output", &interface.outputs)] {
        lines.extend((varyings.iter()).map(|v| format!("{word} {}", field_text(&v.field))));
    }
    for (memory, name) in module.memories.iter().zip(names.iter()) {
        match &memory.space {
            _ if name.is_empty() || memory.is_bound() => {}
            Space::Constant(words) => lines.push(format!("table {name} {}", words_text(words))),
            Space::Shared => lines.push(format!("shared {name} {}", memory.len)),
            _ => lines.push(format!("array {name} {}", memory.len)),
        }
    }
    lines.join("\n") + "\n"
}

/// A module with no code yet, or `None` if there are no declarations.
pub(crate) fn read<'a>(
    lines: impl Iterator<Item = (u32, &'a str)>,
) -> Result<Option<Module>, ReadError> {
    let (mut module, mut total) = (None, 0);
    for (line, text) in lines.filter(|(_, text)| !text.trim().is_empty()) {
        let mut words = Words(text.split_whitespace().peekable());
        let error = |message: &str| ReadError {
            line,
            message: message.to_owned(),
        };
        if text.starts_with("stage compute") || text.starts_with("stage vertex") {
            return Err(error("only a listing that draws pixels can be run"));
        }
        let size = words.declare(module.get_or_insert_default());
        let size = size.filter(|_| words.0.next().is_none());
        total += size.ok_or_else(|| error("this is not a valid declaration"))?;
        if total > MAX_WORDS {
            return Err(error(&format!(
                "the declarations pass the limit of {MAX_WORDS} words"
            )));
        }
    }
    Ok(module)
}

/// Adds a uniform, and makes room for it.
pub(crate) fn add_uniform(module: &mut Module, uniform: Uniform) {
    let add = || {
        module
            .memories
            .push(Memory::new(UNIFORMS, Space::Uniform, 0))
    };
    let id = *module.interface.uniform_memory.get_or_insert_with(add);
    module.memories[id].len = module.memories[id].len.max(end_of(&uniform.field) as u32);
    module.interface.uniforms.push(uniform);
}

/// One past a field's last word.
fn end_of(field: &Field) -> u64 {
    let reach = |count: u32, stride: u32| u64::from(count.saturating_sub(1)) * u64::from(stride);
    reach(field.array.unwrap_or(1), field.array_stride)
        + reach(field.columns, field.column_stride)
        + reach(field.rows, field.row_stride)
        + u64::from(field.offset)
        + 1
}

struct Words<'a>(std::iter::Peekable<std::str::SplitWhitespace<'a>>);

impl Words<'_> {
    fn word(&mut self) -> Option<String> {
        self.0.next().map(str::to_owned)
    }

    fn number(&mut self) -> Option<u32> {
        let number: u32 = self.0.next()?.parse().ok()?;
        (u64::from(number) <= MAX_WORDS).then_some(number)
    }

    fn named<T>(&mut self, names: &Names<T>) -> Option<T> {
        names::read(names, self.0.next()?)
    }

    fn eat(&mut self, word: &str) -> bool {
        self.0.next_if_eq(&word).is_some()
    }

    /// What follows `word`, if that comes next.
    fn after<T>(
        &mut self,
        word: &str,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<Option<T>> {
        match self.eat(word) {
            true => read(self).map(Some),
            false => Some(None),
        }
    }

    fn bits(&mut self) -> Option<Vec<u32>> {
        self.0.by_ref().map(parse_bits).collect()
    }

    fn field(&mut self) -> Option<Field> {
        let side = |words: &mut Self| words.number().filter(|side| (1..=4).contains(side));
        let mut field = Field {
            name: self.word()?,
            type_name: self.word()?,
            kind: self.named(KINDS)?,
            bits: 32,
            columns: side(self)?,
            rows: side(self)?,
            offset: self.after("at", Self::number)??,
            array: self.after("array", Self::number)?,
            array_stride: 0,
            column_stride: 0,
            row_stride: 0,
        };
        let strides = self.after("strides", |w| Some([w.number()?, w.number()?, w.number()?]))?;
        [field.array_stride, field.column_stride, field.row_stride] =
            strides.unwrap_or(tight_strides(&field));
        (end_of(&field) <= MAX_WORDS).then_some(field)
    }

    fn texture(&mut self) -> Option<Texture> {
        Some(Texture {
            name: self.word()?,
            type_name: self.word()?,
            kind: self.named(KINDS)?,
            dimension: self.named(DIMENSIONS)?,
            is_array: self.eat("array"),
            is_shadow: self.eat("shadow"),
            is_image: self.eat("image"),
            is_built_in: self.eat("built_in"),
            format: self.after("format", Self::word)?,
            binding: self.after("binding", Self::number)?,
            ..Texture::default()
        })
    }

    /// Adds one declaration, and gives how many words it takes.
    fn declare(&mut self, module: &mut Module) -> Option<u64> {
        let (interface, mut size) = (&mut module.interface, 0);
        match self.0.next()? {
            "stage" => {
                module.stage = self.named(STAGES).filter(|&stage| stage != Stage::Vertex)?;
                interface.host = self.after("as", Self::word)?;
                interface.origin_upper_left = self.eat("origin_upper_left");
            }
            "uniform" => {
                let uniform = Uniform {
                    field: self.field()?,
                    is_color: self.eat("color"),
                    is_built_in: self.eat("built_in"),
                    initial: self.after("=", Self::bits)?,
                };
                size = uniform.field.scalar_count();
                add_uniform(module, uniform);
            }
            "child" => {
                let (name, stage) = (self.word()?, self.named(STAGES)?);
                let is_effect = !matches!(stage, Stage::Vertex | Stage::Fragment);
                interface
                    .children
                    .push(is_effect.then_some(Child { name, stage })?);
            }
            "texture" => drop(interface.textures.push(self.texture()?)),
            "block" => {
                let (name, kind) = (self.word()?, self.named(BLOCKS)?);
                let writable = kind != BlockKind::Uniform;
                size = self.number()?;
                interface.blocks.push(BufferBlock {
                    memory: (module.memories).push(Memory::new(
                        &name,
                        Space::Buffer { writable },
                        0,
                    )),
                    name,
                    kind,
                    len: size,
                    set: self.after("set", Self::number)??,
                    binding: self.after("binding", Self::number)?,
                    element: 0,
                    fields: Vec::new(),
                    last_array: None,
                });
            }
            "member" => {
                let (block, field) = (interface.blocks.last_mut()?, self.field()?);
                let fits = block.kind != BlockKind::Uniform || end_of(&field) <= block.len.into();
                block.fields.push(fits.then_some(field)?);
            }
            side @ ("input" | "output") => {
                let field = self.field()?;
                size = field.scalar_count();
                let varyings = match side {
                    "input" => &mut interface.inputs,
                    _ => &mut interface.outputs,
                };
                varyings.push(Varying {
                    field,
                    location: None,
                    interpolation: Default::default(),
                    site: Default::default(),
                });
            }
            "table" => {
                let (name, words) = (self.word()?, self.bits()?);
                size = words.len() as u32;
                (module.memories).push(Memory::new(name, Space::Constant(words), size));
            }
            "array" => {
                let name = self.word()?;
                size = self.number()?;
                (module.memories).push(Memory::new(name, Space::Private, size));
            }
            _ => return None,
        }
        Some(size.into())
    }
}

//! Uniforms, set by name.

use shadelane_ir::Module;
use shadelane_ir::float_mode::with_default_float_mode;
use shadelane_ir::interface::{BlockKind, Field, ScalarKind};

use crate::error::require;
use crate::{Buffer, Error, Instance};

/// Where a uniform's value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Unset,
    /// An initialiser, or [`Instance::set_frame`].
    Default,
    Caller,
}

/// The words and origins of a module's loose uniforms, before any is set.
pub(super) fn initial(module: &Module) -> (Vec<u32>, Vec<Origin>) {
    let memory = module.interface.uniform_memory;
    let mut words = vec![0; memory.map_or(0, |id| module.memories[id].len as usize)];
    let origins = module.interface.uniforms.iter().map(|uniform| {
        let Some(initial) = &uniform.initial else {
            return Origin::Unset;
        };
        write(
            &mut words,
            &uniform.field,
            0,
            initial.iter().map(|&word| word.into()),
        );
        Origin::Default
    });
    let origins = origins.collect();
    (words, origins)
}

#[derive(Clone, Copy)]
enum Home {
    Loose(usize),
    /// The block, and its member.
    Block(usize, usize),
}

impl Instance<'_> {
    /// Sets a uniform, or a member of a uniform block.
    ///
    /// Numbers are converted to the uniform's type. A matrix goes by columns, and a bool is 0 or 1.
    /// `name` may be a path such as `lights[1].color`. With an index at its end, `values` fills
    /// elements from there on.
    pub fn set_uniform<T: Copy + Into<f64>>(
        &mut self,
        name: &str,
        values: &[T],
    ) -> Result<(), Error> {
        let convert = |field: &Field, value: T| to_bits(field, value.into());
        with_default_float_mode(|| self.write_uniform(name, values, convert))
    }

    /// Sets a uniform of three or four floats to a colour, which is not premultiplied.
    pub fn set_color(&mut self, name: &str, color: crate::Color) -> Result<(), Error> {
        let rows = self.uniform(name).map_or(4, |field| field.rows.max(3));
        self.set_uniform(name, &color.0[..rows as usize])
    }

    /// Like [`Instance::set_uniform`], but each word is stored as it is.
    pub fn set_uniform_bits(&mut self, name: &str, words: &[u32]) -> Result<(), Error> {
        self.write_uniform(name, words, |_, word| Ok(word.into()))
    }

    /// The declaration that [`Instance::set_uniform`] would set under this name.
    pub fn uniform(&self, name: &str) -> Option<&Field> {
        find(self.program.module(), name).map(|(_, field, _)| field)
    }

    /// Each uniform and each member of a uniform block, with the numbers that it holds. Those of
    /// another size than 32 bits are left out.
    pub fn uniform_values(&self) -> impl Iterator<Item = (&Field, Vec<f64>)> {
        let fields = fields(self.program.module()).filter(|(_, field, _)| field.bits == u32::BITS);
        fields.map(|(home, field, _)| {
            let number = |at: u32| {
                let word = match home {
                    Home::Loose(_) => self.uniforms[at as usize],
                    Home::Block(block, _) => self.blocks[block]
                        .as_ref()
                        .map_or(0, |own| own.words().load(at)),
                };
                match field.kind {
                    ScalarKind::Float => f32::from_bits(word).into(),
                    ScalarKind::Int => (word as i32).into(),
                    ScalarKind::Uint => word.into(),
                    ScalarKind::Bool => f64::from(word != 0),
                }
            };
            (field, field.words().map(number).collect())
        })
    }

    /// The names of the shader's own uniforms that are zero only because nothing has set them.
    pub fn unset_uniforms(&self) -> Vec<&str> {
        let is_own = |home| match home {
            Home::Loose(index) => !self.interface().uniforms[index].is_built_in,
            // A block with nothing in it is among the unbound.
            Home::Block(block, _) => self.blocks[block].is_some(),
        };
        let unset = fields(self.program.module())
            .filter(|&(home, ..)| self.origin(home) == Origin::Unset && is_own(home));
        unset.map(|(_, field, _)| field.name.as_str()).collect()
    }

    /// Gives each uniform that the caller has not set the elements that `value` has for it, if any.
    pub(super) fn set_defaults<E: IntoIterator<Item = [f64; 4]>>(
        &mut self,
        value: impl Fn(&Self, &Field) -> Option<E>,
    ) {
        let program = self.program.clone();
        for (home, field, _) in fields(program.module()) {
            if self.origin(home) == Origin::Caller {
                continue;
            }
            let Some(elements) = value(self, field) else {
                continue;
            };
            let numbers = elements.into_iter();
            let numbers = numbers.flat_map(|own| own.into_iter().take(field.rows as usize));
            let words = numbers.map(|number| match field.kind {
                ScalarKind::Float => to_bits(field, number).unwrap_or(0),
                _ => i64::from(number as i32) as u64,
            });
            write(self.memory_to_set(home, Origin::Default), field, 0, words);
        }
    }

    fn origin(&self, home: Home) -> Origin {
        match home {
            Home::Loose(index) => self.origins[index],
            Home::Block(block, _) if self.blocks[block].is_none() => Origin::Unset,
            Home::Block(block, member) => {
                (self.member_origins.get(&block)).map_or(Origin::Caller, |origins| origins[member])
            }
        }
    }

    /// The words that hold a uniform. A block with no buffer gets one.
    fn memory_to_set(&mut self, home: Home, origin: Origin) -> &mut [u32] {
        let (index, member) = match home {
            Home::Block(index, member) => (index, member),
            Home::Loose(index) => {
                self.origins[index] = origin;
                return &mut self.uniforms;
            }
        };
        let block = &self.program.interface().blocks[index];
        let buffer = self.blocks[index].get_or_insert_with(|| {
            (self.member_origins).insert(index, vec![Origin::Unset; block.fields.len()]);
            Buffer::owned(vec![0; block.len as usize])
        });
        if let Some(origins) = self.member_origins.get_mut(&index) {
            origins[member] = origin;
        }
        buffer.make_mut()
    }

    fn write_uniform<T: Copy>(
        &mut self,
        name: &str,
        values: &[T],
        convert: impl Fn(&Field, T) -> Result<u64, String>,
    ) -> Result<(), Error> {
        let program = self.program.clone();
        let module = program.module();
        let Some((home, field, element)) = find(module, name) else {
            let known = fields(module).map(|(_, field, _)| field);
            let known = known.map(|field| format!("{} ({})", field.name, field.type_name));
            return Err(Error::unknown("uniform", name, known));
        };
        check_count(name, field, element, values.len())?;
        for &value in values {
            let checked = convert(field, value);
            checked.map_err(|why| Error::Input(format!("in the uniform `{name}`: {why}")))?;
        }
        let words = values.iter().flat_map(|&value| convert(field, value));
        let memory = self.memory_to_set(home, Origin::Caller);
        write(memory, field, element.unwrap_or(0), words);
        Ok(())
    }
}

/// Every field that can be set by name, with the name of its block if it is in one.
fn fields(module: &Module) -> impl Iterator<Item = (Home, &Field, Option<&str>)> {
    let loose = module.interface.uniforms.iter().enumerate();
    let loose = loose.map(|(index, uniform)| (Home::Loose(index), &uniform.field, None));
    let blocks = module.interface.blocks.iter().enumerate();
    let blocks = blocks.filter(|(_, block)| block.kind == BlockKind::Uniform);
    loose.chain(blocks.flat_map(|(index, block)| {
        let (members, name) = (block.fields.iter().enumerate(), Some(block.name.as_str()));
        members.map(move |(member, field)| (Home::Block(index, member), field, name))
    }))
}

/// The field that `name` picks, and the array element that it starts from if it names one.
fn find<'m>(module: &'m Module, name: &str) -> Option<(Home, &'m Field, Option<u32>)> {
    let named = |name: &str| {
        fields(module).find(|(_, field, block)| {
            let member = block.and_then(|block| name.strip_prefix(block)?.strip_prefix('.'));
            field.name == name || member == Some(&field.name)
        })
    };
    if let Some((home, field, _)) = named(name) {
        return Some((home, field, None));
    }
    let (array, index) = name.strip_suffix(']')?.rsplit_once('[')?;
    let (home, field, _) = named(array)?;
    field.array?;
    Some((home, field, Some(index.parse().ok()?)))
}

fn check_count(name: &str, field: &Field, element: Option<u32>, given: usize) -> Result<(), Error> {
    let (type_name, all) = (&field.type_name, field.scalar_count() as usize);
    let each = (field.columns * field.rows) as usize;
    match element {
        None => {
            require!(
                given == all,
                "the uniform `{name}` is a {type_name}, so it takes {all} {}, not {given}",
                if all == 1 { "number" } else { "numbers" }
            );
        }
        Some(element) => {
            require!(
                given > 0 && given.is_multiple_of(each),
                "each element of `{}`, a {type_name}, takes {each} numbers, not {given}",
                field.name
            );
            require!(
                u64::from(element) * each as u64 + given as u64 <= all as u64,
                "`{name}` runs past the end of the array, which is a {type_name}"
            );
        }
    }
    Ok(())
}

/// Each of `scalars` has its bits at the low end.
fn write(memory: &mut [u32], field: &Field, element: u32, scalars: impl Iterator<Item = u64>) {
    let skipped = element * field.columns * field.rows;
    for ((word, shift), bits) in field.places().skip(skipped as usize).zip(scalars) {
        let (word, mask) = (
            word as usize,
            u32::MAX >> 32u32.saturating_sub(field.bits) << shift,
        );
        memory[word] = memory[word] & !mask | (bits as u32) << shift & mask;
        if field.bits == 64 {
            memory[word + 1] = (bits >> 32) as u32;
        }
    }
}

fn to_bits(field: &Field, value: f64) -> Result<u64, String> {
    let bits = field.bits;
    field
        .kind
        .encode(bits, value)
        .ok_or_else(|| match field.kind {
            ScalarKind::Int => format!("{value} is not a {bits}-bit integer"),
            _ => format!("{value} is not an unsigned {bits}-bit integer"),
        })
}

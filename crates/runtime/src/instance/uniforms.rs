//! Uniforms, set by name.

use shadelane_ir::Module;
use shadelane_ir::interface::{BlockKind, Field, SIZE_UNIFORMS, ScalarKind};
use shadelane_jit::with_default_float_mode;

use super::BoundPaint;
use crate::error::require;
use crate::texture::descriptor;
use crate::{Buffer, Error, Instance, Moment};

/// Where a loose uniform's value came from.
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
        write(&mut words, &uniform.field, 0, initial.iter().copied());
        Origin::Default
    });
    let origins = origins.collect();
    (words, origins)
}

#[derive(Clone, Copy)]
enum Home {
    Loose(usize),
    Block(usize),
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
        let convert = |kind, value: T| to_word(kind, value.into());
        with_default_float_mode(|| self.write_uniform(name, values, convert))
    }

    /// Like [`Instance::set_uniform`], but each word is stored as it is.
    pub fn set_uniform_bits(&mut self, name: &str, words: &[u32]) -> Result<(), Error> {
        self.write_uniform(name, words, |_, word| Ok(word))
    }

    /// The declaration that [`Instance::set_uniform`] would set under this name.
    pub fn uniform(&self, name: &str) -> Option<&Field> {
        find(self.program.module(), name).map(|(_, field, _)| field)
    }

    /// The names of the shader's own uniforms that are zero only because nothing has set them.
    pub fn unset_uniforms(&self) -> Vec<&str> {
        let uniforms = self.interface().uniforms.iter().zip(&self.origins);
        let unset = uniforms.filter(|(u, origin)| **origin == Origin::Unset && !u.is_built_in);
        unset.map(|(u, _)| u.field.name.as_str()).collect()
    }

    /// Sets the usual size and time uniforms (`iResolution`, `u_time` and the like) of this shader
    /// and its child effects, apart from those that have been set by name.
    ///
    /// The sizes of bound pictures go to `iChannelResolution`, and to a uniform whose name is the
    /// picture's followed by `Resolution`.
    pub fn set_frame(&mut self, size: [u32; 2], seconds: f64) {
        self.set_moment(size, Moment::at(seconds, Moment::USUAL_RATE));
    }

    /// As [`Instance::set_frame`], for a frame of an animation.
    pub fn set_moment(&mut self, [width, height]: [u32; 2], moment: Moment) {
        let program = self.program.clone();
        for (index, uniform) in program.interface().uniforms.iter().enumerate() {
            if self.origins[index] == Origin::Caller {
                continue;
            }
            let field = &uniform.field;
            let channels;
            let values: &[f64] = match (field.name.as_str(), field.scalar_count()) {
                (name, 2 | 3) if SIZE_UNIFORMS.contains(&name) => {
                    &[width.into(), height.into(), 1.0]
                }
                ("iTime" | "iGlobalTime" | "u_time" | "uTime" | "time", 1) => &[moment.seconds],
                ("iFrame" | "u_frame", 1) => &[moment.frame],
                ("iTimeDelta" | "u_delta", 1) => &[1.0 / moment.frames_per_second],
                ("iFrameRate", 1) => &[moment.frames_per_second],
                ("progress", 1) if moment.progress.is_some() => moment.progress.as_slice(),
                ("iChannelResolution", 12) => {
                    let names = ["iChannel0", "iChannel1", "iChannel2", "iChannel3"];
                    channels = names.map(|name| self.picture_size(name).unwrap_or_default());
                    channels.as_flattened()
                }
                (name, 2 | 3) => {
                    let picture = name.strip_suffix("Resolution");
                    match picture.and_then(|picture| self.picture_size(picture)) {
                        Some(size) => &{ size },
                        None => continue,
                    }
                }
                _ => continue,
            };
            let words = values.iter().map(|&value| match field.kind {
                ScalarKind::Float => (value as f32).to_bits(),
                _ => value as i32 as u32,
            });
            write(&mut self.uniforms, field, 0, words);
            self.origins[index] = Origin::Default;
        }
        for paint in self.children.iter_mut().chain(&mut self.operands) {
            if let BoundPaint::Effect(effect) = paint {
                effect.set_moment([width, height], moment);
            }
        }
    }

    /// The size of the picture that is bound to a sampler or child.
    fn picture_size(&self, name: &str) -> Option<[f64; 3]> {
        let interface = self.interface();
        let mut textures = interface.textures.iter().zip(self.textures.iter());
        let mut children = interface.children.iter().zip(&self.children);
        let bound = match textures.find(|(texture, _)| texture.name == name) {
            Some((_, bound)) => bound.as_ref()?,
            None => match children.find(|(child, _)| child.name == name)? {
                (_, BoundPaint::Image(bound)) => bound,
                _ => return None,
            },
        };
        Some([0, 1, 2].map(|axis| bound.descriptor[descriptor::SIZE as usize + axis].into()))
    }

    fn write_uniform<T: Copy>(
        &mut self,
        name: &str,
        values: &[T],
        convert: impl Fn(ScalarKind, T) -> Result<u32, String>,
    ) -> Result<(), Error> {
        let module = self.program.module();
        let Some((home, field, element)) = find(module, name) else {
            let known = fields(module).map(|(_, field, _)| field);
            let known = known.map(|field| format!("{} ({})", field.name, field.type_name));
            return Err(Error::unknown("uniform", name, known));
        };
        check_count(name, field, element, values.len())?;
        for &value in values {
            let checked = convert(field.kind, value);
            checked.map_err(|why| Error::Input(format!("in the uniform `{name}`: {why}")))?;
        }
        let memory = match home {
            Home::Loose(index) => {
                self.origins[index] = Origin::Caller;
                &mut self.uniforms[..]
            }
            Home::Block(index) => {
                let len = module.interface.blocks[index].len as usize;
                let buffer = self.blocks[index].get_or_insert_with(|| Buffer::owned(vec![0; len]));
                buffer.make_mut()
            }
        };
        let words = values.iter().flat_map(|&value| convert(field.kind, value));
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
        let members = block.fields.iter();
        members.map(move |field| (Home::Block(index), field, Some(block.name.as_str())))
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

fn write(memory: &mut [u32], field: &Field, element: u32, words: impl Iterator<Item = u32>) {
    let skipped = element * field.columns * field.rows;
    for (place, word) in field.words().skip(skipped as usize).zip(words) {
        memory[place as usize] = word;
    }
}

fn to_word(kind: ScalarKind, value: f64) -> Result<u32, String> {
    match kind {
        ScalarKind::Float => Ok((value as f32).to_bits()),
        ScalarKind::Bool => Ok(u32::from(value != 0.0)),
        ScalarKind::Int if f64::from(value as i32) == value => Ok(value as i32 as u32),
        ScalarKind::Uint if f64::from(value as u32) == value => Ok(value as u32),
        ScalarKind::Int => Err(format!("{value} is not a 32-bit integer")),
        ScalarKind::Uint => Err(format!("{value} is not an unsigned 32-bit integer")),
    }
}

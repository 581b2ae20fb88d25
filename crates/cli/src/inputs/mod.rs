//! A shader's inputs: their arguments, their files, and binding them.

mod paint;
mod project;
mod storage;

use std::path::Path;
use std::sync::atomic::AtomicU32;

use anyhow::Result;
use rayon::prelude::*;
use shadelane::debug::Debugger;
use shadelane::interface::{Convention, Dimension};
use shadelane::media::{Feed, Footage};
use shadelane::{Buffer, Format, Instance, Layout, Sampling, Shader, Stage, Texture};

use crate::console;
use crate::numbers::{Named, Setting};
use crate::source::{SourceArguments, SourceFile};
use paint::{LoadedPaint, PaintArgument};
pub use project::Production;
pub use storage::Storage;
use storage::{BufferArgument, ImageArgument};

/// The size of a render that has no input picture.
const DEFAULT_SIZE: [u32; 2] = [1280, 720];

#[derive(clap::Args)]
#[command(next_help_heading = "Inputs")]
pub struct InputArguments {
    /// Set a uniform: matrices by column, a bool as 0 or 1, a colour as #RRGGBB. CHILD.NAME sets a child effect's
    #[arg(short = 'u', long = "uniform", value_name = "NAME=1,2.5,-3")]
    uniforms: Vec<Named<Setting>>,

    /// Bind a child or sampler to FILE[,nearest|linear|mipmap][,clamp|repeat|mirror|decal]
    /// [,fit|cover|stretch], to color:R,G,B,A, or to another effect's file. FILE is a picture, a
    /// video, a sound, a folder, a name with %04d, or - for standard input
    #[arg(short = 'i', long = "input", value_name = "NAME=PAINT")]
    paints: Vec<Named<PaintArgument>>,

    /// Set a sampler that is separate from its textures, which otherwise go by their own options
    #[arg(long = "sampler", value_name = "NAME=FILTER,WRAP")]
    samplers: Vec<Named<String>>,
    /// A colour filter's input, or a blender's source, written like the value of -i
    #[arg(long, value_name = "PAINT")]
    src: Option<PaintArgument>,

    /// A blender's destination
    #[arg(long, value_name = "PAINT")]
    dst: Option<PaintArgument>,

    /// Bind a block, by number or name, to an .npy file, a file of raw bytes, or zeros:BYTES
    #[arg(short = 'b', long = "buffer", value_name = "BINDING=FILE")]
    buffers: Vec<Named<BufferArgument>>,

    /// Bind a storage image, by number or name, to a picture or to zeros:WxH
    #[arg(long = "image", value_name = "BINDING=FILE")]
    images: Vec<Named<ImageArgument>>,

    /// Make up a picture for each of a Shadertoy's files that is missing
    #[arg(long)]
    stand_ins: bool,

    /// The time in seconds, for iTime, u_time and the like
    #[arg(
        long,
        value_name = "T",
        default_value_t = 0.0,
        allow_negative_numbers = true
    )]
    pub time: f64,
}

/// Where a paint goes.
#[derive(Clone, Copy)]
enum Slot<'a> {
    Named(&'a str),
    Source,
    Destination,
}

impl<'a> Slot<'a> {
    fn path(self) -> &'a str {
        match self {
            Self::Named(path) => path,
            Self::Source => "src",
            Self::Destination => "dst",
        }
    }
}

/// Footage decides before a picture does.
fn leading_size<'p>(
    paints: impl Iterator<Item = &'p mut LoadedPaint>,
    convention: Convention,
) -> Result<Option<[u32; 2]>> {
    let mut paints = Vec::from_iter(paints);
    paints.sort_by_key(|paint| !matches!(paint, LoadedPaint::Footage(..)));
    paints
        .into_iter()
        .find_map(|paint| paint.leading_size(convention).transpose())
        .transpose()
}

fn footage_in<'p>(paints: impl Iterator<Item = &'p mut LoadedPaint>) -> Vec<&'p mut Footage> {
    let footage = paints.filter_map(|paint| match paint {
        LoadedPaint::Footage(feed, _) => Some(&mut feed.footage),
        _ => None,
    });
    footage.collect()
}

/// The inputs, with their files read.
pub struct Inputs<'a> {
    arguments: &'a InputArguments,
    paints: Vec<(Slot<'a>, LoadedPaint)>,
    pub storage: Storage,
    convention: Convention,
    /// That of the first picture or footage that should decide it.
    size: Option<[u32; 2]>,
}

impl InputArguments {
    pub fn is_empty(&self) -> bool {
        let lists = [
            self.uniforms.len(),
            self.paints.len() + self.samplers.len(),
            self.buffers.len(),
            self.images.len(),
        ];
        lists == [0; 4] && self.src.is_none() && self.dst.is_none()
    }

    /// Whether `-u` gives a uniform, by its path.
    pub fn sets(&self, name: &str) -> bool {
        self.uniforms.iter().any(|uniform| uniform.name == name)
    }

    /// The pictures and child effects that are to be read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let paints = self.paints.iter().map(|paint| &paint.value);
        let paints = paints.chain(&self.src).chain(&self.dst);
        paints.filter_map(|paint| match paint {
            PaintArgument::File(path, ..) => Some(path.as_path()),
            PaintArgument::Color(_) => None,
        })
    }

    /// The path of each child effect, and its file.
    pub fn children(&self) -> impl Iterator<Item = (&str, &Path)> {
        let paints = self.paints.iter().enumerate();
        let last = paints.filter(|(index, own)| {
            self.paints[index + 1..]
                .iter()
                .all(|later| later.name != own.name)
        });
        last.filter_map(|(_, own)| Some((own.name.as_str(), own.value.effect_file()?)))
    }

    /// The path of each child effect, and a debugger for it.
    pub fn child_debuggers(&self, source: &SourceArguments) -> Result<Vec<(&str, Debugger)>> {
        self.children()
            .map(|(name, path)| Ok((name, source.for_child().read(path)?.debugger()?)))
            .collect()
    }

    /// Compiles the shader at `path`, while other threads decode its pictures.
    pub fn load(&self, path: &Path, source: &SourceArguments) -> Result<(Shader, Inputs<'_>)> {
        self.load_for(&source.read(path)?, source)
    }

    pub fn load_for(
        &self,
        file: &SourceFile,
        source: &SourceArguments,
    ) -> Result<(Shader, Inputs<'_>)> {
        let named = self.paints.iter().map(|p| (Slot::Named(&p.name), &p.value));
        let operands = [(Slot::Source, &self.src), (Slot::Destination, &self.dst)];
        let operands = (operands.into_iter()).filter_map(|(slot, p)| Some((slot, p.as_ref()?)));
        let wanted: Vec<_> = named.chain(operands).collect();

        let mut paints = Vec::new();
        let shader = match wanted.is_empty() {
            true => file.compile(),
            false => rayon::in_place_scope(|scope| {
                let loaded = wanted
                    .par_iter()
                    .map(|(slot, p)| Ok((*slot, p.load(slot.path(), source)?)));
                scope.spawn(|_| loaded.collect_into_vec(&mut paints));
                file.compile()
            }),
        }?;
        console::show(shader.warnings());
        let (mut paints, convention) = (
            paints.into_iter().collect::<Result<Vec<_>>>()?,
            Convention::of(shader.interface()),
        );
        let inputs = Inputs {
            arguments: self,
            size: leading_size(paints.iter_mut().map(|own| &mut own.1), convention)?,
            paints,
            storage: Storage::load(&shader.instance(), &self.buffers, &self.images)?,
            convention,
        };
        Ok((shader, inputs))
    }
}

impl Inputs<'_> {
    /// The size of the first input picture, if there is one.
    pub fn default_size(&self) -> [u32; 2] {
        self.size
            .or_else(|| self.storage.first_image_size())
            .unwrap_or(DEFAULT_SIZE)
    }

    pub fn footage(&mut self) -> Vec<&mut Footage> {
        footage_in(self.paints.iter_mut().map(|own| &mut own.1))
    }

    /// The footage, for the caller to bind at each frame.
    pub fn feeds(&self) -> Vec<Feed> {
        let feeds = self.paints.iter().filter_map(|(_, paint)| match paint {
            LoadedPaint::Footage(feed, sampling) => {
                let mut feed = Feed::clone(feed);
                feed.sampler = sampling.sampler_for(&feed.footage, self.convention);
                Some(feed)
            }
            _ => None,
        });
        feeds.collect()
    }

    /// The colour profile of the first input picture, which a filter's output keeps.
    pub fn profile(&self) -> Option<Vec<u8>> {
        let mut pictures = self.paints.iter().filter_map(|(_, paint)| paint.picture());
        pictures.next()?.profile.clone()
    }

    /// An instance of `shader` with every input but footage bound, for a picture of this size.
    pub fn bind(&mut self, shader: &Shader, size: [u32; 2]) -> Result<Instance<'_>> {
        self.paints
            .iter_mut()
            .try_for_each(|(_, paint)| paint.fit_to(size))?;
        let mut instance = shader.instance();
        for Named { name, value } in &self.arguments.samplers {
            instance.set_sampler(name, Sampling::parse(value)?.sampler(self.convention))?;
        }
        // A child effect must be bound before its own children are.
        let mut paints: Vec<_> = self.paints.iter().collect();
        paints.sort_by_key(|(slot, _)| match slot {
            Slot::Named(name) => name.matches('.').count(),
            Slot::Source | Slot::Destination => 0,
        });
        for (slot, paint) in paints {
            match *slot {
                Slot::Source => instance.set_source(paint.paint(shader.interface(), "")?)?,
                Slot::Destination => {
                    instance.set_destination(paint.paint(shader.interface(), "")?)?
                }
                Slot::Named(path) => {
                    let (owner, name) = instance.owner_of(path);
                    owner.set_paint(name, paint.paint(owner.interface(), name)?)?;
                }
            }
        }
        self.storage.bind(&mut instance)?;
        for uniform in &self.arguments.uniforms {
            let (owner, name) = instance.owner_of(&uniform.name);
            match &uniform.value {
                Setting::Numbers(numbers) => owner.set_uniform(name, numbers)?,
                Setting::Color(color) => owner.set_color(name, *color)?,
            }
        }
        instance.set_frame(size, self.arguments.time);
        Ok(instance)
    }

    /// As [`Inputs::bind`], with a small picture for each sampler, image or child shader that has
    /// none, so that the code for it shows.
    pub fn bind_with_stand_ins(&mut self, shader: &Shader) -> Result<Instance<'_>> {
        let (has_src, has_dst) = (self.arguments.src.is_some(), self.arguments.dst.is_some());
        let mut instance = self.bind(shader, DEFAULT_SIZE)?;
        let picture = |layers| {
            static TEXELS: [AtomicU32; 6] = [const { AtomicU32::new(0) }; 6];
            let layout = Layout::new(Format::Rgba8, 1, 1).with_layers(layers);
            Texture::from_buffer(Buffer::shared(&TEXELS), layout)
        };
        let interface = shader.interface();
        for child in interface.children.iter() {
            if child.stage == Stage::Shader && instance.unbound().contains(&&*child.name) {
                instance.set_child(&child.name, picture(1)?)?;
            }
        }
        for texture in interface.textures.iter() {
            let name = texture.name.as_str();
            let is_cube = texture.dimension == Dimension::Cube;
            if instance.unbound().contains(&name) {
                instance.set_paint(name, picture(if is_cube { 6 } else { 1 })?)?;
            }
        }
        if matches!(shader.stage(), Stage::ColorFilter | Stage::Blender) && !has_src {
            instance.set_source(picture(1)?)?;
        }
        if shader.stage() == Stage::Blender && !has_dst {
            instance.set_destination(picture(1)?)?;
        }
        Ok(instance)
    }

    /// As [`Inputs::bind`], with a warning for each kind of input that was left out.
    pub fn bind_and_warn(&mut self, shader: &Shader, size: [u32; 2]) -> Result<Instance<'_>> {
        let (has_src, has_dst) = (self.arguments.src.is_some(), self.arguments.dst.is_some());
        let instance = self.bind(shader, size)?;
        let gaps = instance.gaps();
        warn_of(
            "these uniforms are not set, so they are zero",
            &gaps.uniforms,
        );
        warn_of("nothing is bound to these inputs", &gaps.resources);
        if matches!(shader.stage(), Stage::ColorFilter | Stage::Blender) && !has_src {
            console::warn("with no --src, the source is transparent black");
        }
        if shader.stage() == Stage::Blender && !has_dst {
            console::warn("with no --dst, the destination is transparent black");
        }
        Ok(instance)
    }
}

fn warn_of(problem: &str, names: &[String]) {
    /// How many names a warning lists.
    const LISTED: usize = 24;
    if !names.is_empty() {
        let listed = names[..names.len().min(LISTED)].join(", ");
        let more = if names.len() > LISTED { ", ..." } else { "" };
        console::warn(format_args!("{problem}: {listed}{more}"));
    }
}

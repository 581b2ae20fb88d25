//! Runs a project's passes, frame after frame.

use std::path::Path;

use shadelane_ir::interface::Dimension;

use super::{CHANNELS, Channel, Feed, IMAGE, PASSES, Pass, Project, pass_index};
use crate::{
    Buffer, Error, Format, Instance, Layout, RowOrder, RunOptions, Sampling, Target, Texture,
    Timeline,
};

/// The most pixels in a buffer, which takes 32 bytes for each.
const MAX_BUFFER_PIXELS: u64 = 1 << 26;

/// A project at one size, with its inputs and the contents of its buffers.
///
/// A buffer holds four floats a pixel and starts as zero. A pass that reads one gets what was last
/// drawn there: this frame's if that pass runs earlier, and otherwise the frame before's.
#[derive(Debug)]
pub struct Player {
    passes: Vec<Playing>,
    layout: Layout,
    timeline: Timeline,
    /// What each buffer last drew; empty until then.
    buffers: [Vec<u32>; IMAGE],
    /// How many frames the buffers have been drawn for.
    drawn: u64,
}

#[derive(Debug)]
struct Playing {
    pass: Pass,
    /// With all but the buffers bound, so that pictures get their mipmaps once.
    instance: Instance<'static>,
    /// Where its buffer is drawn next.
    spare: Vec<u32>,
}

impl Player {
    /// Starts a project at a size, with the uniforms that its file sets.
    pub fn new(project: &Project, size: [u32; 2], timeline: Timeline) -> Result<Self, Error> {
        let [width, height] = size;
        if project.passes.len() > 1 && u64::from(width) * u64::from(height) > MAX_BUFFER_PIXELS {
            return Err(Error::Input(format!(
                "buffers of {width}x{height} are past the limit of {MAX_BUFFER_PIXELS} pixels"
            )));
        }
        let playing = |pass: &Pass| Playing {
            pass: pass.clone(),
            instance: pass.shader.instance(),
            spare: Vec::new(),
        };
        let mut player = Self {
            passes: project.passes.iter().map(playing).collect(),
            layout: Layout::new(Format::Rgba32, width, height).with_rows(RowOrder::Coordinate),
            timeline,
            buffers: Default::default(),
            drawn: 0,
        };
        for (name, values) in &project.uniforms {
            player.set_uniform(name, values)?;
        }
        Ok(player)
    }

    /// Sets a uniform in each pass that has it, or in one pass if named as in `buffer_a.speed`.
    pub fn set_uniform(&mut self, path: &str, values: &[f64]) -> Result<(), Error> {
        let (name, mut passes) = self.select(path)?;
        if passes.iter().any(|p| p.instance.uniform(name).is_some()) {
            passes.retain(|playing| playing.instance.uniform(name).is_some());
        }
        (passes.into_iter()).try_for_each(|playing| playing.instance.set_uniform(name, values))
    }

    /// Puts a picture in place of what a channel reads. `buffer_a.iChannel0` names one pass's, and
    /// `iChannel0` that of each pass that reads no buffer there. The project's sampler fills in for
    /// what `sampling` leaves unsaid. A cube or volume is a column of squares.
    pub fn set_picture(
        &mut self,
        path: &str,
        words: &[u32],
        layout: Layout,
        sampling: Sampling,
    ) -> Result<(), Error> {
        let (name, mut passes) = self.select(path)?;
        let slot = CHANNELS.iter().position(|&channel| channel == name);
        let slot = slot.ok_or_else(|| {
            Error::Input(format!("`{path}` is not one of iChannel0 to iChannel3"))
        })?;
        if name == path {
            passes.retain(|playing| playing.buffer_at(slot).is_none());
        }
        if passes.is_empty() {
            return Err(Error::Input(format!(
                "each pass reads a buffer as `{name}`; name one, as in `image.{name}`"
            )));
        }
        for playing in passes {
            let own = playing.pass.channels[slot].take();
            let mut channel = own.unwrap_or_else(|| Channel::new(Feed::Files(Vec::new())));
            channel.feed = Feed::Files(Vec::new());
            channel.sampling = sampling.or(channel.sampling);
            playing.bind(slot, &channel, words.to_vec(), layout)?;
            playing.pass.channels[slot] = Some(channel);
        }
        Ok(())
    }

    /// Binds the picture files that the passes use, but for those that [`Player::set_picture`] has
    /// replaced. `read` decodes one, with no gaps between its rows.
    pub fn load_pictures(
        &mut self,
        mut read: impl FnMut(&Path) -> Result<(Vec<u32>, Layout), String>,
    ) -> Result<(), Error> {
        for playing in &mut self.passes {
            for (slot, channel) in playing.pass.channels.clone().into_iter().enumerate() {
                let is_wanted = playing.instance.unbound().contains(&CHANNELS[slot]);
                let Some(channel) = channel.filter(|_| is_wanted) else {
                    continue;
                };
                let Feed::Files(paths) = &channel.feed else {
                    continue;
                };
                let name = format!("{}.{}", PASSES[playing.pass.index], CHANNELS[slot]);
                let fault = |why: String| Error::Input(format!("for `{name}`: {why}"));
                let faces: Result<Vec<_>, _> = paths.iter().map(|path| read(path)).collect();
                let (faces, layouts): (Vec<_>, Vec<_>) = faces.map_err(fault)?.into_iter().unzip();
                let Some(&face) = layouts.first() else {
                    continue;
                };
                if layouts.iter().any(|other| *other != face) {
                    return Err(fault("the faces differ in size or depth".to_owned()));
                }
                let height = face.height * faces.len() as u32;
                playing.bind(slot, &channel, faces.concat(), Layout { height, ..face })?;
            }
        }
        Ok(())
    }

    /// A line for each uniform or channel that a pass uses, and that nothing has been given for.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        for Playing { pass, instance, .. } in &self.passes {
            let own = PASSES[pass.index];
            for name in instance.unbound() {
                let slot = CHANNELS.iter().position(|&channel| channel == name);
                match slot.and_then(|slot| Some(&pass.channels[slot].as_ref()?.feed)) {
                    Some(Feed::Buffer(_)) => {}
                    Some(Feed::Live(kind)) => gaps.push(format!(
                        "`{own}.{name}` is the site's {kind} input, so it reads as black"
                    )),
                    _ => gaps.push(format!("nothing is bound to `{own}.{name}`")),
                }
            }
            let mut instance = instance.clone();
            instance.set_moment(self.size(), self.timeline.moment(0));
            let unset = instance.unset_uniforms().into_iter();
            gaps.extend(unset.map(|name| format!("`{own}.{name}` is not set, so it is zero")));
        }
        gaps
    }

    /// Draws the buffers of each frame up to `frame`, and gives the image pass, ready to render.
    /// An earlier frame than the last starts again from frame 0.
    pub fn frame(&mut self, frame: u32, options: &RunOptions) -> Result<Instance<'_>, Error> {
        let wanted = u64::from(frame) + 1;
        if self.drawn > wanted {
            self.restart();
        }
        if !self.has_feedback() && self.drawn < wanted {
            self.drawn = frame.into();
        }
        while self.drawn < wanted {
            self.draw_buffers(options).inspect_err(|_| self.restart())?;
        }
        self.instance(self.passes.len() - 1, frame)
    }

    /// Whether a frame depends on the one before, so that none can be skipped.
    pub fn has_feedback(&self) -> bool {
        self.passes.iter().any(|playing| {
            let mut read = (0..CHANNELS.len()).filter_map(|slot| playing.buffer_at(slot));
            read.any(|buffer| buffer >= playing.pass.index)
        })
    }

    /// When each frame is.
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    /// The width and height of the picture, and of each buffer.
    pub fn size(&self) -> [u32; 2] {
        [self.layout.width, self.layout.height]
    }

    fn restart(&mut self) {
        (self.buffers, self.drawn) = Default::default();
        (self.passes.iter_mut()).for_each(|playing| playing.spare = Vec::new());
    }

    fn draw_buffers(&mut self, options: &RunOptions) -> Result<(), Error> {
        let words = self.layout.words()?;
        for buffer in self.passes.iter().map(|playing| playing.pass.index) {
            if buffer != IMAGE && self.buffers[buffer].is_empty() {
                self.buffers[buffer] = vec![0; words];
            }
        }
        for place in 0..self.passes.len() - 1 {
            let mut pixels = std::mem::take(&mut self.passes[place].spare);
            pixels.resize(words, 0);
            let instance = self.instance(place, self.drawn as u32)?;
            instance.render(&Target::new(&mut pixels, self.layout)?, options)?;
            let playing = &mut self.passes[place];
            playing.spare = std::mem::replace(&mut self.buffers[playing.pass.index], pixels);
        }
        self.drawn += 1;
        Ok(())
    }

    fn instance(&self, place: usize, frame: u32) -> Result<Instance<'_>, Error> {
        let playing = &self.passes[place];
        let mut instance = playing.instance.clone();
        for (slot, channel) in playing.pass.channels.iter().enumerate() {
            let (Some(channel), Some(buffer)) = (channel, playing.buffer_at(slot)) else {
                continue;
            };
            let texture = match &self.buffers[buffer][..] {
                [] => Texture::new(&[0u32; 4], Layout::new(Format::Rgba32, 1, 1)),
                pixels => Texture::new(pixels, self.layout),
            };
            let sampler = channel.sampling.sampler(channel.convention());
            instance.set_texture(CHANNELS[slot], texture?.with_sampler(sampler))?;
        }
        instance.set_moment(self.size(), self.timeline.moment(frame));
        Ok(instance)
    }

    /// The passes that a path such as `buffer_a.speed` or `speed` picks, and its last part.
    fn select<'p>(&mut self, path: &'p str) -> Result<(&'p str, Vec<&mut Playing>), Error> {
        let split = path.split_once('.');
        let Some((index, name)) = split.and_then(|(pass, name)| Some((pass_index(pass)?, name)))
        else {
            return Ok((path, self.passes.iter_mut().collect()));
        };
        let found = self.passes.iter_mut().find(|p| p.pass.index == index);
        let missing = || Error::Input(format!("the project has no {}", PASSES[index]));
        Ok((name, vec![found.ok_or_else(missing)?]))
    }
}

impl Playing {
    fn buffer_at(&self, slot: usize) -> Option<usize> {
        match self.pass.channels[slot].as_ref()?.feed {
            Feed::Buffer(buffer) => Some(buffer),
            Feed::Files(_) | Feed::Live(_) => None,
        }
    }

    fn bind(
        &mut self,
        slot: usize,
        channel: &Channel,
        mut words: Vec<u32>,
        mut layout: Layout,
    ) -> Result<(), Error> {
        let name = CHANNELS[slot];
        if channel.is_srgb {
            let pixels = words.chunks_exact(layout.format.words());
            let colors = pixels.map(|pixel| layout.format.decode(|word| pixel[word as usize]));
            let linear = colors.flat_map(|[r, g, b, a]| [linear(r), linear(g), linear(b), a]);
            words = linear.map(f32::to_bits).collect();
            layout.format = Format::Rgba32;
        }
        let mut textures = self.instance.interface().textures.iter();
        let has_layers = textures.any(|own| own.name == name && own.dimension != Dimension::D2);
        if has_layers && layout.height.is_multiple_of(layout.width) {
            (layout.layers, layout.height) = (layout.height / layout.width, layout.width);
        }
        if !channel.is_upright {
            layout.rows = RowOrder::Coordinate;
        }
        let texture = Texture::from_buffer(Buffer::owned(words), layout)?;
        let sampler = channel.sampling.sampler(channel.convention());
        self.instance
            .set_texture(name, texture.with_sampler(sampler))
    }
}

/// The light that an sRGB channel stands for.
fn linear(encoded: f32) -> f32 {
    match encoded <= 0.04045 {
        true => encoded / 12.92,
        false => ((f64::from(encoded) + 0.055) / 1.055).powf(2.4) as f32,
    }
}

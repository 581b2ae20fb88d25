//! Runs a project's passes, frame after frame.

use std::path::Path;

use shadelane_ir::interface::Dimension;
use shadelane_runtime::Allowance;

use super::{CHANNELS, Channel, Feed, IMAGE, PASSES, Pass, Project, pass_index};
use crate::{
    Error, Format, Instance, Layout, Moment, RowOrder, RunOptions, Sampling, Target, Texture,
    Timeline,
};

/// The most pixels in a buffer, which takes 32 bytes for each.
const MAX_BUFFER_PIXELS: u64 = 1 << 26;

/// A project at one size, with its inputs and the contents of its buffers.
///
/// A buffer holds four floats a pixel and starts as zero. A pass that reads one gets what was last
/// drawn there: this frame's if that pass runs earlier, and otherwise the frame before's.
#[derive(Clone, Debug)]
pub struct Player {
    passes: Vec<Playing>,
    layout: Layout,
    timeline: Timeline,
    /// What each buffer last drew; empty until then.
    buffers: [Vec<u32>; IMAGE],
    steps_per_frame: u32,
    /// How many steps the buffers have been drawn for.
    drawn: u64,
}

#[derive(Clone, Debug)]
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
            steps_per_frame: 1,
            drawn: 0,
        };
        (player.passes.iter_mut()).try_for_each(Playing::bind_inputs_at_rest)?;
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
            channel.is_red = false;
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
            for (channel, name) in pass.channels.iter().zip(CHANNELS) {
                if let Some(Feed::Live(kind)) = channel.as_ref().map(|own| &own.feed)
                    && channel.as_ref().and_then(Channel::at_rest).is_some()
                    && pass.shader.instance().unbound().contains(&name)
                {
                    gaps.push(format!(
                        "`{own}.{name}` is the site's {kind} input, which is at rest here"
                    ));
                }
            }
            let mut instance = instance.clone();
            instance.set_moment(self.size(), self.timeline.moment(0));
            let unset = instance.unset_uniforms().into_iter();
            gaps.extend(unset.map(|name| format!("`{own}.{name}` is not set, so it is zero")));
        }
        gaps
    }

    /// Makes a project with feedback take the site's 60 steps a second, in place of the timeline's
    /// rate. `iFrame` counts the steps. A frame shows each, or one in every few if the frames
    /// may not come faster than `most_frames_per_second`.
    pub fn step_at_site_rate(&mut self, most_frames_per_second: f64) {
        if self.has_feedback() {
            self.steps_per_frame =
                ((Moment::USUAL_RATE / most_frames_per_second).ceil() as u32).max(1);
            self.timeline.frames_per_second = Moment::USUAL_RATE / f64::from(self.steps_per_frame);
            self.restart();
        }
    }

    /// Draws the buffers up to `frame`, and gives the image pass, ready to render. An earlier frame
    /// than the last starts again.
    ///
    /// With feedback, the buffers start at time 0 even if frame 0 is later. The time limit is for all
    /// of that.
    pub fn frame(&mut self, frame: u32, options: &RunOptions) -> Result<Instance<'_>, Error> {
        self.catch_up(frame, options, || {})?;
        self.instance(self.passes.len() - 1, self.step_of(frame))
    }

    /// As [`Player::frame`], with a call of `stepped` after each step and no image pass.
    pub fn catch_up(
        &mut self,
        frame: u32,
        options: &RunOptions,
        mut stepped: impl FnMut(),
    ) -> Result<(), Error> {
        let (step, allowance) = (self.step_of(frame), Allowance::starting_now(options));
        if self.drawn > step + 1 {
            self.restart();
        }
        if !self.has_feedback() && self.drawn <= step {
            self.drawn = step;
        }
        while self.drawn <= step {
            self.draw_buffers(&allowance)
                .inspect_err(|_| self.restart())?;
            stepped();
        }
        Ok(())
    }

    /// How many steps the buffers take before that of a frame.
    pub fn step_of(&self, frame: u32) -> u64 {
        let (lead, steps) = self.pace();
        lead + u64::from(frame) * steps
    }

    /// The steps before frame 0, and those in each frame.
    fn pace(&self) -> (u64, u64) {
        if !self.has_feedback() {
            return (0, 1);
        }
        let rate = self.timeline.frames_per_second * f64::from(self.steps_per_frame);
        let lead = (self.timeline.start * rate).round() as u32;
        (lead.into(), self.steps_per_frame.into())
    }

    fn moment(&self, step: u64) -> Moment {
        let (lead, steps) = self.pace();
        let frame = step.saturating_sub(lead) / steps;
        let rate = self.timeline.frames_per_second * steps as f64;
        let start = self.timeline.start - lead as f64 / rate;
        Moment {
            seconds: start + step as f64 / rate,
            frame: step as f64,
            frames_per_second: rate,
            ..self.timeline.moment(frame as u32)
        }
    }

    /// Whether a frame depends on the one before, so that none can be skipped.
    pub fn has_feedback(&self) -> bool {
        self.passes.iter().enumerate().any(|(place, playing)| {
            let mut read = (0..CHANNELS.len()).filter_map(|slot| playing.buffer_at(slot));
            read.any(|buffer| self.passes[place..].iter().any(|p| p.pass.index == buffer))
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

    fn draw_buffers(&mut self, allowance: &Allowance) -> Result<(), Error> {
        let words = self.layout.words()?;
        for buffer in self.passes.iter().map(|playing| playing.pass.index) {
            if buffer != IMAGE && self.buffers[buffer].is_empty() {
                self.buffers[buffer] = vec![0; words];
            }
        }
        for place in 0..self.passes.len() - 1 {
            let mut pixels = std::mem::take(&mut self.passes[place].spare);
            pixels.resize(words, 0);
            let instance = self.instance(place, self.drawn)?;
            let target = Target::new(&mut pixels, self.layout)?;
            allowance.spend(|options| instance.render(&target, options))?;
            let playing = &mut self.passes[place];
            playing.spare = std::mem::replace(&mut self.buffers[playing.pass.index], pixels);
        }
        self.drawn += 1;
        Ok(())
    }

    fn instance(&self, place: usize, step: u64) -> Result<Instance<'_>, Error> {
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
        let plays = |_: &_, sampler: &str| {
            let mut channels = playing.pass.channels.iter().zip(CHANNELS);
            channels.any(|(own, name)| name == sampler && own.as_ref().is_some_and(|own| own.plays))
        };
        instance.set_moment_playing(self.size(), self.moment(step), &plays);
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
        words: Vec<u32>,
        layout: Layout,
    ) -> Result<(), Error> {
        let name = CHANNELS[slot];
        let mut textures = self.instance.interface().textures.iter();
        let declared = textures.find(|own| own.name == name);
        let dimension = declared.map_or(Dimension::D2, |own| own.dimension);
        (self.instance).set_texture(name, channel.texture(words, layout, dimension)?)
    }

    /// Binds a keyboard with no key down, and a silence for each sound.
    fn bind_inputs_at_rest(&mut self) -> Result<(), Error> {
        for (channel, name) in self.pass.channels.iter().zip(CHANNELS) {
            let is_wanted = self.instance.unbound().contains(&name);
            if let Some(texture) = channel
                .as_ref()
                .filter(|_| is_wanted)
                .and_then(Channel::at_rest)
            {
                self.instance.set_texture(name, texture?)?;
            }
        }
        Ok(())
    }
}

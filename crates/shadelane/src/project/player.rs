//! Runs a project's passes, frame after frame.

use std::sync::Arc;

use shadelane_front::hosts::table::{FACE_UNIFORM, SOUND_SIDE};
use shadelane_runtime::Allowance;

use super::channel::{Channel, Input};
use super::playing::{CUBE_SIDE, Playing};
use super::sources::{Role, Setting, Sources, is_same_pass, site_pass};
use super::{CHANNELS, Project};
use crate::media::{Feed, Sample};
use crate::{
    Color, Error, Format, Instance, Layout, Moment, RunOptions, Sampling, Target, Texture, Timeline,
};

/// Passes, each with its new channel.
type Replaced<'a> = Vec<(&'a mut Playing, Channel)>;

/// The most pixels in a buffer, which takes 32 bytes for each.
const MAX_BUFFER_PIXELS: u64 = 1 << 26;

/// A project at one size, with its inputs and the contents of its buffers.
///
/// A buffer holds four floats a pixel and starts as zero. A pass that reads one gets what was last
/// drawn there: this frame's if that pass runs earlier, and otherwise the frame before's.
#[derive(Clone, Debug)]
pub struct Player {
    sources: Arc<Sources>,
    pub(super) passes: Vec<Playing>,
    size: [u32; 2],
    timeline: Timeline,
    steps_per_frame: u32,
    /// How many steps the buffers have been drawn for.
    drawn: u64,
    /// The delay and the point of the last of those.
    last_sample: (f64, Option<[f32; 2]>),
    /// The pass that [`Player::frame`] gives, and its face.
    shown: (usize, u32),
    variant: Option<Instance<'static>>,
}

/// One draw of a buffer, or of a cube's face.
pub(super) struct Draw<'a> {
    pub place: usize,
    pub face: u32,
    pub moment: Moment,
    pub instance: &'a Instance<'a>,
    pub target: &'a Target<'a>,
}

pub(super) type Painter<'p> = &'p mut dyn FnMut(&Draw, &RunOptions) -> Result<(), Error>;

fn render(draw: &Draw, options: &RunOptions) -> Result<(), Error> {
    draw.instance.render(draw.target, options)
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
        let passes = project
            .passes
            .iter()
            .chain(&project.sound)
            .map(Playing::new);
        let mut player = Self {
            sources: project.sources.clone(),
            passes: passes.collect::<Result<_, _>>()?,
            size,
            timeline,
            steps_per_frame: 1,
            drawn: 0,
            last_sample: (0.0, None),
            shown: (0, 0),
            variant: None,
        };
        player.show_pass(None)?;
        for (name, setting) in &project.sources.uniforms {
            player.set(name, setting)?;
        }
        Ok(player)
    }

    /// Sets a uniform in each pass that has it, or in one pass if named as in `buffer_a.speed`.
    pub fn set_uniform(&mut self, path: &str, values: &[f64]) -> Result<(), Error> {
        self.set(path, &Setting::Numbers(values.to_vec()))
    }

    /// As [`Player::set_uniform`], with a colour.
    pub fn set_color(&mut self, path: &str, color: Color) -> Result<(), Error> {
        self.set(path, &Setting::Color(color))
    }

    fn set(&mut self, path: &str, setting: &Setting) -> Result<(), Error> {
        let (name, mut passes) = self.select(path)?;
        if passes
            .iter()
            .any(|own| own.instance.uniform(name).is_some())
        {
            passes.retain(|own| own.instance.uniform(name).is_some());
        }
        passes
            .into_iter()
            .try_for_each(|own| setting.apply(&mut own.instance, name))?;
        if !self.has_feedback() {
            self.drawn = 0;
        }
        Ok(())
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
        let (name, channels) = self.replace_channels(path, sampling)?;
        channels
            .into_iter()
            .try_for_each(|(playing, channel)| playing.give(name, channel, words.to_vec(), layout))
    }

    /// As [`Player::set_picture`], with a video, a sound or a run of pictures. The feed's name is the path.
    pub fn set_feed(&mut self, feed: &Feed, sampling: Sampling) -> Result<(), Error> {
        let (name, channels) = self.replace_channels(&feed.name, sampling)?;
        for (playing, channel) in channels {
            let mut own = feed.clone();
            own.name = name.to_owned();
            playing.play(channel, own);
        }
        Ok(())
    }

    fn replace_channels<'p>(
        &mut self,
        path: &'p str,
        sampling: Sampling,
    ) -> Result<(&'p str, Replaced<'_>), Error> {
        let (name, mut passes) = self.select(path)?;
        passes.retain(|own| own.declared(name).is_some());
        if passes.is_empty() {
            return Err(Error::Input(format!(
                "`{path}` is not one of {} to {}, nor any other sampler",
                CHANNELS[0], CHANNELS[3]
            )));
        }
        if name == path {
            passes.retain(|own| {
                own.pass
                    .source
                    .channel(name)
                    .and_then(Channel::pass)
                    .is_none()
            });
        }
        if passes.is_empty() {
            return Err(Error::Input(format!(
                "each pass reads a buffer as `{name}`; name one, as in `image.{name}`"
            )));
        }
        let channels = passes.into_iter().map(|playing| {
            let own = playing.channel_for(name);
            let channel = Channel {
                input: Input::Given,
                is_red: false,
                sampling: sampling.or(own.sampling),
                ..own
            };
            (playing, channel)
        });
        Ok((name, channels.collect()))
    }

    /// A line for each uniform or channel that a pass uses, and that nothing has been given for.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::from_iter(self.absent_media());
        for (playing, (own, instance)) in self.passes.iter().zip(self.instances()) {
            let unbound = instance
                .unbound()
                .into_iter()
                .filter(|name| playing.pass.source.channel(name).is_none());
            gaps.extend(unbound.map(|name| format!("nothing is bound to `{own}.{name}`")));
            let unset = instance.unset_uniforms().into_iter();
            gaps.extend(unset.map(|name| format!("`{own}.{name}` is not set, so it is zero")));
        }
        gaps
    }

    /// Each pass's name, and its instance at the first frame with no buffers bound.
    pub fn instances(&self) -> impl Iterator<Item = (&str, Instance<'static>)> {
        self.passes.iter().map(|playing| {
            let mut instance = playing.instance.clone();
            instance.set_moment(self.size, self.timeline.moment(0));
            (playing.pass.source.name.as_str(), instance)
        })
    }

    /// Makes [`Player::frame`] give this pass, or the image. `cube_a:2` is a cube's third face.
    pub fn show_pass(&mut self, name: Option<&str>) -> Result<(), Error> {
        let source = self.sources.find(name)?;
        let place = self
            .passes
            .iter()
            .position(|own| own.pass.source.name == source.name);
        let place =
            place.ok_or_else(|| Error::Input("the sound pass does not compile".to_owned()))?;
        let face = match name
            .and_then(|name| name.split_once(':'))
            .map(|own| own.1.parse())
        {
            None => 0,
            Some(Ok(face @ ..6)) if source.role == Role::Cube => face,
            Some(_) => {
                return Err(Error::Input(
                    "only a cube has faces, from `cube_a:0` to `cube_a:5`".to_owned(),
                ));
            }
        };
        (self.shown, self.variant) = ((place, face), None);
        Ok(())
    }

    /// Makes [`Player::frame`] give a variant of its pass, such as one that shows a variable.
    pub fn show_variant(&mut self, variant: Instance<'static>) {
        self.variant = Some(variant);
    }

    /// The size of the pass that [`Player::frame`] gives.
    pub fn shown_size(&self) -> [u32; 2] {
        self.size_of(self.shown.0)
    }

    pub(super) fn shown(&self) -> (usize, u32) {
        self.shown
    }

    pub(super) fn size_of(&self, place: usize) -> [u32; 2] {
        match self.passes[place].pass.source.role {
            Role::Cube => [CUBE_SIDE; 2],
            Role::Sound => [SOUND_SIDE; 2],
            Role::Buffer(_) | Role::Image => self.size,
        }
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
        self.sample(
            Sample {
                frame,
                ..Sample::default()
            },
            options,
        )
    }

    pub(super) fn sample(
        &mut self,
        sample: Sample,
        options: &RunOptions,
    ) -> Result<Instance<'_>, Error> {
        self.advance(sample, options, &mut render, &mut || {})?;
        let (step, (place, face)) = (self.step_of(sample.frame), self.shown);
        self.wind(place, step)?;
        let instance = self.instance(place, face, sample.moment(self.moment(step)))?;
        self.variant
            .as_ref()
            .map_or(Ok(instance.clone()), |own| own.with_inputs_of(&instance))
    }

    /// As [`Player::frame`], with a call of `stepped` after each step and no image pass.
    pub fn catch_up(
        &mut self,
        frame: u32,
        options: &RunOptions,
        mut stepped: impl FnMut(),
    ) -> Result<(), Error> {
        self.advance(
            Sample {
                frame,
                ..Sample::default()
            },
            options,
            &mut render,
            &mut stepped,
        )
    }

    /// The last frame whose buffers are drawn.
    pub fn reached(&self) -> Option<u32> {
        let (lead, steps) = self.pace();
        Some((self.drawn.checked_sub(1 + lead)? / steps) as u32)
    }

    pub(super) fn advance(
        &mut self,
        mut sample: Sample,
        options: &RunOptions,
        paint: Painter,
        stepped: &mut dyn FnMut(),
    ) -> Result<(), Error> {
        let (step, allowance) = (self.step_of(sample.frame), Allowance::starting_now(options));
        if self.has_feedback() {
            // Each step builds on the last, so it is drawn once.
            (sample.delay, sample.point) = (0.0, None);
            if self.drawn > step + 1 {
                self.restart();
            }
        } else if self.drawn != step + 1 || self.last_sample != (sample.delay, sample.point) {
            (self.drawn, self.last_sample) = (step, (sample.delay, sample.point));
        }
        while self.drawn <= step {
            self.draw_buffers(sample, &allowance, paint)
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

    pub(super) fn moment(&self, step: u64) -> Moment {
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
            let is_later = |name| {
                self.passes[place..]
                    .iter()
                    .any(|own| own.pass.source.name == name)
            };
            playing.pass.source.buffers().any(is_later)
        })
    }

    /// When each frame is.
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    /// The width and height of the picture, and of each buffer.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// Empties the buffers.
    pub fn restart(&mut self) {
        self.drawn = 0;
        self.passes
            .iter_mut()
            .for_each(|playing| playing.drawn = Default::default());
    }

    /// Brings a pass's footage to a step.
    pub(super) fn wind(&mut self, place: usize, step: u64) -> Result<(), Error> {
        let (moment, rate) = (self.moment(step), self.timeline.frames_per_second);
        let mut feeds = self.passes[place].feeds.iter_mut();
        Ok(feeds.try_for_each(|feed| feed.go_to(moment.seconds, rate, self.size))?)
    }

    /// Draws each buffer over its older contents, so the last step's stay whole for later passes.
    fn draw_buffers(
        &mut self,
        sample: Sample,
        allowance: &Allowance,
        paint: Painter,
    ) -> Result<(), Error> {
        let moment = sample.moment(self.moment(self.drawn));
        for playing in &mut self.passes {
            if let Some(layout) = playing.layout(self.size) {
                playing.drawn.swap(0, 1);
                let words = layout.words()?;
                playing
                    .drawn
                    .iter_mut()
                    .filter(|own| own.is_empty())
                    .for_each(|own| *own = vec![0; words]);
            }
        }
        for place in 0..self.passes.len() {
            let Some(layout) = self.passes[place].layout(self.size) else {
                continue;
            };
            self.wind(place, self.drawn)?;
            let (mut pixels, face_layout) = (
                std::mem::take(&mut self.passes[place].drawn[0]),
                layout.with_layers(1),
            );
            for (face, words) in (0..).zip(pixels.chunks_mut(face_layout.words()?)) {
                let instance = &self.instance(place, face, moment)?;
                let target =
                    &Target::new(words, face_layout)?.sampled_at(self.point_for(place, sample));
                allowance.spend(|options| {
                    paint(
                        &Draw {
                            place,
                            face,
                            moment,
                            instance,
                            target,
                        },
                        options,
                    )
                })?;
            }
            self.passes[place].drawn[0] = pixels;
        }
        self.drawn += 1;
        Ok(())
    }

    /// A pass that reads a buffer which was drawn off centre would blur it by being so too.
    pub(super) fn point_for(&self, place: usize, sample: Sample) -> Option<[f32; 2]> {
        let source = &self.passes[place].pass.source;
        let is_first =
            source.buffers().all(|name| name == super::sources::CUBE) || self.has_feedback();
        sample
            .point
            .filter(|_| is_first && source.role != Role::Cube)
    }

    /// A pass with the inputs that it has in the step that is being drawn, or was drawn last.
    pub(super) fn instance(
        &self,
        place: usize,
        face: u32,
        moment: Moment,
    ) -> Result<Instance<'_>, Error> {
        let (playing, source) = (&self.passes[place], &self.passes[place].pass.source);
        let mut instance = playing.instance.clone();
        for (name, channel) in source
            .channels
            .iter()
            .filter(|own| playing.declared(&own.0).is_some())
        {
            let Some(drawer) = channel.pass() else {
                continue;
            };
            let drawer = self
                .passes
                .iter()
                .enumerate()
                .find(|own| own.1.pass.source.name == drawer);
            let drawn = drawer.and_then(|(at, own)| {
                Some((&own.drawn[usize::from(at >= place)], own.layout(self.size)?))
            });
            let texture = match drawn.filter(|own| !own.0.is_empty()) {
                Some((pixels, layout)) => Texture::new(pixels, layout),
                None => {
                    let faces = if channel.kind.unusual_sampler().is_some() {
                        6
                    } else {
                        1
                    };
                    Texture::new(
                        &[0u32; 24],
                        Layout::new(Format::Rgba32, 1, 1).with_layers(faces),
                    )
                }
            };
            instance.set_texture(name, texture?.with_sampler(channel.sampler()))?;
        }
        for feed in &playing.feeds {
            if let Some((picture, channel)) = feed.picture().zip(source.channel(&feed.name)) {
                instance.set_texture(&feed.name, channel.frame(picture)?)?;
            }
        }
        if source.role == Role::Cube {
            instance.set_uniform(FACE_UNIFORM, &[face])?;
        }
        let plays = |_: &_, sampler: &str| source.channel(sampler).is_some_and(Channel::plays);
        instance.set_moment_playing(self.size_of(place), moment, &plays);
        Ok(instance)
    }

    /// The passes that a path such as `buffer_a.speed` or `speed` picks, and its last part.
    fn select<'p>(&mut self, path: &'p str) -> Result<(&'p str, Vec<&mut Playing>), Error> {
        let is_pass =
            |name: &str| site_pass(name).is_some() || self.sources.find(Some(name)).is_ok();
        let Some((pass, name)) = path.split_once('.').filter(|own| is_pass(own.0)) else {
            return Ok((path, self.passes.iter_mut().collect()));
        };
        let found = self
            .passes
            .iter_mut()
            .find(|own| is_same_pass(&own.pass.source.name, pass));
        Ok((
            name,
            vec![found.ok_or_else(|| {
                Error::Input(format!(
                    "the project has no {}",
                    site_pass(pass).unwrap_or(pass)
                ))
            })?],
        ))
    }
}

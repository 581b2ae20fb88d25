//! One pass of a project that is being played: its inputs, and what it has drawn.

use super::Pass;
use super::channel::{Channel, Input, Medium};
use super::sources::Role;
use crate::interface::{self, Convention, Dimension};
use crate::media::Feed;
use crate::{Error, Format, Instance, Layout, RowOrder, Sampling};

pub(super) const CUBE_SIDE: u32 = 1024;

#[derive(Clone, Debug)]
pub(super) struct Playing {
    pub pass: Pass,
    /// With all but the buffers and footage bound, so that pictures get their mipmaps once.
    pub instance: Instance<'static>,
    pub feeds: Vec<Feed>,
    /// What it drew in the last step, and in the one before. They are empty until the first.
    pub drawn: [Vec<u32>; 2],
}

impl Playing {
    /// Binds a keyboard with no key down, and a silence for each sound.
    pub fn new(pass: &Pass) -> Result<Self, Error> {
        let mut playing = Self {
            pass: pass.clone(),
            instance: pass.shader.instance(),
            feeds: Vec::new(),
            drawn: Default::default(),
        };
        for (name, channel) in &pass.source.channels {
            if let Some((words, layout)) = channel
                .at_rest()
                .filter(|_| playing.declared(name).is_some())
            {
                playing
                    .instance
                    .set_texture(name, channel.texture(words, layout, Dimension::D2)?)?;
            }
        }
        Ok(playing)
    }

    /// That of its buffer, if it has one.
    pub fn layout(&self, [width, height]: [u32; 2]) -> Option<Layout> {
        let layout = match self.pass.source.role {
            Role::Buffer(format) => Layout::new(format, width, height),
            Role::Cube => Layout::new(Format::Rgba16Float, CUBE_SIDE, CUBE_SIDE).with_layers(6),
            Role::Image | Role::Sound => return None,
        };
        Some(layout.with_rows(RowOrder::Coordinate))
    }

    pub fn declared(&self, sampler: &str) -> Option<&interface::Texture> {
        self.instance
            .interface()
            .textures
            .iter()
            .find(|own| own.name == sampler)
    }

    /// The project's channel, or else one with the defaults of the shader's host.
    pub fn channel_for(&self, sampler: &str) -> Channel {
        self.pass
            .source
            .channel(sampler)
            .cloned()
            .unwrap_or_else(|| {
                let mut channel = Channel::new(Input::Given);
                if Convention::of(self.instance.interface()) != Convention::Shadertoy {
                    channel.sampling =
                        Sampling::parse("linear,clamp").expect("they are words for samplers");
                }
                channel
            })
    }

    pub fn give(
        &mut self,
        sampler: &str,
        channel: Channel,
        words: Vec<u32>,
        layout: Layout,
    ) -> Result<(), Error> {
        let dimension = self
            .declared(sampler)
            .map_or(Dimension::D2, |own| own.dimension);
        self.instance
            .set_texture(sampler, channel.texture(words, layout, dimension)?)?;
        self.feeds.retain(|feed| feed.name != sampler);
        self.pass.source.set_channel(
            sampler,
            Channel {
                input: Input::Given,
                ..channel
            },
        );
        Ok(())
    }

    pub fn play(&mut self, mut channel: Channel, feed: Feed) {
        (channel.kind, channel.flips) = match (feed.footage.is_sound(), feed.footage.files()) {
            (true, _) => (Medium::Sound, None),
            (_, None) => (Medium::Video, channel.flips),
            (_, Some(_)) => (Medium::Texture, channel.flips),
        };
        self.pass.source.set_channel(
            &feed.name,
            Channel {
                input: Input::Given,
                ..channel
            },
        );
        self.feeds.retain(|own| own.name != feed.name);
        self.feeds.push(feed);
    }
}

//! Footage as the input of a shader.

use shadelane_runtime::{Instance, Moment, Sampler};

use crate::{Fit, Footage, Picture, Result};

/// Footage, and how a shader reads it.
#[derive(Debug)]
pub struct Feed {
    /// The input that it goes to, as [`Instance::set_input`](shadelane_runtime::Instance::set_input) names it.
    pub name: String,
    /// What is shown.
    pub footage: Footage,
    /// How it is filtered and wrapped.
    pub sampler: Sampler,
    /// How it is scaled to the size of the frame, if it is.
    pub fit: Option<Fit>,
    /// With the number of the frame after the one that it was made from.
    fitted: Option<(u32, Picture)>,
}

impl Feed {
    /// Footage that is read as it is, with the usual sampler.
    pub fn new(name: impl Into<String>, footage: Footage) -> Self {
        Self {
            name: name.into(),
            footage,
            sampler: Sampler::default(),
            fit: None,
            fitted: None,
        }
    }

    /// Makes ready what it shows at a time, for a frame of this size.
    pub fn go_to(&mut self, seconds: f64, frames_per_second: f64, size: [u32; 2]) -> Result<()> {
        let fit = self.fit.filter(|_| !self.footage.is_sound());
        let own_size = self.footage.picture_at(seconds, frames_per_second)?.size();
        let next = self.footage.next;
        self.fitted = match (
            fit.filter(|_| own_size != size).zip(self.footage.picture()),
            self.fitted.take(),
        ) {
            (Some(_), Some(kept)) if kept.0 == next && kept.1.size() == size => Some(kept),
            (Some((fit, picture)), _) => Some((next, picture.fitted(size, fit)?)),
            (None, _) => None,
        };
        Ok(())
    }

    /// What [`Feed::go_to`] made ready.
    pub fn picture(&self) -> Option<&Picture> {
        self.fitted
            .as_ref()
            .map(|own| &own.1)
            .or(self.footage.picture())
    }

    /// Binds what each feed shows at the moment of a frame, and sets the size and the time uniforms.
    pub fn bind_all<'a>(
        feeds: &'a mut [Self],
        instance: &mut Instance<'a>,
        size: [u32; 2],
        frame: Moment,
        now: Moment,
    ) -> Result<()> {
        for feed in feeds.iter_mut() {
            feed.go_to(frame.seconds, frame.frames_per_second, size)?;
        }
        let feeds = &*feeds;
        for (feed, picture) in feeds
            .iter()
            .filter_map(|feed| Some((feed, feed.picture()?)))
        {
            instance.set_input(&feed.name, picture.texture()?.with_sampler(feed.sampler))?;
        }
        let plays = |instance: &Instance, name: &str| {
            instance.picture_size(name).is_none() || feeds.iter().any(|feed| feed.name == name)
        };
        instance.set_moment_playing(size, now, &plays);
        Ok(())
    }
}

impl Clone for Feed {
    fn clone(&self) -> Self {
        Self {
            sampler: self.sampler,
            fit: self.fit,
            ..Self::new(self.name.clone(), self.footage.clone())
        }
    }
}

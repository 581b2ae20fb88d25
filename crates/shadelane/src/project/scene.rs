//! A project as something to draw to a file.

use std::ops::Range;

use shadelane_front::hosts::table::SOUND_SIDE;

use super::Player;
use super::sources::Role;
use crate::media::{self, Footage, Sample, Scene, Subject};
use crate::{Alpha, Format, Layout, Moment, RowOrder, RunOptions, Target};

impl Subject for Player {
    fn alpha(&self) -> Alpha {
        self.passes[self.shown().0].instance.alpha()
    }

    fn may_discard(&self) -> bool {
        self.passes[self.shown().0].instance.may_discard()
    }

    fn moment(&self, frame: u32) -> Moment {
        self.timeline().moment(frame)
    }

    fn draw(&mut self, sample: Sample, target: &Target, options: &RunOptions) -> media::Result<()> {
        let target = target.sampled_at(self.point_for(self.shown().0, sample));
        Ok(self.sample(sample, options)?.render(&target, options)?)
    }

    fn footage(&mut self) -> Vec<&mut Footage> {
        let feeds = self
            .passes
            .iter_mut()
            .flat_map(|playing| &mut playing.feeds);
        feeds.map(|feed| &mut feed.footage).collect()
    }

    fn sound(
        &mut self,
        samples: Range<u32>,
        options: &RunOptions,
    ) -> media::Result<Option<Vec<[f32; 2]>>> {
        let Some(place) = self
            .passes
            .iter()
            .position(|own| own.pass.source.role == Role::Sound)
        else {
            return Ok(None);
        };
        if samples.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let rows = samples.start / SOUND_SIDE..samples.end.div_ceil(SOUND_SIDE);
        let layout = Layout::new(Format::Rgba32, SOUND_SIDE, rows.len() as u32)
            .with_rows(RowOrder::Coordinate);
        let mut pixels = vec![[0f32; 4]; rows.len() * SOUND_SIDE as usize];
        let target =
            Target::new(&mut pixels, layout)?.as_tile([0, rows.start], [SOUND_SIDE, rows.end])?;
        self.instance(place, 0, Moment::at(0.0, Moment::USUAL_RATE))?
            .render(&target, options)?;
        let heard = &pixels[(samples.start % SOUND_SIDE) as usize..][..samples.len()];
        Ok(Some(
            heard
                .iter()
                .map(|&[left, right, ..]| [left, right])
                .collect(),
        ))
    }
}

impl Player {
    /// An animation of these frames.
    pub fn into_scene<'a>(self, frames: Range<u32>) -> Scene<'a> {
        let size = self.shown_size();
        Scene::new(self, size).over(frames)
    }
}

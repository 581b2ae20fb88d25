//! What is drawn, at any frame: one shader, or a project of several passes.

use std::ops::Range;

use anyhow::Result;
use shadelane::project::Player;
use shadelane::{Instance, Layout, RunOptions, Stage, Target, Timeline};

use super::Background;
use crate::console;
use crate::files::picture::Picture;

pub struct Scene<'a> {
    pub size: [u32; 2],
    pub frames: Range<u32>,
    pub frames_per_second: f64,
    pub background: Option<Background>,
    subject: Subject<'a>,
    options: RunOptions<'a>,
}

enum Subject<'a> {
    Still(Instance<'a>),
    Animated(Instance<'a>, Timeline),
    Project(Player),
}

impl<'a> Scene<'a> {
    /// Unless it `is_animated`, the instance keeps the time that it has.
    pub fn of_shader(
        instance: Instance<'a>,
        size: [u32; 2],
        frames: Range<u32>,
        timeline: Timeline,
        is_animated: bool,
        options: RunOptions<'a>,
    ) -> Self {
        Self {
            size,
            frames,
            frames_per_second: timeline.frames_per_second,
            background: None,
            subject: match is_animated {
                true => Subject::Animated(instance, timeline),
                false => Subject::Still(instance),
            },
            options,
        }
    }

    /// Runs the frames before the first, if the buffers need them.
    pub fn of_project(
        mut player: Player,
        frames: Range<u32>,
        options: RunOptions<'a>,
    ) -> Result<Self> {
        if player.has_feedback() {
            let bar = console::progress(player.step_of(frames.start) + 1, "earlier frames");
            player.catch_up(frames.start, &options, || bar.inc(1))?;
        }
        Ok(Self {
            size: player.size(),
            frames,
            frames_per_second: player.timeline().frames_per_second,
            background: None,
            subject: Subject::Project(player),
            options,
        })
    }

    /// A whole frame.
    pub fn picture(&mut self, frame: u32, layout: Layout) -> Result<Picture> {
        let mut picture = Picture::blank(layout)?;
        self.draw(frame, 0, &mut picture, false)?;
        Ok(picture)
    }

    /// Draws the rows of a frame from `top` on. A picture that `is_used` holds an earlier drawing.
    pub fn draw(&mut self, frame: u32, top: u32, into: &mut Picture, is_used: bool) -> Result<()> {
        let image_pass;
        let instance = match &mut self.subject {
            Subject::Still(instance) => &*instance,
            Subject::Animated(instance, timeline) => {
                instance.set_moment(self.size, timeline.moment(frame));
                instance
            }
            Subject::Project(player) => {
                image_pass = player.frame(frame, &self.options)?;
                &image_pass
            }
        };
        // A discarded pixel is not written.
        if is_used && instance.stage() == Stage::Fragment {
            into.words.fill(0);
        }
        let target = Target::new(&mut into.words, into.layout)?.as_tile([0, top], self.size)?;
        instance.render(&target, &self.options)?;
        if let Some(background) = self.background {
            background.put_under_render(into, instance.stage());
        }
        Ok(())
    }
}

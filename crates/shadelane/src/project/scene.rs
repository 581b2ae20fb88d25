//! A project as something to draw to a file, with its pictures read from files.

use std::ops::Range;
use std::path::Path;

use super::Player;
use crate::media::{Picture, Scene, Subject};
use crate::{Error, RunOptions, Stage, Target};

impl Subject for Player {
    fn stage(&self) -> Stage {
        Stage::Fragment
    }

    fn draw(
        &mut self,
        frame: u32,
        _: [u32; 2],
        target: &Target,
        options: &RunOptions,
    ) -> Result<(), Error> {
        self.frame(frame, options)?.render(target, options)
    }
}

impl Player {
    /// As [`Player::load_pictures`], with [`Picture::open`].
    pub fn open_pictures(&mut self) -> Result<(), Error> {
        self.load_pictures(|path: &Path| match Picture::open(path) {
            Ok(picture) => Ok((picture.words.to_vec(), picture.layout)),
            Err(error) => Err(format!(
                "{error}; put it there, or give another as an input"
            )),
        })
    }

    /// An animation of these frames.
    pub fn into_scene<'a>(self, frames: Range<u32>) -> Scene<'a> {
        let (size, rate) = (self.size(), self.timeline().frames_per_second);
        let mut scene = Scene::new(self, size);
        (scene.frames, scene.frames_per_second) = (frames, Some(rate));
        scene
    }
}

//! Encodes pictures on other threads while the next is drawn, in constant memory.

use std::collections::VecDeque;
use std::ops::Range;
use std::thread::{self, ScopedJoinHandle};

use shadelane_runtime::Layout;

use super::scene::Part;
use super::schedule::OPEN_END;
use super::{Event, Scene};
use crate::{FileType, Picture, Result};

/// The words that pictures being encoded may hold between them, unless one alone needs more.
const WORDS_IN_FLIGHT: usize = 1 << 26;

/// Whether an encoder may be given several pictures at once.
#[derive(Clone, Copy)]
pub enum Encoding {
    InOrder,
    Parallel,
}

/// A run of pictures: the frames of an animation, or the strips of a poster.
pub struct Pieces {
    pub numbers: Range<u32>,
    pub layout: Layout,
    pub encoding: Encoding,
}

impl Pieces {
    /// Calls `draw` and `store` on this thread, in order, and `encode` between them on another.
    /// `draw` may be given a picture to use again, and gives none if the run ends early.
    pub fn run<T: Send>(
        self,
        scene: &mut Scene,
        mut draw: impl FnMut(&mut Scene, u32, Option<Picture>) -> Result<Option<Picture>>,
        encode: impl Fn(u32, &Picture) -> Result<T> + Sync,
        mut store: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let encoders = match self.encoding {
            Encoding::InOrder => 1,
            Encoding::Parallel => (WORDS_IN_FLIGHT / self.layout.words()?.max(1))
                .clamp(1, rayon::current_num_threads()),
        };
        let (listener, mut done) = (scene.listener, 0);
        let mut finish = |encoder: ScopedJoinHandle<(Result<T>, Picture)>| {
            let joined = encoder.join();
            let (encoded, picture) = joined.unwrap_or_else(|why| std::panic::resume_unwind(why));
            store(encoded?)?;
            done += 1;
            listener(Event::Progress(
                done,
                (self.numbers.end != OPEN_END).then_some(self.numbers.len() as u64),
            ));
            Result::<_>::Ok(picture)
        };
        let encode = &encode;
        thread::scope(|scope| {
            let (mut busy, mut spare) = (VecDeque::new(), None);
            for number in self.numbers.clone() {
                let Some(picture) = draw(scene, number, spare.take())? else {
                    break;
                };
                if busy.len() == encoders {
                    spare = busy.pop_front().map(&mut finish).transpose()?;
                }
                let work = move || (encode(number, &picture), picture);
                busy.push_back(thread::Builder::new().spawn_scoped(scope, work)?);
            }
            busy.into_iter().try_for_each(|last| finish(last).map(drop))
        })
    }
}

impl Scene<'_> {
    /// [`Pieces::run`] for each frame.
    pub(super) fn each_frame<T: Send>(
        &mut self,
        file_type: FileType,
        encoding: Encoding,
        encode: impl Fn(u32, &Picture) -> Result<T> + Sync,
        store: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.each_frame_as(|_| Ok(file_type), encoding, encode, store)
    }

    /// The same, where frames may differ in their type of file.
    pub(super) fn each_frame_as<T: Send>(
        &mut self,
        file_type: impl Fn(u32) -> Result<FileType>,
        encoding: Encoding,
        encode: impl Fn(u32, &Picture) -> Result<T> + Sync,
        store: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let layout = self
            .pixels
            .layout(file_type(self.frames.start)?, self.size)?;
        let (frames, options) = (
            Pieces {
                numbers: self.frames.clone(),
                layout,
                encoding,
            },
            self.options,
        );
        let draw = |scene: &mut Scene, frame, spare: Option<Picture>| {
            if !scene.reaches(frame)? {
                return Ok(None);
            }
            let file_type = file_type(frame)?;
            let layout = scene.pixels.layout(file_type, scene.size)?;
            let spare = spare.filter(|own| own.layout == layout && own.profile == scene.profile);
            let is_used = spare.is_some();
            let mut picture = spare.map_or_else(|| scene.blank(layout), Ok)?;
            scene.draw(
                frame,
                file_type,
                Part::whole(&mut picture, is_used),
                &options,
            )?;
            Ok(Some(picture))
        };
        frames.run(self, draw, encode, store)
    }
}

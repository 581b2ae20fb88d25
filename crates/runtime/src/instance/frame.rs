//! The size and time uniforms, which are set for the caller wherever a shader declares them.

use shadelane_ir::interface::Supplied;

use super::BoundPaint;
use crate::texture::descriptor;
use crate::{Instance, Moment};

/// A scalar or a vector for each element of a uniform, or for as many as have one.
type Elements = smallvec::SmallVec<[[f64; 4]; 4]>;

impl Instance<'_> {
    /// Sets the uniforms that the interface lists as supplied, such as the size and the time, in this
    /// shader and its child effects. It leaves those that have been set by name, and the members of
    /// a block that has a buffer of the caller's.
    pub fn set_frame(&mut self, size: [u32; 2], seconds: f64) {
        self.set_moment(size, Moment::at(seconds, Moment::USUAL_RATE));
    }

    /// As [`Instance::set_frame`], for a frame of an animation.
    pub fn set_moment(&mut self, size: [u32; 2], moment: Moment) {
        // Only a sound or a video has a time, and a sampler with no picture may stand for either.
        let plays = |instance: &Self, sampler: &str| instance.picture_size(sampler).is_none();
        self.set_moment_playing(size, moment, &plays);
    }

    /// As [`Instance::set_moment`]. `plays` says of a sampler whether its time is the clock's.
    pub fn set_moment_playing(
        &mut self,
        size: [u32; 2],
        moment: Moment,
        plays: &dyn Fn(&Self, &str) -> bool,
    ) {
        self.set_defaults(|instance, field| {
            let mut supplied = instance.interface().supplied.iter();
            let (_, kind) = supplied.find(|(name, _)| *name == field.name)?;
            instance.supply(kind, size, moment, plays)
        });
        for paint in self.children.iter_mut().chain(&mut self.operands) {
            if let BoundPaint::Effect(effect) = paint {
                effect.set_moment(size, moment);
            }
        }
    }

    fn supply(
        &self,
        kind: &Supplied,
        size: [u32; 2],
        moment: Moment,
        plays: &dyn Fn(&Self, &str) -> bool,
    ) -> Option<Elements> {
        let [width, height] = size.map(f64::from);
        let scalar = |value: f64| [value, 0.0, 0.0, 0.0];
        let value = match kind {
            Supplied::Size => [width, height, 1.0, 0.0],
            Supplied::AspectRatio => scalar(width / height),
            Supplied::Seconds => scalar(moment.seconds),
            Supplied::Frame => scalar(moment.frame),
            Supplied::SecondsPerFrame => scalar(1.0 / moment.frames_per_second),
            Supplied::FramesPerSecond => scalar(moment.frames_per_second),
            Supplied::Progress => scalar(moment.progress?),
            &Supplied::Constant(value) => scalar(value),
            Supplied::PictureSize(name) => self.picture_size(name)?,
            Supplied::PictureSizes(names) => {
                let sizes = names.iter().map(|name| self.picture_size(name));
                return Some(sizes.map(Option::unwrap_or_default).collect());
            }
            Supplied::PictureTimes(names) => {
                let time = |name: &String| {
                    if plays(self, name) {
                        moment.seconds
                    } else {
                        0.0
                    }
                };
                return Some(names.iter().map(time).map(scalar).collect());
            }
        };
        Some(smallvec::smallvec![value])
    }

    /// The size of the picture that is bound to a sampler or child: its three sides, and 0.
    pub fn picture_size(&self, name: &str) -> Option<[f64; 4]> {
        let interface = self.interface();
        let mut textures = interface.textures.iter().zip(self.textures.iter());
        let mut children = interface.children.iter().zip(&self.children);
        let bound = match textures.find(|(texture, _)| texture.name == name) {
            Some((_, bound)) => bound.as_ref()?,
            None => match children.find(|(child, _)| child.name == name)? {
                (_, BoundPaint::Image(bound)) => bound,
                _ => return None,
            },
        };
        let side = |axis: usize| bound.descriptor[descriptor::SIZE as usize + axis].into();
        Some([side(0), side(1), side(2), 0.0])
    }
}

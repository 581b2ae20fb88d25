//! The size and time uniforms, which are set for the caller wherever a shader declares them.

use shadelane_ir::interface::{Convention, Field, SIZE_UNIFORMS};

use super::BoundPaint;
use crate::texture::descriptor;
use crate::{Instance, Moment};

const CHANNELS: [&str; 4] = ["iChannel0", "iChannel1", "iChannel2", "iChannel3"];
const SAMPLE_RATE: f64 = 44_100.0;

/// A scalar or a vector for each element of a uniform, or for as many as have one.
type Elements = smallvec::SmallVec<[[f64; 4]; 4]>;

impl Instance<'_> {
    /// Sets the usual size and time uniforms (`iResolution`, `u_time` and the like) of this shader
    /// and its child effects, apart from those that have been set by name. They may be members of
    /// a struct, or of a uniform block that has no buffer of the caller's.
    ///
    /// The sizes of bound pictures go to `iChannelResolution`, and to a uniform whose name is the
    /// picture's followed by `Resolution`.
    pub fn set_frame(&mut self, size: [u32; 2], seconds: f64) {
        self.set_moment(size, Moment::at(seconds, Moment::USUAL_RATE));
    }

    /// As [`Instance::set_frame`], for a frame of an animation.
    pub fn set_moment(&mut self, size: [u32; 2], moment: Moment) {
        // Only a sound or a video has a time, and a channel with no picture may stand for either.
        let plays =
            |instance: &Self, channel: usize| instance.picture_size(CHANNELS[channel]).is_none();
        self.set_moment_playing(size, moment, &plays);
    }

    /// As [`Instance::set_moment`]. `plays` says of each `iChannel` whether its time is the clock's.
    pub fn set_moment_playing(
        &mut self,
        size: [u32; 2],
        moment: Moment,
        plays: &dyn Fn(&Self, usize) -> bool,
    ) {
        self.set_defaults(|instance, field| instance.usual_value(field, size, moment, plays));
        for paint in self.children.iter_mut().chain(&mut self.operands) {
            if let BoundPaint::Effect(effect) = paint {
                effect.set_moment(size, moment);
            }
        }
    }

    fn usual_value(
        &self,
        field: &Field,
        size: [u32; 2],
        moment: Moment,
        plays: &dyn Fn(&Self, usize) -> bool,
    ) -> Option<Elements> {
        let [width, height] = size.map(f64::from);
        let is_transition = self.interface().convention == Convention::Transition;
        let name = match field.name.rsplit_once('.') {
            Some((owner, _)) if owner.contains('[') => return None,
            Some((_, member)) => member,
            None => &field.name,
        };
        let scalar = |value: f64| [value, 0.0, 0.0, 0.0];
        let value = match (name, field.rows, field.array) {
            _ if field.columns > 1 => return None,
            (name, 2.., None) if SIZE_UNIFORMS.contains(&name) => [width, height, 1.0, 0.0],
            ("iTime" | "iGlobalTime" | "u_time" | "uTime" | "time", 1, None) => {
                scalar(moment.seconds)
            }
            ("iFrame" | "u_frame", 1, None) => scalar(moment.frame),
            ("iTimeDelta" | "u_delta", 1, None) => scalar(1.0 / moment.frames_per_second),
            ("iFrameRate", 1, None) => scalar(moment.frames_per_second),
            ("iSampleRate", 1, None) => scalar(SAMPLE_RATE),
            ("progress", 1, None) => scalar(moment.progress?),
            ("ratio", 1, None) if is_transition => scalar(width / height),
            ("iChannelTime", 1, Some(_)) => {
                let time = |channel| {
                    if plays(self, channel) {
                        moment.seconds
                    } else {
                        0.0
                    }
                };
                return Some((0..CHANNELS.len()).map(time).map(scalar).collect());
            }
            ("iChannelResolution", 2.., Some(_)) => {
                let sizes = CHANNELS.map(|name| self.picture_size(name).unwrap_or_default());
                return Some(sizes.into());
            }
            (name, 2.., None) => self.picture_size(name.strip_suffix("Resolution")?)?,
            _ => return None,
        };
        Some(smallvec::smallvec![value])
    }

    /// The size of the picture that is bound to a sampler or child.
    fn picture_size(&self, name: &str) -> Option<[f64; 4]> {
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

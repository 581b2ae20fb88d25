//! The sites whose conventions a shader may follow, and the uniforms that they set.

pub(crate) mod foreign;
pub mod table;
mod wiring;

use shadelane_ir::interface::{Field, Interface, Supplied};

pub use wiring::{ChannelDirectives, Wiring};

/// The usual names for the size of the picture, the most usual first.
pub const SIZE_UNIFORMS: [&str; 4] = ["iResolution", "u_resolution", "uResolution", "resolution"];

/// Shadertoy's samplers.
pub const CHANNELS: [&str; 4] = ["iChannel0", "iChannel1", "iChannel2", "iChannel3"];

/// What the wrapping calls its output, in the versions that have no `gl_FragColor`.
pub(crate) const COLOR_OUTPUT: &str = "shadelane_color";

/// The site or collection whose declarations and `main` a fragment shader was given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Convention {
    #[default]
    Plain,
    Shadertoy,
    /// gl-transitions.
    Transition,
    /// A fragment program of Flutter's, in which y points down and colours are premultiplied.
    Flutter,
}

impl Convention {
    /// The one that a compiled shader follows.
    pub fn of(interface: &Interface) -> Self {
        let mut all = [Self::Shadertoy, Self::Transition, Self::Flutter].into_iter();
        let host = interface.host.as_deref();
        all.find(|own| own.host() == host).unwrap_or_default()
    }

    /// Its name in [`Interface::host`].
    pub fn host(self) -> Option<&'static str> {
        match self {
            Self::Plain => None,
            Self::Shadertoy => Some("shadertoy"),
            Self::Transition => Some("transition"),
            Self::Flutter => Some("flutter"),
        }
    }

    /// Whether a render with no size of its own should take that of this input picture.
    ///
    /// On Shadertoy a channel never decides the size. Its noise and patterns are square or have
    /// powers of two for sides, and any other picture is likely a photograph to be filtered.
    pub fn takes_size_from(self, [width, height]: [u32; 2]) -> bool {
        let is_pattern = width == height || width.is_power_of_two() && height.is_power_of_two();
        self != Convention::Shadertoy || !is_pattern
    }

    /// What a uniform stands for, by its name, even as a member of a struct.
    fn supplies(self, field: &Field) -> Option<Supplied> {
        let name = match field.name.rsplit_once('.') {
            Some((owner, _)) if owner.contains('[') => return None,
            Some((_, member)) => member,
            None => &field.name,
        };
        let channels = || CHANNELS.map(str::to_owned).into();
        Some(match (name, field.rows, field.array) {
            _ if field.columns > 1 => return None,
            (name, 2.., None) if SIZE_UNIFORMS.contains(&name) => Supplied::Size,
            ("iTime" | "iGlobalTime" | "u_time" | "uTime" | "time", 1, None) => Supplied::Seconds,
            ("iFrame" | "u_frame", 1, None) => Supplied::Frame,
            ("iTimeDelta" | "u_delta", 1, None) => Supplied::SecondsPerFrame,
            ("iFrameRate", 1, None) => Supplied::FramesPerSecond,
            ("iSampleRate", 1, None) => Supplied::Constant(table::SAMPLE_RATE.into()),
            (name, 2, None) if self == Self::Flutter && table::FLUTTER_SIZES.contains(&name) => {
                Supplied::Size
            }
            ("progress", 1, None) => Supplied::Progress,
            ("ratio", 1, None) if self == Self::Transition => Supplied::AspectRatio,
            ("iChannelTime", 1, Some(_)) => Supplied::PictureTimes(channels()),
            ("iChannelResolution", 2.., Some(_)) => Supplied::PictureSizes(channels()),
            (name, 2.., None) => Supplied::PictureSize(name.strip_suffix("Resolution")?.to_owned()),
            _ => return None,
        })
    }
}

/// Fills in [`Interface::supplied`].
pub fn find_supplied_uniforms(interface: &mut Interface) {
    let convention = Convention::of(interface);
    let loose = interface.uniforms.iter().map(|uniform| &uniform.field);
    let fields = loose.chain(interface.blocks.iter().flat_map(|block| &block.fields));
    let supplied =
        fields.filter_map(|field| Some((field.name.clone(), convention.supplies(field)?)));
    interface.supplied = supplied.collect();
}

//! The pictures that Shadertoy offers, which its JSON names and does not hold.

use std::fmt;
use std::path::Path;

use super::channel::{Channel, Input, Medium};

/// What a stand-in should be like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Look {
    /// A surface or a place of about this colour.
    Photograph(u32),
    GreyNoise,
    ColorNoise,
    BlueNoise,
    Bayer,
    Font,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    title: Option<&'static str>,
    pub kind: Medium,
    pub size: [u32; 2],
    pub look: Look,
}

/// How each file's name starts, its title, its width and height, and its look.
const CATALOGUE: [(&str, &str, [u32; 2], Look); 30] = {
    use Look::*;
    [
        ("52d2a8f5", "Abstract 1", [1024; 2], Photograph(0x8c8468)),
        ("bd646477", "Abstract 2", [512; 2], Photograph(0x80664d)),
        ("8979352a", "Abstract 3", [1024; 2], Photograph(0x8a7a66)),
        ("85a6d686", "Bayer", [8; 2], Bayer),
        ("cb49c003", "Blue Noise", [1024; 2], BlueNoise),
        ("08b42b43", "Font 1", [1024; 2], Font),
        ("0c7bf5fe", "Gray Noise Medium", [256; 2], GreyNoise),
        ("0a405623", "Gray Noise Small", [64; 2], GreyNoise),
        ("fb918796", "Lichen", [1024; 2], Photograph(0x7d7d5e)),
        ("8de3a392", "London", [512; 2], Photograph(0x8c8c94)),
        ("cbcbb5a6", "Nyancat", [256, 32], Photograph(0xd090c0)),
        ("cd4c518b", "Organic 1", [1024; 2], Photograph(0x8c6647)),
        ("92d7758c", "Organic 2", [1024; 2], Photograph(0x99734d)),
        ("79520a3d", "Organic 3", [1024; 2], Photograph(0x73664d)),
        ("3871e838", "Organic 4", [1024; 2], Photograph(0x8c7d66)),
        ("ad56fba9", "Pebbles", [512; 2], Photograph(0x737373)),
        ("f735bee5", "RGBA Noise Medium", [256; 2], ColorNoise),
        ("3083c722", "RGBA Noise Small", [64; 2], ColorNoise),
        ("10eb4fe0", "Rock Tiles", [512; 2], Photograph(0x857a6b)),
        ("95b90082", "Rusty Metal", [512; 2], Photograph(0x805938)),
        ("e6e5631c", "Stars", [512; 2], Photograph(0x1f1f2e)),
        ("1f7dca9c", "Wood", [1024; 2], Photograph(0x8c5730)),
        ("94284d43", "Forest", [256; 2], Photograph(0x66804d)),
        ("0681c014", "Forest Blurred", [64; 2], Photograph(0x66804d)),
        (
            "488bd403",
            "St. Peter's Basilica",
            [256; 2],
            Photograph(0x8c7052),
        ),
        (
            "550a8cce",
            "St. Peter's Basilica Blurred",
            [64; 2],
            Photograph(0x8c7052),
        ),
        ("585f9546", "Uffizi Gallery", [256; 2], Photograph(0x736b66)),
        (
            "793a1056",
            "Uffizi Gallery Blurred",
            [64; 2],
            Photograph(0x736b66),
        ),
        ("27012b4e", "Gray Noise3D", [32; 2], GreyNoise),
        ("aea6b99d", "RGBA Noise3D", [32; 2], ColorNoise),
    ]
};

impl Entry {
    /// What is known of a channel's file, or else what is usual for its kind.
    pub fn of(channel: &Channel) -> Self {
        let name = match &channel.input {
            Input::Files(paths) => paths.first().map(Path::new).and_then(Path::file_name),
            _ => None,
        };
        let (name, kind) = (name.unwrap_or_default().to_string_lossy(), channel.kind);
        if let Some(&(_, title, size, look)) = CATALOGUE.iter().find(|own| name.starts_with(own.0))
        {
            return Self {
                title: Some(title),
                kind,
                size,
                look,
            };
        }
        let (size, look) = match kind {
            Medium::Volume => ([32; 2], Look::ColorNoise),
            Medium::Cube => ([256; 2], Look::Photograph(0x808080)),
            Medium::Video => ([640, 360], Look::Photograph(0x8c8073)),
            _ => ([512; 2], Look::Photograph(0x8c8073)),
        };
        Self {
            title: None,
            kind,
            size,
            look,
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [width, height] = self.size;
        match (self.kind, self.title) {
            (Medium::Video, _) => f.write_str("a video"),
            (Medium::Sound, _) => f.write_str("a sound, as 512x2"),
            (Medium::Cube, None) => f.write_str("a cube of six faces"),
            (Medium::Volume, None) => f.write_str("a volume"),
            (_, None) => f.write_str("a texture"),
            (Medium::Cube, Some(title)) => {
                write!(f, "the cube {title}, six faces of {width}x{height}")
            }
            (Medium::Volume, Some(title)) => {
                write!(f, "the volume {title}, {width}x{height}x{width}")
            }
            (_, Some(title)) => write!(f, "the texture {title}, {width}x{height}"),
        }
    }
}

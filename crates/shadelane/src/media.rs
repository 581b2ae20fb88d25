//! Pictures, animations, snapshots and arrays, in memory and in files.
//!
//! ```
//! use shadelane::media::{Picture, Scene, Snapshot, Verdict};
//! use shadelane::{Shader, Timeline};
//!
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! let ramp = Shader::sksl("uniform float time; half4 main(float2 xy) { return (xy / 64 + time).xy01; }")?;
//! Scene::still(ramp.instance(), [64, 64]).save("ramp.png")?;
//! Scene::animation(ramp.instance(), [64, 64], 0..30, Timeline::new(30.0)).save("ramp.gif")?;
//!
//! let photo = Picture::open("ramp.png")?;
//! let copy = Shader::sksl("uniform shader photo; half4 main(float2 xy) { return photo.eval(xy); }")?;
//! let mut instance = copy.instance();
//! instance.set_child("photo", photo.texture()?)?;
//! let mut drawn = Picture::blank(photo.layout)?;
//! instance.render(&drawn.target()?, &Default::default())?;
//! assert_eq!(Snapshot::new("ramp.png").check(&drawn)?, Verdict::Passed);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use shadelane_media::*;

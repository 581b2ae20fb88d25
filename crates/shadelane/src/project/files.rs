//! Binds the files that a project names, and says which are missing.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::channel::{Channel, Input, Medium};
use super::player::Player;
use super::site_media::Entry;
use super::stand_ins;
use crate::media::{Feed, Footage, Picture};
use crate::{Error, Format, Layout, RowOrder};

/// A channel that a pass uses, and that the caller has given nothing for.
struct Wanted {
    place: usize,
    sampler: String,
    /// As in `image.iChannel0`.
    path: String,
    channel: Channel,
}

impl Wanted {
    fn files(&self) -> &[PathBuf] {
        match &self.channel.input {
            Input::Files(paths) => paths,
            _ => &[],
        }
    }

    fn is_missing(&self) -> bool {
        self.files()
            .iter()
            .any(|path| !path.exists() && !Footage::is_numbered(path))
    }

    fn fault(&self, why: impl std::fmt::Display) -> Error {
        Error::Input(format!("for `{}`: {why}", self.path))
    }
}

impl Player {
    fn wanted(&self) -> Vec<Wanted> {
        let mut all = Vec::new();
        for (place, playing) in self.passes.iter().enumerate() {
            let (source, used) = (&playing.pass.source, playing.pass.shader.instance());
            for (sampler, channel) in &source.channels {
                if matches!(channel.input, Input::Files(_) | Input::Live(_))
                    && used.unbound().contains(&&**sampler)
                {
                    let path = format!("{}.{sampler}", source.name);
                    all.push(Wanted {
                        place,
                        sampler: sampler.clone(),
                        path,
                        channel: channel.clone(),
                    });
                }
            }
        }
        all
    }

    fn bind_wanted(
        &mut self,
        wanted: &Wanted,
        (words, layout): (Vec<u32>, Layout),
    ) -> Result<(), Error> {
        self.passes[wanted.place].give(&wanted.sampler, wanted.channel.clone(), words, layout)
    }

    /// Binds the picture files that the passes use, but for those that [`Player::set_picture`] has
    /// replaced. `read` decodes one, with no gaps between its rows.
    pub fn load_pictures(
        &mut self,
        mut read: impl FnMut(&Path) -> Result<(Vec<u32>, Layout), String>,
    ) -> Result<(), Error> {
        for wanted in self.wanted() {
            if !matches!(wanted.channel.kind, Medium::Texture | Medium::Cube) {
                continue;
            }
            let faces: Result<Vec<_>, _> = wanted.files().iter().map(|path| read(path)).collect();
            let (faces, layouts): (Vec<_>, Vec<_>) =
                faces.map_err(|why| wanted.fault(why))?.into_iter().unzip();
            let Some(&face) = layouts.first() else {
                continue;
            };
            if layouts.iter().any(|other| *other != face) {
                return Err(wanted.fault("the faces differ in size or depth"));
            }
            let height = face.height * faces.len() as u32;
            self.bind_wanted(&wanted, (faces.concat(), Layout { height, ..face }))?;
        }
        Ok(())
    }

    /// Binds the pictures, volumes, videos and sounds that the passes use. If a picture is missing,
    /// the error lists every file that is.
    pub fn open_pictures(&mut self) -> Result<(), Error> {
        let (missing, present): (Vec<_>, Vec<_>) =
            self.wanted().into_iter().partition(Wanted::is_missing);
        if missing
            .iter()
            .any(|own| matches!(own.channel.kind, Medium::Texture | Medium::Cube))
        {
            return Err(Error::Input(list(&missing)));
        }
        for wanted in present {
            match (wanted.files(), wanted.channel.kind) {
                ([path], Medium::Volume) => {
                    let volume = read_volume(path)
                        .map_err(|why| wanted.fault(format_args!("{}: {why}", path.display())))?;
                    self.bind_wanted(&wanted, volume)?;
                }
                ([path], _) if Footage::is_at(path) => {
                    let mut footage = Footage::open(path).map_err(|why| wanted.fault(why))?;
                    footage.loops = true;
                    self.passes[wanted.place]
                        .play(wanted.channel, Feed::new(wanted.sampler, footage));
                }
                _ => {}
            }
        }
        self.load_pictures(|path| {
            let picture = Picture::open(path).map_err(|error| error.to_string())?;
            Ok((picture.words.to_vec(), picture.layout))
        })
    }

    /// Makes up a picture for each file that is missing, and for a webcam or a microphone. Each has
    /// the size of the site's own. Call it before [`Player::open_pictures`].
    pub fn use_stand_ins(&mut self) -> Result<(), Error> {
        let mut made = BTreeMap::new();
        for wanted in self.wanted() {
            if wanted.is_missing()
                || wanted.files().is_empty() && wanted.channel.kind != Medium::Keyboard
            {
                let entry = Entry::of(&wanted.channel);
                let picture = made
                    .entry(entry.to_string())
                    .or_insert_with(|| stand_ins::make(entry));
                self.bind_wanted(&wanted, picture.clone())?;
            }
        }
        Ok(())
    }

    /// A line for each channel that has no file and no device to read.
    pub(super) fn absent_media(&self) -> impl Iterator<Item = String> {
        self.wanted().into_iter().map(|wanted| {
            let outcome = if wanted.channel.at_rest().is_some() {
                "is at rest here"
            } else {
                "reads as black"
            };
            match &wanted.channel.input {
                Input::Live(kind) => format!(
                    "`{}` is the site's {kind} input, which {outcome}",
                    wanted.path
                ),
                _ => {
                    let (file, entry) = (wanted.files()[0].display(), Entry::of(&wanted.channel));
                    format!(
                        "`{}` {outcome} without {file}, {entry}; --stand-ins makes one up",
                        wanted.path
                    )
                }
            }
        })
    }
}

fn list(missing: &[Wanted]) -> String {
    let mut files: BTreeMap<_, (Entry, Vec<&str>)> = BTreeMap::new();
    for wanted in missing {
        let first = wanted.files().iter().find(|path| !path.exists());
        files
            .entry(first)
            .or_insert((Entry::of(&wanted.channel), Vec::new()))
            .1
            .push(&wanted.path);
    }
    let mut text = String::from("these files are missing:");
    for (path, (entry, users)) in files {
        let path = path.map_or(Path::new(""), |own| own).display();
        text += &format!("\n  {path}\n      {entry}, for `{}`", users.join("`, `"));
    }
    text + "\nPut them there, give others as inputs, or have them made up with --stand-ins."
}

/// The site's own format: a mark, three sides, the channels, the layout and the type, and then bytes.
fn read_volume(path: &Path) -> Result<(Vec<u32>, Layout), String> {
    const HEADER: usize = 20;
    const MOST_BYTES: u64 = 1 << 28;
    let mut bytes = Vec::new();
    let file = File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
    file.map_err(|error| error.to_string())?;
    let Some((header @ [b'B', b'I', b'N', .., channels @ 1..=4, _, 0, 0], texels)) =
        bytes.split_first_chunk::<HEADER>()
    else {
        return Err("it is not one of the site's volumes of bytes".to_owned());
    };
    let [width, height, depth] =
        [1, 2, 3].map(|word| u32::from_le_bytes(header.as_chunks().0[word]));
    let words = texels.chunks_exact((*channels).into()).map(|texel| {
        let mut whole = [0, 0, 0, 255];
        whole[..texel.len()].copy_from_slice(texel);
        u32::from_le_bytes(whole)
    });
    if width != height {
        return Err("its slices are not square".to_owned());
    }
    let layout = Layout::new(Format::Rgba8, width, height.saturating_mul(depth));
    Ok((words.collect(), layout.with_rows(RowOrder::Coordinate)))
}

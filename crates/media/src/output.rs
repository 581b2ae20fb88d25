//! Output files, which appear whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, IsTerminal, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use crate::{Error, Result};

/// How many links in a row are followed, as on Linux.
const MAX_LINKS: usize = 40;

/// The temporary files that may still be there.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// What the contents of a file are written to.
pub type Writer = BufWriter<File>;

/// Writes a file whole or not at all.
///
/// A link stays a link, and the file behind it keeps its permissions, its owner and its other
/// names. A read-only file is refused. Missing folders are made, and `-` is standard output.
pub fn write(path: &Path, fill: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
    stage(path, fill)?.commit()
}

/// As [`write`], up to the moment at which the file takes the old one's place.
pub fn stage(path: &Path, fill: impl FnOnce(&mut Writer) -> Result<()>) -> Result<Staged> {
    let staged = || {
        let (file, staged) = Staged::create(path)?;
        let mut writer = BufWriter::new(file);
        fill(&mut writer)?;
        writer.flush()?;
        Ok(staged)
    };
    staged().map_err(|error: Error| error.at("write", path))
}

/// Removes every file that is staged or being written, and runs `exit` before any other is.
pub fn abandon_unfinished(exit: impl FnOnce()) {
    let paths = unfinished();
    paths.iter().for_each(|path| _ = fs::remove_file(path));
    exit();
}

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn standard_output() -> io::Result<File> {
    if io::stdout().is_terminal() {
        return Err(io::Error::other(
            "standard output is a terminal; pipe it to a program or a file",
        ));
    }
    #[cfg(unix)]
    return Ok(std::os::fd::AsFd::as_fd(&io::stdout())
        .try_clone_to_owned()?
        .into());
    #[cfg(windows)]
    return Ok(std::os::windows::io::AsHandle::as_handle(&io::stdout())
        .try_clone_to_owned()?
        .into());
    #[cfg(not(any(unix, windows)))]
    Err(io::ErrorKind::Unsupported.into())
}

/// A file that has not yet taken the place of the one at its path. Dropping this leaves all as it was.
#[must_use]
#[derive(Debug)]
pub struct Staged {
    path: PathBuf,
    /// `None` for a pipe or device, which is written directly.
    temporary: Option<TempPath>,
    /// The old file, if a new one could not stand in for it.
    kept: Option<File>,
}

impl Staged {
    fn create(path: &Path) -> io::Result<(File, Self)> {
        let mut output = Self {
            path: path.to_owned(),
            temporary: None,
            kept: None,
        };
        if crate::is_standard_stream(path) {
            return Ok((standard_output()?, output));
        }
        fs::create_dir_all(path.with_file_name(""))?;
        let old = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            old => Some(old?),
        };
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok((File::create(path)?, output));
        }
        if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
            let kind = io::ErrorKind::PermissionDenied;
            return Err(io::Error::new(kind, "the file is read-only"));
        }
        let old_file = old.as_ref().map(|_| File::options().write(true).open(path));
        let old_file = old_file.transpose()?;
        output.path = behind_links(path);
        let mut others = unfinished();
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".shadelane-")
            .make_in(output.path.with_file_name(""), |path| {
                File::create_new(path)
            })?
            .into_parts();
        others.retain(|earlier| earlier.exists());
        others.push(temporary.to_path_buf());
        output.temporary = Some(temporary);
        if let Some(old) = old {
            output.kept = old_file.filter(|_| !can_stand_in(&file, &old));
            file.set_permissions(old.permissions())?;
        }
        Ok((file, output))
    }

    /// Where another program should write its contents.
    pub(crate) fn written_at(&self) -> &Path {
        self.temporary.as_deref().unwrap_or(&self.path)
    }

    /// Puts the contents in place.
    pub fn commit(self) -> Result<()> {
        let _holds_off_an_exit = unfinished();
        let done = match (self.temporary, self.kept) {
            (None, _) => Ok(()),
            (Some(temporary), None) => temporary.persist(&self.path).map_err(Into::into),
            (Some(temporary), Some(old)) => {
                File::open(&temporary).and_then(|new| overwrite(old, new))
            }
        };
        done.map_err(|error| Error::from(error).at("write", &self.path))
    }
}

/// Gives `new` the owner of `old`, and says whether it then can take its place.
#[cfg(unix)]
fn can_stand_in(new: &File, old: &Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    old.nlink() == 1 && fchown(new, Some(old.uid()), Some(old.gid())).is_ok()
}

#[cfg(not(unix))]
fn can_stand_in(_: &File, _: &Metadata) -> bool {
    true
}

/// Grows the file first, so that a full disk leaves its old bytes whole.
fn overwrite(mut old: File, mut new: File) -> io::Result<()> {
    let (old_len, new_len) = (old.seek(SeekFrom::End(0))?, new.metadata()?.len());
    new.seek(SeekFrom::Start(old_len))?;
    io::copy(&mut new, &mut old).inspect_err(|_| _ = old.set_len(old_len))?;
    old.rewind()?;
    new.rewind()?;
    io::copy(&mut new.take(old_len), &mut old)?;
    old.set_len(new_len)
}

/// Follows links, even to a file that does not exist yet.
fn behind_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.with_file_name("").join(link.read_link().ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), next);
    chain.take(MAX_LINKS).last().expect("it starts with `path`")
}

/// Tells whether two paths are one file, or would be once written, however they are spelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity(Key);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Key {
    #[cfg(unix)]
    Inode(u64, u64),
    Path(PathBuf),
}

impl Identity {
    /// That of the file at `path`.
    pub fn of(path: &Path) -> Self {
        let path = resolved(path);
        #[cfg(unix)]
        if let Ok(metadata) = fs::metadata(&path) {
            use std::os::unix::fs::MetadataExt;
            return Self(Key::Inode(metadata.dev(), metadata.ino()));
        }
        Self(Key::Path(path))
    }
}

/// A path from the root with no links, `.` or `..`. Not all of it need exist.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let path = behind_links(path);
    let mut real = Path::new(".").canonicalize().unwrap_or_default();
    for part in path.components() {
        if part != Component::ParentDir {
            real = behind_links(&real.join(part));
        } else {
            real.pop();
        }
        real = real.canonicalize().unwrap_or(real);
    }
    real
}

//! One PMU's files, on disk or as a snapshot recorded them.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, RawDir};

use crate::file;
use crate::text::Cut;

/// Text by path, such as `format/event`.
pub(crate) type Files = BTreeMap<String, String>;

#[derive(Debug)]
pub(super) struct Folder {
    /// For recorded files this only names them in warnings, and is never opened.
    pub path: PathBuf,
    pub recorded: Option<Files>,
}

/// A subfolder that is open, unless it is missing or only recorded. Its files are quicker to open through it than by
/// their paths, which lead through a link.
pub(super) struct Subfolder(Option<OwnedFd>);

impl Subfolder {
    pub const NONE: Self = Self(None);
}

impl Folder {
    pub fn open(&self, subfolder: &str) -> io::Result<Subfolder> {
        if self.recorded.is_some() {
            return Ok(Subfolder::NONE);
        }
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        missing_as_none(rustix::fs::open(self.path_of(subfolder), flags, Mode::empty()).map_err(Into::into))
            .map(Subfolder)
    }

    /// `None` if there is no such file. `within` is the subfolder that has it, if that is open.
    pub fn read(&self, name: &str, within: &Subfolder) -> io::Result<Option<String>> {
        let mut text = match (&self.recorded, &within.0, name.cut(b'/')) {
            (Some(files), ..) => files.get(name).cloned(),
            (None, Some(within), Some((_, name))) => {
                missing_as_none(file::read_sysfs_file(within.as_fd(), name.as_ref()))?
            }
            (None, ..) => missing_as_none(file::read_sysfs_file(CWD, &self.path_of(name)))?,
        };
        // Intel's hybrid driver pads some aliases with NUL bytes, and tar pads every file of sysfs.
        if let Some(text) = &mut text {
            text.truncate(text.trim_end_matches(|last: char| last == '\0' || last.is_whitespace()).len());
        }
        Ok(text)
    }

    /// As `join`, which would allocate twice.
    fn path_of(&self, name: &str) -> PathBuf {
        let mut path = PathBuf::with_capacity(self.path.as_os_str().len() + 1 + name.len());
        path.extend([&self.path, Path::new(name)]);
        path
    }

    pub fn has(&self, name: &str) -> bool {
        match &self.recorded {
            Some(files) => files.contains_key(name),
            None => self.path_of(name).symlink_metadata().is_ok(),
        }
    }

    /// Whether the file is a link to nothing, as a copy of sysfs has many.
    pub fn has_dangling_link(&self, name: &str) -> bool {
        self.recorded.is_none() && self.has(name) && leads_nowhere(&self.path.join(name))
    }

    /// Opens a subfolder, and gives the names in it, sorted; none if it is not there.
    pub fn list(&self, name: &str) -> io::Result<(Subfolder, Vec<String>)> {
        let (subfolder, mut names) = (self.open(name)?, Vec::new());
        if let Some(files) = &self.recorded {
            let within = |path: &String| Some(path.strip_prefix(name)?.strip_prefix('/')?.to_owned());
            names.extend(files.keys().filter_map(within));
        } else if let Some(descriptor) = &subfolder.0 {
            let mut buffer = [MaybeUninit::uninit(); 2048];
            let mut entries = RawDir::new(descriptor, &mut buffer);
            while let Some(entry) = entries.next() {
                names.push(entry?.file_name().to_string_lossy().into_owned());
            }
            names.retain(|name| name != "." && name != "..");
        }
        names.sort_unstable();
        Ok((subfolder, names))
    }
}

/// False for a loop of links, or a folder that may not be entered. Those are worth a warning.
pub(super) fn leads_nowhere(link: &Path) -> bool {
    matches!(link.try_exists(), Ok(false))
}

fn missing_as_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

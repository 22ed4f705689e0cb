//! One PMU's files, on disk or as a snapshot recorded them.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::file;

/// Text by path, such as `format/event`.
pub(crate) type Files = BTreeMap<String, String>;

#[derive(Debug)]
pub(super) struct Folder {
    /// For recorded files this only names them in warnings, and is never opened.
    pub path: PathBuf,
    pub recorded: Option<Files>,
}

impl Folder {
    /// `None` if there is no such file.
    pub fn read(&self, name: &str) -> io::Result<Option<String>> {
        let mut text = match &self.recorded {
            Some(files) => files.get(name).cloned(),
            None => missing_as_none(file::read_sysfs_file(&self.path_of(name)))?,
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

    /// The names in a subfolder, sorted; none if it is not there.
    pub fn list(&self, subfolder: &str) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        if let Some(files) = &self.recorded {
            let within = |path: &String| Some(path.strip_prefix(subfolder)?.strip_prefix('/')?.to_owned());
            names.extend(files.keys().filter_map(within));
        } else if let Some(entries) = missing_as_none(self.path_of(subfolder).read_dir())? {
            for entry in entries {
                names.push(entry?.file_name().to_string_lossy().into_owned());
            }
        }
        names.sort_unstable();
        Ok(names)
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

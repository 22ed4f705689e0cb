//! Finds a cgroup's folder, by which the kernel is told to watch it.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::error::Error;
use crate::text::excerpt;

/// A cgroup's open folder.
#[derive(Debug)]
pub(crate) struct Cgroup(OwnedFd);

impl Cgroup {
    /// `path` is a name as in `/proc/PID/cgroup`, or a folder.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mounts = std::fs::read("/proc/self/mounts").map_err(Error::io(Path::new("/proc/self/mounts")))?;
        let roots = roots_for_perf_events(&String::from_utf8_lossy(&mounts));
        let Some(first_root) = roots.first() else {
            return Err(Error::Argument("neither cgroup2 nor the perf_event controller is mounted".to_owned()));
        };
        let folder = match roots.iter().any(|root| path.starts_with(root)) {
            true => path.to_owned(),
            false => first_root.join(path.strip_prefix("/").unwrap_or(path)),
        };
        if path.as_os_str().is_empty() || !folder.join("cgroup.procs").exists() {
            let name = path.to_string_lossy();
            return Err(Error::Argument(format!(
                "there is no cgroup `{}` in {}",
                excerpt(&name),
                first_root.display()
            )));
        }
        let opened = rustix::fs::open(&folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
        opened.map(Self).map_err(|errno| Error::io(&folder)(errno.into()))
    }

    /// One of the cgroup's files. `None` if it is missing or cannot be read.
    pub fn text(&self, file: &str) -> Option<String> {
        let opened = rustix::fs::openat(&self.0, file, OFlags::CLOEXEC, Mode::empty()).ok()?;
        std::io::read_to_string(std::fs::File::from(opened)).ok()
    }
}

impl AsFd for Cgroup {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Where the hierarchy that has the `perf_event` controller is mounted. That is cgroup2, unless an older
/// hierarchy has taken the controller.
fn roots_for_perf_events(mounts: &str) -> Vec<PathBuf> {
    let (mut older, mut unified) = (Vec::new(), Vec::new());
    for mount in mounts.lines() {
        let [_, folder, kind, options, ..] = mount.split(' ').collect::<Vec<_>>()[..] else { continue };
        let folder = PathBuf::from(folder.replace("\\040", " "));
        match kind {
            "cgroup" if options.split(',').any(|option| option == "perf_event") => older.push(folder),
            "cgroup2" => unified.push(folder),
            _ => {}
        }
    }
    if older.is_empty() { unified } else { older }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_hierarchy_is_used_only_if_it_has_the_controller() {
        let mounts = "cgroup /c/cpu cgroup rw,cpu 0 0\ncgroup2 /c/unified cgroup2 rw 0 0\n";
        assert_eq!(roots_for_perf_events(mounts), [Path::new("/c/unified")]);
        let with_controller = format!("{mounts}cgroup /c/perf cgroup rw,perf_event 0 0\n");
        assert_eq!(roots_for_perf_events(&with_controller), [Path::new("/c/perf")]);
    }
}

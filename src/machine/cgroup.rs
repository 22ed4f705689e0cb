//! Finds a cgroup's folder, by which the kernel is told to watch it.

use std::ffi::OsString;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::error::Error;
use crate::text::excerpt;

const MOUNTS: &str = "/proc/self/mountinfo";

#[derive(Debug)]
pub(crate) struct Cgroup {
    /// As it was given.
    pub name: String,
    folder: OwnedFd,
}

/// Where some of the hierarchy is mounted.
struct Mount {
    /// The name of the cgroup at its top.
    top: PathBuf,
    folder: PathBuf,
}

impl Cgroup {
    /// `path` is a name as in `/proc/PID/cgroup`, or a folder.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mounts = mounts_for_perf_events(&std::fs::read(MOUNTS).map_err(Error::io(Path::new(MOUNTS)))?);
        let name = path.to_string_lossy().into_owned();
        let is_cgroup = |folder: &PathBuf| !name.is_empty() && folder.join("cgroup.procs").exists();
        let Some(folder) = folders_for(path, &mounts).find(is_cgroup) else {
            return Err(Error::Argument(match mounts.first() {
                None => "neither cgroup2 nor the perf_event controller is mounted".to_owned(),
                Some(Mount { top, folder }) if top == Path::new("/") => {
                    format!("there is no cgroup `{}` in {}", excerpt(&name), folder.display())
                }
                Some(Mount { top, folder }) => format!(
                    "there is no cgroup `{}` in {}, where only `{}` and those below it are mounted; a cgroup's folder \
                     may stand for its name",
                    excerpt(&name),
                    folder.display(),
                    top.display()
                ),
            }));
        };
        let opened = rustix::fs::open(&folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
        opened.map(|folder| Self { name, folder }).map_err(|errno| Error::io(&folder)(errno.into()))
    }

    pub fn descriptor(&self) -> RawFd {
        self.folder.as_raw_fd()
    }

    /// One of the cgroup's files. `None` if it is missing or cannot be read.
    pub fn text(&self, file: &str) -> Option<String> {
        let opened = rustix::fs::openat(&self.folder, file, OFlags::CLOEXEC, Mode::empty()).ok()?;
        std::io::read_to_string(std::fs::File::from(opened)).ok()
    }
}

/// What `path` may stand for: a folder, a cgroup's name, or as in perf a path from the top of a mount.
fn folders_for(path: &Path, mounts: &[Mount]) -> impl Iterator<Item = PathBuf> {
    let as_folder = mounts.iter().any(|mount| path.starts_with(&mount.folder)).then(|| path.to_owned());
    let as_name = |mount: &Mount| Some(mount.folder.join(Path::new("/").join(path).strip_prefix(&mount.top).ok()?));
    let from_top = mounts.iter().filter(|_| path.is_relative()).map(|mount| mount.folder.join(&*path));
    as_folder.into_iter().chain(mounts.iter().filter_map(as_name)).chain(from_top).collect::<Vec<_>>().into_iter()
}

/// The mounts of the hierarchy that has the `perf_event` controller, but for those that a later one hides. That
/// hierarchy is cgroup2, unless an older one has taken the controller.
fn mounts_for_perf_events(mountinfo: &[u8]) -> Vec<Mount> {
    let (mut older, mut unified) = (Vec::<Mount>::new(), Vec::new());
    for line in mountinfo.split(|&byte| byte == b'\n') {
        let fields: Vec<_> = line.split(|&byte| byte == b' ').collect();
        let [_, _, _, top, folder, .., kind, _, options] = fields[..] else { continue };
        let mounts = match kind {
            b"cgroup" if options.split(|&byte| byte == b',').any(|option| option == b"perf_event") => &mut older,
            b"cgroup2" => &mut unified,
            _ => continue,
        };
        let mount = Mount { top: unescaped(top), folder: unescaped(folder) };
        mounts.retain(|earlier| !earlier.folder.starts_with(&mount.folder));
        mounts.push(mount);
    }
    if older.is_empty() { unified } else { older }
}

/// The kernel writes white space and backslashes in octal. systemd's names have many backslashes.
fn unescaped(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(<[u8]>::split_first_chunk::<3>) {
        bytes.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folders(mountinfo: &str, name: &str) -> Vec<PathBuf> {
        folders_for(Path::new(name), &mounts_for_perf_events(mountinfo.as_bytes())).collect()
    }

    #[test]
    fn a_name_goes_by_the_cgroup_at_the_top_of_the_mount() {
        let mounts = "1 0 0:2 / /cg rw - cgroup2 none rw\n2 1 0:2 /a\\134x2d\\040b /cg rw shared:4 - cgroup2 none rw\n";
        assert_eq!(folders(mounts, r"/a\x2d b/job"), [Path::new("/cg/job")]);
        assert_eq!(folders(mounts, "job"), [Path::new("/cg/job")]);
        assert_eq!(folders(mounts, "/cg/job"), [Path::new("/cg/job")]);
        assert!(folders(mounts, "/job").is_empty() && folders(mounts, "/").is_empty());
    }
}

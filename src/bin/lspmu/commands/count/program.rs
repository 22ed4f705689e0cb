//! The file of the counted command: where it is, how it is run, and whether the kernel lets it be counted.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, Mode, StatVfsMountFlags};
use rustix::process::{getegid, geteuid};

use super::halt::Halt;

const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;
const SHELL: &str = "/bin/sh";
const PATH_IF_UNSET: &str = "/bin:/usr/bin";

pub struct Program {
    pub path: PathBuf,
    /// Its name, and then its arguments.
    pub words: Vec<OsString>,
}

impl Program {
    /// Looks for the first word as a shell does. `None` if there are no words.
    pub fn find(words: &[OsString]) -> Option<Self> {
        let name = words.first()?;
        let path = if name.as_encoded_bytes().contains(&b'/') { name.into() } else { search_path(name) };
        Some(Self { path, words: words.to_vec() })
    }

    /// What a shell runs after the kernel has refused the file with `error`: a text with no `#!` line is a script.
    pub fn as_script(&self, error: &io::Error) -> Option<Self> {
        if error.raw_os_error() != Some(libc::ENOEXEC) || self.first_line().ok()?.contains(&0) {
            return None;
        }
        let start = [SHELL.into(), "--".into(), self.path.clone().into()];
        Some(Self { path: SHELL.into(), words: [&start, &self.words[1..]].concat() })
    }

    /// Why it did not start, with the exit status that a shell gives for that.
    pub fn not_started(&self, error: &io::Error) -> Halt {
        let name = self.words[0].display();
        match error.kind() {
            ErrorKind::NotFound if self.path.is_file() => {
                Halt::saying(NOT_FOUND, format!("{name}: its interpreter was not found"))
            }
            ErrorKind::NotFound => Halt::saying(NOT_FOUND, format!("{name}: command not found")),
            _ => Halt::saying(NOT_EXECUTABLE, format!("{name}: {error}")),
        }
    }

    /// Why the kernel will close the counters as this program starts, if it will. It does so for a program that
    /// its user could not debug (`begin_new_exec`).
    pub fn why_uncountable(&self) -> Option<String> {
        let setting = std::fs::read_to_string("/proc/sys/fs/suid_dumpable").unwrap_or_default();
        let trait_of_file = match self.first_line() {
            _ if setting.trim() == "1" => None,
            Err(error) if error.kind() == ErrorKind::PermissionDenied && may_run(&self.path) => Some("is not readable"),
            // A script gets no privileges from its file.
            Ok(line) if line.starts_with(b"\x7fELF") => self.change_of_privileges(),
            _ => None,
        }?;
        Some(format!(
            "{} {trait_of_file}, and the kernel stops counting at such a program; run lspmu with the \
             program's own privileges, or count whole CPUs with -a",
            self.path.display()
        ))
    }

    fn change_of_privileges(&self) -> Option<&'static str> {
        let is_on_nosuid = rustix::fs::statvfs(&self.path).ok()?.f_flag.contains(StatVfsMountFlags::NOSUID);
        if is_on_nosuid || rustix::thread::no_new_privs() == Ok(true) {
            return None;
        }
        let file = self.path.metadata().ok()?;
        let mode = Mode::from_raw_mode(file.mode());
        if mode.contains(Mode::SUID) && file.uid() != geteuid().as_raw() {
            Some("is setuid")
        } else if mode.contains(Mode::SGID | Mode::XGRP) && file.gid() != getegid().as_raw() {
            Some("is setgid")
        } else if !geteuid().is_root() && self.grants_new_capabilities() {
            Some("has file capabilities")
        } else {
            None
        }
    }

    /// The attribute has a version, and then a word of permitted and one of inheritable capabilities, twice.
    fn grants_new_capabilities(&self) -> bool {
        let mut attribute = [0_u8; 24];
        let _ = rustix::fs::getxattr(&self.path, "security.capability", &mut attribute);
        let words = attribute.as_chunks().0;
        let granted = u64::from(u32::from_le_bytes(words[1])) | u64::from(u32::from_le_bytes(words[3])) << 32;
        granted & !rustix::thread::capabilities(None).map_or(0, |own| own.permitted.bits()) != 0
    }

    /// Or the start of it, if it is long.
    fn first_line(&self) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        if self.path.is_file() {
            File::open(&self.path)?.take(128).read_to_end(&mut start)?;
        }
        Ok(start.into_iter().take_while(|&byte| byte != b'\n').collect())
    }
}

/// The first file of that name in `PATH` that may be run, or else the first at all. Empty if there is none.
fn search_path(name: &OsStr) -> PathBuf {
    let folders = std::env::var_os("PATH").unwrap_or_else(|| PATH_IF_UNSET.into());
    let files = std::env::split_paths(&folders).map(|folder| Path::new(".").join(folder).join(name));
    let files: Vec<_> = files.filter(|file| file.is_file()).collect();
    files.iter().find(|file| may_run(file)).or(files.first()).cloned().unwrap_or_default()
}

fn may_run(file: &Path) -> bool {
    rustix::fs::access(file, Access::EXEC_OK).is_ok()
}

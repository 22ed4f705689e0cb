//! Lets root write in a user's folder as that user.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Gid, Mode, Uid};
use rustix::process::{dumpable_behavior, geteuid, set_dumpable_behavior};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

/// Does `work`, which makes or writes in `folder`. If root does that in another user's folder, as under `sudo -E`, it
/// is done with that user's ids. What it makes is then that user's, and no link there can lead to a file of root's.
pub(crate) fn as_owner_of<T: Send>(folder: &Path, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    let Some(owner) = geteuid().is_root().then(|| users_part_of(folder)).flatten() else { return Ok(work()) };
    // A change of ids makes the whole process undumpable.
    let dumpable = dumpable_behavior()?;
    let done = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || {
            // This fails in a user namespace that lacks those ids, where root has no power over the files either.
            let _ = take_ids_of(&owner);
            work()
        })?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let _ = set_dumpable_behavior(dumpable);
    done
}

/// The nearest folder that exists, if it is a user's own; or a user's symbolic link on the way to it.
fn users_part_of(folder: &Path) -> Option<Metadata> {
    let folder = std::path::absolute(folder).ok()?;
    let nearest = folder.ancestors().find_map(|path| path.metadata().ok());
    let is_private = |folder: &Metadata| !Mode::from_raw_mode(folder.mode()).contains(Mode::WOTH);
    let links = folder.ancestors().filter_map(|path| path.symlink_metadata().ok()).filter(Metadata::is_symlink);
    links.chain(nearest.filter(is_private)).find(|part| part.uid() != 0)
}

/// For this thread only. It keeps root's right to pass through the folders above.
fn take_ids_of(owner: &Metadata) -> io::Result<()> {
    thread::set_thread_res_gid(None, Gid::from_raw(owner.gid()), None)?;
    thread::set_thread_res_uid(None, Uid::from_raw(owner.uid()), None)?;
    let own = thread::capabilities(None)?;
    Ok(thread::set_capabilities(
        None,
        CapabilitySets { effective: own.permitted & CapabilitySet::DAC_READ_SEARCH, ..own },
    )?)
}

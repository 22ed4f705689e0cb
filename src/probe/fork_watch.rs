//! Tells whether a thread has started another task, which inherits the thread's counters whether they are running or not.

use std::io;

use crate::attr::Attr;
use crate::sys::{Descriptor, Place, RecordBuffer, Unforked};

/// Watches the thread that made it.
///
/// ```
/// let watch = lspmu::internal::ForkWatch::start()?;
/// assert!(!watch.has_seen_a_task());
/// std::thread::spawn(|| ()).join().unwrap();
/// assert!(watch.has_seen_a_task());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct ForkWatch {
    /// The mapping keeps the event open.
    records: Unforked<RecordBuffer>,
}

impl ForkWatch {
    /// Fails if no event can be opened, or the user's allowance of locked memory is used up.
    pub fn start() -> io::Result<Self> {
        let mut attr = Attr::dummy().to_raw().ok_or(io::ErrorKind::InvalidInput)?;
        attr.set_task(1);
        let records = RecordBuffer::with_room(&Descriptor::open(attr, Place::THIS_THREAD, None)?, 0)?;
        Ok(Self { records: Unforked::new(records)? })
    }

    /// Whether the thread has started a thread or a process since, or has ended.
    pub fn has_seen_a_task(&self) -> bool {
        self.records.get().is_none_or(RecordBuffer::has_record)
    }
}

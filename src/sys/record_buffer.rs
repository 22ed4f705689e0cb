//! The buffer to which an event writes its records or its trace.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use perf_event_open_sys::bindings::perf_event_mmap_page;

use super::Descriptor;
use super::mapping::{Mapping, page_size};

#[derive(Debug)]
pub(crate) struct RecordBuffer {
    trace: Option<Mapping>,
    /// Starts with the control page.
    records: Mapping,
}

// SAFETY: the mappings belong to it alone, and to no one thread.
unsafe impl Send for RecordBuffer {}

impl RecordBuffer {
    /// Enough for the largest tracepoint record, and for the start of a trace.
    const PAGES: usize = 4;

    pub fn for_samples(event: &Descriptor) -> io::Result<Self> {
        Self::with_room(event, page_size() * Self::PAGES)
    }

    /// `bytes` is a power of two.
    pub fn with_room(event: &Descriptor, bytes: usize) -> io::Result<Self> {
        Ok(Self { trace: None, records: Mapping::new(event, 0, page_size() + bytes.max(page_size()))? })
    }

    /// With an AUX area, without which the kernel never schedules a trace.
    pub fn for_trace(event: &Descriptor) -> io::Result<Self> {
        let mut buffer = Self::for_samples(event)?;
        let (offset, length) = (buffer.records.length, page_size() * Self::PAGES);
        // SAFETY: the control page is mapped for writing, and these two members are the user's to set.
        unsafe {
            (*buffer.control_page()).aux_offset = offset as u64;
            (*buffer.control_page()).aux_size = length as u64;
        }
        buffer.trace = Some(Mapping::new(event, offset, length)?);
        Ok(buffer)
    }

    /// With no side-band records asked for, the kernel writes only because of a sample or a trace.
    pub fn has_record(&self) -> bool {
        let page = self.control_page();
        // SAFETY: both heads are aligned, live as long as the mapping, and are only read atomically.
        let head = unsafe {
            AtomicU64::from_ptr(if self.trace.is_some() {
                &raw mut (*page).aux_head
            } else {
                &raw mut (*page).data_head
            })
        };
        head.load(Ordering::Acquire) != 0
    }

    /// The bytes of the records that have come since the last call.
    pub fn take_records(&mut self) -> Vec<u8> {
        let (page, room) = (self.control_page(), self.records.length - page_size());
        // SAFETY: the head and the tail are aligned, and only accessed atomically. Each offset is within the mapping,
        // and the kernel writes nothing between the tail and the head until the tail has moved.
        unsafe {
            let [head, tail] =
                [&raw mut (*page).data_head, &raw mut (*page).data_tail].map(|word| AtomicU64::from_ptr(word));
            let (data, end) = (page.cast::<u8>().add(page_size()), head.load(Ordering::Acquire));
            let bytes =
                (tail.load(Ordering::Relaxed)..end).map(|at| data.add(at as usize & (room - 1)).read()).collect();
            tail.store(end, Ordering::Release);
            bytes
        }
    }

    fn control_page(&self) -> *mut perf_event_mmap_page {
        self.records.start.as_ptr().cast()
    }
}

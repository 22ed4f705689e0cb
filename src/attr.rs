//! lspmu's own view of `perf_event_attr`.

use perf_event_open_sys::bindings::{self, perf_event_attr};
use serde::Serialize;

use crate::bits::Words;
use crate::bits_as_json::hex;

pub(crate) const TYPE_HARDWARE: u32 = bindings::PERF_TYPE_HARDWARE;
pub(crate) const TYPE_SOFTWARE: u32 = bindings::PERF_TYPE_SOFTWARE;
pub(crate) const TYPE_TRACEPOINT: u32 = bindings::PERF_TYPE_TRACEPOINT;
pub(crate) const TYPE_CACHE: u32 = bindings::PERF_TYPE_HW_CACHE;
pub(crate) const TYPE_RAW: u32 = bindings::PERF_TYPE_RAW;
pub(crate) const TYPE_BREAKPOINT: u32 = bindings::PERF_TYPE_BREAKPOINT;

pub(crate) const MAX_PRECISE: u8 = 3;

/// The members of `perf_event_attr` that a name, a probe or an open plan sets. All others are zero.
///
/// Each has the meaning that perf_event_open(2) gives it, and the members that share a union have accessors.
/// With the cargo feature `perf-event-open-sys`, `to_sys` makes that crate's struct. [`Attr::to_bytes`] serves
/// any other binding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Attr {
    /// The PMU's type number. `None` when the PMU is absent and only its sysfs folder could tell.
    #[serde(rename = "type")]
    pub type_id: Option<u32>,
    /// Selects the event.
    #[serde(serialize_with = "hex")]
    pub config: u64,
    /// Extends `config`. For a breakpoint it is `bp_addr`.
    #[serde(serialize_with = "hex")]
    pub config1: u64,
    /// Extends `config1`. For a breakpoint it is `bp_len`.
    #[serde(serialize_with = "hex")]
    pub config2: u64,
    /// Extends `config2`.
    #[serde(serialize_with = "hex")]
    pub config3: u64,
    /// Extends `config3`.
    #[serde(serialize_with = "hex")]
    pub config4: u64,
    /// Leaves out user mode.
    pub exclude_user: bool,
    /// Leaves out kernel mode.
    pub exclude_kernel: bool,
    /// Leaves out the hypervisor.
    pub exclude_hv: bool,
    /// Leaves out the idle task.
    pub exclude_idle: bool,
    /// Counts only inside guests.
    pub exclude_host: bool,
    /// Counts only outside guests.
    pub exclude_guest: bool,
    /// Leaves user frames out of call chains.
    pub exclude_callchain_user: bool,
    /// Leaves kernel frames out of call chains.
    #[serde(skip_serializing_if = "is_zero")]
    pub exclude_callchain_kernel: bool,
    /// How little a sample's address may skid, from 0 to 3.
    pub precise_ip: u8,
    /// Events between samples, or samples per second when `freq` is set. 0 only counts.
    pub sample_period: u64,
    /// Makes `sample_period` the `sample_freq` that it shares a union with.
    pub freq: bool,
    /// The `PERF_SAMPLE_*` values that each sample records.
    #[serde(serialize_with = "hex")]
    pub sample_type: u64,
    /// Keeps the event on the PMU at all times.
    pub pinned: bool,
    /// Keeps other groups off the PMU while this one runs.
    pub exclusive: bool,
    /// A breakpoint's `HW_BREAKPOINT_*` access bits.
    pub bp_type: u32,
    /// The `PERF_SAMPLE_BRANCH_*` values that choose the branches in a branch stack.
    #[serde(serialize_with = "hex", skip_serializing_if = "is_zero")]
    pub branch_sample_type: u64,
    /// The user-mode registers that each sample records, a bit for each in `asm/perf_regs.h`.
    #[serde(serialize_with = "hex", skip_serializing_if = "is_zero")]
    pub sample_regs_user: u64,
    /// The registers that each sample records as they were at the event, in whichever mode.
    #[serde(serialize_with = "hex", skip_serializing_if = "is_zero")]
    pub sample_regs_intr: u64,
    /// How many bytes of the user stack each sample records.
    #[serde(skip_serializing_if = "is_zero")]
    pub sample_stack_user: u32,
    /// The `PERF_FORMAT_*` values that `read(2)` gives. Only an open plan sets this and the next three.
    #[serde(serialize_with = "hex", skip_serializing_if = "is_zero")]
    pub read_format: u64,
    /// Opens the event stopped.
    #[serde(skip_serializing_if = "is_zero")]
    pub disabled: bool,
    /// Also follows the threads and children that the task starts.
    #[serde(skip_serializing_if = "is_zero")]
    pub inherit: bool,
    /// Starts the event when the task runs a new program.
    #[serde(skip_serializing_if = "is_zero")]
    pub enable_on_exec: bool,
}

fn is_zero<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Attr {
    /// The number of events between samples. `None` if it only counts, or samples by frequency.
    pub fn period(&self) -> Option<u64> {
        (self.sample_period != 0 && !self.freq).then_some(self.sample_period)
    }

    /// The number of samples a second, `sample_freq`. `None` if it only counts, or samples by period.
    pub fn frequency(&self) -> Option<u64> {
        (self.sample_period != 0 && self.freq).then_some(self.sample_period)
    }

    /// The address that a breakpoint watches. `None` for any other event.
    pub fn bp_addr(&self) -> Option<u64> {
        self.is(TYPE_BREAKPOINT).then_some(self.config1)
    }

    /// How many bytes a breakpoint watches. `None` for any other event.
    pub fn bp_len(&self) -> Option<u64> {
        self.is(TYPE_BREAKPOINT).then_some(self.config2)
    }

    /// The struct to pass to `perf_event_open`, with its `size` filled in, or `None` if the type is not known.
    ///
    /// It takes the cargo feature `perf-event-open-sys`, which also re-exports that crate.
    ///
    /// ```
    /// use lspmu::perf_event_open_sys::bindings::PERF_TYPE_SOFTWARE;
    ///
    /// let event = lspmu::Catalog::live()?.resolve("task-clock:u")?;
    /// let mut attr = event.encodings[0].attr.to_sys().expect("software events have a fixed type");
    /// assert_eq!((attr.type_, attr.exclude_kernel()), (PERF_TYPE_SOFTWARE, 1));
    /// attr.set_mmap(1); // the rest is yours to set
    /// # Ok::<(), lspmu::Error>(())
    /// ```
    #[cfg(feature = "perf-event-open-sys")]
    pub fn to_sys(&self) -> Option<perf_event_attr> {
        self.to_raw()
    }

    /// The `struct perf_event_attr` to pass to `perf_event_open`, with its `size` filled in, or
    /// `None` if the type is not known.
    ///
    /// The struct only ever grows at its end. To get a binding's own type, copy as many bytes as
    /// both have into a zeroed one, and set `size` to that type's.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        self.to_raw().map(|raw| crate::sys::bytes_of(&raw))
    }

    pub(crate) fn to_raw(self) -> Option<perf_event_attr> {
        let mut raw = perf_event_attr {
            type_: self.type_id?,
            size: size_of::<perf_event_attr>() as u32,
            config: self.config,
            config3: self.config3,
            config4: self.config4,
            sample_type: self.sample_type,
            read_format: self.read_format,
            bp_type: self.bp_type,
            branch_sample_type: self.branch_sample_type,
            sample_regs_user: self.sample_regs_user,
            sample_regs_intr: self.sample_regs_intr,
            sample_stack_user: self.sample_stack_user,
            ..Default::default()
        };
        raw.config1 = self.config1;
        raw.config2 = self.config2;
        raw.sample_period = self.sample_period;
        raw.set_exclude_user(self.exclude_user.into());
        raw.set_exclude_kernel(self.exclude_kernel.into());
        raw.set_exclude_hv(self.exclude_hv.into());
        raw.set_exclude_idle(self.exclude_idle.into());
        raw.set_exclude_host(self.exclude_host.into());
        raw.set_exclude_guest(self.exclude_guest.into());
        raw.set_exclude_callchain_user(self.exclude_callchain_user.into());
        raw.set_exclude_callchain_kernel(self.exclude_callchain_kernel.into());
        raw.set_precise_ip(self.precise_ip.into());
        raw.set_freq(self.freq.into());
        raw.set_pinned(self.pinned.into());
        raw.set_exclusive(self.exclusive.into());
        raw.set_disabled(self.disabled.into());
        raw.set_inherit(self.inherit.into());
        raw.set_enable_on_exec(self.enable_on_exec.into());
        Some(raw)
    }

    pub(crate) fn new(type_id: Option<u32>, words: Words) -> Self {
        let mut attr = Self { type_id, ..Self::default() };
        attr.set_words(words);
        attr
    }

    pub(crate) fn of(type_id: u32, config: u64) -> Self {
        Self { type_id: Some(type_id), config, ..Self::default() }
    }

    /// An event that counts nothing, and that anyone may open. Its time is kept like any event's.
    pub(crate) fn dummy() -> Self {
        Self::of(TYPE_SOFTWARE, bindings::PERF_COUNT_SW_DUMMY.into()).user_only()
    }

    pub(crate) fn words(&self) -> Words {
        [self.config, self.config1, self.config2, self.config3, self.config4]
    }

    pub(crate) fn set_words(&mut self, words: Words) {
        [self.config, self.config1, self.config2, self.config3, self.config4] = words;
    }

    /// Whether anything but the choice of event is set.
    pub(crate) fn has_modifiers(&self) -> bool {
        *self != Self::new(self.type_id, self.words())
    }

    pub(crate) fn is(&self, type_id: u32) -> bool {
        self.type_id == Some(type_id)
    }

    /// Whether it is one of the kernel's software events in the wide sense, which never wait for a counter.
    pub(crate) fn is_software(&self) -> bool {
        matches!(self.type_id, Some(TYPE_SOFTWARE | TYPE_TRACEPOINT | TYPE_BREAKPOINT))
    }

    /// For a generic hardware or cache event, its type and its config less the core PMU's type.
    pub(crate) fn generic_hardware(&self) -> Option<(u32, u64)> {
        let type_id = self.type_id.filter(|&id| id == TYPE_HARDWARE || id == TYPE_CACHE)?;
        Some((type_id, self.config & u64::from(u32::MAX)))
    }

    /// Whether it is a breakpoint in the kernel's half of the address space.
    pub(crate) fn watches_kernel_address(&self) -> bool {
        self.is(TYPE_BREAKPOINT) && self.config1.leading_zeros() == 0
    }

    /// Whether it leaves out user mode, kernel mode or the hypervisor.
    pub(crate) fn leaves_out_a_mode(&self) -> bool {
        self.exclude_user || self.exclude_kernel || self.exclude_hv
    }

    /// The same event, counted in the modes in which `other` is.
    pub(crate) fn with_modes_of(self, other: &Self) -> Self {
        let Self { exclude_user, exclude_kernel, exclude_hv, exclude_idle, exclude_host, exclude_guest, .. } = *other;
        Self { exclude_user, exclude_kernel, exclude_hv, exclude_idle, exclude_host, exclude_guest, ..self }
    }

    pub(crate) fn in_every_mode(self) -> Self {
        Self { exclude_user: false, exclude_kernel: false, exclude_hv: false, ..self }
    }

    pub(crate) fn user_only(self) -> Self {
        Self { exclude_kernel: true, exclude_hv: true, ..self }
    }
}

//! Merges an event into the client's `perf_event_attr`, and leaves the rest of that as it is.

use super::lookup::Encoded;
use crate::error::{Error, Result};
use crate::modifiers::{Levels, Modifier};
use crate::pmus::Source;

/// The attr up to the end of `config4`.
const SIZE: usize = 144;
/// Where its members are. The kernel never moves one.
const TYPE: usize = 0;
const CONFIGS: [usize; 5] = [8, 56, 64, 128, 136];
const PERIOD: usize = 16;
const FLAGS: usize = 40;
const BREAKPOINT_TYPE: usize = 52;

/// A bit-field among the flags: its position and its width.
#[derive(Clone, Copy)]
struct Flag(u32, u32);

const PINNED: Flag = Flag(2, 1);
const EXCLUSIVE: Flag = Flag(3, 1);
const EXCLUDE_USER: Flag = Flag(4, 1);
const EXCLUDE_KERNEL: Flag = Flag(5, 1);
const EXCLUDE_HYPERVISOR: Flag = Flag(6, 1);
const EXCLUDE_IDLE: Flag = Flag(7, 1);
const FREQUENCY: Flag = Flag(10, 1);
const PRECISE: Flag = Flag(15, 2);
const EXCLUDE_HOST: Flag = Flag(19, 1);
const EXCLUDE_GUEST: Flag = Flag(20, 1);

impl Flag {
    /// C compilers fill a word with bit-fields from the end that comes first in memory.
    fn shift(self) -> u32 {
        if cfg!(target_endian = "big") { 64 - self.0 - self.1 } else { self.0 }
    }

    fn mask(self) -> u64 {
        ((1 << self.1) - 1) << self.shift()
    }
}

/// A copy of the client's attr, so that a refusal leaves the original alone.
pub struct AttrBytes {
    bytes: [u8; SIZE],
    /// How many of them the client's has.
    length: usize,
}

impl AttrBytes {
    /// How many bytes to read and write of an attr with this `size` member.
    pub fn length_for(size: u32) -> usize {
        const FIRST_SIZE: usize = 64;
        if size == 0 { FIRST_SIZE } else { SIZE.min(size as usize) }
    }

    pub fn new(original: &[u8]) -> Self {
        let mut bytes = [0; SIZE];
        bytes[..original.len()].copy_from_slice(original);
        Self { bytes, length: original.len() }
    }

    /// `TooSmall` if the client's attr lacks a member that is set, since without it another event would be counted.
    pub fn for_client(&self) -> Result<&[u8]> {
        let (held, lost) = self.bytes.split_at(self.length);
        if *lost == [0; SIZE][self.length..] { Ok(held) } else { Err(Error::TooSmall) }
    }

    /// The value that libpfm's full name gives a modifier. It gives a period as a frequency too.
    pub(super) fn shown_for(&self, modifier: Modifier) -> Option<u64> {
        let value = |flag: Flag| (self.word(FLAGS) & flag.mask()) >> flag.shift();
        match modifier {
            Modifier::Period | Modifier::Frequency => Some(self.word(PERIOD)).filter(|&period| period != 0),
            Modifier::Precise | Modifier::HardwareSampling => Some(value(PRECISE)),
            Modifier::Exclusive => Some(value(EXCLUSIVE)),
            Modifier::Guest => Some(1 - value(EXCLUDE_GUEST)),
            Modifier::Host => Some(1 - value(EXCLUDE_HOST)),
            _ => None,
        }
    }

    fn word(&self, offset: usize) -> u64 {
        u64::from_ne_bytes(std::array::from_fn(|index| self.bytes[offset + index]))
    }

    fn put<const N: usize>(&mut self, offset: usize, bytes: [u8; N]) {
        self.bytes[offset..offset + N].copy_from_slice(&bytes);
    }

    fn set(&mut self, flag: Flag, value: impl Into<u64>) {
        self.put(FLAGS, (self.word(FLAGS) & !flag.mask() | value.into() << flag.shift()).to_ne_bytes());
    }

    /// A period cannot follow a frequency, and a frequency can follow neither.
    fn set_period(&mut self, value: u64, is_frequency: bool) -> Result<()> {
        let is_taken = if is_frequency { self.word(PERIOD) != 0 } else { self.word(FLAGS) & FREQUENCY.mask() != 0 };
        if is_taken {
            return Err(Error::AttributeValue);
        }
        self.put(PERIOD, value.to_ne_bytes());
        self.set(FREQUENCY, is_frequency);
        Ok(())
    }
}

impl Encoded<'_> {
    pub fn merge_into(&self, out: &mut AttrBytes, default: Levels) -> Result<()> {
        let attr = &self.attr;
        out.put(TYPE, attr.type_id.ok_or(Error::NotSupported)?.to_ne_bytes());
        // libpfm leaves the further words alone unless the event uses them, or is a raw code.
        let always_written = if matches!(self.pmu.source, Source::Raw) { 3 } else { 1 };
        for (index, word) in [attr.config, attr.config1, attr.config2, attr.config3, attr.config4].iter().enumerate() {
            if index < always_written || *word != 0 {
                out.put(CONFIGS[index], word.to_ne_bytes());
            }
        }
        if attr.bp_type != 0 {
            out.put(BREAKPOINT_TYPE, attr.bp_type.to_ne_bytes());
        }
        self.merge_sampling(out)?;
        self.merge_exclusions(out, default);
        out.set(PINNED, self.modifiers.is_on(Modifier::Pinned));
        if self.modifiers.is_on(Modifier::Exclusive) {
            out.set(EXCLUSIVE, true);
        }
        Ok(())
    }

    fn merge_sampling(&self, out: &mut AttrBytes) -> Result<()> {
        if self.attr.sample_period != 0 {
            out.set_period(self.attr.sample_period, self.attr.freq)?;
        }
        for &(modifier, value) in &self.modifiers.named {
            if matches!(modifier, Modifier::Period | Modifier::Frequency) {
                out.set_period(value, modifier == Modifier::Frequency)?;
            }
        }
        if let Some(level) = self.modifiers.get(Modifier::Precise).or(self.modifiers.get(Modifier::HardwareSampling)) {
            out.set(PRECISE, level);
        }
        Ok(())
    }

    /// A PMU is never asked to leave out what it cannot.
    fn merge_exclusions(&self, out: &mut AttrBytes, default: Levels) {
        let (possible, wanted) = (self.traits().levels, self.levels(default));
        let exclusions =
            [(EXCLUDE_USER, Levels::USER), (EXCLUDE_KERNEL, Levels::KERNEL), (EXCLUDE_HYPERVISOR, Levels::HYPERVISOR)];
        for (flag, level) in exclusions {
            out.set(flag, possible.has(level) && !wanted.has(level));
        }
        // libpfm takes `mg` and `mh` as given whatever their values, and the host alone if neither is.
        let [guest, host] = [Modifier::Guest, Modifier::Host].map(|side| self.modifiers.get(side).is_some());
        out.set(EXCLUDE_GUEST, possible.has(Levels::USER) && !guest);
        out.set(EXCLUDE_HOST, possible.has(Levels::KERNEL) && guest && !host);
        if self.modifiers.leave_out_idle() {
            out.set(EXCLUDE_IDLE, true);
        }
    }
}

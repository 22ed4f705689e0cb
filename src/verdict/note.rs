//! What the prober and the counters have to say besides a mark or a count, and its wording.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Note {
    /// The mark comes from sysfs and the settings. This holds what an open would have done.
    NotOpened(&'static str),
    GivesNoCount,
    CountsOnlyWhenPrecise,
    CountedImprecisely,
    PreciseLevelIgnored,
    UnknownTracepoint,
    SlotsMultiplexed,
    SharesOfSeveralCores,
    GuestsLeftOut,
    TraceNotVerified,
    CarriedInTrace,
    SampledByIbs,
    FaultBeforeMapping,
    AddressOfUnmarkedEvent,
    /// `fit` planned with this many counters.
    CountersAssumed(u32),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotOpened(effect) => write!(f, "marked from sysfs and not opened, since an open {effect}"),
            Self::GivesNoCount => f.write_str("it gives samples or a trace, and no count"),
            Self::CountsOnlyWhenPrecise => {
                f.write_str("the CPU counts this event properly only while it is sampled precisely")
            }
            Self::CountedImprecisely => {
                f.write_str("it is counted without its precise level, at which this CPU gives only samples")
            }
            Self::UnknownTracepoint => f.write_str(
                "tracefs does not say which tracepoint this is; in user mode only those of `syscalls` and uprobes count",
            ),
            Self::SlotsMultiplexed => f.write_str(
                "top-down events in different groups or modes are multiplexed on the one `slots` counter, so they are \
                 estimates that do not add up",
            ),
            Self::SharesOfSeveralCores => f.write_str(
                "it is summed over every core type, and `slots` is not; for shares of `slots`, name its PMU, as in \
                 cpu_core/topdown-retiring/",
            ),
            Self::PreciseLevelIgnored => {
                f.write_str("this PMU accepts any precise level, and its samples are no more exact for it")
            }
            Self::GuestsLeftOut => {
                f.write_str("it opens only with exclude_guest, so what virtual machines do is not counted")
            }
            Self::TraceNotVerified => f.write_str("it was not run, since no buffer for its trace could be mapped"),
            Self::CarriedInTrace => {
                f.write_str("SPE writes these features to its trace in the AUX buffer, which must be decoded")
            }
            Self::SampledByIbs => f.write_str(
                "at this precise level the event is sampled by IBS, and only the samples of loads and stores tell of data",
            ),
            Self::FaultBeforeMapping => f.write_str(
                "`page-faults` fires before the page is mapped, so most physical addresses are 0; `minor-faults` fires after",
            ),
            Self::AddressOfUnmarkedEvent => f.write_str(
                "the event marks no instruction, so the address is a recent access's, and may be another instruction's",
            ),
            Self::CountersAssumed(count) => {
                write!(f, "the tables do not say how many counters the PMU has, so the plan assumes {count}")
            }
        }
    }
}

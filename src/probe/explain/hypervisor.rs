//! What a hypervisor keeps from its guests.

use crate::verdict::{Cause, Facility, Remedy, Verdict};

pub(crate) fn filtered() -> Verdict {
    kept_at_zero("this virtual machine's hypervisor lets the event open, and keeps it from counting")
}

pub(crate) fn pmu_counts_nothing() -> Verdict {
    kept_at_zero("this virtual machine's PMU counts nothing: even cycles and instructions stay at 0")
}

pub(crate) fn energy_stays_at_zero() -> Verdict {
    kept_at_zero("this virtual machine has no energy counters; the driver lists this one unchecked, and it stays at 0")
}

fn kept_at_zero(message: &str) -> Verdict {
    Verdict::unsupported(Cause::Filtered, message).with_remedy(fuller_pmu())
}

pub(crate) fn needs_hidden(facility: Facility) -> Verdict {
    Verdict::unsupported(Cause::NotImplemented, format!("the event needs {}", facility.as_lacking()))
        .with_remedy(fuller_pmu())
}

/// No setting within the guest helps.
pub(crate) fn fuller_pmu() -> Remedy {
    Remedy::in_words("use a larger or a metal instance, or raise the provider's PMU setting for this virtual machine")
}

/// For one of Arm's common events that sysfs does not list. A guest cannot tell why.
pub(crate) fn not_listed_for_guest() -> Verdict {
    let message = "this virtual machine's core does not report the event, so it would only count 0: either the core \
                   lacks it or the hypervisor filters it";
    Verdict::unsupported(Cause::NotImplemented, message)
}

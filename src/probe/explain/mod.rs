//! Causes in words, each with the smallest change that removes it. `absence.rs` is for what the
//! machine or its kernel lacks, `hypervisor.rs` for what a guest is not given, `privilege.rs` for who refuses,
//! `resources.rs` for what is taken, and `sampling.rs` for sample features and rates.

mod absence;
mod commands;
mod container;
mod hypervisor;
mod privilege;
mod resources;
mod sampling;

pub(super) use absence::{
    beyond_driver, beyond_precise, kernel_mode_left_out, missing_pmu, modes_not_told_apart, needs_parameters,
    newer_kernel, no_breakpoints, no_counting, no_generic_event, no_such_cores, not_recorded, only_by_its_own_name,
    other_cpu, other_machine, unmapped_generic,
};
pub(super) use hypervisor::{
    energy_stays_at_zero, filtered, fuller_pmu, needs_hidden, not_listed_for_guest, pmu_counts_nothing,
};
pub(crate) use privilege::late_refusal;
pub(super) use privilege::{Shortfall, lack_of_privilege, lower_paranoid, no_tracefs, open_tracefs};
pub(super) use resources::{
    busy, never_scheduled, no_descriptors, offline, outside_cpuset, outside_target, stop_watchdog,
};
pub(super) use sampling::{Lack, feature_refused, features_clash, not_carried, too_frequent};

//! One way to open an event.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Way {
    /// It watches a whole CPU, and not the calling thread.
    pub cpu_wide: bool,
    pub sample: bool,
    /// The probe leaves kernel mode out, which the name did not.
    pub user_only: bool,
    /// The probe leaves virtual machines out, which the name did not.
    pub host_only: bool,
}

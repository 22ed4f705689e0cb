//! The capabilities that perf events can need.

use serde::{Deserialize, Serialize};

use crate::text::display_as_serialized;

/// A capability of Linux that perf events can need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Capability {
    /// `CAP_PERFMON`, which Linux has from 5.8.
    #[serde(rename = "CAP_PERFMON")]
    Perfmon,
    /// `CAP_SYS_ADMIN`.
    #[serde(rename = "CAP_SYS_ADMIN")]
    SysAdmin,
}

display_as_serialized!(Capability);

impl Capability {
    /// As `docker run --cap-add` takes it.
    pub(crate) fn short_name(self) -> &'static str {
        match self {
            Self::Perfmon => "PERFMON",
            Self::SysAdmin => "SYS_ADMIN",
        }
    }
}

//! Who designed a CPU.

use std::fmt;

/// The designer of a CPU's monitoring hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Vendor {
    /// Intel.
    Intel,
    /// AMD, and Hygon.
    Amd,
    /// Arm, and all who build to its architecture.
    Arm,
    /// IBM's POWER.
    Power,
    /// IBM Z.
    S390,
    /// RISC-V.
    RiscV,
}

impl Vendor {
    const ALL: [Self; 6] = [Self::Intel, Self::Amd, Self::Arm, Self::Power, Self::S390, Self::RiscV];

    /// The vendor that the files of `data/` call `key`.
    pub(crate) fn from_key(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|vendor| vendor.key() == key)
    }

    pub(crate) fn key(self) -> &'static str {
        self.key_and_name().0
    }

    fn key_and_name(self) -> (&'static str, &'static str) {
        match self {
            Self::Intel => ("intel", "Intel"),
            Self::Amd => ("amd", "AMD"),
            Self::Arm => ("arm", "Arm"),
            Self::Power => ("powerpc", "POWER"),
            Self::S390 => ("s390", "IBM Z"),
            Self::RiscV => ("riscv", "RISC-V"),
        }
    }
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key_and_name().1)
    }
}

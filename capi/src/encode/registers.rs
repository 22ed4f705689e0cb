//! The values of a PMU's own registers: the encoding for `PFM_OS_NONE`.

use super::lookup::Encoded;
use crate::modifiers::{Levels, Modifier};
use crate::pmus::{PmuType, Register};

const X86_USER: u64 = 1 << 16;
const X86_KERNEL: u64 = 1 << 17;
const X86_INTERRUPT_AND_ENABLE: u64 = 1 << 20 | 1 << 22;
const AMD_GUEST: u64 = 1 << 40;
const AMD_HOST: u64 = 1 << 41;
/// These three are where libpfm has them. Arm's manual has the last two the other way round.
const ARM_NO_HYPERVISOR: u64 = 1 << 27;
const ARM_NO_KERNEL: u64 = 1 << 30;
const ARM_NO_USER: u64 = 1 << 31;

impl Encoded<'_> {
    /// The control register, and then any further ones, such as an offcore mask or a filter.
    pub fn registers(&self, default: Levels) -> Vec<u64> {
        let (attr, traits) = (&self.attr, self.traits());
        let mut codes =
            vec![attr.config | self.control_bits(default), attr.config1, attr.config2, attr.config3, attr.config4];
        // Intel's cache boxes have two filter registers, which the driver takes from the halves of config1.
        let has_two_filters = self.pmu.name.contains("_unc_c") && traits.kind == PmuType::Uncore;
        if has_two_filters && attr.config2 == 0 {
            (codes[1], codes[2]) = (attr.config1 & u64::from(u32::MAX), attr.config1 >> 32);
        }
        codes.truncate(codes.iter().rposition(|code| *code != 0).unwrap_or(0) + 1);
        codes
    }

    fn control_bits(&self, default: Levels) -> u64 {
        let (traits, levels) = (self.traits(), self.levels(default));
        let bit_if = |is_set: bool, bit: u64| if is_set { bit } else { 0 };
        let x86 = |levels: Levels| {
            X86_INTERRUPT_AND_ENABLE
                | bit_if(levels.has(Levels::USER), X86_USER)
                | bit_if(levels.has(Levels::KERNEL), X86_KERNEL)
        };
        match traits.register {
            Register::Plain => 0,
            Register::Intel => x86(Levels(levels.0 & traits.levels.0)),
            Register::Amd => {
                x86(levels)
                    | bit_if(levels.has(Levels::HYPERVISOR), AMD_HOST)
                    | bit_if(self.modifiers.is_on(Modifier::AmdGuest), AMD_GUEST)
            }
            Register::Arm => {
                bit_if(!levels.has(Levels::USER), ARM_NO_USER)
                    | bit_if(!levels.has(Levels::KERNEL), ARM_NO_KERNEL)
                    | bit_if(!levels.has(Levels::HYPERVISOR), ARM_NO_HYPERVISOR)
            }
        }
    }
}

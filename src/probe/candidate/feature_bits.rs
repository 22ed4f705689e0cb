//! The members of an attr that ask for each sample feature.

use perf_event_open_sys::bindings::{
    PERF_SAMPLE_ADDR, PERF_SAMPLE_BRANCH_ANY, PERF_SAMPLE_BRANCH_KERNEL, PERF_SAMPLE_BRANCH_STACK,
    PERF_SAMPLE_BRANCH_USER, PERF_SAMPLE_CALLCHAIN, PERF_SAMPLE_DATA_SRC, PERF_SAMPLE_PHYS_ADDR, PERF_SAMPLE_REGS_INTR,
    PERF_SAMPLE_REGS_USER, PERF_SAMPLE_STACK_USER, PERF_SAMPLE_WEIGHT,
};

use crate::attr::Attr;
use crate::verdict::SampleFeature;

/// As much as `perf record --call-graph dwarf` takes.
const USER_STACK_BYTES: u32 = 8192;

/// `attr` has its final exclude bits.
pub(super) fn ask_for(feature: SampleFeature, attr: &mut Attr) {
    let sample_type = match feature {
        SampleFeature::BranchStack => {
            let user = if attr.exclude_user { 0 } else { PERF_SAMPLE_BRANCH_USER };
            let kernel = if attr.exclude_kernel { 0 } else { PERF_SAMPLE_BRANCH_KERNEL };
            attr.branch_sample_type = (PERF_SAMPLE_BRANCH_ANY | user | kernel).into();
            PERF_SAMPLE_BRANCH_STACK
        }
        SampleFeature::CallChain => {
            // Kernel frames take the privilege of kernel mode, even where the event leaves that out.
            attr.exclude_callchain_kernel = attr.exclude_kernel;
            PERF_SAMPLE_CALLCHAIN
        }
        SampleFeature::UserStack => {
            (attr.sample_stack_user, attr.sample_regs_user) = (USER_STACK_BYTES, general_registers());
            PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_USER
        }
        SampleFeature::Registers => {
            (attr.sample_regs_intr, attr.sample_regs_user) = (general_registers(), general_registers());
            PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_REGS_USER
        }
        SampleFeature::Address => PERF_SAMPLE_ADDR,
        SampleFeature::PhysicalAddress => PERF_SAMPLE_PHYS_ADDR,
        SampleFeature::DataSource => PERF_SAMPLE_DATA_SRC,
        SampleFeature::Weight => PERF_SAMPLE_WEIGHT,
    };
    attr.sample_type |= u64::from(sample_type);
}

/// A bit for each register of this architecture's `asm/perf_regs.h` that every CPU has.
fn general_registers() -> u64 {
    let first = |count: u32| (1 << count) - 1;
    match std::env::consts::ARCH {
        // A 64-bit kernel refuses ds, es, fs and gs (`perf_reg_validate`).
        "x86_64" => first(24) & !0xf000,
        "x86" => first(12),
        "aarch64" => first(33),
        "s390x" => first(34),
        // As far as the condition register.
        "powerpc" | "powerpc64" => first(39),
        "riscv32" | "riscv64" | "loongarch64" => first(32),
        _ => first(16),
    }
}

//! The members of a `perf_event_attr`, as both text and code name them.

use lspmu::Attr;

/// The members of an attr under their C names: `config`, and the others that are not zero.
pub fn attr_members(attr: &Attr) -> Vec<(&'static str, Member)> {
    let is_breakpoint = attr.bp_type != 0;
    let numbers = [
        (if is_breakpoint { "bp_addr" } else { "config1" }, Member::Word(attr.config1)),
        (if is_breakpoint { "bp_len" } else { "config2" }, Member::Word(attr.config2)),
        ("config3", Member::Word(attr.config3)),
        ("config4", Member::Word(attr.config4)),
        ("bp_type", Member::Number(attr.bp_type.into())),
        (if attr.freq { "sample_freq" } else { "sample_period" }, Member::Number(attr.sample_period)),
        ("sample_type", Member::Word(attr.sample_type)),
        ("branch_sample_type", Member::Word(attr.branch_sample_type)),
        ("sample_regs_user", Member::Word(attr.sample_regs_user)),
        ("sample_regs_intr", Member::Word(attr.sample_regs_intr)),
        ("sample_stack_user", Member::Number(attr.sample_stack_user.into())),
        ("precise_ip", Member::BitField(attr.precise_ip)),
    ];
    let flags = [
        ("freq", attr.freq),
        ("exclude_user", attr.exclude_user),
        ("exclude_kernel", attr.exclude_kernel),
        ("exclude_hv", attr.exclude_hv),
        ("exclude_idle", attr.exclude_idle),
        ("exclude_host", attr.exclude_host),
        ("exclude_guest", attr.exclude_guest),
        ("exclude_callchain_user", attr.exclude_callchain_user),
        ("exclude_callchain_kernel", attr.exclude_callchain_kernel),
        ("pinned", attr.pinned),
        ("exclusive", attr.exclusive),
    ];
    let optional = numbers.into_iter().chain(flags.map(|(name, set)| (name, Member::BitField(set.into()))));
    let is_set =
        |(_, member): &(_, Member)| !matches!(member, Member::Word(0) | Member::Number(0) | Member::BitField(0));
    [("config", Member::Word(attr.config))].into_iter().chain(optional.filter(is_set)).collect()
}

/// The value of a member. A `Word` is shown in hex, and Rust sets a `BitField` through a method.
#[derive(Clone, Copy)]
pub enum Member {
    Word(u64),
    Number(u64),
    BitField(u8),
}

impl std::fmt::Display for Member {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Word(word) => write!(f, "{word:#x}"),
            Self::Number(number) => write!(f, "{number}"),
            Self::BitField(bits) => write!(f, "{bits}"),
        }
    }
}

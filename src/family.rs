//! How the instances of a PMU are named.
use crate::text::Cut;

/// What Intel's uncore driver calls a box that it knows only by number.
pub(crate) const UNNAMED_BOX: &str = "uncore_type";

/// The name that the instances of a PMU share: `uncore_imc` for `uncore_imc_3`.
///
/// A hex suffix needs three digits, or `amd_df` would be instance 0xdf of `amd`. The first number of an unnamed box
/// is its kind, so `uncore_type_5` is a family of its own.
pub(crate) fn family_of(name: &str) -> &str {
    let separator = name.bytes().rposition(|byte| byte == b'_');
    separator
        .filter(|&at| at > 0 && name[..at] != *UNNAMED_BOX && is_instance_suffix(&name[at + 1..]))
        .map_or(name, |at| &name[..at])
}

pub(crate) fn is_instance_suffix(suffix: &str) -> bool {
    let all = |test: fn(&u8) -> bool| suffix.as_bytes().iter().all(test);
    !suffix.is_empty() && all(u8::is_ascii_digit) || suffix.len() >= 3 && all(u8::is_ascii_hexdigit)
}

/// Whether a table's name for a PMU stands for this name in sysfs, by perf's rule: the name may go on
/// with an instance number, and a comma stands for a number in the middle, as in `hisi_sccl,ddrc`.
pub(crate) fn is_for_pmu(in_table: &str, name: &str) -> bool {
    let mut rest = name;
    for piece in in_table.pieces(b',') {
        if rest.len() < name.len() {
            rest = rest.trim_start_matches(|c: char| c.is_ascii_digit());
            rest = rest.strip_prefix('_').unwrap_or(rest);
        }
        match rest.strip_prefix(piece) {
            Some(after) => rest = after,
            None => return false,
        }
    }
    let numbered = in_table.ends_with(|c: char| c.is_ascii_digit());
    rest.is_empty()
        || match rest.strip_prefix('_') {
            Some(suffix) => suffix.pieces(b'_').all(is_instance_suffix),
            None => !numbered && rest.pieces(b'_').all(|number| number.parse::<u32>().is_ok()),
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_is_for_its_own_instances_only() {
        let is_for = is_for_pmu;
        assert!(is_for("uncore_imc", "uncore_imc_11"));
        assert!(is_for("imx8_ddr", "imx8_ddr0"));
        assert!(is_for("hisi_sccl,ddrc", "hisi_sccl3_ddrc2"));
        assert!(is_for("hisi_sccl,l3c", "hisi_sccl3_l3c10"));
        assert!(!is_for("uncore_imc", "uncore_imc_free_running_0"));
        assert!(!is_for("uncore_cbox_1", "uncore_cbox_10"));
        assert!(!is_for("hisi_sccl,ddrc", "hisi_sccl3_hha2"));
    }
}

//! The facts about a machine that the formulas of metrics use, such as `#num_cores`.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::cpu_id::CpuInfo;
use super::system::{System, Unit};
use crate::cpu_list::CpuList;

/// Each is named as in perf's formulas, and is `None` where it is not known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Constants {
    pub smt_on: Option<bool>,
    /// One more than the highest number of a CPU that is present.
    pub num_cpus: Option<u32>,
    pub num_cpus_online: Option<u32>,
    /// These three count only what has a CPU online.
    pub num_cores: Option<u32>,
    pub num_dies: Option<u32>,
    pub num_packages: Option<u32>,
    /// Whether the firmware describes persistent memory.
    pub has_pmem: Option<bool>,
    /// How many operations the first kind of Arm core can issue in a cycle. A snapshot has it among the PMU's files.
    #[serde(skip)]
    pub slots: Option<f64>,
    /// In Hz. As in perf, it is known only on Intel's CPUs.
    pub system_tsc_freq: Option<f64>,
}

impl Constants {
    /// All but `slots`. `stated_tsc_hz` is what the CPU itself says, if anything.
    pub(super) fn read(system: &System, cpu: &CpuInfo, stated_tsc_hz: Option<u64>) -> Self {
        let online = system.cpu_list("online");
        let count = |unit| count_units(system, online.as_ref()?, unit);
        let num_cpus_online = online.as_ref().map(|cpus| cpus.len() as u32);
        let (num_cores, num_packages) = (count(Unit::Core), count(Unit::Package));
        let smt_on = match system.text("sys/devices/system/cpu/smt/active") {
            Some(active) => Some(active == "1"),
            None => num_cores.zip(num_cpus_online).map(|(cores, cpus)| cores < cpus),
        };
        // Elsewhere older kernels have the file too, and make each CPU a die.
        let has_dies = cfg!(any(target_arch = "x86_64", target_arch = "s390x"));
        let is_intel = cpu.ids.first().is_some_and(|(_, id)| id.starts_with("GenuineIntel"));
        let tsc_hz = stated_tsc_hz.map(|hz| hz as f64).or_else(|| hz_in_name(cpu.name.as_deref()?));
        Self {
            smt_on,
            num_cpus: system.cpu_list("present").and_then(|cpus| cpus.iter().last()).map(|highest| highest + 1),
            num_cpus_online,
            num_cores,
            num_dies: has_dies.then(|| count(Unit::Die)).flatten().or(num_packages),
            num_packages,
            has_pmem: online.is_some().then(|| system.path("sys/firmware/acpi/tables/NFIT").exists()),
            slots: None,
            system_tsc_freq: tsc_hz.filter(|_| is_intel),
        }
    }
}

/// How many cores, dies or packages the CPUs are in. It reads one file for each.
fn count_units(system: &System, cpus: &CpuList, unit: Unit) -> Option<u32> {
    let (mut units, mut covered) = (0, HashSet::new());
    for cpu in cpus.iter() {
        if !covered.contains(&cpu) {
            covered.extend(system.cpus_sharing(unit, cpu)?.iter());
            units += 1;
        }
    }
    Some(units)
}

/// The nominal frequency in a name such as `Xeon(R) Gold 6148 CPU @ 2.40GHz`.
fn hz_in_name(name: &str) -> Option<f64> {
    let (_, frequency) = name.split_once(" @ ")?;
    let (ghz, _) = frequency.split_once("GHz")?;
    let hz = (ghz.trim().parse::<f64>().ok()? * 1e9).round();
    (hz.is_finite() && hz > 0.0).then_some(hz)
}

/// The time stamp counter's frequency by CPUID's leaf 0x15: the crystal's, times a ratio.
#[cfg(target_arch = "x86_64")]
pub(super) fn stated_tsc_hz() -> Option<u64> {
    use std::arch::x86_64::__cpuid;
    const TSC_LEAF: u32 = 0x15;
    if __cpuid(0).eax < TSC_LEAF {
        return None;
    }
    let leaf = __cpuid(TSC_LEAF);
    (u64::from(leaf.ecx) * u64::from(leaf.ebx)).checked_div(leaf.eax.into()).filter(|&hz| hz > 0)
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn stated_tsc_hz() -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn constants(files: &[(&str, &str)], cpuinfo: &str, stated_tsc_hz: Option<u64>) -> Constants {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in files {
            let path = root.path().join("sys/devices/system/cpu").join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Constants::read(&System::under(root.path()), &CpuInfo::parse(cpuinfo.as_bytes()), stated_tsc_hz)
    }

    #[test]
    fn units_are_counted_among_the_cpus_that_are_online() {
        let files = [
            ("online", "0-2,4"),
            ("present", "0-5"),
            ("cpu0/topology/thread_siblings_list", "0,2"),
            ("cpu1/topology/thread_siblings_list", "1"),
            ("cpu4/topology/thread_siblings_list", "4"),
            ("cpu0/topology/core_siblings_list", "0-2"),
            ("cpu4/topology/core_siblings_list", "4"),
        ];
        let expected = Constants {
            smt_on: Some(true),
            num_cpus: Some(6),
            num_cpus_online: Some(4),
            num_cores: Some(3),
            num_dies: Some(2),
            num_packages: Some(2),
            has_pmem: Some(false),
            ..Constants::default()
        };
        assert_eq!(constants(&files, "", None), expected);
        assert_eq!(constants(&[&files[..], &[("smt/active", "0")]].concat(), "", None).smt_on, Some(false));
        assert_eq!(constants(&[], "", None), Constants::default());
    }

    #[test]
    fn the_tsc_frequency_is_the_cpus_own_word_or_else_that_in_its_name() {
        let intel = "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 85\nmodel name : Xeon CPU @ 2.10GHz\n";
        let frequency = |cpuinfo: &str, stated| constants(&[], cpuinfo, stated).system_tsc_freq;
        assert_eq!(frequency(intel, Some(2_095_000_000)), Some(2.095e9));
        assert_eq!(frequency(intel, None), Some(2.1e9));
        assert_eq!(frequency(&intel.replace("GenuineIntel", "AuthenticAMD"), None), None);
    }
}

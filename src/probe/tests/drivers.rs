//! Answers as Linux 7.3 does, in the order of `perf_event_open`'s checks. It shares no rule with the prober.

use libc::{EACCES, EINVAL, ENOENT, EOPNOTSUPP, EPERM};

use super::script::{SYSCALL_TRACEPOINT, Setup};
use crate::Attr;
use crate::machine::{Host, Pmu};
use crate::probe::kernel::Experiment;
use crate::sys::Place;

const RAW_SAMPLE: u64 = 1 << 10;
const CALL_CHAIN: u64 = 1 << 5;
const BRANCH_STACK: u64 = 1 << 11;
const PHYSICAL_ADDRESS: u64 = 1 << 19;
const SLOTS: u64 = 0x400;
/// The PMUs of the software context, whose events can join any group.
const SOFTWARE_PMUS: [&str; 8] =
    ["software", "tracepoint", "breakpoint", "uprobe", "msr", "intel_pt", "intel_bts", "arm_spe_0"];

type Answer = Result<(), i32>;

pub struct Drivers<'a>(pub &'a Setup);

fn refuse_if(condition: bool, errno: i32) -> Answer {
    if condition { Err(errno) } else { Ok(()) }
}

fn is_outside(pmu: &Pmu, cpu: Option<u32>) -> bool {
    cpu.zip(pmu.identity().unwrap().cpus.as_ref()).is_some_and(|(cpu, cpus)| !cpus.contains(cpu))
}

fn is_share(attr: &Attr) -> bool {
    attr.generic_hardware().is_none() && attr.config & 0xf8ff == 0x8000
}

impl Drivers<'_> {
    fn host(&self) -> &Host {
        &self.0.script.host
    }

    fn is_before(&self, major: u32, minor: u32) -> bool {
        !self.host().kernel_is_at_least(major, minor)
    }

    fn side_effect(&self, happens: bool, what: &'static str) {
        self.0.side_effects.lock().unwrap().extend(happens.then_some(what));
    }

    /// `perf_allow_kernel` and its kin.
    fn allow(&self, highest_level: i32, errno: i32) -> Answer {
        refuse_if(!self.host().is_privileged() && self.host().paranoid > Some(highest_level), errno)
    }

    fn is_admin(&self) -> bool {
        self.host().cap_sys_admin && !self.host().user_namespace
    }

    /// `perf_init_event`
    fn pmu_of(&self, attr: &Attr) -> Result<&Pmu, i32> {
        let machine = self.0.catalog.machine();
        let with_type =
            |id: u64| machine.pmus.iter().find(|pmu| pmu.identity().is_some_and(|own| u64::from(own.type_id) == id));
        let pmu = match (attr.generic_hardware(), attr.config >> 32) {
            (Some(_), 0) => with_type(4).or(machine.core_pmus().next()),
            (Some(_), core) => with_type(core).filter(|pmu| !(pmu.name.starts_with("armv8") && self.is_before(6, 6))),
            (None, _) => with_type(attr.type_id.unwrap().into()),
        };
        pmu.map(|pmu| &**pmu).ok_or(ENOENT)
    }

    pub fn open(&self, attr: &Attr, place: Place, earlier: &[Attr]) -> Answer {
        let script = &self.0.script;
        script.refuses_all.map_or(Ok(()), Err)?;
        refuse_if(script.is_debian && self.host().paranoid > Some(2) && !self.is_admin(), EACCES)?;
        let has_kernel_frames = attr.sample_type & CALL_CHAIN != 0 && !attr.exclude_callchain_kernel;
        if !attr.exclude_kernel || has_kernel_frames || attr.sample_type & PHYSICAL_ADDRESS != 0 {
            self.allow(1, EACCES)?;
        }
        let pmu = self.pmu_of(attr)?;
        let goes_to_ibs = attr.precise_ip > 0 && self.0.catalog.machine().pmu("ibs_op").is_some();
        let records_branches = pmu.text("caps/branches").is_some() && !goes_to_ibs;
        refuse_if(attr.sample_type & BRANCH_STACK != 0 && !records_branches, EOPNOTSUPP)?;
        self.event_init(pmu, attr, place, earlier)?;
        refuse_if(script.has_mediated_guest && pmu.is_core && !attr.exclude_guest, EOPNOTSUPP)?;
        if place.thread.is_none() {
            self.allow(0, EACCES)?;
        }
        if let Some((cpu, errno)) = script.broken_cpu {
            refuse_if(place.cpu == Some(cpu), errno)?;
        }
        refuse_if(earlier.len() >= script.longest_group, libc::E2BIG)?;
        refuse_if(!earlier.is_empty() && (attr.pinned || attr.exclusive), EINVAL)?;
        let is_hardware = |pmu: &Pmu| !SOFTWARE_PMUS.contains(&pmu.name.as_str());
        let is_other_hardware =
            |other| self.pmu_of(other).is_ok_and(|other| other.name != pmu.name && is_hardware(other));
        refuse_if(is_hardware(pmu) && earlier.iter().any(is_other_hardware), EINVAL)
    }

    fn event_init(&self, pmu: &Pmu, attr: &Attr, place: Place, earlier: &[Attr]) -> Answer {
        let (samples, follows_task) = (attr.sample_period != 0, place.thread.is_some());
        // PERF_PMU_CAP_NO_EXCLUDE, which is checked after the driver has had its say.
        let no_excludes = refuse_if(attr.leaves_out_a_mode() || attr.exclude_guest, EINVAL);
        match pmu.name.as_str() {
            "software" | "intel_pt" => Ok(()),
            // `perf_trace_event_perm`
            "tracepoint" if attr.sample_type & RAW_SAMPLE == 0 => Ok(()),
            "tracepoint" if attr.config == SYSCALL_TRACEPOINT && follows_task => Ok(()),
            "tracepoint" => self.allow(-1, EPERM),
            // `hw_breakpoint_parse`
            "breakpoint" if attr.config1 >> 63 == 0 => Ok(()),
            "breakpoint" => refuse_if(attr.exclude_kernel, EINVAL).and(refuse_if(!self.is_admin(), EPERM)),
            "uprobe" => refuse_if(!self.is_admin(), EACCES),
            "msr" => refuse_if(samples, EINVAL).and(no_excludes),
            "intel_bts" => self.allow(1, EACCES),
            "ibs_op" | "ibs_fetch" => self.ibs_init(pmu, attr, place),
            "arm_spe_0" => refuse_if(is_outside(pmu, place.cpu), ENOENT),
            // `m1_pmu_set_event_filter`, in a kernel that is not at EL2
            "apple_icestorm_pmu" => refuse_if(!attr.exclude_guest, EOPNOTSUPP),
            "cpum_cf" => s390_init(attr),
            // `cfdiag_event_init`
            "cpum_cf_diag" => refuse_if(attr.leaves_out_a_mode() || attr.sample_type & RAW_SAMPLE == 0, EOPNOTSUPP),
            name if name.starts_with("armv8") => arm_init(pmu, attr, place),
            _ if pmu.is_core && pmu.layout().get("cmask").is_some() => self.x86_init(pmu, attr, place, earlier),
            // `pmu_sbi_device_probe`, for a CPU with and without an overflow interrupt
            "cpu" if self.0.script.system_files.iter().any(|(_, text)| text.contains("_sscofpmf")) => Ok(()),
            "cpu" if pmu.layout().get("firmware").is_some() => no_excludes.and(refuse_if(samples, EOPNOTSUPP)),
            // `power_pmu_event_init`
            "cpu" => refuse_if(attr.generic_hardware().is_some_and(|generic| generic > (0, 1)), EOPNOTSUPP),
            "thread_imc" => {
                refuse_if(!self.host().is_privileged(), EACCES)?;
                refuse_if(samples || !follows_task, EINVAL).and(no_excludes)
            }
            "vpa_dtl" => {
                refuse_if(!self.host().is_privileged(), EACCES).and(refuse_if(!samples, EOPNOTSUPP))?;
                self.side_effect(true, "vpa_dtl replaced a buffer");
                no_excludes
            }
            "amdgpu_0" => refuse_if(follows_task, EINVAL),
            name if name.starts_with("uncore_imc") && earlier.len() >= 4 => Err(EINVAL),
            name => self.uncore_init(name, attr, place).and(no_excludes),
        }
    }

    /// Any CPU will do: the driver reads the counter that the CPU shares.
    fn uncore_init(&self, name: &str, attr: &Attr, place: Place) -> Answer {
        let is_wrong_way = attr.sample_period != 0 || place.thread.is_some();
        match name {
            "ali_drw_21000" => self.side_effect(true, if is_wrong_way { "ali_drw logged" } else { "ali_drw reset" }),
            "mrvl_ddr_pmu_87e1c0000000" => self.side_effect(is_wrong_way, "mrvl_ddr logged"),
            "hns3_pmu_sicl_0" if !is_wrong_way && attr.config1 == 0 => {
                self.side_effect(true, "hns3 logged");
                return Err(ENOENT);
            }
            "xe_0000_03_00.0" => self.side_effect(true, "xe woke the GPU"),
            // The hypervisor has not given its consent.
            "hv_24x7" => return Err(EACCES),
            "hv_gpci" => return Err(EPERM),
            _ => {}
        }
        refuse_if(is_wrong_way, EINVAL)
    }

    /// `perf_ibs_init`
    fn ibs_init(&self, pmu: &Pmu, attr: &Attr, place: Place) -> Answer {
        let filters = pmu.layout().get("swfilt").is_some() && attr.config2 & 1 == 1;
        refuse_if(attr.exclude_guest || attr.leaves_out_a_mode() && !filters || attr.sample_period < 0x90, EINVAL)?;
        refuse_if(place.thread.is_some() && self.is_before(6, 2), EINVAL)
    }

    fn x86_init(&self, pmu: &Pmu, attr: &Attr, place: Place, earlier: &[Attr]) -> Answer {
        refuse_if(is_outside(pmu, place.cpu), ENOENT)?;
        // `forward_event_to_ibs`
        if let Some(ibs) = self.0.catalog.machine().pmu("ibs_op").filter(|_| attr.precise_ip > 0) {
            refuse_if(attr.precise_ip > 2, EOPNOTSUPP)?;
            refuse_if(attr.generic_hardware() != Some((0, 0)) && attr.config != 0x76, ENOENT)?;
            return self.ibs_init(ibs, attr, place);
        }
        // `x86_pmu_hw_config`
        let samples = attr.sample_period != 0;
        let max_precise = pmu.text("caps/max_precise").map_or(2, |level| level.parse().unwrap());
        refuse_if(attr.precise_ip > if self.0.script.has_pebs { max_precise } else { 0 }, EOPNOTSUPP)?;
        refuse_if(attr.precise_ip > 0 && !samples, EINVAL)?;
        match attr.generic_hardware() {
            // `set_ext_hw_attr`: there are no writes to the instruction TLB.
            Some((3, 0x104)) => return Err(EINVAL),
            Some((3, _)) => refuse_if(pmu.driver_name() == Some("generic_arch_v5+"), ENOENT)?,
            // `stalled-cycles-backend`
            Some((_, config)) => refuse_if(config == 8, ENOENT)?,
            None if attr.config & 1 << 21 != 0 => self.allow(0, EACCES)?,
            None => {}
        }
        // `intel_pmu_hw_config`, and `validate_group`, which does not know of the watchdog
        if pmu.alias("slots").is_some() && (is_share(attr) || attr.config == SLOTS) {
            let is_led = earlier.first().is_some_and(|leader| leader.config == SLOTS && leader.sample_period == 0);
            refuse_if(is_share(attr) && (samples || !is_led), EINVAL)?;
            return refuse_if(earlier.iter().any(|other| other.config == attr.config), EINVAL);
        }
        let with_this = [earlier, &[*attr]].concat();
        refuse_if(self.general_counters_taken(&with_this, true) > general_counters(pmu), EINVAL)
    }

    /// On Intel the first event for cycles has a fixed counter, if that is free.
    fn general_counters_taken(&self, group: &[Attr], is_fixed_counter_free: bool) -> usize {
        let on_core = |attr: &&Attr| self.pmu_of(attr).is_ok_and(|pmu| pmu.is_core);
        let programmed = || group.iter().filter(on_core).filter(|attr| !is_share(attr) && attr.config != SLOTS);
        let has_cycles = programmed().any(|attr| attr.generic_hardware() == Some((0, 0)) || attr.config == 0x3c);
        programmed().count() - usize::from(self.is_intel() && has_cycles && is_fixed_counter_free)
    }

    fn is_intel(&self) -> bool {
        self.0.catalog.machine().cpu_ids().iter().any(|cpu| cpu.id.contains("Intel"))
    }

    /// KVM's filter goes by the event code and the unit mask. An inverted count mask counts cycles.
    pub fn count_of(&self, attr: &Attr) -> u64 {
        let script = &self.0.script;
        let code = match attr.generic_hardware() {
            Some((0, config)) => {
                [0x3c, 0xc0, 0x4f2e, 0x412e, 0xc4, 0xc5].get(config as usize).copied().unwrap_or(0x13c)
            }
            _ => attr.config & 0xffff,
        };
        let is_rare = script.rare.contains(&code) && attr.config & 1 << 23 == 0;
        if script.counts_nothing || script.filtered.contains(&code) || is_rare { 0 } else { 1_000_000 }
    }

    pub fn schedules(&self, experiment: &Experiment<'_>, cpu: u32) -> bool {
        let has_watchdog = self.host().nmi_watchdog == Some(true);
        let taken = self.general_counters_taken(experiment.group, !has_watchdog);
        let taken_by_watchdog = usize::from(has_watchdog && !self.is_intel());
        experiment.group.iter().enumerate().all(|(member, attr)| match self.pmu_of(attr).unwrap() {
            // `pmu_sbi_ctr_get_idx`, with a firmware that maps its own events, the generic ones and one raw code
            pmu if pmu.layout().get("firmware").is_some() => {
                attr.generic_hardware().is_some() || attr.config >> 63 == 1 || attr.config == 0x100
            }
            pmu if pmu.is_core => !is_outside(pmu, Some(cpu)) && taken + taken_by_watchdog <= general_counters(pmu),
            // `pt_event_add` and `bts_event_add`
            pmu if pmu.name.starts_with("intel_") => experiment.tracing_member == Some(member),
            _ => true,
        })
    }
}

fn general_counters(pmu: &Pmu) -> usize {
    if pmu.alias("slots").is_some() { 8 } else { 6 }
}

/// `armpmu_event_init` and `__armv8_pmuv3_map_event`
fn arm_init(pmu: &Pmu, attr: &Attr, place: Place) -> Answer {
    let aliases = ["cpu_cycles", "inst_retired", "l1d_cache", "l1d_cache_refill"];
    let is_mapped = |config: u64| aliases.get(config as usize).is_some_and(|name| pmu.alias(name).is_some());
    refuse_if(
        is_outside(pmu, place.cpu) || attr.generic_hardware().is_some_and(|(_, config)| !is_mapped(config)),
        ENOENT,
    )
}

/// `__hw_perf_event_init`, on a machine with no sampling facility
fn s390_init(attr: &Attr) -> Answer {
    refuse_if(attr.sample_period != 0, ENOENT)?;
    match attr.generic_hardware() {
        Some((0, 0 | 1)) => refuse_if(attr.exclude_user, EOPNOTSUPP),
        Some((0, 7..)) => Err(EOPNOTSUPP),
        Some(_) => Err(ENOENT),
        // `cpumf_pmu_event_type`
        None if attr.type_id != Some(4) && [0, 1, 32, 33].contains(&attr.config) => {
            refuse_if(attr.exclude_user, EOPNOTSUPP)
        }
        None => refuse_if(attr.leaves_out_a_mode(), EOPNOTSUPP),
    }
}

//! The ways that an event's driver takes, and the attr for each.

use perf_event_open_sys::bindings::{PERF_SAMPLE_IP, PERF_SAMPLE_RAW, PERF_SAMPLE_TID, PERF_SAMPLE_TIME};
use smallvec::{SmallVec, smallvec};

use super::way::Way;
use super::{feature_bits, tracepoint};
use crate::attr::{Attr, TYPE_SOFTWARE, TYPE_TRACEPOINT};
use crate::cpu_list::CpuList;
use crate::encoding::Encoding;
use crate::machine::{Host, Machine, allowed_cpus};
use crate::pmu::{Hazard, PmuView, Quirks, Support};
use crate::probe::demand::Demand;
use crate::source::{Generic, Mapping, Tracepoint};
use crate::sys::Place;
use crate::verdict::{FeatureSet, Opened, SampleFeature};

/// Above this paranoid level, mainline kernels get no stricter. Debian's and Ubuntu's refuse everything.
pub(crate) const MAINLINE_STRICTEST: i32 = 2;
/// A prime, so that samples do not fall into step with a loop, and above every PMU's minimum.
const USUAL_PERIOD: u64 = 1_000_003;
/// `context-switches`, `cpu-migrations` and `cgroup-switches` are raised from the scheduler.
const SCHEDULER_EVENTS: [u64; 3] = [3, 4, 11];

#[derive(Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub encoding: &'a Encoding,
    /// The encoding's, with any precise level and rate that were asked for besides.
    pub attr: Attr,
    /// What its samples are to carry.
    pub features: FeatureSet,
    pub quirks: Quirks,
    pub machine: &'a Machine,
    pub host: &'a Host,
}

impl<'a> Candidate<'a> {
    pub fn new(encoding: &'a Encoding, machine: &'a Machine, host: &'a Host) -> Self {
        let attr = encoding.attr;
        let quirks = quirks_of(encoding, &attr, machine, host);
        Self { encoding, attr, features: FeatureSet::default(), quirks, machine, host }
    }

    pub fn at_precise_level(self, precise_ip: u8) -> Self {
        let attr = Attr { precise_ip, ..self.attr };
        Self { attr, quirks: quirks_of(self.encoding, &attr, self.machine, self.host), ..self }
    }

    /// The same without a precise level, if that is all that keeps it from having a count.
    pub fn for_counting(self) -> Self {
        if self.encoding.is_core() && self.quirks.counts == Support::No { self.at_precise_level(0) } else { self }
    }

    pub fn view(&self) -> Option<&'a PmuView> {
        self.encoding.view()
    }

    /// The config word that the driver programs. `None` for a generic event whose code is not known.
    pub fn own_config(&self, view: &PmuView) -> Option<u64> {
        match Generic::of(&self.attr).map(|generic| generic.mapping_on(view)) {
            None => Some(self.attr.config),
            Some(Mapping::Bits([config, ..])) => Some(config),
            Some(_) => None,
        }
    }

    /// Whether each of its counters is shared by several CPUs, as a package's energy is.
    pub fn is_shared_by_cpus(&self) -> bool {
        self.quirks.follows_tasks == Support::No
    }

    /// The online CPUs among `wanted` that the name allows.
    pub fn cpus_asked_for(&self, wanted: &CpuList) -> CpuList {
        let wanted = wanted.intersection(&self.host.online_cpus);
        match &self.encoding.cpus {
            Some(named) if self.encoding.context.names_cpus => wanted.intersection(named),
            _ => wanted,
        }
    }

    /// The CPUs to open it on, so that it counts once whatever happens on those of `wanted`.
    pub fn cpus_covering(&self, wanted: &CpuList) -> CpuList {
        let wanted = self.cpus_asked_for(wanted);
        match (self.view().and_then(PmuView::cpus), self.is_shared_by_cpus()) {
            (Some(own), false) => own.intersection(&wanted),
            (None, false) => wanted,
            (Some(readers), true) if wanted == self.host.online_cpus => readers.intersection(&wanted),
            (Some(readers), true) => wanted.iter().flat_map(|cpu| self.readers_for(cpu, readers)).collect(),
            (None, true) => wanted.iter().take(1).collect(),
        }
    }

    /// A shared counter opens on any CPU that shares it, and each copy counts the whole. So only the
    /// PMU's `cpumask` is used, which has one reader for each core, cache or package.
    fn readers_for(&self, cpu: u32, readers: &CpuList) -> Vec<u32> {
        if readers.contains(cpu) {
            return vec![cpu];
        }
        let online_readers = readers.intersection(&self.host.online_cpus);
        let units = self.machine.system.units_around(cpu);
        let nearest = units.iter().map(|unit| unit.intersection(&online_readers)).find(|found| !found.is_empty());
        nearest.iter().flat_map(CpuList::iter).collect()
    }

    /// The online CPUs of the PMU's `cpus` or `cpumask`, whatever the name says.
    pub fn pmus_own_cpus(&self) -> CpuList {
        let online = &self.host.online_cpus;
        self.view().and_then(PmuView::cpus).map_or_else(|| online.clone(), |own| own.intersection(online))
    }

    /// A CPU to try it on: if possible one that this thread may run on.
    pub fn cpu(&self) -> Option<u32> {
        let online = &self.host.online_cpus;
        if self.encoding.cpus.is_none() {
            return online.iter().next();
        }
        if self.is_shared_by_cpus() && !self.encoding.context.names_cpus {
            return self.pmus_own_cpus().iter().next();
        }
        let cpus = self.cpus_covering(online);
        if self.is_shared_by_cpus() {
            // A device that belongs to no package still counts for the CPUs that the name gives.
            let has_online_cpu = !self.cpus_asked_for(online).is_empty();
            return cpus.iter().chain(self.pmus_own_cpus().iter()).next().filter(|_| has_online_cpu);
        }
        let allowed = if self.machine.is_live() { allowed_cpus() } else { online.clone() };
        cpus.iter().find(|&cpu| allowed.contains(cpu)).or_else(|| cpus.iter().next())
    }

    /// With `exclude_kernel` these can only count 0, if they open at all (`perf_exclude_event`).
    pub fn is_kernel_only(&self) -> bool {
        let is_from_scheduler = self.attr.is(TYPE_SOFTWARE) && SCHEDULER_EVENTS.contains(&self.attr.config);
        // Where tracefs cannot say which tracepoint a number is, it may be a system call's.
        let point = self.encoding.context.tracepoint.as_ref();
        let fires_in_kernel_mode = point.is_some_and(|point| !point.fires_in_user_mode);
        is_from_scheduler || fires_in_kernel_mode || self.attr.watches_kernel_address()
    }

    pub fn is_from_glob(&self) -> bool {
        self.encoding.context.tracepoint.as_ref().is_some_and(|point| point.is_from_glob)
    }

    /// Whether it is a tracepoint that is known only by its number.
    pub fn is_unnamed_tracepoint(&self) -> bool {
        self.attr.is(TYPE_TRACEPOINT) && self.encoding.context.tracepoint.is_none()
    }

    /// Closing a tracepoint waits for RCU, and a software event patches the kernel's text, but
    /// only for the last of its kind. Others must be closed at once: they may take a scarce slot.
    pub fn is_cheaper_held(&self) -> bool {
        self.attr.is(TYPE_SOFTWARE) || self.attr.is(TYPE_TRACEPOINT)
    }

    pub fn may_leave_out_kernel(&self) -> bool {
        let is_settled_by_name = self.encoding.context.names_modes || self.attr.exclude_kernel;
        !is_settled_by_name && !self.is_kernel_only()
    }

    /// A core PMU refuses to count in guests on a host whose guests own the PMU
    /// (`mediated_pmu_account_event`), and Apple's does below EL2 (`m1_pmu_set_event_filter`).
    pub fn may_leave_out_guests(&self) -> bool {
        self.encoding.is_core() && !self.attr.exclude_host && !self.attr.exclude_guest
    }

    pub fn includes_kernel(&self, way: Way) -> bool {
        !way.user_only && !self.attr.exclude_kernel
    }

    pub fn meets(&self, demand: &Demand, way: Way) -> bool {
        (way.sample || !demand.needs_sampling())
            && (way.cpu_wide || !demand.system_wide)
            && (self.includes_kernel(way) || !demand.kernel)
    }

    /// A name with a period asks for samples, as the demand can.
    pub fn wants_samples(&self, demand: &Demand) -> bool {
        demand.needs_sampling() || self.attr.sample_period != 0
    }

    /// Whether the driver takes `way`, given the privilege.
    pub fn support_for(&self, way: Way) -> Support {
        // Only a tracepoint that fires in user mode lets an ordinary user record its fields. Any other
        // would open for counting, and stay at 0.
        if self.is_unnamed_tracepoint() && way.user_only && !way.sample {
            return Support::No;
        }
        let scope = if way.cpu_wide { self.quirks.watches_cpus } else { self.quirks.follows_tasks };
        let modes = if way.user_only || self.attr.leaves_out_a_mode() { self.quirks.tells_modes } else { Support::Yes };
        scope.max(modes).max(self.support_for_purpose(way))
    }

    /// Whether the driver samples, if `way` does, or else only counts.
    pub fn support_for_purpose(&self, way: Way) -> Support {
        if way.sample {
            return self.quirks.samples;
        }
        if self.attr.sample_period != 0 {
            // Counting alone would be less than the name asks for.
            Support::No
        } else if self.quirks.traces {
            // A trace is started without a period.
            Support::Yes
        } else if self.attr.precise_ip > 0 {
            // On x86 a precise event must sample (`x86_pmu_hw_config`).
            Support::Doubtful.max(self.quirks.counts)
        } else {
            self.quirks.counts
        }
    }

    /// The highest paranoid level at which an ordinary user may open the event this way.
    pub fn highest_paranoid(&self, way: Way) -> i32 {
        let includes_kernel = self.includes_kernel(way);
        if self.attr.is(TYPE_TRACEPOINT) {
            let point = self.encoding.context.tracepoint.as_ref();
            let (name, in_user_mode) = point.map_or(("", false), |point| (&point.name, point.fires_in_user_mode));
            return tracepoint::highest_paranoid(name, in_user_mode, way, includes_kernel);
        }
        // Physical addresses take the privilege of kernel mode (`perf_event_open`).
        let sees_kernel = includes_kernel || way.sample && self.features.has(SampleFeature::PhysicalAddress);
        let usual = match (way.cpu_wide, sees_kernel) {
            (true, _) => 0,
            (false, true) => 1,
            (false, false) => 2,
        };
        self.quirks.highest_paranoid.min(usual)
    }

    /// The errno with which the machine's settings refuse this way, if they do. `blanket_refusal` is the one that
    /// every event gets.
    pub fn refusal_by_settings(&self, way: Way, blanket_refusal: Option<i32>) -> Option<i32> {
        let allows = |level: i32| level.min(MAINLINE_STRICTEST) <= self.highest_paranoid(way);
        let is_allowed = match self.quirks.needs_capability {
            Some(capability) => self.host.has_right_of(capability),
            None => self.host.is_privileged() || self.host.paranoid.is_some_and(allows),
        };
        blanket_refusal.or((!is_allowed).then_some(libc::EACCES))
    }

    /// How to open the event this way. `None` if it needs a CPU and has none.
    pub fn opened(&self, way: Way) -> Option<Opened> {
        let mut attr = if way.user_only { self.attr.user_only() } else { self.attr };
        attr.exclude_guest |= way.host_only;
        if attr.leaves_out_a_mode() {
            attr.config2 |= self.quirks.software_filter;
        }
        if way.sample {
            self.add_sampling(&mut attr);
        }
        let leader = self.view().and_then(|view| view.leader_for(&attr));
        let (pid, cpu) = match way.cpu_wide {
            true => (-1, Some(self.cpu()?)),
            false => (0, if self.encoding.context.names_cpus { self.cpu() } else { None }),
        };
        Some(match leader {
            // The kernel takes these two from a leader only.
            Some(leader) => Opened {
                leader: Some(Attr { pinned: attr.pinned, exclusive: attr.exclusive, ..leader }),
                attr: Attr { pinned: false, exclusive: false, ..attr },
                pid,
                cpu,
            },
            None => Opened { attr, leader: None, pid, cpu },
        })
    }

    fn add_sampling(&self, attr: &mut Attr) {
        if attr.sample_period == 0 {
            let is_rare = attr.is_software() && !Generic::of(attr).is_some_and(Generic::is_clock);
            attr.sample_period = self.encoding.context.default_period.unwrap_or(if is_rare { 1 } else { USUAL_PERIOD });
        }
        if self.quirks.needs_precise {
            attr.precise_ip = attr.precise_ip.max(1);
        }
        attr.sample_type |= u64::from(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME);
        self.features.iter().for_each(|feature| feature_bits::ask_for(feature, attr));
        // Arm's SPE goes by a field of its own, and not by `sample_type` (`arm_spe_event_to_pmscr`).
        if self.features.has(SampleFeature::PhysicalAddress) {
            attr.config |= self.view().and_then(|view| view.layout().get("pa_enable")).map_or(0, |field| field.mask());
        }
        // A profiler wants a tracepoint's fields, which take more privilege than the event.
        if attr.is(TYPE_TRACEPOINT) || self.quirks.has_raw_samples {
            attr.sample_type |= u64::from(PERF_SAMPLE_RAW);
        }
        // The function tracer cannot unwind a user stack (`perf_ftrace_event_register`).
        attr.exclude_callchain_user |=
            self.encoding.context.tracepoint.as_ref().is_some_and(Tracepoint::is_function_tracer);
    }
}

fn quirks_of(encoding: &Encoding, attr: &Attr, machine: &Machine, host: &Host) -> Quirks {
    let quirks = Quirks::of(encoding.view(), attr, machine, host);
    let Some(tracer) = encoding.context.tracepoint.as_ref().filter(|point| point.is_function_tracer()) else {
        return quirks;
    };
    let effect = "patches every function of the kernel, and slows the whole machine";
    Quirks { hazard: Some(if tracer.is_from_glob { Hazard::Harmful(effect) } else { Hazard::Noisy(effect) }), ..quirks }
}

impl Opened {
    /// The leader, if there must be one, and the event.
    pub(crate) fn group(&self) -> SmallVec<[Attr; 2]> {
        match self.leader {
            Some(leader) => smallvec![leader, self.attr],
            None => smallvec![self.attr],
        }
    }

    /// The CPU that it watches as a whole. `None` if it follows the thread.
    pub(crate) fn watched_cpu(&self) -> Option<u32> {
        self.cpu.filter(|_| self.pid == -1)
    }

    pub(crate) fn place(&self) -> Place {
        self.watched_cpu().map_or(Place { cpu: self.cpu, ..Place::THIS_THREAD }, Place::whole_cpu)
    }
}

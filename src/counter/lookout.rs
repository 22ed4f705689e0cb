//! Looks out for parts of the target that get away from the counters: CPUs that come and go, and setuid programs.

use std::path::Path;

use super::hotplug::{Changes, Hotplug};
use super::running::{OpenGroups, RunningGroup};
use super::seen::Omission;
use crate::cpu_list::CpuList;
use crate::probe::{Behaviour, Condition, Escape, ExecWatch, Prober, Scope, Target};

#[derive(Debug)]
pub(super) struct Lookout {
    hotplug: Option<Hotplug>,
    execs: Option<ExecWatch>,
    /// The target has every CPU, and so also those that come online.
    has_every_cpu: bool,
    /// A thread reads its own counters with no system call, so for it the CPUs are looked at only as it stops.
    is_in_a_hurry: bool,
    so_far: Findings,
    /// What the last readings went by.
    shown: Findings,
}

#[derive(Clone, Debug, Default)]
struct Findings {
    cpus: Changes,
    escapes: Vec<Escape>,
}

impl Lookout {
    pub fn new(target: &Target, scope: &Scope, behaviour: Behaviour, open: &OpenGroups, prober: &Prober<'_>) -> Self {
        let (host, is_for_itself) = (prober.host(), *target == Target::ThisThread);
        let has_offline_cpus = !host.offline_cpus.is_empty();
        let is_at_risk =
            |group: &RunningGroup| group.place.thread.is_none() || has_offline_cpus && group.is_tied_to_cpus();
        let hotplug = || Hotplug::new(&prober.catalog.machine().system, host.online_cpus.clone(), has_offline_cpus);
        let follows_others = !is_for_itself && open.groups.iter().any(|group| group.place.thread.is_some());
        let watch_execs = || prober.kernel.watch_execs(scope.threads(), &host.online_cpus, behaviour.inherit);
        Self {
            hotplug: open.clocks.iter().chain(&open.groups).any(is_at_risk).then(hotplug),
            execs: follows_others.then(watch_execs).flatten(),
            has_every_cpu: !matches!(target, Target::Cpus(_) | Target::Cgroup { cpus: Some(_), .. }),
            is_in_a_hurry: is_for_itself,
            so_far: Findings::default(),
            shown: Findings::default(),
        }
    }

    /// Passes over what has happened while the counters were stopped.
    pub fn start(&mut self, open: &OpenGroups) {
        self.look_at_cpus(open);
        let earlier = self.execs.iter().flat_map(ExecWatch::take_escapes);
        self.so_far.escapes.extend(earlier.filter(is_still_running));
    }

    /// For counters that are running, or `have_stopped` just now. The groups have just been read.
    pub fn look(&mut self, open: &OpenGroups, have_stopped: bool) {
        if (have_stopped || !self.is_in_a_hurry)
            && let Some(changes) = self.look_at_cpus(open)
        {
            self.so_far.cpus.add(&changes);
        }
        self.so_far.escapes.extend(self.execs.iter().flat_map(ExecWatch::take_escapes));
    }

    fn look_at_cpus(&mut self, open: &OpenGroups) -> Option<Changes> {
        let split = open.clocks.iter().chain(&open.groups).filter(|group| group.condition == Condition::Split);
        Some(self.hotplug.as_mut()?.look(split.filter_map(|group| group.place.cpu)))
    }

    /// Makes what has been found so far what the readings go by.
    pub fn show(&mut self) {
        self.shown.clone_from(&self.so_far);
    }

    /// A program that has got away goes on being missed for as long as it runs.
    pub fn clear(&mut self) {
        self.so_far.cpus = Changes::default();
        self.so_far.escapes.retain(is_still_running);
    }

    /// What the counts of a group lack. With `is_for_one_cpu`, other CPUs are no part of them.
    pub fn omission_of(&self, group: &RunningGroup, is_for_one_cpu: bool) -> Option<Omission> {
        let Findings { cpus, escapes } = &self.shown;
        match (group.place.thread, group.place.cpu, escapes.first()) {
            (Some(_), _, Some(escape)) => Some(Omission::Escaped(escape.program.clone())),
            (None, Some(cpu), _) if cpus.went_offline.contains(cpu) => {
                Some(Omission::WentOffline(cpus.went_offline.clone()))
            }
            (None, Some(cpu), _) if cpus.came_back.contains(cpu) => {
                Some(Omission::CameOnline(CpuList::from_iter([cpu])))
            }
            _ if self.has_every_cpu && !is_for_one_cpu && group.is_tied_to_cpus() && !cpus.are_new.is_empty() => {
                Some(Omission::CameOnline(cpus.are_new.clone()))
            }
            _ => None,
        }
    }

    /// Whether CPUs came or went during the last readings.
    pub fn have_cpus_changed(&self) -> bool {
        let Changes { went_offline, came_back, are_new } = &self.shown.cpus;
        !went_offline.is_empty() || !came_back.is_empty() || self.has_every_cpu && !are_new.is_empty()
    }

    /// Whether there may be setuid programs that it does not know of.
    pub fn has_missed_tasks(&self) -> bool {
        self.execs.as_ref().is_some_and(ExecWatch::has_missed_some)
    }
}

fn is_still_running(escape: &Escape) -> bool {
    Path::new(&format!("/proc/{}", escape.pid)).exists()
}

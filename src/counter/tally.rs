//! Adds up what the descriptors gave into readings: for the whole target, or for some of its CPUs.

use std::time::Duration;

use tiny_sort::stable::sort_by_key;

use super::cpu_time::TimeEvent;
use super::layout::add_new;
use super::lookout::Lookout;
use super::meter::{Sum, in_proportion};
use super::readings::Readings;
use super::running::{OpenGroups, RunningGroup};
use super::seen::{Omission, Seen};
use super::stopwatch::Stopwatch;
use crate::cpu_list::CpuList;
use crate::metric::Scratch;
use crate::verdict::{Cause, Verdict};

/// A task's time on a core type where an event got no counter is estimated from the other types, if it is no more
/// than one part in this many. A program that starts on one type and settles on another then still has a count.
const NEGLIGIBLE: u64 = 100;

/// Where the count of a single event comes from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tap {
    pub scope: usize,
    /// `None` for an event of the kernel's.
    pub time: Option<TimeEvent>,
}

/// All that readings are made from.
pub(super) struct Sources<'a> {
    pub open: &'a OpenGroups,
    pub stopwatch: &'a Stopwatch,
    pub lookout: &'a Lookout,
}

/// Some CPUs, whose readings are wanted apart.
pub(super) struct Part {
    pub cpus: CpuList,
    /// It is not a core or a socket, to which a CPU that comes online might belong.
    pub is_one_cpu: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Tally {
    pub readings: Readings,
    /// For each single event. One of another pass has none.
    taps: Vec<Option<Tap>>,
    /// For each single event, its descriptors: a group and a member. Those of one PMU are together.
    descriptors: Vec<Vec<(usize, usize)>>,
    scratch: Scratch,
}

/// What some descriptors saw, among which one's rate can stand for another's.
#[derive(Default)]
struct Pool {
    scaled: Option<u64>,
    /// The time enabled of those that ran, and of those that never got a counter.
    sighted: u64,
    blind: u64,
}

impl Tally {
    pub fn new(readings: Readings, taps: Vec<Option<Tap>>, open: &OpenGroups) -> Self {
        let mut descriptors = vec![Vec::new(); taps.len()];
        for (position, group) in open.groups.iter().enumerate() {
            for (member, own) in group.members.iter().enumerate() {
                own.serves.iter().for_each(|&event| descriptors[event].push((position, member)));
            }
        }
        descriptors.iter_mut().for_each(|own| sort_by_key(own, |&(group, _)| &open.groups[group].pmu));
        Self { scratch: readings.layout.scratch(), readings, taps, descriptors }
    }

    /// Gives every event that is counted a note, unless it has that one.
    pub fn add_note(&mut self, note: &str) {
        let Readings { all, events, .. } = &mut self.readings;
        let counted =
            all.iter_mut().chain(events).filter(|reading| reading.missing.is_none() && !reading.pmus().is_empty());
        counted.for_each(|reading| add_new(&mut reading.notes, &[note.to_owned()]));
    }

    /// Takes what the sources show. Allocates nothing, unless a count is partial.
    pub fn update(&mut self, sources: &Sources<'_>) {
        for position in 0..self.taps.len() {
            let seen = self.seen(position, sources, None);
            self.readings.events[position].settle(seen);
        }
        let Readings { all, events, layout, elapsed, .. } = &mut self.readings;
        layout.update(all, events, &mut self.scratch);
        *elapsed = sources.stopwatch.shown_elapsed;
    }

    /// The last readings, for some CPUs alone.
    pub fn for_part(&self, sources: &Sources<'_>, part: Part) -> Readings {
        let mut events = self.readings.events.clone();
        for (position, event) in events.iter_mut().enumerate() {
            let seen = self.seen(position, sources, Some(&part));
            if self.taps[position].is_some() && !seen.is_opened && event.missing.is_none() {
                let message = "it is counted on other CPUs, or only for all CPUs together";
                event.missing = Some(Verdict::unsupported(Cause::OutsideTarget, message));
            }
            let only_on = event.only_on().map(|own| own.intersection(&part.cpus));
            event.coverage.only_on = only_on.filter(|own| seen.is_opened && *own != part.cpus);
            event.settle(seen);
        }
        Readings::new(events, self.readings.layout.clone(), self.readings.elapsed, Some(part.cpus))
    }

    fn seen(&self, position: usize, sources: &Sources<'_>, part: Option<&Part>) -> Seen {
        let event = &self.readings.events[position];
        let Some(tap) = self.taps[position].filter(|_| event.missing.is_none()) else { return Seen::default() };
        let Stopwatch { shown_elapsed: elapsed, shown_span: span, .. } = *sources.stopwatch;
        let has_started = !elapsed.is_zero() && !sources.open.await_first_exec();
        let Some(time) = tap.time else {
            let seen = sources.add_up(&self.descriptors[position], part);
            let by_clocks = event.only_on().and_then(|_| sources.time_of_scope(tap.scope, part));
            let target_time =
                by_clocks.map(|time| sources.in_time_of(&self.descriptors[position], part, seen.enabled, time));
            return Seen { has_started, target_time, ..seen };
        };
        let seen = match (time, &sources.stopwatch.cpu_times[tap.scope]) {
            (TimeEvent::User | TimeEvent::System, Some(cpu_time)) => {
                let followed = sources.time_of_scope(tap.scope, None);
                let seen = cpu_time.seen(time, part.map(|part| &part.cpus), followed, elapsed);
                // The accounts of CPUs are those that were planned for, as their clocks are.
                let mut clocks = sources.clocks_of(tap.scope, part).into_iter().flatten().filter(|_| event.system_wide);
                let omission = clocks.find_map(|clock| sources.omission_of(clock, part));
                seen.map(|seen| Seen { omission: seen.omission.clone().or(omission), ..seen })
            }
            _ => Some(Seen {
                raw: elapsed.as_nanos() as u64,
                scaled: Some(elapsed.as_nanos() as u64),
                ..Seen::default()
            }),
        };
        match seen {
            Some(_) if elapsed.is_zero() => Seen { is_opened: true, ..Seen::default() },
            Some(seen) => Seen { enabled: elapsed, running: elapsed, is_opened: true, has_started, span, ..seen },
            None => Seen::default(),
        }
    }
}

impl Sources<'_> {
    fn clocks_of(&self, scope: usize, part: Option<&Part>) -> Option<impl Iterator<Item = &RunningGroup>> {
        let clocks = self.open.clocks[self.open.followers[scope].clone()?].iter();
        Some(clocks.filter(move |clock| is_in(clock, part)))
    }

    /// The time for which a scope's tasks ran, or its CPUs were watched, if that is kept.
    fn time_of_scope(&self, scope: usize, part: Option<&Part>) -> Option<Duration> {
        Some(Duration::from_nanos(self.clocks_of(scope, part)?.map(|clock| self.shown(clock, 0).running).sum()))
    }

    /// A time that clocks measured, as descriptors that were enabled for `enabled` would have. So the shares of the core
    /// types add up, even where counters keep their own time.
    fn in_time_of(
        &self,
        descriptors: &[(usize, usize)],
        part: Option<&Part>,
        enabled: Duration,
        time: Duration,
    ) -> Duration {
        let groups = descriptors.iter().map(|&(group, _)| &self.open.groups[group]);
        let clocks = groups
            .filter(|group| group.has_own_time && is_in(group, part))
            .flat_map(|group| &self.open.clocks[group.clocks.clone()]);
        match clocks.map(|clock| self.shown(clock, 0).running).sum() {
            by_clocks @ 1.. if !enabled.is_zero() => {
                Duration::from_nanos(in_proportion(time.as_nanos() as u64, enabled.as_nanos() as u64, by_clocks))
            }
            _ => time,
        }
    }

    fn omission_of(&self, group: &RunningGroup, part: Option<&Part>) -> Option<Omission> {
        self.lookout.omission_of(group, part.is_some_and(|part| part.is_one_cpu))
    }

    /// A cgroup's time on a CPU leaps when another program opens an event there. It cannot pass the elapsed time.
    fn shown(&self, group: &RunningGroup, member: usize) -> Sum {
        let mut sum = group.members[member].shown;
        let leap =
            group.place.cgroup.map_or(0, |_| sum.enabled.saturating_sub(self.stopwatch.shown_span.as_nanos() as u64));
        (sum.enabled, sum.running) = (sum.enabled - leap, sum.running.saturating_sub(leap));
        sum
    }

    /// One task's rate can stand for another's on the same PMU, as it does in the kernel's own sum over inherited
    /// events. One core type's cannot stand for another's, and nor can one whole CPU's or one device's.
    fn add_up(&self, descriptors: &[(usize, usize)], part: Option<&Part>) -> Seen {
        let groups = &self.open.groups;
        let is_whole_cpu = |group: &RunningGroup| group.place.thread.is_none() && group.place.cgroup.is_none();
        let are_alike =
            |a: &(usize, usize), b: &(usize, usize)| !is_whole_cpu(&groups[a.0]) && groups[a.0].pmu == groups[b.0].pmu;
        let (mut seen, mut whole, mut first_blind) = (Seen::default(), Pool::default(), None);
        let (mut running, mut whole_cpus) = (0, 0);
        for alike in descriptors.chunk_by(are_alike) {
            let mut pool = Pool::default();
            for (group, member) in
                alike.iter().map(|&(group, member)| (&groups[group], member)).filter(|(group, _)| is_in(group, part))
            {
                let sum = self.shown(group, member);
                pool.add(group.members[member].shown.estimate(), sum.enabled);
                (seen.raw, seen.is_opened) = (seen.raw.saturating_add(sum.count), true);
                running += sum.running;
                whole_cpus += u32::from(is_whole_cpu(group) && sum.enabled > 0);
                if seen.omission.is_none() {
                    seen.omission = self.omission_of(group, part).or(sum.is_stale.then_some(Omission::Evicted));
                }
            }
            if pool.scaled.is_none() && pool.blind > 0 {
                first_blind = first_blind.or(Some(&groups[alike[0].0]));
            }
            whole.add(pool.estimate(), pool.sighted + pool.blind);
        }
        let enabled = whole.sighted + whole.blind;
        if let Some(group) = first_blind.filter(|group| is_whole_cpu(group) || whole.blind > enabled / NEGLIGIBLE) {
            seen.omission.get_or_insert_with(|| Omission::NoCounterOn(place_in_words(group)));
        }
        (seen.scaled, seen.enabled, seen.running) =
            (whole.estimate(), Duration::from_nanos(enabled), Duration::from_nanos(running));
        seen.span = seen.enabled.checked_div(whole_cpus).unwrap_or(self.stopwatch.shown_span);
        seen
    }
}

impl Pool {
    fn add(&mut self, estimate: Option<u64>, enabled: u64) {
        match estimate {
            Some(count) => {
                (self.scaled, self.sighted) =
                    (Some(self.scaled.unwrap_or(0).saturating_add(count)), self.sighted + enabled)
            }
            None => self.blind += enabled,
        }
    }

    fn estimate(&self) -> Option<u64> {
        self.scaled.map(|scaled| scaled.saturating_add(in_proportion(scaled, self.blind, self.sighted.max(1))))
    }
}

fn is_in(group: &RunningGroup, part: Option<&Part>) -> bool {
    part.is_none_or(|part| group.place.cpu.is_some_and(|cpu| part.cpus.contains(cpu)))
}

fn place_in_words(group: &RunningGroup) -> String {
    let pmu = group.pmu.as_deref().unwrap_or("software");
    match group.place.cpu.filter(|_| group.place.thread.is_none() && group.place.cgroup.is_none()) {
        Some(cpu) => format!("`{pmu}` on CPU {cpu}"),
        None => format!("`{pmu}`"),
    }
}

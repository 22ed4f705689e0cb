//! Opens events the way that the probe found to work, at every place that they need.

use std::io;
use std::ops::Range;
use std::path::Path;

use super::source::{Behaviour, Source};
use super::{Counters, Reading, Readings};
use crate::attr::TYPE_SOFTWARE;
use crate::catalog::{Generic, one_per_family};
use crate::probe::{Seat, lanes, other_users_process};
use crate::sys::Place;
use crate::{Attr, Catalog, Cause, CpuList, Demand, Encoding, Error, Prober, Resolved, Status, Verdict};

/// `PERF_COUNT_SW_DUMMY`: it counts nothing, but its time is kept like any event's.
const DUMMY: u64 = 9;

/// What counters watch.
///
/// An event that cannot follow a task, such as an uncore one, watches its own CPUs whatever the
/// target, and its reading says so.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The thread that opens them, wherever the counters move afterwards.
    #[default]
    ThisThread,
    /// Every thread that a process has when they are opened.
    Process(u32),
    /// The next program that the opening thread starts, from its `exec`, with its children.
    NextCommand,
    /// Everything on every online CPU.
    AllCpus,
    /// Everything on these CPUs.
    Cpus(CpuList),
}

/// Chooses events and a target for [`Counters`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CountersBuilder {
    names: Vec<String>,
    target: Target,
    inherit: bool,
    lenient: bool,
}

impl CountersBuilder {
    /// Adds an event, a `{group}` or a comma list, by any name that [`Catalog::resolve`] takes.
    pub fn event(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }

    /// Adds several.
    pub fn events(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.names.extend(names.into_iter().map(Into::into));
        self
    }

    /// Sets what is watched. The default is [`Target::ThisThread`].
    pub fn target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Also counts the threads and children that the target starts after the counters are opened.
    pub fn inherit(self, inherit: bool) -> Self {
        Self { inherit, ..self }
    }

    /// Carries on without the events that cannot be opened here, and reports them as
    /// [`missing`](Reading::missing). A name that does not resolve is still an error.
    pub fn lenient(self, lenient: bool) -> Self {
        Self { lenient, ..self }
    }

    /// Opens the counters, stopped.
    pub fn open(&self, catalog: &Catalog) -> Result<Counters, Error> {
        let online = catalog.machine().host().map(|host| host.online_cpus.clone()).unwrap_or_default();
        let prober = Prober::new(catalog);
        let mut opening = Opening {
            target: &self.target,
            threads: self.threads(&online)?,
            online,
            behaviour: Behaviour {
                inherit: self.inherit || self.target == Target::NextCommand,
                starts_at_exec: self.target == Target::NextCommand,
            },
            counters: Counters {
                sources: Vec::new(),
                clocks: Vec::new(),
                readings: Readings::default(),
                sums: Vec::new(),
            },
            clock_sets: Vec::new(),
        };
        let demand = Demand::new().system_wide(opening.threads.is_empty());
        // Every name is resolved before any is opened, so that a typo is the first thing heard of.
        let resolve = |name: &String| match catalog.resolve(name) {
            Ok(resolved) => Ok(Ok(resolved)),
            Err(error) => {
                match prober.explain(name, &error, &demand).filter(|verdict| verdict.status != Status::Incomplete) {
                    Some(verdict) => {
                        Ok(Err((Resolved { input: name.clone(), name: name.clone(), ..Resolved::default() }, verdict)))
                    }
                    None => Err(error),
                }
            }
        };
        for resolved in self.names.iter().map(resolve).collect::<Result<Vec<_>, _>>()? {
            let units = resolved.as_ref().map_or_else(|(stand_in, _)| vec![stand_in], Resolved::units);
            for unit in units {
                let first = opening.counters.readings.len();
                opening.counters.readings.0.extend(unit.events().into_iter().map(unopened_reading));
                let verdict =
                    resolved.as_ref().map_or_else(|(_, verdict)| verdict.clone(), |_| prober.check(unit, &demand));
                if let Some(verdict) = opening.open_or_explain(unit, first, verdict, &prober) {
                    if !self.lenient {
                        return Err(Error::Unusable { event: unit.input.clone(), verdict: verdict.into() });
                    }
                    opening.counters.readings.0[first..]
                        .iter_mut()
                        .for_each(|reading| reading.missing = Some(verdict.clone()));
                }
            }
        }
        Ok(Counters { sums: vec![Default::default(); opening.counters.readings.len()], ..opening.counters })
    }

    /// None for a target that is CPUs.
    fn threads(&self, online: &CpuList) -> Result<Vec<i32>, Error> {
        match &self.target {
            Target::ThisThread | Target::NextCommand => Ok(vec![0]),
            Target::AllCpus => Ok(Vec::new()),
            Target::Cpus(cpus) => match cpus.iter().find(|&cpu| !online.contains(cpu)) {
                Some(cpu) => Err(Error::Argument(format!("CPU {cpu} is not online; these are: {online}"))),
                None if cpus.is_empty() => Err(Error::Argument("the list of CPUs is empty".to_owned())),
                None => Ok(Vec::new()),
            },
            Target::Process(pid) => {
                let tasks = Path::new(&format!("/proc/{pid}/task")).read_dir().into_iter().flatten().flatten();
                let threads: Vec<_> = tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()).collect();
                Some(threads)
                    .filter(|threads| !threads.is_empty())
                    .ok_or_else(|| Error::Argument(format!("there is no process {pid}")))
            }
        }
    }
}

fn unopened_reading(event: &Resolved) -> Reading {
    let first = event.encodings.first();
    Reading {
        input: event.input.clone(),
        name: event.label.clone().unwrap_or_else(|| event.name.clone()),
        event: event.name.clone(),
        scale: first.and_then(|encoding| encoding.scale),
        unit: first.and_then(|encoding| encoding.unit.clone()),
        is_level: first.is_some_and(|encoding| encoding.context.is_level),
        ..Reading::default()
    }
}

struct Opening<'a> {
    target: &'a Target,
    threads: Vec<i32>,
    online: CpuList,
    behaviour: Behaviour,
    counters: Counters,
    /// The clocks that are open already, by thread and CPUs.
    clock_sets: Vec<(i32, CpuList, Range<usize>)>,
}

impl Opening<'_> {
    /// Opens all of an event or a group, whose readings start at `first`, or none of it.
    fn open_or_explain(
        &mut self,
        unit: &Resolved,
        first: usize,
        verdict: Verdict,
        prober: &Prober<'_>,
    ) -> Option<Verdict> {
        if !verdict.is_usable() {
            return Some(verdict);
        }
        let (members, verdicts) = if unit.is_group {
            (&unit.members[..], &verdict.parts[..])
        } else {
            (std::slice::from_ref(unit), std::slice::from_ref(&verdict))
        };
        let before = self.counters.sources.len();
        let result = lanes(members, verdicts).iter().try_for_each(|lane| self.open_lane(members, lane, first));
        let refusal = match result.map_err(|error| error.raw_os_error().unwrap_or(libc::EINVAL)) {
            Ok(()) if self.counters.sources.len() > before => return None,
            Ok(()) => Verdict::unsupported(
                Cause::Offline,
                "the event is on none of the target's CPUs, or the target has exited",
            ),
            Err(errno @ (libc::EACCES | libc::EPERM)) if matches!(self.target, Target::Process(_)) => {
                other_users_process(errno)
            }
            Err(errno) => prober.late_refusal(errno),
        };
        self.counters.sources.truncate(before);
        Some(refusal)
    }

    /// Opens a group on each instance of its PMU family.
    fn open_lane(&mut self, members: &[Resolved], lane: &[Seat<'_>], first: usize) -> io::Result<()> {
        let anchor = lane.iter().position(|seat| seat.encoding.site().is_some()).unwrap_or(0);
        let family = lane[anchor].encoding.family();
        for (number, instance) in
            members[anchor].encodings.iter().filter(|encoding| encoding.family() == family).enumerate()
        {
            // A group of several brings its own leader, or it would not have passed its check.
            let mut group: Vec<_> =
                lane[0].opened.leader.filter(|_| lane.len() == 1).map(|leader| (None, leader)).into_iter().collect();
            for (index, (member, seat)) in members.iter().zip(lane).enumerate() {
                let here = member.encodings.iter().find(|encoding| encoding.pmu == instance.pmu);
                // A member from outside the family must be counted once, not once for each instance.
                if let Some(encoding) = here.or((number == 0).then_some(seat.encoding)) {
                    group.push((Some(first + index), attr_on(encoding, seat)));
                    describe(&mut self.counters.readings, first + index, member, seat);
                }
            }
            self.open_everywhere(&group, instance, lane[anchor].opened.cpu.is_some())?;
        }
        Ok(())
    }

    fn open_everywhere(
        &mut self,
        group: &[(Option<usize>, Attr)],
        encoding: &Encoding,
        is_cpu_wide: bool,
    ) -> io::Result<()> {
        let mut cpus = encoding.cpus.as_ref().map_or(self.online.clone(), |cpus| cpus.intersection(&self.online));
        if is_cpu_wide {
            // An uncore PMU is read from one CPU of each package, which need not be one of the target's.
            if let (Target::Cpus(wanted), true) =
                (self.target, encoding.is_core() || encoding.cpus.is_none() || encoding.context.names_cpus)
            {
                cpus = cpus.intersection(wanted);
            }
            for cpu in cpus.iter() {
                self.counters.sources.push(Source::open(
                    group,
                    Place { thread: None, cpu: Some(cpu) },
                    self.behaviour,
                )?);
            }
            return Ok(());
        }
        let places: Vec<(Option<u32>, CpuList)> = match encoding.context.names_cpus {
            true => cpus.iter().map(|cpu| (Some(cpu), CpuList::from_iter([cpu]))).collect(),
            false => vec![(None, cpus)],
        };
        for thread in self.threads.clone() {
            for (cpu, cpus) in &places {
                let opened = Source::open(group, Place { thread: Some(thread), cpu: *cpu }, self.behaviour)
                    .and_then(|source| Ok(source.timed_by(self.clocks(thread, cpus)?)));
                match opened {
                    Ok(source) => self.counters.sources.push(source),
                    // The thread has exited since it was listed.
                    Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }

    /// The clocks of a thread's time on `cpus`. None if that is all its time.
    fn clocks(&mut self, thread: i32, cpus: &CpuList) -> io::Result<Range<usize>> {
        if *cpus == self.online {
            return Ok(0..0);
        }
        if let Some((.., range)) =
            self.clock_sets.iter().find(|(own_thread, own_cpus, _)| *own_thread == thread && own_cpus == cpus)
        {
            return Ok(range.clone());
        }
        let clock = [(None, Attr::of(TYPE_SOFTWARE, DUMMY).user_only())];
        let start = self.counters.clocks.len();
        for cpu in cpus.iter() {
            self.counters.clocks.push(Source::open(
                &clock,
                Place { thread: Some(thread), cpu: Some(cpu) },
                self.behaviour,
            )?);
        }
        self.clock_sets.push((thread, cpus.clone(), start..self.counters.clocks.len()));
        Ok(start..self.counters.clocks.len())
    }
}

/// The attr that worked on the family's first instance, moved to another.
fn attr_on(encoding: &Encoding, seat: &Seat<'_>) -> Attr {
    let mut attr = Attr { type_id: encoding.attr.type_id, ..seat.opened.attr };
    if encoding.pmu != seat.encoding.pmu {
        attr.set_words(encoding.attr.words());
    }
    attr
}

fn describe(readings: &mut Readings, position: usize, event: &Resolved, seat: &Seat<'_>) {
    let (reading, attr) = (&mut readings.0[position], &seat.opened.attr);
    // A clock counts all of a task's time; excluding a mode only drops its samples.
    let is_clock = Generic::of(attr).is_some_and(Generic::is_clock);
    reading.user_only = attr.exclude_kernel && !seat.encoding.attr.exclude_kernel && !is_clock;
    reading.system_wide = seat.opened.cpu.is_some();
    let families: Vec<_> =
        one_per_family(&event.encodings).map(|encoding| (encoding.family(), &encoding.cpus)).collect();
    reading.coverage = format!("{:?}", (families, attr.exclude_user, attr.exclude_kernel, reading.system_wide));
}

//! Starts, stops and reads open events.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::time::{Duration, Instant};

use super::descriptor::CounterDescriptor;
use super::lookout::Lookout;
use super::readings::Readings;
use super::running::OpenGroups;
use super::runs::Runs;
use super::stopwatch::Stopwatch;
use super::tally::{Part, Sources, Tally};
use crate::cpu_list::CpuList;
use crate::error::Error;
use crate::machine::CoreId;

const MOST_READS: usize = 3;
const HARMLESS_DELAY: Duration = Duration::from_micros(200);
const UNWATCHED_TASKS: &str =
    "not every task could be watched for a change of privileges, at which the kernel stops counting";

/// A set of open events. They close on drop.
///
/// [`start`](Self::start) and [`stop`](Self::stop) add up any number of intervals.
/// [`measure`](Self::measure) and [`region`](Self::region) count one, from zero.
///
/// ```
/// let mut counters = lspmu::Counters::builder()
///     .events(["task-clock", "{cycles,instructions}"])
///     .lenient(true) // carry on where there is no PMU
///     .open(&lspmu::Catalog::live()?)?;
/// for _ in 0..3 {
///     counters.start()?;
///     std::hint::black_box(vec![1_u8; 1 << 20]);
///     counters.stop()?;
/// }
/// for reading in counters.read()? {
///     println!("{}: {:?}", reading.name, reading.value());
/// }
/// # Ok::<(), lspmu::Error>(())
/// ```
#[derive(Debug)]
pub struct Counters {
    pub(super) open: OpenGroups,
    pub(super) stopwatch: Stopwatch,
    pub(super) lookout: Lookout,
    pub(super) tally: Tally,
    /// The core of each CPU that is counted on. `None` unless every descriptor is for one CPU.
    pub(super) cores: Option<BTreeMap<u32, CoreId>>,
    /// The least time that reading every group has taken.
    pub(super) quickest_read: Duration,
}

/// Counts until it is ended or dropped. Made by [`Counters::region`].
#[derive(Debug)]
#[must_use = "the region ends when this is dropped"]
pub struct Region<'a>(Option<&'a mut Counters>);

impl Counters {
    /// Starts counting, or goes on from the last stop.
    pub fn start(&mut self) -> Result<(), Error> {
        if !self.stopwatch.is_running() {
            self.lookout.start(&self.open);
        }
        self.stopwatch.start();
        self.open.start().map_err(Error::Counter)
    }

    /// Stops counting, and keeps the counts.
    pub fn stop(&mut self) -> Result<(), Error> {
        self.open.disable().map_err(Error::Counter)?;
        let was_running = self.stopwatch.is_running();
        self.stopwatch.stop();
        self.open.close_interval().map_err(Error::Counter)?;
        if was_running {
            self.lookout.look(&self.open, true);
        }
        Ok(())
    }

    /// Sets the counts and times to zero, whether counting or not.
    pub fn reset(&mut self) -> Result<(), Error> {
        let read_at = self.refresh(true)?;
        self.clear(read_at);
        Ok(())
    }

    /// The counts so far, whether counting or not. For a thread's own events it allocates nothing, unless
    /// `user_time` or `system_time` is among them.
    pub fn read(&mut self) -> Result<&Readings, Error> {
        self.take_readings(false)
    }

    /// Reads, and sets the counts and times to zero as of the same instant. Called time after time, it gives
    /// intervals that add up to the whole.
    pub fn read_and_reset(&mut self) -> Result<&Readings, Error> {
        self.take_readings(true)
    }

    /// The last readings that were taken, for each CPU by its number.
    ///
    /// An event is [`missing`](crate::Reading::missing) on a CPU where it is not counted. What several CPUs
    /// share, such as a package's energy, is counted on one of them. Fails if the target is tasks and the counters
    /// were not opened [`by_cpu`](crate::CountersBuilder::by_cpu).
    pub fn by_cpu(&self) -> Result<Vec<(u32, Readings)>, Error> {
        self.in_parts(|cpu, _| cpu, true)
    }

    /// As [`by_cpu`](Self::by_cpu), with the totals for each core.
    pub fn by_core(&self) -> Result<Vec<(CoreId, Readings)>, Error> {
        self.in_parts(|_, core| core, false)
    }

    /// As [`by_cpu`](Self::by_cpu), with the totals for each socket by its `physical_package_id`.
    pub fn by_socket(&self) -> Result<Vec<(u32, Readings)>, Error> {
        self.in_parts(|_, core| core.socket, false)
    }

    /// Whether CPUs came or went during the last readings. Counters that watch whole CPUs then stay incomplete for as
    /// long as those CPUs are online, so open new ones, from a new [`Catalog`](crate::Catalog).
    pub fn have_cpus_changed(&self) -> bool {
        self.lookout.have_cpus_changed()
    }

    /// Lends the events' descriptors, a group after another.
    pub fn descriptors(&self) -> Vec<CounterDescriptor<'_>> {
        let (layout, mut reading_of) = (&self.tally.readings.layout, HashMap::new());
        for (reading, copies) in layout.shown.iter().enumerate() {
            reading_of.extend(
                copies.iter().flat_map(|&copy| layout.quantities[copy].events.clone()).map(|event| (event, reading)),
            );
        }
        let mut lent = Vec::new();
        for group in &self.open.groups {
            for (member, (fd, own)) in group.events.descriptors().into_iter().zip(&group.members).enumerate() {
                lent.push(CounterDescriptor {
                    fd,
                    readings: own.serves.iter().filter_map(|event| reading_of.get(event)).copied().collect(),
                    thread: group.place.thread.map(i32::unsigned_abs),
                    cpu: group.place.cpu,
                    member,
                    group_size: group.members.len(),
                });
            }
        }
        lent
    }

    /// Resets and starts. The counters stop when the guard is dropped.
    pub fn region(&mut self) -> Result<Region<'_>, Error> {
        self.reset()?;
        self.start()?;
        Ok(Region(Some(self)))
    }

    /// Counts `work` alone, and gives its result with the readings.
    pub fn measure<T>(&mut self, work: impl FnOnce() -> T) -> Result<(T, &Readings), Error> {
        let region = self.region()?;
        let result = std::hint::black_box(work());
        Ok((result, region.end()?))
    }

    /// Measures `work` for `warmups` runs that are not kept, and then for `runs` more.
    pub fn repeat<T>(&mut self, warmups: usize, runs: usize, mut work: impl FnMut() -> T) -> Result<Runs, Error> {
        let mut all = Runs::new();
        for _ in 0..warmups {
            self.measure(&mut work)?;
        }
        for _ in 0..runs {
            all.push(self.measure(&mut work)?.1);
        }
        Ok(all)
    }

    /// Reads every source. For counters that are running and are to be reset, gives when the read of the groups began.
    fn refresh(&mut self, resets: bool) -> Result<Option<Instant>, Error> {
        let is_running = self.stopwatch.is_running();
        let read_at =
            if resets && is_running { self.read_promptly().map(Some) } else { self.open.refresh().map(|()| None) };
        self.stopwatch.advance();
        if is_running {
            self.lookout.look(&self.open, false);
        }
        read_at.map_err(Error::Counter)
    }

    /// A read that is held up would put the counts and the elapsed time out of step, so it is made again.
    fn read_promptly(&mut self) -> io::Result<Instant> {
        let mut tries = 1;
        loop {
            let began = Instant::now();
            self.open.refresh()?;
            let took = began.elapsed();
            self.quickest_read = self.quickest_read.min(took);
            if tries == MOST_READS || took <= 2 * self.quickest_read + HARMLESS_DELAY {
                return Ok(began);
            }
            tries += 1;
        }
    }

    fn clear(&mut self, read_at: Option<Instant>) {
        self.open.visit(|member, now| member.meter.reset(now));
        self.stopwatch.clear(read_at);
        self.lookout.clear();
    }

    fn take_readings(&mut self, resets: bool) -> Result<&Readings, Error> {
        let read_at = self.refresh(resets)?;
        self.open.visit(|member, now| {
            let sum = member.meter.sum(now);
            let is_level = member.serves.iter().any(|&event| self.tally.readings.events[event].is_level);
            member.shown = if is_level { sum.at_level(now.count) } else { sum };
        });
        self.stopwatch.show();
        self.lookout.show();
        if resets {
            self.clear(read_at);
        }
        if self.lookout.has_missed_tasks() {
            self.tally.add_note(UNWATCHED_TASKS);
        }
        self.tally.update(&Sources { open: &self.open, stopwatch: &self.stopwatch, lookout: &self.lookout });
        Ok(&self.tally.readings)
    }

    /// `part_of` gives a CPU's part, from its own number and its core.
    fn in_parts<P: Ord>(&self, part_of: fn(u32, CoreId) -> P, is_one_cpu: bool) -> Result<Vec<(P, Readings)>, Error> {
        let Some(cores) = &self.cores else {
            return Err(Error::Argument(
                "counters that follow tasks tell CPUs apart only if opened `by_cpu`".to_owned(),
            ));
        };
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for (&cpu, &core) in cores {
            parts.entry(part_of(cpu, core)).or_default().push(cpu);
        }
        let sources = Sources { open: &self.open, stopwatch: &self.stopwatch, lookout: &self.lookout };
        let readings_on = |cpus| self.tally.for_part(&sources, Part { cpus: CpuList::from_iter(cpus), is_one_cpu });
        Ok(parts.into_iter().map(|(part, cpus)| (part, readings_on(cpus))).collect())
    }
}

impl<'a> Region<'a> {
    /// Stops counting, and reads.
    pub fn end(mut self) -> Result<&'a Readings, Error> {
        let counters = self.0.take().expect("only `end` takes the counters, and it consumes the guard");
        counters.stop()?;
        counters.read()
    }
}

impl Drop for Region<'_> {
    fn drop(&mut self) {
        // A descriptor that fails here fails the next read too, where it can be reported.
        let _ = self.0.take().map(Counters::stop);
    }
}

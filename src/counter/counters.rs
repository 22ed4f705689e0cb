//! Starts, stops and reads open events.

use std::collections::BTreeMap;

use super::descriptor::CounterDescriptor;
use super::reading::Readings;
use super::running::OpenGroups;
use super::runs::Runs;
use super::tally::Tally;
use super::times::Stopwatch;
use crate::cpu_list::CpuList;
use crate::error::Error;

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
    pub(super) tally: Tally,
    /// The socket of each CPU that is counted on. `None` unless every descriptor is for one CPU.
    pub(super) sockets: Option<BTreeMap<u32, u32>>,
}

/// Counts until it is ended or dropped. Made by [`Counters::region`].
#[derive(Debug)]
#[must_use = "the region ends when this is dropped"]
pub struct Region<'a>(Option<&'a mut Counters>);

impl Counters {
    /// Starts counting, or goes on from the last stop.
    pub fn start(&mut self) -> Result<(), Error> {
        self.stopwatch.start();
        self.open.start().map_err(Error::Counter)
    }

    /// Stops counting, and keeps the counts.
    pub fn stop(&mut self) -> Result<(), Error> {
        self.open.disable().map_err(Error::Counter)?;
        self.stopwatch.stop();
        self.open.close_interval().map_err(Error::Counter)
    }

    /// Sets the counts and times to zero, whether counting or not.
    pub fn reset(&mut self) -> Result<(), Error> {
        self.open.read(|member, now| member.meter.reset(now)).map_err(Error::Counter)?;
        self.stopwatch.advance();
        self.stopwatch.clear();
        Ok(())
    }

    /// The counts so far, whether counting or not. Allocates nothing, except for `user_time` and `system_time`.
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
        self.in_parts(|cpu, _| cpu)
    }

    /// As [`by_cpu`](Self::by_cpu), with the totals for each socket by its `physical_package_id`.
    pub fn by_socket(&self) -> Result<Vec<(u32, Readings)>, Error> {
        self.in_parts(|_, socket| socket)
    }

    /// Lends the events' descriptors, a group after another.
    pub fn descriptors(&self) -> Vec<CounterDescriptor<'_>> {
        let by_reading = self.tally.shown.members.iter().enumerate();
        let reading_of: Vec<_> =
            by_reading.flat_map(|(reading, events)| events.clone().map(move |_| reading)).collect();
        let mut lent = Vec::new();
        for group in &self.open.groups {
            for (member, (fd, own)) in group.events.descriptors().into_iter().zip(&group.members).enumerate() {
                lent.push(CounterDescriptor {
                    fd,
                    readings: own.serves.iter().map(|&event| reading_of[event]).collect(),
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

    fn take_readings(&mut self, resets: bool) -> Result<&Readings, Error> {
        let read = self.open.read(|member, now| {
            let sum = member.meter.sum(now);
            let is_level = member.serves.iter().any(|&event| self.tally.events[event].is_level);
            member.shown = if is_level { sum.at_level(now.count) } else { sum };
            if resets {
                member.meter.reset(now);
            }
        });
        read.map_err(Error::Counter)?;
        self.stopwatch.advance();
        self.stopwatch.show();
        if resets {
            self.stopwatch.clear();
        }
        self.tally.update(&self.open, &self.stopwatch, None);
        Ok(&self.tally.shown.readings)
    }

    /// `part_of` gives the number of a CPU's part, from the CPU's own number and its socket's.
    fn in_parts(&self, part_of: fn(u32, u32) -> u32) -> Result<Vec<(u32, Readings)>, Error> {
        let Some(sockets) = &self.sockets else {
            return Err(Error::Argument(
                "counters that follow tasks tell CPUs apart only if opened `by_cpu`".to_owned(),
            ));
        };
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for (&cpu, &socket) in sockets {
            parts.entry(part_of(cpu, socket)).or_default().push(cpu);
        }
        let readings_on = |cpus| self.tally.for_cpus(&self.open, &self.stopwatch, CpuList::from_iter(cpus));
        Ok(parts.into_iter().map(|(number, cpus)| (number, readings_on(cpus))).collect())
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

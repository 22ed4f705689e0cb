//! The events that the kernel numbers alike on every machine, and their names in perf and libpfm.

use crate::attr::{Attr, TYPE_CACHE, TYPE_HARDWARE, TYPE_SOFTWARE};
use crate::name::{Fault, NameErrorKind, Parsed, Term, UsedParts};
use crate::text::{joined, mentions_any};

/// perf's names with the one that lspmu prints first, libpfm's, and a description.
type Names = (&'static [&'static str], &'static str, &'static str);

/// In the order of their config values, as is `SOFTWARE`.
const HARDWARE: [Names; 10] = [
    (
        &["cycles", "cpu-cycles"],
        "PERF_COUNT_HW_CPU_CYCLES",
        "Core clock cycles while running, at whatever frequency the core has",
    ),
    (&["instructions"], "PERF_COUNT_HW_INSTRUCTIONS", "Instructions retired"),
    (&["cache-references"], "PERF_COUNT_HW_CACHE_REFERENCES", "Cache accesses; which level depends on the CPU"),
    (&["cache-misses"], "PERF_COUNT_HW_CACHE_MISSES", "Cache misses, at the level that cache-references counts"),
    (&["branch-instructions", "branches"], "PERF_COUNT_HW_BRANCH_INSTRUCTIONS", "Branch instructions retired"),
    (&["branch-misses"], "PERF_COUNT_HW_BRANCH_MISSES", "Mispredicted branches"),
    (&["bus-cycles"], "PERF_COUNT_HW_BUS_CYCLES", "Cycles of the bus clock, which is not the core's"),
    (
        &["stalled-cycles-frontend", "idle-cycles-frontend"],
        "PERF_COUNT_HW_STALLED_CYCLES_FRONTEND",
        "Cycles in which fetch and decode delivered no work",
    ),
    (
        &["stalled-cycles-backend", "idle-cycles-backend"],
        "PERF_COUNT_HW_STALLED_CYCLES_BACKEND",
        "Cycles in which execution could take no more work",
    ),
    (&["ref-cycles"], "PERF_COUNT_HW_REF_CPU_CYCLES", "Cycles while running, at a fixed reference frequency"),
];

const SOFTWARE: [Names; 12] = [
    (&["cpu-clock"], "PERF_COUNT_SW_CPU_CLOCK", "Time by a high-resolution timer on each CPU"),
    (&["task-clock"], "PERF_COUNT_SW_TASK_CLOCK", "Time that the task spent on a CPU"),
    (&["page-faults", "faults"], "PERF_COUNT_SW_PAGE_FAULTS", "Page faults of every kind"),
    (&["context-switches", "cs"], "PERF_COUNT_SW_CONTEXT_SWITCHES", "Times that a task gave up or lost its CPU"),
    (&["cpu-migrations", "migrations"], "PERF_COUNT_SW_CPU_MIGRATIONS", "Times that a task moved to another CPU"),
    (&["minor-faults"], "PERF_COUNT_SW_PAGE_FAULTS_MIN", "Page faults served from memory"),
    (&["major-faults"], "PERF_COUNT_SW_PAGE_FAULTS_MAJ", "Page faults that waited for storage"),
    (
        &["alignment-faults"],
        "PERF_COUNT_SW_ALIGNMENT_FAULTS",
        "Unaligned accesses that the kernel fixed up; x86 has none",
    ),
    (&["emulation-faults"], "PERF_COUNT_SW_EMULATION_FAULTS", "Instructions that the kernel carried out in software"),
    (&["dummy"], "PERF_COUNT_SW_DUMMY", "Never counts; carries side-band records such as mmap"),
    (&["bpf-output"], "PERF_COUNT_SW_BPF_OUTPUT", "Carries the records that BPF programs write"),
    (&["cgroup-switches"], "PERF_COUNT_SW_CGROUP_SWITCHES", "Context switches to a task of another cgroup"),
];

const CACHES: [Names; 7] = [
    (&["L1-dcache", "l1-d", "l1d", "L1-data"], "PERF_COUNT_HW_CACHE_L1D", "L1 data cache"),
    (&["L1-icache", "l1-i", "l1i", "L1-instruction"], "PERF_COUNT_HW_CACHE_L1I", "L1 instruction cache"),
    (&["LLC", "L2"], "PERF_COUNT_HW_CACHE_LL", "Last-level cache"),
    (&["dTLB", "d-tlb", "Data-TLB"], "PERF_COUNT_HW_CACHE_DTLB", "Data TLB"),
    (&["iTLB", "i-tlb", "Instruction-TLB"], "PERF_COUNT_HW_CACHE_ITLB", "Instruction TLB"),
    (&["branch", "branches", "bpu", "btb", "bpc"], "PERF_COUNT_HW_CACHE_BPU", "Branch predictor"),
    (&["node"], "PERF_COUNT_HW_CACHE_NODE", "Local NUMA node"),
];

/// The first name goes before `-misses`, and the second stands alone.
const OPERATIONS: [Names; 3] = [
    (&["load", "loads", "read"], "READ", "reads"),
    (&["store", "stores", "write"], "WRITE", "writes"),
    (&["prefetch", "prefetches", "speculative-read", "speculative-load"], "PREFETCH", "prefetches"),
];

const RESULTS: [Names; 2] =
    [(&["refs", "reference", "ops", "access"], "ACCESS", ""), (&["misses", "miss"], "MISS", " that missed")];

const READ: usize = 0;
const ACCESS: usize = 0;
const MISS: usize = 1;

/// A generic event's rows in the tables above.
enum Rows {
    Simple(Names),
    /// The cache, the operation and the result.
    Cache([Names; 3]),
}

/// A generic hardware, cache or software event. `config` has no core PMU's type in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Generic {
    pub type_id: u32,
    pub config: u64,
}

impl Generic {
    pub fn all() -> impl Iterator<Item = Self> {
        let simple = |type_id, count| (0..count as u64).map(move |config| Self { type_id, config });
        let per_cache = OPERATIONS.len() * RESULTS.len();
        let caches = (0..CACHES.len() * per_cache).map(move |n| Self::cache(n / per_cache, n % per_cache / 2, n % 2));
        simple(TYPE_HARDWARE, HARDWARE.len()).chain(simple(TYPE_SOFTWARE, SOFTWARE.len())).chain(caches)
    }

    pub fn of(attr: &Attr) -> Option<Self> {
        let (type_id, config) =
            attr.generic_hardware().or(attr.is(TYPE_SOFTWARE).then_some((TYPE_SOFTWARE, attr.config)))?;
        Self::all().find(|generic| *generic == Self { type_id, config })
    }

    fn cache(cache: usize, operation: usize, result: usize) -> Self {
        Self { type_id: TYPE_CACHE, config: (cache | operation << 8 | result << 16) as u64 }
    }

    /// One of perf's names, or libpfm's name for an event that has no unit masks.
    pub fn named(name: &str) -> Option<Self> {
        let is = |(perf, libpfm, _): &Names| perf.iter().chain([libpfm]).any(|known| known.eq_ignore_ascii_case(name));
        let find =
            |type_id, table: &[Names]| table.iter().position(is).map(|config| Self { type_id, config: config as u64 });
        find(TYPE_HARDWARE, &HARDWARE).or_else(|| find(TYPE_SOFTWARE, &SOFTWARE)).or_else(|| Self::perf_cache(name))
    }

    /// `cache[-operation][-result]`, the last two in either order.
    fn perf_cache(name: &str) -> Option<Self> {
        let (cache, rest) = take_word(&CACHES, name)?;
        let (operation, result, rest) = match take_word(&RESULTS, rest) {
            Some((result, rest)) => {
                let (operation, rest) = take_word(&OPERATIONS, rest).unwrap_or((READ, rest));
                (operation, result, rest)
            }
            None => {
                let (operation, rest) = take_word(&OPERATIONS, rest).unwrap_or((READ, rest));
                let (result, rest) = take_word(&RESULTS, rest).unwrap_or((ACCESS, rest));
                (operation, result, rest)
            }
        };
        (rest.is_empty() && !name.ends_with('-')).then(|| Self::cache(cache, operation, result))
    }

    /// Reads the parts of a libpfm-style name, and says which of them it used.
    pub fn from_parts(parts: &[Term<'_>]) -> Option<Parsed<(Self, UsedParts)>> {
        let index_in = |table: &[Names], part: &Term<'_>| {
            table.iter().position(|(_, libpfm, _)| libpfm.eq_ignore_ascii_case(part.text))
        };
        let mut used = UsedParts::FIRST;
        let Some(cache) = index_in(&CACHES, &parts[0]) else {
            return Some(Ok((Self::named(parts[0].text)?, used)));
        };
        let (mut operation, mut result) = (None, None);
        for (position, part) in parts.iter().enumerate().skip(1) {
            let (slot, index) = match (index_in(&OPERATIONS, part), index_in(&RESULTS, part)) {
                (Some(index), _) => (&mut operation, index),
                (_, Some(index)) => (&mut result, index),
                _ => continue,
            };
            if slot.replace(index).is_some_and(|earlier| earlier != index) {
                let message = "a cache event has one operation and one result";
                return Some(Err(Fault::new(NameErrorKind::Conflict, part.text, message)));
            }
            used.add(position);
        }
        // libpfm's defaults are READ and MISS, where perf's are reads and accesses.
        Some(Ok((Self::cache(cache, operation.unwrap_or(READ), result.unwrap_or(MISS)), used)))
    }

    fn rows(self) -> Rows {
        let [first, operation, result, ..] = self.config.to_le_bytes().map(usize::from);
        match self.type_id {
            TYPE_HARDWARE => Rows::Simple(HARDWARE[first]),
            TYPE_SOFTWARE => Rows::Simple(SOFTWARE[first]),
            _ => Rows::Cache([CACHES[first], OPERATIONS[operation], RESULTS[result]]),
        }
    }

    /// The one of perf's names that lspmu prints.
    pub fn name(self) -> String {
        match self.rows() {
            Rows::Simple((names, ..)) => names[0].to_owned(),
            Rows::Cache([(cache, ..), (operation, ..), _]) if self.config >> 16 == ACCESS as u64 => {
                joined([cache[0], "-", operation[1]])
            }
            Rows::Cache([(cache, ..), (operation, ..), _]) => joined([cache[0], "-", operation[0], "-misses"]),
        }
    }

    pub fn perf_names(self) -> Vec<String> {
        match self.rows() {
            Rows::Simple((names, ..)) => names.iter().map(ToString::to_string).collect(),
            Rows::Cache(_) => vec![self.name()],
        }
    }

    pub fn libpfm_name(self) -> String {
        match self.rows() {
            Rows::Simple((_, name, _)) => name.to_owned(),
            Rows::Cache(rows) => rows.map(|(_, name, _)| name).join(":"),
        }
    }

    pub fn description(self) -> String {
        match self.rows() {
            Rows::Simple((.., description)) => description.to_owned(),
            Rows::Cache([(.., cache), (.., operation), (.., result)]) => joined([cache, " ", operation, result]),
        }
    }

    /// Whether one of some words could be in its names, its description or its topic. perf knows some by a number.
    pub fn may_mention(self, words: &[String]) -> bool {
        let has_one = |text: &str| mentions_any(text.as_bytes(), words);
        !self.is_known_to_other_tools()
            || has_one(self.topic())
            || has_one(&self.description())
            || has_one(&self.libpfm_name())
            || self.perf_names().iter().any(|name| has_one(name))
    }

    pub fn topic(self) -> &'static str {
        match self.type_id {
            TYPE_HARDWARE => "hardware",
            TYPE_SOFTWARE => "software",
            _ => "cache",
        }
    }

    /// False where perf and libpfm have no name, as for a write to an instruction cache.
    pub fn is_known_to_other_tools(self) -> bool {
        let [cache, operation, ..] = self.config.to_le_bytes();
        self.type_id != TYPE_CACHE || !matches!((cache, operation), (1, 1) | (4 | 5, 1 | 2))
    }

    pub fn is_clock(self) -> bool {
        self.type_id == TYPE_SOFTWARE && self.config <= 1
    }
}

/// The row that has a name at the start of `text`, and what follows that name's hyphen.
fn take_word<'a>(table: &[Names], text: &'a str) -> Option<(usize, &'a str)> {
    let after = |word: &&str| match text.split_at_checked(word.len())? {
        (start, _) if !start.eq_ignore_ascii_case(word) => None,
        (_, "") => Some(""),
        (_, rest) => rest.strip_prefix('-'),
    };
    table.iter().enumerate().find_map(|(index, (words, ..))| Some((index, words.iter().find_map(after)?)))
}

//! Which sources are asked for a name, and in what order. No other file decides that.

use super::definition::{EventDef, NameMatch};
use super::{architectural, disputes, dotted, generic, sysfs};
use crate::name::{Fault, Hints, NameErrorKind, Parsed, Term};
use crate::pmu::PmuView;
use crate::tables::{PfmPmu, Row};

/// A source of events for the machine as a whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Source {
    /// The kernel's generic events, on every core type.
    Generic,
    /// Each PMU that the name allows, through [`by_perf_name`] or [`by_parts`].
    Pmus,
    /// The same for the core PMUs alone.
    CorePmus,
    /// RAPL's energy counters, on whichever PMU this kernel has them.
    Energy,
    Portable,
    Tracepoint,
    /// `r1a8`
    RawCode,
    /// `TYPE:CONFIG`
    TypeAndConfig,
}

/// How an event's name is written, which decides the sources that are asked for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Spelling {
    /// One word with no PMU, and perhaps perf's modifier letters.
    PerfWord,
    /// Any other name with no PMU, and a `PerfWord` that no source has.
    Bare,
    /// `perf::NAME`
    AfterPerf,
    /// `perf_raw::NAME`
    AfterPerfRaw,
    /// `portable::NAME`
    AfterPortable,
    /// `tracepoint::NAME`
    AfterTracepoint,
    /// `PMU::NAME`
    AfterPmu,
    /// `PMU/NAME/`
    BetweenSlashes,
}

impl Spelling {
    fn sources(self) -> &'static [Source] {
        use Source::{CorePmus, Energy, Generic, Pmus, Portable, RawCode, Tracepoint, TypeAndConfig};
        match self {
            Self::PerfWord => &[Generic, Pmus, Energy, RawCode],
            Self::Bare => &[TypeAndConfig, Tracepoint, Generic, Energy, Pmus, Portable],
            // libpfm keeps `slots` and the top-down events under `perf` too.
            Self::AfterPerf => &[Generic, Tracepoint, CorePmus],
            Self::AfterPerfRaw => &[RawCode],
            Self::AfterPortable => &[Portable],
            Self::AfterTracepoint => &[Tracepoint],
            Self::AfterPmu => &[Energy, Pmus],
            Self::BetweenSlashes => &[Energy, Pmus, RawCode],
        }
    }

    /// The spelling of a name whose prefix is no PMU's, but stands for a kind of event.
    pub fn after_prefix(prefix: &str) -> Option<Self> {
        let prefixes = [
            ("perf", Self::AfterPerf),
            ("perf_raw", Self::AfterPerfRaw),
            ("portable", Self::AfterPortable),
            ("tracepoint", Self::AfterTracepoint),
        ];
        prefixes.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(prefix)).map(|(_, spelling)| spelling)
    }

    /// Asks the sources in their order. `ask` gives `None` for a source that does not know the name.
    ///
    /// The first that knows it decides. Only a bare name goes on after a refusal, since it may be
    /// in either grammar.
    pub fn ask_sources<T>(self, ask: impl Fn(Source) -> Option<Parsed<T>>) -> Option<Parsed<T>> {
        let mut answers = self.sources().iter().copied().filter_map(ask);
        if self == Self::Bare { first_success(answers) } else { answers.next() }
    }
}

/// Finds an event on one PMU by perf's name for it, in lower case. sysfs goes before the vendor's table.
pub(crate) fn by_perf_name(view: &PmuView, name: &str) -> Option<Parsed<EventDef>> {
    by_name_or_row(view, name, || view.vendor_event(name))
}

/// The same, for a caller that may have found the vendor's row of that name already.
pub(crate) fn by_name_or_row<'v>(
    view: &PmuView,
    name: &str,
    row: impl FnOnce() -> Option<Row<'v>>,
) -> Option<Parsed<EventDef>> {
    sysfs::find(view, name).map(Ok).or_else(|| row().map(|row| disputes::vendor_event(view, &row)))
}

/// Finds an event on one PMU by the parts of a libpfm-style name.
///
/// If the name starts with one of libpfm's PMUs, that PMU's table goes first, and libpfm's other
/// tables are left out. The architectural and the generic events come last, and are only asked for a
/// name that no other source knows.
pub(crate) fn by_parts(
    view: &PmuView,
    parts: &[Term<'_>],
    named_pmu: Option<&PfmPmu>,
    hints: Hints,
) -> Option<Parsed<NameMatch>> {
    enum Step<'a> {
        DottedNames,
        Libpfm(&'a PfmPmu),
    }
    let later_pmus = if named_pmu.is_some() { &[] } else { view.libpfm() };
    let steps =
        named_pmu.map(Step::Libpfm).into_iter().chain([Step::DottedNames]).chain(later_pmus.iter().map(Step::Libpfm));
    let answers = steps.filter_map(|step| match step {
        Step::Libpfm(pmu) => disputes::libpfm_event_by_parts(view, pmu, parts, hints),
        Step::DottedNames => match dotted::by_parts(view, parts, hints, |name| by_perf_name(view, name))? {
            Ok(found) if named_pmu.is_some_and(|pmu| disputes::yields_to_libpfm(view, &found, pmu)) => None,
            answer => Some(answer),
        },
    });
    first_success(answers)
        .or_else(|| architectural::by_synonym(view, parts, hints))
        .or_else(|| generic::on_pmu(view, parts))
}

/// The first success, or failing that the refusal that says most.
fn first_success<T>(answers: impl Iterator<Item = Parsed<T>>) -> Option<Parsed<T>> {
    let mut best = None;
    for answer in answers {
        match answer {
            Ok(found) => return Some(Ok(found)),
            Err(fault) => keep_more_telling(&mut best, fault),
        }
    }
    best.map(Err)
}

/// Puts `fault` in the place of `best` if it tells the user more.
pub(crate) fn keep_more_telling(best: &mut Option<Box<Fault>>, fault: Box<Fault>) {
    // A source that lacks a unit mask says less than one that knows them all and has an objection.
    let weight = |fault: &Fault| (fault.kind != NameErrorKind::UnknownUmask, !fault.suggestions.is_empty());
    if best.as_ref().is_none_or(|best| weight(&fault) > weight(best)) {
        *best = Some(fault);
    }
}

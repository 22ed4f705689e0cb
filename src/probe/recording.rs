//! Answers from the verdicts that a snapshot holds, in place of a kernel to ask.

use super::demand::Demand;
use super::explain;
use super::prober::Prober;
use crate::bits::show_words;
use crate::catalog::Metric;
use crate::encoding::{Encoding, Resolved, by_family};
use crate::pmu::Presence;
use crate::verdict::{Evidence, Recording, Status, Verdict};

impl Prober<'_> {
    /// The recorded verdict, if there is one that settles `demand`. `in_full` keeps its precise level.
    pub(super) fn recorded(&self, encoding: &Encoding, demand: &Demand, in_full: bool) -> Verdict {
        let recording = self.catalog.recording.as_ref().filter(|_| !encoding.context.is_local);
        let verdict = recording.and_then(|recording| recording.verdict(encoding));
        let verdict = match verdict.filter(|verdict| settles(verdict, demand)) {
            Some(verdict) if in_full => verdict.clone(),
            // A listing has a note only on an event that was not opened.
            Some(verdict) if verdict.evidence == Evidence::Inferred => Verdict { max_precise: None, ..verdict.clone() },
            Some(verdict) => Verdict { max_precise: None, notes: Vec::new(), ..verdict.clone() },
            None => recording
                .and_then(|recording| self.missing_pmu(encoding, recording))
                .unwrap_or_else(explain::other_machine),
        };
        self.doubted_if_untested(verdict, encoding.is_core())
    }

    /// A guest's snapshot that says nothing of its hypervisor is from a release that did not look for a filter.
    fn doubted_if_untested(&self, mut verdict: Verdict, is_on_a_core: bool) -> Verdict {
        let is_untested = self.catalog.recording.as_ref().is_some_and(|own| own.diagnosis.virtual_machine.is_none());
        verdict.may_be_filtered |= is_untested && is_on_a_core && verdict.is_usable() && self.machine().is_virtual();
        verdict
    }

    /// The recorded verdict on a metric, if there is one that settles `demand`.
    pub(super) fn recorded_metric(&self, metric: &Metric, demand: &Demand) -> Option<Verdict> {
        let recording = self.catalog.recording.as_ref()?;
        let verdict =
            recording.verdicts.get(*recording.by_metric.get(&(metric.full_name.clone(), metric.pmu.clone()))?)?;
        let events = metric.needs.iter().flat_map(|needs| &needs.events).flat_map(|event| &event.resolved);
        let is_on_a_core = events.flat_map(Resolved::events).flat_map(|one| &one.encodings).any(Encoding::is_core);
        // For whole CPUs a formula may choose other events.
        (!demand.system_wide && settles(verdict, demand))
            .then(|| self.doubted_if_untested(verdict.clone(), is_on_a_core))
    }

    /// No event of a PMU that the recorded machine lacked can work there, whether or not it was tried.
    fn missing_pmu(&self, encoding: &Encoding, recording: &Recording) -> Option<Verdict> {
        let view = encoding.view().filter(|view| !view.is_core && matches!(view.presence, Presence::Absent))?;
        let host = self.machine().host()?;
        let recorded = recording.why_missing(&view.family).cloned();
        Some(recorded.unwrap_or_else(|| explain::missing_pmu(view, self.machine(), host)))
    }
}

/// A verdict on plain counting settles a greater demand if it is a no, or has all that is asked.
fn settles(verdict: &Verdict, demand: &Demand) -> bool {
    let has_all = (verdict.status == Status::Sample || !demand.needs_sampling())
        && (verdict.cpu_wide == Some(true) || !demand.system_wide)
        && (verdict.kernel == Some(true) || !demand.kernel)
        && demand.precise <= verdict.max_precise.unwrap_or(0)
        && demand.rate.is_none()
        && demand.features.is_empty()
        && !demand.verify;
    !verdict.is_usable() || has_all
}

impl Recording {
    fn verdict(&self, encoding: &Encoding) -> Option<&Verdict> {
        // Only this CPU's events were tried, and only without modifiers.
        if encoding.is_for_other_cpu() || encoding.attr.has_modifiers() {
            return None;
        }
        self.verdicts.get(*self.by_bits.get(&(encoding.family().to_owned(), portable_bits(encoding)))?)
    }

    /// Why the machine had no PMU of this family. All its events were given that same verdict.
    pub(super) fn why_missing(&self, family: &str) -> Option<&Verdict> {
        let of_family = self.by_bits.iter().filter(|((own, _), _)| own == family);
        of_family
            .filter_map(|(_, &index)| self.verdicts.get(index))
            .find(|verdict| verdict.status == Status::Unsupported)
    }
}

/// What selects the event, less the numbers that change from boot to boot: a PMU's type and a
/// tracepoint's id.
pub(crate) fn portable_bits(encoding: &Encoding) -> String {
    match (encoding.attr.generic_hardware(), &encoding.context.tracepoint) {
        (Some((type_id, config)), _) => format!("type={type_id},config={config:#x}"),
        (_, Some(tracepoint)) => tracepoint.name.clone(),
        _ => show_words(&encoding.attr.words()),
    }
}

impl Verdict {
    /// The verdict for each of `encodings`, which are those of the event that this verdict is for.
    pub fn parts_by_encoding<'a>(&'a self, encodings: &'a [Encoding]) -> impl Iterator<Item = &'a Self> {
        let families = by_family(encodings).enumerate();
        families.flat_map(|(index, family)| std::iter::repeat_n(self.parts.get(index).unwrap_or(self), family.len()))
    }
}

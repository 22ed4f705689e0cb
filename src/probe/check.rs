//! The questions about one name: whether it is usable as asked, and what lies behind its refusal.

use super::candidate::{Way, tracepoint};
use super::demand::{Demand, Effort};
use super::explain;
use super::group::refusal_to_sample;
use super::prober::Prober;
use crate::encoding::{Resolved, Shape};
use crate::name::{NameError, NameErrorKind};
use crate::verdict::{Cause, Facility, Status, Verdict};

impl Prober<'_> {
    /// Whether an event, a group or a list is usable as asked, and if so how to open it.
    ///
    /// A group must really run, and a list must be usable in every member. Nothing that the name or
    /// the demand asks for is given up to make an event open.
    pub fn check(&self, event: &Resolved, demand: &Demand) -> Verdict {
        if let Some(refusal) = refusal_to_sample(event, demand) {
            return Verdict { parts: vec![refusal.clone(); event.members().len()], ..refusal };
        }
        let each = |members: &[Resolved]| members.iter().map(|member| self.check(member, demand)).collect();
        match &event.shape {
            Shape::Group(members) if !members.is_empty() => self.check_group(event, demand),
            Shape::List(members) => Verdict::all_of(each(members)),
            // Its members need not fit in one group, since they can be multiplexed.
            Shape::Sum { members, .. } => Verdict::of_formula(each(members)),
            _ => self.check_event(event, demand),
        }
    }

    /// The verdict behind a refusal of `name`, where the name itself is not at fault: tracefs
    /// cannot be read, the event needs a parameter, or the CPU cannot measure a portable event.
    pub fn explain(&self, name: &str, error: &NameError, demand: &Demand) -> Option<Verdict> {
        match error.kind {
            NameErrorKind::NeedsParameter => Some(explain::needs_parameters(&error.message)),
            NameErrorKind::Unsupported => {
                Some(self.unmeasurable(name.get(error.span.clone()).unwrap_or(name), &error.message))
            }
            NameErrorKind::Tracefs => {
                let tracepoint = name.get(error.span.clone()).unwrap_or(name);
                self.without_tracefs(tracepoint, demand, || self.kernel.blanket_refusal())
            }
            _ => None,
        }
    }

    /// In a virtual machine with a PMU, takes the names that cannot work there out of a refusal's suggestions.
    /// If that leaves none, the message says so.
    pub fn with_working_suggestions(&self, mut error: NameError) -> NameError {
        let offers_other_names = matches!(
            error.kind,
            NameErrorKind::UnknownEvent | NameErrorKind::UnknownUmask | NameErrorKind::UnknownMetric
        );
        if !offers_other_names || !self.machine().is_virtual() || self.catalog.is_hidden(Facility::CorePmu) {
            return error;
        }
        let is_kept_from_guest =
            |verdict: &Verdict| verdict.status == Status::Unsupported && verdict.cause() != Some(Cause::OtherCpu);
        let cannot_work = |name: &mut String| match (self.catalog.resolve(name), self.catalog.resolve_metrics(name)) {
            (Ok(event), _) => is_kept_from_guest(&self.worst_mark(&event)),
            (_, Ok(metrics)) => self.mark_metrics(&metrics, Effort::new()).iter().any(is_kept_from_guest),
            _ => false,
        };
        let dropped: Vec<_> = error.suggestions.extract_if(.., cannot_work).collect();
        if let Some(nearest) = dropped.first().filter(|_| error.suggestions.is_empty()) {
            error.message += &format!(". The nearest name, `{nearest}`, does not work in this virtual machine");
        }
        error
    }

    /// What it would take to open a tracepoint. `None` if tracefs can be read.
    pub(super) fn without_tracefs(
        &self,
        name: &str,
        demand: &Demand,
        blanket_refusal: impl FnOnce() -> Option<i32>,
    ) -> Option<Verdict> {
        let problem = self.machine().tracefs().err()?;
        let Some(host) = self.machine().host() else { return Some(explain::other_machine()) };
        let fires_in_user_mode = name.starts_with("syscalls:");
        let way = Way { cpu_wide: demand.system_wide, sample: demand.needs_sampling(), ..Way::default() };
        let level = tracepoint::highest_paranoid(name, fires_in_user_mode, way, demand.kernel || !fires_in_user_mode);

        Some(explain::no_tracefs(problem, host, level, blanket_refusal()))
    }
}

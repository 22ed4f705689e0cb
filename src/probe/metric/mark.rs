//! The verdict on a metric, from those on its events.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use crate::attr::Attr;
use crate::catalog::{Binder, Metric, NeededEvent, Needs, NoFormula, Watching};
use crate::encoding::{Encoding, Resolved, one_per_family};
use crate::machine::Origin;
use crate::metric::{MetricSource, is_retirement_latency};
use crate::name::{NameError, NameErrorKind};
use crate::probe::demand::{Demand, Effort};
use crate::probe::event::{Depth, Memory};
use crate::probe::explain;
use crate::probe::prober::Prober;
use crate::source::Generic;
use crate::text::excerpt;
use crate::verdict::{Cause, Remedy, Status, Verdict};

impl Prober<'_> {
    /// The marks of metrics, in their order: `count` if this user can compute it here, and otherwise
    /// the event that stops it, the cause and the smallest fix. Each distinct event is opened once.
    ///
    /// A metric that sets a task's events against the whole machine's is usable for whole CPUs only.
    pub fn mark_metrics(&self, metrics: &[Metric], effort: Effort) -> Vec<Verdict> {
        let demand = Demand::new().verify(effort.verify && self.machine().is_live());
        let mut marker = Marker::new(self, Depth::Mark);
        let mark = |metric| if effort.skip { Verdict::default() } else { marker.mark(metric, &demand) };
        metrics.iter().map(mark).collect()
    }

    /// Whether a metric can be computed as asked.
    pub fn check_metric(&self, metric: &Metric, demand: &Demand) -> Verdict {
        if demand.needs_sampling() {
            let remedy = format!("sample one of its events, which `lspmu info {}` shows", metric.full_name);
            return Verdict::unsupported(
                Cause::NoSampling,
                "a metric is worked out from counts, and cannot be sampled",
            )
            .with_remedy(Remedy::in_words(remedy));
        }
        Marker::new(self, Depth::Check).mark(metric, demand)
    }

    /// The metrics with the events and notes that counting them as asked would take. A formula may choose others for
    /// whole CPUs, and in place of those that a hypervisor filters.
    pub fn metrics_as_counted(&self, metrics: &[Metric], demand: &Demand) -> Vec<Metric> {
        let mut binder = self.binder();
        metrics
            .iter()
            .map(|metric| self.catalog.describe_metric(&metric.definition, &mut binder, demand.watching()))
            .collect()
    }

    /// The verdict that a snapshot holds on a metric, if `demand` is the one that it was reached for.
    fn recorded_metric(&self, metric: &Metric, demand: &Demand) -> Option<Verdict> {
        let recording = self
            .catalog
            .recording
            .as_ref()
            .filter(|_| *demand == Demand::new() && metric.source != MetricSource::User)?;
        let position = recording.by_metric.get(&(metric.full_name.clone(), metric.pmu.clone()))?;
        let events = metric.needs.iter().flat_map(|needs| &needs.events).flat_map(|event| &event.resolved);
        let is_on_a_core = events.flat_map(Resolved::events).flat_map(|one| &one.encodings).any(Encoding::is_core);
        Some(recording.doubted_if_untested(recording.verdicts.get(*position)?.clone(), is_on_a_core))
    }

    fn binder(&self) -> Binder<'_> {
        let binder = Binder::new(self.catalog);
        if !self.host().virtual_machine {
            return binder;
        }
        let mut known = HashMap::new();
        binder.avoiding(move |event| {
            *known.entry(event.input.clone()).or_insert_with(|| self.worst_mark(event).cause() == Some(Cause::Filtered))
        })
    }
}

pub(super) struct Marker<'a> {
    prober: &'a Prober<'a>,
    depth: Depth,
    memory: Memory,
    pub binder: Binder<'a>,
    /// By the event's printed name, the metric's core type, and whether whole CPUs and kernel mode are asked for.
    verdicts: HashMap<(String, Option<String>, [bool; 2]), Arc<Verdict>>,
}

impl<'a> Marker<'a> {
    pub fn new(prober: &'a Prober<'a>, depth: Depth) -> Self {
        Self { prober, depth, memory: Memory::default(), binder: prober.binder(), verdicts: HashMap::new() }
    }

    fn mark(&mut self, metric: &Metric, demand: &Demand) -> Verdict {
        if let Some(recorded) = self.prober.recorded_metric(metric, demand) {
            return recorded;
        }
        let mut verdict = Verdict::default();
        if !demand.system_wide {
            let needs = self.needs(metric, Watching::TASKS);
            verdict = self.judge(metric, &needs, demand);
        }
        if demand.system_wide || verdict.cause() == Some(Cause::MixedScopes) {
            let needs = self.needs(metric, Watching::ALL_CPUS);
            verdict = self.judge(metric, &needs, &demand.system_wide(true));
            verdict.task = verdict.task.map(|task| task && demand.system_wide);
        }
        verdict
    }

    /// The metric's own, unless the target or a hypervisor may make its formula choose other events.
    pub fn needs<'m>(&mut self, metric: &'m Metric, watching: Watching) -> Cow<'m, Result<Needs, NoFormula>> {
        match metric.watching == watching && !self.prober.host().virtual_machine {
            true => Cow::Borrowed(&metric.needs),
            false => Cow::Owned(self.binder.needs(&metric.definition, watching)),
        }
    }

    pub fn judge(&mut self, metric: &Metric, needs: &Result<Needs, NoFormula>, demand: &Demand) -> Verdict {
        let needs = match needs {
            Ok(needs) => needs,
            Err(NoFormula::Unmeasurable(reason)) => return Verdict::unsupported(Cause::NotImplemented, reason),
            Err(NoFormula::Faulty(problem)) => return Verdict::unsupported(Cause::Formula, problem),
            Err(NoFormula::Lacks(event)) => return self.lacking(metric, event, demand),
        };
        let mut parts = self.verdicts_on(metric, needs, demand);
        if let Some(refusal) = worst_refusal(needs, &parts) {
            return refusal;
        }
        if let Some(event) = needs.events.iter().find(|event| is_retirement_latency(&event.written)) {
            let message = "the formula takes its retirement latency, which only samples give";
            return blame(Verdict::unsupported(Cause::NoCounting, message), event);
        }
        if metric.definition.has_parameter() {
            let name = &metric.name;
            return explain::needs_parameters(format!(
                "it is for one chip or core, whose number goes after the name: `{name}_0`"
            ));
        }
        if let Some(name) = needs.program.unknown_constants.first() {
            return self.without_constant(name);
        }
        if needs.program.never_has_a_value() {
            return Verdict::unsupported(Cause::Formula, "its formula gives no finite number");
        }
        let stays_with_task = |part: &Arc<Verdict>| part.task != Some(false);
        if !demand.system_wide
            && parts.iter().any(stays_with_task)
            && let Some(position) = parts.iter().position(|part| !stays_with_task(part))
        {
            return mixed_scopes(&needs.events[position]);
        }
        if needs.events.iter().zip(&parts).any(|(event, part)| is_held_to_user_mode(event, part))
            && let Some(other) =
                needs.events.iter().zip(&parts).find(|(event, part)| !is_held_to_user_mode(event, part))
        {
            let other = other.0.printed_name();
            parts = self.verdicts_on_held(metric, needs, parts, demand);
            if let Some(refusal) = worst_refusal(needs, &parts) {
                let why = format!("; in user mode alone it could not be set against `{}`", excerpt(other));
                return refusal.with_reason(|reason| reason.message += &why);
            }
        }
        let mut verdict = Verdict::of_formula(parts.iter().map(|part| Verdict::clone(part)).collect());
        // It is for user mode only if all its events are. A clock counts all of a task's time, however it was opened.
        let has_kernel = |(event, part): (&Arc<NeededEvent>, &Arc<Verdict>)| {
            part.kernel != Some(false) || attrs_of(event).all(is_clock)
        };
        verdict.kernel = verdict.kernel.map(|_| needs.events.iter().zip(&parts).any(has_kernel));
        if needs.events.is_empty() {
            verdict = Verdict { status: Status::Count, ..Verdict::default() };
        }
        Verdict { parts: Vec::new(), ..verdict }
    }

    fn verdicts_on(&mut self, metric: &Metric, needs: &Needs, demand: &Demand) -> Vec<Arc<Verdict>> {
        needs.events.iter().map(|event| self.verdict_on(metric, event, demand)).collect()
    }

    /// Asks again, for kernel mode too, about the events that were held to user mode.
    fn verdicts_on_held(
        &mut self,
        metric: &Metric,
        needs: &Needs,
        parts: Vec<Arc<Verdict>>,
        demand: &Demand,
    ) -> Vec<Arc<Verdict>> {
        let again = |(event, part): (&Arc<NeededEvent>, Arc<Verdict>)| match is_held_to_user_mode(event, &part) {
            true => self.verdict_on(metric, event, &demand.kernel(true)),
            false => part,
        };
        needs.events.iter().zip(parts).map(again).collect()
    }

    /// It has no parts and no notes, since a metric's verdict gives none.
    fn verdict_on(&mut self, metric: &Metric, event: &NeededEvent, demand: &Demand) -> Arc<Verdict> {
        // A formula that leaves kernel mode out of one event means to.
        let demand = &demand.kernel(demand.kernel && !attrs_of(event).all(|attr| attr.exclude_kernel));
        let key = (event.printed_name().to_owned(), metric.pmu.clone(), [demand.system_wide, demand.kernel]);
        if let Some(known) = self.verdicts.get(&key) {
            return Arc::clone(known);
        }
        let verdict = match &event.resolved {
            Ok(resolved) if resolved.is_sum() => {
                Verdict::of_formula(resolved.members().iter().map(|member| self.try_event(member, demand)).collect())
            }
            Ok(resolved) => self.try_event(resolved, demand),
            Err(error) => self.unresolved(&event.written, error, demand),
        };
        let verdict = Verdict { parts: Vec::new(), notes: Vec::new(), ..verdict };
        Arc::clone(self.verdicts.entry(key).or_insert(verdict.into()))
    }

    /// An event must be usable on every PMU family that has it, since a part would pass for the whole.
    fn try_event(&mut self, event: &Resolved, demand: &Demand) -> Verdict {
        if event.encodings.is_empty() {
            return self.prober.check_event(event, demand);
        }

        let on_family =
            |encoding| self.prober.check_encoding(encoding, &demand.counting(), self.depth, &mut self.memory);
        Verdict::of_formula(one_per_family(&event.encodings).map(on_family).collect())
    }

    fn unresolved(&self, name: &str, error: &NameError, demand: &Demand) -> Verdict {
        if let Some(verdict) = self.prober.explain(name, error, demand) {
            return verdict;
        }
        // The kernel's own events have dashes in their names, or come after the name of their PMU.
        let is_for_sysfs = error.kind == NameErrorKind::UnknownPmu || name.contains(['-', '/']);
        match error.kind {
            NameErrorKind::UnknownPmu | NameErrorKind::UnknownEvent | NameErrorKind::UnknownTerm
                if is_for_sysfs && !self.prober.machine().has_sysfs =>
            {
                explain::not_recorded("only the machine's own sysfs can describe it")
            }
            NameErrorKind::UnknownPmu => Verdict::unsupported(Cause::NoPmu, &error.message),
            _ => Verdict::unsupported(Cause::NotImplemented, &error.message),
        }
    }

    fn lacking(&mut self, metric: &Metric, event: &NeededEvent, demand: &Demand) -> Verdict {
        let verdict = self.verdict_on(metric, event, demand);
        let plain = || Verdict::unsupported(Cause::NotImplemented, "the machine does not have it");
        blame(if verdict.is_usable() { plain() } else { Verdict::clone(&verdict) }, event)
    }

    fn without_constant(&self, name: &str) -> Verdict {
        match self.prober.machine().origin() {
            Origin::Live => Verdict::unsupported(
                Cause::NotImplemented,
                format!("its formula has `#{name}`, and this machine does not give that"),
            ),
            _ => explain::not_recorded(format!("its formula has `#{name}`, which is not known for that machine")),
        }
    }
}

/// Whether it counts in user mode only although its name asks for more.
fn is_held_to_user_mode(event: &NeededEvent, verdict: &Verdict) -> bool {
    verdict.kernel == Some(false) && attrs_of(event).any(|attr| !attr.exclude_kernel && !is_clock(attr))
}

fn attrs_of(event: &NeededEvent) -> impl Iterator<Item = &Attr> {
    event.resolved.iter().flat_map(Resolved::events).flat_map(|event| &event.encodings).map(|encoding| &encoding.attr)
}

fn is_clock(attr: &Attr) -> bool {
    Generic::of(attr).is_some_and(Generic::is_clock)
}

/// The refusal that is hardest to mend, with the event that it is of.
fn worst_refusal(needs: &Needs, parts: &[Arc<Verdict>]) -> Option<Verdict> {
    let refused = needs.events.iter().zip(parts).filter(|(_, part)| !part.is_usable());
    let (event, verdict) = refused.rev().max_by_key(|(_, part)| part.gravity())?;
    Some(blame(Verdict::clone(verdict), event))
}

fn blame(verdict: Verdict, event: &NeededEvent) -> Verdict {
    // That nothing can be tried is no event's fault.
    if verdict.status == Status::Unprobed && event.resolved.is_ok() {
        return verdict;
    }
    verdict.with_reason(|reason| reason.event = Some(event.printed_name().to_owned()))
}

fn mixed_scopes(machine_wide: &NeededEvent) -> Verdict {
    let message = "it counts for the whole machine, and cannot be set against events that follow a task";
    let verdict = Verdict::unsupported(Cause::MixedScopes, message);
    blame(verdict.with_remedy(Remedy::in_words("count all CPUs, as `lspmu count -a` does")), machine_wide)
}

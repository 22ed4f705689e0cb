//! Marks many events at once, at the least cost that gives true marks.

use std::collections::HashMap;

use super::candidate::tracepoint;
use super::demand::{Demand, Effort};
use super::event::{Depth, Memory, incomplete};
use super::explain;
use super::prober::Prober;
use crate::catalog::{Event, Folded, Line, Listed, Metric};
use crate::encoding::{Encoding, Resolved, one_per_family};
use crate::machine::on_own_thread;
use crate::source::Portable;
use crate::verdict::{Cause, Evidence, Status, Verdict};

/// Making events and opening them run through different code, which is quicker for being run many times in a row.
const MARKED_TOGETHER: usize = 32;
/// Where a batch has a thread of its own, starting it costs as much as marking several events.
const MARKED_BY_A_THREAD: usize = 1024;

/// An event or a metric with its verdict.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Marked<T> {
    /// What was marked.
    #[serde(flatten)]
    pub item: T,
    /// Its verdict.
    pub probe: Verdict,
}

/// Marks listed events one after another, and lets one tracepoint answer for others of its kind.
///
/// Every other event is opened, first in the way that worked for the last of its PMU. If that works
/// again, the other ways are taken to be allowed or refused as they were then.
///
/// Which tracepoints are [opened](Evidence::Opened) thus depends on their order; the marks do not.
/// It may hold one disabled event open until it is dropped, which makes the later opens cheaper.
///
/// ```
/// use lspmu::{Catalog, Effort, Prober, Query};
///
/// let catalog = Catalog::live()?;
/// let mut survey = Prober::new(&catalog).survey(Effort::new());
/// for event in catalog.events(&Query::new().matching("fault")?)? {
///     println!("{}: {}", event.name, survey.mark(&event).status);
/// }
/// # Ok::<(), lspmu::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Survey<'a> {
    prober: Prober<'a>,
    effort: Effort,
    depth: Depth,
    memory: Memory,
    /// The verdict on the first tracepoint of each class.
    classes: HashMap<String, Verdict>,
    /// In a virtual machine on a hybrid CPU each event is run on its own core type. One thread does that for a batch.
    shares_a_thread: bool,
}

impl<'a> Prober<'a> {
    /// The marks of listed events, in their order. `progress` is told how many are done.
    pub fn mark_all(&self, events: &[Event], effort: Effort, mut progress: impl FnMut(usize)) -> Vec<Verdict> {
        let (mut survey, mut verdicts) = (self.survey(effort), Vec::with_capacity(events.len()));
        for batch in events.chunks(if survey.shares_a_thread { MARKED_BY_A_THREAD } else { 1 }) {
            survey.together(&mut |survey| verdicts.extend(batch.iter().map(|event| survey.mark(event))));
            progress(verdicts.len());
        }
        verdicts
    }

    /// As [`Prober::mark_all`], with each event beside its mark. One that is on several PMU families also gets a
    /// [mark](Encoding::probe) in each encoding.
    pub fn marked_events(
        &self,
        mut events: Vec<Event>,
        effort: Effort,
        progress: impl FnMut(usize),
    ) -> Vec<Marked<Event>> {
        let verdicts = self.mark_all(&events, effort, progress);
        events.iter_mut().zip(&verdicts).for_each(|(event, verdict)| verdict.share_out(&mut event.encodings));
        events.into_iter().zip(verdicts).map(|(item, probe)| Marked { item, probe }).collect()
    }

    /// Each metric with its mark. In a virtual machine it has the events that the hypervisor lets it be counted with.
    pub fn marked_metrics(&self, metrics: Vec<Metric>, effort: Effort) -> Vec<Marked<Metric>> {
        let verdicts = self.mark_metrics(&metrics, effort);
        let may_differ = self.machine().is_virtual() && !effort.skip;
        let metrics = if may_differ { self.metrics_as_counted(&metrics, &Demand::new()) } else { metrics };
        metrics.into_iter().zip(verdicts).map(|(item, probe)| Marked { item, probe }).collect()
    }

    /// For marking events as they come, from [`Catalog::events`](crate::Catalog::events).
    pub fn survey(&self, effort: Effort) -> Survey<'a> {
        let prober = Prober::with_kernel(self.catalog, self.kernel);
        let (machine, is_brief) = (self.machine(), !(effort.skip || effort.verify || effort.exhaustive));
        let shares_a_thread =
            is_brief && machine.is_live() && machine.is_virtual() && machine.core_pmus().nth(1).is_some();
        let (memory, classes) = Default::default();
        Survey { prober, effort, depth: Depth::Mark, memory, classes, shares_a_thread }
    }

    /// As `mark_all`, with the precise levels that a check finds, for a snapshot.
    pub(crate) fn mark_in_full(&self, events: &[Event]) -> Vec<Verdict> {
        let mut survey = Survey { depth: Depth::Record, ..self.survey(Effort::new()) };
        events.iter().map(|event| survey.mark(event)).collect()
    }

    /// The same for bits that no listed event has.
    pub(crate) fn mark_encoding_in_full(&self, encoding: &Encoding) -> Verdict {
        self.check_encoding(encoding, &Demand::new(), Depth::Record, &mut Memory::default())
    }

    /// Why a folded PMU's events are not usable, as far as that is known without opening one.
    pub fn mark_folded(&self, folded: &Folded, effort: Effort) -> Verdict {
        if folded.pmu == Portable::PMU {
            return Verdict::default();
        }
        let Some(view) = folded.sample.as_ref().and_then(Encoding::view) else {
            let blanket_refusal = || if effort.skip { None } else { self.kernel.blanket_refusal() };
            return self.without_tracefs("", &Demand::new(), blanket_refusal).unwrap_or_default();
        };
        if effort.skip {
            return Verdict::default();
        }
        let recorded = self.catalog.recording.as_ref().and_then(|recording| recording.refusal_of_family(&view.family));
        match (recorded, self.machine().host()) {
            // A core event may have been opened to make sure, but a folded PMU never is.
            (Some(verdict), _) => verdict.clone().inferred(),
            (None, Some(host)) => explain::missing_pmu(view, self.machine(), host),
            (None, None) => explain::other_machine(),
        }
    }
}

impl Survey<'_> {
    /// Puts the next few lines in `batch`, with their marks, in place of what it had. It is empty when there are no more.
    #[doc(hidden)]
    pub fn mark_next(&mut self, lines: &mut dyn Iterator<Item = Line>, batch: &mut Vec<Marked<Line>>) {
        let size = if self.shares_a_thread { MARKED_BY_A_THREAD } else { MARKED_TOGETHER };
        batch.clear();
        batch.reserve(size);
        batch.extend(lines.take(size).map(|item| Marked { item, probe: Verdict::default() }));
        self.together(&mut |survey| survey.mark_lines(batch));
    }

    /// Where no thread can be started, each run says so for itself.
    fn together(&mut self, mark: &mut (dyn FnMut(&mut Self) + Send)) {
        if !self.shares_a_thread || on_own_thread(&mut || mark(self)).is_err() {
            mark(self);
        }
    }

    fn mark_lines(&mut self, batch: &mut [Marked<Line>]) {
        // The rows of one PMU differ only in their bits, so one encoding serves for all.
        let mut shared: Option<Encoding> = None;
        for Marked { item, probe } in batch {
            *probe = match &mut item.0 {
                Listed::Row(listed, bits) => {
                    shared.take_if(|encoding| !encoding.is_on(&listed.view));
                    let encoding = shared.get_or_insert_with(|| self.prober.catalog.blank_encoding(&listed.view));
                    encoding.set_bits(bits);
                    self.mark_encoding(encoding)
                }
                Listed::Brief(event) => self.mark(event),
                Listed::Whole(event) => {
                    let verdict = self.mark(event);
                    verdict.share_out(&mut event.encodings);
                    verdict
                }
            };
        }
    }

    /// The mark of a listed event.
    pub fn mark(&mut self, event: &Event) -> Verdict {
        if let Some(portable) = &event.without_bits {
            return self.mark_without_bits(portable);
        }
        let is_live = self.prober.catalog.machine().is_live();
        let class = tracepoint_class_of(event).filter(|_| is_live && !self.effort.exhaustive && !self.effort.skip);
        let Some(class) = class else { return self.mark_encodings(&event.encodings) };
        if let Some(verdict) = inferred(&self.classes, class) {
            return verdict;
        }
        let verdict = self.mark_encodings(&event.encodings);
        // Any other refusal may be that one tracepoint's own.
        if verdict.is_usable() || verdict.status == Status::Denied || verdict.cause() == Some(Cause::NoPerfEvents) {
            self.classes.insert(class.to_owned(), verdict.clone());
        }
        verdict
    }

    /// A portable event that is a sum, or that this CPU cannot measure.
    fn mark_without_bits(&mut self, event: &Resolved) -> Verdict {
        if event.why_unmeasurable().is_some() {
            return self.prober.check_event(event, &Demand::new());
        }
        let members = event.members().iter().map(|member| self.mark_encodings(&member.encodings));
        Verdict { parts: Vec::new(), ..Verdict::of_formula(members.collect()) }
    }

    fn mark_encodings(&mut self, encodings: &[Encoding]) -> Verdict {
        match encodings {
            [only] => self.mark_encoding(only),
            _ => Verdict::best_of(one_per_family(encodings).map(|encoding| self.mark_encoding(encoding))),
        }
    }

    fn mark_encoding(&mut self, encoding: &Encoding) -> Verdict {
        if self.effort.skip {
            return incomplete(encoding).unwrap_or_default();
        }
        let demand = Demand::new().verify(self.effort.verify && self.prober.catalog.machine().is_live());
        self.prober.check_encoding(encoding, &demand, self.depth, &mut self.memory)
    }
}

pub(super) fn tracepoint_class_of(event: &Event) -> Option<&str> {
    let point = event.encodings.first()?.context.tracepoint.as_ref()?;
    Some(tracepoint::class(&point.name, point.fires_in_user_mode))
}

fn inferred(classes: &HashMap<String, Verdict>, class: &str) -> Option<Verdict> {
    // The other common kinds take less privilege than an ordinary tracepoint, never more.
    let can_do_all = |ordinary: &&Verdict| {
        !class.contains(':') && ordinary.status == Status::Sample && ordinary.cpu_wide == Some(true)
    };
    let sibling = classes.get(class).or_else(|| classes.get(tracepoint::ORDINARY).filter(can_do_all))?;
    Some(Verdict { evidence: Evidence::Inferred, verified: None, opened: None, ..sibling.clone() })
}

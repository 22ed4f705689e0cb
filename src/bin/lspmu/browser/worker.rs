//! Does all that may take longer than a frame. Between requests it marks the items.

use std::collections::VecDeque;
use std::mem::discriminant;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use lspmu::report::{Evidence, Finding, Survey};
use lspmu::{Catalog, Demand, Effort, Prober, Query, Verdict};

use super::item::{Item, Subject};
use super::live::LiveCount;
use super::message::{Message, News, Request};
use crate::named;
use crate::render::{Answer, Examined};

/// How long it marks before it looks for requests.
const MARKING_TIME: Duration = Duration::from_millis(20);
const MOST_ANSWERS: usize = 20;

struct Worker<'a> {
    catalog: &'a Catalog,
    prober: Prober<'a>,
    survey: Survey<'a>,
    items: Arc<[Item]>,
    marks: Vec<Option<Verdict>>,
    waiting: VecDeque<usize>,
    process: Option<u32>,
    live: Option<(usize, LiveCount)>,
    messages: Sender<Message>,
}

/// Ends when nobody is left to ask.
pub fn run(catalog: &Catalog, process: Option<u32>, requests: Receiver<Request>, messages: Sender<Message>) {
    let (prober, items) = (Prober::new(catalog), Arc::<[_]>::from(Item::all(catalog)));
    let unread = catalog.folded(&Query::new().pmu("tracepoint")).into_iter().flatten().next();
    let unread = unread.map(|tracepoints| prober.mark_folded(&tracepoints, Effort::new()).into());
    let waiting = (0..items.len()).filter(|&position| !items[position].is_tracepoint()).collect();
    let (survey, marks) = (prober.survey(Effort::new()), vec![None; items.len()]);
    let mut worker = Worker { catalog, prober, survey, items, marks, waiting, process, live: None, messages };
    worker.tell(News::Listed(Arc::clone(&worker.items), unread));
    loop {
        match requests.recv_timeout(worker.time_to_spare()) {
            Ok(first) => {
                let all: Vec<_> = std::iter::once(first).chain(requests.try_iter()).collect();
                for (position, request) in all.iter().enumerate() {
                    if all[position + 1..].iter().all(|later| discriminant(later) != discriminant(request)) {
                        worker.carry_out(request);
                    }
                }
            }
            Err(RecvTimeoutError::Timeout) => worker.mark_some(),
            Err(RecvTimeoutError::Disconnected) => return,
        }
        worker.read_if_due();
    }
}

impl Worker<'_> {
    fn tell(&self, news: News) {
        // If the screen has been left, the next wait for a request says so.
        let _ = self.messages.send(Message::Worker(news));
    }

    fn time_to_spare(&self) -> Duration {
        match &self.live {
            _ if !self.waiting.is_empty() => Duration::ZERO,
            Some((_, count)) => count.due.saturating_duration_since(Instant::now()),
            None => Duration::MAX,
        }
    }

    fn carry_out(&mut self, request: &Request) {
        match request {
            &Request::Describe(position) => {
                self.try_events(|worker| News::Described(position, worker.describe(position)))
            }
            Request::Find(question) => self.tell(News::Found(question.clone(), self.find(question))),
            Request::Fit(picks) => self.try_events(|worker| {
                let events = Item::events_of(picks.iter().map(|&position| &worker.items[position]), worker.catalog);
                News::Fitted(picks.clone(), worker.prober.fit(&events))
            }),
            &Request::Count(position) => {
                self.live = None;
                let Some(position) = position else { return };
                match LiveCount::start(&self.items[position], self.process, self.catalog) {
                    Ok(count) => self.live = Some((position, count)),
                    Err(failure) => self.tell(News::Counted(position, failure)),
                }
            }
            Request::MarkTracepoints => {
                self.waiting.extend((0..self.items.len()).filter(|&position| self.items[position].is_tracepoint()));
            }
        }
    }

    /// A live count must not hold a counter that a trial needs.
    fn try_events(&mut self, trial: impl FnOnce(&mut Self) -> News) {
        let mut live = self.live.take();
        let news = match &mut live {
            Some((_, count)) => count.while_stopped(|| trial(self)),
            None => trial(self),
        };
        self.live = live;
        self.tell(news);
    }

    fn mark_some(&mut self) {
        if self.waiting.is_empty() {
            return;
        }
        self.try_events(|worker| {
            let (started, mut marked) = (Instant::now(), Vec::new());
            while started.elapsed() < MARKING_TIME
                && let Some(position) = worker.waiting.pop_front()
            {
                marked.push((position, worker.mark(position)));
            }
            News::Marked(marked)
        });
    }

    fn mark(&mut self, position: usize) -> Verdict {
        let mark = || match &self.items[position].subject {
            Subject::Event(event) => self.survey.mark(event),
            Subject::Metric(metric) => self.prober.mark_metrics(std::slice::from_ref(metric), Effort::new()).remove(0),
        };
        self.marks[position].get_or_insert_with(mark).clone()
    }

    /// What `info` says, but it opens only what a listing has opened.
    fn describe(&mut self, position: usize) -> Answer<Examined> {
        let is_held_back = self.items[position].is_tracepoint();
        let mark = if is_held_back { self.marks[position].clone().unwrap_or_default() } else { self.mark(position) };
        let (catalog, prober, demand) = (self.catalog, &self.prober, Demand::new());
        match &self.items[position].subject {
            Subject::Event(listed) => {
                let described = catalog.resolve(&listed.name).map(|event| {
                    let may_open = !is_held_back && mark.evidence != Evidence::Inferred;
                    let verdict = if may_open { prober.check(&event, &demand) } else { mark };
                    Examined::Event(named::described(event, verdict, catalog).into())
                });
                Answer::new(&listed.name, described)
            }
            Subject::Metric(metric) => {
                let answer = named::on_metric(&metric.full_name, (**metric).clone(), catalog, prober, &demand);
                Answer::Found(Examined::Metric(answer.into()))
            }
        }
    }

    /// A question that `find` refuses has no answers, and may still be a pattern.
    fn find(&self, question: &str) -> Vec<usize> {
        let findings = self.catalog.find(question, MOST_ANSWERS).map(|found| found.results).unwrap_or_default();
        let is_answer = |finding: &Finding, item: &Item| match &item.subject {
            Subject::Event(event) => event.name == finding.event.name,
            Subject::Metric(own) => finding.metrics.iter().any(|metric| metric.full_name == own.full_name),
        };
        let positions =
            |finding| (0..self.items.len()).filter(move |&position| is_answer(finding, &self.items[position]));
        findings.iter().flat_map(positions).collect()
    }

    fn read_if_due(&mut self) {
        let Some((position, count)) = self.live.as_mut().filter(|(_, count)| count.due <= Instant::now()) else {
            return;
        };
        let (position, sample) = (*position, count.read());
        if sample.is_err() {
            self.live = None;
        }
        self.tell(News::Counted(position, sample.unwrap_or_else(|failure| failure)));
    }
}

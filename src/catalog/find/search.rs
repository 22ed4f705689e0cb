//! Goes through the events once, and keeps those that answer best.

use super::findings::{Correction, Finding, FindingKind, Findings, Measuring};
use super::fold::fold;
use super::lexicon::{FAINT_WEIGHT, Lexicon};
use super::metrics::METRIC;
use super::question::Question;
use super::score::{Candidate, Scorer, strength};
use super::subjects::{AskedSubject, Subject};
use crate::catalog::base::Catalog;
use crate::catalog::event::{Event, Extent};
use crate::catalog::list::Query;
use crate::encoding::Encoding;
use crate::error::Error;
use crate::name::without_pmu;
use crate::pmu::families;
use crate::source::{FamilyEntry, Generic, Mapping, Portable, family_entries};
use crate::text::joined;
use crate::verdict::Verdict;

/// How many events are kept beyond those asked for, since many of them may be folded.
const SPARE_CANDIDATES: usize = 200;
/// The share of the question that an answer must explain, if a subject vouches for it and if none does.
const LEAST_SHARE_IN_SUBJECT: f32 = 0.25;
const LEAST_SHARE_BY_WORDS: f32 = 0.55;
/// An answer must also explain this share of what the best one does, unless it is in the best subject.
const LEAST_SHARE_OF_BEST: f32 = 0.75;

/// A PMU's event is made only if its row has a word that is asked for.
enum Searched {
    Event(Box<Event>),
    Entry(FamilyEntry),
}

impl Catalog {
    /// The events that best answer a question in plain words, `limit` at most. It opens none of
    /// them: [`Prober::find`](crate::Prober::find) also marks them.
    ///
    /// Fails if the question has no words, or is past the [limits](crate::limits::QUESTION_WORDS).
    ///
    /// ```
    /// use lspmu::{Catalog, Machine, Tables};
    ///
    /// let catalog = Catalog::new(Machine::builder().cpu("skylakex").build()?, Tables::built_in())?;
    /// let findings = catalog.find("4k aliasing", 5)?;
    /// assert_eq!(findings.results[0].event.name, "cpu::ld_blocks_partial:address_alias");
    /// # Ok::<(), lspmu::Error>(())
    /// ```
    pub fn find(&self, question: &str, limit: usize) -> Result<Findings, Error> {
        let mut lexicon = Lexicon::new();
        let mut question = Question::new(question, &mut lexicon)?;
        let subjects = Subject::all(&mut lexicon);
        let mut findings = self.search(&question, &subjects, &mut lexicon, limit)?;

        // Only now that every event has been read is it known which words are nobody's.
        let (mut corrected, mut unknown) = (Vec::new(), Vec::new());
        for word in question.words.iter().filter(|word| !lexicon.knows(word)) {
            match lexicon.correction(word) {
                Some(meant) => corrected.push(Correction { typed: word.clone(), read: meant.to_owned() }),
                None => unknown.push(word.clone()),
            }
        }
        if !corrected.is_empty() {
            question.correct(&corrected, &mut lexicon);
            findings = self.search(&question, &subjects, &mut lexicon, limit)?;
        }
        Ok(Findings { corrected, unknown, ..findings })
    }

    fn search(
        &self,
        question: &Question,
        subjects: &[Subject],
        lexicon: &mut Lexicon,
        limit: usize,
    ) -> Result<Findings, Error> {
        let mut scorer = Scorer::new(question, subjects, lexicon);
        let pairs = scorer.subjects.first().map(|subject| subject.advice.pairs.clone()).unwrap_or_default();
        let mut pairs_here = Vec::new();
        let candidates = self.searched()?.filter_map(|searched| {
            let event = match searched {
                Searched::Event(event) => *event,
                Searched::Entry(listed) => {
                    let (entry, pmu) = (listed.entry(), &listed.view.family);
                    let name = joined([pmu, "::", &entry.name()]);
                    let is_wanted =
                        scorer.is_worth_judging(&name, &entry) || pairs.iter().any(|(_, partner)| *partner == name);
                    is_wanted
                        .then(|| self.listed_event(pmu, &listed.view, &entry, listed.instances, Extent::Whole))??
                }
            };
            // A metric that this CPU cannot give must not pass for a subject's answer.
            let is_in_subject = || scorer.subjects.iter().any(|subject| subject.place_of(&event.name).is_some());
            if event.pmu == METRIC && is_in_subject() && self.metrics_behind(&event).is_empty() {
                return None;
            }
            pairs_here.extend(pairs.iter().filter(|(_, partner)| *partner == event.name));
            scorer.judge(event)
        });
        let mut ranked = best(candidates, limit.saturating_add(SPARE_CANDIDATES));

        let unanswered = unanswered_subject(question, &scorer);
        let most_explained = ranked.iter().map(|candidate| candidate.explained).fold(0.0, f32::max);
        let best_subject = scorer.is_answered.iter().position(|&is_answered| is_answered);
        ranked.retain(|candidate| {
            let is_lookalike = unanswered.is_some_and(|subject| !is_named_after(subject, candidate));
            let is_near_the_best = candidate.explained >= LEAST_SHARE_OF_BEST * most_explained
                || (candidate.subject.is_some() && candidate.subject == best_subject);
            candidate.is_named || (explains_enough(question, candidate) && is_near_the_best && !is_lookalike)
        });

        let mut results = fold(self.in_tiers(ranked));
        let unanswered = unanswered.filter(|_| results.is_empty());
        let look_for = unanswered.and_then(|subject| subject.advice.look_for).filter(|_| !self.machine().has_sysfs);
        let unmeasurable = unanswered.filter(|_| look_for.is_none()).map(|subject| subject.title.to_owned());
        let may_need_tracepoints = match scorer.subjects.first() {
            Some(subject) => subject.first_tracepoint.is_some_and(|place| place == 0 || results.is_empty()),
            None => results.is_empty(),
        };
        if let Some(index) = best_subject {
            advise(&mut results, &scorer.subjects[index], &pairs_here);
        }
        pair_core_types(&mut results);
        results.truncate(limit);
        for finding in results.iter_mut().filter(|finding| finding.kind == FindingKind::Metric) {
            finding.event.name = without_pmu(&finding.event.name).to_owned();
        }
        let look_for = look_for.map(str::to_owned);
        Ok(Findings { results, unmeasurable, look_for, may_need_tracepoints, ..Findings::default() })
    }

    /// Every event and metric that the CPU may have. The tracepoints come without their ids, which cost a file each.
    fn searched(&self) -> Result<impl Iterator<Item = Searched>, Error> {
        let is_lacking = |generic: &Generic| {
            let views = self.pmu_set.generic_views();
            !views.is_empty() && views.iter().all(|view| generic.mapping_on(view) == Mapping::Lacking)
        };
        let lacking: Vec<_> =
            Generic::all().filter(is_lacking).map(|generic| format!("perf::{}", generic.name())).collect();
        let listed = self.events(&Query::new().pmu(Portable::PMU))?.chain(self.events(&Query::new().pmu("perf"))?);

        let had = listed.filter(move |event| !lacking.contains(&event.name) && !stands_for(event).is_empty());
        let others = self.tracepoint_names().into_iter().map(Self::tracepoint_event).chain(self.metric_headings());
        let (whole, entries) =
            (|event| Searched::Event(Box::new(event)), families(self.views()).flat_map(family_entries));
        Ok(had.map(whole).chain(entries.map(Searched::Entry)).chain(others.map(whole)))
    }

    /// A new tier starts wherever the next candidate is of another subject, or explains less.
    fn in_tiers(&self, ranked: Vec<Candidate>) -> impl Iterator<Item = Finding> {
        let (mut tier, mut last) = (0, None);
        ranked.into_iter().filter_map(move |Candidate { event, subject, explained, is_named, .. }| {
            let standing = (is_named, subject, explained.round());
            tier += usize::from(last.replace(standing).is_some_and(|last| last != standing));
            let event = if event.pmu == "tracepoint" { self.with_tracepoint_encoding(event)? } else { event };
            let finding = Finding {
                kind: if event.pmu == Portable::PMU { FindingKind::Portable } else { FindingKind::Event },
                events: stands_for(&event).to_vec(),
                metrics: Vec::new(),
                similar: Vec::new(),
                parts: Vec::new(),
                caveat: None,
                partner: None,
                measuring: Measuring::of(&event),
                verdict: Verdict::default(),
                tier,
                is_named,
                event,
            };
            if finding.event.pmu == METRIC { self.with_metrics(finding) } else { Some(finding) }
        })
    }
}

/// `pairs` are those whose second event this machine has.
fn advise(results: &mut [Finding], subject: &AskedSubject, pairs: &[(&str, &str)]) {
    for finding in results {
        let name = &finding.event.name;
        finding.caveat = subject.advice.caveat_for(name).map(str::to_owned);
        finding.partner = pairs.iter().find(|(first, _)| first == name).map(|(_, partner)| (*partner).to_owned());
    }
}

/// On a hybrid CPU an event counts on one core type, so its partner is its namesake on another.
fn pair_core_types(results: &mut [Finding]) {
    let is_of_a_core = |event: &&Event| {
        event.encodings.first().and_then(Encoding::view).is_some_and(|view| view.is_core && view.name == event.pmu)
    };
    let core_events = results.iter().map(|finding| &finding.event).filter(is_of_a_core);
    let names: Vec<_> = core_events.map(|event| event.name.clone()).collect();
    for finding in results.iter_mut().filter(|finding| finding.partner.is_none() && names.contains(&finding.event.name))
    {
        let own = &finding.event.name;
        let is_namesake = |name: &&String| *name != own && without_pmu(name) == without_pmu(own);
        finding.partner = names.iter().find(is_namesake).cloned();
    }
}

/// Nothing, for a portable event that this CPU cannot measure.
fn stands_for(event: &Event) -> &[String] {
    if event.pmu == Portable::PMU { &event.stands_for } else { std::slice::from_ref(&event.name) }
}

/// The `count` best, in order, without ever holding many more.
fn best(candidates: impl Iterator<Item = Candidate>, count: usize) -> Vec<Candidate> {
    let thin_out = |kept: &mut Vec<Candidate>| {
        kept.sort_by(|a, b| b.score.total_cmp(&a.score));
        kept.truncate(count);
    };
    let mut kept = Vec::new();
    for candidate in candidates {
        kept.push(candidate);
        if kept.len() / 2 >= count {
            thin_out(&mut kept);
        }
    }
    thin_out(&mut kept);
    kept
}

/// Whether an event that a subject does not list has the subject's words for its name, and few others.
/// The vocabulary does not know every CPU's events.
fn is_named_after(subject: &AskedSubject, candidate: &Candidate) -> bool {
    candidate.in_name & subject.asked_by == subject.asked_by && candidate.other_words <= 3.0
}

fn explains_enough(question: &Question, candidate: &Candidate) -> bool {
    // A subject that only faint words ask for, such as "time", vouches for little, unless there are no others.
    let is_clear = candidate.explained > 2.0 * FAINT_WEIGHT || question.telling_terms() == 0;
    let is_vouched_for = candidate.subject.is_some() && is_clear;
    let least_share = if is_vouched_for { LEAST_SHARE_IN_SUBJECT } else { LEAST_SHARE_BY_WORDS };
    candidate.explained >= least_share * question.whole_weight()
}

/// The subject that the question is most clearly about, if no event answers it or another as clear.
fn unanswered_subject<'s>(question: &Question, scorer: &'s Scorer) -> Option<&'s AskedSubject> {
    let clearest = scorer.subjects.first()?;
    let is_as_clear = |subject| strength(question, subject) >= strength(question, clearest);
    let is_answered =
        scorer.subjects.iter().zip(&scorer.is_answered).any(|(subject, &yes)| yes && is_as_clear(subject));
    let is_understood = question.weight_of(clearest.explains) >= LEAST_SHARE_IN_SUBJECT * question.whole_weight();
    (is_understood && !is_answered).then_some(clearest)
}

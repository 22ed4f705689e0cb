//! Judges how well one event answers a question.

use tiny_sort::stable::sort_by;

use super::lexicon::{Lexicon, Term};
use super::metrics::METRIC;
use super::question::{Question, TermSet};
use super::subjects::{AskedSubject, Subject};
use crate::catalog::event::{DescriptionSource, Event, aliases_of};
use crate::name::{dotted_name, without_pmu};
use crate::source::Entry;

// The unit of a score is one word of the question that the event explains.
/// A word that only the description has counts for this much of one.
const IN_DESCRIPTION: f32 = 0.6;
const IS_THE_NAME: f32 = 2.0;
/// It leaves only faint words unexplained.
const EXPLAINS_ALL: f32 = 0.35;
const IN_A_SUBJECT: f32 = 0.3;
/// On top of that, for the subject that explains the most. The others get their share of it.
const IN_THE_BEST_SUBJECT: f32 = 0.5;
/// The question asks for a subject by a special word, such as `vnni`, and the name has all its words.
const SINGLED_OUT: f32 = 0.15;
const EACH_PLACE_IN_SUBJECT: f32 = -0.005;
/// For each word of the name that was not asked for. This puts an event before its refinements.
const EACH_OTHER_WORD: f32 = -0.03;
/// In a subject those words only order the events of one pattern.
const EACH_OTHER_WORD_IN_SUBJECT: f32 = -0.0005;
const NOT_OF_A_CORE: f32 = -0.1;
/// Its unit mask is `all` or `any`.
const IS_A_TOTAL: f32 = 0.003;
const EXPERIMENTAL: f32 = -0.002;
/// This puts it behind the sound events of its subject, and leaves it before those of others.
const HAS_ERRATA: f32 = -0.14;
const DEPRECATED: f32 = -0.6;

/// An event that explains some of the question.
pub(super) struct Candidate {
    pub event: Event,
    pub score: f32,
    /// How much of the question's weight it explains.
    pub explained: f32,
    /// The question's terms that its name has.
    pub in_name: TermSet,
    /// How many words of its name were not asked for.
    pub other_words: f32,
    /// The index of the best subject that it answers.
    pub subject: Option<usize>,
    /// The question is its name or one of its aliases.
    pub is_named: bool,
}

pub(super) struct Scorer<'a> {
    question: &'a Question,
    lexicon: &'a mut Lexicon,
    /// The one that explains the most comes first.
    pub subjects: Vec<AskedSubject>,
    /// For each of those, whether an event has answered it.
    pub is_answered: Vec<bool>,
    /// An event that is in no subject must have one of these.
    stems: Vec<Term>,
    /// The start of the last description, which an event's unit masks share, and whether it has one.
    last_start: (String, bool),
}

impl<'a> Scorer<'a> {
    pub fn new(question: &'a Question, subjects: &[Subject], lexicon: &'a mut Lexicon) -> Self {
        let mut subjects: Vec<_> = subjects.iter().filter_map(|subject| subject.asked_in(question)).collect();
        sort_by(&mut subjects, |a, b| strength(question, b).total_cmp(&strength(question, a)));
        let stems = lexicon.stems_for(&question.terms(), &question.words);
        Self {
            question,
            lexicon,
            is_answered: vec![false; subjects.len()],
            subjects,
            stems,
            last_start: Default::default(),
        }
    }

    /// False only if [`Self::judge`] would pass over the event of this entry, whose printed name is `name`.
    pub fn is_worth_judging(&mut self, name: &str, entry: &Entry<'_>) -> bool {
        let (row, [start, end]) = (&entry.row, entry.row.description);
        let mut has_stem = |text: &str| self.lexicon.has_any(text, &self.stems);
        if self.last_start.0 != start {
            self.last_start = (start.to_owned(), has_stem(start));
        }
        // Every text is read, since a word that no event has is taken for a slip.
        let mut found = row.name.is_empty() | self.last_start.1 | has_stem(end) | has_stem(name);
        if row.has_vendors_words {
            found |= has_stem(&entry.view.glossary().describe(row.name));
        }
        aliases_of(entry).iter().for_each(|alias| found |= has_stem(alias));
        found || self.subjects.iter().any(|subject| subject.place_of(name).is_some())
    }

    pub fn judge(&mut self, event: Event) -> Option<Candidate> {
        let question = self.question;
        let (mut by_subjects, mut best_subject) = (0, None);
        for (index, subject) in self.subjects.iter().enumerate() {
            let Some(place) = subject.place_of(&event.name) else { continue };
            self.is_answered[index] = true;
            by_subjects |= subject.explains;
            best_subject.get_or_insert((index, place));
        }
        let spelled_out = self.name_in_words(&event);
        let in_name = question.shared_with(&spelled_out) | self.asked_in(&event.name);
        // A faint word that a description happens to have must not upset a subject's order.
        let heeded = if best_subject.is_some() { question.telling_terms() } else { TermSet::MAX };
        let in_description = self.asked_in_description(&event) & heeded & !(in_name | by_subjects);
        let explained = question.weight_of(in_name | by_subjects) + IN_DESCRIPTION * question.weight_of(in_description);
        let names = [event.name.as_str(), without_pmu(&event.name)];
        let is_named =
            names.into_iter().chain(event.aliases.iter().map(String::as_str)).any(|name| question.spells(name));
        let is_refused = event.encodings.iter().any(|encoding| encoding.context.obstacle.is_some());
        if (explained <= 0.0 || is_refused) && !is_named {
            return None;
        }

        let is_other = |term: &&Term| !question.has(**term) && !self.lexicon.is_faint(**term);
        let other_words = spelled_out.iter().filter(is_other).count() as f32;
        let standing = match best_subject {
            Some((index, place)) => {
                self.standing_in(&self.subjects[index], place, in_name) + EACH_OTHER_WORD_IN_SUBJECT * other_words
            }
            None if is_of_a_core(&event) => EACH_OTHER_WORD * other_words,
            None => EACH_OTHER_WORD * other_words + NOT_OF_A_CORE,
        };
        // Plain words that happen to be a name, such as `stall`, are left to their subject.
        let is_named = is_named && (question.is_written_as_a_name || self.subjects.is_empty());
        let explains_all = question.telling_terms() & !(in_name | by_subjects) == 0;
        let traits = [
            (is_named, IS_THE_NAME),
            (explains_all, EXPLAINS_ALL),
            (event.name.ends_with(":all") || event.name.ends_with(":any"), IS_A_TOTAL),
            (event.experimental, EXPERIMENTAL),
            (event.deprecated, DEPRECATED),
            (!event.errata.is_empty(), HAS_ERRATA),
        ];
        let for_traits: f32 = traits.iter().filter(|(holds, _)| *holds).map(|(_, points)| points).sum();
        let (score, subject) = (explained + standing + for_traits, best_subject.map(|(index, _)| index));
        Some(Candidate { event, score, explained, in_name, other_words, subject, is_named })
    }

    fn standing_in(&self, subject: &AskedSubject, place: usize, in_name: TermSet) -> f32 {
        let share = strength(self.question, subject) / strength(self.question, &self.subjects[0]);
        let telling = self.question.telling_terms();
        let in_titles = subject.in_title | self.subjects[0].in_title;
        let is_singled_out = telling & !in_name == 0 && self.question.special_terms() & !in_titles != 0;
        let order = EACH_PLACE_IN_SUBJECT * place as f32 + if is_singled_out { SINGLED_OUT } else { 0.0 };
        IN_A_SUBJECT + IN_THE_BEST_SUBJECT * share + order
    }

    fn asked_in(&mut self, text: &str) -> TermSet {
        self.question.shared_with(&self.lexicon.learn(text))
    }

    /// The terms of the name, with its abbreviations spelled out.
    fn name_in_words(&mut self, event: &Event) -> Vec<Term> {
        let name = without_pmu(&event.name);
        let cpu = event.encodings.first().and_then(|encoding| encoding.view()?.model());
        match (event.description_source, cpu) {
            (DescriptionSource::Derived, _) if event.pmu != "tracepoint" => self.lexicon.learn(&event.description),
            (DescriptionSource::Vendor, Some(cpu)) => {
                self.lexicon.learn(&cpu.tables.glossary().describe(&dotted_name(name)))
            }
            _ => self.lexicon.learn(name),
        }
    }

    fn asked_in_description(&mut self, event: &Event) -> TermSet {
        let written = Some(&event.description).filter(|_| event.description_source != DescriptionSource::Derived);
        written.into_iter().chain(&event.aliases).fold(0, |all, text| all | self.asked_in(text))
    }
}

/// How clearly the question asks for a subject. A term that only fits it counts for half.
pub(super) fn strength(question: &Question, subject: &AskedSubject) -> f32 {
    f32::midpoint(question.weight_of(subject.asked_by), question.weight_of(subject.explains))
}

fn is_of_a_core(event: &Event) -> bool {
    let view = event.encodings.first().and_then(|encoding| encoding.view());
    view.map_or(event.pmu != "tracepoint" && event.pmu != METRIC, |view| view.is_core)
}

//! The things that people ask about, each with the events that answer.

use std::sync::LazyLock;

use regex::{RegexSet, RegexSetBuilder};

use super::lexicon::{Lexicon, Term};
use super::question::{Question, TermSet};

const FILES: [&str; 3] = [
    include_str!("../../../data/vocabulary/memory.txt"),
    include_str!("../../../data/vocabulary/pipeline.txt"),
    include_str!("../../../data/vocabulary/system.txt"),
];

#[derive(Default)]
pub(super) struct Subject {
    title: &'static str,
    /// A question that has all the terms of one of these asks for the subject. The first is the title.
    phrases: Vec<Vec<Term>>,
    /// These fit the subject, but do not ask for it.
    context: Vec<Term>,
    /// For the names of the events, the best first.
    patterns: Vec<&'static str>,
    advice: Advice,
}

/// What a subject has to say besides its events.
#[derive(Clone, Default)]
pub(super) struct Advice {
    /// The PMUs and events that answer, but that only the machine itself can list.
    pub look_for: Option<&'static str>,
    /// Each is a pattern for names, and what to know about such an answer.
    caveats: Vec<(&'static str, &'static str)>,
    /// Each is two events that answer only together.
    pub pairs: Vec<(&'static str, &'static str)>,
}

/// A subject that a question asks for.
pub(super) struct AskedSubject {
    pub title: &'static str,
    /// The question's terms that ask for it.
    pub asked_by: TermSet,
    /// Those, and the others that fit it.
    pub explains: TermSet,
    /// The question's terms that its title has.
    pub in_title: TermSet,
    /// The place of the first tracepoint among its answers.
    pub first_tracepoint: Option<usize>,
    pub advice: Advice,
    patterns: RegexSet,
}

impl Subject {
    pub fn all(lexicon: &mut Lexicon) -> Vec<Self> {
        let lines = FILES.iter().flat_map(|file| file.lines()).filter(|line| !line.starts_with('#'));
        let mut subjects = Vec::new();
        for line in lines {
            if let Some(title) = line.strip_prefix("= ") {
                subjects.push(Self { title, phrases: vec![lexicon.learn(title)], ..Self::default() });
            } else if let Some(subject) = subjects.last_mut() {
                subject.add(line, lexicon);
            }
        }
        subjects
    }

    fn add(&mut self, line: &'static str, lexicon: &mut Lexicon) {
        match line.split_once(' ') {
            Some(("?", ways)) => self.phrases.extend(ways.split(", ").flat_map(choices).map(|way| lexicon.learn(&way))),
            Some(("+", words)) => self.context.extend(words.split(' ').flat_map(|word| lexicon.learn(word))),
            Some(("@", names)) => self.advice.look_for = Some(names),
            Some(("!", caveat)) => self.advice.caveats.extend(caveat.split_once(' ')),
            Some(("&", pair)) => self.advice.pairs.extend(pair.split_once(' ')),
            _ => self.patterns.extend(line.split_whitespace()),
        }
    }

    pub fn asked_in(&self, question: &Question) -> Option<AskedSubject> {
        let asking = self.phrases.iter().filter(|phrase| phrase.iter().all(|&term| question.has(term)));
        let asked_by = asking.map(|phrase| question.shared_with(phrase)).reduce(|all, more| all | more)?;
        let explains = asked_by | question.shared_with(&self.context);
        let in_title = question.shared_with(&self.phrases[0]);
        let first_tracepoint = self.patterns.iter().position(|pattern| pattern.starts_with("tracepoint::"));
        Some(AskedSubject {
            title: self.title,
            asked_by,
            explains,
            in_title,
            first_tracepoint,
            advice: self.advice.clone(),
            patterns: compile(self.patterns.iter().copied()),
        })
    }
}

fn compile<'a>(patterns: impl Iterator<Item = &'a str>) -> RegexSet {
    let whole_names = patterns.map(|pattern| format!(r"^(?:\w+::)?(?:{pattern})$"));
    // `.` as any byte is not allowed in a pattern for text.
    let in_ascii = whole_names.map(|pattern| pattern.replace('.', "[ -~]"));
    RegexSetBuilder::new(in_ascii).unicode(false).build().expect("a test compiles every subject")
}

impl Advice {
    pub fn caveat_for(&self, name: &str) -> Option<&'static str> {
        let first = self.caveat_patterns().matches(name).iter().next()?;
        Some(self.caveats[first].1)
    }

    fn caveat_patterns(&self) -> RegexSet {
        compile(self.caveats.iter().map(|(pattern, _)| *pattern))
    }
}

impl AskedSubject {
    /// The place of an event among the subject's answers, from 0.
    pub fn place_of(&self, name: &str) -> Option<usize> {
        self.patterns.is_match(name).then(|| self.patterns.matches(name).iter().next())?
    }
}

/// `a b/c` gives `a b` and `a c`.
fn choices(phrase: &str) -> Vec<String> {
    let mut starts = vec![String::new()];
    for words in phrase.split(' ') {
        starts =
            starts.iter().flat_map(|start| words.split('/').map(move |word| [start, " ", word].concat())).collect();
    }
    starts
}

/// The title of the subject that has this printed name soonest among its answers.
pub(in crate::catalog) fn subject_answered_by(name: &str) -> Option<&'static str> {
    static SUBJECTS: LazyLock<Vec<(&str, RegexSet)>> = LazyLock::new(|| {
        let subjects = Subject::all(&mut Lexicon::new()).into_iter();
        subjects.map(|subject| (subject.title, compile(subject.patterns.into_iter()))).collect()
    });
    let places = SUBJECTS.iter().filter_map(|(title, patterns)| Some((patterns.matches(name).iter().next()?, *title)));
    places.min_by_key(|(place, _)| *place).map(|(_, title)| title)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_subject_has_patterns_that_compile_and_phrases_that_say_something() {
        for subject in Subject::all(&mut Lexicon::new()) {
            assert!(!compile(subject.patterns.iter().copied()).is_empty(), "{}", subject.title);
            assert_eq!(subject.advice.caveat_patterns().len(), subject.advice.caveats.len());
            assert!(subject.phrases.iter().all(|phrase| !phrase.is_empty()), "{}", subject.title);
        }
    }
}

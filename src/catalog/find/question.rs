//! A question, as the terms that it has.

use super::findings::Correction;
use super::lexicon::{COMMON_WEIGHT, FAINT_WEIGHT, Lexicon, Term, words_of};
use crate::error::Error;
use crate::limits;

/// Some of a question's terms, with a bit for each.
pub(super) type TermSet = u128;

pub(super) struct Question {
    /// In lower case.
    pub words: Vec<String>,
    /// It has no blank, and joins its words as names do.
    pub is_written_as_a_name: bool,
    terms: Vec<(Term, f32)>,
}

impl Question {
    /// Fails if the text has no words, or is past the limits.
    pub fn new(text: &str, lexicon: &mut Lexicon) -> Result<Self, Error> {
        let refuse = |problem| Error::Argument(format!("the question has {problem}"));
        limits::at_most(limits::QUESTION_BYTES, text.len(), "bytes").map_err(refuse)?;
        let lower_case = text.to_lowercase().replace(['µ', 'μ'], "u");
        let words: Vec<_> = words_of(&lower_case).map(str::to_owned).collect();
        limits::at_most(limits::QUESTION_WORDS, words.len(), "words").map_err(refuse)?;
        if words.is_empty() {
            return Err(refuse("no words; say what you want to measure, as in `cache misses`".to_owned()));
        }
        let is_written_as_a_name = text.contains(['_', ':', '.', '-']) && !text.trim().contains(' ');
        Ok(Self { terms: weighted_terms(&words, lexicon), words, is_written_as_a_name })
    }

    pub fn correct(&mut self, corrections: &[Correction], lexicon: &mut Lexicon) {
        for word in &mut self.words {
            if let Some(correction) = corrections.iter().find(|correction| correction.typed == *word) {
                word.clone_from(&correction.read);
            }
        }
        self.terms = weighted_terms(&self.words, lexicon);
    }

    /// Those of `terms` that the question has.
    pub fn shared_with(&self, terms: &[Term]) -> TermSet {
        let shared = self.terms.iter().enumerate().filter(|(_, (term, _))| terms.contains(term));
        shared.map(|(index, _)| 1 << index).sum()
    }

    pub fn terms(&self) -> Vec<Term> {
        self.terms.iter().map(|(term, _)| *term).collect()
    }

    pub fn has(&self, term: Term) -> bool {
        self.terms.iter().any(|(own, _)| *own == term)
    }

    /// How much of the question these terms are.
    pub fn weight_of(&self, set: TermSet) -> f32 {
        let members = self.terms.iter().enumerate().filter(|(index, _)| set >> index & 1 == 1);
        members.map(|(_, (_, weight))| weight).sum()
    }

    /// The terms that are not faint.
    pub fn telling_terms(&self) -> TermSet {
        self.heavier_than(FAINT_WEIGHT)
    }

    /// The terms that are neither faint nor common.
    pub fn special_terms(&self) -> TermSet {
        self.heavier_than(COMMON_WEIGHT)
    }

    fn heavier_than(&self, least: f32) -> TermSet {
        let heavier = self.terms.iter().enumerate().filter(|(_, (_, weight))| *weight > least);
        heavier.map(|(index, _)| 1 << index).sum()
    }

    pub fn whole_weight(&self) -> f32 {
        self.weight_of(TermSet::MAX)
    }

    /// Whether the question is this name, however its words are joined.
    pub fn spells(&self, name: &str) -> bool {
        let mut words = words_of(name);
        let same = |own: &String| words.next().is_some_and(|word| word.eq_ignore_ascii_case(own));
        self.words.iter().all(same) && words.next().is_none()
    }
}

fn weighted_terms(words: &[String], lexicon: &mut Lexicon) -> Vec<(Term, f32)> {
    let terms = lexicon.read(words).into_iter().take(TermSet::BITS as usize);
    terms.map(|term| (term, lexicon.weight(term))).collect()
}

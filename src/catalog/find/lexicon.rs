//! Turns text into terms, so that different words for one thing compare equal.

use std::cmp::Ordering;
use std::sync::LazyLock;

use foldhash::{HashMap, HashMapExt};
use rust_stemmers::{Algorithm, Stemmer};

const WORDS: &str = include_str!("../../../data/vocabulary/words.txt");
pub(super) const FAINT_WEIGHT: f32 = 0.3;
pub(super) const COMMON_WEIGHT: f32 = 0.7;
/// A device outweighs two other words, so the CPU's events are not offered in place of its own.
const DEVICE_WEIGHT: f32 = 2.5;

/// Few names or descriptions have more words.
const USUAL_WORDS: usize = 32;

/// What the forms of one word have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term(usize);

/// The words of `data/vocabulary/words.txt`, and every other word that it has been given to read.
pub(super) struct Lexicon {
    stemmer: Stemmer,
    by_word: HashMap<Box<str>, Term>,
    by_stem: HashMap<Box<str>, Term>,
    entries: Vec<Entry>,
}

struct Entry {
    /// How much the term says about which event is meant. An ordinary word has 1.
    weight: f32,
    /// Whether the vocabulary or an event has it, and not only the question.
    is_known: bool,
    /// It is passed over, even within a synonym.
    is_skipped: bool,
    /// The synonyms that start with this term.
    synonyms: Vec<Synonym>,
}

struct Synonym {
    written: Vec<Term>,
    meant: Vec<Term>,
}

impl Lexicon {
    pub fn new() -> Self {
        let mut lexicon = Self {
            stemmer: Stemmer::create(Algorithm::English),
            by_word: HashMap::with_capacity(4096),
            by_stem: HashMap::with_capacity(4096),
            entries: Vec::new(),
        };
        for line in WORDS.lines().filter(|line| !line.starts_with('#')) {
            match (line.split_once(" = "), line.split_once(' ')) {
                (Some((meant, synonyms)), _) => lexicon.add_synonyms(meant, synonyms),
                (_, Some(("exact", words))) => lexicon.add_unstemmed(words),
                (_, Some(("skip", words))) => {
                    lexicon.known_stems(words).iter().for_each(|term| lexicon.entries[term.0].is_skipped = true)
                }
                (_, Some(("ignore", words))) => lexicon.set_weight(words, 0.0),
                (_, Some(("faint", words))) => lexicon.set_weight(words, FAINT_WEIGHT),
                (_, Some(("common", words))) => lexicon.set_weight(words, COMMON_WEIGHT),
                (_, Some(("device", words))) => lexicon.set_weight(words, DEVICE_WEIGHT),
                _ => debug_assert!(line.is_empty(), "words.txt has the line `{line}`"),
            }
        }
        lexicon
    }

    fn add_synonyms(&mut self, meant: &str, synonyms: &str) {
        let meant = self.known_stems(meant);
        for synonym in synonyms.split(',') {
            let written = self.known_stems(synonym);
            self.entries[written[0].0].synonyms.push(Synonym { written, meant: meant.clone() });
        }
    }

    fn add_unstemmed(&mut self, words: &str) {
        for word in words.split(' ') {
            self.by_word.insert(word.into(), Term(self.entries.len()));
            self.entries.push(Entry { weight: 1.0, is_known: true, is_skipped: false, synonyms: Vec::new() });
        }
    }

    fn set_weight(&mut self, words: &str, weight: f32) {
        for term in self.known_stems(words) {
            self.entries[term.0].weight = weight;
        }
    }

    /// The terms of a text of the vocabulary or of an event. Its words are known from now on.
    pub fn learn(&mut self, text: &str) -> Vec<Term> {
        let stems = self.known_stems(text);
        self.meaning_of(&stems)
    }

    /// The stems of which a text must have one, if it is to have any of `terms`, or to spell `words`.
    pub fn stems_for(&mut self, terms: &[Term], words: &[String]) -> Vec<Term> {
        let synonyms = self.entries.iter().flat_map(|entry| &entry.synonyms);
        let meaning_one = synonyms.filter(|synonym| synonym.meant.iter().any(|term| terms.contains(term)));
        let mut stems: Vec<_> = meaning_one.filter_map(|synonym| synonym.written.iter().max().copied()).collect();
        stems.extend(terms.iter().copied().chain(words.iter().map(|word| self.stem(word))));
        stems
    }

    /// Whether a text of an event has any of `stems`. Its words are known from now on.
    pub fn has_any(&mut self, text: &str, stems: &[Term]) -> bool {
        words_of(&lower_case(text)).fold(false, |has_any, word| {
            let stem = self.stem(word);
            self.entries[stem.0].is_known = true;
            has_any || stems.contains(&stem)
        })
    }

    /// The terms of a question's words, which are in lower case.
    pub fn read(&mut self, words: &[String]) -> Vec<Term> {
        let stems = self.stems(words.iter().map(String::as_str));
        self.meaning_of(&stems)
    }

    pub fn weight(&self, term: Term) -> f32 {
        self.entries[term.0].weight
    }

    pub fn is_faint(&self, term: Term) -> bool {
        self.weight(term) <= FAINT_WEIGHT
    }

    pub fn knows(&self, word: &str) -> bool {
        self.by_word.get(word).is_some_and(|term| self.entries[term.0].is_known)
    }

    /// The known word that `word` is most likely a slip for. The vocabulary's words go before the events'.
    pub fn correction(&self, word: &str) -> Option<&str> {
        let known = self.by_word.iter().filter(|(_, term)| self.entries[term.0].is_known);
        let near = known.filter_map(|(known, &term)| Some((slips(word, known)?, self.is_faint(term), term, known)));
        near.min().map(|(.., known)| &**known)
    }

    fn known_stems(&mut self, text: &str) -> Vec<Term> {
        let stems = self.stems(words_of(&lower_case(text)));
        for stem in &stems {
            self.entries[stem.0].is_known = true;
        }
        stems
    }

    fn stems<'a>(&mut self, words: impl Iterator<Item = &'a str>) -> Vec<Term> {
        let mut stems = Vec::with_capacity(USUAL_WORDS);
        words.for_each(|word| stems.push(self.stem(word)));
        stems.retain(|stem| !self.entries[stem.0].is_skipped);
        stems
    }

    fn stem(&mut self, word: &str) -> Term {
        if let Some(&term) = self.by_word.get(word) {
            return term;
        }
        // The stemmer leaves the plural of a word with no vowel, such as `tlbs`.
        let is_abbreviation = word.len() > 3 && !word.contains(['a', 'e', 'i', 'o', 'u']);
        let singular = word.strip_suffix('s').filter(|_| is_abbreviation).unwrap_or(word);
        let new = Term(self.entries.len());
        let term = *self.by_stem.entry(self.stemmer.stem(singular).into()).or_insert(new);
        if term == new {
            self.entries.push(Entry { weight: 1.0, is_known: false, is_skipped: false, synonyms: Vec::new() });
        }
        self.by_word.insert(word.into(), term);
        term
    }

    /// Replaces the synonyms, and leaves out the words to ignore. The terms come sorted, each once.
    fn meaning_of(&self, mut stems: &[Term]) -> Vec<Term> {
        let mut terms = Vec::with_capacity(stems.len());
        while let Some(first) = stems.first() {
            let fitting = self.entries[first.0].synonyms.iter().filter(|synonym| stems.starts_with(&synonym.written));
            let (length, meant) = match fitting.max_by_key(|synonym| synonym.written.len()) {
                Some(synonym) => (synonym.written.len(), synonym.meant.as_slice()),
                None => (1, &stems[..1]),
            };
            terms.extend(meant.iter().filter(|&&term| self.weight(term) > 0.0));
            stems = &stems[length..];
        }
        terms.sort_unstable();
        terms.dedup();
        terms
    }
}

fn lower_case(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.to_lowercase() }
}

/// The words of a text. A number that ends a word is one of its own, as in `port5`, but `l2` and `fp16` stay whole.
pub(super) fn words_of(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = &rest[run_length(rest, false)..];
        let word = &rest[..run_length(rest, true)];
        let letters = word.len() - word.bytes().rev().take_while(u8::is_ascii_digit).count();
        let part;
        (part, rest) = rest.split_at(if letters >= 3 { letters } else { word.len() });
        (!part.is_empty()).then_some(part)
    })
}

/// How many bytes at the start of `text` are letters and digits, or how many are not.
fn run_length(text: &str, of_word: bool) -> usize {
    static IS_OF_WORD: LazyLock<[Option<bool>; 256]> =
        LazyLock::new(|| std::array::from_fn(|byte| (byte < 0x80).then(|| (byte as u8).is_ascii_alphanumeric())));
    let is_of_word = &*IS_OF_WORD;
    let ascii = text.bytes().take_while(|&byte| is_of_word[usize::from(byte)] == Some(of_word)).count();
    match text.as_bytes().get(ascii) {
        Some(0x80..) => text.find(|c: char| c.is_alphanumeric() != of_word).unwrap_or(text.len()),
        _ => ascii,
    }
}

/// How many slips of the finger turn `known` into `typed`. `None` if it is more likely another word.
fn slips(typed: &str, known: &str) -> Option<usize> {
    if typed.chars().next() != known.chars().next() || typed.len().abs_diff(known.len()) > 2 {
        return None;
    }
    let distance = strsim::osa_distance(typed, known);
    let is_likely = match typed.len() {
        0..3 => false,
        3..6 => distance == 1 && is_slip_in_short_word(typed, known),
        6..9 => distance == 1,
        _ => distance <= 2,
    };
    is_likely.then_some(distance)
}

/// Most short words are one letter away from another, so only swapped, dropped and doubled letters count.
fn is_slip_in_short_word(typed: &str, known: &str) -> bool {
    match typed.len().cmp(&known.len()) {
        Ordering::Equal => strsim::hamming(typed, known) == Ok(2),
        Ordering::Less => typed.len() > 3,
        Ordering::Greater => {
            let mut letters: Vec<_> = typed.chars().collect();
            letters.dedup();
            letters.into_iter().eq(known.chars())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The stemmer joins words that look different, such as `ins` and `in`.
    #[test]
    fn no_word_to_ignore_has_the_stem_of_a_synonym() {
        let mut lexicon = Lexicon::new();
        for word in WORDS.lines().filter_map(|line| line.strip_prefix("ignore ")).flat_map(words_of) {
            assert_eq!(lexicon.learn(word), [], "{word}");
        }
    }
}

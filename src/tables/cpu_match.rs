//! Matches a CPU's id against the patterns of the kernel's map files.

use regex::Error;
use regex::bytes::{Regex, RegexBuilder};

use crate::bits::parse_number;
use crate::limits;
use crate::text::{regex_problem, strip_prefix_ignoring_case};

pub(super) fn is_match(architecture: &str, pattern: &str, id: &str) -> bool {
    match architecture {
        "arm64" => midr_matches(pattern, id),
        // The rest of the pattern is the counter facility's version, which the machine type implies.
        "s390" => {
            let machine_type = pattern.trim_start_matches('^').split(".*").next().unwrap_or_default();
            matches_whole(&format!("{machine_type}.*"), &[id])
        }
        // Most x86 patterns leave out the stepping, which is the fourth part of an id.
        "x86" => match id.match_indices('-').nth(2) {
            Some((at, _)) if !id[at + 1..].contains('-') => matches_whole(pattern, &[&id[..at], id]),
            _ => matches_whole(pattern, &[id]),
        },
        _ => matches_whole(pattern, &[id]),
    }
}

/// Whether a CPU's id matches a pattern, whatever the architecture. An id of any other is taken whole, as x86's is.
pub(crate) fn id_matches(pattern: &str, id: &str) -> bool {
    midr_matches(pattern, id) || is_match("x86", pattern, id)
}

/// An Arm table is for its core's first revision and all later ones.
fn midr_matches(pattern: &str, id: &str) -> bool {
    const VARIANT_AND_REVISION: u64 = 0x00f0_000f;
    let (Ok(pattern), Ok(id)) = (parse_number(pattern), parse_number(id)) else {
        return false;
    };
    (pattern ^ id) & !VARIANT_AND_REVISION == 0 && id >= pattern
}

/// Says what is wrong with a pattern that is to be imported, if anything.
pub(super) fn check(pattern: &str) -> Result<(), String> {
    // It is compiled alone too, since `a)|(b` is well formed within the brackets that anchor it.
    match compile(pattern).and_then(|_| compile_anchored(pattern)) {
        Ok(_) => Ok(()),
        Err(error) => Err(regex_problem(&error)),
    }
}

/// Whether the pattern matches all of any of `texts`, ignoring case.
///
/// Only the regex says that a text matches. Compiling every map row's would take longer than the
/// rest of a command, so a pattern is passed over if no text could match it.
pub(crate) fn matches_whole(pattern: &str, texts: &[&str]) -> bool {
    texts.iter().any(|text| could_match(pattern, text))
        && compile_anchored(pattern).is_ok_and(|regex| texts.iter().any(|text| regex.is_match(text.as_bytes())))
}

/// False only if the text does not start as every match of the pattern must. In any doubt it is true.
fn could_match(pattern: &str, text: &str) -> bool {
    let is_literal = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let rest = pattern.trim_start_matches(is_literal);
    let literal_start = &pattern[..pattern.len() - rest.len()];
    let after_start = strip_prefix_ignoring_case(text, literal_start);
    // As in `GenuineIntel-6-(97|9A)`.
    if let Some(choices) = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'))
        && choices.chars().all(|c| is_literal(c) || c == '|')
    {
        let Some(after) = after_start else { return false };
        return choices.split('|').any(|choice| strip_prefix_ignoring_case(after, choice).is_some());
    }
    let has_another_branch = match rest.rsplit_once('|') {
        Some((before_last_bar, _)) => !rest.starts_with('(') || before_last_bar.contains(')'),
        None => false,
    };
    let may_skip_a_letter = rest.starts_with(['*', '+', '?', '{']);
    after_start.is_some() || has_another_branch || may_skip_a_letter
}

fn compile_anchored(pattern: &str) -> Result<Regex, Error> {
    compile(&format!("^(?:{pattern})$"))
}

fn compile(pattern: &str) -> Result<Regex, Error> {
    RegexBuilder::new(pattern)
        .unicode(false)
        .case_insensitive(true)
        .size_limit(limits::COMPILED_CPU_PATTERN_BYTES)
        .build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_branch_of_a_pattern_can_match() {
        assert!(matches_whole("A-(2)|B", &["b"]) && matches_whole("A-(2)|B", &["a-2"]));
        assert!(matches_whole("A-(2)|(B)", &["b"]) && !matches_whole("A-(2|B)", &["b"]));
        assert!(matches_whole("AB+?*", &["a"]) && matches_whole("A[(]|B", &["b"]));
    }

    proptest::proptest! {
        #[test]
        fn no_pattern_that_matches_is_passed_over(pattern in r"[ab]{0,2}([ab|*?+]|\([ab|]{0,3}\)|\[[a(|)]\]){0,4}") {
            let Ok(regex) = compile_anchored(&pattern) else { return Ok(()) };
            for text in ["", "a", "B", "ab", "ba", "aa", "bb", "a(", "aab"] {
                assert_eq!(matches_whole(&pattern, &[text]), regex.is_match(text.as_bytes()), "{text}");
            }
        }
    }
}

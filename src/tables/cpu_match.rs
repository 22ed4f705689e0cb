//! Matches a CPU's id against the patterns of the kernel's map files.

use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{Compiler, Config};
use regex_syntax::ParserBuilder;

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
        "x86" => match id.rsplit_once('-').filter(|_| id.bytes().filter(|&byte| byte == b'-').count() == 3) {
            Some((without_stepping, _)) => matches_whole(pattern, &[without_stepping, id]),
            _ => matches_whole(pattern, &[id]),
        },
        _ => matches_whole(pattern, &[id]),
    }
}

/// Whether a CPU's id matches a pattern, whatever the architecture. An id of any other is taken whole, as x86's is.
pub(crate) fn id_matches(pattern: &str, id: &str) -> bool {
    midr_matches(pattern, id) || is_match("x86", pattern, id)
}

/// Whether it has the form of any architecture's ids, and so is no CPU's name.
pub(crate) fn looks_like_an_id(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    lower.starts_with("0x")
        || lower.starts_with("ibm")
        || text.split('-').nth(1).is_some_and(|family| family.parse::<u32>().is_ok())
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
    compile(pattern).and_then(|_| compile_anchored(pattern)).map(drop)
}

/// Whether the pattern matches all of any of `texts`, ignoring case.
///
/// Compiling every map row's pattern would take longer than the rest of a command. So a literal start is compared
/// first, and only what follows it is compiled, if that is more than a choice of model numbers.
pub(crate) fn matches_whole(pattern: &str, texts: &[&str]) -> bool {
    let (start, rest) = split_literal_start(pattern);
    let mut ends = texts.iter().filter_map(|text| strip_prefix_ignoring_case(text, start)).peekable();
    if ends.peek().is_none() {
        return false;
    }
    let mut regex = None;
    ends.any(|end| {
        is_a_choice_of(rest, end.as_bytes()).unwrap_or_else(|| {
            let regex = regex.get_or_insert_with(|| compile_anchored(rest));
            regex.as_ref().is_ok_and(|regex| regex.is_match(&mut regex.create_cache(), end))
        })
    })
}

/// For a pattern such as `(97|9A)`. `None` if only the regex can tell.
fn is_a_choice_of(pattern: &str, text: &[u8]) -> Option<bool> {
    let choices = pattern.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(pattern);
    if choices.contains(['(', ')']) {
        return None;
    }
    for choice in choices.split('|') {
        if spells(choice, text)? {
            return Some(true);
        }
    }
    Some(false)
}

/// For the forms that x86's map file gives a model in: `9A`, `[01234]`, `[[:xdigit:]]+` and `[125]?[[:xdigit:]]`.
/// `None` for any other.
fn spells(choice: &str, text: &[u8]) -> Option<bool> {
    let is_in = |list: &str, text: &[u8]| {
        let list = list.strip_prefix('[')?.strip_suffix(']')?.as_bytes();
        (!list.is_empty() && list.iter().all(u8::is_ascii_alphanumeric))
            .then(|| list.chunks(1).any(|letter| letter.eq_ignore_ascii_case(text)))
    };
    let is_hex = !text.is_empty() && text.iter().all(u8::is_ascii_hexdigit);
    if choice.bytes().all(is_literal) {
        Some(choice.as_bytes().eq_ignore_ascii_case(text))
    } else if choice == "[[:xdigit:]]+" {
        Some(is_hex)
    } else if let Some(first_digits) = choice.strip_suffix("?[[:xdigit:]]") {
        let first = &text[..text.len().saturating_sub(1)];
        let last_is_hex = text.last().is_some_and(u8::is_ascii_hexdigit);
        Some((is_in(first_digits, first)? || first.is_empty()) && last_is_hex)
    } else {
        is_in(choice, text)
    }
}

fn is_literal(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-'
}

/// What every match starts with, and the pattern for the rest. In any doubt the start is empty.
fn split_literal_start(pattern: &str) -> (&str, &str) {
    let (start, rest) = pattern.split_at(pattern.bytes().take_while(|&byte| is_literal(byte)).count());
    let has_another_branch = match rest.rsplit_once('|') {
        Some((before_last_bar, _)) => !rest.starts_with('(') || before_last_bar.contains(')'),
        None => false,
    };
    let may_skip_a_letter = rest.starts_with(['*', '+', '?', '{']);
    // An assertion such as `^` or `\b` looks at what comes before it.
    let may_look_back = rest.contains(['^', '\\']);
    if has_another_branch || may_skip_a_letter || may_look_back { ("", pattern) } else { (start, rest) }
}

fn compile_anchored(pattern: &str) -> Result<PikeVM, String> {
    compile(&format!("^(?:{pattern})$"))
}

/// The pattern is used once, on a few bytes. So this builds the simplest of `regex`'s engines, and none of the others.
fn compile(pattern: &str) -> Result<PikeVM, String> {
    let mut parser = ParserBuilder::new().unicode(false).utf8(false).case_insensitive(true).build();
    let parsed = parser.parse(pattern).map_err(|error| regex_problem(&error))?;
    let limited = Config::new().utf8(false).nfa_size_limit(Some(limits::COMPILED_CPU_PATTERN_BYTES));
    let automaton = Compiler::new().configure(limited).build_from_hir(&parsed);
    automaton.and_then(PikeVM::new_from_nfa).map_err(|error| error.to_string())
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

    #[test]
    fn an_arm_id_may_be_in_decimal() {
        assert_eq!(super::super::Tables::built_in().name_for(&0x410f_d0c0.to_string()), Some("neoverse-n1"));
    }

    #[test]
    fn each_built_in_x86_pattern_matches_just_what_its_whole_regex_does() {
        let layers = super::super::layer::Layer::built_in();
        for pattern in layers.iter().filter(|layer| layer.architecture() == "x86").flat_map(|layer| layer.cpu_ids()) {
            let (regex, start) = (compile_anchored(pattern).unwrap(), split_literal_start(pattern).0);
            let mut cache = regex.create_cache();
            for end in (0..0x110).map(|model| format!("{model:X}")).chain(["", "g", "2g", "2-1"].map(str::to_owned)) {
                let id = format!("{start}{end}");
                assert_eq!(matches_whole(pattern, &[&id]), regex.is_match(&mut cache, &id), "{pattern} {id}");
            }
        }
    }

    proptest::proptest! {
        #[test]
        fn a_pattern_matches_just_what_its_whole_regex_does(pattern in r"[ab]{0,2}([ab|*?+^$]|\\b|\([ab|]{0,3}\)|\[[ab(|)]{1,2}\]\??|\[\[:xdigit:\]\]){0,4}") {
            let Ok(regex) = compile_anchored(&pattern) else { return Ok(()) };
            for text in ["", "a", "B", "ab", "ba", "aa", "bb", "a(", "aab", "7", "a7", "b7", "g", "ag", "a77"] {
                assert_eq!(matches_whole(&pattern, &[text]), regex.is_match(&mut regex.create_cache(), text), "{text}");
            }
        }
    }
}

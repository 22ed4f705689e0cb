//! Matches a CPU's id against the patterns of the kernel's map files.

use regex_lite::{Regex, RegexBuilder};

use crate::limits;
use crate::text::Cut;

pub(super) fn is_match(architecture: &str, pattern: &str, id: &str) -> bool {
    match architecture {
        "arm64" => midr_matches(pattern, id),
        // The rest of the pattern is the counter facility's version, which the machine type implies.
        "s390" => {
            let machine_type = pattern.trim_start_matches('^').split(".*").next().unwrap_or_default();
            matches_whole(&format!("{machine_type}.*"), &[id])
        }
        // Most x86 patterns leave out the stepping.
        "x86" => match id.rsplit_once('-').filter(|_| id.pieces(b'-').count() == 4) {
            Some((without_stepping, _)) => matches_whole(pattern, &[without_stepping, id]),
            None => matches_whole(pattern, &[id]),
        },
        _ => matches_whole(pattern, &[id]),
    }
}

/// A table is for its core's first revision and all later ones.
fn midr_matches(pattern: &str, id: &str) -> bool {
    const VARIANT_AND_REVISION: u64 = 0x00f0_000f;
    let (Ok(pattern), Ok(id)) = (crate::bits::parse_number(pattern), crate::bits::parse_number(id)) else {
        return false;
    };
    (pattern ^ id) & !VARIANT_AND_REVISION == 0 && id >= pattern
}

pub(super) fn compile(pattern: &str) -> Result<Regex, regex_lite::Error> {
    RegexBuilder::new(&format!("(?i)^(?:{pattern})$")).size_limit(limits::COMPILED_CPU_PATTERN_BYTES).build()
}

/// Whether the pattern matches all of any of `texts`, ignoring case.
///
/// Compiling one takes longer than resolving a name, so it is done only if the answer is still open.
pub(crate) fn matches_whole(pattern: &str, texts: &[&str]) -> bool {
    let is_literal = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    let (start, rest) = pattern.split_at(pattern.bytes().position(|byte| !is_literal(byte)).unwrap_or(pattern.len()));
    let after_start = || {
        let parts = texts.iter().filter_map(|text| text.split_at_checked(start.len()));
        parts.filter(|(own, _)| own.eq_ignore_ascii_case(start)).map(|(_, after)| after)
    };
    // As in `GenuineIntel-6-(97|9A)`.
    let choices = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    if let Some(choices) = choices.or(rest.is_empty().then_some(""))
        && choices.bytes().all(|byte| is_literal(byte) || byte == b'|')
    {
        return after_start().any(|after| choices.pieces(b'|').any(|choice| choice.eq_ignore_ascii_case(after)));
    }
    // Anything else may repeat or skip the character before it, or be an alternative to it all.
    if rest.starts_with(['(', '[', '.']) && after_start().next().is_none() {
        return false;
    }
    compile(pattern).is_ok_and(|regex| texts.iter().any(|text| regex.is_match(text)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::layer::Layer;

    #[test]
    fn the_shortcuts_agree_with_the_compiled_pattern() {
        let steppings = ["", "-4", "-B"];
        let ids = (0..=0xff).flat_map(|model| steppings.map(|stepping| format!("genuineintel-6-{model:X}{stepping}")));
        let ids: Vec<_> = ids.chain(["AuthenticAMD-25-1".to_owned(), "0x004e1203".to_owned()]).collect();
        let mut matches = 0;
        for pattern in Layer::built_in().iter().flat_map(Layer::cpu_ids) {
            let compiled = compile(pattern).unwrap();
            for id in &ids {
                assert_eq!(matches_whole(pattern, &[id]), compiled.is_match(id), "{pattern} on {id}");
                matches += usize::from(compiled.is_match(id));
            }
        }
        assert!(matches > 50);
    }
}

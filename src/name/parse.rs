//! From text to events and groups, each in one of the two grammars.

use super::error::{Fault, NameErrorKind, Parsed};
use super::term::{Term, check_term_count, is_plain};
use crate::limits;
use crate::text::{Cut, strip_prefix_ignoring_case};

/// The entries of a comma list. Most lists have one, which takes no allocation.
pub(crate) struct Items<'a> {
    pub first: Item<'a>,
    pub others: Vec<Item<'a>>,
}

impl<'a> Items<'a> {
    pub fn iter(&self) -> impl Iterator<Item = &Item<'a>> {
        std::iter::once(&self.first).chain(&self.others)
    }
}

/// One entry of a comma list.
#[derive(Debug, PartialEq)]
pub(crate) enum Item<'a> {
    Event(Name<'a>),
    Group { text: &'a str, members: Vec<Name<'a>>, modifiers: &'a str },
}

/// The name of one event.
#[derive(Debug, PartialEq)]
pub(crate) struct Name<'a> {
    pub text: &'a str,
    pub form: Form<'a>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Form<'a> {
    /// `pmu::event[:umask][:modifier]`
    Libpfm { pmu: &'a str, rest: &'a str },
    /// `pmu/terms/modifiers`, or an event's name in place of the PMU.
    Perf { head: &'a str, terms: Vec<Term<'a>>, modifiers: &'a str },
    /// `mem:ADDR[/LEN][:rwx][/terms/][:modifiers]`
    Breakpoint {
        address: &'a str,
        length: Option<&'a str>,
        access: Option<&'a str>,
        terms: Vec<Term<'a>>,
        modifiers: &'a str,
    },
    /// With neither `::` nor `/`, only the catalog can tell which grammar it is.
    Bare,
}

/// Parses a comma list of events and groups.
pub(crate) fn parse(input: &str) -> Parsed<Items<'_>> {
    if input.len() > limits::NAME_BYTES {
        return Err(Fault::syntax(
            input,
            format!("the name is longer than the limit of {} KiB", limits::NAME_BYTES >> 10),
        ));
    }
    // Most names are one event with no terms.
    if !input.bytes().fold(false, |has, byte| has | matches!(byte, b',' | b'{' | b'}' | b'/')) {
        return Ok(Items { first: Item::Event(parse_name(input, false)?), others: Vec::new() });
    }
    let ((first, mut after), mut others) = (parse_item(input)?, Vec::new());
    while let Some(rest) = after.strip_prefix(',') {
        let item;
        (item, after) = parse_item(rest)?;
        others.push(item);
    }
    match after {
        "" => Ok(Items { first, others }),
        _ => Err(Fault::quoting(NameErrorKind::Syntax, &after[..1], "is out of place")),
    }
}

/// Parses the entry at the start of `list`, and returns the text after it too.
fn parse_item(list: &str) -> Parsed<(Item<'_>, &str)> {
    let (text, after) = split_off_event(list)?;
    if after.starts_with('{') {
        parse_group(list, text, after)
    } else {
        Ok((Item::Event(parse_name(text, true)?), after))
    }
}

/// Parses the group at the start of `whole`, and returns the text after it too.
///
/// `whole` is `label` followed by `braces`. perf allows a label before a group, and ignores it.
fn parse_group<'a>(whole: &'a str, label: &'a str, braces: &'a str) -> Parsed<(Item<'a>, &'a str)> {
    if !label.trim().is_empty() && !is_plain(label.trim()) {
        return Err(Fault::syntax(&braces[..1], "a comma must come before this group"));
    }
    let mut members = Vec::new();
    let mut rest = braces;
    while !rest.starts_with('}') {
        let (text, after) = split_off_event(&rest[1..])?;
        match after.as_bytes().first() {
            None => return Err(Fault::syntax(&braces[..1], "this `{` is never closed")),
            Some(b'{') => return Err(Fault::syntax(&after[..1], "a group cannot hold another group")),
            Some(_) => members.push(parse_name(text, true)?),
        }
        rest = after;
    }
    let (tail, after) = split_off_event(&rest[1..])?;
    let modifiers = tail.trim().strip_prefix(':').unwrap_or(tail.trim());
    Ok((Item::Group { text: whole[..whole.len() - after.len()].trim(), members, modifiers }, after))
}

/// Cuts before the first comma or brace that is not among an event's terms.
fn split_off_event(text: &str) -> Parsed<(&str, &str)> {
    let bytes = text.as_bytes();
    let mut opened = None;
    let is_breakpoint = breakpoint_address(text.trim_start()).is_some();
    for (at, byte) in bytes.iter().enumerate().filter(|(_, byte)| matches!(byte, b',' | b'{' | b'}' | b'/')) {
        match (byte, opened) {
            (b',' | b'{' | b'}', None) => return Ok(text.split_at(at)),
            // This slash comes before a breakpoint's length, and opens no terms.
            (b'/', None) if is_breakpoint && bytes.get(at + 1).is_some_and(u8::is_ascii_digit) => {}
            (b'/', None) => opened = Some(at),
            (b'/', Some(_)) => opened = None,
            _ => {}
        }
    }
    match opened {
        Some(at) => Err(Fault::syntax(&text[at..], "these terms need a closing `/`")),
        None => Ok(text.split_at(text.len())),
    }
}

/// What follows `mem:` in a breakpoint. It starts with a digit, which tells it from a PMU in `mem::event`.
fn breakpoint_address(text: &str) -> Option<&str> {
    strip_prefix_ignoring_case(text, "mem:").filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn parse_name(text: &str, may_have_terms: bool) -> Parsed<Name<'_>> {
    let text = text.trim();
    let form = if text.is_empty() {
        return Err(Fault::syntax(text, "an event's name is missing"));
    } else if let Some(rest) = breakpoint_address(text) {
        parse_breakpoint(rest)?
    } else if let Some((head, rest)) = may_have_terms.then(|| text.cut(b'/')).flatten() {
        if head.trim().is_empty() {
            return Err(Fault::syntax(&text[..1], "a PMU or an event must come before the terms"));
        }
        let (terms, modifiers) = terms_and_modifiers(rest)?;
        Form::Perf { head: head.trim(), terms, modifiers }
    } else if let Some((pmu, rest)) = split_pmu(text) {
        if pmu.is_empty() || rest.is_empty() {
            return Err(Fault::syntax(text, "`::` goes between a PMU and an event"));
        }
        Form::Libpfm { pmu, rest }
    } else {
        Form::Bare
    };
    Ok(Name { text, form })
}

/// The two sides of `pmu::rest`.
pub(crate) fn split_pmu(text: &str) -> Option<(&str, &str)> {
    let (pmu, rest) = text.cut(b':')?;
    Some((pmu.trim_ascii(), rest.strip_prefix(':')?.trim_ascii()))
}

/// `text` follows the opening slash.
fn terms_and_modifiers(text: &str) -> Parsed<(Vec<Term<'_>>, &str)> {
    let (list, modifiers) =
        text.split_once('/').ok_or_else(|| Fault::syntax(text, "these terms need a closing `/`"))?;
    let mut quoted = false;
    let ends_term = |c: char| {
        quoted ^= c == '\'';
        c == ',' && !quoted
    };
    let terms: Vec<_> =
        if list.trim().is_empty() { Vec::new() } else { list.split(ends_term).map(Term::new).collect() };
    if terms.iter().any(|term| term.key.is_empty()) {
        return Err(Fault::syntax(list, "a term's name is missing"));
    }
    if let Some(term) = terms.iter().find(|term| has_stray_quote(term)) {
        return Err(Fault::quoting(
            NameErrorKind::Syntax,
            term.text,
            "has a stray quote; quotes go around a whole value",
        ));
    }
    let modifiers = modifiers.trim();
    check_term_count(terms.len(), list)?;
    Ok((terms, modifiers.strip_prefix(':').unwrap_or(modifiers)))
}

/// As in perf, there is no way to put a quote within a value.
fn has_stray_quote(term: &Term<'_>) -> bool {
    let value = term.value.unwrap_or_default();
    value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(value).contains('\'')
}

/// `text` follows `mem:`.
fn parse_breakpoint(text: &str) -> Parsed<Form<'_>> {
    fn up_to_separator(text: &str) -> (&str, &str) {
        text.split_at(text.find([':', '/']).unwrap_or(text.len()))
    }
    fn optional(text: &str, separator: char, starts: fn(char) -> bool) -> (Option<&str>, &str) {
        match text.strip_prefix(separator).filter(|rest| rest.starts_with(starts)).map(up_to_separator) {
            Some((part, rest)) => (Some(part), rest),
            None => (None, text),
        }
    }
    let (address, rest) = up_to_separator(text);
    let (length, rest) = optional(rest, '/', |c| c.is_ascii_digit());
    let (access, rest) = optional(rest, ':', |c| "rwx".contains(c));
    let (terms, modifiers) = match rest.strip_prefix('/') {
        Some(rest) => terms_and_modifiers(rest)?,
        None => (Vec::new(), rest.strip_prefix(':').unwrap_or(rest)),
    };
    Ok(Form::Breakpoint { address, length, access, terms, modifiers })
}

//! The refusals for unit masks that are missing, unknown or at odds, which all sources word alike.

use super::fields;
use crate::name::{Fault, Hints, Modifiers, NameErrorKind, Term, UsedParts, suggest};
use crate::text::{excerpt, joined};

/// The first unused part that can only have been meant as a unit mask.
pub(super) fn stray_word<'a, 'b>(parts: &'a [Term<'b>], used: UsedParts) -> Option<&'a Term<'b>> {
    used.unused(parts).find(|part| part.value.is_none() && !Modifiers::is_libpfm(part) && !fields::is_flag(part))
}

/// Refuses a name that has both a unit mask's name and a unit mask as a number.
pub(super) fn named_and_raw_umask(parts: &[Term<'_>], used: UsedParts) -> Option<Box<Fault>> {
    let named = used.used(parts).nth(1)?;
    let raw = parts.iter().find(|part| fields::is_raw_umask(part))?;
    Some(conflict(raw.text, named.text))
}

/// A refusal with a suggestion is preferred to one with none, so it has one even if no hints are wanted.
pub(super) fn needs_umask<'a>(
    part: &str,
    event: &str,
    umasks: impl Iterator<Item = &'a str>,
    hints: Hints,
) -> Box<Fault> {
    let names = umasks.take(if hints == Hints::Wanted { usize::MAX } else { 1 }).map(|umask| {
        let mut name = joined([event, ":", umask]);
        name.make_ascii_lowercase();
        name
    });
    Fault::new(NameErrorKind::NeedsUmask, part, joined(["`", &excerpt(event), "` needs a unit mask"]))
        .suggesting(names.collect())
}

pub(super) fn unknown_umask<'a>(
    part: &Term<'_>,
    event: &str,
    umasks: impl Iterator<Item = &'a str>,
    hints: Hints,
) -> Box<Fault> {
    if part.text.is_empty() {
        return Fault::syntax(part.text, "a unit mask or a modifier is missing");
    }
    let near = match hints {
        Hints::Wanted => suggest::nearest(part.text, umasks.map(|umask| (umask, umask))),
        Hints::Unwanted | Hints::OnlyMarked => Vec::new(),
    };
    Fault::quoting(
        NameErrorKind::UnknownUmask,
        part.text,
        format_args!("is not a unit mask or a modifier of `{}`", excerpt(event)),
    )
    .suggesting(near.into_iter().map(|umask| format!("{event}:{umask}").to_ascii_lowercase()).collect())
}

pub(super) fn conflict(part: &str, other: &str) -> Box<Fault> {
    Fault::quoting(NameErrorKind::Conflict, part, format_args!("does not combine with the unit mask `{other}`"))
}

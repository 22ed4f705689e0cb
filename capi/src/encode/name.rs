//! Divides a name into what lspmu resolves, and the modifiers that are applied here.

use crate::error::{Error, Result};
use crate::modifiers::{Interface, Modifier, Modifiers, c_number};
use crate::pmus::Event;

const SEPARATORS: [char; 2] = [':', '.'];

pub struct Name<'t> {
    /// What comes before `::`.
    pub pmu: Option<&'t str>,
    /// The first word, or all of perf's `pmu/terms/`.
    pub event: &'t str,
    /// What follows, starting with its separator if it has one.
    rest: &'t str,
}

impl<'t> Name<'t> {
    pub fn parse(text: &'t str) -> Result<Self> {
        let terms = text.find('/').zip(text.rfind('/')).filter(|(first, last)| first < last);
        let (start, end) = terms.map_or((text, ""), |(first, last)| (&text[..first], &text[last + 1..]));
        // A name is one event, so only perf's terms may have a comma.
        if [start, end].iter().any(|part| part.contains([',', ' ', '\t', '\n'])) {
            return Err(Error::Invalid);
        }
        if terms.is_some() {
            return Ok(Self { pmu: None, event: &text[..text.len() - end.len()], rest: end });
        }
        let (pmu, text) = text.split_once("::").map_or((None, text), |(pmu, rest)| (Some(pmu), rest));
        let (event, rest) = text.split_at(text.find(SEPARATORS).unwrap_or(text.len()));
        if event.is_empty() || pmu == Some("") { Err(Error::NotFound) } else { Ok(Self { pmu, event, rest }) }
    }

    pub fn has_terms(&self) -> bool {
        self.event.ends_with('/')
    }

    pub fn is_event_alone(&self) -> bool {
        self.rest.is_empty()
    }

    /// The unit masks and fields, each after its separator, and the modifiers. `event` is what the first word names.
    /// With no interface, any modifier is taken.
    pub fn divide(&self, event: Option<Event<'_>>, interface: Option<Interface>) -> Result<(String, Modifiers)> {
        let (mut for_lspmu, mut modifiers) = (String::new(), Modifiers::default());
        let (letters, mut rest) = self.rest.split_at(self.rest.find(SEPARATORS).unwrap_or(self.rest.len()));
        if !letters.is_empty() {
            modifiers.add_letters(letters)?;
        }
        while let Some((separator, after)) = rest.split_at_checked(1) {
            let part;
            (part, rest) = after.split_at(after.find(SEPARATORS).unwrap_or(after.len()));
            let (key, value) = part.split_once('=').map_or((part, None), |(key, value)| (key, Some(value)));
            if is_letters_for(part, event, interface) {
                modifiers.add_letters(part)?;
            } else if let Some(modifier) = Modifier::named(key) {
                // A modifier that is not offered is the fault, whatever its value.
                if interface.zip(event).is_some_and(|(interface, event)| event.refuses(modifier, interface)) {
                    return Err(Error::Attribute);
                }
                modifiers.add(modifier, value)?;
            } else if key.is_empty() || self.has_terms() || event.is_some_and(|event| event.lacks_field(key)) {
                return Err(Error::Attribute);
            } else {
                // After an event a dot means what a colon does. In another kind of name it may not.
                for_lspmu += if event.is_some() { ":" } else { separator };
                match value.filter(|value| is_octal(value)).and_then(c_number) {
                    Some(number) => for_lspmu += &format!("{key}={number}"),
                    None => for_lspmu += part,
                }
            }
        }
        Ok((for_lspmu, modifiers))
    }
}

/// lspmu reads decimal and hex only.
fn is_octal(value: &str) -> bool {
    value.len() > 1 && value.starts_with('0') && value.bytes().all(|digit| digit.is_ascii_digit())
}

/// Whether a part is perf's letters. Where libpfm gives it a meaning too, as it does to `e` and `H`, libpfm's wins.
fn is_letters_for(part: &str, event: Option<Event<'_>>, interface: Option<Interface>) -> bool {
    if !Modifiers::are_letters(part) || matches!(part, "u" | "k" | "h") {
        return false;
    }
    let Some(event) = event else { return true };
    match Modifier::named(part) {
        Some(modifier) => interface.is_some_and(|interface| !event.pmu.traits().offers(modifier, interface)),
        None if event.pmu.is_hardware() && matches!(part, "e" | "I") => false,
        None => !event.has_unit_mask(part),
    }
}

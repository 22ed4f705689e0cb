//! Divides a name into what lspmu resolves, and the modifiers that are applied here.

use lspmu::internal::{DividedName, Term};

use crate::error::{Error, Result};
use crate::modifiers::{Interface, Modifier, Modifiers, c_number};
use crate::pmus::Event;

/// Divides a name, with libpfm's code for each way to miswrite one.
pub fn divide(text: &str) -> Result<DividedName<'_>> {
    let has_space =
        |part: &str| part.bytes().fold(false, |has, byte| has | matches!(byte, b',' | b' ' | b'\t' | b'\n'));
    match DividedName::new(text) {
        // Only perf's terms may have a comma or a space.
        Ok(name) if has_space(if name.terms.is_some() { &text[name.event.len()..] } else { text }) => {
            Err(Error::Invalid)
        }
        Ok(name) if !name.event.is_empty() => Ok(name),
        _ if has_space(text) => Err(Error::Invalid),
        _ => Err(Error::NotFound),
    }
}

/// Gives the modifiers, and adds the unit masks and fields to `for_lspmu`, each after its separator. `event` is what the
/// first word names. With no interface, any modifier is taken.
pub fn take_modifiers(
    name: &DividedName<'_>,
    event: Option<Event<'_>>,
    interface: Option<Interface>,
    for_lspmu: &mut String,
) -> Result<Modifiers> {
    let mut modifiers = Modifiers::default();
    for &(separator, Term { text, key, value }) in &name.parts {
        let Some(separator) = separator.filter(|_| !is_letters_for(text, event, interface)) else {
            modifiers.add_letters(text)?;
            continue;
        };
        if let Some(modifier) = Modifier::named(key) {
            // A modifier that is not offered is the fault, whatever its value.
            if interface.zip(event).is_some_and(|(interface, event)| event.refuses(modifier, interface)) {
                return Err(Error::Attribute);
            }
            modifiers.add(modifier, value)?;
        } else if key.is_empty() || name.terms.is_some() || event.is_some_and(|event| event.lacks_field(key)) {
            return Err(Error::Attribute);
        } else {
            // After an event a dot means what a colon does. In another kind of name it may not.
            for_lspmu.push(if event.is_some() { ':' } else { separator });
            match value.filter(|value| is_octal(value)).and_then(c_number) {
                Some(number) => *for_lspmu += &format!("{key}={number}"),
                None => *for_lspmu += text,
            }
        }
    }
    Ok(modifiers)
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

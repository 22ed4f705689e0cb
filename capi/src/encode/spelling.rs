//! The full name of an encoded event: libpfm's `fstr`.

use super::lookup::Encoded;
use crate::modifiers::{Interface, Levels, Modifier};

impl Encoded<'_> {
    /// A name that gives the same bits in this interface, whatever the default levels are then.
    pub fn full_name(&self, default: Levels, interface: Interface) -> String {
        let (traits, levels) = (self.traits(), self.levels(default));
        let mut name = self.bare_name.clone();
        for modifier in Modifier::all().filter(|modifier| traits.offers(*modifier, interface)) {
            let named = self.modifiers.named.iter().find(|(given, _)| *given == modifier).map(|(_, value)| *value);
            if let Some(value) = modifier.level().map(|level| levels.has(level).into()).or(named) {
                name += &format!(":{}={value}", modifier.name());
            }
        }
        // The levels are written above. A lone letter is doubled, or `e` and `H` would be read as libpfm's.
        let others: String = self.modifiers.letters.chars().filter(|letter| !"ukh".contains(*letter)).collect();
        match others.as_str() {
            "" => name,
            "p" => name + ":p",
            _ if others.len() == 1 => format!("{name}:{others}{others}"),
            _ => format!("{name}:{others}"),
        }
    }
}

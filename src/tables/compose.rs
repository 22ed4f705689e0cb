//! Puts an event of libpfm's together with its unit masks, as libpfm does it.

use super::libpfm::{PfmEvent, PfmTable, Umask, UmaskProblem};
use crate::bits::{Words, parse_number};
use crate::text::Cut;

/// An event and the unit masks that a name asks for, with synonyms replaced by what they stand for.
pub(crate) struct Request<'t> {
    pub event: &'t PfmEvent,
    umasks: Vec<&'t Umask>,
    /// The modifiers that synonyms stand for.
    modifiers: Vec<(&'static str, u64)>,
    has_synonym: bool,
}

/// What libpfm makes of a [`Request`].
pub(crate) struct Composition<'t> {
    pub event: &'t PfmEvent,
    /// Those that were named, or that a name stood for, and then the defaults.
    pub umasks: Vec<&'t Umask>,
    /// The bits, with any filter where the driver reads it.
    pub words: Words,
    /// The bits exactly as libpfm gives them.
    pub libpfm_words: Words,
    /// A modifier that must still be given a value.
    pub needs: Option<&'static str>,
    /// A name in it stood for modifiers too, as `STALL_CYCLES` does for `ALL:c=1:i`.
    pub has_modifiers: bool,
    /// A name in it is only a synonym for others.
    pub has_synonym: bool,
}

impl Composition<'_> {
    /// Whether its bits are all that there is to it.
    pub fn is_plain(&self) -> bool {
        self.needs.is_none() && self.words == self.libpfm_words && self.event.caveats(&self.umasks).next().is_none()
    }
}

impl<'t> Request<'t> {
    /// `None` if the table has no such event.
    pub fn for_event(table: &'t PfmTable, name: &str) -> Option<Self> {
        let named = table.get(name)?;
        let new = |event| Self { event, umasks: Vec::new(), modifiers: Vec::new(), has_synonym: false };
        let Some(same_as) = named.same_as else { return Some(new(named)) };
        // libpfm follows one step only, even where the event that it reaches stands for another.
        let mut parts = same_as.split([':', '.']);
        let mut request = new(table.get(parts.next()?)?);
        request.add_meaning_of_synonym(parts);
        Some(request)
    }

    /// False if the event has no such unit mask.
    pub fn add_umask(&mut self, name: &str) -> bool {
        let Some(umask) = self.event.umask(name) else { return false };
        match umask.same_as {
            Some(same_as) => self.add_meaning_of_synonym(same_as.split([':', '.'])),
            None if self.umasks.iter().any(|chosen| std::ptr::eq(*chosen, umask)) => {}
            None => self.umasks.push(umask),
        }
        true
    }

    fn add_meaning_of_synonym(&mut self, parts: std::str::Split<'static, [char; 2]>) {
        self.has_synonym = true;
        for part in parts {
            if !self.add_umask(part) {
                let (key, value) = part.cut(b'=').unwrap_or((part, "1"));
                self.modifiers.push((key, parse_number(value).unwrap_or_default()));
            }
        }
    }

    /// The name may have a unit mask as a number, and may set the filter with a modifier. Both are added later.
    pub fn compose(mut self, has_raw_umask: bool, sets_filter: bool) -> Result<Composition<'t>, UmaskProblem> {
        let event = self.event;
        let bits = if has_raw_umask { event.without_umasks() } else { event.compose(&mut self.umasks)? };
        let mut words = bits.words;
        if words[1] >> 32 == 0 && !sets_filter {
            words[1] |= event.unfiltered;
        }
        for &(name, value) in &self.modifiers {
            let (field, switch) = event.modifiers.get(name).ok_or(UmaskProblem::LacksModifier(name))?;
            words[field.word] = words[field.word] & !field.mask() | field.spread(value).unwrap_or_default();
            switch.iter().for_each(|switch| words[switch.word] |= switch.mask());
        }
        Ok(Composition {
            event,
            umasks: self.umasks,
            words: event.for_driver(words),
            libpfm_words: words,
            needs: bits
                .needs
                .filter(|needed| !self.modifiers.iter().any(|(name, _)| name.eq_ignore_ascii_case(needed))),
            has_modifiers: !self.modifiers.is_empty(),
            has_synonym: self.has_synonym,
        })
    }

    /// An event with just these unit masks. `None` if libpfm would refuse that.
    pub fn compose_named<'n>(
        table: &'t PfmTable,
        event: &str,
        mut umasks: impl Iterator<Item = &'n str>,
    ) -> Option<Composition<'t>> {
        let mut request = Self::for_event(table, event)?;
        umasks.all(|umask| request.add_umask(umask)).then(|| request.compose(false, false).ok())?
    }

    /// What libpfm makes of a vendor event's dotted name, if it knows it.
    pub fn counterpart(table: &'t PfmTable, name: &str) -> Option<Composition<'t>> {
        let mut parts = name.pieces(b'.');
        Self::compose_named(table, parts.next()?, parts)
    }
}

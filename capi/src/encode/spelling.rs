//! The full name of an encoded event: libpfm's `fstr`.

use std::fmt::Write;

use lspmu::internal::{LibpfmEvent, Umask};
use lspmu::report::Field;

use super::lookup::{Encoded, TYPE_CACHE, TYPE_RAW};
use super::perf_attr::AttrBytes;
use crate::modifiers::{Interface, Levels, Modifier, c_number};
use crate::pmus::{PmuType, Register, Source};

/// Software events and tracepoints.
const SOFTWARE_TYPES: [u32; 2] = [1, 2];

/// libpfm shows `lmem` from the bit of `loc`, and `dnid=0` for no filter as well as for node 0.
const MISSPELLED_FILTERS: [&str; 2] = ["lmem", "dnid"];

/// A full name's modifiers are seldom longer.
const USUAL_MODIFIER_BYTES: usize = 128;

type InTable<'p> = (LibpfmEvent<'p>, Vec<&'p Umask>);

impl<'p> Encoded<'p> {
    /// libpfm's own spelling, where it knows the name, since tools store and compare those.
    pub fn full_name(&self, default: Levels, interface: Interface, merged: Option<&AttrBytes>) -> String {
        let in_libpfm = self.modifiers.letters.is_empty().then(|| self.as_libpfm_has_it(default, interface, merged));
        let in_libpfm = in_libpfm.flatten().filter(|name| self.keeps_its_filter_as(name, interface));
        in_libpfm.unwrap_or_else(|| self.own_spelling(default, interface))
    }

    /// libpfm spells some filters in a way that stands for another filter.
    fn keeps_its_filter_as(&self, name: &str, interface: Interface) -> bool {
        let bits = |encoded: &Self| (encoded.attr.config, encoded.attr.config1);
        self.traits().kind != PmuType::Uncore
            || !self.event.in_table().is_some_and(|event| MISSPELLED_FILTERS.iter().any(|filter| event.takes(filter)))
            || Self::new(self.event.pmus, name, interface).is_ok_and(|again| bits(&again) == bits(self))
    }

    /// `merged` is the client's attr, unless the interface is the registers.
    fn as_libpfm_has_it(&self, default: Levels, interface: Interface, merged: Option<&AttrBytes>) -> Option<String> {
        let (mut name, in_table) = self.event_and_unit_masks()?;
        if in_table.as_ref().is_some_and(|(_, masks)| masks.iter().any(|mask| mask.has("no-modifiers"))) {
            return Some(name);
        }
        let (traits, levels) = (self.traits(), self.levels(default));
        name.reserve(USUAL_MODIFIER_BYTES);
        let mut add = |key: &str, value: u64| match value {
            0 | 1 => name.extend([":", key, ["=0", "=1"][value as usize]]),
            _ => _ = write!(name, ":{key}={value}"),
        };
        let level_of = |modifier: Modifier| u64::from(modifier.level().is_some_and(|level| levels.has(level)));
        let in_register =
            |modifier: &Modifier| interface == Interface::Registers && traits.offers(*modifier, interface);
        let register_level =
            |modifier| level_of(modifier) & u64::from(traits.register != Register::Intel || traits.levels.0 != 0);
        [Modifier::Kernel, Modifier::User]
            .into_iter()
            .filter(in_register)
            .for_each(|own| add(own.name(), register_level(own)));
        in_table
            .iter()
            .flat_map(|(event, masks)| self.fields_shown(*event, masks, interface))
            .for_each(|(field, value)| add(field.name(), value));
        [Modifier::Hypervisor, Modifier::ArmHypervisor]
            .into_iter()
            .filter(in_register)
            .for_each(|own| add(own.name(), level_of(own)));
        if traits.offers(Modifier::AmdGuest, interface) {
            add("g", self.modifiers.is_on(Modifier::AmdGuest).into());
        }
        let Some(attr) = merged else { return Some(name) };

        let is_software = self.attr.type_id.is_some_and(|id| SOFTWARE_TYPES.contains(&id));
        let is_precise = in_table.as_ref().map_or(!is_software && !self.is_generic_top_down(), |(event, _)| {
            event.has("pebs") || event.unit_masks().any(|mask| mask.has("pebs"))
        });
        let has_hardware_sampling = in_table.as_ref().is_some_and(|(event, _)| event.has("hw-sampling"));
        let is_lacking = |modifier| match modifier {
            Modifier::Hypervisor => is_software,
            Modifier::Precise => !is_precise,
            Modifier::HardwareSampling => !has_hardware_sampling && !is_precise,
            _ => false,
        };
        for modifier in Modifier::all() {
            let value = match modifier {
                _ if traits.only_lists(modifier, interface) => Some(1),
                _ if !traits.offers(modifier, interface) => None,
                // libpfm would refuse the name, and its spelling has no place for the modifier.
                _ if is_lacking(modifier) && self.modifiers.is_on(modifier) => return None,
                _ if is_lacking(modifier) => None,
                Modifier::HardwareSampling if is_precise => None,
                Modifier::User | Modifier::Kernel | Modifier::Hypervisor => Some(level_of(modifier)),
                _ => attr.shown_for(modifier),
            };
            value.into_iter().for_each(|value| add(modifier.name(), value));
        }
        Some(name)
    }

    /// The start of libpfm's spelling, with the event and the unit masks of its table.
    fn event_and_unit_masks(&self) -> Option<(String, Option<InTable<'p>>)> {
        let mut parts = self.bare_name.split_once("::")?.1.split(':');
        let (word, pmu) = (parts.next()?, &self.event.pmu.name);
        let (raw, parts): (Vec<_>, Vec<_>) = parts.partition(|part| part.starts_with("0x") || part.starts_with("0X"));
        match self.event.pmu.source {
            Source::Raw if matches!(self.pmu.source, Source::Raw) => {
                return Some((format!("{pmu}::r{:x}", self.attr.config), None));
            }
            _ if self.is_generic_top_down() => {
                return parts.is_empty().then(|| (format!("perf::{}", word.to_ascii_lowercase()), None));
            }
            Source::Generic(_) => return Some((format!("{pmu}::{}", self.generic_name(&parts)), None)),
            // RAPL's events take their bits from sysfs, and have no unit masks or fields in libpfm.
            Source::Machine { table: Some(ref table), .. } if self.event.table().is_none() => {
                let is_known = parts.is_empty() && table.event_names().any(|name| name == self.event.name());
                return is_known.then(|| (format!("{pmu}::{}", self.event.name()), None));
            }
            _ => {}
        }
        let known = self.event.in_table()?;
        let is_field = |part: &&str| part.contains('=') || known.takes(part) && !self.event.has_unit_mask(part);
        if parts.iter().any(|part| part.split_once('=').is_some_and(|(key, _)| !known.takes(key))) {
            return None;
        }
        let masks = parts.iter().copied().filter(|part| !is_field(part));
        let (event, masks) = self.event.table()?.in_full(word, masks, !raw.is_empty())?;
        let mut name = format!("{pmu}::{}", event.name());
        name.extend(masks.iter().flat_map(|mask| [":", mask.name]));
        name.extend(raw.into_iter().filter_map(c_number).map(|mask| format!(":{mask:#x}")));
        Some((name, Some((event, masks))))
    }

    /// libpfm has Intel's top-down events among the generic ones, with the core's type.
    fn is_generic_top_down(&self) -> bool {
        matches!(self.pmu.source, Source::Generic(_)) && self.attr.type_id == Some(TYPE_RAW)
    }

    /// A cache's unit masks are those that its config has. A tracepoint's is as it was written.
    fn generic_name(&self, parts: &[&str]) -> String {
        let mut name = self.event.name().to_owned();
        let [_, operation, result, ..] = self.attr.config.to_le_bytes();
        let of_cache =
            [["READ", "WRITE", "PREFETCH"][usize::from(operation) % 3], ["ACCESS", "MISS"][usize::from(result) % 2]];
        let masks = if self.attr.type_id == Some(TYPE_CACHE) { &of_cache } else { parts };
        name.extend(masks.iter().flat_map(|mask| [":", mask]));
        name
    }

    /// Each modifier that sets a field of the PMU, with its value.
    fn fields_shown(&self, event: LibpfmEvent<'p>, masks: &[&Umask], interface: Interface) -> Vec<(&'p Field, u64)> {
        let (attr, is_uncore) = (&self.attr, self.traits().kind == PmuType::Uncore);
        let words = [attr.config, attr.config1, attr.config2, 0, 0];
        let value_of = |field: &Field| {
            let of =
                |key: &str| event.modifiers().find(|other| other.name() == key).map(|other| other.value_in(&words));
            match field.name() {
                // libpfm shows a node only where one must be given, and these three from other bits than they set.
                "nf" if !event.has("needs=nf") && !masks.iter().any(|mask| mask.needs() == Some("nf")) => None,
                "lmem" => of("loc"),
                "rmem" => of("rem"),
                "tf" if is_uncore && field.mask().count_ones() == 1 => Some(attr.config >> 19 & 1),
                // For perf events libpfm drops this modifier, whose number is that of `hw_smpl`.
                "nc" if interface != Interface::Registers => Some(field.value_in(&words)).filter(|&value| value != 0),
                _ => Some(field.value_in(&words)),
            }
        };
        event.modifiers().filter_map(|field| value_of(field).map(|value| (field, value))).collect()
    }

    /// A name that gives the same bits in this interface, whatever the default levels are then.
    fn own_spelling(&self, default: Levels, interface: Interface) -> String {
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

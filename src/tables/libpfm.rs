//! libpfm's PMU names, its events, and its rules for putting unit masks together.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use tiny_sort::stable::sort_by_key;

use super::caveats::{self, Caveat};
use super::data;
use crate::bits::{Field, Words};
use crate::family::family_of;
use crate::text::{Caseless, Cut, before, columns, first_line, has_word, lines_of, setting};

pub(crate) static INDEX: &str = include_str!("../../data/libpfm/index.tsv");
const LEFT_OUT: &str = include_str!("../../data/libpfm/left_out.tsv");

/// One of libpfm's PMU names.
#[derive(Clone, Debug)]
pub(crate) struct PfmPmu {
    pub name: &'static str,
    /// Empty for the core PMU.
    pub sysfs_name: &'static str,
    /// That name, less any instance number.
    pub family: &'static str,
    pub table: Arc<PfmTable>,
    models: &'static str,
    /// As the index has it, so that it is known without reading the table.
    pub event_count: usize,
}

impl PfmPmu {
    pub fn all() -> Vec<Self> {
        pmus_in(INDEX.lines())
    }

    pub fn of_model(model: &str) -> Vec<Self> {
        let mut pmus = pmus_in(rows_with(model));
        pmus.retain(|pmu| pmu.models().any(|name| name == model));
        pmus
    }

    /// The PMUs of this lower-case name. Only `cpum_cf` has several, one for each machine type.
    pub fn named(name: &str) -> Vec<Self> {
        pmus_in(rows_with(&format!("{name}\t")).into_iter().filter(|row| before(row, b'\t') == name))
    }

    /// What libpfm's PMU of this name is for, if it is one that lspmu has no table for.
    pub fn left_out(name: &str) -> Option<&'static str> {
        let mut rows = LEFT_OUT.lines().filter_map(|row| row.split_once('\t'));
        rows.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, subject)| subject)
    }

    /// Those of a CPU's PMUs that are for the one of this name in sysfs. Those that only add names come last.
    pub fn for_pmu(all: &[Self], name: &str, is_core: bool) -> Vec<Self> {
        let is_own = |pmu: &&Self| if pmu.sysfs_name.is_empty() { is_core } else { pmu.sysfs_name == name };
        let mut own: Vec<_> = all.iter().filter(is_own).cloned().collect();
        if own.is_empty() {
            // libpfm may know fewer instances than a chip has, or number a PMU that sysfs does not.
            let family = if is_core { name } else { family_of(name) };
            own.extend(all.iter().rfind(|pmu| pmu.family == family).cloned());
        }
        sort_by_key(&mut own, Self::only_adds_names);
        own
    }

    /// The CPU models that have this PMU. The first stands in on a machine that is none of them.
    pub fn models(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.models.pieces(b' ')
    }

    /// Whether it is a core PMU that is particular to its models.
    pub fn is_core_of_its_models(&self) -> bool {
        !self.only_adds_names() && (self.sysfs_name.is_empty() || self.sysfs_name.starts_with("cpu"))
    }

    /// These span many CPUs, or repeat another PMU, so they add names to a listing but no events.
    pub fn only_adds_names(&self) -> bool {
        matches!(self.name, "ix86arch" | "rapl" | "amd64_rapl" | "amd64_fam17h")
    }
}

pub(super) fn version() -> &'static str {
    INDEX.pieces(b'\n').find_map(|line| line.strip_prefix("@version\t")).unwrap_or_default()
}

/// The rows of the index that contain `text`. One search of the whole is quicker than one of each row.
fn rows_with(text: &str) -> Vec<&'static str> {
    let row_start = |at: usize| memchr::memrchr(b'\n', &INDEX.as_bytes()[..at]).map_or(0, |end| end + 1);
    let mut starts: Vec<_> = memchr::memmem::find_iter(INDEX.as_bytes(), text).map(row_start).collect();
    starts.dedup();
    starts.into_iter().map(|start| first_line(&INDEX[start..])).collect()
}

/// The PMUs of some rows of the index. Instances of one PMU share a table.
fn pmus_in(rows: impl IntoIterator<Item = &'static str>) -> Vec<PfmPmu> {
    let mut tables: Vec<(&str, Arc<PfmTable>)> = Vec::new();
    let mut pmus = Vec::new();
    for row in rows.into_iter().filter(|row| !row.starts_with('@')) {
        let [name, sysfs_name, table, models, event_count] = columns(row);
        let known = tables.iter().rposition(|(own, _)| *own == table);
        if known.is_none() {
            tables.push((table, Arc::new(PfmTable::new(table))));
        }
        let (_, table) = &tables[known.unwrap_or(tables.len() - 1)];
        pmus.push(PfmPmu {
            name,
            sysfs_name,
            family: family_of(sysfs_name),
            table: Arc::clone(table),
            models,
            event_count: event_count.parse().unwrap_or_default(),
        });
    }
    pmus
}

/// The events of one of libpfm's PMUs. Each is parsed when it is first asked for.
#[derive(Debug)]
pub(crate) struct PfmTable {
    pub name: &'static str,
    /// The `@modifiers` rows that start the table, which events point to by their position.
    modifiers: OnceLock<Vec<(&'static str, OnceLock<PfmModifiers>)>>,
    rows: OnceLock<Vec<EventRows>>,
    by_name: OnceLock<HashMap<Caseless<'static>, usize>>,
}

#[derive(Debug)]
struct EventRows {
    name: &'static str,
    /// The event's row, and those of its unit masks.
    text: &'static str,
    event: OnceLock<Box<PfmEvent>>,
}

#[derive(Debug)]
pub(crate) struct PfmEvent {
    pub name: &'static str,
    pub umasks: Vec<Umask>,
    /// Another event, with any unit masks, that this one is a name for.
    pub same_as: Option<&'static str>,
    config: u64,
    pub modifiers: PfmModifiers,
    groups: u32,
    one_group: bool,
    /// The upper half of config1 when no unit mask sets a filter there.
    pub unfiltered: u64,
    /// Unless config has these bits, libpfm moves the upper half of config1 to config2.
    filter_needs: u64,
    /// The driver takes what libpfm puts in config1 from the upper half of config.
    filter_in_config: bool,
    needs: Option<&'static str>,
    flags: &'static str,
}

#[derive(Debug, Default)]
#[allow(missing_docs, reason = "`data/README.md` describes the columns")]
pub struct Umask {
    pub name: &'static str,
    pub same_as: Option<&'static str>,
    pub group: u32,
    pub default: bool,
    pub alone: bool,
    pub config: u64,
    pub config1: u64,
    clears: u64,
    /// Replaces the event's code. As with `when_named`, libpfm does that only if the unit mask is named.
    code: Option<u64>,
    /// More bits for config1, which a default does not get: a latency threshold's usual value.
    when_named: u64,
    optional: bool,
    omissible: bool,
    last_group: bool,
    no_later_defaults: bool,
    with_first_group: bool,
    pub needs_group: Option<u32>,
    needs: Option<&'static str>,
    flags: &'static str,
}

/// The modifiers that an event takes, with their bits.
#[derive(Clone, Debug, Default)]
pub(crate) struct PfmModifiers(Option<Arc<[Modifier]>>);

/// A modifier's bits, and the bit that giving it switches on.
type Modifier = (Field, Option<Field>);

impl PfmModifiers {
    fn parse(line: &str) -> Self {
        let parse = |(name, bits): (&str, &str)| {
            let mut fields = bits.pieces(b'+').filter_map(|bits| Field::parse(name, bits).ok());
            Some((fields.next()?, fields.next()))
        };
        Self(Some(line.pieces(b' ').filter_map(|modifier| parse(modifier.cut(b'=')?)).collect()))
    }

    fn all(&self) -> &[Modifier] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn get(&self, name: &str) -> Option<&Modifier> {
        self.all().iter().find(|(field, _)| field.name().eq_ignore_ascii_case(name))
    }

    /// Each modifier's bits, under its name.
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.all().iter().map(|(field, _)| field)
    }
}

/// The bits of an event with its unit masks.
pub(crate) struct PfmBits {
    pub words: Words,
    /// A modifier that must be given a value.
    pub needs: Option<&'static str>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum UmaskProblem {
    /// This group of unit masks has no default.
    NeedsUmask(u32),
    Conflict(&'static str, &'static str),
    /// A synonym stands for this modifier, which the event does not take.
    LacksModifier(&'static str),
}

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text, 16).unwrap_or_default()
}

impl PfmTable {
    fn new(name: &'static str) -> Self {
        Self { name, modifiers: OnceLock::new(), rows: OnceLock::new(), by_name: OnceLock::new() }
    }

    fn rows(&self) -> &[EventRows] {
        let unparsed = |text| EventRows { name: before(text, b'\t'), text, event: OnceLock::new() };
        self.rows.get_or_init(|| data::libpfm_table(self.name).skip(1).map(unparsed).collect())
    }

    /// The event of this name, in any letter case.
    pub fn get(&self, name: &str) -> Option<&PfmEvent> {
        Some(self.event_at(self.position_of(name)?))
    }

    pub fn position_of(&self, name: &str) -> Option<usize> {
        let by_name = self.by_name.get_or_init(|| {
            // In reverse, so that the first of two events with one name is the one that stays.
            self.rows().iter().enumerate().rev().map(|(index, rows)| (Caseless(rows.name), index)).collect()
        });
        let by_name: &HashMap<Caseless<'_>, _> = by_name;
        by_name.get(&Caseless(name)).copied()
    }

    pub fn name_at(&self, position: usize) -> &'static str {
        self.rows()[position].name
    }

    pub fn event_at(&self, position: usize) -> &PfmEvent {
        self.event(&self.rows()[position])
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &'static str> {
        self.rows().iter().map(|rows| rows.name)
    }

    pub fn events(&self) -> impl Iterator<Item = &PfmEvent> {
        self.rows().iter().map(|rows| self.event(rows))
    }

    fn modifiers_at(&self, position: usize) -> PfmModifiers {
        let unparsed = |row| (columns::<2>(row)[1], OnceLock::new());
        let rows = || lines_of(data::libpfm_table(self.name).next().unwrap_or_default());
        let (row, parsed) = &self.modifiers.get_or_init(|| rows().map(unparsed).collect())[position];
        parsed.get_or_init(|| PfmModifiers::parse(row)).clone()
    }

    fn event<'a>(&self, rows: &'a EventRows) -> &'a PfmEvent {
        rows.event.get_or_init(|| {
            let mut lines = lines_of(rows.text);
            let [name, config, modifiers_line, flags] = columns(lines.next().unwrap_or_default());
            let umasks: Vec<_> = lines.filter_map(|line| line.strip_prefix(':')).map(Umask::parse).collect();
            Box::new(PfmEvent {
                name,
                groups: umasks.iter().map(|umask| umask.group + 1).max().unwrap_or(0),
                umasks,
                same_as: setting(flags, "same-as"),
                config: hex(config),
                modifiers: self.modifiers_at(modifiers_line.parse().unwrap_or_default()),
                one_group: flags.contains("one-group"),
                unfiltered: setting(flags, "unfiltered").map_or(0, hex),
                filter_needs: setting(flags, "filter-needs").map_or(0, hex),
                filter_in_config: flags.contains("filter-in-config"),
                needs: setting(flags, "needs"),
                flags,
            })
        })
    }
}

impl Umask {
    fn parse(line: &'static str) -> Self {
        let [name, config, config1, group, flags] = columns(line);
        let group = group.parse().unwrap_or_default();
        let mut umask = Self { name, config: hex(config), config1: hex(config1), group, flags, ..Self::default() };
        for flag in flags.pieces(b' ').filter(|flag| !flag.is_empty()) {
            match flag.cut(b'=').unwrap_or((flag, "")) {
                ("default", _) => umask.default = true,
                ("alone", _) => umask.alone = true,
                ("optional", _) => umask.optional = true,
                ("omissible", _) => umask.omissible = true,
                ("last-group", _) => umask.last_group = true,
                ("no-later-defaults", _) => umask.no_later_defaults = true,
                ("with-first-group", _) => umask.with_first_group = true,
                ("needs-group", group) => umask.needs_group = group.parse().ok(),
                ("needs", modifier) => umask.needs = Some(modifier),
                ("code", code) => umask.code = Some(hex(code)),
                ("when-named", bits) => umask.when_named = hex(bits),
                ("clears", bits) => umask.clears = hex(bits),
                ("same-as", name) => umask.same_as = Some(name),
                _ => {}
            }
        }
        umask
    }

    /// Whether its row has this flag.
    pub fn has(&self, flag: &str) -> bool {
        has_word(self.flags, flag)
    }

    /// The modifier that must be given with it.
    pub fn needs(&self) -> Option<&'static str> {
        self.needs
    }

    fn rules_out(&self, other: &Self) -> bool {
        self.alone && self.group == other.group
            || self.last_group && other.group > self.group
            || self.with_first_group && other.group != 0 && other.group != self.group
            || self.code.zip(other.code).is_some_and(|(own, other)| own != other)
    }
}

impl PfmEvent {
    pub fn has(&self, flag: &str) -> bool {
        has_word(self.flags, flag)
    }

    pub fn umask(&self, name: &str) -> Option<&Umask> {
        self.umasks.iter().find(|umask| umask.name.eq_ignore_ascii_case(name))
    }

    /// Moves a filter from where libpfm puts it to where the driver reads it.
    pub fn for_driver(&self, words: Words) -> Words {
        let [config, config1, config2, ..] = words;
        if self.filter_in_config {
            [config | config1 << 32, 0, 0, 0, 0]
        } else if self.filter_needs != 0 {
            [config, config1 | config2 << 32, 0, 0, 0]
        } else {
            words
        }
    }

    /// The caveats of the event and of these unit masks.
    pub fn caveats(&self, umasks: &[&Umask]) -> impl Iterator<Item = Caveat> {
        umasks.iter().map(|umask| umask.flags).chain([self.flags]).flat_map(caveats::in_flags)
    }

    /// The bits with no unit mask, for when the user gives one as a number.
    pub fn without_umasks(&self) -> PfmBits {
        PfmBits { words: [self.config, 0, 0, 0, 0], needs: self.needs }
    }

    /// Checks that `chosen` go together, adds the defaults of the other groups to them, and encodes.
    pub fn compose<'a>(&'a self, chosen: &mut Vec<&'a Umask>) -> Result<PfmBits, UmaskProblem> {
        for (index, a) in chosen.iter().enumerate() {
            let clashes = |b: &&&Umask| a.rules_out(b) || b.rules_out(a) || self.one_group && a.group != b.group;
            if let Some(b) = chosen[index + 1..].iter().find(clashes) {
                return Err(UmaskProblem::Conflict(a.name, b.name));
            }
            if let Some(group) = a.needs_group.filter(|&group| !chosen.iter().any(|umask| umask.group == group)) {
                return Err(UmaskProblem::NeedsUmask(group));
            }
        }
        let mut words = [self.config, 0, 0, 0, 0];
        for umask in chosen.iter() {
            words[0] = umask.code.map_or(words[0], |code| words[0] & !0xff | code);
            words[1] |= umask.when_named;
        }
        self.add_defaults(chosen)?;
        for umask in chosen.iter() {
            words[0] |= umask.config;
            words[1] |= umask.config1;
        }
        words[1] = chosen.iter().fold(words[1], |bits, umask| bits & !umask.clears);
        if words[0] & self.filter_needs != self.filter_needs {
            (words[1], words[2]) = (words[1] & u64::from(u32::MAX), words[1] >> 32);
        }
        Ok(PfmBits { words, needs: self.needs.or(chosen.iter().find_map(|umask| umask.needs)) })
    }

    fn add_defaults<'a>(&'a self, chosen: &mut Vec<&'a Umask>) -> Result<(), UmaskProblem> {
        for group in 0..self.groups {
            let rules_out_a_default = |umask: &&Umask| {
                self.one_group
                    || umask.group == group
                    || (umask.last_group || umask.no_later_defaults) && group > umask.group
                    || umask.with_first_group && group != 0
            };
            if chosen.iter().any(rules_out_a_default) {
                continue;
            }
            let members = || self.umasks.iter().filter(move |umask| umask.group == group);
            let before = chosen.len();
            chosen.extend(members().filter(|umask| umask.default && !umask.optional));
            let may_be_empty = members().any(|umask| umask.optional) || members().all(|umask| umask.omissible);
            if chosen.len() == before && !may_be_empty {
                return Err(UmaskProblem::NeedsUmask(group));
            }
        }
        match self.umasks.first() {
            Some(first) if chosen.is_empty() && !first.omissible => Err(UmaskProblem::NeedsUmask(first.group)),
            _ => Ok(()),
        }
    }
}

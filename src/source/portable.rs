//! The events that mean the same on every CPU, as the data files define them for each core type.

use std::sync::LazyLock;

use crate::name::split_pmu;
use crate::pmu::PmuView;
use crate::text::{Cut, columns, first_line, joined, lines_of};
use crate::vendor::Vendor;

const DEFINITIONS: &str = include_str!("../../data/portable.tsv");
const PRESET_DEFINITIONS: &str = include_str!("../../data/presets.tsv");
const MEANING_DEFINITIONS: &str = include_str!("../../data/meanings.tsv");

static EVENTS: LazyLock<Vec<Portable>> = LazyLock::new(|| read_events(DEFINITIONS));
static PRESETS: LazyLock<Vec<Portable>> = LazyLock::new(|| read_events(PRESET_DEFINITIONS));
static MEANINGS: LazyLock<Vec<Portable>> = LazyLock::new(|| read_events(MEANING_DEFINITIONS));
static SETS: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let before_events = lines_of(DEFINITIONS).take_while(|row| !row.starts_with("event\t"));
    before_events.filter_map(|row| row.strip_prefix("set\t")?.cut(b'\t')).collect()
});

/// An event that means the same on every CPU that can measure it.
#[derive(Debug, Default)]
pub(crate) struct Portable {
    /// Empty for one that only translations use.
    pub name: &'static str,
    pub unit: Option<&'static str>,
    aliases: &'static str,
    /// Names that people try for it, which mean something a little different.
    near_names: &'static str,
    pub description: &'static str,
    /// Each rule, after the cores that it is for.
    rules: Vec<(&'static str, Rule)>,
    /// What PAPI counts for its preset, after the cores on which that differs.
    papi_choices: Vec<(&'static str, &'static str)>,
}

/// What a portable event is on one core type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    /// With no caveat it is exact.
    Measured {
        formula: Formula,
        caveat: Option<&'static str>,
        /// Where one of its events is missing, the next rule is tried.
        is_optional: bool,
    },
    Unmeasurable(&'static str),
}

/// A sum of weighted events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Formula(&'static str);

/// One term of a [`Formula`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Summand {
    pub weight: f64,
    /// `None` for the core's own.
    pub pmu: Option<&'static str>,
    pub names: &'static str,
}

impl Portable {
    /// What stands before `::` in their names.
    pub const PMU: &'static str = "portable";

    /// Those that have names of lspmu's own.
    pub fn all() -> &'static [Self] {
        &EVENTS
    }

    /// Those that have only PAPI's name.
    pub fn presets() -> &'static [Self] {
        &PRESETS
    }

    /// Those that have no name, and only pair the events of different CPUs.
    pub fn meanings() -> &'static [Self] {
        &MEANINGS
    }

    /// The name, unit, aliases and description of each of [`Self::all`], without the cost of reading their definitions.
    pub fn headings() -> impl Iterator<Item = &'static str> {
        const START: &str = "\nevent\t";
        memchr::memmem::find_iter(DEFINITIONS.as_bytes(), START).map(|at| first_line(&DEFINITIONS[at + START.len()..]))
    }

    /// By its name or an alias, in any case.
    pub fn named(name: &str) -> Option<&'static Self> {
        let has_name = |event: &&Self| event.aliases().chain([event.name]).any(|own| own.eq_ignore_ascii_case(name));
        let as_printed = Self::all().iter().find(|event| event.name == name);
        as_printed
            .or_else(|| Self::all().iter().find(has_name))
            .or_else(|| Self::is_papi_name(name).then(Self::presets)?.iter().find(has_name))
    }

    /// The events that come closest to what a name means, though it is none of theirs.
    pub fn near(name: &str) -> impl Iterator<Item = &'static Self> {
        Self::all().iter().filter(|event| event.near_names.split_whitespace().any(|own| own.eq_ignore_ascii_case(name)))
    }

    /// Whether a name is one of PAPI's by its form, so that it needs no `portable::`.
    pub fn is_papi_name(name: &str) -> bool {
        name.get(.."PAPI_".len()).is_some_and(|start| start.eq_ignore_ascii_case("PAPI_"))
    }

    /// The event that lspmu prints as `name`.
    pub fn printed_as(name: &str) -> Option<&'static Self> {
        Self::named(name.strip_prefix(Self::PMU)?.strip_prefix("::")?)
    }

    pub fn printed_name(&self) -> String {
        joined([Self::PMU, "::", self.name])
    }

    pub fn aliases(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.aliases.split_ascii_whitespace()
    }

    /// The rules that are for this core type, the best first.
    pub fn rules_for(&self, core: &PmuView) -> impl Iterator<Item = Rule> {
        self.rules.iter().filter(|(cores, _)| Self::is_among(core, cores)).map(|(_, rule)| *rule)
    }

    /// What PAPI itself counts for the preset on this core type, if that is something else.
    pub fn papi_choice_on(&self, core: &PmuView) -> Option<&'static str> {
        self.papi_choices.iter().find(|(cores, _)| Self::is_among(core, cores)).map(|(_, choice)| *choice)
    }

    /// Whether a list of cores, as the data files write one, has this core type.
    pub fn is_among(core: &PmuView, cores: &str) -> bool {
        let sets = core.named_sets.get_or_init(|| {
            SETS.iter().fold(Vec::new(), |mut sets, (name, cores)| {
                sets.extend(is_listed(core, cores, &sets).then_some(*name));
                sets
            })
        });
        is_listed(core, cores, sets)
    }

    /// Whether some CPU's event of this dotted name is this event, all by itself.
    pub fn is_counted_by(&self, name: &str) -> bool {
        self.rules.iter().any(|(_, rule)| rule.is_just(name))
    }
}

/// `sets` are those that have the core. A set may name only sets that come before it.
fn is_listed(core: &PmuView, cores: &str, sets: &[&str]) -> bool {
    let model = core.model().map(|model| model.name.as_str());
    cores.pieces(b' ').any(|word| match word.as_bytes()[0] {
        b'*' => true,
        b'@' => designer_of(core).is_some_and(|vendor| vendor.key() == &word[1..]),
        b'A'..=b'Z' => sets.contains(&word),
        _ => model
            .and_then(|model| word.strip_prefix(model))
            .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('/') == Some(&core.name)),
    })
}

/// Without a CPU id, the names in sysfs may still tell.
fn designer_of(core: &PmuView) -> Option<Vendor> {
    core.vendor().or_else(|| match () {
        () if core.has_pmuv3_name() => Some(Vendor::Arm),
        () if core.alias("topdown-retiring").is_some() => Some(Vendor::Intel),
        () => None,
    })
}

impl Rule {
    /// Whether its formula is one event, which has this dotted name.
    pub fn is_just(&self, name: &str) -> bool {
        let Self::Measured { formula, .. } = self else { return false };
        formula.is_one_event() && formula.summands().any(|only| only.names.pieces(b',').any(|own| own == name))
    }
}

impl Formula {
    pub fn summands(self) -> impl Iterator<Item = Summand> {
        let signs = ["+"].into_iter().chain(self.0.pieces(b' ').skip(1).step_by(2));
        signs.zip(self.0.pieces(b' ').step_by(2)).map(|(sign, term)| Summand::parse(sign, term))
    }

    /// Whether it has one term, with no weight.
    pub fn is_one_event(self) -> bool {
        !self.0.contains([' ', '*', '/'])
    }
}

impl Summand {
    fn parse(sign: &str, term: &'static str) -> Self {
        let number = |text: &str| text.parse::<f64>().expect("the built-in weights are numbers");
        let (factor, term) = term.cut(b'*').map_or((1.0, term), |(factor, term)| (number(factor), term));
        let (term, divisor) = term.cut(b'/').map_or((term, 1.0), |(term, divisor)| (term, number(divisor)));
        let (pmu, names) = split_pmu(term).map_or((None, term), |(pmu, names)| (Some(pmu), names));
        let size = factor / divisor;
        Self { weight: if sign == "-" { -size } else { size }, pmu, names }
    }
}

fn read_events(definitions: &'static str) -> Vec<Portable> {
    let mut events: Vec<Portable> = Vec::new();
    for row in lines_of(definitions).filter(|row| !row.starts_with('#')) {
        let Some((kind, rest)) = row.cut(b'\t') else { continue };
        match (kind, events.last_mut()) {
            ("event", _) => {
                let [name, unit, aliases, description] = columns(rest);
                let unit = Some(unit).filter(|unit| !unit.is_empty());
                events.push(Portable { name, unit, aliases, description, ..Portable::default() });
            }
            ("meaning", _) => events.push(Portable { description: rest, ..Portable::default() }),
            ("near", Some(event)) => event.near_names = rest,
            ("papi", Some(event)) => event.papi_choices.extend(rest.cut(b'\t')),
            ("none", Some(event)) => {
                event.rules.extend(rest.cut(b'\t').map(|(cores, reason)| (cores, Rule::Unmeasurable(reason))));
            }
            ("exact" | "exact?" | "about" | "about?", Some(event)) => {
                let [cores, formula, caveat] = columns(rest);
                let (formula, caveat) = (Formula(formula), kind.starts_with("about").then_some(caveat));
                event.rules.push((cores, Rule::Measured { formula, caveat, is_optional: kind.ends_with('?') }));
            }
            _ => {}
        }
    }
    events
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::Tables;

    fn every_event() -> impl Iterator<Item = &'static Portable> {
        [Portable::all(), Portable::presets(), Portable::meanings()].into_iter().flatten()
    }

    #[test]
    fn every_row_is_read_and_every_core_exists() {
        let lines = [DEFINITIONS, PRESET_DEFINITIONS, MEANING_DEFINITIONS].into_iter().flat_map(str::lines);
        let rows = lines.filter(|row| !row.is_empty() && !row.starts_with('#'));
        let rows_of = |event: &Portable| {
            1 + usize::from(!event.near_names.is_empty()) + event.rules.len() + event.papi_choices.len()
        };
        assert_eq!(rows.count(), SETS.len() + every_event().map(rows_of).sum::<usize>());

        for row in [DEFINITIONS, PRESET_DEFINITIONS, MEANING_DEFINITIONS].into_iter().flat_map(str::lines) {
            let expected = match crate::text::before(row, b'\t') {
                "event" => 5,
                "about" | "about?" => 4,
                "set" | "papi" | "none" | "exact" | "exact?" => 3,
                "meaning" | "near" => 2,
                _ => continue,
            };
            assert_eq!(row.split('\t').count(), expected, "{row}");
        }
        for (_, rule) in every_event().flat_map(|event| &event.rules) {
            let Rule::Measured { formula, caveat, .. } = rule else { continue };
            assert!(
                !formula.0.is_empty() && caveat.is_none_or(|text| !text.is_empty() && !text.contains('\t')),
                "{rule:?}"
            );
        }

        let is_set = |word: &str| SETS.iter().any(|(name, _)| *name == word);
        for (position, (name, cores)) in SETS.iter().enumerate() {
            let mut later = SETS[position..].iter();
            assert!(later.all(|(set, _)| cores.split(' ').all(|word| word != *set)), "{name} names a later set");
        }

        let tables = Tables::built_in();
        let of_rules = every_event().flat_map(|event| &event.rules).map(|(cores, _)| cores);
        let of_papi = every_event().flat_map(|event| &event.papi_choices).map(|(cores, _)| cores);
        for core in
            of_rules.chain(of_papi).chain(SETS.iter().map(|(_, cores)| cores)).flat_map(|cores| cores.split(' '))
        {
            if core == "*" || is_set(core) || core.strip_prefix('@').and_then(Vendor::from_key).is_some() {
                continue;
            }
            let (model, pmu) = core.split_once('/').unwrap_or((core, ""));
            let model = tables.model(model).expect(core);
            assert!(pmu.is_empty() || model.sections.iter().any(|section| section.pmu == pmu), "{core}");
        }
    }

    /// An optional rule with a slip in a name would never fit, and nothing else would show it.
    #[test]
    fn some_cpu_has_each_event_of_a_core() {
        let tables = Tables::built_in();
        let mut unknown = Vec::new();
        for (_, rule) in every_event().flat_map(|event| &event.rules) {
            let Rule::Measured { formula, .. } = rule else { continue };
            for summand in formula.summands() {
                let is_known = |name: &str| match summand.pmu {
                    Some(Portable::PMU) => Portable::named(name).is_some(),
                    Some(_) => true,
                    None => {
                        !name.contains('_') || !tables.models_with_event(crate::text::before(name, b':')).is_empty()
                    }
                };
                unknown.extend(summand.names.split(',').filter(|name| !is_known(name)));
            }
        }
        unknown.sort_unstable();
        unknown.dedup();
        // Only libpfm's tables have these.
        assert_eq!(unknown, ["pm_br_cond_cmpl", "pm_mpred_br_ntkn_cond_dir", "pm_mpred_br_tkn_cond_dir"]);
    }
}

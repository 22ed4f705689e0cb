//! The portable events, as `data/portable.tsv` defines them for each core type.

use std::sync::LazyLock;

use crate::pmu::PmuView;
use crate::text::{Cut, lines_of};

const DEFINITIONS: &str = include_str!("../../data/portable.tsv");

static EVENTS: LazyLock<Vec<Portable>> = LazyLock::new(read_events);
static SETS: LazyLock<Vec<(&str, &str)>> =
    LazyLock::new(|| lines_of(DEFINITIONS).filter_map(|row| row.strip_prefix("set\t")?.split_once('\t')).collect());

/// An event that means the same on every CPU that can measure it.
#[derive(Debug)]
pub(crate) struct Portable {
    pub name: &'static str,
    pub unit: Option<&'static str>,
    aliases: &'static str,
    /// Names that people try for it, which mean something a little different.
    near_names: &'static str,
    pub description: &'static str,
    /// Each rule, after the cores that it is for.
    rules: Vec<(&'static str, Rule)>,
}

/// What a portable event is on one core type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    /// With no caveat it is exact.
    Measured {
        formula: Formula,
        caveat: Option<&'static str>,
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
    names: &'static str,
}

impl Portable {
    /// What stands before `::` in their names.
    pub const PMU: &'static str = "portable";

    pub fn all() -> &'static [Self] {
        &EVENTS
    }

    /// How many there are, without the cost of reading their definitions.
    pub fn count() -> usize {
        lines_of(DEFINITIONS).filter(|row| row.starts_with("event\t")).count()
    }

    /// By its name or an alias, in any case.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|event| event.aliases().chain([event.name]).any(|own| own.eq_ignore_ascii_case(name)))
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
        format!("{}::{}", Self::PMU, self.name)
    }

    pub fn aliases(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.aliases.split_whitespace()
    }

    /// `None` if the data says nothing of this core type.
    pub fn rule_for(&self, core: &PmuView) -> Option<Rule> {
        self.rules.iter().find(|(cores, _)| Self::is_among(core, cores)).map(|(_, rule)| *rule)
    }

    /// Whether a list of cores, as the data files write one, has this core type.
    pub fn is_among(core: &PmuView, cores: &str) -> bool {
        includes(cores, core.model().map(|model| model.name.as_str()), &core.name)
    }

    /// Whether some CPU's event of this dotted name is this event, all by itself.
    pub fn is_counted_by(&self, name: &str) -> bool {
        self.rules.iter().any(|(_, rule)| match rule {
            Rule::Measured { formula, .. } => {
                formula.as_one_event().is_some_and(|one| one.names().any(|own| own == name))
            }
            Rule::Unmeasurable(_) => false,
        })
    }
}

impl Formula {
    pub fn summands(self) -> impl Iterator<Item = Summand> {
        self.0.split(" + ").map(Summand::parse)
    }

    /// Its only term, if that has no weight.
    pub fn as_one_event(self) -> Option<Summand> {
        (!self.0.contains(['+', '*', '/'])).then(|| Summand::parse(self.0))
    }
}

impl Summand {
    fn parse(term: &'static str) -> Self {
        let number = |text: &str| text.parse::<f64>().expect("the built-in weights are numbers");
        let (factor, term) = term.split_once('*').unwrap_or(("1", term));
        let (term, divisor) = term.split_once('/').unwrap_or((term, "1"));
        let (pmu, names) = term.split_once("::").map_or((None, term), |(pmu, names)| (Some(pmu), names));
        Self { weight: number(factor) / number(divisor), pmu, names }
    }

    /// Names that all count the same thing, the best first.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(',')
    }
}

fn read_events() -> Vec<Portable> {
    let mut events: Vec<Portable> = Vec::new();
    let mut columns = Vec::new();
    for row in lines_of(DEFINITIONS) {
        columns.clear();
        columns.extend(row.pieces(b'\t'));
        let rule = match columns[..] {
            ["event", name, unit, aliases, description] => {
                let unit = Some(unit).filter(|unit| !unit.is_empty());
                events.push(Portable { name, unit, aliases, near_names: "", description, rules: Vec::new() });
                continue;
            }
            ["near", names] => {
                if let Some(event) = events.last_mut() {
                    event.near_names = names;
                }
                continue;
            }
            ["exact", cores, formula] => (cores, Rule::Measured { formula: Formula(formula), caveat: None }),
            ["about", cores, formula, caveat] => {
                (cores, Rule::Measured { formula: Formula(formula), caveat: Some(caveat) })
            }
            ["none", cores, reason] => (cores, Rule::Unmeasurable(reason)),
            _ => continue,
        };
        if let Some(event) = events.last_mut() {
            event.rules.push(rule);
        }
    }
    events
}

/// Whether a list of cores has the core PMU `pmu` of `model`.
fn includes(cores: &str, model: Option<&str>, pmu: &str) -> bool {
    cores.pieces(b' ').any(|core| match (set_named(core), core.cut(b'/')) {
        (Some(set), _) => includes(set, model, pmu),
        (None, Some((own_model, own_pmu))) => model == Some(own_model) && pmu == own_pmu,
        (None, None) => core == "*" || model == Some(core),
    })
}

fn set_named(name: &str) -> Option<&'static str> {
    SETS.iter().find(|(own, _)| *own == name).map(|(_, cores)| *cores)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::Tables;

    #[test]
    fn every_row_is_read_and_every_core_exists() {
        let rows = DEFINITIONS.lines().filter(|row| !row.is_empty() && !row.starts_with('#'));
        let rules = || Portable::all().iter().flat_map(|event| &event.rules);
        let near = Portable::all().iter().filter(|event| !event.near_names.is_empty());
        assert_eq!(rows.count(), SETS.len() + Portable::count() + near.count() + rules().count());

        let tables = Tables::built_in();
        let lists = rules().map(|(cores, _)| cores).chain(SETS.iter().map(|(_, cores)| cores));
        for core in lists.flat_map(|cores| cores.split(' ')).filter(|core| *core != "*" && set_named(core).is_none()) {
            let (model, pmu) = core.split_once('/').unwrap_or((core, ""));
            let model = tables.model(model).expect(core);
            assert!(pmu.is_empty() || model.sections.iter().any(|section| section.pmu == pmu), "{core}");
        }
    }
}

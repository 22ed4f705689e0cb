//! Binds a formula to a machine: gives it its constants, and resolves its events.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use crate::catalog::base::Catalog;
use crate::catalog::portable::resolve_on_cores;
use crate::encoding::{Encoding, Resolved, Shape, UserTerms, one_per_family};
use crate::limits;
use crate::metric::{Constant, Definition, FormulaText, MetricSet, MetricSource, Program, Surroundings, compile};
use crate::name::{Hints, NameError, without_pmu};
use crate::pmu::{PmuView, Presence, Support};
use crate::source::{Generic, Mapping, Portable};
use crate::tables::id_matches;

/// What a formula may ask about the target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Watching {
    /// `#target_cpu`
    pub cpus: bool,
    /// `#core_wide`: every thread of each core that is watched.
    pub whole_cores: bool,
}

impl Watching {
    pub const TASKS: Self = Self { cpus: false, whole_cores: false };
    pub const ALL_CPUS: Self = Self { cpus: true, whole_cores: true };
}

/// A formula that is ready for counts.
#[derive(Clone, Debug)]
pub(crate) struct Needs {
    pub program: Program,
    /// One for each event of the program.
    pub events: Vec<Arc<NeededEvent>>,
}

#[derive(Debug)]
pub(crate) struct NeededEvent {
    /// As the formula has it.
    pub written: String,
    pub resolved: Result<Resolved, NameError>,
}

/// Why a metric has no formula to go by.
#[derive(Clone, Debug)]
pub(crate) enum NoFormula {
    /// The CPU cannot measure it, for this reason.
    Unmeasurable(String),
    Faulty(String),
    /// The formula asks whether the machine has this event, and gives a mere number since it has not.
    Lacks(Arc<NeededEvent>),
}

impl NeededEvent {
    pub fn printed_name(&self) -> &str {
        self.resolved.as_ref().map_or(&self.written, |event| &event.input)
    }

    /// Whether its counters are shared by several CPUs, as a package's energy is.
    pub fn is_shared_by_cpus(&self) -> bool {
        self.resolved.iter().flat_map(Resolved::events).flat_map(|event| &event.encodings).any(is_shared_by_cpus)
    }

    /// Whether the machine is known to have it. Nothing is opened.
    fn is_there(&self) -> bool {
        let is_had = |encoding: &Encoding| {
            encoding.view().is_none_or(|view| {
                let is_unmapped = |generic: Generic| generic.mapping_on(view) == Mapping::Lacking;
                !matches!(view.presence, Presence::Absent) && !Generic::of(&encoding.attr).is_some_and(is_unmapped)
            })
        };
        self.resolved.as_ref().is_ok_and(|event| event.events().iter().all(|one| one.encodings.iter().any(is_had)))
    }
}

/// Resolves each event once, however many formulas have it.
pub(crate) struct Binder<'a> {
    catalog: &'a Catalog,
    /// By the name as written, and the core type.
    events: HashMap<(String, Option<String>), Arc<NeededEvent>>,
    /// The steps of all the formulas so far.
    work: usize,
    /// Only a prober can tell. Without one, no event is taken to be filtered.
    is_filtered: Option<FilterTest<'a>>,
    hints: Hints,
}

type FilterTest<'a> = Box<dyn FnMut(&Resolved) -> bool + 'a>;

impl<'a> Binder<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, events: HashMap::new(), work: 0, is_filtered: None, hints: Hints::Unwanted }
    }

    /// Its events are fit to be listed and marked, and not to be counted.
    pub fn for_listing(catalog: &'a Catalog) -> Self {
        Self { hints: Hints::OnlyMarked, ..Self::new(catalog) }
    }

    /// Where a formula has another way for machines that lack an event, it takes that for a filtered event too.
    pub fn avoiding(self, is_filtered: impl FnMut(&Resolved) -> bool + 'a) -> Self {
        Self { is_filtered: Some(Box::new(is_filtered)), ..self }
    }

    pub fn needs(&mut self, metric: &Definition, watching: Watching) -> Result<Needs, NoFormula> {
        self.needs_among(self.catalog.metric_set(metric.source), metric, &metric.formula, watching)
    }

    pub fn needs_of_threshold(&mut self, metric: &Definition, watching: Watching) -> Option<Needs> {
        self.needs_among(self.catalog.metric_set(metric.source), metric, metric.threshold.as_ref()?, watching).ok()
    }

    pub(super) fn needs_among(
        &mut self,
        set: &MetricSet,
        metric: &Definition,
        formula: &FormulaText,
        watching: Watching,
    ) -> Result<Needs, NoFormula> {
        if let Some(reason) = &metric.unmeasurable {
            return Err(NoFormula::Unmeasurable(reason.clone()));
        }
        limits::at_most(limits::ALL_METRIC_STEPS, self.work, "terms").map_err(|excess| {
            NoFormula::Faulty(format!("the formulas before it have {excess}; ask for fewer metrics"))
        })?;
        let core = metric.core.as_deref();
        let mut setting =
            Setting { catalog: self.catalog, binder: self, set, root: metric, core, watching, lacking: None };
        let program = compile(metric, formula, &mut setting).map_err(NoFormula::Faulty)?;
        if let Some(reason) = program.unmeasurable {
            return Err(NoFormula::Unmeasurable(reason));
        }
        if let Some(event) = setting.lacking.filter(|_| program.events.is_empty()) {
            return Err(NoFormula::Lacks(event));
        }
        Ok(Needs { events: program.events.iter().map(|name| self.event(name, core)).collect(), program })
    }

    fn event(&mut self, name: &str, core: Option<&str>) -> Arc<NeededEvent> {
        let known = self.events.entry((name.to_owned(), core.map(str::to_owned)));
        Arc::clone(known.or_insert_with(|| {
            NeededEvent { written: name.to_owned(), resolved: self.catalog.resolve_for_core(name, core, self.hints) }
                .into()
        }))
    }
}

impl Catalog {
    /// An event of a formula that is for one core type, or for all.
    pub(crate) fn resolve_for_core(&self, name: &str, core: Option<&str>, hints: Hints) -> Result<Resolved, NameError> {
        let view = self.core_views().find(|view| Some(view.name.as_str()) == core);
        let mut event = match (view, Portable::printed_as(name)) {
            (Some(view), Some(portable)) => resolve_on_cores(&self.pmu_set, &[view], portable, &UserTerms::none(name))
                .map_err(|fault| fault.locate(name))?,
            _ => self.resolve_in_formula(&plain_spelling(name, core), hints)?,
        };
        view.into_iter().for_each(|view| keep_to_core(&mut event, view));
        event.input = printed_name(&event);
        Ok(event)
    }
}

/// A spelling that resolves for a CPU that is known only by its id, too.
fn plain_spelling(name: &str, core: Option<&str>) -> String {
    if let Some((event, _label)) = name.strip_prefix("software/").and_then(|terms| terms.split_once(",name=")) {
        return event.to_owned();
    }
    // `keep_to_core` does what the term asks. Any number will do for `?`, since such a metric is not counted.
    let own_cpus = core.map(|core| format!(",cpu={core}/"));
    own_cpus.map_or(name.to_owned(), |term| name.replace(&term, "/")).replace('?', "0")
}

fn is_shared_by_cpus(encoding: &Encoding) -> bool {
    encoding.view().is_some_and(|view| view.quirks().follows_tasks == Support::No)
}

/// Its own name, with the modes if it is for one only.
fn printed_name(event: &Resolved) -> String {
    let attr = event.encodings.first().map(|encoding| encoding.attr);
    let modes = match attr.map(|attr| (attr.exclude_user, attr.exclude_kernel)) {
        Some((false, true)) => "u",
        Some((true, false)) => "k",
        _ => return event.name.clone(),
    };
    format!("{}{}{modes}", event.name, if event.name.ends_with('/') { "" } else { ":" })
}

/// Makes an event count on one core type only, so that it can be set against that type's own events.
fn keep_to_core(event: &mut Resolved, core: &PmuView) {
    if one_per_family(&event.encodings).count() > 1 {
        event.name = format!("{}::{}", core.name, without_pmu(&event.name));
    }
    let was_encoded = !event.encodings.is_empty();
    event.encodings.retain(|encoding| !encoding.is_core() || encoding.pmu == core.name);
    if was_encoded && event.encodings.is_empty() {
        event.shape = Shape::Unmeasurable(format!("`{}` does not have it", core.name));
    }
    for encoding in event.encodings.iter_mut().filter(|encoding| !encoding.is_core()) {
        if !is_shared_by_cpus(encoding) && core.cpus().is_some() {
            (encoding.cpus, encoding.context.names_cpus) = (core.cpus().cloned(), true);
        }
    }
}

struct Setting<'b, 'a, 's> {
    binder: &'b mut Binder<'a>,
    catalog: &'s Catalog,
    /// The metric that is being compiled, and the others of its source.
    root: &'s Definition,
    set: &'s MetricSet,
    core: Option<&'s str>,
    watching: Watching,
    /// The first event for which `has_event` was false.
    lacking: Option<Arc<NeededEvent>>,
}

impl<'s> Surroundings<'s> for Setting<'_, '_, 's> {
    fn metric(&self, name: &str, user: &Definition) -> Option<&'s Definition> {
        let from = |source, name| self.catalog.metric_set(source).used_as(name, self.core);
        match user.source {
            MetricSource::User if self.root.source == MetricSource::User && name == self.root.name => Some(self.root),
            MetricSource::User => {
                let mut companions = self.root.companions.iter().flat_map(|all| all.iter());
                let listed =
                    |source| from(source, name).filter(|metric| !metric.is_part || source == MetricSource::Vendor);
                name.strip_prefix("vendor::")
                    .and_then(|name| from(MetricSource::Vendor, name))
                    .or_else(|| companions.find(|companion| companion.name == name))
                    .or_else(|| {
                        [MetricSource::User, MetricSource::BuiltIn, MetricSource::Vendor].into_iter().find_map(listed)
                    })
            }
            source if source == self.root.source => self.set.used_as(name, self.core),
            source => from(source, name),
        }
    }

    fn constant(&self, name: &str) -> Option<Constant> {
        let constants = || self.binder.catalog.machine().constants();
        let size = |number: Option<u32>| Constant::Size(number.map(f64::from));
        let flag = |is_so: Option<bool>| Constant::Other(is_so.map(f64::from));
        Some(match name {
            "num_cpus" => size(constants().num_cpus),
            "num_cpus_online" => size(constants().num_cpus_online),
            "num_cores" => size(constants().num_cores),
            "num_dies" => size(constants().num_dies),
            "num_packages" => size(constants().num_packages),
            "smt_on" => flag(constants().smt_on),
            "has_pmem" => flag(constants().has_pmem),
            "core_wide" => flag(Some(self.watching.whole_cores)),
            "target_cpu" => flag(Some(self.watching.cpus)),
            "slots" => Constant::Other(
                self.core
                    .and_then(|core| self.binder.catalog.machine().pmu(core))
                    .map_or_else(|| constants().slots, |pmu| pmu.slots()),
            ),
            "system_tsc_freq" => Constant::Other(constants().system_tsc_freq),
            _ => return None,
        })
    }

    fn has_event(&mut self, name: &str) -> bool {
        let event = self.binder.event(name, self.core);
        let is_there = event.is_there();
        if !is_there {
            self.lacking.get_or_insert(event);
        }
        is_there
    }

    fn is_filtered(&mut self, name: &str) -> bool {
        let event = self.binder.event(name, self.core);
        self.binder.is_filtered.as_mut().zip(event.resolved.as_ref().ok()).is_some_and(|(test, event)| test(event))
    }

    fn note_work(&mut self, steps: usize) {
        self.binder.work += steps;
    }

    fn is_cpu(&self, pattern: &str) -> bool {
        let cpus = self.binder.catalog.machine().cpu_ids().iter();
        let mut own = cpus.filter(|cpu| self.core.is_none() || cpu.pmu.is_none() || cpu.pmu.as_deref() == self.core);
        own.next().is_some_and(|cpu| id_matches(pattern, &cpu.id))
    }
}

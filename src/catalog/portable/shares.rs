//! Chooses a portable event's rule for one core type, and finds the events of its formula.

use std::sync::Arc;

use crate::encoding::{Resolved, TargetPmu, UserTerms};
use crate::name::{self, Hints, Parsed, Term};
use crate::pmu::{PmuSet, PmuView, Presence, prefer_present};
use crate::source::{Formula, NameMatch, Portable, Rule, Summand, order};
use crate::text::{Cut, before, joined};

/// The field by which `hv_24x7` counts one chip at a time.
const CHIP: &str = "chip";
/// Far more than any POWER system has.
const MOST_CHIPS: u32 = 256;

/// What one core type adds to a portable event.
pub(super) struct Share<'p> {
    pub core: &'p PmuView,
    pub members: Vec<Member>,
    pub caveats: Vec<&'static str>,
    /// Whether it is one event as it stands, with no weight.
    pub is_one_event: bool,
}

/// One term of a sum.
#[derive(Clone)]
pub(super) struct Member {
    pub summand: Summand,
    /// Its event on each instance of its PMU.
    pub instances: Vec<Instance>,
}

/// An event on one PMU, with the parts of the name that found it.
#[derive(Clone)]
pub(super) struct Instance {
    view: Arc<PmuView>,
    found: NameMatch,
    parts: Vec<Term<'static>>,
    chip: Option<u32>,
}

impl Instance {
    /// Adds its encoding to `event`, and gives its own printed name.
    pub fn add_to(&self, event: &mut Resolved, pmus: &PmuSet, terms: &UserTerms<'_>) -> Parsed<String> {
        let chip = self.chip.map(|number| format!("{CHIP}={number}"));
        let chip = chip.as_deref().map(Term::new);
        let terms = terms.with_parts(self.found.used.unused(&self.parts).chain(&chip))?;
        event.add_encoding(pmus, TargetPmu::View(&self.view), (*self.found.event).clone(), &terms)?;
        Ok(joined([&self.view.family, "::", &self.found.event.name, &terms.name_suffix()]))
    }
}

impl<'p> Share<'p> {
    /// Fails with the reason why this core type cannot measure the event.
    pub fn of(pmus: &PmuSet, event: &Portable, core: &'p Arc<PmuView>) -> Result<Self, String> {
        let mut first_lack = None;
        for rule in event.rules_for(core) {
            match rule {
                Rule::Unmeasurable(reason) => return Err(reason.to_owned()),
                Rule::Measured { formula, caveat, is_optional } => {
                    match Self::by_formula(pmus, formula, caveat, core) {
                        Err(lack) if is_optional => first_lack = first_lack.or(Some(lack)),
                        share => return share,
                    }
                }
            }
        }
        Err(first_lack.unwrap_or_else(|| match core.model() {
            Some(model) => format!("lspmu has no definition of it for the `{}` PMU of {}", core.name, model.name),
            None => "no table knows this CPU, so lspmu has no definition of it".to_owned(),
        }))
    }

    fn by_formula(
        pmus: &PmuSet,
        formula: Formula,
        caveat: Option<&'static str>,
        core: &'p Arc<PmuView>,
    ) -> Result<Self, String> {
        let mut share =
            Self { core, members: Vec::new(), caveats: Vec::from_iter(caveat), is_one_event: formula.is_one_event() };
        for summand in formula.summands() {
            if summand.pmu != Some(Portable::PMU) {
                share.add(Member { summand, instances: instances_of(pmus, summand, core)? });
                continue;
            }
            let inner = Self::of(pmus, Portable::named(summand.names).expect("a test looks each up"), core)?;
            share.is_one_event &= inner.is_one_event;
            share
                .caveats
                .extend(inner.caveats.into_iter().filter(|new| !share.caveats.contains(new)).collect::<Vec<_>>());
            for mut member in inner.members {
                member.summand.weight *= summand.weight;
                share.add(member);
            }
        }
        share.members.retain(|member| member.summand.weight != 0.0);
        Ok(share)
    }

    /// An event that two terms have is counted once.
    fn add(&mut self, new: Member) {
        let event_of = |member: &Member| (member.summand.pmu, member.summand.names);
        match self.members.iter_mut().find(|member| event_of(member) == event_of(&new)) {
            Some(member) => member.summand.weight += new.summand.weight,
            None => self.members.push(new),
        }
    }

    /// What is counted outside the cores is counted once for them all.
    pub fn is_outside_cores(&self) -> bool {
        self.members.iter().all(|member| member.summand.pmu.is_some())
    }
}

impl Member {
    /// Itself, or if its event must be told which chip to count, one for each chip.
    pub fn on_each_chip(&self) -> Vec<Self> {
        let Some(chips) = self.instances.first().and_then(chips_to_count) else { return vec![self.clone()] };
        let on_chip = |number| Self {
            summand: self.summand,
            instances: self
                .instances
                .iter()
                .map(|instance| Instance { chip: Some(number), ..instance.clone() })
                .collect(),
        };
        (0..chips).map(on_chip).collect()
    }
}

/// As perf's `arch_get_runtimeparam` has it.
fn chips_to_count(instance: &Instance) -> Option<u32> {
    let pmu = instance.view.sysfs().filter(|_| instance.found.event.definition.parameters == [CHIP])?;
    let number_in = |file| pmu.text(file)?.parse::<u32>().ok();
    let chips = number_in("interface/sockets")?.checked_mul(number_in("interface/chipspersocket")?)?;
    (1..=MOST_CHIPS).contains(&chips).then_some(chips)
}

/// Every instance must have the event, since a part would pass for the whole.
fn instances_of(pmus: &PmuSet, summand: Summand, core: &Arc<PmuView>) -> Result<Vec<Instance>, String> {
    let on_view = |view: Arc<PmuView>| {
        for parts in summand.names.pieces(b',').filter_map(|name| name::parts(name).ok()) {
            let Some(Ok(found)) = order::by_parts(&view, &parts, None, Hints::Unwanted) else { continue };
            let instance = Instance { view, found, parts, chip: None };
            return match instance.found.event.definition.parameters.is_empty() || chips_to_count(&instance).is_some() {
                true => Ok(instance),
                false => Err(format!("`{}` does not say how many chips there are to count", instance.view.name)),
            };
        }
        let is_in_guest = !view.is_core && pmus.machine.is_virtual();
        let (name, place) = (before(summand.names, b','), if is_in_guest { " in this virtual machine" } else { "" });
        Err(format!("it needs `{name}`, which `{}` does not have{place}", view.name))
    };
    views_of(pmus, summand, core).into_iter().map(on_view).collect()
}

/// The PMUs of [`Share::of`], where the best rule is one event whose name they all list. It reads no event's file.
pub(super) fn views_that_list(pmus: &PmuSet, event: &Portable, core: &Arc<PmuView>) -> Option<Vec<Arc<PmuView>>> {
    let Rule::Measured { formula, .. } = event.rules_for(core).next()? else { return None };
    let only = formula.summands().next().filter(|only| formula.is_one_event() && only.pmu != Some(Portable::PMU))?;
    let lists = |view: &PmuView, name| view.has_vendor_event(name) || view.lists_alias(name);
    Some(views_of(pmus, only, core))
        .filter(|views| views.iter().all(|view| only.names.pieces(b',').any(|name| lists(view, name))))
}

fn views_of(pmus: &PmuSet, summand: Summand, core: &Arc<PmuView>) -> Vec<Arc<PmuView>> {
    summand.pmu.map_or_else(|| vec![Arc::clone(core)], |family| family_views(pmus, family, core))
}

/// A PMU that only sysfs would describe gets a stand-in, so that the prober can say why it is missing.
fn family_views(pmus: &PmuSet, family: &str, core: &PmuView) -> Vec<Arc<PmuView>> {
    // A comma stands for a number in the middle of the name.
    let is_of_family = |view: &&Arc<PmuView>| {
        view.family == family || family.contains(',') && view.sections.iter().any(|section| section.pmu == family)
    };
    let mut views: Vec<_> = pmus.views().iter().filter(is_of_family).cloned().collect();
    prefer_present(&mut views, |view| view);
    if views.is_empty() {
        let presence = if pmus.machine.has_sysfs { Presence::Absent } else { Presence::Assumed };
        views.push(Arc::new(PmuView::new(family, false, presence, core.cpu.clone(), Vec::new())));
    }
    views
}

//! Translates names as users write them: in lists and groups, with modifiers, or as raw codes.

use serde::Serialize;

use crate::catalog::Catalog;
use crate::catalog::counterpart::{Counterpart, Likeness, Original, SAME_TABLE, cpu_of, is_same_design};
use crate::catalog::find::subject_answered_by;
use crate::encoding::{Encoding, Resolved};
use crate::name::{self, Hints, Item, NameError, dotted_name, without_pmu};
use crate::pmu::{PmuKind, PmuView};
use crate::source::{Generic, Mapping, Portable};

/// What stands for an event, or a group of them, of another CPU.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Translation {
    /// The text that was translated.
    pub input: String,
    /// How well it matches. For a group, how well its worst member does.
    #[serde(rename = "match")]
    pub likeness: Likeness,
    /// What to count here, with the input's modifiers. It may be a list. `None` if nothing matches.
    pub name: Option<String>,
    /// The printed names of the single events in that.
    pub events: Vec<String>,
    /// Why they match, what differs, or why nothing does.
    pub why: String,
    /// What `name` resolves to.
    #[serde(skip)]
    pub resolved: Option<Resolved>,
}

impl Catalog {
    /// What stands here for each event or group of a comma list that is written for the CPU of `from`. Each answer comes
    /// with its part of the list. Opens no event.
    ///
    /// ```
    /// use lspmu::report::Likeness;
    /// use lspmu::{Catalog, Machine, Tables};
    ///
    /// let catalog_of = |cpu| Catalog::new(Machine::builder().cpu(cpu).build()?, Tables::built_in());
    /// let answers = catalog_of("amdzen4")?.translate(&catalog_of("skylakex")?, "br_misp_retired.all_branches:u");
    /// let translation = answers[0].1.clone()?;
    /// assert_eq!((translation.likeness, translation.name.as_deref()), (Likeness::Same, Some("cpu::ex_ret_brn_misp:u")));
    /// # Ok::<(), lspmu::Error>(())
    /// ```
    pub fn translate<'n>(&self, from: &Self, names: &'n str) -> Vec<(&'n str, Result<Translation, NameError>)> {
        let of_event = |name: &'n str| (name, self.translate_event(from, name).map(|answer| self.finish(name, answer)));
        let translate = |item: &Item<'n>| match item {
            Item::Event(name) => of_event(name.text),
            Item::Group { text, members, modifiers } => {
                let members = members.iter().map(|name| (name.text, self.translate_event(from, name.text)));
                // Only the refusal of the whole has its span in the whole.
                let members = members.map(|(name, answer)| {
                    Ok((
                        name,
                        answer.map_err(|own| from.resolve(text).err().map_or(own, |error| from.naming_cpu(error)))?,
                    ))
                });
                (
                    *text,
                    members
                        .collect::<Result<Vec<_>, _>>()
                        .map(|members| self.finish(text, self.as_group(&members, modifiers))),
                )
            }
        };
        match name::parse(names) {
            // Other tools' spellings, such as `uncore_imc/cas_count_read`, need not parse as a list.
            _ if !names.contains(['{', '=']) && name::respell_for_certain(names).is_some() => {
                names.split(',').map(str::trim).map(of_event).collect()
            }
            Ok(items) => items.iter().map(translate).collect(),
            Err(_) => vec![of_event(names)],
        }
    }

    /// The names in the answer have the input's modifiers.
    fn translate_event(&self, from: &Self, input: &str) -> Result<Counterpart, NameError> {
        let unchanged = |why: &str| Counterpart {
            likeness: Likeness::Same,
            names: vec![input.to_owned()],
            is_one_event: true,
            why: why.to_owned(),
        };
        let here = self.resolve_in_formula(input, Hints::Unwanted);
        if here.as_ref().is_ok_and(is_the_kernels) {
            return Ok(unchanged("The kernel defines it, whatever the CPU"));
        }
        let there = from.resolve_with_unmeasurable(input).map_err(|error| from.naming_cpu(error))?;
        if let (Some(_), Ok(here)) = (Portable::printed_as(&there.name), &here) {
            return Ok(compare_portable(unchanged("A portable name holds on every CPU"), &there, here));
        }
        let answers = crate::encoding::one_per_family(&there.encodings).map(|encoding| {
            let answer = self.translate_bits(from, encoding, &dotted_name(without_pmu(&there.name)));
            self.with_modifiers(answer, &there, encoding)
        });
        let best = answers.min_by_key(|answer| answer.likeness);
        // Bits that have no name mean the same only where the table is the same.
        let has_same_table = |here: &Resolved| {
            let first_views = [here, &there].map(|event| event.encodings.first().and_then(Encoding::view));
            matches!(first_views, [Some(ours), Some(theirs)] if is_same_design(ours, theirs))
        };
        if best.as_ref().is_some_and(|best| best.likeness == Likeness::None) && here.as_ref().is_ok_and(has_same_table)
        {
            return Ok(unchanged(SAME_TABLE));
        }
        Ok(best.unwrap_or_else(|| Counterpart::none("It stands for several events; name each".to_owned())))
    }

    fn translate_bits(&self, from: &Self, encoding: &Encoding, typed: &str) -> Counterpart {
        let (cores, generic) = (from.pmu_set.cores_or_stand_in(), Generic::of(&encoding.attr));
        // A hybrid CPU that is known only by its id has no table on the PMU that takes raw codes and generic events.
        let view = encoding.context.view.as_ref().filter(|view| view.model().is_some() || view.sysfs().is_some());
        let view = view.or_else(|| cores.iter().copied().find(|core| core.name == "cpu_core")).unwrap_or(cores[0]);
        let words = match generic.map(|generic| generic.mapping_on(view)) {
            Some(Mapping::Bits(words)) => Some(words),
            Some(Mapping::Lacking | Mapping::Unknown) => None,
            None => Some(encoding.attr.words()),
        };
        let answer = match words.and_then(|words| Original::with_bits(view, cores[0], words, typed)) {
            Some(original) => with_topic(Counterpart::of(&original, &self.pmu_set), &original),
            None => Counterpart::none(format!(
                "{} has no event with these bits, so what they count is not known",
                cpu_of(view)
            )),
        };
        generic.into_iter().fold(answer, |answer, generic| self.prefer_generic(generic, answer))
    }

    /// This catalog describes the CPU that names come from, which is not the user's machine.
    fn naming_cpu(&self, mut error: NameError) -> NameError {
        error.message = error.message.replace("this machine", cpu_of(self.pmu_set.cores_or_stand_in()[0]));
        error
    }

    /// A generic event keeps its name where the driver gives it the answer's bits, or there is no other answer.
    fn prefer_generic(&self, generic: Generic, answer: Counterpart) -> Counterpart {
        let (cores, names) = (self.pmu_set.cores_or_stand_in(), vec![format!("perf::{}", generic.name())]);
        if cores.iter().all(|core| generic.mapping_on(core) == Mapping::Lacking) {
            return match answer.likeness {
                Likeness::None => Counterpart::none(
                    "The driver has no hardware event for it here, and no other is known to count the same".to_owned(),
                ),
                _ => answer,
            };
        }
        if answer.likeness == Likeness::None {
            let why = "Both have the kernel's generic event".to_owned();
            return Counterpart { likeness: Likeness::Same, names, is_one_event: true, why }
                .differing("each driver chooses what that counts, and `lspmu info` shows its choice");
        }
        let is_mapped = |encoding: &Encoding| {
            encoding.view().is_some_and(|view| generic.mapping_on(view) == Mapping::Bits(encoding.attr.words()))
        };
        let is_generic = |name: &String| {
            self.resolve_in_formula(name, Hints::Unwanted).is_ok_and(|event| event.encodings.iter().all(is_mapped))
        };
        if answer.is_one_event && answer.names.iter().all(is_generic) {
            Counterpart { names, ..answer }
        } else {
            answer
        }
    }

    fn finish(&self, input: &str, answer: Counterpart) -> Translation {
        let name = (answer.likeness != Likeness::None).then(|| answer.names.join(","));
        let resolved = match name.as_ref().map(|name| self.resolve(name)).transpose() {
            Ok(resolved) => resolved,
            Err(refusal) => {
                return self.finish(input, Counterpart::none(format!("Its counterpart is refused here: {refusal}")));
            }
        };
        let events = resolved.iter().flat_map(Resolved::events).map(|event| event.name.clone()).collect();
        Translation { input: input.to_owned(), likeness: answer.likeness, name, events, why: answer.why, resolved }
    }
}

/// The events of one of the vocabulary's topics answer one question, and need not count the same. So that is only a hint.
fn with_topic(mut answer: Counterpart, original: &Original) -> Counterpart {
    let name = format!("{}::{}", original.view.family, name::printed_name(&original.names[0]));
    if answer.likeness == Likeness::None
        && let Some(title) = subject_answered_by(&name)
    {
        answer.why +=
            &format!(". For what there is on its topic, try `lspmu find {}`", title.replace(['(', ')', '\''], ""));
    }
    answer
}

/// Whether it is no event of a CPU's table, such as a tracepoint or an energy counter.
fn is_the_kernels(event: &Resolved) -> bool {
    let is_own = |view: &PmuView| match view.kind() {
        PmuKind::Core => false,
        PmuKind::Uncore => view.name.starts_with("power") || view.name.starts_with("cstate"),
        _ => true,
    };
    let mut encodings = event.events().into_iter().flat_map(|one| &one.encodings);
    event.is_exact().is_none() && encodings.all(|encoding| encoding.view().is_none_or(is_own))
}

fn compare_portable(same: Counterpart, there: &Resolved, here: &Resolved) -> Counterpart {
    let (theirs, ours) = (&there.portability().caveats, &here.portability().caveats);
    match here.why_unmeasurable() {
        Some(reason) => Counterpart::none(format!("It cannot be measured here: {reason}")),
        None if theirs == ours => same,
        None => {
            let differences = theirs
                .iter()
                .map(|caveat| format!("there it is {caveat}"))
                .chain(ours.iter().map(|caveat| format!("here it is {caveat}")));
            differences.fold(same, |answer, difference| answer.differing(&difference))
        }
    }
}

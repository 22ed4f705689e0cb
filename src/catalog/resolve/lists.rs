//! Resolves groups and comma lists, one member at a time.

use super::single::{resolve_after_prefix, resolve_event};
use crate::attr::TYPE_TRACEPOINT;
use crate::catalog::base::Catalog;
use crate::encoding::{Resolved, UserTerms, collect_within_limits};
use crate::name::{self, Fault, Hints, Item, Modifiers, Name, NameError, NameErrorKind, Parsed};
use crate::pmu::PmuSet;
use crate::source::{Note, Tracepoint};
use crate::text::{excerpt, joined};
use crate::verdict::Facility;

impl Catalog {
    /// Turns a name in libpfm's or perf's grammar into encodings. Opens no event.
    ///
    /// ```
    /// # use lspmu::Catalog;
    /// let event = Catalog::live()?.resolve("skx::INST_RETIRED:ANY_P:c=1:u")?;
    /// assert_eq!(event.encodings[0].attr.config, 0x0100_00c0);
    /// assert!(event.encodings[0].attr.exclude_kernel);
    /// # Ok::<(), lspmu::Error>(())
    /// ```
    pub fn resolve(&self, name: &str) -> Result<Resolved, NameError> {
        let answer = self.resolve_with_unmeasurable(name);
        // Only a portable event can be unmeasurable, and it then has no encodings.
        let Some(resolved) = answer.as_ref().ok().filter(|resolved| resolved.encodings.is_empty()) else {
            return answer;
        };
        for event in resolved.events() {
            if let Some(reason) = event.why_unmeasurable() {
                let part = name.find(&event.input).map_or(name, |start| &name[start..start + event.input.len()]);
                let problem = format_args!("cannot be measured on this CPU: {reason}");
                return Err(Fault::quoting(NameErrorKind::Unsupported, part, problem).locate(name));
            }
        }
        answer
    }

    /// As [`Catalog::resolve`], for a caller that reads only the kind and the span of a refusal. It looks for no near name.
    #[doc(hidden)]
    pub fn resolve_without_hints(&self, name: &str) -> Result<Resolved, NameError> {
        let answer = resolve_list(&self.pmu_set, name, Hints::Unwanted);
        answer.or_else(|fault| self.respelled(name).ok_or_else(|| fault.locate(name)))
    }

    /// The same for one event's name that is [divided](crate::internal::DividedName) at its `::` already. The span of a
    /// refusal is in `rest`, and the answer has no `input`.
    #[doc(hidden)]
    pub fn resolve_after_pmu(&self, pmu: &str, rest: &str) -> Result<Resolved, NameError> {
        let terms = UserTerms { hints: Hints::Unwanted, ..UserTerms::none(rest) };
        resolve_after_prefix(&self.pmu_set, pmu, rest, &terms)
            .or_else(|fault| self.respelled(&joined([pmu, "::", rest])).ok_or_else(|| fault.locate(rest)))
    }

    /// A portable event that this CPU cannot measure stays in the result, so that the rest of a list can be counted.
    pub(crate) fn resolve_with_unmeasurable(&self, name: &str) -> Result<Resolved, NameError> {
        let mut answer = resolve_list(&self.pmu_set, name, Hints::Wanted)
            .or_else(|fault| self.respelled(name).ok_or_else(|| self.refusal(*fault, name)));
        if let Ok(resolved) = &mut answer {
            self.identify_numbered_tracepoints(resolved);
        }
        answer
    }

    /// The same for an event in a metric's formula. Its refusal offers no other spelling, and no metric.
    pub(crate) fn resolve_in_formula(&self, name: &str, hints: Hints) -> Result<Resolved, NameError> {
        resolve_list(&self.pmu_set, name, hints).map_err(|fault| fault.locate(name))
    }

    /// What a name means that is in another tool's spelling, if it can mean only one thing.
    fn respelled(&self, input: &str) -> Option<Resolved> {
        let name = name::respell_for_certain(input)?;
        let mut resolved = resolve_list(&self.pmu_set, &name, Hints::Unwanted).ok()?;
        resolved.add_notes([Note::ReadAs(name)]);
        Some(Resolved { input: input.to_owned(), ..resolved })
    }

    /// If the name resolves once it is respelled from another tool's, the refusal offers that spelling.
    fn refusal(&self, mut fault: Fault, input: &str) -> NameError {
        if let Some(respelled) = name::respell(input)
            && resolve_list(&self.pmu_set, &respelled.name, Hints::Unwanted).is_ok()
        {
            if fault.kind == NameErrorKind::Tracefs {
                fault.kind = NameErrorKind::UnknownEvent;
                fault.message = format!("`{}` is not an event of this machine", excerpt(input));
            }
            fault.message += &format!("; that is the spelling of {}", respelled.tool);
            fault.suggestions = vec![respelled.name];
        }
        if fault.kind == NameErrorKind::UnknownEvent && self.metrics_called(input).is_some() {
            let name = excerpt(input);
            fault.message = match name == "power" && self.is_hidden(Facility::Energy) {
                true => format!("`{name}` is a metric, and not an event; it needs {}", Facility::Energy.as_lacking()),
                false => format!("`{name}` is a metric, and not an event; `lspmu count -M {name}` counts it"),
            };
            fault.suggestions.clear();
        }
        if let Some(as_metric) = self.hidden_top_down(input).filter(|_| fault.kind == NameErrorKind::UnknownEvent) {
            (fault.message, fault.suggestions) = (as_metric.message, Vec::new());
        }
        if let Some((tracepoint, function)) = name::probe_to_make(input) {
            fault.kind = NameErrorKind::UnknownEvent;
            fault.message = format!(
                "`{}` is bpftrace's name for a probe, and a probe is an event only once it is made: as root, `perf probe {function}` makes the tracepoint `{tracepoint}`",
                input.trim()
            );
            fault.suggestions = vec![tracepoint];
        }
        if name::TIMES.contains(&input) {
            fault.message =
                format!("`{input}` is a time that `lspmu count -e` always takes, and no event of the kernel");
            fault.suggestions.clear();
        }
        fault.locate(input)
    }

    /// A tracepoint may be given by its id, as in `2:311`. The prober needs to know which it is.
    fn identify_numbered_tracepoints(&self, resolved: &mut Resolved) {
        for member in resolved.shape.members_mut().into_iter().flatten() {
            self.identify_numbered_tracepoints(member);
        }
        for encoding in &mut resolved.encodings {
            if encoding.attr.is(TYPE_TRACEPOINT)
                && encoding.context.tracepoint.is_none()
                && let Some(name) = self.tracepoint_with_id(encoding.attr.config)
            {
                encoding.context.tracepoint = Some(Tracepoint::new(self.machine(), name.to_owned()));
            }
        }
    }
}

fn resolve_list(pmus: &PmuSet, input: &str, hints: Hints) -> Parsed<Resolved> {
    let items = name::parse(input)?;
    let mut answer = match items.others[..] {
        [] => resolve_item(pmus, &items.first, hints),
        _ => collect_within_limits(items.iter().map(|item| resolve_item(pmus, item, hints)), input)
            .map(Resolved::list_of),
    };
    if let Ok(resolved) = &mut answer {
        input.clone_into(&mut resolved.input);
    }
    answer
}

fn resolve_item(pmus: &PmuSet, item: &Item<'_>, hints: Hints) -> Parsed<Resolved> {
    match item {
        Item::Event(name) => resolve_member(pmus, name, hints),
        Item::Group { text, members, modifiers } => resolve_group(pmus, text, members, modifiers, hints),
    }
}

fn resolve_member(pmus: &PmuSet, name: &Name<'_>, hints: Hints) -> Parsed<Resolved> {
    let mut answer = resolve_event(pmus, name, hints);
    if let Ok(resolved) = &mut answer {
        resolved.input = name.text.to_owned();
    }
    answer
}

fn resolve_group(pmus: &PmuSet, text: &str, members: &[Name<'_>], letters: &str, hints: Hints) -> Parsed<Resolved> {
    let mut modifiers = Modifiers::default();
    modifiers.add_perf_letters(letters)?;
    let members = collect_within_limits(members.iter().map(|name| resolve_member(pmus, name, hints)), text)?;
    let mut events: Vec<_> = members.iter().flat_map(Resolved::quantities).cloned().collect();
    for (index, event) in events.iter_mut().enumerate() {
        let of_members = event.shape.members_mut().into_iter().flatten().flat_map(|member| &mut member.encodings);
        for encoding in event.encodings.iter_mut().chain(of_members) {
            encoding.apply_modifiers(&modifiers, index == 0, letters)?;
        }
    }
    let mut group = Resolved { input: text.to_owned(), ..Resolved::group_of(events) };
    group.add_notes(Note::for_modifiers(&modifiers));
    group.tool_letters = modifiers.tool_letters;
    Ok(group)
}

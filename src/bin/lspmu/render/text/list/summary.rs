//! The first screen: what is usable, what is not and why, and what to try next.

use std::io;

use lspmu::report::{Folded, Origin};
use lspmu::{Catalog, Cause, Event, Status, Verdict};
use tiny_sort::stable::sort_by_key;

use crate::render::report::{FirstScreen, Listing};
use crate::render::styled::{Text, style};
use crate::render::terminal::Out;
use crate::render::text::verdict::{self, mark_style};
use crate::render::text::words::{count_of, first_few, grouped};
use crate::render::text::{machine, topics};

/// Of the generic events with one mark, this many are named.
const MOST_GENERICS: usize = 6;
/// Up to this many other events are named. Of more, the PMUs are.
const MOST_OTHERS: usize = 3;
const MOST_PMUS: usize = 12;
/// The PMUs whose events share a cause are named up to this many.
const MOST_PMUS_OF_A_CAUSE: usize = 3;
const MOST_CAUSES: usize = 4;
const PORTABLE_PMU: &str = "portable";
const GENERIC_PMU: &str = "perf";

pub fn write(out: &mut Out, catalog: &Catalog, listing: Listing, more: &FirstScreen) -> io::Result<()> {
    let mut summary = Summary::default();
    listing.events.for_each_whole(|event, verdict| summary.add(event, verdict.clone()));
    listing.folded.into_iter().for_each(|folded| summary.add_folded(folded.item, folded.probe));
    summary.sort();
    machine::heading(out, catalog)?;
    summary.write_usable(out)?;
    summary.write_unusable(out)?;
    if more.topics.iter().any(|topic| topic.usable != Some(0)) {
        topics::write_in_short(out, &more.topics)?;
    }
    summary.write_next_steps(out, catalog.machine().origin(), more.could_import_from_perf)
}

#[derive(Default)]
struct Summary {
    usable: Vec<Share>,
    unusable: Vec<Share>,
    /// What was not opened: the tracepoints, or all of another machine.
    untried: Share,
}

/// The events that have one mark, or one cause.
#[derive(Default)]
struct Share {
    verdict: Verdict,
    /// The generic events' names, each after its type number.
    generics: Vec<(Option<u32>, String)>,
    /// The names of the first few others.
    others: Vec<String>,
    /// Each PMU with its number of events, which is 0 if they cannot be listed.
    pmus: Vec<(String, usize)>,
}

impl Summary {
    fn add(&mut self, event: &Event, verdict: Verdict) {
        let share = self.share_for(verdict);
        share.count(&event.pmu, 1);
        match event.name.strip_prefix("perf::") {
            Some(name) => share.generics.push((event.encodings.first().and_then(|one| one.attr.type_id), name.into())),
            None if share.others.len() <= MOST_OTHERS => share.others.push(event.name.clone()),
            None => {}
        }
    }

    fn add_folded(&mut self, folded: Folded, verdict: Verdict) {
        // The portable events are other names for those that are counted here. "Try next" points to them.
        if folded.pmu != PORTABLE_PMU {
            self.share_for(verdict).count(&folded.pmu, folded.events.unwrap_or(0));
        }
    }

    fn share_for(&mut self, verdict: Verdict) -> &mut Share {
        let shares = match verdict.status {
            Status::Unprobed => return &mut self.untried,
            Status::Sample | Status::Count => &mut self.usable,
            _ => &mut self.unusable,
        };
        let position = shares.iter().position(|share| share.takes(&verdict)).unwrap_or(shares.len());
        if position == shares.len() {
            shares.push(Share { verdict, ..Share::default() });
        }
        &mut shares[position]
    }

    /// What can do most comes first. Of the causes, one that takes all the core's events leads, since
    /// no fix for another gives those back. Then comes what a setting would unlock.
    fn sort(&mut self) {
        sort_by_key(&mut self.usable, |share| (share.verdict.status, limit(&share.verdict)));
        sort_by_key(&mut self.unusable, |share| {
            let lacks_core_pmu = share.verdict.cause() == Some(Cause::NoPmu) && !share.generics.is_empty();
            (!lacks_core_pmu, share.verdict.remedy.is_none(), std::cmp::Reverse(share.events()))
        });
        for share in self.usable.iter_mut().chain(&mut self.unusable) {
            // The hardware events, which people look for first, have the lowest type.
            sort_by_key(&mut share.generics, |(type_id, _)| *type_id);
        }
    }

    fn write_usable(&self, out: &mut Out) -> io::Result<()> {
        out.blank()?;
        let total = self.usable.iter().map(Share::events).sum();
        if total > 0 {
            out.line(&Text::styled(format!("You can use {}", count_of(total, "event")), style::STRONG))?;
        } else if !self.unusable.is_empty() {
            out.line(&Text::styled("You can use no event", style::BAD))?;
        }
        let mut rows = Vec::new();
        for share in &self.usable {
            let status = share.verdict.status;
            let mut mark = Text::from("  ").and(status.to_string(), mark_style(status));
            mark.push(limit(&share.verdict), style::PLAIN);
            for names in share.names() {
                rows.push(vec![std::mem::take(&mut mark), names]);
            }
        }
        if !self.untried.pmus.is_empty() {
            let lead = if self.usable.is_empty() && self.unusable.is_empty() { "  PMUs" } else { "  not tried" };
            rows.push(vec![Text::styled(lead, style::FAINT), sizes(self.untried.pmus.iter())]);
        }
        out.table(&rows, &[])
    }

    fn write_unusable(&self, out: &mut Out) -> io::Result<()> {
        if self.unusable.is_empty() {
            return Ok(());
        }
        out.blank()?;
        out.line(&Text::styled("Not usable", style::STRONG))?;
        let (shown, rest) = self.unusable.split_at(self.unusable.len().min(MOST_CAUSES));
        let indent = Text::from("  ");
        for share in shown {
            let why = share.verdict.reason.as_ref().map(ToString::to_string).unwrap_or_default();
            let mut head = indent.clone().and(share.verdict.status.to_string(), mark_style(share.verdict.status));
            head.pad_to("  unsupported  ".len());
            out.hanging(&head, &Text::from(share.subject()).and(format!(": {why}"), style::FAINT))?;
        }
        if !rest.is_empty() {
            let causes = count_of(rest.len(), "other cause");
            let line = match rest.iter().map(Share::events).sum() {
                // Tracepoints that cannot be listed have no number.
                0 => format!("  and more events, for {causes}"),
                events => format!("  and {}, for {causes}", count_of(events, "more event")),
            };
            out.line(&Text::styled(line, style::FAINT))?;
        }
        // Where nothing works, the fix is all that the reader wants.
        match shown.iter().find_map(|share| share.verdict.remedy.as_ref()) {
            Some(fix) if self.usable.is_empty() => verdict::remedy(out, &indent.and("fix: ", style::FAINT), fix),
            _ => Ok(()),
        }
    }

    fn write_next_steps(&self, out: &mut Out, origin: Origin, could_import: bool) -> io::Result<()> {
        let has_fix = self.unusable.iter().any(|share| share.verdict.remedy.is_some());
        let can_count = origin == Origin::Live && !self.usable.is_empty();
        let steps = [
            (true, "lspmu browse", "look around on a full screen, and count live"),
            (true, "lspmu find WORDS", "ask in plain words, such as page faults"),
            (true, "lspmu list portable", "names that mean the same on every CPU"),
            (true, "lspmu metrics", "IPC, top-down shares, bandwidth and the like"),
            (has_fix, "lspmu doctor", "the smallest fixes, and what each unlocks"),
            (can_count, "lspmu count -- COMMAND", "count the usual events for a command"),
            (true, "lspmu list [REGEX]", "events with descriptions, or --topic NAME"),
            (could_import, "lspmu tables import --from-perf", "the vendor's descriptions, from your perf"),
        ];
        let row = |(_, command, purpose)| vec![Text::from("  ").and(command, style::CODE), Text::from(purpose)];
        let rows: Vec<_> = steps.into_iter().filter(|(applies, ..)| *applies).map(row).collect();
        out.blank()?;
        let heading = if origin == Origin::Live { "Try next" } else { "Try next, with the same options" };
        out.line(&Text::styled(heading, style::STRONG).and(" (lspmu --help has more)", style::FAINT))?;
        out.table(&rows, &[])
    }
}

impl Share {
    fn takes(&self, verdict: &Verdict) -> bool {
        let own = &self.verdict;
        match (&own.reason, &verdict.reason) {
            _ if own.status != verdict.status => false,
            // The core's events come first, and a machine that lacks their PMU lacks the others for the same reason.
            (Some(own), Some(other)) if own.code == Cause::NoPmu => other.code == Cause::NoPmu,
            (Some(own), Some(other)) => own.message == other.message,
            _ => limit(own) == limit(verdict),
        }
    }

    fn count(&mut self, pmu: &str, events: usize) {
        match self.pmus.iter_mut().find(|(known, _)| known == pmu) {
            Some((_, count)) => *count += events,
            None => self.pmus.push((pmu.to_owned(), events)),
        }
    }

    fn events(&self) -> usize {
        self.pmus.iter().map(|(_, events)| events).sum()
    }

    /// A row for the generic events, and one for the others: by name if they are few, or else by PMU.
    fn names(&self) -> Vec<Text> {
        let generics = first_few(self.generics.iter().map(|(_, name)| name), MOST_GENERICS);
        let pmus: Vec<_> = self.pmus.iter().filter(|(pmu, _)| pmu != GENERIC_PMU).collect();
        let are_all_named =
            self.others.len() <= MOST_OTHERS && self.generics.len() + self.others.len() == self.events();
        let others = if are_all_named { Text::from(self.others.join(", ")) } else { sizes(pmus.into_iter()) };
        [generics, others].into_iter().filter(|row| row.len() > 0).collect()
    }

    /// As in `msr::smi, msr::tsc`, or `492 events of perf, cpu`.
    fn subject(&self) -> String {
        let names = self.generics.iter().map(|(_, name)| name).chain(&self.others);
        let pmus = || self.pmus.iter().map(|(pmu, _)| pmu.as_str()).collect::<Vec<_>>().join(", ");
        match self.events() {
            0 => format!("every event of {}", pmus()),
            events if events <= MOST_OTHERS && names.clone().count() == events => {
                names.cloned().collect::<Vec<_>>().join(", ")
            }
            events if self.pmus.len() <= MOST_PMUS_OF_A_CAUSE => format!("{} of {}", count_of(events, "event"), pmus()),
            events => format!("{} of {}", count_of(events, "event"), count_of(self.pmus.len(), "PMU")),
        }
    }
}

/// What follows the mark of a usable event.
fn limit(verdict: &Verdict) -> &'static str {
    match (verdict.task, verdict.kernel) {
        (Some(false), _) => ", whole CPUs",
        (_, Some(false)) => ", user mode",
        _ => "",
    }
}

/// As in `cpu (440), uncore_imc (185)`.
fn sizes<'a>(pmus: impl ExactSizeIterator<Item = &'a (String, usize)>) -> Text {
    first_few(pmus.map(|(pmu, events)| format!("{pmu} ({})", grouped(*events as u64))), MOST_PMUS)
}

//! Sums of events: their verdict, and the groups in which their members are counted.

use std::borrow::Cow;

use crate::encoding::Resolved;
use crate::probe::demand::Demand;
use crate::probe::prober::Prober;
use crate::verdict::{Cause, Evidence, Remedy, Status, Verdict};

impl Resolved {
    /// A group with the members of its sums in their place. Anything else stays as it is.
    pub(crate) fn with_sums_spread(&self) -> Cow<'_, Self> {
        if !self.is_group || !self.members.iter().any(|member| member.is_sum) {
            return Cow::Borrowed(self);
        }
        let mut members = Vec::new();
        for (position, member) in self.members.iter().enumerate() {
            members
                .extend(member.events().into_iter().map(|event| Self { written_at: Some(position), ..event.clone() }));
        }
        Cow::Owned(Self::group_of(members))
    }

    /// The first member leads, and the kernel takes `pinned` and `exclusive` from it alone.
    fn group_of(mut members: Vec<Self>) -> Self {
        for encoding in
            members.iter_mut().skip(1).filter(|member| member.weight.is_some()).flat_map(|m| &mut m.encodings)
        {
            (encoding.attr.pinned, encoding.attr.exclusive) = (false, false);
        }
        Self { is_group: true, ..Self::list_of(members) }
    }

    /// The refusal of a sum that `demand`, or its own modifiers, would have sampled.
    pub(crate) fn refusal_to_sample(&self, demand: &Demand) -> Option<Verdict> {
        let mut encodings = self.members.iter().flat_map(|member| &member.encodings);
        let is_sampled = demand.needs_sampling()
            || encodings.any(|on| on.attr.sample_period != 0 || on.attr.precise_ip != 0 || on.context.most_precise);
        (self.is_sum && is_sampled).then(|| {
            let message = format!("`{}` is a sum of events here, and a sum cannot be sampled", self.name);
            let remedy = format!("sample one of its members, which `lspmu resolve {}` shows", self.name);
            Verdict::unsupported(Cause::NoSampling, message).with_remedy(Remedy::in_words(remedy))
        })
    }
}

impl Verdict {
    /// A sum is as usable as the worst of its members, and can at best be counted.
    pub(crate) fn of_sum(parts: Vec<Self>) -> Self {
        let worst = parts.iter().rev().max_by_key(|part| (part.status, part.evidence != Evidence::Counted));
        let worst = Self { opened: None, max_precise: None, ..worst.cloned().unwrap_or_default() };
        if !worst.is_usable() {
            return Self { parts, ..worst };
        }
        let in_all = |flag: fn(&Self) -> Option<bool>| parts.iter().map(flag).min().flatten();
        Self {
            status: Status::Count,
            task: in_all(|part| part.task),
            cpu_wide: in_all(|part| part.cpu_wide),
            kernel: in_all(|part| part.kernel),
            may_be_filtered: parts.iter().any(|part| part.may_be_filtered),
            parts,
            ..worst
        }
    }
}

impl Prober<'_> {
    /// Its members need not fit in one group, since they can take turns.
    pub(crate) fn check_sum(&self, sum: &Resolved, demand: &Demand) -> Verdict {
        if let Some(refusal) = sum.refusal_to_sample(demand) {
            return Verdict { parts: vec![refusal.clone(); sum.members.len()], ..refusal };
        }
        Verdict::of_sum(sum.members.iter().map(|member| self.check_event(member, demand)).collect())
    }

    /// A group with sums in it must run with all their members. The verdict has a part for each sum as a whole.
    pub(crate) fn check_group_with_sums(&self, group: &Resolved, demand: &Demand) -> Verdict {
        if let Some(refusal) = refusal_in_group(group, demand) {
            return Verdict { parts: vec![refusal.clone(); group.members.len()], ..refusal };
        }
        let mut verdict = self.check_group(&group.with_sums_spread(), demand);
        let mut parts = std::mem::take(&mut verdict.parts).into_iter();
        for member in &group.members {
            verdict.parts.push(match member.is_sum {
                true => Verdict::of_sum(parts.by_ref().take(member.members.len()).collect()),
                false => parts.next().unwrap_or_default(),
            });
        }
        if verdict.is_usable() && group.members[0].is_sum {
            verdict.status = Status::Count;
        }
        verdict
    }

    /// Divides a sum's members, in their order, into groups that run. They are in one if they fit.
    pub(crate) fn groups_of_sum(&self, sum: &Resolved, demand: &Demand) -> Vec<Resolved> {
        let runs = |group: &Resolved| self.lanes_that_run(group, &self.check_members(&group.members, demand)).is_ok();
        let mut groups = Vec::new();
        for mut rest in
            sum.members.chunk_by(|a, b| a.encodings.first().map(|on| &on.pmu) == b.encodings.first().map(|on| &on.pmu))
        {
            while let Some(first) = rest.first() {
                let mut longest_first =
                    (2..=rest.len()).rev().map(|length| Resolved::group_of(rest[..length].to_vec()));
                let group = longest_first.find(runs).unwrap_or_else(|| first.clone());
                rest = &rest[group.group_members().len()..];
                groups.push(group);
            }
        }
        groups
    }
}

/// The refusal of a sum, or of a group in which one would be sampled. Only a leader is asked to sample.
pub(crate) fn refusal_in_group(unit: &Resolved, demand: &Demand) -> Option<Verdict> {
    let demand_of = |position| if position == 0 { *demand } else { Demand::new() };
    unit.group_members()
        .iter()
        .enumerate()
        .find_map(|(position, member)| member.refusal_to_sample(&demand_of(position)))
}

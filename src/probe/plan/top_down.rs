//! Merges the groups of Intel's top-down events.
//!
//! A core has one counter for `slots`. Groups that each had their own would be multiplexed on it, and
//! their shares would be estimates that do not add up to the whole.

use std::collections::{HashMap, HashSet};

use super::planned::{PlannedGroup, Role};
use crate::verdict::Note;

/// Moves each group that has only top-down events into another with the same `slots` at the same place.
pub(crate) fn share_slots(groups: Vec<PlannedGroup>) -> Vec<PlannedGroup> {
    let is_led_by_slots = |group: &PlannedGroup| group.members[0].role == Role::Slots;
    let can_move =
        |group: &PlannedGroup| is_led_by_slots(group) && group.members.iter().all(|member| member.role != Role::Other);
    let key = |group: &PlannedGroup| (group.place, group.members[0].attr);
    let (movable, mut kept): (Vec<_>, Vec<_>) = groups.into_iter().partition(can_move);
    let mut hosts = HashMap::new();
    for (index, group) in kept.iter().enumerate().filter(|(_, group)| is_led_by_slots(group)) {
        hosts.entry(key(group)).or_insert(index);
    }
    for group in movable {
        let host = *hosts.entry(key(&group)).or_insert(kept.len());
        match kept.get_mut(host) {
            // A group can have each top-down event only once.
            Some(host) => group.members.into_iter().for_each(|member| host.add(member)),
            None => kept.push(group),
        }
    }
    kept
}

/// What the user must know of the top-down shares in a plan, by the positions of their events.
pub(crate) fn notes_on_shares(groups: &[PlannedGroup]) -> Vec<(usize, Note)> {
    let serving = |role| -> HashSet<usize> {
        let members = groups.iter().flat_map(|group| &group.members).filter(|member| member.role == role);
        members.flat_map(|member| member.serves.iter().copied()).collect()
    };
    let mut places = HashSet::new();
    let mut led_by_slots = groups.iter().filter(|group| group.members[0].role == Role::Slots);
    let slots_take_turns = !led_by_slots.all(|group| places.insert(group.place));
    let (reads_slots, ordinary_elsewhere) = (!serving(Role::Slots).is_empty(), serving(Role::Other));
    let mut notes = Vec::new();
    for position in serving(Role::Share) {
        if slots_take_turns {
            notes.push((position, Note::SlotsMultiplexed));
        }
        // On a hybrid CPU's small cores the same name is an ordinary event.
        if reads_slots && ordinary_elsewhere.contains(&position) {
            notes.push((position, Note::SharesOfSeveralCores));
        }
    }
    notes
}

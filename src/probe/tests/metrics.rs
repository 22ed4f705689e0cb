//! The marks of metrics, and the groups in which their events are counted.

use std::sync::Arc;

use super::script::{Script, Setup};
use crate::Status::*;
use crate::catalog::Metric;
use crate::metric::{Definition, Grouping, MetricSource};
use crate::{Demand, Effort};

/// `e1`, `e2` and so on stand for different events of the core.
fn metric(setup: &Setup, formula: &str, grouping: Grouping) -> Metric {
    let formula = regex::Regex::new(r"\be(\d)").unwrap().replace_all(formula, r"cpu@event\=0xc$1@").into_owned().into();
    let definition = Definition { formula, grouping, source: MetricSource::Vendor, ..Definition::default() };
    setup.catalog.describe_metrics([Arc::new(definition)].iter()).remove(0)
}

/// Each group, as the numbers of its events.
fn groups(setup: &Setup, metrics: &[Metric]) -> Vec<String> {
    let numbers = |group: &crate::Resolved| {
        let mut digits: Vec<_> = group.events().iter().map(|event| event.encodings[0].attr.config & 0xf).collect();
        digits.sort_unstable();
        digits.iter().map(u64::to_string).collect()
    };
    let mut groups: Vec<String> =
        setup.prober().groups_for_metrics(metrics, &Demand::new()).iter().map(numbers).collect();
    groups.sort();
    groups
}

fn groups_of(setup: &Setup, formulas: &[&str]) -> Vec<String> {
    groups(setup, &formulas.iter().map(|formula| metric(setup, formula, Grouping::Always)).collect::<Vec<_>>())
}

#[test]
fn metrics_share_a_group_while_it_runs() {
    let zen = Script::root("zen").build();
    assert_eq!(groups_of(&zen, &["e1 / e2", "e3 / e2", "(e1 + e3) / e2", "e4 / e5", "e6"]), ["123456"]);
    assert_eq!(groups_of(&zen, &["(e1 + e2 + e3 + e4 + e5) / e6", "e7 / e6", "e1 / e6"]), ["123456", "67"]);
}

#[test]
fn each_division_is_in_one_group_where_the_whole_formula_does_not_fit() {
    let formula = "(e1 + e2 + e3) / e9 + (e4 + e5 + e6) / e9";
    assert_eq!(groups_of(&Script::root("zen").build(), &[formula]), ["1239", "4569"]);

    let six = "(e1 + e2) / e9 - (e3 + e4 + e5) / e9";
    assert_eq!(groups_of(&Script::root("zen").build(), &[six]), ["123459"]);
    assert_eq!(
        groups_of(&Script::root("zen").host(|host| host.nmi_watchdog = Some(true)).build(), &[six]),
        ["129", "3459"]
    );
}

#[test]
fn a_vendors_constraint_keeps_events_out_of_groups() {
    for (grouping, has_watchdog, expected) in [
        (Grouping::Never, false, &["1", "2"][..]),
        (Grouping::UnlessWatchdog, true, &["1", "2"]),
        (Grouping::UnlessWatchdog, false, &["12"]),
    ] {
        let zen = Script::root("zen").host(|host| host.nmi_watchdog = Some(has_watchdog)).build();
        assert_eq!(groups(&zen, &[metric(&zen, "e1 / e2", grouping)]), expected);
    }
}

#[test]
fn no_other_metric_joins_an_event_that_is_kept_out_of_groups() {
    let zen = Script::root("zen").build();
    let metrics = [metric(&zen, "e1 / e2 / e3", Grouping::Never), metric(&zen, "e4 / e5", Grouping::Always)];
    assert_eq!(groups(&zen, &metrics), ["1", "2", "3", "45"]);
}

#[test]
fn each_distinct_event_is_opened_once_however_many_metrics_have_it() {
    let opens_for = |copies| {
        let zen = Script::root("zen").build();
        let metrics = vec![metric(&zen, "e1 / e2 + e3", Grouping::Always); copies];
        assert!(zen.prober().mark_metrics(&metrics, Effort::new()).iter().all(|verdict| verdict.status == Count));
        zen.opened().len()
    };
    assert_eq!(opens_for(50), opens_for(1));
}

#[test]
fn a_formula_that_sets_one_mode_against_both_includes_the_kernel() {
    let root = Script::root("server").build();
    let metric = metric(&root, "instructions:u / instructions", Grouping::Always);
    assert_eq!(root.prober().check_metric(&metric, &Demand::new().kernel(true)).kernel, Some(true));
}

#[test]
fn the_fix_for_a_metric_is_one_that_mends_all_its_events() {
    let mark = |paranoid, formula| {
        let user = Script::user("server", paranoid).build();
        let verdict = user.prober().check_metric(&metric(&user, formula, Grouping::Always), &Demand::new());
        (
            verdict.status,
            verdict.remedy.and_then(|remedy| remedy.paranoid),
            verdict.task.filter(|_| verdict.status == Count),
        )
    };
    assert_eq!(mark(2, "instructions / cycles"), (Count, None, Some(true)));
    assert_eq!(mark(2, "instructions:k / cycles"), (Denied, Some(1), None));
    // Held to user mode, the divisor would be the same as what it divides.
    assert_eq!(mark(2, "instructions:u / instructions"), (Denied, Some(1), None));
    assert_eq!(mark(2, "cycles:k / unc_m_cas_count.rd + cycles:k"), (Denied, Some(0), None));
    assert_eq!(mark(0, "cycles:k / unc_m_cas_count.rd"), (Count, None, Some(false)));
    assert_eq!(mark(2, "cycles:k / no_such.event"), (Unsupported, None, None));
}

#[test]
fn an_event_that_must_be_alone_is_not_joined_by_another_metrics_events() {
    let zen = Script::root("zen").build();
    let metrics = [metric(&zen, "e1 / e2", Grouping::Never), metric(&zen, "e3 / e4", Grouping::Always)];
    assert_eq!(groups(&zen, &metrics), ["1", "2", "34"]);
}

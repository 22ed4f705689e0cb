//! Marking many events at once.

use super::script::{Script, Setup};
use crate::Status::*;
use crate::catalog::{DescriptionSource, Extent, LineText};
use crate::verdict::Evidence;
use crate::{Demand, Effort, Event, Query, Verdict};

#[test]
fn one_tracepoint_of_each_kind_stands_for_the_rest() {
    let marks = |setup: &Setup, effort| {
        let events = setup.catalog.list(&Query::new().pmu("tracepoint")).unwrap().events;
        setup
            .prober()
            .mark_all(&events, effort, |_| {})
            .iter()
            .map(|verdict| (verdict.status, verdict.evidence))
            .collect::<Vec<_>>()
    };
    let (opened, inferred) = (Evidence::Opened, Evidence::Inferred);
    // In the order of sched_switch, sched_wakeup and sys_enter_read.
    assert_eq!(
        marks(&Script::root("server").build(), Effort::new()),
        [(Sample, opened), (Sample, inferred), (Sample, inferred)]
    );
    assert_eq!(
        marks(&Script::user("server", 1).build(), Effort::new()),
        [(Count, opened), (Count, inferred), (Sample, opened)]
    );
    assert_eq!(
        marks(&Script::user("server", 2).build(), Effort::new().exhaustive(true)),
        [(Denied, opened), (Denied, opened), (Sample, opened)]
    );
}

#[test]
fn lines_say_what_whole_events_do_and_open_the_same() {
    let of_event = |event: Event| {
        let is_derived = event.description_source == DescriptionSource::Derived;
        (event.name, event.pmu, event.description, is_derived, event.instances, event.deprecated)
    };
    let of_line = |LineText { pmu, name, description, is_derived, deprecated, instances }: LineText| {
        (name.concat(), pmu.to_owned(), description.concat(), is_derived, instances, deprecated)
    };
    let queries = [Query::new(), Query::new().all(true), Query::new().pmu("perf").pmu("software")];
    for machine in ["server", "hybrid", "big-little", "zen"] {
        for (query, is_root) in queries.iter().flat_map(|query| [(query, true), (query, false)]) {
            let [for_whole, for_lines] =
                [(); 2].map(|()| if is_root { Script::root(machine) } else { Script::user(machine, 2) }.build());
            let whole = for_whole.catalog.list(query).unwrap().events;
            let verdicts = for_whole.prober().mark_all(&whole, Effort::new(), |_| {});

            let mut lines = for_lines.catalog.lines(query, Extent::Line).unwrap();
            let (mut survey, mut batch, mut marked) =
                (for_lines.prober().survey(Effort::new()), Vec::new(), Vec::new());
            loop {
                survey.mark_next(&mut lines, &mut batch);
                if batch.is_empty() {
                    break;
                }
                marked.extend(batch.iter().map(|line| (of_line(line.item.text()), line.probe.clone())));
            }
            assert!(
                !whole.is_empty() && marked.into_iter().eq(whole.into_iter().map(of_event).zip(verdicts)),
                "{machine}"
            );
            assert_eq!(for_lines.opened(), for_whole.opened(), "{machine}");
        }
    }
}

#[test]
fn an_overview_opens_nothing_that_it_folds() {
    let root = Script::root("server").build();
    let listing = root.catalog.list(&Query::new()).unwrap();
    root.prober().mark_all(&listing.events, Effort::new().no_probe(true), |_| {});
    assert_eq!(root.opened(), []);
    root.prober().mark_all(&listing.events, Effort::new(), |_| {});
    assert!(listing.folded.iter().any(|folded| folded.pmu == "tracepoint"));
    assert!(root.opened().len() > 500 && root.opened().iter().all(|attr| attr.type_id != Some(2)));
}

#[test]
fn a_listing_opens_each_event_about_once_and_marks_it_as_a_check_would() {
    let mediated = Script { has_mediated_guest: true, ..Script::root("server") };
    let users = [3, 2, 1, 0].map(|level| Script::user("server", level));
    for script in [Script::root("server"), Script::user("hybrid", 2), mediated].into_iter().chain(users) {
        let setup = script.build();
        let events = setup.catalog.list(&Query::new()).unwrap().events;
        let marks = setup.prober().mark_all(&events, Effort::new(), |_| {});
        let opened = setup.opened();
        let encodings: Vec<_> = events.iter().flat_map(|event| &event.encodings).collect();
        assert!(opened.len() * 10 <= encodings.len() * 12, "{} opens for {}", opened.len(), encodings.len());
        // The generic events, some of which the driver lacks, and a sample of the rest.
        let is_compared = |(index, (event, _)): &(usize, (&Event, _))| event.pmu == "perf" || index % 7 == 0;
        for (_, (event, mark)) in events.iter().zip(marks).enumerate().filter(is_compared) {
            if !event.parameters.is_empty() {
                continue;
            }
            let check = setup.check_for(&event.name, Demand::new());
            let essence =
                |verdict: Verdict| (verdict.status, verdict.task, verdict.cpu_wide, verdict.kernel, verdict.remedy);
            let bits = event.encodings[0].attr.words();
            assert!(
                mark.evidence != Evidence::Opened || opened.iter().any(|attr| attr.words() == bits),
                "{}",
                event.name
            );
            assert_eq!(essence(mark), essence(check), "{}", event.name);
        }
    }
}

#[test]
fn no_probe_does_harm_or_writes_to_the_kernels_log() {
    for machine in ["soc", "power"] {
        for script in [Script::root(machine), Script::user(machine, 2), Script::user(machine, -1)] {
            let setup = script.build();
            let events = setup.catalog.list(&Query::new().all(true)).unwrap().events;
            setup.prober().mark_all(&events, Effort::new().exhaustive(true).verify(true), |_| {});
            setup.prober().mark_in_full(&events);
            setup.prober().diagnose();
            let is_opened_if_named = |name: &str| name.starts_with("hns3") || name.starts_with("xe_");
            let with_bits = events.iter().filter(|event| !event.encodings.is_empty());
            for event in with_bits.filter(|event| !is_opened_if_named(&event.name) && event.pmu != "cpu") {
                let group = setup.catalog.resolve(&format!("{{{},faults}}", event.name)).unwrap();
                setup.prober().check(&group, &Demand::new().sample(true).verify(true));
                setup.prober().check(&group, &Demand::new().verify(true));
                setup.prober().fit(&[group]);
            }
            assert_eq!(setup.side_effects(), [""; 0]);
        }
    }
}

#[test]
fn what_is_not_opened_is_marked_from_the_settings_and_says_so() {
    for (machine, name, usable) in [("soc", "ali_drw::hif_rd", Count), ("power", "vpa_dtl::dtl_all", Sample)] {
        let verdict = Script::root(machine).build().check(name);
        assert_eq!((verdict.status, verdict.evidence, verdict.task), (usable, Evidence::Inferred, Some(false)));
        assert!(verdict.notes[0].contains("not opened"), "{verdict:?}");
        let denied = Script::user(machine, 2).build().check(name);
        assert_eq!((denied.status, denied.evidence, denied.reason.unwrap().errno), (Denied, Evidence::Inferred, None));
    }
    assert_eq!(Script::user("soc", 0).build().mark("ali_drw::hif_rd").0, Count);
    assert_eq!(Script::user("power", -1).build().mark("vpa_dtl::dtl_all").0, Denied);
    assert_eq!(Script::root("soc").build().check("hns3_pmu_sicl_0/subevent=1,global=1/").evidence, Evidence::Opened);
}

//! Seeded property tests.

use lspmu::{Attr, Catalog, CpuList, Event, NameErrorKind, Query, Resolved};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::support::{Fixture, write};

fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let result = runner.run(&strategy, |value| {
        test(value);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

fn attrs(resolved: &Resolved) -> Vec<Attr> {
    resolved.events().iter().flat_map(|event| &event.encodings).map(|encoding| encoding.attr).collect()
}

#[test]
fn any_value_in_any_format_reads_back() {
    let fixture = Fixture::new("odd");
    let masks = prop_oneof![1..=u64::MAX, (0..64_u32, 0..64_u32).prop_map(|(a, b)| u64::MAX >> a.max(b) << a.min(b))];
    for_all(300, (0..5_usize, masks, any::<u64>()), |(word, mask, random)| {
        let bits: Vec<_> = (0..64).filter(|bit| mask >> bit & 1 == 1).collect();
        let name = ["config", "config1", "config2", "config3", "config4"][word];
        let list: Vec<_> = bits.iter().map(ToString::to_string).collect();
        write(&fixture.path("amd_df/format/event"), format!("{name}:{}", list.join(",")));
        let (catalog, value) = (fixture.catalog(), random >> (64 - bits.len()));
        let encoding = catalog.resolve(&format!("amd_df/event={value}/")).unwrap().encodings.remove(0);
        let Attr { config, config1, config2, config3, config4, .. } = encoding.attr;
        let mut expected = [0; 5];
        expected[word] = bits.iter().enumerate().map(|(from, to)| (value >> from & 1) << to).sum();
        assert_eq!(([config, config1, config2, config3, config4], encoding.fields()[0].value), (expected, value));
        assert!(catalog.resolve(&format!("amd_df/event={}/", 1_u128 << bits.len())).is_err());
    });
}

/// The events that resolve as they are listed, with no parameter to fill in.
fn complete_events(catalog: &Catalog) -> Vec<Event> {
    let mut events = catalog.list(&Query::new()).unwrap().events;
    events.retain(|event| event.parameters.is_empty());
    assert!(events.len() > 500, "only {} events are listed", events.len());
    events
}

#[test]
fn every_listed_name_of_an_event_gives_the_same_attrs() {
    for machine in ["server", "hybrid"] {
        let fixture = Fixture::new(machine);
        let catalog = fixture.catalog();
        for event in complete_events(&catalog) {
            let expected = attrs(&catalog.resolve(&event.name).unwrap());
            let aliases = event.aliases.iter().map(|alias| format!("{}::{alias}", event.pmu));
            for name in aliases.chain([event.perf_name.clone()]) {
                assert_eq!(attrs(&catalog.resolve(&name).unwrap()), expected, "{name} and {}", event.name);
            }
        }
    }
}

/// What an attr must look like once some modifiers have been applied.
type Effect = fn(&Attr) -> bool;

const FOR_ANY_EVENT: [(&str, Effect); 5] = [
    ("", |attr| !attr.exclude_user && !attr.exclude_kernel),
    (":u", |attr| !attr.exclude_user && attr.exclude_kernel),
    (":k:precise=2", |attr| attr.exclude_user && !attr.exclude_kernel && attr.precise_ip == 2),
    (":period=77:pinned", |attr| attr.sample_period == 77 && !attr.freq && attr.pinned),
    (":freq=9:excl:mg", |attr| attr.sample_period == 9 && attr.freq && attr.exclusive && attr.exclude_host),
];
/// Intel's core and uncore PMUs have the threshold from bit 24, invert in bit 23 and edge in bit 18.
const FOR_FORMAT_FIELDS: [(&str, Effect); 2] = [
    (":c=3:inv=1", |attr| attr.config >> 23 & 0x1ff == 0b111),
    (":edge=1:u:k", |attr| attr.config >> 18 & 1 == 1 && !attr.exclude_user && !attr.exclude_kernel),
];

#[test]
fn modifiers_take_effect_and_survive_every_spelling() {
    for machine in ["server", "hybrid"] {
        let fixture = Fixture::new(machine);
        let catalog = fixture.catalog();
        let any_modifiers = select([&FOR_ANY_EVENT[..], &FOR_FORMAT_FIELDS].concat());
        for_all(1500, (select(complete_events(&catalog)), any_modifiers), |(event, (modifiers, has_effect))| {
            let name = format!("{}{modifiers}", event.name);
            let needs_fields = FOR_FORMAT_FIELDS.iter().any(|(text, _)| *text == modifiers);
            let resolved = match catalog.resolve(&name) {
                Ok(resolved) => resolved,
                Err(error) => {
                    let lacks_fields =
                        ["perf", "msr", "power", "cstate_core", "intel_pt", "intel_bts"].contains(&event.pmu.as_str());
                    assert!(needs_fields && lacks_fields, "{name}: {error}");
                    return assert_eq!(error.kind, NameErrorKind::UnknownTerm, "{name}");
                }
            };
            let expected = attrs(&resolved);
            assert!(!expected.is_empty() && expected.iter().all(has_effect), "{name}: {expected:x?}");
            for spelling in [resolved.to_perf(), resolved.to_raw()] {
                // A precise event for load latency is written after the event that has to lead it.
                let helpers = usize::from(spelling.starts_with('{') && expected[0].config == 0x1cd);
                assert_eq!(attrs(&catalog.resolve(&spelling).unwrap())[helpers..], expected, "{spelling}");
            }
            // The printed name keeps the bits, and leaves out how the event is opened.
            let bits = |attrs: &[Attr]| attrs.iter().map(|attr| (attr.config, attr.config1)).collect::<Vec<_>>();
            assert_eq!(bits(&attrs(&catalog.resolve(&resolved.name).unwrap())), bits(&expected), "{}", resolved.name);
        });
    }
}

#[test]
fn a_cpu_list_reads_back() {
    for_all(300, prop::collection::btree_set(0..70_u32, 0..40), |cpus| {
        let text = cpus.iter().copied().collect::<CpuList>().to_string();
        assert!(text.parse::<CpuList>().unwrap().iter().eq(cpus));
    });
}

#[test]
fn a_refusal_points_at_the_bad_word() {
    let fixture = Fixture::new("odd");
    let catalog = fixture.catalog();
    let good_events = "((cs|faults:u|wide/all=1/|wide::level),){0,3}";
    // Each has `@` in a place where a word goes.
    let patterns =
        ["@", "@:u", "cs:@", "cs:u:@", "cs:period=@", "@::cs", "perf::@", "@/all=1/", "wide/all=1,@=1/", "wide/all=@/"];
    for_all(
        1000,
        (good_events, select(patterns.to_vec()), "zq[a-z_]{0,9}", any::<bool>()),
        |(good, pattern, bad_word, is_group)| {
            let template = if is_group { format!("{{{good}{pattern},cs}}") } else { format!("{good}{pattern}") };
            let start = template.find('@').unwrap();
            let name = template.replace('@', &bad_word);
            assert_eq!(catalog.resolve(&name).unwrap_err().span, start..start + bad_word.len(), "{name}");
        },
    );
}

#[test]
fn a_refusal_of_any_text_points_into_it() {
    let fixture = Fixture::new("odd");
    let catalog = fixture.catalog();
    let piece = "(wide|mem:|cs|r1|perf|[:/{},=.'*é 0-9u\\[])";
    // No name has `é` outside quotes, and the text before it has no quote that could hold it.
    let text = format!("{}{{0,4}}é{piece}{{0,5}}", piece.replace('\'', ""));
    for_all(3000, text.as_str(), |name| {
        let span = catalog.resolve(&name).unwrap_err().span;
        assert!(name.get(span.clone()).is_some(), "{name}: {span:?}");
    });
}

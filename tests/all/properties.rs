//! Seeded property tests.

use lspmu::{Attr, CpuList, Resolved};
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

#[test]
fn whatever_is_printed_parses_to_the_same_thing() {
    for machine in ["server", "hybrid"] {
        let fixture = Fixture::new(machine);
        let catalog = fixture.catalog();
        let mut events = catalog.list(&lspmu::Query::new()).unwrap().events;
        events.retain(|event| event.parameters.is_empty());
        let extras =
            select(&["", ":u", ":k:precise=2", ":period=77:pinned", ":freq=9:excl:mg", ":c=3:i", ":e=1:u:k"][..]);
        for_all(1500, (select(events), extras), |(event, extras)| {
            let plain = catalog.resolve(&event.name).unwrap();
            for name in
                event.aliases.iter().map(|alias| format!("{}::{alias}", event.pmu)).chain([event.perf_name.clone()])
            {
                let by_other_name = catalog.resolve(&name).unwrap();
                assert!(attrs(&by_other_name) == attrs(&plain) || !by_other_name.notes.is_empty(), "{name}");
            }
            // Not every PMU has every field.
            let Ok(resolved) = catalog.resolve(&format!("{}{extras}", event.name)) else {
                return assert!(extras.contains(":c=") || extras.contains(":e="), "{}{extras}", event.name);
            };
            for spelling in [resolved.to_perf(), resolved.to_raw()] {
                assert_eq!(attrs(&catalog.resolve(&spelling).unwrap()), attrs(&resolved), "{spelling}");
            }
            let bits = |resolved: &Resolved| {
                attrs(resolved).iter().map(|attr| (attr.config, attr.config1)).collect::<Vec<_>>()
            };
            assert_eq!(bits(&catalog.resolve(&resolved.name).unwrap()), bits(&resolved), "{}", resolved.name);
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
fn a_refusal_always_points_into_the_name() {
    let fixture = Fixture::new("odd");
    let catalog = fixture.catalog();
    for_all(3000, "(wide|mem:|cs|r1|perf|[:/{},=.'*é 0-9u\\[]){0,9}", |name| {
        assert!(catalog.resolve(&name).err().is_none_or(|error| name.get(error.span).is_some()));
    });
}

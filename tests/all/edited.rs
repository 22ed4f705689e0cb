//! Values that a caller has edited or left empty cause no panic.

use lspmu::{Resolved, Snapshot};
use proptest::prelude::*;
use serde_json::json;

use crate::support::{Fixture, json, lspmu, model};

const NAMES: [&str; 6] =
    ["cycles:u", "cpu/mem-loads/", "uncore_imc/cas_count_read/", "{cs,r1c4}", "mem:0x10:w", "amdzen5::ex_ret_instr"];

#[test]
fn empty_values_give_empty_answers() {
    let catalog = model("skylake");
    let mut group = catalog.resolve("{cycles,instructions}").unwrap();
    group.shape = lspmu::report::Shape::Group(Vec::new());
    let mut event = catalog.resolve("cycles").unwrap();
    event.encodings.clear();
    for empty in [Resolved::default(), group, event] {
        assert_eq!([empty.to_perf(), empty.to_raw(), empty.to_libpfm().unwrap()], ["", "", ""]);
        assert!(catalog.details(&empty).is_empty());
    }
}

#[test]
fn any_edit_of_an_event_still_spells_and_splits() {
    let (catalog, other) = (Fixture::new("server"), model("neoverse-n1"));
    let catalog = catalog.catalog();
    let word = || prop_oneof![0..16_u64, 0..0x4_0000_u64, any::<u64>()];
    let edits = (0..NAMES.len(), "[é:a.]{0,5}", prop::option::of(0..8_u32), word(), word(), any::<u8>(), any::<u32>());
    proptest!(|((index, name, type_id, config, config1, precise_ip, bp_type) in edits)| {
        let mut resolved = catalog.resolve(NAMES[index]).unwrap().events()[0].clone();
        resolved.name.clone_from(&name);
        resolved.input = name;
        let encoding = &mut resolved.encodings[0];
        encoding.pmu.clear();
        let attr = &mut encoding.attr;
        (attr.type_id, attr.config, attr.config1, attr.precise_ip, attr.bp_type) = (type_id, config, config1, precise_ip, bp_type);
        let set_bits: u32 = encoding.fields().iter().map(|part| part.value.count_ones()).sum();
        prop_assert_eq!(set_bits, config.count_ones() + config1.count_ones() + encoding.attr.config2.count_ones());
        prop_assert!(!resolved.to_perf().is_empty() && !resolved.to_raw().is_empty());
        prop_assert!(resolved.to_libpfm().map_or_else(|error| error.span.end <= resolved.input.len(), |name| name.contains("::")));
        prop_assert_eq!((catalog.details(&resolved).len(), other.details(&resolved).len()), (1, 1));
    });
}

#[test]
fn a_table_with_no_pmu_is_no_prefix() {
    let mut snapshot = json(&mut lspmu(&["snapshot", "--cpuid", "amdzen1"]));
    snapshot["imported_tables"] = json!([{"index": "hollow\tx86\tlinux\tv1\t0", "lines": []}]);
    let catalog = Snapshot::from_json(&snapshot.to_string()).unwrap().into_catalog().unwrap();
    assert_eq!(catalog.resolve("hollow::x").unwrap_err().kind, lspmu::NameErrorKind::UnknownPmu);
}

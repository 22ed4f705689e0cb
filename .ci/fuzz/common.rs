//! What the fuzz targets share: ways to use whatever parsed, and what must hold of it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

use lspmu::{Attr, Catalog, Demand, Effort, Prober, Query, Resolved, Snapshot};
use serde_json::{Value, json};

/// A recorded machine with these PMUs, so that no file is read and no event opened.
pub fn machine(cpu: &str, pmus: Value) -> Catalog {
    let snapshot = json!({
        "schema": 1, "format": "lspmu-snapshot", "version": 1, "lspmu": "", "imported_tables": [],
        "diagnosis": {}, "verdicts": [], "events": [],
        "machine": {"cpu_ids": [{"id": cpu}], "pmus": pmus, "tracepoints": {"sched:sched_switch": 7, "sched:sched_wakeup": 8}},
    });
    Snapshot::from_json(&snapshot.to_string()).unwrap().into_catalog().unwrap()
}

pub static SMALL_MACHINE: LazyLock<Catalog> = LazyLock::new(|| {
    let cpu = json!({
        "type": "4", "format/event": "config:0-7", "format/umask": "config:8-15", "format/inv": "config:23",
        "format/cmask": "config:24-31", "format/ldlat": "config1:0-15", "events/mem-loads": "event=0xcd,ldlat=3",
    });
    let imc =
        |number: &str| json!({"type": number, "cpumask": "0", "format/event": "config:0-7", "events/reads": "event=?"});
    machine("GenuineIntel-6-37-0", json!({"cpu": cpu, "uncore_imc_0": imc("8"), "uncore_imc_1": imc("9")}))
});

fn attrs(resolved: &Resolved) -> Vec<Attr> {
    resolved.events().iter().flat_map(|event| &event.encodings).map(|encoding| encoding.attr).collect()
}

/// A refusal points into the name, and what is printed resolves to the same thing.
pub fn try_name(catalog: &Catalog, name: &str) {
    // Most names are refused, and a full refusal searches every CPU's tables. So only one in many gets one.
    if let Err(error) = catalog.resolve_without_hints(name) {
        assert!(name.get(error.span).is_some());
        if !BuildHasherDefault::<DefaultHasher>::new().hash_one(name).is_multiple_of(256) {
            return;
        }
    }
    let resolved = match catalog.resolve(name) {
        Ok(resolved) => resolved,
        Err(error) => return assert!(name.get(error.span).is_some()),
    };
    let _ = (resolved.to_libpfm(), resolved.to_raw(), catalog.decode(name), catalog.details(&resolved));
    let prober = Prober::new(catalog);
    let _ = (prober.check(&resolved, &Demand::new()), prober.fit(std::slice::from_ref(&resolved)));
    // Another CPU's event is spelled for that CPU's machine.
    if resolved.events().iter().all(|event| !event.notes.iter().any(|note| note.contains("built-in layout"))) {
        let spelled = resolved.to_perf();
        let again =
            catalog.resolve(&spelled).unwrap_or_else(|error| panic!("{name:?} is spelled {spelled:?}: {error}"));
        let words =
            |attr: &Attr| (attr.type_id, attr.config, attr.config1, attr.config2, attr.precise_ip, attr.exclude_kernel);
        assert!(
            attrs(&resolved).iter().map(words).eq(attrs(&again).iter().map(words)),
            "{name:?} is spelled {spelled:?}"
        );
    }
}

pub fn use_everything(catalog: &Catalog) {
    let events = catalog.list(&Query::new().all(true)).unwrap().events;
    let prober = Prober::new(catalog);
    let _ = (catalog.pmus(), prober.mark_all(&events, Effort::new(), |_| {}), prober.diagnose());
    for event in events.iter().filter(|event| event.pmu != "perf").take(8) {
        if let Ok(resolved) = catalog.resolve(&event.name) {
            let _ = (
                resolved.to_perf(),
                resolved.to_libpfm(),
                catalog.details(&resolved),
                catalog.decode(&event.name),
                prober.fit(&[resolved]),
            );
        }
    }
}

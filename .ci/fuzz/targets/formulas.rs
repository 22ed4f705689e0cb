#![no_main]

use lspmu::{Catalog, Demand, Effort, Machine, Prober, Query, Tables};
use serde_json::json;

// The lines are the formulas of the metrics `a`, `b` and `c`, which may use each other, and then `a`'s threshold.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines();
    let mut metrics =
        ["a", "b", "c"].map(|name| json!({"MetricName": name, "MetricExpr": lines.next().unwrap_or("1")}));
    metrics[0]["MetricThreshold"] = lines.next().unwrap_or_default().into();

    let work = tempfile::tempdir().unwrap();
    let (source, data) = (work.path().join("x86"), work.path().join("data"));
    std::fs::create_dir_all(source.join("m")).unwrap();
    std::fs::write(source.join("mapfile.csv"), "Fuzz-1-1,v1,m,core").unwrap();
    std::fs::write(source.join("m/metrics.json"), json!(metrics).to_string()).unwrap();
    std::fs::write(source.join("m/events.json"), r#"[{"EventName": "E.F", "EventCode": "1"}]"#).unwrap();
    if Tables::import(work.path(), &data).is_err() {
        return;
    }
    let catalog = Catalog::new(Machine::builder().cpu("Fuzz-1-1").build().unwrap(), Tables::load_from(&data)).unwrap();
    let (prober, metrics) = (Prober::new(&catalog), catalog.metrics(&Query::new().matching("^[abc]$").unwrap()));
    for verdict in prober.mark_metrics(&metrics, Effort::new()) {
        assert!(verdict.is_usable() || verdict.reason.is_some());
    }
    let _ = prober.groups_for_metrics(&metrics, &Demand::new());
});

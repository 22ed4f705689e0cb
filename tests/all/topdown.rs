//! The top-down tree, and metrics that users define.

use lspmu::report::MetricSource;
use lspmu::{Counters, NameErrorKind};
use serde_json::json;

use crate::support::{assert_refused, can_count, items, json, live, lspmu, model, require, run, write};

const LEVEL_2: [(&str, [&str; 2]); 4] = [
    ("retiring", ["heavy-operations", "light-operations"]),
    ("bad-speculation", ["branch-mispredicts", "machine-clears"]),
    ("frontend-bound", ["fetch-latency", "fetch-bandwidth"]),
    ("backend-bound", ["memory-bound", "core-bound"]),
];

#[test]
fn two_levels_need_no_import_and_each_loss_has_an_event_to_sample() {
    let cpus = "sandybridge ivytown haswellx broadwell skylakex icelake icelakex sapphirerapids graniterapids amdzen4 amdzen5 amdzen6";
    for cpu in cpus.split(' ') {
        let catalog = model(cpu);
        let tree = catalog.resolve_metrics("topdown-l2").unwrap();
        let wanted: Vec<_> = LEVEL_2.iter().flat_map(|(parent, [first, second])| [*parent, first, second]).collect();
        assert_eq!(tree.iter().map(|node| node.name.as_str()).collect::<Vec<_>>(), wanted);
        for metric in &tree {
            let node = catalog.top_down_node(metric).unwrap();
            assert!(!metric.events.is_empty(), "{cpu} {}", metric.name);
            metric.events.iter().for_each(|event| _ = catalog.resolve(event).expect(cpu));
            assert!(node.level == 1 || node.sample_with.is_some(), "{cpu} {}", metric.name);
        }
    }
}

#[test]
fn a_core_has_only_the_nodes_that_it_can_tell_apart() {
    let measured = |cpu: &str, pmu: Option<&str>| {
        let tree = model(cpu).resolve_metrics("topdown-l3").unwrap().into_iter();
        let own = tree.filter(|node| node.pmu.as_deref() == pmu && !node.events.is_empty());
        own.map(|node| node.name).skip_while(|name| name != "backend-bound").collect::<Vec<_>>().join(" ")
    };
    assert_eq!(measured("alderlake", Some("cpu_core")), "backend-bound memory-bound core-bound");
    assert_eq!(measured("alderlake", Some("cpu_atom")), "backend-bound core-bound resource-bound");
    assert_eq!(measured("neoverse-n1", None), "backend-bound");
    assert_eq!(
        measured("neoverse-n3", None),
        "backend-bound memory-bound l2-bound l2-miss-bound dtlb-bound store-bound core-bound rename-bound"
    );
}

#[test]
fn info_shows_a_nodes_place() {
    let info = |name| json(&mut lspmu(&["info", "--cpuid", "skylakex", name]))["results"][0].clone();
    let (parent, child) = (info("bad-speculation"), info("branch-mispredicts"));
    assert_eq!((&parent["parent"], &parent["children"]), (&json!(null), &json!(LEVEL_2[1].1)));
    assert_eq!((&child["level"], &child["parent"]), (&json!(2), &json!("bad-speculation")));
    assert_eq!(child["sample_with"], "portable::branch-misses");
}

#[test]
fn a_formula_takes_events_other_metrics_and_times() {
    require!(can_count(), "perf events allowed");
    let lists = [
        "twice = 2*minor-share,minor-share=max(minor-faults:u, 1) / max(minor\\-faults:u, 1)",
        "cpu=user_time+system_time,cpus-utilized",
    ];
    let mut counters =
        Counters::builder().metrics(lists).metric("sum=twice+cpus-utilized-cpus-utilized").open(&live()).unwrap();
    let spin = || (0..20_000_000_u64).fold(0, |sum, number| std::hint::black_box(sum ^ number));
    let (_, readings) = counters.measure(spin).unwrap();
    let values: Vec<_> = readings.metrics().iter().map(|metric| metric.value.unwrap()).collect();
    let nanoseconds = readings["user_time"].count.unwrap() + readings["system_time"].count.unwrap();
    assert_eq!(values[..2], [2.0, 1.0]);
    assert!(
        values[2] > 0.0 && (values[2] - nanoseconds as f64 / 1e9).abs() < 1e-9 && (values[4] - 2.0).abs() < 1e-9,
        "{values:?}"
    );
}

#[test]
fn a_metric_may_have_the_name_of_its_event() {
    require!(can_count(), "counting");
    let report = run(&mut lspmu(&["count", "--json", "-M", "faults=faults*2", "true"])).err;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["metrics"][0]["value"].as_f64().unwrap(), 2.0 * report["counts"][0]["value"].as_f64().unwrap());
}

#[test]
fn a_formula_over_a_node_comes_for_each_core_type() {
    let metrics = model("alderlake").resolve_metrics("lost=1-retiring,cpi=1/ipc").unwrap();
    let found: Vec<_> =
        metrics.iter().map(|metric| (metric.name.as_str(), metric.pmu.as_deref(), metric.source)).collect();
    let user = MetricSource::User;
    assert_eq!(found, [("lost", Some("cpu_atom"), user), ("lost", Some("cpu_core"), user), ("cpi", None, user)]);
}

#[test]
fn a_mistake_has_its_span() {
    use NameErrorKind::{Conflict, Syntax, UnknownEvent};
    for (list, kind, blamed) in [
        ("ipc,x=cycles / instructons", UnknownEvent, "instructons"),
        ("x=1 + * 2", Syntax, "*"),
        ("x=mean(cycles, 2)", Syntax, "mean"),
        ("x=cycles ÷ 2", Syntax, "÷"),
        ("x=(cycles", Syntax, ""),
        ("x=y+1,y=x", Syntax, "y+1"),
        ("x=1,x=2", Conflict, "x"),
        ("x=2*branch-mises", UnknownEvent, "branch-mises"),
        ("x=cycles>=2", Syntax, ">="),
        ("x=cpu/event=0x3c,umask=0/", Syntax, "/event="),
    ] {
        let error = model("skylakex").resolve_metrics(list).unwrap_err();
        assert_eq!((error.kind, &list[error.span.clone()]), (kind, blamed), "{error}");
    }
    assert_refused(
        &mut lspmu(&["count", "-M", "a=1", "-M", "b=a+page-faults+nothing", "true"]),
        1,
        &["`nothing`", "^^^^^^^"],
    );
    assert_refused(&mut lspmu(&["info", "--cpuid", "skylakex", "x=cycles/"]), 1, &["missing at its end"]);
}

#[test]
fn a_file_adds_metrics_and_names_its_faults() {
    require!(can_count(), "perf events allowed");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.json");
    let with = |contents: String, args: &[&str]| {
        write(&path, contents);
        lspmu(&[&args[..1], &["--metrics-file", path.to_str().unwrap()], &args[1..]].concat())
    };
    let file = json!([
        {"MetricName": "whole", "MetricExpr": "page-faults:u / page\\-faults:u", "ScaleUnit": "100%", "MetricGroup": "Mine", "MetricThreshold": "whole > 0.5"},
        {"MetricName": "ipc", "MetricExpr": "3 * whole", "MetricGroup": "Mine"},
    ]);
    for contents in [file.to_string(), format!("\u{feff}{file:#}\n").replace('\n', "\r\n")] {
        let report = run(&mut with(contents, &["count", "-M", "Mine,four=ipc+1", "true"])).err;
        let rows: Vec<_> =
            report.lines().skip(3).take(3).map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        assert_eq!(rows, ["100 % whole high: above 50%", "3.00 ipc", "4.00 four"], "{report}");
        assert!(!report.contains("page-faults"), "{report}");
    }
    assert!(run(&mut with(file.to_string(), &["count", "-v", "-M", "whole", "true"])).err.contains("page-faults"));
    let checked = json(&mut with(file.to_string(), &["check", "Mine"]));
    assert!(
        items(&checked["results"])
            .iter()
            .all(|metric| metric["source"] == "user" && metric["probe"]["status"] == "count")
    );
    for (contents, words) in [
        (
            json!([{"MetricName": "a", "MetricExpr": "1 + + 2"}]),
            "the MetricExpr of `a` cannot be read: a number, a name or `(` is missing at column 5",
        ),
        (json!([{"MetricName": "a"}]), "entry 1 (a): it has no MetricExpr"),
        (json!([{"MetricName": "a", "MetricExpr": "1"}, {"MetricName": "a", "MetricExpr": "2"}]), "the same name"),
        (json!([]), "no metrics"),
    ] {
        assert_refused(&mut with(contents.to_string(), &["info", "a"]), 2, &["mine.json", words]);
    }
}

#[test]
fn repeated_runs_fit_80_columns() {
    require!(can_count(), "perf events allowed");
    let metrics: Vec<_> = (1..=12).map(|number| format!("a_long_name_{number}=page-faults:u*{number}")).collect();
    let report =
        run(&mut lspmu(&["count", "-r", "3", "-e", "page-faults,task-clock", "-M", &metrics.join(","), "true"])).err;
    assert!(report.lines().all(|line| line.len() <= 80) && report.matches("a_long_name_12").count() == 2, "{report}");
}

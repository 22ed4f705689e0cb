//! Metrics: the built-in ones on every CPU that they claim, and imported ones through each command.

use std::path::Path;

use assert_cmd::Command;
use lspmu::report::MetricValue;
use lspmu::{Catalog, Cause, Counters, Effort, Error, Machine, NameErrorKind, Prober, Query, Status, Tables};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::portable::CLAIMED_MODELS;
use crate::support::{
    Fixture, assert_refused, can_count, can_watch_cpus, items, json, live, lspmu, model, require, run, write,
};

const TOP_DOWN: [&str; 4] = ["retiring", "bad-speculation", "frontend-bound", "backend-bound"];

/// An import of metrics for every CPU, and of one for Zen 4.
struct Import(TempDir);

impl Import {
    fn new() -> Self {
        let metric =
            |name: &str, formula: &str| json!({"MetricName": name, "MetricExpr": formula, "MetricGroup": "Mixed"});
        let for_all = json!([
            {"MetricName": "minor_share", "MetricExpr": "minor / page\\-faults:u", "ScaleUnit": "100%", "MetricGroup": "Mixed;Good",
             "MetricThreshold": "minor_share > 0.5", "BriefDescription": "Faults that took no disk\u{1b}[2J"},
            {"MetricName": "minor", "MetricExpr": "minor\\-faults:u", "MetricGroup": "Good", "MetricThreshold": "minor > alignment\\-faults:u"},
            {"MetricName": "nanoseconds", "MetricExpr": "task\\-clock", "MetricGroup": "Good"},
            metric("no_divisor", "page\\-faults:u / emulation\\-faults:u"),
            json!({"EventName": "page-faults", "RetirementLatencyMean": 2.6}),
            metric("typical", "page\\-faults:u * page\\-faults:R / page\\-faults:u"),
            metric("sampled", "minor\\-faults * minor\\-faults:R"),
            metric("circle", "round + 1"),
            metric("round", "circle + 1"),
            json!({"MetricName": "clock", "MetricExpr": "cpu\\-clock if #target_cpu else task\\-clock"}),
            metric("infinite", "1 / 0"),
            metric("unreadable", "1 +"),
            metric("unknown_event", "no_such.event / 2"),
            metric("only_if_there", "no_such.event if has_event(no_such.event) else 0"),
        ]);
        let for_zen = json!([{"MetricName": "retiring", "MetricExpr": "ex_ret_ops / 6", "MetricGroup": "Power"}]);
        let work = TempDir::new().unwrap();
        write(&work.path().join("arch/common/common/metrics.json"), for_all.to_string());
        write(&work.path().join("arch/x86/amdzen4/metrics.json"), for_zen.to_string());
        write(&work.path().join("arch/x86/mapfile.csv"), "AuthenticAMD-25-11,v1,amdzen4,core");
        Tables::import(work.path(), work.path().join("lspmu")).unwrap();
        Self(work)
    }

    fn lspmu(&self, args: &[&str]) -> Command {
        let mut command = lspmu(args);
        command.env("XDG_DATA_HOME", self.0.path());
        command
    }

    fn catalog(&self, machine: Machine) -> Catalog {
        Catalog::new(machine, Tables::load_from(self.0.path().join("lspmu"))).unwrap()
    }
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    items(list).iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("no {name} in {list}"))
}

fn touch_pages(pages: usize) {
    std::hint::black_box(vec![1_u8; pages << 12]);
}

#[test]
fn every_built_in_metric_resolves_or_says_what_the_cpu_lacks() {
    let fixed = "ipc,ghz,branch-miss-rate,mpki,topdown,gflops,memory-bandwidth,remote-memory-share,power";
    let without_top_down = [
        "silvermont",
        "knightslanding",
        "amdzen1",
        "amdzen2",
        "amdzen3",
        "power9",
        "power10",
        "a64fx",
        "cf_z15",
        "cf_z16",
    ];
    for name in CLAIMED_MODELS.split_whitespace() {
        let catalog = model(name);
        assert!(catalog.resolve_metrics(fixed).unwrap().len() >= 18, "{name}");
        let metrics = catalog.metrics(&Query::new());
        for (metric, verdict) in metrics.iter().zip(Prober::new(&catalog).mark_metrics(&metrics, Effort::new())) {
            let reason = verdict.reason.as_ref().unwrap();
            let is_stated = reason.event.as_ref().is_none_or(|event| event.starts_with("portable::"));
            assert!(reason.code != Cause::Formula && is_stated, "{} on {name}: {verdict}", metric.name);
            if metric.name == "ipc" || metric.groups == ["topdown"] && !without_top_down.contains(&name) {
                assert_eq!(verdict.status, Status::Unprobed, "{} on {name}: {verdict}", metric.name);
            }
        }
    }
}

#[test]
fn a_hybrid_cpu_has_an_entry_for_each_core_type_only_where_they_differ() {
    let hybrid = Fixture::new("hybrid");
    let catalog = hybrid.catalog();
    let entries = |name| -> Vec<_> {
        let metrics = catalog.resolve_metrics(name).unwrap();
        metrics.into_iter().map(|metric| (metric.pmu.unwrap_or_default(), metric.events[0].clone())).collect()
    };
    let owned = |(pmu, event): (&str, &str)| (pmu.to_owned(), event.to_owned());
    assert_eq!(entries("ipc"), [("", "portable::instructions")].map(owned));
    let mut retiring = entries("retiring");
    retiring.sort();
    assert_eq!(
        retiring,
        [("cpu_atom", "cpu_atom::topdown_retiring:all"), ("cpu_core", "cpu_core::topdown-retiring")].map(owned)
    );
    // Only the performance cores count their arithmetic.
    assert_eq!(entries("gflops").len(), 2);
}

#[test]
fn lspmus_own_name_wins_unless_the_vendors_is_asked_for() {
    let catalog = Import::new().catalog(Machine::builder().cpu("amdzen4").build().unwrap());
    let full_names = |name| -> Vec<_> {
        catalog.resolve_metrics(name).unwrap().into_iter().map(|metric| metric.full_name).collect()
    };
    assert_eq!(full_names("retiring,vendor::retiring, RETIRING"), ["retiring", "vendor::retiring"]);
    assert_eq!(full_names("power,Power"), ["power", "vendor::retiring"]);
    assert_eq!(full_names("TopDown"), TOP_DOWN);

    let error = catalog.resolve_metrics("ipc,topdwn").unwrap_err();
    assert_eq!(
        (error.kind, error.span, &error.suggestions[0]),
        (NameErrorKind::UnknownMetric, 4..10, &"topdown".to_owned())
    );
    assert!(catalog.resolve_metrics("cycles").unwrap_err().message.ends_with("it is an event"));
    assert!(catalog.resolve("ipc").unwrap_err().message.contains("count -M ipc"));
}

#[test]
fn each_metric_that_cannot_be_computed_is_marked_with_the_reason() {
    require!(can_count(), "perf events");
    let listed = json(&mut Import::new().lspmu(&["metrics", "mixed|good"]));
    assert_eq!(named(&listed["metrics"], "minor_share")["probe"]["status"], "count");
    for (name, code, words) in [
        ("sampled", "no-counting", "retirement latency"),
        ("circle", "formula", "`circle` uses `round` uses `circle`"),
        ("infinite", "formula", "no finite number"),
        ("unreadable", "formula", "is missing at its end"),
        ("unknown_event", "not-implemented", "no_such.event"),
        ("only_if_there", "not-implemented", "no_such.event"),
    ] {
        let probe = &named(&listed["metrics"], name)["probe"];
        assert_eq!((&probe["status"], &probe["reason"]["code"]), (&json!("unsupported"), &json!(code)), "{name}");
        assert!(probe["reason"]["message"].as_str().unwrap().contains(words), "{probe}");
    }
    let marks = ["Mixed", "Good"]
        .map(|name| named(&listed["groups"], name))
        .map(|group| json!([group["probe"]["status"], group["usable"]]));
    assert_eq!(marks, [json!(["unsupported", 3]), json!(["count", 3])]);
}

#[test]
fn a_region_of_code_gets_its_metrics() {
    require!(can_count(), "perf events");
    let catalog = Import::new().catalog(Machine::live().unwrap());
    let builder = Counters::builder().event("duration_time").event("page-faults:u").metrics([
        "Good",
        "no_divisor,circle",
        "minor,typical",
    ]);
    assert!(matches!(builder.open(&catalog), Err(Error::Unusable { event, .. }) if event == "circle"));

    let mut counters = builder.lenient(true).open(&catalog).unwrap();
    let (_, readings) = counters.measure(|| touch_pages(16_384)).unwrap();
    let [share, minor, nanoseconds, no_divisor, circle, typical] = &readings.metrics()[..] else {
        panic!("{readings:?}")
    };
    assert!(minor.value >= Some(32.0) && minor.value == readings["perf::minor-faults"].value(), "{minor:?}");
    assert!((share.value.unwrap() - 100.0).abs() < 5.0 && share.unit.as_deref() == Some("%"), "{share:?}");
    // A vendor's formula takes the count, and not the value in milliseconds.
    assert_eq!(nanoseconds.value, readings["perf::task-clock"].count.map(|count| count as f64));
    assert!(typical.value == Some(3.0) && typical.notes[0].contains("typical"), "{typical:?}");
    // The second threshold takes an event that is not counted.
    assert_eq!((share.over_threshold, minor.over_threshold), (Some(true), None));
    assert_eq!((no_divisor.value, no_divisor.reason.as_deref()), (None, Some("a divisor in its formula is zero")));
    assert_eq!((circle.value, circle.missing.as_ref().unwrap().cause()), (None, Some(Cause::Formula)));
    assert_eq!(readings.iter().filter(|reading| reading.name == "perf::minor-faults").count(), 1);
}

#[test]
fn a_busy_thread_uses_at_most_one_cpu_in_each_run() {
    require!(can_count(), "perf events");
    let mut counters = Counters::builder().metric("cpus-utilized").open(&live()).unwrap();
    let runs = counters.repeat(1, 3, || touch_pages(16_384)).unwrap();
    let values: Vec<_> = runs.all().iter().map(|run| run.metrics()[0].value.unwrap()).collect();
    assert!(values.iter().all(|value| (0.0001..1.05).contains(value)), "{values:?}");
    let [MetricValue { value, std_dev, .. }] = &runs.metrics()[..] else { panic!() };
    assert!((value.unwrap() - values.iter().sum::<f64>() / 3.0).abs() < 1e-9 && std_dev.is_some());
}

#[test]
fn count_gives_metrics_in_every_format() {
    require!(can_count(), "perf events");
    let import = Import::new();
    let report = |options: &[&str]| {
        let ran = run(import.lspmu(&["count", "-M", "minor_share,no_divisor"]).args(options).args(["--", "true"]));
        assert_eq!(ran.code, 0, "{}", ran.err);
        ran.err
    };
    for options in [&["--json"][..], &["--json", "-r", "2"]] {
        let metrics = &serde_json::from_str::<Value>(&report(options)).unwrap()["metrics"];
        assert!(metrics[0]["value"].as_f64().unwrap() > 50.0 && metrics[0]["unit"] == "%", "{metrics}");
        assert!(metrics[1]["value"].is_null() && metrics[1]["unit"].is_null() && metrics[1]["reason"].is_string());
    }
    for options in [&[][..], &["--csv"], &["-x", ";"], &["-r", "2"]] {
        let text = report(options);
        assert!(text.contains("minor_share") && text.contains("no_divisor") && !text.contains("task-clock"), "{text}");
    }
    assert!(report(&[]).contains("a divisor in its formula is zero"));

    assert_refused(&mut import.lspmu(&["count", "-M", "minor_shar", "--", "true"]), 1, &["did you mean: minor_share"]);
    assert_refused(&mut import.lspmu(&["count", "-M", "circle", "--", "true"]), 1, &["cannot count circle", "cycle"]);
    assert_refused(&mut import.lspmu(&["count", "--strict", "-M", "minor,circle", "--", "true"]), 1, &["circle"]);
}

#[test]
fn check_info_and_find_know_metrics() {
    require!(can_count(), "perf events");
    let import = Import::new();
    let code = |args: &[&str]| run(&mut import.lspmu(args)).code;
    assert_eq!(
        [code(&["check", "Good,page-faults"]), code(&["check", "Mixed"]), code(&["check", "--sample", "minor"])],
        [0, 1, 1]
    );

    let info = &json(&mut import.lspmu(&["info", "minor_share"]))["results"][0];
    assert_eq!(info["formula"], "minor / page\\-faults:u");
    assert_eq!(info["uses"], json!([{"name": "minor", "formula": "minor\\-faults:u"}]));
    assert_eq!(info["event_groups"], json!([["perf::minor-faults:u"], ["perf::page-faults:u"]]));
    for command in ["info", "metrics", "find"] {
        let text = run(&mut import.lspmu(&[command, "minor_share"])).out;
        assert!(text.contains("took no disk") && !text.contains('\u{1b}'), "{text}");
    }

    let found = json(&mut lspmu(&["find", "--cpuid", "amdzen4", "instructions per cycle"]));
    let first = &found["results"][0];
    assert_eq!(
        json!([first["name"], first["kind"], first["events"]]),
        json!(["ipc", "metric", ["cpu::ex_ret_instr", "cpu::ls_not_halted_cyc"]])
    );
    assert_eq!(found["command"], "lspmu count -M ipc -- ./your-program");
    let on_zen3 = json(&mut lspmu(&["find", "--cpuid", "amdzen3", "top-down analysis"]));
    assert!(items(&on_zen3["results"]).iter().all(|result| result["kind"] != "metric"), "{on_zen3}");
}

#[test]
fn check_shows_the_events_for_the_target_that_was_asked_about() {
    require!(can_watch_cpus(), "the right to watch whole CPUs");
    let import = Import::new();
    for (options, event) in [(&[][..], "perf::task-clock"), (&["--system-wide"], "perf::cpu-clock")] {
        let checked = json(import.lspmu(&["check", "clock"]).args(options));
        assert_eq!(checked["results"][0]["event_groups"], json!([[event]]));
    }
}

#[test]
fn a_snapshot_keeps_the_metrics_and_their_marks() {
    require!(can_count(), "perf events");
    let import = Import::new();
    let [with, without] = ["with.json", "without.json"].map(|name| import.0.path().join(name).display().to_string());
    run(&mut import.lspmu(&["snapshot", "-o", &with]));
    run(&mut Fixture::new("zen").lspmu(&["snapshot", "-o", &without]));
    let here = json(&mut import.lspmu(&["metrics"]));
    assert_eq!(json(&mut lspmu(&["metrics", "--snapshot", &with]))["metrics"], here["metrics"]);
    assert_eq!(run(&mut lspmu(&["check", "minor", "--snapshots", &with, &with])).code, 0);
    assert_eq!(run(&mut lspmu(&["check", "minor", "--snapshots", &with, &without])).code, 1);

    let diff = json(&mut lspmu(&["diff", &with, &without]));
    let is_about_minor =
        |difference: &&Value| difference["metrics"].as_array().is_some_and(|names| names.contains(&json!("minor")));
    let sides = &items(&diff["differences"]).iter().find(is_about_minor).unwrap()["sides"];
    assert_eq!(json!([sides[0]["status"], sides[1]["status"], diff["common_metrics"]]), json!(["count", null, []]));
    assert!(items(&json(&mut lspmu(&["diff", &with, &with]))["common_metrics"]).contains(&json!("minor")));
}

#[test]
fn a_snapshot_or_an_import_from_before_metrics_still_answers() {
    let formats = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats");
    let listed = json(lspmu(&["metrics", "--snapshot"]).arg(formats.join("snapshot-1-user.json")));
    assert_eq!(named(&listed["metrics"], "cpus-utilized")["probe"]["status"], "count");
    assert_eq!(named(&listed["metrics"], "ipc")["probe"]["reason"]["code"], "no-pmu");

    let catalog =
        Catalog::new(Machine::builder().cpu("amdzen4").build().unwrap(), Tables::load_from(formats.join("tables-1")))
            .unwrap();
    assert!(catalog.resolve_metrics("PipelineL1").unwrap_err().message.contains("the imported tables have no metrics"));
}

#[test]
fn a_snapshot_with_metrics_opens() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/snapshot-1-with-metrics.json");
    let listed = json(&mut lspmu(&["metrics", "--snapshot", file]));
    let mark = |name| &named(&listed["metrics"], name)["probe"];
    assert_eq!(json!([mark("retiring")["status"], mark("ghz")["remedy"]["paranoid"]]), json!(["count", 1]));
    assert!(items(&json(&mut lspmu(&["diff", file]))["common_metrics"]).contains(&json!("ipc")));
}

#[test]
fn a_listing_has_a_limit_on_the_terms_of_all_its_formulas() {
    let work = TempDir::new().unwrap();
    let base = json!({"MetricName": "base", "MetricExpr": (["cs"; 5_000].join("+"))});
    let users = (0..500).map(|number| json!({"MetricName": format!("m{number}"), "MetricExpr": "base + 1"}));
    write(&work.path().join("arch/x86/big/metrics.json"), Value::from_iter(users.chain([base])).to_string());
    write(&work.path().join("arch/x86/mapfile.csv"), "Big-1-1,v1,big,core");
    Tables::import(work.path(), work.path().join("data")).unwrap();
    let catalog =
        Catalog::new(Machine::builder().cpu("Big-1-1").build().unwrap(), Tables::load_from(work.path().join("data")))
            .unwrap();
    let last_cause = |pattern| {
        let metrics = catalog.metrics(&Query::new().matching(pattern).unwrap());
        Prober::new(&catalog).mark_metrics(&metrics[metrics.len() - 1..], Effort::new())[0].cause()
    };
    assert_eq!([last_cause("^m[0-9]"), last_cause("^m499")], [Some(Cause::Formula), Some(Cause::OtherMachine)]);
}

/// `LINUX_EVENTS` is a kernel's `tools/perf/pmu-events`.
#[test]
#[ignore = "it needs a kernel's source"]
fn the_kernels_metrics_parse_and_resolve_on_their_own_cpus() {
    let data = TempDir::new().unwrap();
    Tables::import(std::env::var("LINUX_EVENTS").unwrap(), data.path()).unwrap();
    let (mut all, mut refused) = (0, Vec::new());
    for info in Tables::load_from(data.path()).models().iter().filter(|info| info.metrics > 0) {
        let catalog =
            Catalog::new(Machine::builder().cpu(&info.name).build().unwrap(), Tables::load_from(data.path())).unwrap();
        let mut metrics = catalog.metrics(&Query::new());
        metrics.retain(|metric| metric.source == lspmu::report::MetricSource::Vendor);
        all += metrics.len();
        for (metric, verdict) in metrics.iter().zip(Prober::new(&catalog).mark_metrics(&metrics, Effort::new())) {
            if !verdict.is_usable() && verdict.status != Status::Unprobed {
                refused.push(format!("{} on {}: {verdict}", metric.name, info.name));
            }
        }
    }
    assert!(all > 7_000 && refused.len() * 100 <= all, "of {all}: {refused:#?}");
}

#[test]
fn a_described_machines_metric_takes_its_events_for_whole_cpus_if_asked() {
    let events = |options: &[&str]| {
        let checked = json(lspmu(&["check", "ghz", "--cpuid", "skylakex"]).args(options));
        let answer = &checked["results"][0];
        ["events", "event_groups"].map(|member| answer[member].to_string().contains("ref-cycles"))
    };
    assert_eq!([events(&[]), events(&["--system-wide"])], [[false; 2], [true; 2]]);
}

#[test]
fn the_frequency_of_whole_cpus_is_refused_where_idle_time_would_lower_it() {
    for cpu in ["neoverse-n1", "power10"] {
        let probe = |options: &[&str]| {
            json(lspmu(&["check", "ghz", "--cpuid", cpu]).args(options))["results"][0]["probe"].take()
        };
        assert_eq!(probe(&[])["status"], "unprobed");
        let refused = probe(&["--system-wide"]);
        assert_eq!(refused["status"], "unsupported");
        assert!(refused["reason"]["message"].as_str().unwrap().contains("idle time"), "{refused}");
    }
}

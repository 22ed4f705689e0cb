"""Usage: compare.py PEERS SERVER PMU_EVENTS. Times whole commands for benches/run, and prints every ratio."""

import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SPR = "GenuineIntel-6-8F-8"
ROUNDS = 5
LIBRARY_ROUNDS = 15
FLEET = 1000
Command = list[str]


def seconds(*commands: Command, runs: int) -> list[float]:
    """The commands take turns, so that a slow spell of the machine falls on all of them."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(ROUNDS):
        with tempfile.NamedTemporaryFile() as results:
            options = ["-N", "--warmup=2", f"--runs={runs}", "--style=none", f"--export-json={results.name}"]
            subprocess.run(["hyperfine", *options, *map(shlex.join, commands)], check=True, capture_output=True)
            for own, result in zip(times, json.load(results)["results"], strict=True):
                own += result["times"]
    return [statistics.median(own) for own in times]


def megabytes(command: Command) -> float:
    with tempfile.NamedTemporaryFile("r") as peak:
        done = subprocess.run(
            ["/usr/bin/time", "-q", "-f%M", "-o", peak.name, *command], capture_output=True, check=False
        )
        assert done.returncode in (0, 1), done.stderr
        return int(peak.read()) * 1024 / 1e6


def report(work: str, ours: float, peer: str, theirs: float, unit: str, goal: float | None) -> None:
    scale = {"ms": 1e3, "us": 1e6, "ns": 1e9}.get(unit, 1)
    verdict = "" if goal is None else f"{goal:.3g}, {'met' if ours / theirs <= goal else 'MISSED'}"
    figures = f"{ours * scale:.4g} {unit} | {peer}, {theirs * scale:.4g} {unit} | {ours / theirs:.3f}"
    print(f"| {work} | {figures} | {verdict} |", flush=True)


def report_memory(what: str, command: Command) -> None:
    peak = statistics.median(megabytes(command) for _ in range(ROUNDS))
    report(f"Peak memory of {what}", peak, "the limit", 8, "MB", 1)


def unpack(dump: Path, into: Path, copies: int = 1) -> Path:
    """With copies, each numbered PMU comes that many times."""
    for line in dump.read_text().splitlines():
        if line and not line.startswith("#"):
            path, text = line.split(":", 1)
            pmu, file = path.split("/", 1)
            numbered = re.fullmatch(r"(.*)_(\d+)(?:\.\.(\d+))?", pmu)
            names = [pmu]
            if numbered:
                numbers = range(int(numbered[2]), int(numbered[3] or numbered[2]) + 1)
                names = [f"{numbered[1]}_{number + 100 * copy}" for number in numbers for copy in range(copies)]
            for name in names:
                (into / name / file).parent.mkdir(parents=True, exist_ok=True)
                with (into / name / file).open("a") as out:
                    out.write(text + "\n")
    return into


def library() -> None:
    """criterion times one side after the other, so it too runs in short rounds."""
    times: dict[str, list[float]] = {}
    for _ in range(LIBRARY_ROUNDS):
        options = ["--quiet", "--warm-up-time=0.1", "--measurement-time=0.4", "--sample-size=10", "--nresamples=2000"]
        environment = os.environ | {"LIBPFM": "libpfm.so.4", "LIBPFM_ENCODE_INACTIVE": "1"}
        command = ["cargo", "bench", "-q", "--bench", "library", "--", *options]
        subprocess.run(command, check=True, capture_output=True, env=environment)
        for folder in Path("target/criterion").glob("*/*/new"):
            benchmark = json.loads((folder / "benchmark.json").read_text())
            count = (benchmark["throughput"] or {}).get("Elements", 1)
            median = json.loads((folder / "estimates.json").read_text())["median"]["point_estimate"]
            times.setdefault(benchmark["full_id"], []).append(median / count / 1e9)
    each = {name: statistics.median(own) for name, own in times.items()}

    report("Resolve in the library, each name once", each["resolve/lspmu"], "libpfm", each["resolve/peer"], "us", 0.2)
    for group, work in ("read-one", "Read one counter"), ("read-three", "Read three counters"):
        report(work, each[f"{group}/lspmu"], "`read(2)`", each[f"{group}/peer"], "ns", 1.2)


def installed(built: Path, work: Path) -> str:
    """A new copy is whole in the page cache. One that is partly there starts a fifth slower."""
    return str(shutil.copy(built, Path(tempfile.mkdtemp(dir=work))))


def this_machine(lspmu: str, peers: Path) -> None:
    os.environ["LIBPFM_ENCODE_INACTIVE"] = "1"
    name = "spr::INST_RETIRED:ANY_P"
    commands = [lspmu, "resolve", name], [f"{peers}/check_events", name], [lspmu, "--version"], ["true"]
    ours, theirs, start, empty = seconds(*commands, runs=100)
    report("Resolve one name, whole process", ours, "`check_events`", theirs, "ms", 0.6)
    report("`lspmu --version`", start, "`check_events`", theirs, "ms", None)
    report("An empty process", empty, "`check_events`", theirs, "ms", None)
    del os.environ["LIBPFM_ENCODE_INACTIVE"]
    ours, theirs = seconds([lspmu, "list"], [f"{peers}/showevtinfo"], runs=60)
    report("`list`, with no PMU", ours, "`showevtinfo`", theirs, "ms", 1.1)
    ours, theirs = seconds([lspmu, "list"], ["papi_native_avail", "--check"], runs=4)
    report("`list`, with no PMU", ours, "`papi_native_avail --check`", theirs, "ms", None)


def guests(lspmu: str, peers: Path) -> None:
    """With a PMU, `list` opens every event. Only the ratio means anything under emulation."""
    command = [sys.executable, "-B", "tests/guest/speed.py", lspmu, f"{peers}/showevtinfo"]
    for line in subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines():
        machine, ours, theirs, _ = line.split("\t")
        peer, goal = ("`list` on bare metal", 2) if machine.startswith("cloud-") else ("`showevtinfo`", 1.5)
        report(f"`list` in the {machine} guest", float(ours), peer, float(theirs), "ms", goal)


def tracepoints(lspmu: str, perf: Command) -> None:
    if not Path("/sys/kernel/tracing/events").exists():
        subprocess.run(["mount", "-t", "tracefs", "nodev", "/sys/kernel/tracing"], check=True)
    ours, theirs = seconds([lspmu, "list", "sched"], [*perf, "list"], runs=4)
    report("`list sched`, tracepoints marked", ours, "`perf list`", theirs, "ms", 1)
    report_memory("`list`", [lspmu, "list"])


def server(lspmu: str, perf: Command, dump: Path, work: Path) -> None:
    def listing(sysfs: Path) -> Command:
        return [lspmu, "list", "--all", "--sysfs", str(sysfs), "--cpuid", SPR]

    once = listing(unpack(dump, work / "sys/bus/event_source/devices"))
    os.environ.update(SYSFS_PATH=str(work / "sys"), PERF_CPUID=SPR)
    ours, theirs, no_tables = seconds(once, [*perf, "list", "pmu"], [*once[:-1], "none"], runs=6)
    find = [lspmu, "find", *once[3:], "false", "sharing"]
    finding, searching = seconds(find, [*perf, "list", "hitm"], runs=6)
    del os.environ["SYSFS_PATH"], os.environ["PERF_CPUID"]
    report("`find` on a server", finding, "`perf list WORD`", searching, "ms", 0.5)
    report("`list --all` on a server", ours, "`perf list pmu`", theirs, "ms", 0.1)
    report("The same, with no tables", no_tables, "`perf list pmu`", theirs, "ms", None)
    report_memory("`list --all` on a server", once)
    report_memory("`find` on a server", find)
    growth("PMUs", once, listing(unpack(dump, work / "tenfold", copies=10)))


def imported_metrics(lspmu: str, perf: Command, pmu_events: Path, work: Path) -> None:
    """lspmu marks each metric, and perf only lists them. On the server's tree nothing can be opened."""
    subprocess.run([lspmu, "tables", "import", pmu_events], check=True, capture_output=True)
    ours, theirs = seconds([lspmu, "metrics"], [*perf, "list", "metrics"], runs=6)
    report("`metrics` with an import", ours, "`perf list metrics`", theirs, "ms", 1)
    machine = ["--sysfs", str(work / "sys/bus/event_source/devices"), "--cpuid", SPR]
    find = [lspmu, "find", *machine, "false", "sharing"]
    os.environ.update(SYSFS_PATH=str(work / "sys"), PERF_CPUID=SPR)
    ours, theirs = seconds([lspmu, "metrics", *machine], [*perf, "list", "metrics"], runs=6)
    finding, searching = seconds(find, [*perf, "list", "hitm"], runs=6)
    del os.environ["SYSFS_PATH"], os.environ["PERF_CPUID"]
    report("`metrics` with an import, on a server", ours, "`perf list metrics`", theirs, "ms", 1)
    report("`find` with an import, on a server", finding, "`perf list WORD`", searching, "ms", None)
    report_memory("`find` with an import, on a server", find)


def large_tables(lspmu: str, work: Path) -> None:
    def import_model(model: str, events: int, metrics: int) -> Command:
        """Returns the options that choose the model."""
        folder = work / "tree/arch/x86"
        (folder / model).mkdir(parents=True)
        names = [f"E{n // 10}.U{n % 10}" for n in range(events)]
        entries: list[dict[str, object]] = [
            {"EventName": name, "EventCode": n % 256, "UMask": n // 256, "BriefDescription": "Warps."}
            for n, name in enumerate(names)
        ]
        entries += [
            {"MetricName": f"m{n}", "MetricExpr": f"{names[n]} / {names[n + 1]}", "BriefDescription": "Warp rate."}
            for n in range(metrics)
        ]
        (folder / model / "other.json").write_text(json.dumps(entries))
        (folder / "mapfile.csv").write_text(f"GenuineIntel-99-{events},v1,{model},core\n")
        subprocess.run([lspmu, "tables", "import", work / "tree"], check=True, capture_output=True)
        return ["--cpuid", model]

    small, large = import_model("small", 5_000, 500), import_model("large", 50_000, 5_000)
    for command in ["list", "--all"], ["find", "warp"], ["metrics"]:
        growth(f"events and metrics, `{command[0]}`", [lspmu, *command, *small], [lspmu, *command, *large])


def many_names(lspmu: str, work: Path) -> None:
    """The names are all different, and each group that `fit` makes of them is tried."""

    def fit(count: int) -> Command:
        names = work / f"names{count}"
        names.write_text("".join(f"page-faults/name=n{number}/\n" for number in range(count)))
        return ["sh", "-c", f"exec {shlex.quote(lspmu)} fit - <{shlex.quote(str(names))}"]

    growth("names, `fit`", fit(1_600), fit(16_000), runs=1)


def growth(what: str, once: Command, tenfold: Command, runs: int = 4) -> None:
    large, small = seconds(tenfold, once, runs=runs)
    report(f"Ten times the {what}: time", large, "once", small, "s" if large >= 1 else "ms", 12)
    report(f"Ten times the {what}: memory", megabytes(tenfold), "once", megabytes(once), "MB", 12)


def fleet(lspmu: str, work: Path) -> None:
    """Every machine differs from the others in one event, which is the most that there is to keep."""
    command = [lspmu, "snapshot", "--sysfs", str(work / "sys/bus/event_source/devices"), "--cpuid", SPR]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    files = [work / f"node{number}.json" for number in range(FLEET)]
    for number, file in enumerate(files):
        file.write_text(text.replace('"config=0x3f24"', f'"config={0x3F24 + (number << 24):#x}"'))
    start = time.monotonic()
    for file in files:
        json.loads(file.read_bytes())
    parsing = time.monotonic() - start
    start = time.monotonic()
    peak = megabytes([lspmu, "diff", *map(str, files)])
    took = time.monotonic() - start
    report(
        f"`diff` of {FLEET:,} servers, {len(text) // 1000} kB each",
        took,
        "Python only parsing them",
        parsing,
        "s",
        None,
    )
    report("The same: peak memory", peak, "the limit", 200, "MB", 1)


def main() -> None:
    peers, dump, pmu_events = map(Path, sys.argv[1:])
    libraries = peers / "perf/usr/lib/x86_64-linux-gnu"
    perf = [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries), f"{peers}/perf/usr/bin/perf"]
    print("| Work | lspmu | Peer | Ratio | Goal, at most |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ["XDG_DATA_HOME"] = str(work / "data")
        lspmu = installed(peers / "lspmu", work)
        this_machine(lspmu, peers)
        guests(lspmu, peers)
        server(lspmu, perf, dump, work)
        tracepoints(lspmu, perf)
        library()
        report("The stripped binary", Path(lspmu).stat().st_size / 1e6, "the limit", 14, "MB", 1)
        fleet(lspmu, work)
        many_names(lspmu, work)
        # These import tables, which all commands after them would read.
        imported_metrics(lspmu, perf, pmu_events, work)
        large_tables(lspmu, work)


if __name__ == "__main__":
    main()

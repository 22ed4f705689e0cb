"""Usage: compare.py PEERS SERVER PMU_EVENTS. Times whole commands for benches/run, and prints every ratio."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from instructions import count_instructions
from trees import SPR, unpack

ROUNDS = 5
Command = list[str]


def seconds(*commands: Command, runs: int) -> list[float]:
    """The commands alternate, so that a slow spell of the machine falls on all of them."""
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


def report_memory(what: str, command: Command, peer: Command) -> None:
    ours, theirs = (statistics.median(megabytes(each) for _ in range(ROUNDS)) for each in (command, peer))
    report(f"Peak memory of {what}", ours, "perf", theirs, "MB", 1)


def library(peers: Path) -> None:
    environment = os.environ | {"LIBPFM": f"{peers}/libpfm/lib/libpfm.so.4", "LIBPFM_ENCODE_INACTIVE": "1"}
    command = ["cargo", "bench", "-q", "--bench", "library"]
    printed = subprocess.run(command, check=True, capture_output=True, env=environment).stdout
    ours, theirs, floor = map(float, printed.split())
    report("Resolving each name once in the library", ours, "libpfm", theirs, "us", 0.2)
    report("Its floor", floor, "libpfm", theirs, "us", None)


def installed(built: Path, work: Path) -> str:
    """A new copy is whole in the page cache. One that is partly there starts a fifth slower."""
    return str(shutil.copy(built, Path(tempfile.mkdtemp(dir=work))))


def one_name(lspmu: str, peers: Path) -> None:
    os.environ["LIBPFM_ENCODE_INACTIVE"] = "1"
    name = "spr::INST_RETIRED:ANY_P"
    ours, theirs = seconds([lspmu, "resolve", name], [f"{peers}/libpfm/examples/check_events", name], runs=100)
    del os.environ["LIBPFM_ENCODE_INACTIVE"]
    report("One `resolve`, whole process", ours, "`check_events`", theirs, "ms", 1)


def no_match(lspmu: str) -> None:
    listing = [lspmu, "list", "--cpuid", "spr"]
    nothing, whole = (count_instructions(command) / 1e6 for command in ([*listing, "zzzz"], listing))
    report("A pattern that matches nothing", nothing, "the whole listing", whole, "M instructions", 0.25)


def guests(peers: Path) -> None:
    """With a PMU, `list` opens every event. Only the ratio means anything under emulation."""
    goals = {
        "lister": ("`list`", "`lister.c`", "ms", 0.8),
        "opens": ("`list`", "its bare opens", "ms", 2),
        "floor": ("The floor of `list`", "its bare opens", "ms", None),
        "bare-metal": ("`list`", "`list` on bare metal", "ms", 2),
        "libpfm": ("A name of `lister.c`", "libpfm", "us", 1),
        "papi": ("PAPI's start", "libpfm", "ms", 1),
        "papi-instructions": ("PAPI's start", "libpfm", "M instructions", 1),
    }
    command = [sys.executable, "-B", "tests/guest/speed.py", str(peers)]
    for line in subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines():
        machine, peer, ours, theirs = line.split("\t")
        work, other, unit, goal = goals[peer]
        report(f"{work} in the {machine} guest", float(ours), other, float(theirs), unit, goal)


def papi_start(peers: Path, work: Path) -> None:
    """On this machine's own CPU, with no emulation."""
    starts = []
    for side in ("ours", "theirs"):
        (work / side).mkdir()
        shutil.copy(peers / f"{side}.so", work / side / "libpfm.so.4")
        starts.append(["env", f"LD_LIBRARY_PATH={work / side}", str(peers / "papi-start")])
    ours, theirs = seconds(*starts, runs=50)
    report("PAPI's start", ours, "libpfm", theirs, "ms", 1)


def python_region(peers: Path) -> None:
    printed = subprocess.run([peers / "python/bin/python", "benches/region.py"], check=True, capture_output=True).stdout
    ours, theirs = map(float, printed.split())
    report("An open region in Python", ours, "its bare system calls", theirs, "us", 2)


def server(lspmu: str, perf: Command, dump: Path, work: Path) -> None:
    def listing(sysfs: Path) -> Command:
        return [lspmu, "list", "--all", "--sysfs", str(sysfs), "--cpuid", SPR]

    once = listing(unpack(dump, work / "sys/bus/event_source/devices"))
    os.environ.update(SYSFS_PATH=str(work / "sys"), PERF_CPUID=SPR)
    ours, theirs, no_tables = seconds(once, [*perf, "list", "pmu"], [*once[:-1], "none"], runs=6)
    find = [lspmu, "find", *once[3:], "false", "sharing"]
    finding, searching = seconds(find, [*perf, "list", "hitm"], runs=6)
    report("`find` on a server", finding, "`perf list WORD`", searching, "ms", 0.2)
    report("`list --all` on a server", ours, "`perf list pmu`", theirs, "ms", 0.1)
    report("The same, with no tables", no_tables, "`perf list pmu`", theirs, "ms", None)
    report_memory("`list --all` on a server", once, [*perf, "list", "pmu"])
    report_memory("`find` on a server", find, [*perf, "list", "hitm"])
    del os.environ["SYSFS_PATH"], os.environ["PERF_CPUID"]
    growth("PMUs", once, listing(unpack(dump, work / "tenfold", copies=10)))


def imported_metrics(lspmu: str, perf: Command, pmu_events: Path, work: Path) -> None:
    """lspmu marks each metric, and perf only lists them. On the server's tree nothing can be opened."""
    subprocess.run([lspmu, "tables", "import", pmu_events], check=True, capture_output=True)
    ours, theirs = seconds([lspmu, "metrics"], [*perf, "list", "metrics"], runs=6)
    report("`metrics` with an import", ours, "`perf list metrics`", theirs, "ms", 1)
    machine = ["--sysfs", str(work / "sys/bus/event_source/devices"), "--cpuid", SPR]
    os.environ.update(SYSFS_PATH=str(work / "sys"), PERF_CPUID=SPR)
    commands = [lspmu, "metrics", *machine], [*perf, "list", "metrics"]
    ours, theirs = seconds(*commands, runs=6)
    report("`metrics` with an import, on a server", ours, "`perf list metrics`", theirs, "ms", 1)
    report_memory("`metrics` with an import, on a server", *commands)
    del os.environ["SYSFS_PATH"], os.environ["PERF_CPUID"]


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


def main() -> None:
    peers, dump, pmu_events = map(Path, sys.argv[1:])
    libraries = peers / "perf/usr/lib/x86_64-linux-gnu"
    perf = [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries), f"{peers}/perf/usr/bin/perf"]
    print("| Work | lspmu | Peer | Ratio | Goal, at most |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ["XDG_DATA_HOME"] = str(work / "data")
        lspmu = installed(peers / "lspmu", work)
        one_name(lspmu, peers)
        no_match(lspmu)
        guests(peers)
        sizes = [(peers / name).stat().st_size / 1e6 for name in ("ours.so", "theirs.so")]
        report("The size of `libpfm.so`", sizes[0], "libpfm's", sizes[1], "MB", 2)
        papi_start(peers, work)
        python_region(peers)
        server(lspmu, perf, dump, work)
        library(peers)
        many_names(lspmu, work)
        # These import tables, which all commands after them would read.
        imported_metrics(lspmu, perf, pmu_events, work)
        large_tables(lspmu, work)


if __name__ == "__main__":
    main()

"""Metrics have true marks, come out at the rates that x86-64/pmu.c sets, and agree with perf's."""

import json
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from boot import BUILT, CACHE
from check_intel import SHARES
from events import LONG_WORKLOAD
from guest import HERE, ROOT, USER, Guest, Json, cause, is_usable, on_cpu
from sysfs import core_pmus
from tally import Tally

LINUX_EVENTS = CACHE / "x86-64" / "pmu-events" / "arch"
TOP_DOWN = ["retiring", "bad-speculation", "frontend-bound", "backend-bound"]
WITH_IMPORT = ("env", "XDG_DATA_HOME=/tmp/imported")
# perf counts a few at a time, so that every group gets many turns on the counters.
BATCH = 8
# How far a value may be from perf's. Two estimates of multiplexed events are each off by some of their own.
TOLERANCE = 0.05
MULTIPLEXED_TOLERANCE = 0.25


def count(guest: Guest, *arguments: str, before: tuple[str, ...] = (), user: str = ROOT) -> Json:
    result = guest.run(*before, "lspmu", "count", "--json", *arguments, user=user)
    return replace(result, out=result.err.partition("\nwarning")[0]).json()


def rate(bits: int) -> float:
    """How often an ordinary core event happens for each instruction."""
    return (1 + bits % 509) / 1024


def expected_shares(guest: Guest, pmu: str, has_slots: bool, whole_cores: bool) -> list[float]:
    """From 0 to 1, in the order of TOP_DOWN. An instruction takes two cycles."""
    table = guest.machine.last("table")
    if has_slots:
        return list(SHARES.values())
    if table == "amdzen4":
        ops = [rate(0xC1), rate(0x07AA) - rate(0xC1), rate(0x1_0000_01A0), rate(0x1_0000_1EA0)]
        return [each / 12 for each in ops]
    if pmu == "cpu_atom":
        width, codes = (5, (0xC2, 0x71, 0x74)) if table == "alderlake" else (8, (0x02C2, 0x019C, 0x02A4))
        retiring, front, back = (rate(code) / (2 * width) for code in codes)
        return [retiring, 1 - retiring - front - back, front, back]
    share = 1.0
    if "smt" in guest.machine.traits:
        share = 0.5 if whole_cores else (1 + rate(0x023C) / 2) / 2
    retiring, front = rate(0x02C2) / (8 * share), rate(0x019C) / (8 * share)
    wasted = (rate(0x010E) - rate(0x02C2) + 4 * share * rate(0x010D)) / (8 * share)
    return [retiring, wasted, front, 1 - retiring - wasted - front]


def built_in_values(guest: Guest, tally: Tally) -> None:
    pmus = core_pmus(guest)
    for pmu in pmus:
        for user, scope in ((ROOT, ()), (USER, ()), (ROOT, ("-a",))):
            report = count(guest, *scope, "-M", "ipc,topdown", *LONG_WORKLOAD, before=on_cpu(pmu.first_cpu), user=user)
            claim = f"on {pmu.name} as {user} {' '.join(scope)}"
            ipc, *shares = report["metrics"]
            tally.near(ipc["value"], 0.5, 0.01, f"ipc {claim}", ipc)
            tally.equal(ipc["user_only"], user == USER, f"the modes of ipc {claim}", ipc)
            own = [share for share in shares if share["pmu"] in (None, pmu.name)]
            tally.equal([share["name"] for share in own], TOP_DOWN, f"the shares {claim}")
            for share, wanted in zip(own, expected_shares(guest, pmu.name, "slots" in pmu.aliases, bool(scope))):
                tally.near(share["value"], 100 * wanted, 0.02, f"{share['name']} {claim}", share)
            for other in (share for share in shares if share not in own and not scope):
                tally.equal(other["reason"], f"the target never ran on {other['pmu']}", f"the other core {claim}")

    if len(pmus) > 1:
        [retiring] = count(guest, "-C", str(pmus[0].first_cpu), "-M", "retiring", "true")["metrics"]
        tally.equal(retiring["pmu"], pmus[0].name, "only the core type that is watched has an entry", retiring)

    report = count(guest, "-M", "ipc,branch-miss-rate,branch-mpki", *LONG_WORKLOAD)
    tally.equal(len(report["counts"]), 4, "three metrics share their events", report)
    misses, branches = (0xC3, 0xC2) if guest.machine.last("table").startswith("amd") else (0xC5, 0xC4)
    tally.near(report["metrics"][1]["value"], 100 * rate(misses) / rate(branches), 0.01, "branch-miss-rate", report)
    tally.near(report["metrics"][2]["value"], 1000 * rate(misses), 0.01, "branch-mpki", report)

    rates = {event: float(rate) for event, rate, _ in map(str.split, guest.machine.values("rate"))}
    [power] = count(guest, "-M", "power", "sleep", "1")["metrics"]
    tally.near(power["value"], rates["power/energy-pkg/"], 0.1, "power", power)


def top_down_bar(guest: Guest, tally: Tally) -> None:
    """A terminal shows what the README does. A pipe gets the advice, and no bar."""
    readme = (HERE.parent.parent / "README.md").read_text()
    typed, shown = readme.split("<!-- Checked in the guest -->\n```text\n$ ")[1].split("```")[0].split("\n", 1)
    on_terminal = guest.run("env", "NO_COLOR=1", "on-terminal", "80", *typed.split(), user=USER).out.replace("\r", "")
    tally.expect(all(part in on_terminal for part in shown.split("...\n")), "the README's output", on_terminal)
    shares = ("lspmu", "count", "-M", "topdown", *LONG_WORKLOAD)
    tally.expect("█" in guest.run("on-terminal", "80", *shares).out, "the bar of the four shares")
    piped = guest.run(*shares).err
    tally.expect("Next: The core waits for data" in piped and "█" not in piped, "the advice in a pipe", piped)


def metric_marks(guest: Guest, tally: Tally) -> None:
    """`metrics` and a snapshot agree, and just the usable metrics can be counted."""
    for user in (ROOT, USER):
        metrics = guest.lspmu("metrics", user=user)["metrics"]
        names = ",".join(metric["name"] for metric in metrics)
        guest.run("lspmu", "snapshot", "-o", f"/tmp/metrics-{user}.json", user=user)
        recorded = guest.lspmu("metrics", "--snapshot", f"/tmp/metrics-{user}.json")["metrics"]
        _, checked = guest.check(names, user=user)
        values = count(guest, "-M", names, "true", user=user)["metrics"]
        for metric, then, probe, value in zip(metrics, recorded, checked, values, strict=True):
            claim, own = f"{metric['name']} as {user}", metric["probe"]
            tally.equal(then["probe"], own, f"the recorded mark of {claim}")
            tally.equal((probe["status"], cause(probe)), (own["status"], cause(own)), f"the check of {claim}", probe)
            needs_cpus = own["task"] is False and cause(value["probe"] or own) == "mixed-scopes"
            tally.equal(value["probe"] is None or needs_cpus, is_usable(own), f"{claim} can be counted", value)

    # A clock counts kernel mode too, so cycles in user mode alone would give too low a frequency.
    _, [ghz] = guest.check("ghz", user=USER)
    tally.equal((ghz["status"], ghz["remedy"]["paranoid"]), ("denied", 1), "ghz as an ordinary user", ghz)
    for command in ghz["remedy"]["commands"]:
        guest.follow(command)
    [value] = count(guest, "-M", "ghz", *LONG_WORKLOAD, user=USER)["metrics"]
    tally.expect(bool(value["value"]), "the fix makes ghz count", value)


def import_metrics(guest: Guest) -> list[Json]:
    """Imports the kernel's files for the guest's CPU, and gives the metrics in them."""
    table = guest.machine.last("table")
    with tempfile.TemporaryDirectory() as work:
        arch = Path(work, "arch")
        shutil.copytree(LINUX_EVENTS / "x86" / table, arch / "x86" / table)
        rows = (LINUX_EVENTS / "x86" / "mapfile.csv").read_text().splitlines()
        (arch / "x86" / "mapfile.csv").write_text("".join(f"{row}\n" for row in rows if f",{table}," in row))
        command = [str(BUILT / "x86-64" / "bin" / "lspmu"), "tables", "import", work]
        subprocess.run(command, env={"XDG_DATA_HOME": work}, check=True, capture_output=True)
        guest.must("mkdir -p /tmp/imported/lspmu")
        guest.write("/tmp/imported/lspmu/linux.tables", Path(work, "lspmu", "linux.tables").read_bytes())
    files = sorted(file for file in (LINUX_EVENTS / "x86" / table).glob("*.json") if file.name != "metricgroups.json")
    return [entry for file in files for entry in json.loads(file.read_text()) if "MetricExpr" in entry]


def by_perf(guest: Guest, names: list[str], workload: tuple[str, ...] = LONG_WORKLOAD) -> dict[str, float]:
    result = guest.run("perf", "stat", "-j", "--metric-no-threshold", "-M", ",".join(names), *workload)
    rows = [json.loads(line) for line in result.err.splitlines() if line.startswith("{")]
    values = {row["metric-unit"].split()[-1]: row["metric-value"] for row in rows if row.get("metric-unit")}
    return {name: float(value) for name, value in values.items() if value not in ("none", "nan", "-nan")}


def steadily_by_perf(guest: Guest, name: str) -> float:
    """perf's estimate from a short run varies by a third, since emulated instructions take no fixed time."""
    workload = ("workload", str(4 * int(LONG_WORKLOAD[1])))
    return statistics.median(by_perf(guest, [name], workload)[name] for _ in range(5))


def by_lspmu(guest: Guest, names: list[str]) -> list[Json]:
    # With the event, it runs the command even if no metric can be counted.
    options = ("-e", "duration_time", "-M", ",".join(f"vendor::{name}" for name in names))
    metrics: list[Json] = count(guest, *options, *LONG_WORKLOAD, before=WITH_IMPORT)["metrics"]
    # The made-up rates give shares that cannot be, which perf prints.
    return [metric | {"value": metric.get("out_of_range", metric["value"])} for metric in metrics]


def is_near(got: float | None, wanted: float, tolerance: float = TOLERANCE) -> bool:
    return got is not None and abs(got - wanted) <= tolerance * abs(wanted)


def vendor_metrics(guest: Guest, tally: Tally) -> None:
    written = import_metrics(guest)
    listed = guest.run(*WITH_IMPORT, "lspmu", "metrics", "--json").json()["metrics"]
    marks = {metric["name"]: metric["probe"] for metric in listed if metric["source"] == "vendor"}
    tally.equal(sorted(marks), sorted({metric["MetricName"] for metric in written}), "the imported metrics")
    tally.equal([name for name, probe in marks.items() if cause(probe) == "formula"], [], "faulty formulas")

    # Rates over time differ from run to run under emulation, and so do totals, the uncore and the kernel's share.
    def is_steady(formula: str) -> bool:
        is_timed = any(word in formula.lower() for word in ("time", "tsc", "freq", "unc_", "cstate", "msr", "umc_"))
        is_by_mode = ":k" in formula or ":u" in formula
        return ("/" in formula or "d_ratio" in formula) and not is_timed and not is_by_mode

    steady = sorted(metric["MetricName"] for metric in written if is_steady(metric["MetricExpr"]))
    least = int(guest.machine.last("agrees-with-perf"))
    chosen = steady[:: max(1, len(steady) // (3 * least // 2))]
    agreed = 0
    for start in range(0, len(chosen), BATCH):
        names = chosen[start : start + BATCH]
        theirs = by_perf(guest, names)
        for metric in by_lspmu(guest, names):
            wanted = theirs.get(metric["name"])
            if wanted and metric["unit"] == "%" and -1 <= wanted < 0:
                tally.equal(metric["value"], 0, "a share that is within a point below 0 is put at 0", metric)
                continue
            # Under emulation, multiplexed events give rough estimates. So one that differs is counted alone.
            if wanted and metric["value"] is not None and not is_near(metric["value"], wanted):
                [metric], wanted = by_lspmu(guest, [metric["name"]]), steadily_by_perf(guest, metric["name"])
                tolerance = MULTIPLEXED_TOLERANCE if metric["running"] < 0.99 else TOLERANCE
                tally.expect(is_near(metric["value"], wanted, tolerance), f"perf has {wanted}", metric)
            agreed += bool(wanted and is_near(metric["value"], wanted))
    tally.note(f"{agreed} of {len(chosen)} metrics have a value that is not 0 and is within 5% of perf's")
    tally.expect(agreed >= least, f"at least {least} metrics agree with perf")


def mixed_scopes(guest: Guest, tally: Tally) -> None:
    """A package's C-state over a task's cycles has no meaning. Over all CPUs' it has."""
    import_metrics(guest)
    name = "C6_Pkg_Residency"
    [probe] = (each["probe"] for each in guest.run(*WITH_IMPORT, "lspmu", "check", "--json", name).json()["results"])
    tally.equal((probe["status"], probe["task"]), ("count", False), f"the mark of {name}", probe)
    for scope, has_value in (((), False), (("-C", "0"), False), (("-a",), True)):
        _, metric = count(guest, *scope, "-M", f"ipc,{name}", *LONG_WORKLOAD, before=WITH_IMPORT)["metrics"]
        tally.equal((metric["value"] is not None, metric["reason"] is None), (has_value,) * 2, f"{scope}", metric)

    rates = {event: float(rate) for event, rate, _ in map(str.split, guest.machine.values("rate"))}
    [power] = count(guest, "-a", "-M", "tma_info_system_power", "sleep", "1", before=WITH_IMPORT)["metrics"]
    tally.near(power["value"], 2 * rates["power/energy-pkg/"], 0.1, "the vendor's power of package and DRAM", power)

"""Under stress `lspmu count` gives the right value, an estimate that says so, or none with the reason."""

import csv

from check_count_options import CGROUPS, WORKLOAD, expect_workloads, reports
from check_metrics import WITH_IMPORT, count, import_metrics
from events import LONG_INSTRUCTIONS, LONG_WORKLOAD
from guest import USER, Guest, Json, cause
from tally import Tally

ON_BOTH_CPUS = f"sh -c 'taskset -c 0 {WORKLOAD}; taskset -c 1 {WORKLOAD}'"
BRIEFLY_ON_BOTH_CPUS = "sh -c 'taskset -c 0 workload 2000000; taskset -c 1 workload 2000000'"


def expect_partial(tally: Tally, report: Json, words: str, claim: str) -> None:
    """No count of the report has a value, and nothing is made from any."""
    for each in report["counts"]:
        is_explained = any(words in note for note in each["notes"])
        tally.expect(each["value"] is None and each.get("at_least") == each["raw"] and is_explained, claim, each)
    tally.equal(report["ratios"], [], f"the ratios, {claim}")
    for metric in report["metrics"]:
        tally.expect(metric["value"] is None and words in metric["reason"], f"{metric['name']}, {claim}", metric)


def held_core_type(guest: Guest, tally: Tally) -> None:
    """Another profiler holds every counter of the efficient core, but for those of instructions."""
    held = ",".join(f"cpu_atom/event=0x24,umask={umask}/" for umask in range(1, 7))
    hold = f"perf stat -o /dev/null -C 1 -e '{{{held}}}:D' --"
    for target, words in (("", "no counter of `cpu_atom`"), ("-a", "on CPU 1")):
        [report] = reports(guest, f"{target} -e branches:u -M ipc {ON_BOTH_CPUS}", before=hold)
        [ipc], report["metrics"] = report["metrics"], []
        tally.expect(ipc["value"] is None or abs(ipc["value"] - 0.5) < 0.01, f"ipc with `{target}`", ipc)
        report["counts"] = report["counts"][:1]
        expect_partial(tally, report, words, f"a held core type, with `{target}`")
    [report] = reports(guest, f"-e branches:u,branches:uD {WORKLOAD}", before=f"{hold} taskset -c 0")
    tally.expect(all(each["value"] for each in report["counts"]), "a task that keeps off that core", report["counts"])
    # The kernel loses the time of a short task that exits while its group has no counters.
    for _ in range(4):
        [report] = reports(guest, f"-e branches:u {BRIEFLY_ON_BOTH_CPUS}", before=hold)
        expect_partial(tally, report, "no counter of `cpu_atom`", "a held core type, and short tasks")
    text = guest.must(f"{hold} lspmu count -e branches:u {ON_BOTH_CPUS} 2>&1")
    tally.expect("at least " in text, "the text of a partial count", text)


def one_core_type(guest: Guest, tally: Tally) -> None:
    """The share of the time that an event of one core type covers is the one that perf gives."""
    events = "-e cpu_core/instructions/u,cpu_atom/instructions/u,instructions:u"
    rows = guest.must(f"lspmu count -x, {events} {ON_BOTH_CPUS} 2>&1").splitlines()
    in_csv = csv.DictReader(guest.must(f"lspmu count --csv {events} {ON_BOTH_CPUS} 2>&1").splitlines())
    for shares in ([float(row.split(",")[4]) / 100 for row in rows], [float(row["running"]) for row in in_csv]):
        holds = 0.05 < shares[0] < 0.95 and abs(shares[0] + shares[1] - 1) < 0.01 and shares[2] > 0.999
        tally.expect(holds, "the shares of the core types", shares)
    # Clocks that keep another time than the counters drift from them at each switch.
    hopping = "sh -c 'for i in $(seq 200); do taskset -p $((i % 2 + 1)) $$; done >/dev/null'"
    [report] = reports(guest, f"-e instructions:u {hopping}")
    [hops] = report["counts"]
    tally.equal(hops["value"], hops["raw"], "a task that always has a counter is not scaled", hops)


def hotplug(guest: Guest, tally: Tally) -> None:
    switch = "/sys/devices/system/cpu/cpu1/online"
    off, on, work = f"echo 0 >{switch}", f"echo 1 >{switch}", f"taskset -c 1 {WORKLOAD}"
    options = "-a -e '{cycles:u,instructions:u}' -M ipc"
    try:
        [report] = reports(guest, f"{options} sh -c '{work}; {off}'")
        expect_partial(tally, report, "CPU 1 went offline", "a CPU goes offline")
        if guest.must("uname -r").startswith("6.1."):
            seen = report["counts"][1]["raw"]
            tally.expect(seen < LONG_INSTRUCTIONS / 10, "this kernel gives a member's count only for CPU 0", seen)
        else:
            expect_workloads(tally, report["counts"][1]["raw"], 1, "what was seen before that")
        [report] = reports(guest, f"{options} sh -c '{on}; {work}; {off}'")
        expect_partial(tally, report, "CPU 1 came online", "a CPU comes and goes")
        [report] = reports(guest, f"-C 0 -e instructions:u sh -c '{on}; {work}'")
        tally.expect(report["counts"][0]["value"] is not None, "a CPU that is not watched comes", report["counts"])
        [report] = reports(guest, f"{options} sh -c '{off}; {on}; {work}'")
        expect_partial(tally, report, "CPU 1 went offline", "a CPU goes and comes")
        [report] = reports(guest, f"-e instructions:u sh -c '{off}; {on}; {work}'")
        expect_workloads(tally, report["counts"][0]["value"], 1, "a task, as a CPU goes and comes")

        # Later intervals and later runs have counters on it.
        guest.must(off)
        intervals = reports(guest, f"-a -I 300 -e instructions:u sh -c '{on}; sleep 3; {work}; sleep 0.4'")
        values = [interval["counts"][0]["value"] for interval in intervals]
        tally.expect(None in values and values[-1] is not None, "only the interval of the change is partial", values)
        tally.expect(sum(filter(None, values)) > LONG_INSTRUCTIONS, "the intervals after it have the work", values)
        guest.must(off)
        [report] = reports(guest, f"-a -r 2 -e instructions:u sh -c '{on}; {work}'")
        first, second = (run["counts"][0]["value"] for run in report["runs"])
        tally.equal((first, report["counts"][0]["value"]), (None, second), "the runs and their mean", report["counts"])
        expect_workloads(tally, second, 1, "the second run")
    finally:
        guest.must(on)


def setuid_child(guest: Guest, tally: Tally) -> None:
    guest.must("mkdir -p /tmp/setuid; cp /bin/workload /tmp/setuid/; chmod 4755 /tmp/setuid/workload")
    for folder, is_seen in (("/bin", True), ("/tmp/setuid", False)):
        report = count(guest, "-e", "page-faults", "sh", "-c", f"{WORKLOAD}; {folder}/workload 1 2000; true", user=USER)
        if is_seen:
            [faults] = report["counts"]
            tally.expect(faults["value"] > 2000 and not faults["notes"], "an ordinary child is counted", faults)
        else:
            expect_partial(tally, report, "`workload`, which is setuid", "a setuid child")


def denied_events(guest: Guest, tally: Tally) -> None:
    guest.set_tracefs("forbidden")
    counts = count(guest, "-e", "instructions,sched:sched_switch,cycles", *LONG_WORKLOAD, user=USER)["counts"]
    got = [each["value"] is not None or cause(each["probe"]) for each in counts]
    tally.equal(got, [True, "tracefs", True], "a list with a tracepoint that cannot be read", counts)
    rows = guest.run("lspmu", "count", "-x,", "-e", "cycles:k,faults", "true", user=USER).err
    tally.expect(rows.startswith("<not counted>,,cycles:k,") and "# cycles:k is denied" in rows, "-x", rows)


def cgroup_subtree(guest: Guest, tally: Tally) -> None:
    """Only `/outer` is mounted. It has a child that is called as it is, and that does no work."""
    guest.must(f"grep -q cgroup2 /proc/mounts || mount -t cgroup2 none {CGROUPS}")
    guest.must(f"echo +pids >{CGROUPS}/cgroup.subtree_control; mkdir -p {CGROUPS}/outer/job {CGROUPS}/outer/outer")
    script = f'mount --bind {CGROUPS}/outer {CGROUPS} && exec "$@"'
    before = f"unshare -m sh -c '{script}' -"
    work = f"sh -c 'echo $$ >{CGROUPS}/job/cgroup.procs; {WORKLOAD}'"
    for name in ("/outer", "/outer/job", "job", f"{CGROUPS}/job"):
        [report] = reports(guest, f"-G {name} -e instructions:u {work}", before=before)
        expect_workloads(tally, report["counts"][0]["value"], 1, f"-G {name}")
    for name in ("/", "/job"):
        refusal = guest.shell(f"{before} lspmu count -G {name} true")
        tally.expect(refusal.status == 2 and "only `/outer`" in refusal.err, f"-G {name} is out of reach", refusal)


def consistent_metrics(guest: Guest, tally: Tally) -> None:
    """The made-up rates put many of the vendor's shares out of range, and their events are multiplexed."""
    import_metrics(guest)
    report = count(guest, "-M", "TopdownL1,TopdownL2,TopdownL3", *LONG_WORKLOAD, before=WITH_IMPORT)
    names = [each["input"] for each in report["counts"]]
    tally.equal(len(names), len(set(names)), "each event is shown once", names)
    tally.expect(any("--exact" in note for note in report["notes"]), "the report points to --exact", report["notes"])
    shares = {metric["name"]: metric for metric in report["metrics"] if metric["unit"] == "%"}
    for share in shares.values():
        tally.expect(share["value"] is None or 0 <= share["value"] <= 100, "a share is possible", share)
    tally.expect(any("out_of_range" in share for share in shares.values()), "some formula is out of range")
    bounds = {"tma_dram_bound": 10, "tma_l2_bound": 5, "tma_l3_bound": 5, "tma_store_bound": 20}
    are_parents_over = shares["tma_memory_bound"]["value"] > 20 and shares["tma_backend_bound"]["value"] > 20
    for name, bound in bounds.items():
        wanted = None if shares[name]["value"] is None else are_parents_over and shares[name]["value"] > bound
        tally.equal(shares[name]["over_threshold"], wanted, f"the threshold of {name}", shares[name])

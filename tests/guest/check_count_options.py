"""`lspmu count` by interval, CPU, socket, thread and cgroup gives the known rates, in the columns that perf gives."""

import json
import re
from dataclasses import replace

from events import LONG_INSTRUCTIONS, LONG_WORKLOAD
from guest import Guest, Json
from sysfs import core_pmus
from tally import Tally

# Starting a shell and the other programs takes up to a million instructions more.
TOLERANCE = 0.02
# The guest works out its clock's speed from the host's at boot, and not exactly.
CLOCK_TOLERANCE = 0.15
WORKLOAD = " ".join(LONG_WORKLOAD)
CGROUPS = "/sys/fs/cgroup"


def reports(guest: Guest, arguments: str, before: str = "") -> list[Json]:
    """The report of `lspmu count`, or one for each interval."""
    guest.must(f"{before} lspmu count --json -o /tmp/report {arguments}")
    result = guest.shell("cat /tmp/report")
    if "-I" in arguments.split():
        return [json.loads(line) for line in result.out.splitlines()]
    return [replace(result, command=arguments).json()]


def expect_workloads(tally: Tally, instructions: float, workloads: int, claim: str) -> None:
    tally.near(instructions, workloads * LONG_INSTRUCTIONS, TOLERANCE, claim)


def count_intervals(guest: Guest, tally: Tally) -> None:
    for pmu in core_pmus(guest):
        command = f"taskset -c {pmu.first_cpu} sh -c '{WORKLOAD}; sleep 0.7; {WORKLOAD}'"
        [whole] = reports(guest, f"-e instructions:u {command}")
        intervals = reports(guest, f"-I 200 -e instructions:u {command}")
        counts = [interval["counts"][0] for interval in intervals]
        tally.expect(all(count["value"] is not None for count in counts), "every interval has a count", counts)
        tally.expect(any(count["value"] == 0 for count in counts), "a sleep counts 0", counts)
        total = sum(count["raw"] for count in counts)
        expect_workloads(tally, total, 2, f"the intervals on {pmu.name}")
        tally.near(total, whole["counts"][0]["raw"], 0.001, f"the intervals on {pmu.name}, against one count")


def count_by_cpu(guest: Guest, tally: Tally) -> None:
    for pmu in core_pmus(guest):
        own, pinned = f"{pmu.name}/instructions/u", f"taskset -c {pmu.first_cpu} {WORKLOAD}"
        if guest.machine.architecture == "arm64":
            own = f"{pmu.name}/inst_retired/u"
        for target in ("", "-a"):
            [report] = reports(guest, f"{target} -A -e instructions:u,{own} {pinned}")
            by_cpu = {part["cpu"]: [count["raw"] for count in part["counts"]] for part in report["cpus"]}
            tally.equal(sorted(by_cpu), list(range(guest.machine.cpu_count)), f"the CPUs of `{target} -A`")
            tally.equal(sum(counts[0] for counts in by_cpu.values()), report["counts"][0]["raw"], "the sum of the CPUs")
            # With -a, lspmu's own work is counted too.
            for count in by_cpu[pmu.first_cpu]:
                tally.expect(1 <= count / LONG_INSTRUCTIONS < 1.2, f"`{target} -A` on {pmu.name}", by_cpu)
            has_own = [cpu for cpu, counts in by_cpu.items() if len(counts) == 2]
            is_hybrid = "hybrid" in guest.machine.traits
            tally.equal(has_own, [pmu.first_cpu] if is_hybrid else sorted(by_cpu), f"the CPUs that have {own}")


def count_tasks(guest: Guest, tally: Tally) -> None:
    """Two shells each run the workload once they are told to, one on the first CPU and one on the last."""
    cpus = (0, guest.machine.cpu_count - 1)
    guest.must(f"grep -q cgroup2 /proc/mounts || mount -t cgroup2 none {CGROUPS}; mkdir -p {CGROUPS}/job/step")
    refusal = guest.run("lspmu", "count", "-G", "job", "true")
    tally.expect(refusal.status == 0 or "cgroup.subtree_control" in refusal.err, "a new cgroup2 is explained", refusal)
    guest.must(f"echo +pids >{CGROUPS}/cgroup.subtree_control")
    guest.must("rm -f /tmp/go* /tmp/done*; mkfifo /tmp/go0 /tmp/go1 /tmp/done0 /tmp/done1")
    pids = []
    for number, cpu in enumerate(cpus):
        loop = f"while read -r _ </tmp/go{number}; do {WORKLOAD}; echo >/tmp/done{number}; done"
        pids.append(guest.must(f"taskset -c {cpu} sh -c '{loop}' >/dev/null 2>&1 </dev/null 3<&- & echo $!").strip())
    guest.must(f"echo {pids[0]} >{CGROUPS}/job/cgroup.procs; echo {pids[1]} >{CGROUPS}/job/step/cgroup.procs")
    both = "sh -c 'for n in 0 1; do echo >/tmp/go$n; read -r _ </tmp/done$n; done'"
    targets = {f"-p {pids[0]},{pids[1]}": 2, f"-t {pids[1]}": 1, "-G job": 2, f"-G {CGROUPS}/job/step": 1}
    if cpus[0] != cpus[1]:
        targets[f"-G /job -C {cpus[1]}"] = 1
    try:
        for target, workloads in targets.items():
            [report] = reports(guest, f"{target} -e '{{instructions:u,task-clock}}' {both}")
            expect_workloads(tally, report["counts"][0]["raw"], workloads, target)
            tally.expect(report["counts"][0]["running"] > 0.9, f"{target} runs nearly all the time", report["counts"])
        rows = guest.must(f"perf stat -x, -a -e instructions:u -G job {both} 2>&1").splitlines()
        theirs = sum(float(row.split(",")[0]) for row in rows if row[:1].isdigit())
        expect_workloads(tally, theirs, 2, "-G job, by perf")
        [report] = reports(guest, f"-G job -e user_time,system_time,cpu-clock {both}")
        user, system, clock = (count["value"] for count in report["counts"])
        tally.near(user + system, clock * 1e6, 0.3, "a cgroup's CPU time, against its clock")
    finally:
        guest.shell(f"kill {' '.join(pids)}")


def count_by_socket(guest: Guest, tally: Tally) -> None:
    """CPUs 0 and 1 are one package, and CPUs 2 and 3 another."""
    rates = {event: float(rate) for event, rate, _ in map(str.split, guest.machine.values("rate"))}
    energy = "power/energy-pkg/"
    for target, cpus_by_socket in (("-a", {0: "0-1", 1: "2-3"}), ("-C 2-3", {1: "2-3"})):
        [report] = reports(guest, f"{target} --per-socket -e {energy},cpu-clock sleep 2")
        tally.equal({part["socket"]: part["cpus"] for part in report["sockets"]}, cpus_by_socket, f"sockets, {target}")
        for part in report["sockets"]:
            for count, rate in zip(part["counts"], (rates[energy], 2000), strict=True):
                tally.near(count["rate"], rate, CLOCK_TOLERANCE, f"{count['input']} of socket {part['socket']}")
    [report] = reports(guest, f"-a -A -e {energy} true")
    tally.equal([part["cpu"] for part in report["cpus"] if part["counts"]], [0, 2], "the CPUs that read the energy")
    [report] = reports(guest, f"--per-socket -e instructions:u taskset -c 3 {WORKLOAD}")
    expect_workloads(tally, report["sockets"][1]["counts"][0]["raw"], 1, "a command's second socket")
    expect_columns_of_perf(guest, tally, f"-a --per-socket -e {energy},instructions:u")


def own_counts(guest: Guest, tally: Tally) -> None:
    """The library: events do not count each other's calls, and one set of counters serves many commands."""
    for pmu in core_pmus(guest):
        apart, runs = map(json.loads, guest.must(f"taskset -c {pmu.first_cpu} own-counts").splitlines())
        tally.expect(apart[0] > 0 and len(set(apart)) == 1, f"events given apart agree on {pmu.name}", apart)
        for instructions in (min(runs), max(runs)):
            tally.near(instructions, 1_000_000, 0.05, f"each command's count on {pmu.name}", runs)


def count_columns(guest: Guest, tally: Tally) -> None:
    expect_columns_of_perf(guest, tally, "-e cycles:u,instructions:u,task-clock")
    rows = guest.must(f"lspmu count -x, -e cycles:u,instructions:u {WORKLOAD} 2>&1")
    tally.expect(",0.50,insn per cycle" in rows, "an instruction takes two cycles", rows)
    expect_columns_of_perf(guest, tally, "-r 2 -a -A -e cycles:u,instructions:u")


def expect_columns_of_perf(guest: Guest, tally: Tally, options: str) -> None:
    """The same rows, but for their counts, their times and the derived figure, in which releases of perf differ."""

    def shapes(tool: str) -> list[str]:
        rows = guest.must(f"{tool} -x, {options} {WORKLOAD} 2>&1").splitlines()
        return [re.sub(r"(?<!S\d,)(?<=,)[\d.]+|^[\d.]+", "9", row.rsplit(",", 2)[0]) for row in rows]

    tally.equal(shapes("lspmu count"), shapes("perf stat"), f"the rows of `-x, {options}`")

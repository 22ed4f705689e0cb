"""`lspmu count --exact` multiplexes nothing, and perf's flags give what they give in perf."""

import json
import re

from check_count_options import CGROUPS, WORKLOAD, expect_columns_of_perf, expect_workloads, reports
from check_metrics import rate
from events import LONG_INSTRUCTIONS
from guest import USER, Guest, Json
from sysfs import core_pmus
from tally import Tally

SHORT_WORKLOAD = "workload 2000000"
EVENTS = 40


def exact_counts(guest: Guest, tally: Tally) -> None:
    pmu = core_pmus(guest)[0]
    pinned = f"taskset -c {pmu.first_cpu}"
    configs = [0xC4 | umask << 8 for umask in range(1, EVENTS + 1)]
    events = ",".join(f"{pmu.name}/r{config:x}/u" for config in configs)
    # As many as fit in one group beside the instructions, by the kernel's own account.
    room = next(
        size - 1
        for size in range(2, EVENTS)
        if "<not" in guest.shell(f"{pinned} perf stat -x, -e {group_of(pmu.name, configs[:size])} {SHORT_WORKLOAD}").err
    )
    for before in (pinned, f"{pinned} as-user {USER}"):
        guest.must("rm -f /tmp/report")
        [report] = reports(guest, f"--exact -e {events} {SHORT_WORKLOAD} </dev/null", before=before)
        tally.equal(report["passes"], -(-EVENTS // room), f"the passes for {EVENTS} events, {room} at a time")
        tally.equal(len(set(report["pass_instructions"])), 1, "different numbers of instructions", report["notes"])
        for count, config in zip(report["counts"], configs, strict=True):
            tally.equal((count["running"], count["estimate"]), (1, False), "an exact count", count)
            tally.near(count["value"], report["pass_instructions"][0] * rate(config), 0.005, count["input"])
        tally.equal(report["notes"], [], "the notes on passes that are alike")
    guest.must("rm /tmp/report")

    for target in ("", "-a", "-r 2", "-A"):
        [report] = reports(
            guest, f"--exact {target} -e {events},faults -M ipc,mpki,branch-miss-rate {SHORT_WORKLOAD}", before=pinned
        )
        counted = [each for each in report["counts"] + report["metrics"] if each["probe"] is None]
        tally.expect(
            all(each["running"] in (1, None) for each in counted), f"nothing is multiplexed with `{target}`", report
        )
        tally.near(report["metrics"][0]["value"], 0.5, 0.01, f"ipc with `{target}`", report["metrics"][0])

    growing = "sh -c 'echo 0000 >>/tmp/size; workload $(($(wc -c </tmp/size) * 100000))'"
    fails_once = f"sh -c 'mkdir /tmp/once && exit 3; {SHORT_WORKLOAD}' 2>/dev/null"
    for options, words in (
        ("", "warning: the passes differ"),
        ("-x,", "# the passes differ"),
        ("--csv", "passes differ"),
    ):
        text = guest.must(f"rm -f /tmp/size; lspmu count --exact {options} -e {events} {growing} 2>&1")
        tally.expect(words in text and ("pass 2 of" in text) == (not options), f"passes that differ, `{options}`", text)
    guest.shell(f"rm -rf /tmp/once; {pinned} lspmu count --json -o /tmp/report --exact -e {events} {fails_once}")
    for count in guest.shell("cat /tmp/report").json()["counts"]:
        tally.equal(count["value"] is None, count["pass"] == 0, "only the pass that failed has no counts", count)


def group_of(pmu: str, configs: list[int]) -> str:
    return f"'{{{pmu}/instructions/u," + ",".join(f"{pmu}/r{config:x}/u" for config in configs) + "}'"


def objects_of(guest: Guest, tool: str, options: str) -> list[Json]:
    rows = guest.must(f"{tool} stat -j --log-fd 5 {options} 5>&1 2>/dev/null").splitlines()
    return [json.loads(row) for row in rows]


def perf_flags(guest: Guest, tally: Tally) -> None:
    guest.must(f"grep -q cgroup2 /proc/mounts || mount -t cgroup2 none {CGROUPS}")
    guest.must(f"echo +pids >{CGROUPS}/cgroup.subtree_control; mkdir -p {CGROUPS}/once {CGROUPS}/twice")
    enter = f"echo $$ >{CGROUPS}/{{}}/cgroup.procs"
    in_cgroups = f"sh -c '{enter.format('once')}; {WORKLOAD}; {enter.format('twice')}; {WORKLOAD}; {WORKLOAD}'"
    three = "-e instructions:u,instructions:u,cycles:u"
    for options in (
        f"-e instructions:u,cycles:u {WORKLOAD}",
        f"-r 2 -e instructions:u {WORKLOAD}",
        f"-a --per-core -e instructions:u taskset -c 1 {WORKLOAD}",
        f"-a --per-socket -e instructions:u {WORKLOAD}",
        f"-a -A -I 100000 -e instructions:u taskset -c 0 {WORKLOAD}",
        f"-a {three} -G once,twice {in_cgroups}",
        f"-a {three} -G ,twice,once {in_cgroups}",
        f"-a -e instructions:u,cycles:u --for-each-cgroup once,twice {in_cgroups}",
        f"-D 2500 -e instructions:u sh -c '{WORKLOAD}; sleep 3; {WORKLOAD}'",
        f"--no-inherit -e instructions:u sh -c '{WORKLOAD}; exec {WORKLOAD}'",
    ):
        ours, theirs = (objects_of(guest, tool, options) for tool in ("lspmu", "perf"))
        tally.equal([shape(row) for row in ours], [shape(row) for row in theirs], f"the objects of `{options}`")
        for own, other in zip(ours, theirs):
            difference = abs(float(own["counter-value"]) - float(other["counter-value"]))
            tally.expect(difference < 0.03 * LONG_INSTRUCTIONS, f"the value with `{options}`", own, other)
    expect_columns_of_perf(guest, tally, "-a --per-core -e instructions:u,power/energy-pkg/")
    expect_columns_of_perf(guest, tally, "-a -I 100000 -e instructions:u")

    [report] = reports(guest, f"-G once,twice -M ipc -e instructions:u {in_cgroups}")
    for count, workloads in zip(report["counts"], (1, 2)):
        expect_workloads(tally, count["value"], workloads, f"the event of {count['cgroup']}")
    tally.equal(
        [(ipc["cgroup"], round(ipc["value"], 2)) for ipc in report["metrics"]], [("once", 0.5), ("twice", 0.5)], "ipc"
    )

    # perf 7.3 shows a part of each pair of events that its -d adds.
    our_rows, their_rows = (guest.must(f"{tool} stat -x, -ddd {WORKLOAD} 2>&1") for tool in ("lspmu", "perf"))
    for event in re.findall(r",,((?:L1|LLC|[di]TLB)-[a-z-]+),", their_rows):
        tally.expect(
            re.search(rf"^\d+,,{event},", our_rows, re.MULTILINE) is not None, f"-ddd counts {event}", our_rows
        )


def shape(row: Json) -> list[tuple[str, object]]:
    """The members in their order, without the figures that differ from run to run, or by perf's release."""
    varying = ("counter-value", "event-runtime", "interval", "variance")
    return [(key, type(value) if key in varying else value) for key, value in row.items() if "metric" not in key]

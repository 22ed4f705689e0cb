"""Counting with what only Intel's cores have: top-down events, and two core types."""

import re

import perf
from events import LONG_INSTRUCTIONS, LONG_WORKLOAD
from guest import USER, Guest, is_usable
from sysfs import core_pmus
from tally import Tally

SLOTS_AN_INSTRUCTION = 12
# Each one's share of the slots, from register 0x329 in machines/intel.common.
SHARES = {
    "topdown-retiring": 0x40 / 0xFF,
    "topdown-bad-spec": 0x1A / 0xFF,
    "topdown-fe-bound": 0x33 / 0xFF,
    "topdown-be-bound": 0x72 / 0xFF,
}
TOLERANCE = 0.01


def top_down(guest: Guest, tally: Tally) -> None:
    [pmu] = (pmu for pmu in core_pmus(guest) if "slots" in pmu.aliases)
    shares = {"slots": 1.0, **SHARES}
    plain = ",".join(shares)

    theirs = perf.stat(
        guest, "-e", ",".join(f"{pmu.name}/{name}/" for name in shares), *LONG_WORKLOAD, cpu=pmu.first_cpu
    )
    slots, *parts = (count.value or 0 for count in theirs or [])
    tally.near(sum(parts), slots, TOLERANCE, "by perf, the four parts add up to the slots")
    counts = guest.count("-e", plain, *LONG_WORKLOAD, cpu=pmu.first_cpu)
    slots, *parts = (count["value"] or 0 for count in counts)
    tally.near(sum(parts), slots, TOLERANCE, f"`count -e {plain}`: the four parts add up to the slots")

    # In user mode alone, the number of slots is known too.
    for events in (
        plain,
        "topdown-be-bound,cycles,topdown-retiring,slots",
        "topdown-fe-bound,topdown-bad-spec",
        "{topdown-retiring,topdown-be-bound}",
        "{slots,topdown-retiring},topdown-be-bound",
    ):
        counts = guest.count("-e", events, *LONG_WORKLOAD, cpu=pmu.first_cpu, user=USER)
        named = {name: count for count in counts for name in shares if name in count["input"]}
        for name in (name for name in shares if name in events):
            wanted = shares[name] * SLOTS_AN_INSTRUCTION * LONG_INSTRUCTIONS
            tally.near(named[name]["value"], wanted, TOLERANCE, f"`count -e {events}`: {name}", named[name])
            tally.near(named[name]["running"], 1, TOLERANCE, f"`count -e {events}`: the time that {name} runs")

    result, [probe] = guest.check("{topdown-retiring,topdown-be-bound}")
    tally.equal((result.status, is_usable(probe)), (0, True), "a top-down group is given its leader", probe)


def other_core_type(guest: Guest, tally: Tally) -> None:
    cores = core_pmus(guest)
    for pmu in cores:
        # The efficient cores have top-down events too, as ordinary ones.
        [count] = guest.count("-e", "topdown-retiring", *LONG_WORKLOAD, cpu=pmu.first_cpu)
        tally.expect(bool(count["value"]), f"topdown-retiring counts on {pmu.name}", count)

        elsewhere = next(other.first_cpu for other in cores if other != pmu)
        event = f"{pmu.name}/cycles/"
        result = guest.run("taskset", "-c", str(elsewhere), "lspmu", "count", "-e", event, "workload", "1000")
        is_explained = re.search(r"\b(cores?|CPUs?)\b", result.err) is not None
        tally.expect("never ran" in result.err and is_explained, "`never ran` is put down to the core type", result)

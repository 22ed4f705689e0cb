"""Groups and `fit` know how many counters there really are."""

import perf
from events import LONG_WORKLOAD, fillers, group_of
from guest import Guest, cause, is_usable
from kernel import free_counters
from sysfs import core_pmus
from tally import Tally

EVENTS_TO_FIT = 20


def groups(guest: Guest, tally: Tally) -> None:
    guest.must("sysctl -w kernel.nmi_watchdog=0")
    for pmu in core_pmus(guest):
        free = free_counters(guest, pmu)
        result, [probe] = guest.check(group_of(fillers(guest, pmu, free)))
        tally.equal((result.status, is_usable(probe)), (0, True), f"a group of {free} on {pmu.name} passes", probe)
        result, [probe] = guest.check(group_of(fillers(guest, pmu, free + 1)))
        got = result.status, is_usable(probe), cause(probe), (probe["reason"] or {}).get("member")
        tally.equal(got, (1, False, "group", free), f"one more on {pmu.name} fails, and is named", probe)
        tally.note(f"{pmu.name} has {free} general counters")


def fit(guest: Guest, tally: Tally) -> None:
    """Events from all over the CPU's table, on every core type at once."""
    events = ["cycles", "instructions"]
    cores = core_pmus(guest)
    for pmu in cores:
        usable = [entry["name"] for entry in guest.lspmu("list", "--usable", "--pmu", pmu.name)["events"]]
        events += usable[:: max(1, len(usable) * len(cores) // EVENTS_TO_FIT)]
        events += [f"{pmu.name}/{alias}/" for alias in ("topdown-retiring", "topdown-be-bound") if alias in pmu.aliases]
    tally.note(f"groups of {expect_groups_run(guest, tally, events)}")


def fewest_groups(guest: Guest, tally: Tally) -> None:
    pmu = core_pmus(guest)[-1]
    events = fillers(guest, pmu, 2 * free_counters(guest, pmu))
    tally.equal(len(expect_groups_run(guest, tally, events)), 2, "the groups for two events to each counter")
    together = perf.stat(guest, "-a", "-e", ",".join(events), *LONG_WORKLOAD) or []
    tally.expect(any(count.running < 100 for count in together), "unsplit, they must share counters", together)


def expect_groups_run(guest: Guest, tally: Tally, events: list[str]) -> list[int]:
    """Gives the size of each group."""
    result = guest.run("lspmu", "fit", "--json", *events)
    answer = result.json()
    tally.equal((result.status, answer["planned"], answer["left_out"]), (0, False, []), "fit tries all", result)
    placed = [event for group in answer["groups"] for event in group["events"]]
    tally.equal(set(events) - set(placed), set(), "the events that fit does not place")

    printed = guest.run("lspmu", "fit", *events).out
    for group in answer["groups"]:
        tally.expect(group["perf"] in printed, f"fit prints {group['perf']}", printed)
        counts = perf.stat(guest, "-a", "-e", group["perf"], *LONG_WORKLOAD) or []
        ran = [count for count in counts if count.value is not None and count.running == 100]
        runs = ran == counts and len(ran) >= len(group["events"])
        tally.expect(runs, f"under perf, all of {group['perf']} runs all the time", *counts)
    return [len(group["events"]) for group in answer["groups"]]

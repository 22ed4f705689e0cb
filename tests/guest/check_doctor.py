"""`doctor` tells what works, how many counters are free, and what each fix would gain."""

import perf
from events import fillers, group_of
from guest import ROOT, USER, Guest, Json, cause, is_usable
from kernel import free_counters
from sysfs import core_pmus
from tally import Tally

# The highest paranoid level at which an ordinary user has each ability, from the kernel's documentation.
HIGHEST_LEVEL = {
    "own-processes": 2,
    "hardware-counting": 2,
    "hardware-sampling": 2,
    "kernel-mode": 1,
    "tracepoint-counting": 1,
    "whole-cpus": 0,
    "tracepoint-sampling": -1,
}


def doctor(guest: Guest, tally: Tally) -> None:
    guest.set_tracefs("open")
    before = guest.lspmu("doctor", user=USER)
    tally.equal(abilities(before), abilities_at(2), "an ordinary user's abilities at paranoid 2")
    # Portable events are other names for events of the listing, so doctor does not count them again.
    rows = guest.run("lspmu", "list", "--all", user=USER).out.splitlines()
    marks = [row.split("\t")[1] for row in rows if not row.startswith("portable::")]
    usable = sum(mark.startswith(("sample", "count")) for mark in marks)
    tally.equal((before["usable"], before["events"]), (usable, len(marks)), "the usable events and all, as in list")
    tally.equal(sum(problem["events"] for problem in before["problems"]), len(marks) - usable, "events with a problem")

    fixes = [fix for fix in before["fixes"] if fix["paranoid"] is not None]
    tally.equal([fix["paranoid"] for fix in fixes], [1, 0, -1], "the levels offered, least privilege first", *fixes)
    for fix in fixes:
        guest.set_paranoid(2)
        for command in fix["commands"]:
            guest.follow(command)
        after = guest.lspmu("doctor", user=USER)
        tally.equal(abilities(after), abilities_at(fix["paranoid"]), "the abilities after a fix", fix)
        tally.equal(set(fix["abilities"]), abilities(after) - abilities(before), "the abilities that it promises", fix)
        tally.equal(fix["unlocks"], after["usable"] - before["usable"], "the events that it unlocks", fix)


def watchdog(guest: Guest, tally: Tally) -> None:
    """The watchdog takes a general counter on AMD, a fixed one on Intel, and none on Arm."""
    cores = core_pmus(guest)
    with_it = {pmu.name: free_counters(guest, pmu) for pmu in cores}
    guest.must("sysctl -w kernel.nmi_watchdog=0")
    without = {pmu.name: free_counters(guest, pmu) for pmu in cores}
    guest.must("sysctl -w kernel.nmi_watchdog=1")
    tally.note(f"free counters: {with_it} with the watchdog, {without} without")

    diagnosis = guest.lspmu("doctor", user=ROOT)
    tally.equal({each["pmu"]: each["free"] for each in diagnosis["counters"]}, with_it, "doctor's free counters")
    offers = [fix for fix in diagnosis["fixes"] if "watchdog" in fix["message"]]
    tally.equal(len(offers), int(with_it != without), "offers to stop the watchdog", *offers)
    for command in (command for fix in offers for command in fix["commands"]):
        guest.follow(command)
        tally.equal({pmu.name: free_counters(guest, pmu) for pmu in cores}, without, f"free after `{command}`")

    for pmu in (pmu for pmu in cores if with_it[pmu.name] < without[pmu.name]):
        guest.must("sysctl -w kernel.nmi_watchdog=1")
        group = group_of(fillers(guest, pmu, without[pmu.name]))
        _, [probe] = guest.check(group)
        tally.equal((probe["status"], cause(probe)), ("busy", "busy"), "a group that needs its counter", probe)
        for command in probe["remedy"]["commands"]:
            guest.follow(command)
        _, [after] = guest.check(group)
        tally.expect(is_usable(after), "that group runs after its remedy", probe, after)


def held_counters(guest: Guest, tally: Tally) -> None:
    """When another profiler holds the counters, the watchdog is blamed only if stopping it would help."""
    pmu = core_pmus(guest)[0]
    event = f"{pmu.name}/{guest.machine.last('filler')}/"
    command = (*perf.holding_counters(event, free_counters(guest, pmu)), "lspmu", "check", "--json", "--verify", event)
    probe = guest.run(*command).json()["results"][0]["probe"]
    tally.equal((probe["status"], cause(probe)), ("busy", "busy"), "an event with no counter left", probe)
    for fix in probe["remedy"]["commands"]:
        guest.follow(fix)
        tally.equal(guest.run(*command).status, 0, f"the exit status of check after `{fix}`", probe)


def abilities(diagnosis: Json) -> set[str]:
    """Those that doctor says that the user has."""
    usable = {ability["name"] for ability in diagnosis["abilities"] if is_usable(ability["probe"])}
    return usable & set(HIGHEST_LEVEL)


def abilities_at(level: int) -> set[str]:
    return {name for name, highest in HIGHEST_LEVEL.items() if level <= highest}

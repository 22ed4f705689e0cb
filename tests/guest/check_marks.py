"""The marks agree with a probe that shares no logic with lspmu, and cost few opens."""

from collections import Counter
from itertools import product

import perf
from events import TRACEPOINTS, list_entries, working
from guest import LEVELS, PERFMON, ROOT, USER, Guest, Json, cause
from kernel import Way, useful_ways
from sysfs import read_pmus
from tally import Tally

MOST_OPENS_AN_EVENT = 1.3
FLAGS = {"task": "task", "cpu_wide": "cpu", "kernel": "kernel"}  # lspmu's word, and try-open's


def marks(guest: Guest, tally: Tally) -> None:
    """Every event but the tracepoints, as root and as an ordinary user."""
    pmus = read_pmus(guest)
    listings = {user: complete(guest.lspmu("list", "--all", user=user)["events"]) for user in (ROOT, USER)}
    tally.expect(names(listings[ROOT]) == names(listings[USER]), "both users are shown the same events")
    ways = {user: useful_ways(guest, entries, pmus, user) for user, entries in listings.items()}
    for user, entries in listings.items():
        for entry, own, roots in zip(entries, ways[user], ways[ROOT], strict=True):
            compare(tally, f"user {user}", entry, own, roots)
        tally.note(f"user {user}: {dict(Counter(entry['probe']['status'] for entry in entries))}")

    # Otherwise a broken guest could agree on "no" throughout.
    opened = {entry["name"] for entry, own in zip(listings[ROOT], ways[ROOT], strict=True) if any(own)}
    tally.equal({event.name for event in working(guest)} - opened, set(), "events that should open and do not")
    # An event is not tried above if sysfs has no PMU of that name, so there must be no instance of one either.
    named = {encoding["pmu"] for entry in listings[ROOT] for encoding in entry["encodings"]}
    tally.equal({pmu for pmu in named - set(pmus) if f"{pmu}_0" in pmus}, set(), "PMUs that were overlooked")


def levels(guest: Guest, tally: Tally) -> None:
    """An event of each kind of PMU, at every paranoid level."""
    guest.set_tracefs("open")
    pmus = read_pmus(guest)
    events = [*working(guest), *TRACEPOINTS]
    root_ways = useful_ways(guest, list(list_entries(guest, events, ROOT).values()), pmus, ROOT)
    for level, user in [(2, ROOT), *product(LEVELS, (USER, PERFMON))]:
        guest.set_paranoid(level)
        entries = list(list_entries(guest, events, user).values())
        for entry, own, roots in zip(entries, useful_ways(guest, entries, pmus, user), root_ways, strict=True):
            compare(tally, f"paranoid {level}, user {user}", entry, own, roots)


def opens(guest: Guest, tally: Tally) -> None:
    """`list` opens every event that the machine has a PMU for, and few of them twice."""
    guest.set_tracefs("open")
    pmus = read_pmus(guest)
    for user in (ROOT, USER):
        as_user = "" if user == ROOT else f"as-user {user}"
        command = ("sh", "-c", f"{as_user} lspmu list --json >/tmp/list.json")
        [calls] = perf.stat(guest, "-e", "syscalls:sys_enter_perf_event_open", *command) or []
        entries = complete(guest.shell("cat /tmp/list.json").json()["events"])
        entries = [entry for entry in entries if any(each["pmu"] in pmus for each in entry["encodings"])]
        unopened = [entry["name"] for entry in entries if entry["probe"]["evidence"] != "opened"]
        tally.equal(unopened[:5], [], f"user {user}: events that were not opened")

        fields = ("type", "config", "config1", "config2")
        different = {tuple(entry["encodings"][0][field] for field in fields) for entry in entries}
        made = calls.value or 0
        summary = f"user {user}: {made:.0f} opens for {len(entries)} events, {made / len(entries):.2f} each"
        tally.expect(made >= len(different), f"{summary}, which cannot cover {len(different)} different ones")
        tally.expect(made <= MOST_OPENS_AN_EVENT * len(entries), f"{summary}, above {MOST_OPENS_AN_EVENT}")
        tally.note(summary)


def compare(tally: Tally, setting: str, entry: Json, own: list[set[Way]], roots: list[set[Way]]) -> None:
    """`own` and `roots` have the ways that work for this user and for root, for each of the entry's encodings."""
    claim = f"{setting}: {entry['name']}"
    probe = entry["probe"]
    tally.equal(mark_of(probe), mark_for(set().union(*own), set().union(*roots)), claim, probe)
    if len(entry["encodings"]) > 1:
        for encoding, ways, root_ways in zip(entry["encodings"], own, roots, strict=True):
            part = encoding.get("probe", probe)
            tally.equal(mark_of(part), mark_for(ways, root_ways), f"{claim} on {encoding['pmu']}", part)


def mark_of(probe: Json) -> list[str]:
    return [probe["status"], *(flag for flag in FLAGS if probe[flag])]


def mark_for(ways: set[Way], root_ways: set[Way]) -> list[str]:
    words: set[str] = set().union(*ways)
    if not words:
        return ["denied" if root_ways else "unsupported"]
    return ["sample" if "sample" in words else "count", *(flag for flag, word in FLAGS.items() if word in words)]


def complete(entries: list[Json]) -> list[Json]:
    """Leaves out the events with no bits of their own: portable sums, and those that still need a parameter."""
    entries = [entry for entry in entries if entry["encodings"]]
    return [entry for entry in entries if not (entry["parameters"] and cause(entry["probe"]) == "needs-parameter")]


def names(entries: list[Json]) -> list[str]:
    return [entry["name"] for entry in entries]

"""Programs that were built for libpfm run on lspmu's, and get what libpfm would give them, or more."""

import re
from dataclasses import dataclass

from events import WORKLOAD
from guest import HERE, ROOT, USER, Guest, GuestError, Result, is_usable, on_cpu
from sysfs import core_pmus
from tally import Tally

OURS, THEIRS = "/lib/lspmu-libpfm.so", "/lib/libpfm.so.4"
DIFFERENCES = HERE / "../../capi/tests/differences.tsv"
CORE = "1"  # PFM_PMU_TYPE_CORE
# PFM_ERR_FEATCOMB, PFM_ERR_UMASK and PFM_ERR_ATTR: as in libpfm, a listed name may need a further unit mask or a value.
NEEDS_MORE = (-5, -6, -8)
NOT_FOUND = -4
# What lspmu says of a name whose bits are disputed, and of a synonym whose full name is such a one.
NOTE_FOR = {"bits": "libpfm gives", "stored": "the vendor table has"}
EFFICIENT_CORES = {"adl_glc": "adl_grt", "cpu_core": "cpu_atom"}


@dataclass(frozen=True)
class Listed:
    name: str
    code: int
    type: int = 0
    config: int = 0
    errno: int = 0


def on_ours(guest: Guest, *command: str, user: str = ROOT) -> Result:
    """On the first CPU, which on a hybrid machine is a performance core. Arm's lister is linked statically."""
    guest.must(f"mkdir -p /lspmu && ln -sf {OURS} /lspmu/libpfm.so.4")
    result = guest.run(*on_cpu(0), "env", "LD_LIBRARY_PATH=/lspmu", *command, user=user)
    if result.status != 0:
        raise GuestError(str(result))
    return result


def rows(result: Result, kind: str) -> list[list[str]]:
    return [row for first, *row in (line.split("\t") for line in result.out.splitlines()) if first == kind]


def events_in(result: Result) -> list[Listed]:
    return [
        Listed(name, int(code), *((int(rest[0]), int(rest[1], 16), int(rest[4])) if rest else ()))
        for name, code, *rest in rows(result, "event")
    ]


def portable(guest: Guest, name: str) -> str:
    return f"portable::{name}:cpu_core" if "hybrid" in guest.machine.traits else f"portable::{name}"


def libpfm_lister(guest: Guest, tally: Tally) -> None:
    core, countable = guest.machine.words("libpfm")
    result = on_ours(guest, "lister")
    pmus, events = rows(result, "pmu"), events_in(result)
    cores = [name for name, _, kind, *_ in pmus if kind == CORE and name != "ix86arch"]
    tally.equal(cores, [core], "the core PMUs")
    tally.note(f"{len(pmus)} PMUs, {len(events)} names, {sum(e.code == 0 == e.errno for e in events)} open")

    for event in events:
        is_uncore = "_unc_" in event.name
        tally.expect(event.code == 0 or is_uncore and event.code in NEEDS_MORE, "a listed name encodes", event)
    # Whatever lspmu lists for a PMU in sysfs is here too, under any name. On Arm the only core takes raw codes.
    bits = {(event.type, event.config) for event in events if event.code == 0}
    in_sysfs = guest.must("ls /sys/bus/event_source/devices").split()
    raw_types = {pmu.type: 4 for pmu in core_pmus(guest) if guest.machine.architecture == "arm64"}
    for own in guest.lspmu("list", "--all", "--no-probe")["events"]:
        for encoding in own["encodings"] if own["pmu"] not in ("perf", "portable") and not own["parameters"] else []:
            if encoding["pmu"] in in_sysfs:
                wanted = raw_types.get(encoding["type"], encoding["type"]), int(encoding["config"], 16)
                tally.expect(wanted in bits, f"{own['name']} on {encoding['pmu']} is listed")

    # An event may fail to open only if it needs more than a name can say, or lspmu cannot open it either.
    failed = [event for event in events if event.errno and not event.name.startswith("perf_raw")]
    _, probes = guest.check(*(event.name for event in failed)) if failed else (None, [])
    for event, probe in zip(failed, probes, strict=True):
        tally.expect(not is_usable(probe) or needs_more_than_a_name(event), "a usable event opens", event, probe)

    names = [countable, "cycles", "instructions:u", portable(guest, "instructions"), "task-clock"]
    for event in events_in(on_ours(guest, "lister", *names, user=USER)):
        tally.equal((event.code, event.errno), (0, 0), f"an ordinary user opens {event.name}")
    for event in events_in(on_ours(guest, "lister", "ibs_op::default:period=65536")):
        wanted_code = 0 if "ibs" in guest.machine.traits else NOT_FOUND
        tally.equal((event.code, event.errno), (wanted_code, 0), "IBS opens with a period, where there is IBS")
    guest.set_tracefs("forbidden")
    wanted_id = int(guest.must("cat /sys/kernel/tracing/events/sched/sched_switch/id"))
    for event in events_in(on_ours(guest, "lister", "--no-open", "sched:sched_switch", "perf::sched:sched_switch:k")):
        tally.equal((event.code, event.type, event.config), (0, 2, wanted_id), event.name)


def needs_more_than_a_name(event: Listed) -> bool:
    """A top-down share needs `slots` as its leader, and IBS needs a period."""
    return event.config & 0xF8FF == 0x8000 or event.name.startswith("ibs_")


def libpfm_examples(guest: Guest, tally: Tally) -> None:
    _, countable = guest.machine.words("libpfm")
    shown = on_ours(guest, "showevtinfo", "-L", "-E", user=USER)
    for name in countable, "msr::tsc":
        tally.expect(f"{name}\n" in shown.out, f"showevtinfo lists {name}", shown)
    described = on_ours(guest, "showevtinfo", countable.partition(":")[0])
    tally.expect("Modif-00" in described.out, "showevtinfo describes an event", described)
    checked = on_ours(guest, "check_events", f"{countable}:u", user=USER)
    # Both vendors' registers have the bits for enable, interrupt and user mode above the event's.
    tally.expect(bool(re.search(r"Codes +: 0x\w*51..c[24]\n", checked.out)), "check_events gives the register", checked)


def libpfm_agreement(guest: Guest, tally: Tally) -> None:
    """Every difference from Debian's libpfm is one that lspmu notes, or that differences.tsv explains."""
    result = on_ours(guest, "compare", THEIRS, OURS)
    [[compared]] = rows(result, "compared")
    tally.expect(int(compared) > 100, "the libraries have names in common", result)
    known = [line.split("\t") for line in DIFFERENCES.read_text().splitlines() if line and not line.startswith("#")]
    disputed = []
    for kind, name, answers in (line.split("\t") for line in result.out.splitlines()[:-1]):
        if not any(re.fullmatch(kinds, kind) and re.search(pattern, name) for kinds, pattern, _ in known):
            tally.expect(kind in NOTE_FOR, f"{name} is as in libpfm", answers)
            disputed += [(name, NOTE_FOR[kind])] if kind in NOTE_FOR else []
    resolved = guest.lspmu("resolve", *(name for name, _ in disputed))["results"] if disputed else []
    for answer, (_, words) in zip(resolved, disputed, strict=True):
        tally.expect(any(words in note for note in answer["notes"]), "a note tells of a dispute", answer)
    tally.note(f"{compared} names, {len(disputed)} disputed")


def presets(result: Result) -> set[str]:
    return set(re.findall(r"^(PAPI_\w+) +0x\w+ +Yes", result.out, re.MULTILINE))


def papi(guest: Guest, tally: Tally) -> None:
    core, countable = guest.machine.words("libpfm")
    listed = on_ours(guest, "papi_native_avail", "--noqual")
    tally.expect(f"{countable.partition(':')[0]} " in listed.out, f"papi_native_avail lists {countable}", listed)
    cases = [(ROOT, 0, countable), (USER, 0, portable(guest, "branches")), (ROOT, 0, "msr::tsc:cpu=0")]
    if any(rate.startswith("power/energy-pkg/") for rate in guest.machine.values("rate")):
        cases.append((ROOT, 0, "portable::package-energy:cpu=0"))
    if "hybrid" in guest.machine.traits:
        cases.append((USER, 1, f"{EFFICIENT_CORES[core]}::{countable}"))
    for user, cpu, name in cases:
        counted = on_ours(guest, *on_cpu(cpu), "papi_command_line", name, user=user)
        count = re.search(rf"^{name} : \s*(\d+)", counted.out, re.MULTILINE)
        tally.expect(count is not None and int(count[1]) > 1000, f"papi_command_line counts {name}", counted)

    ours, theirs = presets(on_ours(guest, "papi_avail")), presets(guest.run("papi_avail"))
    tally.equal(theirs - ours, set(), "the presets that only libpfm gives")
    tally.note(f"{len(ours)} presets, and {len(theirs)} with libpfm")


def papi_presets(guest: Guest, tally: Tally) -> None:
    """Debian's PAPI does not know the CPU. With lspmu's file it has presets, and they count what lspmu's do."""
    tally.equal(presets(on_ours(guest, "papi_avail")), set(), "the presets without the file")
    written = guest.must("lspmu tables papi | tee /tmp/presets.csv")
    with_file = ("PAPI_CSV_EVENT_FILE=/tmp/presets.csv",)
    listed = on_ours(guest, *with_file, "papi_avail")
    rows_written = [line.split(",") for line in written.splitlines() if line.startswith("PRESET")]
    tally.equal((presets(listed), listed.err), ({row[1] for row in rows_written}, ""), "PAPI takes every preset")
    tally.expect(len(rows_written) >= 20, "there are at least 20 presets", written)
    tally.note(f"{len(rows_written)} presets")

    # Each formula once, and a few plain events.
    derived = {row[3]: row[1] for row in rows_written if row[2] != "NOT_DERIVED"}
    for name in [*derived.values(), "PAPI_TOT_CYC", "PAPI_BR_MSP", "PAPI_L2_TCM", "PAPI_LD_INS"]:
        counted = on_ours(guest, *with_file, "papi_command_line", "PAPI_TOT_INS", name, user=USER)
        instructions, value = (int(count) for count in re.findall(r"^PAPI_\w+ : \s*(-?\d+)", counted.out, re.MULTILINE))
        own, whole = guest.count("-e", f"{name}:u", "-e", "instructions:u", "--exact", *WORKLOAD, cpu=0)[:2]
        # The made-up rates can make a difference of events negative, which lspmu never gives.
        tally.near(max(value, 0) / instructions, (own["value"] or 0) / whole["value"], 0.01, name, counted)

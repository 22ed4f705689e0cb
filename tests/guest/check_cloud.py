"""Behind a hypervisor's event filter, every command tells the events that count from those that only open."""

import json

import perf
from events import WORKLOAD, Event
from guest import ROOT, USER, Guest, Json, cause, is_usable
from machine import Machine
from sysfs import Pmu, read_pmus
from tally import Tally

HARDWARE, CACHE = 0, 3
# The event that each fixed counter counts, and the unit masks of the driver's own codes for them, whose event is 0.
FIXED_EVENTS = (0xC0, 0x3C, 0x13C, 0x1A4, 0x73, 0x19C, 0x2C2)
SLOTS = 3
FIRST_SHARE = 0x80
TOP_DOWN = ("retiring", "bad-speculation", "frontend-bound", "backend-bound")


def passes(machine: Machine, config: int) -> bool:
    """By the machine's own lines, for an event on a general counter or with a fixed counter's own code."""
    event, umask = config & 0xFF | config >> 24 & 0xF00, config >> 8 & 0xFF
    if event == 0 and "GenuineIntel" in " ".join(machine.values("cpu")):
        counter = SLOTS if umask >= FIRST_SHARE else umask - 1
        return str(counter) not in machine.words("no-fixed") and passes(machine, FIXED_EVENTS[counter])
    verdict = True
    for verb, own_event, own_umask in (line.split() for line in machine.values("filter")):
        if own_event in ("*", f"{event:02x}") and own_umask in ("*", f"{umask:02x}"):
            verdict = verb == "allow"
    return verdict


def core_parts(entries: list[Json], pmus: dict[str, Pmu]) -> list[tuple[str, Json, Json]]:
    """Each event on each core PMU where it is usable or filtered: its name, its encoding and its probe."""
    parts = [(each["name"], on, on.get("probe", each["probe"])) for each in entries for on in each["encodings"]]
    on_cores = [part for part in parts if part[1]["pmu"] in pmus and pmus[part[1]["pmu"]].is_core]
    return [part for part in on_cores if is_usable(part[2]) or cause(part[2]) == "filtered"]


def counts_under_perf(guest: Guest, pmu: Pmu, names: list[str]) -> dict[str, bool]:
    """A few at a time, so that each has a counter throughout. Neighbours may want the same fixed counter."""
    found: dict[str, bool] = {}
    batches = len(names) // 4 + 1
    for batch in (names[start::batches] for start in range(batches)):
        events = ",".join(name if pmu.name == "cpu" else f"{pmu.name}/{name}/" for name in batch)
        rows = perf.stat(guest, "-e", events, *WORKLOAD, cpu=pmu.first_cpu) or []
        found |= {name: bool(row.value) for name, row in zip(batch, rows, strict=True)}
    return found


def filtered_marks(guest: Guest, tally: Tally) -> None:
    """A vendor's event is held against the machine's filter, and a generic one against what perf counts."""
    pmus = read_pmus(guest)
    listings = {user: core_parts(guest.lspmu("list", "--all", user=user)["events"], pmus) for user in (ROOT, USER)}
    generic: dict[str, dict[str, bool]] = {}
    for pmu in (pmu for pmu in pmus.values() if pmu.is_core):
        names = [name for name, on, _ in listings[ROOT] if name.startswith("perf::") and on["pmu"] == pmu.name]
        generic[pmu.name] = counts_under_perf(guest, pmu, [Event(name).perf_name for name in names])
    for user, parts in listings.items():
        for name, encoding, probe in parts:
            config = int(encoding["config"], 16)
            if name.startswith("perf::"):
                counts = generic[encoding["pmu"]][Event(name).perf_name]
            elif encoding["type"] in (HARDWARE, CACHE) or guest.machine.values("no-fixed") and config in FIXED_EVENTS:
                continue  # The driver chooses its counter, and the generic events have covered that.
            else:
                counts = passes(guest.machine, config)
            wanted = (True, None) if counts else (False, "filtered")
            tally.equal((is_usable(probe), cause(probe)), wanted, f"user {user}: {name} on {encoding['pmu']}", probe)
        filtered = sum(cause(probe) == "filtered" for _, _, probe in parts)
        tally.note(f"user {user}: {filtered} of {len(parts)} filtered")
        tally.equal(filtered > 0, bool(guest.machine.values("filter")), "whether any event is filtered")
    for code in guest.machine.words("rare"):
        for user in (ROOT, USER):
            result, [probe] = guest.check("--verify", f"r{code}", user=user)
            got = result.status, probe["verified"]["outcome"], probe.get("may_be_filtered")
            tally.equal(got, (0, "zero", None), f"the rare event r{code} stays usable", probe)


def filtered_counts(guest: Guest, tally: Tally) -> None:
    """A filtered event has no count and gives no metric, under any of its names, and a snapshot keeps that."""
    *names, metric = guest.machine.words("filtered")
    for user in (ROOT, USER):
        for options in ((), ("--verify",), ("--sample",), ("--kernel",)):
            result, probes = guest.check(*options, *names, user=user)
            got = result.status, [(probe["status"], cause(probe)) for probe in probes]
            tally.equal(got, (1, [("unsupported", "filtered")] * len(names)), f"user {user}: check {options}", result)
        events = ",".join([*names, "instructions"])
        result = guest.run("lspmu", "count", "--json", "-e", events, "-M", f"{metric},ipc", *WORKLOAD, user=user)
        report = json.loads(result.err)
        *filtered, instructions = report["counts"][: len(names) + 1]
        tally.equal([count["value"] for count in filtered], [None] * len(names), "the filtered counts", result)
        tally.expect(instructions["value"] > 1_000_000, "the other event is counted", result)
        mpki, ipc = report["metrics"]
        tally.equal((mpki["value"], cause(mpki["probe"])), (None, "filtered"), "the metric that needs one", result)
        tally.near(ipc["value"], 0.5, 0.05, "the metric that does not", result)
    guest.must("lspmu snapshot -o /tmp/cloud.json")
    _, probes = guest.check("--snapshot", "/tmp/cloud.json", *names[1:], metric)
    tally.equal({cause(probe) for probe in probes}, {"filtered"}, "the causes in a snapshot", *probes)
    found = guest.lspmu("find", "cache misses")["results"]
    usable = [each["name"] for each in found if is_usable(each["probe"])]
    tally.expect(any(cause(each["probe"]) == "filtered" for each in found), "find marks the filtered answers", usable)
    tally.expect(not usable or guest.run("lspmu", "check", *usable).status == 0, "find's usable answers", usable)


def no_top_down(guest: Guest, tally: Tally) -> None:
    """With its events filtered, top-down gives no share and no advice."""
    result = guest.run("lspmu", "count", "-e", "task-clock", "-M", "topdown", *WORKLOAD)
    tally.expect("Next:" not in result.err and result.err.count("no value") == 4, "no share has a value", result)
    marks = {each["name"]: cause(each["probe"]) for each in guest.lspmu("metrics", "topdown")["metrics"]}
    tally.equal([marks[name] for name in TOP_DOWN], ["filtered"] * 4, "the marks of the shares")


def other_formulas(guest: Guest, tally: Tally) -> None:
    """Where a fixed counter is filtered, a metric takes the formula that does without it."""
    result = guest.run("taskset", "-c", "0", "lspmu", "count", "--json", "-M", "retiring", *WORKLOAD)
    report = json.loads(result.err)
    [share] = [each["value"] for each in report["metrics"] if each["pmu"] == "cpu_core"]
    # uops_retired.slots advances by 1 + 0x2c2 % 509 in 1,024 instructions, and topdown.slots_p by 12 in each.
    tally.near(share, 100 * (1 + 0x2C2 % 509) / 1024 / 12, 0.02, "retiring, from the general counters", result)
    [shown] = [each for each in guest.lspmu("info", "retiring")["results"] if each["pmu"] == "cpu_core"]
    tally.expect("cpu_core::topdown:slots_p" in shown["events"], "info shows the events that are counted", shown)
    result = guest.run("lspmu", "count", "--json", "-a", "-M", "ghz", *WORKLOAD)
    refusal = (result.status, [cause(ghz["probe"]) for ghz in json.loads(result.err)["results"]])
    tally.equal(refusal, (1, ["filtered"]), "ghz for whole CPUs is refused without reference cycles", result)


def cloud_doctor(guest: Guest, tally: Tally) -> None:
    pmus = read_pmus(guest)
    entries = [each for each in guest.lspmu("list", "--all")["events"] if not each["name"].startswith("portable::")]
    marks = [probe for _, _, probe in core_parts(entries, pmus)]
    for user in (ROOT, USER):
        found = guest.lspmu("doctor", user=user)["virtual_machine"]
        wanted = sum(map(is_usable, marks)), sum(not is_usable(probe) for probe in marks), 0
        tally.equal((found["passed"], found["filtered"], found["unknown"]), wanted, "the events, as in list", found)
        tally.equal([each["name"] for each in found["missing"]], guest.machine.words("hides"), "what is missing")
    result = guest.run("lspmu", "doctor")
    tally.expect("This is a virtual machine" in result.out, "doctor says where it is", result)
    tally.equal(result.out.count("metal instance"), 1, "how often it says what would help", result)
    # Where nothing opens, nothing is known of the filter.
    guest.set_paranoid(3)
    found = guest.lspmu("doctor", user=USER)["virtual_machine"]
    tally.equal((found["passed"], found["filtered"], found["unknown"] > 0), (0, 0, True), "at paranoid 3", found)


def cloud_refusals(guest: Guest, tally: Tally) -> None:
    """Each names the virtual machine, and offers only what works in it."""
    names = {
        "top-down-register": ["slots", "cpu/slots/", "topdown-retiring", "topdown.slots", "TopdownL1"],
        "pebs": ["mem-loads", "cycles:pp"],
        "ibs": ["ibs_op//", "cycles:p"],
        "energy": ["power", "power/energy-pkg/"],
    }
    for name in (name for hidden in guest.machine.words("hides") for name in names.get(hidden, [])):
        for command in (("check", name), ("count", "-M" if name in ("TopdownL1", "power") else "-e", name, "true")):
            result = guest.run("lspmu", *command)
            text = " ".join((result.out + result.err).split())
            tally.expect(result.status == 1 and "virtual machine" in text, "it is refused, and why", result)
            offered = text.partition("did you mean: ")[2].split()
            tally.expect(not offered or guest.run("lspmu", "check", *offered).status == 0, "its offers work", result)


def dead_pmu(guest: Guest, tally: Tally) -> None:
    for command in (("doctor",), ("count", "true")):
        result = guest.run("lspmu", *command)
        text = " ".join((result.out + result.err).split())
        tally.equal(text.count("even cycles and instructions"), 1, "how often the PMU is said to be dead", result)
    result = guest.run("on-terminal", "120", "lspmu", "list")
    tally.equal(" ".join(result.out.split()).count("even cycles and instructions"), 1, "the same in list", result)


def filter_trials(guest: Guest, tally: Tally) -> None:
    """`list` runs each event code and unit mask once, and again only if that gave no count."""
    guest.set_tracefs("open")
    tracepoints = "syscalls:sys_enter_perf_event_open,syscalls:sys_enter_ioctl"
    _, enables = perf.stat(guest, "-e", tracepoints, "sh", "-c", "lspmu list --all --pmu cpu --json >/tmp/list") or []
    parts = core_parts(guest.shell("cat /tmp/list").json()["events"], read_pmus(guest))
    codes = {int(encoding["config"], 16) & 0xF0000FFFF for _, encoding, _ in parts}
    # A fixed counter's event may be run both there and on a general counter. A few calls ask about the terminal.
    most = len(codes) + sum(not passes(guest.machine, code) for code in codes) + len(FIXED_EVENTS) + 4
    tally.expect(len(codes) <= (enables.value or 0) <= most, f"{enables.value} runs for {len(codes)} codes")
    tally.note(f"{enables.value:.0f} runs for {len(codes)} codes of {len(parts)} events")


def trial_threads(guest: Guest, tally: Tally) -> None:
    """On a hybrid CPU many runs share a thread, and the marks do not depend on where the command may run."""
    guest.set_tracefs("open")
    tracepoints = "sched:sched_process_fork,syscalls:sys_enter_ioctl"
    threads, enables = perf.stat(guest, "-e", tracepoints, "sh", "-c", "lspmu list >/tmp/list") or []
    tally.expect(0 < 10 * (threads.value or 0) < (enables.value or 0), f"{threads.value} threads, {enables.value} runs")
    listing = guest.must("lspmu list --all --json")
    for pmu in (pmu for pmu in read_pmus(guest).values() if pmu.is_core):
        confined = guest.must(f"taskset -c {pmu.first_cpu} lspmu list --all --json")
        tally.expect(confined == listing, f"the listing from a CPU of {pmu.name}")


def bare_metal(guest: Guest, tally: Tally) -> None:
    """With no hypervisor, a listing starts no counter."""
    guest.set_tracefs("open")
    enable = ("-e", "syscalls:sys_enter_ioctl", "--filter", "cmd == 0x2400")  # PERF_EVENT_IOC_ENABLE
    for command, is_started in (("list", False), ("check --verify cycles", True)):
        [enables] = perf.stat(guest, *enable, "sh", "-c", f"lspmu {command} >/dev/null") or []
        tally.equal(bool(enables.value), is_started, f"whether `{command}` starts a counter")
    tally.expect("virtual_machine" not in guest.lspmu("doctor"), "doctor takes it for bare metal")


def unlisted_arm_codes(guest: Guest, tally: Tally) -> None:
    """Only what sysfs lists is known to get through. The rest says so, and so does a count of 0."""
    listed, unlisted, common = "cpu_cycles", "l1d_cache_rd", "l1d_cache_refill"
    _, probes = guest.check(listed, unlisted, common)
    got = [(is_usable(probe), probe.get("may_be_filtered", False)) for probe in probes]
    tally.equal(got, [(True, False), (True, True), (False, False)], "the marks", *probes)
    tally.equal((cause(probes[2]), probes[2]["evidence"]), ("not-implemented", "inferred"), "a common event", probes[2])
    tally.expect("or the hypervisor filters it" in probes[2]["reason"]["message"], "both reasons are given", probes[2])
    counts = guest.count("-e", f"{listed},{unlisted}", *WORKLOAD)
    got_notes = [[note for note in count["notes"] if "hypervisor" in note or "precise" in note] for count in counts]
    tally.equal([len(notes) for notes in got_notes], [0, 1], "the notes on the counts", *counts)

"""What a profiler builds on: open plans, sample features, and reads with no system call."""

import json
import re
from itertools import pairwise

from guest import ROOT, USER, Guest, Json, cause, is_usable
from sysfs import core_pmus
from tally import Tally

RATE_LIMIT = "/proc/sys/kernel/perf_event_max_sample_rate"
ABOUT_DATA = ("address", "physical-address", "data-source", "weight")


def samples(guest: Guest, tally: Tally) -> None:
    """The example opens a plan by itself, and runs a thread on each CPU."""
    cpus = list(range(int(guest.must("nproc"))))
    # Under emulation an interrupt takes so long that the kernel keeps lowering the limit.
    guest.must(f"sysctl -w kernel.perf_cpu_time_max_percent=25; echo 100000 >{RATE_LIMIT}")
    guest.must("sysctl -w kernel.perf_cpu_time_max_percent=0")
    runs = [(ROOT, ["cycles"]), (USER, ["{cycles,instructions}", "call-chain", "user-stack", "registers"])]
    if "top-down" in guest.machine.traits:
        runs.append((USER, ["{cycles,topdown-retiring}"]))
    for user, arguments in runs:
        result = guest.run("receive_samples", *arguments, user=user)
        sampled = [int(cpu) for cpu in re.findall(r"^perf::cycles on CPU (\d+): [1-9]", result.out, re.MULTILINE)]
        tally.equal((result.status, sampled), (0, cpus), f"user {user}: the CPUs that sample {arguments}", result)

    _, [probe] = guest.check("cycles:freq=200000")
    tally.equal(cause(probe), "sample-rate", "a frequency above the limit", probe)
    for command in probe["remedy"]["commands"]:
        guest.follow(command)
    tally.expect(is_usable(guest.check("cycles:freq=200000")[1][0]), "the fix makes that frequency work")


def sample_features(guest: Guest, tally: Tally) -> None:
    def probe_of(features: str, event: str, user: str = ROOT) -> Json:
        return guest.check("--sample", "--with", features, event, user=user)[1][0]

    def refused(probe: Json) -> tuple[str | None, str | None]:
        return cause(probe), (probe["reason"] or {}).get("feature")

    has_branches = all("caps/branches" in pmu.files for pmu in core_pmus(guest))
    probe = probe_of("branch-stack,call-chain", "cycles", USER)
    expected = (None, None) if has_branches else ("sample-feature", "branch-stack")
    tally.equal(refused(probe), expected, "branches on cycles", probe)
    for feature in ABOUT_DATA:
        probe = probe_of(feature, "instructions")
        tally.equal(refused(probe), ("sample-feature", feature), f"{feature} on instructions", probe)

    samplers = [f"{pmu.name}/mem-loads/" for pmu in core_pmus(guest) if "events/mem-loads" in pmu.files]
    for event in samplers + (["ibs_op//", "cycles"] if "ibs" in guest.machine.traits else []):
        probe = probe_of(",".join(ABOUT_DATA), event)
        is_precise = probe.get("attr", {}).get("precise_ip", 0) > 0
        tally.equal((probe["status"], is_precise), ("sample", event != "ibs_op//"), f"data from {event}", probe)
        probe = probe_of("address,physical-address", event, USER)
        tally.equal(cause(probe), "paranoid", f"a user's physical addresses: {event}", probe)
        # Where IBS cannot leave out kernel mode, it is refused whatever the features.
        if event in samplers or guest.shell("test -e /sys/bus/event_source/devices/ibs_op/format/swfilt").status == 0:
            tally.equal(refused(probe)[1], "physical-address", f"the feature to blame: {event}", probe)
    if "ibs" in guest.machine.traits:
        probe = probe_of("branch-stack,address", "cycles")
        tally.equal(cause(probe), "sample-feature", "IBS records no branches", probe)


def own_reads(guest: Guest, tally: Tally) -> None:
    """A thread's reads of its own counters make no system call, and give what read(2) gives."""

    def run(events: str, makes_calls: bool | None) -> None:
        """`makes_calls` is None where that depends on which counters the events get."""
        for line in map(json.loads, guest.must(f"own-reads '{events}'").splitlines()):
            claim = f"{events}, {line['when']}"
            if makes_calls is not None and (line["when"] != "stopped" or not makes_calls):
                tally.equal(line["calls"] > 0, makes_calls, f"{claim}: whether reads make system calls", line)
            wrong = disagreements(line, has_one_clock="hybrid" not in guest.machine.traits)
            tally.equal(wrong, [], f"{claim}: read(2) lies between the thread's own reads")
            tally.expect(line["readings"][0][0][0] > 0, f"{claim}: it counts", line)

    guest.set_tracefs("open")
    if guest.machine.architecture == "arm64":
        switch = "/proc/sys/kernel/perf_user_access"
    else:
        switch = f"/sys/bus/event_source/devices/{core_pmus(guest)[0].name}/rdpmc"
    guest.must(f"echo 0 >{switch}")
    run("instructions:u", makes_calls=True)
    guest.must(f"echo 1 >{switch}")
    run("instructions:u", makes_calls=False)
    run("{cycles,instructions}", makes_calls=False)
    run("{instructions:u,page-faults}", makes_calls=True)
    run(",".join(["instructions:u"] * 12), makes_calls=None)
    if "top-down" in guest.machine.traits:
        run("slots,topdown-retiring", makes_calls=None)


def disagreements(line: Json, has_one_clock: bool) -> list[tuple[list[int], list[int]]]:
    """Where a count or a time goes back from one reading to the next, or changes while the counters are stopped."""
    readings: list[list[list[int]]] = line["readings"]
    pairs = [(earlier, later) for both in pairwise(readings) for earlier, later in zip(*both, strict=True)]
    if line["when"] == "stopped":
        return [(earlier, later) for earlier, later in pairs if earlier != later]
    # On a hybrid CPU the time enabled comes from several clocks, which are read one after another.
    exact = range(3 if has_one_clock else 2)
    return [(earlier, later) for earlier, later in pairs if any(earlier[value] > later[value] for value in exact)]


def fit_scales(guest: Guest, tally: Tally) -> None:
    """Ten times the names take at most twelve times the opens."""

    def opens(names: list[str]) -> int:
        command = ["sh", "-c", 'lspmu fit "$@" 2>/dev/null', "sh", *names]
        [count] = guest.count("-e", "syscalls:sys_enter_perf_event_open", "--", *command)
        return int(count["raw"])

    guest.set_tracefs("open")
    kinds = {
        "repeated": ["topdown-retiring"] * 100,
        "distinct": [f"cpu/event=0x2a,umask=1,offcore_rsp={value}/" for value in range(1, 101)],
    }
    for kind, names in kinds.items():
        few, many = opens(names[:10]), opens(names)
        tally.expect(10 <= few and many <= 12 * few, f"{kind} names: {few} opens for 10, and {many} for 100")

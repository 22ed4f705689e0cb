"""Portable events have true marks, and their sums come out at the rates that x86-64/pmu.c sets."""

from functools import partial

from check_rates import TOLERANCE, by_lspmu, expect_rates
from events import LONG_INSTRUCTIONS, LONG_WORKLOAD
from guest import ROOT, USER, Guest, cause, is_usable
from sysfs import core_pmus
from tally import Tally

# Each member's config and weight.
Terms = dict[int, float]

DOUBLE_256: Terms = {0x01C7: 1, 0x04C7: 2, 0x10C7: 4}
DOUBLE_512: Terms = {**DOUBLE_256, 0x40C7: 8}
ZEN_LOADS: Terms = {0x0129: 1, 0x0429: 1}

# By table, name and core PMU. A core type that is left out cannot count it.
SUMS: dict[str, dict[str, dict[str, Terms]]] = {
    "skylakex": {"flops-double": {"cpu": DOUBLE_512}, "dtlb-walks": {"cpu": {0x0E08: 1, 0x0E49: 1}}},
    "sapphirerapids": {"flops-double": {"cpu": DOUBLE_512}},
    "alderlake": {
        "flops-double": {"cpu_core": DOUBLE_256},
        "dtlb-walks": {"cpu_core": {0x0E12: 1, 0x0E13: 1}, "cpu_atom": {0x0E08: 1, 0x0E49: 1}},
        "backend-stalls": {"cpu_core": {0x040004A3: 1}, "cpu_atom": {0x0074: 1 / 5}},
    },
    "lunarlake": {"flops-double": {"cpu_core": DOUBLE_256, "cpu_atom": {0x01C8: 1}}},
    "amdzen3": {"loads": {"cpu": ZEN_LOADS}},
    "amdzen4": {"loads": {"cpu": ZEN_LOADS}, "backend-stalls": {"cpu": {0x1_0000_1EA0: 1 / 6}}},
}

# The bits of a config that x86-64/pmu.c takes its rate from.
EVENT_BITS = 0xFF0F_FF84_FFFF


def portable_sums(guest: Guest, tally: Tally) -> None:
    pmus = core_pmus(guest)
    for name, by_pmu in SUMS[guest.machine.last("table")].items():
        if not by_pmu.keys() <= {pmu.name for pmu in pmus}:
            # A kernel that is older than a hybrid CPU has one PMU for all its cores.
            _, [probe] = guest.check(f"portable::{name}")
            tally.equal(probe["status"], "unsupported", f"{name} where the core types are not told apart", probe)
            tally.equal(cause(probe), "old-kernel", f"the cause for {name}", probe)
            continue
        for pmu in pmus:
            for events, user in ((f"portable::{name}:u", USER), (f"{{portable::{name},instructions}}:u", ROOT)):
                counts = guest.count("-e", events, *LONG_WORKLOAD, cpu=pmu.first_cpu, user=user)
                count, claim = counts[0], f"{events} on {pmu.name}"
                tally.equal(len(counts), events.count(",") + 1, f"the number of readings of {claim}", *counts)
                tally.equal(count["only_on"] is None, len(by_pmu) == len(pmus), f"{claim} is for all CPUs", count)
                if pmu.name in by_pmu:
                    rate = sum(weight * (1 + (bits & EVENT_BITS) % 509) for bits, weight in by_pmu[pmu.name].items())
                    tally.near(count["value"], rate / 1024 * LONG_INSTRUCTIONS, TOLERANCE, claim, count)
                else:
                    tally.equal(count["value"], None, claim, count)


def portable_marks(guest: Guest, tally: Tally) -> None:
    """`list`, `check` and a snapshot agree, and just the usable events can be counted."""
    events = guest.lspmu("list", "--pmu", "portable")["events"]
    names = [event["name"] for event in events]
    _, checked = guest.check(*names)
    guest.run("lspmu", "snapshot", "-o", "/tmp/portable.json")
    recorded = guest.lspmu("list", "--pmu", "portable", "--snapshot", "/tmp/portable.json")["events"]
    counts = guest.count("-e", ",".join(names), "true")
    for event, probe, then, count in zip(events, checked, recorded, counts, strict=True):
        name, status = event["name"], event["probe"]["status"]
        tally.equal(probe["status"], status, f"the check of {name}", probe)
        tally.equal(then["probe"]["status"], status, f"the recorded mark of {name}", then)
        tally.equal(count["probe"] is None, is_usable(probe), f"{name} opens for counting", count)
        tally.expect(bool(event["encodings"]) or status != "sample", f"{name} is not sampled as a sum", event)
    # Some of PAPI's presets have bits that no event of the tables has.
    presets = guest.lspmu("list", "PAPI_")["events"]
    recorded = guest.lspmu("list", "PAPI_", "--snapshot", "/tmp/portable.json")["events"]
    for event, then in zip(presets, recorded, strict=True):
        tally.equal(then["probe"]["status"], event["probe"]["status"], f"the recorded mark of {event['name']}", then)


def portable_units(guest: Guest, tally: Tally) -> None:
    """Energy is in Joules, and a memory channel's count is of 64-byte lines."""
    rates = {event: float(rate) for event, rate, _ in map(str.split, guest.machine.values("rate"))}
    wanted = {"portable::package-energy": rates["power/energy-pkg/"]}
    # Every event of a memory channel advances at the same rate.
    if lines := rates.get("uncore_imc/event=0x1/"):
        wanted["portable::dram-read-bytes"] = 64 * lines
    expect_rates(tally, partial(by_lspmu, guest, ["-a", "-e", ",".join(wanted)]), [*wanted.values()])

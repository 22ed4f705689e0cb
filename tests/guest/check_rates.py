"""`lspmu count` and perf both give the rates that x86-64/pmu.c and the machine's file set."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import perf
from events import LONG_INSTRUCTIONS, LONG_WORKLOAD
from guest import ROOT, USER, Guest
from sysfs import core_pmus
from tally import Tally

# The workload's start and end are a few thousand instructions more.
TOLERANCE = 0.002
# The guest works out its clock's speed from the host's at boot, and not exactly.
CLOCK_TOLERANCE = 0.1


def core_rates(guest: Guest, tally: Tally) -> None:
    for pmu in core_pmus(guest):
        filler = guest.machine.last("filler")
        per_instruction = {
            "instructions:u": 1,
            "cycles:u": 2,
            f"{pmu.name}/{filler}/u": (1 + pmu.encode_alias(filler)["config"] % 509) / 1024,
        }
        events = ",".join(per_instruction)
        theirs = perf.stat(guest, "-e", events, *LONG_WORKLOAD, cpu=pmu.first_cpu) or []
        # On a hybrid CPU, perf has a row for the other core type too.
        values = {"perf": [count.value for count in theirs if count.value is not None]}
        for user in (ROOT, USER):
            counts = guest.count("-e", events, *LONG_WORKLOAD, cpu=pmu.first_cpu, user=user)
            values[f"lspmu as user {user}"] = [count["value"] for count in counts]
        for tool, found in values.items():
            for (event, rate), value in zip(per_instruction.items(), found, strict=True):
                tally.near(value, rate * LONG_INSTRUCTIONS, TOLERANCE, f"{event} on {pmu.name}, by {tool}")


def mixed_groups(guest: Guest, tally: Tally) -> None:
    """A group with a member of another PMU runs on every core type."""
    for pmu in core_pmus(guest):
        for events in ("{cycles:u,msr/tsc/}", "{cycles:u,task-clock}", "{task-clock,cycles:u}"):
            counts = guest.count("-e", events, *LONG_WORKLOAD, cpu=pmu.first_cpu)
            [cycles] = (count for count in counts if "cycles" in count["input"])
            [clock] = (count for count in counts if count is not cycles)
            # The raw count, since a pause of the emulator can show as a moment of not running, which is scaled up.
            tally.near(cycles["raw"], 2 * LONG_INSTRUCTIONS, TOLERANCE, f"cycles of {events} on {pmu.name}", cycles)
            tally.expect(cycles["running"] > 0.9, f"{events} runs nearly all the time on {pmu.name}", cycles)
            tally.expect(bool(clock["value"]), f"the clock of {events} advances on {pmu.name}", clock)


def timed_rates(guest: Guest, tally: Tally) -> None:
    """A package's counter is read once however it is asked for, and a CPU's once for each CPU chosen."""
    cpus = guest.machine.cpu_count
    rates = [(event, float(rate), scope) for event, rate, scope in map(str.split, guest.machine.values("rate"))]
    events = ",".join(event for event, _, _ in rates)
    of_package = {event: rate for event, rate, scope in rates if scope == "package"}

    def wanted(chosen_cpus: int) -> list[float]:
        return [rate * (chosen_cpus if scope == "cpu" else 1) for _, rate, scope in rates]

    for options, chosen in ((["-a"], cpus), (["-C", f"0-{cpus - 1}"], cpus), (["-C", "0"], 1)):
        expect_rates(tally, partial(by_lspmu, guest, [*options, "-e", events]), wanted(chosen))
    expect_rates(tally, partial(by_perf, guest, ["-a", "-e", events]), wanted(cpus))
    # The driver reads a package through its first CPU, whichever one is named.
    expect_rates(tally, partial(by_lspmu, guest, ["-C", str(cpus - 1), "-e", events]), wanted(1))

    on_every_cpu = ",".join(f"{event[:-1]},cpu=0-{cpus - 1}/" for event in of_package)
    expect_rates(tally, partial(by_lspmu, guest, ["-e", on_every_cpu]), [*of_package.values()])
    energy = "power/energy-pkg/"
    # The leader must still count on every CPU. The clock is in milliseconds, and the TSC has the host's rate.
    for leader, leaders_rate in (("msr/tsc/", None), ("cpu-clock", 1000 * cpus)):
        group = partial(by_lspmu, guest, ["-a", "-e", f"{{{leader},{energy}}}"])
        expect_rates(tally, group, [leaders_rate, of_package[energy]])


def shared_counters(guest: Guest, tally: Tally) -> None:
    """CPUs 0 and 1 share a core and a package, and so do CPUs 2 and 3. Each is counted once."""
    rates = {event: float(rate) for event, rate, _ in map(str.split, guest.machine.values("rate"))}
    for options, units in ((["-a"], 2), (["-C", "0-1"], 1), (["-C", "3"], 1), (["-C", "1,3"], 2)):
        wanted = [units * rate for rate in rates.values()]
        expect_rates(tally, partial(by_lspmu, guest, [*options, "-e", ",".join(rates)]), wanted)
    energy = rates["power/energy-pkg/"]
    grouped = partial(by_lspmu, guest, ["-a", "-e", "{cpu-clock,power/energy-pkg/},power/energy-pkg,cpu=2-3/"])
    expect_rates(tally, grouped, [4000, 2 * energy, energy])


# Counts while the guest sleeps for so many seconds. Gives the command, and a value for each event.
Measurement = Callable[[float], tuple[str, list[float | None]]]


def expect_rates(tally: Tally, measure: Measurement, rates: Sequence[float | None]) -> None:
    """Counting lasts longer than the sleep and less long than the command, however busy the host is."""
    # The sleep grows until those bounds are close enough to tell a rate from its double or its half.
    for sleep in (0.5, 1, 2, 4, 8):
        start = time.monotonic()
        command, values = measure(sleep)
        elapsed = time.monotonic() - start
        if elapsed < 1.6 * sleep:
            break
    for index, (value, rate) in enumerate(zip(values, rates, strict=True)):
        if rate is not None:
            least, most = rate * sleep * (1 - CLOCK_TOLERANCE), rate * elapsed * (1 + CLOCK_TOLERANCE)
            claim = f"count {index} of `{command}` is from {least:.6g} to {most:.6g}, but it is {value}"
            tally.expect(value is not None and least <= value <= most, claim)


def by_lspmu(guest: Guest, options: list[str], sleep: float) -> tuple[str, list[float | None]]:
    arguments = [*options, "sleep", str(sleep)]
    return f"lspmu count {' '.join(arguments)}", [count["value"] for count in guest.count(*arguments)]


def by_perf(guest: Guest, options: list[str], sleep: float) -> tuple[str, list[float | None]]:
    arguments = [*options, "sleep", str(sleep)]
    return f"perf stat {' '.join(arguments)}", [count.value for count in perf.stat(guest, *arguments) or []]

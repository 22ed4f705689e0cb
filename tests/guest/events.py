"""A spread of events, one for each way in which the kernel treats them."""

from dataclasses import dataclass

from guest import CORE_PMU, Guest, GuestError, Json


@dataclass(frozen=True)
class Event:
    name: str  # as both perf and lspmu accept it
    listed: str  # as lspmu prints it
    period: int = 1  # short enough for WORKLOAD to give a sample


LACKED = Event("branch-misses", "perf::branch-misses")
NOT_IMPLEMENTED = Event("l1d_cache_refill", f"{CORE_PMU}::l1d_cache_refill")
TRACEPOINTS = [
    Event("sched:sched_switch", "tracepoint::sched:sched_switch"),
    Event("syscalls:sys_enter_getppid", "tracepoint::syscalls:sys_enter_getppid"),
]
WORKING = [
    Event("task-clock", "perf::task-clock", 100_000),
    Event("page-faults", "perf::page-faults"),
    Event("context-switches", "perf::context-switches"),
    Event("cycles", "perf::cycles", 100_000),
    Event("inst_retired", f"{CORE_PMU}::inst_retired", 100_000),
    *TRACEPOINTS,
]
SPREAD = [*WORKING, LACKED, NOT_IMPLEMENTED]

# Makes every event in WORKING happen.
WORKLOAD = ("workload", "500000")


def list_marks(guest: Guest, events: list[Event], user: str) -> dict[Event, Json]:
    pattern = "|".join(event.listed for event in events)
    result = guest.run("lspmu", "list", "--json", f"^({pattern})$", user=user)
    probes = {event["name"]: event["probe"] for event in result.json()["events"]}
    if missing := [event.listed for event in events if event.listed not in probes]:
        raise GuestError(f"{missing} not listed: {result}")
    return {event: probes[event.listed] for event in events}

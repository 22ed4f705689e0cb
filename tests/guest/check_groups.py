"""Groups, fit and doctor know how many counters there really are: six, and one for cycles."""

import perf
from guest import CORE_PMU, Guest, cause, is_usable
from tally import Tally

# QEMU counts few of these, but each takes a counter all the same.
TWENTY = (
    "cycles instructions stall_frontend stall_backend ld_spec st_spec dp_spec ase_spec vfp_spec crypto_spec "
    "br_immed_spec br_return_spec br_indirect_spec isb_spec dsb_spec dmb_spec exc_undef exc_svc exc_pabort exc_dabort"
)
# Long enough for the kernel to rotate groups that do not fit.
LONG_WORKLOAD = ("workload", "20000000")


def groups(guest: Guest, tally: Tally) -> None:
    result, [probe] = guest.check(group_of(6))
    tally.equal((result.status, is_usable(probe)), (0, True), "a group of 6 passes", probe)
    result, [probe] = guest.check(group_of(7))
    tally.equal((result.status, is_usable(probe), cause(probe)), (1, False, "group"), "a group of 7 fails", probe)
    tally.equal((probe["reason"] or {}).get("member"), 6, "the member that breaks a group of 7", probe)


def fit(guest: Guest, tally: Tally) -> None:
    events = TWENTY.split()
    result = guest.run("lspmu", "fit", "--json", *events)
    answer = result.json()
    tally.equal((result.status, answer["planned"], answer["left_out"]), (0, False, []), "fit tries all", result)
    placed = [event for group in answer["groups"] for event in group["events"]]
    tally.equal(sorted(placed), sorted(events), "fit places each event once")
    tally.equal(len(answer["groups"]), 4, "the fewest groups for cycles and 19 others")

    printed = guest.run("lspmu", "fit", *events).out
    for group in answer["groups"]:
        tally.expect(group["perf"] in printed, f"fit prints {group['perf']}", printed)
        counts = perf.stat(guest, "-e", group["perf"], *LONG_WORKLOAD) or []
        ran = [count.running for count in counts if count.value is not None]
        tally.equal(ran, [100.0] * len(group["events"]), f"the share of the time that {group['perf']} runs")
    print(f"  groups of {[len(group['events']) for group in answer['groups']]}")

    together = perf.stat(guest, "-e", ",".join(events), *LONG_WORKLOAD) or []
    tally.expect(any(count.running < 100 for count in together), "unsplit, they must share counters", together)


def doctor(guest: Guest, tally: Tally) -> None:
    counters = guest.run("lspmu", "doctor", "--json").json()["counters"]
    tally.equal([(each["pmu"], each["free"]) for each in counters], [(CORE_PMU, 6)], "doctor's free counters")


def watchdog(guest: Guest, tally: Tally) -> None:
    # This kernel's watchdog uses no counter: its CPUs watch each other.
    before = guest.run("lspmu", "doctor", "--json").json()
    is_offered = any("nmi_watchdog" in command for fix in before["fixes"] for command in fix["commands"])
    guest.must("sysctl -w kernel.nmi_watchdog=0")
    after = guest.run("lspmu", "doctor", "--json").json()
    guest.must("sysctl -w kernel.nmi_watchdog=1")
    helps = after["counters"][0]["free"] > before["counters"][0]["free"]
    claim = "doctor offers to stop the NMI watchdog just when that frees a counter"
    tally.equal(is_offered, helps, claim, before["fixes"], before["counters"], after["counters"])


def group_of(size: int) -> str:
    return "{" + ",".join(["inst_retired"] * size) + "}"

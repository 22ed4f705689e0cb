"""Other CPUs: one with no PMU, one with another table, and one that no table has."""

from itertools import product

from guest import CORE_PMU, LEVELS, USERS, Guest, cause, is_usable
from tally import Tally

NO_TABLE = "no table has the CPU"
N1_EVENT = "arm_n1::INST_RETIRED"
ONLY_ON_V2 = f"{CORE_PMU}::sve_inst_spec"


def no_pmu(guest: Guest, tally: Tally) -> None:
    for level, user in product(LEVELS, USERS):
        guest.set_paranoid(level)
        _, [checked] = guest.check("cycles", user=user)
        [listed] = guest.run("lspmu", "list", "--json", "^perf::cycles$", user=user).json()["events"]
        for command, probe in (("check", checked), ("list", listed["probe"])):
            got = probe["status"], cause(probe), probe["remedy"]
            tally.equal(got, ("unsupported", "no-pmu", None), f"paranoid {level}, user {user}: {command}", probe)


def own_table(guest: Guest, tally: Tally) -> None:
    expect_table(guest, tally, "neoverse-n1")


def other_table(guest: Guest, tally: Tally) -> None:
    expect_table(guest, tally, "neoverse-n2-v2")


def no_table(guest: Guest, tally: Tally) -> None:
    expect_table(guest, tally, None)


def expect_table(guest: Guest, tally: Tally, model: str | None) -> None:
    listing = guest.run("lspmu", "list", "--json", "--no-probe", "--pmu", CORE_PMU).json()
    tally.equal([cpu["model"] for cpu in listing["machine"]["cpus"]], [model], "the table", listing["machine"])
    names = {event["name"] for event in listing["events"]}
    tally.expect(f"{CORE_PMU}::inst_retired" in names, "sysfs's events are listed")
    tally.equal(f"{CORE_PMU}::ld_spec" in names, model is not None, "an event of both tables is listed")
    tally.equal(ONLY_ON_V2 in names, model == "neoverse-n2-v2", f"{ONLY_ON_V2} is listed")

    text = guest.run("lspmu", "list", "inst_retired")
    tally.equal(NO_TABLE in text.out + text.err, model is None, f'the note "{NO_TABLE}"', text)

    result, [probe] = guest.check(N1_EVENT)
    wanted = (0, True, None) if model == "neoverse-n1" else (1, False, "other-cpu")
    tally.equal((result.status, is_usable(probe), cause(probe)), wanted, N1_EVENT, probe)

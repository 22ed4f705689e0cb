"""Each CPU gets its own table, or is told why it has no events."""

from itertools import product

from guest import LEVELS, ROOT, USER, USERS, Guest, cause, is_usable
from tally import Tally

NO_TABLE = "no table has the CPU"
ARM_PMU = "armv8_pmuv3"
N1_EVENT = "arm_n1::INST_RETIRED"
ONLY_ON_V2 = f"{ARM_PMU}::sve_inst_spec"


def no_pmu(guest: Guest, tally: Tally) -> None:
    for level, user in product(LEVELS, USERS):
        guest.set_paranoid(level)
        _, [checked] = guest.check("cycles", user=user)
        [listed] = guest.lspmu("list", "^perf::cycles$", user=user)["events"]
        for command, probe in (("check", checked), ("list", listed["probe"])):
            remedy = probe["remedy"]
            got = probe["status"], cause(probe), remedy["commands"], "metal instance" in remedy["message"]
            tally.equal(got, ("unsupported", "no-pmu", [], True), f"paranoid {level}, user {user}: {command}", probe)


def table(guest: Guest, tally: Tally) -> None:
    model = guest.machine.last("table")
    machine = guest.lspmu("pmus")["machine"]
    tally.equal([cpu["model"] or "none" for cpu in machine["cpus"]], [model], "the table", machine)
    text = guest.run("lspmu", "list", "--no-probe", "inst")
    tally.equal(NO_TABLE in text.out + text.err, model == "none", f'the note "{NO_TABLE}"', text)

    result, [probe] = guest.check(N1_EVENT)
    wanted = (0, True, None) if model == "neoverse-n1" else (1, False, "other-cpu")
    tally.equal((result.status, is_usable(probe), cause(probe)), wanted, N1_EVENT, probe)


def arm_table(guest: Guest, tally: Tally) -> None:
    model = guest.machine.last("table")
    names = {event["name"] for event in guest.lspmu("list", "--no-probe", "--pmu", ARM_PMU)["events"]}
    tally.expect(f"{ARM_PMU}::inst_retired" in names, "sysfs's events are listed")
    tally.equal(f"{ARM_PMU}::ld_spec" in names, model != "none", "an event of both tables is listed")
    tally.equal(ONLY_ON_V2 in names, model == "neoverse-n2-v2", f"{ONLY_ON_V2} is listed")


def old_kernel(guest: Guest, tally: Tally) -> None:
    """When the kernel is older than the CPU, no module or setting helps, and a newer kernel does."""
    names = guest.machine.words("too-new")
    for user in (ROOT, USER):
        result, probes = guest.check(*names, user=user)
        tally.equal(result.status, 1, f"user {user}: the exit status of check")
        for name, probe in zip(names, probes, strict=True):
            got = probe["status"], cause(probe), probe["remedy"] and probe["remedy"]["commands"]
            tally.equal(got, ("unsupported", "old-kernel", []), f"user {user}: {name}, and its fix's commands", probe)

    diagnosis = guest.lspmu("doctor")
    codes = {problem["code"] for problem in diagnosis["problems"]}
    tally.expect("old-kernel" in codes, "doctor blames the kernel's age", *diagnosis["problems"])
    commands = [command for fix in diagnosis["fixes"] for command in fix["commands"]]
    tally.expect(not any("modprobe" in command for command in commands), "doctor offers no module", commands)

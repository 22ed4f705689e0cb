"""The drivers of RISC-V, POWER and IBM Z."""

from events import WORKLOAD
from guest import ROOT, USER, Guest, cause, is_usable
from tally import Tally


def basics(guest: Guest, tally: Tally) -> None:
    """The commands work, and a count is right whatever the byte order."""
    for command in ("doctor", "list", "find page faults", "snapshot -o /tmp/s.json", "list --snapshot /tmp/s.json"):
        result = guest.run("lspmu", *command.split())
        tally.expect(result.status == 0 and "warning" not in result.err, "it succeeds with no warning", result)
    pages = 500
    for user in (ROOT, USER):
        few, many = (guest.count("-e", "faults", "workload", "1", str(n), user=user)[0]["value"] for n in (0, pages))
        tally.near(many - few, pages, 0.02, f"user {user}: the faults of {pages} pages")


def plain_counts(guest: Guest, tally: Tally) -> None:
    [count] = guest.count("-e", "instructions", *WORKLOAD)
    tally.expect(count["value"] > 500_000, "the instructions are counted", count)
    tally.equal([note for note in count["notes"] if "precise" in note], [], "notes on sampling beside a count")


def no_breakpoints(guest: Guest, tally: Tally) -> None:
    tally.expect(guest.shell("test -e /sys/bus/event_source/devices/breakpoint").status != 0, "there is no such PMU")
    for user, level in ((ROOT, 2), (USER, 2), (USER, 3)):
        guest.set_paranoid(level)
        _, [probe] = guest.check("mem:0x1000:w", user=user)
        got = probe["status"], cause(probe), probe["remedy"], "no breakpoint PMU" in probe["reason"]["message"]
        tally.equal(got, ("unsupported", "no-pmu", None, True), f"user {user} at paranoid {level}", probe)


def riscv_counters(guest: Guest, tally: Tally) -> None:
    """QEMU's firmware gives no raw event a counter, and counts its own events on any CPU."""
    for options in ((), ("--verify",)):
        _, [probe] = guest.check(*options, "r123")
        tally.equal((probe["status"], cause(probe)), ("unsupported", "not-implemented"), "a raw event", probe)
    entries = guest.lspmu("list", "--all", "--pmu", "cpu")["events"]
    firmware = [each for each in entries if each["base_name"].startswith("fw_")]
    configs = sorted(int(each["encodings"][0]["config"], 16) for each in firmware)
    tally.equal(configs, [1 << 63 | code for code in range(22)], "the firmware's events, as the SBI numbers them")
    tally.equal(
        {each["name"] for each in entries if is_usable(each["probe"])}, {each["name"] for each in firmware}, "usable"
    )
    # The other CPU must be told of each program that is mapped here.
    [count] = guest.count("-a", "-e", "fw_ipi_sent", "sh", "-c", "taskset 1 true; taskset 2 true")
    tally.expect(count["value"] > 0, "the firmware's event is counted", count)


def power_features(guest: Guest, tally: Tally) -> None:
    """What `record_and_restart` gives: an address for any event, and the rest for one that marks and times."""
    marked = "r401e0"
    for name, carried in (
        ("cycles", {"address"}),
        (marked, {"address", "data-source"}),
        ("mem-loads", {"address", "data-source", "weight"}),
    ):
        for feature in ("address", "data-source", "weight"):
            _, [probe] = guest.check("--with", feature, name)
            wanted = None if feature in carried else "sample-feature"
            tally.equal(cause(probe), wanted, f"{name} with {feature}", probe)


def power_blacklist(guest: Guest, tally: Tally) -> None:
    entries = guest.lspmu("list", "--all", "--pmu", "cpu")["events"]
    refused = [each for each in entries if each["probe"]["reason"]]
    blacklisted = [each for each in refused if "blacklists" in each["probe"]["reason"]["message"]]
    configs = {each["encodings"][0]["config"] for each in blacklisted}
    tally.equal(len(configs), int(guest.machine.last("blacklisted")), "how many codes are blacklisted")
    guest.write("/tmp/attempts", "".join(f"4 {config[2:]} 0 0 0 0\n" for config in configs).encode())
    tally.equal(guest.must("try-open </tmp/attempts").split(), [], "the ways in which the kernel opens any of them")
    unexplained = [each["name"] for each in refused if "as it is written" in each["probe"]["reason"]["message"]]
    tally.equal(unexplained, [], "events that are refused with no reason")

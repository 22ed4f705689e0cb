"""`browse` on a terminal, and the descriptions that the real perf gives."""

import re

from events import WORKLOAD
from guest import ROOT, USER, Guest
from tally import Tally

LEAVES_SCREEN = "\x1b[?1049l"
# A tab ends a search as Enter does, and unlike it can be part of a command for the guest.
DONE = "\t"


def browse(guest: Guest, steps: list[tuple[str, str]], script: str, user: str = ROOT) -> tuple[str, str]:
    """Each step is a word to wait for, and the keys to type. Gives the words of the frames, and what came after."""
    options = [word for step in steps for word in ("-k", *step)]
    frames, _, after = guest.run("on-terminal", "120", *options, "sh", "-c", script, user=user).out.rpartition(
        LEAVES_SCREEN
    )
    return " ".join(re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", " ", frames).split()), after


def browser(guest: Guest, tally: Tally) -> None:
    level_1 = f"/^cpu::topdown-(retiring|be-bound)${DONE} j "
    shown, after = browse(
        guest, [("perf::cycles", level_1), ("once", "q")], f'perf stat -x, -e "$(lspmu browse)" {" ".join(WORKLOAD)}'
    )
    counts = re.findall(r"(\d+),,(?:cpu/)?topdown-(?:retiring|be-bound)", after)
    tally.expect(len(counts) == 2 and "0" not in counts, "perf counts the set, under the leader that it needs", after)

    six = f"/^cpu::(mem_load_retired|l2_rqsts):{DONE} j j j j j "
    shown, _ = browse(guest, [("perf::cycles", six), ("multiplexed", "\x03")], "lspmu browse")
    tally.expect("multiplexed in 2 groups" in shown, "six events for four counters do not fit", shown[-800:])

    shown, _ = browse(guest, [("perf::cycles", f"/^power::energy-pkg${DONE}c"), ("Joules/s", "q")], "lspmu browse")
    rates = {event: float(rate) for event, rate, _ in map(str.split, guest.machine.values("rate"))}
    [watts, *_] = re.findall(r"([\d.]+) Joules/s", shown)
    tally.near(float(watts), rates["power/energy-pkg/"], 0.5, "the live power of the package", shown[-800:])

    shown, _ = browse(guest, [("perf::cycles", f"/^perf::cycles${DONE}c"), ("yours", "q")], "lspmu browse", USER)
    tally.expect("perf_event_paranoid=0" in shown, "an ordinary user gets the fix for counting all CPUs", shown[-800:])

    script = "workload 100000000000 & lspmu browse -p $!; kill $!"
    shown, _ = browse(guest, [("perf::cycles", f"/^ipc${DONE}c"), ("0.50,", "q")], script, USER)
    tally.expect("0.50, user mode only" in shown, "an ordinary user gets the live ipc of a process", shown[-800:])


def perfs_words(guest: Guest, tally: Tally) -> None:
    with_words = ("env", "XDG_DATA_HOME=/tmp/words", "lspmu")
    tally.equal(guest.run("on-terminal", "80", *with_words).out.count("--from-perf"), 1, "the first screen's advice")
    guest.set_tracefs("unmounted")
    imported = guest.run(*with_words, "tables", "import", "--from-perf")
    tally.equal(imported.status, 0, "the import works", imported)
    tally.expect("tracefs" not in guest.must("cat /proc/mounts"), "the import mounts nothing")
    before = guest.lspmu("list", "--no-probe", "--pmu", "cpu")["events"]
    after = guest.run(*with_words, "list", "--json", "--no-probe", "--pmu", "cpu").json()["events"]
    tally.equal(
        [(one["name"], one["encodings"]) for one in after],
        [(one["name"], one["encodings"]) for one in before],
        "the bits",
    )
    described = sum(event["description_source"] == "vendor" for event in after)
    tally.note(f"{described} of {len(after)} core events have the vendor's words")
    tally.expect(described > 0.8 * len(after), "most core events have the vendor's words")
    tally.expect("--from-perf" not in guest.run("on-terminal", "80", *with_words).out, "the advice is gone")

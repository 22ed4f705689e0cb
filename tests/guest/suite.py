"""Boots each guest in turn and runs its checks. Arguments name the only sections to run."""

import sys
import time
import traceback
from collections.abc import Callable

import check_count
import check_cpus
import check_groups
import check_marks
import check_remedies
import check_verify
from guest import Guest, boot
from tally import Tally

Section = Callable[[Guest, Tally], None]

# QEMU's CPU, how many of it, and what to check there.
GUESTS: list[tuple[str, int, list[Section]]] = [
    ("neoverse-n1", 2, [check_groups.groups, check_groups.fit, check_groups.doctor, check_groups.watchdog]),
    ("neoverse-n1", 2, [check_cpus.own_table, check_verify.verify]),
    ("neoverse-n1", 1, [check_count.instructions, check_count.multiplexing, check_count.page_faults]),
    ("neoverse-n1", 1, [check_marks.marks, check_remedies.remedies, check_remedies.tracefs_remedies]),
    ("neoverse-n1,pmu=off", 1, [check_cpus.no_pmu]),
    ("neoverse-n1,midr=0x410fd4f0", 1, [check_cpus.other_table]),
    ("neoverse-n1,midr=0x000f1230", 1, [check_cpus.no_table]),  # implementer 0 is no vendor's
]


def run(section: Section, guest: Guest, tally: Tally) -> None:
    print(f"guest: {section.__name__}")
    start, passed, failed = time.monotonic(), tally.passed, tally.failed
    try:
        section(guest, tally)
    except Exception:  # noqa: BLE001 - an unexpected answer fails this section, and the others still run
        tally.expect(False, f"{section.__name__} stopped early", traceback.format_exc())
    print(f"  {tally.passed - passed} passed, {tally.failed - failed} failed, {time.monotonic() - start:.0f} s")


def main(wanted: list[str]) -> int:
    names = [section.__name__ for _, _, sections in GUESTS for section in sections]
    if not set(wanted) <= set(names):
        print(f"guest: the sections are {', '.join(names)}", file=sys.stderr)
        return 2
    tally = Tally()
    for cpu, smp, sections in GUESTS:
        if chosen := [section for section in sections if section.__name__ in (wanted or names)]:
            with boot(cpu, smp) as guest:
                for section in chosen:
                    run(section, guest, tally)
    print(f"guest: {tally.passed} passed, {tally.failed} failed")
    return 1 if tally.failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

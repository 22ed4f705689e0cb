"""Every remedy works as it is printed, and less is not enough."""

import json
from dataclasses import dataclass
from itertools import product

from events import SPREAD, TRACEPOINTS, WORKING, Event, list_marks
from guest import LEVELS, PERFMON, ROOT, SYS_ADMIN, USER, USERS, Guest, Json, cause, is_usable
from tally import Tally

CHECKS = ("check", "check --kernel", "check --system-wide", "check --sample")


@dataclass(frozen=True)
class Case:
    tracefs: str
    level: int
    user: str
    question: str  # "list", or one of CHECKS

    def __str__(self) -> str:
        return f"tracefs {self.tracefs}, paranoid {self.level}, user {self.user}, `{self.question}`"


def remedies(guest: Guest, tally: Tally) -> None:
    cases = product(LEVELS, USERS, ("list", *CHECKS))
    tried = sum(try_remedies(guest, tally, Case("open", *case), SPREAD) for case in cases)
    tally.expect(tried > 0, "some event is denied")
    print(f"  {tried} remedies applied")


def tracefs_remedies(guest: Guest, tally: Tally) -> None:
    for state in ("unmounted", "forbidden", "debugfs"):
        cases = product(LEVELS, USERS, CHECKS)
        tried = sum(try_remedies(guest, tally, Case(state, *case), TRACEPOINTS) for case in cases)
        tally.expect(tried > 0, f"some event is denied with tracefs {state}")
        print(f"  {tried} remedies applied with tracefs {state}")


def try_remedies(guest: Guest, tally: Tally, case: Case, events: list[Event]) -> int:
    """Tries each distinct remedy that `case` is given, and says how many there were."""
    enter(guest, case)
    # Root can read a forbidden tracefs, and finds one under debugfs.
    is_shut_out = case.tracefs == "unmounted" or (case.tracefs != "open" and case.user != ROOT)
    denied: dict[str, list[Event]] = {}
    for event, probe in ask(guest, case, events, case.user).items():
        claim = f"{case}: {event.name}"
        if is_shut_out:
            tally.equal((probe["status"], cause(probe)), ("denied", "tracefs"), claim, probe)
        elif event in WORKING:
            is_right = is_usable(probe) or (case.user != ROOT and probe["status"] == "denied")
            tally.expect(is_right, f"{claim} is usable, or only denied", probe)
        if probe["status"] == "denied":
            has_commands = bool(probe["remedy"] and probe["remedy"]["commands"])
            tally.expect(has_commands, f"{claim} has commands to run", probe)
            if has_commands:
                denied.setdefault(json.dumps(probe["remedy"]), []).append(event)
    for remedy, cured in denied.items():
        try_remedy(guest, tally, case, json.loads(remedy), cured)
    return len(denied)


def try_remedy(guest: Guest, tally: Tally, case: Case, remedy: Json, events: list[Event]) -> None:
    def expect(usable: bool, user: str, after: str) -> None:
        for event, probe in ask(guest, case, events, user).items():
            claim = f"{case}: {event.name} is {'usable' if usable else 'still not usable'} {after}"
            tally.expect(is_usable(probe) == usable, claim, remedy, probe)

    commands, level = remedy["commands"], remedy["paranoid"]
    has_sudo = {command.startswith("sudo ") for command in commands}
    tally.equal(has_sudo, {case.user != ROOT}, f"{case}: the commands start with sudo", remedy)

    # Step by step: no command may be one too many.
    enter(guest, case)
    for index, command in enumerate(commands):
        if index > 0:
            expect(False, case.user, f"before `{command}`")
        # The user's own shell would expand $(id -g), before sudo runs.
        guest.must(f'id() {{ as-user {USER} id "$@"; }}; {command.removeprefix("sudo ")}')
    expect(True, case.user, "after its remedy")
    if level is None:
        return

    now = int(guest.must("cat /proc/sys/kernel/perf_event_paranoid"))
    tally.equal(now, level, f"{case}: the level that the commands set", remedy)
    guest.set_paranoid(level + 1)
    expect(False, case.user, f"at paranoid {level + 1}")

    # A capability stands in for the level alone, so tracefs stays as the commands left it.
    guest.set_paranoid(case.level)
    tally.equal(remedy["capability"], SYS_ADMIN if case.level == 3 else PERFMON, f"{case}: the capability", remedy)
    expect(True, remedy["capability"], f"with {remedy['capability']}")
    if remedy["capability"] == SYS_ADMIN:
        expect(False, PERFMON, f"with {PERFMON}")


def enter(guest: Guest, case: Case) -> None:
    guest.set_tracefs(case.tracefs)
    guest.set_paranoid(case.level)


def ask(guest: Guest, case: Case, events: list[Event], user: str) -> dict[Event, Json]:
    if case.question == "list":
        return list_marks(guest, events, user)
    _, probes = guest.check(*case.question.split()[1:], *(event.name for event in events), user=user)
    return dict(zip(events, probes, strict=True))

"""The exceptions. The native half calls the two functions to make them."""

from __future__ import annotations

import errno
import json
import re

from ._records import Remedy, Verdict, record


class EventNameError(ValueError):
    """A name was refused. `span` is the bytes of it that are to blame."""

    kind: str
    span: tuple[int, int]
    suggestions: list[str]


class UnusableError(OSError):
    """An event or a metric cannot be counted here. `fix` is None if no setting would help."""

    event: str
    cause: str | None
    fix: Remedy | None
    probe: Verdict


def name_error(message: str, facts: str) -> EventNameError:
    refusal = json.loads(facts)
    near = refusal["suggestions"]
    message = re.sub(r"`lspmu count -M (\S+)`", r'`count(metrics="\1")`', message)
    error = EventNameError(f"{message}; try {', '.join(near)}" if near else message)
    error.kind, error.span, error.suggestions = (
        refusal["kind"],
        (refusal["span"]["start"], refusal["span"]["end"]),
        near,
    )
    return error


def unusable_error(message: str, facts: str) -> UnusableError:
    event, members = json.loads(facts)
    probe = record(Verdict, members)
    number = getattr(errno, probe.reason and probe.reason.errno or "", None)
    error = UnusableError(number, message) if number else UnusableError(message)
    error.event, error.cause, error.fix, error.probe = (
        event,
        probe.reason.code if probe.reason else None,
        probe.remedy,
        probe,
    )
    return error

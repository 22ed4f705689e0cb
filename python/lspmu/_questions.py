"""The functions that count nothing."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable
from os import PathLike
from typing import TypeVar, Union

from . import _native
from ._records import Checked, Event, Finding, Metric, Resolved, Translation, record

Names = Union[str, Iterable[str], None]
_Listed = TypeVar("_Listed", Event, Metric)
Path = Union[str, PathLike[str], None]

MOST_PRECISE = 3


def as_list(argument: str, names: Names) -> list[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    strings = [name for name in listed if isinstance(name, str)]
    if names is not None and len(strings) < len(listed):
        raise TypeError(f"{argument} takes a string or several, not {names!r}")
    return strings


def _machine(cpuid: Names, sysfs: Path, snapshot: Path) -> tuple[list[str], Path, Path]:
    for argument, path in ("sysfs", sysfs), ("snapshot", snapshot):
        if path is not None and not isinstance(path, (str, PathLike)):
            raise TypeError(f"{argument} takes a path, not {path!r}")
    return as_list("cpuid", cpuid), sysfs, snapshot


def _only_usable(found: list[_Listed]) -> list[_Listed]:
    usable = [each for each in found if each.usable]
    if not usable and any(each.probe.status == "unprobed" for each in found):
        warnings.warn("nothing is known to be usable, since the matches were not tried on this machine", stacklevel=3)
    return usable


def events(
    *patterns: str,
    topic: Names = None,
    pmu: Names = None,
    all: bool = False,
    usable: bool = False,
    probe: bool = True,
    cpuid: Names = None,
    sysfs: Path = None,
    snapshot: Path = None,
) -> list[Event]:
    """The events that match every pattern, each with its mark, as `lspmu list` gives them."""
    answer = _native.events(
        _machine(cpuid, sysfs, snapshot),
        list(patterns),
        as_list("topic", topic),
        as_list("pmu", pmu),
        bool(all),
        bool(probe),
    )
    found = [record(Event, each) for each in json.loads(answer)]
    return _only_usable(found) if usable else found


def metrics(
    *patterns: str,
    usable: bool = False,
    probe: bool = True,
    cpuid: Names = None,
    sysfs: Path = None,
    snapshot: Path = None,
) -> list[Metric]:
    """The metrics that match every pattern, each with its mark."""
    answer = _native.metrics(_machine(cpuid, sysfs, snapshot), list(patterns), bool(probe))
    found = [record(Metric, each) for each in json.loads(answer)]
    return _only_usable(found) if usable else found


def find(
    question: str, *, limit: int = 10, cpuid: Names = None, sysfs: Path = None, snapshot: Path = None
) -> list[Finding]:
    """The events and metrics that answer a question in plain words, the best first."""
    return [
        record(Finding, each) for each in json.loads(_native.find(_machine(cpuid, sysfs, snapshot), question, limit))
    ]


def resolve(name: str, *, cpuid: Names = None, sysfs: Path = None, snapshot: Path = None) -> Resolved:
    """The attrs that a name of perf's or libpfm's stands for. It opens nothing."""
    return record(Resolved, json.loads(_native.resolve(_machine(cpuid, sysfs, snapshot), name)))


def translate(
    *names: str, from_cpu: str, cpuid: Names = None, sysfs: Path = None, snapshot: Path = None
) -> list[Translation]:
    """What stands here for each event of another CPU."""
    answer = _native.translate(_machine(cpuid, sysfs, snapshot), from_cpu, list(names))
    return [record(Translation, each) for each in json.loads(answer)]


def check(
    name: str,
    *,
    sample: bool = False,
    precise: int = 0,
    kernel: bool = False,
    system_wide: bool = False,
    verify: bool = False,
    cpuid: Names = None,
    sysfs: Path = None,
    snapshot: Path = None,
) -> Checked:
    """Whether an event, a `{group}`, a list or a metric is usable as asked. If not, its `probe` has the cause and the fix."""
    if precise not in range(MOST_PRECISE + 1):
        raise ValueError(f"precise is a level from 0 to {MOST_PRECISE}, not {precise!r}")
    flags = {"sample": sample, "kernel": kernel, "system_wide": system_wide, "verify": verify}
    asked = {"precise": int(precise), **{flag: bool(is_on) for flag, is_on in flags.items()}}
    whole, parts = json.loads(_native.check(_machine(cpuid, sysfs, snapshot), name, asked))
    return record(
        Checked, {"input": name, **(parts[0] if len(parts) == 1 else {"name": name, "members": parts, "probe": whole})}
    )

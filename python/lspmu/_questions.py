"""The functions that count nothing."""

from __future__ import annotations

import json
from collections.abc import Iterable
from os import PathLike
from typing import Union

from . import _native
from ._records import Checked, Event, Finding, Metric, Resolved, Translation, record

Names = Union[str, Iterable[str], None]
Path = Union[str, PathLike[str], None]


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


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
    answer = _native.events((as_list(cpuid), sysfs, snapshot), list(patterns), as_list(topic), as_list(pmu), all, probe)
    found = (record(Event, each) for each in json.loads(answer))
    return [event for event in found if event.usable or not usable]


def metrics(
    *patterns: str,
    usable: bool = False,
    probe: bool = True,
    cpuid: Names = None,
    sysfs: Path = None,
    snapshot: Path = None,
) -> list[Metric]:
    """The metrics that match every pattern, each with its mark."""
    answer = _native.metrics((as_list(cpuid), sysfs, snapshot), list(patterns), probe)
    found = (record(Metric, each) for each in json.loads(answer))
    return [metric for metric in found if metric.usable or not usable]


def find(
    question: str, *, limit: int = 10, cpuid: Names = None, sysfs: Path = None, snapshot: Path = None
) -> list[Finding]:
    """The events and metrics that answer a question in plain words, the best first."""
    return [
        record(Finding, each) for each in json.loads(_native.find((as_list(cpuid), sysfs, snapshot), question, limit))
    ]


def resolve(name: str, *, cpuid: Names = None, sysfs: Path = None, snapshot: Path = None) -> Resolved:
    """The attrs that a name of perf's or libpfm's stands for. It opens nothing."""
    return record(Resolved, json.loads(_native.resolve((as_list(cpuid), sysfs, snapshot), name)))


def translate(
    *names: str, from_cpu: str, cpuid: Names = None, sysfs: Path = None, snapshot: Path = None
) -> list[Translation]:
    """What stands here for each event of another CPU."""
    answer = _native.translate((as_list(cpuid), sysfs, snapshot), from_cpu, list(names))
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
    asked = {"sample": sample, "precise": precise, "kernel": kernel, "system_wide": system_wide, "verify": verify}
    whole, parts = json.loads(_native.check((as_list(cpuid), sysfs, snapshot), name, asked))
    return record(
        Checked, {"input": name, **(parts[0] if len(parts) == 1 else {"name": name, "members": parts, "probe": whole})}
    )

"""Counts a region of code."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from . import _native
from ._questions import Names, as_list
from ._records import Count, MetricValue, record

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Counts(_native.Region):
    """A context manager and a decorator, which counts from zero each time that it is entered.

    Inside, it has the counts so far, and afterwards those of the thread's last region. It iterates over the events and
    then the metrics, and is indexed by their names.
    """

    def __iter__(self) -> Iterator[Count | MetricValue]:
        counts, metrics, _ = json.loads(self._read())
        return iter([*(record(Count, each) for each in counts), *(record(MetricValue, each) for each in metrics)])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    @property
    def events(self) -> list[Count]:
        return [record(Count, each) for each in json.loads(self._read())[0]]

    @property
    def metrics(self) -> list[MetricValue]:
        return [record(MetricValue, each) for each in json.loads(self._read())[1]]

    @property
    def elapsed(self) -> float:
        """The wall time, in seconds."""
        return float(json.loads(self._read())[2])

    def _named(self, name: str) -> list[Count | MetricValue]:
        counts = self.events
        exact = [count for count in counts if count.input == name] or [count for count in counts if count.name == name]
        return [*exact[:1]] or [metric for metric in self.metrics if metric.full_name == name]

    def __contains__(self, name: str) -> bool:
        return bool(self._named(name))

    def __getitem__(self, name: str) -> Count | MetricValue:
        found = self._named(name)
        if len(found) != 1:
            raise KeyError(f"{name} has a value for each core type; see `metrics`" if found else name)
        return found[0]

    def __call__(self, function: _Function) -> _Function:
        """The result has this object as its attribute `counts`."""
        if any(
            test(function)
            for test in (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
        ):
            raise TypeError(
                f"{function.__qualname__} returns before it does its work, so there would be nothing to count"
            )

        @functools.wraps(function)
        def counted(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        vars(counted)["counts"] = self
        return cast(_Function, counted)

    def __repr__(self) -> str:
        try:
            asked_for = [(count.input, count.value) for count in self.events if not count.for_metrics]
        except RuntimeError:
            return "Counts(none yet)"
        of_metrics = [
            (metric.name + (f" on {metric.pmu}" if metric.pmu else ""), metric.value) for metric in self.metrics
        ]
        return f"Counts({', '.join(f'{name}={value}' for name, value in asked_for + of_metrics)})"


def count(*events: str, metrics: Names = None, lenient: bool = False) -> Counts:
    """Counts events and metrics in the thread that enters, and in the threads and processes that it starts.

    It raises `UnusableError` if one cannot be counted. With `lenient`, that one has no value instead.
    """
    if not events and not metrics:
        raise ValueError("there is no event or metric to count")
    if any(map(callable, events)):
        raise TypeError('count takes the names of events, as in @lspmu.count("cycles")')
    return Counts(list(events), as_list("metrics", metrics), bool(lenient))

"""Linux performance events: which exist, what bits a name stands for, and whether you can measure one here.

    with lspmu.count("page-faults", "task-clock") as counts:
        work()
    print(counts["page-faults"].value)

Every function but `count` answers for another machine if it is given `cpuid=`, `sysfs=` or `snapshot=`.
"""

from ._counts import Counts, count
from ._errors import EventNameError, UnusableError
from ._questions import check, events, find, metrics, resolve, translate
from ._records import (
    Attr,
    Checked,
    Count,
    Encoding,
    Event,
    Finding,
    Metric,
    MetricValue,
    Reason,
    Record,
    Remedy,
    Resolved,
    Translation,
    Verdict,
)

__all__ = [
    "Attr",
    "Checked",
    "Count",
    "Counts",
    "Encoding",
    "Event",
    "EventNameError",
    "Finding",
    "Metric",
    "MetricValue",
    "Reason",
    "Record",
    "Remedy",
    "Resolved",
    "Translation",
    "UnusableError",
    "Verdict",
    "check",
    "count",
    "events",
    "find",
    "metrics",
    "resolve",
    "translate",
]

"""The answers. Each is a dict of the members that the command's JSON has, and has them as attributes too."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

_Record = TypeVar("_Record", bound="Record")

# JSON has these in hex, since its numbers do not hold 64 bits.
_WORDS = frozenset(["config", "config1", "config2", "config3", "config4", "sample_type"])


class Record(dict[str, Any]):
    """A member that is declared below, and that the JSON leaves out, is None."""

    _shown: ClassVar[tuple[str, ...]] = ()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in self or any(name in getattr(base, "__annotations__", ()) for base in type(self).__mro__):
                return self.get(name)
            raise AttributeError(f"{type(self).__name__} has no member {name!r}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        shown = [name for name in self._shown or self if self.get(name) not in (None, [])]
        members = (f"{name}={self[name]:#x}" if name in _WORDS else f"{name}={self[name]!r}" for name in shown)
        return f"{type(self).__name__}({', '.join(members)})"


class Reason(Record):
    """Why an event is not usable. `code` is the cause."""

    _shown = ("code", "message")
    code: str
    errno: str | None
    message: str
    guess: bool


class Remedy(Record):
    """The smallest fix."""

    _shown = ("message", "commands")
    message: str
    commands: list[str]


class Attr(Record):
    """The members of a `perf_event_attr` that say what is counted."""

    type: int | None
    config: int
    config1: int
    config2: int
    config3: int
    config4: int
    exclude_user: bool
    exclude_kernel: bool
    exclude_hv: bool
    exclude_idle: bool
    exclude_host: bool
    exclude_guest: bool
    precise_ip: int
    sample_period: int
    freq: bool
    sample_type: int
    pinned: bool
    exclusive: bool
    bp_type: int

    def __repr__(self) -> str:
        shown = {name: value for name, value in self.items() if value or name in ("type", "config")}
        return repr(Record(shown)).replace("Record", type(self).__name__, 1)


class Verdict(Record):
    """What this user can do with an event. `status` is its mark."""

    status: str
    evidence: str
    task: bool | None
    cpu_wide: bool | None
    kernel: bool | None
    max_precise: int | None
    reason: Reason | None
    remedy: Remedy | None
    attr: Attr | None

    @property
    def usable(self) -> bool:
        return self.status in ("sample", "count")

    def __repr__(self) -> str:
        has_cause = self.reason and self.status != "unprobed"
        return f"<{self.status}: {self['reason'].code}>" if has_cause else f"<{self.status}>"


class Encoding(Attr):
    """An event's attr on one PMU."""

    pmu: str
    cpus: str | None
    scale: float | None
    unit: str | None
    probe: Verdict | None


class _Marked(Record):
    name: str
    probe: Verdict

    @property
    def usable(self) -> bool:
        return self.probe.usable


class Event(_Marked):
    """An event of a listing."""

    _shown = ("name", "probe", "description")
    pmu: str
    base_name: str
    umask: str | None
    perf_name: str
    aliases: list[str]
    topic: str | None
    description: str
    description_source: str
    instances: int
    encodings: list[Encoding]
    parameters: list[str]
    deprecated: bool
    experimental: bool
    counters: str | None
    precise: str | None
    default_period: int | None
    errata: list[str]
    notes: list[str]


class Metric(_Marked):
    """A formula over events."""

    _shown = ("name", "pmu", "probe", "description")
    full_name: str
    source: str
    pmu: str | None
    groups: list[str]
    description: str
    formula: str | None
    scale: float
    unit: str | None
    threshold: str | None
    events: list[str]
    notes: list[str]


class Finding(_Marked):
    """An event or a metric that answers a question."""

    _shown = ("name", "kind", "probe", "description")
    description: str
    kind: str
    events: list[str]
    similar: list[str]
    caveat: str | None
    partner: str | None
    measuring: str


class Resolved(Record):
    """What a name stands for. A group, a list and a sum have `members`. `perf` is its spelling for `perf stat -e`."""

    _shown = ("name", "encodings", "members")
    input: str
    name: str
    perf: str | None
    notes: list[str]
    encodings: list[Encoding]
    members: list[Resolved] | None


class Checked(_Marked):
    """An event or a metric with its verdict. If the name stands for several metrics, they are its `members`.

    It is true if it is usable.
    """

    _shown = ("name", "probe")
    input: str
    encodings: list[Encoding] | None
    members: list[Record] | None

    def __bool__(self) -> bool:
        return self.usable


class Translation(Record):
    """What stands here for another CPU's event. `match` is `same`, `close` or `none`."""

    _shown = ("input", "match", "name", "why")
    input: str
    match: str
    name: str | None
    events: list[str]
    why: str
    probe: Verdict | None


class Count(Record):
    """One event's count. `value` is None where no true one can be given, and `notes` or `probe` says why."""

    _shown = ("input", "value", "unit", "probe")
    input: str
    name: str
    value: float | None
    unit: str | None
    raw: int
    at_least: float | None
    rate: float | None
    running: float
    estimate: bool
    time_enabled: int
    time_running: int
    user_only: bool
    system_wide: bool
    for_metrics: bool
    notes: list[str]
    probe: Verdict | None


class MetricValue(Record):
    """What one metric came to. `value` is None where no true one can be given, and `reason` says why."""

    _shown = ("name", "pmu", "value", "unit", "reason")
    name: str
    full_name: str
    value: float | None
    unit: str | None
    pmu: str | None
    reason: str | None
    running: float | None
    user_only: bool
    over_threshold: bool | None
    notes: list[str]
    probe: Verdict | None


_KINDS: dict[str, type[Record]] = {
    "attr": Attr,
    "encodings": Encoding,
    "leader": Attr,
    "members": Resolved,
    "probe": Verdict,
    "reason": Reason,
    "remedy": Remedy,
}


def record(kind: type[_Record], members: dict[str, Any]) -> _Record:
    return kind((name, _member(name, value)) for name, value in members.items())


def _member(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return record(_KINDS.get(name, Record), value)
    if isinstance(value, list):
        return [_member(name, each) for each in value]
    return int(value, 16) if name in _WORDS and isinstance(value, str) else value

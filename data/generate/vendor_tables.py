"""The vendors' tables, read from a file that `lspmu tables import` wrote, and written as data/events."""

from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from tsv import line_of

Terms = dict[str, int]


@dataclass
class Event:
    pmu_row: str
    topic: str
    name: str
    terms: str
    counters: str
    period: str
    flags: str
    description: str  # only for judging which names are aliases: it is never written
    caveats: list[str] = field(default_factory=list)
    upstream_terms: list[str] = field(default_factory=list)  # the kernel's first, then Intel's

    @property
    def pmu(self) -> str:
        return self.pmu_row.split("\t")[1]

    def values(self) -> Terms:
        """The terms that are not zero, and `event`. As in perf, a term that is given twice adds up."""
        values: Terms = {}
        for term in self.terms.split(","):
            key, value = term.split("=")
            values[key] = values.get(key, 0) | int(value, 0)
        return {key: value for key, value in values.items() if value or key == "event"}

    def set_values(self, changes: Terms) -> None:
        def term(key: str, value: int) -> str:
            return f"{key}=1" if value == 1 and key != "event" else f"{key}={value:#x}"

        self.terms = ",".join(term(key, value) for key, value in (self.values() | changes).items())

    def line(self) -> str:
        flags = [self.flags, *(f"caveat={caveat}" for caveat in self.caveats)]
        if self.caveats:
            flags += [f"was={terms}" for terms in dict.fromkeys(self.upstream_terms) if terms != self.terms]
        return line_of([self.name, self.terms, self.counters, self.period, " ".join(flags)])


@dataclass
class Model:
    name: str
    architecture: str
    source: str
    version: str
    cpu_ids: list[str]
    events: list[Event]

    def index_line(self, event_count: int) -> str:
        return line_of([self.name, self.architecture, self.source, self.version, str(event_count), *self.cpu_ids])

    def text(self) -> str:
        lines = []
        events = sorted(self.events, key=lambda event: (event.pmu_row.split("\t"), event.topic, event.name))
        for pmu_row, of_pmu in groupby(events, lambda event: event.pmu_row):
            lines.append(pmu_row + "\n")
            for topic, of_topic in groupby(of_pmu, lambda event: event.topic):
                lines.append(line_of(["@topic", topic]))
                lines += [event.line() for event in of_topic]
        return "".join(lines)


def read_events(table: str) -> list[Event]:
    events = []
    pmu_row = topic = ""
    for line in filter(None, table.split("\n")):
        name, terms, counters, period, flags, description = (line.split("\t") + [""] * 5)[:6]
        if name == "@pmu":
            pmu_row = line
        elif name == "@topic":
            topic = terms
        else:
            events.append(Event(pmu_row, topic, name, terms, counters, period, flags, description, [], [terms]))
    return events


def read_import(path: Path) -> dict[str, Model]:
    head, tables = path.read_bytes().split(b"\n\n", 1)
    models = {}
    for line in head.decode().splitlines()[2:]:
        length, _, kind, name, architecture, source, version, _, *cpu_ids = line.split("\t")
        table, tables = tables[: int(length)].decode(), tables[int(length) :]
        if kind == "events":
            models[name] = Model(name, architecture, source, version, cpu_ids, read_events(table))
    return models

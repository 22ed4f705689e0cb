"""Applies corrections.tsv and cpu_ids.tsv."""

import re
from collections.abc import Iterator
from dataclasses import replace

from libpfm_tables import Table
from tsv import HERE, read_rows
from vendor_tables import Event, Model

LIBPFM = "libpfm/"


def set_terms(event: Event, terms: str) -> None:
    """`key=N` replaces a value, and `key|=N` adds bits to it."""
    for term in terms.split(","):
        key, value = term.split("=")
        kept = event.values()[key.rstrip("|")] if key.endswith("|") else 0
        event.set_values({key.rstrip("|"): kept | int(value, 0)})


def correct_model(model: Model, pattern: str, terms: str, caveats: list[str]) -> bool:
    events = [event for event in model.events if re.fullmatch(pattern, event.name)]
    if terms.startswith("copy "):
        _, name, terms = terms.split()
        events = [replace(event, name=name, description="", caveats=[], upstream_terms=[]) for event in events]
        model.events += events
    for event in events:
        if terms != "-":
            set_terms(event, terms)
        event.caveats += caveats
    return bool(events)


def correct_libpfm(table: Table, pattern: str, action: str, caveats: list[str]) -> bool:
    names = [name for name in table.names() if re.fullmatch(pattern, name)]
    for name in names:
        if action == "drop":
            table.drop(name)
        for caveat in caveats:
            table.add_caveat(name, caveat)
    return bool(names)


def apply(models: dict[str, Model], libpfm: dict[str, Table]) -> Iterator[str]:
    """Yields problems."""
    for tables, pattern, action, *caveats in read_rows(HERE / "corrections.tsv"):
        for table in tables.split():
            if table.startswith(LIBPFM):
                fits = correct_libpfm(libpfm[table.removeprefix(LIBPFM)], pattern, action, caveats)
            else:
                fits = correct_model(models[table], pattern, action, caveats)
            if not fits:
                yield f"corrections.tsv: {table} has no event that fits {pattern}"
    for action, name, *cpu_ids in read_rows(HERE / "cpu_ids.tsv"):
        if set(cpu_ids) & set(models[name].cpu_ids):
            yield f"cpu_ids.tsv: the source of {name} now has an id that is given here"
        models[name].cpu_ids = {"add": models[name].cpu_ids, "set": []}[action] + cpu_ids

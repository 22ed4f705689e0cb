"""The cores that Arm has published events for, and that the kernel has no table of."""

import json
from collections.abc import Iterator
from pathlib import Path

from vendor_tables import Event, Model

SOURCE = "ARM-software/data"
CORES = ("cortex-a520", "cortex-a715", "cortex-a720", "cortex-x3", "cortex-x4")


def midr(cpuid: str) -> str:
    """Arm's files join the implementer and the part, as in 0x41d80."""
    implementer, part = divmod(int(cpuid, 16), 0x1000)
    return f"{implementer << 24 | 0xF << 16 | part << 4:#018x}"


def read_models(checkout: Path, known: dict[str, Model]) -> Iterator[Model]:
    """An event gets the topic that the kernel's latest table of an Arm core gives its name."""
    of_arm = (model for model in known.values() if model.name.startswith(("cortex-", "neoverse-")))
    topics = {event.name: event.topic for model in of_arm for event in model.events}
    for core in CORES:
        if core in known:
            raise SystemExit(f"arm.py: the kernel now has a table for {core}")
        published = json.loads((checkout / "pmu" / f"{core}.json").read_text())
        events = []
        for entry in published["events"]:
            name, terms = entry["name"].lower(), f"event={entry['code']:#x}"
            events.append(Event("@pmu\tcore", topics.get(name, "other"), name, terms, "", "", "", ""))
        yield Model(core, "arm64", SOURCE, "v1", [midr(published["cpuid"])], events)

"""libpfm's tables, read from what dump_libpfm prints, and written as data/libpfm."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from tsv import HERE, line_of, read_rows

BUILT_INTO_LSPMU = ("perf", "perf_raw")  # the kernel's generic events and raw codes, which need no table
UNCORE_START = re.compile(r"(\w+?)_unc(?=_)|hisi|tx2|powerpc_nest")


@dataclass
class Event:
    """The columns are those of data/README.md, with the name first and the flags last."""

    columns: list[str]
    umasks: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Table:
    """Events and unit masks go by lower-case name, and the two together by `event.umask`."""

    pmu: str  # the first that has this table
    events: dict[str, Event] = field(default_factory=dict)

    def names(self) -> list[str]:
        names = []
        for name, event in self.events.items():
            names += [f"{name}.{umask}" for umask in event.umasks] or [name]
        return names

    def columns(self, name: str) -> list[str]:
        event, _, umask = name.partition(".")
        return self.events[event].umasks[umask] if umask else self.events[event].columns

    def add_caveat(self, name: str, caveat: str) -> None:
        self.columns(name)[-1] += f" caveat={caveat}"

    def drop(self, name: str) -> None:
        """An event goes with its last unit mask."""
        event, _, umask = name.partition(".")
        self.events[event].umasks.pop(umask, None)
        if not self.events[event].umasks:
            del self.events[event]

    def text(self) -> str:
        modifier_sets: list[str] = []
        lines = []
        for _, event in sorted(self.events.items()):
            name, config, modifiers, flags = event.columns
            if modifiers not in modifier_sets:
                modifier_sets.append(modifiers)
            lines.append(line_of([name, config, str(modifier_sets.index(modifiers)), flags]))
            lines += [":" + line_of(umask) for umask in event.umasks.values()]
        return "".join([line_of(["@modifiers", modifiers]) for modifiers in modifier_sets] + lines)


@dataclass
class Libpfm:
    tables: dict[str, Table] = field(default_factory=dict)
    index: list[list[str]] = field(default_factory=list)  # name, sysfs name, table and models of each PMU
    unplaced: list[str] = field(default_factory=list)

    def files(self, version: str) -> dict[str, str]:
        left_out = [[name, subject] for names, subject in pmu_rows("left-out") for name in names.split()]
        files = {name: table.text() for name, table in self.tables.items()}
        index = [[*row, str(len(self.tables[row[2]].events))] for row in self.index]
        files["index"] = "".join(map(line_of, [["@version", version], *index]))
        files["left_out"] = "".join(map(line_of, left_out))
        return files


def pmu_rows(kind: str) -> list[list[str]]:
    return [row[1:] for row in read_rows(HERE / "libpfm_pmus.tsv") if row[0] == kind]


def read_dump(dump: Path) -> list[tuple[str, Table]]:
    """Each PMU's sysfs name and table. Of two events or unit masks with one name, libpfm takes the first."""
    pmus: list[tuple[str, Table]] = []
    event = Event([])
    for kind, *columns in read_rows(dump):
        if kind == "pmu":
            pmus.append((columns[1], Table(columns[0])))
        elif kind == "event":
            event = Event(columns)
            pmus[-1][1].events.setdefault(columns[0].lower(), event)
        else:
            event.umasks.setdefault(columns[0].lower(), columns)
    return pmus


def models_of(pmu: str, models_by_pmu: dict[str, str]) -> str | None:
    if "@" in pmu:
        return pmu.split("@")[1]
    if start := UNCORE_START.match(pmu):
        return models_by_pmu.get(start[0]) or models_by_pmu.get(start[1])
    return models_by_pmu.get(pmu)


def read(dump: Path, intel_models: list[str]) -> Libpfm:
    every_intel = " ".join(sorted(intel_models, key=lambda model: model != "skylake"))
    models_by_pmu = {row[0]: row[1].replace("@intel", every_intel) for row in pmu_rows("pmu") + pmu_rows("model")}
    passed_over = [*BUILT_INTO_LSPMU, *(name for names, _ in pmu_rows("left-out") for name in names.split())]
    libpfm = Libpfm()
    names_by_text: dict[str, str] = {}
    # amd64_fam17h is a deprecated name for Zen 1, so the current one must come first.
    for sysfs_name, table in sorted(read_dump(dump), key=lambda pmu: pmu[1].pmu == "amd64_fam17h"):
        pmu = table.pmu
        # dump_libpfm prints cpum_cf once more for each machine type.
        if pmu in passed_over or pmu == "cpum_cf":
            continue
        if (models := models_of(pmu, models_by_pmu)) is None:
            libpfm.unplaced.append(pmu)
            continue
        if (text := table.text()) not in names_by_text:
            stem = re.sub(r"\d+$", "", pmu) if UNCORE_START.match(pmu) else pmu
            names_by_text[text] = (pmu if stem in libpfm.tables else stem).replace("@cf", "")
            libpfm.tables[names_by_text[text]] = table
        # No name stands for the core PMU, which on Arm has many. libpfm misspells one of KNL's.
        sysfs_name = "" if pmu.startswith("arm_") else sysfs_name.replace("_mc_", "_imc_")
        libpfm.index.append([pmu.split("@")[0], sysfs_name, names_by_text[text], models])
    return libpfm

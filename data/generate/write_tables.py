"""Writes data/events from an import of the kernel's tables, and data/libpfm from dump_libpfm."""

import re
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent

# The kernel's models for each libpfm PMU, after libpfm's detection code. An uncore PMU goes by the
# part of its name before `_unc_`. The first model stands in when the machine is none of them.
MODELS = {
    "adl_glc": "alderlake",
    "adl_grt": "alderlake",
    "amd64_fam17h": "amdzen1",
    "amd64_fam17h_zen1": "amdzen1",
    "amd64_fam17h_zen2": "amdzen2",
    "amd64_fam19h_zen3": "amdzen3",
    "amd64_fam19h_zen3_l3": "amdzen3",
    "amd64_fam19h_zen4": "amdzen4",
    "amd64_fam1ah_zen5": "amdzen5",
    "amd64_fam1ah_zen5_l3": "amdzen5",
    "amd64_rapl": "amdzen2 amdzen1 amdzen3 amdzen4 amdzen5 amdzen6",
    "arm_a64fx": "a64fx",
    "arm_ac53": "cortex-a53",
    "arm_ac55": "cortex-a55",
    "arm_ac57": "cortex-a57-a72",
    "arm_ac72": "cortex-a57-a72",
    "arm_ac76": "cortex-a76",
    "arm_kunpeng": "hip08",
    "arm_monaka": "monaka",
    "arm_n1": "neoverse-n1",
    "arm_n2": "neoverse-n2-v2",
    "arm_n3": "neoverse-n3",
    "arm_thunderx2": "thunderx2",
    "arm_v1": "neoverse-v1",
    "arm_v2": "neoverse-n2-v2",
    "arm_v3": "neoverse-v3",
    "arm_xgene": "emag",
    "atom": "bonnell",
    "bdw": "broadwell",
    "bdw_ep": "broadwellx broadwellde",
    "bdx": "broadwellx broadwellde",
    "clx": "cascadelakex",
    "emr": "emeraldrapids",
    "glm": "goldmont",
    "gnr": "graniterapids",
    "gnr_unc": "graniterapids",
    "hisi": "hip08",
    "hsw": "haswell",
    "hsw_ep": "haswellx",
    "hswep": "haswellx",
    "icl": "icelake tigerlake rocketlake",
    "icx": "icelakex",
    "ivb": "ivybridge",
    "ivb_ep": "ivytown",
    "ivbep": "ivytown",
    "knl": "knightslanding",
    "knm": "knightslanding",
    "nhm": "nehalemep",
    "nhm_ex": "nehalemex",
    "power10": "power10",
    "power8": "power8",
    "power9": "power9",
    "skl": "skylake",
    "skx": "skylakex",
    "skx_unc": "skylakex cascadelakex",
    "slm": "silvermont",
    "snb": "sandybridge",
    "snb_ep": "jaketown",
    "snbep": "jaketown",
    "spr": "sapphirerapids",
    "spr_unc": "sapphirerapids emeraldrapids",
    "tmt": "snowridgex elkhartlake",
    "wsm": "westmereep-sp",
    "wsm_dp": "westmereep-dp westmereex",
}
ON_EVERY_INTEL = ("ix86arch", "rapl")
EVENT_COLUMNS = 5  # the sixth is the vendor's description, which stays out of the project


@dataclass
class Event:
    columns: list[str]
    umasks: list[list[str]] = field(default_factory=list)


@dataclass
class Pmu:
    name: str
    sysfs_name: str
    events: dict[str, Event] = field(default_factory=dict)


def empty_folder(name: str) -> Path:
    shutil.rmtree(DATA / name, ignore_errors=True)
    (DATA / name).mkdir()
    return DATA / name


def row(columns: list[str]) -> str:
    return "\t".join(column.strip() for column in columns).rstrip("\t") + "\n"


def write_events(imported: Path) -> list[str]:
    """Returns the names of the Intel models."""
    head, bodies = imported.read_bytes().split(b"\n\n", 1)
    folder = empty_folder("events")
    index, intel = [], []
    for line in head.decode().splitlines()[1:]:
        length, *columns = line.split("\t")
        body, bodies = bodies[: int(length)].decode(), bodies[int(length) :]
        rows = (row(text.split("\t")[:EVENT_COLUMNS]) for text in body.split("\n") if text)
        (folder / f"{columns[0]}.tsv").write_text("".join(rows))
        index.append(row(columns))
        if "GenuineIntel" in line:
            intel.append(columns[0])
    (folder / "index.tsv").write_text("".join(index))
    return intel


def read_libpfm(dump: Path) -> list[Pmu]:
    pmus: list[Pmu] = []
    event = Event([])
    for line in dump.read_text().splitlines():
        kind, *columns = line.split("\t")
        if kind == "pmu":
            pmus.append(Pmu(columns[0], columns[1]))
        elif kind == "event":
            event = Event(columns)
            # libpfm takes the first of two events with one name.
            pmus[-1].events.setdefault(columns[0].lower(), event)
        else:
            event.umasks.append(columns)
    return pmus


def table_text(pmu: Pmu) -> str:
    modifier_sets: list[str] = []
    rows = []
    for _, event in sorted(pmu.events.items()):
        name, config, modifiers, flags = event.columns
        if modifiers not in modifier_sets:
            modifier_sets.append(modifiers)
        rows.append(row([name, config, str(modifier_sets.index(modifiers)), flags]))
        rows += [":" + row(umask) for umask in event.umasks]
    return "".join([row(["@modifiers", modifiers]) for modifiers in modifier_sets] + rows)


def models_of(name: str, intel: list[str]) -> str | None:
    if name in ON_EVERY_INTEL:
        return " ".join(sorted(intel, key=lambda model: model != "skylake"))
    if "@" in name:
        return name.split("@")[1]
    if match := re.match(r"(\w+?)_(unc_|sccl)", name):
        return MODELS.get(f"{match[1]}_unc", MODELS.get(match[1]))
    return MODELS.get(name)


def write_libpfm(dump: Path, version: str, intel: list[str]) -> None:
    folder = empty_folder("libpfm")
    tables: dict[str, str] = {}
    index = [row(["@version", version])]
    # amd64_fam17h is a deprecated name for Zen 1, so the current one must come first.
    for pmu in sorted(read_libpfm(dump), key=lambda pmu: pmu.name == "amd64_fam17h"):
        if (models := models_of(pmu.name, intel)) is None:
            continue
        stem = re.sub(r"\d+$", "", pmu.name) if re.search("_unc_|_sccl", pmu.name) else pmu.name
        text = table_text(pmu)
        if text not in tables:
            tables[text] = (pmu.name if stem in tables.values() else stem).replace("@cf", "")
            (folder / f"{tables[text]}.tsv").write_text(text)
        # No name stands for the core PMU, which on Arm has many. libpfm misspells one of KNL's.
        sysfs_name = "" if pmu.name.startswith("arm_") else pmu.sysfs_name.replace("_mc_", "_imc_")
        index.append(row([pmu.name.split("@")[0], sysfs_name, tables[text], models]))
    (folder / "index.tsv").write_text("".join(index))


if __name__ == "__main__":
    write_libpfm(Path(sys.argv[2]), sys.argv[3], write_events(Path(sys.argv[1])))

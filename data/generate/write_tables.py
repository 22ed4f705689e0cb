"""Usage: write_tables.py IMPORTS PERFMON ARM LIBPFM_DUMP LIBPFM_VERSION ASK_LIBPFM REPORT

Writes data/events and data/libpfm, and to REPORT every pair of events that have the same bits.
IMPORTS is the folder into which lspmu imported the kernel's tables and Intel's checkout, PERFMON. ARM is Arm's.
It leaves the tables alone if anything is unexplained.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import arm
import corrections
import intel
import libpfm_tables
from libpfm_tables import Libpfm
from same_bits import Settler
from tsv import replace_folder
from vendor_tables import Model, read_import


def check_against_intel(models: dict[str, Model], intels: dict[str, Model], checkout: Path) -> Iterator[str]:
    for model in intel_models(models):
        if (theirs := intels.get(model.name)) is None or theirs.version != model.version:
            yield f"{model.name}: Intel's checkout lacks version {model.version}, which the kernel has"
            continue
        yield from intel.take_intels_codes(model, theirs)
        yield from intel.fit_to_driver(model)
        yield from intel.mark_filters(model, intel.read_filters(checkout, theirs))


def intel_models(models: dict[str, Model]) -> list[Model]:
    return [model for model in models.values() if any("GenuineIntel" in cpu_id for cpu_id in model.cpu_ids)]


def settle_same_bits(models: dict[str, Model], libpfm: Libpfm, ask_libpfm: str) -> Settler:
    settler = Settler()
    for model in models.values():
        settler.settle_model(model)
    first_models = {table: names.split()[0] for _, _, table, names in reversed(libpfm.index)}
    for name, table in libpfm.tables.items():
        vendor = models.get(first_models[name])
        settler.settle_libpfm(name, table, {event.name for event in vendor.events} if vendor else set(), ask_libpfm)
    return settler


def event_files(models: dict[str, Model], libpfm: Libpfm, libpfm_version: str) -> dict[str, str]:
    files = {model.name: model.text() for model in models.values()}
    index = [model.index_line(len(model.events)) for model in models.values()]
    # A retired CPU has a core PMU with no vendor events: all its names are libpfm's.
    tables = {pmu: libpfm.tables[table] for pmu, _, table, _ in libpfm.index}
    for pmu, name, architecture, *cpu_ids in libpfm_tables.pmu_rows("model"):
        retired = Model(name, architecture, f"libpfm {libpfm_version.split('+')[0]}", "v1", cpu_ids, [])
        files[name] = "@pmu\tcore\n"
        index.append(retired.index_line(len(tables[pmu].names())))
    return files | {"index": "".join(index)}


def main(imports: str, perfmon: str, of_arm: str, dump: str, libpfm_version: str, ask_libpfm: str, report: str) -> int:
    models = read_import(Path(imports, "linux.tables"))
    models |= {model.name: model for model in arm.read_models(Path(of_arm), models)}
    libpfm = libpfm_tables.read(Path(dump), [model.name for model in intel_models(models)])
    problems = [f"libpfm_pmus.tsv does not say what becomes of {pmu}" for pmu in libpfm.unplaced]
    problems += check_against_intel(models, read_import(Path(imports, "perfmon.tables")), Path(perfmon))
    problems += corrections.apply(models, libpfm.tables)
    settler = settle_same_bits(models, libpfm, ask_libpfm)
    problems += settler.problems()

    Path(report).write_text("".join(settler.report))
    print(f"{len(settler.report)} pairs of events have the same bits, as {report} lists:")
    for outcome, count in settler.tally.most_common():
        print(f"{count:7} {outcome}")
    if problems:
        print(*problems, sep="\n", file=sys.stderr)
        return 1
    replace_folder("events", event_files(models, libpfm, libpfm_version))
    replace_folder("libpfm", libpfm.files(libpfm_version))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

#!/usr/bin/env python3
"""Usage: .ci/layout.py

Checks that the code keeps to its layout, and prints each place where it does not:

- A folder imports only from its own row of the table below and from the rows above it.
- It does so as `crate::folder::Name`, never through the names that the crate's root re-exports.
- There is no circle of imports between folders, or between the files and subfolders of one.
- Every folder is in the table, and has a mod.rs that starts with a doc comment.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import rust_imports
from rust_imports import Mention, Segments

LIBRARY = [
    "attr bits bits_as_json cpu_list family file limits sys text vendor",
    "name",
    "verdict error",
    "machine",
    "tables",
    "pmu",
    "source",
    "encoding",
    "metric",
    "catalog",
    "probe",
    "counter snapshot",
]
COMMAND = ["render", "failure", "descriptor_limit inputs machine_args named sys", "browser", "commands", "cli"]

# For each part of a folder, the parts that it imports, with one place where it does.
Graph = dict[str, dict[str, str]]


class Crate:
    def __init__(self, root_file: Path, rows: list[str]) -> None:
        self.folder = root_file.parent
        self.row_of = {name: number for number, row in enumerate(rows) for name in row.split()}
        self.files: dict[Segments, Path] = {}
        self.sources: dict[Segments, rust_imports.Source] = {}
        self.add((), root_file, self.folder)

    def add(self, module: Segments, file: Path, folder: Path) -> None:
        """Reads a module's own file, and then the files and folders below it."""
        source = rust_imports.read(file.read_text() if file.exists() else "")
        self.files[module], self.sources[module] = file, source
        children = {path.relative_to(folder).parts[0].removesuffix(".rs") for path in folder.rglob("*.rs")}
        not_modules = {"mod"} if module else {file.stem, "bin"}
        for name in sorted(children - not_modules - source.test_modules):
            plain_file = folder / f"{name}.rs"
            self.add((*module, name), plain_file if plain_file.exists() else folder / name / "mod.rs", folder / name)

    def absolute(self, module: Segments, path: Segments) -> Segments | None:
        """A path as seen from the crate's root, or None if it names something outside the crate's modules."""
        if path[0] == "crate":
            return path[1:]
        if path[0] in ("self", "super"):
            ups = path.count("super")
            return module[: len(module) - ups] + tuple(name for name in path if name not in ("self", "super"))
        if (*module, path[0]) in self.files:
            return module + path
        imported = self.binding(module, path[0])
        if imported and imported[0] != path[0]:
            return self.absolute(module, imported + path[1:])
        return None

    def binding(self, module: Segments, name: str) -> Segments | None:
        return next((mention.segments for mention in self.sources[module].mentions if mention.binds == name), None)

    def defining_module(self, path: Segments) -> Segments:
        """The module whose file defines what an absolute path names, after following re-exports."""
        length = max(length for length in range(len(path) + 1) if path[:length] in self.files)
        module, rest = path[:length], path[length:]
        imported = self.binding(module, rest[0]) if rest else None
        origin = self.absolute(module, imported + rest[1:]) if imported else None
        return self.defining_module(origin) if origin and origin != path else module

    def imports(self) -> Iterator[tuple[Segments, Mention, Segments]]:
        """Each mention of the crate's own code outside its root file, with its module and its absolute path."""
        for module, source in self.sources.items():
            for mention in source.mentions if module else []:
                path = self.absolute(module, mention.segments)
                if path is not None:
                    yield module, mention, path

    def place(self, module: Segments, mention: Mention) -> str:
        return f"{self.files[module]}:{mention.line}: `{'::'.join(mention.segments)}`"


def folder_faults(crate: Crate) -> Iterator[str]:
    for module, file in crate.files.items():
        if len(module) == 1 and module[0] not in crate.row_of:
            yield f"{file}: `{module[0]}` has no row in the table of .ci/layout.py"
        is_folder = any(other[:-1] == module for other in crate.files if other)
        if module and is_folder and file.name != "mod.rs":
            yield f"{file}: a folder's own file must be its mod.rs"
        if file.name == "mod.rs" and not (file.exists() and file.read_text().startswith("//! ")):
            yield f"{file}: it must start with a doc comment that says what the folder is for"


def import_faults(crate: Crate) -> Iterator[str]:
    for module, mention, path in crate.imports():
        if mention.segments[0] not in ("crate", "super"):
            continue  # It goes through a `use` of this file, which is judged itself.
        place, own = crate.place(module, mention), module[0]
        if not path or path[:1] not in crate.files:
            yield f"{place} goes through the crate's root; name the folder that defines it"
        elif path[0] != own and mention.segments[0] != "crate":
            yield f"{place} leaves its folder; write it as `crate::{'::'.join(path)}`"
        elif own in crate.row_of and crate.row_of.get(path[0], 0) > crate.row_of[own]:
            yield f"{place}: `{own}` may not import from `{path[0]}`, which is in a row below it"


def circle_faults(crate: Crate) -> Iterator[str]:
    graphs: dict[Segments, Graph] = defaultdict(lambda: defaultdict(dict))
    for module, mention, path in crate.imports():
        target = crate.defining_module(path)
        only_passes_it_on = mention.is_reexport and mention.binds not in crate.sources[module].words
        # Importing a module says nothing yet: each use of its contents is a mention of its own.
        if target == module or only_passes_it_on or path in crate.files:
            continue
        # The import joins two parts of the innermost folder that holds both files.
        depth = max(depth for depth in range(len(module) + 1) if module[:depth] == target[:depth])
        importer, imported = (side[depth] if len(side) > depth else "mod" for side in (module, target))
        graphs[module[:depth]][importer].setdefault(imported, crate.place(module, mention))
    for folder, graph in graphs.items():
        for circle in circles(graph):
            steps = "".join(f"\n    {graph[a][b]}" for a, b in pairwise(circle))
            yield f"{crate.folder.joinpath(*folder)}: a circle of imports, {' -> '.join(circle)}{steps}"


def circles(graph: Graph) -> Iterator[list[str]]:
    """The shortest circle through each part, unless an earlier circle has that part already."""
    reported: set[str] = set()
    for start in sorted(graph):
        walks = [[start]]
        reached: set[str] = set()
        while walks and start not in reported:
            walk = walks.pop(0)
            for step in sorted(graph.get(walk[-1], {}).keys() - reached):
                reached.add(step)
                walks.append([*walk, step])
                if step == start:
                    reported.update(walk)
                    yield [*walk, start]


def faults(root_file: Path, rows: list[str]) -> list[str]:
    crate = Crate(root_file, rows)
    return [*folder_faults(crate), *import_faults(crate), *circle_faults(crate)]


def main() -> int:
    project = Path(__file__).resolve().parent.parent
    found = faults(project / "src/lib.rs", LIBRARY) + faults(project / "src/bin/lspmu/main.rs", COMMAND)
    for fault in found:
        print(fault.replace(f"{project}/", ""))
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())

"""Reads a machine file: the CPU to emulate, and what the suite should find on it. README.md has the format."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

MACHINES = Path(__file__).parent / "machines"

# Each architecture's kernels, the default first, and the oldest Linux that each name has stood for.
KERNELS = {"x86-64": ("new", "stable", "old"), "arm64": ("stable",)}
KERNELS |= dict.fromkeys(("ppc64el", "riscv64", "s390x"), ("new",))
VERSIONS = {"new": (7, 3), "stable": (6, 12), "old": (6, 1)}

HARDWARE_KEYS = {"arch", "cpu", "smp", "cpuid", "msr", "tick", "pci", "no-interrupts", "qemu", "serial"}
HARDWARE_KEYS |= {"device-memory", "discovery", "unit", "tick-memory", "filter", "rare", "no-count-mask", "no-fixed"}
EXPECTATION_KEYS = {"has", "table", "filler", "works", "lacks", "too-new", "rate", "driver", "fixture", "only"}
EXPECTATION_KEYS |= {"libpfm", "agrees-with-perf", "bandwidth", "hides", "filtered", "blacklisted"}


class MachineError(Exception):
    """There is no such machine, or its file is wrong."""


@dataclass(frozen=True)
class Machine:
    path: Path
    kernel: str
    lines: tuple[str, ...]  # with includes expanded, and without those that are for other kernels

    def __str__(self) -> str:
        return f"{self.path.name}, {self.kernel} kernel"

    def values(self, key: str) -> list[str]:
        """The rest of each line that starts with `key`."""
        return [rest.strip() for first, _, rest in (line.partition(" ") for line in self.lines) if first == key]

    def words(self, key: str) -> list[str]:
        return " ".join(self.values(key)).split()

    def last(self, key: str) -> str:
        if not self.values(key):
            raise MachineError(f"{self.path} has no `{key}` line")
        return self.values(key)[-1]

    @property
    def architecture(self) -> str:
        return self.last("arch")

    @property
    def cpu_count(self) -> int:
        return int(self.last("smp").partition(",")[0])

    @property
    def traits(self) -> set[str]:
        """What decides which sections of the suite apply."""
        return {self.architecture, *self.words("has"), *(key for key in EXPECTATION_KEYS if self.values(key))}


def load(name: str, kernel: str | None = None) -> Machine:
    """`name` is a file, or a name in machines/."""
    path = find(name, Path.cwd())
    lines = tuple(read_lines(path))
    architecture = Machine(path, "", lines).architecture
    if architecture not in KERNELS:
        raise MachineError(f"{path}: the architectures are {', '.join(KERNELS)}")
    kernel = kernel or KERNELS[architecture][0]
    if kernel not in KERNELS[architecture]:
        raise MachineError(f"the kernels for {architecture} are {', '.join(KERNELS[architecture])}")
    return Machine(path, kernel, tuple(for_version(lines, VERSIONS[kernel])))


def find(name: str, folder: Path) -> Path:
    for path in (folder / name, MACHINES / name):
        if path.is_file():
            return path.resolve()
    raise MachineError(f"{name} is neither a file nor a name in {MACHINES}")


def read_lines(path: Path) -> Iterator[str]:
    for line in path.read_text().splitlines():
        match line.partition("#")[0].split():
            case []:
                pass
            case ["include", name]:
                yield from read_lines(find(name, path.parent))
            case ["since" | "before" as condition, version, "include", name]:
                yield from (f"{condition} {version} {each}" for each in read_lines(find(name, path.parent)))
            case words:
                yield " ".join(words)


def for_version(lines: tuple[str, ...], version: tuple[int, int]) -> Iterator[str]:
    for line in lines:
        words = line.split()
        applies = True
        while len(words) > 2 and words[0] in ("since", "before"):
            is_reached = version >= tuple(int(part) for part in words[1].split("."))
            applies, words = applies and is_reached == (words[0] == "since"), words[2:]
        if words[0] not in HARDWARE_KEYS | EXPECTATION_KEYS:
            raise MachineError(f"unknown line: {line}")
        if applies:
            yield " ".join(words)

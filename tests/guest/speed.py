"""Times `lspmu list` on the emulated servers, where there are events to open.

Prints a line for each machine and peer, with tabs: their names, and the two median times in seconds. Only their ratio
means anything under emulation. For a virtual machine, the peer is `lspmu list` on the same CPU with no hypervisor.
"""

import argparse
import os
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from guest import HERE, Guest, boot
from machine import load

SERVERS = ["skylake-x", "sapphire-rapids", "zen4", "cloud-intel", "cloud-amd"]
ROUNDS = 7
RUNS = 3


def seconds(guest: Guest, command: str) -> float:
    """By the guest's clock, as the mean of a few runs, since `time` gives only hundredths."""
    script = " && ".join([f"{command} >/dev/null 2>&1"] * RUNS)
    return float(guest.must(f"time -f %e sh -c '{script}' 2>&1")) / RUNS


def medians(*commands: tuple[Guest, str]) -> list[float]:
    """The commands alternate, so that all meet the same noise. The first round pays for translating the code."""
    _, *rounds = ([seconds(guest, command) for guest, command in commands] for _ in range(1 + ROUNDS))
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def opened_events(guest: Guest) -> Iterator[str]:
    """One open for each event that `list` tries, in the form that benches/opens.c reads."""
    for event in guest.lspmu("list")["events"]:
        if event["probe"]["evidence"] in ("opened", "counted"):
            for attr in event["encodings"]:
                cpu = -1 if event["probe"]["task"] or not event["probe"]["cpu_wide"] else 0
                yield f"{attr['type']} {attr['config']} {attr['config1']} {attr['config2']} {cpu}\n"


def compare(machine: str, lister: Path, opens: Path) -> dict[str, tuple[float, float]]:
    """The floor is the bare opens, and a listing that reads sysfs but has no tables and opens nothing."""
    with boot(load(machine), [lister, opens]) as guest:
        guest.reset()
        guest.write("/tmp/events", "".join(opened_events(guest)).encode())
        commands = "lspmu list", lister.name, f"{opens.name} /tmp/events", "lspmu list --no-probe --cpuid none"
        ours, listing, opening, reading = medians(*((guest, command) for command in commands))
    return {"lister": (ours, listing), "opens": (ours, opening), "floor": (reading + opening, opening)}


def compare_with_bare_metal(machine: str) -> dict[str, tuple[float, float]]:
    """The two guests differ only in the flag that says that there is a hypervisor."""
    with TemporaryDirectory() as folder:
        bare_metal = Path(folder) / "bare-metal"
        bare_metal.write_text(f"include {machine}\ncpu hypervisor=off\n")
        with boot(load(machine)) as virtual, boot(load(str(bare_metal))) as bare:
            virtual.reset()
            bare.reset()
            ours, theirs = medians((virtual, "lspmu list"), (bare, "lspmu list"))
    return {"bare-metal": (ours, theirs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lspmu", type=Path, help="a release build")
    parser.add_argument("lister", type=Path, help="a program that opens every event of libpfm's, with libpfm linked in")
    parser.add_argument("opens", type=Path, help="built from benches/opens.c")
    parser.add_argument("machines", metavar="MACHINE", nargs="*", default=SERVERS)
    arguments = parser.parse_args()
    environment = {**os.environ, "LSPMU_GUEST_BINARY": str(arguments.lspmu)}
    for script in ("setup", "build"):
        subprocess.run([HERE / script, "x86-64"], env=environment, check=True)
    for machine in arguments.machines:
        is_virtual = "cloud" in load(machine).traits
        times = compare_with_bare_metal(machine) if is_virtual else compare(machine, arguments.lister, arguments.opens)
        for peer, (ours, theirs) in times.items():
            print(f"{machine}\t{peer}\t{ours:.3f}\t{theirs:.3f}", flush=True)


if __name__ == "__main__":
    main()

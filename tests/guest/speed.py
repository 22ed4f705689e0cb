"""Times `lspmu list` on the emulated machines, where there are events to open.

Prints a line for each machine and peer, with tabs: their names, and the two medians, in seconds or in millions of
instructions. Only the times' ratio means anything under emulation. For a virtual machine, the peer is `lspmu list` on
the same CPU with no hypervisor.
"""

import argparse
import math
import os
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from guest import HERE, Guest, boot
from machine import load

FOR_LIBPFM = ["skylake-x", "sapphire-rapids", "zen4"]
MACHINES = [*FOR_LIBPFM, "zen3", "alder-lake", "granite-rapids", "cloud-intel", "cloud-amd", "cloud-hybrid"]
ROUNDS = 7
# `time` gives only hundredths, so a short command is repeated for about this long.
SECONDS_A_ROUND = 0.7


def seconds(guest: Guest, command: str, runs: int) -> float:
    """By the guest's clock, as the mean of the runs."""
    script = " && ".join([f"{command} >/dev/null 2>&1"] * runs)
    return float(guest.must(f"time -f %e sh -c '{script}' 2>&1")) / runs


def medians(*commands: tuple[Guest, str]) -> list[float]:
    """The commands alternate, so that all meet the same noise. The first run pays for translating the code."""
    for guest, command in commands:
        seconds(guest, command, 1)
    runs = [math.ceil(SECONDS_A_ROUND / max(seconds(guest, command, 1), 0.01)) for guest, command in commands]
    rounds = [[seconds(*command, own) for command, own in zip(commands, runs, strict=True)] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def millions_of_instructions(guest: Guest, command: str) -> float:
    """In user and kernel mode, by the guest's own counter. The command starts with one variable's setting."""
    setting, program = command.split(" ", 1)
    counting = f"{setting} perf stat -x, -e instructions {program} 2>&1 >/dev/null"
    return statistics.median(int(guest.must(counting).split(",")[0]) for _ in range(ROUNDS)) / 1e6


def opened_events(guest: Guest) -> Iterator[str]:
    """One open for each event that `list` tries, in the form that benches/opens.c reads."""
    for event in guest.lspmu("list")["events"]:
        if event["probe"]["evidence"] in ("opened", "counted"):
            for attr in event["encodings"]:
                cpu = -1 if event["probe"]["task"] or not event["probe"]["cpu_wide"] else 0
                yield f"{attr['type']} {attr['config']} {attr['config1']} {attr['config2']} {cpu}\n"


def compare(machine: str, lister: Path, opens: Path) -> dict[str, tuple[float, float]]:
    """The floor is a listing that has no tables and opens nothing, and the bare opens less their process's start."""
    with boot(load(machine), [lister, opens]) as guest:
        guest.reset()
        guest.write("/tmp/events", "".join(opened_events(guest)).encode())
        commands = "lspmu list", lister.name, f"{opens.name} /tmp/events", "lspmu list --no-probe --cpuid none"
        ours, listing, opening, reading, starting = medians(
            *((guest, command) for command in (*commands, f"{opens.name} /dev/null"))
        )
    return {"lister": (ours, listing), "opens": (ours, opening), "floor": (reading + opening - starting, opening)}


def compare_libpfms(machine: str, peers: Path) -> dict[str, tuple[float, float]]:
    """The same programs on lspmu's library and on the newest libpfm. The lister's times are for one name."""
    programs = [peers / name for name in ("lister", "papi-start", "ours.so", "theirs.so")]
    papi = [Path("/usr/lib/x86_64-linux-gnu", name) for name in ("libpapi.so.7.0", "libsde.so.1")]
    with (
        TemporaryDirectory() as folder,
        boot(load(machine), [*programs, *(Path(shutil.copy(file, folder)) for file in papi)]) as guest,
    ):
        guest.reset()
        for side in ("ours", "theirs"):
            guest.must(f"mkdir /{side} && ln -s /lib/{side}.so /{side}/libpfm.so.4")
        listers, starts = (
            [f"LD_LIBRARY_PATH=/{side} {command}" for side in ("ours", "theirs")]
            for command in ("lister none", "papi-start")
        )
        names = [int(guest.must(command).split()[0]) for command in listers]
        ours, theirs, our_start, their_start = medians(*((guest, command) for command in listers + starts))
        our_work, their_work = (millions_of_instructions(guest, command) for command in starts)
    return {
        "libpfm": (ours / names[0], theirs / names[1]),
        "papi": (our_start, their_start),
        "papi-instructions": (our_work, their_work),
    }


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
    parser.add_argument("peers", type=Path, help="the folder of programs that benches/run builds")
    parser.add_argument("machines", metavar="MACHINE", nargs="*", default=MACHINES)
    arguments = parser.parse_args()
    environment = {**os.environ, "LSPMU_GUEST_BINARY": str(arguments.peers / "lspmu")}
    for script in ("setup", "build"):
        subprocess.run([HERE / script, "x86-64"], env=environment, check=True)
    for machine in arguments.machines:
        is_virtual = "cloud" in load(machine).traits
        if is_virtual:
            times = compare_with_bare_metal(machine)
        else:
            times = compare(machine, arguments.peers / "pfm-lister", arguments.peers / "opens")
        if machine in FOR_LIBPFM:
            times |= compare_libpfms(machine, arguments.peers)
        for peer, (ours, theirs) in times.items():
            print(f"{machine}\t{peer}\t{ours:.4g}\t{theirs:.4g}", flush=True)


if __name__ == "__main__":
    main()

"""Times `lspmu list` against libpfm's `showevtinfo` on the emulated servers, where there are events to open.

Prints a line for each machine, with tabs: its name, the two median times in seconds, and their ratio. Only the ratio
means anything under emulation. For a virtual machine, the peer is `lspmu list` on the same CPU with no hypervisor.
"""

import argparse
import os
import re
import statistics
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from guest import HERE, Guest, boot
from machine import load

SERVERS = ["skylake-x", "sapphire-rapids", "zen4", "cloud-intel", "cloud-amd", "cloud-architectural"]
TURNS = 7


def seconds(guest: Guest, command: str) -> float:
    """By the guest's clock, as the mean of a few runs, since `time` gives only hundredths."""
    runs = 3
    script = " && ".join([f"{command} >/dev/null 2>&1"] * runs)
    return float(guest.must(f"time -f %e sh -c '{script}' 2>&1")) / runs


def compare(machine: str, showevtinfo: Path) -> tuple[float, float]:
    """The median times of `lspmu list` and `showevtinfo`, which take turns so that both meet the same noise."""
    needs = subprocess.run(["ldd", showevtinfo], capture_output=True, text=True, check=False).stdout
    libpfm = [Path(path) for path in re.findall(r"=> (\S*libpfm\S*)", needs)]
    with boot(load(machine), [showevtinfo, *libpfm]) as guest:
        guest.reset()
        # The first turn is left out: it pays for translating the code.
        _, *turns = ((seconds(guest, "lspmu list"), seconds(guest, showevtinfo.name)) for _ in range(1 + TURNS))
    return medians(turns)


def compare_with_bare_metal(machine: str) -> tuple[float, float]:
    """The two guests differ only in the flag that says that there is a hypervisor, and take turns."""
    with TemporaryDirectory() as folder:
        bare_metal = Path(folder) / "bare-metal"
        bare_metal.write_text(f"include {machine}\ncpu hypervisor=off\n")
        with boot(load(machine)) as virtual, boot(load(str(bare_metal))) as bare:
            virtual.reset()
            bare.reset()
            _, *turns = ((seconds(virtual, "lspmu list"), seconds(bare, "lspmu list")) for _ in range(1 + TURNS))
    return medians(turns)


def medians(turns: list[tuple[float, float]]) -> tuple[float, float]:
    return statistics.median(ours for ours, _ in turns), statistics.median(theirs for _, theirs in turns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lspmu", type=Path, help="a release build")
    parser.add_argument("showevtinfo", type=Path)
    parser.add_argument("machines", metavar="MACHINE", nargs="*", default=SERVERS)
    arguments = parser.parse_args()
    environment = {**os.environ, "LSPMU_GUEST_BINARY": str(arguments.lspmu)}
    for script in ("setup", "build"):
        subprocess.run([HERE / script, "x86-64"], env=environment, check=True)
    for machine in arguments.machines:
        is_virtual = "cloud" in load(machine).traits
        ours, theirs = compare_with_bare_metal(machine) if is_virtual else compare(machine, arguments.showevtinfo)
        print(f"{machine}\t{ours:.3f}\t{theirs:.3f}\t{ours / theirs:.2f}", flush=True)


if __name__ == "__main__":
    main()

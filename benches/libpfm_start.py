"""Usage: libpfm_start.py LIBPFM

Times lspmu's libpfm beside the system's, from loading it to encoding ten events, and prints rows of compare.py's table.
The guests must have been set up and built.
"""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from compare import report

THEIRS = Path("/usr/lib/x86_64-linux-gnu/libpfm.so.4")
GOAL = 0.5
INTEL = """UNHALTED_CORE_CYCLES INST_RETIRED:ANY_P BR_INST_RETIRED:ALL_BRANCHES BR_MISP_RETIRED:ALL_BRANCHES
    L1D:REPLACEMENT L2_RQSTS:ALL_DEMAND_DATA_RD MEM_LOAD_RETIRED:L3_MISS UOPS_RETIRED:SLOTS LONGEST_LAT_CACHE:MISS
    FP_ARITH_INST_RETIRED:SCALAR_DOUBLE"""
AMD = """CYCLES_NOT_IN_HALT RETIRED_INSTRUCTIONS RETIRED_BRANCH_INSTRUCTIONS RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED
    RETIRED_OPS RETIRED_TAKEN_BRANCH_INSTRUCTIONS RETIRED_NEAR_RETURNS LS_DISPATCH:LD_DISPATCH DIV_OP_COUNT
    INSTRUCTION_CACHE_REFILLS_FROM_L2"""
GENERIC = """cycles instructions branches branch-misses cache-references cache-misses L1-dcache-load-misses
    LLC-load-misses task-clock page-faults"""


def script(program: str, ours: str, theirs: str, names: str, turns: int) -> str:
    """The libraries take turns, each in a new process."""
    commands = [shlex.join([program, library, *names.split()]) for library in (ours, theirs)]
    return f"for _ in $(seq {turns}); do {' && '.join(commands)} || exit; done"


def report_turns(place: str, command: list[str], environment: dict[str, str]) -> None:
    output = subprocess.run(command, env=os.environ | environment, check=True, stdout=subprocess.PIPE, text=True).stdout
    times = [(float(loading), float(calls)) for loading, calls in map(str.split, output.splitlines())]
    ours, theirs = (statistics.median(map(sum, times[side::2])) for side in (0, 1))
    report(f"`libpfm.so`: load, start, ten events, {place}", ours, "libpfm", theirs, "ms", GOAL)
    ours, theirs = (statistics.median(calls for _, calls in times[side::2]) for side in (0, 1))
    report("The same, without the loading", ours, "libpfm", theirs, "ms", GOAL)


def main(ours: Path) -> None:
    here = Path(__file__).resolve().parent
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        program, guest_script = work / "libpfm_start", work / "script"
        subprocess.run(["cc", "-O2", "-Wall", "-Wextra", "-Werror", here / "libpfm_start.c", "-o", program], check=True)
        for place, names, forced in ("forced to `spr`", INTEL, "spr"), ("generic ones", GENERIC, ""):
            environment = {"XDG_DATA_HOME": folder} | ({"LIBPFM_FORCE_PMU": forced} if forced else {})
            report_turns(place, ["sh", "-c", script(str(program), str(ours), str(THEIRS), names, 300)], environment)
        for machine, names in ("sapphire-rapids", INTEL), ("zen4", AMD):
            guest_script.write_text(script(program.name, f"/lib/{ours.name}", f"/lib/{THEIRS.name}", names, 25))
            files = [f"--add={file}" for file in (program, ours, THEIRS)]
            boot = [str(here.parent / "tests/guest/boot"), "--timeout=300", *files, machine, str(guest_script)]
            report_turns(f"in the {machine} guest", boot, {})


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

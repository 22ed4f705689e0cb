"""Usage: instructions.py LSPMU LIBRARIES PMU_EVENTS

Counts the instructions of a release build's main commands with callgrind, and fails if one takes a tenth more than
instructions.tsv records. LIBRARIES is the folder with lspmu's libpfm, and PMU_EVENTS is the kernel's folder of tables.
It prints the counts in the form of that file.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from trees import SPR, unpack

HERE = Path(__file__).resolve().parent
MARGIN = 1.1


def count_instructions(command: list[str], standard_input: str = "", options: tuple[str, ...] = ()) -> int:
    callgrind = ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null", *options]
    done = subprocess.run([*callgrind, *command], input=standard_input, capture_output=True, text=True, check=False)
    collected = re.search(r"Collected : (\d+)", done.stderr)
    # A command exits with 1 where nothing matches.
    if not collected or done.returncode != (1 if "zzzz" in command else 0):
        sys.exit(f"{command} failed:\n{done.stderr}")
    return int(collected[1])


def measure(lspmu: str, pmu_events: str, work: Path) -> dict[str, int]:
    os.environ["XDG_DATA_HOME"] = str(work / "data")
    server = ["--sysfs", str(unpack(HERE.parent / "tests/machines/server.txt", work / "pmus")), "--cpuid", SPR]
    listing = subprocess.run([lspmu, "list", "--pmu", "cpu", *server], check=True, capture_output=True, text=True)
    names = "".join(line.split("\t")[0].replace("cpu::", "spr::") + "\n" for line in listing.stdout.splitlines())
    counts = {
        "list": count_instructions([lspmu, "list", "--all", *server]),
        "list-no-match": count_instructions([lspmu, "list", "--cpuid", "spr", "zzzz"]),
        "find": count_instructions([lspmu, "find", *server, "false", "sharing"]),
        "resolve-one": count_instructions([lspmu, "resolve", *server, "spr::INST_RETIRED:ANY_P"]),
        "resolve-each": count_instructions([lspmu, "resolve", *server, "-"], names),
    }
    subprocess.run([lspmu, "tables", "import", pmu_events], check=True, capture_output=True)
    return counts | {"metrics-imported": count_instructions([lspmu, "metrics", *server])}


def measure_clients(libraries: str, work: Path) -> dict[str, int]:
    """Only what runs inside the library counts, since PAPI's own work depends on the machine."""
    counts = {}
    for client, library in (("lister", "-lpfm"), ("papi-start", "-lpapi")):
        subprocess.run(["cc", "-O2", HERE / f"{client}.c", library, "-o", work / client], check=True)
        settings = [f"LD_LIBRARY_PATH={libraries}", "LIBPFM_FORCE_PMU=skx", "XDG_DATA_HOME=/proc/none"]
        options = ("--trace-children=yes", "--toggle-collect=pfm_*")
        counts[client] = count_instructions(["env", *settings, str(work / client), "none"], options=options)
    return counts


def main() -> None:
    lspmu, libraries, pmu_events = sys.argv[1:]
    with tempfile.TemporaryDirectory() as work:
        counts = measure(lspmu, pmu_events, Path(work)) | measure_clients(libraries, Path(work))
    for name, count in counts.items():
        print(f"{name}\t{count}")
    recorded = dict(line.split("\t") for line in (HERE / "instructions.tsv").read_text().splitlines())
    slower = [name for name, count in counts.items() if count > MARGIN * int(recorded[name])]
    if slower:
        sys.exit(f"these take over a tenth more instructions than benches/instructions.tsv has: {', '.join(slower)}")


if __name__ == "__main__":
    main()

"""Makes a PMU tree on disk from a file in the form of those in tests/machines."""

import re
from pathlib import Path

SPR = "GenuineIntel-6-8F-8"


def unpack(dump: Path, into: Path, copies: int = 1) -> Path:
    """With copies, each numbered PMU comes that many times."""
    for line in dump.read_text().splitlines():
        if line and not line.startswith("#"):
            path, text = line.split(":", 1)
            pmu, file = path.split("/", 1)
            numbered = re.fullmatch(r"(.*)_(\d+)(?:\.\.(\d+))?", pmu)
            names = [pmu]
            if numbered:
                numbers = range(int(numbered[2]), int(numbered[3] or numbered[2]) + 1)
                names = [f"{numbered[1]}_{number + 100 * copy}" for number in numbers for copy in range(copies)]
            for name in names:
                (into / name / file).parent.mkdir(parents=True, exist_ok=True)
                with (into / name / file).open("a") as out:
                    out.write(text + "\n")
    return into

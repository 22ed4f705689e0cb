"""Usage: compare_libpfm.py ASK_LIBPFM LSPMU...

Holds lspmu against libpfm itself: every event, every unit mask, and a seeded sample of unit mask
pairs and modifiers. Where libpfm has bits, lspmu must have the same, or a note that gives them.
"""

import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TABLES = Path(__file__).resolve().parent.parent / "libpfm"
PAIRS_PER_EVENT = 6
WORDS = ("config", "config1", "config2")
DEPARTURES = re.compile(
    r"POWER_STATE_OCCUPANCY:\w+:\w+$"  # libpfm keeps only the last of two; lspmu refuses
    r"|:fe_thres="  # libpfm drops it from most unit masks; lspmu keeps it
    r"|_cbo0::.*:(isoc|nc|nf)="  # libpfm can put these in config2, which the driver does not read
    r"|RDB_FULL:\w+:t="  # libpfm adds it to the unit mask's own threshold; lspmu replaces that
)


def names_in(table: str) -> Iterator[str]:
    chance = random.Random(table)
    modifier_sets: list[list[str]] = []
    events: list[tuple[str, list[str], list[str]]] = []
    for line in (TABLES / f"{table}.tsv").read_text().splitlines():
        name, *columns = line.split("\t")
        if name == "@modifiers":
            modifier_sets.append(re.findall(r"(\w+)=", "".join(columns)))
        elif name.startswith(":"):
            events[-1][2].append(name)
        else:
            events.append((name, modifier_sets[int(columns[1])], []))
    for event, modifiers, umasks in events:
        yield event
        yield from (event + umask for umask in umasks)
        for _ in range(PAIRS_PER_EVENT if len(umasks) > 1 else 0):
            yield event + "".join(chance.sample(umasks, 2))
        for modifier in modifiers:
            umask = chance.choice(umasks or [""])
            yield f"{event}:0x3" if modifier == "umask" else f"{event}{umask}:{modifier}=1"


def all_names() -> list[str]:
    rows = [line.split("\t") for line in (TABLES / "index.tsv").read_text().splitlines()[1:]]
    # libpfm builds these two tables from the machine that it runs on, so it cannot be asked here.
    pmus = {row[2]: row[0] for row in reversed(rows) if row[0] not in ("cpum_cf", "ix86arch")}
    return [f"{pmu}::{name}" for table, pmu in sorted(pmus.items()) for name in names_in(table)]


def outcome(name: str, answer: str, result: dict[str, Any]) -> str:
    if answer == "refused":
        return "both refuse" if "error" in result else "only lspmu accepts"
    if DEPARTURES.search(name):
        return "left uncompared"
    if "error" in result:
        return "WRONG: refused"
    words = [int(word, 16) for word in answer.split()]
    if words == [int(result["encodings"][0][word], 16) for word in WORDS]:
        return "same bits"
    is_noted = any(note.startswith("libpfm gives") for note in result["notes"])
    return "the vendor's bits, with a note" if is_noted else "WRONG: other bits"


def main() -> int:
    names = all_names()
    text = "\n".join(names)

    def run(command: list[str]) -> str:
        return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=False).stdout

    answers = run([sys.argv[1]]).splitlines()
    results = json.loads(run([*sys.argv[2:], "resolve", "--cpuid", "none", "--json", "-"]))["results"]
    tally: Counter[str] = Counter()
    for name, answer, result in zip(names, answers, results, strict=True):
        verdict = outcome(name, answer, result)
        tally[verdict] += 1
        if verdict.startswith("WRONG"):
            print(
                verdict,
                name,
                answer,
                result.get("error", {}).get("message") or [result["encodings"][0][word] for word in WORDS],
            )
    print(f"{len(names)} names:", ", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    return int(any(verdict.startswith("WRONG") for verdict in tally))


if __name__ == "__main__":
    sys.exit(main())

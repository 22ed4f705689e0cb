"""--verify tells an event that counts from one that only opens."""

from collections import Counter

from guest import CORE_PMU, Guest, Json
from tally import Tally


def verify(guest: Guest, tally: Tally) -> None:
    # sysfs says nothing of codes above 0x3f, so only a trial can show that 0x70 counts nothing.
    _, [counting, silent] = guest.check("--verify", "inst_retired", "r70")
    tally.equal(seen(counting), ("counted", "counted"), "inst_retired", counting)
    tally.equal(seen(silent), ("opened", "zero"), "r70", silent)

    result, [probe] = guest.check("--verify", "--sample", "cycles")
    tally.equal((result.status, probe.get("verified", {}).get("sampled")), (0, True), "a sample of cycles", probe)

    result = guest.run("lspmu", "list", "--json", "--pmu", CORE_PMU, "--verify")
    tally.equal(result.status, 0, "list --verify finishes", result)
    outcomes = {event["name"]: seen(event["probe"])[1] for event in result.json()["events"]}
    counted = {name for name, outcome in outcomes.items() if outcome == "counted"}
    tally.equal(counted, {f"{CORE_PMU}::cpu_cycles", f"{CORE_PMU}::inst_retired"}, "what list --verify sees counting")
    tally.equal(outcomes.get(f"{CORE_PMU}::ld_spec"), "zero", "what list --verify sees of ld_spec")
    print(f"  outcomes: {dict(Counter(outcomes.values()))}")


def seen(probe: Json) -> tuple[str, str | None]:
    return probe["evidence"], probe.get("verified", {}).get("outcome")

"""Every alias in sysfs resolves to the bits that sysfs gives it."""

import io
import tarfile

from guest import HERE, Guest, Json
from sysfs import CONFIG_WORDS, Pmu, core_pmus, read_pmus
from tally import Tally

PAGE = 4096


def aliases(guest: Guest, tally: Tally) -> None:
    pmus = read_pmus(guest)
    compare(guest, tally, pmus)

    listing = guest.lspmu("list", "--no-probe", "--all")["events"]
    listed = {name.lower() for entry in listing for name in spellings(entry)}
    for pmu in pmus.values():
        # Instances, such as uncore_imc_0, are listed as one family.
        families = {pmu.name, pmu.name.rstrip("0123456789").removesuffix("_")}
        for alias in pmu.aliases:
            is_listed = any(f"{family}::{alias}".lower() in listed for family in families)
            tally.expect(is_listed, f"{pmu.name}/{alias}/ is listed")


def bare_aliases(guest: Guest, tally: Tally) -> None:
    """With no PMU named, an alias stands for every core type that has it."""
    cores = core_pmus(guest)
    names = sorted({alias for pmu in cores for alias in pmu.aliases})
    for name, answer in zip(names, guest.lspmu("resolve", *names)["results"], strict=True):
        wanted = {pmu.name for pmu in cores if name in pmu.aliases}
        tally.equal({encoding["pmu"] for encoding in answer.get("encodings", [])}, wanted, f"the PMUs of {name}")


def copied_sysfs(guest: Guest, tally: Tally) -> None:
    """tar pads each file of sysfs with NULs, up to the size that it claims."""
    pmus = {name: pmu for name, pmu in read_pmus(guest).items() if pmu.aliases}
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for pmu in pmus.values():
            for path, text in pmu.files.items():
                member = tarfile.TarInfo(f"copy/{pmu.name}/{path}")
                member.size = PAGE
                tar.addfile(member, io.BytesIO(f"{text}\n".encode().ljust(PAGE, b"\0")))
    guest.write("/tmp/copy.tar.gz", archive.getvalue())
    guest.must("tar -xzf /tmp/copy.tar.gz -C /tmp")
    compare(guest, tally, pmus, "--sysfs", "/tmp/copy")


def made_up_machine(guest: Guest, tally: Tally) -> None:
    """The fields and aliases of the machine in tests/machines are those of the real drivers."""
    pmus = read_pmus(guest)
    for line in (HERE.parent / "machines" / f"{guest.machine.last('fixture')}.txt").read_text().splitlines():
        path, _, text = line.partition(":")
        pmu, _, file = path.partition("/")
        if pmu in pmus and file.startswith(("format/", "events/", "caps/")):
            tally.equal(text.replace("\\0", ""), pmus[pmu].files.get(file), path)


def compare(guest: Guest, tally: Tally, pmus: dict[str, Pmu], *options: str) -> None:
    cases = [(pmu, alias) for pmu in pmus.values() for alias in pmu.aliases]
    answer = guest.lspmu("resolve", *options, *(f"{pmu.name}/{alias}/" for pmu, alias in cases))
    tally.equal(len(answer["warnings"]), 0, "the number of warnings", *answer["warnings"][:1])
    for (pmu, alias), result in zip(cases, answer["results"], strict=True):
        scale = pmu.files.get(f"events/{alias}.scale")
        unit = pmu.files.get(f"events/{alias}.unit")
        wanted = (pmu.name, pmu.type, pmu.encode_alias(alias), float(scale or 1), unit)
        got = [
            (each["pmu"], each["type"], {word: int(each[word], 16) for word in CONFIG_WORDS}, *units(each))
            for each in result.get("encodings", [])
        ]
        tally.equal(got, [wanted], result["input"], result.get("error", ""))
    tally.note(f"{len(cases)} aliases")


def units(encoding: Json) -> tuple[float, str | None]:
    return encoding["scale"] or 1.0, encoding["unit"]


def spellings(entry: Json) -> list[str]:
    return [entry["name"], *(f"{entry['pmu']}::{alias}" for alias in entry["aliases"])]
